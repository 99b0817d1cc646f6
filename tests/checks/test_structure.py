"""Time, panels, groups and tables of counts, as the values of the columns show them."""

import re
from itertools import product

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

import linewise as lw

N = 240
ROWS = np.arange(N)
X, Z, E = np.random.default_rng(41).normal(size=(3, N))
SHUFFLE = np.argsort(Z)
SERIES = {"x": lfilter([1], [1, -0.7], X), "y": lfilter([1], [1, -0.7], E)}


def independence(formula, data, **options):
    return lw.fit(formula, data, **options).check()["independence"]


def text(codes):
    return np.char.add("g", np.asarray(codes).astype(str))


def taken(data, order):
    return {name: values[order] for name, values in data.items()}


def problems(model):
    return [finding.name for finding in model.check().problems]


def test_alike_neighbours_are_a_question_whose_answer_leads_to_the_remedy(tmp_path):
    model = lw.fit("y ~ x", SERIES)
    (finding,) = model.check().questions
    assert (finding.name, finding.verdict, finding.remedy, problems(model)) == ("independence", "unknown", None, [])
    assert [str(answer) for answer in finding.answers] == ["order=True"]
    assert model.check().records("shell")[1]["answers"][0]["text"] == "--order"
    model.report(tmp_path / "report.md")
    summary = " ".join(item for element in model.check().summary() for item in getattr(element, "items", ()))
    for shown in (summary, str(model.explain()), (tmp_path / "report.md").read_text(encoding="utf-8")):
        assert "Do the rows stand in time order?" in shown and "order=True" in shown
    assert model.refit(finding.answers[0]).check()["independence"].remedy.options["se"] == "hac"


