"""The sections that only some kinds of model have, without a browser."""

import numpy as np
import pytest
from support import mixed

import linewise as lw
from linewise.web.examples import offered_examples
from linewise.web.workspace import File

FRAME = mixed(60).round(3)
FRAME["gappy"] = FRAME.z.mask(FRAME.index % 5 == 0)
FRAME["again"] = (1.1 * FRAME.y + np.sin(FRAME.t)).round(3)
DATA = FRAME.to_dict("list")


def model_of(steps, formula, **options):
    """Set the page's model, and give the library's."""
    steps.take("apply", options={"formula": formula, **options})
    return lw.fit(formula, DATA, **options)


def offered(steps):
    return {section["name"] for section in steps.ask("outline")["sections"]}


def column(blocks, at):
    grid = next(block for block in blocks if block["type"] == "Grid")
    return [row[at] for row in grid["rows"]]


def numbers(blocks, at):
    return [float(cell) for cell in column(blocks, at)]


def test_a_plain_line_has_none_of_them(steps):
    model_of(steps, "y ~ x")
    assert not offered(steps) & {"methods", "stage", "selection", "levels", "dose"}
    assert "no such section" in steps.section("stage")[0]["error"]


def test_gaps_and_their_imputation(steps):
    model = model_of(steps, "y ~ x + gappy", impute=5)
    assert column(steps.section("gaps"), 1) == ["12"]
    assert numbers(steps.section("coefficients"), 1) == pytest.approx(model.coefficients["estimate"], rel=1e-3)
    assert "48 complete rows" in str(steps.section("explanation"))


def test_the_lasso_leads_with_its_path_and_offers_no_tests(steps):
    model = model_of(steps, "y ~ x + z + w", method="lasso")
    assert not offered(steps) & {"anova", "hypothesis", "bootstrap"}
    assert " ".join(panel["alt"] for panel in steps.section("figure")[0]["panels"]) == model.plot("path").get_label()


def test_a_selection_keeps_its_candidates(steps):
    steps.take("apply", options={"formula": "y ~ x + w", "select": "bic"})
    assert steps.take("add", column="t")[0] == "y ~ x + w + t"
    chosen = steps.section("selection")
    assert dict(zip(column(chosen, 0), column(chosen, 1), strict=True)) == {"x": "yes", "w": "no", "t": "no"}


def test_two_methods_in_units_or_percent(steps):
    model_of(steps, "again ~ y", method="deming")
    differences = FRAME.again - FRAME.y
    assert f"The bias is {differences.mean():.3f}" in str(steps.section("methods", percent=False))
    assert "at 20: " in str(steps.section("methods", at="20"))
    model_of(steps, "again ~ y", method=None)
    in_percent = 200 * differences / (FRAME.again + FRAME.y)
    assert numbers(steps.section("agreement", percent=True), 1)[0] == pytest.approx(in_percent.mean(), abs=0.06)


@pytest.mark.parametrize("formula", ["y ~ x | h", "y ~ x + (1 | h)"])
def test_each_groups_effect_and_a_prediction_in_it(steps, formula):
    model = model_of(steps, formula)
    assert numbers(steps.section("levels"), 3) == pytest.approx(model.group_effects["estimate"], rel=1e-3, abs=1e-3)
    row = steps.section("row", **{"value x": "5", "value h": "h3"})
    assert numbers(row, 0) == pytest.approx(model.predict(x=5, h="h3")["fit"], abs=0.06)


def test_the_model_in_each_group(steps):
    model_of(steps, "y ~ x")
    slopes = [np.polyfit(rows.x, rows.y, 1)[0] for _, rows in FRAME.groupby("g")]
    assert numbers(steps.section("by", by="g"), 2)[1::2] == pytest.approx(slopes, rel=1e-3)


def test_the_dose_for_a_probability(steps):
    intercept, slope = model_of(steps, "yes ~ x", family="binomial").coefficients["estimate"]
    assert numbers(steps.section("dose"), 1) == pytest.approx([-intercept / slope], rel=1e-3)


def test_a_new_category_stops_with_a_way_to_predict_the_other_rows(steps):
    model = model_of(steps, "y ~ x + g")
    file = steps.upload("x,g\n5,a\n5,new\n")
    (stop,) = steps.section("file", file=file)
    first, second = column(steps.section("file", file=file, **stop["ways"][0]["settings"]), 3)
    assert (float(first), second) == (pytest.approx(model.predict(x=5, g="a")["fit"][0], abs=0.06), "–")


