"""Limits that keep a change in one place."""

import ast
import re
from pathlib import Path

import pytest

import linewise
from linewise.estimators.registry import ESTIMATORS, KINDS, OWN_OPTIONS

ROOT = Path(linewise.__file__).parent
TREES = {path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8")) for path in ROOT.rglob("*.py")}
ABOVE_INFERENCE = {"describe", "checks", "narrative", "plots", "documents", "api", "web", "cli"}
# A kind's own files are named for it, in whichever layer.
OWN_FILES = re.compile(
    r"absorb|mixed|instrument|first_stage|imput|rubin|pooling|shrinkage|term_search|stability|laboratory|two_methods"
    r"|method_comparison|\bbends?\b|\bbent\b|quantile|/kinds/|^(api|cli/commands)/selection"
)
FEATURES = {"absorbed", "term_search", "imputation", "bent", "instrumented"} | {k.feature for k in ESTIMATORS} - {""}
# Attributes that only some kinds have, and those that count only on an owner whose name ends so.
KINDS_ALONE = {"shrinkage", "first_stage", "imputed", "impute", "completions", "instrumented", "compares_methods"}
SHARED_NAMES = {
    **dict.fromkeys(("absorbed", "random", "search", "instruments"), ("fit", "formula", "terms", "small", "large")),
    "select": ("spec",),
    "structure": ("estimator", "kind"),
}
MOST_KNOWING = 20


def conditions(tree):
    for node in ast.walk(tree):
        if isinstance(node, ast.If | ast.IfExp | ast.While):
            yield node.test
        elif isinstance(node, ast.Match):
            yield node.subject
        elif isinstance(node, ast.Compare | ast.BoolOp):
            yield node


def names_a_kind_of_model(node):
    classes = {kind.__name__ for kind in ESTIMATORS}
    words = {word for kind in ESTIMATORS for word in (kind.method, kind.family_name)}
    return (
        (isinstance(node, ast.Attribute) and node.attr in ("family", "family_name", "method", "huber"))
        or (isinstance(node, ast.Constant) and node.value in words)
        or (isinstance(node, ast.Name) and node.id in classes)
    )


def test_few_files_branch_on_the_family_or_method():
    branching = {
        str(path)
        for path, tree in TREES.items()
        if path.parts[0] != "estimators"
        and any(names_a_kind_of_model(node) for test in conditions(tree) for node in ast.walk(test))
    }
    assert len(branching) <= 8, branching


def knows_a_kind(tree):
    """Whether code reads what only some kinds have, tests a feature's name, or imports from a kind's own files."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value).rpartition(".")[2]
            if node.attr in KINDS_ALONE or (node.attr in SHARED_NAMES and owner.endswith(SHARED_NAMES[node.attr])):
                return True
        elif isinstance(node, ast.ImportFrom) and is_own(Path(*node.module.split(".")[1:])):
            return True
    tested = (node for test in conditions(tree) for node in ast.walk(test))
    return any(isinstance(node, ast.Constant) and node.value in FEATURES for node in tested)


def is_own(path):
    return path.parts[:1] != ("data",) and bool(OWN_FILES.search(path.as_posix()))


def general_files_that_know_a_kind():
    """Above the layers that read a formula and its data, and outside the estimators."""
    general = (path for path in TREES if path.parts[0] in {"inference", "store", *ABOVE_INFERENCE} and not is_own(path))
    return sorted(path.as_posix() for path in general if knows_a_kind(TREES[path]))


def test_few_general_files_know_a_particular_kind():
    knowing = general_files_that_know_a_kind()
    assert len(knowing) <= MOST_KNOWING, knowing


@pytest.mark.parametrize(
    ("code", "knows"),
    [
        ("fit.absorbed is None", True),
        ("result.fit.search", True),
        ("formula.random", True),
        ("if 'mixed' in result.features: pass", True),
        ("from linewise.estimators.mixed.effects import RandomEffects", True),
        ("generator.random(3), pattern.search(text), fit.has_errors", False),
    ],
)
def test_what_counts_as_knowing_a_kind(code, knows):
    assert knows_a_kind(ast.parse(code)) == knows


def test_each_kind_is_registered_under_what_asks_for_it():
    assert [(kind.structure, kind.method, kind.family_name) for kind in ESTIMATORS] == list(KINDS)


def test_the_registry_knows_each_option_that_only_some_kinds_take():
    assert set(OWN_OPTIONS) == {name for kind in ESTIMATORS for name in kind.options}


def test_few_of_our_own_imports_stand_inside_functions():
    late = {
        (str(path), node.lineno)
        for path, tree in TREES.items()
        for function in ast.walk(tree)
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef)
        for node in ast.walk(function)
        if isinstance(node, ast.ImportFrom) and node.module.startswith("linewise")
    }
    assert len(late) <= 20, late


def test_nothing_above_inference_reads_the_solvers_internals():
    reading = {
        str(path)
        for path, tree in TREES.items()
        if path.parts[0] in ABOVE_INFERENCE
        and any(isinstance(n, ast.Attribute) and n.attr in ("solution", "orthonormal") for n in ast.walk(tree))
    }
    assert not reading
