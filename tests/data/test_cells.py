"""What a column's cells mean, in files and in frames."""

import datetime
import math
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest

from linewise import LinewiseError, fit
from linewise.core.errors import MixedColumnError


@pytest.fixture
def column(saved, load, either_way):
    """Read cells, parted by |, as the column x of a tab-separated file."""

    def column(cells, beside="1", **options):
        lines = "".join(f"{cell}\t{beside}\n" for cell in cells.split("|"))
        read = load(saved("x\tz\n" + lines), "x", **options)
        read.x = read.columns["x"]
        return read

    return column


def day(*parts):
    return (datetime.datetime(*parts) - datetime.datetime(1970, 1, 1)) / datetime.timedelta(days=1)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        ("1,5|2|-0,25", [1.5, 2, -0.25]),
        ("1,234|5,678.5", [1234, 5678.5]),
        ("1.234|5.678,5", [1234, 5678.5]),
        ("1.234|5.678", [1.234, 5.678]),
        ("0,123|4,567", [0.123, 4.567]),
        ("1,234,567|2,000", [1234567, 2000]),
        ("1 234,5|1'000|12\u202f345", [1234.5, 1000, 12345]),
        ("1,23,456.5|7", [123456.5, 7]),
        ("$5|($1,200.50)|-$3|$-4|$ (6.25)|7", [5, -1200.5, -3, -4, -6.25, 7]),
        ("12%|7.5 %|0", [12, 7.5, 0]),
        ("22.57-|28-|3", [-22.57, -28, 3]),
        ("−2|+3|1e3|1.5D+02|.5", [-2, 3, 1000, 150, 0.5]),
        ("1|NA|n/a|#DIV/0!|.||NULL|2", [1, *[None] * 6, 2]),
        ("1|inf|-Infinity|2", [1, math.inf, -math.inf, 2]),
        ("2024-03-01|2024/3/2 12:00", [day(2024, 3, 1), day(2024, 3, 2, 12)]),
        ("01/02/2024|13/02/2024", [day(2024, 2, 1), day(2024, 2, 13)]),
        ("01/02/24|02/13/24", [day(2024, 1, 2), day(2024, 2, 13)]),
        ("01.02.2024|03.04.2024", [day(2024, 2, 1), day(2024, 4, 3)]),
        ("5-Jan-98|March 3rd, 2024|2. März 2024", [day(1998, 1, 5), day(2024, 3, 3), day(2024, 3, 2)]),
        ("2024-01-01T01:00:00+01:00|2024-01-01 12:00 AM", [day(2024, 1, 1)] * 2),
        ("None|Drug|Na|NA| Drug ", ["None", "Drug", "Na", None, "Drug"]),
        ("EU|NA|AS", ["EU", "NA", "AS"]),
        ("+|-|+", ["+", "-", "+"]),
        ("male|Male|Male|FEMALE", ["Male", "Male", "Male", "FEMALE"]),
        ("m|M|M|f", ["M", "M", "M", "f"]),
        ("AA|Aa|aa|AaBb|aabb", ["AA", "Aa", "aa", "AaBb", "aabb"]),
        ("Ko\u0308ln|Köln|Bonn", ["Köln", "Köln", "Bonn"]),
        ("Ulm|Ulm\u200b|\ufeffUlm", ["Ulm"] * 3),
        ("<18|18-30|>65", ["<18", "18-30", ">65"]),
    ],
)
def test_spellings(column, cells, values):
    assert column(cells).x == values


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ("1.5|2.5|7.4.2", ["x", "line 4", "7.4.2", "factor(x)"]),
        ("1.5|2.5|3,5", ["line 4", "decimal point"]),
        ("0.2|<0.05|<0.05|<0.05", ["censored", "biases", "line 3"]),
        ("1|None|2", ["None"]),
        ("1|2-|3", ["2-"]),
        ("12%|15%|0.2", ["0.2", "%"]),
        ("$1|$2|€3", ["€3"]),
        ("1,234|5,678", ["decimal", "thousands"]),
        ("01/02/2024|03/04/2024", ['dates="dmy"', 'dates="mdy"']),
        ("24-01-05|24-01-19|24-02-27", ['dates="ymd"']),
        ("13/01/2024|14/01/2024|01/15/2024", ["01/15/2024", "order"]),
        ("2024-02-28|2024-02-29|2024-02-30", ["2024-02-30", "not a date"]),
        ("|".join(f"{n} kg" for n in range(20)), ["0 kg", "unit"]),
    ],
)
def test_refusals(column, cells, words):
    with pytest.raises(LinewiseError) as refusal:
        column(cells)
    assert all(word in str(refusal.value) for word in words)


