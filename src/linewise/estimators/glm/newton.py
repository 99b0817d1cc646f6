"""Newton's method for a yes/no or count outcome. Each step is one least-squares pass.

Under a link that is not canonical, Fisher scoring converges slowly or not at all. Every likelihood here is concave, so
the steps use the observed information, and only the last the expected one, from which R takes its errors.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import add
from typing import Literal, NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.core.errors import DataError
from linewise.data.chunk import Chunk
from linewise.design.design import CERTAINTY
from linewise.estimators.families import DiscreteFamily
from linewise.estimators.glm.separation import Diverged, divergence_error
from linewise.formula.terms import Term
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, fast_pass, solved
from linewise.passes.rows import Rows
from linewise.solver.block import Block
from linewise.solver.solution import Solution
from linewise.solver.solve import Tolerance

MOST_STEPS = 100
# Converged when a step moves the linear predictor by less than this, as a root mean square.
TOLERANCE = 1e-9
# After a step this short, the next is expected to be the last.
_NEARLY = 3e-5
# Over a step this short, the likelihood is close to a parabola.
_SHORT = 0.2
# Above this many rows, a fit to a sample saves the first passes over all of them.
WARM_START_ROWS = 50_000
SAMPLE_ROWS = 40_000
# Up to this many rows times coefficients, a pass costs more in overhead than in arithmetic.
_MOST_HELD_CELLS, _MOST_HELD_STEPS = 2**15, 10
# A deviance below this share of the kernels that it is the difference of would keep under ten digits.
_LEAST_DEVIANCE = 1e-6
# The next step mends the error of this one, so only the standard errors need the digits.
SOLVER_TOLERANCE = Tolerance(1e-10, 100.0)


class Converged(NamedTuple):
    """The solution, and the sum of the likelihood's kernel there."""

    solution: Solution
    kernel: float


class Ascent(NamedTuple):
    """How Newton's method ended: its ``last`` step, the ``current`` coefficients, and their ``direction``."""

    end: Literal["maximum", "runaway", "unfinished"]
    last: Converged
    current: Floats
    direction: Floats


# Solves the step from some coefficients, by the observed information or not. None if their kernel is below a bound.
Step = Callable[[Floats, bool, float], Converged | None]


def working_block(
    family: DiscreteFamily, block: Block, linear: Floats | None, observed: bool = False
) -> tuple[Block, float]:
    """The least-squares problem of a step from this linear predictor (None to start), and the kernel there."""
    y, offset = block.y, block.offset
    if linear is None:
        linear = family.start(y, block.weights)
        if offset is not None:
            linear = np.where(np.abs(offset) > CERTAINTY / 2, offset, linear)
    kernel, outcome, information = family.derivatives(linear, y, observed, block.weights)
    if information.min() < 1e-12:
        # A row that is fitted as impossible must still pull, without an outcome too large to square.
        information = np.maximum(information, 1e-12 * np.abs(outcome))
        outcome /= np.maximum(information, 1e-300)
    else:
        outcome /= information
    outcome += linear if offset is None else linear - offset
    weights = information if block.weights is None else information * block.weights
    return replace(block, outcome=outcome, offset=None, weights=weights), float(kernel)


def starting_block(family: DiscreteFamily, block: Block) -> Block:
    """The problem of the step from each row's own outcome. For whole numbers, it is worked out once for each."""
    y = block.y
    if family.has_dispersion or block.weights is not None or block.offset is not None or not y.max() < len(y):
        return working_block(family, block, None)[0]
    table = working_block(family, replace(block, outcome=np.arange(y.max() + 1)), None)[0]
    assert table.weights is not None
    places = y.astype(np.intp)
    return replace(block, outcome=table.y.take(places, mode="clip"), weights=table.weights.take(places, mode="clip"))


def first_step(dataset: Dataset, family: DiscreteFamily) -> Solution:
    """The step from each row's own outcome."""
    problem = Problem(lambda rows: (starting_block(family, rows.block), 0), add)
    return solved(dataset, problem, fast_pass(dataset, problem).moments, SOLVER_TOLERANCE)


def converge(dataset: Dataset, family: DiscreteFamily, start: Solution) -> Converged:
    """Step from ``start`` to the maximum, or raise the error that names the predictors without one."""
    if start.count * start.rank <= _MOST_HELD_CELLS and (found := _held_maximum(dataset, family, start)) is not None:
        return _iterate(dataset, family, start, found, near=True)
    return _iterate(dataset, family, start, _warm_start(dataset, family, start))


def resume(dataset: Dataset, family: DiscreteFamily, fitted: Solution, near: bool) -> Converged:
    """Step from the fit under another θ to a maximum that is known to exist. ``near`` says that one step may do."""
    return _iterate(dataset, family, fitted, fitted.slopes_about(fitted.shift), patient=True, near=near)


