"""The bootstrap of a model with large factors works on sparse columns, and gives the dense answer."""

import numpy as np
import pytest

import linewise as lw
from linewise.inference.resampling import bootstrap


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + g", {}),
        ("y ~ 0 + g + z", {"weights": "w"}),
        ("y ~ z * g", {"weights": "w", "weight_kind": "frequency"}),
        ("y ~ x + g + h + twin", {}),
    ],
)
@pytest.mark.parametrize("rare_baseline", [False, True])
def test_sparse_refits_equal_dense_ones(formula, options, rare_baseline, monkeypatch):
    rng = np.random.default_rng(3)
    codes = np.repeat(np.arange(110), rng.integers(3, 9, 110))
    codes = np.append([0, 0] if rare_baseline else [0] * 30, codes + 1)
    x, z, y = rng.normal(size=(3, len(codes)))
    rows = {"x": 1e6 + x, "z": z, "y": y + codes, "w": rng.integers(1, 3, len(y)), "g": [f"g{k:03}" for k in codes]}
    rows |= {"h": [f"h{k}" for k in rng.integers(0, 12, len(y))], "twin": 1.0 * (codes == 5)}
    model, draws = lw.fit(formula, rows, **options), []
    monkeypatch.setattr(bootstrap, "_table", lambda _, found: draws.append(found) or {})
    with monkeypatch.context() as sparse_only:
        sparse_only.delattr(bootstrap, "_solve_all")
        model.bootstrap(8, seed=1)
    monkeypatch.setattr(bootstrap, "works_from_codes", lambda *_: False)
    model.bootstrap(8, seed=1)
    assert 0 < np.isnan(draws[1]).mean() < 0.9
    np.testing.assert_allclose(draws[0], draws[1], rtol=1e-9, atol=1e-9)
