"""Ways to split the fitted rows into those to fit and those to test."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import add, attrgetter
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Array, Floats, Ints, Mask
from linewise.core.errors import DataError, OptionError
from linewise.core.numbers import percent
from linewise.core.spec import FitSpec
from linewise.data.chunk import Chunk
from linewise.data.sample import EXACT_ROWS, row_hash
from linewise.passes.accounting import require_rows
from linewise.passes.dataset import Dataset
from linewise.passes.group_sums import GroupSums, group_codes
from linewise.passes.ordering import order_key
from linewise.passes.rows import Reader

DEFAULT_FOLDS, FORWARD_FOLDS = 10, 5
# Up to this many clusters, the default leaves out one at a time.
MOST_SINGLE_GROUPS = 100
MOST_FOLDS = 1_000


@dataclass(frozen=True)
class Folds:
    """Numbered parts of the rows. Each of ``tested`` is predicted from the others, or only the earlier ones."""

    description: str
    assign: Callable[[Chunk], Ints]
    tested: range
    forward: bool = False

    def training(self, fold: int, chunk: Chunk) -> Mask:
        """The rows to fit when this part is tested."""
        return self.trains(fold, self.assign(chunk))

    def trains(self, fold: int, parts: Ints) -> Mask:
        """Which of some parts are fitted when this one is tested."""
        fitted: Mask = parts < fold if self.forward else parts != fold
        return fitted


def tuning_folds(dataset: Dataset, count: int, forward_count: int, seed: int) -> Folds:
    """At most so many folds, for rows that have not been counted. Random ones take no pass of their own."""
    spec = dataset.spec
    if spec.cluster is None and spec.order is None:
        return Folds(f"{count} folds", partial(_rotated, count, seed + 1), range(count))
    require_rows(tally := dataset.tally(), spec, dataset.scan, dataset.source)
    ranking = _ranking(dataset, tally.usable, seed)
    if ranking.units < 2:
        raise DataError(f"Holding rows out needs at least two {ranking.noun}, and there is one. Give more data.")
    count = min(forward_count, ranking.units - 1) if spec.cluster is None else min(count, ranking.units)
    return _folds(spec, ranking, count, None)


def make_folds(dataset: Dataset, rows: int, count: int | None, holdout: float | None, seed: int) -> Folds:
    """By group where there are clusters, forward where there is an order, and otherwise at random."""
    spec, ranking = dataset.spec, _ranking(dataset, rows, seed)
    if spec.cluster is None and spec.time_column is not None and np.ptp(ranking.sample) == 0:
        raise DataError(f"All fitted rows have the same {spec.time_column}, so none is later. Leave out order.")
    return _folds(spec, ranking, count, holdout)


def _folds(spec: FitSpec, ranking: "_Ranking", count: int | None, holdout: float | None) -> Folds:
    forward = spec.cluster is None and spec.order is not None
    time = spec.time_column or "time"
    if holdout is not None:
        cuts = ranking.cuts(np.array([1 - holdout]))
        if forward:
            held_out = f"the last {percent(float(np.mean(ranking.sample >= cuts[0])), 0)} in {time}"
        else:
            held_out = f"a random {percent(holdout, 0)} of the {ranking.noun}"
        return Folds(f"{held_out}, held out", partial(_assign, ranking.key, cuts), range(1, 2))
    # Going forward, the first part is only ever fitted.
    first_tested = 1 if forward else 0
    if count is None and spec.cluster is not None and ranking.units <= MOST_SINGLE_GROUPS:
        count = ranking.units
    count = count or min(ranking.units - first_tested, FORWARD_FOLDS if forward else DEFAULT_FOLDS)
    parts = count + first_tested
    if parts > ranking.units:
        raise OptionError(
            f"{count:,} folds need more than the {ranking.units:,} {ranking.noun} that there are. Ask for fewer."
        )
    cuts = ranking.cuts(np.arange(1, parts) / parts)
    if forward and len(cuts) == 1:
        description = f"1 later stretch of {time}, predicted from all that came before"
    elif forward:
        description = f"{len(cuts)} later stretches of {time}, each predicted from all that came before"
    elif spec.cluster is None:
        description = f"{count} folds"
    elif count == ranking.units:
        description = f"leaving out one {spec.cluster} at a time"
    else:
        description = f"{count} folds, by {spec.cluster}"
    return Folds(description, partial(_assign, ranking.key, cuts), range(first_tested, len(cuts) + 1), forward)


class _Ranking(NamedTuple):
    """The order in which ``units`` rows or clusters are dealt out: each row's ``key``, and a ``sample`` of the keys."""

    key: Callable[[Chunk], Array]
    sample: Array
    units: int
    noun: str

    def cuts(self, shares: Floats) -> Array:
        """The keys below which these shares of the units lie. Ties give fewer cuts, so that no part is empty."""
        keys = np.sort(self.sample)
        places = np.rint(shares * len(keys)).astype(np.intp)
        above_least = keys.searchsorted(keys[0], side="right")
        return np.unique(keys[np.clip(places, above_least, len(keys) - 1)])