def approach(dataset: Dataset, family: DiscreteFamily, fitted: Solution) -> Solution:
    """As :func:`resume`, but where the first step is short, stop after it."""
    stepped = _short_step(dataset, family, fitted, fitted.slopes_about(fitted.shift))
    return stepped or resume(dataset, family, fitted, near=False).solution


def _iterate(
    dataset: Dataset,
    family: DiscreteFamily,
    start: Solution,
    current: Floats,
    patient: bool = False,
    near: bool = False,
) -> Converged:
    """:func:`ascend` by passes over the rows, or raise the error that names the predictors without a maximum."""

    def step_at(slopes: Floats, observed: bool, least: float) -> Converged | None:
        problem = Problem(partial(step_from, family, start.shift, slopes, observed=observed), add)
        sums = fast_pass(dataset, problem)
        if not (sums.extra >= least and sums.moments.finite):
            return None
        return Converged(solved(dataset, problem, sums.moments, SOLVER_TOLERANCE), sums.extra)

    end, last, current, direction = ascend(step_at, family, start, current, patient, near)
    if end == "maximum":
        return last
    if (
        end == "runaway"
        and not patient
        and (found := _beside_remote_rows(dataset, family, start, current, last.kernel))
    ):
        return found
    error = divergence_error(dataset, start, direction, end == "runaway")
    if end == "runaway" and last.solution.rank >= start.rank:
        error.supremum = last.kernel
    raise error


def ascend(
    step_at: Step,
    family: DiscreteFamily,
    start: Solution,
    current: Floats,
    patient: bool = False,
    near: bool = False,
    least_gain: float = 0.0,
) -> Ascent:
    """Step from the ``current`` coefficients of the columns less ``start``'s shift, halving any step that goes down.

    Coefficients that move on while the likelihood stands still mean separation, unless the search is ``patient``.
    A rough search stops at a step whose squared length in standard errors is below ``least_gain``.
    """
    previous, last, last_size = current, Converged(start, -math.inf), math.inf
    for _ in range(MOST_STEPS):
        observed = not (near or family.is_canonical)
        if (taken := step_at(current, observed, last.kernel - 1e-9 * abs(last.kernel))) is None:
            current = (current + previous) / 2
            continue
        last, solution = taken, taken.solution
        if solution.rank < start.rank:
            return Ascent("runaway", last, current, current - previous)
        step = solution.slopes_about(start.shift) - current
        size = _size(start, step)
        gain = step_squares(solution, step, start.shift)
        is_short = size < TOLERANCE or last_size / 2 < size < 1e-6 or gain < least_gain
        if solution.rank == start.rank and is_short and not observed:
            return Ascent("maximum", last, current, step)
        near = gain < least_gain or (size < _NEARLY and (observed or size < last_size / 10))
        moving = size * math.sqrt(start.count) > 0.1 * family.link.runaway_step
        # Amounts can be in any unit, and the first step gives even the tiniest some weight.
        weight = min(start.weight, solution.weight) if family.outcome == "count" else start.weight
        if moving and gain * start.count / weight < 1e-9 and not (patient or gain < least_gain):
            return Ascent("runaway", last, current, step)
        previous, current, last_size = current, current + step, size
    return Ascent("unfinished", last, current, current - previous)


def _beside_remote_rows(
    dataset: Dataset, family: DiscreteFamily, start: Solution, current: Floats, kernel: float
) -> Converged | None:
    """The maximum, if what looked like separation is only rows of extreme leverage: the others then have one."""
    design, shift = dataset.reader.design, start.shift

    def uncertain(chunk: Chunk) -> Mask:
        linear, (low, high) = _linear(design.block(chunk), shift, current), family.link.ordinary
        return (low < linear) & (linear < high)

    others = dataset.narrowed(uncertain)
    try:
        first = first_step(others, family)
        if first.rank < start.rank or first.count <= first.rank:
            return None
        slopes = _iterate(others, family, first, first.slopes_about(first.shift)).solution.slopes_about(first.shift)
    except DataError:
        return None
    better = dataset.reduce(lambda rows: step_from(family, first.shift, slopes, rows)[1], add) > kernel
    return _iterate(dataset, family, first, slopes, True) if better else _iterate(dataset, family, start, current, True)


def deviance_of(
    dataset: Dataset, family: DiscreteFamily, linear: Callable[[Block], Floats], kernel: float, saturated: float
) -> float:
    """The deviance where the rows' ``linear`` predictor has this kernel. Only huge counts need a pass for it."""

    def of_rows(rows: Rows) -> float:
        residuals = family.deviance_residuals(linear(rows.block), rows.block.y, rows.block.weights)
        return float(residuals @ residuals)

    deviance = 2 * (saturated - kernel)
    if deviance < _LEAST_DEVIANCE * abs(saturated):
        deviance = dataset.reduce(of_rows, add)
    return deviance


def saturated_kernel(dataset: Dataset, family: DiscreteFamily) -> float:
    """The sum of the kernel where each row's mean is its outcome."""
    return float(dataset.reduce(lambda rows: family.saturated_sum(rows.block.y, rows.block.weights), add))


