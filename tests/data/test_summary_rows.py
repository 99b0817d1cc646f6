"""What a spreadsheet's user works out below the table is no data."""

import statistics

import openpyxl
import pytest

import linewise as lw

X = [8.3, 8.6, 8.8, 10.5, 10.7, 11.1, 11.2, 12.9, 13.7, 14.2, 16.3, 20.6]
Y = [70, 65, 63, 72, 81, 80, 75, 85, 71, 80, 77, 87]
ROWS = [["g", "x", "y"], *(["ab"[at % 2], x, y] for at, (x, y) in enumerate(zip(X, Y, strict=True)))]


def row(label, function):
    return [label, round(function(X), 3), round(function(Y), 3)]


BELOW = {
    "an SD": [row("St Dev", statistics.stdev)],
    "symbols": [row("x̄", statistics.mean), row("s", statistics.stdev)],
    "sums first": [row("Σ", sum), row("Mean", statistics.mean)],
    "no labels": [row(None, statistics.mean), row(None, statistics.pvariance)],
    "ranks": [row("Median", statistics.median), row("Min", min), row("Max", max)],
    "below a gap": [[], row("spread", statistics.stdev), ["skew", 1.2, 0.1]],
    "formulas filled too far": [[None, 0, 0]] * 70,
    "links to empty cells": [[0, 0, 0]] * 2,
}


@pytest.fixture(params=["csv", "xlsx"])
def written(request, tmp_path):
    def written(rows):
        path = tmp_path / f"data.{request.param}"
        if request.param == "csv":
            path.write_text("".join(",".join("" if c is None else str(c) for c in r) + "\n" for r in rows), "utf-8")
        else:
            book = openpyxl.Workbook()
            for cells in rows:
                book.active.append(cells)
            book.save(path)
        return path

    return written


@pytest.mark.parametrize("below", BELOW.values(), ids=BELOW)
def test_worked_out_rows_are_left_out(below, written, load):
    read = load(written(ROWS + below), "x y")
    assert read.columns == {"x": X, "y": Y}
    assert "left out" in read.notices


@pytest.mark.parametrize("last", [[row("Max", max)], [row("c", statistics.median)], [["a", 0, 0], ["b", 0, 0]]])
def test_data_that_only_looks_so_is_kept(last, written, load):
    assert len(load(written(ROWS + last), "x y").rows) == len(X) + len(last)


def test_a_row_of_doubt_among_summaries_stops_the_run(written):
    path = written([*ROWS, row("s", statistics.stdev), ["skew", 1.2, 0.1]])
    with pytest.raises(lw.DataError, match=r"14 holds the SD of the rows above") as refusal:
        lw.fit("y ~ x", path)
    assert lw.fit("y ~ x", path, **refusal.value.ways[0].options).stats.n == 14


def of_rows(label, function, rows):
    return [label, *(round(function([cells[at] for cells in rows]), 3) for at in (1, 2))]


FIRST, SECOND = ROWS[1:8], ROWS[8:]
AMONG = {
    "on top": [ROWS[0], row("Mean", statistics.mean), *ROWS[1:]],
    "below each group": [
        *(ROWS[0], *FIRST, of_rows("A Average", statistics.mean, FIRST), of_rows("SD", statistics.stdev, FIRST)),
        *(*SECOND, of_rows("B Average", statistics.mean, SECOND), row("Grand Average", statistics.mean)),
    ],
}


@pytest.mark.parametrize("rows", AMONG.values(), ids=AMONG)
def test_means_among_the_data_are_left_out(rows, written, load):
    read = load(written(rows), "x y")
    assert read.columns == {"x": X, "y": Y}
    assert len(load(written(rows), "x y", **read.scan.notices[0].ways[0].options).rows) == len(rows) - 1


def test_average_may_be_a_grade(written, load):
    rows = [ROWS[0], *(["Average" if at % 3 else "Good", *cells[1:]] for at, cells in enumerate(ROWS[1:]))]
    assert load(written(rows), "x y").columns == {"x": X, "y": Y}
