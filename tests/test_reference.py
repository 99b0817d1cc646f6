"""NIST's certified values, R's answers on public data, and the numbers that textbooks print."""

import json

import numpy as np
import pytest
from support import close

import linewise as lw

NIST = [
    "Norris",
    "Pontius",
    "NoInt1",
    "NoInt2",
    "Filip",
    "Longley",
    "Wampler1",
    "Wampler2",
    "Wampler3",
    "Wampler4",
    "Wampler5",
]
R_CASES = [
    "airquality",
    "anscombe1",
    "anscombe2",
    "anscombe3",
    "anscombe4",
    "cars",
    "cars_no_intercept",
    "diabetes_all",
    "diabetes_bmi",
    "duncan",
    "grunfeld_clustered",
    "iris",
    "macrodata",
    "moore_unbalanced",
    "mtcars",
    "stackloss",
    "states_weighted",
    "toothgrowth",
    "trees",
    "women_poly",
    "women_powers",
]


def column(rows, key):
    return [row[key] for row in rows]


def open_case(reference, name, **options):
    case = json.loads((reference / "r" / f"{name}.json").read_text())
    return case, lw.fit(case["formula"], reference / "r" / case["data"], weights=case["weights"], **options)


@pytest.mark.parametrize("name", NIST)
def test_thirteen_digits_on_nist(reference, name):
    case = json.loads((reference / "nist" / "certified.json").read_text())[name]
    model = lw.fit(case["formula"], reference / "nist" / f"{name}.csv")
    close(model.coefficients["estimate"], case["estimates"], 1e-13)
    close(model.coefficients["std_error"], case["std_errors"], 1e-13)
    close([model.stats.sigma, model.stats.r_squared], [case["residual_sd"], case["r_squared"]], 1e-13)


@pytest.mark.parametrize("name", R_CASES)
def test_fit_anova_and_prediction_match_r(reference, name):
    case, model = open_case(reference, name)
    for ours, theirs in zip(
        model.coefficients.columns[1:], ("estimate", "std_error", "t", "p", "ci_low", "ci_high"), strict=True
    ):
        close(model.coefficients[ours], column(case["coefficients"], theirs), 1e-8)
    for key in [
        "n",
        "n_dropped",
        "df_model",
        "df_residual",
        "r_squared",
        "adj_r_squared",
        "sigma",
        "f",
        "f_p",
        "log_likelihood",
        "aic",
        "bic",
    ]:
        close(getattr(model.stats, key), case[key], 1e-8)
    close([model.stats.lr, model.stats.lr_p], [case["lr_test"]["statistic"], case["lr_test"]["p"]], 1e-8)
    for kind in (1, 2, 3):
        table, expected = model.anova(kind), case[f"anova_type{kind}"]
        assert table["term"].to_list() == column(expected, "term")
        for ours, theirs in (("df", "df"), ("sum_sq", "sum_sq"), ("f", "f"), ("p_value", "p")):
            close(table[ours], column(expected, theirs), 1e-8)
    predicted = model.predict(column(case["predictions"], "new"))
    for key in predicted.columns[:-1]:
        close(predicted[key], column(case["predictions"], key), 1e-8)


@pytest.mark.parametrize("name", R_CASES)
def test_errors_and_influence_match_r(reference, name):
    case, model = open_case(reference, name)
    errors = {f"se_{kind}": {"se": kind} for kind in ("hc0", "hc1", "hc2", "hc3")}
    # R takes the rows for one series, even those of a panel.
    errors["se_newey_west"] = {"se": "hac", "order": True}
    if case["cluster"]:
        errors["se_cluster"] = {"se": "cr1", "cluster": case["cluster"]}
    for key, options in errors.items():
        # Where a row has a leverage of 1, R has no HC3 error; its other robust errors leave that row's variance out.
        expected = case[key] if case["se_hc3"] else [None] * 2
        close(model.refit(**options).coefficients["std_error"], expected, 1e-8)
    rows = model.influence().head(10)
    for key in rows.columns:
        close(rows[key], column(case["rows"], "hat" if key == "leverage" else key), 1e-8, 1e-12)
    for key in ("gvif", "df", "gvif_adjusted") if case["vif"] else ():
        close(model.vif()[key], column(case["vif"], key), 1e-8)
    if case["press"]:
        close(model.validate().press, case["press"], 1e-8)
    else:
        assert model.validate().n_skipped == 1


@pytest.mark.parametrize("name", ["logistic_mroz", "logistic_mtcars", "poisson_insurance", "poisson_seatbelts"])
def test_glm_matches_r(reference, name):
    case, model = open_case(reference, f"glm/{name}", family=name.split("_")[0].replace("logistic", "binomial"))
    for ours, theirs in zip(
        model.coefficients.columns[1:], ("estimate", "std_error", "z", "p", "ci_low", "ci_high"), strict=True
    ):
        close(model.coefficients[ours], column(case["coefficients"], theirs), 1e-7)
    for key in ["n", "df_residual", "deviance", "null_deviance", "log_likelihood", "aic", "bic"]:
        close(getattr(model.stats, key), case[key])
    close([model.stats.lr, model.stats.lr_p], [case["lr_test"]["statistic"], case["lr_test"]["p"]], 1e-7)


def test_huber_matches_r(reference):
    case, model = open_case(reference, "robust/huber_stackloss", method="huber")
    for key in ("estimate", "std_error"):
        close(model.coefficients[key], column(case["coefficients"], key))
    close(model.stats.sigma, case["scale"])


@pytest.mark.parametrize("name", ["cars", "anscombe1", "anscombe4", "diabetes_bmi", "macrodata"])
def test_correlations_match_r(reference, name):
    case = json.loads((reference / "r" / f"{name}.json").read_text())
    (row,) = lw.explore(reference / "r" / case["data"], case["formula"].split(" ~ ")).correlations.to_dicts()
    close([row[f"pearson{key}"] for key in ("", "_p", "_ci_low", "_ci_high")], list(case["pearson"].values()), 1e-8)
    close([row["spearman"], row["spearman_p"]], list(case["spearman"].values()), 1e-8)


def test_textbook_numbers(reference):
    model = lw.fit("testscore ~ studytime", reference / "study-score.csv")
    validation = model.validate()
    assert np.round(model.coefficients["estimate"], 8).tolist() == [23.17244975, 7.37410507]
    assert round(model.stats.mse, 6) == 64.369326
    assert np.round([model.stats.rmse, validation.in_sample.mae, validation.rmse], 2).tolist() == [8.02, 6.20, 8.91]
    changes = lw.fit("realinv ~ realdpi", reference / "r" / "data" / "macrodata.csv", difference=True)
    assert round(changes.stats.r_squared, 3) == 0.045
