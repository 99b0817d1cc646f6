"""One pass over many rows, which keeps runs of neighbouring rows and the most extreme rows of all."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Array, Floats, Ints
from linewise.data.chunk import Chunk, ColumnInfo, concatenate
from linewise.data.sample import row_hash
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.diagnostics.traits import Traits
from linewise.passes.rows import Rows

# The checks read all rows up to this many, and a sample above. A wide model gets fewer, down to the least.
MOST_ROWS, LEAST_ROWS, MOST_CELLS = 20_000, 4_000, 1_000_000
# The sample is made of runs, so that serial correlation and groups show in it.
RUN = 32
# This many rows are kept for their residual, and as many for their leverage.
EXTREMES = 200

# Gives each row number 0 if it is not drawn, and otherwise a tag that differs between neighbouring runs.
_Tags = Callable[[Ints], Array]
# Rows, and in a differenced fit the rows that are subtracted from them.
_Picked = list[Chunk]


class Survey(NamedTuple):
    """``runs`` tags each drawn row with its run. ``totals`` sums the weights and the weighted outcome of all rows."""

    drawn: Rows
    runs: Array
    extremes: Rows | None
    totals: Floats
    info: Mapping[str, ColumnInfo]


class _Part(NamedTuple):
    drawn: list[_Picked]
    tops: list[tuple[Floats, _Picked]]
    totals: Floats


def survey(fit: Fit) -> Survey:
    """The rows that the checks read: the same under any chunking."""
    dataset, count = fit.data(), fit.row_count
    size = min(MOST_ROWS, max(LEAST_ROWS, MOST_CELLS // fit.design.plan.layout.head))
    if count <= size:
        rows = dataset.sample()
        return Survey(rows, np.ones(count, dtype=np.int8), None, _totals(rows), dataset.scan.info)
    tags = _tags(fit, size / count)
    found = fit.reduce(partial(_part, tags, Traits(fit)), _merged)
    drawn, extremes = _joined(found.drawn), _joined([picked for _, picked in found.tops])
    once = np.unique(extremes[0].row_numbers, return_index=True)[1]
    rows, far = (dataset.reader.rows(p[0], p[1] if p[1:] else None) for p in (drawn, _taken(extremes, once)))
    return Survey(rows, tags(rows.chunk.row_numbers), far, found.totals, dataset.scan.info)


def written_out(found: Survey) -> Survey:
    """Rows with frequency weights as a row per person, or per so many people. Such rows have no neighbours."""

    def unweighted(rows: Rows, positions: Ints) -> Rows:
        earlier = rows.earlier and rows.earlier.take(positions)
        block, before = (replace(own.take(positions), weights=None) for own in (rows.block, rows.unswept))
        return Rows(rows.chunk.take(positions), block, earlier, rows.absorption, before)

    weights = found.drawn.block.weights
    assert weights is not None
    share = min(1.0, MOST_ROWS / weights.sum())
    copies = np.diff(np.rint(np.cumsum(weights) * share), prepend=0).astype(np.intp)
    drawn = unweighted(found.drawn, np.repeat(np.arange(len(weights)), copies))
    extremes = found.extremes or (found.drawn if share < 1 else None)
    extremes = extremes and unweighted(extremes, np.arange(len(extremes.chunk)))
    return found._replace(drawn=drawn, runs=np.arange(copies.sum()), extremes=extremes)


def _tags(fit: Fit, share: float) -> _Tags:
    dataset = fit.data()
    if fit.spec.time_column is None or dataset.source.streamed:
        return partial(_run_tags, share, RUN * math.ceil(fit.tally.read / fit.row_count - 0.5))
    # Sorted in memory, neighbours no longer have neighbouring row numbers.
    table, start = np.zeros(fit.tally.read + 1, dtype=np.int8), 0
    for rows in dataset.map(lambda rows: rows.chunk.row_numbers):
        table[rows] = _run_tags(share, RUN, np.arange(start, start + len(rows)))
        start += len(rows)
    return table.take


def _run_tags(share: float, length: int, rows: Ints) -> Array:
    runs = rows // length
    first = int(runs.min())
    met = np.arange(first, int(runs.max()) + 1)
    return np.where(row_hash(met) < share, met % 127 + 1, 0).astype(np.int8).take(runs - first)


def _part(tags: _Tags, traits: Traits, view: FittedRows) -> _Part:
    rows = view.rows
    picked = [rows.chunk] if rows.earlier is None else [rows.chunk, rows.earlier]
    plain = traits.view(rows)
    tops = [_top(scores, picked) for scores in (np.abs(plain.scaled), plain.leverage)]
    return _Part([_taken(picked, np.flatnonzero(tags(rows.chunk.row_numbers)))], tops, _totals(rows))


def _merged(first: _Part, second: _Part) -> _Part:
    pairs = zip(first.tops, second.tops, strict=True)
    tops = [_top(np.concatenate([a[0], b[0]]), _joined([a[1], b[1]])) for a, b in pairs]
    return _Part(first.drawn + [p for p in second.drawn if len(p[0])], tops, first.totals + second.totals)


def _top(scores: Floats, picked: _Picked) -> tuple[Floats, _Picked]:
    """The highest scores with their rows. Dropping their last bits makes ties, which the earlier rows win."""
    coarse, count = np.abs(scores).view(np.int64) >> 28, min(EXTREMES, len(scores))
    high = np.flatnonzero(coarse >= np.partition(coarse, -count)[-count])
    high = high[np.argsort(-coarse[high], kind="stable")[:EXTREMES]]
    return scores[high], _taken(picked, high)


def _totals(rows: Rows) -> Floats:
    y, weights = rows.block.y, rows.block.weights
    return np.array([len(y), y.sum()] if weights is None else [weights.sum(), weights @ y])


def _taken(picked: _Picked, positions: Ints) -> _Picked:
    # The levels of the other rows would, for an identifier, be most of the file.
    return [chunk.take(positions).compacted() for chunk in picked]


def _joined(parts: list[_Picked]) -> _Picked:
    return [concatenate(chunks) for chunks in zip(*parts, strict=True)]
