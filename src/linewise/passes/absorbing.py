"""From a dataset whose formula has absorbed factors to one whose rows are free of their effects."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError
from linewise.core.words import counted, listed
from linewise.data.chunk import Chunk
from linewise.design.design import Design
from linewise.design.screen import Tally
from linewise.formula.syntax import Name, label
from linewise.formula.terms import Formula
from linewise.passes.absorption import TARGET, Absorption
from linewise.passes.dataset import Dataset
from linewise.passes.group_coding import GroupCoding, learn_groups
from linewise.passes.normal_equations import Problem
from linewise.passes.rows import Rows
from linewise.passes.singletons import informative_groups
from linewise.passes.sweeping import Factors, SweptSums, squares_of, sweep
from linewise.solver.block import Block
from linewise.solver.double_double import rounded
from linewise.solver.group_system import GroupSystem
from linewise.solver.moments import Moments
from linewise.solver.solution import Solution
from linewise.solver.solve import SMALL_ROWS

# Each group holds an effect for each column.
MOST_EFFECTS = 200_000_000
# Where the effects cancel more of a column's squares than this, what is left of it is swept again.
_MOST_CANCELLATION, _MOST_SWEEPS = 300, 3
_MOST_INSTRUMENT_VALUES = 20


class CodedDataset(NamedTuple):
    """A dataset whose rows know their groups, without those that tell nothing.

    ``first_rows`` has a few usable rows. ``left_out`` counts the singletons, and the rows of groups with no counts.
    """

    dataset: Dataset
    tally: Tally
    notices: list[Notice]
    first_rows: Chunk
    left_out: tuple[int, int]


def grouped(dataset: Dataset, counts: bool = False) -> CodedDataset:
    """Find the groups of the formula's absorbed factors. ``counts`` says that a group of zeros has no finite effect."""
    design = dataset.reader.design
    design = replace(design, formula=replace(design.formula, intercept=True), all_dense=True, rounding=None)
    dataset = replace(dataset, reader=replace(dataset.reader, design=design, absorption=None))
    codings, tally, first_rows = learn_groups(dataset, design.formula.absorbed)
    notices = _instrument_notices(design.formula, codings)
    reader = dataset.reader
    if not (tally.outside or tally.excluded):
        complete = frozenset(reader.screen.required).difference(tally.missing)
        dataset = replace(dataset, reader=replace(reader, screen=replace(reader.screen, trusted=complete)))
    absorption, singletons, without_counts = informative_groups(dataset, codings, counts)
    factors, outcome = listed(map(factor_name, codings), "or"), label(design.formula.outcome)
    if without_counts:
        rows = f"{counted(without_counts, 'row')} {'was' if without_counts == 1 else 'were'} left out"
        notices.append(Notice(f"{rows}, whose {factors} has {outcome} = 0 throughout, which says nothing of slopes."))
    if singletons:
        rows = (
            "1 singleton was left out: a row" if singletons == 1 else f"{singletons:,} singletons were left out: rows"
        )
        notices.append(Notice(f"{rows} with no other row of the same {factors} to be compared with."))
    if without_counts == tally.usable:
        raise DataError(
            f"The outcome {outcome} is 0 in every fitted row, so there is nothing to model. It needs counts."
        )
    if absorption is None:
        raise DataError(
            " ".join(["No row is left to fit.", *map(str, notices), "Absorb groups that have several rows."])
        )
    groups, columns = sum(coding.count for coding in absorption.codings), len(design.plan.names)
    if groups * columns > MOST_EFFECTS:
        raise DataError(
            f"The effects of {groups:,} groups on {columns:,} columns are more than the {MOST_EFFECTS:,} that can be "
            "held. Move a factor of many levels behind the | as well, or use fewer terms."
        )
    return CodedDataset(with_absorption(dataset, absorption), tally, notices, first_rows, (singletons, without_counts))


def factor_name(coding: GroupCoding) -> str:
    """An absorbed factor as a formula writes it."""
    return "^".join(coding.columns)


def with_absorption(dataset: Dataset, absorption: Absorption) -> Dataset:
    """The same rows under another absorption."""
    design = absorption.with_rounding(dataset.reader.design)
    return replace(dataset, reader=replace(dataset.reader, design=design, absorption=absorption))


@dataclass(frozen=True)
class Within:
    """A problem without the effects.

    Attributes
    ----------
    correction : takes them out of its blocks
    first : the first sweep, which has the system and the moments with the effects still in
    moments : those without them, which have lost ``lost_digits`` to cancellation
    """

    correction: Absorption
    first: SweptSums
    moments: Moments
    lost_digits: float

    def restated(self, problem: Problem, names: Sequence[str]) -> Problem:
        """The problem, with the effects taken out of its blocks."""
        return _corrected(problem, self.correction, names)

    def with_digits(self, solution: Solution) -> Solution:
        """The solution of ``moments``, allowing for the digits that they have lost."""
        return replace(solution, digits=solution.digits - self.lost_digits)


