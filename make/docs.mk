# The tables in docs/configuration.md come from those in src/config.
.PHONY: docs check-docs settings-manual

settings-manual: configure
	@ninja -C build settings_manual
	@sed '/^<!-- make docs/q' docs/configuration.md >build/configuration.md
	@build/settings_manual >>build/configuration.md

docs: settings-manual ## Write the settings into docs/configuration.md
	cp build/configuration.md docs/configuration.md

check-docs: settings-manual
	@diff docs/configuration.md build/configuration.md || \
		{ echo 'docs/configuration.md is out of date: run `make docs`'; exit 1; }
