"""The numbers in the sentences, against statsmodels and against the model's own table."""

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from narrative.samples import assert_shown, flat, study
from scipy.stats import norm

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
    assert_shown(text, f"10 units more x, y is on average # higher ({ci} # to #,", *limits(fit, "x", level, 10))
    size, high, low = -limits(fit, "z", level)
    assert_shown(text, f"1 unit more z, y is on average # lower ({ci} # to # lower,", size, low, high)
    assert_shown(text, f"- # higher for g = b ({ci} # to #,", *limits(fit, "g[T.b]", level))
    assert_shown(text, "accounts for #% of", 100 * fit.rsquared)
    assert_shown(text, "standard deviation of #.", fit.scale**0.5)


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
    assert_shown(
        text, "from # lower to # higher (95% CI; estimate #, p = #)", -low, high, estimate, fit.pvalues["noise"]
    )
    assert "noise, y is" not in text


@pytest.mark.parametrize("outcome", ["log(size)", "log10(size)", "log2(size)"])
@pytest.mark.parametrize("income", ["log(income)", "log10(income / 1000)", "scale(log2(income))"])
def test_percentages_do_not_depend_on_the_base(outcome, income):
    fit = smf.ols("np.log(size) ~ x + np.log(income)", DATA).fit()
    text = lw.fit(f"{outcome} ~ x + {income}", DATA).explain()
    assert_shown(text, "size is typically #% higher (95% CI #% to #%,", *100 * np.expm1(limits(fit, "x", 0.95, 10)))
    size, high, low = 100 * (1 - 2 ** limits(fit, "np.log(income)", 0.95))
    assert_shown(text, "doubling of income, size is typically #% lower (95% CI #% to #% lower,", size, low, high)


def test_a_large_ratio_is_given_as_times():
    fit = smf.ols("np.log(size) ~ x", DATA).fit()
    text = lw.fit("log(size) ~ x", DATA).explain(per={"x": 100})
    assert_shown(text, "# times as high (95% CI # to #,", *np.exp(limits(fit, "x", 0.95, 100)))


@pytest.mark.parametrize("term", ["center(x)", "scale(x)", "I(x / 12 - 3)", "poly(x, 1)"])
def test_a_rescaled_predictor_is_told_in_its_own_units(term):
    expected = limits(smf.ols("y ~ x", DATA).fit(), "x", 0.95, 10)
    assert_shown(lw.fit(f"y ~ {term}", DATA).explain(), "more x, y is on average # higher (95% CI # to #,", *expected)


@pytest.mark.parametrize("formula", ["y ~ x * g", "y ~ g / x", "y ~ 0 + g + g:x"])
def test_the_slope_in_each_group(formula):
    fit, text = smf.ols("y ~ x * g", DATA).fit(), lw.fit(formula, DATA).explain()
    for group in "abc":
        expected = contrast(fit, {"x": 10, f"x:g[T.{group}]": 10})
        assert_shown(text, f"# higher where g = {group} (95% CI # to #,", *expected)
    at_fifty = contrast(fit, {"g[T.b]": 1, "x:g[T.b]": 50})
    assert_shown(text, "# higher for g = b, where x = 50 (95% CI # to #,", *at_fifty)
    # Only in the crossed coding are the interaction's coefficients differences between slopes.
    assert ("interaction p" in flat(text)) == (formula == "y ~ x * g")


@pytest.mark.parametrize("formula", ["y ~ x * z", "y ~ x + z + I(x * z)"])
def test_two_numbers_that_interact(formula):
    fit, text = smf.ols("y ~ x * z", DATA).fit(), lw.fit(formula, DATA).explain()
    assert_shown(text, "# higher where z = 1 (95% CI # to #,", *contrast(fit, {"x": 10, "x:z": 10}))
    assert_shown(text, "(interaction p = #)", fit.pvalues["x:z"])


@pytest.mark.parametrize("curve", ["x + I(x^2)", "poly(x, 2)", "poly(x, 2, raw=TRUE)"])
def test_a_curve_is_told_by_differences_and_its_peak(curve):
    fit, text = smf.ols("hump ~ x + I(x**2)", DATA).fit(), lw.fit(f"hump ~ {curve}", DATA).explain()
    expected = contrast(fit, {"x": 10, "I(x ** 2)": 50**2 - 40**2})
    assert_shown(text, "# higher at 50 than at 40 (95% CI # to #,", *expected)
    assert_shown(text, "highest near x = #.", -fit.params["x"] / 2 / fit.params["I(x ** 2)"])
    assert "For each" not in flat(text)


@pytest.mark.parametrize("formula", ["y ~ s + g + z", "y ~ 0 + g + s + z"])
def test_a_factor_is_tested_as_a_whole(formula):
    data = DATA.assign(y=DATA.noise)
    expected = sm.stats.anova_lm(smf.ols("y ~ s + g + z", data).fit(), typ=2).loc["g", "PR(>F)"]
    assert_shown(lw.fit(formula, data).explain(), "(joint test, p = #)", expected)


