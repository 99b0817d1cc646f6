PYTHON ?= python3
# Installs skip compiling, which takes half their time. Modules are then compiled once, as they are first imported.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test lint pytest bench serve

demo: .venv-demo/ready
	.venv-demo/bin/linewise fit examples/diabetes.csv "progression ~ bmi"
	.venv-demo/bin/linewise report examples/diabetes.csv "progression ~ bmi + bp" -o report.html

test: .venv-dev/ready
	$(MAKE) --jobs 2 lint pytest

lint: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports

# The tests run in one process per core, which BLAS threads would only compete with. Collecting them first
# compiles each module once, and not in every process.
pytest: .venv-dev/ready
	.venv-dev/bin/pytest --collect-only -qq >/dev/null || true
	OPENBLAS_NUM_THREADS=1 .venv-dev/bin/pytest -q -rs -n auto --dist worksteal

# The two variables force a slower BLAS kernel.
bench: .venv-bench/ready
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE .venv-bench/bin/python benchmarks/run.py $(ONLY)

serve: .venv-web/ready
	.venv-web/bin/linewise serve

# Each target has an environment of its own, named after the extra that it installs.
.PRECIOUS: .venv-%/ready
.venv-%/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet --no-compile -c constraints.txt -e ".$(if $(filter demo,$*),,[$*])"
	touch $@
