"""Results in a notebook and in print, and the names that users bring from other tools."""

import copy
import re

import pytest
import statsmodels.formula.api as smf
from lxml import html
from narrative.samples import assert_shown, flat, study

import linewise as lw
from linewise.api.other_tools import OURS_BY_NAME

DATA = study().assign(year=lambda frame: 1970 + frame.id)
MODEL = lw.fit("y ~ x + g", DATA)


def test_every_result_shows_as_html():
    curve, checks = lw.fit("y ~ id", DATA), MODEL.check()
    results = [MODEL, MODEL.stats, MODEL.explain(), MODEL.test("x = 0"), MODEL.validate(), MODEL.table(), checks]
    results += [checks[0], checks.sensitivity, curve.lack_of_fit(), lw.compare(MODEL, MODEL), lw.explore(DATA, by="g")]
    for result in (*results, lw.fit_by("y ~ x", DATA, "g"), MODEL.coefficients):
        assert html.fromstring(result._repr_html_()).text_content().strip()
    shown = " ".join(html.fromstring(MODEL.stats._repr_html_()).itertext())
    assert_shown(shown, " r_squared #", smf.ols("y ~ x + g", DATA).fit().rsquared)


@pytest.mark.parametrize(
    ("name", "ours"),
    [("summary", "print"), ("params", "estimate"), ("pvalues", "p_value"), ("rsquared", "r_squared"), ("aic", "stats")],
)
def test_the_names_of_other_tools_lead_to_ours(name, ours):
    with pytest.raises(AttributeError, match=ours):
        getattr(MODEL, name)
    assert not hasattr(MODEL, name) and str(copy.copy(MODEL)) == str(MODEL)


def test_each_name_of_ours_exists_and_other_names_fail_as_usual():
    for name, ours in OURS_BY_NAME.items():
        assert name not in dir(MODEL)
        for attribute in re.findall(r"model\.([\w.]+)", ours):
            first, _, second = attribute.partition(".")
            assert first in dir(MODEL) and (not second or hasattr(MODEL.stats, second))
    with pytest.raises(AttributeError, match="object has no attribute 'zzz'"):
        _ = MODEL.zzz


@pytest.mark.parametrize(
    ("x", "y", "reason"),
    [
        ([1, 2, 3, 4], [2, 3, 7, 8], "no value of x occurs twice"),
        ([1, 1, 2, 2], [2, 3, 7, 8], "more values of x"),
        ([1, 1, 2, 2, 3, 3], [2, 2, 3, 3, 7, 7], "the same y"),
    ],
)
def test_lack_of_fit_says_why_it_has_nothing(x, y, reason):
    with pytest.warns(UserWarning, match=reason) as caught:
        assert lw.fit("y ~ x", {"x": x, "y": y}).lack_of_fit() is None
    assert caught[0].filename == __file__


def test_printed_predictions_show_their_inputs_under_plain_headings(run, tmp_path):
    lw.fit("y ~ year + g", DATA, labels={"g": "Group"}).save(tmp_path / "model.json")
    text = run("predict", tmp_path / "model.json", "year=1985", "g=b").out
    expected = smf.ols("y ~ year + g", DATA).fit().get_prediction({"year": [1985], "g": ["b"]}).summary_frame()
    assert "Row year Group Predicted SE 95% CI 95% prediction limits Extrapolated" in flat(text)
    assert_shown(text, "1 1985 b # # # to # # to # no", *expected.iloc[0])


def test_labels_reach_the_tables_of_the_command(run, tmp_path):
    DATA.to_csv(path := tmp_path / "study.csv", index=False)
    labels = ("--labels", "income=Earnings", "--labels", "g=Group")
    assert "log(Earnings) × Group" in run("anova", path, "y ~ log(income) * g", *labels).out
    assert "Group Estimate Std. error" in flat(run("means", path, "y ~ log(income) + g", "g", *labels).out)
