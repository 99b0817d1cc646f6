"""Groups, series and panels with a known truth."""

import numpy as np
import pytest
from built import cells, check, noise, problems, remedy, seeds, series, text, ways, words

ORDER = {"order": True}


def grouped(rng, groups=30, size=8):
    """A predictor and errors that both belong largely to the group, and the groups' codes."""
    g, z = np.arange(groups).repeat(size), rng.normal(size=(2, groups))
    return z[0][g] + rng.normal(size=len(g)) / 3, z[1][g] + rng.normal(size=len(g)), g


def panel(rng, correlation, units=30, years=12):
    firm, year = cells(units, years)
    x, y = series(rng.normal(size=(2, units, years)), correlation).reshape(2, -1)
    return {"x": x, "y": y, "firm": text(firm), "year": year + 2000}


def test_intervals_that_are_too_wide_are_told_by_their_own_slope(rng):
    g, visit = cells(40, 4)
    y = 3 * rng.normal(size=40)[g] + rng.normal(size=160)
    finding = check("y ~ z + visit", z=rng.normal(size=160), visit=visit, g=text(g), y=y)["independence"]
    assert "coefficient of visit is" in finding.message and "too wide" in finding.message


def test_an_interval_that_is_too_narrow_comes_before_one_that_is_too_wide(rng):
    g, visit = cells(40, 4)
    y = 3 * rng.normal(size=40)[g] + rng.normal(size=160)
    assert "too narrow" in check("y ~ arm + visit", arm=g % 2, visit=visit, g=text(g), y=y)["independence"].message


@seeds(4)
def test_a_random_slope_is_offered_only_where_slopes_differ(rng):
    g, t = cells(20, 8)
    data = {"g": text(g), "t": t, "age": rng.normal(size=20)[g]}
    y = 4 * rng.normal(size=20)[g] + rng.normal(size=160)
    level, slope = (check("y ~ t + age", **data, y=y + k * rng.normal(size=20)[g] * t) for k in (0, 0.6))
    assert ways(level["independence"]) == [{"cluster": "g"}, {"formula": "y ~ t + age + (1 | g)"}]
    assert ways(slope["independence"]) == [{"cluster": "g"}, {"formula": "y ~ t + age + (1 + t | g)"}]


@pytest.mark.parametrize(
    "options", [{"family": "poisson"}, {"se": "hc3"}, {"method": "quantile"}, {"method": "huber"}], ids=str
)
def test_a_mixed_model_is_offered_only_for_plain_least_squares(rng, options):
    x, e, g = grouped(rng)
    finding = check("y ~ x", options, x=x, g=text(g), y=np.rint(100 + 7 * e))["independence"]
    assert finding.verdict == "problem" and "|" not in words(finding)


def test_harmless_groups_get_no_mixed_model(rng):
    g = np.arange(60).repeat(5)
    y = rng.normal(size=60)[g] * 0.7 + rng.normal(size=300)
    assert ways(check("y ~ x", x=rng.normal(size=300), g=text(g), y=y)["independence"]) == [{"cluster": "g"}]


