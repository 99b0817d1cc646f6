"""Ways to split the fitted rows into those to fit and those to test."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Array, Floats, Ints, Mask
from linewise.core.errors import OptionError
from linewise.core.numbers import percent
from linewise.data.chunk import Chunk
from linewise.data.sample import EXACT_ROWS, row_hash
from linewise.estimators.fit import Fit
from linewise.passes.group_sums import GroupSums, group_codes
from linewise.passes.ordering import order_key
from linewise.passes.rows import Rows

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
        rows: Mask = self.assign(chunk) < fold if self.forward else self.assign(chunk) != fold
        return rows


def make_folds(fit: Fit, count: int | None, holdout: float | None, seed: int) -> Folds:
    """By group where there are clusters, forward where there is an order, and otherwise at random."""
    spec, ranking = fit.spec, _ranking(fit, seed)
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
    if forward:
        description = f"{count} later stretches of {time}, each predicted from all that came before"
    elif spec.cluster is None:
        description = f"{count} folds"
    elif count == ranking.units:
        description = f"leaving out one {spec.cluster} at a time"
    else:
        description = f"{count} folds, by {spec.cluster}"
    assign = partial(_assign, ranking.key, ranking.cuts(np.arange(1, parts) / parts))
    return Folds(description, assign, range(first_tested, parts), forward)


class _Ranking(NamedTuple):
    """The order in which ``units`` rows or clusters are dealt out: each row's ``key``, and a ``sample`` of the keys."""

    key: Callable[[Chunk], Array]
    sample: Array
    units: int
    noun: str

    def cuts(self, shares: Floats) -> Array:
        """The keys below which these shares of the units lie."""
        places = np.rint(shares * len(self.sample)).astype(np.intp)
        cuts: Array = np.sort(self.sample)[np.clip(places, 1, len(self.sample) - 1)]
        return cuts


def _ranking(fit: Fit, seed: int) -> _Ranking:
    spec = fit.spec
    if spec.cluster is not None:
        keys = fit.data().reduce(partial(_keys, spec.cluster), GroupSums.merged).combined()[0]
        ranks = np.random.default_rng(seed).permutation(len(keys)).astype(np.float64)
        return _Ranking(
            partial(_cluster_rank, spec.cluster, keys, ranks), ranks, len(keys), f"values of {spec.cluster}"
        )
    key: Callable[[Chunk], Array]
    if spec.time_column is not None:
        key = partial(order_key, spec.time_column, fit.design.info[spec.time_column])
    elif spec.order:
        key = attrgetter("row_numbers")
    else:
        key = partial(_random_key, seed + 1)
    return _Ranking(key, key(fit.sample(EXACT_ROWS).rows.chunk), fit.row_count, "rows")


def _assign(key: Callable[[Chunk], Array], cuts: Array, chunk: Chunk) -> Ints:
    ranks = key(chunk)
    if len(cuts) > 30:
        return np.searchsorted(cuts, ranks, side="right")
    # A search of random values mispredicts most of its branches.
    return sum(((ranks >= cut).view(np.int8) for cut in cuts), np.zeros(len(ranks), dtype=np.int8))


def _random_key(seed: int, chunk: Chunk) -> Array:
    return row_hash(chunk.row_numbers, seed)


def _keys(cluster: str, rows: Rows) -> GroupSums:
    keys = group_codes(rows.chunk.columns[cluster])[0]
    return GroupSums.of(keys, np.zeros(len(keys)))


def _cluster_rank(cluster: str, keys: Array, ranks: Floats, chunk: Chunk) -> Array:
    if not len(chunk):
        return ranks[:0]
    own, codes = group_codes(chunk.columns[cluster])
    return ranks[np.searchsorted(keys, own)].take(codes)
