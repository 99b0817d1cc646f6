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
from linewise.core.read_options import ReadOptions
from linewise.data.opening import open_source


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
        ("EU|NA|AS", ["EU", None, "AS"]),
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
    assert read.columns == {"n": [1, 2.5, None], "d": [day(2024, 1, 5), None, day(2024, 1, 6)], "w": ["a", "A", None]}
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


@pytest.mark.parametrize("mark", ["*", "**", ":", ": c", "/", "_", ".a", "†", "...."])
def test_a_mark_with_no_figure_is_missing_among_numbers(column, mark):
    read = column(f"1.5|{mark}|2.5")
    assert read.x == [1.5, None, 2.5]
    assert f'"{mark}" was read as missing' in read.notices


@pytest.mark.parametrize("mark", ["+", "<", '""""', "$ -"])
def test_a_mark_that_stands_for_an_amount_is_not(column, mark):
    with pytest.raises(LinewiseError, match="not a number"):
        column(f"1.5|{mark}|2.5")


@pytest.mark.parametrize("flag", [" p", " ep", "*", " (e)", " [r]", "p", "†"])
@pytest.mark.parametrize("every", [2, 10])
def test_figures_with_flags_are_a_question(column, flag, every):
    values = [100.5 + 7 * k for k in range(30)]
    cells = "|".join(f"{value}{flag if k % every == 1 else ''}" for k, value in enumerate(values))
    with pytest.raises(LinewiseError, match="flag") as stop:
        column(cells)
    (way,) = stop.value.ways
    assert column(cells, **way.options).x == values


def test_a_multiplier_is_no_flag(column):
    with pytest.raises(LinewiseError, match=r"1\.2k"):
        column("500|800 p|1.2k|700", flags="drop")


@pytest.mark.parametrize(
    ("cells", "beside", "values"),
    [
        ("961|994|1.030|1.064", "1", [961, 994, 1030, 1064]),
        ("85|12.400|1.253", "1", [85, 12400, 1253]),
        ("2.301|1.870", "05.01.2024", [2301, 1870]),
        ("2.301 €|1.870 €", "1", [2301, 1870]),
    ],
)
def test_a_point_that_may_mark_thousands_is_a_question(column, cells, beside, values):
    with pytest.raises(LinewiseError, match="decimal mark or a thousands mark") as stop:
        column(cells, beside)
    assert column(cells, beside, **stop.value.ways[1].options).x == values


@pytest.mark.parametrize("cells", ["-1.414|-1|0|1|1.414", "1|3.162|10|31.623|100", "961|994|1.030|1.5"])
def test_three_decimals_alone_are_no_question(column, cells):
    assert column(cells).x == [float(cell) for cell in cells.split("|")]


def test_a_point_after_many_whole_numbers(saved, load, either_way):
    with pytest.raises(LinewiseError, match=r"row 301 .*decimal mark or a thousands mark"):
        load(saved("x;z\n" + "5;1\n" * 300 + "1.234;1\n"), "x")


def test_a_stray_mark_is_dropped_and_a_slip_is_named(column):
    read = column("|".join(["North", "South", "A+", "A", "Group A"] * 8 + ["North.", "Suoth", "Group B"]))
    assert read.x[-3:] == ["North", "Suoth", "Group B"]
    assert '"North." as "North"' in read.notices
    assert 'own: "Suoth" beside "South". ' in read.notices
    assert column("North|North|North.", keep="North.").x[-1] == "North."


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, pl.LazyFrame, dict])
@pytest.mark.parametrize("labels", ["", "sex dose"])
def test_a_frame_is_read_as_its_own_parquet_file_is(tmp_path, load, make, labels):
    columns = {
        "sex": ["male", "male ", "", "NA", "Female", "female", "female", None],
        "smokes": ["yes", "no", "Yes", "no", "N/A", "yes", "no", "no"],
        "dose": ["10", "2", " 2", "-", "2.5", "10", "2", "1"],
        "age": [31, 45, -999, 52, 38, 61, 29, 47],
    }
    pl.DataFrame(columns).write_parquet(path := tmp_path / "own.parquet")
    stops = []
    for data in (make(columns), path):
        with pytest.raises(LinewiseError, match="age holds -999") as stop:
            load(data, labels=labels)
        stops.append(str(stop.value))
    assert stops[0] == stops[1]
    frame, file = (load(data, labels=labels, **stop.value.ways[0].options) for data in (make(columns), path))
    assert frame.columns["sex"] == ["male", "male", None, None, "female", "female", "female", None]
    assert (frame.columns, frame.notices, frame.scan.info) == (file.columns, file.notices, file.scan.info)


def test_listed_categories_are_tidied_too(load):
    read = load(pd.DataFrame({"g": pd.Categorical(["m", "m ", "", "f"], ["m", "m ", "", "f"])}))
    assert (read.columns["g"], read.scan.info["g"].levels) == (["m", "m", None, "f"], ("m", "f"))


