"""Curves with a known shape get the formula that made them, and no remedy that their model cannot bear."""

import numpy as np
import pytest
from built import cells, check, noise, problems, remedy, seeds, series, text, ways, words

N = 200


@pytest.mark.parametrize(
    ("given", "mean", "expected"),
    [
        ("y ~ x", lambda x: 30 / x, "y ~ I(1/x)"),
        ("y ~ x + I(x^2)", lambda x: (x - 5) ** 3 / 4, "y ~ x + I(x^2) + I(x^3)"),
        ("y ~ I(x - 5)", lambda x: (x - 5) ** 2, "y ~ I(x - 5) + I((x - 5)^2)"),
        ("y ~ sin(x) + cos(x)", lambda x: 3 * np.sin(2 * x), "y ~ sin(x) + cos(x) + sin(2 * x) + cos(2 * x)"),
        ("y ~ x + I(x^2) + I(x^3)", lambda x: 4 * np.sin(1.2 * x), "y ~ ns(x, 8)"),
        ("y ~ poly(x, 2)", lambda x: 5 * np.sin(0.9 * x), "y ~ ns(x, 5)"),
        ("y ~ x", lambda x: 4 * np.abs(x - 4), "y ~ x + bend(x)"),
        ("y ~ sqrt(x)", lambda x: 20 * (x**0.5 - 2) ** 2, "y ~ sqrt(x) + I(sqrt(x)^2)"),
        ("y ~ 0 + x", lambda x: x - 9, "y ~ x"),
        ("y ~ pmax(x - 7, 0)", lambda x: 4 * np.sin(x), "y ~ ns(x, 5)"),
    ],
)
def test_a_curve_gets_its_own_shape(given, mean, expected):
    x = np.linspace(1, 10, N)
    assert remedy(check(given, x=x, y=mean(x) + noise(N))["linearity"]) == expected


def test_two_curves_are_mended_together(rng):
    a, b = rng.uniform(-2, 2, (2, N))
    finding = check("y ~ a + b", a=a, b=b, y=3 * np.abs(a) + 2 * b * b + rng.normal(size=N) * 2)["linearity"]
    assert remedy(finding) == "y ~ a + b + I(b^2) + I(a^2)"


def test_a_corner_is_offered_only_where_the_model_takes_one(rng):
    x = rng.uniform(1, 10, N)
    for options in ({"family": "poisson"}, {"method": "huber"}):
        assert "bend" not in words(check("y ~ x", options, x=x, y=rng.poisson(np.exp(5 + np.abs(x - 4) / 9))))


def test_years_and_dates_get_no_logarithm(rng):
    year = np.arange(1801, 2001)
    y = 9 * np.log(year - 1790) + rng.normal(size=N)
    assert "log(" not in words(check("y ~ year", year=year, y=y - 30))
    day = np.datetime64("1970-01-01") + rng.permutation(N) + 1
    assert "log(" not in words(check("y ~ day", day=day, y=9 * np.log(day.astype(int)) - 30 + rng.normal(size=N)))


def test_a_step_in_a_date_is_written_as_a_date(rng):
    day = np.datetime64("2020-01-01") + np.arange(N)
    finding = check("y ~ day", day=day, y=9 * (np.arange(N) >= 60) + rng.normal(size=N))["linearity"]
    assert remedy(finding) == 'y ~ day + I(day >= "2020-03-01")'


def test_a_step_in_a_computed_variable(rng):
    x = rng.permutation(np.geomspace(1, 1000, N))
    finding = check("y ~ log(x)", x=x, y=9 * (np.log(x) > 2) + rng.normal(size=N))["linearity"]
    assert remedy(finding) == "y ~ log(x) + I(log(x) >= 2)"


def test_a_few_doses_show_no_step(rng):
    x = rng.permutation(np.arange(N) % 5) * 10
    assert ">=" not in words(check("y ~ x", x=x, y=9 * (x > 15) + rng.normal(size=N)))


def test_codes_get_a_mean_each_and_doses_a_curve(rng):
    code, z, e = rng.permutation(np.arange(N) % 3) + 1, *rng.normal(size=(2, N))
    y = np.array([0, -9, -2, 0])[code] + e
    assert remedy(check("y ~ code + z", code=code, z=z, y=y)["linearity"]) == "y ~ factor(code) + z"
    assert "factor" not in remedy(check("y ~ code", code=code, y=y)["linearity"])
    assert "factor" not in remedy(check("y ~ code + z", code=code * 5, z=z, y=y)["linearity"])


