"""Leave out the groups that their own effects would fit exactly: those of one row, and those with no counts.

They tell nothing about the slopes, and would swell the numbers of rows and clusters (Correia 2015).
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.data.chunk import Chunk
from linewise.passes.absorption import Absorption
from linewise.passes.dataset import Dataset
from linewise.passes.group_coding import GroupCoding
from linewise.passes.rows import Reader
from linewise.solver.binned import BinSums

# The sums for each group: its rows, the observations that they stand for, those not zero, and each factor's codes.
_ROWS, _OBSERVATIONS, _NONZERO, _CODES = range(4)


class Informative(NamedTuple):
    """The groups that remain, or None if none does, and how many rows were left out for either reason."""

    absorption: Absorption | None
    singletons: int
    without_counts: int


def informative_groups(dataset: Dataset, codings: Sequence[GroupCoding], counts: bool) -> Informative:
    """Leave out groups until each that remains has several observations and, if the outcome is ``counts``, a count."""
    absorption, singletons, without_counts = Absorption(tuple(codings)), 0, 0
    remaining = int(codings[0].sizes.sum())
    settled = not counts and all(coding.sizes.min() > 1 for coding in codings)
    while not settled:
        reader = replace(dataset.reader, absorption=absorption)
        parts = replace(dataset, reader=reader).reduce_chunks(partial(_chunk_sums, reader), _merged)
        if not parts:
            return Informative(None, singletons, without_counts + remaining)
        sums = [part.total() for part in parts]
        lost = remaining - int(sums[0][:, _ROWS].sum())
        without_counts, remaining = without_counts + lost, remaining - lost
        if not (counts and _has_empty(sums)):
            peeled = _peel(sums)
            singletons, remaining = singletons + peeled, remaining - peeled
            settled = not (counts and _has_empty(sums))
        sizes = [(own[:, _ROWS] * (own[:, _NONZERO] > 0 if counts else 1)).astype(np.int64) for own in sums]
        if not sizes[0].any():
            return Informative(None, singletons, without_counts + remaining)
        narrowed = tuple(coding.narrowed(own) for coding, own in zip(absorption.codings, sizes, strict=True))
        absorption = Absorption(narrowed, narrows=not settled or singletons + without_counts > 0)
    return Informative(absorption, singletons, without_counts)


def _has_empty(sums: Sequence[Floats]) -> bool:
    return any(((own[:, _NONZERO] == 0) & (own[:, _ROWS] > 0)).any() for own in sums)


def _peel(sums: Sequence[Floats]) -> int:
    """Subtract the rows that stand alone in a group, and then those that this leaves alone; give their number.

    The sums of a group of one row are that row, with its codes under the other factors. So no pass is needed.
    """
    peeled, suspects = 0, [np.flatnonzero(own[:, _OBSERVATIONS] == 1) for own in sums]
    while any(map(len, suspects)):
        for factor, own in enumerate(sums):
            groups = np.unique(suspects[factor])
            rows, suspects[factor] = own[groups[own[groups, _OBSERVATIONS] == 1]], groups[:0]
            peeled += len(rows)
            for other, codes in enumerate(rows[:, _CODES:].T.astype(np.intp)):
                np.subtract.at(sums[other], codes, rows)
                suspects[other] = np.append(suspects[other], codes)
    return peeled


def _chunk_sums(reader: Reader, chunk: Chunk) -> list[BinSums]:
    chunk = reader.usable(chunk)[0]
    if not len(chunk):
        return []
    assert reader.absorption is not None
    with np.errstate(all="ignore"):
        block, codes = reader.design.with_terms(()).block(chunk), reader.absorption.codes(chunk)
    ones = np.ones(len(chunk))
    observations = block.weights if reader.design.weight_kind == "frequency" and block.weights is not None else ones
    values = np.column_stack([ones, observations, block.y != 0, *codes])
    return [BinSums.of(coding.count, own, values) for coding, own in zip(reader.absorption.codings, codes, strict=True)]


def _merged(first: list[BinSums], second: list[BinSums]) -> list[BinSums]:
    return list(map(BinSums.merged, first, second)) if first and second else first or second
