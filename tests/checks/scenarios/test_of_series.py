"""One series: an earlier outcome among the predictors, seasons that no column names, and remedies that do harm."""

import numpy as np
import pandas as pd
import pytest
from built import cells, check, remedy, seeds, series, text, ways

import linewise as lw

IN_TIME = {"order": True}


def dynamic(rng, rows=400):
    """A true coefficient of 0.4, which errors that correlate at 0.5 push to about 0.75."""
    return series(series(rng.normal(size=rows), 0.5), 0.4)


@pytest.mark.parametrize("options", [IN_TIME, IN_TIME | {"se": "hac"}])
def test_related_errors_beside_a_lagged_outcome_get_another_lag(rng, options):
    finding = check("y ~ lag(y)", options, y=dynamic(rng))["independence"]
    assert "biased" in finding.message and remedy(finding) == "y ~ lag(y) + lag(y, k=2)"


def test_a_lag_that_the_table_holds_is_told_by_its_values(rng):
    y = dynamic(rng, 401)
    finding = check("y ~ before", y=y[1:], before=y[:-1], year=np.arange(1600, 2000))["independence"]
    assert remedy(finding) == {"formula": "y ~ before + lag(y, k=2)", "order": "year"}


@pytest.mark.parametrize("period", [3, 4, 7, 12])
@pytest.mark.parametrize(("size", "verdict"), [(0.35, "ok"), (0.7, "unknown"), (3, "problem")])
def test_seasons_that_no_column_names(rng, period, size, verdict):
    levels = rng.permutation(np.linspace(-1, 1, period))
    x, e = rng.normal(size=(2, 840))
    finding = check("y ~ x", IN_TIME, x=x, y=e + size * np.resize(levels / levels.std(), 840))["independence"]
    assert (f"every {period} rows" in finding.message) == (verdict != "ok")
    assert verdict in (finding.verdict, "ok")


@pytest.mark.parametrize(("step", "count"), [(1, "t"), (1 / 12, "round(12 * t)")])
def test_seasons_are_offered_as_a_factor_of_the_time(rng, step, count):
    row, (x, e) = np.arange(144), rng.normal(size=(2, 144))
    finding = check("y ~ x", {"order": "t"}, x=x, y=e + 3 * np.cos(row * np.pi / 6), t=(1990 + row * step).round(3))
    assert remedy(finding["independence"]).replace(" ", "") == f"y ~ x + factor(I({count} %% 12))".replace(" ", "")


def test_seasons_are_found_in_a_shuffled_file_and_not_where_a_column_has_them(rng):
    t, (x, e) = rng.permutation(120), rng.normal(size=(2, 120))
    data = {"x": np.where(x > 1.7, np.nan, x), "y": e + 3 * (t % 4), "t": t}
    assert "every 4 rows" in check("y ~ x", {"order": "t"}, **data)["independence"].message
    assert check("y ~ x", {"order": "t"}, **data, q=text(t % 4))["independence"].verdict == "ok"


def test_a_lasting_drift_is_not_taken_for_seasons(rng):
    x, y = series(rng.normal(size=(2, 600)), 0.8)
    assert "seasons" not in check("y ~ x", IN_TIME, x=x, y=y)["independence"].message