@pytest.mark.parametrize(
    ("times", "expected"),
    [
        ({"v": 1780 + ROWS}, "problem"),
        ({"v": 2020 - ROWS}, "problem"),
        ({"v": pd.date_range("2020-01-01", periods=N)}, "problem"),
        ({"v": 1960 + ROWS // 4, "w": ROWS % 4 + 1}, "problem"),
        ({"v": 1960 + ROWS // 12, "w": text(ROWS % 12)}, "problem"),
        ({"year": ROWS + 1}, "unknown"),
        ({"v": (1780 + ROWS)[SHUFFLE]}, "unknown"),
        ({"v": np.sort(1800 + 60 * X)}, "unknown"),
        ({"v": 2000 + ROWS // 8}, "unknown"),
    ],
)
def test_only_dates_or_years_that_run_along_the_rows_show_time(times, expected):
    finding = independence("y ~ x", SERIES | times)
    assert finding.verdict == expected
    assert ("hac" in str(finding.remedy)) == (expected == "problem")


@pytest.mark.parametrize("by", ["x", "y"])
def test_sorting_changes_no_other_verdict(by):
    data = {"x": X, "y": np.rint(2 * X + X * X / 2 + E)}
    first, second = (lw.fit("y ~ x", table).check() for table in (data, taken(data, np.argsort(data[by]))))
    assert [f.verdict for f in first if f.name != "independence"] == [
        f.verdict for f in second if f.name != "independence"
    ]
    assert [str(f.remedy) for f in second.problems] == ['formula="y ~ x + I(x^2)"']


def test_a_file_sorted_within_groups_says_so():
    data = taken({"x": X, "g": text(ROWS % 30), "y": X + E}, np.lexsort([X + E, ROWS % 30]))
    finding = independence("y ~ x + g", data)
    assert finding.verdict == "unknown" and "order of y within each g" in finding.message


FIRM, YEAR = np.divmod(ROWS, 20)
PANEL = {"firm": text(FIRM), "year": 2000 + YEAR} | {
    name: lfilter([1], [1, -0.7], values.reshape(12, 20)).ravel() for name, values in (("x", X), ("y", E))
}


@pytest.mark.parametrize("options", [{}, {"order": "year"}, {"order": "year", "se": "hac"}])
@pytest.mark.parametrize("order", [ROWS, np.argsort(YEAR, kind="stable")])
def test_a_panel_is_correlated_within_its_units_and_never_across(options, order):
    model = lw.fit("y ~ x + firm", taken(PANEL, order), **options)
    finding = model.check()["independence"]
    assert (finding.verdict, finding.columns, finding.remedy.options["cluster"]) == ("problem", ("firm",), "firm")
    assert model.refit(finding.remedy).check()["independence"].verdict == "ok"


def test_times_that_repeat_with_no_unit_are_a_question():
    finding = independence("y ~ x", {name: PANEL[name] for name in ("x", "y", "year")}, order="year")
    assert (finding.verdict, finding.question, finding.remedy) == ("unknown", "Which column names the series?", None)


def test_the_few_units_of_a_panel_get_a_mean_each():
    firm, year = np.divmod(ROWS, 40)
    data = {
        "firm": text(firm),
        "year": 1980 + year,
        "x": X + 2 * Z[firm],
        "y": X + E + np.array([1, -1, 0, 2, -2, 0])[firm],
    }
    assert str(independence("y ~ x", data).remedy) == 'formula="y ~ x + firm"'


def test_a_unit_that_was_fitted_as_a_number_gets_a_mean_for_each():
    firm, year = np.divmod(ROWS, 40)
    data = {"firm": firm, "year": 1980 + year, "x": X, "y": X + E + np.array([0, 1, 8, 9, 17, 18])[firm]}
    assert str(lw.fit("y ~ x + firm", data).check()["linearity"].remedy) == 'formula="y ~ x + factor(firm)"'


def test_neighbours_inside_the_levels_of_a_factor_need_no_time():
    finding = independence("y ~ x + firm", {name: PANEL[name] for name in ("x", "y", "firm")})
    assert (finding.verdict, str(finding.remedy)) == ("problem", 'cluster="firm"')


def test_stretches_of_a_series_are_no_groups():
    for options in ({}, {"order": True}):
        assert "stretch" not in independence("y ~ x", SERIES | {"stretch": text(ROWS // 6)}, **options).columns


SUBJECT = ROWS // 6
GROUPED = {"x": X[SUBJECT] + Z / 3, "y": E[SUBJECT] + Z[::-1]}


def test_groups_in_the_order_of_their_means_are_no_series():
    data = GROUPED | {"y": np.sort(E[:40])[SUBJECT] * 2 + Z[::-1], "v": text(SUBJECT)}
    assert str(independence("y ~ x", data).remedy) == 'cluster="v"'


def test_groups_are_sized_by_the_refit_and_told_by_no_name():
    numbers = np.random.default_rng(0).choice(10**6, 40)[SUBJECT]
    keep = SHUFFLE[:200]
    data = taken(GROUPED | {"weight": numbers, "id": np.rint(50 + 3 * GROUPED["y"] + 3 * X)}, keep)
    model = lw.fit("y ~ x", {f"other{at}": np.roll(X, at)[keep] for at in range(50)} | data)
    finding = model.check()["independence"]
    ratio = model.refit(finding.remedy).coefficients["std_error"][1] / model.coefficients["std_error"][1]
    assert str(finding.remedy) == 'cluster="weight"'
    assert f"about {ratio:.1f} times too narrow" in finding.message


def test_of_columns_that_make_the_same_groups_the_identifier_is_named():
    means = (E[:40] + X[40:80]).round(3)[SUBJECT]
    assert independence("y ~ x", GROUPED | {"mean": means, "size": 7 * SUBJECT**2, "v": SUBJECT}).columns == ("v",)
    alone = independence("y ~ x", GROUPED | {"mean": means})
    assert (alone.verdict, alone.remedy, str(alone.answers[0])) == ("unknown", None, 'cluster="mean"')


@pytest.mark.parametrize("seed", range(4))
def test_whole_measurements_are_no_groups(seed):
    x, size, e = np.random.default_rng(seed).normal(size=(3, 800))
    counts = {
        "pupils": np.rint(np.exp(6 + size)),
        "age": np.rint(40 + 5 * e + 5 * x),
        "rare": np.rint(np.exp(2 * e - 3)),
    }
    assert independence("y ~ x", {"x": x, "y": x + (e + 1) * np.exp(size), **counts}).verdict == "ok"


def test_a_value_that_most_rows_have_is_no_group():
    visits = np.where(ROWS % 4, 0, ROWS // 20 + 1)
    assert (
        independence(
            "y ~ x", taken({"x": X[visits], "y": 2 * E[visits] + Z[::-1], "visits": text(visits)}, SHUFFLE)
        ).verdict
        == "ok"
    )


def test_a_rate_that_is_often_zero_is_no_group():
    rate = np.where(ROWS % 5 < 2, 0, (1.05 + ROWS % 48 / 10).round(2))
    y = np.where(rate > 0, Z[ROWS % 48] + E / 3, E / 3)
    assert independence("y ~ x", {"x": X, "rate": rate, "y": y}).columns == ()


def test_bands_of_the_outcome_explain_nothing():
    checks = lw.fit(
        "y ~ x", {"x": X, "y": X + E, "grade": text(np.sign(X + E)), "band": text(np.floor(3 * (X + E)))}
    ).check()
    assert {finding.verdict for finding in checks} == {"ok"}


def test_two_columns_make_groups_together():
    recipe, batch = np.divmod(SUBJECT, 10)
    data = {"recipe": text(recipe), "batch": batch, "x": X, "y": 2 * Z[batch] + E[SUBJECT] + Z[::-1]}
    finding = independence("y ~ recipe + x", data)
    assert [str(way) for way in finding.ways] == [
        'cluster="batch:recipe"',
        'cluster="batch"',
        'formula="y ~ recipe + x + (1 | batch:recipe)"',
    ]


def test_of_nested_groups_the_outer_ones_that_differ_are_named():
    data = {"x": X[ROWS // 20], "lot": text(ROWS // 20), "wafer": text(ROWS // 4)}
    assert independence("y ~ x", data | {"y": 2 * Z[ROWS // 20] + 2 * E[ROWS // 4] + Z[::-1] / 2}).columns == ("lot",)
    assert independence("y ~ x", data | {"x": X[ROWS // 4], "y": 2 * E[ROWS // 4] + Z[::-1] / 2}).columns == ("wafer",)


def test_a_mean_of_a_few_batches_is_clustered():
    assert str(independence("y ~ 1", {"batch": text(ROWS // 40), "y": E + Z[ROWS // 40]}).remedy) == 'cluster="batch"'


def test_groups_make_no_curve_and_no_outliers():
    data = {
        "x": X[ROWS // 20],
        "site": text(ROWS // 20),
        "y": np.array([0, 1, -1, 2, 0, -2, 1, 0, -1, 2, -2, 0])[ROWS // 20] + E / 4,
    }
    assert problems(lw.fit("y ~ x", data)) == ["independence"]


def test_an_omitted_factor_is_a_question_with_the_slope_of_its_refit():
    job = ROWS % 4
    data = {"x": X + job / 2, "job": text(job), "y": X + job * 0.9 + E}
    model = lw.fit("y ~ x", taken(data, SHUFFLE))
    finding = model.check()["omitted_column"]
    adjusted = sm.OLS(data["y"], np.c_[data["x"], job[:, None] == range(4)]).fit().params[0]
    assert (finding.verdict, finding.columns, str(finding.answers[0])) == ("unknown", ("job",), 'formula="y ~ x + job"')
    assert float(re.search(r"to (\d\.\d+)", finding.message)[1]) == pytest.approx(adjusted, abs=6e-4)
    assert "depends on your question" in finding.message
    assert str(model.explain()).splitlines()[-1].startswith("Open question. Should the model adjust for job?")


def test_a_small_population_is_an_omitted_column_and_no_outliers():
    rare = ROWS % 8 == 0
    assert problems(lw.fit("y ~ x", {"x": X, "race": text(rare), "y": X + E + 30 * rare})) == ["omitted_column"]


def test_a_row_number_is_no_omitted_column():
    data = taken({"x": X, "y": X + E}, np.argsort(X + E + Z)) | {"number": ROWS}
    assert "omitted_column" not in lw.fit("y ~ x", data).check()


CELLS = np.array(list(product(range(2), repeat=5))).T
TABLE = {name: text(codes) for name, codes in zip("abcde", CELLS, strict=True)}


def test_a_table_of_counts_gets_interactions_and_keeps_its_cells():
    rate = np.exp(3 + 1.5 * CELLS[0] * CELLS[1] - 1.5 * CELLS[2] * CELLS[3] + CELLS[0] * CELLS[4] + CELLS[1] * CELLS[2])
    model = lw.fit("n ~ .", TABLE | {"n": np.random.default_rng(0).poisson(rate)}, family="poisson")
    assert model.check()["independence"].verdict == "ok"
    for _ in range(2):
        for finding in model.check().problems[:1]:
            assert list(finding.remedy.options) == ["formula"]
            model = model.refit(finding.remedy)
    assert not problems(model) and {"a[g1]:b[g1]", "c[g1]:d[g1]"} < set(model.coefficients["term"])


def test_a_far_cell_is_never_left_out():
    counts = np.random.default_rng(0).poisson(50, 32) + 150 * (np.arange(32) == 7)
    checks = lw.fit("n ~ .", TABLE | {"n": counts}, family="poisson").check()
    assert checks["outliers"].rows == (8,)
    assert not any("exclude" in way.options for finding in checks for way in finding.ways)


def test_counts_with_an_exposure_are_no_bare_table():
    data = TABLE | {"months": np.exp(X[:32]), "n": np.random.default_rng(0).poisson(np.exp(3 + E[:32] / 2))}
    assert (
        str(lw.fit("n ~ a + b + c + d + e", data, family="poisson").check()["overdispersion"].remedy)
        == 'family="negative_binomial"'
    )


def test_frequency_weights_are_judged_as_the_table_written_out():
    rows = pd.DataFrame({"x": np.rint(2 * X), "y": np.rint(2 * X + X * X + E)})
    counted = rows.value_counts().reset_index(name="n")
    long, short = lw.fit("y ~ x", rows).check(), lw.fit("y ~ x", counted, weights="n", weight_kind="frequency").check()
    assert [f.verdict for f in long] == [f.verdict for f in short]
    assert long["linearity"].message == short["linearity"].message


def test_sampling_weights_are_no_sign_of_unequal_variance():
    checks = lw.fit("y ~ x", {"x": X, "w": np.exp(X), "y": X + E}, weights="w", weight_kind="sampling").check()
    assert checks["equal_variance"].verdict == checks["normality"].verdict == "ok"


def test_a_quantile_fit_is_judged_by_its_own_quantile():
    x, e = np.random.default_rng(1).normal(size=(2, 1_000))
    # The median is straight, while the mean and the upper quartile bend.
    data = {"x": x, "y": x + np.where(e > 0, e * (0.3 + 3 * x * x), e)}
    found = [lw.fit("y ~ x", data, method="quantile", quantile=q).check()["linearity"].verdict for q in (0.5, 0.75)]
    assert found == ["ok", "problem"]
