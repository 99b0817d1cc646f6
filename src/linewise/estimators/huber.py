"""Huber's resistant fit, as in R's ``MASS::rlm``."""

import math
from dataclasses import dataclass, replace
from functools import partial
from operator import add

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.words import counted
from linewise.data.sample import EXACT_ROWS
from linewise.estimators.capabilities import RowInfluence
from linewise.estimators.estimator import SANDWICH_ERRORS, Estimator
from linewise.estimators.families import GAUSSIAN
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows, Predictor
from linewise.estimators.least_squares import LeastSquares, least_squares_start
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import label
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, fast_pass, solved
from linewise.passes.rows import Rows
from linewise.solver.block import Block
from linewise.solver.solution import Solution
from linewise.solver.solve import ANY_SIZE

# Residuals count by their square up to this many scales, which keeps 95% efficiency for normal errors.
HUBER_K = 1.345
MOST_STEPS = 1000
TOLERANCE = 1e-11
# The median absolute value of a standard normal, to the digits that MASS uses.
NORMAL_MAD = 0.6745
# Up to this many rows times columns, a pass costs more in overhead than in arithmetic.
_MOST_HELD_CELLS = 2**18


@dataclass(frozen=True)
class Huber(Estimator):
    """Huber's M-estimator. ``scale`` is the residuals'; ``stretch`` turns clipped residuals into working ones."""

    scale: float = 0.0
    stretch: float = 1.0

    method = "huber"
    family_name = "gaussian"
    family = GAUSSIAN
    options = ("difference",)
    errors = SANDWICH_ERRORS
    checks = LeastSquares.checks
    has_scores = True
    measures = LeastSquares.measures

    def fit(self, dataset: Dataset) -> Fit:
        start = least_squares_start(Huber(), dataset)
        return start if start.exact else _reweighted_fit(start)

    def vocabulary(self, weighted: bool) -> Vocabulary:
        return Vocabulary(
            title="Weighted Huber regression" if weighted else "Huber regression",
            model="resistant linear regression",
            fitted_by=f"Huber's M-estimator (tuning constant {HUBER_K})",
            criterion="The coefficients make a sum as small as it can be, in which small residuals count by their "
            "square and large ones by their size (Huber's criterion). No formula gives them; they come from repeated "
            "weighted least squares.",
            centre="resistant centre",
            subject="{}",
            adverb="typically",
            caveat='"Typically" refers to the bulk of the rows: a Huber fit gives less weight to those far from it.',
            scale="Residual scale",
            spread="resistant standard deviation",
        )

    def scatter(self, fit: Fit) -> float:
        return self.scale * self.scale

    def baseline(self) -> Estimator:
        return LeastSquares()

    def scaled(self, view: FittedRows) -> Floats:
        limit = HUBER_K * self.scale
        return np.clip(view.weighted_residuals, -limit, limit) * self.stretch

    def influence(self, view: FittedRows, remainder: Floats, dispersion: float, df: int) -> RowInfluence:
        standardized = view.weighted_residuals / np.sqrt(remainder * (self.scale**2 or np.nan))
        clipped = view.scaled / np.sqrt(remainder * (dispersion or np.nan))
        return RowInfluence(standardized, standardized, clipped, clipped / np.sqrt(remainder))