@seeds(1, 2)
def test_changes_are_not_offered_where_they_leave_the_instrument_weak(rng):
    z = (np.arange(300) // 75) % 2
    u, v = rng.normal(size=300).cumsum() / 3, series(rng.normal(size=300), 0.8)
    x = 2.5 * z + v
    model = lw.fit("y ~ 1 | x ~ z", {"x": x, "y": x + u, "z": z + rng.normal(size=300) / 9}, **IN_TIME)
    assert model.refit(difference=True).check()["weak_instruments"].verdict == "problem"
    finding = model.check()["independence"]
    assert finding.verdict == "problem" and {"difference": True} not in ways(finding)


def test_many_slopes_do_not_make_a_long_window_look_needed():
    def is_doubted(seed):
        *x, y = series(np.random.default_rng(seed).normal(size=(7, 400)), 0.5)
        return check("y ~ .", {"se": "hac"}, y=y, **dict(zip("abcdef", x, strict=True)))["independence"].verdict

    assert [is_doubted(seed) for seed in range(30)].count("problem") == 0


def test_a_long_tail_of_counts_is_overdispersion(rng):
    x = rng.normal(size=430)
    y = rng.zipf(2.6, 430).clip(1, 30)
    pearson = lw.fit("y ~ x", {"x": x, "y": y}, family="quasipoisson").stats.dispersion
    finding = check("y ~ x", {"family": "poisson"}, x=x, y=y)["overdispersion"]
    assert finding.verdict == "problem" and f"is {pearson:.1f} times" in finding.message


def test_a_variance_that_one_stray_swells_is_said_to_be_without_it(rng):
    x = rng.normal(size=200)
    y = np.append(60, rng.poisson(3, 199))
    assert check("y ~ x", {"family": "poisson"}, x=x, y=y)["overdispersion"].message.startswith("Apart from")


def test_a_column_is_not_credited_with_what_the_loss_of_its_gaps_does(rng):
    x, e = rng.normal(size=(2, 600))
    works = np.where(e + x > 2, np.nan, rng.integers(0, 2, 600))
    assert "omitted_column" not in [finding.name for finding in check("y ~ x", x=x, y=e, works=works)]


def test_years_in_any_order_can_be_an_omitted_column(rng):
    year = rng.permutation(50)
    x, y = year / 10 + rng.normal(size=(2, 50)) * [[1], [0.7]]
    assert ways(check("y ~ x", x=x, y=y, year=1970 + year)["omitted_column"]) == [{"formula": "y ~ x + year"}]


def test_a_product_does_not_hide_a_curve_between_groups(rng):
    g = np.arange(400) // 10
    w, x = rng.normal(size=40)[g], rng.normal(size=400)
    y = w * w + rng.normal(size=40)[g] / 2 + rng.normal(size=400)
    assert check("y ~ x + w + I(x*w) + (1 | g)", x=x, y=y, w=w, g=text(g))["linearity"].verdict == "problem"


def with_predictor(rng):
    x, e = rng.normal(size=(2, 400))
    return x, series(series(e, 0.5) + x, 0.4)


@pytest.mark.parametrize("form", ["{}", "log({})"])
def test_earlier_predictors_are_added_too(rng, form):
    x, y = with_predictor(rng)
    formula = f"{form.format('y')} ~ {form.format('lag(y)')} + x"
    finding = check(formula, IN_TIME, x=x, y=y if form == "{}" else np.exp(y))["independence"]
    assert remedy(finding) == f"{formula} + {form.format('lag(y, k=2)')} + lag(x, k=1)"


def test_a_gap_or_the_newest_row_first_does_not_hide_the_lag(rng):
    x, y = with_predictor(rng)
    data = {
        "x": np.where(np.arange(399) == 200, np.nan, x[1:]),
        "y": y[1:],
        "before": y[:-1],
        "year": np.arange(1601, 2000),
    }
    for step in (1, -1):
        assert "biased" in check("y ~ before + x", **{k: v[::step] for k, v in data.items()})["independence"].message


def test_an_instrumented_lag_is_not_called_biased(rng):
    x, y = with_predictor(rng)
    assert "biased" not in check("y ~ x | lag(y) ~ lag(x)", IN_TIME, x=x, y=y)["independence"].message


def test_a_rare_event_beside_a_rare_outcome_is_not_its_lag(rng):
    y, x = (series(rng.normal(size=900), 0.8) > 3) * 1.0, (rng.random(900) < 0.02) * 1.0
    assert "biased" not in check("y ~ x", IN_TIME | {"family": "gaussian"}, x=x, y=y)["independence"].message


def test_errors_that_alternate_are_no_seasons(rng):
    x, e = rng.normal(size=(2, 60))
    assert "seasons" not in check("y ~ x", IN_TIME, x=x, y=e + 2 * (-1) ** np.arange(60))["independence"].message


def test_times_in_the_middle_of_their_months_give_twelve_seasons(rng):
    row, (x, e) = np.arange(240), rng.normal(size=(2, 240))
    model = lw.fit("y ~ x", {"x": x, "y": e + 3 * np.cos(row * np.pi / 6), "t": 1980 + (row + 0.5) / 12}, order="t")
    assert len(model.refit(**model.check()["independence"].remedy.options).coefficients) == 13


def test_seasons_follow_the_dates_across_absent_months(rng):
    row = np.delete(np.arange(300), [50, 51, 170, 222])
    x, e = rng.normal(size=(2, len(row)))
    day = (np.datetime64("1990-01") + row).astype("datetime64[D]")
    assert check("y ~ x", x=x, y=e + 3 * np.cos(row * np.pi / 6), day=day)["independence"].verdict == "problem"


def test_a_slight_curve_does_not_hide_a_shared_trend(rng):
    t, (u, z, e) = np.linspace(0, 1, 2_000), rng.normal(size=(3, 2_000))
    checks = check("y ~ x + z", IN_TIME, x=5 * t + 0.7 * u, z=z, y=1.2 * t + 0.13 * z * z + e)
    assert checks["linearity"].verdict == "minor" and "trend in time" in checks["independence"].message


@pytest.mark.parametrize("first", [0, 1_001])
def test_running_numbers_can_start_anywhere(rng, first):
    x, e, u = rng.normal(size=(3, 100))
    checks = check("y ~ x", x=x, y=x + e, number=first + np.argsort(np.argsort(x + e + 0.7 * u)))
    assert "omitted_column" not in [finding.name for finding in checks]


def test_seasons_are_offered_though_the_series_has_other_faults_too(rng):
    t = np.arange(160)
    y = 6 * np.cos(t * np.pi / 2) + (t / 30) ** 2 + rng.normal(size=160).cumsum() / 2
    assert remedy(check("y ~ t", {"order": "t"}, y=y, t=t)["independence"]) == "y ~ t + factor(I(t %% 4))"


def test_one_month_that_stands_out_every_year_is_a_season_and_no_strays(rng):
    t, (x, e) = np.arange(204), rng.normal(size=(2, 204))
    checks = check("y ~ x", {"order": "t"}, x=x, y=e - 9 * (t % 12 == 1), t=t)
    assert remedy(checks["independence"]) == "y ~ x + factor(I(t %% 12))"
    assert {"method": "huber"} not in ways(checks["outliers"])


def test_the_share_of_the_seasons_says_that_it_leaves_out_a_curve(rng):
    t = np.arange(160)
    y = 3 * np.cos(t * np.pi / 2) + (t / 12) ** 2 + rng.normal(size=160)
    assert "once the missed pattern" in check("y ~ t", {"order": "t"}, y=y, t=t)["independence"].message


def dated(times):
    parts = {"year": times.year, "month": times.month, "day": times.day, "hour": times.hour, "date": times.normalize()}
    return {**parts, "of_year": times.day_of_year, "week": (times.day_of_year - 1) // 7 + 1}


@pytest.mark.parametrize(
    ("step", "columns"),
    [
        ("D", "year of_year"),
        ("D", "year month day"),
        ("B", "year of_year date"),
        ("7D", "year week"),
        ("h", "date hour"),
    ],
)
def test_a_series_is_one_whichever_columns_count_its_times(rng, step, columns):
    x, e = series(rng.normal(size=(2, 1_100)), 0.7)
    known = dated(pd.date_range("2011-01-03", periods=1_100, freq=step))
    finding = check("y ~ x", x=x, y=x + e, **{name: known[name].to_numpy() for name in columns.split()})["independence"]
    assert remedy(finding) == {"se": "hac"}


@pytest.mark.parametrize("units", [24, 31, 52])
def test_a_panel_sorted_by_year_may_have_as_many_units_as_a_calendar_has_periods(rng, units):
    (year, unit), (x, e) = cells(12, units), series(rng.normal(size=(2, units, 12)), 0.8).transpose(0, 2, 1)
    finding = check("y ~ x", x=x.ravel(), y=(x + e).ravel(), year=1990 + year, unit=text(unit))["independence"]
    assert remedy(finding) == {"cluster": "unit"}


def test_the_slope_of_a_year_is_no_shared_trend(rng):
    times = pd.date_range("2011-01-01", "2014-12-31")
    y = 0.3 * times.year.to_numpy() + 1.5 * times.day_of_year.to_numpy() / 365 + rng.normal(size=len(times))
    checks = check("y ~ year", {"se": "hac", "lag": 140}, y=y, year=times.year.to_numpy(), date=times.to_numpy())
    assert "shared trend" not in checks["independence"].message


@seeds(1, 2, 3)
def test_a_few_long_series_get_their_own_newey_west_errors_whatever_their_hours_share(rng):
    (site, t), (x, e) = cells(3, 960), series(rng.normal(size=(2, 3, 960)), 0.8).reshape(2, -1)
    times = pd.date_range("2020-01-01", periods=960, freq="h").to_numpy()[t]
    y = x + e + 0.25 * rng.normal(size=24)[t % 24]
    data = {"x": x, "y": y, "t": times, "hour": t % 24, "site": text(site)}
    finding = check("y ~ x", **data)["independence"]
    assert remedy(finding).items() >= {"se": "hac", "cluster": "site", "order": "t"}.items()
    mended = lw.fit("y ~ x", data, **finding.remedy.options).check()["independence"]
    assert mended.verdict == "minor" and "allow for that" in mended.message
    # Two series that correlate at 0.8 make an error √(1.64 / 0.36) = 2.1 times too small.
    assert float(finding.message.split("about ")[1].split()[0]) == pytest.approx(2.1, abs=0.2)


@seeds(1, 2)
def test_days_whose_months_are_alike_too_are_clustered_by_month(rng):
    month, day, _ = cells(12, 20, 6)
    order, cell = rng.permutation(len(day)), 20 * month + day
    x, e = rng.normal(size=(2, 240))[:, cell] + rng.normal(size=(2, 12))[:, month] + rng.normal(size=(2, 1_440))
    finding = check("y ~ x", x=x[order], y=(x + e)[order], day=day[order], month=month[order])["independence"]
    assert remedy(finding) == {"cluster": "month"}


@pytest.mark.parametrize("units", [1, 3])
@pytest.mark.parametrize("key", ["x", "y", "chance"])
def test_a_series_that_is_sorted_by_something_else_is_a_question(rng, units, key):
    (unit, day), (x, e) = cells(units, 300), series(rng.normal(size=(2, units, 300)), 0.7).reshape(2, -1)
    data = pd.DataFrame({"x": x, "y": x + e, "date": pd.date_range("2020-01-01", periods=300)[day], "unit": text(unit)})
    model = lw.fit("y ~ x", data.iloc[np.argsort(data.get(key, rng.normal(size=len(x))))])
    (asked,) = model.check().questions
    assert asked.question == "Are the rows a series over date?" and ways(asked) == [{"order": "date"}]
    assert remedy(model.refit(order="date").check()["independence"])["se"] == "hac"


def test_newey_west_errors_along_unsorted_rows_do_not_pass(rng):
    (x, e), dates = series(rng.normal(size=(2, 300)), 0.7), pd.date_range("2020-01-01", periods=300)
    data = pd.DataFrame({"x": x, "y": x + e, "date": dates}).sample(frac=1, random_state=1)
    assert ways(lw.fit("y ~ x", data, se="hac").check()["independence"]) == [{"order": "date"}]


def test_unsorted_dates_are_no_question_where_the_slope_is_spared(rng):
    x, e, dates = rng.normal(size=300), series(rng.normal(size=300), 0.7), pd.date_range("2020-01-01", periods=300)
    data = pd.DataFrame({"x": x, "y": x + e, "date": dates}).sample(frac=1, random_state=1)
    assert not lw.fit("y ~ x", data).check().questions


@pytest.mark.parametrize("units", [12, 24, 52])
@pytest.mark.parametrize("labels", [text, np.asarray])
def test_units_in_order_of_size_are_no_seasons(rng, units, labels):
    year, unit = cells(20, units)
    x = rng.normal(size=units)[unit] + rng.normal(size=len(unit))
    y = x + np.linspace(-2, 2, units)[unit] + rng.normal(size=len(unit))
    data = {"x": x, "y": y, "year": 1990 + year, "plant": labels(unit)}
    assert remedy(check("y ~ x", **data)["independence"]) == {"cluster": "plant"}
    with pytest.raises(lw.LinewiseError, match="look like a panel"):
        lw.fit("y ~ x", data, se="hac")


@pytest.mark.parametrize(("name", "labels"), [("plant", text), ("state", np.asarray)])
def test_named_units_are_no_weeks_though_neighbours_are_alike(rng, name, labels):
    year, unit = cells(20, 52)
    x, e = np.sin(2 * np.pi * unit / 52) + rng.normal(size=(2, len(unit)))
    finding = check("y ~ x", x=x, y=x + e, year=1990 + year, **{name: labels(unit)})["independence"]
    assert remedy(finding) == {"cluster": name}


def test_days_that_rise_through_each_year_are_still_one_series(rng):
    (year, day), (x, e) = cells(6, 365), series(rng.normal(size=(2, 6 * 365)), 0.7)
    finding = check("y ~ x", x=x, y=x + e + day / 100, year=2001 + year, day=1 + day)["independence"]
    assert remedy(finding)["se"] == "hac"


@pytest.mark.parametrize(("units", "formula"), [(3, "y ~ x + plant"), (8, "y ~ x | plant")])
@seeds(1, 2)
def test_newey_west_errors_do_not_clear_a_few_series_that_wander(rng, units, formula):
    (plant, year), (x, y) = cells(units, 60), rng.normal(size=(2, units, 60)).cumsum(axis=2).reshape(2, -1)
    options = {"se": "hac", "cluster": "plant", "order": "year", "lag": 30}
    finding = check(formula, options, x=x, y=y, year=1950 + year, plant=text(plant))["independence"]
    assert "wander" in finding.message and remedy(finding)["difference"]


def test_newey_west_errors_do_not_mend_an_earlier_outcome_in_a_few_long_series(rng):
    (plant, year), y = cells(4, 100), series(series(rng.normal(size=(4, 101)), 0.6), 0.5)
    data = {"y": y[:, 1:].ravel(), "before": y[:, :-1].ravel(), "year": 1900 + year, "plant": text(plant)}
    finding = check("y ~ before", **data)["independence"]
    assert "biased" in finding.message and remedy(finding).items() >= {"cluster": "plant", "order": "year"}.items()
