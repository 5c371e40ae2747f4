# As in: make chaos FAULTS=100 SEED=7 OPTIONS='--flush --kinds wipe freeze'
FAULTS ?= 500
TRANSFERS := build/chaos-classes/Transfers.class
CHAOS := $(PYTHON) -m chaos $(if $(SEED),--seed $(SEED)) $(OPTIONS)

.PHONY: chaos chaos-short chaos-packages test-chaos-checker

chaos: all sync-probe venv chaos-packages $(TRANSFERS) ## Strike a real cluster with faults (FAULTS=, SEED=, OPTIONS=)
	$(CHAOS) --faults $(FAULTS) --transfers

chaos-short: all sync-probe venv chaos-packages ## A minute of chaos; says so and passes where it cannot run
	$(CHAOS) --faults 47 --skip-if-unable $(if $(SEED),,--seed 1)

$(TRANSFERS): tests/chaos/Transfers.java build/kafka/.installed | kafka-jars
	javac -Xlint:all,-path,-classfile -Werror -cp 'build/kafka/lib/*' -d $(@D) $<

chaos-packages:
	@$(INSTALL) chaos

test: test-chaos-checker

test-chaos-checker: sync-probe venv
	$(PYTHON) -m pytest tests/chaos
