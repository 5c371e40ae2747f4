.PHONY: conformance

conformance: test-packages all venv kafka-jars ## Compare the answers of Apache Kafka and tidemark to the same requests
	$(PYTHON) -m pytest tests/conformance $(PYTEST_ARGS)
