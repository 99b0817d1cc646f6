import numpy as np
import pytest

import linewise as lw
from linewise.passes.folds import make_folds


def timed(rng, times):
    return {"t": times, "x": rng.normal(size=len(times)), "y": rng.normal(size=len(times))}


@pytest.mark.parametrize(("sizes", "words"), [([20, 20, 20], "2 later stretches"), ([50, 10], "1 later stretch ")])
def test_tied_times_give_fewer_stretches_and_none_empty(rng, sizes, words):
    times = np.repeat(np.arange(len(sizes)), sizes)
    model = lw.fit("y ~ x", timed(rng, times), order="t")
    dataset = model._result.fit.data()
    folds = make_folds(dataset, len(times), None, None, 0)
    assert folds.assign(dataset.sample().chunk).tolist() == times.tolist()
    assert words in str(model.validate())


def test_one_time_leaves_nothing_later_to_predict(rng):
    with pytest.raises(lw.LinewiseError, match="same t"):
        lw.fit("y ~ x", timed(rng, np.ones(30)), order="t").validate()
