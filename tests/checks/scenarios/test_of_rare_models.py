"""Models that are seldom written: no intercept, a slope by group alone, spare levels, very few rows."""

import numpy as np
from built import cells, check, noise, remedy, series, text, ways, words


def test_rows_of_one_trial_each_have_no_dispersion(rng):
    x = rng.normal(size=200)
    yes = (rng.random(200) < 0.4) * 1
    finding = check("cbind(yes, no) ~ x", {"family": "binomial"}, x=x, yes=3 * yes, no=3 - 3 * yes)["overdispersion"]
    assert finding.verdict == "ok" and "no variance of its own" in finding.message


def test_too_few_events_come_before_the_bias_of_one_slope(rng):
    x = rng.normal(size=(3, 120))
    y = np.isin(np.arange(120), np.argsort(x[0] + rng.normal(size=120))[-7:])
    assert check("y ~ a + b + c", {"family": "binomial"}, a=x[0], b=x[1], c=x[2], y=y)["events"].verdict == "problem"


def test_a_short_series_that_alternates_does_not_wander(rng):
    y = (-1.0) ** np.arange(14) + rng.normal(size=14) / 20
    assert "drift" not in words(check("y ~ x", {"order": True}, x=rng.normal(size=14), y=y)["independence"])


def test_rows_that_are_related_within_their_effects_are_found_beside_other_clusters(rng):
    firm, year = cells(40, 12)
    x, order = rng.normal(size=480), rng.permutation(480)
    y = 3 * rng.normal(size=40)[firm] * x + rng.normal(size=480)
    data = {"x": x[order], "y": y[order], "firm": text(firm[order]), "wave": text(year[order])}
    assert remedy(check("y ~ x | firm", {"cluster": "wave"}, **data)["independence"]) == {"cluster": ["wave", "firm"]}


def test_a_third_way_of_clustering_is_not_offered_in_the_place_of_the_second(rng):
    a, b, c = cells(12, 12, 12)
    x, y = rng.normal(size=(2, 12))[:, c] + rng.normal(size=(2, 1728))
    finding = check("y ~ x", {"cluster": ["a", "b"]}, x=x, y=y, a=text(a), b=text(b), c=text(c))["independence"]
    assert finding.columns == ("c",) and {"cluster": ["a", "c"]} not in ways(finding)


def test_a_curve_is_found_in_a_line_through_the_origin(rng):
    x = rng.uniform(1, 10, 80)
    assert remedy(check("y ~ 0 + x", x=x, y=x * x + rng.normal(size=80))["linearity"]) == "y ~ 0 + x + I(x^2)"
    assert remedy(check("y ~ 0 + x", x=x, y=5 * np.log(x) + noise(80))["linearity"]) == "y ~ log(x)"


def test_a_slope_that_only_one_group_was_given_is_missed_in_the_other(rng):
    x, treated = rng.uniform(1, 10, 200), np.arange(200) % 2
    finding = check("y ~ treated + treated:x", x=x, treated=treated, y=x + rng.normal(size=200))["linearity"]
    assert finding.verdict == "problem" and "along x" in finding.message


def test_the_only_row_with_a_level_of_two_is_no_slope_that_rests_on_it(rng):
    kind = np.where(np.arange(40) == 0, "rare", "common")
    x, y = rng.normal(size=(2, 40))
    assert check("y ~ x + kind:x", x=x, y=y, kind=kind)["outliers"].verdict != "problem"


def test_a_hinge_in_two_columns_is_bent_as_it_was_written(rng):
    a, b = rng.normal(size=(2, 300))
    finding = check("y ~ abs(a - b)", a=a, b=b, y=(a - b) ** 2 + rng.normal(size=300) / 3)["linearity"]
    assert "along abs(a - b)" in finding.message


def test_one_date_for_all_rows_is_no_time(rng):
    x, y = series(rng.normal(size=(2, 120)), 0.8)
    finding = check("y ~ x", x=x, y=y, day=np.full(120, np.datetime64("2020-01-01")))["independence"]
    assert finding.question == "Do the rows stand in time order?"


def test_a_measurement_that_repeats_is_no_unit_of_a_panel(rng):
    unit, year = cells(12, 10)
    x, y = series(rng.normal(size=(2, 12, 10)), 0.9).reshape(2, -1)
    assert "same area" not in words(
        check("y ~ x", x=x, y=y - y.reshape(12, 10).mean(axis=1)[unit], year=2000 + year, area=rng.random(12)[unit])
    )


def test_three_rows_leave_nothing_to_judge_by():
    checks = check("y ~ kind", y=[1.0, 2.0, 4.0, 7.0], kind=["a", "a", "b", "c"])
    assert checks["outliers"].verdict == "unknown" and "too few rows free" in checks["outliers"].message
