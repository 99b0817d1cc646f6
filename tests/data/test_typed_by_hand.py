"""Columns that several hands, or a spreadsheet in another country, have spelt."""

import numpy as np
import pandas as pd
import pytest
from support import close

import linewise as lw

Y = np.arange(20.0) ** 2 % 7
DAYS = pd.date_range("2023-01-03", periods=20, freq="9D")


@pytest.mark.parametrize("words", [["N", "Y", "No", "Y", "Yes"], ["F", "m", "Female", "M", "Male"]])
def test_a_word_and_its_initial_are_one_level(words):
    model, second = lw.fit("y ~ g", {"y": Y, "g": words * 4}), np.tile([False, True, False, True, True], 4)
    close(model.coefficients["estimate"], [Y[~second].mean(), Y[second].mean() - Y[~second].mean()])
    close(model.predict({"g": words})["fit"], np.where(second[:5], Y[second].mean(), Y[~second].mean()))


def test_initials_among_other_words_stay_apart():
    assert len(lw.fit("y ~ g", {"y": Y, "g": ["N", "No", "Y", "Na"] * 5}).coefficients) == 4


def test_dates_that_a_spreadsheet_has_half_converted_stop_the_run():
    rows = {"y": Y, "t": [day.strftime("%Y-%d-%m" if day.day <= 12 else "%d/%m/%Y") for day in DAYS]}
    with pytest.raises(lw.DataError, match="swapped their day and month") as refusal:
        lw.fit("y ~ t", rows)
    assert lw.fit("y ~ t", rows, **refusal.value.ways[0].options).stats.n == 20


def test_dates_in_two_forms_are_otherwise_read():
    rows = {"y": Y, "t": [day.strftime("%Y-%m-%d" if at % 2 else "%d/%m/%Y") for at, day in enumerate(DAYS)]}
    close(lw.fit("y ~ t", rows).coefficients["estimate"][1], np.polyfit(9 * np.arange(20), Y, 1)[0])


def test_a_zone_may_have_one_digit():
    rows = {"y": Y, "t": list(DAYS.strftime("%Y/%m/%d 1:00:00 AM GMT+1"))}
    days = (DAYS - pd.Timestamp(0)).days
    close(lw.fit("y ~ t", rows).coefficients["estimate"], np.polyfit(days, Y, 1)[::-1])


@pytest.mark.parametrize(
    ("column", "cause"),
    [
        ([*map(str, range(60, 79)), "90+"], "censored"),
        ([*DAYS[1:].strftime("%F"), "1970-01-01"], "a code for a missing"),
    ],
)
def test_a_value_that_stands_for_others_is_named_as_such(column, cause):
    with pytest.raises(lw.DataError, match=cause):
        lw.fit("y ~ x", {"y": Y, "x": column})


def test_grades_with_a_plus_are_categories():
    assert len(lw.fit("y ~ g", {"y": Y, "g": ["0", "1+", "2+", "3+"] * 5}).coefficients) == 4


@pytest.mark.parametrize(
    "days",
    [
        pd.date_range("2020-03-03", periods=20),
        pd.date_range("2020-01-01", periods=10, freq="MS").union(pd.date_range("2021-01-31", periods=10, freq="ME")),
    ],
    ids=["one month", "first days and then last days"],
)
def test_early_days_in_another_form_are_read_where_a_swap_would_set_them_apart(days):
    rows = {"y": Y, "t": [day.strftime("%Y-%m-%d" if day.day <= 12 else "%d/%m/%Y") for day in days]}
    close(lw.fit("y ~ t", rows).coefficients["estimate"][1], np.polyfit((days - days[0]).days, Y, 1)[0])
