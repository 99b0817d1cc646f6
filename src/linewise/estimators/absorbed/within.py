"""The within transformation: regress every column of a least-squares problem on the absorbed factors.

Each such *sweep* is one pass, for sums by group. The solver never sees a row.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.words import listed
from linewise.data.chunk import Chunk
from linewise.design.design import Design
from linewise.passes.absorption import TARGET, Absorption
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, fast_pass, first_pass
from linewise.passes.rows import Rows
from linewise.solver.block import Block
from linewise.solver.double_double import rounded
from linewise.solver.group_system import Factors, GroupSystem, WeaklyLinked
from linewise.solver.group_tables import CrossTables, LevelSums
from linewise.solver.moments import Moments
from linewise.solver.solution import Solution
from linewise.solver.solve import SMALL_ROWS

# Where the effects cancel more of a column's squares than this, what is left of it is swept again.
_MOST_CANCELLATION, _MOST_SWEEPS = 300, 3

# What a piece of rows adds to a sweep, and last what the problem itself sums up.
_Sums = tuple[LevelSums, CrossTables, Any]


class NotFinite(DataError):
    """The sums of a problem are not finite."""


@dataclass(frozen=True)
class SweptSums:
    """What one sweep found.

    Attributes
    ----------
    correction : takes the effects out of the problem's blocks
    before, after : the problem's moments with and without the effects, about the means
    explained : their difference, without cancellation; shape (k + 1, k + 1)
    extra : what the problem itself summed up
    """

    correction: Absorption
    system: GroupSystem
    before: Moments
    after: Moments
    explained: Floats
    extra: Any

    @property
    def cancellation(self) -> Floats:
        """For each head column after the one, how many times its sum of squares exceeds what is left of it."""
        before, after = squares_of(self.before), squares_of(self.after)
        return np.asarray((before + 1e-300) / (np.maximum(after, 1e-16 * before) + 1e-300))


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


def within_transform(dataset: Dataset, problem: Problem, shift: Floats) -> Within:
    """Sweep a problem's columns, again if few digits are left, and make those of which nothing is left constant."""
    first, dataset = _sweep(dataset, problem, shift)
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
        last = _sweep(dataset, again, first.before.shift, first.system)[0]
        correction = correction.followed_by(last.correction)
    noise = stored_noise + first.system.accuracy * np.sqrt(squares_of(last.before))
    left = np.sqrt(squares_of(last.after))
    gone = left <= noise
    products, shift = last.after.packed.reshape(layout.head, -1).copy(), last.after.shift
    products[1:][gone], products[:, 1:][:, gone] = 0, 0
    sizes = np.where(gone, np.inf, np.hypot(left, means * math.sqrt(weight)))
    correction = replace(
        correction,
        constants={name: float(shift[1 + at]) for at, name in enumerate(correction.names) if gone[at]},
        rounding=dict(zip(correction.names, (noise / sizes).tolist(), strict=True)),
        remoteness=first.system.remoteness,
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


def squares_of(moments: Moments) -> Floats:
    """The sums of squares of the head columns after the one. Rounding can leave that of a constant below zero."""
    return np.maximum(moments.packed[:: moments.layout.head + 1][1:], 0)


def _sweep(
    dataset: Dataset, problem: Problem, shift: Floats, system: GroupSystem | None = None
) -> tuple[SweptSums, Dataset]:
    """Regress the columns on the factors. A plain problem also measures the rounding of the dataset's columns.

    ``shift`` is near the mean of each head column. The ``system`` of a sweep with the same weights spares the tables.
    """
    absorption, plan = dataset.reader.absorption, dataset.reader.design.plan
    assert absorption is not None
    factors = Factors([coding.sizes for coding in absorption.codings])
    summed = partial(_piece_sums, problem.restate, factors, shift[1:], system is None)
    problem = Problem(summed, partial(_merged, problem.merge), problem.plain)
    if problem.plain:
        sums, _, measured = first_pass(dataset, problem)
        dataset = dataset.with_design(measured.reader.design)
    else:
        sums = fast_pass(dataset, problem)
    if not sums.moments.finite:
        raise NotFinite("Some values are so large that their squares cannot be computed. Give them in other units.")
    (by_level, tables, extra), before = sums.extra, sums.moments.about(sums.moments.means)
    totals, weights = by_level.totals()
    system, step = system or tables.system(weights), before.shift[1:] - shift[1:]
    centred = [total - own[:, None] * step for total, own in zip(totals, weights, strict=True)]
    try:
        effects, explained = system.solve(centred, squares_of(before))
    except WeaklyLinked:
        raise DataError(
            f"The effects of {listed(coding.name for coding in absorption.codings)} did not converge: "
            "their groups are linked by too few rows, in long chains. Absorb fewer factors, or coarser ones."
        ) from None
    products = before.packed.reshape(len(shift), -1).copy()
    products[1:, 1:] -= (explained + explained.T) / 2
    names = (*(plan.names[column] for column in np.argsort(plan.layout.places)[1:]), TARGET)
    by_column = tuple(np.ascontiguousarray(table.T) for table in effects)
    correction = Absorption(absorption.codings, absorption.narrows, names, by_column)
    return SweptSums(correction, system, before, replace(before, packed=products.ravel()), explained, extra), dataset


def _piece_sums(
    restate: Callable[[Rows], tuple[Block, Any]], factors: Factors, shift: Floats, with_tables: bool, rows: Rows
) -> tuple[Block, _Sums]:
    block, extra = restate(rows)
    assert rows.absorption is not None
    codes = rows.absorption.codes(rows.chunk)
    columns = [rounded(column) for column in (*block.dense, block.target)]
    with np.errstate(all="ignore"):
        tables = CrossTables.of(factors, codes, block.weights) if with_tables else CrossTables(factors)
        return block, (LevelSums.of(factors, codes, columns, shift, block.weights), tables, extra)


def _merged(merge: Callable[[Any, Any], Any], first: _Sums, second: _Sums) -> _Sums:
    return first[0].merged(second[0]), first[1].merged(second[1]), merge(first[2], second[2])
