"""One table in every format, and what Parquet, Arrow and JSON files keep beside their values."""

import json
import re

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import feather
from statsmodels.formula.api import ols
from support import DATA, close

import linewise as lw
from linewise import LinewiseError
from linewise.data.readers import records

TABLE = {"y": [1.5, None, 1.2e-10, 4.0], "n": [1, 2, 3, 5], "g": ["a", "é", None, "a"]}
WRITERS = {
    "d.xlsx": lambda path: pd.DataFrame(TABLE).to_excel(path, index=False, startrow=2, startcol=1),
    "d.ods": lambda path: pd.DataFrame(TABLE).to_excel(path, engine="odf", index=False, startrow=2, startcol=1),
    "d.parquet": pl.DataFrame(TABLE).write_parquet,
    "d.arrow": pl.DataFrame(TABLE).write_ipc,
    "d.arrows": pl.DataFrame(TABLE).write_ipc_stream,
    "records.json": pl.DataFrame(TABLE).write_json,
    "d.jsonl": pl.DataFrame(TABLE).write_ndjson,
    "columns.json": lambda path: path.write_text(json.dumps(TABLE)),
    "wrapped.json": lambda path: path.write_text(json.dumps({"v": 1, "data": pl.DataFrame(TABLE).to_dicts()})),
    **{
        f"{orient}.json": lambda path, o=orient: pd.DataFrame(TABLE).to_json(path, orient=o, double_precision=15)
        for orient in ("split", "index", None)
    },
    "d.sav": lambda path: pyreadstat.write_sav(pd.DataFrame(TABLE), path),
    "d.dta": lambda path: pyreadstat.write_dta(pd.DataFrame(TABLE), path),
    "old.dta": lambda path: pd.DataFrame(TABLE).to_stata(path, write_index=False, version=117),
    "d.xpt": lambda path: pyreadstat.write_xport(pd.DataFrame(TABLE), path),
    "d.sas7bdat": lambda path: path.write_bytes((DATA / "formats" / "table.sas7bdat").read_bytes()),
}
STARTS = {
    "d.xlsx": rb"PK.*xl/workbook\.xml",
    "d.ods": rb"PK.{28}mimetypeapplication/vnd\.oasis\.opendocument\.spreadsheet",
    "d.parquet": rb"PAR1",
    "d.arrow": rb"ARROW1",
    "d.arrows": rb"\xff{4}",
    "d.sav": rb"\$FL2",
    "d.dta": rb"<stata_dta><header><release>11[89]",
    "old.dta": rb"<stata_dta><header><release>117",
    "d.xpt": rb"HEADER RECORD\*{7}LIB",
    "d.sas7bdat": rb"\0{12}\xc2\xea\x81\x60",
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(tmp_path, load, name, either_way):
    WRITERS[name](tmp_path / name)
    assert re.match(STARTS.get(name, rb"[\[{]"), (tmp_path / name).read_bytes(), re.DOTALL)
    assert load(tmp_path / name, "y n g").columns == TABLE


def test_an_spss_portable_file(tmp_path, load):
    pyreadstat.write_por(pd.DataFrame({"y": [1.5, None], "g": ["a", "b"]}), path := tmp_path / "d.por")
    assert path.read_bytes()[40:60] == b"ASCII SPSS PORT FILE"
    assert load(path, "y g").columns == {"y": [1.5, None], "g": ["a", "b"]}


def test_large_json_lines_are_streamed_with_nested_fields(saved, load, monkeypatch):
    path = saved('{"y": 1, "a": {"b": 2}}\n{"y": 2.5, "a": {"b": 3}, "late": "z"}\n', "d.jsonl")
    columns = {"y": [1, 2.5], "a.b": [2, 3], "late": [None, "z"]}
    assert load(path).columns == columns
    monkeypatch.setattr(records, "HELD_BYTES", 0)
    read = load(path)
    assert (read.columns, read.source.streamed) == (columns, True)


def test_long_identifiers_stay_distinct_beside_a_missing_one(tmp_path, load, either_way):
    pl.DataFrame({"id": [2**60, 2**60 + 1, None]}).write_parquet(path := tmp_path / "d.parquet")
    assert load(path, labels="id").columns["id"] == [str(2**60), str(2**60 + 1), None]


def categorical_frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"y": rng.normal(size=60), "x": rng.normal(size=60)})
    frame["dose"] = pd.Categorical(rng.choice(["hi", "lo", "mid", None], 60), ["none", "lo", "mid", "hi"], ordered=True)
    frame["arm"] = pd.Categorical(rng.choice(["drug", "placebo"], 60), ["placebo", "drug"])
    frame["site"] = pd.Categorical(rng.choice([10, 2, 33], 60))
    frame["level"] = pd.Categorical(rng.choice([0.5, 2.0], 60))
    return frame


PANDAS_WRITERS = {
    "d.parquet": lambda frame, path: frame.to_parquet(path, row_group_size=7),
    "d.feather": lambda frame, path: frame.to_feather(path, chunksize=7),
    "d.json": lambda frame, path: frame.to_json(path, orient="table", double_precision=15),
}