def submodel(dataset: Dataset, family: DiscreteFamily, terms: Sequence[Term], saturated: float) -> tuple[float, int]:
    """The deviance and the number of parameters of the model with only these terms, on the same rows."""
    dataset = dataset.with_terms(terms)
    design = dataset.reader.design
    if not design.plan.names:
        none = np.zeros(0)
        kernel = dataset.reduce(lambda rows: step_from(family, none, none, rows)[1], add)
        return deviance_of(dataset, family, lambda block: _linear(block, none, none), kernel, saturated), 0
    start = first_step(dataset, family)
    try:
        solution, kernel = converge(dataset, family, start)
        deviance = deviance_of(dataset, family, solution.linear, kernel, saturated)
    except Diverged as error:
        # Other terms may separate the rows that a dropped one made certain. A ratio needs no finite coefficients.
        if error.supremum is None:
            raise
        deviance = 2 * (saturated - error.supremum)
    if not design.certain:
        return deviance, start.rank
    # Infinite coefficients count too, and a certain level has one in each term that it enters.
    return deviance, first_step(dataset.with_design(replace(design, certain={})), family).rank


def step_from(
    family: DiscreteFamily, shift: Floats, slopes: Floats, rows: Rows, observed: bool = False
) -> tuple[Block, float]:
    """The problem of a step from these coefficients of the shifted columns, and the kernel there."""
    return working_block(family, rows.block, _linear(rows.block, shift, slopes), observed)


def _linear(block: Block, shift: Floats, slopes: Floats) -> Floats:
    linear = block.times(shift, slopes)
    return linear if block.offset is None else linear + block.offset


def step_squares(solution: Solution, step: Floats, shift: Floats) -> float:
    """The weighted sum of squares of the change in the linear predictor: twice Newton's gain in log-likelihood.

    ``step`` changes the coefficients of the columns less ``shift``. The weights are those of ``solution``.
    """
    step = step.copy()
    step[0] += (solution.shift - shift) @ step
    return float(np.square(solution.factor @ step).sum())


@np.errstate(all="ignore")
def _held_maximum(dataset: Dataset, family: DiscreteFamily, start: Solution) -> Floats | None:
    """Plain Newton's steps on the orthonormal columns in memory, for a pass to confirm. None unless they soon end.

    It has none of :func:`ascend`'s safeguards and builds no solution, which saves a small fit about a third.
    """
    block = dataset.sample().block
    columns, linear, y = start.coordinates(block), start.linear(block), block.y
    weighted = columns if block.weights is None else columns * block.weights
    change = np.zeros(start.rank)
    with suppress(np.linalg.LinAlgError):
        for _ in range(_MOST_HELD_STEPS):
            _, score, information = family.derivatives(linear + change @ columns, y, observed=True)
            step = np.linalg.solve((weighted * information) @ columns.T, weighted @ score)
            change += step
            # The error that a step leaves is about its square.
            if step @ step < TOLERANCE / 1000 * start.weight:
                return start.slopes_about(start.shift) + start.basis @ change
    return None


def _warm_start(dataset: Dataset, family: DiscreteFamily, start: Solution) -> Floats:
    """Where the rows are many: a sample's maximum, and from there one corrected step over all of them.

    The error of Newton's step is quadratic, and so the same from either side of a maximum. The sample's step back from
    where the whole step ends therefore shows that error, and taking it off saves a pass.
    """
    rows = min(SAMPLE_ROWS, start.count / 8)
    cold = start.slopes_about(start.shift)
    if start.count <= WARM_START_ROWS or 200 * start.rank >= rows:
        return cold
    sample = dataset.held_sample(rows / start.count)
    try:
        first = first_step(sample, family)
        if first.rank < start.rank:
            return cold
        guess = _iterate(sample, family, first, first.slopes_about(first.shift)).solution.slopes_about(start.shift)
    except Diverged:
        # A sample can be separated where all the rows are not.
        return cold
    ahead = _short_step(dataset, family, start, guess)
    back = ahead and _short_step(sample, family, start, ahead.slopes_about(start.shift))
    if ahead is None or back is None:
        return guess
    return ahead.slopes_about(start.shift) - (back.slopes_about(start.shift) - guess)


def _short_step(dataset: Dataset, family: DiscreteFamily, start: Solution, current: Floats) -> Solution | None:
    """Where Newton's step ends; None if that is too far to be trusted unseen."""
    problem = Problem(partial(step_from, family, start.shift, current, observed=not family.is_canonical), add)
    moments = fast_pass(dataset, problem).moments
    if not moments.finite:
        return None
    solution = solved(dataset, problem, moments, SOLVER_TOLERANCE)
    is_short = _size(start, solution.slopes_about(start.shift) - current) < _SHORT
    return solution if solution.rank == start.rank and is_short else None


def _size(start: Solution, step: Floats) -> float:
    """How far a step moves the linear predictor, as a root mean square."""
    return float(np.linalg.norm(start.factor @ step)) / math.sqrt(start.weight)
