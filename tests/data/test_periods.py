"""Periods as offices and packages write them give the fits of their dates, and stay factors where they recur."""

import numpy as np
import pandas as pd
import pytest
from support import close, said

import linewise as lw

QUARTERS, MONTHS = (pd.date_range("2015-01-01", periods=30, freq=step) for step in ("QS", "MS"))
SPELLINGS = {
    "{0.year}-Q{0.quarter}": QUARTERS,
    "{0.year}q{0.quarter}": QUARTERS,
    "Q{0.quarter} {0.year}": QUARTERS,
    "{0.quarter}Q{0.year}": QUARTERS,
    "{0:%YM%m}": MONTHS,
    "{0.year}m{0.month}": MONTHS,
    "{0:%Y %b}": MONTHS,
    "{0:%b%Y}": MONTHS,
    "{0:%d%b%Y}:00:00:00": MONTHS,
    "{0:%G-W%V}": pd.date_range("2020-10-05", periods=30, freq="7D"),
}
IN_TIME = [("y ~ lag(x)", {}), ("y ~ x", {"difference": True}), ("y ~ x", {"se": "hac"})]


def table(times, rng, firms="a"):
    """Series with a gap, in no order."""
    rows = pd.DataFrame([(time, firm) for time in times.delete(9) for firm in firms], columns=["t", "firm"])
    return rows.assign(x=rng.normal(size=len(rows)), y=rng.normal(size=len(rows))).sample(frac=1, random_state=1)


def spelled(rows, spelling):
    return rows.assign(t=[spelling.format(time) for time in rows.t])


def same_fit(found, wanted):
    assert found.stats.n == wanted.stats.n
    for column in ("estimate", "std_error"):
        close(np.asarray(found.coefficients[column]), np.asarray(wanted.coefficients[column]))


@pytest.mark.parametrize("firms", ["a", "abcde"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_periods_put_rows_in_order(spelling, firms, rng, tmp_path):
    clean = table(SPELLINGS[spelling], rng, firms)
    written = spelled(clean, spelling)
    written.to_csv(tmp_path / "series.csv", index=False)
    for formula, own in IN_TIME:
        options = {"order": "t", **own, **({"cluster": "firm"} if len(firms) > 1 else {})}
        wanted = lw.fit(formula, clean, **options)
        for data in (written, tmp_path / "series.csv"):
            same_fit(lw.fit(formula, data, chunk_rows=11, **options), wanted)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_periods_that_never_recur_give_a_trend(spelling, rng, tmp_path):
    clean = table(SPELLINGS[spelling], rng)
    model, wanted = lw.fit("y ~ t", spelled(clean, spelling)), lw.fit("y ~ t", clean)
    same_fit(model, wanted)
    assert "read as dates" in said(model)
    model.save(tmp_path / "model.json")
    for new in (clean[:1], clean, pd.concat([clean, clean])):
        close(lw.load(tmp_path / "model.json").predict(spelled(new, spelling))["fit"], wanted.predict(new)["fit"])


@pytest.mark.parametrize("order", [None, "t"])
def test_periods_that_recur_stay_a_factor(order, rng, tmp_path):
    rows = spelled(table(QUARTERS, rng, "abc"), "Q{0.quarter} {0.year}")
    model, wanted = lw.fit("y ~ x + t", rows, order=order), lw.fit("y ~ x + t", rows.assign(t="the " + rows.t))
    same_fit(model, wanted)
    model.save(tmp_path / "model.json")
    new = rows[rows.firm == "a"]
    close(lw.load(tmp_path / "model.json").predict(new)["fit"], wanted.predict(new.assign(t="the " + new.t))["fit"])


@pytest.mark.parametrize("formula", ["y ~ lag(x)", "y ~ lag(x) + factor(t)", "y ~ lag(x) | firm + t"])
def test_lags_follow_the_periods_of_a_panel_into_new_rows(formula, rng):
    clean = table(QUARTERS, rng, "abcde")
    rows = spelled(clean, "Q{0.quarter} {0.year}")
    model, wanted = (lw.fit(formula, data, order="t", cluster="firm") for data in (rows, clean))
    later = clean.t > "2018"
    found, expected = model.predict(rows[later])["fit"], wanted.predict(clean[later])["fit"]
    np.testing.assert_allclose(found, expected)


@pytest.mark.parametrize(("formula", "options"), [("y ~ t", {}), ("y ~ x", {"order": "t"})])
@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (MONTHS.strftime("%b-%y"), "could be a year or a day"),
        ([*MONTHS[1:].strftime("%YM%m"), "2020Q1"], "different lengths"),
        ([*MONTHS[1:].strftime("%YM%m"), "2020M13"], "'2020M13', which is none"),
    ],
)
def test_doubtful_periods_are_named_as_the_cause(cells, cause, formula, options, rng):
    with pytest.raises(lw.DataError, match=cause):
        lw.fit(formula, {"t": list(cells), "x": rng.normal(size=30), "y": rng.normal(size=30)}, **options)


