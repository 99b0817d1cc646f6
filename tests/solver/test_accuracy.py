"""The promised digits, against exact arithmetic."""

from fractions import Fraction

import numpy as np
import pytest
from support import close, exact_fit, said

import linewise as lw
from linewise.solver.block import Block, dense_layout
from linewise.solver.double_double import DoubleDouble, as_double_double
from linewise.solver.precise import PRECISION, accumulate_precisely
from linewise.solver.sliced_products import precise_matmul


@pytest.mark.parametrize("seed", range(40))
def test_thirteen_digits_on_small_data(seed):
    rng = np.random.default_rng(seed)
    n, p = int(rng.integers(12, 150)), int(rng.integers(1, 6))
    x = rng.normal(size=(p, n)) * 10.0 ** -rng.integers(0, 6) + rng.normal(size=n) * (seed % 2)
    x = (x + 10.0 ** rng.integers(-1, 4, (p, 1))) * 10.0 ** rng.integers(-8, 9, (p, 1))
    y = (x / x.std(axis=1, keepdims=True)).sum(axis=0) + rng.normal(size=n) * 10.0 ** -rng.integers(0, 4)
    weights = 10.0 ** rng.uniform(-3, 3, n) if seed % 3 == 0 else None
    intercept = seed % 5 > 0
    data = {f"x{k}": column for k, column in enumerate(x)}
    formula = f"y ~ {int(intercept)} + " + " + ".join(data)
    model = lw.fit(
        formula, {**data, "y": y, "w": y if weights is None else weights}, weights=None if weights is None else "w"
    )
    estimates, errors = exact_fit([*[[1] * n] * intercept, *x], y, weights)
    assert (
        np.abs(model.coefficients["estimate"].to_numpy() - estimates)
        <= 1e-13 * np.maximum(np.abs(estimates), errors / 100)
    ).all()
    close(model.coefficients["std_error"], errors, 1e-13)
    assert model.stats.digits >= 13


@pytest.mark.parametrize("noise", [1.0, 1e-4, 1e-8])
@pytest.mark.parametrize("chunk_rows", [None, 700])
def test_ten_digits_on_sorted_timestamps(noise, chunk_rows):
    rng = np.random.default_rng(1)
    t = 1.7e9 + np.sort(rng.uniform(0, 600, 6000))
    y = 0.01 * (t - 1.7e9) + noise * rng.normal(size=6000) + 5 * (noise < 1e-6) * np.sin(t) * 1e-4
    table = lw.fit("y ~ t", {"t": t, "y": y}, chunk_rows=chunk_rows).coefficients
    close([table["estimate"], table["std_error"]], exact_fit([[1] * 6000, t], y), 1e-10)


def test_powers_are_carried_in_extended_precision():
    rng = np.random.default_rng(2)
    x = rng.uniform(-9, -3, 80)
    y = np.sin(x) + rng.normal(0, 0.01, 80)
    table = lw.fit("y ~ poly(x, 10, raw=TRUE)", {"x": x, "y": y}).coefficients
    close(
        [table["estimate"], table["std_error"]], exact_fit([[Fraction(v) ** k for v in x] for k in range(11)], y), 1e-12
    )


def test_the_square_of_a_timestamp_is_not_aliased():
    t = 1.7e9 + np.arange(120.0)
    y = 0.01 * (t - t[60]) ** 2 + np.random.default_rng(3).normal(size=120)
    table = lw.fit("y ~ t + I(t^2)", {"t": t, "y": y}).coefficients
    close(table["estimate"], exact_fit([[Fraction(v) ** k for v in t] for k in range(3)], y)[0], 1e-11)


def test_a_wide_factor_by_timestamps_with_weights():
    rng = np.random.default_rng(4)
    g, t, w = rng.integers(0, 10, 150), 1.7e9 + rng.uniform(0, 1e3, 150), rng.uniform(1, 2, 150)
    y = g * (t - 1.7e9) + rng.normal(size=150)
    table = lw.fit("y ~ t * factor(g)", {"g": g, "t": t, "y": y, "w": w}, weights="w").coefficients
    dummies = [(g == k) * 1.0 for k in range(1, 10)]
    close(
        [table["estimate"], table["std_error"]],
        exact_fit([[1] * 150, t, *dummies, *(d * t for d in dummies)], y, w),
        1e-12,
    )


def dependent(kind):
    rng = np.random.default_rng(5)
    a, b = rng.normal(size=(2, 200))
    if kind == "epoch":
        a, b = 1.7e9 + 1e3 * a, 50 * b
    if kind == "float32":
        a, b = a.astype(np.float32), b.astype(np.float32)
    total = np.array([float(f"{v:.15g}") for v in a + b]) if kind == "exported" else a + b
    return {"a": a, "b": b, "total": total, "z": rng.normal(size=200), "y": rng.normal(size=200)}


