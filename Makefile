PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: real-clis demo test lint bench screenshots recording soak locales

demo: $(VENV)/.installed
	$(BIN)/agent-squad demo

test: $(VENV)/.installed-dev
	$(BIN)/pytest -q -n auto --dist worksteal

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.installed-dev
	$(BIN)/python -m benchmarks

soak: $(VENV)/.installed-dev
	$(BIN)/python -m tests.faults.soak 1000 1000
	SOAK_FACTOR=20 $(BIN)/pytest -q -n auto tests/faults

# Installs the makers' own packages, and runs them with no network but loopback. Needs Linux and micromamba.
real-clis: $(VENV)/.installed-dev
	PYTHON=$(BIN)/python tests/real_clis/run.sh

locales: $(VENV)/.installed-dev
	$(BIN)/pybabel compile -d core/squad_core/locales -D squad

screenshots: $(VENV)/.installed-dev
	$(BIN)/python -m tests.console.screenshots

recording: $(VENV)/.installed-dev
	$(BIN)/python -m tests.demo.recording

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e .
	touch $@

$(VENV)/.installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install -q -e '.[dev]'
	touch $@ $(VENV)/.installed
