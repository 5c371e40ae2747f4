# As in: make bench ROWS='latency memory' SYSTEMS=tidemark QUICK=1 OPTIONS='repeats=5'
BENCH_LOAD := build/bench/load

.PHONY: bench bench-load test-bench

bench: all bench-load venv ## Measure beside Apache Kafka (ROWS=, SYSTEMS=, QUICK=1, OPTIONS=)
	$(PYTHON) -m bench $(if $(ROWS),--rows $(ROWS)) $(if $(SYSTEMS),--systems $(SYSTEMS)) \
		$(if $(QUICK),--quick) $(if $(OPTIONS),--set $(OPTIONS))

bench-load: configure $(BENCH_LOAD)/Load.class
	@ninja -C build bench_load

$(BENCH_LOAD)/Load.class: bench/load/Load.java build/kafka/.installed | kafka-jars
	javac -Xlint:all,-path,-classfile -Werror -cp 'build/kafka/lib/*' -d $(BENCH_LOAD) $<

test: test-bench

test-bench: venv ## Test the benchmark's arithmetic
	$(PYTHON) -m pytest bench/tests
