# As in: make fuzz TARGETS='logs peers' SECONDS=600
SECONDS ?= 60

.PHONY: build-fuzz fuzz

build-fuzz:
	@$(INSTALL) build fuzz
	@CC=clang cmake -S . -B build/fuzz -G Ninja \
		-DTM_SANITIZE=address,undefined,fuzzer-no-link >/dev/null
	@ninja -C build/fuzz fuzzer fuzz_replay

fuzz: build-fuzz ## Fuzz the parsers and handlers with libFuzzer
	scripts/fuzz.sh $(SECONDS) $(TARGETS)
