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
