"""Starts that save steps must save them, and change no answer."""

import numpy as np
import pytest

import linewise as lw
from linewise.estimators import huber
from linewise.estimators.glm import newton
from linewise.estimators.quantile import interior_point, preprocessing
from linewise.estimators.quantile.simplex import Simplex


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(arguments) or function(*arguments))
    return calls


def numbers(model):
    return model.coefficients.select("estimate", "std_error").to_numpy()


@pytest.mark.parametrize(
    ("count", "quantile", "options", "tied"),
    [(900, 0.5, {}, False), (900, 0.2, {"weights": "w"}, False), (900, 0.5, {}, True), (30_000, 0.5, {}, False)],
)
def test_the_interior_point_leads_to_the_simplexs_own_vertex(count, quantile, options, tied, monkeypatch):
    rng = np.random.default_rng(count + tied)
    codes, x = np.append(np.arange(45), rng.integers(5, 45, count - 45)), rng.normal(size=count)
    y = x + codes + rng.standard_t(3, count)
    rows = {"x": x.round() if tied else x, "y": y.round() if tied else y, "w": rng.uniform(0.1, 9, count)}
    rows["g"] = [f"g{code:02}" for code in codes]
    steps, bands = counted(monkeypatch, Simplex, "_step"), counted(monkeypatch, preprocessing, "_proven")
    quick = lw.fit("y ~ x + g", rows, method="quantile", quantile=quantile, **options)
    quick_steps = len(steps)
    assert bool(bands) == (count > 900)
    monkeypatch.setattr(interior_point, "MOST_WITHOUT", 100)
    slow = lw.fit("y ~ x + g", rows, method="quantile", quantile=quantile, **options)
    np.testing.assert_allclose(numbers(quick), numbers(slow), rtol=1e-9, atol=1e-11)
    assert quick.notices == slow.notices
    assert quick_steps < len(steps) / 4


@pytest.mark.parametrize("wild", [30, 1e15])
def test_hubers_warm_start_changes_nothing(wild, monkeypatch):
    rng = np.random.default_rng(1)
    x, w = rng.normal(1e6, 1, 100), rng.uniform(1, 3, 100)
    rows = {"x": x, "w": w, "y": x + np.append(wild, rng.standard_t(3, 99))}
    passes = counted(monkeypatch, huber, "_solve")
    quick = lw.fit("y ~ x", rows, method="huber", weights="w")
    assert wild > 30 or len(passes) <= 3
    monkeypatch.setattr(huber, "_MOST_HELD_CELLS", 0)
    np.testing.assert_allclose(numbers(quick), numbers(lw.fit("y ~ x", rows, method="huber", weights="w")), rtol=1e-8)


def test_a_long_logistic_fit_takes_three_steps_over_its_rows(monkeypatch):
    rng = np.random.default_rng(2)
    x, z = rng.normal(size=(2, 210_000))
    rows = {"x": x, "z": z, "y": 1.0 * (rng.logistic(size=len(x)) < x - 2 * z)}
    solves = counted(monkeypatch, newton, "solved")
    quick = lw.fit("y ~ x + z", rows, family="binomial")
    assert sum(moments.count == len(x) for _, _, moments, _ in solves) == 3
    monkeypatch.setattr(newton, "WARM_START_ROWS", len(x))
    np.testing.assert_allclose(numbers(quick), numbers(lw.fit("y ~ x + z", rows, family="binomial")), rtol=1e-9)
