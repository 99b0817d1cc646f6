"""Faults that only a whole column shows."""

import numpy as np
import polars as pl
import pytest

import linewise as lw
from linewise import LinewiseError, fit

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


def test_codes_are_not_sought_in_labels(saved, load):
    assert load(saved(table([1, 2, 999])), "x", labels="x").columns["x"] == [1, 2, 999]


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
    monkeypatch.setattr("linewise.data.cells.judging.MOST_DISTINCT", 50)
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


def test_an_experiment_may_end_on_its_centre_point(saved, load):
    assert len(load(saved("temp,y\n165,39.3\n180,40.9\n165,40.0\n180,41.4\n172.5,40.4\n")).rows) == 5


TWELVE = "".join(f"{k},{k + 1},{2.05 * k + k % 3:.2f}\n" for k in range(12))


def test_unmarked_summaries_below_a_gap_are_left_out(saved, load):
    path = saved(f"id,x,y\n{TWELVE},,\n,6.5,12.275\n,3.61,7.6\n")
    assert len(load(path, "x y").rows) == 12
    assert "sums or means" in load(path, "x y").notices
    assert len(load(path, "x y", keep="12.275").rows) == 14


@pytest.mark.parametrize(
    "text", [f"id,x,y\nAll regions,78,147.3\n{TWELVE}", f"id,x,y\n{TWELVE}n,12,12\n"], ids=["first", "count"]
)
def test_a_total_above_the_rows_or_a_count_below_them_stops_the_run(saved, load, text):
    with pytest.raises(LinewiseError, match="row of totals") as refusal:
        load(saved(text), "x y")
    assert fit("y ~ x", saved(text), **refusal.value.ways[0].options).stats.n == 12


@pytest.mark.parametrize("code", ["31/12/9999", "01/01/1900"])
def test_a_date_that_stands_for_missing_stops_the_run(saved, code):
    path = saved("y,day\n" + "".join(f"{k % 5},{k + 10}/01/2024\n" for k in range(12)) + f"3,{code}\n2,25/01/2024\n")
    with pytest.raises(LinewiseError, match="line 14") as refusal:
        fit("y ~ day", path)
    assert [fit("y ~ day", path, **way.options).stats.n for way in refusal.value.ways] == [13, 14]


def test_figures_that_become_categories_are_noticed(saved, load):
    assert "read as categories" in load(saved("y,t\n1,20°C\n2,21°C\n3,22°C\n5,20°C\n"), "t").notices
    assert not load(saved("y,t\n1,1st\n2,2nd\n3,3rd\n5,1st\n"), "t").notices


@pytest.mark.parametrize("rows", [30, 20_000])
@pytest.mark.parametrize("form", ["frame", "large frame", "parquet", "csv"])
def test_a_row_of_totals_is_left_out_in_one_step_from_any_table(tmp_path, monkeypatch, rows, form):
    x, y = np.random.default_rng(0).integers(10, 90, (2, rows))
    data = pl.DataFrame({"x": [*x, x.sum()], "y": [*y, y.sum()]})
    if form == "large frame":
        monkeypatch.setattr("linewise.data.frames.frame_source.MOST_COPIED_CELLS", 0)
    elif form != "frame":
        getattr(data, f"write_{form}")(tmp_path / "data")
        data = tmp_path / "data"
    with pytest.raises(LinewiseError, match="row of totals") as refusal:
        lw.fit("y ~ x", data)
    leave_out, keep = refusal.value.ways
    assert lw.fit("y ~ x", data, **leave_out.options).coefficients["estimate"][1] == pytest.approx(
        np.polyfit(x, y, 1)[0]
    )
    assert lw.fit("y ~ x", data, **keep.options).stats.n == rows + 1


@pytest.mark.parametrize("label", ["Zwischensumme", "Nord gesamt", "Итого", "小計"])
def test_subtotals_in_other_languages(saved, load, label):
    groups = AGES[:100], AGES[100:]
    path = saved("y,g\n" + "".join("".join(f"{age},a\n" for age in ages) + f"{sum(ages)},{label}\n" for ages in groups))
    with pytest.raises(LinewiseError, match=label) as refusal:
        load(path, "y")
    assert load(path, "y", **refusal.value.ways[0].options).columns["y"] == AGES


@pytest.mark.parametrize("gap", ["", "\n"])
def test_tiny_numbers_are_no_sums_or_means(saved, load, gap):
    rows = [f"{1.237 + n % 7:.3f}e-09,{2.519 + n % 5:.3f}e-09\n" for n in range(20)]
    read = load(saved("".join(["x,y\n", *rows[:16], gap, *rows[16:]])), "x y")
    assert len(read.rows) == 20
    assert not read.notices


def test_a_total_with_an_exponent_is_held_to_its_own_digits(saved, load):
    # The sum is 12,345,678 * 210 = 2.5926e9.
    rows = "".join(f"r{n},{12_345_678 * n}\n" for n in range(1, 21))
    assert len(load(saved(f"g,x\n{rows}Total,2.593E+09\n"), "x").rows) == 20
    with pytest.raises(LinewiseError, match="not the sums"):
        load(saved(f"g,x\n{rows}Total,2.693E+09\n"), "x")
