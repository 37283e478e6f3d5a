PYTHON ?= python3
VENV ?= .venv
PORT ?= 8000
BIN = $(VENV)/bin

.PHONY: demo install test test-servers test-slow test-faults lint benchmark

demo: $(VENV)/installed
	@$(BIN)/solvent demo --port $(PORT)

install: $(VENV)/installed-for-tests

$(VENV)/installed: pyproject.toml constraints.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "Solvent needs Python 3.11 or later")'
	test -x $(BIN)/pip || $(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet -c constraints.txt --editable .
	touch $@

$(VENV)/installed-for-tests: $(VENV)/installed
	$(BIN)/python -m pip install --quiet -c constraints.txt --editable '.[test]'
	touch $@

test: install
	$(BIN)/pytest -q -n auto --dist loadfile

# The service's tests again, with the shared models in a real MLflow server and PostgreSQL.
test-servers: install
	$(BIN)/pytest -q --servers tests/registry tests/api/test_score.py tests/api/test_audit.py \
		tests/api/test_access.py tests/api/test_pages.py

test-slow: install
	$(BIN)/pytest -q -n auto --dist loadfile -m slow

test-faults: install
	$(BIN)/pytest -q -m faults

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

benchmark: install
	$(BIN)/python -m pip install --quiet -c constraints.txt --editable '.[test,peers]'
	$(BIN)/python -m benchmarks $(ONLY)
