"""Counts and yes/no outcomes with a known truth."""

import numpy as np
from built import cells, check, noise, problems, remedy, seeds, series, text, ways, words
from scipy.special import expit

POISSON, BINOMIAL = {"family": "poisson"}, {"family": "binomial"}
TRIALS = "cbind(k, n - k) ~ x"


def counts_of_dispersion(dispersion, n, options=POISSON):
    x = np.linspace(-1, 1, n)
    return check("y ~ x", options, x=x, y=np.rint(900 + 30 * dispersion**0.5 * noise(n, x, x * x, x**3)))


def test_a_large_excess_in_few_rows_is_no_ground_for_calm():
    assert counts_of_dispersion(1.7, 22)["overdispersion"].verdict == "unknown"


def test_a_doubtful_excess_is_harmless_if_it_is_small_or_allowed_for():
    assert counts_of_dispersion(1.12, 800)["overdispersion"].verdict == "ok"
    assert counts_of_dispersion(1.7, 22, POISSON | {"se": "hc3"})["overdispersion"].verdict == "ok"
    assert counts_of_dispersion(1.3, 12)["overdispersion"].verdict == "ok"


def test_counts_that_scatter_too_little_get_no_negative_binomial():
    finding = counts_of_dispersion(0.3, 100)["overdispersion"]
    assert "too wide" in finding.message and ways(finding) == [{"family": "quasipoisson"}]


def test_clumped_trials_get_the_quasibinomial(rng):
    x, n = rng.normal(size=80), np.full(80, 30)
    k = rng.binomial(n, expit(x / 2 + rng.normal(size=80) / 2))
    assert ways(check(TRIALS, BINOMIAL, x=x, n=n, k=k)["overdispersion"]) == [{"family": "quasibinomial"}]


@seeds(4)
def test_single_trials_do_not_dilute_the_scatter_of_large_ones(rng):
    x, n = rng.normal(size=600), np.where(np.arange(600) % 20, 1, 25)
    k = rng.binomial(n, expit(x / 2 + rng.normal(size=600) * (n > 1) * 0.6))
    assert check(TRIALS, BINOMIAL, x=x, n=n, k=k)["overdispersion"].verdict == "problem"


def test_one_dispersion_does_not_suit_few_and_many_trials(rng):
    x, n = rng.normal(size=200), np.tile([4, 4, 4, 300], 50)
    k = rng.binomial(n, expit(x / 5 + rng.normal(size=200) / 2))
    finding = check(TRIALS, {"family": "quasibinomial"}, x=x, n=n, k=k)["overdispersion"]
    assert remedy(finding) == {"se": "hc3"}


@seeds(7)
def test_a_variance_in_proportion_to_the_mean_is_not_the_negative_binomials(rng):
    x = rng.uniform(-2, 2, 600)
    y = rng.negative_binomial(np.exp(3.5 + x) / 8, 1 / 9)
    assert check("y ~ x", {"family": "negative_binomial"}, x=x, y=y)["overdispersion"].verdict in ("minor", "problem")


def test_a_mean_alone_has_no_trend_in_its_variance(rng):
    finding = check("y ~ 1", {"family": "quasipoisson"}, y=rng.negative_binomial(2, 0.2, 100))["overdispersion"]
    assert finding.verdict == "ok"


def test_risk_ratios_get_robust_errors_and_no_family_of_counts(rng):
    x = rng.uniform(-1, 1, 400)
    finding = check("y ~ x", POISSON, x=x, y=(rng.random(400) < 0.7 * np.exp(x / 5)) * 1)["overdispersion"]
    assert ways(finding) == [{"se": "hc3"}]


def test_the_negative_binomial_stands_beside_robust_errors_where_neither_family_fits(rng):
    x = rng.normal(size=300)
    y = rng.poisson(np.exp(2 + x / 4) * rng.gamma(1 / (0.02 + x**4 / 4), 0.02 + x**4 / 4))
    finding = check("y ~ x", POISSON, x=x, y=y)["overdispersion"]
    assert ways(finding) == [{"se": "hc3"}, {"family": "negative_binomial", "se": "hc3"}]


def test_a_level_with_no_events_is_named(rng):
    g = np.arange(400) % 4
    finding = check("y ~ g", BINOMIAL, g=text(g), y=(rng.random(400) < 0.4) * (g < 3))["events"]
    assert (finding.verdict, finding.columns, ways(finding)) == ("minor", ("g",), [{"method": "firth"}])


def test_firths_fit_is_rough_only_with_few_events():
    x, options = np.tile([-1, 1], 100), BINOMIAL | {"method": "firth"}
    found = [check("y ~ x", options, x=x, y=(np.arange(200) < events) * 1)["events"].verdict for events in (4, 30)]
    assert found == ["minor", "ok"]


