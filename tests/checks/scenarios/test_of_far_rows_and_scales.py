"""A far row, a curve, a scale and a long swing can each pass for another. The advice must follow the true one."""

import numpy as np
import pytest
from built import check, noise, remedy, seeds, series, text, ways

import linewise as lw


@seeds(0, 1, 2)
def test_a_gross_outcome_at_the_end_of_a_skewed_predictor_is_neither_a_curve_nor_a_tail(rng):
    x = np.sort(np.exp(rng.normal(5, 1, 60)))
    x[-1] = 3 * x[-2]
    y = (20 + x / 3) * np.exp(rng.normal(size=60) * 0.7)
    y[-1] *= 3_000
    checks = check("y ~ x", x=x, y=y)
    assert checks["linearity"].verdict != "problem" and remedy(checks["outliers"]) == {"exclude": [60]}


def test_strays_that_pull_opposite_ways_are_a_question():
    x = np.r_[np.linspace(-2, 2, 78), 4.2, 4]
    y = x + np.r_[noise(78, x[:78]), 6.2, -6.4]
    finding = check("y ~ x", x=x, y=y)["outliers"]
    without = np.polyfit(np.delete(x, finding.rows[0] - 1), np.delete(y, finding.rows[0] - 1), 1)[0]
    assert finding.verdict == "unknown" and f"alone, the slope moves from 1.00 to {without:.2f}" in finding.message


@seeds(7)
def test_a_row_that_is_ordinary_on_logarithmic_scales_is_offered_those_too(rng):
    x = np.r_[np.exp(rng.normal(3, 0.7, 21)), 320]
    y = x**1.1 * np.exp(rng.normal(size=22) / 4) * np.r_[np.ones(21), 1.3]
    offered = ways(check("y ~ x", x=x, y=y)["outliers"])
    assert offered[:2] == [{"exclude": [22]}, {"formula": "log(y) ~ log(x)"}]


def test_a_steady_decay_is_not_offered_a_corner():
    # Infant deaths per 1,000 births in the United States, 1920 to 2010 (National Center for Health Statistics).
    y = [85.8, 64.6, 47, 29.2, 26, 20, 12.6, 9.2, 6.9, 6.15]
    assert "bend" not in remedy(check("y ~ year", year=np.arange(1920, 2011, 10), y=y)["linearity"])


def test_newey_west_errors_are_offered_with_a_lag_that_reaches_a_long_swing(rng):
    t = np.arange(400)
    data = {"t": t, "y": np.sin(t / 25) + 1.4 * np.cos(t * 2 * np.pi / 5) + series(rng.normal(size=400), 0.3) / 2}
    model = lw.fit("y ~ t", data, order=True)
    mended = model.refit(**model.check()["independence"].remedy.options)
    longest = model.refit(se="hac", lag=40)
    assert mended.coefficients["std_error"][1] > longest.coefficients["std_error"][1] / 1.3


def test_the_numbers_of_the_patients_are_no_omitted_column_in_any_order(rng):
    number = rng.permutation(100) + 1
    data = {"arm": text((number > 50) * 1), "y": (number > 50) - number % 50.5 / 20 + rng.normal(size=100)}
    assert "omitted_column" not in [finding.name for finding in check("y ~ arm", **data, number=number)]


def test_gaps_that_go_with_one_outcome_may_not_apply(rng):
    works, hours = rng.random(400) < 0.6, rng.normal(40, 8, 400)
    income = np.where(works, 30 * hours + rng.normal(0, 200, 400), 0).round()
    finding = check("income ~ hours", income=income, hours=np.where(works, hours, np.nan))["missing_values"]
    assert (finding.verdict, ways(finding)) == ("unknown", [{"impute": 20}]) and "do not apply" in finding.message


@pytest.fixture
def lone_case(rng):
    """The youngest have one case, in the first row, so without it the baseline is another level."""
    age = np.repeat(np.arange(4), 5)
    cases = np.r_[1, 0, 0, 0, 0, rng.binomial(40, np.repeat([0.1, 0.3, 0.5], 5))]
    others = np.r_[1, np.full(4, 60), 40 - cases[5:]]
    data = {"cases": cases, "others": others, "age": text(age), "x": rng.normal(size=20)}
    return lw.fit("cbind(cases, others) ~ age + x", data, family="binomial").check()


@seeds(3, 4)
def test_coefficients_are_not_compared_across_baselines(lone_case):
    assert "age[" not in lone_case["outliers"].message.partition("Without")[2]
    table = lone_case.sensitivity.table.filter(method="without_influential")
    assert [term for term, value in table.select("term", "estimate").rows() if value is not None] == ["x"]
