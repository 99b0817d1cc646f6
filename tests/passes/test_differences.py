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


DAYS = pd.bdate_range("2024-01-01", periods=250)
MONTHS = pd.date_range("2000-01-01", periods=250, freq="MS")
JITTER = np.random.default_rng(0).random(250)
UNBROKEN = {
    "east": DAYS.tz_localize("Asia/Tokyo"),
    "daylight saving": DAYS.tz_localize("Europe/London"),
    "closing times": DAYS + pd.to_timedelta(57_600 + 60 * JITTER, unit="s"),
    "holidays": DAYS.delete([10, 62, 63, 64, 65, 66, 200]),
    "from Sunday": DAYS - pd.Timedelta(days=1),
    "thrice a week": DAYS[DAYS.day_of_week % 2 == 0],
    "opening hours": (hours := pd.date_range("2024-01-01", periods=600, freq="h"))[hours.hour.isin(range(9, 17))],
    "local hours": pd.date_range("2024-03-25", periods=250, freq="h", tz="Europe/Berlin").tz_localize(None),
    "counted seconds": DAYS.as_unit("s").astype("int64"),
    "counted days": (DAYS - DAYS[0]).days,
    "uneven": np.cumsum(1 + 1.3 * JITTER),
    "packed days": DAYS.strftime("%Y%m%d").astype(int),
    "packed months": MONTHS.strftime("%Y%m").astype(int),
    "packed quarters": 2000 + PLACES // 4 + (PLACES % 4 + 1) / 10,
}


@pytest.mark.parametrize("times", UNBROKEN)
def test_a_calendar_makes_no_gaps(times):
    frame = mixed(len(UNBROKEN[times])).assign(t=UNBROKEN[times])
    expect(lw.fit("y ~ x", frame, difference=True, order="t"), frame[["x", "y"]].diff())


@pytest.mark.parametrize("times", [1960 + PLACES, *(pd.date_range("2024", periods=60, freq=f) for f in "hDW")])
def test_one_absent_time_is_a_gap_in_a_series_that_never_rests(times):
    frame = mixed(60).assign(t=times)
    expect(lw.fit("y ~ x", frame.drop(20), difference=True, order="t"), frame[["x", "y"]].diff().drop([20, 21]))


def test_a_working_day_that_where_leaves_out_is_a_gap():
    frame = mixed(60).assign(t=DAYS[:60])
    model = lw.fit("y ~ x", frame, difference=True, order="t", where='t != "2024-01-10"')
    expect(model, frame[["x", "y"]].diff().drop([7, 8]))


def test_an_even_selection_has_a_longer_step():
    frame = mixed(60).assign(t=PLACES, month=PLACES % 12)
    expect(lw.fit("y ~ x", frame, difference=True, order="t", where={"month": 0}), frame[["x", "y"]][::12].diff())
