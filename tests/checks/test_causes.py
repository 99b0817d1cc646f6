"""Faults that look like other faults, and remedies that only seem to work."""

import re

import numpy as np
import pytest
import statsmodels.api as sm

import linewise as lw

N = 200
ROWS = np.arange(N)
X, Z, E = np.random.default_rng(31).normal(size=(3, N))


def check(formula, data, **options):
    return lw.fit(formula, data, **options).check()


def problems(checks):
    return [finding.name for finding in checks.problems]


@pytest.mark.parametrize("n", [60, 300, 30_000])
@pytest.mark.parametrize("seed", range(3))
def test_a_skewed_outcome_is_offered_its_logarithm_and_keeps_its_tail(n, seed):
    x, e = np.random.default_rng([seed, n]).normal(size=(2, n))
    finding = check("y ~ x", {"x": x, "y": np.exp(0.3 * x + e)})["outliers"]
    assert finding.verdict in ("minor", "unknown")
    assert str(finding.ways[0]) == 'formula="log(y) ~ x"'


@pytest.mark.parametrize("y", [np.exp(0.3 * X + E), X + np.exp(E), np.exp(E) * (Z > 0.5)])
def test_a_mistake_is_still_found_beyond_a_long_tail(y):
    assert check("y ~ x", {"x": X, "y": y})["outliers"].verdict != "problem"
    finding = check("y ~ x", {"x": X, "y": np.where(ROWS == 7, 1e5, y)})["outliers"]
    assert (finding.verdict, finding.rows) == ("problem", (8,))


def test_a_pile_of_zeros_is_named():
    finding = check("y ~ x", {"x": X, "y": np.exp(E) * (Z > 0.5)})["outliers"]
    assert (finding.verdict, finding.remedy) == ("minor", None)
    assert f"y is at its least value in {(Z <= 0.5).mean():.1%} of the rows" in finding.message


@pytest.mark.parametrize("positive", [True, False])
def test_noisy_treatments_are_unequal_variance(positive):
    g, e = ROWS[:64] // 8, E[:64]
    y = np.exp(1.5 + 0.45 * g + 0.5 * e) if positive else np.array([1, 1, 9, 1, 1, 9, 1, 1])[g] * e
    assert problems(check("y ~ factor(g)", {"g": g, "y": y})) == ["equal_variance"]


def test_a_remote_group_is_not_explained_away_by_a_factor():
    for seed in range(20):
        x, e = np.random.default_rng(seed).normal(size=(2, N))
        x[:10], e[:10] = 7 + x[:10] / 3, e[:10] - 8
        checks = check("y ~ x + factor(g)", {"x": x, "g": ROWS % 2, "y": x + e})
        assert checks["outliers"].verdict != "minor"
        # Now and then a curve reaches the group first, which the docs list among the limits.
        assert {"outliers", "linearity"} & set(problems(checks))


def test_a_second_population_is_not_offered_for_leaving_out():
    finding = check("y ~ x", {"x": X, "y": X + E + 30 * (Z > 1)})["outliers"]
    assert finding.verdict == "problem"
    assert "seldom all mistakes" in finding.message
    assert "exclude" not in str(finding.remedy)


def test_a_distance_comes_with_the_studentized_residual():
    y = X + E + 15 * (ROWS < 4)
    message = check("y ~ x", {"x": X, "y": y})["outliers"].message
    peer = sm.OLS(y, sm.add_constant(X)).fit().get_influence().resid_studentized_external.max()
    assert float(re.search(r"studentized residual is ([\d.]+)", message)[1]) == round(peer, 1)


def test_a_step_predictor_is_not_differenced_into_one_row():
    data = {"on": (ROWS >= 80) * 1, "y": (ROWS >= 80) + E.cumsum()}
    checks = check("y ~ on", data, order=True)
    assert (checks["linearity"].verdict, checks["independence"].verdict) == ("ok", "problem")
    assert "difference" not in str(checks["independence"].remedy)
    assert "the drift of the series alone can" in checks["outliers"].message
    finding = check("y ~ on", data, difference=True)["outliers"]
    assert (finding.verdict, finding.rows) == ("problem", (81,))


def test_a_lone_level_vouches_for_no_coefficients_that_are_not_there():
    assert "others stand" not in check("y ~ h", {"h": ROWS == 3, "y": E})["outliers"].message
    assert "others stand" in check("y ~ h + x", {"h": ROWS == 3, "x": X, "y": E})["outliers"].message