@pytest.mark.parametrize("spelling", ["{0:%m/%Y}", "{0:%Y-%m}", "{0:%b %Y}", "{0:%d%b%Y}:00:00:00"])
def test_months_that_recur_are_said_to_give_one_slope(spelling, rng):
    rows = spelled(table(MONTHS, rng, "abc"), spelling)
    assert "write factor(t)" in said(lw.fit("y ~ x + t", rows))
    assert "write factor(t)" not in said(lw.fit("y ~ x", rows, order="t"))


def test_categories_that_were_sorted_as_text_give_no_wrong_order(rng):
    clean = table(MONTHS, rng)
    rows, options = spelled(clean, "{0.year}m{0.month}"), {"order": "t", "difference": True}
    same_fit(lw.fit("y ~ x", rows.astype({"t": "category"}), **options), lw.fit("y ~ x", clean, **options))
    with pytest.raises(lw.DataError, match="list '2015m12' before '2015m2'"):
        lw.fit("y ~ x", rows.assign(t=pd.Categorical(rows.t, ordered=True)), **options)


@pytest.mark.parametrize("firms", ["a", "abc"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_condition_takes_a_period_as_the_table_spells_it(spelling, firms, rng):
    clean = table(SPELLINGS[spelling], rng, firms)
    time = SPELLINGS[spelling][12]
    rows, own, day = spelled(clean, spelling), spelling.format(time), f"{time:%Y-%m-%d}"
    for options in ({}, {"order": "t"}):
        for mark in ("<", "<=", ">", ">=", "!="):
            wanted = lw.fit("y ~ x", clean, where=f't {mark} "{day}"', **options)
            same_fit(lw.fit("y ~ x", rows, where=f't {mark} "{own}"', **options), wanted)
        wanted = lw.fit("y ~ x", clean[clean.t < time], **options)
        same_fit(lw.fit("y ~ x", rows, where={"t": sorted({*rows.t[clean.t < time]})}, **options), wanted)


@pytest.mark.parametrize(("period", "days"), [("2020Q4", 92), ("2020H1", 182), ("2020M02", 29), ("2020-W53", 7)])
def test_a_period_stands_for_all_its_days(period, days, rng):
    rows = table(pd.date_range("2019-12-01", periods=500), rng)
    assert lw.fit("y ~ x", rows, where=f't == "{period}"').stats.n == days


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("firms", ["a", "abc"])
@pytest.mark.parametrize("terms", ['I(t >= "2018Q1") + I(t == "Q2 2016")', "I(t == start)", "I(t >= start)"])
def test_periods_are_compared_in_terms_and_new_rows(terms, firms, rng, tmp_path):
    clean = table(QUARTERS, rng, firms).assign(start=QUARTERS[15])
    rows = spelled(clean, "Q{0.quarter} {0.year}").assign(start="Q4 2018")
    model, wanted = (lw.fit(f"y ~ x + {terms}", data) for data in (rows, clean))
    same_fit(model, wanted)
    model.report(tmp_path / "report.md")
    model.save(tmp_path / "model.json")
    for part in (slice(1), slice(4), slice(None)):
        close(lw.load(tmp_path / "model.json").predict(rows[part])["fit"], wanted.predict(clean[part])["fit"])


@pytest.mark.parametrize("where", ['t >= "2018Q1"', "t >= start", "t == day"])
def test_a_word_among_periods_is_neither_early_nor_late(where, rng):
    rows = spelled(table(QUARTERS, rng, "abc"), "{0.year}Q{0.quarter}").assign(start="2018Q1", day=QUARTERS[12])
    with pytest.raises(lw.DataError, match="text"):
        lw.fit("y ~ x", rows.replace({"t": {"2019Q1": "later"}}), where=where)


def test_a_period_recurs_under_another_spelling(rng):
    rows = spelled(table(QUARTERS, rng, "ab"), "{0.year}Q{0.quarter}")
    with pytest.raises(lw.DataError, match="read as categories"):
        lw.fit("y ~ x + t", rows.assign(t=rows.t.where(rows.firm == "a", rows.t.str.replace("Q", "-Q"))))


@pytest.mark.parametrize("listed", [False, True])
def test_a_report_shows_rows_in_the_order_of_their_labels(listed, rng, tmp_path):
    rows = spelled(table(QUARTERS, rng, "abcde").sort_values("t"), "Q{0.quarter} {0.year}")
    if listed:
        rows = rows.assign(t=pd.Categorical(rows.t, rows.t.unique(), ordered=True))
    lw.fit("y ~ x | firm + t", rows, order="t").report(tmp_path / "report.html")
    assert "Residuals in order" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("mark", ["==", ">="])
def test_new_dates_for_periods_that_were_fitted_as_text_are_refused(mark, rng):
    clean = table(QUARTERS, rng, "abc")
    model = lw.fit(f'y ~ I(t {mark} "2018Q1")', spelled(clean, "{0.year}Q{0.quarter}"))
    with pytest.raises(lw.DataError, match="fitted to text in t"):
        model.predict(clean)