def test_each_example_is_fitted_as_its_code_says(steps):
    for example in offered_examples(steps.workspace):
        steps.take("open", **example)
        exec(steps.section("code")[0]["text"].partition("\nprint")[0], namespace := {})
        shown = [float(cell.replace(",", "")) for cell in column(steps.section("coefficients"), 1)]
        assert shown == pytest.approx(namespace["model"].coefficients["estimate"], rel=1e-3)


@pytest.mark.parametrize("name", ["Pain scale(0-10)", "Vitamin C(total)", "Factor I(a)"])
def test_a_name_that_looks_like_a_function_stays_as_it_is(steps, name):
    steps.open(FRAME.rename(columns={"x": name}))
    steps.take("apply", options={"formula": f"y ~ `{name}` + factor(g) + z", "labels": {"z": "Mood scale(1-5)"}})
    assert column(steps.section("coefficients"), 0)[1:] == [name, "g = b (vs a)", "g = c (vs a)", "Mood scale(1-5)"]
    for section in ("explanation", "paper", "description", "figure", "hypothesis"):
        shown = str(steps.section(section))
        assert name[1:] in shown and "standardised" not in shown


def test_tables_of_terms_use_their_labels_and_put_the_statistic_before_its_p_value(steps):
    model_of(steps, "yes ~ x + g", family="binomial")
    assert column(steps.section("effects"), 0) == ["x", "g = b (vs a)", "g = c (vs a)"]
    assert steps.section("anova")[0]["header"] == ["Term", "df", "χ²", "p-value"]


def test_levels_and_a_files_labels_that_look_like_functions_stay_as_they_are(steps, tmp_path):
    frame = FRAME[["y", "x", "g"]].assign(g=FRAME.g.astype(str).map({"a": "I(a)", "b": "I(b)", "c": "scale(c)"}))
    frame.to_stata(tmp_path / "data.dta", write_index=False, variable_labels={"x": "Pain scale(x) now"})
    steps.take("open", table=steps.workspace.add(File(tmp_path / "data.dta", "data.dta", "upload")))
    steps.take("apply", options={"formula": "y ~ x + factor(g)"})
    names = ["Pain scale(x) now", "g = I(b) (vs I(a))", "g = scale(c) (vs I(a))"]
    assert column(steps.section("coefficients"), 0)[1:] == names


def test_tables_say_which_tests_they_hold_and_what_a_bootstrap_keeps(steps):
    model_of(steps, "yes ~ x + g", family="binomial")
    assert steps.section("anova")[0]["note"] == "Likelihood-ratio tests. Standard errors are classical."
    assert steps.section("anova", type=3)[0]["note"].startswith("Wald tests")
    model_of(steps, "y ~ x + z", select="aic", family="gaussian")
    assert "keeps the same terms" in steps.section("bootstrap")[0]["note"]


def grids(blocks):
    return [block for block in blocks if block["type"] == "Grid"]


def compared(steps, *models):
    return steps.section("comparison", models=[{"formula": formula, "options": own} for formula, own in models])


@pytest.mark.parametrize("fewer", [{"exclude": [1, 2, 3]}, {"where": {"g": ["a", "b"]}}, {"where": "x > 2"}])
def test_models_of_chosen_rows_stand_side_by_side_as_they_were_fitted(steps, fewer):
    model_of(steps, "y ~ x")
    blocks = compared(steps, ("y ~ x", {}), ("y ~ x", fewer))
    (table,) = grids(blocks)
    assert ["n", "60", str(lw.fit("y ~ x", DATA, **fewer).stats.n)] in table["rows"]
    assert "not tested against each other" in blocks[-1]["text"]


def test_models_that_differ_only_by_their_gaps_are_still_tested_on_the_shared_rows(steps):
    model_of(steps, "y ~ x")
    blocks = compared(steps, ("y ~ x", {"exclude": [2]}), ("y ~ x + gappy", {"exclude": [2]}))
    assert ["n", "47", "47"] in grids(blocks)[0]["rows"]


