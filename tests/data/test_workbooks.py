"""Excel and ODS workbooks. The stored ones are made by fixtures/formats/make.py."""

import datetime
import random
import re
import zipfile

import openpyxl
import pandas as pd
import pytest
from support import DATA, close

import linewise as lw
from linewise import LinewiseError
from linewise.data.readers.sheets import xlsx

STORED = DATA / "formats"
# How each format starts, and a part that only it has.
FORMATS = {
    "xlsx": (b"PK\x03\x04", b"xl/workbook.xml"),
    "xlsb": (b"PK\x03\x04", b"xl/workbook.bin"),
    "ods": (b"PK\x03\x04", b"mimetypeapplication/vnd.oasis.opendocument.spreadsheet"),
    "xls": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "Workbook".encode("utf-16-le")),
}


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
    monkeypatch.setattr("linewise.data.readers.sheets.package.MOST_UNPACKED_BYTES", 2**21)
    with pytest.raises(LinewiseError, match="unpacks to 3 MB"):
        load(path)


def test_a_label_merged_over_several_rows_belongs_to_each(tmp_path, load):
    frame = pd.DataFrame({"site": ["a", "a", "b", "b", "b"], "plot": [1, 2, 1, 2, 3], "y": [5, 6, 7, 8, 9]})
    frame.set_index(["site", "plot"]).to_excel(tmp_path / "d.xlsx", startrow=1, startcol=2)
    assert load(tmp_path / "d.xlsx").columns == frame.to_dict("list")


@pytest.fixture(params=FORMATS)
def marked(request):
    path = STORED / f"marks.{request.param}"
    start, part = FORMATS[request.param]
    assert path.read_bytes().startswith(start)
    assert part in path.read_bytes()
    return path


