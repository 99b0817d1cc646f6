"""Which rows a differenced fit pairs, against pandas."""

import numpy as np
import pandas as pd
import pytest
from support import close, mixed, said

import linewise as lw

PLACES = np.arange(60)
OUTER = (PLACES < 15) | (PLACES > 30)
TIMES = {
    "numbers": PLACES / 12,
    "months": pd.date_range("2001-01-01", periods=60, freq="MS"),
    "working days": pd.bdate_range("2001-01-01", periods=60),
    "uneven": np.cumsum(1.2**PLACES),
}


def expect(model, changes):
    changes = changes.dropna()
    assert model.stats.n == len(changes)
    close(model.coefficients.estimate[::-1], np.polyfit(changes.x, changes.y, 1))


@pytest.mark.parametrize("chunk_rows", [7, None])
@pytest.mark.parametrize("times", TIMES)
def test_no_change_spans_a_gap(times, chunk_rows):
    frame = mixed(60).assign(t=TIMES[times], kept=OUTER * 1)
    changes = frame[["x", "y"]].where(frame.kept == 1).diff()
    options = {"difference": True, "order": "t", "chunk_rows": chunk_rows}
    start, end = (repr(str(t.date()) if isinstance(t, pd.Timestamp) else t - 1e-9) for t in frame.t[[15, 31]])
    expect(lw.fit("y ~ x", frame, where=f"x > -9 & (t < {start} | t >= {end})", **options), changes)
    holed = lw.fit("y ~ x", frame[OUTER], **options)
    if times == "uneven":
        assert "unequal times" in said(holed)
    else:
        expect(holed, changes)
        assert "longer gap" in said(holed)


@pytest.mark.parametrize("times", TIMES)
def test_a_selection_may_pick_one_series_out_of_several(times):
    frame = mixed(120).assign(t=np.repeat(TIMES[times], 2), g=["a", "b"] * 60)
    if times == "uneven":
        frame.loc[1::2, "t"] += 0.5
    expect(lw.fit("y ~ x", frame, difference=True, order="t", where={"g": "a"}), frame[["x", "y"]][::2].diff())


def test_an_even_selection_has_a_longer_step():
    frame = mixed(60).assign(t=PLACES, month=PLACES % 12)
    expect(lw.fit("y ~ x", frame, difference=True, order="t", where={"month": 0}), frame[["x", "y"]][::12].diff())