@pytest.mark.parametrize(("values", "even", "is_offered"), [(6, False, True), (14, True, True), (14, False, False)])
def test_many_codes_get_a_mean_each_only_if_they_were_laid_out_by_design(values, even, is_offered):
    code = np.repeat(np.arange(values), 20 + (not even) * 30 * (np.arange(values) % 3 == 0))
    code = np.random.default_rng(0).permutation(code)
    means = np.where(np.arange(values) % 2, 0, 1) + (np.arange(values) - values / 2) ** 2 / values
    finding = check("y ~ code", code=code, y=5 * means[code] + noise(len(code)) / 2)["linearity"]
    assert (remedy(finding) == "y ~ factor(code)") == is_offered


def test_fractional_doses_get_no_mean_each(rng):
    x = rng.permutation(np.arange(N) % 6) + 0.5
    assert "factor" not in words(check("y ~ x", x=x, y=5 * np.sin(1.4 * x) + rng.normal(size=N)))


def test_a_power_law_gets_both_logarithms_and_growth_only_one(rng):
    x, e = np.exp(rng.normal(size=N)), rng.normal(size=N) / 5
    g = text(np.arange(N) % 3)
    assert remedy(check("y ~ x + g", x=x, g=g, y=x**2 * np.exp(e))["linearity"]) == "log(y) ~ log(x) + g"
    x = rng.uniform(1, 5, N)
    assert remedy(check("y ~ x", x=x, y=np.exp(x + e))["linearity"]) == "log(y) ~ x"


def test_the_better_of_two_logarithmic_fits_is_offered_for_a_spread(rng):
    x = rng.uniform(1, 10, 400)
    finding = check("y ~ x", x=x, y=x * np.exp(rng.normal(size=400) / 3))["equal_variance"]
    assert finding.verdict == "minor" or remedy(finding) == "log(y) ~ log(x)"


@seeds(7)
def test_counts_and_offsets_keep_their_outcome(rng):
    x, t = rng.uniform(0, 3, (2, N))
    y = np.rint(np.exp(3 + x * x / 2 + rng.normal(size=N) / 5))
    assert "log(y)" not in words(check("y ~ x + offset(t)", x=x, t=t, y=y))
    assert "log(y)" not in words(check("y ~ x", {"family": "poisson"}, x=x, y=y))


def test_a_logarithm_is_not_taken_twice(rng):
    x = rng.uniform(0, 2, N)
    assert "log(log" not in words(check("log(y) ~ x", x=x, y=np.exp(np.exp(x + rng.normal(size=N) / 5))))


def test_a_spread_that_shrinks_gets_robust_errors_and_no_logarithm(rng):
    x = rng.exponential(size=400)
    finding = check("y ~ x", x=x, y=40 - 3 * x + rng.normal(size=400) * (0.2 + x))["equal_variance"]
    assert ways(finding) == [{"se": "hc3"}]


@seeds(3, 9)
def test_growth_gets_the_changes_of_its_logarithm(rng):
    steps = rng.normal(size=(2, 300))
    x, y = steps[0].cumsum() / 20, np.exp((0.02 + steps[0] / 20 + steps[1] / 50).cumsum())
    assert "log(y)" in words(check("y ~ x", {"difference": True}, x=x, y=y).problems[0].remedy)


def test_two_methods_stay_on_one_scale(rng):
    x = rng.uniform(1, 20, N)
    finding = check("y ~ x", {"method": "deming"}, x=x, y=x**1.6 * np.exp(rng.normal(size=N) / 30))["linearity"]
    assert ways(finding) == [{"formula": "log(y) ~ log(x)"}]


@seeds(9)
def test_an_interaction_is_told_from_a_curve(rng):
    a, b, e = rng.normal(size=(3, N))
    finding = check("y ~ a + b", a=a, b=b, y=a + b + a * b + e)["linearity"]
    assert ways(finding) == [{"formula": "y ~ a + b + a:b"}] and "associat" not in words(finding)


