"""The checks of models with absorbed effects, a bend, a penalty or error in both variables; and the ways to those."""

import numpy as np
import pytest
from built import check, noise

import linewise as lw

FIRM, YEAR = np.divmod(np.arange(240), 8)
EFFECTS = 3 * noise(30, seed=5)[FIRM]
X = noise(240) + EFFECTS / 3


def problems(checks):
    return [finding.name for finding in checks.problems]


def test_absorbed_effects_alone_raise_no_alarm():
    checks = check("y ~ x | firm", x=X, firm=FIRM, year=2000 + YEAR, size=EFFECTS, y=X + EFFECTS + noise(240, seed=1))
    assert {finding.verdict for finding in checks} == {"ok"}


@pytest.mark.parametrize("unused", [{}, {"year": 2000 + YEAR}])
def test_slopes_that_differ_between_absorbed_units_ask_for_clusters(unused):
    order = np.random.default_rng(0).permutation(240) if not unused else slice(None)
    x = YEAR + noise(240) / 3
    table = {"x": x, "firm": FIRM, "y": EFFECTS * x / 3 + noise(240, seed=1), **unused}
    finding = check("y ~ x | firm", **{name: values[order] for name, values in table.items()})["independence"]
    assert (finding.verdict, finding.remedy.options) == ("problem", {"cluster": "firm"})


@pytest.mark.parametrize("term", ["I(x^2)", "x:z"])
def test_a_missed_shape_is_sized_as_with_dummies_and_its_remedy_keeps_the_effects(term):
    z = noise(240, seed=3) + EFFECTS
    table = {"x": X, "z": z, "firm": FIRM, "y": EFFECTS + X * (X if term == "I(x^2)" else z / 3) + noise(240, seed=1)}
    finding = check("y ~ x + z | firm", **table)["linearity"]
    assert finding.remedy.options == {"formula": f"y ~ x + z + {term} | firm"}
    before, after = (lw.fit(f"y ~ x + z + factor(firm){more}", table).stats for more in ("", f" + {term}"))
    share = 1 - (after.ss_residual / after.df_residual) / (before.ss_residual / before.df_residual)
    assert f"{share:.0%} of the residual variance" in finding.message


def test_a_wrong_row_does_not_make_the_others_of_its_unit_look_wrong():
    checks = check("y ~ x | firm", x=X, firm=FIRM, y=X + EFFECTS + noise(240, seed=1) + 60 * (np.arange(240) == 9))
    assert (problems(checks), checks["outliers"].rows) == (["outliers"], (10,))


@pytest.mark.parametrize(("x", "offered"), [(X, True), (noise(30)[FIRM], False)])
def test_a_panel_is_offered_its_units_as_effects_where_the_slopes_survive_that(x, offered):
    finding = check("y ~ x", x=x, firm=FIRM, year=2000 + YEAR, y=x + EFFECTS + noise(240, seed=1))["independence"]
    assert finding.remedy.options == {"cluster": "firm"}
    assert ({"formula": "y ~ x | firm", "cluster": "firm"} in [way.options for way in finding.ways]) == offered


def test_groups_across_the_clusters_become_a_second_way():
    row, column = np.divmod(np.arange(400), 20)
    x, e = (noise(20, seed=s)[row] + noise(20, seed=s + 1)[column] + noise(400, seed=s) for s in (1, 3))
    table = {"x": x, "y": x + e, "a": np.char.add("a", row.astype(str)), "b": np.char.add("b", column.astype(str))}
    assert check("y ~ x", {"cluster": "a"}, **table)["independence"].remedy.options == {"cluster": ["a", "b"]}
    assert check("y ~ x", {"cluster": ["a", "b"]}, **table)["independence"].verdict == "ok"


