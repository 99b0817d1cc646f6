"""Means at chosen values, comparisons with a control, ratios and one-sided tests, against emmeans and SciPy."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import DATA, close, mixed, patients

import linewise as lw

PATIENTS = patients().assign(
    arm=lambda d: np.array(["control", "high", "low", "mid"])[(d.index + 1) * 7 % 11 % 4], male=lambda d: d.sex - 1
)
LINE = lw.fit("progression ~ arm * bmi + bp + male", PATIENTS)
LOGGED = lw.fit("log(progression) ~ arm + bmi", PATIENTS)
ODDS = lw.fit("high ~ arm + bmi", PATIENTS, family="binomial")
AGAINST = {"against": "control", "adjust": "none"}
QUESTIONS = {
    "at": lambda: LINE.means("arm", at={"bmi": [20, 30]}),
    "two values": lambda: LINE.means("male"),
    "dunnett": lambda: LINE.pairwise("arm", against="low"),
    "slopes": lambda: LINE.pairwise("arm", slope="bmi", **AGAINST),
    "geometric": lambda: LOGGED.means("arm", scale="response"),
    "ratios": lambda: LOGGED.pairwise("arm", scale="response", **AGAINST),
    "odds ratios": lambda: ODDS.pairwise("arm", scale="response", **AGAINST),
    "log odds": lambda: ODDS.means("arm", scale="link"),
}


@pytest.mark.parametrize("case", QUESTIONS)
def test_the_answers_are_emmeans(case):
    expected = pd.read_csv(DATA / "models" / "emmeans-answers.csv").query("case == @case")
    table = QUESTIONS[case]()
    for name in set(expected) & set(table):
        # R integrates the multivariate t by simulation.
        close(table[name], expected[name], *((2e-3, 0.03 * name.startswith("ci")) if case == "dunnett" else (1e-7,)))


def test_dunnett_matches_scipy_with_unequal_groups():
    rng = np.random.default_rng(4)
    samples = [rng.normal(shift, 1, size) for shift, size in ((0, 9), (0.3, 5), (1.4, 7), (2.5, 4), (-0.5, 12), (1, 6))]
    frame = {"y": np.concatenate(samples), "dose": np.repeat(np.arange(6), list(map(len, samples)))}
    table = lw.fit("y ~ factor(dose)", frame).pairwise("dose", against=0)
    other = stats.dunnett(*samples[1:], control=samples[0], rng=1)
    close(table["p_value"], other.pvalue, 0, 5e-4)
    close([table["ci_low"], table["ci_high"]], other.confidence_interval(), 0, 3e-3)
    assert table["contrast"][0] == "1 - 0"


def test_ratios_stand_beside_differences_on_a_log_scale():
    for model, name in (
        (LOGGED, "ratio"),
        (ODDS, "odds_ratio"),
        (LOGGED.refit(formula="log10(progression) ~ arm"), "ratio"),
    ):
        beside, own = model.pairwise("arm"), model.pairwise("arm", scale="response")
        close(
            beside[[name, f"{name}_low", f"{name}_high", "p_value"]], own[["estimate", "ci_low", "ci_high", "p_value"]]
        )
        assert own.contrast[0] == "high / control" and own.scale[0] == name.replace("_", " ")
    geometric = np.exp(np.log(PATIENTS.progression).groupby(PATIENTS.arm).mean())
    close(model.means("arm").geometric_mean, geometric)
    close(beside.ratio[0], geometric["high"] / geometric["control"])


def test_at_holds_factors_offsets_and_dates_and_marks_extrapolation():
    frame = mixed().assign(day=lambda d: pd.Timestamp("2026-01-01") + pd.to_timedelta(d.t, "D"))
    model = lw.fit("count ~ g * h + day + offset(log(z))", frame, family="poisson")
    table = model.means("g", at={"h": "h3", "z": [2, 9], "day": "2026-03-01"})
    new = pd.DataFrame({"g": list("abcabc"), "h": "h3", "z": [2] * 3 + [9] * 3, "day": pd.Timestamp("2026-03-01")})
    close(table[["estimate", "ci_low"]], model.predict(new)[["fit", "ci_low"]])
    assert table.extrapolated.tolist() == [False] * 3 + [True] * 3 and table.day[0] == "2026-03-01"


def test_the_slope_of_a_curve_at_chosen_values():
    model = lw.fit("y ~ x + I(x^2)", mixed())
    _, first, second = model.coefficients.estimate
    close(model.slopes("x", at={"x": [2, 7]}).estimate, [first + 4 * second, first + 14 * second], 1e-8)


@pytest.mark.parametrize(
    ("ask", "words"),
    [
        (lambda: LINE.means("bmi"), "not a factor"),
        (lambda: LINE.means("arm", at={"weight": 3}), "weight is not a factor or a predictor"),
        (lambda: LINE.means("arm", at={"bmi": "high"}), "needs a number"),
        (lambda: LINE.means("arm", scale="median"), "logged outcome"),
        (lambda: LINE.pairwise("arm", against="placebo"), "no level 'placebo'"),
        (lambda: LINE.pairwise("arm", adjust="dunnett"), "against one level"),
        (lambda: LINE.pairwise("arm", at={"arm": "low"}), "needs two values"),
        (lambda: LINE.test("bmi >= 3"), "alternative hypothesis"),
        (lambda: LINE.test("bmi > 3, bp = 0"), "one comparison alone"),
        (lambda: LINE.test("1 < bmi < 3"), "one comparison alone"),
    ],
)
def test_a_question_that_cannot_be_answered_says_why(ask, words):
    with pytest.raises(lw.LinewiseError, match=words):
        ask()


@pytest.mark.parametrize(
    ("text", "alternative"), [("g[b] > 0.5", "greater"), ("0.5 < g[b]", "greater"), ("g[b] < 0.5", "less")]
)
def test_one_sided_tests_match_scipy(text, alternative):
    frame = mixed().query("g != 'c'")
    test = lw.fit("y ~ g", frame).test(text)
    other = stats.ttest_ind(frame.y[frame.g == "b"] - 0.5, frame.y[frame.g == "a"], alternative=alternative)
    limits = [np.nan if np.isinf(limit) else limit + 0.5 for limit in other.confidence_interval()]
    close([test.p_value, test.statistic, test.ci_low, test.ci_high], [other.pvalue, other.statistic, *limits])
    assert f"evidence that g[b] {'>' if alternative == 'greater' else '<'} 0.5" in " ".join(str(test).split())


def test_validation_in_the_outcomes_own_units():
    frame = mixed(40)
    model = lw.fit("log(y) ~ x", frame)
    predicted = [
        lw.fit("log(y) ~ x", frame.drop(index=row)).predict(frame[row : row + 1]).fit.item() for row in range(40)
    ]
    for scale, factor in (("median", 1), ("mean", np.exp(model.residuals).mean())):
        validation = model.validate(scale=scale)
        close(validation.rmse, np.sqrt(np.mean((frame.y - np.exp(predicted) * factor) ** 2)))
        assert "in the units of y." in " ".join(str(validation).split())
    close(model.validate(test=frame, scale="median").mae, np.abs(frame.y - np.exp(model.fitted)).mean())


def test_the_command_asks_the_same_questions(run, tmp_path):
    PATIENTS.to_csv(path := tmp_path / "patients.csv", index=False)
    out = json.loads(run("means", path, LINE.formula, "arm", "--against", "low", "--at", "bmi=25", "--json").out)
    close(
        [row["p_value"] for row in out["pairwise"]], LINE.pairwise("arm", against="low", at={"bmi": 25}).p_value, 1e-7
    )
    out = json.loads(run("slopes", path, LINE.formula, "bmi", "--compare", "arm", "--json").out)
    close([row["estimate"] for row in out["pairwise"]], LINE.pairwise("arm", slope="bmi").estimate, 1e-7)
    out = json.loads(run("validate", path, LOGGED.formula, "--scale", "median", "--json").out)
    close(out["rmse"], LOGGED.validate(scale="median").rmse)