def test_the_slope_that_has_fewest_events_is_named_where_all_have_few():
    group, y = np.repeat([0, 1], [200, 6]), np.append(np.arange(200) < 7, np.arange(6) < 1) * 1
    assert check("y ~ g", POISSON, g=group, y=y)["events"].columns == ("g",)


def test_few_non_events_cannot_show_a_curve(rng):
    finding = check("y ~ x", BINOMIAL, x=rng.normal(size=200), y=(np.arange(200) % 30 > 0) * 1)["linearity"]
    assert finding.verdict == "unknown"


def associated(rng, spread=0.5, sizes=(3, 4, 3)):
    """A table whose first two factors are associated, and whose third is independent of both."""
    a, b, c = cells(*sizes)
    means = 200 * np.exp(spread * rng.normal(size=sizes[:2]))[a, b]
    return {"a": text(a), "b": text(b), "c": text(c), "n": rng.poisson(means)}


def test_a_table_of_counts_gets_its_association_and_loses_no_cell(rng):
    checks = check("n ~ a + b + c", POISSON, **associated(rng))
    assert problems(checks) == ["linearity"] and remedy(checks["linearity"]) == "n ~ a + b + c + a:b"
    assert "exclude=" not in words(checks)


def test_a_table_too_wide_for_a_test_of_each_pair_gets_all_interactions(rng):
    finding = check("n ~ a + b + c", POISSON, **associated(rng, 0.2, (7, 7, 2)))["overdispersion"]
    assert ways(finding) == [{"formula": "n ~ a + b + c + a:b + a:c + b:c"}, {"se": "hc3"}]


@seeds(5, 7)
def test_a_table_that_has_all_pairs_gets_the_triples(rng):
    a, b, c, d = cells(3, 3, 3, 3)
    n = rng.poisson(300 * np.exp(rng.normal(size=(3, 3, 3))[a, b, c] / 4))
    checks = check("n ~ (a + b + c + d)^2", POISSON, a=text(a), b=text(b), c=text(c), d=text(d), n=n)
    assert "a:b:c" in remedy(checks.problems[0])


@seeds(7)
def test_rates_and_doses_are_no_cross_classification(rng):
    data, exposure = associated(rng, 0.2, (7, 7, 2)), rng.uniform(0.99, 1.01, 98)
    for formula, more in (("n ~ a + b + c + offset(log(t))", {"t": exposure}), ("n ~ a + b + c", {"t": exposure})):
        assert "family" in remedy(check(formula, POISSON, **data | more)["overdispersion"])
    assert "family" in remedy(check("n ~ a + b + c", POISSON, **data | {"c": np.arange(98) % 2})["overdispersion"])


def test_a_far_cell_points_to_an_interaction(rng):
    a, b = cells(7, 7)
    finding = check("n ~ a + b", POISSON, a=text(a), b=text(b), n=rng.poisson(100, 49) + 80 * (a + b == 0))["outliers"]
    assert finding.rows[0] == 1 and not finding.ways and finding.verdict == "unknown"


def test_the_cells_of_a_table_of_proportions_are_not_left_out(rng):
    a, b = cells(6, 6)
    k = rng.binomial(200, np.where(a + b == 0, 0.9, 0.3))
    finding = check("cbind(k, n - k) ~ a + b", BINOMIAL, a=text(a), b=text(b), k=k, n=np.full(36, 200))["outliers"]
    assert finding.rows[0] == 1 and "exclude" not in words(finding)


def test_a_wrong_count_among_rates_may_be_left_out(rng):
    x, t = rng.normal(size=100), rng.uniform(20, 60, 100)
    x[0], y = 2, rng.poisson(t) * np.where(np.arange(100) == 0, 6, 1)
    assert remedy(check("y ~ x + offset(log(t))", POISSON, x=x, t=t, y=y)["outliers"]) == {"exclude": [1]}


def test_a_row_of_many_cases_is_not_left_out_for_its_weight(rng):
    x, t = np.append(3, rng.uniform(-1, 1, 30)), np.append(3_000, rng.uniform(50, 60, 30))
    y = np.rint(t * np.append(0.42, 0.3 + noise(30, x[1:]) / 17))
    for formula, options in (("y ~ x + offset(log(t))", POISSON), ("cbind(y, t - y) ~ x", BINOMIAL)):
        finding = check(formula, options, x=x, t=np.rint(t), y=y)["outliers"]
        assert finding.rows[0] == 1 and "exclude" not in words(finding)


@seeds(0, 7)
def test_a_wrong_count_among_poisson_counts_is_no_long_tail(rng):
    x = np.append(2, rng.normal(size=99))
    checks = check("y ~ x", POISSON, x=x, y=np.append(22, rng.poisson(5, 99)))
    assert ways(checks["outliers"]) == [{"exclude": [1]}] and problems(checks) == ["outliers"]


