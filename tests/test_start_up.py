"""A plain fit loads only what it needs, and all that is put off can be loaded."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import linewise
import linewise.api.deferred
import linewise.cli.deferred

NOT_NEEDED = (
    "checks",
    "describe",
    "documents",
    "narrative",
    "plots",
    "store",
    "estimators.glm",
    "estimators.quantile",
    "inference.covariance.sandwich",
    "inference.diagnostics",
    "inference.hypotheses",
    "inference.resampling",
)


def test_a_plain_fit_loads_only_what_it_needs():
    program = (
        "import sys, linewise as lw; model = lw.fit('y ~ x', {'x': [1, 2, 3, 4], 'y': [1, 3, 2, 5]});"
        "model.coefficients, model.stats; print(*sys.modules)"
    )
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert "linewise.solver.solve" in loaded
    assert not {f"linewise.{name}" for name in NOT_NEEDED}.intersection(loaded)


@pytest.mark.parametrize("module", [linewise, linewise.api.deferred, linewise.cli.deferred])
def test_names_that_load_on_first_use_are_those_that_type_checkers_see(module):
    tree = ast.parse(Path(module.__file__).read_text(encoding="utf-8"))
    (for_type_checkers,) = (node.body for node in tree.body if isinstance(node, ast.If))
    for statement in for_type_checkers:
        for alias in statement.names:
            assert getattr(module, alias.name) is getattr(sys.modules[statement.module], alias.name)
    with pytest.raises(AttributeError, match="no attribute 'absent'"):
        _ = module.absent


def test_the_command_loads_no_numpy_for_help_and_none_of_its_tools_for_a_fit(diabetes):
    program = f"""
import contextlib, sys
from linewise.cli.app import main
for arguments, absent in ((["--help"], "numpy"), (["fit", {str(diabetes)!r}, "progression ~ bmi"], "unittest")):
    with contextlib.suppress(SystemExit):
        main(arguments)
    assert absent not in sys.modules, absent
from numpy.testing import assert_equal
"""
    assert "10.23" in subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout
