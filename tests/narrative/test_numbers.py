"""The numbers in the sentences, against statsmodels and against the model's own table."""

import re

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from narrative.samples import NUMBER, assert_shown, flat, study
from scipy.special import expit
from scipy.stats import norm
from statsmodels.tools.numdiff import approx_fprime

import linewise as lw

DATA = study()
LEVELS = [0.8, 0.95, 0.99]


def limits(fit, name, level, times=1.0):
    return times * np.array([fit.params[name], *fit.conf_int(1 - level).loc[name]])


def contrast(fit, weights, level=0.95):
    test = fit.t_test([weights.get(name, 0) for name in fit.params.index])
    return np.array([test.effect[0], *test.conf_int(1 - level)[0]])


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("options", "reference"),
    [
        ({}, lambda f: smf.ols(f, DATA).fit()),
        ({"weights": "w"}, lambda f: smf.wls(f, DATA, weights=DATA.w).fit()),
        ({"se": "hc3"}, lambda f: smf.ols(f, DATA).fit(cov_type="HC3", use_t=True)),
        (
            {"cluster": "id", "se": "cr1"},
            lambda f: smf.ols(f, DATA).fit(cov_type="cluster", cov_kwds={"groups": DATA.id}, use_t=True),
        ),
    ],
)
def test_slopes_and_levels(options, reference, level):
    fit, ci = reference("y ~ x + z + g"), f"{100 * level:.0f}% CI"
    text = lw.fit("y ~ x + z + g", DATA, level=level, **options).explain()
    assert_shown(text, f"additional unit of x, y is on average # higher ({ci} # to #,", *limits(fit, "x", level))
    size, high, low = -limits(fit, "z", level)
    assert_shown(text, f"additional unit of z, y is on average # lower ({ci} # to # lower,", size, low, high)
    assert_shown(text, f"# higher for g b ({ci} # to #,", *limits(fit, "g[T.b]", level))
    assert_shown(text, "accounts for #% of", 100 * fit.rsquared)
    assert_shown(
        text, "standard deviation of #" + (" at a weight of 1." if "weights" in options else "."), fit.scale**0.5
    )


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("formula", ["y ~ x", "y ~ 0 + x", "y ~ x + z + g", "y ~ x + ns(z, 3)", "y ~ x + z * s"])
@pytest.mark.parametrize("options", [{}, {"method": "huber"}, {"se": "hac"}, {"cluster": "id", "se": "cr2"}])
def test_sentence_table_and_coefficients_agree(formula, options, level, tmp_path):
    model = lw.fit(formula, DATA, level=level, **options)
    model.save(path := tmp_path / "model.json")
    row = model.coefficients.set_index("term").loc["x", ["estimate", "ci_low", "ci_high"]].to_numpy(float)
    assert_shown(lw.load(path).explain(per={"x": 7}), f"# higher ({100 * level:.0f}% CI # to #,", *(7 * row))
    assert_shown(model.table(per={"x": 7}, unadjusted=False), "x (per 7 units) # (# to #)", *(7 * row))


def test_an_interval_that_covers_zero_states_no_direction():
    fit = smf.ols("y ~ noise", DATA).fit()
    estimate, low, high = limits(fit, "noise", 0.95)
    text = flat(lw.fit("y ~ noise", DATA).explain())
    assert "no clear evidence that y differs with noise" in text
    assert_shown(text, "(difference # per unit, 95% CI # to #, p = #)", estimate, low, high, fit.pvalues["noise"])
    assert "noise, y is" not in text


@pytest.mark.parametrize("outcome", ["log(size)", "log10(size)", "log2(size)"])
@pytest.mark.parametrize("income", ["log(income)", "log10(income / 1000)", "scale(log2(income))"])
def test_percentages_do_not_depend_on_the_base(outcome, income):
    fit = smf.ols("np.log(size) ~ x + np.log(income)", DATA).fit()
    text = lw.fit(f"{outcome} ~ x + {income}", DATA).explain(per={"x": 10})
    assert_shown(text, "size is typically #% higher (95% CI #% to #%,", *100 * np.expm1(limits(fit, "x", 0.95, 10)))
    size, high, low = 100 * (1 - 2 ** limits(fit, "np.log(income)", 0.95))
    assert_shown(text, "doubling of income, size is typically #% lower (95% CI #% to #% lower)", size, low, high)
    elasticity = limits(fit, "np.log(income)", 0.95)
    assert_shown(text, "elasticity of size with respect to income is # (95% CI # to #,", *elasticity)


def test_an_elasticity_of_ratios_and_of_changes():
    fit = smf.ols("np.log(size / w) ~ np.log(income / time)", DATA).fit()
    text = lw.fit("log(size / w) ~ log2(income / time)", DATA).explain()
    slope = limits(fit, "np.log(income / time)", 0.95)
    assert_shown(text, "elasticity of size/w with respect to income/time is # (95% CI # to #,", *slope)
    assert_shown(text, "10% increase in income/time, size/w is typically #% lower", 100 * (1 - 1.1 ** slope[0]))
    changes = smf.ols("size ~ income", np.log(DATA[["size", "income"]]).diff()).fit()
    text = lw.fit("log(size) ~ log(income)", DATA, difference=True).explain()
    assert_shown(text, "elasticity of size with respect to income is # (", changes.params["income"])


def test_a_large_ratio_is_given_as_times():
    fit = smf.ols("np.log(size) ~ x", DATA).fit()
    text = lw.fit("log(size) ~ x", DATA).explain(per={"x": 100})
    assert_shown(text, "# times as high (95% CI # to #,", *np.exp(limits(fit, "x", 0.95, 100)))


@pytest.mark.parametrize("term", ["center(x)", "scale(x)", "I(x / 12 - 3)", "poly(x, 1)"])
def test_a_rescaled_predictor_is_told_in_its_own_units(term):
    expected = limits(smf.ols("y ~ x", DATA).fit(), "x", 0.95, 10)
    model = lw.fit(f"y ~ {term}", DATA)
    assert_shown(model.explain(per={"x": 10}), "10 units of x, y is on average # higher (95% CI # to #,", *expected)
    assert_shown(model.table(per={"x": 10}), "units) # (# to #)", *expected)


@pytest.mark.parametrize(
    ("formula", "options", "step"),
    [
        ("y ~ x", {}, "unit of x"),
        ("y ~ I(grams / 100)", {}, "100 units of grams"),
        ("y ~ scale(x)", {}, "standard deviation"),
        ("y ~ share", {}, "0.01 units of share"),
        ("y ~ day", {}, "year of day"),
        ("died ~ x", {"family": "binomial"}, "unit of x"),
        ("died ~ grams", {"family": "binomial"}, "100 units of grams"),
    ],
)
def test_sentence_table_and_figure_use_the_same_step(formula, options, step):
    days = DATA.day.iloc[0] + pd.to_timedelta(50 * DATA.x, "D")
    model = lw.fit(formula, DATA.assign(share=DATA.x / 1000, grams=DATA.x * 20, day=days), **options)
    told = re.search(rf"{step}.*?({NUMBER})(?: higher \(|, )95% CI (\S+) to (\S+),", flat(model.explain())).groups()
    for shown in (model.table(), model.plot("coefficients").get_label()):
        figures = re.findall(rf"({NUMBER}) \(({NUMBER}) to ({NUMBER})\)", shown)[-1]
        assert np.allclose(np.array(figures, float), np.array(told, float), rtol=0.02)


@pytest.mark.parametrize("formula", ["y ~ x * g", "y ~ g / x", "y ~ 0 + g + g:x"])
def test_the_slope_in_each_group(formula):
    fit, text = smf.ols("y ~ x * g", DATA).fit(), lw.fit(formula, DATA).explain(per={"x": 10})
    for group in "abc":
        expected = contrast(fit, {"x": 10, f"x:g[T.{group}]": 10})
        assert_shown(text, f"# higher where g is {group} (95% CI # to #,", *expected)
    at_fifty = contrast(fit, {"g[T.b]": 1, "x:g[T.b]": 50})
    assert_shown(text, "# higher for g b where x is 50 (95% CI # to #,", *at_fifty)
    # Only in the crossed coding are the interaction's coefficients differences between slopes.
    assert ("(interaction F(" in flat(text)) == (formula == "y ~ x * g")


@pytest.mark.parametrize("formula", ["y ~ x * z", "y ~ x + z + I(x * z)"])
def test_two_numbers_that_interact(formula):
    fit, text = smf.ols("y ~ x * z", DATA).fit(), lw.fit(formula, DATA).explain(per={"x": 10})
    assert_shown(text, "# higher where z is 1 (95% CI # to #,", *contrast(fit, {"x": 10, "x:z": 10}))
    assert_shown(text, "The interaction is # (95% CI # to #, p = #)", *limits(fit, "x:z", 0.95, 10), fit.pvalues["x:z"])


def test_a_two_by_two_interaction_is_told_once_with_its_estimate():
    data = DATA.assign(drug=1 * (DATA.g == "b"))
    fit, text = smf.ols("y ~ drug * s", data).fit(), lw.fit("y ~ drug * s", data).explain()
    pattern = "The interaction is # (95% CI # to #, p = #): this is the difference for drug where s is m, minus"
    assert_shown(text, pattern, *limits(fit, "drug:s[T.m]", 0.95), fit.pvalues["drug:s[T.m]"])
    assert flat(text).count("The interaction is") == 1
    fit = smf.logit("died ~ drug * s", data).fit(disp=0)
    text = lw.fit("died ~ drug * s", data, family="binomial").explain()
    assert_shown(text, "The interaction is # (95% CI # to #,", *np.exp(limits(fit, "drug:s[T.m]", 0.95)))
    assert "the odds ratio for drug where s is m, divided by that where s is f" in flat(text)


