"""Groups get the same numbers in every chunk, whatever their labels are."""

import json

import numpy as np
import polars as pl
import pytest

from linewise.api.fitting import fit
from linewise.data.chunk import Chunk, Labels
from linewise.passes.group_coding import learn_groups, restored_coding

LABELS = {
    "small": lambda k: k - 7,
    "gaps": lambda k: 3 * k,
    "sparse": lambda k: k * 1_000_003 + 2**55,
    "whole floats": lambda k: k * 1.0,
    "fractions": lambda k: k / 8 - 2,
    "text": lambda k: np.char.add("u", k.astype(str)),
}


@pytest.mark.parametrize("kind", LABELS)
def test_codes_are_the_ranks_of_the_labels_in_any_chunking(kind):
    rng = np.random.default_rng(0)
    a, b = LABELS[kind](rng.integers(0, 300, 900)), rng.integers(0, 3, 900)
    frame = pl.DataFrame({"a": a, "b": b, "y": rng.normal(size=900)})
    dataset = fit("y ~ 1", frame.lazy(), chunk_rows=200)._result.fit.data().with_columns(["a", "b"], ["a", "b"])
    one, crossed = learn_groups(dataset, [("a",), ("a", "b")]).codings
    ranks = np.unique(a, return_inverse=True)[1]
    for coding, expected in ((one, ranks), (crossed, np.unique(ranks * 3 + b, return_inverse=True)[1])):
        for version in (coding, restored_coding(json.loads(json.dumps(coding.saved())))):
            assert np.array_equal(np.concatenate(list(dataset.scan.map(version.codes))), expected)
            assert np.array_equal(version.sizes, np.bincount(expected))
    unknown = Chunk(range(3), {"a": np.array([np.nan, 1e9, 0.3]), "b": np.zeros(3)})
    assert one.codes(unknown).tolist() == crossed.codes(unknown).tolist() == [-1] * 3
    as_text = Labels(np.array([1, 0, -1]), ["other", one.labels()[5]])
    assert one.codes(Chunk(range(3), {"a": as_text})).tolist() == [5, -1, -1]
