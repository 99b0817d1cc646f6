"""Headers of several rows or none, and stacked tables, as programs and offices write them. All data are invented."""

import csv
import io
import random

import openpyxl
import pandas as pd
import pytest

import linewise as lw
from linewise import LinewiseError
from linewise.core.read_options import ReadOptions
from linewise.data.opening import open_source

RANDOM = random.Random(5)
N = 40
A = [round(RANDOM.uniform(2, 12), 1) for _ in range(N)]
B = [RANDOM.randrange(1100, 3400) for _ in range(N)]
TOWNS = [RANDOM.choice(["Bonn", "Ulm", "Kiel"]) for _ in range(N)]


def rows(form, count=N):
    """One line for each row. The form may name a, b, a town g, a number n, a year and a day."""
    fields = (
        {"a": A[n], "b": B[n], "g": TOWNS[n], "n": n + 1, "year": 1981 + n, "day": f"2024-03-{n % 28 + 1:02}"}
        for n in range(count)
    )
    return "".join(form.format(**row) + "\n" for row in fields)


def as_workbook(text):
    def typed(cell):
        try:
            return float(cell)
        except ValueError:
            return cell or None

    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.active.title = "Data"
    for cells in csv.reader(io.StringIO(text)):
        book.active.append(list(map(typed, cells)))
    book.save(stream)
    return stream.getvalue()


@pytest.fixture(params=["held", "streamed", "workbook"])
def kept(request, saved):
    """Save comma-separated text as it is, to be held or streamed, or as a workbook."""
    if request.param == "streamed":
        request.getfixturevalue("streaming")
    return lambda text: saved(as_workbook(text), "data.xlsx") if request.param == "workbook" else saved(text)


