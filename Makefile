PYTHON ?= python3

.PHONY: demo test bench serve

demo: .venv-demo/ready
	.venv-demo/bin/linewise fit examples/diabetes.csv "progression ~ bmi"
	.venv-demo/bin/linewise report examples/diabetes.csv "progression ~ bmi + bp" -o report.html

test: .venv-dev/ready
	.venv-dev/bin/ruff check .
	.venv-dev/bin/ruff format --check .
	.venv-dev/bin/mypy
	.venv-dev/bin/lint-imports
	.venv-dev/bin/pytest -q -rs -n auto --dist loadfile

# The two variables force a slower BLAS kernel, and start-up is timed with compiled bytecode.
bench: .venv-bench/ready
	env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE -u PYTHONDONTWRITEBYTECODE .venv-bench/bin/python benchmarks/run.py $(ONLY)

serve: .venv-web/ready
	.venv-web/bin/linewise serve

# Each target has an environment of its own, named after the extra that it installs.
.PRECIOUS: .venv-%/ready
.venv-%/ready: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv-$*
	.venv-$*/bin/python -m pip install --quiet -c constraints.txt -e ".$(if $(filter demo,$*),,[$*])"
	touch $@