def _reweighted_fit(start: Fit) -> Fit:
    """Reweight a least-squares fit until its line and its scale settle."""
    dataset, solution, count = start.data(), start.solution, start.solution.count
    sample = dataset.held_sample(EXACT_ROWS / count)
    dataset = sample if count <= EXACT_ROWS else dataset
    last_size = math.inf
    # Against the typical outcome, which one wild row cannot inflate.
    least_scale = 1e-14 * float(np.median(np.concatenate(sample.reduce(_outcome_sizes, add))))
    if count * solution.rank <= _MOST_HELD_CELLS:
        solution = _warm_start(start.sample(count), least_scale)
    for _ in range(MOST_STEPS):
        sizes = sample.reduce(partial(_sizes, Predictor(solution, Huber())), add)
        huber = Huber(float(np.median(np.concatenate(sizes))) / NORMAL_MAD)
        if huber.scale <= max(least_scale, 1e-100):
            break
        previous, solution = solution, _solve(dataset, Problem(partial(_reweighted, solution, huber), add))
        step = solution.slopes_about(previous.shift) - previous.slopes_about(previous.shift)
        size = float(np.linalg.norm(previous.factor @ step)) / math.sqrt(count) / huber.scale
        if size < TOLERANCE or last_size <= size < 1e-6:
            return _with_huber_errors(start, dataset, solution, huber)
        last_size = size
    raise DataError(
        f"The Huber fit of {label(start.design.formula.outcome)} does not settle, as happens when more than half of "
        "the rows lie exactly on one line. Use the ordinary fit."
    )


def _warm_start(view: FittedRows, least_scale: float) -> Solution:
    """The same steps on the orthonormal columns in memory. Only the slopes move, and whole passes must confirm them."""
    solution, q = view.predictor.solution, view.q
    change = np.zeros(solution.rank)
    for _ in range(MOST_STEPS):
        residuals = view.weighted_residuals - change @ q
        sizes = np.abs(residuals)
        scale = float(np.median(sizes)) / NORMAL_MAD
        # Residuals that have shrunk so far have lost their digits.
        if scale <= max(least_scale, 1e-4 * math.sqrt(solution.ss_residual / solution.count)):
            break
        weighted = q / np.maximum(sizes, HUBER_K * scale)
        step = np.linalg.solve(weighted @ q.T, weighted @ residuals)
        change += step
        if step @ step < solution.count * (TOLERANCE * scale) ** 2:
            break
    return replace(solution, slopes=solution.slopes + solution.basis @ change)


def _with_huber_errors(start: Fit, dataset: Dataset, solution: Solution, huber: Huber) -> Fit:
    """Least squares on pseudo-outcomes has the same line, and Huber's standard errors (Street et al. 1988)."""
    count, line = solution.count, Predictor(solution, Huber())
    inside = dataset.reduce(lambda rows: int((_sizes(line, rows)[0] <= HUBER_K * huber.scale).sum()), add)
    share = inside / count
    correction = 1 + solution.rank * (1 - share) / (share * (count - 1))
    huber = replace(huber, stretch=correction / share)
    final = _solve(dataset, Problem(partial(_pseudo_outcomes, Predictor(solution, huber)), add))
    notices = [Notice(f"Huber's fit gave less weight to {counted(count - inside, 'row')} with large residuals.")]
    if count > EXACT_ROWS:
        notices.append(Notice(f"The residual scale comes from a sample of about {EXACT_ROWS:,} rows."))
    return replace(start, solution=final, estimator=huber).with_notices(*notices)


def _solve(dataset: Dataset, problem: Problem) -> Solution:
    return solved(dataset, problem, fast_pass(dataset, problem).moments, ANY_SIZE)


def _outcome_sizes(rows: Rows) -> list[Floats]:
    return [np.abs(rows.block.y) * (1 if rows.block.weights is None else np.sqrt(rows.block.weights))]


def _sizes(predictor: Predictor, rows: Rows) -> list[Floats]:
    return [np.abs(FittedRows(predictor, rows).weighted_residuals)]


def _reweighted(solution: Solution, huber: Huber, rows: Rows) -> tuple[Block, int]:
    limit = HUBER_K * huber.scale
    weights = limit / np.maximum(_sizes(Predictor(solution, Huber()), rows)[0], limit)
    return replace(rows.block, weights=weights if rows.block.weights is None else weights * rows.block.weights), 0


def _pseudo_outcomes(predictor: Predictor, rows: Rows) -> tuple[Block, int]:
    view = FittedRows(predictor, rows)
    residuals = view.scaled if view.weights is None else view.scaled / np.sqrt(view.weights)
    return replace(rows.block, outcome=view.linear + residuals), 0
