# SIM_ARGS goes to the search, as in: make sim SIM_ARGS='--from 5000 --count 100000'
.PHONY: sim sim-planted

sim: configure ## Run simulator seeds on every core, until one fails or Ctrl-C
	@ninja -C build sim
	build/sim search $(SIM_ARGS)

sim-planted: configure ## Show that the simulator catches each of a list of planted bugs
	@$(INSTALL) python
	@ninja -C build sim
	python3 tools/plant_bugs.py $(PLANTED_ARGS)
