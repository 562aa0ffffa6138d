PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint docs benchmark mutation

demo: .venv/.runtime
	$(BIN)/flipsets demo

test: .venv/.dev
	$(BIN)/pytest -n auto

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/.dev
	$(BIN)/mkdocs build --strict --quiet

benchmark: .venv/.dev
	$(BIN)/python -m benchmarks $(ARGS)

mutation: .venv/.dev
	$(BIN)/python -m tests.mutation $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.runtime: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@ .venv/.runtime
