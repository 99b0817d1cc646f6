"""Tables with a known truth, on each of which one allowance of the checks decides what is said."""

import re

import numpy as np
import pytest
import statsmodels.api as sm
from built import cells, check, noise, problems, remedy, seeds, series, text, ways

POISSON, BINOMIAL, MEDIAN = {"family": "poisson"}, {"family": "binomial"}, {"method": "quantile"}


def formulas(finding):
    return " ".join(way.get("formula", "") for way in ways(finding))


@seeds(31)
def test_the_dispersion_that_is_quoted_is_pearsons(rng):
    x = rng.normal(size=80)
    y = rng.poisson(np.exp(0.5 + 1.2 * x) * rng.gamma(1.5, 1 / 1.5, 80))
    usual = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit().pearson_chi2 / 78
    quoted = re.search(r"is (\S+) times what", check("y ~ x", POISSON, x=x, y=y)["overdispersion"].message)[1]
    assert float(quoted) == pytest.approx(usual, abs=0.051)


@seeds(6)
def test_counts_beside_a_measurement_are_no_contingency_table(rng):
    a, b = cells(6, 6)
    size = np.repeat([3.5, 10.25], 18)[rng.permutation(36)]
    y = rng.poisson(40 * rng.gamma(4, 1 / 4, 36))
    finding = check("y ~ a + b", POISSON, a=text(a), b=text(b), size=size, y=y)["overdispersion"]
    assert remedy(finding)["family"] in ("negative_binomial", "quasipoisson")


@seeds(22)
def test_the_groups_are_counted(rng):
    g = np.arange(17).repeat(8)
    x, y = (rng.normal(size=17)[g] + rng.normal(size=136) / 2 for _ in range(2))
    assert "(17 groups)" in check("y ~ x", x=x, y=y, g=text(g))["independence"].message


@seeds(49)
def test_a_median_in_crossed_groups_is_checked_though_it_takes_one_clustering(rng):
    a, b = cells(12, 12)
    x, y = (rng.normal(size=12)[a] + rng.normal(size=12)[b] + rng.normal(size=144) / 2 for _ in range(2))
    finding = check("y ~ x", {**MEDIAN, "cluster": "a"}, x=x, y=y, a=text(a), b=text(b))["independence"]
    assert finding.columns == ("b",)


@pytest.mark.parametrize("is_unequal", [False, True])
def test_groups_are_not_blamed_for_what_unequal_scatter_does(is_unequal, rng):
    g = np.arange(600) // 15
    x = rng.normal(size=40)[g] + rng.normal(size=600)
    y = (rng.normal(size=40)[g] + rng.normal(size=600)) * (0.3 + x**2 if is_unequal else 1)
    finding = check("y ~ x", x=x, y=y, g=text(g))["independence"]
    assert finding.verdict == "problem" and ("unequal scatter together" in finding.message) == is_unequal


@seeds(56)
def test_a_curve_that_a_drift_could_make_is_not_denied(rng):
    x, e = series(rng.normal(size=(2, 150)), 0.93)
    finding = check("y ~ x", x=x, y=x + 0.07 * x**2 + e)["linearity"]
    assert finding.verdict != "ok"


@seeds(57)
def test_a_curve_among_the_rows_that_scatter_most_is_not_denied(rng):
    x = rng.lognormal(0, 0.9, 60)
    y = x + 0.12 * x**2 + x**1.5 * rng.normal(size=60) / 2
    assert check("y ~ x", x=x, y=y)["linearity"].verdict != "ok"


@seeds(47)
def test_a_fit_that_is_exact_but_for_some_rows_has_no_curve(rng):
    x = rng.uniform(1, 300, 400).round()
    y = np.where(rng.random(400) < 0.08, (x * rng.random(400)).round(), x)
    assert check("y ~ x", {"cluster": "g"}, x=x, y=y, g=np.arange(400) % 40)["linearity"].verdict == "ok"


@seeds(33)
def test_a_numeric_outcome_gets_a_trial_imputation_in_a_table_of_hundreds(rng):
    x = rng.normal(size=(5, 900))
    data = {f"x{k}": np.where(rng.random(900) < 0.06, np.nan, x[k]) for k in range(5)}
    finding = check("y ~ .", **data, y=x.sum(axis=0) + rng.normal(size=900))["missing_values"]
    assert "With the gaps imputed" in finding.message


