"""Mixed models with a known truth."""

import numpy as np
import pytest
from built import cells, check, noise, remedy, seeds, series, text, ways, words

from linewise.checks.diagnosis import Diagnosis


def levels(rng, g):
    return rng.normal(size=g.max() + 1)[g] + rng.normal(size=len(g))


def test_few_groups_and_few_rows_vouch_for_nothing(rng):
    g, t = cells(5, 3)
    checks = check("y ~ t + (1 | g)", g=g, t=t, y=3 * g + rng.normal(size=15))
    assert [checks[name].verdict for name in ("group_effects", "equal_variance")] == ["unknown"] * 2


@seeds(0, 7)
def test_sound_groups_are_called_sound(rng):
    g, t = cells(30, 6)
    data = {"x": levels(rng, g), "age": rng.normal(size=30)[g], "y": levels(rng, g)}
    checks = check("y ~ t + x + age + (1 | g)", g=g, t=t, **data)
    assert {finding.verdict for finding in checks} == {"ok"}


def test_no_slope_is_sought_for_what_is_constant_or_random_already(rng):
    g, t = cells(30, 6)
    data = {"g": g, "t": t, "age": rng.normal(size=30)[g], "y": levels(rng, g) + t * rng.normal(size=30)[g]}
    for formula in ("y ~ age + (1 | g)", "y ~ t + (1 + t | g)"):
        assert check(formula, **data)["random_slopes"].message.startswith("No predictor")


def test_a_slope_is_not_sought_among_a_few_groups(rng):
    g, t = cells(4, 30)
    finding = check("y ~ t + (1 | g)", g=g, t=t, y=levels(rng, g) + g * t / 9)["random_slopes"]
    assert finding.message.startswith("No predictor")


def test_a_slope_joins_only_its_own_groups(rng):
    g, item = cells(24, 12)
    x = rng.normal(size=288)
    y = levels(rng, g) + rng.normal(size=12)[item] + x * rng.normal(size=24)[g]
    finding = check("y ~ x + (1 | g) + (1 | item)", g=g, item=item, x=x, y=y)["random_slopes"]
    assert remedy(finding) == "y ~ x + (1 + x | g) + (1 | item)" and "effect of x varies" in finding.message


@pytest.mark.parametrize(
    ("count", "term"), [(2, "(1 + a | g)"), (3, "(1 | g) + (1 | g:a)"), (9, "(1 | g) + (1 | g:a)")]
)
def test_a_factor_of_several_levels_gets_one_variance_for_its_cells(rng, count, term):
    g, a, _ = cells(15, count, 4)
    data = {"g": g, "a": text(a), "y": levels(rng, g) + 1.5 * rng.normal(size=(15, count))[g, a]}
    assert remedy(check("y ~ a + (1 | g)", **data)["random_slopes"]) == f"y ~ a + {term}"
    assert check("y ~ a + (1 | g) + (1 | g:a)", **data)["random_slopes"].verdict == "ok"


def test_crossed_groups_that_the_model_lacks_are_found_by_their_label(rng):
    g, item = cells(20, 15)
    z = rng.normal(size=(2, 15))
    data = {"g": g, "x": z[0][item], "y": levels(rng, g) + z[1][item]}
    finding = check("y ~ x + (1 | g)", item=text(item), **data)["independence"]
    assert remedy(finding) == "y ~ x + (1 | g) + (1 | item)" and "same item are alike" in finding.message


def test_a_measurement_makes_no_random_term(rng):
    g = np.arange(30).repeat(10)
    age = np.rint(rng.normal(40, 6, 300))
    checks = check(
        "y ~ x + (1 | g)", g=g, x=age + rng.normal(size=300), age=age, y=levels(rng, g) + (age - 40) ** 2 / 20
    )
    assert "| age" not in words(checks)


def confounded(rng, slope, groups=100, **options):
    g = np.arange(groups).repeat(3)
    between, within = rng.normal(size=groups)[g], rng.normal(0, 0.5, len(g))
    y = slope * (between + within) + 2 * between + rng.normal(size=len(g))
    return check("y ~ x + (1 | g)", options, g=g, x=between + within, y=y)["group_effects"]


def test_confounding_that_hardly_changes_a_large_slope_is_minor(rng):
    assert confounded(rng, 60).verdict == "minor"


def test_the_comparison_within_drops_the_choice_of_likelihood(rng):
    assert remedy(confounded(rng, 1, reml=False)) == {"formula": "y ~ x | g", "reml": None}


