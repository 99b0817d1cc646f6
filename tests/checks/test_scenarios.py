"""Tables with a known truth, on each of which one allowance of the checks decides the verdict.

Each scenario takes a generator, and says whether the checks got its table right. Its seeds are ones on which they
get it wrong with that allowance switched off. They measure no rate: benchmarks/verdicts.py does.
"""

import numpy as np
import pytest
from scipy.signal import lfilter

import linewise as lw


def check(formula, options=None, **data):
    return lw.fit(formula, data, **options or {}).check()


def problems(checks):
    return [finding.name for finding in checks.problems]


def text(codes):
    return np.char.add("g", codes.astype(str))


def series(values, correlation):
    return lfilter([1], [1, -correlation], values)


def numbers_that_restart_in_each_block(rng):
    recipe, batch = np.divmod(np.arange(180) // 6, 10)
    y = 3 * rng.normal(size=10)[batch] + 0.6 * rng.normal(size=30)[recipe * 10 + batch] + rng.normal(size=180)
    return check("y ~ recipe", recipe=text(recipe), batch=batch, y=y)["independence"].columns == ("batch", "recipe")


def a_pair_that_adds_nothing_to_its_columns(rng):
    subject, visit = np.divmod(np.arange(240) // 2, 4)
    y = rng.normal(size=30)[subject] + rng.normal(size=240)
    order = np.argsort(visit, kind="stable")
    data = {"subject": text(subject[order]), "visit": text(visit[order]), "y": y[order]}
    return check("y ~ visit", **data)["independence"].columns == ("subject",)


def groups_in_a_file_sorted_by_the_outcome(rng):
    site, x = np.arange(200) // 10, rng.normal(size=20)
    y = rng.normal(size=20)[site] + rng.normal(size=200) / 30
    order = np.argsort(y)
    return check("y ~ x", x=x[site][order], site=text(site[order]), y=y[order])["independence"].columns == ("site",)


def a_curve_in_a_file_sorted_by_the_outcome(rng):
    x = rng.normal(size=200)
    y = x + 0.35 * x * x + rng.normal(size=200)
    return problems(check("y ~ x", x=x[np.argsort(y)], y=np.sort(y))) == ["linearity"]


def clusters_inside_regions_that_differ(rng):
    site, z = np.arange(400) // 10, rng.normal(size=(2, 10))
    data = {"x": z[0][site // 4], "site": site, "region": text(site // 4), "y": z[1][site // 4] + rng.normal(size=400)}
    return check("y ~ x", {"cluster": "site"}, **data)["independence"].columns == ("region",)


def a_file_sorted_by_the_spread(rng):
    x = np.linspace(0, 1, 300)
    return check("y ~ x", x=x, y=rng.normal(size=300) * np.exp(6 * x))["independence"].verdict == "ok"


def a_small_remote_group_among_few_rows(rng):
    x, e = rng.normal(size=(2, 40))
    x[:4], e[:4] = 7 + x[:4] / 9, e[:4] / 3 - 6
    return sorted(check("y ~ x", x=x, y=x + e)["outliers"].rows) == [1, 2, 3, 4]


def a_long_tail_among_few_rows(rng):
    return "outliers" not in problems(check("y ~ x", x=rng.normal(size=40), y=rng.lognormal(size=40) - 3))


def wrong_rows_that_share_a_rare_code(rng):
    rows = np.arange(200)
    y = rng.normal(size=200) + 15 * (rows < 2)
    finding = check("y ~ x + rare", x=rng.normal(size=200), rare=(rows < 10) * 1, y=y)["outliers"]
    return sorted(finding.rows) == [1, 2] and "stands apart" not in finding.message


def a_remote_group_that_a_long_tail_could_hide(rng):
    x, e = rng.normal(size=(2, 60))
    x[:3], e[:3] = 6 + x[:3] / 3, e[:3] - 7
    return problems(check("y ~ x", x=x, y=x + e))[-1:] == ["outliers"]


def a_funnel_is_no_curve(rng):
    x = rng.exponential(size=200)
    return problems(check("y ~ x", x=x, y=x + rng.normal(size=200) * (0.2 + x * x))) == ["equal_variance"]


def groups_make_no_curve_or_spread(rng):
    site, z = np.arange(240) // 20, rng.normal(size=(2, 12))
    checks = check("y ~ x", x=z[0][site], site=text(site), y=z[1][site] + rng.normal(size=240) / 3)
    return problems(checks) == ["independence"] and checks["outliers"].verdict != "unknown"


def a_far_group_is_no_outlier(rng):
    site, z = np.arange(240) // 6, rng.normal(size=(2, 40))
    z[:, 0] = 1.8, 5.5
    checks = check("y ~ x", x=z[0][site], site=text(site), y=z[1][site] + rng.normal(size=240) / 3)
    return problems(checks) == ["independence"] and checks["outliers"].verdict != "unknown"


def a_series_makes_no_curve(rng):
    x, y = series(rng.normal(size=(2, 150)), 0.85)
    return problems(check("y ~ x", {"order": True}, x=x, y=y)) == ["independence"]


def a_stationary_series_does_not_wander(rng):
    x, y = series(rng.normal(size=(2, 60)), 0.6)
    return "hac" in str(check("y ~ x", {"order": True}, x=x, y=y)["independence"].remedy)


def a_curve_along_a_sorted_predictor_in_an_untimed_series(rng):
    x = np.sort(rng.uniform(-2, 2, 150))
    return problems(check("y ~ x", x=x, y=0.7 * x * x + series(rng.normal(size=150), 0.7))) == ["linearity"]


def a_wavy_curve_among_few_rows(rng):
    x = rng.uniform(-2, 2, 24)
    return problems(check("y ~ x", x=x, y=x**3 + rng.normal(size=24) / 2)) == ["linearity"]


def a_skewed_outcome_shows_its_curve(rng):
    x, e = rng.normal(size=(2, 25))
    return str(check("y ~ x", x=x, y=np.exp(1.3 * x + e / 2))["linearity"].remedy) == 'formula="log(y) ~ x"'


def a_skewed_outcome_shows_its_spread(rng):
    x, e = rng.normal(size=(2, 50))
    return check("y ~ x", x=x, y=np.exp(0.5 * x + e))["equal_variance"].verdict in ("minor", "problem")


def large_counts_show_any_miss(rng):
    x = rng.normal(size=100)
    y = rng.poisson(np.exp(12 + x / 3 + x * x / 100))
    return check("y ~ x", {"family": "poisson"}, x=x, y=y)["linearity"].verdict == "minor"


def the_outcome_on_another_scale_is_no_omitted_column(rng):
    x, e = rng.normal(size=(2, 200))
    return "omitted_column" not in check("y ~ x", x=x, y=x + e, raw=np.exp(x + e))


def mild_serial_correlation_is_minor_only_if_the_refit_agrees(rng):
    x, y = series(rng.normal(size=(2, 300)), 0.33)
    model = lw.fit("y ~ x", {"x": x, "y": y}, order=True)
    ratio = model.refit(se="hac").coefficients["std_error"][1] / model.coefficients["std_error"][1]
    return ratio > 1.15 and problems(model.check()) == ["independence"]


def a_second_grouping_does_not_replace_wider_clusters(rng):
    firm, day = np.divmod(np.arange(400), 20)
    z = rng.normal(size=(3, 20))
    data = {"x": z[0][firm], "firm": firm, "day": text(day), "y": z[1][firm] + z[2][day] + rng.normal(size=400)}
    return check("y ~ x", {"cluster": "firm"}, **data)["independence"].verdict == "minor"


def unequal_spread_is_no_heavy_tail(rng):
    x = rng.uniform(0, 1, 400)
    return check("y ~ x", x=x, y=rng.normal(size=400) * (0.1 + x))["normality"].verdict == "ok"


def a_heavy_tail_does_not_triple_the_scatter(rng):
    y = rng.standard_t(1.5, 400)
    return "outliers" not in problems(check("y ~ 1", y=np.clip(y, -40, 40)))


def near_copies_with_wild_estimates(rng):
    x, z, e = rng.normal(size=(3, 100))
    return problems(check("y ~ a + b", a=x, b=x + z / 30, y=x + z / 4 + e)) == ["collinearity"]


def a_narrow_outcome_gets_no_logarithm(rng):
    x = rng.uniform(0, 1, 200)
    y = np.exp(5 + 0.35 * x + rng.normal(size=200) / 100)
    return str(check("y ~ x", x=x - 0.5, y=y + 1e-9)["linearity"].remedy) == 'formula="y ~ x + I(x^2)"'


def a_remedy_follows_the_whole_curve(rng):
    x = rng.uniform(1, 4, 20)
    return str(check("y ~ x", x=x, y=-3 * (x - 3.6) ** 2 + rng.normal(size=20))["linearity"].remedy).endswith('^2)"')


def a_wrong_row_where_the_scatter_is_no_trend(rng):
    x, e = rng.normal(size=(2, 120))
    e[x.argsort()[-12]] = 9
    return problems(check("y ~ x", x=x, y=e)) == ["outliers"]


def a_wrong_row_among_many_predictors_is_no_remote_group(rng):
    data = {f"x{at}": rng.normal(size=40) for at in range(12)}
    finding = check("y ~ .", y=rng.normal(size=40) + 40 * (np.arange(40) < 2), **data)["outliers"]
    return sorted(finding.rows) == [1, 2] and "stands apart" not in finding.message


def a_curve_through_the_noisiest_rows(rng):
    x = rng.exponential(size=100)
    return "linearity" not in problems(check("y ~ x", x=x, y=x + rng.normal(size=100) * (0.1 + x)))


def a_remote_row_that_bends_the_fit(rng):
    x, e = rng.normal(size=(2, 30))
    x[0], e[0] = 3.6, 4.5
    checks = check("y ~ x", x=x, y=x + e)
    return problems(checks) == ["outliers"] and checks["outliers"].rows == (1,)


def a_logarithm_near_zero_among_few_rows(rng):
    x = np.exp(rng.normal(0, 2, 20))
    return "linearity" in problems(check("y ~ x", x=x, y=np.log(x) + rng.normal(size=20)))


def many_remote_rows_get_no_resistant_fit(rng):
    x, e = rng.normal(size=(2, 200))
    x[:8], e[:8] = 4 + x[:8] / 3, 14 * (-1) ** np.arange(8) + x[:8]
    finding = check("y ~ x", x=x, y=x + e)["outliers"]
    return finding.verdict in ("problem", "unknown") and "huber" not in str(finding.ways)


def a_step_makes_rows_influential(rng):
    x = np.append(np.linspace(0, 3, 39), 5)
    checks = check("y ~ x", x=x, y=8 * (x > 1) + rng.normal(size=40))
    return problems(checks) == ["linearity"] and not checks.questions


def a_power_law_loses_no_row(rng):
    x = np.exp(rng.normal(0, 1.5, 25))
    return "outliers" not in problems(check("y ~ x", x=x, y=x * np.exp(rng.normal(size=25) / 2)))


def heavy_tails_in_fifty_rows(rng):
    return "outliers" not in problems(check("y ~ x", x=rng.normal(size=50), y=rng.standard_t(2.5, 50)))


def a_masked_group_is_found_whole(rng):
    x, e = rng.normal(size=(2, 80))
    x[:6], e[:6] = 4.5 + x[:6] / 2, e[:6] - 5
    return sorted(check("y ~ x", x=x, y=x + e)["outliers"].rows) == [1, 2, 3, 4, 5, 6]


def a_few_ordered_groups_with_drift_inside(rng):
    site = np.arange(120) // 10
    y = rng.normal(size=12)[site] * 2 + series(rng.normal(size=(12, 10)), 0.8).ravel()
    return check("y ~ x", x=rng.normal(size=12)[site], site=text(site), y=y)["independence"].columns == ("site",)


SEEDS = {
    numbers_that_restart_in_each_block: [0],
    a_pair_that_adds_nothing_to_its_columns: [0],
    groups_in_a_file_sorted_by_the_outcome: [3],
    a_curve_in_a_file_sorted_by_the_outcome: [0],
    clusters_inside_regions_that_differ: [0],
    a_file_sorted_by_the_spread: [1],
    a_small_remote_group_among_few_rows: [10],
    a_long_tail_among_few_rows: [6],
    wrong_rows_that_share_a_rare_code: [3],
    a_remote_group_that_a_long_tail_could_hide: [14],
    a_funnel_is_no_curve: [2],
    groups_make_no_curve_or_spread: [0, 3],
    a_far_group_is_no_outlier: [3],
    a_series_makes_no_curve: [6],
    a_stationary_series_does_not_wander: [6],
    a_curve_along_a_sorted_predictor_in_an_untimed_series: [3],
    a_wavy_curve_among_few_rows: [0],
    a_skewed_outcome_shows_its_curve: [3],
    a_skewed_outcome_shows_its_spread: [4],
    large_counts_show_any_miss: [0],
    the_outcome_on_another_scale_is_no_omitted_column: [6],
    mild_serial_correlation_is_minor_only_if_the_refit_agrees: [4],
    a_second_grouping_does_not_replace_wider_clusters: [0],
    unequal_spread_is_no_heavy_tail: [0],
    a_heavy_tail_does_not_triple_the_scatter: [13],
    near_copies_with_wild_estimates: [0],
    a_narrow_outcome_gets_no_logarithm: [0],
    a_remedy_follows_the_whole_curve: [2],
    a_wrong_row_where_the_scatter_is_no_trend: [4],
    a_wrong_row_among_many_predictors_is_no_remote_group: [3],
    a_curve_through_the_noisiest_rows: [9],
    a_remote_row_that_bends_the_fit: [35],
    a_logarithm_near_zero_among_few_rows: [0],
    many_remote_rows_get_no_resistant_fit: [0],
    a_step_makes_rows_influential: [0],
    a_power_law_loses_no_row: [3],
    heavy_tails_in_fifty_rows: [2],
    a_masked_group_is_found_whole: [1],
    a_few_ordered_groups_with_drift_inside: [47],
}


@pytest.mark.parametrize(
    ("scenario", "seed"), [(scenario, seed) for scenario, seeds in SEEDS.items() for seed in seeds]
)
def test_the_checks_get_it_right(scenario, seed):
    assert scenario(np.random.default_rng(seed))
