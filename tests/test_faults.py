"""Small files and models that are easy to get wrong. `cases.json` gives the right fit, or the words of a right stop."""

import json

import pytest
from support import DATA, close, said

import linewise as lw

FOLDER = DATA / "faults"
CASES = json.loads((FOLDER / "cases.json").read_text(encoding="utf-8"))


def is_right(model, case):
    try:
        check_fit(model, case)
    except AssertionError:
        return False
    return True


def check_fit(model, case):
    table = model.coefficients
    assert model.stats.n == case.get("n", model.stats.n)
    assert len(table) == case.get("terms", len(table))
    if "estimates" in case:
        close(table["estimate"].to_list(), case["estimates"], rtol=1e-7)
    if "std_errors" in case:
        close(table["std_error"], case["std_errors"], rtol=1e-7)
    if "slope" in case:
        close(table["estimate"][1], case["slope"])


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["file"].removeprefix("data/"))
def test_the_right_fit_or_a_stop_whose_way_on_leads_to_it(case):
    path, options = FOLDER / case["file"], {"formula": case["formula"], **case.get("options", {})}
    has_fit = case.keys() & {"n", "estimates"}
    try:
        model = lw.fit(data=path, **options)
    except lw.LinewiseError as error:
        assert "stop" in case or "says" in case, str(error)
        # A file's own name may hold the word that is looked for.
        message = str(error).replace(path.name, "")
        assert all(word in message for word in case.get("stop", case.get("says")))
        if has_fit and error.ways:
            assert any(is_right(lw.fit(data=path, **options | way.options), case) for way in error.ways)
        return
    assert has_fit or "says" in case, "only a stop is right"
    check_fit(model, case)
    assert all(word in said(model) for word in case.get("says", ()))
    assert all(word in model.table() for word in case.get("table_says", ()))
    if "explore_finds" in case:
        assert set(case["explore_finds"]) <= set(lw.explore(path).columns["column"])
    if means := case.get("means"):
        close(model.means(means["of"], scale="response")["estimate"], means["estimates"])
        assert all(word in str(model.means(means["of"])) for word in means.get("or_says", ()))
    if test := case.get("type_3"):
        close(model.anova(3).filter(term=test["term"]).select("df", "f").row(0), [test["df"], test["f"]])