# The text, and the names of the columns that hold A and B.
COMMAS = {
    "units": ("town,a,b\n,kg,cm\n" + rows("{g},{a},{b}"), "a", "b"),
    "units with figures": ("town,a,b,c\n,%,1000 t,g/l\n" + rows("{g},{a},{b},{n}"), "a", "b"),
    "a unit of one": ("t,a,b,c,d\ns,m,1,Pa,K\n" + rows("{n},{a},{b},{n},{n}"), "a", "b"),
    "units, then a gap": ("a,b\n(kg),(cm)\n\n" + rows("{a},{b}"), "a", "b"),
    "years": ("town,a,b\n,2022,2022\n" + rows("{g},{a},{b}"), "a", "b"),
    "labelled years": ("town,a,b\nYear,2019,2022\n" + rows("{g},{a},{b}"), "a", "b"),
    "one year among amounts": ("c,b,a\n2022,2022,\n" + rows("{b}.5,{b},{a}"), "a", "b"),
    "years alone": ("a,b\n2022,2022\n" + rows("{a},{b}"), "a", "b"),
    "financial years": ("town,a,b\n,2021/22,2021/22\n" + rows("{g},{a},{b}"), "a", "b"),
    "quarters": ("town,a,b\n,2022 Q1,2022 Q1\n" + rows("{g},{a},{b}"), "a", "b"),
    "column days": ("town,a,b\n,2022-12-31,2022-12-31\n" + rows("{g},{a},{b}"), "a", "b"),
    "units, then years": ("town,a,b\n,%,count\n,2022,2021\n" + rows("{g},{a},{b}"), "a", "b"),
    "numbered columns": ("town,a,b\n1,2,3\n" + rows("{g},{a},{b}"), "a", "b"),
    "bracketed numbers": ("town,a,b\n(1),(2),(3)\n" + rows("{g},{a},{b}"), "a", "b"),
    "codes and labels": ("GEO,a,b\nGeography,Estimate!!Rate,Estimate!!Total\n" + rows("{g},{a},{b}"), "a", "b"),
    "types": ("town,a,b\nstring,float,int\n" + rows("{g},{a},{b}"), "a", "b"),
    "field widths": ("# river\ntown,day,a,b\n5s,20d,14n,14n\n" + rows("{g},{day},{a},{b}"), "a", "b"),
    "survey": (
        'Start,Q1,Q2,Q3\nStart Date,Where do you live?,"From 1 to 12,\nhow tidy?",2024 rent?\n'
        + '"{""Id"":""s""}","{""Id"":""Q1""}","{""Id"":""Q2""}","{""Id"":""Q3""}"\n'
        + rows("{day} 10:00:00,{g},{a},{b}"),
        "Q2",
        "Q3",
    ),
    "survey with choices": (
        "Id,Town,,a,b,Uses,\n,Response,Other,Response,Response,Bus,Bike\n" + rows("{n},{g},,{a},{b},Bus,Bike"),
        "a",
        "b",
    ),
    "form": ("Timestamp,How tidy? (1-12),Rent\n" + rows("{day} 9:15:00,{a},{b}"), "How tidy? (1-12)", "Rent"),
    "logger": (
        '"TOA5","Hill","CR1000","1234","Std.32","CPU:a.CR1","5678","Hourly"\n'
        + '"TIME","RECORD","a","b"\n"TS","RN","Deg C","mV"\n"","","Avg","Smp"\n'
        + rows('"{day} 01:00:00",{n},{a},{b}'),
        "a",
        "b",
    ),
    "prices": ("Price,a,b\nTicker,XYZ,XYZ\nDate,,\n" + rows("{day},{a},{b}"), "a", "b"),
    "series described": (
        ",a,b\nUnit,Percent,000\nMonth,1,1\nStart,Feb-1978,Feb-1978\nId,A84K,A27L\nNo. Obs,40,40\n"
        + rows("{day},{a},{b}"),
        "a",
        "b",
    ),
    "series with blanks": (
        "Title,a,b\nCode,IHQ,D7G\nPrefix,,\nUnit,%,%\nReleased,30-06-2023,30-06-2023\nNotes,,\n"
        + rows("{year},{a},{b}"),
        "a",
        "b",
    ),
    "flags explained below": (
        "town,a,flag,b,n\n" + rows("{g},{a},p,{b},{n}") + "\nFlags:\n:,not available\np,provisional\n",
        "a",
        "b",
    ),
    "groups above": (",Body,,Money,\nid,a,c,b,d\n" + rows("{n},{a},{n},{b},{n}"), "a", "b"),
    "groups over repeated names": (
        "Town,Men,,Women,\n,rate,count,rate,count\n" + rows("{g},{a},{n},{n},{b}"),
        "Men rate",
        "Women count",
    ),
    "groups over years": (
        "Town,Rate,,Count,\n,2021,2022,2021,2022\n" + rows("{g},{a},{n},{n},{b}"),
        "Rate 2021",
        "Count 2022",
    ),
    "years over groups": (
        ",2021,,2022,\nTown,rate,count,rate,count\n" + rows("{g},{a},{n},{n},{b}"),
        "2021 rate",
        "2022 count",
    ),
    "repeated groups": (",x,x,y,y\n,mean,sd,mean,sd\n" + rows("{g},{a},{n},{b},{n}"), "x mean", "y mean"),
    "indicators": (
        '"Data Source","Indicators",\n\n"Last Updated","2024-01-05",\n\n"Country","Code","2019","2020",\n'
        + rows('"{g}","X","{a}","{b}",'),
        "2019",
        "2020",
    ),
    "one year": ("town,a,2020\n" + rows("{g},{a},{b}"), "a", "2020"),
    "only years": ("2019,2020\n" + rows("{a},{b}"), "2019", "2020"),
    "days as names": ("town,2024-01-01,2024-02-01\n" + rows("{g},{a},{b}"), "2024-01-01", "2024-02-01"),
    "doses as names": ("time,0.5,1.5,5\n" + rows("{n},{a},{b},{n}"), "0.5", "1.5"),
    "amounts as names": ("town,10,20,50\n" + rows("{g},{a},{b},{b}.5"), "10", "20"),
    "counted names": ("0,1,2\n" + rows("{a},{b},{b}.5"), "0", "1"),
    "ordinals": ("town,1st,2nd\n" + rows("{g},{a},{b}"), "1st", "2nd"),
    "settings": ("Model,X200\nRate,10\nGain,2\nPoints,40\na,b\n" + rows("{a},{b}"), "a", "b"),
    "settings apart": ("Key,Value\nRate,10\nGain,2\nPoints,40\n\n[Data]\na,b\ns,V\n" + rows("{a},{b}"), "a", "b"),
    "many settings": ("".join(f"Key {n},{n}\n" for n in range(150)) + "t,a,b\n" + rows("{n},{a},{b}"), "a", "b"),
    "no header": (rows("{a},{b}"), "column_1", "column_2"),
    "no header, labels first": (rows("{g},{n},{a},{b}"), "column_3", "column_4"),
    "no header, labels last": (rows("{a},{b},{g}"), "column_1", "column_2"),
    "no header, years first": (rows("{year},{a},{b}"), "column_2", "column_3"),
    "no header, days first": (rows("{day},{a},{b}"), "column_2", "column_3"),
    "no header, a title": ("Second run\n\n" + rows("{a},{b},{n}"), "column_1", "column_2"),
}
SPACES = {
    "no header": (rows("{a:6} {b:6}"), "column_1", "column_2"),
    "no header, names quoted": (rows('{a:<6} {b:<6} {n}\t"{g} mark {n}"'), "column_1", "column_2"),
    "no header, decimal commas": (rows("{a};{b}").replace(".", ","), "column_1", "column_2"),
    "no header, tabs": (rows("{g} West\t{a}\t{b}"), "column_2", "column_3"),
    "no header, prose": (
        "HDR Mass of the ice, by month\nHDR 1 time\nHDR 2 mass in Gt\nHDR End of the header\n" + rows("{n} {a} {b}"),
        "column_2",
        "column_3",
    ),
    "no header, a count": ("40\n" + rows("{a} {b}"), "column_1", "column_2"),
    "no header, whole numbers": (rows("{n} {b} {a}"), "column_3", "column_2"),
    "no header, declarations": ("@attribute c {x,y}\n@data\n" + rows("{a},{b},{g}"), "column_1", "column_2"),
    "prose": ("Notes by hand\nThese were made up in spring\n\na b c\n" + rows("{a} {b} {n}"), "a", "b"),
    "long comment": ("# one of 2 remarks\n" * 700 + "a b\n" + rows("{a} {b}"), "a", "b"),
    "labelled names": ("Data:   a     b\n" + rows("     {a:5} {b:5}"), "a", "b"),
    "labelled comment": ("# Columns: a b\n" + rows("{a} {b}"), "a", "b"),
    "percent comment": ("% made up\n% n a b\n" + rows("{n} {a} {b}"), "a", "b"),
    "some columns named": ("#            a    std dev\n" + rows("{year} {n:3} {a:5} {b:10}"), "a", "std dev"),
    "names of two words": ("body weight   height\n" + rows("{a:11} {b:8}"), "body weight", "height"),
    "commented units": ("#YY   a    b\n#yr   m/s  hPa\n" + rows("{year} {a:4} {b}"), "a", "b"),
    "units of two words": ("year      a      b\n      deg C     mm\n" + rows("{year} {a:6} {b:6}"), "a", "b"),
    "ruled": ("   a      b\n----  -----\n" + rows("{a:4} {b:6}"), "a", "b"),
    "printed frame": ("       a     b\n" + rows("{n:<3} {a:4} {b:5}"), "a", "b"),
    "markdown": ("| a | b |\n|---|---|\n" + rows("| {a} | {b} |"), "a", "b"),
}


