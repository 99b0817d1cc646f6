"""Durations, times of day, and days in a time zone."""

import datetime

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import close, said

import linewise as lw

MINUTES = np.array([510, 75, 600, 1395, 30, 845])
NOISE = np.array([1, -1, 0, 2, -2, 0.5])
Y = 3 * MINUTES / 60 + NOISE
SLOPE, INTERCEPT = np.polyfit(MINUTES / 60, Y, 1)
SPANS = MINUTES.astype("m8[m]").astype("m8[ns]")
CLOCKS = [datetime.time(*divmod(int(minutes), 60)) for minutes in MINUTES]

COLUMNS = {
    "numpy": SPANS,
    "list of numpy": list(SPANS),
    "masked": np.ma.array(SPANS),
    "timedeltas": [datetime.timedelta(minutes=int(minutes)) for minutes in MINUTES],
    "times": CLOCKS,
    "pandas": pd.Series(SPANS),
    "pandas on arrow": pd.Series(SPANS).astype("duration[ns][pyarrow]"),
    "polars duration": pl.Series(SPANS),
    "polars time": pl.Series(CLOCKS),
    "arrow time": pa.array(CLOCKS),
    "h:mm:ss": [f"{clock.hour}:{clock:%M:%S}" for clock in CLOCKS],
    "hh:mm": [f"{clock:%H:%M}" for clock in CLOCKS],
    "am and pm": [f"{clock.hour % 12 or 12}:{clock:%M} {'AM' if clock.hour < 12 else 'PM'}" for clock in CLOCKS],
    "as pandas writes": pd.Series(SPANS).astype(str).tolist(),
}


@pytest.mark.filterwarnings("ignore::linewise.ReadingWarning")
@pytest.mark.parametrize("kind", COLUMNS)
def test_any_kind_of_time_is_a_number_of_hours(kind):
    model = lw.fit("y ~ t", {"y": Y, "t": COLUMNS[kind]})
    close(model.coefficients["estimate"], [INTERCEPT, SLOPE])
    assert "hours" in said(model)
    for new in (datetime.timedelta(seconds=36), "0:00:36", 0.01):
        close(model.predict({"t": new})["fit"], INTERCEPT + SLOPE / 100)
    assert lw.fit("y ~ 1", {"y": Y, "t": COLUMNS[kind]}, where={"t": ["08:30", "1:15:00"]}).stats.n == 2


def test_times_in_files_queries_and_saved_models(saved, tmp_path, either_way):
    frame = pl.DataFrame({"y": Y, "t": CLOCKS})
    frame.write_parquet(tmp_path / "times.parquet")
    on_dask = dd.from_pandas(pd.DataFrame({"y": Y, "t": SPANS}), npartitions=2)
    for data in (saved(frame.write_csv()), tmp_path / "times.parquet", frame.lazy(), on_dask):
        model = lw.fit("y ~ t", data)
        close(model.coefficients["estimate"], [INTERCEPT, SLOPE])
    model.save(tmp_path / "model.json")
    assert "hour" in str(lw.load(tmp_path / "model.json").explain()).split("higher")[0]


def test_two_parts_beside_three_are_a_question(saved, load):
    path = saved("t,y\n59:30,1\n1:02:10,2\n45:00,3\n")
    with pytest.raises(lw.LinewiseError, match="minutes and seconds") as stop:
        load(path, "t")
    as_hours, as_minutes = (load(path, "t", **way.options).columns["t"] for way in stop.value.ways)
    close(as_hours, [59.5, 3730 / 3600, 45])
    close(as_minutes, [59.5 / 60, 3730 / 3600, 0.75])


def test_dilutions_and_times_meant_as_categories_stay_words(load):
    assert load({"t": ["1:10", "1:20", "1:40"]}).columns["t"] == ["1:10", "1:20", "1:40"]
    assert load({"t": ["08:00", "12:00"]}, labels="t").columns["t"] == ["08:00", "12:00"]


