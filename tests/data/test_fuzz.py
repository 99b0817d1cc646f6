"""Random cells. A longer run: python tests/data/test_fuzz.py SECONDS."""

import datetime
import random
import sys
import time
from collections import Counter
from contextlib import suppress
from decimal import Decimal

import numpy as np
import polars as pl
import pytest

from linewise.core.read_options import DATE_ORDERS, ReadOptions
from linewise.data.cells.conventions import Dialect
from linewise.data.cells.judging import DistinctCells, judge
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Dates, Numbers
from linewise.data.chunk import Labels
from linewise.data.pieces.converting import FEW, converted

SCRAPS = [
    *"0123456789" * 3,
    *".,.,' -+()%$€eEdD/:TZ<\t\n\0²٣−\u00a0İ",
    "inf",
    "NaN",
    "000",
    "Jan",
    "pm",
    "2024",
    "9" * 30,
]
DATE_FORMS = [
    ("%Y-%m-%d", "ymd"),
    ("%d/%m/%Y", "dmy"),
    ("%m/%d/%Y", "mdy"),
    ("%d.%m.%y", "dmy"),
    ("%d-%b-%y", "mdy"),
    ("%B %d, %Y", "dmy"),
    ("%a, %d %b %Y %H:%M:%S %z", "mdy"),
    ("%m/%d/%Y %I:%M %p", "mdy"),
    ("%Y-%m-%dT%H:%M:%S%z", "dmy"),
    ("%Y-%m-%d %H:%M:%S", "dmy"),
]


def written_number(rng):
    """A cell, its value, its decimal mark and its unit."""
    value = Decimal(rng.randrange(10 ** rng.randint(1, 15))).scaleb(-rng.randint(0, 6))
    decimal, unit = rng.choice(".,"), rng.choice(["", "", "$", "€", "%", "CHF"])
    group = rng.choice(["", " ", "'", "\u00a0", "," if decimal == "." else "."])
    text = f"{value:,f}".translate({ord(","): group, ord("."): decimal})
    text = text + rng.choice(["", " "]) + unit if unit == "%" or rng.random() < 0.5 else unit + text
    if rng.random() < 0.5:
        text, value = rng.choice(["-{}", "({})", "−{}"]).format(text.strip()), -value
    return text, float(value), decimal, unit


def written_date(rng):
    """A cell, its days since 1970 by the standard library, and the order of its parts."""
    zone = datetime.timezone(datetime.timedelta(minutes=15 * rng.randint(-40, 40)))
    form, order = rng.choice(DATE_FORMS)
    text = datetime.datetime.fromtimestamp(rng.randrange(2 * 10**9), zone).strftime(form)
    moment = datetime.datetime.strptime(text, form)
    return text, moment.replace(tzinfo=moment.tzinfo or datetime.UTC).timestamp() / 86400, order


def damaged(rng, text):
    for _ in range(rng.randint(0, 3)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice([*SCRAPS, ""]) + text[at + rng.randint(0, 2) :]
    return text


def outcome(read):
    try:
        return repr(float(read()[0]) + 0.0)
    except CellProblem:
        return "refused"


def check_written_values_are_read_back(rng):
    text, value, decimal, unit = written_number(rng)
    assert Numbers(ReadOptions(), decimal=decimal, unit=unit).value(text.strip()) == value, text
    text, days, order = written_date(rng)
    assert Dates(ReadOptions(), order=order).value(text) == days, text


def check_polars_and_the_parsers_agree(rng):
    text, _, decimal, unit = written_number(rng)
    reading = Numbers(ReadOptions(), decimal=decimal, unit=unit)
    if rng.random() < 0.3:
        text, reading = written_date(rng)[0], Dates(ReadOptions(), order=rng.choice(DATE_ORDERS))
    text = damaged(rng, text if rng.random() < 0.8 else "")
    singly = outcome(lambda: reading.convert(Labels(np.array([0]), [text])))
    assert outcome(lambda: converted(pl.repeat(text, FEW + 1, eager=True), reading)) == singly, (text, reading)


def check_any_column_is_read_or_refused(rng):
    write = rng.choice([written_number, written_date])
    cells = Counter(damaged(rng, write(rng)[0]) for _ in range(rng.randint(1, 30)))
    dialect = Dialect(frozenset(rng.sample(".,", rng.randint(0, 2))), rng.choice(",;"), rng.random() < 0.2)
    with suppress(CellProblem):
        reading = judge(DistinctCells("x", cells, rng.random() < 0.2, ReadOptions(), dialect))
        assert len(reading.convert(Labels(np.arange(len(cells)), list(cells)))) == len(cells)


CHECKS = [check_written_values_are_read_back, check_polars_and_the_parsers_agree, check_any_column_is_read_or_refused]


@pytest.mark.parametrize("check", CHECKS)
def test_random_cells(check):
    for seed in range(400):
        check(random.Random(seed))


if __name__ == "__main__":
    end, rounds = time.monotonic() + float(sys.argv[1]), 0
    while time.monotonic() < end:
        rounds += 1
        for check in CHECKS:
            check(random.Random())
    print(f"{rounds:,} rounds without a fault")
