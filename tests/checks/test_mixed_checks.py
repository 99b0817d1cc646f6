"""The checks of a mixed model: each planted fault is named, its remedy clears it, and clean data raise no alarm."""

import numpy as np
import pandas as pd
import pytest
from support import close

import linewise as lw
from linewise.api.model import result_of
from linewise.checks.diagnosis import Diagnosis
from linewise.inference.mixed.group_columns import added_column, group_means
from linewise.inference.mixed.group_sample import GroupSample

GROUPS, SIZE = 40, 9
G, TIME = np.repeat(np.arange(GROUPS), SIZE), np.tile(np.arange(SIZE), GROUPS)
FORMULA = "y ~ time + x + age + (1 | g)"


def table(fault=lambda d, rng: 0, seed=0):
    rng = np.random.default_rng(seed)
    d = pd.DataFrame({"g": G, "time": TIME, "x": rng.normal(size=GROUPS)[G] + rng.normal(size=len(G))})
    d = d.assign(age=rng.uniform(-2, 2, GROUPS)[G], site=(G // 4).astype(str), e=rng.normal(size=len(G)))
    return d.assign(y=d.time + d.x + d.age + rng.normal(size=GROUPS)[G] + d.e + fault(d, rng)).drop(columns="e")


def drifting(d, rng):
    steps = rng.normal(size=(GROUPS, SIZE))
    for at in range(1, SIZE):
        steps[:, at] += 0.6 * steps[:, at - 1]
    return steps.ravel() - d.e


@pytest.mark.parametrize(
    ("fault", "name", "remedy"),
    [
        (lambda d, rng: rng.normal(0, 0.4, GROUPS)[G] * TIME, "random_slopes", "(1 + time | g)"),
        (lambda d, rng: rng.normal(0, 3, 10)[G // 4], "independence", "(1 | site)"),
        (lambda d, rng: 2 * d.age**2, "linearity", "age"),
        (lambda d, rng: 0.2 * (TIME - 4) ** 2, "linearity", "time"),
        (lambda d, rng: 6 * d.e * (TIME == 8), "equal_variance", "cluster"),
    ],
)
def test_a_fault_is_named_and_its_remedy_clears_it(fault, name, remedy):
    model = lw.fit(FORMULA, table(fault))
    finding = model.check()[name]
    assert finding.verdict == "problem" and remedy in str(finding.remedy)
    after = model.refit(finding.remedy).check()
    assert name not in after or after[name].verdict != "problem"


def test_levels_that_go_with_a_predictor_lead_to_the_comparison_within():
    rng, g = np.random.default_rng(0), np.repeat(np.arange(100), 3)
    between, within = rng.normal(size=100)[g], rng.normal(0, 0.5, 300)
    model = lw.fit("y ~ x + (1 | g)", {"g": g, "x": between + within, "y": within + 2 * between + rng.normal(size=300)})
    finding = model.check()["group_effects"]
    assert finding.verdict == "problem"
    close(model.refit(finding.remedy).coefficients["estimate"], [1], 0.3)


def test_neighbours_that_are_alike_are_found():
    finding = lw.fit(FORMULA, table(drifting)).check()["independence"]
    assert "eighbouring rows" in finding.message and finding.verdict != "ok"


def test_a_far_group_is_named():
    finding = lw.fit(FORMULA, table(lambda d, rng: 9 * (G == 7))).check()["group_effects"]
    assert "g 7" in finding.message and finding.rows == tuple(range(7 * SIZE + 1, 8 * SIZE + 1))


@pytest.mark.parametrize("seed", range(3))
def test_clean_data_raise_no_alarm(seed):
    assert {finding.verdict for finding in lw.fit(FORMULA, table(seed=seed)).check()} <= {"ok", "minor"}


def test_the_shared_checks_allow_for_what_the_effects_take_up():
    rng, g = np.random.default_rng(0), np.repeat(np.arange(150), 2)
    frame = pd.DataFrame({"g": g, "x": rng.normal(size=300), "y": rng.normal(0, 5, 150)[g] + rng.normal(size=300)})
    model = lw.fit("y ~ x + (1 | g)", frame)
    whole = Diagnosis(result_of(model)).whole
    close(whole.variance, model.stats.sigma**2, 0.02)
    close(whole.linear, model.fitted, 0, 1e-6)


def test_the_checks_algebra_is_that_of_the_whole_covariance():
    frame = table().sample(120, random_state=0).sort_index()
    model = lw.fit("y ~ x + (1 | g) + (1 | time)", frame)
    fit, variances = result_of(model).fit, model.variances["variance"]
    same = [frame[name].to_numpy()[:, None] == frame[name].to_numpy() for name in ("g", "time")]
    inverse = np.linalg.inv(np.tensordot(variances / variances[2], [*same, np.eye(120)], 1))
    x = np.column_stack([np.ones(120), frame.x, frame.groupby("g").x.transform("mean")])
    small, large = (np.linalg.solve(c.T @ inverse @ c, c.T @ inverse) for c in (x[:, :2], x))
    close(1 - GroupSample(fit).leverage, np.diag(inverse - inverse @ x[:, :2] @ small))
    close(added_column(fit, 0, 0, group_means(fit, 0)[0][1]).changes[1], (large[1] - small[1]) @ frame.y)