def test_a_curve_in_the_fit_as_a_whole_gets_a_scale_or_the_interactions(rng):
    x = rng.uniform(-1, 1, (3, N))
    finding = check("y ~ a + b + c", a=x[0], b=x[1], c=x[2], y=np.exp(x.sum(0)) - 5 + rng.normal(size=N))["linearity"]
    assert "a:b + a:c + b:c" in words(finding)


def test_a_curve_is_found_in_a_variable_that_stands_only_in_a_product(rng):
    x, z, e = rng.normal(size=(3, N))
    finding = check("y ~ x:z", x=x + 4, z=z, y=2 * x + e)["linearity"]
    assert (finding.verdict, finding.columns) == ("problem", ("x",))


def test_an_interaction_with_blocks_may_be_the_error_of_whole_plots(rng):
    block, variety, dose = cells(6, 3, 4)
    y = 3 * rng.normal(size=(6, 3))[block, variety] + dose + rng.normal(size=72) / 2
    finding = check("y ~ block + variety + dose", block=text(block), variety=text(variety), dose=dose, y=y)["linearity"]
    assert ways(finding)[-1] == {"cluster": "block:variety"}


def test_a_median_shows_a_curve_by_its_signs(rng):
    x = rng.uniform(-1, 1, 1_500) * 3**0.5
    bend = (x * x - 1) / 0.8**0.5 * 0.38
    assert problems(check("y ~ x", {"method": "quantile"}, x=x, y=bend + noise(1_500, x, bend))) == ["linearity"]