@pytest.mark.parametrize(("shape", "term"), [(lambda x: 3 * np.maximum(x - 7, 0), "bend(x)"), (np.square, "I(x^2)")])
def test_a_bend_is_offered_where_it_describes_the_data_best(shape, term):
    x = np.linspace(0, 10, 150)
    assert check("y ~ x", x=x, y=shape(x) + noise(150))["linearity"].remedy.options == {"formula": f"y ~ x + {term}"}


def test_the_errors_of_a_bent_line_assume_one_spread():
    x = np.linspace(0, 10, 300)
    finding = check("y ~ x + bend(x)", x=x, y=9 * np.maximum(x - 5, 0) + noise(300) * np.exp(x / 3) / 9)[3]
    assert (finding.name, finding.verdict, finding.remedy.options) == ("equal_variance", "problem", {"se": "hc3"})


def test_two_methods_are_logged_together_or_not_at_all():
    x = np.exp(noise(100))
    finding = check("y ~ x", {"method": "deming"}, x=x, y=x**1.6 * np.exp(noise(100, seed=1) / 20))["linearity"]
    assert [way.options for way in finding.ways] == [{"formula": "log(y) ~ log(x)"}]


def test_a_shrunken_fit_is_judged_without_its_penalty():
    options, y = {"method": "lasso", "penalty": 0.8}, 2 * X + noise(240, seed=1)
    assert {finding.verdict for finding in check("y ~ x", options, x=X, y=y)} == {"ok"}
    assert check("y ~ x", options, x=X, y=y + X * X)["linearity"].remedy.options == {"formula": "y ~ x + I(x^2)"}
    related = check("y ~ x", options, x=X, firm=FIRM, y=y + EFFECTS)["independence"]
    assert related.remedy.options == {"cluster": "firm"} and "interval" not in related.message


@pytest.mark.parametrize(("method", "expected"), [("lasso", "problem"), ("ridge", "unknown")])
def test_among_more_columns_than_rows_only_the_kept_terms_can_be_judged(method, expected):
    table = {f"x{at}": noise(60, seed=at) for at in range(80)}
    y = 6 * table["x0"] + table["x0"] ** 2 + noise(60, seed=99) / 2
    finding = check("y ~ .", {"method": method, "penalty": 2}, y=y, **table)["linearity"]
    assert (finding.verdict, finding.ways) == (expected, ())


def instrumented(strength=1.0, leak=0.0):
    z, other, u = noise(400), noise(400, seed=1), noise(400, seed=2)
    d = strength * (z + other) + u**2 + noise(400, z, other, u**2, seed=3)
    return {"z": z, "other": other, "d": d, "y": d + noise(400, z, other, seed=4) + u**2 + leak * other}


def test_errors_that_follow_an_instrumented_term_are_no_fault():
    checks = check("y ~ 1 | d ~ z + other", **instrumented())
    assert [finding.name for finding in checks][:2] == ["weak_instruments", "overidentification"]
    assert not checks.problems and checks["equal_variance"].verdict == "ok"
    assert "overidentification" not in check("y ~ 1 | d ~ z", **instrumented())


@pytest.mark.parametrize(
    ("change", "name"), [({"strength": 0.05}, "weak_instruments"), ({"leak": 2}, "overidentification")]
)
def test_faults_of_the_instruments(change, name):
    assert name in problems(check("y ~ 1 | d ~ z + other", **instrumented(**change)))


def test_newey_west_errors_within_units_do_not_cover_what_a_unit_shares():
    options = {"se": "hac", "lag": 1, "cluster": "firm", "order": "year"}
    finding = check("y ~ x", options, x=X, firm=FIRM, year=YEAR, y=X + 3 * noise(30)[FIRM] + noise(240, seed=1))[1]
    assert (finding.verdict, finding.remedy.options) == ("problem", {"cluster": "firm", "se": "cr2", "lag": None})


def test_a_remedy_leaves_a_standard_curve_invertible():
    x = np.repeat([1.0, 2, 4, 6, 8, 10, 12], 3)
    y = 10 * x - 0.48 * x**2 + noise(21) * x**0.5 / 20
    assert "I(x^2)" in str(check("y ~ x", x=x, y=y)["linearity"].remedy)
    assert "I(x^2)" not in str(check("y ~ x", {"weights": "1/x"}, x=x, y=y)["linearity"].remedy)


