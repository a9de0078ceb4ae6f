PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --quiet

.PHONY: demo install test lint

demo: .venv/for-reports
	@$(BIN)/sigkit run --example --out demo --overwrite

install: .venv/for-everything

# tests/launch runs the evaluate notebook on a smaller grid than its own.
test: .venv/for-development
	$(BIN)/pytest -n auto --dist loadscope --nbval-lax --nbval-current-env tests notebooks --ignore notebooks/evaluate.ipynb

lint: .venv/for-development
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/for-reports: pyproject.toml | $(BIN)/python
	@echo "Installing into .venv. 'make install' adds JupyterLab and the dashboards."
	@$(BIN)/python scripts/report_requirements.py > .venv/requirements.txt
	@$(PIP) --requirement .venv/requirements.txt
	@$(PIP) --no-deps --editable .
	@touch $@

.venv/for-everything: pyproject.toml | $(BIN)/python
	$(PIP) --editable .
	@touch .venv/for-reports $@

.venv/for-development: pyproject.toml | $(BIN)/python
	$(PIP) --editable '.[dev]'
	@touch .venv/for-reports .venv/for-everything $@
