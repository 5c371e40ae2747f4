# Thin: CMake builds, scripts/ installs, and each area adds its targets in make/*.mk.
# A target with a "## text" comment is listed by `make help`.

.DEFAULT_GOAL := all
MAKEFLAGS += --no-print-directory

VENV := build/venv
PYTHON := $(VENV)/bin/python
# Takes sets from scripts/packages.txt, or Debian package names.
INSTALL := scripts/install-packages.sh

export PYTHONPATH := $(CURDIR)/tests:$(CURDIR)

.PHONY: all configure venv kafka-jars clean help

all: configure ## Build build/tidemark
	@ninja -C build

configure:
	@$(INSTALL) build
	@test -f build/build.ninja || cmake -S . -B build -G Ninja

venv: $(VENV)/.installed

$(VENV)/.installed: requirements.txt
	@$(INSTALL) python
	python3 -m venv $(VENV)
	$(PYTHON) -m pip install --quiet --disable-pip-version-check -r $<
	@touch $@

kafka-jars: build/kafka/.installed ## Fetch Apache Kafka's jars into build/kafka/lib
	@$(INSTALL) java

build/kafka/.installed: tests/harness/pom.xml
	@$(INSTALL) java
	rm -rf build/kafka
	mvn --quiet --batch-mode -f $< dependency:copy-dependencies -DoutputDirectory=$(CURDIR)/build/kafka/lib
	@touch $@

clean: ## Remove everything built or fetched
	rm -rf build

help: ## List the targets
	@grep -hE '^[a-z-]+:.*## ' $(MAKEFILE_LIST) | sort | sed -E 's/:.*## /\t/' | \
		awk -F '\t' '{ printf "  make %-16s %s\n", $$1, $$2 }'

include $(sort $(wildcard make/*.mk))
