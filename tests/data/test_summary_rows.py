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
def test_means_among_the_data_are_left_out(rows, written, load, either_way):
    read = load(written(rows), "x y")
    assert read.columns == {"x": X, "y": Y}
    assert len(load(written(rows), "x y", **read.scan.notices[0].ways[0].options).rows) == len(rows) - 1


def test_average_may_be_a_grade(written, load):
    rows = [ROWS[0], *(["Average" if at % 3 else "Good", *cells[1:]] for at, cells in enumerate(ROWS[1:]))]
    assert load(written(rows), "x y").columns == {"x": X, "y": Y}


def count_after_each_way(path, load, cause):
    with pytest.raises(lw.DataError, match=cause) as refusal:
        load(path, "x y")
    return [len(load(path, "x y", **way.options).rows) for way in refusal.value.ways]


@pytest.mark.parametrize(
    "rows",
    [
        [*ROWS, [0, 0, 0], [0, 0, 0]],
        [["x", "y", "ratio"], *([x, y, round(y / x, 2)] for x, y in zip(X, Y, strict=True)), *[[0, 0, None]] * 2],
    ],
    ids=["a group called 0", "no ratio of zeros"],
)
def test_last_zeros_that_may_be_data_are_asked_about(rows, written, load):
    assert count_after_each_way(written(rows), load, "only zeros") == [14]


SCORES = [["g", "x", "y"], ["low", 1, 10], ["low", 2, 12], ["high", 4, 16], ["high", 5, 18]]


@pytest.mark.parametrize("at", [3, 5])
@pytest.mark.parametrize("level", [["median", 3, 14], ["Min", 1, 10]])
def test_a_level_that_may_be_a_statistic_by_chance_is_asked_about(level, at, written, load):
    assert count_after_each_way(written([*SCORES[:at], level, *SCORES[at:]]), load, level[0]) == [4, 5]


def test_short_ranks_bear_each_other_out(written, load):
    assert len(load(written([*SCORES, ["Min", 1, 10], ["Max", 5, 18]]), "x y").rows) == 4


def test_a_level_whose_other_rows_are_no_statistics_is_data(written, load):
    scores = [1, 3, 2, 0, 1, 3, 2, 2, 2, 3, 1, 0]
    rows = [["nerve", "y"], *zip(["ulnar", "radial", "median"] * 4, scores, strict=True)]
    assert load(written(rows), "y").columns == {"y": scores}


def test_a_name_is_not_left_out_with_the_means(written, load):
    rows = [ROWS[0], row("Mean", statistics.mean), *FIRST, row("Max", max), *SECOND]
    assert load(written(rows), "x y").columns["y"] == [*Y[:7], 87, *Y[7:]]


def test_a_mean_that_is_off_is_not_fitted_beside_those_that_are_left_out(written, load):
    rows = [ROWS[0], *FIRST, of_rows("Mean", statistics.mean, FIRST), *SECOND, ["Mean", 13.7, 79]]
    assert count_after_each_way(written(rows), load, "Mean") == [12, 14]


def test_a_group_of_one_row_has_a_mean_too(written, load):
    rows = [*ROWS[:2], ["A Average", *ROWS[1][1:]], *ROWS[2:-1], of_rows("B Average", statistics.mean, ROWS[2:-1])]
    assert load(written(rows), "x y").columns == {"x": X[:-1], "y": Y[:-1]}


def test_a_last_group_is_not_left_out_with_the_means_above_it(written, load):
    first, second = ROWS[1:10], ROWS[10:]
    means = [of_rows("Mean", statistics.mean, rows) for rows in (first, second)]
    assert load(written([ROWS[0], *first, [], means[0], [], *second, means[1]]), "x y").columns == {"x": X, "y": Y}


def test_a_statistic_that_is_off_is_not_fitted_beside_a_mean(written, load):
    rows = [ROWS[0], row("Mean", statistics.mean), ["SD", 3.1, 9.9], *ROWS[1:]]
    assert count_after_each_way(written(rows), load, "SD") == [12, 13]


def test_the_way_to_keep_a_last_row_keeps_it(written, load):
    path = written(ROWS + BELOW["an SD"])
    assert len(load(path, "x y", **load(path, "x y").scan.notices[0].ways[0].options).rows) == 13


def test_levels_that_meet_by_chance_do_not_bear_each_other_out(written, load):
    levels, scores = ["low", "low", "low", "median", "Max", "median", "Max"], [0, 1, 2, 1, 2, 0, 0]
    rows = [["g", "y"], *zip(levels * 3, scores * 3, strict=True)]
    assert load(written(rows), "y").columns == {"y": scores * 3}


def test_a_number_that_is_kept_as_no_code_keeps_no_statistics(written, load):
    rows = [ROWS[0], row("Mean", statistics.mean), row("Max", max), *ROWS[1:]]
    assert load(written(rows), "x y", keep=[87]).columns == {"x": X, "y": Y}
