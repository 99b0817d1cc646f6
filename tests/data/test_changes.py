"""Data that changes behind a model, and a process that is forked behind polars."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from support import close

import linewise as lw
from linewise.data.audit import checksum

WRAPS = [dict, pl.DataFrame, pa.table, lambda arrays: pd.DataFrame(arrays, copy=False)]
ROWS = 20_000


def swap(values):
    values[[7, 8]] = values[[8, 7]]


def negate(values):
    values[[7, 9]] *= -1


EDITS = [lambda values: values.put(4321, 0.5), swap, negate, np.ndarray.sort]


@pytest.fixture
def arrays():
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=ROWS), rng.uniform(1, 2, ROWS)
    return {"x": x, "w": w, "y": x + rng.normal(size=ROWS), "firm": np.arange(ROWS) % 50}


@pytest.fixture
def large(monkeypatch):
    monkeypatch.setattr("linewise.data.frames.frame_source.MOST_COPIED_CELLS", 0)


@pytest.mark.parametrize("wrap", WRAPS)
def test_a_small_frame_keeps_the_fitted_values(arrays, wrap):
    model = lw.fit("y ~ x", wrap(arrays))
    expected = arrays["y"] - np.polyval(np.polyfit(arrays["x"], arrays["y"], 1), arrays["x"])
    arrays["y"][4321] = 50
    close(model.residuals, expected, rtol=1e-6)
    close(pickle.loads(pickle.dumps(model)).residuals, expected, rtol=1e-6)


@pytest.mark.parametrize("wrap", WRAPS)
@pytest.mark.parametrize("edit", EDITS)
@pytest.mark.parametrize("used_before", [False, True])
def test_any_edit_of_a_large_frame_is_refused(arrays, large, wrap, edit, used_before):
    model = lw.fit("y ~ x", wrap(arrays))
    if used_before:
        model.influence()
    edit(arrays["y"])
    for later in (model.validate, model.check):
        with pytest.raises(lw.LinewiseError, match="y of the data has changed"):
            later()


@pytest.mark.parametrize(
    ("formula", "options", "column"),
    [
        ("y ~ x", {"weights": "w"}, "w"),
        ("y ~ x", {"cluster": "firm"}, "firm"),
        ("y ~ log(w)", {}, "w"),
        ("y ~ log(w)", {}, "y"),
        ("y ~ x", {"se": "hc3"}, "x"),
        ("firm ~ x", {"family": "poisson"}, "x"),
        ("firm ~ x", {"family": "poisson"}, "firm"),
        ("y ~ x", {"difference": True}, "x"),
        ("y ~ x", {"method": "huber"}, "x"),
    ],
)
def test_every_column_of_a_fit_is_guarded(arrays, large, formula, options, column):
    untouched = lw.fit(formula, {name: values.copy() for name, values in arrays.items()}, **options)
    model = lw.fit(formula, arrays, **options)
    swap(arrays[column])
    with pytest.raises(lw.LinewiseError, match="has changed"):
        model.residuals  # noqa: B018
    assert len(pickle.loads(pickle.dumps(untouched)).residuals) >= ROWS - 1


@pytest.mark.parametrize("seed", range(5))
def test_a_checksum_is_the_same_under_any_chunking(seed):
    rng = np.random.default_rng(seed)
    values, cut = rng.normal(size=5000), int(rng.integers(0, 5000))
    assert (checksum(values[:cut], 1) + checksum(values[cut:], 1 + cut)) % 2**64 == checksum(values, 1)
    assert checksum(np.roll(values, 1), 1) != checksum(values, 1)


def test_a_small_file_that_grows_leaves_the_model_as_it_was(saved, tmp_path):
    path = saved(text := "y,x\n1,1\n3,2\n2,3\n5,4\n4,5\n")
    model = lw.fit("y ~ x", path)
    saved(text + "100,6\n")
    close(model.predict({"x": 1})["fit"], 1.4)
    model.save(tmp_path / "model.json")
    assert len(model.influence()) == 5
    model.report(tmp_path / "report.md")
    assert "has changed since the fit" in (tmp_path / "report.md").read_text()


FORK = """
import multiprocessing, linewise
def rows(_):
    return linewise.fit("progression ~ bmi", linewise.example("diabetes")).stats.n
def in_a_fork():
    with multiprocessing.get_context("fork").Pool(1) as pool:
        try:
            print(pool.map_async(rows, [0]).get(60))
        except linewise.LinewiseError as error:
            print(error)
import polars
linewise.fit("y ~ x", {"y": [1, 3, 2], "x": [1, 2, 3]})
in_a_fork()
rows(0)
in_a_fork()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks by default")
def test_a_fork_gives_an_answer_or_says_to_use_spawn():
    before, after = subprocess.run(
        [sys.executable, "-c", FORK], capture_output=True, text=True, check=True
    ).stdout.splitlines()
    assert before == "[442]"
    assert "spawn" in after


def test_where_goes_by_the_fitted_dates(arrays):
    days = np.datetime64("2024-01-01") + (np.arange(ROWS) % 2).astype("m8[D]")
    model = lw.fit("y ~ x", {**arrays, "day": days}, where={"day": "2024-01-02"})
    days[:100] = days[0]
    assert len(model.residuals) == ROWS / 2
