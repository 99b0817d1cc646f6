"""Finding the table in a text file, with the formula's names and without."""

import bz2
import csv
import gzip
import io
import random

import pytest

from linewise import LinewiseError

pytestmark = pytest.mark.usefixtures("either_way")

Y = [round(3.5 * n - 40 + n % 7 / 4, 2) for n in range(60)]
X = [n % 9 + 0.5 for n in range(60)]
G = ["Köln", "Bonn", "Ulm"] * 20
TABLE = {"y": Y, "x": X, "g": G}
ROWS = [f"{y},{x},{g}\n" for y, x, g in zip(Y, X, G, strict=True)]
BODY = "".join(ROWS)
TEXT = "y,x,g\n" + BODY


def among(line):
    return "y,x,g\n" + "".join([*ROWS[:30], line, *ROWS[30:]])


FORMS = {
    "no last line end": TEXT[:-1],
    "old Mac": TEXT.replace("\n", "\r"),
    "doubled returns": TEXT.replace("\n", "\r\r\n"),
    "end-of-file mark": TEXT + "\x1a",
    "UTF-16": TEXT.replace(",", "\t").encode("utf-16"),
    "gzip": gzip.compress(TEXT.encode("cp1252")),
    "bzip2": bz2.compress(TEXT.encode()),
    "bzip2 in small blocks": bz2.compress(TEXT.encode(), 1),
    "pipes": TEXT.replace(",", " | "),
    "spaces": TEXT.replace(",", " "),
    "Excel's hint": "sep=;\n" + TEXT.replace(",", ";").replace(".", ","),
    "titles": "Survey of sales\nExported,2024-01-05\nBy,Ann\n\n" + TEXT,
    "wide title": "Sales, by town, in spring\n\n" + TEXT,
    "comments": '# a 5" pipe, a, b\n# more\n' + among("# halfway\n") + "# end\n",
    "a row commented out": among("#1,2,Ulm\n"),
    "commented header": "# " + TEXT,
    "commented header with spaces": "# " + TEXT.replace(",", " "),
    "units": "y,x,g\nkg,cm,\n" + BODY,
    "blank rows": among('\n,,\n , , \n"","",""\n') + ",,\n" * 100,
    "double spaced": TEXT.replace("\n", "\n\n"),
    "trailing separators": TEXT.replace("\n", ",\n"),
    "trailing separators in rows": "y,x,g\n" + BODY.replace("\n", ",\n"),
    "trailing separators in header": "y,x,g,\n" + BODY,
    "empty first column": "".join("," + line for line in TEXT.splitlines(True)),
    "footnotes": TEXT + "\nSource: the office, 2nd floor\n* provisional,,\n",
    "results below": TEXT + "\nslope,0.8,\nr,0.5,\n",
    "row count": TEXT + "(60 rows)\n",
    "totals": TEXT + f"{sum(Y):.2f},{sum(X)},Total\n{sum(Y) / 60:.2f},,Mean\nSource: us\n",
    "quoted, with spaces": TEXT.replace(",K", ', "K').replace("ln\n", 'ln"\n'),
}


@pytest.mark.parametrize("names", ["y x g", ""])
@pytest.mark.parametrize("form", FORMS)
def test_forms(saved, load, form, names):
    read = load(saved(FORMS[form]), names)
    assert read.columns == TABLE
    assert read.rows == list(range(1, 61))


@pytest.mark.parametrize("names", ["y x", "y", "y x g"])
@pytest.mark.parametrize(
    ("lines", "words"),
    [
        ("1,2,3,Ulm\n", "line 32 has 4 fields"),
        ("1,2\n", "line 32 has 2 fields"),
        ("1,2,3,Ulm\n1,2\n", "line 32 has 4 fields"),
        ("1,234,5,\n", "line 32 has 4 fields"),
        ('1,2,"Ulm\n', "line 32 .* not closed"),
        ('1,2,"Ulm\n3,4,"Bonn"\n', "line 32 .* not closed"),
        ("y,x,g\n", "line 32"),
    ],
)
def test_broken_lines_are_named_whichever_columns_are_read(saved, load, names, lines, words):
    with pytest.raises(LinewiseError, match=words):
        load(saved(among(lines)), names)


@pytest.mark.parametrize("line", ["1\n", "1,2,3\n", "1,2,\n"])
def test_fields_are_counted_in_a_file_of_numbers_alone(saved, load, line):
    with pytest.raises(LinewiseError, match="line 302 has"):
        load(saved("y,x\n" + "1.5,2\n" * 300 + line + "3,4\n" * 300), "y x")


