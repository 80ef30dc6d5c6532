PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

# Many tests start Python. Container images often set this, and then each start compiles all of tilefold's source.
unexport PYTHONDONTWRITEBYTECODE

# What `make arm64` and `make windows` give to pytest.
EMULATED_TESTS ?= tests/cpu/kernels -m 'not repeats' --hypothesis-profile quick

.PHONY: demo test quick hosts stress arm64 windows lint docs bench sweep clean

demo: $(VENV)/.has-tilefold
	$(BIN)/tilefold demo

test: $(VENV)/.has-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m 'not repeats and not hosts'

quick: $(VENV)/.has-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m 'not slow and not repeats and not hosts' --hypothesis-profile quick

hosts: $(VENV)/.has-test
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m 'hosts and not repeats' tests/hosts

stress: $(VENV)/.has-test
	$(BIN)/pytest tests/stress
	$(BIN)/pytest -n auto --maxprocesses 4 --dist worksteal -m 'repeats or hypothesis' --hypothesis-profile thorough

# Under emulation, every statistic must give the bits that it gives here, and then the kernel tests must pass.
arm64 windows: $(VENV)/.has-test
	mkdir -p build
	$(BIN)/python tests/fingerprint.py > build/$@-expected.txt
	tests/emulation/$@.sh tests/fingerprint.py > build/$@-found.txt
	diff build/$@-expected.txt build/$@-found.txt
	tests/emulation/$@.sh -m pytest -p no:cacheprovider $(EMULATED_TESTS)

lint: $(VENV)/.has-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

docs: $(VENV)/.has-docs
	$(BIN)/sphinx-build -q -E -W -c docs/site . build/docs

bench: $(VENV)/.has-bench
	$(BIN)/python benchmarks/run.py

sweep: $(VENV)/.has-bench
	$(BIN)/python benchmarks/sweep.py docs/sweep.png

clean:
	rm -rf $(VENV) build dist .hypothesis .mypy_cache .pytest_cache .ruff_cache

$(VENV)/.has-tilefold: pyproject.toml
	$(PYTHON) -c 'import sys; sys.exit("tilefold needs Python 3.11 or newer: set PYTHON=" if sys.version_info < (3, 11) else 0)'
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.has-%: $(VENV)/.has-tilefold
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
