"""Least squares for all groups at once, for those where it keeps its digits.

The first pass shares one shift. Where that loses digits, the next passes centre each group on its own
means and fit its residuals. What is still in doubt is left for a fit of its own.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np

from linewise.core.arrays import Array, Floats, Mask
from linewise.data.chunk import Chunk
from linewise.design.screen import Tally
from linewise.estimators.least_squares import LeastSquares
from linewise.estimators.selection import estimator_type
from linewise.passes.dataset import Dataset, either_or_merged, rows_located
from linewise.passes.group_sums import GroupSums
from linewise.passes.partition import Partition
from linewise.passes.rows import Reader, Rows
from linewise.solver.batches import solve_batch
from linewise.solver.double_double import rounded
from linewise.solver.leverage import group_totals
from linewise.solver.moments import accumulate
from linewise.solver.solve import error_growth, fast_precision

MOST_COLUMNS = 30
MOST_ERROR = 1e-12
_PASSES = 3
# One more pass over all the rows costs about as much as a fit of its own for one group per this many rows.
_ROWS_PER_FIT = 50_000
_PIECE_CELLS = 2**20


@dataclass(frozen=True)
class Batched:
    """Per group, along the last axis. Only those that are ``solved`` can be relied on."""

    keys: Array
    solved: Mask
    count: Floats
    estimates: Floats
    unit_variances: Floats
    ss_model: Floats
    ss_residual: Floats
    log_weights: Floats


@dataclass(frozen=True)
class _Guess:
    """What a pass subtracts: ``shifts`` from the head columns, then ``slopes`` times those from the outcome."""

    shifts: Floats
    slopes: Floats | None = None
    keys: Array | None = None


def suits_batches(dataset: Dataset) -> bool:
    """Whether each group's own fit would have the same columns as the whole table's, and classical errors."""
    spec, design = dataset.spec, dataset.reader.design
    plain = estimator_type(spec) is LeastSquares and spec.se in (None, "classical")
    plain = plain and design.weight_kind in (None, "precision")
    narrow = len(design.plan.names) <= MOST_COLUMNS and not design.plan.layout.groups
    return plain and narrow and not (spec.cluster or spec.difference or design.constants)


def fit_batched(dataset: Dataset, partition: Partition) -> tuple[Batched | None, Tally]:
    """Solve every group that has a usable row; None if there is none."""
    layout = dataset.reader.design.plan.layout
    shift = np.zeros(layout.head)
    # A look at the first rows often saves the second pass, but not where they would have to be fetched.
    if not dataset.source.streamed:
        shift = next(dataset.map(lambda rows: accumulate(rows.block.take(slice(1024))).shift), shift)
    guess = _Guess(np.nan_to_num(shift, nan=0.0, posinf=0.0, neginf=0.0)[:, None])
    for _ in range(_PASSES):
        with rows_located(dataset.source):
            sums, tally = dataset.scan.reduce(
                partial(_chunk_sums, dataset.reader, partition, guess),
                lambda a, b: (either_or_merged(GroupSums.merged, a[0], b[0]), a[1].merged(b[1])),
            )
        if sums is None:
            return None, tally
        with np.errstate(all="ignore"):
            batched, guess = _solve(dataset, sums, guess)
        if np.count_nonzero(~batched.solved & (batched.count > len(layout.places))) * _ROWS_PER_FIT <= tally.usable:
            break
    return batched, tally


def _chunk_sums(reader: Reader, partition: Partition, guess: _Guess, chunk: Chunk) -> tuple[GroupSums | None, Tally]:
    usable, _, tally = reader.usable(chunk)
    sums = None
    with np.errstate(all="ignore"):
        for rows in reader.pieces(usable, None, _PIECE_CELLS // reader.design.plan.layout.head):
            sums = either_or_merged(GroupSums.merged, sums, _sums(partition, guess, rows))
    return sums, tally


def _sums(partition: Partition, guess: _Guess, rows: Rows) -> GroupSums:
    """Per group: its rows, the sum of its weights' logarithms, and the upper triangle of its cross-products."""
    block, (keys, codes) = rows.block, partition.codes(rows.chunk)
    own = None if guess.keys is None else np.searchsorted(guess.keys, keys).take(codes)
    columns = [
        rounded(column) - (shifts[0] if own is None else shifts.take(own))
        for column, shifts in zip((*block.dense, block.target), guess.shifts[1:], strict=True)
    ]
    if guess.slopes is not None and own is not None:
        for column, slopes in zip(columns[:-1], guess.slopes[1:], strict=True):
            columns[-1] -= column * slopes.take(own)
    total = group_totals(codes, len(keys))
    count, weights = total(None), block.weights
    weighted = columns if weights is None else [column * weights for column in columns]
    parts = [count, 0 * count, count] if weights is None else [count, total(np.log(weights)), total(weights)]
    parts += map(total, weighted)
    product = np.empty(len(codes))
    parts += (total(np.multiply(a, b, out=product)) for at, a in enumerate(weighted) for b in columns[at:])
    return GroupSums.of(keys, np.column_stack(parts))