def rewritten(path, change, part="xl/worksheets/sheet1.xml"):
    """The workbook with one part's bytes changed, as another program would have written them."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    assert change(parts[part]) != parts[part]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, change(content) if name == part else content)
    return path


def test_each_format_gives_the_cells_that_it_shows(marked, load):
    born = [(datetime.date(1880 + 10 * k, 5, 6) - datetime.date(1970, 1, 1)).days for k in range(6)]
    expected = {
        "site": list("aaabbb"),
        "rate": [6, 7, 8, 9, 10, 11],
        "fine": [0.125, 0.25, 0.375, 0.5, 0.625, 0.75],
        "literal": [6, 7, 8, 9, 10, 11],
        "day": [0, 1, 2, 3, 4, 5],
        "born": born,
        "twice": [0, 2, 4, 6, 8, 10],
    }
    assert load(marked, list(expected), hidden_rows="keep").columns == expected


def test_percentages_as_stored(marked, load):
    read = load(marked, "rate literal", hidden_rows="keep", percent_cells="stored")
    assert read.columns == {"rate": [0.06, 0.07, 0.08, 0.09, 0.1, 0.11], "literal": [6, 7, 8, 9, 10, 11]}


def test_hidden_rows_stop_the_run(marked, load):
    with pytest.raises(LinewiseError, match="2 rows of data hidden or filtered out, from sheet row 5") as stop:
        load(marked, "y site")
    skip, keep = (load(marked, "y site", **way.options) for way in stop.value.ways)
    assert skip.columns == {"y": [0.5, 4.5, 16.5, 25.5], "site": list("aabb")}
    assert "Only the visible rows" in skip.notices
    assert keep.columns["y"] == [0.5, 1.5, 4.5, 9.5, 16.5, 25.5]


def test_hidden_rows_outside_the_table_are_no_alarm(tmp_path, load):
    book = openpyxl.Workbook()
    for row in [["A title"], ["y", "x"], [1, 2], [], [3, 5]]:
        book.active.append(row)
    for row in (1, 4, 9):
        book.active.row_dimensions[row].hidden = True
    book.save(tmp_path / "d.xlsx")
    assert load(tmp_path / "d.xlsx", "y x").columns == {"y": [1, 3], "x": [2, 5]}


SPELLINGS = {
    "usual": lambda xml: xml + b" ",
    "prefixed": lambda xml: re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x="),
    "no references": lambda xml: re.sub(rb' r="\w+"', b"", xml),
    "no height": lambda xml: xml.replace(b'hidden="1"', b'ht="0" customHeight="1"'),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_marks_are_found_however_the_xml_is_spelled_and_cut(tmp_path, load, monkeypatch, spelling):
    draw, book, visible = random.Random(spelling), openpyxl.Workbook(), []
    book.active.append(["y", "x"])
    for row in range(2, 200):
        share, hidden = draw.randrange(1, 100), row == 150 or draw.random() < 0.05
        book.active.append([row, share / 100 if row > 100 else f"{share}%"])
        book.active[f"B{row}"].number_format = "0%" if row > 100 else "General"
        book.active.row_dimensions[row].hidden = hidden
        visible += [] if hidden else [(row, share)]
    book.save(tmp_path / "d.xlsx")
    monkeypatch.setattr(xlsx, "BLOCK_BYTES", draw.randrange(150, 400))
    read = load(rewritten(tmp_path / "d.xlsx", SPELLINGS[spelling]), "y x", hidden_rows="skip")
    assert list(zip(*read.columns.values(), strict=True)) == visible


def test_percent_cells_agree_with_a_csv(tmp_path, saved):
    book = openpyxl.Workbook()
    for row in [["y", "rate"], [103, 0.01], [104, 0.02], [108, 0.04]]:
        book.active.append(row)
        book.active.cell(book.active.max_row, 2).number_format = "0%"
    book.save(tmp_path / "d.xlsx")
    more = saved("y,rate\n105,3%\n111,5%\n")
    model = lw.fit("y ~ rate", [tmp_path / "d.xlsx", more])
    close(model.coefficients["estimate"], [100.2, 2])


def test_a_bare_number_among_percent_cells_stops_the_run(tmp_path, load):
    book = openpyxl.Workbook()
    for value in ["rate", 0.01, 0.02, 15, 0.04]:
        book.active.append([value])
    for cell in ("A2", "A3", "A5"):
        book.active[cell].number_format = "0%"
    book.save(tmp_path / "d.xlsx")
    with pytest.raises(LinewiseError, match=r"sheet row 4.*15"):
        load(tmp_path / "d.xlsx", "rate")


RESULTS = {"none": b"", "empty": b"<v></v>", "zero": b"<v>0</v>"}


@pytest.mark.parametrize("result", RESULTS)
def test_formulas_that_were_never_calculated(workbook, load, result):
    rows = [["x", "z", "y"], [1, 5, 2], [2, 6, 4], [3, 8, "=2*A4"], [4, 7, "=2*A5"]]
    path = rewritten(workbook(Data=rows), lambda xml: re.sub(rb"<v ?/>|<v></v>", RESULTS[result], xml) + b" ")
    with pytest.raises(LinewiseError, match=r"column y .* formulas that were never calculated, from sheet row 4"):
        load(path, "y x")
    assert load(path, "x z").columns == {"x": [1, 2, 3, 4], "z": [5, 6, 8, 7]}


def test_last_rows_of_nothing_but_formulas_are_not_lost(workbook, load):
    with pytest.raises(LinewiseError, match="never calculated, from sheet row 4"):
        load(workbook(Data=[["x", "y"], [1, 2], [2, 5], ["=A3+1", "=B3+1"], ["=A4+1", "=B4+1"]]), "y x")


def test_uncalculated_formulas_in_xls_and_ods(tmp_path, load):
    (tmp_path / "d.ods").write_bytes((STORED / "marks.ods").read_bytes())
    zeroed = rewritten(
        tmp_path / "d.ods", lambda xml: re.sub(rb'(formula=[^>]*office:value=)"\d+"', rb'\1"0"', xml), "content.xml"
    )
    for path, names in (STORED / "uncalculated.xls", "x y"), (zeroed, "y twice"):
        with pytest.raises(LinewiseError, match="never calculated"):
            load(path, names, hidden_rows="keep")


def test_results_that_are_truly_zero_and_an_uncalculated_total_are_no_alarm(workbook, load):
    path = workbook(Data=[["who", "y"], ["a", "=1-1"], ["b", "=1+1"], ["c", 3], ["Total", "=SUM(B2:B4)"]])
    results = {b"1-1": b"0", b"1+1": b"2"}
    rewritten(
        path, lambda xml: re.sub(rb"(1.1)</f>(<v ?/>|<v></v>)", lambda m: m[1] + b"</f><v>%b</v>" % results[m[1]], xml)
    )
    assert load(path, "who y").columns["y"] == [0, 2, 3]


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_a_password_is_named(load, ending):
    with pytest.raises(LinewiseError, match="protected by a password"):
        load(STORED / f"password.{ending}")


def test_a_damaged_workbook_gives_a_table_or_one_error(marked, saved, load):
    draw, whole, stops = random.Random(1), marked.read_bytes(), 0
    for _ in range(25):
        at = draw.randrange(8, len(whole))
        content = whole[:at] + (draw.randbytes(4) + whole[at + 4 :] if draw.random() < 0.7 else b"")
        try:
            load(saved(content, marked.name), "y", hidden_rows="keep")
        except LinewiseError:
            stops += 1
    assert stops


def test_an_ods_cell_repeated_a_billion_times_is_refused(tmp_path, load):
    (tmp_path / "d.ods").write_bytes((STORED / "marks.ods").read_bytes())
    repeated = b'<table:table-row table:number-rows-repeated="1000000000" '
    rewritten(tmp_path / "d.ods", lambda xml: xml.replace(b"<table:table-row ", repeated, 1), "content.xml")
    with pytest.raises(LinewiseError, match="spans more than"):
        load(tmp_path / "d.ods")


def test_times_give_the_numbers_of_a_csv(marked, saved, load):
    late = ["-9:00:00", "0:00:00", "9:00:00", "18:00:00", "27:00:00", "36:00:00"]
    lines = [f"{10 * k}:00:30,{3 * k + 1}:15:00,{late[k]}\n" for k in range(6)]
    expected = load(saved("took,at,late\n" + "".join(lines))).columns
    close(expected["late"], [expected["late"][2] * k for k in range(-1, 5)])
    assert load(marked, "took at late", hidden_rows="keep").columns == expected