def test_only_a_panels_own_units_are_offered_as_effects(rng):
    firm, year = cells(40, 6)
    data = {"firm": text(firm), "year": year + 2000, "region": text(firm // 4)}
    for groups, expected in ((firm, True), (firm // 4, False)):
        z = rng.normal(size=(2, 40))[:, groups] * 2 + rng.normal(size=(2, 240))
        assert ("y ~ x | firm" in words(check("y ~ x", x=z[0], y=z[1], **data)["independence"])) == expected


def test_units_that_are_in_the_model_are_not_absorbed_too(rng):
    finding = check("y ~ x + firm", **panel(rng, 0.8))["independence"]
    assert ways(finding) == [{"cluster": "firm"}]


def test_drift_inside_the_blocks_of_a_factor_is_a_panel_with_no_times(rng):
    data = panel(rng, 0.8)
    del data["year"]
    assert remedy(check("y ~ x + firm", **data)["independence"]) == {"cluster": "firm"}


def test_a_factor_of_few_or_mingled_levels_is_no_panel(rng):
    x, y = series(rng.normal(size=(2, 300)), 0.8)
    for part in (np.arange(300) // 100, rng.permutation(300) // 10):
        finding = check("y ~ x + part", x=x, y=y, part=text(part))["independence"]
        assert finding.question == "Do the rows stand in time order?"


def test_a_few_unused_blocks_with_drift_inside_are_units(rng):
    block, (x, e) = np.arange(6).repeat(50), series(rng.normal(size=(2, 6, 50)), 0.8)
    y = (e - e.mean(axis=1, keepdims=True)).ravel()
    assert check("y ~ x", x=x.ravel(), y=y, block=text(block))["independence"].columns == ("block",)
    for column in (text(block // 2), np.sqrt(block + 1)):
        assert "time order" in check("y ~ x", x=x.ravel(), y=y, block=column)["independence"].question


def test_blocks_that_change_no_interval_leave_the_order_a_question(rng):
    block, y = np.arange(30).repeat(10), series(rng.normal(size=(30, 10)), 0.8).ravel()
    finding = check("y ~ x + block", x=np.tile([-1, 1], 150), y=y, block=text(block))["independence"]
    assert "time order" in finding.question


def test_a_panel_has_no_curve_or_spread_from_its_drift(rng):
    assert problems(check("y ~ x", **panel(rng, 0.95, 8, 40))) == ["independence"]


def test_repeated_times_are_no_question_beside_clusters_or_effects(rng):
    g, year, _ = cells(20, 5, 2)
    data = {"x": rng.normal(size=200), "y": rng.normal(size=200), "g": text(g), "year": year}
    assert check("y ~ x", {"order": "year"}, **data)["independence"].question == "Which column names the series?"
    assert not check("y ~ x", {"order": "year", "cluster": "g"}, **data).questions
    assert not check("y ~ x | g", {"order": "year"}, **data).questions


def test_a_series_that_runs_across_its_clusters_gets_newey_west_in_their_place(rng):
    x, y = series(rng.normal(size=(2, 900)), 0.7)
    finding = check("y ~ x", ORDER | {"cluster": "g"}, x=x, y=y, g=np.arange(900) // 2)["independence"]
    assert "across the borders of g" in finding.message and remedy(finding)["cluster"] is None


def test_long_clusters_allow_for_a_series(rng):
    x, y = series(rng.normal(size=(2, 2_400)), 0.6)
    finding = check("y ~ x", ORDER | {"cluster": "g"}, x=x, y=y, g=np.arange(2_400) // 30)["independence"]
    assert finding.verdict == "minor" and "allow for" in finding.message


def test_drift_inside_the_clusters_is_allowed_for(rng):
    data = panel(rng, 0.8)
    del data["year"]
    assert check("y ~ x", {"cluster": "firm"}, **data)["independence"].verdict == "ok"


def test_a_lag_does_not_count_without_newey_wests_errors(rng):
    x, y = series(rng.normal(size=(2, 600)), 0.5)
    assert "allow for" in check("y ~ x", {"se": "hac"}, x=x, y=y)["independence"].message
    assert "allow for that" not in check("y ~ x", ORDER, x=x, y=y)["independence"].message


def test_a_walk_beside_a_predictor_that_jumps_about_does_not_mislead(rng):
    finding = check("y ~ x", ORDER, x=rng.normal(size=200), y=rng.normal(size=200).cumsum())["independence"]
    assert "no clear return" not in finding.message


def test_very_long_walks_still_wander(rng):
    x = rng.normal(size=6_000).cumsum()
    finding = check("y ~ x", ORDER, x=x, y=series(rng.normal(size=6_000), 0.99))["independence"]
    assert "no clear return" in finding.message and remedy(finding)["difference"]


@seeds(0, 2)
def test_a_walk_hides_a_curve_only_in_a_predictor_that_drifts_too(rng):
    x, y = rng.normal(size=(2, 200)).cumsum(axis=1)
    assert check("y ~ x", ORDER, x=x, y=y)["linearity"].verdict == "unknown"
    assert check("y ~ x", ORDER, x=rng.normal(size=200), y=y)["linearity"].verdict == "ok"


def test_wandering_counts_are_not_differenced(rng):
    x, walk = rng.normal(size=(2, 200)).cumsum(axis=1)
    finding = check("y ~ x", ORDER | {"family": "poisson"}, x=x, y=rng.poisson(np.exp(6 + walk / 20)))["independence"]
    assert finding.verdict == "problem" and "difference" not in str(finding.ways)


def trending(rng, n=200):
    t = np.linspace(-1, 1, n)
    return {"x": t + rng.normal(size=n) / 10, "y": t + rng.normal(size=n) / 5}


def test_a_shared_trend_needs_one_series_in_time(rng):
    firm, year = cells(10, 20)
    assert "shared trend" in words(check("y ~ x", ORDER, **trending(rng)))
    assert "shared trend" not in words(check("y ~ x", **trending(rng)))
    assert "shared trend" not in words(check("y ~ x", firm=text(firm), year=year + 2000, **trending(rng)))


def test_a_trend_that_adds_nothing_is_not_shared():
    t = np.linspace(-1, 1, 100)
    x = t + noise(100, t) / 30
    assert check("y ~ x", ORDER, x=x, y=t + noise(100, t, x, seed=1))["independence"].verdict == "ok"


def test_a_shared_trend_comes_before_a_harmless_correlation(rng):
    t = np.linspace(-1, 1, 600)
    x, y = t + rng.normal(size=600) / 4, t + rng.normal(size=600) / 2
    assert "shared trend" in words(check("y ~ x", ORDER | {"se": "hac"}, x=x, y=y))


@seeds(4)
def test_effects_hide_slopes_that_differ_among_their_groups(rng):
    g = rng.permutation(np.arange(40).repeat(10))
    x = rng.normal(size=400)
    data = {"x": x, "g": text(g), "y": x * rng.normal(size=40)[g] + rng.normal(size=400)}
    assert remedy(check("y ~ x | g", **data)["independence"]) == {"cluster": "g"}
    assert check("y ~ x | g", {"cluster": "g"}, **data)["independence"].verdict == "ok"
    data["g"], data["y"] = text(g % 5), x * np.arange(5)[g % 5] + rng.normal(size=400)
    assert "cluster" not in words(check("y ~ x | g", **data)["independence"].ways)


def test_groups_that_effects_take_up_are_not_found_again(rng):
    x, e, g = grouped(rng, 48, 4)
    assert check("y ~ x | g", x=x, y=e, g=text(g), region=text(g // 4))["independence"].verdict == "ok"


@seeds(0, 5)
def test_effects_of_two_crossed_factors_get_errors_that_need_no_leverage(rng):
    a, b = rng.integers(2_500, size=(2, 18_000))
    x = rng.normal(size=18_000)
    finding = check("y ~ x | a + b", x=x, a=a, b=b, y=rng.normal(size=18_000) * (0.1 + x * x))["equal_variance"]
    assert remedy(finding) == {"se": "hc1"}


def test_crossed_groups_become_a_second_way_and_outer_ones_replace_the_inner(rng):
    firm, day = cells(24, 20)
    z = rng.normal(size=(2, 24))
    data = {"firm": text(firm), "day": text(day), "region": text(firm // 2)}
    e = rng.normal(size=480)
    crossed = check("y ~ x", {"cluster": "firm", "se": "cr2"}, x=z[0][day], y=z[1][day] + e, **data)
    assert remedy(crossed["independence"]) == {"cluster": ["firm", "day"], "se": "cr1"}
    nested = check("y ~ x", {"cluster": "firm"}, x=z[0][firm // 2], y=3 * z[1][firm // 2] + e, **data)
    assert remedy(nested["independence"]) == {"cluster": "region"}


def test_a_mean_for_each_group_keeps_the_present_clusters(rng):
    g, z = np.arange(480) // 8, rng.normal(size=(2, 12))
    region = np.arange(480) % 12
    x, y = z[0][region] + rng.normal(size=480), 2 * z[1][region] + rng.normal(size=480)
    finding = check("y ~ x", {"cluster": ["g", "h"]}, x=x, y=y, g=g, h=rng.permutation(g), region=text(region))
    assert remedy(finding["independence"]) == "y ~ x + region"


def test_an_omitted_factor_is_no_run_of_neighbours(rng):
    half = np.arange(200) // 100
    checks = check("y ~ x", x=rng.normal(size=200), half=text(half), y=1.5 * half + rng.normal(size=200))
    assert "by the unused column half" in checks["independence"].message and checks["independence"].verdict == "ok"


def test_a_factor_that_explains_nothing_is_not_spoken_of():
    half = np.arange(200) // 100
    assert "half" not in words(check("y ~ x", x=noise(200), half=text(half), y=noise(200, half, seed=1)))


def test_a_few_fractional_values_are_no_factor(rng):
    z = rng.permutation(np.arange(200) % 4) + 0.5
    assert "factor(" not in words(check("y ~ x", x=z + rng.normal(size=200), z=z, y=3 * (z > 1) + rng.normal(size=200)))


def test_whole_numbers_of_a_measurement_are_no_groups(rng):
    age, x = np.rint(rng.normal(45, 9, 800)), rng.normal(size=800)
    checks = check("y ~ x", x=x + age / 9, age=age, y=age / 9 + rng.normal(size=800))
    assert "cluster" not in words(checks) and "age" in checks["omitted_column"].columns


def test_numbers_that_count_up_or_are_laid_out_by_design_are_labels(rng):
    uneven = rng.permutation(np.repeat(np.arange(4), [90, 20, 60, 30]))
    for site in (uneven, rng.permutation(np.arange(200) % 4) ** 4):
        y = 5 * (site % 2) + rng.normal(size=200)
        assert (
            remedy(check("y ~ x", x=rng.normal(size=200), site=site, y=y)["omitted_column"]) == "y ~ x + factor(site)"
        )


def test_a_year_that_most_rows_share_with_few_is_no_cluster_in_a_series(rng):
    x, e = series(rng.normal(size=(2, 240)), 0.6)
    finding = check("y ~ x", x=x, y=e, year=2000 + np.arange(240) // 12, month=np.arange(240) % 12)["independence"]
    assert remedy(finding)["se"] == "hac"


def test_a_panel_of_four_firms_is_no_series_of_quarters(rng):
    year, firm = cells(60, 4)
    x, y = series(rng.normal(size=(2, 4, 60)), 0.8).transpose(0, 2, 1).reshape(2, -1)
    assert check("y ~ x", x=x, y=y, year=1950 + year, firm=text(firm))["independence"].columns == ("firm",)


def test_an_outcome_that_is_a_year_shows_no_time(rng):
    year = np.arange(1800, 2000)
    assert "hac" not in words(check("year ~ x", year=year, x=year + 30 * rng.normal(size=200)))


def test_uneven_dates_show_time(rng):
    x, y = series(rng.normal(size=(2, 200)), 0.6)
    day = np.datetime64("2020-01-01") + rng.integers(1, 40, 200).cumsum()
    assert remedy(check("y ~ x", x=x, y=y, day=day)["independence"])["se"] == "hac"


def test_a_running_number_of_two_digits_shows_no_time(rng):
    x, y = series(rng.normal(size=(2, 58)), 0.85)
    assert "time order" in check("y ~ x", x=x, y=y, number=np.arange(41, 99))["independence"].question


def test_years_of_two_digits_show_time_along_each_unit(rng):
    data = panel(rng, 0.8, 4, 40)
    data["year"] -= 1950
    assert check("y ~ x + firm", **data)["independence"].columns == ("firm",)
    shuffled = rng.permutation(40)[data["year"] - 50] + 50
    assert "time order" in check("y ~ x + firm", **data | {"year": shuffled})["independence"].question


def test_the_order_of_any_column_is_time(rng):
    x, y = series(rng.normal(size=(2, 200)), 0.6)
    order = rng.permutation(200)
    finding = check("y ~ x", {"order": "t"}, x=x[order], y=y[order], t=order)["independence"]
    assert finding.columns == ("t",) and remedy(finding)["se"] == "hac"


def test_changes_stand_in_time(rng):
    x, y = series(rng.normal(size=(2, 300)), 0.6).cumsum(axis=1)
    assert remedy(check("y ~ x", {"difference": True}, x=x, y=y)["independence"])["se"] == "hac"


@pytest.mark.parametrize("sign", [1, -1])
@seeds(2, 8)
def test_a_file_sorted_either_way_within_its_groups_is_told(rng, sign):
    g, y = np.arange(30).repeat(6), sign * np.sort(rng.normal(size=(30, 6))).ravel()
    assert "within each g" in check("y ~ x + g", x=rng.normal(size=180), g=text(g), y=y)["independence"].message


def test_a_sorted_file_still_shows_its_spread(rng):
    x = rng.normal(size=300)
    y = 3 * x + rng.normal(size=300) * np.exp(x / 2)
    assert check("y ~ x", x=x[np.argsort(y)], y=np.sort(y))["equal_variance"].verdict in ("minor", "problem")


def test_a_series_of_counts_in_a_table_is_still_a_series(rng):
    year = np.arange(1900, 2000)
    y = rng.poisson(np.exp(6 + series(rng.normal(size=100), 0.6) / 9))
    x = np.arange(100) // 25
    assert check("y ~ factor(x)", {"family": "poisson"}, x=x, year=year, y=y)["independence"].verdict == "problem"


def test_related_rows_leave_their_shape_and_spread_in_doubt(rng):
    g = np.arange(12).repeat(40)
    y = np.array([-1, 0, 0, -1, 0, 0, -1, 1, 2, 4, 0, 1])[g] + rng.normal(size=480) / 2
    assert check("y ~ x", x=rng.normal(size=480), g=text(g), y=y)["normality"].verdict == "unknown"
    walk = np.exp(series(rng.normal(size=480), 0.9) / 6)
    assert check("y ~ x", ORDER, x=rng.normal(size=480), y=walk - 9)["normality"].verdict == "unknown"


def test_a_spread_that_belongs_to_whole_groups_may_be_chance(rng):
    g = np.arange(10).repeat(40)
    y = np.array([0, 0.9, -0.3, 1.6, -0.2, -1, -2.5, 0.4, 3, -1.5])[g] + rng.normal(size=400) / 4
    assert check("y ~ x", x=g + 0.5, g=text(g), y=y)["equal_variance"].verdict == "unknown"


def test_a_lasso_is_told_of_related_rows_for_its_folds(rng):
    lasso, (x, y) = {"method": "lasso"}, series(rng.normal(size=(2, 300)), 0.6)
    data = {"x": x, "z": rng.normal(size=300), "y": x + y}
    assert ways(check("y ~ x + z", lasso, **data)["independence"]) == [ORDER]
    assert check("y ~ x + z", lasso, **data)["independence"].verdict == "unknown"
    assert "folds allow" in check("y ~ x + z", lasso | ORDER, **data)["independence"].message
    dated = check("y ~ x + z", lasso, year=np.arange(1700, 2000), **data)["independence"]
    assert remedy(dated) == {"order": "year"}


def test_a_lasso_of_walks_or_with_a_wrong_row_keeps_only_the_ways_that_it_takes(rng):
    x, y = rng.normal(size=(2, 200)).cumsum(axis=1)
    finding = check("y ~ x", {"method": "lasso"}, x=x, y=y, year=np.arange(1800, 2000))["independence"]
    assert "no clear return" in finding.message and not finding.ways
    x, e = np.append(2, rng.normal(size=39)), np.append(8, rng.normal(size=39))
    assert ways(check("y ~ x", {"method": "lasso"}, x=x, y=3 * x + e)["outliers"]) == [{"exclude": [1]}]


def test_a_moderate_correlation_hides_no_curve(rng):
    x, y = series(rng.normal(size=300), 0.95), series(rng.normal(size=300), 0.6)
    assert check("y ~ x", ORDER, x=x, y=y)["linearity"].verdict == "ok"


def test_a_walk_in_unknown_order_is_only_a_question(rng):
    x, y = rng.normal(size=(2, 200)).cumsum(axis=1)
    assert "wander" not in check("y ~ x", x=x, y=y)["linearity"].message


def test_a_short_series_with_little_drift_does_not_wander(rng):
    t = np.arange(14.0)
    assert "no clear return" not in words(check("y ~ t", ORDER, t=t, y=(-1) ** t + rng.normal(size=14) / 9))


def test_blocks_of_a_measurement_or_of_a_slope_are_no_units(rng):
    block, (x, e) = np.arange(20).repeat(15), series(rng.normal(size=(2, 20, 15)), 0.8)
    y = (e - e.mean(axis=1, keepdims=True)).ravel()
    assert "cluster" not in words(check("y ~ x + block", x=x.ravel(), y=y, block=block))
    assert "cluster" not in words(check("y ~ x + block", x=x.ravel(), y=y, block=text(block // 4)))


def test_a_series_is_not_cut_into_units_by_an_unused_label(rng):
    x, y = series(rng.normal(size=(2, 600)), 0.8)
    for label in (np.arange(600) // 10, np.arange(600) // 20 % 6):
        assert "time order" in check("y ~ x", x=x, y=y, label=text(label))["independence"].question


def test_a_series_whose_intervals_are_wrong_is_told_before_its_trend(rng):
    t = np.linspace(-1, 1, 300)
    x, y = t + series(rng.normal(size=300), 0.6) / 9, t + series(rng.normal(size=300), 0.4) / 9
    assert "too narrow" in check("y ~ x", ORDER, x=x, y=y)["independence"].message


def test_a_median_or_an_instrumented_slope_is_not_judged_as_a_mean(rng):
    data = trending(rng)
    assert "shared trend" not in words(check("y ~ 1 | x ~ z", ORDER, z=data["x"] + rng.normal(size=200) / 99, **data))
    z = rng.normal(size=400)
    assert "omitted_column" not in check(
        "y ~ x", {"method": "quantile"}, x=z + noise(400), z=z, y=z + noise(400, seed=1)
    )


def test_rows_that_are_alike_but_harmless_are_not_too_wide_either(rng):
    y = series(rng.normal(size=400), 0.4)
    assert "spares the slopes" in check("y ~ x", x=rng.normal(size=400), y=y)["independence"].message


@seeds(1)
def test_a_wrong_row_beside_harmless_groups_is_sized_by_the_present_errors(rng):
    g = np.arange(40).repeat(6)
    x, y = rng.normal(size=40)[g], 0.7 * rng.normal(size=40)[g] + rng.normal(size=240)
    x[0], y[0] = 2.5, 9
    assert "as wide as" not in words(check("y ~ x", x=x, y=y, g=text(g))["outliers"])


@seeds(6)
def test_years_that_differ_are_groups_if_their_months_do_not_drift(rng):
    year, z = np.arange(480) // 12, rng.normal(size=(2, 40))
    finding = check(
        "y ~ x", x=z[0][year], y=z[1][year] + rng.normal(size=480), year=1950 + year, month=np.arange(480) % 12
    )
    assert finding["independence"].columns == ("year",) and "hac" not in words(finding)


def test_families_in_a_file_said_to_be_in_time_are_still_groups(rng):
    x, y = series(rng.normal(size=(2, 40, 10)), 0.7).reshape(2, -1) + rng.normal(size=(2, 40)).repeat(10, axis=1) * 2
    assert check("y ~ x", ORDER, x=x, y=y, family=text(np.arange(400) // 10))["independence"].columns == ("family",)


def test_numbers_laid_out_by_design_need_less_evidence_than_a_measurement(rng):
    g = np.arange(12).repeat(4)
    z = rng.normal(size=(2, 12))
    assert check("y ~ x", x=z[0][g], y=z[1][g] + rng.normal(size=48) * 0.9, g=g)["independence"].columns == ("g",)


def test_two_crossed_labels_are_not_taken_for_their_cells(rng):
    row, column, _ = cells(10, 10, 3)
    order, z = rng.permutation(300), rng.normal(size=(2, 10))
    data = {"row": text(row), "column": text(column), "y": 2 * z[0][row] + z[1][column] + rng.normal(size=300)}
    assert len(check("y ~ 1", **{name: values[order] for name, values in data.items()})["independence"].columns) == 1


def test_cells_that_differ_are_groups_wherever_they_stand(rng):
    row, column, _ = cells(10, 4, 5)[:, rng.permutation(200)]
    z = rng.normal(size=(10, 4))
    y = (z - z.mean(axis=1, keepdims=True))[row, column] + rng.normal(size=200)
    assert check("y ~ column", row=text(row), column=text(column), y=y)["independence"].columns == ("row", "column")


def test_a_few_blocks_that_do_not_differ_leave_their_plots_as_the_groups(rng):
    block, plot, _ = cells(6, 5, 6)
    z = rng.normal(size=(6, 5))
    y = (z - z.mean(axis=1, keepdims=True))[block, plot] * 2 + rng.normal(size=180)
    finding = check("y ~ plot", block=text(block), plot=text(plot), y=y)["independence"]
    assert finding.columns == ("block", "plot") and {"cluster": "block"} not in ways(finding)


def test_only_labels_that_hold_the_groups_take_their_place(rng):
    school, z = np.arange(60).repeat(6), rng.normal(size=(3, 60))
    region, day = school // 5, np.arange(360) % 12
    y = z[0][school] + z[1][day] / 2 + rng.normal(size=360) / 2
    data = {"x": z[2][school], "school": text(school)}
    assert check("y ~ x", **data, day=text(day), y=y)["independence"].columns == ("school",)
    y += 2 * z[1][region]
    assert check("y ~ x", **data, rain=z[0][region], y=y)["independence"].columns == ("school",)


def test_a_size_that_is_shared_by_whole_groups_does_not_name_them(rng):
    sizes = rng.binomial(30, 0.5, 150)
    school = rng.permutation(np.repeat(np.arange(150), sizes))
    y = rng.normal(size=31)[sizes][school] + rng.normal(size=len(school)) / 2
    finding = check("y ~ 1", size=sizes[school], school=text(school), y=y)["independence"]
    assert finding.columns == ("school",)


def test_a_panel_that_drifts_still_shows_its_curve(rng):
    data = panel(rng, 0.9)
    assert "linearity" in problems(check("y ~ x", **data | {"y": data["y"] + data["x"] ** 2 / 3}))


def test_clusters_that_are_allowed_for_make_no_curve_either(rng):
    g, z = np.arange(12).repeat(20), rng.normal(size=(2, 12))
    assert not check("y ~ x", {"cluster": "g"}, x=z[0][g], g=g, y=z[1][g] + rng.normal(size=240) / 3).problems


def test_a_sorted_file_is_no_drift_that_hides_a_shape(rng):
    y = np.sort(rng.gamma(4, size=400))
    assert "skewed" in check("y ~ x", x=rng.normal(size=400), y=y)["normality"].message


def test_text_marks_groups_with_no_test_of_smoothness(rng):
    g = rng.permutation(np.repeat(np.arange(15), np.arange(5, 35, 2)))
    label = np.char.add("g", (g + 10).astype(str))
    assert check("y ~ x", x=(g % 2) * 1.0, y=g / 4 + rng.normal(size=len(g)), g=label)["independence"].columns == ("g",)


def test_an_outcome_of_years_is_not_the_order_of_its_rows(rng):
    year = np.arange(1800, 2000)
    assert "order of year" not in words(check("year ~ x", year=year, x=series(rng.normal(size=200), 0.8)).problems)


def test_a_panel_sorted_by_year_keeps_its_units_though_neighbours_are_alike(rng):
    year, firm = cells(10, 30)
    y = series(rng.normal(size=300), 0.5)
    assert "hac" not in words(
        check("y ~ x", x=series(rng.normal(size=300), 0.5), y=y, year=2000 + year, firm=text(firm))
    )


def test_four_firms_one_after_another_are_no_quarters(rng):
    firm, year = cells(4, 60)
    x, y = series(rng.normal(size=(2, 240)), 0.7)
    finding = check("y ~ x", x=x, y=y, year=1950 + year, firm=text(firm))["independence"]
    assert all(way["cluster"] == "firm" for way in ways(finding)) and remedy(finding)["order"] == "year"


def test_a_file_sorted_throughout_is_not_said_to_be_sorted_within_a_column(rng):
    finding = check("y ~ a", a=text(rng.integers(2, size=100)), y=np.sort(rng.normal(size=100)))["independence"]
    assert "order of y." in finding.message


def test_a_subjects_outcome_in_each_of_its_rows_gets_clusters_and_no_mixed_model(rng):
    x, _e, g = grouped(rng)
    assert ways(check("y ~ x", x=x, y=rng.normal(size=30)[g], g=text(g))["independence"]) == [{"cluster": "g"}]


def test_a_random_slope_is_offered_for_the_inside_of_a_curve(rng):
    g, t = cells(20, 8)
    y = 4 * rng.normal(size=20)[g] + rng.normal(size=20)[g] * t + rng.normal(size=160)
    assert "(1 + t | g)" in words(check("y ~ poly(t, 2)", g=text(g), t=t, y=y))


@seeds(4, 7)
def test_a_panel_that_is_related_both_ways_gets_both_at_once_and_no_first_step(rng):
    firm, year = cells(30, 20)
    x, y = rng.normal(size=(2, 30))[:, firm] + rng.normal(size=(2, 20))[:, year] + rng.normal(size=(2, 600)) / 2
    finding = check("y ~ x", x=x, y=y, firm=text(firm), year=2000 + year)["independence"]
    assert sorted(remedy(finding)["cluster"]) == ["firm", "year"] and "part of the way" not in words(finding)
    crossed = check("y ~ x", x=x, y=y, firm=text(firm), item=text(year))["independence"]
    assert sorted(remedy(crossed)["cluster"]) == ["firm", "item"]


def test_clusters_mend_an_unequal_spread_too_but_no_wrong_row(rng):
    x, e, g = grouped(rng, 40)
    checks = check("y ~ x", x=x, y=e * (0.3 + x * x) ** 0.5 + noise(320) * x, g=text(g))
    assert remedy(checks["equal_variance"]) == remedy(checks["independence"]) == {"cluster": "g"}
    x[0], e[0] = 3, 90
    assert remedy(check("y ~ x", x=x, y=e, g=text(g))["outliers"]) == {"exclude": [1]}


def test_newey_wests_errors_allow_for_an_unequal_spread(rng):
    x = rng.normal(size=400)
    assert not check("y ~ x", {"se": "hac", "lag": 40}, x=x, y=rng.normal(size=400) * (0.1 + x * x)).problems


def test_a_far_spell_of_one_firm_is_put_down_to_its_group(rng):
    g = rng.permutation(np.arange(30).repeat(8))
    z = rng.normal(size=(2, 30))
    z[:, 0] = 2, 12
    checks = check("y ~ x", x=z[0][g], y=z[1][g] + rng.normal(size=240) / 2, g=text(g))
    assert problems(checks) == ["independence"]


def test_another_coding_of_the_outcome_makes_no_groups(rng):
    x, score = rng.normal(size=240), rng.binomial(40, 0.5, 240)
    for y in (score, np.sort(score), np.arange(240) % 4):
        assert "cluster" not in words(check("y ~ x", x=x, y=y, code=text(y)))


def test_regions_that_differ_only_by_their_clusters_are_no_groups(rng):
    site, z = np.arange(600) // 10, rng.normal(size=(2, 60))
    data = {"x": z[0][site], "site": site, "region": text(site // 5), "y": z[1][site] + rng.normal(size=600)}
    assert check("y ~ x", {"cluster": "site"}, **data)["independence"].verdict == "ok"


def test_groups_of_a_mean_alone_size_its_move_too(rng):
    g = np.arange(30).repeat(8)
    y = rng.normal(size=30)[g] + rng.normal(size=240)
    data = {"x": np.arange(240) == 0, "g": text(g), "y": y + 30 * (np.arange(240) < 2)}
    assert 2 in check("y ~ x", **data)["outliers"].rows


@seeds(36)
def test_a_trend_that_the_errors_allow_for_is_still_shared(rng):
    t = np.linspace(-1, 1, 300)
    x, y = t + rng.normal(size=300) / 3, t + series(rng.normal(size=300), 0.3) / 3
    assert "shared trend" in check("y ~ x", {"se": "hac", "lag": 30}, x=x, y=y)["independence"].message


def test_two_factors_of_few_levels_make_no_groups_together(rng):
    dose, arm, _ = cells(4, 4, 10)[:, rng.permutation(160)]
    y = 2 * rng.normal(size=(4, 4))[dose, arm] + rng.normal(size=160)
    assert "cluster" not in words(check("y ~ arm", dose=text(dose), arm=text(arm), y=y))


def test_a_measurement_makes_no_groups_with_a_label(rng):
    dose, arm, _ = cells(6, 4, 6)[:, rng.permutation(144)]
    z = rng.normal(size=(6, 4))
    y = 2 * (z - z.mean(axis=1, keepdims=True))[dose, arm] + rng.normal(size=144)
    assert "dose:arm" not in words(check("y ~ arm", dose=dose + 0.5, arm=text(arm), y=y))


def test_an_omitted_column_is_found_beside_groups(rng):
    g, z = rng.permutation(np.arange(30).repeat(10)), rng.normal(size=(2, 300))
    y = 2 * z[0] + rng.normal(size=30)[g] + z[1]
    checks = check("y ~ x", x=z[0] + rng.normal(size=300), z=z[0], g=text(g), y=y)
    assert checks["omitted_column"].columns == ("z",) and checks["independence"].columns == ("g",)


@seeds(81)
def test_plots_that_cross_the_clearest_groups_do_not_take_their_place(rng):
    block, plot, day = cells(6, 5, 10)
    y = 2 * rng.normal(size=10)[day] + rng.normal(size=(6, 5))[block, plot] + rng.normal(size=300) / 2
    finding = check("y ~ plot", block=text(block), plot=text(plot), day=text(day), y=y)["independence"]
    assert finding.columns == ("day",)


@seeds(27)
def test_a_slight_difference_of_plots_does_not_split_their_blocks(rng):
    block, plot, _ = cells(10, 4, 4)
    y = rng.normal(size=10)[block] * 0.6 + rng.normal(size=(10, 4))[block, plot] * 0.5 + rng.normal(size=160)
    assert check("y ~ plot", block=text(block), plot=text(plot), y=y)["independence"].columns == ("block",)


def test_groups_in_blocks_are_no_drift_that_hides_a_curve(rng):
    g, t = cells(30, 10)
    y = 2 * rng.normal(size=30)[g] + (t - 4.5) ** 2 / 22 + rng.normal(size=300)
    assert check("y ~ t", g=text(g), t=t, y=y)["linearity"].verdict != "ok"


def test_months_in_no_order_of_years_are_no_series(rng):
    year, month = cells(20, 12)
    x, y = series(rng.normal(size=(2, 240)), 0.8)
    finding = check("y ~ x", x=x, y=y, year=1990 + rng.permutation(20)[year], month=month)["independence"]
    assert "hac" not in str(finding)
