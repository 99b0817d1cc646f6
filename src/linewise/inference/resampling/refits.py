"""A model fitted again without each fold."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate

import numpy as np

from linewise.core.errors import DataError
from linewise.estimators.fit import Fit
from linewise.inference.resampling.folds import Folds
from linewise.passes.dataset import either_or_merged
from linewise.passes.normal_equations import Problem, solved
from linewise.passes.rows import Rows
from linewise.solver import moments
from linewise.solver.moments import Moments
from linewise.solver.solve import ANY_SIZE

# Up to this many cross-products in all, the folds' own are kept and combined.
_MOST_CELLS = 2**22
_merged = partial(either_or_merged, Moments.merged)


def refits(fit: Fit, split: Folds) -> Iterator[Fit]:
    """A fit for each tested fold, with no hold on the data. Least squares takes one pass for all of them."""
    dataset, count = fit.data(), split.tested.stop
    trainings = [dataset.narrowed(partial(split.training, fold)) for fold in split.tested]
    if fit.sums_of_squares is None or count * fit.design.plan.layout.size**2 > _MOST_CELLS:
        yield from (replace(fit.estimator.fit(training), dataset=None) for training in trainings)
        return
    own = dataset.reduce(partial(_fold_moments, split), lambda a, b: list(map(_merged, a, b)))
    before, after = ([None, *accumulate(parts, _merged)] for parts in (own, own[::-1]))
    for fold, training in zip(split.tested, trainings, strict=True):
        sums = before[fold] if split.forward else _merged(before[fold], after[count - 1 - fold])
        if sums is None:
            raise DataError("No row is left to fit. Ask for fewer folds.")
        solution = solved(training, Problem(lambda rows: (rows.block, None), max, plain=True), sums, ANY_SIZE)
        yield replace(fit, solution=solution, dataset=None)


def _fold_moments(split: Folds, rows: Rows) -> list[Moments | None]:
    numbers = split.assign(rows.chunk)
    members = (np.flatnonzero(numbers == fold) for fold in range(split.tested.stop))
    return [moments.accumulate(rows.block.take(own)) if len(own) else None for own in members]