def test_a_far_group_is_a_question_if_it_decides_a_slope(rng):
    g = np.arange(30).repeat(4)
    age = np.append(2.5, noise(29))
    y = np.append(9, noise(29, age[1:], seed=1))[g] + noise(120, seed=2) / 2
    finding = check("y ~ age + (1 | g)", g=g, age=age[g], y=y)["group_effects"]
    assert (finding.verdict, ways(finding)) == ("unknown", [{"exclude": [1, 2, 3, 4]}])


def test_a_large_far_group_is_named_without_its_rows(rng):
    g = np.arange(10).repeat(1_100)
    finding = check("y ~ 1 + (1 | g)", g=g, y=levels(rng, g) + 30 * (g == 3))["group_effects"]
    assert "g 3" in finding.message and not finding.rows


def test_a_curve_between_groups_that_the_formula_has_is_not_found_again(rng):
    g = np.arange(40).repeat(5)
    age = rng.uniform(-2, 2, 40)[g]
    data = {"g": g, "age": age, "y": levels(rng, g) + 2 * age**2}
    assert check("y ~ age + I(age^2) + (1 | g)", **data)["linearity"].verdict == "ok"


def drifting(rng, groups, size, correlation=0.5):
    g, t = cells(groups, size)
    y = rng.normal(size=groups)[g] + series(rng.normal(size=(groups, size)), correlation).ravel()
    return {"g": g, "t": t, "y": y}


@seeds(4)
def test_drift_within_groups_gets_clusters_if_they_are_enough_and_hold_all_others(rng):
    data = drifting(rng, 40, 40) | {"x": series(rng.normal(size=(40, 40)), 0.6).ravel()}
    assert remedy(check("y ~ x + (1 | g)", **data)["independence"]) == {"formula": "y ~ x", "cluster": "g"}
    assert "too few, or crossed" in check("y ~ x + (1 | g) + (1 | t)", **data)["independence"].message
    assert "too few, or crossed" in check("y ~ t + (1 | g)", **drifting(rng, 6, 40))["independence"].message


def test_rows_sorted_by_the_outcome_within_groups_are_no_series(rng):
    g, t = cells(40, 8)
    y = np.sort(levels(rng, g).reshape(40, 8)).ravel()
    data = {"g": g, "t": t, "x": rng.normal(size=320), "y": y}
    assert check("y ~ x + (1 | g)", **data)["independence"].verdict == "ok"
    assert "eighbouring rows" in check("y ~ x + (1 | g)", {"order": "t"}, **data)["independence"].message


def test_growth_in_step_with_time_is_no_sorting(rng):
    data = drifting(rng, 40, 12)
    finding = check("y ~ t + (1 | g)", **data | {"y": data["y"] + 30 * data["t"]})["independence"]
    assert "eighbouring rows are" in finding.message


def test_neighbours_must_be_alike_clearly_and_enough(rng):
    g = np.arange(200).repeat(50)
    y = rng.normal(size=200)[g] + series(rng.normal(size=(200, 50)), 0.06).ravel()
    assert check("y ~ 1 + (1 | g)", g=g, y=y)["independence"].verdict == "ok"
    g = np.arange(10).repeat(5)
    y = rng.normal(size=10)[g] + series(rng.normal(size=(10, 5)), 0.3).ravel()
    assert check("y ~ 1 + (1 | g)", g=g, y=y)["independence"].verdict == "ok"


@seeds(6)
def test_a_spread_along_the_fitted_value_names_no_column(rng):
    g = np.arange(8).repeat(60)
    y = 5 * g + rng.normal(size=480) * (1 + g)
    finding = check("y ~ x + (1 | g)", g=g, x=rng.normal(size=480), y=y)["equal_variance"]
    assert "the fitted value" in finding.message and not finding.ways


@seeds(1)
def test_a_skewed_scatter_within_groups_is_told(rng):
    g = np.arange(30).repeat(20)
    y = rng.normal(size=30)[g] + rng.gamma(3, size=600)
    assert "skewed" in check("y ~ x + (1 | g)", g=g, x=rng.normal(size=600), y=y)["normality"].message