def check(load, path, first, second):
    """With the names and without, the same columns hold the same rows."""
    named, unnamed = load(path, [first, second]), load(path)
    assert list(named.columns.values()) == [A, B]
    assert [unnamed.columns.get(first), unnamed.columns.get(second)] == [A, B]


@pytest.mark.parametrize("form", COMMAS)
def test_layouts_of_text_and_sheets(kept, load, form):
    text, first, second = COMMAS[form]
    check(load, kept(text), first, second)


@pytest.mark.parametrize("form", SPACES)
def test_layouts_of_text_alone(saved, load, form, either_way):
    text, first, second = SPACES[form]
    check(load, saved(text), first, second)


def test_any_level_of_the_header_names_a_column(kept, load):
    path = kept("Q1,Q2\nHow tidy?,Rent\n" + rows("{a},{b}"))
    assert load(path, ["Q1", "Rent"]).columns == {"Q1": A, "Rent": B}
    assert load(path, ["How tidy?", "Rent"]).columns == {"How tidy?": A, "Rent": B}


def test_a_group_is_not_its_first_column(kept, load):
    with pytest.raises(LinewiseError, match=r"no column Men .*Men rate"):
        load(kept(COMMAS["groups over repeated names"][0]), ["Men"])


@pytest.mark.parametrize(
    "first", ["Bonn,NA,NA", "Bonn,,", "Jena,2000,2010", "Jena,1,2", ",5.5,2022", "Bonn,absent,absent", "Jena,<1,<5"]
)
def test_an_odd_first_row_is_data(kept, load, first):
    read = load(kept(f"town,a,b\n{first}\n" + rows("{g},{b},{b}")), "town")
    assert read.columns["town"] == [first.split(",")[0] or None, *TOWNS]