def _solve(dataset: Dataset, totals: GroupSums, guess: _Guess) -> tuple[Batched, _Guess]:
    """Each group's solution, judged by the bounds of ``solver.solve``, and a better guess for another pass."""
    keys, sums = totals.combined()
    layout = dataset.reader.design.plan.layout
    count, log_weights, packed = sums[:, 0], sums[:, 1], sums[:, 2:].T
    stored = np.empty((layout.head, layout.head, len(keys)))
    first, second = np.triu_indices(layout.head)
    stored[first, second] = stored[second, first] = packed
    places = layout.with_outcome
    batch = solve_batch(stored[np.ix_(places, places)])
    removed = np.zeros((layout.head - 1, 1)) if guess.slopes is None else guess.slopes
    slopes, shifts, basis = batch.slopes + removed[layout.places], guess.shifts[places], batch.inverse[:-1, :-1]
    norms = np.sqrt(stored[places, places])
    estimates, variances = slopes.copy(), np.square(basis).sum(axis=1)
    inflation = (variances * norms[:-1] ** 2).max(axis=0)
    if layout.intercept:
        estimates[0] += shifts[-1] - (shifts[:-1] * slopes).sum(axis=0)
        variances[0] = np.square(basis[0] - (shifts[:-1, None] * basis).sum(axis=0)).sum(axis=0)
    residual = batch.ss_residual
    cancellation = (np.square(batch.slopes * norms[:-1]).sum(axis=0) + norms[-1] ** 2) / residual
    # Residuals that were worked out row by row lose only the root of what cancels in them.
    subtracted = np.sqrt(np.square(removed[layout.places] * norms[:-1]).sum(axis=0) / residual)
    t_squared = np.maximum((estimates**2 / variances).min(axis=0) * count / residual, 1)
    growth = error_growth(inflation, cancellation, count / t_squared) + subtracted * np.sqrt(inflation)
    noise = layout.rounding[:, None] * np.hypot(norms, shifts * np.sqrt(stored[0, 0]))
    noise[-1] += (np.abs(removed[layout.places]) * noise[:-1]).sum(axis=0)
    clear = np.abs(batch.inverse * noise[:, None]).max(axis=(0, 1)) < 0.01
    solved = clear & (growth * fast_precision(int(count.max())) <= MOST_ERROR) & (count > len(layout.places))
    effects = np.einsum("ijg,jg->ig", batch.factor[:-1, :-1], slopes)[layout.intercept :]
    batched = Batched(keys, solved, count, estimates, variances, np.square(effects).sum(axis=0), residual, log_weights)
    means = stored[0] / stored[0, 0] if layout.intercept else np.zeros_like(stored[0])
    means[0] = 0
    means[-1] += (means[:-1] * removed).sum(axis=0)
    better = layout.stored(np.where(inflation < 1e10, slopes, 0))[: layout.head - 1]
    better[0] = 0
    return batched, _Guess(np.nan_to_num(guess.shifts + means), np.nan_to_num(better), keys)