@pytest.mark.parametrize("curve", ["x + I(x^2)", "poly(x, 2)", "poly(x, 2, raw=TRUE)"])
def test_a_curve_is_told_by_differences_and_its_peak(curve):
    fit, text = smf.ols("hump ~ x + I(x**2)", DATA).fit(), lw.fit(f"hump ~ {curve}", DATA).explain()
    expected = contrast(fit, {"x": 10, "I(x ** 2)": 50**2 - 40**2})
    assert_shown(text, "# higher at 50 than at 40 (95% CI # to #,", *expected)
    assert_shown(text, "highest where x is about #.", -fit.params["x"] / 2 / fit.params["I(x ** 2)"])
    assert "For each" not in flat(text)


@pytest.mark.parametrize("formula", ["y ~ s + g + z", "y ~ 0 + g + s + z"])
def test_a_factor_is_tested_as_a_whole(formula):
    data = DATA.assign(y=DATA.noise)
    expected = sm.stats.anova_lm(smf.ols("y ~ s + g + z", data).fit(), typ=2).loc["g", ["F", "PR(>F)"]]
    assert_shown(lw.fit(formula, data).explain(), "(joint test, F(2, 195) = #, p = #)", *expected)


def average_difference(fit, before, after, level=0.95):
    """In percentage points, with the delta method's limits from a numerical gradient."""
    design = patsy.dmatrix(fit.model.formula.partition("~")[2], DATA).design_info
    matrices = [np.asarray(patsy.dmatrix(design, rows)) for rows in (before, after)]

    def difference(coefficients):
        first, second = (expit(matrix @ coefficients).mean() for matrix in matrices)
        return second - first

    gradient = approx_fprime(fit.params.to_numpy(), difference, 1e-9, centered=True)
    margin = norm.ppf((1 + level) / 2) * np.sqrt(gradient @ fit.cov_params().to_numpy() @ gradient)
    return 100 * (difference(fit.params.to_numpy()) + np.array([0, -margin, margin]))


@pytest.mark.parametrize("level", LEVELS)
def test_odds_ratios_and_average_differences_in_probability(level):
    fit, ci = smf.logit("died ~ x + z + g", DATA).fit(disp=0), f"{100 * level:.0f}% CI"
    text = lw.fit("died ~ x + z + g", DATA, family="binomial", level=level).explain(per={"x": 15})
    ratio = np.exp(limits(fit, "x", level, 15))
    assert_shown(text, f"odds of died are # times as high (odds ratio; {ci} # to #,", *ratio)
    ratio = np.exp(limits(fit, "z", level))
    assert_shown(text, f"are #% lower (odds ratio #, {ci} # to #,", 100 * (1 - ratio[0]), *ratio)
    assert "risk" not in flat(text) and "likely" not in flat(text)
    pattern = f"the probability is # percentage points higher ({ci} # to #)"
    assert_shown(text, pattern, *average_difference(fit, DATA, DATA.assign(x=DATA.x + 15), level))
    between_levels = average_difference(fit, DATA.assign(g="a"), DATA.assign(g="b"), level)
    assert_shown(flat(text).partition("for g b")[2], pattern, *between_levels)


def test_differences_in_probability_along_a_curve():
    fit = smf.logit("died ~ x + I(x**2) + z", DATA).fit(disp=0)
    text = flat(lw.fit("died ~ poly(x, 2) + z", DATA, family="binomial").explain())
    expected = average_difference(fit, DATA.assign(x=50), DATA.assign(x=60))
    assert_shown(text.partition("at 60 than at 50")[2], "is # percentage points higher (95% CI # to #)", *expected)
    expected = average_difference(fit, DATA, DATA.assign(x=DATA.x + 1))
    assert_shown(text, "probability for each additional unit of x is # percentage points (95% CI # to #)", *expected)


def test_differences_in_probability_in_a_chain_of_interactions():
    formula = "died ~ x * s + s * z"
    fit, text = smf.logit(formula, DATA).fit(disp=0), flat(lw.fit(formula, DATA, family="binomial").explain())
    men = DATA.assign(s="m")
    expected = average_difference(fit, men, men.assign(x=men.x + 1))
    assert_shown(text.partition("higher where s is m")[2], "is # percentage points higher (95% CI # to #)", *expected)
    expected = average_difference(fit, DATA.assign(s="f"), men)
    assert_shown(text, "probability for s (m vs f) is # percentage points (95% CI # to #)", *expected)