def test_quoted_cells_and_their_lines_agree_with_the_csv_module(saved, load):
    rng = random.Random(1)
    rows = [[n, rng.choice(["a", "b,c", 'd"e', "f\ng", "h\n\ni,"]), n % 7] for n in range(400)]
    text = io.StringIO()
    csv.writer(text).writerows([["y", "note", "x"], *rows])
    read = load(saved(text.getvalue()), "x y")
    assert read.columns == {"x": [row[2] for row in rows], "y": list(range(400))}
    line = 2 + sum(1 + row[1].count("\n") for row in rows[:250])
    assert read.source.locate(251) == f"row 251 (line {line})"


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ('size,y\n5" pipe,1\n6" pipe,2\nnone,3\n', {"size": ['5" pipe', '6" pipe', "none"], "y": [1, 2, 3]}),
        ("id,y\n#a,1\n#b,2\n", {"id": ["#a", "#b"], "y": [1, 2]}),
        ("#,y\n1,2\n2,3\n", {"#": [1, 2], "y": [2, 3]}),
        ("x^,y\n1,2\n3,4\n", {"x^": [1, 3], "y": [2, 4]}),
        ("body weight\n1,5\n2,5\n", {"body weight": [1.5, 2.5]}),
        (",y\na,1\nb,2\n", {"column_1": ["a", "b"], "y": [1, 2]}),
        ("land,2019,2020\nPeru,5,6\nChad,7,8\n", {"land": ["Peru", "Chad"], "2019": [5, 7], "2020": [6, 8]}),
        ("a, kg;b, cm\n1,5;2,5\n3,5;4,5\n", {"a, kg": [1.5, 3.5], "b, cm": [2.5, 4.5]}),
        ("a,b\nred,up\nblue,down\nred,down\n", {"a": ["red", "blue", "red"], "b": ["up", "down", "down"]}),
        ("who,y\nAnn,1\nBo,2\nCy,\n", {"who": ["Ann", "Bo", "Cy"], "y": [1, 2, None]}),
        ("y,rating\n2,Good\n4,Poor\n3,Average\n", {"y": [2, 4, 3], "rating": ["Good", "Poor", "Average"]}),
        (
            "town        y    x\nNew York  1.5   20\nRome            30\nOslo      2.5    4\nLima        3    5\n",
            {"town": ["New York", "Rome", "Oslo", "Lima"], "y": [1.5, None, 2.5, 3], "x": [20, 30, 4, 5]},
        ),
        ("y,x\n", {"y": [], "x": []}),
    ],
)
def test_tables_that_look_like_something_else(saved, load, text, columns):
    assert load(saved(text)).columns == load(saved(text), list(columns)).columns == columns


def test_decimal_commas_in_every_row_are_not_taken_for_row_names(saved, load):
    with pytest.raises(LinewiseError, match="line 2 has 3 fields"):
        load(saved("x,y\n1,2,5\n2,3,5\n3,4,5\n"), "x y")


def test_points_are_thousands_marks_throughout_a_file_of_decimal_commas(saved, load):
    read = load(saved("y;x\n" + "1,5;2\n" * 300 + "1.234;3\n" + "2,5;4\n" * 300), "y x")
    assert read.columns["y"][299:302] == [1.5, 1234, 2.5]


def test_a_mistyped_name_lists_the_real_ones(saved, load):
    with pytest.raises(LinewiseError, match=r"no column q.* g, x and y"):
        load(saved(FORMS["titles"]), "q w")


def test_options(saved, load):
    path = saved("a:b\nя:x\n1:2\n3:4\n".encode("cp1251"))
    assert load(path, separator=":", header_row=2, encoding="cp1251").columns == {"я": [1, 3], "x": [2, 4]}


@pytest.mark.parametrize(
    "option",
    [
        {"separator": "ab"},
        {"decimal": ";"},
        {"dates": "dm"},
        {"encoding": "hex"},
        {"header_row": 99},
        {"sheet": 2},
        {"sheet": "Data"},
    ],
)
def test_bad_options_are_named(saved, load, option):
    with pytest.raises(LinewiseError, match=next(iter(option))):
        load(saved(TEXT), **option)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\n\n ,\n", "empty"),
        (random.Random(0).randbytes(5000), "binary"),
        (gzip.compress(TEXT.encode())[:-30], "Cannot read"),
        (b"PAR1\x15" + bytes(50), "Cannot read"),
        (b"PK\x03\x04" + bytes(50), "workbook"),
        (b"$FL2" + bytes(50), "Cannot read"),
        (b'[{"y": 1},', "not valid JSON"),
        (b"y,x\n1," + b"2" * 2**21, "line longer"),
        (b"a," * 20_000 + b"y\n" + b"1," * 20_000 + b"1\n", "limit is 20,000"),
    ],
    ids=range(9),
)
def test_files_that_cannot_be_read(saved, load, content, words):
    with pytest.raises(LinewiseError, match=words):
        load(saved(content), "y")


def test_paths_that_cannot_be_read(saved, load, tmp_path):
    saved(TEXT, "sales.csv")
    for name, words in [("", "directory"), ("sale.csv", "mean sales.csv"), ("*.tsv", "No file matches")]:
        with pytest.raises(LinewiseError, match=words):
            load(tmp_path / name)
    assert load(saved(TEXT, "d[1].csv")).columns == TABLE


def test_standard_input_can_be_read_twice(load, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(TEXT.encode())))
    read = load("-")
    assert (read.columns, read.source.name) == (TABLE, "standard input")
    assert sum(read.scan.map(len)) == 60


def test_a_name_may_start_like_a_comment(saved, load):
    assert load(saved("# of kids,y\n1,2\n2,3\n"), ["# of kids"]).columns == {"# of kids": [1, 2]}


def test_a_byte_order_mark_is_no_part_of_the_first_value(saved, load, either_way):
    assert load(saved("\ufeff1.5,2\n2.5,3\n3.5,7\n4.5,6\n"), "column_1").columns["column_1"] == [1.5, 2.5, 3.5, 4.5]


def test_many_notices_about_one_file_blame_no_others(saved, load):
    rows = (",".join(f"{100 * n + n * k % 7}.5" for k in range(20)) for n in range(1, 13))
    notices = load(saved("\n".join([",".join(f"{name}," for name in "abcdefghij"), *rows]))).notices
    assert "4 more notices about reading the data are not shown" in notices
