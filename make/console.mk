PROMTOOL := build/prometheus/usr/bin/promtool

.PHONY: test-console console-tools

test-console: test-packages all venv console-tools ## Test the console in Chromium, and the alerts with promtool
	$(PROMTOOL) check rules examples/prometheus/alerts.yml
	$(PROMTOOL) test rules examples/prometheus/alerts_test.yml
	$(PYTHON) -m pytest tests/console $(PYTEST_ARGS)

console-tools: $(PROMTOOL)
	@$(INSTALL) browser

# Unpacked, since installing the package would start a Prometheus server.
$(PROMTOOL):
	mkdir -p build/prometheus
	cd build/prometheus && apt-get -qq download prometheus && dpkg-deb -x prometheus_*.deb .
