PYTHON ?= python3
VENV ?= .venv

.PHONY: install demo test lint check-wheel

install: $(VENV)/.installed

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --editable ".[dev]"
	touch $@

demo: install
	$(VENV)/bin/hub4 run demo

test: install
	$(VENV)/bin/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

lint: install
	$(VENV)/bin/ruff check .
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/mypy
	$(VENV)/bin/lint-imports

check-wheel: install
	.ci/check-wheel $(VENV)/bin/python