@pytest.mark.parametrize("name", PANDAS_WRITERS)
@pytest.mark.parametrize("index", [None, "id"])
def test_a_saved_pandas_frame_gives_the_fit_of_the_frame(tmp_path, name, index, either_way):
    frame = categorical_frame().sample(50, random_state=1).rename_axis(index)
    PANDAS_WRITERS[name](frame, tmp_path / name)
    table = lw.fit("y ~ .", tmp_path / name).coefficients
    assert table["term"].to_list() == list(lw.fit("y ~ .", frame).coefficients["term"])
    frame["dose"] = frame.dose.cat.remove_unused_categories()
    expected = ols("y ~ x + dose + arm + site + level", frame).fit().params.to_list()
    # statsmodels puts numbers after factors.
    close(table["estimate"], [expected[0], expected[-1], *expected[1:-1]])
    if index:
        assert lw.fit("y ~ id", tmp_path / name).stats.n == 50


@pytest.mark.parametrize("name", PANDAS_WRITERS)
def test_a_factor_with_no_values(tmp_path, load, name):
    PANDAS_WRITERS[name](pd.DataFrame({"y": [1, 2], "g": pd.Categorical([None, None])}), tmp_path / name)
    assert load(tmp_path / name, "y g").columns == {"y": [1, 2], "g": [None, None]}


def test_the_bands_of_pandas_cut_keep_their_order(tmp_path, load):
    bands = [{"left": 5, "right": 18}, {"left": 18, "right": 65}, {"left": 65, "right": 100}]
    ages = pa.DictionaryArray.from_arrays([2, 0, 1], pa.array(bands), ordered=True)
    feather.write_feather(pa.table({"age": ages}), tmp_path / "d.feather")
    read = load(tmp_path / "d.feather")
    assert read.columns["age"] == ["65 to 100", "5 to 18", "18 to 65"]
    assert read.scan.info["age"].levels == ("5 to 18", "18 to 65", "65 to 100")


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_ipc, pl.DataFrame.write_ipc_stream])
def test_polars_categories_keep_their_own_order(tmp_path, load, write, either_way):
    schema = {"listed": pl.Enum(["z", "a"]), "sorted": pl.Categorical}
    write(pl.DataFrame({"listed": ["a", "z"], "sorted": ["z", "a"]}, schema), tmp_path / "d")
    assert [info.levels for info in load(tmp_path / "d").scan.info.values()] == [("z", "a"), None]


def test_the_tables_of_a_json_document(saved, load):
    path = saved(json.dumps({"train": [{"x": 1}, {"x": 2}], "test": [{"x": 3}], "meta": [{"by": "us"}]}), "d.json")
    with pytest.raises(LinewiseError, match="tables train and test") as stop:
        load(path, "x")
    assert [load(path, "x", **way.options).columns["x"] for way in stop.value.ways] == [[1, 2], [3]]


@pytest.mark.parametrize("name", PANDAS_WRITERS)
def test_durations_give_the_numbers_of_a_csv(tmp_path, saved, load, name, either_way):
    PANDAS_WRITERS[name](pd.DataFrame({"x": pd.to_timedelta([30.5, 4500, 129_600, -900], unit="s")}), tmp_path / name)
    expected = load(saved("x\n0:00:30.5\n1:15:00\n36:00:00\n-0:15:00\n")).columns["x"]
    close(load(tmp_path / name, "x").columns["x"], expected)


@pytest.mark.parametrize("ending", ["zip", "xz"])
def test_a_packed_table_is_read_and_a_damaged_one_refused(tmp_path, saved, load, ending, either_way):
    frame = pd.DataFrame({"y": range(500), "x": range(500, 0, -1)})
    frame.to_csv(path := tmp_path / f"data.csv.{ending}", index=False)
    assert load(path, "y x").columns == frame.to_dict("list")
    packed = path.read_bytes()
    with pytest.raises(LinewiseError, match="Cannot read"):
        load(saved(packed[:200] + bytes(50) + packed[250:], path.name), "y x")


def test_half_an_emoji_in_json_is_a_replacement_mark(saved, load):
    path = saved(json.dumps([{"g": "a\ud83d"}, {"g": "b\U0001f600"}, {"g": "c\\ud83d"}]), "cut.json")
    assert load(path, "g").columns["g"] == ["a\ufffd", "b\U0001f600", "c\\ud83d"]


@pytest.mark.parametrize("start", ["<html><body>", '\ufeff<?xml version="1.0"?>\n<Workbook>', "\r\n<table>"])
def test_a_web_page_that_is_named_like_a_workbook_is_told_as_such(start, tmp_path):
    (tmp_path / "export.xls").write_text(f"{start}<tr><td>x</td><td>y</td></tr>\n" * 3, encoding="utf-8")
    with pytest.raises(lw.DataError, match="HTML or XML"):
        lw.fit("y ~ x", tmp_path / "export.xls")
