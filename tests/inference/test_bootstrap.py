"""The wild cluster bootstrap, against refitting by brute force."""

import numpy as np
import pytest
from support import close, mixed

import linewise as lw
from linewise.inference.resampling import wild


def clustered_t(x, y, groups, null):
    inverse = np.linalg.pinv(x)
    estimates = inverse @ y
    return (estimates[1] - null) / np.linalg.norm(np.bincount(groups, inverse[1] * (y - x @ estimates)))


def test_the_wild_bootstrap_is_that_of_refitting_under_the_null():
    frame = mixed(60).assign(firm=lambda d: d.firm % 6)
    table = lw.fit("y ~ z + x", frame, cluster="firm").bootstrap(199, seed=3)
    x, y, groups = np.column_stack([np.ones(60), frame.z, frame.x]), frame.y.to_numpy(), frame.firm.to_numpy()
    weights = np.random.default_rng(np.random.SeedSequence(3)).choice(wild._WEIGHTS, (199, 6))

    def p_value(null):
        others = x[:, [0, 2]]
        fitted = null * x[:, 1] + others @ np.linalg.lstsq(others, y - null * x[:, 1])[0]
        drawn = [clustered_t(x, fitted + (y - fitted) * each[groups], groups, null) for each in weights]
        return (1 + np.sum(np.abs(drawn) >= abs(clustered_t(x, y, groups, null)) * (1 - 1e-9))) / 200

    close(table.p_value[1], p_value(0))
    for limit, outward in ((table.ci_low[1], -1e-6), (table.ci_high[1], 1e-6)):
        assert p_value(limit + outward) <= 0.05 < p_value(limit - outward)


def test_six_clusters_hold_the_level():
    rng, groups, rejected = np.random.default_rng(2), np.repeat(np.arange(6), 10), 0
    for seed in range(200):
        frame = {"g": groups, "x": rng.normal(size=6)[groups], "y": rng.normal(size=6)[groups] + rng.normal(size=60)}
        rejected += lw.fit("y ~ x", frame, cluster="g").bootstrap(199, seed)["p_value"][1] <= 0.05
    assert rejected <= 18


def test_rows_that_are_correlated_in_time_are_not_shuffled():
    with pytest.raises(lw.LinewiseError, match="Newey-West"):
        lw.fit("y ~ x", mixed(), se="hac", order="t").bootstrap()