def within(dataset: Dataset, problem: Problem, shift: Floats) -> Within:
    """Sweep a problem's columns, again if few digits are left, and make those of which nothing is left constant."""
    first, dataset = sweep(dataset, problem, shift)
    last, correction, layout = first, first.correction, dataset.reader.design.plan.layout
    means, weight = first.before.shift[1:], first.before.weight
    rounding = np.append(layout.stored(layout.rounding[:-1])[1:-1], layout.rounding[-1])
    stored_noise = (rounding + 2.0**-50) * np.sqrt(squares_of(first.before) + weight * means**2)
    most = 2 if first.before.count <= SMALL_ROWS and problem.plain else _MOST_CANCELLATION
    for remaining in reversed(range(_MOST_SWEEPS)):
        live = squares_of(last.before) > stored_noise**2
        if not remaining or (last.cancellation[live] <= most).all():
            break
        again = _corrected(problem, correction, dataset.reader.design.plan.names)
        last = sweep(dataset, again, first.before.shift, first)[0]
        correction = correction.followed_by(last.correction)
    noise = stored_noise + first.system.accuracy * np.sqrt(squares_of(last.before))
    left = np.sqrt(np.maximum(squares_of(last.after), 0))
    gone = left <= noise
    products, shift = last.after.packed.reshape(layout.head, -1).copy(), last.after.shift
    products[1:][gone], products[:, 1:][:, gone] = 0, 0
    sizes = np.where(gone, np.inf, np.hypot(left, means * math.sqrt(weight)))
    correction = replace(
        correction,
        constants={name: float(shift[1 + at]) for at, name in enumerate(correction.names) if gone[at]},
        rounding=dict(zip(correction.names, (noise / sizes).tolist(), strict=True)),
        remoteness=_remoteness(first),
    )
    lost_digits = math.log10(np.maximum(last.cancellation, np.sqrt(first.cancellation))[~gone].max(initial=1))
    return Within(correction, first, replace(last.after, packed=products.ravel()), lost_digits)


def rough_means(design: Design, rows: Chunk) -> Floats:
    """A shift for each head column, from a few rows. What is not finite is for the pass to report."""
    with np.errstate(all="ignore"):
        block = design.block(rows)
        means = [0.0, *(np.mean(rounded(column), dtype=np.float64) for column in (*block.dense, block.target))]
    return np.where(np.isfinite(means), means, 0.0)


def absorbed_columns(found: Within) -> list[str]:
    """The model columns that vary, but only as the groups do."""
    before, correction = found.first.before, found.correction
    varies = squares_of(before) > before.weight * (1e-14 * before.shift[1:]) ** 2
    names = (name for name, own in zip(correction.names, varies, strict=True) if own)
    return [name for name in names if name in correction.constants and name != TARGET]


def _corrected(problem: Problem, correction: Absorption, names: Sequence[str]) -> Problem:
    restate = problem.restate

    def corrected(rows: Rows) -> tuple[Block, Any]:
        block, extra = restate(rows)
        return correction.swept(block, names, correction.codes(rows.chunk)), extra

    return Problem(corrected, problem.merge)


def _remoteness(found: SweptSums) -> "partial[Floats]":
    if found.system.has_exact_leverage:
        return partial(_exact_remoteness, found.factors, found.system, found.before.weight)
    return partial(_rough_remoteness, found.weights, found.before.weight)


def _exact_remoteness(factors: Factors, system: GroupSystem, weight: float, codes: Sequence[Ints]) -> Floats:
    whole: Floats = system.remoteness(*factors.split(codes))
    return whole - 1 / weight


def _rough_remoteness(weights: Sequence[Floats], weight: float, codes: Sequence[Ints]) -> Floats:
    """Exact where every group of one factor meets all those of another in proportion, as in a balanced panel."""
    total: Floats = np.sum([1 / own.take(groups) - 1 / weight for own, groups in zip(weights, codes, strict=True)], 0)
    return total


def _instrument_notices(formula: Formula, codings: Sequence[GroupCoding]) -> list[Notice]:
    """R's ivreg lists instruments behind the bar, with the exogenous terms again. Stop where that must be meant."""
    behind = [(Name(coding.columns[0]),) for coding in codings if len(coding.columns) == 1]
    repeated = [term for term in behind if term in formula.terms]
    measured = [factor_name(coding) for coding in codings if coding.is_measurement]
    if formula.instruments or not (repeated or measured):
        return []
    suspects = tuple(term for term in formula.terms if term not in behind)
    instruments, ways = tuple(term for term in behind if term not in repeated), []
    if 0 < len(suspects) <= len(instruments):
        rewritten = replace(formula, absorbed=(), instrumented=suspects, instruments=instruments)
        ways.append(Change("use instruments, as R's ivreg reads this formula", {"formula": str(rewritten)}))
    if measured:
        raise DataError(
            f"What stands after | are groups, each with an effect of its own, and {measured[0]} is a measurement whose "
            "values seldom repeat. Make it a predictor, or absorb another column.",
            ways,
        )
    text = f"{listed(label(term[0]) for term in repeated)} cannot be both among the predictors and after the |."
    without = replace(formula, terms=suspects)
    if len(repeated) > 1 and ways:
        raise DataError(text, [*ways, Change("absorb them", {"formula": str(without)})])
    # Many values that repeat are a panel's units, and not an instrument.
    plausible = all(
        coding.count <= _MOST_INSTRUMENT_VALUES for coding in codings if (Name(coding.columns[0]),) in instruments
    )
    return [Notice(f"{text} What stands there is absorbed, as groups.", tuple(ways))] if ways and plausible else []
