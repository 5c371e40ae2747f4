.PHONY: upgrade-fixture

upgrade-fixture: all venv ## Write this version's data directory into tests/upgrade/fixtures
	@$(INSTALL) test fixture
	$(PYTHON) -m upgrade.make_fixture
