"""A verdict must not hang on how the model was written or fitted: its basis, method, weights, lags or size."""

import numpy as np
import pandas as pd
import pytest
from built import cells, check, problems, remedy, seeds, series, text, ways

import linewise as lw


def slope(formula, data, term="x", **options):
    return lw.fit(formula, data, **options).coefficients.set_index("term")["estimate"][term]


JUMPS = ["I(x >= 0)", "factor(x >= 0)", "ifelse(x >= 0, 1, 0)"]


@pytest.mark.parametrize("jump", JUMPS)
def test_a_spline_keeps_the_jump_at_a_cutoff(rng, jump):
    x = rng.uniform(-1, 1, 600)
    y = np.sin(5 * x) + (x >= 0) + 0.3 * rng.normal(size=600)
    offered = remedy(check(f"y ~ x + {jump}", x=x, y=y)["linearity"])
    assert "ns(x" in offered and jump in offered


@pytest.mark.parametrize("jump", JUMPS)
def test_a_slight_curve_that_makes_a_jump_is_a_problem(rng, jump):
    x = rng.uniform(-1, 1, 6000)
    finding = check(f"y ~ x + {jump}", x=x, y=1.5 * x**3 + rng.normal(size=6000))["linearity"]
    assert finding.verdict == "problem" and f"of {jump}" in finding.message and "moves from -0." in finding.message


def test_comparing_within_groups_keeps_the_groups_that_cross_them(rng):
    person, year = cells(80, 12)
    own, common = rng.normal(size=80)[person], rng.normal(size=12)[year]
    x = own + common + rng.normal(size=960) / 3
    data = pd.DataFrame({"x": x, "y": x + 2 * own + 2 * common + rng.normal(size=960), "person": person, "year": year})
    finding = lw.fit("y ~ x + (1 | person) + (1 | year)", data).check()["group_effects"]
    assert slope(remedy(finding), data) == pytest.approx(slope("y ~ x + factor(person) + factor(year)", data))


def test_comparing_within_groups_allows_for_their_own_slopes(rng):
    g, _ = cells(60, 6)
    level = rng.normal(size=60)[g]
    x = 2 * level + rng.normal(size=360)
    y = (1 + rng.normal(size=60)[g] / 3) * x + 3 * level + 2 * rng.normal(size=360)
    assert remedy(check("y ~ x + (x | g)", x=x, y=y, g=g)["group_effects"]) == {"formula": "y ~ x | g", "cluster": "g"}


@pytest.mark.parametrize("options", [{"method": "huber"}, {"method": "quantile"}, {"select": "aic"}])
def test_rows_lost_by_their_outcome_are_a_problem_where_nothing_can_be_imputed(rng, options):
    x = rng.normal(size=1000)
    y = x + 2 * rng.normal(size=1000)
    assert "missing_values" in problems(check("y ~ x", options, x=np.where(y < -0.5, np.nan, x), y=y))


def test_lost_rows_count_by_their_frequencies(rng):
    x = rng.normal(size=100)
    y = x + rng.normal(size=100)
    is_lost = y >= np.sort(y)[-4]
    data = {"x": np.where(is_lost, np.nan, x), "y": y, "n": np.where(is_lost, 24, 1)}
    finding = check("y ~ x", {"weights": "n", "weight_kind": "frequency"}, **data)["missing_values"]
    assert finding.verdict == "problem" and finding.message.startswith("4 rows (50% of the observations)")


def test_a_lag_does_not_hide_two_random_walks(rng):
    x, y = rng.normal(size=(2, 150)).cumsum(axis=1)
    finding = check("y ~ x + lag(x)", {"order": True}, x=x, y=y)["independence"]
    assert finding.verdict == "problem" and ways(finding)[0]["difference"]


@seeds(1)
@pytest.mark.parametrize("term", ["scale(x)", "poly(x, 1)"])
def test_a_row_is_judged_alike_in_any_basis(rng, term):
    x = rng.normal(size=300)
    y = 20 * x + rng.normal(size=300)
    x[5], y[5] = 2.2, 49
    assert [check(f"y ~ {right}", x=x, y=y)["outliers"].verdict for right in ("x", term)] == ["minor", "minor"]