@seeds(50)
def test_imputation_is_not_offered_after_a_search_of_the_terms(rng):
    x, z, e = rng.normal(size=(3, 200))
    gapped = np.where(rng.random(200) < 0.3, np.nan, x)
    assert not check("y ~ x + z", {"select": "aic"}, x=gapped, z=z, y=x + z + e)["missing_values"].ways


@seeds(36)
def test_groups_that_only_a_measurement_marks_are_not_absorbed(rng):
    g, level, own = rng.permutation(np.arange(40).repeat(6)), rng.normal(size=40), rng.normal(size=240)
    y = (3 * level + 2 * rng.normal(size=40))[g] - own + rng.normal(size=240)
    checks = check("y ~ x", x=2 * level[g] + own, y=y, rate=rng.random(40)[g].round(4))
    assert not any("|" in formulas(finding) for finding in checks if finding.name == "omitted_column")


@seeds(27)
def test_a_column_beside_the_parts_of_a_total_is_still_tried(rng):
    z, x, a, b = rng.normal(size=(4, 300))
    a, b = a + z, b + z
    assert check("y ~ x", x=x + z, a=a, b=b, z=z, y=a + b)["omitted_column"].columns == ("z",)


@seeds(12)
def test_a_whole_group_of_far_rows_is_not_offered_for_leaving_out(rng):
    g = rng.permutation(np.arange(25).repeat(4))
    x = rng.normal(size=25)[g] + rng.normal(size=100) / 5 + 3 * (g == 0)
    y = x + rng.normal(size=25)[g] + rng.normal(size=100) / 2 + 9 * (g == 0)
    assert "outliers" not in problems(check("y ~ x", x=x, y=y, g=text(g)))


@seeds(49)
def test_a_value_that_few_of_the_far_rows_share_is_not_said_of_most(rng):
    g, x, y = np.arange(600) // 6, *rng.normal(size=(2, 600))
    y[[0, 1, 2, 3, 100, 200, 300, 400, 500]] += 9 * np.array([1, -1, 1, -1, 1, -1, 1, -1, 1])
    finding = check("y ~ x", x=x, y=y, g=text(g))["outliers"]
    assert len(finding.rows) == 9 and "Most of them" not in finding.message


@seeds(58)
def test_a_far_rows_expected_value_leaves_it_out_of_its_absorbed_group(rng):
    g, (x, y) = np.arange(60) // 4, rng.normal(size=(2, 60))
    y[5] += 40
    others = np.linalg.lstsq(np.delete(columns := np.c_[x, np.eye(15)[g]], 5, 0), np.delete(y, 5))[0]
    quoted = re.search(r"expected (\S+)\)", check("y ~ x | g", x=x, y=y, g=text(g))["outliers"].message)[1]
    assert float(quoted) == pytest.approx(columns[5] @ others, abs=0.02)


@seeds(49)
def test_the_spread_is_said_to_follow_a_lone_predictor(rng):
    x = rng.uniform(1, 5, 300)
    assert "grows as x rises" in check("y ~ x", x=x, y=x * (rng.normal(size=300) - 3))["equal_variance"].message


@seeds(21)
def test_a_hint_of_spread_beside_a_wrong_row_is_no_finding(rng):
    x = rng.normal(size=50)
    y = np.exp(0.15 * x + rng.normal(size=50))
    y[0] = 3_000
    assert check("y ~ x", x=x, y=y)["equal_variance"].verdict in ("ok", "unknown")


@seeds(42)
def test_errors_that_allow_for_unequal_variance_are_not_sent_to_hc3(rng):
    x = series(rng.normal(size=300), 0.85)
    y = x + series(rng.normal(size=300), -0.8) * np.exp(x / 3)
    assert check("y ~ x", {"se": "hac"}, x=x, y=y)["equal_variance"].verdict == "minor"


@seeds(34)
def test_a_curve_beside_a_remote_row_is_put_down_to_its_own_predictor(rng):
    x, z, e = rng.normal(size=(3, 100))
    z[0] = 8
    y = x**2 + z * (z < 7) + 5 * (z > 7) + e
    finding = check("y ~ x + z", x=x, z=z, y=y)["linearity"]
    assert finding.columns == ("x",) and "I(x^2)" in formulas(finding)


@seeds(20)
def test_a_skewed_outcome_with_a_curve_is_offered_its_logarithm_first(rng):
    x = rng.uniform(1, 20, 26)
    finding = check("y ~ x", x=x, y=np.exp(6 - 1.6 * np.log(x) + rng.normal(size=26) / 4))["linearity"]
    assert formulas(finding).startswith("log(y)")


