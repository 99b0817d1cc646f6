"""The textbook's working, and the glossary."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from narrative.samples import assert_shown, flat, study
from scipy import stats

import linewise as lw

DATA = study()


def test_the_published_analysis(reference):
    text = lw.fit("target ~ bmi", reference / "r/data/diabetes_bmi.csv").explain(teach=True)
    assert_shown(text, "SSR + SSE = SSTO # + # = #", 901427.3, 1719582, 2621009)
    assert_shown(text, "= # on 1 and 440 degrees", 230.653764)
    assert_shown(text, "= # on 1 degree of freedom", 186.29)
    assert_shown(text, "|t| > #;", 1.965)
    assert_shown(text, "or [#, #]", 12.339, 16.007)
    assert_shown(text, "/ 442 = #, so RMSE", 3890.46)


@pytest.mark.parametrize("level", [0.9, 0.99])
@pytest.mark.parametrize("weights", [None, "w"])
def test_hand_formulas(level, weights):
    text = lw.fit("y ~ x", DATA, level=level, weights=weights).explain(teach=True)
    w = DATA.w if weights else pd.Series(np.ones(len(DATA)))
    fit, n = smf.wls("y ~ x", DATA, weights=w).fit(), len(DATA)
    x, y = (np.average(DATA[name], weights=w) for name in "xy")
    sxx, sxy = (w * (DATA.x - x) ** 2).sum(), (w * (DATA.x - x) * (DATA.y - y)).sum()
    assert_shown(text, "Sxy / Sxx = # / # = #", sxy, sxx, fit.params["x"])
    assert_shown(text, "mean(x) = # − # × # = #", y, fit.params["x"], x, fit.params["Intercept"])
    assert_shown(text, "SSR + SSE = SSTO # + # = #", fit.ess, fit.ssr, fit.centered_tss)
    assert_shown(text, "(SSTO / 199) = #", fit.rsquared_adj)
    assert_shown(text, "α = #, reject H₀ if F > #;", 1 - level, stats.f.ppf(level, 1, n - 2))
    assert_shown(text, "= # on 1 degree of freedom", n * np.log(fit.centered_tss / fit.ssr))
    critical = stats.t.ppf((1 + level) / 2, n - 2)
    assert_shown(text, "SE(b₁) = # ± # × # =", fit.params["x"], critical, fit.bse["x"])
    assert f"The {100 * level:.0f}% confidence interval" in flat(text)


@pytest.mark.parametrize("formula", ["y ~ z", "y ~ x + z + g"])
def test_the_worked_intervals(formula):
    fit, text = smf.ols(formula, DATA).fit(), flat(lw.fit(formula, DATA, level=0.9).explain(teach=True))
    point = pd.DataFrame({"x": [50], "z": [0], "g": ["a"]})
    expected = fit.get_prediction(point).summary_frame(0.1).iloc[0]
    overall, mean, single = (text.partition(lead)[2] for lead in ("mean(y) ± crit", "Take as x₀", "SE(new) ="))
    assert_shown(overall, "or [#, #]", *stats.t.interval(0.9, len(DATA) - 1, DATA.y.mean(), DATA.y.sem()))
    assert_shown(mean, "or [#, #]", expected.mean_ci_lower, expected.mean_ci_upper)
    assert_shown(single, "or [#, #]", expected.obs_ci_lower, expected.obs_ci_upper)
    assert_shown(text, "MSE = s² = SSE / (n − p) = # / # = #,", fit.ssr, fit.df_resid, fit.mse_resid)


def test_the_worked_correlation_has_the_sign_of_the_slope():
    assert_shown(lw.fit("y ~ z", DATA).explain(teach=True), ") = # r² =", stats.pearsonr(DATA.z, DATA.y).statistic)


def test_not_rejecting_is_not_accepting():
    text = flat(lw.fit("y ~ noise", DATA).explain(teach=True))
    assert "Reject H₀" not in text and "does not show that H₀ is true" in text


def test_robust_tests_are_not_worked_from_sums_of_squares():
    text = lw.fit("y ~ x + z", DATA, se="hc3").explain(teach=True)
    assert_shown(text, "standard errors = # on 2 and 197", smf.ols("y ~ x + z", DATA).fit(cov_type="HC3").fvalue)
    assert "likelihood-ratio" not in flat(text) and "F = (SSR" not in flat(text)


def test_a_yes_no_outcome():
    fit = smf.logit("died ~ x + z", DATA).fit(disp=0)
    text = lw.fit("died ~ x + z", DATA, family="binomial").explain(teach=True)
    assert_shown(text, "null deviance − deviance = # − # = #", -2 * fit.llnull, -2 * fit.llf, fit.llr)
    assert_shown(text, "|z| > #;", stats.norm.ppf(0.975))
    assert "SSTO" not in flat(text)


def test_the_columns_of_a_curve_are_not_tested_alone():
    assert "test of poly" not in flat(lw.fit("hump ~ poly(x, 2)", DATA).explain(teach=True))


@pytest.mark.parametrize(
    "term", ["predictor", "response", "residuals", "least-squares criterion", "trend", "scatter", "Scope", "r-squared"]
)
def test_the_glossary_gives_one_term(run, term):
    result = run("glossary", *term.split())
    assert result.code == 0 and "\n\n" not in result.out


def test_the_glossary_tells_near_names_apart(run):
    assert "SSR / SSTO" in run("glossary", "R2").out and "from -1 to 1" in run("glossary", "r").out
    assert run("glossary").out.count("\n\n") > 60
    unknown = run("glossary", "levrage")
    assert unknown.code == 2 and "leverage" in unknown.err


def test_an_interval_from_ranks_is_not_worked_from_its_standard_error():
    model = lw.fit("y ~ x", DATA, method="passing_bablok")
    text, (_, slope) = model.explain(teach=True), model.coefficients.to_dict("records")
    assert "± critical t" not in flat(text) and "SE(b₁) =" not in flat(text)
    assert_shown(text, "reaches 0: t = # on", slope["statistic"])
    assert_shown(text, "would not reject: [#, #]", slope["ci_low"], slope["ci_high"])


def test_sampling_weights_are_worked_as_the_lesson_says():
    text = lw.fit("y ~ x", DATA, weights="w", weight_kind="sampling").explain(teach=True)
    w = DATA.w / DATA.w.mean()
    assert "w its weight divided by the mean weight" in flat(text)
    assert_shown(text, "(x − mean(x))² = # Sxy", w @ (DATA.x - np.average(DATA.x, weights=w)) ** 2)
