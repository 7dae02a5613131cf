PYTHON ?= python3
BIN := .venv/bin
UV := UV_PYTHON_DOWNLOADS=never $(BIN)/uv

.DEFAULT_GOAL := help
.PHONY: help install run test test-live lint lock

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-10s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: .venv/installed ## Create .venv from the lock file

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "AutoAxiom needs Python 3.11 or newer: set PYTHON=")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv==0.13.15

# Compiled bytecode takes Ray's start from 10 s to 3 s.
.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --editable .
	@touch $@

run: install ## Evolve a proved law for examples/autoscaler.axiom
	$(BIN)/autoaxiom run examples/autoscaler.axiom

test: install ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile

test-live: install ## Test the llm proposer on the model at OPENAI_BASE_URL
	$(BIN)/pytest -m live -s tests/live

lint: install ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(BIN)/uv ## Update the lock file from pyproject.toml
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate --group dev \
		--custom-compile-command 'make lock' pyproject.toml -o requirements.lock