@seeds(30)
def test_skewed_errors_about_a_curve_keep_the_outcomes_scale(rng):
    x = rng.uniform(1, 30, 70)
    y = 30 - 6 * np.log(x) + rng.lognormal(0, 0.8, 70)
    assert formulas(check("y ~ x", x=x, y=y)["linearity"]).startswith("y ~")


@seeds(27)
def test_a_slope_that_does_not_vary_is_told_from_one_that_was_not_tried(rng):
    g, (x, e) = np.arange(200) // 10, rng.normal(size=(2, 200))
    assert "was found to vary" in check("y ~ x + (1 | g)", g=g, x=x, y=x + np.sin(g) + e)["random_slopes"].message


@seeds(18)
def test_a_curve_is_sized_with_its_fainter_waves(rng):
    x = rng.uniform(0, 1, 400)
    mean = 3 * (x - 0.5) ** 2 + 0.15 * np.sin(18 * x)
    e = noise(400, *(x**k for k in range(1, 12)), seed=rng.integers(99)) * 0.35
    missed = (mean - np.polyval(np.polyfit(x, mean, 1), x)).var()
    quoted = re.search(r"for (\d+)%", check("y ~ x", x=x, y=mean + e)["linearity"].message)[1]
    assert int(quoted) / 100 == pytest.approx(missed / (missed + e.var()), abs=0.04)


@seeds(21)
def test_a_curve_in_the_log_odds_is_found_where_events_gather(rng):
    x = np.minimum(rng.uniform(0.3, 1.5, 150), 1)
    y = rng.random(150) < np.where(x < 1, 0.55, 0.03)
    assert check("y ~ x", BINOMIAL, x=x, y=y)["linearity"].verdict == "problem"


