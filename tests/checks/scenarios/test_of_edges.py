"""Tables at the edge of what a rule covers: a few rows, odd columns, and options that seldom meet."""

import numpy as np
import pytest
from built import cells, check, remedy, seeds, series, text, ways

import linewise as lw
from linewise.checks.assumptions.outliers import _scatter_ratio
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.examination import Examination
from linewise.checks.formulas import logged_outcomes
from linewise.checks.patterns.shapes import candidate_shapes
from linewise.checks.patterns.spread import shape_tests
from linewise.checks.patterns.suspects import remoteness, without_far_treatment
from linewise.checks.patterns.tails import logged_residuals
from linewise.checks.remedies import REMEDIES


def diagnosed(formula, options=None, **data):
    return Diagnosis(lw.fit(formula, data, **options or {})._result)


def candidates(diagnosis, name):
    """The options of all the remedies that a check would try."""
    evidence = Examination(diagnosis).evidence(name)
    return [dict(found.options) for found in REMEDIES[evidence.cause](diagnosis, evidence)]


def is_unique(items):
    return len(set(map(repr, items))) == len(items)


def test_no_shape_is_tried_twice(rng):
    x, z = np.exp(rng.normal(size=(2, 200)) / 2)
    y = (1 + x + z) ** 3 * np.exp(rng.normal(size=200) / 5)
    tried = candidates(diagnosed("y ~ x + z", x=x, y=y, z=z), "linearity")
    assert len(tried) > 4 and is_unique(tried)


def test_two_methods_are_tried_only_on_one_scale(rng):
    x = np.exp(rng.normal(size=80))
    y = x**1.4 * np.exp(rng.normal(size=80) / 30)
    assert candidates(diagnosed("y ~ x", {"method": "deming"}, x=x, y=y), "linearity") == [
        {"formula": "log(y) ~ log(x)"}
    ]


def test_changes_are_not_offered_a_trend_or_their_changes(rng):
    x, y = series(rng.normal(size=(2, 200)), 0.6).cumsum(axis=1)
    found = diagnosed("y ~ x", {"difference": True, "order": "t"}, x=x, y=y, t=np.arange(200))
    assert all(options.keys() <= {"se", "lag"} for options in candidates(found, "independence"))


def test_a_trend_is_not_added_to_a_model_that_reads_the_time(rng):
    t, (x, y) = np.arange(1.0, 201), series(rng.normal(size=(2, 200)), 0.6)
    tried = candidates(diagnosed("y ~ x + log(t)", {"order": "t"}, x=x, y=y, t=t), "independence")
    assert tried and not any("+ t" in options.get("formula", "") for options in tried)


def test_the_changes_of_a_narrow_range_may_still_be_logged(rng):
    x = rng.normal(size=200)
    found = diagnosed("y ~ x", {"difference": True, "order": True}, x=x, y=100 + np.linspace(1, 1.2, 200).cumsum())
    assert [dict(way.options) for way in logged_outcomes(found)] == [{"formula": "log(y) ~ x"}]


