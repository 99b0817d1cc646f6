"""Refits and new rows are read as a fit reads."""

import io
import json
import shlex
import sys
import warnings

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from support import close

import linewise as lw

X = np.array([1204, 2301, 1870, 3115, 2648, 1533, 2952, 3407])
Y = np.array([3.1, 4.8, 4.4, 6.7, 5.3, 3.9, 6.2, 6.9])
DAYS = pd.to_datetime(
    [f"2024-{month:02}-{day:02}" for month, day in zip(range(1, 9), [2, 3, 5, 1, 9, 4, 8, 6], strict=True)]
)


def line(x, y=Y):
    return np.polyval(np.polyfit(x, y, 1), x)


def write(path, columns, separator=",", above="", encoding="utf-8"):
    rows = [columns, *zip(*columns.values(), strict=True)]
    path.write_text(above + "".join(separator.join(map(str, row)) + "\n" for row in rows), encoding=encoding)
    return path


@pytest.fixture(autouse=True)
def _notices_are_expected():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", lw.ReadingWarning)
        yield


@pytest.mark.parametrize("form", ["file", "glob", "stdin", "pandas", "polars", "lazy", "dict"])
def test_refit_applies_a_reading_option(form, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = {"x": X.tolist(), "y": Y.tolist()}
    path, frame = write(tmp_path / "a.csv", columns), pd.DataFrame(columns)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(path.read_bytes())))
    forms = {"file": "a.csv", "glob": "*.csv", "stdin": "-", "pandas": frame, "dict": columns}
    model = lw.fit("y ~ x", (forms | {"polars": pl.DataFrame(columns), "lazy": pl.scan_csv(path)})[form])
    # None of this may change which data is meant.
    write(tmp_path / "b.csv", columns)
    frame["y"], columns["y"][0] = 0.0, 0.0
    monkeypatch.chdir(tmp_path.parent)
    again = lw.compare(model, model.refit("y ~ 1")).models[0].refit(se="hc3").refit(missing=[2301])
    close(again.coefficients["estimate"], np.polyfit(np.delete(X, 1), np.delete(Y, 1), 1)[::-1])
    assert again.refit(missing=None).stats.n == len(X)


def test_refit_reads_another_sheet_and_refuses_a_changed_file(tmp_path):
    with pd.ExcelWriter(tmp_path / "book.xlsx") as book:
        for name, y in (("a", Y), ("b", 2 * Y)):
            pd.DataFrame({"x": X, "y": y}).to_excel(book, sheet_name=name, index=False)
    model = lw.fit("y ~ x", tmp_path / "book.xlsx", sheet="a")
    close(model.refit(sheet="b").fitted, 2 * line(X))
    write(tmp_path / "book.xlsx", {"x": X, "y": -Y})
    with pytest.raises(lw.DataError, match="has changed"):
        model.refit(sheet=None)


def test_refit_takes_a_formula():
    model = lw.fit("y ~ 1", {"x": X, "y": Y})
    close(model.refit("y ~ x").fitted, line(X))
    for arguments, keywords in ((["y ~ x"], {"formula": "y ~ 1"}), ([{"se": "hc3"}], {})):
        with pytest.raises(lw.OptionError, match="one formula or one remedy"):
            model.refit(*arguments, **keywords)


FILES = {
    "decimal": (
        {"x": [f"{x // 1000}.{x % 1000}" for x in X], "y": (10 * Y).round().astype(int)},
        {},
        {"decimal": ","},
        line(X, 10 * Y),
    ),
    "dates": ({"x": DAYS.strftime("%d/%m/%Y"), "y": Y}, {}, {"dates": "dmy"}, line(DAYS.day_of_year)),
    "keep": ({"x": [*range(7), -999], "y": Y}, {}, {"keep": [-999]}, line([*range(7), -999])),
    "missing": ({"x": X, "y": Y}, {}, {"missing": {"x": [1204], "y": [77]}}, [np.nan, *line(X[1:], Y[1:])]),
    "separator": ({"x": X, "y": Y}, {"separator": "~"}, {"separator": "~"}, line(X)),
    "header_row": ({"x": X, "y": Y}, {"above": "x,y\n0,0\n"}, {"header_row": 3}, line(X)),
    "encoding": (
        {"x": ["ő", "ř"] * 4, "y": Y},
        {"encoding": "iso-8859-2"},
        {"encoding": "iso-8859-2"},
        [Y[::2].mean(), Y[1::2].mean()] * 4,
    ),
}


@pytest.mark.parametrize("case", FILES)
def test_new_rows_are_read_as_the_fitted_ones(case, tmp_path, run):
    columns, form, options, expected = FILES[case]
    model = lw.fit("y ~ x", write(tmp_path / "old.csv", columns, **form), **options)
    new = write(tmp_path / "new.csv", columns, **form)
    model.save(tmp_path / "model.json")
    model.write_predictions(new, tmp_path / "out.csv")
    printed = json.loads(run("predict", tmp_path / "model.json", new, "--json").out)["predictions"]
    for table in (
        model.predict(new),
        lw.load(tmp_path / "model.json").predict(new),
        pl.read_csv(tmp_path / "out.csv"),
        pl.DataFrame(printed),
    ):
        close(table["fit"], expected)
    close(model.validate(test=new).rmse, np.nanmean((np.array(columns["y"]) - expected) ** 2) ** 0.5)