def test_an_interaction_or_an_aliased_column_is_not_tried_for_confounding(rng):
    g = np.arange(60).repeat(6)
    x, z = levels(rng, g), levels(rng, g)
    means = np.bincount(g, x * z)[g] / 6
    finding = check("y ~ x * z + (1 | g)", g=g, x=x, z=z, y=2 * means + levels(rng, g))["group_effects"]
    assert "average of x and z" not in finding.message and finding.columns[1:] != ("x", "z")


def test_a_predictor_that_goes_with_the_groups_by_chance_is_left_alone(rng):
    g = np.arange(12).repeat(3)
    finding = check("y ~ x + (1 | g)", g=g, x=levels(rng, g), y=levels(rng, g))["group_effects"]
    assert finding.verdict == "ok"


def test_a_trait_of_two_values_has_no_curve_between_groups(rng):
    g = np.arange(30).repeat(4)
    assert check("y ~ sex + (1 | g)", g=g, sex=g % 2, y=levels(rng, g))["linearity"].verdict == "ok"


def test_a_curve_in_time_gets_a_random_slope_and_no_cells(rng):
    g, t = cells(30, 8)
    y = levels(rng, g) + t * rng.normal(size=30)[g]
    assert "g:t" not in words(check("y ~ t + I(t^2) + (1 | g)", g=g, t=t, y=y))


def test_an_interaction_of_two_factors_gets_one_variance_for_its_cells(rng):
    g, a, b, _ = cells(20, 2, 2, 4)
    y = levels(rng, g) + 2 * rng.normal(size=20)[g] * (a == b)
    assert "(1 | g:a:b)" in words(check("y ~ a * b + (1 | g)", g=g, a=text(a), b=text(b), y=y)["random_slopes"])


def test_a_label_with_gaps_or_a_fraction_makes_no_random_term(rng):
    g, item = cells(20, 15)
    z = rng.normal(size=(2, 15))
    data = {"g": g, "x": z[0][item], "y": levels(rng, g) + z[1][item]}
    assert "| item" not in words(check("y ~ x + (1 | g)", item=z[1][item].round(2) + 0.001, **data))
    gapped = [None if at < 9 else f"i{code}" for at, code in enumerate(item)]
    assert "| item" not in words(check("y ~ x + (1 | g)", item=gapped, **data))


def test_pairs_of_rows_have_no_neighbours_to_compare(rng):
    g = np.arange(100).repeat(2)
    finding = check("y ~ x + (1 | g)", g=g, x=rng.normal(size=200), y=levels(rng, g))["independence"]
    assert "neighbouring" not in finding.message


@seeds(52)
def test_a_slight_sign_of_differing_slopes_is_worth_a_fit(rng):
    g, t = cells(12, 5)
    y = 2 * levels(rng, g) + t * rng.normal(size=12)[g] * 0.9
    assert check("y ~ t + (1 | g)", g=g, t=t, y=y)["random_slopes"].verdict != "ok"


def test_a_random_term_that_cannot_be_fitted_is_passed_over(rng):
    g = np.arange(30).repeat(8)
    x = rng.normal(size=240)
    finding = check("y ~ x + (1 | g)", g=g, x=x, y=rng.normal(size=30)[g] * (1 + x))["random_slopes"]
    assert not finding.ways


def dropping_out(rng, y, limit, missed=0.0):
    """Visits until a high outcome, which was recorded, makes the subject leave."""
    leaves = rng.random(y.shape) < 1 / (1 + np.exp(1.5 * (limit - y)))
    g, t = np.nonzero((leaves.cumsum(axis=1) == leaves) & (rng.random(y.shape) >= missed))
    return {"g": g, "t": t, "y": y[g, t]}


@pytest.mark.parametrize(
    ("formula", "spread", "missed"),
    [
        ("y ~ t + (t | g)", 0.3, 0),
        ("y ~ t + (1 | g)", 0, 0),
        ("y ~ age + (1 | g)", 0, 0),
        ("y ~ factor(t) + (1 | g)", 0, 0.2),
    ],
)
def test_dropout_at_random_is_no_confounding(rng, formula, spread, missed):
    y = rng.normal(size=(400, 1)) + rng.normal(0, spread, (400, 1)) * np.arange(7) + rng.normal(0, 0.5, (400, 7))
    data = dropping_out(rng, y, 1.5, missed)
    checks = check(formula, age=rng.normal(50, 3, 400)[data["g"]] + data["t"], **data)
    finding = checks["group_effects"]
    assert not checks.problems and not finding.ways and "drop out" in finding.message