def test_a_column_of_codes_is_named_only_where_it_has_one_slope():
    code, y = np.arange(N) % 4 + 1, noise(N)
    data = {"code": code, "other": np.arange(N) // 4 % 3 + 1, "y": y}
    told = [check(f"y ~ {terms}", **data)["linearity"].message for terms in ("code", "factor(code)")]
    assert ["code" in message for message in told] == [True, False] and "other" not in told[0]


@seeds(4)
def test_a_standard_curve_keeps_a_remedy_that_can_be_read_backwards(rng):
    x = np.repeat([1.0, 2, 5, 10, 20, 50, 100], 4)
    finding = check("y ~ x", {"weights": "1/x"}, x=x, y=x - x * x / 400 + rng.normal(size=28) * x**0.5 / 20)[
        "linearity"
    ]
    assert remedy(finding) == "y ~ x + I(x^2)"


def test_a_remedy_that_leaves_no_rows_to_judge_by_is_none(rng):
    a, b = cells(3, 3)
    checks = check("n ~ a + b", {"family": "poisson"}, a=text(a), b=text(b), n=rng.poisson(100 + 200 * (a == b)))
    assert checks.problems and all("a:b" not in str(finding.remedy) for finding in checks.problems)


def test_a_curve_hides_nothing_in_a_wandering_series_if_it_is_all_there_is(rng):
    t = np.linspace(-1, 1, N)
    y = 900 * t * t + series(rng.normal(size=N), 0.9)
    assert "linearity" in problems(check("y ~ t", {"order": True}, t=t, y=y))


def test_a_corner_is_not_added_to_a_curve(rng):
    x = rng.uniform(1, 10, N)
    assert "bend(" not in words(check("y ~ x + log(x)", x=x, y=9 * np.abs(x - 6) + rng.normal(size=N)))


@seeds(6)
def test_a_jump_is_no_corner_and_a_lasso_takes_none(rng):
    x = rng.uniform(1, 10, N)
    assert "bend(" not in words(check("y ~ x", x=x.round(), y=-9 * (x > 9.5) + rng.normal(size=N)))
    finding = check("y ~ x", {"method": "lasso"}, x=x, y=4 * np.abs(x - 4) + rng.normal(size=N))["linearity"]
    assert "ns(x" in remedy(finding)


def test_a_column_of_times_gets_no_reciprocal(rng):
    t = np.arange(1, N + 1)
    finding = check("y ~ t", {"order": "t"}, t=t, y=9 * np.log(t) - 99 + rng.normal(size=N))["linearity"]
    assert finding.verdict == "problem" and "log(t)" not in words(finding)


def test_a_code_of_two_values_gets_no_logarithm(rng):
    x, sex = np.exp(rng.normal(size=N)), np.arange(N) % 2 + 1
    finding = check("y ~ x + sex", x=x, sex=sex, y=x**2 * np.exp(rng.normal(size=N) / 5))["linearity"]
    assert remedy(finding) == "log(y) ~ log(x) + sex"


def test_a_curve_in_the_formula_is_kept_when_the_outcome_is_logged(rng):
    x = rng.uniform(1, 9, 400)
    assert "log(x)" not in words(check("y ~ x + I(x^2)", x=x, y=x**2 * np.exp(rng.normal(size=400) / 2)))


def test_a_spline_has_fewer_coefficients_than_there_are_doses(rng):
    x = rng.permutation(np.arange(N) % 6) + 0.5
    assert "ns(x, 5)" not in words(check("y ~ x", x=x, y=x * x + 3 * (x % 2) + rng.normal(size=N)))


@seeds(7)
def test_a_few_codes_get_means_before_a_spline_and_many_get_none(rng):
    code = rng.permutation(np.arange(N) % 5)
    y = np.array([0, 6, 3, -3, 1])[code] + rng.normal(size=N) * 2
    assert remedy(check("y ~ code + I(code^2) + I(code^3)", code=code, y=y * 1.0 + 4 * (code == 2))["linearity"])
    age = np.arange(480) % 120
    y = np.sin(age / 20) * 9 + rng.normal(size=120)[age] * 3 + rng.normal(size=480) / 9
    assert "factor" not in words(check("y ~ age", age=age, y=y))


def test_the_logarithms_that_fit_better_come_first(rng):
    x = np.exp(rng.normal(size=60))
    finding = check("y ~ x", {"se": "hc3"}, x=x, y=x * np.exp(rng.normal(size=60)))["outliers"]
    assert ways(finding)[0] == {"formula": "log(y) ~ log(x)"}


def test_many_predictors_are_not_all_logged(rng):
    x = rng.uniform(1, 5, (4, N))
    data = dict(zip("abcd", x, strict=True))
    assert "log(a)" not in words(check("y ~ .", **data, y=x.prod(0) * np.exp(rng.normal(size=N) / 30)))


def test_a_logarithm_comes_before_a_square_where_the_spread_grows_too(rng):
    x = rng.uniform(0, 1, 150)
    assert remedy(check("y ~ x", x=x, y=np.exp(x + rng.normal(size=150) / 16))["linearity"]) == "log(y) ~ x"


def test_a_logarithm_comes_before_a_spline_where_the_spread_is_even(rng):
    x = rng.uniform(0, 1, 30)
    finding = check("y ~ sqrt(x) + x", x=x, y=np.exp(4 * x) + rng.normal(size=30) / 9)["linearity"]
    assert finding.verdict == "problem" and finding.ways


def test_two_methods_are_never_logged_on_one_side(rng):
    x = rng.uniform(1, 20, N)
    finding = check("y ~ x", {"method": "deming"}, x=x, y=9 * np.log(x) + 1 + rng.normal(size=N) / 9)["linearity"]
    assert finding.verdict == "problem" and "y ~ log(x)" not in words(finding)


def test_two_factors_get_an_interaction_and_no_slopes(rng):
    a, b, _ = cells(3, 3, 9)
    finding = check("y ~ a + b", a=text(a), b=text(b), y=4 * (a == b) + rng.normal(size=81))["linearity"]
    assert finding.remedy.purpose == "add the interaction"


def test_no_more_than_three_shapes_are_told(rng):
    x = rng.uniform(-2, 2, (5, 600))
    finding = check("y ~ .", **dict(zip("abcde", x, strict=True)), y=(x * x).sum(0) + rng.normal(size=600))[0]
    assert len(finding.columns) == 3


def test_a_remedy_that_leaves_the_fault_as_it_was_is_no_first_step(rng):
    x = rng.uniform(0, 40, 400)
    finding = check("y ~ x", x=x, y=np.sign(np.sin(x / 2)) + rng.normal(size=400) / 9)["linearity"]
    assert finding.verdict == "problem" and "I(x^2)" not in words(finding)


def test_a_remedy_that_mends_one_of_two_curves_is_a_first_step(rng):
    a, b = rng.uniform(1, 40, (2, 600))
    y = 2 * np.log(a) + np.sign(np.sin(b / 2)) + rng.normal(size=600) / 9
    assert check("y ~ a + b", a=a, b=b, y=y - 20)["linearity"].ways


def test_an_interaction_is_not_offered_as_whole_plots_for_another_fault(rng):
    block, variety, _ = cells(6, 3, 8)
    y = 3 * rng.normal(size=(6, 3))[block, variety] + rng.normal(size=144)
    data = {"block": text(block), "variety": text(variety)}
    counts = check("y ~ block + variety", {"family": "poisson"}, **data, y=rng.poisson(np.exp(4 + y / 9)))
    assert "one plot" not in words(counts)


def test_a_fit_within_groups_is_not_bent_as_a_whole(rng):
    g, (a, b, e) = np.arange(400) % 20, rng.normal(size=(3, 400))
    y = np.exp(g / 5 + (a + b) / 9) + e / 20
    assert "fitted" not in check("y ~ a + b | g", a=a, b=b, g=text(g), y=y)["linearity"].message


def test_rows_set_aside_as_a_remote_group_make_no_curve(rng):
    x, e = rng.normal(size=(2, 100))
    x[:6], e[:6] = 6 + x[:6] / 9, e[:6] + 9
    assert problems(check("y ~ x", x=x, y=e + x * x * (x < 5) / 5)) == ["outliers"]


@seeds(5)
def test_a_third_of_the_rows_beyond_a_gap_are_no_remote_group(rng):
    x = np.append(rng.uniform(0, 2, 65), rng.uniform(7, 8, 35))
    assert problems(check("y ~ x", x=x, y=(x - 1) ** 2 / 2 - 30 + rng.normal(size=100) / 2)) == ["linearity"]


@seeds(8)
def test_a_short_series_shows_a_curve_that_takes_up_its_drift(rng):
    t = np.linspace(-1, 1, 40)
    assert problems(check("y ~ t", {"order": True}, t=t, y=t * t + rng.normal(size=40) / 4))[:1] == ["linearity"]


def test_a_step_in_a_number_is_written_as_a_number(rng):
    x = np.arange(N)
    assert remedy(check("y ~ x", x=x, y=9 * (x >= 60) + rng.normal(size=N))["linearity"]) == "y ~ x + I(x >= 60)"


def test_a_logarithm_shows_among_a_dozen_rows(rng):
    x = np.geomspace(1, 1_000, 12)
    assert remedy(check("y ~ x", x=x, y=np.log(x) - 9 + rng.normal(size=12) / 9)["linearity"]) == "y ~ log(x)"


def test_a_long_tail_of_errors_is_not_searched_for_a_curve(rng):
    x, e = rng.normal(size=(2, 47))
    x[:4], e[:4] = 1.9 + x[:4] / 9, e[:4] - 7
    assert "linearity" not in problems(check("y ~ x", x=x, y=x - np.exp(-e / 3)))


def test_a_logarithm_that_mends_the_curve_is_kept_though_other_faults_remain(rng):
    x, e = np.exp(2 * rng.normal(size=65)), rng.normal(size=65) / 2
    e[x.argsort()[-3:]] -= 5
    assert remedy(check("y ~ x", x=x, y=x**0.7 * np.exp(e))["linearity"]) == "log(y) ~ log(x)"


def test_a_shape_that_leaves_a_drift_too_large_to_judge_by_is_no_remedy(rng):
    t = np.arange(1.0, 101)
    finding = check("y ~ t", {"order": True}, t=t, y=t * t + 9 * rng.normal(size=100).cumsum() - 99)["linearity"]
    assert finding.verdict == "problem" and "I(t^2)" not in str(finding.remedy)


@seeds(19)
def test_an_exact_fit_to_the_clean_rows_is_not_searched_further(rng):
    x = rng.uniform(1, 9, 60)
    finding = check("y ~ x", x=x, y=x + 50 * (np.arange(60) == 0))["linearity"]
    assert finding.verdict == "ok"


@seeds(42)
def test_a_faint_curve_under_an_even_spread_is_found(rng):
    x = rng.exponential(size=40)
    assert "linearity" in problems(check("y ~ x", x=x, y=x * x / 2 - 9 + rng.normal(size=40)))


@seeds(75, 95)
def test_two_curves_of_a_skewed_outcome_are_both_named(rng):
    a, b, e = rng.normal(size=(3, 150))
    assert {"a", "b"} <= set(check("y ~ a + b", a=a, b=b, y=np.exp(a + b * b / 3 + e / 2))["linearity"].columns)
