PYTHON ?= python3
BIN := .venv/bin
TESTS := not slow
WEBAPP := cypherfix/api/static/index.html

.PHONY: setup webapp demo test test-all lint

setup: .venv/.installed
	@$(MAKE) --no-print-directory webapp || echo "All but the web app works; it needs Node.js 20.19 or newer."

.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("CypherFix needs Python 3.11 or newer; try: make PYTHON=python3.12")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable '.[dev]'
	@$(BIN)/python -m compileall -q actors codefix cypherfix cypherfix_core sandbox triage
	@scripts/install-system-tools
	@touch $@

webapp: $(WEBAPP)

$(WEBAPP): webapp/node_modules/.package-lock.json $(shell find webapp/src webapp/*.* ! -name '*.d.ts' -type f)
	npm --prefix webapp run --silent build -- --logLevel warn

webapp/node_modules/.package-lock.json: webapp/package-lock.json
	npm --prefix webapp ci --silent --ignore-scripts

demo: setup
	@$(BIN)/cypherfix demo

test: setup
	! [ -e $(WEBAPP) ] || npm --prefix webapp test --silent
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m '$(TESTS)'

test-all:
	$(MAKE) test TESTS=

lint: setup
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	npm --prefix webapp run --silent types
	npm --prefix webapp run --silent lint
