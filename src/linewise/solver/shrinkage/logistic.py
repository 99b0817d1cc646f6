"""The lasso and ridge of a yes/no outcome, by Newton's method from each penalty's solution to the next."""

from typing import NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats
from linewise.solver.shrinkage.standardised import DenseRows, FromRows, Path

# A fit ends after a step that promised to lower the objective by less than this. The next would promise its square.
EXACT, ROUGH = 1e-15, 1e-5
MOST_STEPS = 500
# Keeps the equations solvable where columns follow from each other. It shortens the steps, and leaves their end alone.
_DAMPING = 1e-10
# More columns than this entering at once would mostly have to leave again.
_MOST_ENTERING = 25


class OutOfSteps(ArithmeticError):
    """Newton's method ran out of steps."""


class _Likelihood(NamedTuple):
    """Minus the mean log-likelihood, over ``columns`` of shape (k, n), of which the first is any intercept."""

    columns: Floats
    y: Floats
    shares: Floats
    offset: Floats

    def loss(self, linear: Floats) -> float:
        return float(log_losses(linear, self.y) @ self.shares)


def log_losses(linear: Floats, y: Floats) -> Floats:
    """Minus each row's log-likelihood at these log odds."""
    losses: Floats = np.log1p(np.exp(-np.abs(linear))) + np.maximum(linear, 0) - y * linear
    return losses


def null_scores(rows: DenseRows, problem: FromRows, intercept: bool) -> Floats:
    """The log-likelihood's gradient by each standardised column, in the model with none of them."""
    shares = rows.weights / problem.weight
    null = _Likelihood(np.ones((int(intercept), len(shares))), rows.y, shares, rows.offset)
    level = _minimise(null, np.zeros(int(intercept)), np.zeros(int(intercept)), False, EXACT).sum()
    scores: Floats = (np.sqrt(shares) * (rows.y - special.expit(level + rows.offset))) @ problem.rooted
    return scores


def logistic_path(
    rows: DenseRows, problem: FromRows, intercept: bool, penalties: Floats, sparse: bool, tolerance: float
) -> Path:
    """The minimisers of -log-likelihood / n + λ Σ|b| if ``sparse``, and else + λ |b|² / 2, at falling penalties.

    ``problem`` has the rows' standardised columns. Only the last fit is taken to the ``tolerance``, and the others
    roughly. Ridge's coefficients lie in the span of the rows, so it works in their principal components.
    """
    shares, first = rows.weights / problem.weight, int(intercept)
    axes = None if sparse else problem.spectrum(np.arange(len(problem.target)))[1]
    rooted = problem.rooted if axes is None else problem.rooted @ axes
    columns = np.ones((first + rooted.shape[1], len(shares)))
    np.divide(rooted.T, np.sqrt(shares), out=columns[first:])
    likelihood, penalised = _Likelihood(columns, rows.y, shares, rows.offset), np.arange(len(columns)) >= first
    path, current = np.empty((len(penalties), len(columns))), np.zeros(len(columns))
    for at, penalty in enumerate(penalties):
        own = tolerance if at == len(penalties) - 1 else ROUGH
        path[at] = current = _minimise(likelihood, current, penalty * penalised, sparse, own)
    slopes = path[:, first:] if axes is None else path[:, first:] @ axes.T
    return problem.in_units(slopes, path[:, :first].sum(axis=1))


def _minimise(likelihood: _Likelihood, start: Floats, penalties: Floats, sparse: bool, tolerance: float) -> Floats:
    """Proximal Newton steps (Lee, Sun and Saunders 2014), each halved until the objective falls."""

    def cost(coefficients: Floats) -> float:
        return float(penalties @ (np.abs(coefficients) if sparse else np.square(coefficients) / 2))

    columns, y, shares, offset = likelihood
    current, linear = start, start @ columns + offset
    objective = likelihood.loss(linear) + cost(current)
    for _ in range(MOST_STEPS):
        fitted = special.expit(linear)
        scores, roots = columns @ (shares * (y - fitted)), np.sqrt(shares * fitted * (1 - fitted))
        if sparse:
            step, is_whole = _sparse_step(columns, roots, scores, current, penalties)
        else:
            weighted = columns * roots
            curvature = weighted @ weighted.T + np.diag(penalties + _DAMPING)
            step, is_whole = np.linalg.solve(curvature, scores - penalties * current), True
        promised, change = float(scores @ step) + cost(current) - cost(current + step), step @ columns
        if promised < tolerance and is_whole:
            return current + step
        while (trial := likelihood.loss(linear + change) + cost(current + step)) > objective + EXACT:
            step, change = step / 2, change / 2
            if np.abs(change).max() < EXACT:
                return current
        current, linear, objective = current + step, linear + change, trial
    raise OutOfSteps


def _sparse_step(
    columns: Floats, roots: Floats, scores: Floats, current: Floats, penalties: Floats
) -> tuple[Floats, bool]:
    """A step down the lasso's quadratic model, and whether every column that would enter did.

    With the signs fixed the model is smooth. The step makes for its minimum, and wherever a coefficient reaches zero on
    the way, goes on without it (the feature-sign search of Lee, Battle, Raina and Ng 2007).
    """
    held = (current != 0) | (penalties == 0)
    excess = np.where(held, 0, np.abs(scores) - penalties * (1 + 1e-10))
    entering = np.flatnonzero(excess > 0)
    used = np.append(np.flatnonzero(held), entering[np.argsort(-excess[entering])[:_MOST_ENTERING]])
    weighted = columns[used] * roots
    curvature = weighted @ weighted.T + _DAMPING * np.eye(len(used))
    values = current[used]
    signs = np.sign(np.where(values != 0, values, scores[used])) * (penalties[used] > 0)
    descent, moving = scores[used] - penalties[used] * signs, np.arange(len(used))
    while len(moving):
        move = np.linalg.solve(curvature[np.ix_(moving, moving)], descent[moving])
        reach = np.divide(-values[moving], move, out=np.full(len(move), np.inf), where=move * signs[moving] < 0)
        length = min(1.0, float(reach.min()))
        values[moving] += length * move
        if length == 1:
            break
        descent -= curvature[:, moving] @ (length * move)
        values[moving[reach <= length]] = 0
        moving = moving[reach > length]
    step = np.zeros(len(current))
    step[used] = values - current[used]
    return step, len(entering) <= _MOST_ENTERING
