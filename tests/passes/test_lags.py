"""A lag follows the calendar that a series keeps to."""

import numpy as np
import pandas as pd
import pytest
from support import said

import linewise as lw
from linewise.passes import differences

DAYS = pd.bdate_range("2024-01-01", periods=250)
TRADED = DAYS.delete([10, 62, 63, 64, 65, 66, 200])
MONTHS = pd.date_range("2020-01-01", periods=40, freq="MS")
UNBROKEN = {
    "holidays": TRADED,
    "New York": DAYS.tz_localize("America/New_York"),
    "Tokyo": TRADED.tz_localize("Asia/Tokyo"),
    "months in London": MONTHS.tz_localize("Europe/London"),
    "hours with a zone": pd.date_range("2024-10-26", periods=60, freq="h", tz="Europe/Berlin"),
    "packed months": MONTHS.strftime("%Y%m").astype(int),
    "packed days": pd.date_range("2020-01-01", periods=99).strftime("%Y%m%d").astype(int),
    "packed trading days": TRADED.strftime("%Y%m%d").astype(int),
    "a count": np.arange(200_101, 200_190),
}


def series(times, rng):
    return pd.DataFrame({"t": times, "x": rng.normal(size=len(times)), "y": rng.normal(size=len(times))})


@pytest.mark.filterwarnings("ignore:Lags span")
@pytest.mark.parametrize("times", UNBROKEN.values(), ids=UNBROKEN)
def test_an_unbroken_series_loses_only_its_first_rows(times, rng, tmp_path):
    data = series(times, rng)
    lw.fit("y ~ lag(x, 2)", data, order="t").save(tmp_path / "model.json")
    expected = lw.fit("y ~ earlier", data.assign(earlier=data.x.shift(2))).fitted
    predicted = lw.load(tmp_path / "model.json").predict(data)["fit"]
    np.testing.assert_allclose(predicted[2:], np.asarray(expected).ravel())


@pytest.mark.parametrize(
    "times", [TRADED.delete(range(100, 120)), MONTHS.delete(12).strftime("%Y%m").astype(int)], ids=["days", "packed"]
)
def test_a_real_gap_is_not_spanned(times, rng):
    assert lw.fit("y ~ lag(x, 1)", series(times, rng), order="t").stats.n == len(times) - 2


def test_a_day_that_another_series_has_is_no_holiday(rng):
    data = pd.concat([series(TRADED, rng).assign(firm=firm) for firm in "abc"], ignore_index=True).drop(30)
    assert lw.fit("y ~ lag(x, 1)", data, order="t", cluster="firm").stats.n == len(data) - 4


def test_scattered_new_rows_do_not_pass_for_neighbours(rng):
    data = series(TRADED, rng)
    assert lw.fit("y ~ lag(x, 1)", data, order="t").predict(data[::5])["fit"].isna().all()


HOURS = pd.date_range("2024-01-01", periods=600, freq="h")
OPEN = HOURS[HOURS.hour.isin([9, 10, 11, 13, 14, 15, 16])]
# The times, the gaps among them, and the closures.
CALENDARS = {
    "holidays": (TRADED, 0, 3),
    "a long gap": (TRADED.delete(range(100, 120)), 1, 3),
    "from Sunday": (DAYS[:50] - pd.Timedelta(days=1), 0, 9),
    "lunch breaks": (OPEN, 0, 49),
    "a lost hour": (OPEN.delete(8), 1, 49),
    "one week": (pd.date_range("2024-01-01", periods=9).delete(3), 1, 0),
    "packed months": (MONTHS.delete(12).strftime("%Y%m").astype(int), 1, 0),
    "years": (np.delete(np.arange(1990, 2018), [3, 10, 17, 24]), 4, 0),
}


@pytest.mark.parametrize("chunk_rows", [7, None])
@pytest.mark.parametrize(("times", "gaps", "closures"), CALENDARS.values(), ids=CALENDARS)
def test_lags_and_differences_span_the_same_closures_and_count_them(times, gaps, closures, chunk_rows, rng):
    data, options = series(times, rng), {"order": "t", "chunk_rows": chunk_rows}
    for model in (lw.fit("y ~ lag(x)", data, **options), lw.fit("y ~ x", data, difference=True, **options)):
        assert model.stats.n == len(data) - 1 - gaps
        assert f"span {closures} closures" in said(model) if closures else "closure" not in said(model)