def test_a_quantile_fit_names_the_remote_row_that_it_follows(rng):
    x = rng.normal(size=60)
    y = x + rng.normal(size=60) / 2
    assert "outliers" not in [finding.name for finding in check("y ~ x", {"method": "quantile"}, x=x, y=y)]
    x[5] = 60
    finding = check("y ~ x", {"method": "quantile"}, x=x, y=y)["outliers"]
    assert (finding.verdict, remedy(finding)) == ("problem", {"exclude": [6]})


def test_a_logarithm_is_never_forced_through_zero(rng):
    x = rng.uniform(1, 20, 200)
    checks = check("y ~ 0 + x", x=x, y=x * np.exp(0.4 * rng.normal(size=200)))
    assert remedy(checks["equal_variance"]) == "log(y) ~ log(x)"


def test_a_factor_is_not_blamed_for_a_missing_intercept(rng):
    x, g = np.repeat(rng.uniform(5, 15, 60), 2), np.tile([0, 1], 60)
    order = rng.permutation(120)
    checks = check("y ~ 0 + x", x=x[order], y=(9 + 0.7 * x + 1.5 * g + rng.normal(size=120))[order], g=text(g[order]))
    assert remedy(checks["linearity"]) == "y ~ x" and "omitted_column" not in [finding.name for finding in checks]


def test_a_measurement_with_heaps_names_no_clusters(rng):
    weeks = rng.choice(np.r_[np.arange(53), np.repeat([0, 26, 40, 48, 52], [110, 15, 25, 20, 50])], 6000)
    x = (weeks > 0) + rng.normal(size=6000)
    y = 30 * (weeks > 0) + 8 * rng.normal(size=53)[weeks] + 8 * rng.normal(size=6000)
    assert "independence" not in problems(check("y ~ x", x=x, y=y, weeks=weeks))


def test_no_other_method_is_said_to_mend_weak_instruments(rng):
    z, u, e = rng.normal(size=(3, 300))
    checks = check("y ~ 1 | d ~ z", z=z, d=0.03 * z + u, y=u + e)
    assert "none of these methods mends the problem with" in checks.sensitivity.sentence


def test_a_shared_trend_is_measured_along_the_years(rng):
    year = np.r_[1900:1920, 1960:1985]
    x, y = (year - 1900) / 10 + 0.8 * rng.normal(size=(2, 45))
    data = pd.DataFrame({"x": x, "y": y, "year": year})
    message = lw.fit("y ~ x", data).check()["independence"].message
    quoted = message.partition(" to ")[2].partition(",")[0]
    assert float(quoted) == pytest.approx(slope("y ~ x + year", data), abs=0.006)


def test_many_rows_do_not_hide_that_groups_and_their_rows_disagree(rng):
    g = np.arange(30_000) // 10
    level = rng.normal(size=3000)[g]
    x = level + rng.normal(size=30_000)
    checks = check("y ~ x", {"cluster": "id"}, x=x, y=x + 3 * level + rng.normal(size=30_000), id=g)
    assert checks["omitted_column"].question == "Should each id be compared only with itself?"


def test_many_groups_that_hold_the_clusters_become_the_clusters(rng):
    state, district, _ = cells(40, 5, 4)
    x = rng.normal(size=800)
    y = (1 + rng.normal(size=40)[state]) * x + 2 * rng.normal(size=40)[state] + rng.normal(size=800)
    x += rng.normal(size=40)[state]
    checks = check("y ~ x", {"cluster": "id"}, x=x, y=y, id=5 * state + district, state=text(state))
    assert remedy(checks["independence"]) == {"cluster": "state"}


def test_among_many_rows_the_far_ones_that_are_named_stand_for_more(rng):
    x = rng.normal(size=60_000)
    y = x + rng.normal(size=60_000)
    y[::120] += 50 + 20 * x[::120]
    assert "Without these and the other rows like them" in check("y ~ x", x=x, y=y)["outliers"].message


def test_wafers_that_are_numbered_within_their_lots_are_found(rng):
    lot, wafer, _ = cells(8, 3, 3)
    y = 3 * rng.normal(size=8)[lot] + 2 * rng.normal(size=(8, 3))[lot, wafer] + rng.normal(size=72)
    finding = check("y ~ (1 | lot)", y=y, lot=lot, wafer=wafer)["independence"]
    assert remedy(finding) == "y ~ (1 | lot) + (1 | lot:wafer)"