def test_a_panel_of_counts_is_no_table_and_an_absorbed_term_no_overlap():
    table = {"x": YEAR % 3 * (FIRM % 2), "size": FIRM % 4, "firm": FIRM, "year": YEAR}
    y = np.random.default_rng(1).poisson(9, 240)
    checks = check("y ~ x + size | firm + year", {"family": "poisson"}, y=y, **table)
    assert "table" not in str(checks) and checks["collinearity"].verdict == "ok"


@pytest.mark.parametrize(("columns", "expected"), [(11, "ok"), (12, "unknown")])
def test_the_unpenalised_fit_needs_five_rows_for_each_coefficient(columns, expected):
    table = {f"x{at}": noise(60, seed=at) for at in range(columns)}
    assert check("y ~ .", {"method": "ridge", "penalty": 1}, y=noise(60, seed=99), **table)[0].verdict == expected


@pytest.mark.parametrize(("slopes", "term"), [(0, "(1 | firm)"), (2, "(1 + x | firm)")])
@pytest.mark.parametrize(("groups", "words"), [(29, "so few groups"), (30, "clusters are plainer")])
def test_groups_are_offered_a_mixed_model_beside_clusters(groups, words, slopes, term):
    rows, x = groups > FIRM, noise(240) + noise(30, seed=7)[FIRM]
    y = x * (1 + slopes * noise(30, seed=8)[FIRM]) + 3 * EFFECTS + noise(240, seed=1)
    finding = check("y ~ x", x=x[rows], firm=FIRM[rows], y=y[rows])["independence"]
    assert [way.options for way in finding.ways] == [{"cluster": "firm"}, {"formula": f"y ~ x + {term}"}]
    assert words in finding.answers[0].purpose


def test_a_remedy_keeps_the_random_effects():
    finding = check("y ~ x + (1 | firm)", x=X, firm=FIRM, y=X * X + EFFECTS + noise(240, seed=1))["linearity"]
    assert finding.remedy.options == {"formula": "y ~ x + I(x^2) + (1 | firm)"}


def test_a_wrong_row_does_not_make_the_others_of_its_random_group_look_wrong():
    y = X + 3 * noise(60)[np.arange(240) // 4] + noise(240, seed=1) + 35 * (np.arange(240) == 9)
    finding = check("y ~ x + (1 | g)", x=X, g=np.arange(240) // 4, y=y)["outliers"]
    assert (finding.verdict, finding.rows) == ("problem", (10,))


@pytest.mark.parametrize(("first", "is_panel"), [(81, True), (1, False)])
def test_years_of_two_digits_make_a_panel(first, is_panel):
    finding = check("y ~ x", x=X, firm=FIRM, year=first + YEAR, y=X + EFFECTS + noise(240, seed=1))["independence"]
    assert any(way.options.get("formula") == "y ~ x | firm" for way in finding.ways) == is_panel


def test_many_blocks_are_not_split_by_a_second_column():
    scheme = (YEAR >= 4) * 1
    y = X + 3 * noise(60, seed=4)[2 * FIRM + scheme] + noise(240, seed=1)
    assert check("y ~ x", x=X, firm=FIRM, scheme=scheme, y=y)["independence"].columns == ("firm",)


def test_frequency_weights_under_effects_are_judged_as_if_written_out():
    table, counts = {"x": X, "firm": FIRM, "y": X * X + EFFECTS + noise(240, seed=1)}, 1 + np.arange(240) % 3
    counted = check("y ~ x | firm", {"weights": "n", "weight_kind": "frequency"}, n=counts, **table)["linearity"]
    written = check("y ~ x | firm", **{name: values.repeat(counts) for name, values in table.items()})["linearity"]
    assert (counted.verdict, counted.message) == ("problem", written.message)