def test_masked_dates_are_days(load):
    days = np.ma.array(np.array(["1970-01-02", "1970-01-03", "1970-01-05"], "M8[ns]"), mask=[0, 1, 0])
    assert load({"day": days}).columns["day"] == [1, None, 4]


@pytest.mark.parametrize("zone", ["Europe/Paris", "America/Los_Angeles", "Asia/Kolkata"])
def test_where_takes_the_day_as_it_is_written(saved, tmp_path, zone):
    # Across the night in which Paris moves its clocks.
    times = pd.date_range("2024-03-29", periods=96, freq="h", tz=zone)
    frame = pd.DataFrame({"t": times, "y": np.sqrt(np.arange(96.0)), "g": ["a", "b"] * 48})
    day = frame[times.day == 31]
    slope = np.polyfit((day.t - day.t.iloc[0]) / pd.Timedelta(days=1), day.y, 1)[0]
    frame.to_parquet(tmp_path / "times.parquet")
    query, text = pl.from_pandas(frame).lazy(), frame.astype({"t": str})
    objects = frame.assign(t=pd.Series(times.to_pydatetime(), dtype=object))
    files = saved(frame.to_csv(index=False)), tmp_path / "times.parquet"
    for data in (frame, query, query.collect(), pa.table(frame), text, objects, *files):
        model = lw.fit("y ~ t", data, where={"t": "2024-03-31"}, order="t")
        assert model.stats.n == len(model.residuals) == len(day)
        close(model.coefficients["estimate"][1], slope, rtol=1e-7)
    assert lw.fit_by("y ~ t", frame, by="g", where={"t": "2024-03-31"}).stats["n"].sum() == len(day)
    instants = times[[5, 6]].tz_convert("Asia/Tokyo")
    close(lw.fit("y ~ 1", frame, where={"t": instants}).coefficients["estimate"], frame.y[5:7].mean())


@pytest.mark.parametrize(
    "cells",
    [
        ["PT1H30M", "PT45M", "P1DT2H"],
        ["1h 30m", "45m", "1d 2h"],
        ["1h30", "0h45", "26h"],
        ["1 hr 30 min", "2700 s", "26 h"],
    ],
)
def test_durations_with_units(load, cells):
    assert load({"t": cells * 3}).columns["t"] == [1.5, 0.75, 26] * 3


@pytest.mark.parametrize("cells", [["2h", "4h", "8h"], ["5m", "10m", "20m"], ["T1S", "T2S", "P1D"]])
def test_figures_with_one_letter_stay_categories(load, cells):
    assert load({"t": cells * 3}).columns["t"] == cells * 3


@pytest.mark.parametrize("ending", ["parquet", "feather"])
@pytest.mark.parametrize("period", ["Y", "Q", "M", "D", "h"])
def test_saved_periods_are_their_first_moments(tmp_path, load, ending, period):
    periods = pd.period_range("1969-01-01", periods=6, freq=period)
    getattr(pd.DataFrame({"t": periods.insert(6, pd.NaT)}), f"to_{ending}")(tmp_path / "data")
    days = (periods.to_timestamp() - pd.Timestamp(0)) / pd.Timedelta(days=1)
    assert load(tmp_path / "data").columns["t"] == [*days, None]


@pytest.mark.parametrize(
    "form", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M:%S.%f%z", "%m/%d/%Y %I:%M:%S %p", "%d %b %Y %X"]
)
def test_many_timestamps_are_read_to_the_second(saved, load, form):
    seconds = np.random.default_rng(0).integers(0, 10**8, 2100)
    cells = pd.to_datetime(seconds, unit="s", utc=True).strftime(form)
    path = saved("y,t\n" + "".join(f"1,{cell}\n" for cell in [*cells, "lost", "2 Jan 1970"]))
    assert load(path, "t", missing="lost").columns["t"] == [*(seconds / 86400), None, 1]


def test_a_month_and_a_year_are_the_first_of_that_month(load):
    assert load({"t": ["01/1970", "02/1970", "01-1971"]}).columns["t"] == [0, 31, 365]
    assert load({"t": ["1/1000", "1/2000"]}).columns["t"] == ["1/1000", "1/2000"]
