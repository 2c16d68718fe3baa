PYTHON ?= python3
BIN := .venv/bin
INSTALLED := .venv/installed

.PHONY: run install test test-postgresql lint pins

## Start Tracer. Choose a port with PORT=8001, and load your own agents with AGENTS=path.
run: $(INSTALLED)
	@exec $(BIN)/tracer serve $(if $(PORT),--port "$(PORT)") $(if $(AGENTS),--agents "$(AGENTS)")

install: $(INSTALLED)

## Run the tests. Pass options to pytest with ARGS="-k replay".
test: $(INSTALLED)
	$(BIN)/pytest $(ARGS)

## Run the tests that use the database again, on a temporary PostgreSQL.
test-postgresql: $(INSTALLED)
	$(BIN)/python -m tests.support.services $(BIN)/pytest -m database $(ARGS)

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	TRACER_DATA=.mypy_cache/data $(BIN)/mypy
	$(BIN)/lint-imports

## Resolve pyproject.toml into constraints.txt, keeping the versions that still fit.
pins: $(INSTALLED)
	$(BIN)/uv pip compile --quiet --universal --python-version 3.11 --extra dev \
		--no-annotate --custom-compile-command "make pins" pyproject.toml -o constraints.txt

## Generate the secrets that docker-compose.yml needs. An existing file is never replaced.
.env:
	@umask 077; for name in TRACER_KEY TRACER_SECRET_KEY POSTGRES_PASSWORD REDIS_PASSWORD; do \
		echo "$$name=$$(od -An -N32 -tx1 /dev/urandom | tr -d ' \n')"; done > $@
	@echo "Wrote .env. Keep a copy of TRACER_KEY: without it the data cannot be read."

$(BIN)/python:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "Tracer needs Python 3.11 or later. Name one with: make PYTHON=python3.11"; exit 1; }
	$(PYTHON) -m venv .venv || { rm -rf .venv; exit 1; }

$(INSTALLED): pyproject.toml constraints.txt | $(BIN)/python
	@echo "Installing into .venv. The first time, this takes a minute or two."
	$(BIN)/python -m pip install -qq --constraint constraints.txt --editable ".[dev]"
	@$(BIN)/python -m compileall -q tracer
	@touch $@