@pytest.mark.parametrize("level", ["-", "1.0", "2024-01"])
def test_a_fitted_level_stays_itself_alone_in_new_rows(level):
    model = fit("y ~ factor(g)", {"g": ["+", "-", "1.0", "2024-01"] * 2, "y": [0, 1, 2, 3, 2, 3, 4, 5]})
    assert model.predict({"g": level})["fit"][0] == pytest.approx({"-": 2, "1.0": 3, "2024-01": 4}[level])


def test_what_the_columns_settled_is_told_and_can_decide_for_others(saved, load):
    settled = load(saved("x;day\n1,5;13/01/2024\n2,25;14/01/2024\n")).scan.settled
    assert settled == {"decimal": ",", "dates": "dmy"}
    source = open_source({"x": ["2.301"], "day": ["03/04/1970"]}, ReadOptions(usual=settled))
    read = load(source)
    assert read.columns == {"x": [2301], "day": [92]}
    assert sum(notice.assumption for notice in read.scan.notices) == 2


@pytest.mark.parametrize("unit", ["kg", " kg"])
def test_one_unit_throughout_can_be_dropped(column, unit):
    cells = "|".join(f"{k % 20}{unit}" for k in range(60))
    with pytest.raises(LinewiseError, match="unit") as stop:
        column(cells)
    assert column(cells, **stop.value.ways[0].options).x == [k % 20 for k in range(60)]
    assert column("|".join(["1", "2a", "2b"] * 4), flags="drop").x[:3] == ["1", "2a", "2b"]


@pytest.mark.parametrize("forms", [["{}*"], ["{} (r)"], ["{} p", "{} b", "{} e"], ["{}", "{}", "{}[1]"], ["{}", "{}¹"]])
def test_flags_can_be_dropped_however_many_figures_have_one(load, forms):
    values = [n + 0.5 for n in range(30)]
    data = {"x": [forms[n % len(forms)].format(value) for n, value in enumerate(values)]}
    with pytest.raises(LinewiseError) as stop:
        load(data)
    assert load(data, **stop.value.ways[0].options).columns["x"] == values


def test_a_few_figures_with_one_unit_can_be_read_as_numbers(load):
    data = {"x": ["5 mg", "10 mg", "20 mg"] * 9}
    (notice,) = load(data).scan.notices
    assert load(data, **notice.ways[0].options).columns["x"] == [5, 10, 20] * 9


def test_mixed_units_are_never_dropped(load):
    with pytest.raises(LinewiseError) as stop:
        load({"x": [f"{n} {'kg' if n % 2 else 'g'}" for n in range(30)]})
    assert not stop.value.ways


def test_colour_codes_make_no_level(saved, load):
    assert load(saved("y,g\n1,ok\n2,\x1b[1;32mok\x1b[0m\n3,bad\n")).columns["g"] == ["ok", "ok", "bad"]


def test_full_width_letters_are_the_same_level(load):
    assert load({"g": ["North", "North", "Ｎｏｒｔｈ", "South"]}).columns["g"] == ["North"] * 3 + ["South"]


def r_table(*regions):
    return '"","y","region"\n' + "".join(f'"{n}",{n % 7}.5,{cell}\n' for n, cell in enumerate(regions * 40, 1))


def test_a_bare_na_among_quoted_words_is_missing_without_a_notice(saved, load, either_way):
    read = load(saved(r_table('"EU"', "NA", '"AS"')), "y region")
    assert (read.columns["region"], read.notices) == (["EU", None, "AS"] * 40, "")


@pytest.mark.parametrize("regions", [('"EU"', '"NA"'), ("EU", "NA")])
def test_an_na_that_is_written_like_the_other_words_is_named(saved, load, regions, either_way):
    path = saved(r_table(*regions))
    assert '"NA" was read as missing' in load(path, "y region").notices
    assert load(path, "y region", keep="NA").columns["region"] == ["EU", "NA"] * 40


def test_quoted_words_lose_their_quotes_after_any_number_of_spaces(saved, load, either_way):
    assert load(saved("y,g\n" + '1,  "a"\n2, "b"\n3,"c "\n' * 60)).columns["g"] == ["a", "b", "c"] * 60


def test_categories_that_are_one_number_are_named_and_can_be_kept_apart(column):
    read = column("1.1|1.2|1.10|1.1", labels="x")
    assert read.x == [1.1, 1.2, 1.1, 1.1]
    assert '"1.1" and "1.10" are the same number, and count as one level' in read.notices
    (way,) = read.scan.notices[-1].ways
    assert column("1.1|1.2|1.10|1.1", labels="x", **way.options).x == ["1.1", "1.2", "1.10", "1.1"]
    assert not column("1.1|1.2|1.11", labels="x").notices
