"""Dask frames and files on a cluster of real worker processes."""

import os
import pickle

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from distributed import Client, LocalCluster

import linewise as lw
from linewise.data import progress


@pytest.fixture(scope="module")
def address():
    with LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster:
        yield cluster.scheduler_address


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(1)
    seconds = np.arange(600)
    return pd.DataFrame(
        {
            "y": np.where(seconds == 17, np.nan, 0.01 * seconds + rng.normal(size=600)),
            "t": pd.Timestamp("2024-01-01") + pd.to_timedelta(seconds, "h"),
            "g": ["a", "b"] * 290 + ["late"] * 20,
            "w": rng.uniform(1, 2, 600),
        }
    )


@pytest.fixture(scope="module")
def expected(frame):
    days = (frame.t - pd.Timestamp(0)) / pd.Timedelta(days=1)
    kept = frame.assign(t=days - days.mean()).drop(index=449)
    fitted = smf.wls("y ~ t + g", kept, weights=kept.w).fit()
    return pytest.approx(fitted.params[["t", "g[T.b]", "g[T.late]"]].tolist(), rel=1e-9)


def slopes(data, **options):
    return list(lw.fit("y ~ t + g", data, weights="w", exclude=[450], **options).coefficients["estimate"])[1:]


def with_empty_partitions(frame):
    parts = [frame[:0], frame[:200], frame[:0], *(frame[start : start + 100] for start in range(200, 600, 100))]
    return dd.from_map(lambda part: part, parts, meta=frame[:0])


def test_a_dask_frame_runs_on_the_users_client(address, frame, expected, load):
    data, fractions = with_empty_partitions(frame), []
    with Client(address), progress.listening(fractions.append):
        assert slopes(data) == expected
        scan = load(data, "y").scan
        assert os.getpid() not in scan.reduce(lambda chunk: {os.getpid()}, set.union)
        assert [row for rows in scan.map(lambda chunk: chunk.rows) for row in rows] == list(range(1, 601))
    assert any(0 < fraction < 1 for fraction in fractions)


def test_a_dask_frame_without_a_client(frame, expected, tmp_path, load):
    dd.from_pandas(frame.astype({"g": "category"}), npartitions=5).to_parquet(tmp_path)
    data = dd.read_parquet(tmp_path)
    assert slopes(data) == expected
    assert sum(pickle.loads(pickle.dumps(load(data, "g").scan)).map(len)) == 600


def test_files_are_spread_and_merged_as_a_tree(address, frame, expected, tmp_path, load):
    for part in range(12):
        frame[50 * part : 50 * part + 50].to_csv(tmp_path / f"{part}.csv", index=False)
    assert slopes(tmp_path / "*.csv", scheduler=address) == expected
    read = load(tmp_path / "*.csv", "y", scheduler=address)
    assert read.rows == list(range(1, 601))
    # Merged one by one, the 12 files would be 11 merges deep.
    assert read.scan.reduce(lambda chunk: 0, lambda a, b: max(a, b) + 1) < 8


@pytest.mark.parametrize(("cell", "words"), [("oops", '"oops"'), ("-999", "-999")])
def test_faults_on_workers_are_named_by_file_and_line(address, saved, load, cell, words):
    paths = [saved("x,z\n1,0\n2,0\n3,0\n", "a.csv"), saved(f"x,z\n4,0\n{cell},0\n", "b.csv")]
    with pytest.raises(lw.LinewiseError, match=r"row 5 \(line 3 of b\.csv\)") as refusal:
        load(paths, "x", scheduler=address)
    assert words in str(refusal.value)


def test_a_scheduler_is_not_for_a_frame_in_memory(address, frame, load):
    with pytest.raises(lw.LinewiseError, match="scheduler"):
        load(frame, scheduler=address)