@pytest.mark.parametrize("key", ["{n}", "{day}"])
def test_a_first_row_with_a_word_for_its_key_is_data(kept, load, key):
    assert load(kept("key,a,b\nBlank,0.5,1200\n" + rows(key + ",{a},{b}")), "b").columns == {"b": [1200, *B]}


@pytest.mark.parametrize("key", ["{n}", "{day}"])
@pytest.mark.parametrize("first", ["control,{a},{b}", "unknown,absent,absent"])
def test_many_first_rows_with_words_among_numbers_are_data(kept, load, first, key):
    path = kept("key,a,b,town\n" + rows(first + ",{g}", 20) + rows(key + ",{a},{b},{g}"))
    assert load(path, "town").columns == {"town": TOWNS[:20] + TOWNS}
    assert open_source(path, ReadOptions()).columns == ["key", "a", "b", "town"]


def test_a_row_taken_for_years_can_be_kept(kept):
    path = kept("a,b\n2000,2000\n" + rows("{a},{b}"))
    (way,) = [way for notice in lw.fit("a ~ b", path).notices for way in notice.ways]
    assert lw.fit("a ~ b", path, **way.options).stats.n == N + 1


def test_a_survey_of_words_alone(kept, load):
    path = kept("Q1,Q2\nWhere do you live now?,Where were you born?\n" + rows("{g},{g}"))
    assert load(path).columns == {"Q1": TOWNS, "Q2": TOWNS}


def test_names_apart_from_a_table_of_words(kept, load):
    assert load(kept("p,q\n\n" + rows("{g},{g}"))).columns == {"p": TOWNS, "q": TOWNS}


def test_a_survey_whose_answers_are_words(kept, load):
    path = kept("Id,Home,Work\n,Reply,Reply\n" + rows("{n},{g},{g}"))
    assert load(path, "Home Work").columns == {"Home": TOWNS, "Work": TOWNS}


def test_the_dot_leaves_out_row_numbers_but_no_other_unnamed_column(kept):
    model = lw.fit("a ~ .", kept(",a,b,\n" + rows("{n},{a},{b},{g}")))
    assert model.coefficients["term"].to_list() == ["(Intercept)", "b", "column_4[Kiel]", "column_4[Ulm]"]
    assert "column_1" in " ".join(map(str, model.notices))
    assert len(lw.fit("column_3 ~ .", kept(rows("{n},{a},{b}"))).coefficients) == 3
    assert "column_1" in lw.fit("a ~ . + column_1", kept(",a,b\n" + rows("{n},{a},{b}"))).coefficients["term"]


def test_years_are_names_among_amounts_of_their_size(kept, load):
    assert load(kept("town,2015,2022\n" + rows("{g},{b},{b}"))).columns == {"town": TOWNS, "2015": B, "2022": B}
    assert load(kept("Jena,1950,1980\n" + rows("{g},{year},{year}"))).columns["column_1"] == ["Jena", *TOWNS]


def test_a_missing_header_is_said_and_can_be_declared(kept, load):
    assert "no header" in load(kept(rows("{a},{b}"))).notices
    assert load(kept(rows("{g},{g}"))).columns == {"column_1": TOWNS, "column_2": TOWNS}
    read = load(kept("0,1\n" + rows("{a},{b}")), header_row=0)
    assert (read.columns, read.notices) == ({"column_1": [0, *A], "column_2": [1, *B]}, "")
    assert load(kept("Al,up\nBo,down\n"), header_row=0).columns["column_1"] == ["Al", "Bo"]


def test_names_that_cannot_be_matched_to_columns(saved, load):
    path = saved("# time level\n" + rows("{n} {a} {b}"))
    with pytest.raises(LinewiseError, match="names over 3 columns"):
        load(path, "time level")
    assert load(path, "column_2").columns == {"column_2": A}


