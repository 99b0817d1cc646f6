"""A model fitted again without each fold."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from linewise.core.errors import DataError
from linewise.data.progress import reported
from linewise.estimators.fit import Fit
from linewise.estimators.pipeline import fitted_again
from linewise.passes.folds import Folds
from linewise.passes.normal_equations import Problem, solved
from linewise.passes.rows import Rows
from linewise.solver.moments import Moments
from linewise.solver.part_moments import merged_parts, moments_by_part, training_moments
from linewise.solver.solve import ANY_SIZE

# Up to this many cross-products in all, the folds' own are kept and combined.
_MOST_CELLS = 2**22


def fold_fits(fit: Fit, split: Folds) -> Iterator[Fit]:
    """A fit for each tested fold, with no hold on the data. Least squares takes one pass for all of them."""
    dataset, count = fit.data(), split.tested.stop
    trainings = [dataset.narrowed(partial(split.training, fold)) for fold in split.tested]
    # Absorbed effects were learnt from all the rows, so each fold must learn them anew.
    shares_sums = fit.sums_of_squares is not None and fit.has_given_terms and not fit.groupings
    if not shares_sums or count * fit.design.plan.layout.size**2 > _MOST_CELLS:
        fits = (replace(fitted_again(fit, training), dataset=None) for training in trainings)
        yield from reported(fits, len(trainings))
        return
    own = dataset.reduce(partial(_fold_moments, split), merged_parts)
    others = training_moments(own, split.forward)
    for fold, training in zip(split.tested, trainings, strict=True):
        if (sums := others[fold]) is None:
            raise DataError("No row is left to fit. Ask for fewer folds.")
        solution = solved(training, Problem(lambda rows: (rows.block, None), max, plain=True), sums, ANY_SIZE)
        yield replace(fit, solution=solution, dataset=None)


def _fold_moments(split: Folds, rows: Rows) -> list[Moments | None]:
    return moments_by_part(rows.block, split.assign(rows.chunk), split.tested.stop, rows.block.layout.intercept)
