"""Rounding that cancels between columns must not drop a term, and rounding that a transform magnifies must."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from support import close, exact_fit, said

import linewise as lw

STEPS = np.arange(50)
NOISE, OTHER = np.random.default_rng(0).normal(size=(2, 50))


@pytest.mark.parametrize(
    "t",
    [1_700_000_000 + STEPS, 1.7e9 + STEPS / 4, (2000 + STEPS % 10).astype(np.float32)],
    ids=["int", "float", "float32"],
)
def test_a_noisy_curve_in_a_large_input_is_not_exact(t):
    y = (t - np.median(t)).astype(float) ** 2 + 0.1 * NOISE
    table = lw.fit("y ~ t + I(t^2)", {"t": t, "y": y}).coefficients
    close(
        [table["estimate"], table["std_error"]],
        exact_fit([[Fraction(float(v)) ** k for v in t] for k in range(3)], y),
        1e-9,
    )


def test_an_exact_curve_in_a_large_input_is_exact():
    t = 2000 + STEPS / 12
    assert "exact function" in said(lw.fit("y ~ t + I(t^2)", {"t": t, "y": (STEPS / 12 - 2) ** 2}))


@pytest.mark.parametrize("formula", ["lat * lon", "g * (year + I(year^2) + I(year^3))", "year + log(year)"])
def test_products_of_float32_columns_are_kept(formula):
    narrow = pd.DataFrame({"lat": 51.5 + NOISE / 100, "lon": 120 + OTHER / 100, "year": 2000 + STEPS % 10}).astype("f4")
    extra = {"g": STEPS > 24, "y": np.sin(STEPS)}
    found, expected = (lw.fit(f"y ~ {formula}", d.assign(**extra)).coefficients for d in (narrow, narrow.astype("f8")))
    assert found.estimate.notna().all()
    close(found.estimate, expected.estimate, 1e-7)


@pytest.mark.parametrize("t", [2000 + STEPS / 12, pd.date_range("2026", periods=50, freq="h")], ids=["months", "hours"])
def test_the_differences_of_even_steps_are_constant(t):
    frame = pd.DataFrame({"t": t, "x": NOISE, "y": OTHER})
    model = lw.fit("y ~ x + t", frame, difference=True)
    close(model.coefficients.estimate, [*lw.fit("y ~ x", frame, difference=True).coefficients.estimate, None])
    with pytest.raises(lw.LinewiseError, match="nothing to explain"):
        lw.fit("t ~ x", frame, difference=True)


def test_logarithms_that_add_up_are_aliased():
    a, b = 2 + STEPS, 3 + STEPS * 7 % 11
    model = lw.fit("y ~ log(a) + log(b) + log(a * b)", {"a": a, "b": b, "y": NOISE})
    assert model.coefficients["estimate"].null_count() == 1


def test_times_too_close_for_floats_say_so():
    model = lw.fit("y ~ t", {"t": np.datetime64("2026-01-01", "ms") + STEPS, "y": STEPS + NOISE})
    exact = exact_fit([[1] * 50, [Fraction(int(k), 86_400_000) for k in STEPS]], STEPS + NOISE)[0][1]
    close(model.coefficients["estimate"][1], exact, 10.0**-model.stats.digits)
    assert "correct digits" in said(model)


def test_an_empty_cell_of_a_large_table_needs_no_precise_pass(monkeypatch):
    rng = np.random.default_rng(1)
    a, b, x = rng.integers(3, size=40_000), rng.integers(3, size=40_000), rng.normal(size=40_000)
    rows = pd.DataFrame({"a": a, "b": b, "x": x, "y": a + x + rng.normal(size=40_000)}).query("a != 1 or b != 2")
    monkeypatch.setattr("linewise.solver.solve._solve_precisely", None)
    table = lw.fit("y ~ factor(a) * factor(b) + x", rows).coefficients.set_index("term")
    cells = [(rows.a == i) * (rows.b == j) for i, j in ((1, 1), (2, 1), (2, 2))]
    matrix = np.column_stack([rows.a >= 0, rows.a == 1, rows.a == 2, rows.b == 1, rows.b == 2, rows.x, *cells]) * 1.0
    estimates, squares = np.linalg.lstsq(matrix, rows.y)[:2]
    errors = np.sqrt(np.linalg.inv(matrix.T @ matrix).diagonal() * squares / (len(rows) - 9))
    assert table.index[table.estimate.isna()].tolist() == ["factor(a)[1]:factor(b)[2]"]
    close(table.dropna()[["estimate", "std_error"]].T, [estimates, errors], 1e-9)


@pytest.mark.parametrize("beside", ["cut(z, 3)", "I(z > 2)"])
def test_a_product_that_is_constant_but_for_rounding_is_aliased_beside_steps_in_its_input(beside):
    z, y = np.random.default_rng(0).uniform(1, 5, (2, 200))
    full, plain = (lw.fit(f"y ~ {beside} + {terms}", {"z": z, "y": y}) for terms in ("I(1/z) * z", "I(1/z) + z"))
    assert full.coefficients["estimate"].to_list() == pytest.approx([*plain.coefficients["estimate"], None])
