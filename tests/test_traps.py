"""Inputs on which other tools go silently wrong."""

import json

import numpy as np
import pandas as pd
import pytest
from support import DATA, close, said, small

import linewise as lw

CASES = json.loads((DATA / "traps" / "cases.json").read_text())
LINE, WITH_GROUP, WITHOUT_ROW_2 = [1.096428571, 1.986904762], [1.28, 2.0175, -0.6425], [1.242622951, 1.964754098]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_file(case, run):
    expect, weights = case["expect"], ["--weights", case["weights"]] if "weights" in case else []
    done = run("fit", DATA / "traps" / case["file"], case["formula"], "--json", *weights)
    if expect.get("refuses"):
        assert (done.code, done.out) == (2, "")
        text = done.err
    else:
        result = json.loads(done.out)
        assert result["stats"]["n"] == expect["n"]
        close(result["stats"]["r_squared"], expect["r_squared"], expect["rtol"])
        for key in ("estimate", "std_error"):
            close([row[key] for row in result["coefficients"]], expect[f"{key}s"], expect["rtol"])
        text = " ".join(result["notices"])
    assert all(word in text for word in expect.get("mentions", []))


@pytest.mark.parametrize(
    ("formula", "change", "expected"),
    [
        ("y ~ x", lambda d: d.assign(y=d.y.mask(d.x == 2)).set_axis([0, 1, 2, 3] * 2), WITHOUT_ROW_2),
        ("y ~ x", lambda d: d.assign(x=d.x.astype("Int64").mask(d.x == 2), y=d.y.astype("Float64")), WITHOUT_ROW_2),
        ("y ~ x + g", lambda d: d.astype({"g": "string"}), WITH_GROUP),
        ("y ~ x + g", lambda d: d.astype({"g": object}), WITH_GROUP),
        ("y ~ x", lambda d: d.astype({"x": object}), LINE),
        ("y ~ x + b", lambda d: d.assign(b=d.g == "b"), WITH_GROUP),
        ("y ~ I(x^2)", lambda d: d.assign(x=(d.x * 10).astype("int8")), [4.696428571, 0.002094537815]),
        ("y ~ x + g", lambda d: d.assign(g=pd.Categorical(d.g, ["_old", "a", "b"])), WITH_GROUP),
        (
            "y ~ x",
            lambda d: d.assign(x=d.x + 100000, y=[3, 5, 7.5, 8.5, 11.5, 13, 15.5, 16.5])[["x", "y"]].astype("float32"),
            [-198213.142857, 1.982142857],
        ),
    ],
)
def test_column_types(formula, change, expected):
    close(lw.fit(formula, change(small())).coefficients.estimate, expected, 1e-8)


@pytest.mark.parametrize("unit", ["s", "ms", "ns"])
def test_a_date_is_one_slope_per_day(unit):
    frame = small()
    frame["t"] = (pd.Timestamp("2026-03-01") + pd.to_timedelta(frame.x, "D")).astype(f"M8[{unit}]")
    model = lw.fit("y ~ t", frame)
    close(model.coefficients.estimate[1], LINE[1], 1e-8)
    assert "days since 1970-01-01" in said(model)
    close(model.predict({"t": "2026-03-05"}).fit, LINE[0] + 4 * LINE[1], 1e-8)
    with pytest.raises(lw.LinewiseError, match="dates in t"):
        model.predict({"t": 4})


def test_series_are_never_paired_by_position():
    frame = small()
    with pytest.raises(lw.LinewiseError, match="row labels"):
        lw.fit("y ~ x", {"x": frame.x, "y": frame.y[::-1]})
    with pytest.raises(lw.LinewiseError, match="name of a column"):
        lw.fit("y ~ x", frame, weights=frame.w[::-1])


def test_a_name_never_comes_from_the_caller():
    q = np.arange(8)
    with pytest.raises(lw.LinewiseError, match=r"no column q.*\bz\b"):
        lw.fit("y ~ x + q", small().head(len(q)))


def test_prediction():
    model = lw.fit("y ~ x + g", small())
    close(model.predict({"g": ["a", "b", "b"], "x": [2, np.nan, 4]}).fit, [5.315, None, 8.7075])
    close(model.predict({"x": 4, "g": "b"}).fit, 8.7075)
    with pytest.raises(lw.LinewiseError, match="g has the level 'c'"):
        model.predict({"x": [2, 2], "g": ["a", "c"]})
    close(lw.fit("y ~ center(x)", small()).predict({"x": [10, 12]}).fit, [20.96547619, 24.93928571], 1e-8)
    close(lw.fit("y ~ I(x - mean(x))", small()).predict({"x": [10, 12]}).fit, [20.96547619, 24.93928571], 1e-8)
    close(lw.fit("y ~ x + z", small()).predict({"z": 22, "x": 4}).fit, 9.114836224, 1e-8)
    twice = lw.fit("y ~ x + x2", small().assign(x2=lambda d: 2 * d.x)).predict({"x": [3, 3], "x2": [6, 0]})
    close(twice.fit, [7.057142857, None], 1e-8)
    assert twice.extrapolated.tolist() == [False, True]


def test_inference():
    lone = lw.fit("y ~ x + s", small().assign(s=[0] * 7 + [1]), se="hc3")
    close(lone.coefficients.std_error, [0.3064309136, 0.0816812695, None], 1e-8)
    assert "Row 8 has a leverage of 1" in said(lone)
    x = np.arange(1, 41)
    close(
        lw.fit("y ~ x", {"x": x, "y": 2 * x + np.tile([1, -1, -1, 1], 10)}).coefficients["p_value"][1],
        1.933277358e-53,
        1e-8,
    )
    close(lw.fit("y ~ x + z", small()).vif().gvif, [1.234104046] * 2, 1e-8)
    close(lw.fit("y ~ g * h", small().assign(h=list("uuuvvuvv"))).anova(3).sum_sq[1:4], [3.78125, 71.40125, 9.90125])
