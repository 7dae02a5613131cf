PYTHON ?= python3
BIN := .venv/bin
UV := UV_PYTHON_DOWNLOADS=never $(BIN)/uv

.DEFAULT_GOAL := help
.PHONY: help install run reproduce test test-live test-lowest lint lock up down

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "  make %-12s %s\n", $$1, $$2}' $(MAKEFILE_LIST)

install: .venv/installed ## Create .venv from the lock file

# Ray's wheels decide which Pythons and machines will do.
define SUPPORTED
import platform, sys
if not (3, 11) <= sys.version_info[:2] <= (3, 14):
    sys.exit("AutoAxiom needs Python 3.11 to 3.14, the versions that Ray supports, and this is %d.%d: "
             "set PYTHON=, as in `make install PYTHON=python3.13`" % sys.version_info[:2])
if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
    sys.exit("Ray has no wheel for Intel Macs, or for an Intel Python under Rosetta: "
             "set PYTHON= to an arm64 Python, or use `make up`")
endef
export SUPPORTED
IDENTITY := -c 'import sys; print(sys.base_prefix, sys.version)'

# The environment is made again when PYTHON= names another interpreter than its own. Without PYTHON= it stays.
ifneq ($(origin PYTHON),file)
ifneq ($(shell $(PYTHON) $(IDENTITY) 2>&1),$(shell $(BIN)/python $(IDENTITY) 2>&1))
.PHONY: $(BIN)/uv .venv/installed
endif
endif

$(BIN)/uv:
	@$(PYTHON) -c "$$SUPPORTED"
	$(PYTHON) -m venv --clear .venv
	$(BIN)/pip install --quiet --disable-pip-version-check uv==0.13.15

# Compiled bytecode takes Ray's start from 10 s to 3 s, and half a second off each command.
.venv/installed: requirements.lock pyproject.toml | $(BIN)/uv
	$(UV) pip install --quiet --python $(BIN)/python --compile-bytecode -r requirements.lock
	$(UV) pip install --quiet --python $(BIN)/python --no-deps --editable .
	$(BIN)/python -m compileall -q api services workers
	@touch $@

run: install ## Evolve a proved law for examples/autoscaler.axiom
	$(BIN)/autoaxiom run examples/autoscaler.axiom

reproduce: install ## Run both papers' experiments (QUICK=1, ONLY=1,S4, RUNS=10, STORED=1, PROPOSER=llm)
	$(BIN)/autoaxiom reproduce --only '$(ONLY)' --proposer '$(or $(PROPOSER),search)' \
		$(if $(filter-out 0,$(QUICK)),--quick) $(if $(filter-out 0,$(STORED)),--stored) $(if $(RUNS),--runs '$(RUNS)')

# The slow files come first in the alphabet, so in that order both workers finish together.
test: install ## Run the tests
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

test-live: install ## Test the llm proposer on the model at OPENAI_BASE_URL
	$(BIN)/pytest -m live -s tests/live

test-lowest: install ## Test the oldest versions that pyproject.toml allows, in .venv/lowest (TESTS=tests/unit)
	$(UV) venv --quiet --clear --python $(BIN)/python .venv/lowest
	$(UV) pip install --quiet --python .venv/lowest --resolution lowest-direct --only-binary :all: \
		--requirements pyproject.toml
	$(UV) pip install --quiet --python .venv/lowest --group dev --editable .
	.venv/lowest/bin/pytest $(or $(TESTS),tests/unit)

lint: install ## Run ruff, mypy and import-linter
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lock: $(BIN)/uv ## Update the lock file from pyproject.toml
	$(UV) pip compile --quiet --universal --python-version 3.11 --no-annotate --group dev \
		--custom-compile-command 'make lock' pyproject.toml -o requirements.lock

up: ## Start the service with Docker Compose, writing its secrets into .env
	sh deploy/secrets.sh .env
	docker compose build
	docker compose up --detach --wait
	@echo "Pages and API: http://$$(docker compose port api 8000), with AUTOAXIOM_API_TOKEN from .env"
	@echo "Grafana: http://$$(docker compose port grafana 3000), as admin with GRAFANA_PASSWORD from .env"

down: ## Stop the service, and keep its data
	docker compose down
