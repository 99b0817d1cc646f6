"""Where a rule stops: tables that look like its case, and are not."""

import numpy as np
import pytest
from built import cells, check, noise, remedy, seeds, series, text, ways, words

import linewise as lw


def test_a_score_whose_last_grades_are_rare_is_still_an_amount(rng):
    treated = np.arange(400) % 2
    later = rng.poisson(1.6 - treated).clip(0, 6)
    pain = later + 1.2 * (later > 0) + rng.normal(size=400) / 1.5
    assert check("pain ~ treated", pain=pain, treated=treated, later=later)["omitted_column"].verdict == "unknown"


def test_one_of_a_few_groups_is_expected_to_weigh_much(rng):
    site, year = cells(6, 20)
    data = {"y": rng.normal(size=120), "law": (site == 0) & (year > 9), "site": text(site)}
    assert "comes from one" not in words(check("y ~ law | site", **data))


def test_what_only_rises_in_a_series_is_no_omitted_column(rng):
    size, (x, e) = np.cumsum(rng.random(80)), rng.normal(size=(2, 80))
    assert "column size" not in words(
        check("y ~ x", x=size / 5 + x, y=size / 5 + e, size=size, year=1900 + np.arange(80))
    )


def test_many_doses_in_their_order_are_no_subjects(rng):
    dose = np.arange(40).repeat(4)
    assert "same dose" not in words(
        check("y ~ x", x=rng.normal(size=160), y=dose / 9 + rng.normal(size=160), dose=dose)
    )


@pytest.mark.parametrize(("days", "in_blocks"), [(60, False), (24, True)])
@seeds(13)
def test_days_on_which_the_same_units_are_measured_are_no_subjects(rng, days, in_blocks):
    day, unit = cells(days, 12)
    y = day / days * 12 + 3 * noise(12)[unit] + rng.normal(size=len(day)) / 5
    order = np.arange(len(y)) if in_blocks else rng.permutation(len(y))
    assert "same day" not in words(check("y ~ x", x=rng.normal(size=len(y)), y=y[order], day=day[order]))


@pytest.mark.parametrize("as_text", [True, False])
@seeds(4, 13)
def test_schools_that_differ_take_the_place_of_their_classes(rng, as_text):
    school, room, _ = cells(15, 4, 8)
    room = room + 4 * school
    x, y = rng.normal(size=(2, 15))[:, school] + rng.normal(size=(2, 60))[:, room] + rng.normal(size=(2, 480)) / 3
    order = rng.permutation(480) if as_text else np.arange(480)
    data = {"x": x, "y": y, "room": room, "school": text(school) if as_text else school}
    assert check("y ~ x", **{name: values[order] for name, values in data.items()})["independence"].columns == (
        "school",
    )


@seeds(4)
def test_a_number_that_joins_a_few_groups_does_not_take_their_place(rng):
    school = np.arange(40).repeat(10)
    size = np.minimum(school, 30 + (school - 30) // 2)
    x, y = rng.normal(size=(2, 36))[:, size] + rng.normal(size=(2, 400)) / 4 + rng.normal(size=(2, 40))[:, school] / 4
    assert check("y ~ x", x=x, y=y, school=school, size=size)["independence"].columns == ("school",)


@seeds(1)
def test_blocks_that_are_numbered_by_their_strength_are_groups(rng):
    block = np.arange(15).repeat(12)
    level = np.sort(rng.normal(size=15))
    finding = check("y ~ x", x=rng.normal(size=15)[block], y=level[block] + rng.normal(size=180) / 2.5, block=block)
    assert finding["independence"].columns == ("block",)


def test_with_absorbed_effects_cooks_distance_is_that_of_their_dummies(rng):
    group, (x, y) = np.arange(8).repeat(4), rng.normal(size=(2, 32))
    x[0], y[0] = 4, 12
    data = {"x": x, "y": y, "g": text(group)}
    expected = lw.fit("y ~ x + g", data).influence()["cooks_d"][0]
    assert f"Cook's distance of {expected:.1f}" in check("y ~ x | g", **data)["outliers"].message


def test_a_few_regions_that_hold_the_clusters_can_take_their_place(rng):
    region, town, _ = cells(7, 6, 8)
    town = town + 6 * region
    x, y = rng.normal(size=(2, 7))[:, region] + rng.normal(size=(2, 336)) * [[0], [1]]
    finding = check("y ~ x", {"cluster": "town"}, x=x, y=y, town=text(town), region=text(region))["independence"]
    assert {"cluster": "region"} in ways(finding)


def test_one_treated_state_of_many_is_not_offered_newey_west_errors(rng):
    state, year = cells(12, 60)
    y = series(rng.normal(size=(12, 60)), 0.6).ravel()
    data = {"y": y, "law": (state == 0) & (year > 29), "state": text(state), "year": 1950 + year}
    assert ways(check("y ~ law | state", **data)["independence"]) == [{"cluster": "state"}]


@seeds(0, 1, 2, 3)
def test_waves_that_differ_along_a_curve_are_that_curve_and_no_clusters(rng):
    tree, wave = cells(40, 12)
    y = rng.normal(size=40)[tree] + 2 * np.sin(wave / 2) + rng.normal(size=480) / 3
    data = {"y": y, "day": 7.5 * wave, "fed": tree % 2, "tree": text(tree), "wave": text(wave)}
    checks = check("y ~ day + fed", **data)
    assert checks["linearity"].verdict == "problem" and remedy(checks["independence"]) == {"cluster": "tree"}


def test_sparse_numbers_that_fall_as_a_histogram_does_are_a_question(rng):
    values = np.append(np.sort(rng.choice(400, 59, replace=False)), 1000)
    group = rng.binomial(400, 0.5, 900).clip(170, 229) - 170
    x, y = rng.normal(size=(2, 60))[:, group] + rng.normal(size=(2, 900))
    assert check("y ~ x", x=x, y=y, score=values[group])["independence"].verdict == "unknown"


@seeds(3)
def test_a_far_group_is_a_question_if_it_decides_whether_an_interval_covers_zero(rng):
    g, (x, level) = np.arange(30).repeat(6), rng.normal(size=(2, 30))
    x[0], level[0] = 1.6, 6.5
    y = (0.3 * x + level)[g] + rng.normal(size=180) / 3
    assert check("y ~ x + (1 | g)", x=x[g], y=y, g=text(g))["group_effects"].verdict == "unknown"


def test_a_level_with_its_own_slope_has_no_extremes(rng):
    x, kind = rng.uniform(1, 2, 400), np.where(np.arange(400) % 8, "common", "rare")
    y = 5 * (kind == "common") * (x - 1.5) + rng.normal(size=400) * np.where(kind == "rare", 4, 1)
    assert check("y ~ x + x:kind", x=x, kind=kind, y=y)["equal_variance"].message.startswith("The scatter differs with")


@seeds(3)
def test_instruments_that_disagree_are_only_doubted_where_they_are_weak(rng):
    a, b, u, e = rng.normal(size=(4, 400))
    d = (a + b) / 9 + u
    assert (
        check("y ~ 1 | d ~ a + b", y=d + u + e + (a - b) / 4, d=d, a=a, b=b)["overidentification"].verdict == "unknown"
    )