def test_replicates_are_not_cut_down_to_the_first(kept, load):
    path = kept("dose,control,,\n" + rows("{n},{a},{a},{a}"))
    with pytest.raises(LinewiseError, match=r"column_3 and column_4.*write control_1"):
        load(path, "dose control")
    assert load(path, "control_1").columns == {"control_1": A}
    assert load(path, "control column_3").columns == {"control": A, "column_3": A}
    assert list(load(path).columns) == ["dose", "control_1", "control_2", "control_3"]
    assert load(kept("dose,control,\n" + rows("{n},{a},{b}")), "control").columns == {"control": A}


FIRST = "n,a,b\n" + rows("{n},{a},{b}")
BETWEEN = {
    "nothing": "",
    "a gap": "\n",
    "a title": "Second year\n",
    "a padded title": "Second year,,\n",
    "notes and titles": "\nSource: made up\n\nTable 2: 1990 to 2020\n\n",
    "a comment": "# run 2\n",
}


@pytest.mark.parametrize("count", [3, N])
@pytest.mark.parametrize("between", BETWEEN)
def test_tables_with_the_same_names_stop_and_each_way_reads_one(kept, load, between, count):
    path = kept("Title\n\n" + FIRST + BETWEEN[between] + "n,a,b\n" + rows("{n},{b},{a}", count) + "\nSource: us\n")
    with pytest.raises(LinewiseError, match="tables") as stop:
        load(path, "a b")
    first, second = (load(path, "a b", **way.options) for way in stop.value.ways[:2])
    assert first.columns == {"a": A, "b": B}
    assert second.columns == {"a": B[:count], "b": A[:count]}
    assert "2 tables" in first.notices
    assert load(path, **stop.value.ways[1].options).columns["a"] == B[:count]


@pytest.mark.parametrize("second", ["p,q\n" + rows("{b},{a}"), "r,p,q\n" + rows("{n},{b},{a}")])
@pytest.mark.parametrize("between", ["a title", "a padded title", "notes and titles"])
@pytest.mark.parametrize("save", [str, as_workbook])
def test_the_names_choose_among_tables(saved, load, save, between, second):
    path = saved(save(FIRST + BETWEEN[between] + second))
    assert load(path, "a b").columns == {"a": A, "b": B}
    assert load(path, "p q").columns == {"p": B, "q": A}
    with pytest.raises(LinewiseError, match="2 tables"):
        load(path)


@pytest.mark.parametrize("save", [str, as_workbook])
def test_files_joined_end_to_end_can_be_read_as_one(saved, load, save):
    path = saved(save(FIRST * 8))
    with pytest.raises(LinewiseError, match="8 tables") as stop:
        load(path, "a b")
    assert load(path, "a b", **stop.value.ways[-1].options).columns == {"a": A * 8, "b": B * 8}


def test_files_joined_with_their_columns_in_another_order(kept, load):
    path = kept(FIRST + "n,b,a\n" + rows("{n},{b},{a}") * 2)
    with pytest.raises(LinewiseError, match="tables") as stop:
        load(path, "a b")
    assert [load(path, "a", **way.options).columns["a"] for way in stop.value.ways] == [A, A * 2]


def test_words_below_a_gap_never_cut_a_table_short_unasked(kept, load):
    with pytest.raises(LinewiseError):
        load(kept("town,a\n" + rows("{g},{a}") + "\nJena,absent\n" + rows("{g},{a}")), "town a")


@pytest.mark.parametrize("remark", ["# run 2", "\n# the second run of that day", "# paused"])
def test_a_remark_among_the_rows_starts_no_table(saved, load, remark, either_way):
    path = saved("# a b\n" + rows("{a} {b}") + remark + "\n" + rows("{a} {b}"))
    assert load(path, "a b").columns == {"a": A * 2, "b": B * 2}


@pytest.mark.parametrize("header", ["# a b", "\n# p q", "\nSecond run of the day", "\n\na   b"])
def test_tables_in_aligned_text_are_not_pooled(saved, load, header, either_way):
    path = saved("# a b\n" + rows("{a} {b}") + header + "\n" + rows("{b} {a}"))
    with pytest.raises(LinewiseError, match="tables"):
        load(path, "a b")
    assert list(load(path, sheet=2).columns.values()) == [B, A]


