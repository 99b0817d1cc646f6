"""What the examples in docstrings may take for granted."""

import pytest

import linewise as lw


@pytest.fixture(autouse=True)
def _docstring_examples(request, doctest_namespace):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
        doctest_namespace.update(lw=lw, diabetes=lw.fit("progression ~ bmi", lw.example("diabetes")))
