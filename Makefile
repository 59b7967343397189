PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-gpu bench-gpu lint docs

demo: $(VENV)/installed
	$(BIN)/infermeta check examples/tagger/tagger.json
	$(BIN)/infermeta run examples/tagger/tagger.json --inputs examples/tagger/inputs.npz -o $(VENV)/outputs.npz

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -n auto --dist loadfile

test-gpu: $(VENV)/installed-gpu
	INFERMETA_REQUIRE_GPU=1 $(BIN)/python -m pytest tests/cuda

bench-gpu: $(VENV)/installed-gpu
	$(BIN)/python benchmarks/cuda_ops.py
	$(BIN)/python benchmarks/cuda_decoder.py

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/infermeta lint

docs: $(VENV)/installed
	$(BIN)/python docs/generate.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/installed

$(VENV)/installed-gpu: $(VENV)/installed-dev
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[cuda]' torch
	touch $@