def test_groups_of_rows_parted_by_gaps_are_one_table(kept, load):
    text = "town,a,b\n" + rows("{g},{b},{b}") + "\nJena,2001,2002\n" + rows("{g},{b},{b}")
    assert load(kept(text), "b").columns == {"b": [*B, 2002, *B]}


@pytest.mark.parametrize("save", [str, as_workbook])
def test_a_mean_above_long_notes_is_left_out(saved, load, save):
    text = "town,b\n" + rows("{g},{b}") + f"Mean,{sum(B) / N}\n\n" + "".join(f"Note {n}: more,\n" for n in range(70))
    assert load(saved(save(text)), "b").columns == {"b": B}


def test_nothing_from_outside_the_table_reaches_a_notice(kept, load):
    path = kept("Private title\n\na,b\nprivate,unit\n" + rows("{a},{b}") + "\nNote: private remark\n")
    notices = load(path, "a b").notices
    assert all(words in notices for words in ["names of data", " 4 was", "notes below"])
    assert "rivate" not in notices and str(path.parent) not in notices


@pytest.mark.parametrize("text", ["a,b,c\n1,2\n3,4,5,6\n", "a,b,c\n1,2\n3,4\n", "a;b;c\n1\n2\n", "a, b, c\n1,2\n"])
@pytest.mark.parametrize("names", ["", "a b"])
def test_a_tiny_ragged_file_is_not_one_column(saved, load, text, names):
    with pytest.raises(LinewiseError, match=r"line 2 has . fields? where the header has 3"):
        load(saved(text), names)


def test_a_long_cell_leaves_the_limit_of_the_csv_module_alone(saved, load):
    assert load(saved(f'y,note\n1,"{"x" * 200_000}"\n2,b\n'), "y").columns == {"y": [1, 2]}
    assert csv.field_size_limit() == 131_072


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        ("cp1251", "цена"),
        ("cp1250", "łąka"),
        ("gbk", "价格"),
        ("cp932", "価格"),
        ("cp1253", "τιμή"),
        ("koi8-r", "цена"),
    ],
)
def test_a_name_in_another_encoding_leads_to_it(saved, load, encoding, name):
    path = saved((f"{name},b\n" + rows("{a},{b}")).encode(encoding))
    with pytest.raises(LinewiseError, match="encoding") as stop:
        load(path, [name])
    assert stop.value.ways[0].options == {"encoding": encoding}
    assert load(path, [name], encoding=encoding).columns == {name: A}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_a_few_accents_among_numbers(saved, load, encoding):
    rng = random.Random(encoding)
    for _ in range(25):
        name = rng.choice(["µg", "°C", "m²", "€", "é", "Größe", "±", "“x”", "½", "É"])
        count = rng.choice([2, 5, N])
        read = load(saved((f"b,{name}\n" + rows("{b},{a}", count)).encode(encoding)))
        assert read.columns == {"b": B[:count], name: A[:count]}
        assert ("not UTF-8" in read.notices) != encoding.startswith("utf-8")


def test_whatever_stands_around_a_table_its_rows_are_the_same(saved, load):
    rng = random.Random(2)
    for _ in range(60):
        count = rng.randint(4, N)
        above = rng.sample(
            ["Report\n", "Exported,2024-01-05\n", "\n", "# by hand, twice\n", "Rate,10\n"], rng.randint(0, 4)
        )
        levels = rng.sample([",kg,cm\n", ",2021,2022\n", "Where,How heavy?,How long?\n"], rng.randint(0, 3))
        below = rng.choice(["", "\nSource: us\n", "\n\n* provisional\n"])
        text = "".join([*above, "town,a,b\n", *levels, rows("{g},{a},{b}", count), below])
        path = saved(text.replace(",", rng.choice(",;\t")))
        assert load(path).columns == {"town": TOWNS[:count], "a": A[:count], "b": B[:count]}, text


AROUND = {
    "years beside a column of years": ("year,a,b\n,2019,2022\n" + rows("{year},{b},{b}"), B),
    "a year over a column of years": ("b,a\n2022,2022\n" + rows("{year},{a}"), A),
    "lettered and numbered columns": ("town,a,b\nA,1,2\n" + rows("{g},{a},{b}"), A),
    "widths beside no dates": ("site,a,b\n5s,14n,14n\n" + rows("USGS,{a},{b}"), A),
    "cells too wide to show": ("day,a,b\n" + rows("{day},{a},{b}").replace("2024-03-01", "########"), A),
    "names after two slashes": ("// logger 7\n// a,b\n" + rows("{a},{b}"), A),
}


