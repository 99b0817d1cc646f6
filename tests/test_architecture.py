"""Limits that keep a change in one place."""

import ast
from pathlib import Path

import linewise
from linewise.estimators.registry import ESTIMATORS, OWN_OPTIONS

ROOT = Path(linewise.__file__).parent
TREES = {path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8")) for path in ROOT.rglob("*.py")}
ABOVE_INFERENCE = {"describe", "checks", "narrative", "plots", "documents", "api", "web", "cli"}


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