@pytest.mark.parametrize("kind", ["plain", "epoch", "float32", "exported"])
@pytest.mark.parametrize(
    "formula", ["a + b + total", "b + I(total - a)", "center(a) + center(total) + b", "a:z + b:z + total:z"]
)
def test_a_sum_within_the_rounding_of_its_inputs_is_aliased(kind, formula):
    model = lw.fit(f"y ~ {formula}", dependent(kind))
    assert model.coefficients["estimate"].is_null().to_list() == [False] * formula.count("+") + [False, True]
    assert "is aliased" in said(model)
    assert model.predict()["fit"].null_count() == 0
    assert model.predict({**dependent(kind), "b": dependent(kind)["b"] + 1})["fit"].null_count() > 190


def test_a_small_but_real_difference_is_kept():
    data = dependent("plain")
    data["total"] = data["total"] + 1e-11 * data["z"]
    expected = exact_fit([[1] * 200, data["a"], data["b"], data["total"]], data["y"])[0]
    close(lw.fit("y ~ a + b + total", data).coefficients["estimate"], expected, 1e-7)


def test_a_large_factor_with_an_aliased_column():
    rng = np.random.default_rng(6)
    g = rng.permutation(np.arange(3000) % 300)
    x, y = rng.normal(size=(2, 3000))
    table = lw.fit("y ~ x + factor(g) + size", {"g": g, "x": x, "y": y, "size": rng.normal(size=300)[g]}).coefficients
    within_x, within_y = (v - (np.bincount(g, v) / 10)[g] for v in (x, y))
    close(table["estimate"][1], within_x @ within_y / (within_x @ within_x), 1e-12)
    assert table.filter(table["estimate"].is_null())["term"].to_list() == ["size"]


@pytest.mark.parametrize("size", [1e200, 1e-200])
def test_values_that_cannot_be_squared_are_refused(size):
    with pytest.raises(lw.LinewiseError, match="values of x"):
        lw.fit("y ~ x", {"x": np.arange(1, 9) * size, "y": np.arange(8) % 3})


@pytest.mark.parametrize("size", [1e300, 1e-290])
def test_weights_beyond_the_range_of_floats_are_refused(size):
    x = np.arange(1, 9) * 1e6
    with pytest.raises(lw.LinewiseError, match="weights in w are too large or too small"):
        lw.fit("y ~ x", {"x": x, "y": np.arange(8) % 3, "w": np.linspace(1, 2, 8) * size}, weights="w")


def test_sliced_products_hold_thirty_digits():
    a, b = np.random.default_rng(7).normal(size=(2, 3, 500))
    product = precise_matmul(DoubleDouble(a, 0 * a), DoubleDouble(b.T, 0 * b.T), 3)
    for i, j in np.ndindex(3, 3):
        truth = sum(Fraction(u) * Fraction(v) for u, v in zip(a[i], b[j], strict=True))
        assert abs(Fraction(product.high[i, j]) + Fraction(product.low[i, j]) - truth) < 1e-29


@pytest.mark.parametrize("depth", PRECISION)
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("rows", [9, 16_000, 17_000])
def test_the_precise_pass_keeps_its_stated_precision(depth, weighted, rows):
    rng = np.random.default_rng(rows + depth)
    time, skewed = 1.7e9 + rng.uniform(0, 1e-3, rows), np.exp(3 * rng.normal(size=rows))
    square = as_double_double(rng.uniform(1990, 2030, rows)) ** 2
    weights = rng.integers(1, 4, rows) if weighted else np.ones(rows, dtype=int)
    shift = np.array([0, time.mean(), square.high.mean(), skewed.mean()])
    block = Block(dense_layout(2), [time, square], [], skewed, weights=weights * 1.0 if weighted else None)
    packed = accumulate_precisely(block, shift, depth)

    def whole(values):
        """Exactly, in units of 2^-150."""
        return np.array([int(value) for value in np.ldexp(values, 150).tolist()], dtype=object)

    columns = np.array([whole(np.ones(rows)), whole(time), whole(square.high) + whole(square.low), whole(skewed)])
    columns -= whole(shift)[:, None]
    truth = (columns * weights.astype(object)) @ columns.T
    errors = ((whole(packed.high) + whole(packed.low)) * 2**150).reshape(4, 4) - truth
    norms = np.sqrt(truth.diagonal().astype(float))
    assert (np.abs(errors.astype(float)) <= PRECISION[depth] * np.outer(norms, norms)).all()
