PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test test-install stable-baselines

demo: .venv/.installed
	$(BIN)/wellworn demo

test: .venv/.installed-test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/pytest -n 2

# Installs a wheel, and then a git URL, outside the checkout, and runs the demo from each.
test-install: .venv/.installed-test
	$(BIN)/pytest tests/packaging

# Needs torch, so it has an environment of its own.
stable-baselines: .venv-torch/.installed
	.venv-torch/bin/pytest tests/stable_baselines
	.venv-torch/bin/python benchmarks/stable_baselines.py

$(BIN)/pip .venv-torch/bin/pip:
	$(PYTHON) -m venv $(@:/bin/pip=)

.venv/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-test: pyproject.toml | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@

.venv-torch/.installed: pyproject.toml | .venv-torch/bin/pip
	.venv-torch/bin/python -m pip install --quiet torch==2.13.0
	.venv-torch/bin/python -m pip install --quiet --editable ".[dask,mujoco]" stable-baselines3 sb3-contrib pytest
	touch $@
