"""Gaps beyond what was observed: values that must pass their column's ends, and outcomes too remote to draw."""

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.estimators.imputation.outcome import outcome_values
from linewise.estimators.imputation.scales import slopes_of
from linewise.estimators.imputation.table import IncompleteRows, WorkingTable

# The variance of a row's predicted outcome, in variances of the outcome about its mean.
_MOST_LEVERAGE = 3.0
_LEAST_DF = 10


def overshoots(problem: IncompleteRows, name: str, values: Floats, predictors: Floats) -> tuple[float, float]:
    """By how many ranges a column's missing ``values`` must pass its lowest and its highest; 0 unless that is clear.

    It is clear where their regression on the ``predictors`` (p, rows) goes a residual deviation beyond all that is seen
    or predicted in the complete rows.
    """
    complete, seen = problem.complete, values[~problem.missing[name]]
    only_gap = problem.missing[name] & (np.sum(list(problem.missing.values()), axis=0) == 1)
    df = int(complete.sum()) - len(predictors)
    if df < _LEAST_DF or not only_gap.any() or not np.ptp(seen):
        return 0.0, 0.0
    predicted = slopes_of(values[complete] - seen.mean(), predictors[:, complete]) @ predictors + seen.mean()
    deviation = np.sqrt(np.square(values - predicted)[complete].sum() / df)
    known, wanted = np.append(seen, predicted[complete]), predicted[only_gap]
    below = seen.min() - wanted.min() if wanted.min() < known.min() - deviation else 0.0
    above = wanted.max() - seen.max() if wanted.max() > known.max() + deviation else 0.0
    return float(below / np.ptp(seen)), float(above / np.ptp(seen))


def remote_outcomes(problem: IncompleteRows) -> Mask:
    """The rows that lack an outcome of which the others say next to nothing, as their leverage shows.

    Whatever was drawn there would set the coefficients, which would then repeat it in the next draw.
    """
    unknown = problem.unknown_outcomes
    if not unknown.any():
        return unknown
    table = WorkingTable(problem.design, problem.chunk)
    columns = table.numbers
    if problem.family.outcome == "count":
        # A count weighs as much as its mean, for which a line through the logarithms is near enough.
        logs = np.log(outcome_values(problem.design, problem.chunk) + 0.5) - table.offset
        means = slopes_of(logs[~unknown], columns[:, ~unknown]) @ columns
        columns = columns * np.exp(np.clip(means - means[~unknown].mean(), -20, 20) / 2)
    known = columns[:, ~unknown]
    gram = known @ known.T + 1e-11 * len(problem.chunk) * np.eye(len(columns))
    remote = unknown.copy()
    remote[unknown] = (np.linalg.solve(gram, columns[:, unknown]) * columns[:, unknown]).sum(axis=0) > _MOST_LEVERAGE
    for groups in problem.groups:
        if groups.fixed:
            remote |= np.bincount(groups.codes, ~unknown)[groups.codes] == 0
    return remote
