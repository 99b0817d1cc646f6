"""Which rows are named, how they are named, and what is advised for them and for curves."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import linewise as lw

N = 100
ROWS = np.arange(N)
X, Z, E = np.random.default_rng(51).normal(size=(3, N))
WRONG = pd.DataFrame({"x": X.round(3), "y": (X + E + np.bincount([10, 40, 70], [30, -45, 60], N)).round(3)})


def check(formula, data, **options):
    return lw.fit(formula, data, **options).check()


def cooks(data):
    return sm.OLS(data["y"], sm.add_constant(data["x"])).fit().get_influence().cooks_distance[0]


def test_rows_come_worst_first_with_their_place_and_values(tmp_path):
    worst = np.argsort(-np.array(cooks(WRONG)))[:3]
    at, (x, y) = worst[0], WRONG.iloc[worst[0]]
    WRONG.to_csv(tmp_path / "rows.csv", index=False)
    finding = check("y ~ x", tmp_path / "rows.csv")["outliers"]
    assert finding.rows == tuple(worst + 1)
    assert f"Row {at + 1} (line {at + 2}) has y = {y:g} at x = {x:g}" in finding.message
    assert f"Row {at + 1} (index p{at})" in check("y ~ x", WRONG.rename(index="p{}".format))["outliers"].message


def test_the_plots_label_the_rows_that_the_check_names():
    data = WRONG.assign(y=X + E + 12 * (ROWS == 5) + 3.3 * (ROWS == 9))
    model = lw.fit("y ~ x", data)
    for panel in model.plot("diagnostics").axes:
        labels = {int(text.get_text()) for text in panel.texts if text.get_text().isdigit()}
        assert labels == set(model.check()["outliers"].rows) == {6}


def test_a_row_that_steers_a_small_fit_is_no_minor_matter():
    data = {
        "x": np.array([1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 10]),
        "y": np.array([48, 62, 50, 70, 55, 62, 78, 70, 86, 88, 90]),
    }
    finding = check("y ~ x", data)["outliers"]
    assert (finding.verdict, finding.rows) == ("unknown", (11,))
    assert f"Cook's distance of {cooks(data).max():.1f}" in finding.message
    assert f"to {np.polyfit(data['x'][:-1], data['y'][:-1], 1)[0]:.1f}" in finding.message


@pytest.mark.parametrize(("rise", "told"), [(4, "Row 16 has much influence too"), (6, "Without row 15 alone")])
def test_rows_that_pull_opposite_ways_do_not_excuse_each_other(rise, told):
    x, y = np.append(X[:14], [6, -6]), np.append(E[:14], [rise, rise + 0.5])
    finding = check("y ~ x + z", {"x": x, "y": y, "z": np.append(Z[:14], [0, 0])})["outliers"]
    assert finding.verdict != "minor" and told in finding.message


@pytest.mark.parametrize("seed", range(12))
def test_a_calm_verdict_keeps_its_promise(seed):
    rng = np.random.default_rng(seed)
    data = {"x": rng.lognormal(size=25), "y": rng.standard_t(3, 25)}
    model = lw.fit("y ~ x", data)
    finding = model.check()["outliers"]
    assert set(np.flatnonzero(cooks(data) > 1) + 1) <= set(finding.rows) or model.check().problems
    if finding.verdict == "minor":
        before, after = model.coefficients, model.refit(exclude=finding.rows).coefficients
        assert abs(after["estimate"][1] - before["estimate"][1]) < 2 * before["std_error"][1]


def test_one_remote_row_makes_no_curve():
    x, y = np.append(X[:49], 5.5), np.append(X[:49] + E[:49], 11)
    checks = check("y ~ x", {"x": x, "y": y})
    assert [(finding.name, finding.rows) for finding in checks.problems] == [("outliers", (50,))]


def test_a_remote_group_makes_no_curve_but_both_ways_are_given():
    x, e = np.random.default_rng(2).normal(size=(2, 200))
    x[:10], e[:10] = 7 + x[:10] / 4, e[:10] - 4
    (finding,) = check("y ~ x", {"x": x, "y": x + e}).problems
    assert [str(way) for way in finding.ways] == [f"exclude={list(range(1, 11))}", 'formula="y ~ x + I(x^2)"']


def test_a_remote_group_that_a_column_marks_is_named_and_kept():
    x, e = np.random.default_rng(2).normal(size=(2, 200))
    x[:10], e[:10] = 7 + x[:10] / 4, e[:10] - 12
    state = np.char.add("s", (np.arange(200) // 10).astype(str))
    finding = check("y ~ x", {"x": x, "y": x + e, "state": state})["outliers"]
    assert "All of them have state = s0" in finding.message
    assert "exclude" not in str(finding.ways)


def test_rows_of_one_level_are_no_remote_group():
    level = np.arange(200) // 8
    finding = check("y ~ factor(g)", {"g": level, "y": np.append(E, Z) + 15 * np.isin(np.arange(200), [0, 1])})[
        "outliers"
    ]
    assert finding.rows and "stands apart" not in finding.message


def test_the_tail_of_overdispersed_counts_is_no_outlier():
    rng = np.random.default_rng(3)
    x = rng.normal(size=600)
    y = rng.poisson(np.exp(1 + x / 4 + 1.2 * rng.normal(size=600)))
    checks = check("y ~ x", {"x": x, "y": y}, family="poisson")
    pearson = sm.GLM(y, sm.add_constant(x), sm.families.Poisson()).fit()
    assert [finding.name for finding in checks.problems] == ["overdispersion"]
    assert f"is {pearson.pearson_chi2 / 598:.0f} times" in checks["overdispersion"].message
    assert (checks["outliers"].verdict, "long tail" in checks["outliers"].message) == ("minor", True)


def test_sizes_that_multiply_get_logarithms_on_both_sides_and_lose_no_row():
    x = np.exp(1.5 * np.append(X, Z))
    checks = check("y ~ x", {"x": x, "y": x * np.exp(0.4 * np.append(E, E[::-1]))})
    ways = [str(way) for finding in checks for way in finding.ways]
    assert ways[0] == 'formula="log(y) ~ log(x)"' and 'se="hc3"' in ways
    assert not any("exclude" in way for way in ways)


def test_a_logarithm_that_bends_the_fit_is_no_remedy_for_the_spread():
    x = np.exp(np.append(X, Z))
    finding = check("y ~ x", {"x": x - 1, "y": (1 + 10 * x) * np.exp(0.2 * np.append(E, E[::-1]))})["equal_variance"]
    assert [str(way) for way in finding.ways] == ['se="hc3"']


@pytest.mark.parametrize(("n", "most"), [(30, 3), (100, 5)])
def test_a_spline_gets_no_more_freedom_than_the_rows_bear(n, most):
    t = np.random.default_rng(0).uniform(0, 10, n)
    finding = check("y ~ t", {"t": t, "y": 4 * np.sin(1.6 * t) + E[:n] / 2})["linearity"]
    assert all(int(str(way).split(", ")[1][0]) <= most for way in finding.ways if "ns(" in str(way))
    assert finding.remedy is None


def test_standards_keep_a_function_of_the_concentration_and_codes_get_a_mean_each():
    x = ROWS % 5 + 1
    standards = check("y ~ x", {"x": x, "y": 10 * x + np.array([0, 1, -1, 1, 0])[x - 1] + E / 3})["linearity"]
    places = check("y ~ x", {"x": x, "y": np.array([0, 3, -3, 3, 0])[x - 1] + E})["linearity"]
    assert standards.verdict == "problem" and "factor" not in str(standards.ways)
    assert str(places.remedy) == 'formula="y ~ factor(x)"'


def test_three_codes_beside_another_predictor_get_a_mean_each():
    diet = ROWS % 3 + 1
    remedy = check("y ~ x + diet", {"x": X, "diet": diet, "y": X + 9 * np.log(diet) + E / 2})["linearity"].remedy
    assert str(remedy) == 'formula="y ~ x + factor(diet)"'


def test_an_interaction_with_blocks_may_be_whole_plots():
    block, variety = np.divmod(ROWS[:96] // 4, 4)
    data = {"b": block, "v": variety, "y": 2 * Z[ROWS[:96] // 4] + E[:96]}
    assert str(check("y ~ factor(b) + factor(v)", data)["linearity"].ways[-1]) == 'cluster="b:v"'


def test_a_curve_that_an_unused_factor_makes_gets_that_factor():
    x, _, e = np.random.default_rng(4).normal(size=(3, 600))
    kind = np.arange(600) % 3
    data = {"x": 3 * kind + x, "kind": np.array(list("abc"))[kind], "y": 3 * kind + x + 1.7 * (kind == 1) + e}
    finding = check("y ~ x", data)["linearity"]
    assert (finding.columns, str(finding.remedy)) == (("x", "kind"), 'formula="y ~ x + kind"')


def test_explain_always_speaks_of_related_rows_and_repeats_what_the_reading_assumed(tmp_path):
    assert "assume independent rows" in str(lw.fit("y ~ x", {"x": X, "y": E}).explain())
    model = lw.fit("y ~ x", {"x": X, "y": E + Z[ROWS // 5] / 1.5, "site": ROWS // 5})
    assert model.check()["independence"].verdict == "minor"
    assert "Rows with the same site" in str(model.explain())
    (tmp_path / "rows.csv").write_text(
        "x,y\n" + "".join(f'{at},"{at % 7 + 1},{100 + at * 37 % 900}"\n' for at in range(30))
    )
    model = lw.fit("y ~ x", tmp_path / "rows.csv")
    (assumed,) = [notice for notice in model.notices if notice.assumption]
    assert f"Caution. {assumed}" in str(model.explain())
