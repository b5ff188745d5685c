# Needs only Python 3.11 or later. Choose another with `make PYTHON=python3.12 ...`.
PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

.PHONY: demo test test-slow lint browser-scripts

demo: .venv/.installed
	$(BIN)/socialtom run village --out results/demo --overwrite

test: .venv/.installed-dev
	$(PYTEST) -m "not slow" $(TESTS)

test-slow: .venv/.installed-dev
	$(PYTEST) -m slow $(TESTS)

lint: .venv/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# Needs npm. Without these scripts, the tests of the live page and of `collect` are skipped.
browser-scripts: .venv/.installed-dev
	$(BIN)/python tests/browser/fetch_scripts.py

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --no-compile --editable '.[test,lint]' $(PINS)
	touch $@ .venv/.installed
