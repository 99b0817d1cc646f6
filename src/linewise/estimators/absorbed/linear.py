"""Least squares with absorbed effects: the within estimator."""

from dataclasses import dataclass
from operator import add

import numpy as np

from linewise.core.errors import DataError
from linewise.core.words import listed
from linewise.estimators.absorbed.effects import absorbed_in, require_estimates
from linewise.estimators.absorbed.groups import with_absorption, with_groups_coded
from linewise.estimators.absorbed.kind import WithEffects
from linewise.estimators.absorbed.within import rough_means, within_transform
from linewise.estimators.fit import Fit, SumsOfSquares
from linewise.estimators.least_squares import LeastSquares, r_squared, with_likelihood
from linewise.formula.syntax import label
from linewise.passes.absorption import TARGET
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, solved
from linewise.passes.rows import Rows
from linewise.solver.block import Block


@dataclass(frozen=True)
class AbsorbedLeastSquares(WithEffects, LeastSquares):
    """Minimises the weighted sum of squared residuals, with an effect for each group."""

    options = ()

    def fit(self, dataset: Dataset) -> Fit:
        groups = with_groups_coded(dataset)
        dataset = groups.dataset
        found = within_transform(dataset, _PROBLEM, rough_means(dataset.reader.design, groups.first_rows))
        absorbed, notices = absorbed_in(groups, found, found.correction, total=True)
        dataset = with_absorption(dataset, found.correction)
        design, outcome = dataset.reader.design, label(dataset.reader.design.formula.outcome)
        if TARGET in found.correction.constants:
            raise DataError(
                f"The outcome {outcome} varies only with {listed(absorbed.names)}, so nothing is left to explain once "
                "their effects are absorbed. Absorb other groups, or choose another outcome."
            )
        solution = found.with_digits(solved(dataset, _PROBLEM, found.moments))
        explained = float(solution.effects[1:] @ solution.effects[1:])
        fit = Fit(self, dataset.spec, design, solution, groups.tally, dataset, tuple(notices), absorbed=absorbed)
        fit = with_likelihood(fit, SumsOfSquares(explained, solution.ss_residual), found.first.extra)
        require_estimates(fit)
        return fit

    def statistics(self, fit: Fit) -> dict[str, float]:
        """R² of the slopes and the effects together, beside that of the slopes within the groups."""
        if (within := fit.sums_of_squares) is None:
            return {}
        return {"within_r_squared": within.model / within.total, **r_squared(fit, self.total_squares(fit))}


def _restate(rows: Rows) -> tuple[Block, float]:
    """The block as it is, and the sum of its weights' logarithms."""
    return rows.block, 0.0 if rows.block.weights is None else float(np.log(rows.block.weights).sum())


_PROBLEM = Problem(_restate, add, plain=True)
