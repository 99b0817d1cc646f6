"""Faults that only a whole column shows."""

import polars as pl
import pytest

from linewise import LinewiseError

pytestmark = pytest.mark.usefixtures("either_way")

AGES = [18 + 7 * n % 60 for n in range(300)]


def table(values):
    return "x,g\n" + "".join(f"{value},a\n" for value in values)


@pytest.mark.parametrize("chunk_rows", [None, 7])
@pytest.mark.parametrize("code", [-999, -99, 999, 9999, 999.9])
def test_a_code_stops_the_run_with_both_ways_on(saved, load, code, chunk_rows):
    values = [*AGES[:200], code, *AGES[200:], code]
    path = saved(table(values))
    with pytest.raises(LinewiseError, match=rf"x holds {code} in 2 rows, first in row 201 \(line 202\)") as refusal:
        load(path, "x", chunk_rows=chunk_rows)
    declare, keep = refusal.value.ways
    assert load(path, "x", **declare.options).columns["x"] == [None if v == code else v for v in values]
    assert load(path, "x", **keep.options).columns["x"] == values


def test_map_audits_as_reduce_does(saved, load):
    source = load(saved(table([*AGES, -999, *AGES])), "g").source
    with pytest.raises(LinewiseError, match="-999"):
        list(source.scan(["x"]).map(len))


def test_several_codes_are_named_together(saved, load):
    with pytest.raises(LinewiseError, match="98 and 99"):
        load(saved(table([1, 2, 98, 3, 4, 5, 99])), "x")


@pytest.mark.parametrize("dtype", [pl.Float32, pl.Float64])
def test_codes_in_parquet(tmp_path, load, dtype):
    pl.DataFrame({"x": [1, 2, 999.9, 3]}, {"x": dtype}, strict=False).write_parquet(path := tmp_path / "d.parquet")
    with pytest.raises(LinewiseError, match=r"999\.9 in 1 row, first in row 3") as refusal:
        load(path)
    assert load(path, **refusal.value.ways[0].options).columns["x"] == [1, 2, None, 3]


@pytest.mark.parametrize(
    "values",
    [
        range(1, 1000),
        range(990, 1000),
        range(-999, 50),
        [*AGES, 99],
        [997, 998, 999],
        [4.99, 19.99, 99.99],
        [120, 480, 760, 999],
        [1, 1, 2, 4, 8],
    ],
)
def test_no_false_alarm(saved, load, values):
    assert load(saved(table(values)), "x").columns["x"] == list(values)


def test_codes_are_not_sought_in_labels_or_frames(saved, load):
    assert load(saved(table([1, 2, 999])), "x", labels="x").columns["x"] == [1, 2, 999]
    assert load(pl.LazyFrame({"x": [1, 2, 999]})).columns["x"] == [1, 2, 999]


def test_a_total_that_does_not_add_up_stops_the_run(saved, load):
    path = saved(table(AGES) + "70,Total\n")
    with pytest.raises(LinewiseError, match='line 302 is marked "Total"') as refusal:
        load(path, "x")
    leave_out, keep = refusal.value.ways
    assert load(path, "x", **leave_out.options).columns["x"] == AGES
    assert load(path, "x", **keep.options).columns["x"] == [*AGES, 70]


@pytest.mark.parametrize("chunk_rows", [None, 1])
def test_a_total_without_a_label_stops_the_run(saved, load, chunk_rows):
    path = saved(table(AGES) + f"{sum(AGES)},\n")
    with pytest.raises(LinewiseError, match=r"line 302.*sum of the rows above") as refusal:
        load(path, "x", chunk_rows=chunk_rows)
    assert load(path, "x", **refusal.value.ways[0].options).columns["x"] == [*AGES, None]


def test_subtotals_stop_the_run(saved, load):
    path = saved(
        table(AGES[:100]) + f"{sum(AGES[:100])},Subtotal\n" + table(AGES[100:])[4:] + f"{sum(AGES[100:])},Subtotal\n"
    )
    with pytest.raises(LinewiseError, match='marked "Subtotal"') as refusal:
        load(path, "x")
    assert load(path, "x", **refusal.value.ways[0].options).columns["x"] == AGES


def test_a_category_called_total_is_data(saved, load):
    assert len(load(saved("y,surgery\n" + "5,Partial\n7,Partial\n3,Total\n" * 30), "y").rows) == 90


def test_what_the_last_rows_show_decides_for_the_first(saved, load):
    text = "d,g\n" + "01/02/2024,male\n" * 100 + "01/02/2024,Male\n" * 200 + "13/02/2024,Other\n"
    read = load(saved(text))
    assert read.columns["g"] == ["Male"] * 300 + ["Other"]
    assert read.columns["d"][-1] - read.columns["d"][0] == 12


def test_timestamps_show_their_order_after_many_distinct_ones(saved, load, monkeypatch):
    monkeypatch.setattr("linewise.sources.tables.census.MOST_DISTINCT", 50)
    stamps = [f"01/{day:02}/1970 10:{minute:02},a\n" for day in (1, 2, 13) for minute in range(60)]
    assert int(load(saved("t,g\n" + "".join(stamps)), "t").columns["t"][60]) == 1
    with pytest.raises(LinewiseError, match=r"row 61 .*dates="):
        load(saved("t,g\n" + "".join(stamps[:120])), "t")


def test_a_doubtful_comma_after_many_whole_numbers(saved, load):
    with pytest.raises(LinewiseError, match=r"row 301 .*decimal mark or a thousands mark"):
        load(saved("x;z\n" + "5;1\n" * 300 + "1,234;1\n"), "x")


def test_a_row_of_means_without_a_label_stops_the_run(saved, load):
    rows = "".join(f"{age},{age % 7}\n" for age in AGES[:37])
    means = f"{sum(AGES[:37]) / 37:.2f},{sum(age % 7 for age in AGES[:37]) / 37:.3f}\n"
    with pytest.raises(LinewiseError, match=r"line 39.*mean of the rows above"):
        load(saved("x,y\n" + rows + means))
    assert len(load(saved("x,y\n1,10\n3,30\n1,12\n3,28\n2,20\n")).rows) == 5
