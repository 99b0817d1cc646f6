"""Mixed models with a known truth."""

import numpy as np
import pytest
from built import cells, check, noise, remedy, seeds, series, text, ways, words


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
