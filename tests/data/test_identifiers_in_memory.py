"""Text with very many levels is sliced, compacted and joined in several ways, which must all keep each row's text."""

import numpy as np
import polars as pl
import pytest

from linewise.core.read_options import ReadOptions
from linewise.data.chunk import Labels, joined
from linewise.data.frames import column


def texts(labels):
    return [labels.levels[code] if code >= 0 else None for code in labels.codes]


@pytest.mark.parametrize("rows", [0, 5, 3_000])
def test_compacted_and_joined_labels_keep_their_texts(rng, rows):
    levels = [f"person {at}" for at in range(5_000)]
    parts = [Labels(np.append(rng.integers(0, 5_000, rows), gaps).astype(np.int32), levels) for gaps in ([], [-1])]
    for part in parts:
        assert texts(part.compacted()) == texts(part) and set(part.compacted().levels) == set(texts(part)) - {None}
    assert texts(joined(parts)) == texts(parts[0]) + texts(parts[1])
    assert len(joined(parts).levels) <= 2 * rows


def test_many_words_are_read_again_in_longer_slices(rng, monkeypatch):
    monkeypatch.setattr(column, "TEXT_ROWS", 25_000)
    monkeypatch.setattr(column, "IDENTIFIER_ROWS", 60_000)
    words = "person " + pl.Series(rng.integers(0, 90_000, 130_000)).cast(str)
    read = column.FrameColumn("who", words, False, ReadOptions(), False)
    assert texts(read.read(slice(None))) == words.to_list()
