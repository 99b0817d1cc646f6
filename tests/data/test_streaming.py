"""Several files, queries, and data that changes between passes."""

import copy
import os
import pickle

import numpy as np
import polars as pl
import pytest

import linewise as lw
from linewise.data import progress
from linewise.data.readers.delimited.text_table import DelimitedTable

LINES = "y,x\n" + "".join(f"{n % 11}.5,{n}\n" for n in range(600))


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    x = 1.7e9 + np.arange(900.0)
    g = ["a", "b"] * 440 + ["late"] * 20
    return pl.DataFrame({"y": 0.01 * (x - 1.7e9) + rng.normal(size=900), "x": x, "g": g, "w": rng.uniform(1, 2, 900)})


@pytest.mark.parametrize("chunk_rows", [None, 37])
def test_files_and_queries_give_the_fit_of_the_frame(frame, tmp_path, either_way, chunk_rows):
    frame[:500].write_csv(tmp_path / "part2.csv")
    frame[:0].write_csv(tmp_path / "part3.csv")
    frame[500:].select("w", "g", "x", "y").write_csv(tmp_path / "part10.csv", separator=";")
    frame[500:].write_parquet(tmp_path / "rest.parquet")
    options = {"weights": "w", "exclude": [3, 700]}
    expected = lw.fit("y ~ x + g", frame, **options).coefficients["estimate"].to_list()
    for data in (tmp_path / "part*.csv", [tmp_path / "part2.csv", tmp_path / "rest.parquet"], frame.lazy()):
        model = lw.fit("y ~ x + g", data, chunk_rows=chunk_rows, **options)
        assert model.coefficients["estimate"].to_list() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(
    ("second", "words"),
    [
        ("y,z\n1,2\n", r"no column x in b\.csv"),
        ("y,x\n1,2\n3,oops\n", r'row 602 \(line 3 of b\.csv\) holds "oops"'),
    ],
)
def test_the_file_at_fault_is_named(saved, load, either_way, second, words):
    with pytest.raises(lw.LinewiseError, match=words):
        load([saved(LINES, "a.csv"), saved(second, "b.csv")], "y x")


def test_clashing_types_are_named(tmp_path, load, either_way):
    pl.DataFrame({"x": [1, 2]}).write_parquet(tmp_path / "a.parquet")
    pl.DataFrame({"x": ["u", "v"]}).write_parquet(tmp_path / "b.parquet")
    with pytest.raises(lw.LinewiseError, match=r"x holds text in b\.parquet, but numbers in a\.parquet"):
        load(tmp_path / "*.parquet")


def test_a_file_named_twice_is_refused(saved, load):
    with pytest.raises(lw.LinewiseError, match="twice"):
        load([saved(LINES)] * 2)


def test_a_changed_file_is_refused(saved, load, streaming):
    path = saved(LINES)
    scan, before = load(path).scan, path.stat()
    saved(LINES.replace("0.5", "9.5"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(lw.LinewiseError, match="has changed"):
        scan.reduce(len, max)


def test_a_file_that_grows_during_a_pass_is_refused(saved, load, streaming):
    chunks = load(path := saved(LINES)).scan.map(len)
    next(chunks)
    with path.open("a") as file:
        file.write("1,2\n")
    with pytest.raises(lw.LinewiseError, match="has changed"):
        list(chunks)


def test_a_held_file_may_be_replaced_or_deleted(saved, load):
    read = load(path := saved(LINES))
    assert not read.source.streamed
    for act in (lambda: saved("y,x\n1,2\n"), path.unlink):
        act()
        assert sum(read.source.scan(["x"]).map(len)) == 600


def test_a_query_whose_result_changes_is_refused(saved, load):
    scan = load(pl.scan_csv(saved("x\n1\n2\n"))).scan
    saved("x\n2\n1\n")
    with pytest.raises(lw.LinewiseError, match="x of the LazyFrame has changed"):
        scan.reduce(len, max)


def test_a_query_that_fails_gives_our_error(load):
    with pytest.raises(lw.LinewiseError, match="Cannot read the LazyFrame"):
        load(pl.LazyFrame({"x": ["a"]}).cast(pl.Int64))


def test_sources_and_scans_can_be_copied(saved, load, frame, either_way):
    for data, rows in ((saved(LINES), 600), (frame.lazy(), 900)):
        read = load(data)
        for clone in (copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))):
            assert sum(clone(read.scan).map(len)) == sum(clone(read.source).scan(["x"]).map(len)) == rows


def test_a_scan_of_no_columns_counts_the_rows(saved, load, either_way):
    assert sum(load(saved(LINES)).source.scan([]).map(len)) == 600


def test_clean_numbers_take_one_pass_which_reports_progress(saved, load, streaming, monkeypatch):
    passes, fractions, pieces = [], [], DelimitedTable.pieces
    monkeypatch.setattr(DelimitedTable, "pieces", lambda *given: passes.append(1) or pieces(*given))
    with progress.listening(fractions.append):
        assert load(saved(LINES), "y x").source.streamed
    assert len(passes) == 1
    assert fractions == sorted(fractions)
    assert (fractions[0], fractions[-1]) == (0, 1)
    assert len(set(fractions)) > 4


def test_lines_are_counted_past_an_odd_one_in_a_large_block(saved, load):
    rows = "1.5,2\n" * 100_000
    with pytest.raises(lw.LinewiseError, match=r"row 200001 \(line 200004\)"):
        load(saved(f"y,x\n{rows}\n# a comment\n{rows}oops,2\n{rows}"), "y x")


@pytest.mark.parametrize(("room", "expected"), [(600 * 2 * 8 * 2, 1), (600 * 8, 6)])
def test_chunks_are_kept_where_there_is_room_and_else_spooled(saved, load, streaming, monkeypatch, room, expected):
    passes, pieces = [], DelimitedTable.pieces
    source = load(saved(LINES), "y x").source
    source.kept_bytes = room
    monkeypatch.setattr(DelimitedTable, "pieces", lambda *given: passes.append(1) or pieces(*given))
    scan = source.scan(["y", "x"])
    assert [sum(scan.map(lambda chunk: chunk.columns["x"].sum())) for _ in range(8)] == [599 * 300] * 8
    assert len(passes) == expected


@pytest.mark.parametrize(("mark", "decimal"), [(".", "."), (".", ","), ("#N/A", "."), ("-", ",")])
def test_every_pass_reads_a_mark_for_missing_alike(saved, load, streaming, mark, decimal):
    cells = [mark if n % 9 == 4 else f"-{n}{decimal}25" for n in range(600)]
    read = load(saved("y;x\n" + "".join(f"{n};{cell}\n" for n, cell in enumerate(cells))), "x")
    assert read.columns["x"] == [None if n % 9 == 4 else -n - 0.25 for n in range(600)]
    assert f'"{mark}" was read as missing' in read.notices
    assert sum(read.scan.map(lambda chunk: np.isnan(chunk.columns["x"]).sum())) == 67