def test_no_change_spans_a_day_that_another_series_has(rng):
    data = pd.concat([series(TRADED, rng).assign(firm=firm) for firm in "abc"], ignore_index=True).drop(30)
    assert lw.fit("y ~ x", data, order="t", cluster="firm", difference=True).stats.n == len(data) - 4


def test_groups_that_are_fitted_apart_have_their_own_holidays(rng):
    parts = [series(DAYS.delete(day), rng).assign(market=str(day)) for day in (10, 20)]
    apart = [lw.fit("y ~ lag(x)", part, order="t").coefficients.estimate for part in parts]
    grouped = lw.fit_by("y ~ lag(x)", pd.concat(parts), "market", order="t")
    np.testing.assert_allclose(grouped.coefficients["estimate"], np.concatenate(apart))


def test_a_row_with_its_time_alone_marks_a_lost_day(rng):
    data = series(DAYS, rng)
    data.loc[30, ["x", "y"]] = np.nan
    where = lw.fit("y ~ x", series(DAYS, rng), order="t", difference=True, where='t != "2024-01-10"')
    for model in (lw.fit("y ~ lag(x)", data, order="t"), lw.fit("y ~ x", data, order="t", difference=True), where):
        assert model.stats.n == len(data) - 3
        assert "span" not in said(model)


def test_new_rows_may_have_the_first_holiday(rng, tmp_path):
    lw.fit("y ~ lag(x)", series(DAYS, rng), order="t").save(tmp_path / "model.json")
    with pytest.warns(UserWarning, match="span 3 closures"):
        assert lw.load(tmp_path / "model.json").predict(series(TRADED, rng))["fit"].isna().sum() == 1


def test_quarters_packed_like_months_lose_no_change(rng):
    data = series([100 * year + quarter for year in range(2010, 2020) for quarter in (1, 2, 3, 4)], rng)
    assert lw.fit("y ~ x", data, order="t", difference=True).stats.n == 39


def test_the_last_series_of_a_long_table_may_show_a_day_to_be_no_holiday(rng):
    firms = [series(TRADED if firm < 69 else DAYS, rng).assign(firm=firm) for firm in range(70)]
    data, options = pd.concat(firms), {"order": "t", "cluster": "firm"}
    for model in (lw.fit("y ~ lag(x)", data, **options), lw.fit("y ~ x", data, difference=True, **options)):
        assert model.stats.n == len(data) - 70 - 3 * 69


LOST = {
    "a day in seven": (DAYS.delete(range(3, 249, 7)), 36),
    "one outage": (HOURS[:30].delete(range(10, 20)), 1),
}


@pytest.mark.parametrize(("times", "gaps"), LOST.values(), ids=LOST)
def test_holes_that_no_calendar_explains_are_gaps(times, gaps, rng):
    data = series(times, rng)
    for model in (lw.fit("y ~ lag(x)", data, order="t"), lw.fit("y ~ x", data, order="t", difference=True)):
        assert model.stats.n == len(data) - 1 - gaps


def test_a_week_of_four_days_has_no_gaps(rng):
    data = series(DAYS[DAYS.day_of_week < 4], rng)
    assert lw.fit("y ~ lag(x)", data, order="t").stats.n == len(data) - 1


def test_the_step_of_a_long_panel_is_learnt_from_its_first_rows_alone(rng, monkeypatch):
    lengths, learn = [], differences.series_step
    monkeypatch.setattr(
        differences, "series_step", lambda times, *rest: lengths.append(len(times)) or learn(times, *rest)
    )
    data = pd.concat(series(TRADED, rng).assign(firm=firm) for firm in range(70))
    assert lw.fit("y ~ x", data, order="t", cluster="firm", difference=True).stats.n == len(data) - 70
    assert max(lengths) < len(data)
