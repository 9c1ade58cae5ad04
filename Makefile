PYTHON ?= python3
BIN := .venv/bin
TESTS := not slow

.PHONY: setup demo test test-all lint

setup: .venv/.installed

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("CypherFix needs Python 3.11 or newer; try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@$(BIN)/python -m compileall -q actors codefix cypherfix cypherfix_core sandbox triage
	@scripts/install-system-tools
	@touch $@

demo: setup
	@$(BIN)/cypherfix demo

test: setup
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m '$(TESTS)'

test-all:
	$(MAKE) test TESTS=

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
