"""Folds that keep a mixed model's groups whole."""

from functools import partial

import numpy as np

from linewise.core.arrays import Ints
from linewise.core.errors import DataError, OptionError
from linewise.core.numbers import percent
from linewise.data.chunk import Chunk
from linewise.estimators.mixed.effects import RandomEffects
from linewise.passes.folds import DEFAULT_FOLDS, Folds
from linewise.passes.group_coding import GroupCoding

# Up to this many groups, the default leaves out one at a time.
_MOST_SINGLE_GROUPS = 30
# A refit needs two groups.
_LEAST_GROUPS = 3


def group_folds(random: RandomEffects, count: int | None, holdout: float | None, seed: int) -> Folds:
    """By the outermost of nested groups, and of crossed ones by those with the most effects."""
    at = random.outermost(_LEAST_GROUPS)
    coding, name = random.groups().codings[at], random.factors[at].factor.name
    if coding.count < _LEAST_GROUPS:
        raise DataError(f"Validation leaves out whole groups, and {name} has only two. Give a test table instead.")
    ranks, new = np.random.default_rng(seed).permutation(coding.count), f"each {name} predicted as a new one"
    if holdout is not None:
        held = int(np.clip(round(holdout * coding.count), 1, coding.count - 2))
        description = f"a random {percent(held / coding.count, 0)} of the groups held out, with {new}"
        return Folds(description, partial(_assign, coding, (ranks < held).astype(np.intp)), range(1, 2))
    count = count or (coding.count if coding.count <= _MOST_SINGLE_GROUPS else DEFAULT_FOLDS)
    if count > coding.count:
        raise OptionError(f"{count:,} folds need more than the {coding.count:,} groups of {name}. Ask for fewer.")
    description = f"leaving out one {name} at a time" if count == coding.count else f"{count} folds, with {new}"
    return Folds(description, partial(_assign, coding, ranks % count), range(count))


def _assign(coding: GroupCoding, folds: Ints, chunk: Chunk) -> Ints:
    return folds.take(coding.codes(chunk))
