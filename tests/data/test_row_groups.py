"""A Parquet file gives the same cells by row groups and, where those are large, by pages."""

import datetime
import decimal

import pandas as pd
import polars as pl
import pytest
from polars.testing import assert_series_equal

from linewise.core.read_options import ReadOptions
from linewise.data.data_file import DataFile
from linewise.data.readers import arrow
from linewise.data.readers.files import Request

CELLS = {
    "x": [1.5, None, 3.0],
    "a.b": [1, 2, None],
    "^w.*$": ["b", None, "a"],
    "flag": [True, None, False],
    "day": [datetime.date(2020, 1, 1), None, datetime.date(1900, 5, 5)],
    "time": [datetime.datetime(2020, 1, 1, 5, tzinfo=datetime.UTC), None, None],
    "gap": [datetime.timedelta(1), None, datetime.timedelta(2)],
    "money": [decimal.Decimal("1.25"), None, decimal.Decimal("3.50")],
    "nothing": [None, None, None],
}


def by_pandas(path):
    factors = {"f": pd.Categorical(["z", None, "a"], ["z", "a", "m"]), "n": pd.Categorical([3, None, 1])}
    others = {"span": pd.interval_range(0, 3), "month": pd.period_range("2020-01", periods=3, freq="M")}
    pd.DataFrame({**CELLS, **factors, **others}).to_parquet(path)


def by_polars(path):
    factors = {"f": pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "a", "m"]))}
    pl.DataFrame({**CELLS, **factors, "c": pl.Series(["z", None, "a"], dtype=pl.Categorical)}).write_parquet(path)


@pytest.mark.parametrize("write", [by_pandas, by_polars])
@pytest.mark.parametrize("paged", [False, True])
def test_groups_and_pages_give_the_cells_that_polars_gives(write, paged, tmp_path, monkeypatch):
    write(path := tmp_path / "table.parquet")
    if paged:
        monkeypatch.setattr(arrow, "MOST_GROUP_CELLS", 0)
        monkeypatch.delattr(arrow.pq.ParquetFile, "read_row_group")
    table = arrow.read(Request(DataFile(path, path.name), ReadOptions(), (), held=False))
    expected = pl.read_parquet(path).to_dict()
    expected["f"] = pl.Series(["z", None, "a"], dtype=pl.Enum(["z", "a", "m"]))
    expected["n"] = pl.Series(["3", None, "1"], dtype=pl.Enum(["1", "3"]))
    places = range(len(table.columns))[::-1]
    (piece,) = table.pieces(places, {})
    for place, *found in zip(places, piece.columns, table.head(places), strict=True):
        for column in found:
            assert column.dtype == table.dtype(place)
            assert_series_equal(column, expected[table.columns[place]], check_names=False)