def test_the_ways_on_work_and_keep_earlier_options(column):
    with pytest.raises(MixedColumnError) as refusal:
        column("1|x|2|oops|3", missing=["x"])
    assert refusal.value.column == "x"
    assert column("1|x|2|oops|3", **refusal.value.ways[0].options).x == [1, None, 2, None, 3]


@pytest.mark.parametrize(
    ("cells", "options", "values"),
    [
        ("1,234|5,678", {"decimal": ","}, [1.234, 5.678]),
        ("1,234|5,678", {"decimal": "."}, [1234, 5678]),
        ("1,234|5,678", {"beside": "2.5"}, [1234, 5678]),
        ("1.234|5.678", {"beside": "2,5"}, [1234, 5678]),
        ("01/02/2024", {"dates": "mdy"}, [day(2024, 1, 2)]),
        ("1|-999.0|2", {"missing": -999}, [1, None, 2]),
        ("NA|ZA", {"keep": "NA"}, ["NA", "ZA"]),
        ("Rose|rose", {"keep": "rose"}, ["Rose", "rose"]),
        ("1|2|3a", {"labels": "x"}, ["1", "2", "3a"]),
        ("10|2|1.0", {"labels": "x"}, [10, 2, 1]),
        ("007|7", {"labels": "x"}, ["007", "7"]),
        ("9007199254740992|9007199254740993", {"labels": "x"}, ["9007199254740992", "9007199254740993"]),
    ],
)
def test_what_settles_a_column(column, cells, options, values):
    assert column(cells, **options).x == values


@pytest.mark.parametrize(
    ("cells", "word"),
    [("male|Male|Male", "letter case"), ("5%|6%", "percent"), ("1|-|2", '"-"'), ("1.2.24|1.3.24", "day first")],
)
def test_assumptions_are_noticed(column, cells, word):
    assert word in column(cells).notices


@pytest.mark.parametrize(("no", "yes"), [("FALSE", "TRUE"), ("no", "yes"), ("N", "Y"), ("FALSCH", "WAHR")])
def test_true_and_false(column, no, yes):
    info = column(f"{yes}|{no}||{yes}").scan.info["x"]
    assert (info.kind, info.levels, info.codes) == ("boolean", (no, yes), {no: 0, yes: 1})


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, dict])
def test_text_in_frames(load, make):
    frame = make({"n": ["1", " 2.5", "NA"], "d": ["2024-01-05", None, "2024-01-06"], "w": ["a", "A", "NA"]})
    read = load(frame)
    assert read.columns == {"n": [1, 2.5, None], "d": [day(2024, 1, 5), None, day(2024, 1, 6)], "w": ["a", "A", "NA"]}
    assert "n holds text, which was read as numbers" in read.notices
    mixed = make({"stage": ["1", "2", "3a"]})
    with pytest.raises(LinewiseError, match=r'row 3 holds "3a".*factor\(stage\)'):
        load(mixed)
    assert load(mixed, labels="stage").columns == {"stage": ["1", "2", "3a"]}


def test_text_in_a_pandas_frame_loads_no_file_library():
    script = (
        "import sys, pandas, linewise\n"
        "linewise.fit('y ~ x', pandas.DataFrame({'y': [1, 3, 2, 5], 'x': ['1', '2', '3', '4']}))\n"
        "sys.exit(any(name in sys.modules for name in ['polars', 'python_calamine', 'dask', 'pyreadstat']))"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("formula", ["y ~ year", "y ~ factor(year)"])
@pytest.mark.parametrize("mark", "-/")
def test_school_years_are_not_months(saved, formula, mark):
    years = [f"{year}{mark}{year - 1999:02}" for year in range(2003, 2007)]
    lines = "".join(f"{year},{10 * place + extra}\n" for place, year in enumerate(years) for extra in (0, 1))
    table = fit(formula, saved("year,y\n" + lines)).coefficients
    assert all(year in term for year, term in zip(years[1:], table["term"][1:], strict=True))
    assert table["estimate"].to_list() == pytest.approx([0.5, 10, 20, 30])


def test_months_that_include_a_possible_school_year_are_dates(column):
    first = (datetime.date(2004, 5, 1) - datetime.date(1970, 1, 1)).days
    assert list(column("2004-05|2004-06").x) == [first, first + 31]