def test_models_side_by_side_have_the_steps_also_of_a_predictor_that_is_now_gone(steps):
    model_of(steps, "y ~ x + z")
    for name in "xzw":
        steps.take("per", column=name, text="10")
    model_of(steps, "y ~ x")
    shown = column(compared(steps, ("y ~ x + z", {}), ("y ~ x", {})), 0)
    assert {"x (per 10 units)", "z (per 10 units)"} <= set(shown)


def test_a_table_of_slopes_or_means_carries_what_it_holds_for(steps):
    model_of(steps, "y ~ x + z", select="aic")
    assert all("too hopeful" in grid["note"] for grid in grids(steps.section("effects"))[:2])
    steps.take("apply", options={"select": None})
    model_of(steps, "y ~ log(x) * g + z", se="hc3")
    slopes, means = grids(steps.section("slopes")), grids(steps.section("means", **{"at z": "1"}))
    assert [grid["caption"] for grid in (*slopes, means[1])] == [
        "Slope of x, per unit",
        "Differences between the slopes of x by g (adjustment: Tukey)",
        "Comparisons by g (adjustment: Tukey)",
    ]
    assert all(grid["note"].startswith("Numeric predictors are at their means") for grid in slopes)
    assert all(grid["note"].startswith("Other numeric predictors are at their means") for grid in means)
    assert all("HC3" in grid["note"] for grid in (*slopes, *means))


def test_an_exposure_has_no_slope(steps):
    model_of(steps, "count ~ g + offset(log(w))", family="poisson")
    assert "there are no slopes" in steps.section("slopes")[0]["text"]


def test_levels_are_compared_where_absorbed_effects_leave_no_means(steps):
    model = model_of(steps, "y ~ x + g | firm")
    assert numbers(steps.section("means"), 1) == pytest.approx(model.pairwise("g")["estimate"], rel=1e-3)


@pytest.mark.parametrize("options", [{"weights": "w"}, {"cluster": "firm"}])
def test_table_one_has_the_cautions_that_the_report_gives_it(steps, options):
    report = model_of(steps, "y ~ x", **options).report_file("html").content.decode()
    (table,) = grids(steps.section("baseline"))
    for caution in ("unweighted", "Each row counts once"):
        assert (caution in table["caption"] + table["note"]) == (caution in report)


def test_a_dose_says_when_its_interval_has_no_end(steps):
    assert model_of(steps, "yes ~ t", family="binomial").inverse(0.99).null_count().sum_horizontal()[0]
    assert "too flat" in steps.section("dose", chance=0.99)[0]["note"]


def test_rows_are_not_called_influential_for_their_residuals_alone(steps):
    model_of(steps, "y ~ x", method="quantile")
    assert "furthest from the fit" in steps.section("influence")[0]["caption"]


def changed_by(steps, formula):
    before = dict(steps.state)
    steps.take("formula", text=formula)
    return grids(steps.ask("changed", before=before)["blocks"])[0]


def test_what_a_remedy_changed_says_how_to_read_its_estimates(steps):
    model_of(steps, "y ~ x + g")
    assert "Where predictors interact" in changed_by(steps, "y ~ x * g")["note"]
    model_of(steps, "yes ~ x", family="binomial")
    assert "on the log odds scale" in changed_by(steps, "yes ~ x + z")["note"]
    steps.take("apply", options={"formula": "y ~ x", "family": None, "method": "lasso"})
    table = changed_by(steps, "y ~ x + z")
    assert "interval" not in table["note"]
    assert float(table["rows"][0][2]) == pytest.approx(
        lw.fit("y ~ x + z", DATA, method="lasso").coefficients["estimate"][1], rel=1e-2
    )


def test_a_standard_that_cannot_be_read_back_has_no_infinite_error(steps):
    steps.open("conc,signal\n1,10\n2,19\n3,26\n4,31\n5,34\n6,37\n6,33\n")
    steps.take("formula", text="signal ~ conc + I(conc^2)")
    table = grids(steps.section("curve"))[-1]
    assert table["rows"][0][1:3] == ["–", "–"]
    assert "cannot read back" in table["note"]


def test_rows_that_are_left_out_do_not_read_as_one_large_number(steps):
    model_of(steps, "y ~ x", exclude=[5, 38])
    assert steps.ask("outline")["title"] == "y by x. Rows left out: 5 and 38."