@pytest.mark.parametrize("level", LEVELS)
def test_odds_ratios_and_average_differences_in_probability(level):
    fit, ci = smf.logit("died ~ x + z + g", DATA).fit(disp=0), f"{100 * level:.0f}% CI"
    text = lw.fit("died ~ x + z + g", DATA, family="binomial", level=level).explain()
    ratio = np.exp(limits(fit, "x", level, 10))
    assert_shown(text, f"odds of died = 1 are # times as high (odds ratio; {ci} # to #,", *ratio)
    assert "risk" not in flat(text) and "likely" not in flat(text)

    def average(before, after):
        designs = [fit.predict(rows, which="linear") for rows in (before, after)]
        columns = [np.column_stack([np.ones(len(d)), d.g == "b", d.g == "c", d.x, d.z]) for d in (before, after)]
        p = [1 / (1 + np.exp(-linear.to_numpy())) for linear in designs]
        gradient = (columns[1].T @ (p[1] * (1 - p[1])) - columns[0].T @ (p[0] * (1 - p[0]))) / len(DATA)
        margin = norm.ppf((1 + level) / 2) * np.sqrt(gradient @ fit.cov_params().to_numpy() @ gradient)
        return 100 * ((p[1] - p[0]).mean() + np.array([0, -margin, margin]))

    pattern = f"the probability is # percentage points higher ({ci} # to #)"
    assert_shown(text, pattern, *average(DATA, DATA.assign(x=DATA.x + 10)))
    assert_shown(flat(text).partition("for g = b")[2], pattern, *average(DATA.assign(g="a"), DATA.assign(g="b")))


def test_rate_ratios():
    fit = smf.poisson("visits ~ x", DATA, exposure=DATA.time).fit(disp=0)
    text = lw.fit("visits ~ x + offset(log(time))", DATA, family="poisson", units={"time": "years"}).explain()
    pattern = "rate of visits per year of time is # times as high (rate ratio; 95% CI # to #,"
    assert_shown(text, pattern, *np.exp(limits(fit, "x", 0.95, 10)))


def test_differences():
    fit = smf.ols("y ~ x", DATA[["x", "y"]].diff()).fit()
    text = lw.fit("y ~ x", DATA, difference=True).explain()
    pattern = "change in x from one row to the next, the change in y is on average # higher (95% CI # to #,"
    assert_shown(text, pattern, *limits(fit, "x", 0.95, 10))


def test_a_date_is_told_per_year():
    data = DATA.assign(days=10.0 * np.arange(len(DATA))).eval("y = y + days / 100")
    expected = limits(smf.ols("y ~ days", data).fit(), "days", 0.95, 365.25)
    assert_shown(
        lw.fit("y ~ day", data).explain(), "1 year later in day, y is on average # higher (95% CI # to #,", *expected
    )


def test_intercepts_within_the_data():
    fit = smf.ols("y ~ z + s", DATA).fit()
    text = lw.fit("y ~ z + s", DATA).explain()
    assert_shown(text, "Where z = 0 and s = f, y is on average # (95% CI # to #)", *limits(fit, "Intercept", 0.95))
    odds = np.exp(limits(smf.logit("died ~ z", DATA).fit(disp=0), "Intercept", 0.95))
    text = lw.fit("died ~ z", DATA, family="binomial").explain()
    assert_shown(text, "probability of died = 1 is #% (95% CI #% to #%)", *100 * odds / (1 + odds))
    assert_shown(
        lw.fit("log10(size) ~ 1", DATA).explain(), "size is typically # (", np.exp(np.log(DATA["size"]).mean())
    )
    assert_shown(
        lw.fit("y ~ center(x)", DATA).explain(), "Where x = #, y is on average # (", DATA.x.mean(), DATA.y.mean()
    )


@pytest.mark.parametrize("formula", ["y ~ flag + x + I(flag * x)", "y ~ flag * x"])
def test_a_true_false_column_inside_a_product(formula):
    data = DATA.assign(flag=DATA.g == "b")
    fit, text = smf.ols("y ~ flag * x", data).fit(), lw.fit(formula, data).explain()
    assert_shown(text, "# higher where flag = True (95% CI # to #,", *contrast(fit, {"x": 10, "flag[T.True]:x": 10}))
    assert_shown(
        text, "# higher where x = 50 (95% CI # to #,", *contrast(fit, {"flag[T.True]": 1, "flag[T.True]:x": 50})
    )


def test_a_product_is_not_held_fixed_while_its_own_factor_moves():
    fit = smf.ols("y ~ x + x:z", DATA).fit()
    text = lw.fit("y ~ x + I(x * z)", DATA).explain()
    assert_shown(text, "# higher where z = 1 (95% CI # to #,", *contrast(fit, {"x": 10, "x:z": 10}))