def test_overdispersed_counts_have_no_wrong_rows(rng):
    checks = check("y ~ x", POISSON, x=rng.normal(size=150), y=rng.negative_binomial(1.5, 0.1, 150))
    assert problems(checks) == ["overdispersion"] and not checks.questions


@seeds(0, 5)
def test_an_unlikely_event_far_out_is_named(rng):
    x = np.append(-9, rng.normal(size=150))
    finding = check("y ~ x", BINOMIAL, x=x, y=np.append(1, rng.random(150) < expit(2.5 * x[1:])))["outliers"]
    assert (finding.verdict, finding.rows, ways(finding)) == ("problem", (1,), [{"exclude": [1]}])


def test_a_row_without_which_the_outcomes_separate_is_kept():
    x = np.append(np.linspace(-2, 2, 30), 1.5)
    checks = check("y ~ x", BINOMIAL, x=x, y=np.append(x[:30] > 0, 0))
    assert checks["outliers"].rows == (31,) and "no estimate" in checks["outliers"].message


def test_a_clean_yes_no_outcome_has_no_outliers(rng):
    x = rng.normal(size=(2, 300))
    assert check("y ~ a + b", BINOMIAL, a=x[0], b=x[1], y=rng.random(300) < expit(2 * x[0] - 2))["outliers"].rows == ()


def test_an_exposure_is_sought_only_for_counts_without_one(rng):
    x, t, u = rng.normal(size=200), *rng.uniform(1, 20, (2, 200))
    data = {"x": x, "t": t, "u": u, "y": rng.poisson(t * u)}
    assert "offset(log(" in words(check("y ~ x", POISSON, **data)["omitted_column"])
    assert "exposure" not in words(check("y ~ x + offset(log(t))", POISSON, **data))
    assert "exposure" not in words(check("y ~ x", x=x, t=t, y=np.log(t) + rng.normal(size=200) / 9))


def test_a_column_that_is_negative_or_explains_nothing_is_no_exposure(rng):
    t = rng.uniform(1, 20, 200)
    assert "exposure" not in words(check("y ~ 1", POISSON, t=np.append(-t[:2], t[2:]), y=rng.poisson(t)))
    t = rng.uniform(10, 11, 200)
    assert "omitted_column" not in check("y ~ 1", POISSON, t=t, y=np.rint(t + 3 * noise(200, np.log(t))).clip(0))


def test_an_exposure_of_counts_that_scatter_little_is_still_one(rng):
    t = rng.uniform(80, 100, 200)
    assert "exposure" in words(check("y ~ 1", POISSON, t=t, y=np.rint(t + 3 * noise(200))))


def test_people_counted_by_weights_can_be_overdispersed(rng):
    y, people = np.unique(rng.negative_binomial(2, 0.3, 400), return_counts=True)
    options = POISSON | {"weights": "people", "weight_kind": "frequency"}
    assert problems(check("y ~ 1", options, y=y, people=people)) == ["overdispersion"]


def test_replicates_of_a_factor_are_no_table_of_counts(rng):
    a, b, _ = cells(2, 3, 20)
    finding = check("y ~ a + b", POISSON, a=text(a), b=text(b), y=rng.negative_binomial(9, 0.3, 120))["overdispersion"]
    assert "family" in remedy(finding) and "table" not in finding.message


def test_a_table_that_scatters_too_little_lacks_no_interaction():
    a, b = cells(8, 8)
    finding = check("n ~ a + b", POISSON, a=text(a), b=text(b), n=np.rint(900 + 9 * noise(64)))["overdispersion"]
    assert "too wide" in finding.message


def test_counts_that_scatter_too_little_are_not_cleared_by_one_wide_error():
    x = np.append(np.linspace(-1, 1, 98), [-6, 6])
    y = np.rint(900 + np.append(10 * noise(98, x[:98]), [30, 30]))
    assert check("y ~ x", POISSON, x=x, y=y)["overdispersion"].verdict == "problem"


def test_the_dispersion_that_is_quoted_agrees_with_the_verdict():
    y = np.append(1_400, np.rint(900 + 15 * noise(99)))
    assert "is 0.2" in check("y ~ 1", POISSON, y=y)["overdispersion"].message


def test_a_table_whose_misfit_a_curve_takes_up_still_misfits(rng):
    a, b = cells(5, 6)
    n = rng.poisson(300 * np.exp((b - 2.5) ** 2 / 9))
    assert check("n ~ a + b", POISSON, a=text(a), b=b, n=n)["overdispersion"].verdict != "ok"


