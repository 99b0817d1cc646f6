"""Ways to split the fitted rows into those to fit and those to test."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from operator import attrgetter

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
    spec = fit.spec
    score: Callable[[Chunk], Array] = partial(_random_score, seed + 1)
    time = spec.time_column or "time"
    how, units = "rows", fit.solution.count
    if spec.cluster is not None:
        keys = fit.data().reduce(partial(_keys, spec.cluster), GroupSums.merged).combined()[0]
        scores = np.random.default_rng(seed).permutation(len(keys)).astype(np.float64)
        score, how, units = (
            partial(_group_score, spec.cluster, keys, scores),
            f"values of {spec.cluster}",
            len(keys),
        )
        count = count or (units if units <= MOST_SINGLE_GROUPS else None)
    else:
        if spec.time_column is not None:
            score = partial(order_key, spec.time_column, fit.design.info[spec.time_column])
        elif spec.order:
            score = attrgetter("row_numbers")
        scores = score(fit.sample(EXACT_ROWS).rows.chunk)
    forward = spec.cluster is None and spec.order is not None
    count = count or min(units - forward, FORWARD_FOLDS if forward else DEFAULT_FOLDS)
    if holdout is None and count + forward > units:
        raise OptionError(f"{count:,} folds need more than the {units:,} {how} that there are. Ask for fewer.")
    shares = np.arange(1, count + forward) / (count + forward) if holdout is None else np.array([1 - holdout])
    cuts = np.sort(scores)[np.clip(np.rint(shares * len(scores)).astype(np.intp), 1, len(scores) - 1)]
    if holdout is not None:
        description = (
            f"the last {percent(float(np.mean(scores >= cuts[0])), 0)} in {time}"
            if forward
            else f"a random {percent(holdout, 0)} of the {how}"
        )
        return Folds(f"{description}, held out", partial(_assign, score, cuts), range(1, 2))
    if forward:
        description = f"{count} later stretches of {time}, each predicted from all that came before"
    elif spec.cluster is not None:
        description = (
            f"leaving out one {spec.cluster} at a time" if count == units else f"{count} folds, by {spec.cluster}"
        )
    else:
        description = f"{count} folds"
    return Folds(description, partial(_assign, score, cuts), range(forward, count + forward), forward)


def _assign(score: Callable[[Chunk], Array], cuts: Array, chunk: Chunk) -> Ints:
    scores = score(chunk)
    if len(cuts) > 30:
        return np.searchsorted(cuts, scores, side="right")
    # A search of random values mispredicts most of its branches.
    return sum(((scores >= cut).view(np.int8) for cut in cuts), np.zeros(len(scores), dtype=np.int8))


def _random_score(seed: int, chunk: Chunk) -> Array:
    return row_hash(chunk.row_numbers, seed)


def _keys(cluster: str, rows: Rows) -> GroupSums:
    keys = group_codes(rows.chunk.columns[cluster])[0]
    return GroupSums.of(keys, np.zeros(len(keys)))


def _group_score(cluster: str, keys: Array, scores: Floats, chunk: Chunk) -> Array:
    if not len(chunk):
        return scores[:0]
    own, codes = group_codes(chunk.columns[cluster])
    return scores[np.searchsorted(keys, own)].take(codes)