def test_overlap_names_only_the_effects_that_it_hides():
    data = {"a": X, "b": X + Z / 20, "c": X + Z / 20 + E[::-1] / 20}
    message = check("y ~ a + b + c", data | {"y": 6 * data["a"] + data["b"] + E})["collinearity"].message
    assert "what part b and c have in it. Despite the overlap, a shows an effect." in message
    assert "other coefficients" not in message


def test_sets_that_stand_in_for_each_other_hide_an_effect_together():
    size, *noise = np.random.default_rng(2).normal(size=(8, 40))
    first, second = size + noise[0] / 4, size + noise[1] / 4
    data = {"a": first, "b": first + noise[2] / 8, "c": second, "d": second + noise[3] / 8, "y": size + noise[4] / 1.2}
    finding = check("y ~ .", data)["collinearity"]
    assert (finding.verdict, finding.columns) == ("problem", ("a", "b", "c", "d"))


def test_a_curve_in_the_fit_of_a_few_doses_has_a_remedy():
    dose, g = np.tile([0.5, 1, 2], 20), ROWS[:60] % 2
    mean = np.array([[8, 17, 26], [13, 23, 26]])[g, ROWS[:60] % 3]
    model = lw.fit("y ~ g + dose", {"g": np.array(["a", "b"])[g], "dose": dose, "y": mean + 2 * E[:60]})
    assert not model.refit(model.check()["linearity"].remedy).check().problems


def test_a_remedy_names_all_that_it_adds():
    remedy = check("y ~ x + z", {"x": X, "z": Z, "y": X**2 + 2 * X * Z + E})["linearity"].remedy
    assert remedy.purpose == "let the fit bend along x and let the slopes differ"


def test_a_bend_that_comes_from_mixing_groups_names_them():
    g = ROWS % 3
    x, y = np.array([0, 3, 5])[g] + X, np.array([6, 0, 1])[g] + X / 2 + E / 2
    checks = check("y ~ x", {"x": x, "y": y, "kind": np.array(list("abc"))[g]})
    assert problems(checks) == ["omitted_column"]
    assert str(checks["omitted_column"].remedy) == 'formula="y ~ x + kind"'
    assert "pooling the groups of kind" in checks["linearity"].message


@pytest.mark.parametrize("options", [{}, {"order": "age"}])
def test_growing_animals_numbered_by_size_are_clusters(options):
    animal, age = ROWS // 5, ROWS % 5
    data = {"animal": animal, "age": age, "y": (10 + animal / 20 + X[animal]) * (age + 1) + E / 4}
    model = lw.fit("y ~ age", data, **options)
    remedy = model.check()["independence"].remedy
    assert str(remedy) == 'cluster="animal"'
    assert model.refit(remedy).check()["independence"].verdict == "ok"


@pytest.mark.parametrize("n", [50, 200])
def test_a_break_along_a_sorted_predictor_is_no_serial_correlation(n):
    x = np.linspace(0, 10, n)
    step = check("y ~ x", {"x": x, "y": x + 7 * (x > 4) + E[:n]})
    assert problems(step) == problems(check("y ~ x", {"x": x, "y": 6 * np.maximum(x - 4, 0) + E[:n]})) == ["linearity"]
    assert float(re.search(r"jumps where x passes about ([\d.]*\d)", step["linearity"].message)[1]) == pytest.approx(
        4, abs=0.1
    )


def test_a_slight_contrast_is_not_given_as_the_cause_of_a_large_ratio():
    rng = np.random.default_rng(1)
    x, e = rng.standard_t(4, 2_000), rng.normal(size=2_000)
    data = {"x": x.cumsum(), "y": (x + e * np.maximum(1, np.abs(x) / 2)).cumsum()}
    message = check("y ~ x", data, difference=True)["equal_variance"].message
    assert "extremes of the change in x, and is greatest in the few rows" in message


def test_unequal_variance_does_not_hide_the_row_that_steers_the_slope():
    data = sm.datasets.engel.load_pandas().data
    peer = sm.OLS(data["foodexp"], sm.add_constant(data["income"]))
    steering = int(peer.fit().get_influence().cooks_distance[0].argmax()) + 1
    checks = check("foodexp ~ income", data)
    outliers = checks["outliers"]
    assert problems(checks) == ["equal_variance"]
    assert (outliers.verdict, outliers.rows[0]) == ("unknown", steering)
    rest = data.drop(index=steering - 1)
    assert f"to {np.polyfit(rest['income'], rest['foodexp'], 1)[0]:.3f}" in outliers.message
