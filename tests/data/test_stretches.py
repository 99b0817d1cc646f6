"""A long frame of plain numbers is summed in one stretch for each core."""

import numpy as np
import pandas as pd
import pytest
from support import close

import linewise as lw
from linewise.passes import normal_equations

ROWS = 30_011


@pytest.fixture(autouse=True)
def stretches(monkeypatch):
    """The length of each stretch that was summed, where a few thousand rows count as long."""
    monkeypatch.setattr("linewise.data.frames.frame_source.MOST_COPIED_CELLS", 0)
    monkeypatch.setattr("linewise.data.frames.scan.MOST_CHUNK_ROWS", 2000)
    monkeypatch.setattr("linewise.data.frames.scan.WORKERS", 2)
    monkeypatch.setattr("linewise.solver.moments.BUFFER_CELLS", 2**14)
    lengths, summed = [], normal_equations._stored_sums

    def counted(reader, problem, chunk):
        lengths.append(len(chunk))
        return summed(reader, problem, chunk)

    monkeypatch.setattr(normal_equations, "_stored_sums", counted)
    return lengths


def table(predictors):
    rng = np.random.default_rng(predictors)
    x = rng.normal(size=(predictors, ROWS))
    x[0] = np.sort(x[0]) + 1000
    return {"y": x.sum(axis=0) + rng.normal(size=ROWS), **{f"x{at}": column for at, column in enumerate(x)}}


def slopes(arrays, rows=slice(None)):
    y, *x = (column[rows] - column[rows].mean() for column in arrays.values())
    return np.linalg.lstsq(np.transpose(x), y)[0]


@pytest.mark.parametrize("predictors", [1, 5, 10, 30])
def test_stretches_give_the_least_squares_answer(stretches, predictors):
    arrays = table(predictors)
    model = lw.fit("y ~ .", arrays)
    assert sorted(stretches) == [15_005, 15_006]
    assert model.stats.n == ROWS
    close(model.coefficients["estimate"][1:], slopes(arrays), 1e-11)


@pytest.mark.parametrize("row", [0, 20_000, ROWS - 1])
def test_a_missing_value_is_dropped_and_a_code_or_a_later_edit_is_found(row):
    arrays = table(2)
    model = lw.fit("y ~ .", arrays)
    arrays["x1"][row] = np.nan
    with pytest.raises(lw.DataError, match="has changed"):
        model.influence()
    close(lw.fit("y ~ .", arrays).coefficients["estimate"][1:], slopes(arrays, np.arange(ROWS) != row), 1e-11)
    arrays["x1"][row] = -999
    with pytest.raises(lw.DataError, match=f"x1 holds -999 in 1 row, first in row {row + 1},"):
        lw.fit("y ~ .", arrays)


@pytest.mark.parametrize("options", [{"exclude": 5}, {"where": "x1 > -1"}, {"missing": -999}, {"difference": True}])
def test_what_would_copy_a_stretch_keeps_to_chunks(stretches, options):
    lw.fit("y ~ .", table(2), **options)
    assert not stretches


def test_chunk_rows_holds_for_stretches_too(stretches):
    lw.fit("y ~ .", table(2), chunk_rows=1000)
    assert max(stretches) == 1000


def test_coefficients_are_the_frame_that_pandas_itself_would_make():
    frame = lw.fit("y ~ x0", pd.DataFrame(table(1))).coefficients
    pd.testing.assert_frame_equal(frame, pd.DataFrame({name: frame[name].tolist() for name in frame}))
