PREFIX ?= /usr/local
BARE_ROOT ?= build/bare-root

.PHONY: program install uninstall package test-install test-bare-root

program: configure
	@ninja -C build tidemark

install: program ## Install under PREFIX (/usr/local), staged in DESTDIR if that is set
	@packaging/files.sh install "$(DESTDIR)" "$(PREFIX)"

uninstall: ## Remove what install put there, and leave settings and data
	@packaging/files.sh uninstall "$(DESTDIR)" "$(PREFIX)"

package: program ## Make build/tidemark_VERSION_ARCH.deb
	@$(INSTALL) deb
	@packaging/make-deb.sh

# The first test waits for a whole build.
test-install: venv ## Test install, package and the Compose file, from a clone of HEAD
	@$(INSTALL) build install
	$(PYTHON) -m pytest tests/install --timeout=1800 $(PYTEST_ARGS)

test-bare-root: ## As root: try the README, the package and the Dockerfile on a bare Debian 12
	@$(INSTALL) bare
	python3 -m tools.bare_root "$(BARE_ROOT)" $(STEPS)
