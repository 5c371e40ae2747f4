# PYTEST_ARGS narrows a run, as in: make test-cluster PYTEST_ARGS='-k failover'
# Cluster tests mostly wait, so more of them run at once than there are cores.
TEST_JOBS ?= 4
PYTEST := $(PYTHON) -m pytest -n $(TEST_JOBS) --dist loadgroup
CTEST := ctest --output-on-failure --no-tests=error --parallel $(shell nproc)

.PHONY: test test-packages build-tests build-asan build-tsan sync-probe
.PHONY: test-unit test-cluster test-sanitize test-asan test-tsan

test: test-unit test-cluster ## Run the unit, simulator and cluster tests

test-packages:
	@$(INSTALL) build test

# CMake must look again if cmocka came after the first build.
build-tests: test-packages configure
	@grep -q '^CMOCKA_FOUND:INTERNAL=1' build/CMakeCache.txt || cmake -S . -B build >/dev/null
	@ninja -C build all unit_tests sync_probe

sync-probe: configure
	@ninja -C build sync_probe

test-unit: build-tests ## Run the unit tests and the simulator's fixed seeds
	cd build && $(CTEST)

test-cluster: test-packages all sync-probe venv ## Run the tests on real processes
	$(PYTEST) tests/cluster $(PYTEST_ARGS)

test-sanitize: test-asan test-tsan ## Run the tests under ASan, UBSan and TSan

build-asan: test-packages
	@cmake -S . -B build/asan -G Ninja -DTM_SANITIZE=address,undefined >/dev/null
	@ninja -C build/asan all unit_tests

build-tsan: test-packages
	@cmake -S . -B build/tsan -G Ninja -DTM_SANITIZE=thread >/dev/null
	@ninja -C build/tsan

test-asan: build-asan sync-probe venv
	cd build/asan && $(CTEST)
	TIDEMARK_BIN=build/asan/tidemark $(PYTEST) tests/cluster $(PYTEST_ARGS)

test-tsan: export TSAN_OPTIONS := suppressions=$(CURDIR)/tests/tsan/suppressions.txt
test-tsan: build-tsan sync-probe venv
	TIDEMARK_BIN=build/tsan/tidemark $(PYTEST) tests/cluster -m threads $(PYTEST_ARGS)
