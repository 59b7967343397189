PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The interpreter for test-newest.
NEWEST ?= python3.15
# They reach every dependency, and compile few kernels.
QUICK := tests/symbolic tests/language tests/graph tests/formats tests/cli tests/autodiff tests/kernels/test_calls.py \
	tests/lint/test_command.py tests/lint/test_testing.py tests/onnx/test_backend.py tests/test_packaging.py

.PHONY: demo test test-all test-bounds test-oldest test-newest test-gpu bench-gpu bring-up-gpu lint docs

demo: $(VENV)/installed
	$(BIN)/infermeta check examples/tagger/tagger.json
	$(BIN)/infermeta run examples/tagger/tagger.json --inputs examples/tagger/inputs.npz -o $(VENV)/outputs.npz

test: $(VENV)/installed-dev
	$(BIN)/python -m pytest -n auto --dist worksteal

# What takes too long for CI: every path of every rule, and every op on compiled kernels.
test-all: $(VENV)/installed-dev
	$(BIN)/infermeta lint
	INFERMETA_TEST_ALL=1 $(BIN)/python -m pytest -n auto --dist worksteal

test-bounds: test-oldest test-newest

# pip cannot choose the lowest versions, so uv installs them.
test-oldest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(PYTHON) $(VENV)/oldest
	$(BIN)/uv pip install --quiet --python $(VENV)/oldest --resolution lowest-direct --editable '.[dev]'
	$(VENV)/oldest/bin/python -m pytest $(QUICK)

# Without the rest of dev: onnxruntime and numba-cuda come late to a new Python, and the latter holds NumPy back.
test-newest: $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --python $(NEWEST) $(VENV)/newest
	$(BIN)/uv pip install --quiet --python $(VENV)/newest --editable '.[testing]' hatchling jsonschema pytest scipy
	$(VENV)/newest/bin/python -m pytest $(QUICK)

# These three install nothing, and use what PYTHON has.
test-gpu:
	INFERMETA_REQUIRE_GPU=1 $(PYTHON) -m pytest tests/cuda

bench-gpu:
	$(PYTHON) benchmarks/cuda_ops.py
	$(PYTHON) benchmarks/cuda_decoder.py

bring-up-gpu:
	$(PYTHON) benchmarks/cuda_bring_up.py

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/infermeta lint --quick

docs: $(VENV)/installed
	$(BIN)/python docs/generate.py

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(BIN)/uv: | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check 'uv>=0.8'

$(VENV)/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@ $(VENV)/installed
