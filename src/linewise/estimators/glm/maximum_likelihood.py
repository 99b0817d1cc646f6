"""Logistic and Poisson regression."""

from functools import partial
from operator import add

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.design.design import Design
from linewise.design.screen import RowError
from linewise.estimators.fit import Fit, Likelihood
from linewise.estimators.glm.families import FAMILIES, Binomial, Family, weighted_sum
from linewise.estimators.glm.newton import PROMISE, converge, first_step, submodel, working_block
from linewise.estimators.glm.separation import without_certain_levels
from linewise.formula.syntax import label
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, first_pass, refuse_hopeless, require_residual_rows, solved
from linewise.passes.rows import Rows
from linewise.solver.block import Block


def fit_reweighted(dataset: Dataset) -> Fit:
    """The maximum-likelihood fit of a yes/no or count outcome."""
    family, design = FAMILIES[dataset.spec.family], dataset.reader.design
    outcome, binomial = label(design.formula.outcome), isinstance(family, Binomial)
    problem = Problem(partial(_audited, family, outcome), add)
    sums, tally, whole = first_pass(dataset, problem)
    count, (weight, events, saturated, constant) = sums.moments.count, sums.extra.tolist()
    if events == 0 or (binomial and events == weight):
        first = whole.source.locate(whole.reduce(lambda rows: int(rows.chunk.rows[0]), min))
        raise DataError(
            f"The outcome {outcome} is {int(events > 0)} in every fitted row, from {first} on, so there is "
            "nothing to model. It needs rows with and without events."
        )
    refuse_hopeless(count, whole, tally)
    dataset, notices = without_certain_levels(whole, binomial)
    start = solved(whole, problem, sums.moments, PROMISE)
    rank = start.rank
    require_residual_rows(rank, count, whole, tally)
    start = first_step(dataset, family) if notices else start
    solution, kernel = converge(dataset, family, start)
    if design.formula.intercept and not design.formula.offsets:
        mean = np.array([events / weight])
        null_kernel = weight * float(family.evaluate(family.link(mean), mean)[2][0])
    else:
        null_kernel = submodel(whole, family, ())[0]
    notices += event_notices(design)
    likelihood = Likelihood(kernel + constant, max(0.0, 2 * (saturated - kernel)), 2 * (saturated - null_kernel))
    return Fit(
        dataset.spec,
        dataset.reader.design,
        solution,
        tally,
        likelihood,
        tuple(notices),
        dataset,
        infinite=rank - solution.rank,
    )


def event_notices(design: Design) -> list[Notice]:
    """Says which of an outcome's two labels is modelled."""
    if not design.outcome_labels:
        return []
    (other, event), outcome = design.outcome_labels, label(design.formula.outcome)
    return [Notice(f"The event is {outcome} = {event}; the odds are of {event} against {other}.")]


def _audited(family: Family, name: str, rows: Rows) -> tuple[Block, Floats]:
    """The first step's problem, and the sums that depend on the outcome alone."""
    y, weights = rows.block.y, rows.block.weights
    invalid = family.invalid(y, weights is not None)
    if invalid.any():
        raise _bad_outcome(family, name, y, int(invalid.argmax()), rows)
    sums = [
        len(y) if weights is None else weights.sum(),
        weighted_sum(y, weights),
        weighted_sum(family.saturated(y), weights),
        family.constant(y, weights),
    ]
    return working_block(family, rows.block, None)[0], np.array(sums)


def _bad_outcome(family: Family, name: str, y: Floats, at: int, rows: Rows) -> RowError:
    found = f"The outcome {name} is {exact(y[at])} in {{row}}."
    advice = "Counts are whole numbers from 0 up. For a rate, give the count, with offset(log(exposure))."
    values = np.unique(y)
    if isinstance(family, Binomial):
        advice = "A yes/no outcome is 0 or 1, two labels, or a proportion with its number of trials as weights."
    error = RowError(f"{found} {advice}", int(rows.chunk.rows[at]))
    if isinstance(family, Binomial) and len(values) == 2:
        error.ways = tuple(Change(f"model the odds of {exact(v)}", {"event": exact(v)}) for v in values)
    return error
