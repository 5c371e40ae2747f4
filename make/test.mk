# PYTEST_ARGS narrows a run, as in: make test-cluster PYTEST_ARGS='-k failover'
# Cluster tests mostly wait, so more of them run at once than there are cores.
TEST_JOBS ?= 4
PYTEST := $(PYTHON) -m pytest -n $(TEST_JOBS) --dist loadgroup
CTEST := ctest --output-on-failure --no-tests=error --parallel $(shell nproc)

.PHONY: test test-packages sync-probe test-unit test-cluster test-sanitize test-asan test-tsan

test: test-unit test-cluster ## Run the unit, simulator and cluster tests

test-packages:
	@$(INSTALL) build test

test-unit: test-packages configure ## Run the unit tests and the simulator's fixed seeds
	@cmake -S . -B build >/dev/null # Finds cmocka if it came after the first build.
	@ninja -C build unit_tests
	cd build && $(CTEST)

sync-probe: configure
	@ninja -C build sync_probe

test-cluster: test-packages all sync-probe venv ## Run the tests on real processes
	$(PYTEST) tests/cluster $(PYTEST_ARGS)

test-sanitize: test-asan test-tsan ## Run the tests under ASan, UBSan and TSan

test-asan: test-packages sync-probe venv
	@cmake -S . -B build/asan -G Ninja -DTM_SANITIZE=address,undefined >/dev/null
	@ninja -C build/asan all unit_tests
	cd build/asan && $(CTEST)
	TIDEMARK_BIN=build/asan/tidemark $(PYTEST) tests/cluster $(PYTEST_ARGS)

test-tsan: test-packages sync-probe venv
	@cmake -S . -B build/tsan -G Ninja -DTM_SANITIZE=thread >/dev/null
	@ninja -C build/tsan
	TIDEMARK_BIN=build/tsan/tidemark $(PYTEST) tests/cluster -m threads $(PYTEST_ARGS)
