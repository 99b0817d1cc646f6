"""Tables with a known truth, on each of which one fault could be taken for another.

A scenario's seeds are ones on which the checks go wrong with some allowance switched off. They measure no rate:
benchmarks/verdicts.py does.
"""

import numpy as np
from built import check, problems, seeds, series, text, words

import linewise as lw


def test_numbers_that_restart_in_each_block(rng):
    recipe, batch = np.divmod(np.arange(180) // 6, 10)
    y = 3 * rng.normal(size=10)[batch] + 0.6 * rng.normal(size=30)[recipe * 10 + batch] + rng.normal(size=180)
    assert check("y ~ recipe", recipe=text(recipe), batch=batch, y=y)["independence"].columns == ("batch", "recipe")


def test_a_pair_that_adds_nothing_to_its_columns(rng):
    subject, visit = np.divmod(np.arange(240) // 2, 4)
    y = rng.normal(size=30)[subject] + rng.normal(size=240)
    order = np.argsort(visit, kind="stable")
    data = {"subject": text(subject[order]), "visit": text(visit[order]), "y": y[order]}
    assert check("y ~ visit", **data)["independence"].columns == ("subject",)


@seeds(3)
def test_groups_in_a_file_sorted_by_the_outcome(rng):
    site, x = np.arange(200) // 10, rng.normal(size=20)
    y = rng.normal(size=20)[site] + rng.normal(size=200) / 30
    order = np.argsort(y)
    assert check("y ~ x", x=x[site][order], site=text(site[order]), y=y[order])["independence"].columns == ("site",)


def test_a_curve_in_a_file_sorted_by_the_outcome(rng):
    x = rng.normal(size=200)
    y = x + 0.35 * x * x + rng.normal(size=200)
    assert problems(check("y ~ x", x=x[np.argsort(y)], y=np.sort(y))) == ["linearity"]


def test_clusters_inside_regions_that_differ(rng):
    site, z = np.arange(400) // 10, rng.normal(size=(2, 10))
    data = {"x": z[0][site // 4], "site": site, "region": text(site // 4), "y": z[1][site // 4] + rng.normal(size=400)}
    assert check("y ~ x", {"cluster": "site"}, **data)["independence"].columns == ("region",)


@seeds(1)
def test_a_file_sorted_by_the_spread(rng):
    x = np.linspace(0, 1, 300)
    assert check("y ~ x", x=x, y=rng.normal(size=300) * np.exp(6 * x))["independence"].verdict == "ok"


@seeds(10)
def test_a_small_remote_group_among_few_rows(rng):
    x, e = rng.normal(size=(2, 40))
    x[:4], e[:4] = 7 + x[:4] / 9, e[:4] / 3 - 6
    assert sorted(check("y ~ x", x=x, y=x + e)["outliers"].rows) == [1, 2, 3, 4]


@seeds(6)
def test_a_long_tail_among_few_rows(rng):
    assert "outliers" not in problems(check("y ~ x", x=rng.normal(size=40), y=rng.lognormal(size=40) - 3))


@seeds(3)
def test_wrong_rows_that_share_a_rare_code(rng):
    rows = np.arange(200)
    y = rng.normal(size=200) + 15 * (rows < 2)
    finding = check("y ~ x + rare", x=rng.normal(size=200), rare=(rows < 10) * 1, y=y)["outliers"]
    assert sorted(finding.rows) == [1, 2] and "stands apart" not in finding.message


@seeds(14)
def test_a_remote_group_that_a_long_tail_could_hide(rng):
    x, e = rng.normal(size=(2, 60))
    x[:3], e[:3] = 6 + x[:3] / 3, e[:3] - 7
    assert problems(check("y ~ x", x=x, y=x + e))[-1:] == ["outliers"]


@seeds(2, 251)
def test_a_funnel_is_no_curve(rng):
    x = rng.exponential(size=200)
    assert problems(check("y ~ x", x=x, y=x + rng.normal(size=200) * (0.2 + x * x))) == ["equal_variance"]


@seeds(0, 3)
def test_groups_make_no_curve_or_spread(rng):
    site, z = np.arange(240) // 20, rng.normal(size=(2, 12))
    checks = check("y ~ x", x=z[0][site], site=text(site), y=z[1][site] + rng.normal(size=240) / 3)
    assert problems(checks) == ["independence"] and checks["outliers"].verdict != "unknown"


@seeds(3)
def test_a_far_group_is_no_outlier(rng):
    site, z = np.arange(240) // 6, rng.normal(size=(2, 40))
    z[:, 0] = 1.8, 5.5
    checks = check("y ~ x", x=z[0][site], site=text(site), y=z[1][site] + rng.normal(size=240) / 3)
    assert problems(checks) == ["independence"] and checks["outliers"].verdict != "unknown"


@seeds(6)
def test_a_series_makes_no_curve(rng):
    x, y = series(rng.normal(size=(2, 150)), 0.85)
    assert problems(check("y ~ x", {"order": True}, x=x, y=y)) == ["independence"]


@seeds(6)
def test_a_stationary_series_does_not_wander(rng):
    x, y = series(rng.normal(size=(2, 60)), 0.6)
    assert "hac" in words(check("y ~ x", {"order": True}, x=x, y=y)["independence"].remedy)


@seeds(3)
def test_a_curve_along_a_sorted_predictor_in_an_untimed_series(rng):
    x = np.sort(rng.uniform(-2, 2, 150))
    assert problems(check("y ~ x", x=x, y=0.7 * x * x + series(rng.normal(size=150), 0.7))) == ["linearity"]


def test_a_wavy_curve_among_few_rows(rng):
    x = rng.uniform(-2, 2, 24)
    assert problems(check("y ~ x", x=x, y=x**3 + rng.normal(size=24) / 2)) == ["linearity"]


@seeds(3, 39)
def test_a_skewed_outcome_shows_its_curve(rng):
    x, e = rng.normal(size=(2, 25))
    assert str(check("y ~ x", x=x, y=np.exp(1.3 * x + e / 2))["linearity"].remedy) == 'formula="log(y) ~ x"'


@seeds(4)
def test_a_skewed_outcome_shows_its_spread(rng):
    x, e = rng.normal(size=(2, 50))
    assert check("y ~ x", x=x, y=np.exp(0.5 * x + e))["equal_variance"].verdict in ("minor", "problem")


def test_large_counts_show_any_miss(rng):
    x = rng.normal(size=100)
    y = rng.poisson(np.exp(12 + x / 3 + x * x / 100))
    assert check("y ~ x", {"family": "poisson"}, x=x, y=y)["linearity"].verdict == "minor"


@seeds(6)
def test_the_outcome_on_another_scale_is_no_omitted_column(rng):
    x, e = rng.normal(size=(2, 200))
    assert "omitted_column" not in check("y ~ x", x=x, y=x + e, raw=np.exp(x + e))


@seeds(4)
def test_mild_serial_correlation_is_minor_only_if_the_refit_agrees(rng):
    x, y = series(rng.normal(size=(2, 300)), 0.33)
    model = lw.fit("y ~ x", {"x": x, "y": y}, order=True)
    ratio = model.refit(se="hac").coefficients["std_error"][1] / model.coefficients["std_error"][1]
    assert ratio > 1.15 and problems(model.check()) == ["independence"]


def test_a_second_grouping_does_not_replace_wider_clusters(rng):
    firm, day = np.divmod(np.arange(400), 20)
    z = rng.normal(size=(3, 20))
    data = {"x": z[0][firm], "firm": firm, "day": text(day), "y": z[1][firm] + z[2][day] + rng.normal(size=400)}
    assert check("y ~ x", {"cluster": "firm"}, **data)["independence"].verdict == "minor"


def test_unequal_spread_is_no_heavy_tail(rng):
    x = rng.uniform(0, 1, 400)
    assert check("y ~ x", x=x, y=rng.normal(size=400) * (0.1 + x))["normality"].verdict == "ok"


@seeds(13)
def test_a_heavy_tail_does_not_triple_the_scatter(rng):
    y = rng.standard_t(1.5, 400)
    assert "outliers" not in problems(check("y ~ 1", y=np.clip(y, -40, 40)))


def test_near_copies_with_wild_estimates(rng):
    x, z, e = rng.normal(size=(3, 100))
    assert problems(check("y ~ a + b", a=x, b=x + z / 30, y=x + z / 4 + e)) == ["collinearity"]


def test_a_narrow_outcome_gets_no_logarithm(rng):
    x = rng.uniform(0, 1, 200)
    y = np.exp(5 + 0.35 * x + rng.normal(size=200) / 100)
    assert str(check("y ~ x", x=x - 0.5, y=y + 1e-9)["linearity"].remedy) == 'formula="y ~ x + I(x^2)"'


@seeds(2)
def test_a_remedy_follows_the_whole_curve(rng):
    x = rng.uniform(1, 4, 20)
    assert str(check("y ~ x", x=x, y=-3 * (x - 3.6) ** 2 + rng.normal(size=20))["linearity"].remedy).endswith('^2)"')


@seeds(4)
def test_a_wrong_row_where_the_scatter_is_no_trend(rng):
    x, e = rng.normal(size=(2, 120))
    e[x.argsort()[-12]] = 9
    assert problems(check("y ~ x", x=x, y=e)) == ["outliers"]


@seeds(3)
def test_a_wrong_row_among_many_predictors_is_no_remote_group(rng):
    data = {f"x{at}": rng.normal(size=40) for at in range(12)}
    finding = check("y ~ .", y=rng.normal(size=40) + 40 * (np.arange(40) < 2), **data)["outliers"]
    assert sorted(finding.rows) == [1, 2] and "stands apart" not in finding.message


@seeds(9)
def test_a_curve_through_the_noisiest_rows(rng):
    x = rng.exponential(size=100)
    assert "linearity" not in problems(check("y ~ x", x=x, y=x + rng.normal(size=100) * (0.1 + x)))


@seeds(35)
def test_a_remote_row_that_bends_the_fit(rng):
    x, e = rng.normal(size=(2, 30))
    x[0], e[0] = 3.6, 4.5
    checks = check("y ~ x", x=x, y=x + e)
    assert problems(checks) == ["outliers"] and checks["outliers"].rows == (1,)


def test_a_logarithm_near_zero_among_few_rows(rng):
    x = np.exp(rng.normal(0, 2, 20))
    assert "linearity" in problems(check("y ~ x", x=x, y=np.log(x) + rng.normal(size=20)))


def test_many_remote_rows_get_no_resistant_fit(rng):
    x, e = rng.normal(size=(2, 200))
    x[:8], e[:8] = 4 + x[:8] / 3, 14 * (-1) ** np.arange(8) + x[:8]
    finding = check("y ~ x", x=x, y=x + e)["outliers"]
    assert finding.verdict in ("problem", "unknown") and "huber" not in str(finding.ways)


def test_a_step_makes_rows_influential(rng):
    x = np.append(np.linspace(0, 3, 39), 5)
    checks = check("y ~ x", x=x, y=8 * (x > 1) + rng.normal(size=40))
    assert problems(checks) == ["linearity"] and not checks.questions


@seeds(3)
def test_a_power_law_loses_no_row(rng):
    x = np.exp(rng.normal(0, 1.5, 25))
    assert "outliers" not in problems(check("y ~ x", x=x, y=x * np.exp(rng.normal(size=25) / 2)))


@seeds(2)
def test_heavy_tails_in_fifty_rows(rng):
    assert "outliers" not in problems(check("y ~ x", x=rng.normal(size=50), y=rng.standard_t(2.5, 50)))


@seeds(1)
def test_a_masked_group_is_found_whole(rng):
    x, e = rng.normal(size=(2, 80))
    x[:6], e[:6] = 4.5 + x[:6] / 2, e[:6] - 5
    assert sorted(check("y ~ x", x=x, y=x + e)["outliers"].rows) == [1, 2, 3, 4, 5, 6]


@seeds(47)
def test_a_few_ordered_groups_with_drift_inside(rng):
    site = np.arange(120) // 10
    y = rng.normal(size=12)[site] * 2 + series(rng.normal(size=(12, 10)), 0.8).ravel()
    assert check("y ~ x", x=rng.normal(size=12)[site], site=text(site), y=y)["independence"].columns == ("site",)