def test_an_association_gets_all_pairs_where_it_is_not_the_only_one(rng):
    a, b, c = cells(2, 8, 8)
    n = rng.poisson(300 * np.exp(rng.normal(size=(2, 8))[a, b] + rng.normal(size=(8, 8))[b, c] / 8))
    finding = check("n ~ a + b + c", POISSON, a=text(a), b=text(b), c=text(c), n=n)["linearity"]
    assert remedy(finding) == "n ~ a + b + c + a:b + a:c + b:c"


def test_proportions_get_no_negative_binomial(rng):
    x, n = rng.normal(size=300), np.tile([4, 4, 4, 300], 75)
    k = rng.binomial(n, expit(x / 5 + rng.normal(size=300) / 2))
    assert ways(check(TRIALS, BINOMIAL, x=x, n=n, k=k)["overdispersion"]) == [{"se": "hc3"}]


def test_a_far_count_with_no_exposure_may_be_left_out_and_gets_no_resistant_fit():
    x = np.append(3, np.linspace(-1, 1, 30))
    finding = check("y ~ x", POISSON, x=x, y=np.rint(np.append(128, 100 + 10 * noise(30, x[1:]))))["outliers"]
    assert ways(finding) == [{"exclude": [1]}]


def test_the_tail_of_counts_gets_no_resistant_fit(rng):
    x, y = rng.normal(size=100), rng.poisson(np.exp(2 + 1.2 * rng.normal(size=100)))
    assert "huber" not in words(check("y ~ x", {"family": "quasipoisson"}, x=x, y=y))


def test_a_wrong_count_has_no_studentized_residual_or_scatter_to_tell_of(rng):
    x = np.append(2, rng.normal(size=59))
    finding = check("y ~ x", {"family": "quasipoisson"}, x=x, y=np.append(300, rng.poisson(40, 59)))["outliers"]
    assert finding.rows == (1,) and "scatter is" not in finding.message


@seeds(1)
def test_sound_counts_have_neither_curves_nor_far_rows(rng):
    for mean, n in ((0.3, 200), (3, 30), (40, 15)):
        x = rng.normal(size=n)
        checks = check("y ~ x", POISSON, x=x, y=rng.poisson(mean * np.exp(x / 2)))
        assert checks["linearity"].verdict == "ok" and not checks["outliers"].rows


def test_counts_that_scatter_too_little_show_no_trifling_curve():
    x = np.linspace(-1, 1, 50)
    assert check("y ~ x", POISSON, x=x, y=np.rint(400 + 6 * x * x + noise(50)))["linearity"].verdict == "ok"


def test_rare_events_are_no_run_of_neighbours(rng):
    x = np.sort(rng.normal(size=300))
    assert check("y ~ x", BINOMIAL, x=x, y=rng.random(300) < expit(2 * x - 4))["independence"].verdict == "ok"


def test_rates_with_equal_exposures_are_no_table(rng):
    a, t = cells(5, 12)
    y = rng.negative_binomial(6, 6 / (6 + 30 * (t + 1)))
    assert "table" not in words(check("y ~ a + offset(log(t))", POISSON, a=text(a), t=t + 1, y=y))


def test_a_panel_of_counts_or_a_measured_predictor_is_no_table(rng):
    firm, year = cells(12, 8)
    data = {"firm": text(firm), "year": text(year), "x": rng.normal(size=96), "y": rng.poisson(20, 96)}
    assert "table" not in words(check("y ~ year | firm", POISSON, **data)) + words(
        check("y ~ x + year", POISSON, **data)
    )


def test_a_table_with_a_column_that_follows_from_another_is_still_one(rng):
    a, b = cells(6, 6)
    data = {"a": text(a), "b": text(b), "code": text(a + 9), "n": rng.poisson(50, 36)}
    assert "cells of a table" in check("n ~ a + code + b", POISSON, **data)["outliers"].message


def test_a_curve_in_counts_gets_no_logarithm_of_the_outcome(rng):
    x = rng.uniform(1, 9, 100)
    y = 1 + rng.poisson(np.exp(3 + 1.5 * np.log(x) + rng.normal(size=100) * x / 30))
    assert "log(y)" not in words(check("y ~ x", {"family": "quasipoisson"}, x=x, y=y))


@seeds(81)
def test_a_table_whose_rows_are_years_of_units_is_a_panel(rng):
    unit, year = cells(12, 20)
    y = rng.poisson(np.exp(6 + series(rng.normal(size=(12, 20)), 0.8).ravel() / 5))
    finding = check("y ~ unit + year", {"family": "quasipoisson"}, unit=text(unit), year=2000 + year, y=y)
    assert finding["independence"].columns == ("unit",)


def test_a_factor_that_sorts_the_counts_is_still_one_of_the_table(rng):
    a, b, c = cells(2, 3, 3)
    n = np.sort(rng.poisson(700 * np.exp(rng.normal(size=18) / 4)))
    assert "table of counts" in words(check("n ~ a + b + c", POISSON, a=text(a), b=text(b), c=text(c), n=n))
