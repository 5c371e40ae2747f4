# FILES narrows either target, as in: make lint FILES='src/log/*.c'
.PHONY: lint format

lint: configure venv ## Run the linters and type checkers (FILES=... for some files)
	@scripts/lint.sh $(FILES)

format: venv ## Format the source (FILES=... for some files)
	@scripts/lint.sh --format $(FILES)
