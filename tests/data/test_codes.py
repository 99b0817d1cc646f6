"""Codes for a missing value, whatever their digits, in files and frames alike."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from support import close

import linewise as lw
from linewise.data.cells.codes import far_codes, tails

RNG = np.random.default_rng(0)
TEMPERATURE = RNG.normal(15, 8, 200).round(1)
AGE = RNG.integers(18, 90, 3000)
SCALE = RNG.integers(1, 6, 200)
SKEWED = RNG.lognormal(6, 1, 200).round()


def found(values):
    return far_codes(tails(np.asarray(values, dtype=float), 1), (), dates=False)


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (TEMPERATURE, [-200]),
        (TEMPERATURE, [-273.15]),
        (TEMPERATURE, [6553.5]),
        (TEMPERATURE, [9.96921e36]),
        (TEMPERATURE, [-200, 555]),
        (AGE, [-1]),
        (AGE, [255]),
        (SCALE, [55, 66]),
        (SCALE, [-7]),
        (SKEWED, [-200]),
        (SKEWED, [-1]),
        (SCALE > 3, [-200]),
    ],
)
def test_a_repeated_far_value_is_a_code(values, codes):
    assert found([*values, *codes * 4]) == codes
    assert found(values) == []


@pytest.mark.parametrize(
    "values",
    [
        pytest.param([*TEMPERATURE, 312.4], id="one outlier"),
        pytest.param([*(TEMPERATURE + 500), *[0] * 80], id="zero-inflated"),
        pytest.param(np.minimum(SKEWED, 900), id="top-coded"),
        pytest.param(np.maximum(SKEWED, 150), id="censored"),
        pytest.param(np.log(np.r_[SKEWED, [0] * 40] + 1e-6), id="floor of a logarithm"),
        pytest.param([0, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 100] * 4, id="doses"),
        pytest.param([10.0**power for power in range(-4, 6)] * 3, id="dilutions"),
        pytest.param([1, 2, 3, 4, 5, 6, 7, 56] * 5, id="days of a trial"),
        pytest.param([*range(1, 9)] * 20 + [24] * 130, id="an index with a large top class"),
        pytest.param([-80, 4, 25, 37] * 6, id="storage temperatures"),
        pytest.param([-100, 0, 100] * 6, id="coded levels"),
        pytest.param(np.repeat([*SKEWED[:30], 60_000], 12), id="a large country in a panel"),
    ],
)
def test_what_repeats_by_nature_or_design_is_no_code(values):
    assert found(values) == []


@pytest.mark.parametrize("seed", range(8))
def test_tails_are_exact_under_any_chunking(seed):
    rng = np.random.default_rng(seed)
    values = rng.lognormal(size=20_000).round(seed % 4)
    values[rng.integers(0, 20_000, 50)] = np.nan
    cut = int(rng.integers(0, 20_000))
    merged = tails(values[:cut], 1).merged(tails(values[cut:], 1 + cut))
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    pairs = list(zip(distinct, counts, strict=True))
    assert merged.counts == dict(pairs[:10] + pairs[-10:])
    assert merged.first_rows == {distinct[0]: np.nanargmin(values) + 1, distinct[-1]: np.nanargmax(values) + 1}


def test_one_way_on_covers_each_column_with_a_code_and_no_other(saved):
    frame = pd.DataFrame({"y": 2 * TEMPERATURE + SCALE, "x": TEMPERATURE, "profit": np.arange(-300, 100, 2)})
    clean = lw.fit("y ~ x + profit", frame.drop(index=[3, 4, 5, 6]))
    frame.loc[[3, 4, 5], "x"] = frame.loc[[4, 5, 6], "y"] = -200
    for data in (frame, saved(frame.to_csv(index=False))):
        with pytest.raises(lw.LinewiseError, match=r"y holds -200 in 3 rows, first in row 5.*-200 in x") as stop:
            lw.fit("y ~ x + profit", data)
        declare, keep = (lw.fit("y ~ x + profit", data, **way.options) for way in stop.value.ways)
        close(declare.coefficients["estimate"], clean.coefficients["estimate"])
        assert keep.stats.n == 200


def test_a_code_with_a_decimal_comma(saved):
    path = saved(
        "y;x\n" + "".join(f"{k % 7};{x}\n" for k, x in enumerate([*TEMPERATURE, *[-999.125] * 3])).replace(".", ",")
    )
    with pytest.raises(lw.LinewiseError, match="-999,125") as stop:
        lw.fit("y ~ x", path)
    assert lw.fit("y ~ x", path, **stop.value.ways[0].options).stats.n == 200


def test_a_repeated_far_date_is_a_code():
    days = [*(np.datetime64("2024-01-01") + np.arange(40)), *[np.datetime64("1970-01-01")] * 3]
    data = {"day": np.array(days), "y": TEMPERATURE[:43]}
    with pytest.raises(lw.LinewiseError, match="1970-01-01 in 3 rows") as stop:
        lw.fit("y ~ day", data)
    assert lw.fit("y ~ day", data, **stop.value.ways[0].options).stats.n == 40


@pytest.mark.parametrize("rows", [[40_000], [40_000, 50_002], range(0, 60_000, 20)], ids=["one", "two", "many"])
@pytest.mark.parametrize("formula", ["y ~ x", "x ~ y", "y ~ I(x^2)"])
def test_a_code_in_a_large_frame_is_found(monkeypatch, rows, formula):
    monkeypatch.setattr("linewise.data.frames.frame_source.MOST_COPIED_CELLS", 0)
    x, y = np.random.default_rng(1).normal(size=(2, 60_000))
    x[list(rows)] = -999
    frame = pl.DataFrame({"x": x, "y": y})
    with pytest.raises(lw.LinewiseError, match=f"x holds -999 in {len(rows):,} row") as stop:
        lw.fit(formula, frame)
    assert lw.fit(formula, frame, **stop.value.ways[0].options).stats.n == 60_000 - len(rows)
    assert "-999" in str(lw.explore(frame).notices)


def test_values_typed_in_for_a_prediction_are_meant():
    model = lw.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [2, 4, 6, 8.0]})
    close(model.predict({"x": [1, 2, 999]})["fit"], [2, 4, 1998])
    with pytest.raises(lw.LinewiseError, match="999"):
        model.predict(pl.DataFrame({"x": [1, 2, 999]}))


@pytest.mark.parametrize("code", [1e20, -3.4028235e38, 9.96921e36, 65535, 32767, 2**31 - 1])
def test_one_fill_value_is_enough(code):
    data = {"x": [*TEMPERATURE[:50], code], "y": TEMPERATURE[50:101]}
    with pytest.raises(lw.LinewiseError, match="looks like a code") as stop:
        lw.fit("y ~ x", data)
    assert lw.fit("y ~ x", data, **stop.value.ways[0].options).stats.n == 50


def test_huge_measurements_are_no_fill_values():
    assert found(10.0 ** np.arange(10, 22)) == []


@pytest.mark.parametrize("copied", [0, 2**20], ids=["large", "copied"])
@pytest.mark.parametrize(("code", "rows"), [(-99, [70_001]), (-1, [5, 90_000]), (-1, range(0, 200_000, 9)), (999, [3])])
def test_a_code_that_hardly_moves_the_variance_is_found(monkeypatch, copied, code, rows):
    monkeypatch.setattr("linewise.data.frames.frame_source.MOST_COPIED_CELLS", copied)
    x, y = np.random.default_rng(2).uniform(20, 300, size=(2, 200_000))
    x[list(rows)] = code
    with pytest.raises(lw.LinewiseError, match=f"x holds {code} in {len(rows):,} row"):
        lw.fit("y ~ x", {"x": x, "y": y})


def test_the_glance_at_a_frame_misses_no_code_that_the_search_finds():
    rng, codes = np.random.default_rng(3), 0
    for _ in range(150):
        x = rng.choice([TEMPERATURE, AGE[:200], SCALE, SKEWED]) * rng.choice([0.01, 1.0, 50.0])
        for code in rng.choice([-999, -200, -99.9, -9, -1, 77, 99, 555, 9999], rng.integers(1, 3)):
            x[rng.choice(200, rng.choice([1, 2, 9, 120]))] = code
        if found(x):
            codes += 1
            with pytest.raises(lw.LinewiseError, match="looks like a code"):
                lw.fit("y ~ x", {"x": x, "y": TEMPERATURE})
    assert codes > 50
