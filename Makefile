PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test quick stress lint bench sweep clean

demo: $(VENV)/.has-tilefold
	$(BIN)/tilefold demo

test: $(VENV)/.has-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal

quick: $(VENV)/.has-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m 'not slow' --hypothesis-profile quick

stress: $(VENV)/.has-test
	$(BIN)/pytest tests/stress

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/run.py

sweep: $(VENV)/.has-bench
	$(BIN)/python benchmarks/sweep.py docs/sweep.png

clean:
	rm -rf $(VENV) dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(VENV)/.has-tilefold: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit("tilefold needs Python 3.11 or newer: set PYTHON=" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: $(VENV)/.has-tilefold
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
