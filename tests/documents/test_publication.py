"""The table for a paper."""

import json

import docx
import numpy as np
import pytest
import statsmodels.formula.api as smf
from narrative.samples import assert_shown, flat, study
from support import mixed

import linewise as lw

DATA = study()
# The unadjusted estimates must come from the rows of the full model, and not from all that they could use.
DATA.loc[:19, "z"] = np.nan
COMPLETE = DATA.dropna()


def limits(fit, name):
    return np.array([fit.params[name], *fit.conf_int().loc[name]])


@pytest.mark.parametrize(
    ("outcome", "options", "reference", "scale"),
    [
        ("y", {}, lambda f: smf.ols(f, COMPLETE).fit(), np.asarray),
        ("y", {"weights": "w"}, lambda f: smf.wls(f, COMPLETE, weights=COMPLETE.w).fit(), np.asarray),
        ("y", {"se": "hc3"}, lambda f: smf.ols(f, COMPLETE).fit(cov_type="HC3", use_t=True), np.asarray),
        ("died", {"family": "binomial"}, lambda f: smf.logit(f, COMPLETE).fit(disp=0), np.exp),
        ("visits", {"family": "poisson"}, lambda f: smf.poisson(f, COMPLETE).fit(disp=0), np.exp),
    ],
)
def test_unadjusted_beside_adjusted(outcome, options, reference, scale):
    table = lw.fit(f"{outcome} ~ x + z + g", DATA, **options).table("markdown")
    rows = {cells[0]: cells for line in table.splitlines() if (cells := line.strip("| ").split(" | "))}
    full = reference(f"{outcome} ~ x + z + g")
    for label, term, name in (("x", "x", "x"), ("&emsp;c", "g", "g[T.c]")):
        assert_shown(rows[label][1], "# (# to #)", *scale(limits(reference(f"{outcome} ~ {term}"), name)))
        assert_shown(rows[label][3], "# (# to #)", *scale(limits(full, name)))
    assert_shown(rows["&emsp;c"][4], "#", full.pvalues["g[T.c]"])
    assert rows["&emsp;a"][1] == "reference" and rows["x"][4] == "< 0.001"


def test_headers_follow_the_level_and_the_family():
    assert "| Predictor | Estimate (99% CI) | p-value |" in lw.fit("y ~ x", DATA, level=0.99).table("markdown")
    assert "Odds ratio (95% CI)" in lw.fit("died ~ x", DATA, family="binomial").table()
    assert "Rate ratio (95% CI)" in lw.fit("visits ~ x", DATA, family="poisson").table("html")


def test_interactions_are_labelled_with_their_own_levels():
    fit = smf.ols("y ~ g * s", DATA).fit()
    table = lw.fit("y ~ g * s", DATA).table()
    assert_shown(table, "g = c (vs a) × s = m (vs f) # (# to #)", *limits(fit, "g[T.c]:s[T.m]"))
    assert "holds only where" in flat(table)


def test_what_cannot_be_given_is_said(tmp_path):
    assert "twice not estimable" in flat(lw.fit("y ~ x + twice", DATA.assign(twice=2 * DATA.x)).table())
    lw.fit("y ~ x + z", DATA, se="hc3").save(tmp_path / "model.json")
    assert "Unadjusted estimates are left out" in flat(lw.load(tmp_path / "model.json").table())
    for format in ("docx", "rtf"):
        with pytest.raises(lw.LinewiseError):
            lw.fit("y ~ x", DATA).table(format)


def test_models_side_by_side_on_their_shared_rows(tmp_path):
    comparison = lw.compare(lw.fit("y ~ x", DATA), lw.fit("y ~ x + z", DATA, units={"x": "kg"}))
    expected = [value for f in ("y ~ x", "y ~ x + z") for value in limits(smf.ols(f, COMPLETE).fit(), "x")]
    for text in (comparison, comparison.table()):
        assert_shown(text, " x (per kg) # (# to #) # (# to #)", *expected)
    comparison.write_table(tmp_path / "models.docx")
    rows = [[cell.text for cell in row.cells] for row in docx.Document(tmp_path / "models.docx").tables[0].rows]
    assert ["n", "180", "180"] in rows and next(row for row in rows if row[0] == "z")[1] == ""


def test_estimates_from_different_baselines_do_not_share_a_row():
    table = lw.compare(lw.fit("y ~ g", DATA), lw.fit('y ~ factor(g, ref="b") + x', DATA)).table()
    assert "g = c (vs a)" in table and "g = c (vs b)" in table


def test_the_command(run, diabetes):
    formulas = ("progression ~ bmi", "progression ~ bmi + bp")
    assert "10.23 (8.91 to 11.56)" in run("compare", diabetes, *formulas).out
    models = json.loads(run("compare", diabetes, *formulas, "--json").out)["models"]
    assert [model["model"] for model in models] == list(formulas)
    assert run("compare", diabetes, formulas[0]).code == 2


def test_a_ratio_per_unit_that_would_overflow_is_given_per_a_smaller_step():
    table = lw.fit("died ~ tiny", DATA.assign(tiny=DATA.x / 1e6), family="binomial").table()
    expected = np.exp(10 * limits(smf.logit("died ~ x", DATA).fit(disp=0), "x"))
    assert_shown(table, "tiny (per 1e-05 units) # (# to #)", *expected)


def test_r_squared_without_an_intercept_is_marked_wherever_it_stands():
    usual, through_zero = lw.fit("y ~ x", DATA), lw.fit("y ~ 0 + x", DATA)
    for shown in (lw.table([usual, through_zero]), lw.compare(usual, through_zero)):
        assert "Model 2: with no intercept, R² is measured about zero" in flat(shown)
    assert "R² is measured about zero" in flat(lw.fit_by("y ~ 0 + x", DATA, "g"))
    assert "about zero" not in flat(lw.table([usual, usual])) + flat(lw.fit_by("y ~ x", DATA, "g"))


@pytest.mark.parametrize("term", ["g", "g:s"])
def test_levels_that_stand_for_the_intercept_are_not_called_ratios(term):
    model = lw.fit(f"died ~ 0 + {term} + x", DATA, family="binomial")
    for shown in (model, model.table()):
        assert f"the rows of {term} are not ratios" in flat(shown)
    assert f"each level of {term} has one of its own" in flat(model.explain())
    assert model.plot("coefficients").get_label().startswith("Odds ratio, log scale. x")
    assert "not ratios" not in lw.fit("died ~ 0 + x", DATA, family="binomial").table()
    assert lw.fit(f"y ~ 0 + {term}", DATA).plot("coefficients").get_label().startswith("Coefficient. g = a")


@pytest.mark.parametrize(
    ("formula", "first", "second", "words"),
    [
        ("y ~ x", {"method": "quantile"}, {"method": "quantile", "quantile": 0.9}, "Model Median Quantile (90th"),
        ("yes ~ x", {"family": "binomial"}, {"family": "binomial", "link": "probit"}, "Scale Odds ratio Coefficient"),
        ("y ~ x", {}, {"method": "huber"}, "Residual SE Residual scale"),
    ],
)
def test_a_comparison_says_how_its_models_differ(formula, first, second, words):
    first, second = (lw.fit(formula, mixed(), **options) for options in (first, second))
    assert words in " ".join(str(lw.compare(first, second)).split())
    assert "Standard errors  " not in str(lw.compare(first, first))