@seeds(26)
def test_a_label_of_many_uneven_values_is_no_factor_to_adjust_for(rng):
    g = np.r_[np.zeros(130, int), 1 + np.arange(110) // 10][rng.permutation(240)]
    x, y = rng.normal(size=240), 3 * rng.normal(size=12)[g] + rng.normal(size=240)
    assert "omitted_column" not in check("y ~ x", x=x, y=y, g=text(g))


@seeds(58)
def test_groups_whose_cells_are_scattered_are_named_alone(rng):
    cause, sex, _ = cells(10, 2, 10)[:, rng.permutation(200)]
    y = 3 * rng.normal(size=10)[cause] + rng.normal(size=(10, 2))[cause, sex] + rng.normal(size=200)
    assert check("y ~ sex", sex=text(sex), cause=text(cause), y=y)["independence"].columns == ("cause",)


@seeds(51)
def test_bands_of_the_outcome_are_no_groups_though_they_are_even(rng):
    y = rng.permutation(240) + 1.0
    assert check("y ~ x", x=rng.normal(size=240), y=y, band=text((y - 1) // 20))["independence"].verdict == "ok"


@seeds(33)
def test_a_factorial_of_measurements_can_drift(rng):
    a, b, c = cells(4, 5, 6)
    y = a + series(rng.normal(size=120), 0.8)
    finding = check("y ~ a + b + c", a=text(a), b=text(b), c=text(c), y=y)["independence"]
    assert finding.verdict != "ok"


@seeds(41)
def test_a_number_with_few_ties_makes_no_groups(rng):
    amount = np.r_[np.repeat([3, 7, 11, 30], 18), 40 + 9 * np.arange(30)][rng.permutation(102)]
    y = 3 * np.sin(np.log(amount) * 2) + rng.normal(size=102)
    assert check("y ~ x", x=rng.normal(size=102), y=y, amount=amount)["independence"].verdict == "ok"


@seeds(12)
def test_a_slope_that_is_unclear_anyway_does_not_rest_on_a_row(rng):
    x = np.r_[rng.normal(size=29), 45]
    assert "rests on" not in check("y ~ x", x=x, y=rng.normal(size=30))["outliers"].message


@seeds(2)
def test_straight_lines_pass_among_many_shapes(rng):
    found = 0
    for _ in range(40):
        x, z, e = rng.normal(size=(3, 40))
        found += check("y ~ x + z", x=x, z=z, y=x + z + e)["linearity"].verdict != "ok"
    assert found == 0


@seeds(8)
def test_with_absorbed_effects_a_curve_is_put_down_to_a_predictor(rng):
    g, (x, z, e) = np.arange(300) // 10, rng.normal(size=(3, 300))
    finding = check("y ~ x + z | g", g=g, x=x, z=z, y=np.exp((x + z) / 2) + e / 5)["linearity"]
    assert finding.verdict == "problem" and "fitted value" not in finding.message


@seeds(1)
def test_among_few_rows_a_close_subset_makes_no_outliers_of_the_rest(rng):
    x, y = rng.normal(size=(2, 16))
    assert "of the others" not in check("y ~ x", x=x, y=np.sign(y) * np.abs(y) ** 1.3)["outliers"].message


@seeds(12)
def test_a_median_is_judged_by_all_its_rows(rng):
    x = rng.uniform(-1, 1, 200)
    finding = check("y ~ x", {"method": "quantile", "quantile": 0.93}, x=x, y=3 * x**2 + rng.normal(size=200))
    assert finding["linearity"].verdict == "problem"


@seeds(25)
def test_a_positive_outcome_is_judged_by_its_own_logarithm(rng):
    x = rng.normal(size=60)
    message = check("y ~ x", x=x, y=np.exp(x / 9 + rng.normal(size=60) * 0.75))["outliers"].message
    assert "of the others" not in message and "may not explain" not in message


@seeds(23)
def test_large_rising_numbers_are_no_dates(rng):
    x, e = series(rng.normal(size=(2, 200)), 0.6)
    assert check("y ~ x", x=x, y=x + e, people=203_001 + 137 * np.arange(200) * 100)["independence"].question


@seeds(4, 57, 58)
def test_a_label_that_seldom_repeats_is_no_unit_of_a_panel(rng):
    year, label = 1950 + np.arange(60) * 2 // 3, np.arange(60) % 45
    finding = check("y ~ x", year=year, label=text(label), x=rng.normal(size=60), y=rng.normal(size=60))["independence"]
    assert "order of the rows" in finding.message


@seeds(15)
def test_only_quarters_and_months_make_one_series_of_repeated_years(rng):
    year, day = cells(2, 90)
    y = 2 * np.sin(2 * np.pi * day / 7 + 1.9) + series(rng.normal(size=180), 0.3)
    finding = check("y ~ x", year=1961 + year, day=day, x=np.roll(y, 1) / 9 + rng.normal(size=180), y=y)["independence"]
    assert finding.columns == ("day",)


@seeds(15)
def test_long_tails_do_not_hide_serial_correlation(rng):
    x, y = rng.normal(size=(2, 400))
    y = np.sign(y) * np.abs(y) ** 1.5
    y = np.where(np.arange(400) % 2, y, y + 0.22 * np.roll(np.clip(y, -1.5, 1.5), 1) * 2.2)
    assert check("y ~ x", {"order": True}, x=x, y=y)["independence"].verdict != "ok"


@seeds(45)
def test_a_slope_that_the_residuals_do_not_show_is_not_fitted(rng):
    g, x = np.arange(240) // 8, rng.normal(size=240)
    y = np.exp(rng.normal(size=30)[g] / 2 + x / 9 + rng.normal(size=240) / 9 * (1 + 7 * (g == 0)) + 1.2 * (g == 0))
    finding = check("y ~ x + (1 | g)", g=text(g), x=x, y=y)["random_slopes"]
    assert finding.verdict == "ok"


@seeds(15)
def test_far_rows_that_a_column_names_are_offered_that_column(rng):
    g, (x, e) = rng.permutation(np.r_[np.zeros(110, int), np.arange(1, 13).repeat(8)]), rng.normal(size=(2, 206))
    x = x + 1.5 * (g == 3)
    assert remedy(check("y ~ x", g=text(g), x=x, y=x + e + 12 * (g == 3))["outliers"]) == "y ~ x + g"


@seeds(39)
def test_a_trend_in_uneven_years_takes_the_place_of_the_intercept(rng):
    year = np.delete(1900 + np.arange(103), [20, 50, 80])
    finding = check("y ~ year", year=year, y=rng.normal(size=100).cumsum() + year / 3)["independence"]
    assert remedy(finding) == {"difference": True, "formula": "y ~ 0 + year"}


@seeds(22)
def test_robust_errors_are_not_offered_for_series_that_share_a_trend(rng):
    t = np.arange(120)
    x, y = t / 10 + series(rng.normal(size=120), 0.3), t / 10 + series(rng.normal(size=120), 0.3) / 2
    finding = check("y ~ x", {"cluster": "g"}, x=x, y=y + rng.normal(size=120).cumsum(), year=1800 + t, g=t // 6)
    assert all("difference" in way for way in ways(finding["independence"]))


@seeds(17)
def test_a_curve_in_the_fit_that_one_row_makes_is_offered_no_bend(rng):
    x, z = rng.lognormal(0, 0.6, (2, 59))
    x[0], z[0] = 9, 2
    y = x + z + np.sqrt(x) * rng.normal(size=59) * 0.6
    y[0] = 20
    finding = check("y ~ x + z + w", x=x, z=z, w=np.arange(59) % 2, y=y + (np.arange(59) % 2 == 0))["outliers"]
    assert finding.rows[0] == 1 and len(finding.ways) == 1


@seeds(3)
def test_a_resistant_fit_that_follows_the_far_rows_is_not_offered(rng):
    is_far = (np.arange(27) > 2) & (np.arange(27) < 11)
    x, y = rng.normal(size=27) + 2 * is_far, rng.normal(size=27) / 2 + 8 * is_far
    assert {"method": "huber"} not in ways(check("y ~ x", x=x, y=y)["outliers"])


@seeds(17)
def test_a_question_that_a_curves_remedy_settles_waits_for_it(rng):
    x = np.sort(rng.uniform(0, 1, 60))
    y = np.exp(4 * x) + rng.normal(size=60)
    y[-1] += 4
    checks = check("y ~ x", x=x, y=y + series(rng.normal(size=60), 0.5))
    assert problems(checks) == ["linearity"] and not checks.questions


@seeds(10)
def test_a_question_keeps_its_own_answers_beside_a_problem_of_spread(rng):
    x = rng.uniform(0, 3, 40)
    finding = check("y ~ x", x=x, y=np.exp(x + rng.normal(size=40) * 0.8))["outliers"]
    assert "mends this too" not in finding.message or finding.verdict == "problem"


@seeds(43)
def test_few_events_that_do_no_harm_get_no_remedy(rng):
    x = rng.normal(size=300)
    finding = check("y ~ x", BINOMIAL, x=x, y=rng.permutation(300) < 9)["events"]
    assert finding.verdict == "minor" and not finding.ways


@seeds(49)
def test_overlap_is_judged_where_the_fit_is_exact(rng):
    x, z = rng.normal(size=(2, 50))
    assert check("y ~ x + z", x=x, z=z, y=x + z)["collinearity"].verdict == "ok"


@seeds(50)
def test_a_variance_in_proportion_to_the_mean_gets_the_quasi_family(rng):
    x = rng.normal(size=1_500)
    mean = np.exp(2.4 + 0.3 * x)
    y = rng.poisson(rng.gamma(mean / 1.2, 1.2))
    assert remedy(check("y ~ x", POISSON, x=x, y=y)["overdispersion"]) == {"family": "quasipoisson"}


@seeds(2)
def test_a_logarithm_that_only_lessens_the_spread_is_not_offered(rng):
    x = rng.uniform(0, 1, 600)
    y = 1 + x**3 + (1 + x) * (0.06 + 0.05 * x) * rng.normal(size=600)
    finding = check("y ~ x", x=x**3, y=y)["equal_variance"]
    assert "log(y)" not in formulas(finding)


@seeds(16)
def test_a_mean_of_columns_is_no_total(rng):
    x, a, b = rng.normal(size=(3, 300))
    a, b = a + x, b + x
    assert "omitted_column" in check("y ~ x", x=x, a=a, b=b, y=0.3 * a + 0.4 * b)


@seeds(24)
def test_columns_that_only_nearly_add_up_to_the_outcome_are_tried(rng):
    x, a, b = rng.normal(size=(3, 300))
    a, b = a + x, b + x
    assert "omitted_column" in check("y ~ x", x=x, a=a, b=b, y=a + b + noise(300, a, b, x))


@seeds(3)
def test_a_slight_likeness_in_a_panel_is_offered_no_second_way(rng):
    unit, year = cells(50, 16)
    x, y = rng.normal(size=800), rng.normal(size=50)[unit] / 2 + rng.normal(size=16)[year] + rng.normal(size=800)
    x += 0.55 * rng.normal(size=50)[unit]
    finding = check("y ~ x", x=x, y=y, unit=text(unit), year=1990 + year)["independence"]
    assert finding.verdict == "problem" or not any(isinstance(way.get("cluster"), list) for way in ways(finding))


@seeds(2)
def test_three_predictors_are_not_all_crossed_for_a_curve(rng):
    x, z, w = rng.uniform(0, 1, (3, 200))
    y = np.exp(2 * np.sin(6 * x) + 2 * z + w) - 9 + rng.normal(size=200)
    assert "z:w" not in formulas(check("y ~ x + z + w", x=x, z=z, w=w, y=y)["linearity"]).split("ns(x")[-1]


@seeds(16)
def test_an_instrumented_term_is_not_logged_with_the_outcome(rng):
    q, u, e = rng.normal(size=(3, 400))
    d, x = np.exp(q / 2 + u / 4), rng.uniform(1, 9, 400)
    y = x**2 * np.exp(0.2 * d + e / 3)
    assert "log(x)" not in formulas(check("y ~ x | d ~ q", x=x, d=d, q=q, y=y)["equal_variance"])


@seeds(22)
def test_a_panel_with_no_predictor_is_not_offered_to_absorb_its_units(rng):
    unit, year = cells(20, 6)
    y = rng.normal(size=20)[unit] + rng.normal(size=120) / 2
    assert "| unit" not in formulas(check("y ~ 1", y=y, unit=text(unit), year=1990 + year)["independence"]).replace(
        "(1 | unit)", ""
    )


@pytest.mark.parametrize(("formula", "is_told"), [("y ~ 0 + x + (1 | g)", True), ("y ~ x + (0 + x | g)", False)])
@seeds(1)
def test_the_groups_levels_are_tested_wherever_the_model_gives_them_one(formula, is_told, rng):
    g, level = np.arange(300) // 10, rng.normal(size=30)
    x = level[g] + rng.normal(size=300)
    y = 2 * level[g] + x * rng.normal(size=30)[g] / 3 + rng.normal(size=300)
    assert ("go with their average" in check(formula, x=x, y=y, g=text(g))["group_effects"].message) == is_told


@seeds(8)
def test_a_curve_between_groups_that_the_model_has_is_not_offered_again(rng):
    g, x = np.arange(400) // 10, np.linspace(0.2, 3, 40).repeat(10)
    y = 3 * (x - 1.5) ** 2 + rng.normal(size=40)[g] / 3 + rng.normal(size=400)
    assert "center(x)" not in formulas(check("y ~ x + I(x^5) + (1 | g)", x=x, y=y, g=text(g))["linearity"])


@seeds(6)
def test_cells_that_have_a_variance_are_not_offered_another(rng):
    g, k, _ = cells(15, 3, 4)
    y = rng.normal(size=15)[g] + rng.normal(size=(15, 3))[g, k] + rng.normal(size=180) / 2
    finding = check("y ~ k + (1 | g) + (1 | g:k)", y=y, g=text(g), k=text(k))["random_slopes"]
    assert "lacks a random slope" in finding.message


@seeds(17)
def test_a_random_slope_is_offered_as_one(rng):
    g, x = np.arange(300) // 10, rng.normal(size=300)
    y = x * rng.normal(size=30)[g] + rng.normal(size=30)[g] + rng.normal(size=300)
    assert "effect of x vary with g" in check("y ~ x + (1 | g)", x=x, y=y, g=text(g))["random_slopes"].remedy.purpose


@seeds(11)
def test_two_digit_years_are_not_sought_once_the_order_is_given(rng):
    unit, year = cells(12, 15)
    x, e = series(rng.normal(size=(2, 180)), 0.6)
    finding = check("y ~ x", {"order": True}, x=x, y=e, unit=text(unit), score=60 + year)["independence"]
    assert "Among rows with the same" not in finding.message and remedy(finding).get("se") == "hac"


@seeds(23)
def test_amounts_that_look_like_packed_dates_are_none(rng):
    x, e = series(rng.normal(size=(2, 200)), 0.6)
    assert check("y ~ x", x=x, y=x + e, sum=200_001 + np.arange(200) / 20)["independence"].question


@seeds(4)
def test_a_measurement_with_an_offset_may_leave_out_a_row_that_weighs_much(rng):
    x, z, e = rng.normal(size=(3, 25))
    x[0], e[0] = 5.5, 4.2
    finding = check("y ~ x + offset(z)", x=x, z=z, y=x + z + e)["outliers"]
    assert finding.verdict == "unknown" and {"exclude": [1]} in ways(finding)