@pytest.mark.parametrize("case", AROUND)
def test_every_row_of_data_is_read_and_no_other(kept, load, case):
    text, expected = AROUND[case]
    assert load(kept(text), "a b").columns["a"] == expected


def test_a_remark_with_a_comma_starts_no_table(saved, load):
    text = "a,b\n" + rows("{a},{b}") + "# sensor was restarted, 3 times\n" + rows("{a},{b}")
    assert load(saved(text), "a b").columns["a"] == A + A


def test_names_with_commas_in_a_comment_over_aligned_columns(saved, load):
    assert load(saved("% Station 4\n%\n% year, a, b\n" + rows("  {year}  {a:5}  {b}")), "a b").columns["a"] == A


def test_yearly_rows_under_a_title_are_not_pooled(kept, load):
    path = kept("month,a,b\n" + rows("{n},{a},{b}") + ",,\nAnnual averages,,\n" + rows("{year},{a},{b}", 5))
    with pytest.raises(LinewiseError, match="2 tables") as stop:
        load(path, "a b")
    assert load(path, "a b", **stop.value.ways[0].options).columns["a"] == A


def test_a_line_of_hashes_is_still_a_comment(saved, load):
    assert load(saved("a,b\n" + rows("{a},{b}") + "########\n" + rows("{a},{b}")), "a").columns["a"] == A + A


def test_a_printed_frame_keeps_its_row_names_apart(saved, load, either_way):
    frame = pd.DataFrame({"a": A, "town": ["Bad Ems", "Ulm"] * (N // 2)}, index=[f"Car {n}" for n in range(N)])
    assert load(saved(frame.to_string()), "a town").columns == frame.to_dict("list")


def test_a_name_over_the_clock_of_a_timestamp_names_the_whole(saved, load):
    frame = pd.DataFrame({"t": pd.date_range("1970-01-01 12:00", periods=N), "a": A})
    assert load(saved(frame.to_string(index=False)), "t a").columns == {"t": [n + 0.5 for n in range(N)], "a": A}


@pytest.mark.parametrize("text", ["t a\n", "# t a\n"])
def test_a_timestamp_between_spaces_is_one_cell(saved, load, text, either_way):
    text += "".join(f"1970-01-02 {n % 4 * 6}:00:00 {a}\n" for n, a in enumerate(A))
    assert load(saved(text), "t a").columns == {"t": [1, 1.25, 1.5, 1.75] * (N // 4), "a": A}


@pytest.mark.parametrize(("names", "label"), [("day t a", ""), ("   day t a", "r{n} ")])
def test_a_date_and_a_clock_with_a_name_each_stay_apart(saved, load, names, label):
    text = names + "\n" + rows(label + "1970-01-02 06:00:00 {a}")
    assert load(saved(text), "day t a").columns == {"day": [1] * N, "t": [6] * N, "a": A}


@pytest.mark.parametrize("names", ["", "a town"])
def test_cells_that_are_set_right_keep_their_first_words(saved, load, names):
    towns = ["Ulm", "Kiel", "Freiburg im Br", "Bad Ems"] * (N // 4)
    lines = [
        f"{f'Car {n}' if n % 3 else n:<8}{a:>5} {town:>14}\n" for n, (a, town) in enumerate(zip(A, towns, strict=True))
    ]
    read = load(saved(f"{'a':>13} {'town':>14}\n" + "".join(lines)), names).columns
    assert (read["a"], read["town"]) == (A, towns)


def test_a_column_in_which_every_cell_holds_a_space(saved, load):
    frame = pd.DataFrame({"a": A, "voice": ["Soprano 1", "Bass 2"] * (N // 2)})
    assert load(saved(frame.to_string()), "a voice").columns == frame.to_dict("list")


def test_words_beside_numbered_rows_have_a_header(kept, load):
    assert load(kept(",town,again\n" + rows("{n},{g},{g}"))).columns["town"] == TOWNS


@pytest.mark.parametrize("line", ["```", "==========", "-----"])
def test_a_line_that_closes_the_table_is_no_row(saved, load, line):
    assert load(saved(f"{line}\ntown,a\n" + rows("{g},{a}") + line), "town a").columns == {"town": TOWNS, "a": A}