def test_groups_are_not_absorbed_where_that_would_weigh_their_slopes_otherwise(rng):
    g = np.arange(300).repeat(4)
    between, slope = rng.normal(size=(2, 300))[:, g]
    x = between + rng.normal(size=1_200) * np.where(slope > 0, 0.9, 0.3)
    y = (1 + 0.4 * slope) * x + 1.5 * between + rng.normal(0, 0.3, 1_200)
    finding = check("y ~ x + (x | g)", g=g, x=x, y=y)["group_effects"]
    assert finding.verdict != "ok" and not finding.ways and "add that average" in finding.message


@seeds(0, 1, 2, 3)
@pytest.mark.parametrize("groups", [16, 1_000])
def test_confounding_in_groups_of_unequal_size_is_no_dropout(rng, groups):
    sizes = rng.integers(2, 8, groups)
    g, t = np.nonzero(np.arange(8) < sizes[:, None])
    between = noise(groups, sizes)[g]
    x = between + rng.normal(0, 0.3, len(g))
    finding = check("y ~ x + t + (1 | g)", g=g, x=x, t=t, y=x + 4 * between + rng.normal(size=len(g)))["group_effects"]
    assert (finding.verdict, remedy(finding)) == ("problem", "y ~ x + t | g")


def test_clusters_are_not_offered_where_dropout_would_bias_least_squares(rng):
    y = 2 * rng.normal(size=(600, 1)) + 0.3 * np.arange(7) + series(rng.normal(0, 0.5, (600, 7)), 0.6)
    finding = check("y ~ factor(t) + (1 | g)", **dropping_out(rng, y, 3.5))["independence"]
    assert finding.verdict == "problem" and not finding.ways and "no remedy here" in finding.message


@pytest.mark.parametrize(("blocks", "varieties"), [(3, 4), (4, 4), (4, 2)])
def test_whole_plots_are_found_in_a_few_blocks(rng, blocks, varieties):
    g, a, b = cells(blocks, varieties, 6)
    y = levels(rng, g) + 2 * noise(blocks * varieties).reshape(blocks, -1)[g, a]
    finding = check("y ~ a + b + (1 | g)", g=g, a=text(a), b=text(b), y=y)["random_slopes"]
    assert (finding.verdict, remedy(finding)) == ("problem", "y ~ a + b + (1 | g) + (1 | g:a)")


def test_named_plots_are_a_question_on_slight_evidence(rng):
    g, a, _ = cells(3, 4, 4)
    plot = 4 * g + a
    own = noise(12, *np.eye(3)[g[::4], 1:].T, *np.eye(4)[a[::4], 1:].T)
    y = 0.5 * g + 0.53 * own[plot] + noise(48, *np.eye(12)[plot, 1:].T)
    finding = check("y ~ a + (1 | g)", g=g, a=text(a), plot=text(plot), y=y)["independence"]
    assert (finding.verdict, ways(finding)) == ("unknown", [{"formula": "y ~ a + (1 | g) + (1 | plot)"}])


def schools(rng):
    """Pupils' rows in no order, with sparse numbers for the 30 schools."""
    g = rng.integers(0, 200, 800)
    school = rng.integers(0, 30, 200)[g]
    y = levels(rng, g) + 1.5 * rng.normal(size=30)[school]
    return school, {"g": g, "x": rng.normal(size=30)[school], "y": y, "school": rng.choice(9_000, 30, False)[school]}


def test_numbers_that_hold_the_groups_are_found_in_any_order(rng):
    finding = check("y ~ x + (1 | g)", **schools(rng)[1])["independence"]
    assert (finding.verdict, remedy(finding)) == ("problem", "y ~ x + (1 | g) + (1 | school)")


def test_numbers_that_lie_inside_the_groups_are_found_in_any_order(rng):
    school, data = schools(rng)
    data |= {"g": rng.choice(90_000, 200, False)[data["g"]], "school": text(school)}
    assert remedy(check("y ~ x + (1 | school)", **data)["independence"]) == "y ~ x + (1 | school) + (1 | g)"


@pytest.mark.parametrize("values", [15, 29])
def test_a_measurement_of_the_schools_is_not_named_in_their_place(rng, values):
    school, data = schools(rng)
    finding = check("y ~ x + (1 | g)", size=100 + school % values, **data)["independence"]
    assert remedy(finding) == "y ~ x + (1 | g) + (1 | school)"