def test_rate_ratios():
    fit = smf.poisson("visits ~ x", DATA, exposure=DATA.time).fit(disp=0)
    text = lw.fit("visits ~ x + offset(log(time))", DATA, family="poisson", units={"time": "years"}).explain()
    pattern = "rate of visits per year of time is #% higher (rate ratio #, 95% CI # to #,"
    assert_shown(text, pattern, 100 * np.expm1(fit.params["x"]), *np.exp(limits(fit, "x", 0.95)))


def test_a_log_link_on_a_yes_no_outcome_gives_a_risk_ratio():
    data = DATA.assign(drug=1 * (DATA.g == "b"))
    risks = data.groupby("drug").died.mean()
    model = lw.fit("died ~ drug", data, family="poisson", se="hc0")
    assert_shown(model.explain(), "(risk ratio #,", risks[1] / risks[0])
    assert_shown(model.explain(), "the probability is # percentage points higher", 100 * (risks[1] - risks[0]))
    assert "Risk ratio" in str(model) and "rate ratio" not in f"{model} {model.explain()}".lower()
    line = lw.fit("died ~ drug", data).explain()
    assert_shown(line, "probability of died is # percentage points higher", 100 * (risks[1] - risks[0]))


def test_differences():
    fit = smf.ols("y ~ x", DATA[["x", "y"]].diff()).fit()
    text = lw.fit("y ~ x", DATA, difference=True).explain(per={"x": 10})
    pattern = "change in x from one row to the next, the change in y is on average # higher (95% CI # to #,"
    assert_shown(text, pattern, *limits(fit, "x", 0.95, 10))


def test_a_date_is_told_per_year():
    data = DATA.assign(days=10.0 * np.arange(len(DATA))).eval("y = y + days / 100")
    expected = limits(smf.ols("y ~ days", data).fit(), "days", 0.95, 365.25)
    assert_shown(
        lw.fit("y ~ day", data).explain(), "successive year of day, y is on average # higher (95% CI # to #,", *expected
    )


def test_intercepts_within_the_data():
    fit = smf.ols("y ~ z + s", DATA).fit()
    text = lw.fit("y ~ z + s", DATA).explain()
    assert_shown(text, "Where z is 0 and s is f, y is on average # (95% CI # to #)", *limits(fit, "Intercept", 0.95))
    odds = np.exp(limits(smf.logit("died ~ z", DATA).fit(disp=0), "Intercept", 0.95))
    text = lw.fit("died ~ z", DATA, family="binomial").explain()
    assert_shown(text, "probability of died is #% (95% CI #% to #%)", *100 * odds / (1 + odds))
    assert_shown(
        lw.fit("log10(size) ~ 1", DATA).explain(), "size is typically # (", np.exp(np.log(DATA["size"]).mean())
    )
    assert_shown(
        lw.fit("y ~ center(x)", DATA).explain(), "Where x is #, y is on average # (", DATA.x.mean(), DATA.y.mean()
    )


@pytest.mark.parametrize("formula", ["y ~ flag + x + I(flag * x)", "y ~ flag * x"])
def test_a_true_false_column_inside_a_product(formula):
    data = DATA.assign(flag=DATA.g == "b")
    fit, text = smf.ols("y ~ flag * x", data).fit(), lw.fit(formula, data).explain(per={"x": 10})
    assert_shown(text, "# higher where flag is yes (95% CI # to #,", *contrast(fit, {"x": 10, "flag[T.True]:x": 10}))
    assert_shown(
        text, "# higher where x is 50 (95% CI # to #,", *contrast(fit, {"flag[T.True]": 1, "flag[T.True]:x": 50})
    )


def test_a_product_is_not_held_fixed_while_its_own_factor_moves():
    fit = smf.ols("y ~ x + x:z", DATA).fit()
    text = lw.fit("y ~ x + I(x * z)", DATA).explain(per={"x": 10})
    assert_shown(text, "# higher where z is 1 (95% CI # to #,", *contrast(fit, {"x": 10, "x:z": 10}))


def test_a_treatment_at_a_cutoff_is_not_offered_for_centring():
    score = np.linspace(-1, 1, 400) ** 3 + np.linspace(-1, 1, 400) / 10
    score = np.sign(score) * (1.1 - np.abs(score)) + np.sign(score) / 5
    data = {"score": score, "treated": (score < 0) * 1, "y": np.sin(np.arange(400.0) ** 2)}
    told = " ".join(str(lw.fit("y ~ treated * score", data).explain()).split())
    assert "center(score)" in told and "center(treated)" not in told