@pytest.mark.parametrize("layout", ["untimed", "panel", "clustered"])
def test_newey_west_errors_are_tried_for_groups_only_in_one_series(rng, layout):
    group, year = cells(12, 12)
    x, y = rng.normal(size=(2, 12))[:, group] + rng.normal(size=(2, 144))
    data = {"untimed": {}, "panel": {"year": 1990 + year}, "clustered": {"half": text(2 * group + year // 6)}}[layout]
    options = {"cluster": "half", "order": True} if layout == "clustered" else {}
    assert candidates(diagnosed("y ~ x", options, x=x, y=y, g=text(group), **data), "independence") == [
        {"cluster": "g"}
    ]


def test_many_groups_may_displace_a_few_clusters_that_cross_them(rng):
    group, state, _ = cells(12, 5, 2)
    x, y = rng.normal(size=(2, 12))[:, group] + rng.normal(size=(2, 120))
    data = {"g": text(group), "state": text(state), "wave": text(np.arange(120) % 2)}
    assert {"cluster": "g"} in candidates(
        diagnosed("y ~ x", {"cluster": ["state", "wave"]}, x=x, y=y, **data), "independence"
    )


def test_rows_that_harm_nothing_are_not_offered_a_resistant_fit(rng):
    x = rng.normal(size=600)
    finding = check("y ~ x", x=x, y=x + np.exp(rng.normal(size=600) * 0.7) - 9)["outliers"]
    assert finding.verdict == "minor" and not ways(finding)


@pytest.mark.parametrize(("formula", "size"), [("y ~ x | g", 20), ("y ~ x", 150)])
def test_strays_of_one_group_are_not_offered_a_factor_that_is_there_or_too_large(rng, formula, size):
    group, row = cells(size, 12)
    x, y = rng.normal(size=(2, len(row)))
    y += 25 * (group == 3) * (row < 4) * (-1) ** row
    tried = candidates(diagnosed(formula, x=x, y=y, g=text(group)), "outliers")
    assert tried and not any("formula" in options for options in tried)


def test_strong_instruments_name_no_column(rng):
    z, u, v = rng.normal(size=(3, 300))
    assert check("y ~ 1 | x ~ z", y=z + u + v, x=2 * z + v, z=z)["weak_instruments"].columns == ()


@pytest.mark.parametrize(("size", "options", "layout"), [(20, {}, "blocks"), (15, {"order": True}, "uneven")])
def test_only_even_groups_that_come_round_are_seasons(rng, size, options, layout):
    group = np.repeat(np.arange(size), 12) if layout == "blocks" else rng.geometric(0.2, 240).clip(1, size)
    x, y = rng.normal(size=(2, 240))
    structure = diagnosed("y ~ x", {"order": True}, x=x, y=y, g=text(group)).structure
    assert not structure.factors and [g.name for g in structure.identifiers] == ["g"]


def test_the_cells_of_two_labels_are_no_seasons(rng):
    _, day, shift = cells(10, 7, 3)
    x, y = rng.normal(size=(2, 210))
    structure = diagnosed("y ~ x", {"order": True}, x=x, y=y, day=text(day), shift=text(shift)).structure
    assert [g.name for g in structure.factors] == ["day", "shift"]


def test_a_label_of_like_size_that_crosses_the_groups_does_not_displace_them(rng):
    first, second = cells(20, 22)
    x, y = rng.normal(size=(2, 20))[:, first] + rng.normal(size=(2, 440))
    assert check("y ~ x", x=x, y=y, a=text(first), b=text(second))["independence"].columns == ("a",)


def test_a_curve_along_the_clusters_own_numbers_is_not_excused_by_them(rng):
    group, _ = cells(6, 20)
    x, y = rng.normal(size=(2, 120))
    finding = check("y ~ x + g", {"cluster": "g"}, x=x, y=y + 3 * rng.normal(size=6)[group], g=group + 1)["linearity"]
    assert finding.verdict == "problem"


@seeds(0, 1)
def test_a_series_changes_are_completed_only_by_errors_that_clear(rng):
    t = np.arange(150)
    y = series(rng.normal(size=150), 0.85).cumsum()
    model = lw.fit("y ~ year", {"year": 1800 + t, "y": y})
    mended = model.refit(**model.check()["independence"].remedy.options)
    assert mended.check()["independence"].verdict != "problem"


@seeds(1, 2)
def test_a_panel_with_a_missed_curve_is_still_clustered_both_ways(rng):
    firm, year = cells(30, 16)
    x, e = rng.normal(size=(2, 30))[:, firm] + rng.normal(size=(2, 16))[:, year] + rng.normal(size=(2, 480))
    z = rng.normal(size=480)
    finding = check("y ~ x + z", x=x, z=z, y=e + z * z / 2, firm=text(firm), year=1990 + year)["independence"]
    assert sorted(remedy(finding)["cluster"]) == ["firm", "year"]


@seeds(1, 3)
def test_a_curve_is_mended_before_a_trend_is_blamed(rng):
    t = np.linspace(0, 1, 60)
    x = 5 * t + rng.normal(size=60) / 2
    found = diagnosed("y ~ x", x=x, y=9 * t * t + rng.normal(size=60) / 2, year=1950 + np.arange(60))
    assert found.patterns.curves and Examination(found).evidence("independence").cause != "shared_trend"


def test_a_fit_that_takes_no_clusters_does_not_blame_a_lone_group(rng):
    group, _ = cells(20, 8)
    x, y = rng.normal(size=(2, 20))[:, group] + rng.normal(size=(2, 160)) / 2
    message = check("y ~ x", {"method": "passing_bablok"}, x=x + 9, y=y + 3 * x + 9, g=text(group))[
        "independence"
    ].message
    assert "too narrow" in message and "rests on one" not in message


def test_equal_residuals_have_no_shape():
    assert shape_tests(np.ones(30)) == (0, 0, 1, 1)


def test_a_number_that_cannot_be_a_month_is_no_packed_date(rng):
    x, y = series(rng.normal(size=(2, 60)), 0.7)
    assert not diagnosed("y ~ x", x=x, y=y, code=150_100 + 100 * np.arange(60)).structure.timeline.timed


def test_a_constant_date_is_no_time(rng):
    x, y = rng.normal(size=(2, 60))
    day = np.full(60, np.datetime64("2020-01-01"))
    assert not diagnosed("y ~ x", x=x, y=y, day=day, year=np.full(60, 2020)).structure.timeline.timed


def test_a_variable_that_enters_only_in_products_is_bent_with_its_own_line(rng):
    x, z, e = rng.normal(size=(3, 200))
    (shape,) = (
        s
        for s in candidate_shapes(diagnosed("y ~ z + x:z", x=x, z=z, y=e).whole)[0]
        if s.kind == "curve" and str(s.variables[0]) == "z"
    )
    assert shape.widths[0] == 1
    line = diagnosed("y ~ x:f", x=x + 5, f=text(np.arange(200) % 2), y=e).whole
    assert [s.widths[0] for s in candidate_shapes(line)[0] if s.kind == "curve"] == [3]


def test_a_factor_of_many_levels_does_not_crowd_out_an_interaction(rng):
    *x, e = rng.normal(size=(6, 900))
    f = np.arange(900) % 35
    y = 9 * rng.normal(size=35)[f] + x[0] + x[1] + x[2] + x[3] + x[4] / 4 + x[3] * x[4] + e
    finding = check("y ~ f + a + b + c + d + h", y=y, f=text(f), **dict(zip("abcdh", x, strict=True)))["linearity"]
    assert remedy(finding).endswith("d:h")


@seeds(0, 2)
def test_among_many_predictors_the_curved_one_is_found_beside_long_tailed_ones(rng):
    x = np.vstack([rng.uniform(-2, 2, 400), rng.normal(size=(40, 400)) ** 5])
    data = {f"x{at}": column for at, column in enumerate(x)}
    finding = check("y ~ .", y=x[0] ** 2 / 3.5 + rng.normal(size=400), **data)["linearity"]
    assert "x0" in finding.columns


@seeds(1, 2)
def test_only_numeric_predictors_make_a_row_remote(rng):
    x, y = rng.normal(size=(2, 60))
    found = diagnosed("y ~ x:f", x=x, y=y, f=text((np.arange(60) < 3) * 1))
    assert not remoteness(found.whole.on(np.arange(1, 60)), np.array([0])).any()


def test_counts_have_no_far_treatment(rng):
    dose = np.repeat(np.arange(8.0), 5)
    y = rng.poisson(50 * np.exp(dose / 5) * np.where(dose == 3, 2, 1))
    assert without_far_treatment(diagnosed("y ~ dose", {"family": "poisson"}, dose=dose, y=y).whole) is None


@seeds(0, 1)
def test_a_model_that_cannot_be_read_backwards_anyway_may_be_bent(rng):
    x = rng.uniform(1, 9, 200)
    y = np.sin(x * 1.5) * 3 + rng.normal(size=200) * x**0.5 / 3
    assert remedy(check("y ~ ns(x, 2)", {"weights": "1/x"}, x=x, y=y)["linearity"])


def test_a_curve_that_a_remote_row_does_not_make_stays_in_a_quantile_fit(rng):
    x = np.r_[rng.normal(size=199), 60]
    y = np.r_[4 * x[:-1] + 2 * x[:-1] ** 2 + rng.normal(size=199), -100]
    assert check("y ~ x", {"method": "quantile"}, x=x, y=y)["linearity"].verdict == "problem"


def test_one_stray_among_the_sampled_rows_stands_for_no_others(rng):
    x, y = rng.normal(size=(2, 21_000))
    y[50:53] = 900 + y[50:53]
    x[50:53] = 3
    assert not Examination(diagnosed("y ~ x", x=x, y=y)).evidence("outliers").detail("more")


def test_the_logarithms_of_many_predictors_are_not_tried_on_a_few_rows(rng):
    x, z, y = np.exp(rng.normal(size=(3, 10)))
    assert len(logged_residuals(diagnosed("y ~ x + z", x=x, y=y, z=z).whole, np.log(y))) == 1


def test_a_yes_no_outcome_has_no_spread_of_its_own_to_excuse_a_row(rng):
    x = rng.normal(size=400)
    found = diagnosed("y ~ x", {"family": "binomial"}, x=x, y=rng.logistic(size=400) < x - 2)
    assert found.spread.p_value < 0.005 and not Examination(found).evidence("outliers").detail("spread")


@seeds(0, 2)
def test_clusters_of_firms_do_not_hide_what_the_absorbed_years_leave(rng):
    firm, year = cells(40, 30)
    loading, shocks = rng.normal(size=40)[firm], rng.normal(size=(2, 30))[:, year]
    x, y = loading * shocks + rng.normal(size=(2, 40))[:, firm] * (year - 15) / 10 + rng.normal(size=(2, 1200)) / 2
    checks = check("y ~ x | firm + year", {"cluster": "firm"}, x=x, y=y, firm=text(firm), year=text(year))
    assert checks["independence"].columns == ("year",)


def test_a_tail_with_no_gap_does_not_count_as_strays_that_swell_the_scatter(rng):
    x = rng.normal(size=400)
    found = diagnosed("y ~ x", x=x, y=x + rng.standard_t(4, 400))
    assert _scatter_ratio(found, np.array([6.0, 5.0, 4.0]), rough=True) == 1


def test_an_outcome_of_two_values_is_not_logged(rng):
    x = rng.normal(size=90)
    assert not list(
        logged_outcomes(diagnosed("y ~ x", {"family": "gaussian"}, x=x, y=1 + 2 * (x > rng.normal(size=90))))
    )