@seeds(0, 1, 2)
def test_of_columns_with_the_same_groups_the_plainest_is_named(rng):
    school, data = schools(rng)
    assert "| code)" in remedy(check("y ~ x + (1 | g)", **data, code=school)["independence"])
    assert "| name)" in remedy(check("y ~ x + (1 | g)", **data, name=text(school))["independence"])


@seeds(0, 6)
def test_evenly_spread_ages_make_no_random_term(rng):
    g, month = rng.integers(0, 40, 1_200), rng.permutation(1_200) % 12
    assert "| month" not in words(check("y ~ 1 + (1 | g)", g=g, month=month, y=levels(rng, g) + month / 5))


def test_classes_of_unequal_size_come_before_a_talk_of_neighbours(rng):
    room = np.sort(rng.integers(0, 90, 900))
    data = {
        "g": room // 3,
        "room": room % 3,
        "x": rng.normal(size=900),
        "y": levels(rng, room) + rng.normal(size=30)[room // 3],
    }
    for order in (np.arange(900), rng.permutation(900)):
        finding = check("y ~ x + (1 | g)", **{name: column[order] for name, column in data.items()})["independence"]
        assert remedy(finding) == "y ~ x + (1 | g) + (1 | g:room)"


def test_a_trait_of_the_rows_makes_no_cells(rng):
    g, sex = rng.integers(0, 40, 1_200), rng.integers(0, 2, 1_200)
    y = levels(rng, g) + sex * rng.normal(1.5, 0.6, 40)[g]
    assert "g:sex" not in words(check("y ~ 1 + (1 | g)", g=g, sex=sex, y=y))


def test_wafers_that_were_taken_as_crossed_are_nested(rng):
    lot, wafer, _ = cells(8, 3, 3)
    y = 2 * rng.normal(size=8)[lot] + 4 * wafer + 2 * rng.normal(size=(8, 3))[lot, wafer] + rng.normal(size=72)
    for formula in ("y ~ 1 + (1 | lot) + (1 | wafer)", "y ~ 1 + (1 | lot)"):
        assert remedy(check(formula, lot=lot, wafer=wafer, y=y)["independence"]).endswith("(1 | lot:wafer)")


def test_harmless_missing_groups_do_not_hide_a_harmful_drift(rng):
    data = drifting(rng, 40, 40) | {"x": series(rng.normal(size=(40, 40)), 0.6).ravel()}
    rater = rng.integers(0, 20, 1_600)
    data["y"] += rng.normal(0, 0.3, 20)[rater]
    finding = check("y ~ x + (1 | g)", rater=text(rater), **data)["independence"]
    assert finding.verdict == "problem" and "eighbouring rows" in finding.message


def test_a_square_gets_a_slope_only_after_its_linear_term(rng):
    g, t = cells(40, 8)
    data = {"g": g, "t": t, "y": levels(rng, g) + t**2 * rng.normal(0, 0.15, 40)[g]}
    for present, wanted in (("1", "1 + t"), ("t", "1 + t + I(t^2)")):
        finding = check(f"y ~ t + I(t^2) + ({present} | g)", **data)["random_slopes"]
        assert remedy(finding) == f"y ~ t + I(t^2) + ({wanted} | g)"
    data["y"] = levels(rng, g) + t**3 * rng.normal(0, 0.05, 40)[g]
    assert remedy(check("y ~ t + I(t^2) + I(t^3) + (t | g)", **data)["random_slopes"]).endswith("t + I(t^2) | g)")


@pytest.mark.parametrize("term", ["factor(round(x))", "cut(x, 3)"])
def test_bands_of_a_number_get_no_cells_of_that_number(rng, term):
    g, step = cells(20, 30)
    x = step // 2 / 7
    y = levels(rng, g) + 2 * rng.normal(size=(20, 3))[g, step // 10]
    assert "g:x" not in words(check(f"y ~ {term} + (1 | g)", g=g, x=x, y=y))


def test_a_long_spline_gets_no_random_slopes(rng):
    g, t = cells(15, 30)
    y = levels(rng, g) + t * rng.normal(0, 0.1, 15)[g]
    assert check("y ~ ns(t, 7) + (1 | g)", g=g, t=t, y=y)["random_slopes"].message.startswith("No predictor")


def test_a_costly_model_is_refitted_for_one_slope_only(rng, monkeypatch):
    g, item = rng.integers(0, 420, (2, 3_000))
    x, z = rng.normal(size=(2, 3_000))
    y = levels(rng, g) + rng.normal(size=420)[item] + x * rng.normal(size=420)[g] + z * rng.normal(size=420)[g]
    tried = []
    monkeypatch.setattr(Diagnosis, "refit", lambda _, options: tried.append(options))
    check("y ~ x + z + (1 | g) + (1 | item)", g=g, item=item, x=x, z=z, y=y)
    assert sum("(1 + " in options.get("formula", "") for options in tried) == 1


def test_a_predictor_beside_its_group_means_is_not_confounded(rng):
    g = np.arange(60).repeat(4)
    x = levels(rng, g)
    means = np.bincount(g, x)[g] / 4
    assert (
        check("y ~ x + m + (1 | g)", g=g, x=x, m=means, y=2 * means + levels(rng, g))["group_effects"].verdict == "ok"
    )


def test_groups_are_not_absorbed_where_that_would_lose_the_slope(rng):
    g = np.arange(80).repeat(8)
    ability = rng.normal(size=80)[g]
    item = np.clip(np.rint(15 + 5 * ability + rng.normal(0, 3, 640)), 0, 29).astype(int)
    y = 3 * ability + rng.normal(0, 0.2, 30)[item] + rng.normal(size=640)
    finding = check("y ~ x + (1 | g) + (1 | item)", g=g, item=item, x=item / 10, y=y)["group_effects"]
    assert "add that average" in finding.message and "nan" not in finding.message and not finding.ways


def test_groups_with_no_random_level_are_not_tried_for_confounding(rng):
    g, t = cells(60, 6)
    x = levels(rng, g)
    y = (np.bincount(g, x)[g] / 6 + rng.normal(0, 0.3, 60)[g]) * t + rng.normal(size=360)
    assert "levels of" not in check("y ~ t + x + (0 + t | g)", g=g, t=t, x=x, y=y)["group_effects"].message


def test_a_few_groups_beside_many_are_not_judged(rng):
    g, site = cells(30, 7)
    x = site + rng.normal(size=210)
    y = levels(rng, g) + 5 * site + 0.2 * noise(7)[site]
    assert check("y ~ x + (1 | g) + (1 | site)", g=g, site=site, x=x, y=y)["group_effects"].verdict == "ok"
    g, site = cells(30, 5)
    y = levels(rng, g) + 30 * (site == 2)
    assert check("y ~ 1 + (1 | g) + (1 | site)", g=g, site=site, y=y)["group_effects"].verdict == "ok"


def test_no_group_swells_a_variance_of_zero(rng):
    g = np.arange(60).repeat(4)
    y = noise(240, *np.eye(60)[g, 1:].T) + 3 * (g == 7)
    assert check("y ~ 1 + (1 | g)", g=g, y=y)["group_effects"].verdict == "ok"


@pytest.mark.parametrize(("pupils", "is_sized"), [(60, True), (600, False)])
def test_drift_is_sized_only_by_clusters_that_were_read_whole(rng, pupils, is_sized):
    data = drifting(rng, pupils, 40)
    finding = check("y ~ 1 + (1 | school) + (1 | g)", school=data["g"] % 12, **data)["independence"]
    assert "eighbouring rows" in finding.message and (finding.verdict != "unknown") == is_sized


def test_crossed_numbers_are_groups_if_they_count_up_or_were_laid_out(rng):
    g = rng.integers(0, 40, 1_200)
    uneven = np.rint(rng.triangular(0, 0, 30, 1_200) * 0.8).astype(int)
    for item, step, is_named in ((uneven, 1, True), (rng.permutation(1_200) % 25, 7, True), (uneven, 7, False)):
        y = 30 * rng.normal(size=40)[g] + levels(rng, item)
        assert ("| item" in words(check("y ~ 1 + (1 | g)", g=g, item=step * item, y=y))) == is_named


def test_the_size_of_a_class_is_not_named_in_its_place(rng):
    room = rng.integers(0, 120, 1_500)
    size = rng.integers(20, 32, 120)[room]
    y = rng.normal(size=30)[room // 4] + levels(rng, room)
    finding = check("y ~ size2 + (1 | g)", g=room // 4, room=room, size=size, size2=(size - 26) ** 3, y=y)
    assert remedy(finding["independence"]).endswith("(1 | room)")


@seeds(0, 1, 2)
def test_an_age_that_seldom_changes_within_a_subject_makes_no_random_term(rng):
    g = np.arange(200).repeat(8)
    age = rng.integers(20, 35, 200)[g] + (rng.random(1_600) < 0.02)
    assert "| age" not in words(check("y ~ 1 + (1 | g)", g=g, age=age, y=levels(rng, g) + age / 4))


def test_a_recoded_predictor_makes_no_cells(rng):
    g, t = cells(30, 8)
    y = levels(rng, g) + 2 * (t > 3) * rng.normal(size=30)[g]
    assert "g:late" not in words(check("y ~ t + (1 | g)", g=g, t=t, late=(t > 3) * 1, y=y))


def test_nested_groups_come_before_a_drift_that_cannot_be_sized(rng):
    data = drifting(rng, 16, 30)
    finding = check("y ~ 1 + (1 | g)", g=data["g"] // 2, day=data["g"] % 2, y=data["y"])["independence"]
    assert remedy(finding) == "y ~ (1 | g) + (1 | g:day)"


@seeds(7, 37)
def test_neighbours_are_not_blamed_for_what_nested_groups_explain(rng):
    room = np.arange(36).repeat(15)
    x = rng.normal(size=540)
    y = rng.normal(size=12)[room // 3] + levels(rng, room)
    finding = check("y ~ x + (1 | g)", g=room // 3, room=room % 3, x=x, y=y)["independence"]
    assert remedy(finding) == "y ~ x + (1 | g) + (1 | g:room)"


@seeds(0, 1, 2, 3, 4)
def test_an_aliased_twin_does_not_hide_confounding(rng):
    g = np.arange(80).repeat(4)
    between = rng.normal(size=80)[g]
    x = between + rng.normal(size=320) / 2
    checks = check("y ~ x + z + (1 | g)", g=g, x=x, z=2.54 * x, y=x + 2 * between + rng.normal(size=320))
    assert checks["group_effects"].verdict == "problem"


@pytest.mark.parametrize(("formula", "visits"), [("t", 2), ("x", 7), ("I(t > 0)", 7)])
def test_dropout_is_told_in_two_visits_and_by_what_follows_time(rng, formula, visits):
    data = dropping_out(rng, rng.normal(size=(800, 1)) + rng.normal(0, 0.7, (800, visits)), 0.5)
    finding = check(f"y ~ {formula} + (1 | g)", x=rng.normal(0.4 * data["t"]), **data)["group_effects"]
    assert finding.verdict == "unknown" and not finding.ways and "drop out" in finding.message


def test_a_difference_between_cohorts_is_no_dropout(rng):
    g, t = np.nonzero(np.arange(8) < rng.integers(2, 8, (300, 1)))
    entry = rng.normal(50, 8, 300)[g]
    finding = check("y ~ age + (1 | g)", g=g, age=entry + t, y=0.3 * t + 0.6 * entry + levels(rng, g))["group_effects"]
    assert (finding.verdict, remedy(finding)) == ("problem", "y ~ age | g")


def test_a_rare_trait_in_groups_of_any_size_is_no_time(rng):
    g = np.arange(600).repeat(rng.integers(1, 9, 600))
    between = rng.normal(size=600)[g]
    x = (between + rng.normal(size=len(g)) > 2) * 1
    finding = check("y ~ x + (1 | g)", g=g, x=x, y=between + rng.normal(size=len(g)))["group_effects"]
    assert remedy(finding) == "y ~ x | g"


def fanning(rng, confounding=0):
    """Scatter that grows with x, in groups so unlike that pooled least squares strays by chance."""
    g = np.arange(150).repeat(10)
    x, a, b = rng.normal(size=(3, 1_500))
    level = rng.normal(size=150)[g]
    y = 6 * level + rng.normal(size=1_500) * np.exp(0.5 * np.abs(x) + 0.5 * x)
    return {"g": g, "arm": g % 2, "x": x, "a": a + confounding * level, "b": b, "y": y}


@pytest.mark.parametrize(("terms", "absorbed"), [("x + a + b", " | g"), ("arm + x + a + b", "")])
def test_clusters_are_offered_where_least_squares_strays_only_by_chance(rng, terms, absorbed):
    finding = check(f"y ~ {terms} + (1 | g)", **fanning(rng))["equal_variance"]
    assert remedy(finding) == {"formula": f"y ~ {terms}{absorbed}", "cluster": "g"}
    assert "differs with x" in finding.message


def test_clusters_are_not_offered_where_the_levels_would_bias_least_squares(rng):
    finding = check("y ~ arm + x + a + (1 | g)", **fanning(rng, 1))["equal_variance"]
    assert not finding.ways and "no remedy here" in finding.message


@pytest.mark.parametrize(("rng", "bend"), [(0, 0), (1, 0), (2, 0), (3, 0), (4, 0), (0, 3)], indirect=["rng"])
def test_a_curve_must_outlast_a_missing_outer_level(rng, bend):
    g = np.arange(200).repeat(4)
    x = noise(20)
    y = (bend * x**2 + 0.4 * x**2 + 1.5 * noise(20, x, x**2, seed=1))[g // 10] + levels(rng, g)
    checks = check("y ~ x + (1 | g)", g=g, x=x[g // 10], school=text(g // 10), y=y)
    assert remedy(checks["independence"]).endswith("(1 | school)")
    assert (checks["linearity"].verdict == "ok") == (not bend)


@seeds(0, 1, 2)
def test_arms_that_differ_along_a_curve_make_no_random_term(rng):
    g = np.arange(60).repeat(4)
    dose = g // 10
    checks = check("y ~ dose + (1 | g)", g=g, dose=dose, arm=text(dose), y=dose**2 / 2 + levels(rng, g))
    assert checks["linearity"].verdict == "problem" and "| arm" not in words(checks)


@pytest.mark.parametrize(
    ("varies", "random", "wanted"),
    [
        (1, "(1 | g) + (1 | school)", "y ~ x | g"),
        (5, "(1 | school) + (1 | g)", {"formula": "y ~ x | school", "cluster": "school"}),
        (1, "(x | g)", {"formula": "y ~ x | g", "cluster": "g"}),
    ],
)
def test_only_the_confounded_level_is_absorbed_with_clusters_for_what_varies_inside(rng, varies, random, wanted):
    g = np.arange(200).repeat(5)
    between = rng.normal(size=200)[g // varies]
    x = between + rng.normal(0, 0.5, 1_000)
    y = 2 * between + levels(rng, g) / 2 + rng.normal(0, 0.3, 40)[g // 5] + rng.normal(size=1_000)
    assert remedy(check(f"y ~ x + {random}", g=g, school=g // 5, x=x, y=y)["group_effects"]) == wanted


def test_a_harmful_spread_in_a_few_groups_gets_no_clusters(rng):
    data = fanning(rng)
    data["y"] -= (np.bincount(data["g"], data["y"]) / 10)[data["g"]]
    finding = check("y ~ x + (1 | g)", **data | {"g": data["g"] % 6})["equal_variance"]
    assert finding.verdict == "problem" and not finding.ways


def test_labels_that_are_only_alike_in_number_or_nested_are_no_twins(rng):
    g, item = cells(20, 24)
    data = {"g": g, "half": text(item // 2), "desk": text(rng.integers(0, 24, 480)), "item": text(item)}
    finding = check("y ~ 1 + (1 | g)", **data, y=levels(rng, g) + 2 * (-1) ** item * rng.random(24)[item])
    assert remedy(finding["independence"]).endswith("(1 | item)")


def test_a_square_waits_for_no_other_column(rng):
    g, t = cells(40, 8)
    data = {"g": g, "t": t, "x": rng.normal(size=320), "y": levels(rng, g) + t**2 * rng.normal(0, 0.15, 40)[g]}
    assert remedy(check("y ~ x + t + I(t^2) + (t | g)", **data)["random_slopes"]).endswith("t + I(t^2) | g)")


def test_a_variance_that_faintly_follows_the_size_of_a_school_is_no_time(rng):
    sizes = rng.integers(2, 9, 3_500)
    g = np.arange(3_500).repeat(sizes)
    between = rng.normal(size=3_500)[g]
    x = (between > 0) * rng.exponential(1 + sizes[g] / 12) * (rng.random(len(g)) < 0.4)
    finding = check("y ~ x + (1 | g)", g=g, x=x, y=between + rng.normal(size=len(g)))["group_effects"]
    assert remedy(finding) == "y ~ x | g"


@seeds(0, 6, 10)
def test_dropout_is_told_where_half_of_the_visits_are_missed(rng):
    data = dropping_out(rng, rng.normal(size=(800, 1)) + rng.normal(0, 0.5, (800, 8)), 1.5, 0.5)
    assert not check("y ~ t + (1 | g)", **data).problems