@pytest.mark.parametrize("case", ["separator", "header_row", "encoding"])
def test_a_plain_file_or_frame_needs_none_of_the_fitted_files_layout(case, tmp_path):
    columns, form, options, expected = FILES[case]
    model = lw.fit("y ~ x", write(tmp_path / "old.csv", columns, **form), **options)
    pl.DataFrame(columns).write_parquet(tmp_path / "new.parquet")
    for new in (write(tmp_path / "new.csv", columns), tmp_path / "new.parquet", columns):
        close(model.predict(new)["fit"], expected)


def test_cells_that_rule_out_the_fitted_decimal_mark_are_read_by_their_own(tmp_path):
    model = lw.fit("y ~ x", write(tmp_path / "old.csv", FILES["decimal"][0]), decimal=",")
    expected = np.polyval(np.polyfit(X, 10 * Y, 1), [2.5])
    for new in ({"x": "2.5"}, write(tmp_path / "new.csv", {"x": [2.5], "z": [1]})):
        with pytest.warns(lw.ReadingWarning, match="another decimal mark"):
            close(model.predict(new)["fit"], expected)


def test_each_method_takes_the_option_that_its_error_advises(tmp_path):
    model = lw.fit("y ~ x", {"x": DAYS, "y": Y})
    new = write(tmp_path / "new.csv", FILES["dates"][0])
    calls = (
        lambda **reading: model.predict(new, **reading)["fit"][0],
        lambda **reading: model.write_predictions(new, tmp_path / "out.csv", **reading),
        lambda **reading: model.validate(test=new, **reading).rmse,
    )
    fitted = line(DAYS.day_of_year)
    for call, expected in zip(calls, (fitted[0], len(Y), np.mean((Y - fitted) ** 2) ** 0.5), strict=True):
        with pytest.raises(lw.DataError) as stop:
            call()
        close(call(**stop.value.ways[0].options), expected)


def test_a_keyword_overrules_the_fits():
    model = lw.fit("y ~ x", {"x": X, "y": Y}, missing=[5])
    assert model.predict(x=5)["fit"].to_list() == [None]
    close(model.predict(x=5, keep=[5])["fit"], np.polyval(np.polyfit(X, Y, 1), [5]))
    with pytest.raises(lw.DataError, match="no column z"):
        model.predict(x=5, missing={"z": [1]})


def test_the_new_rows_notices_are_shown(tmp_path, run):
    old = write(tmp_path / "old.csv", {"x": X, "y": Y})
    model, new = lw.fit("y ~ x", old), write(tmp_path / "new.csv", {"x": [*X[:-1], "?"], "y": Y})
    model.save(tmp_path / "model.json")
    said = '"?" was read as missing'
    for call in (model.predict, lambda rows: model.write_predictions(rows, tmp_path / "out.csv")):
        with pytest.warns(lw.ReadingWarning) as caught:
            call(new)
        assert (said in str(caught[0].message), caught[0].filename) == (True, __file__)
    assert said in str(model.validate(test=new).notices[0])
    for words in (["predict", tmp_path / "model.json", new], ["validate", old, "y ~ x", "--test", new]):
        assert said in run(*words).out
        assert said in json.loads(run(*words, "--json").out)["notices"][0]
    assert said in run("predict", tmp_path / "model.json", new, "-o", tmp_path / "out.csv").out


def test_the_commands_advice_on_a_test_table_leaves_the_fit_alone(tmp_path, run):
    old = write(tmp_path / "old.csv", {"x": X, "y": Y})
    words = [
        "validate",
        old,
        "y ~ x",
        "--json",
        "--test",
        write(tmp_path / "new.csv", {"x": [*X[:-1], "lost"], "y": Y}),
    ]
    advice = shlex.split(run(*words).err.rpartition(" use ")[2].strip().removesuffix("."))
    assert advice == ["--test-reading", "missing=x=lost"]
    close(json.loads(run(*words, *advice).out)["rmse"], np.mean((Y - line(X))[:-1] ** 2) ** 0.5)


@pytest.mark.parametrize(
    ("cells", "values", "doubtful", "meant"),
    [
        ([f"{x // 1000}.{x % 1000},5" for x in X], X + 0.5, "2.301", 2301),
        ([f"{x / 100}".replace(".", ",") for x in X], X / 100, "12,301", 12.301),
        ([f"{day}/03/2024" for day in range(20, 28)], np.arange(20, 28), "02/04/2024", 33),
        ([f"03/{day}/2024" for day in range(20, 28)], np.arange(20, 28), "02/04/2024", -25),
    ],
)
def test_what_the_fitted_cells_showed_settles_a_doubt(cells, values, doubtful, meant, tmp_path):
    model = lw.fit("y ~ x", write(tmp_path / "old.csv", {"x": cells, "y": Y.round().astype(int)}, ";"))
    model.save(tmp_path / "model.json")
    for each in (model, model.refit(se="hc3"), lw.load(tmp_path / "model.json")):
        for new in ({"x": doubtful}, write(tmp_path / "new.csv", {"x": [doubtful], "z": [1]}, "\t")):
            with pytest.warns(lw.ReadingWarning):
                close(each.predict(new)["fit"], np.polyval(np.polyfit(values, Y.round(), 1), [meant]))


def test_a_percent_cell_of_a_workbook_is_read_as_the_fits(tmp_path):
    book = openpyxl.Workbook()
    for row in [("x", "y"), *zip((X / 10_000).tolist(), Y.tolist(), strict=True)]:
        book.active.append(row)
    for cell in book.active["A"][1:]:
        cell.number_format = "0.00%"
    book.save(tmp_path / "book.xlsx")
    for how in ("shown", "stored"):
        model = lw.fit("y ~ x", tmp_path / "book.xlsx", percent_cells=how)
        close(model.predict(tmp_path / "book.xlsx")["fit"], line(X))