def _ranking(dataset: Dataset, rows: int, seed: int) -> _Ranking:
    spec, reader = dataset.spec, dataset.reader
    if spec.cluster is not None:
        keys = dataset.reduce_chunks(partial(_keys, reader, spec.cluster), GroupSums.merged).combined()[0]
        ranks = np.random.default_rng(seed).permutation(len(keys)).astype(np.float64)
        return _Ranking(
            partial(_cluster_rank, spec.cluster, keys, ranks), ranks, len(keys), f"values of {spec.cluster}"
        )
    key: Callable[[Chunk], Array]
    if spec.time_column is not None:
        key = partial(order_key, spec.time_column, reader.design.info[spec.time_column])
    elif spec.order:
        key = attrgetter("row_numbers")
    else:
        key = partial(_random_key, seed + 1)
    sample = np.concatenate(dataset.reduce_chunks(partial(_sampled_keys, reader, key, EXACT_ROWS / rows), add))
    return _Ranking(key, sample, len(sample) if rows <= EXACT_ROWS else rows, "rows")


def _sampled_keys(reader: Reader, key: Callable[[Chunk], Array], share: float, chunk: Chunk) -> list[Array] | None:
    chunk = reader.usable(chunk)[0]
    return [key(chunk)[row_hash(chunk.row_numbers) < share]] if len(chunk) else None


def _rotated(count: int, seed: int, chunk: Chunk) -> Ints:
    """Each run of ``count`` rows gives one to every fold, from a random start, so the folds are of one size."""
    rows = chunk.row_numbers - 1
    folds: Ints = (rows + (row_hash(rows // count, seed) * count).astype(np.intp)) % count
    return folds


def _assign(key: Callable[[Chunk], Array], cuts: Array, chunk: Chunk) -> Ints:
    ranks = key(chunk)
    if len(cuts) > 30:
        return np.searchsorted(cuts, ranks, side="right")
    # A search of random values mispredicts most of its branches.
    return sum(((ranks >= cut).view(np.int8) for cut in cuts), np.zeros(len(ranks), dtype=np.int8))


def _random_key(seed: int, chunk: Chunk) -> Array:
    return row_hash(chunk.row_numbers, seed)


def _keys(reader: Reader, cluster: str, chunk: Chunk) -> GroupSums | None:
    if not len(chunk := reader.usable(chunk)[0]):
        return None
    keys = group_codes(chunk.columns[cluster])[0]
    return GroupSums.of(keys, np.zeros(len(keys)))


def _cluster_rank(cluster: str, keys: Array, ranks: Floats, chunk: Chunk) -> Array:
    if not len(chunk):
        return ranks[:0]
    own, codes = group_codes(chunk.columns[cluster])
    return ranks[np.searchsorted(keys, own)].take(codes)