def test_one_wrong_value_in_a_differenced_fit_is_no_drift(rng):
    x = rng.normal(size=200)
    y = x + rng.normal(size=200)
    x[100], y[100] = 6, -12
    finding = check("y ~ x", {"difference": True}, x=x + 5, y=y)["outliers"]
    assert finding.verdict == "problem" and f"the change in x = {x[100] - x[99]:.6g}" in finding.message


def test_a_row_is_named_by_all_levels_of_its_index(rng):
    x = rng.normal(size=60)
    data = pd.DataFrame({"x": x, "y": x + rng.normal(size=60)}, pd.MultiIndex.from_product([["a", "b"], range(30)]))
    data.iloc[40, 1] = 40
    assert "Row 41 (index b, 10)" in lw.fit("y ~ x", data).check()["outliers"].message


def test_a_count_of_the_months_is_no_trend_that_the_years_would_explain(rng):
    t = np.arange(156)
    y = series(rng.normal(size=156), 0.6) - t // 12 / 2
    finding = check("y ~ t", y=y, t=t, year=2000 + t // 12, month=t % 12 + 1)["independence"]
    assert finding.verdict == "problem" and remedy(finding)["se"] == "hac" and "formula" not in remedy(finding)


def test_slopes_on_both_sides_of_a_cutoff_are_bent_so_that_the_jump_keeps_its_meaning(rng):
    x = rng.uniform(-1, 1, 3000)
    model = lw.fit("y ~ x * I(x >= 0)", {"x": x, "y": x + 1.2 * x**3 + 0.2 * (x >= 0) + 0.6 * rng.normal(size=3000)})
    jump = model.refit(model.check()["linearity"].remedy).coefficients
    assert jump["estimate"][list(jump["term"]).index("I(x >= 0)[True]")] == pytest.approx(0.2, abs=0.2)


def test_a_stored_square_is_part_of_its_curve(rng):
    x = rng.uniform(0, 3, 3000)
    y = x + x * x / 2 + 0.4 * (x - 1.5) ** 3 + rng.normal(size=3000)
    assert check("y ~ x + x2", x=x, x2=x * x, y=y)["linearity"].verdict == "minor"


def test_stored_indicators_need_no_intercept_beside_a_logarithm(rng):
    x, a = rng.uniform(1, 20, 200), rng.integers(0, 2, 200)
    checks = check("y ~ 0 + a + b + x", x=x, a=a, b=1 - a, y=np.exp(0.15 * x + a / 2 + 0.3 * rng.normal(size=200)))
    assert remedy(checks[problems(checks)[0]]) == "log(y) ~ 0 + a + b + x"


def test_a_slight_missing_intercept_does_not_hide_a_factor(rng):
    x = rng.uniform(1, 10, 400)
    g = rng.random(400) < x / 11
    assert "omitted_column" in problems(check("y ~ 0 + x", x=x, g=g, y=1 + 2 * x + 3 * g + rng.normal(size=400) / 2))


def test_numbered_sites_are_groups_though_one_is_large(rng):
    site = rng.permutation(np.r_[np.zeros(220, int), rng.integers(1, 40, 780)])
    x, e = rng.normal(size=(2, 40))[:, site]
    assert remedy(check("y ~ x", x=x, y=e + rng.normal(size=1000), site=site)["independence"]) == {"cluster": "site"}


@seeds(0, 1, 2)
@pytest.mark.parametrize("is_packed", [True, False])
def test_a_shared_trend_shows_however_the_months_are_written(rng, is_packed):
    year, month = cells(3, 12) + np.array([[2000], [1]])
    x, y = np.arange(36) / 3 + rng.normal(size=(2, 36)) * [[1], [0.5]]
    times = {"when": 100 * year + month} if is_packed else {"year": year, "month": month}
    finding = check("y ~ x", x=x, y=y, **times)["independence"]
    assert "mostly the shared trend" in finding.message and "when" not in str(remedy(finding))


def test_a_large_panel_may_be_sorted_by_year(rng):
    year, firm = cells(20, 2000)
    x, e = rng.normal(size=(2, 2000))[:, firm] + rng.normal(size=(2, 40_000))
    assert remedy(check("y ~ x", x=x, y=e, year=1990 + year, firm=firm)["independence"]) == {"cluster": "firm"}


@pytest.mark.parametrize(("count", "wrong"), [(200, 6), (30_000, 1)])
def test_remote_rows_make_no_curve_in_a_quantile_fit(rng, count, wrong):
    x = rng.normal(size=count)
    y = 2 * x + rng.normal(size=count)
    x[:wrong] = rng.uniform(0.3, 0.6, wrong) * count * 3
    checks = check("y ~ x", {"method": "quantile"}, x=x, y=y)
    assert problems(checks) == ["outliers"] and remedy(checks["outliers"]) == {"exclude": list(range(1, wrong + 1))}


@seeds(5)
def test_lines_that_fan_out_are_offered_their_interaction(rng):
    g, x = np.repeat(np.arange(30), 8), rng.uniform(1, 10, 240)
    y = rng.normal(size=30)[g] + x * (1 + 0.4 * rng.normal(size=30)[g]) + rng.normal(size=240)
    assert remedy(check("y ~ x + g", x=x, y=y, g=text(g))["linearity"]) == "y ~ x + g + x:g"


@seeds(5)
def test_time_in_other_units_gives_way_to_the_changes_too(rng):
    x, y = rng.normal(size=(2, 150)).cumsum(axis=1)
    finding = check("y ~ x + I(year/10)", x=x, y=y, year=1850 + np.arange(150))["independence"]
    assert remedy(finding)["difference"]


def test_no_spline_is_offered_across_a_cutoff_with_two_slopes(rng):
    x = rng.uniform(-1, 1, 600)
    finding = check("y ~ x * I(x >= 0)", x=x, y=3 * np.sin(7 * x) + (x >= 0) + 0.3 * rng.normal(size=600))["linearity"]
    assert finding.verdict == "problem" and "ns(" not in str(ways(finding))


def test_a_slight_curve_that_biases_another_slope_is_a_problem(rng):
    x = rng.uniform(-1, 1, 6000)
    z = x * x + 0.4 * rng.normal(size=6000)
    assert "of z moves from" in check("y ~ x + z", x=x, z=z, y=x * x + rng.normal(size=6000))["linearity"].message


def test_a_quantile_fit_quotes_no_move_that_was_measured_on_signs(rng):
    x = rng.uniform(-1, 1, 6000)
    checks = check("y ~ x + I(x >= 0)", {"method": "quantile"}, x=x, y=1.5 * x**3 + rng.normal(size=6000))
    assert "moves from" not in checks["linearity"].message and "along x" in checks["linearity"].message


def test_precisions_do_not_count_lost_rows_many_times(rng):
    x, y = rng.normal(size=(2, 200))
    x[:24] = np.nan
    finding = check("y ~ x", {"weights": "w"}, x=x, y=y, w=np.where(np.arange(200) < 24, 300.5, 1))["missing_values"]
    assert "do not clearly differ" in finding.message


def test_a_predictor_that_is_mostly_zero_has_no_remote_rows(rng):
    x = np.r_[np.zeros(190), rng.uniform(1, 3, 10)]
    checks = check("y ~ x", {"method": "quantile"}, x=x, y=x + rng.normal(size=200))
    assert "outliers" not in [finding.name for finding in checks]


def test_a_curve_that_the_other_rows_show_too_is_not_blamed_on_remote_ones(rng):
    x = np.exp(2.5 * rng.normal(size=200))
    assert problems(check("y ~ x", {"method": "quantile"}, x=x, y=np.log(x) + rng.normal(size=200) / 3)) == [
        "linearity"
    ]


@pytest.mark.parametrize(("level", "expected"), [("school", {"cluster": "school"}), ("room", {})])
def test_comparing_within_nested_groups_absorbs_only_those(rng, level, expected):
    school, room, _ = cells(30, 4, 5)
    groups = {"school": school, "room": 4 * school + room}
    own = rng.normal(size=120)[groups[level]]
    x = 2 * own + rng.normal(size=600)
    y = x + 4 * own + rng.normal(size=120)[groups["room"]] + rng.normal(size=30)[school] + 4 * rng.normal(size=600)
    finding = check("y ~ x + (1 | school) + (1 | room)", x=x, y=y, **groups)["group_effects"]
    assert ways(finding) == [{"formula": f"y ~ x | {level}", **expected}]
