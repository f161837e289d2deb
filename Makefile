PYTHON ?= python3
BIN := .venv/bin
RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'

# Makes the target's venv, unless it already has a Python that will do.
define venv
@$(@D)/bin/python $(RECENT) 2>/dev/null && test -x $(@D)/bin/pip || { \
	$(PYTHON) $(RECENT) || { \
		echo "wellworn needs Python 3.11 or later, which $(PYTHON) is not. Name one, as in: make $(MAKECMDGOALS) PYTHON=python3.12" >&2; \
		exit 1; }; \
	$(PYTHON) -m venv --clear $(@D); }
endef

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

.venv/.installed: pyproject.toml
	$(venv)
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/.installed-test: pyproject.toml
	$(venv)
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@

.venv-torch/.installed: pyproject.toml
	$(venv)
	.venv-torch/bin/python -m pip install --quiet torch==2.13.0
	.venv-torch/bin/python -m pip install --quiet --editable ".[dask,mujoco]" stable-baselines3 sb3-contrib pytest
	touch $@
