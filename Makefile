PYTHON ?= python3
BIN := .venv/bin
TESTS := not slow
IN_PARALLEL := --numprocesses 3 --dist loadgroup --no-loadscope-reorder
WEBAPP := cypherfix/api/static/index.html
NPM := npm --prefix webapp
NPM_PACKAGES := webapp/node_modules/.package-lock.json
# Without Node.js, steps that need it are left out. CI may leave out none.
NODE := $(or $(CI),$(shell scripts/has-node && echo yes))
NO_NODE := The web app is left out: it needs npm and Node.js 20.19, 22.12 or newer

.PHONY: setup webapp demo test test-slow test-all test-oldest lint lint-python lint-webapp

setup: .venv/.installed
	@scripts/install-system-tools
ifdef NODE
	@$(MAKE) --silent webapp || { echo "The web app could not be built. All else works."; [ -z "$(CI)" ]; }
else
	@echo "$(NO_NODE). All else works."
endif

# uv takes a fraction of pip's time, but does not read pip's settings, such as an index of your own.
.venv/.installed: pyproject.toml
	@$(PYTHON) -c 'import sys; sys.version_info >= (3, 11) or sys.exit("CypherFix needs Python 3.11 or newer; try: make PYTHON=python3.12")'
	@echo "Installing CypherFix and its packages into .venv"
	@[ -x $(BIN)/pip ] || $(PYTHON) -m venv .venv
	@$(BIN)/pip install --quiet --disable-pip-version-check uv
	@$(BIN)/uv pip install --quiet --compile-bytecode --python .venv --editable '.[dev]' || \
		$(BIN)/pip install --quiet --editable '.[dev]'
	@$(BIN)/python -m compileall -q actors codefix cypherfix cypherfix_core sandbox triage
	@touch $@

webapp: $(if $(NODE),$(WEBAPP))
	$(if $(NODE),,$(error $(NO_NODE)))

$(WEBAPP): $(NPM_PACKAGES) $(shell find webapp/src webapp/*.* ! -name '*.d.ts' -type f)
	@echo "Building the web app"
	@$(NPM) run --silent build -- --logLevel warn

$(NPM_PACKAGES): webapp/package-lock.json
	@$(NPM) ci --include=dev --ignore-scripts --no-audit --loglevel=error >/dev/null

demo: setup
	@$(BIN)/cypherfix demo

test: setup
	$(if $(NODE),[ ! -e $(NPM_PACKAGES) ] || $(NPM) test --silent)
	$(BIN)/pytest $(IN_PARALLEL) -m '$(TESTS)'

test-slow: setup
	$(BIN)/pytest $(IN_PARALLEL) -m slow

test-all:
	$(MAKE) test TESTS=

# The tests, with the oldest release that pyproject.toml allows of each dependency.
test-oldest: setup
	$(BIN)/uv venv --quiet --clear --python .venv .cache/oldest
	$(BIN)/uv pip install --quiet --python .cache/oldest --resolution lowest-direct --editable '.[dev]'
	.cache/oldest/bin/pytest $(IN_PARALLEL) -m '$(TESTS)'

lint: lint-python lint-webapp

lint-python: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

lint-webapp: .venv/.installed $(if $(NODE),$(NPM_PACKAGES))
ifdef NODE
	$(NPM) run --silent types
	$(NPM) run --silent lint
else
	@echo "$(NO_NODE)."
endif
