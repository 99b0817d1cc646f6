"""Every kind of model through every method of Model, the command, the page, saving and large inputs.

Each gives an answer that is checked, or one clear refusal. The kinds come from the registry, and the methods, figures
and commands are discovered, so a new one fails here until a module of ``kinds`` has its entry.
"""

import inspect
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import get_args

import pytest
from conformance.case import refused
from conformance.uses import COMMANDS, MODELLESS_COMMANDS, OTHER_COMMANDS, Uses

import linewise as lw
from linewise.api.keywords import PlotKind
from linewise.cli.app import linewise as commands
from linewise.core.document import Paragraph
from linewise.core.spec import make_spec
from linewise.estimators.registry import ESTIMATORS
from linewise.estimators.selection import estimator_type

# Each has KINDS, and may list the COMMANDS that only its kinds have.
MODULES = [import_module(f"conformance.kinds.{p.stem}") for p in sorted(Path(__file__).parent.glob("kinds/*.py"))]
KINDS = {name: kind for module in MODULES for name, kind in module.KINDS.items()}
METHODS = [name for name in dir(lw.Model) if not name.startswith("_")]
SHARED_FIGURES = ("fit", "diagnostics", "residuals", "coefficients", "null")


@pytest.fixture(scope="module", params=KINDS)
def case(request, tmp_path_factory):
    kind = KINDS[request.param]
    return (kind.case or Uses)(kind, tmp_path_factory.mktemp(request.param))


@pytest.fixture(autouse=True)
def undrawn_reports(monkeypatch):
    """Drawing takes nine tenths of a report's time, and the figures have their own test below."""

    def described(name, sheet, image_format):
        return Paragraph(" ".join([*(panel.alt for panel in sheet.panels), sheet.caption]))

    monkeypatch.setattr("linewise.documents.report.gallery", described)
    monkeypatch.setattr("linewise.inference.diagnostics.sensitivity.REFITTED_RESAMPLES", 10)


def test_nothing_is_forgotten():
    cases = [(kind, kind.case or Uses) for kind in KINDS.values()]
    specs = [make_spec(case.formula_of(SimpleNamespace(kind=kind), "x"), kind.options) for kind, case in cases]
    assert set(map(estimator_type, specs)) == set(ESTIMATORS)
    assert {spec.link for spec in specs} - {None} == {link for kind in ESTIMATORS for link in kind.links[1:]}
    assert all(any(hasattr(case, f"method_{name}") for _, case in cases) for name in METHODS)
    assert {*SHARED_FIGURES, *(name for kind in KINDS.values() for name in kind.figures)} == set(get_args(PlotKind))
    own_commands = {name for module in MODULES for name in getattr(module, "COMMANDS", ())}
    assert set(commands.commands) == COMMANDS.keys() | OTHER_COMMANDS | MODELLESS_COMMANDS | own_commands


@pytest.mark.parametrize("name", METHODS)
def test_each_method_is_right_or_refuses(case, name):
    """A method that only other kinds have a check for must refuse."""
    check = getattr(case, f"method_{name}", None)
    if check is None:
        refused(lambda: found() if inspect.ismethod(found := getattr(case.model, name)) else found)
    elif name in case.kind.refuses:
        refused(check)
    else:
        check()


@pytest.mark.parametrize("kind", get_args(PlotKind))
def test_each_figure_speaks_of_its_own_model(case, kind):
    if kind in (*SHARED_FIGURES, *case.kind.figures) and f"plot {kind}" not in case.kind.refuses:
        case.figure(kind)
    else:
        refused(lambda: case.model.plot(kind))


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_prints_the_librarys_table(case, run, name):
    case.command(run, name)


@pytest.mark.parametrize("name", [name.removeprefix("use_") for name in dir(Uses) if name.startswith("use_")])
def test_each_use(case, run, name):
    check = getattr(case, f"use_{name}")
    if name in case.kind.refuses:
        refused(lambda: check(run))
    else:
        check(run)
