PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test lint test-jax test-light zoo

demo: .venv/product
	$(BIN)/python train.py --init_from=cascade-squad --data=sample --run_dir=runs/demo --overwrite
	$(BIN)/python evaluate.py --model=runs/demo --data=sample
	$(BIN)/python -m spanzoo predict --model=runs/demo --question="Who built the mill?" \
		--context="The mill, now a museum, was built in 1802 by Ada Renn."
	$(BIN)/python examples/serve.py runs/demo/saved_model "When was the mill built?" \
		"The mill, now a museum, was built in 1802 by Ada Renn."

test: .venv/test
	$(BIN)/python -m pytest -n 2 --dist loadfile --no-loadscope-reorder

# JAX compiles each op for each shape and dtype, so this target skips float16 and the backend-independent tests.
test-jax: .venv/test
	KERAS_BACKEND=jax JAX_DISABLE_MOST_OPTIMIZATIONS=1 $(BIN)/python -m pytest -n 2 tests/layers tests/models \
		-m "not backend_independent" -k "not mixed_float16"

test-light: .venv/test
	.ci/light

lint: .venv/test
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

zoo: .venv/product
	$(BIN)/python -m benchmarks.zoo

.venv/product: setup.cfg requirements-light.txt requirements-full.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/test: .venv/product
	$(BIN)/python -m pip install --quiet --editable ".[test]"
	touch $@
