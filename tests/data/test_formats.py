"""Workbooks, columnar files, JSON and the files of statistics packages."""

import datetime
import json
import zipfile

import openpyxl
import pandas as pd
import polars as pl
import pyreadstat
import pytest

from linewise import LinewiseError
from linewise.data.readers import records

TABLE = {"y": [1.5, None, 1.2e-10, 4.0], "n": [1, 2, 3, 5], "g": ["a", "é", None, "a"]}
WRITERS = {
    "d.xlsx": lambda path: pd.DataFrame(TABLE).to_excel(path, index=False, startrow=2, startcol=1),
    "d.ods": lambda path: pd.DataFrame(TABLE).to_excel(path, index=False, startrow=2, startcol=1),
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
}


@pytest.mark.parametrize("name", WRITERS)
def test_formats(tmp_path, load, name, either_way):
    WRITERS[name](tmp_path / name)
    assert load(tmp_path / name, "y n g").columns == TABLE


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


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "d.xlsx")
        return tmp_path / "d.xlsx"

    return workbook


def test_cells_of_several_types(workbook, load):
    rows = [
        ["y", "when"],
        [1.234, datetime.date(1970, 1, 3)],
        ["2,5", datetime.datetime(1970, 1, 2, 12)],
        ["#N/A", "1970-01-05"],
    ]
    assert load(workbook(Data=rows)).columns == {"y": [1.234, 2.5, None], "when": [2, 1.5, 4]}


def test_late_text_in_a_sheet_is_named_by_its_row(workbook, load):
    with pytest.raises(LinewiseError, match=r'row 301 \(sheet row 304\) holds "ca. 5"'):
        load(workbook(Data=[[], [], ["y", "x"], *[[1, 2]] * 300, ["ca. 5", 2]]), "y x")


def test_the_sheet(workbook, load):
    notes = [["Variable", "Meaning"], ["y", "sales"], ["x", "price"]]
    path = workbook(Notes=notes, Old=[["y", "x"], [1, 2], [3, 4]], New=[["y", "x"], [5, 6], [7, 8], [9, 9]], Empty=[])
    for names in ("y x", "y", ""):
        read = load(path, names)
        assert read.columns["y"] == [1, 3]
        assert 'sheet="New"' in read.notices
    assert load(path, "y", sheet="new").columns == load(path, "y", sheet=3).columns == {"y": [5, 7, 9]}
    with pytest.raises(LinewiseError, match="Notes, Old, New and Empty"):
        load(path, sheet="Other")


def test_totals_and_notes_in_a_sheet(workbook, load):
    read = load(workbook(Data=[["who", "y"], ["a", 1.5], ["b", 2.25], ["Total", 3.75], [], ["Source: us"]]))
    assert read.columns == {"who": ["a", "b"], "y": [1.5, 2.25]}


@pytest.mark.parametrize("corner", ["XFD1048576", "CL1000000"])
def test_a_stray_cell_far_away_is_refused(tmp_path, load, corner):
    book = openpyxl.Workbook()
    book.active["A1"], book.active[corner] = "y", 1
    book.save(tmp_path / "d.xlsx")
    with pytest.raises(LinewiseError, match="stray cells"):
        load(tmp_path / "d.xlsx")


def test_a_workbook_that_unpacks_too_far_is_refused(workbook, load, monkeypatch):
    path = workbook(Data=[["y"], [1]])
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/filler.xml", bytes(3 * 2**20))
    monkeypatch.setattr("linewise.data.readers.workbook_size.MOST_UNPACKED_BYTES", 2**21)
    with pytest.raises(LinewiseError, match="unpacks to 3 MB"):
        load(path)


@pytest.fixture(params=["sav", "dta"])
def labelled(request, tmp_path):
    def labelled(values, labels):
        path = tmp_path / f"d.{request.param}"
        write = getattr(pyreadstat, f"write_{request.param}")
        write(pd.DataFrame({"x": values}), path, column_labels=["The answer"], variable_value_labels={"x": labels})
        return path

    return labelled


def test_a_labelled_column_is_a_factor_in_code_order(labelled, load):
    read = load(labelled([3, 1, None, 2], {1: "low", 2: "mid", 3: "high", 4: "unused"}))
    info = read.scan.info["x"]
    assert read.columns["x"] == ["high", "low", None, "mid"]
    assert (info.levels, info.codes, info.label) == (
        ("low", "mid", "high"),
        {"low": 1, "mid": 2, "high": 3},
        "The answer",
    )


def test_codes_that_share_a_label_stay_apart(labelled, load):
    assert load(labelled([1, 2], {1: "other", 2: "other"})).columns["x"] == ["other (1)", "other (2)"]


def test_a_scale_with_labelled_ends_is_numbers(labelled, load):
    path = labelled([1, 2, 3, 4, 5], {1: "never", 5: "always"})
    assert load(path).columns["x"] == [1, 2, 3, 4, 5]
    assert "never" in load(path).notices
    assert load(path, labels="x").scan.info["x"].levels == ("never", "2", "3", "4", "always")


def test_a_measurement_with_a_code_for_no_answer_stops_the_run(labelled, load):
    path = labelled([20, 45, 97, 71], {97: "Refused"})
    with pytest.raises(LinewiseError, match=r'97 \("Refused"\), first in row 3') as refusal:
        load(path)
    declare, keep = refusal.value.ways
    assert load(path, **declare.options).columns["x"] == [20, 45, None, 71]
    assert load(path, **keep.options).columns["x"] == [20, 45, 97, 71]


def test_a_label_merged_over_several_rows_belongs_to_each(tmp_path, load):
    frame = pd.DataFrame({"site": ["a", "a", "b", "b", "b"], "plot": [1, 2, 1, 2, 3], "y": [5, 6, 7, 8, 9]})
    frame.set_index(["site", "plot"]).to_excel(tmp_path / "d.xlsx", startrow=1, startcol=2)
    assert load(tmp_path / "d.xlsx").columns == frame.to_dict("list")
