"""One least-squares problem over a dataset: the fast pass, and the precise pass when the solver asks."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.words import counted
from linewise.data.cells.periods import period_fault, period_length
from linewise.data.chunk import Chunk
from linewise.data.source import Scan
from linewise.design.screen import Tally
from linewise.formula.syntax import Name, label
from linewise.passes.accounting import require_rows, row_notices
from linewise.passes.dataset import Dataset, either_or_merged, rows_located
from linewise.passes.rounding_error import CombinationRounding, computes, measured_rounding, rounding_sums
from linewise.passes.rows import Reader, Rows
from linewise.passes.witness import witness
from linewise.solver.block import Block
from linewise.solver.double_double import DoubleDouble
from linewise.solver.moments import Moments, accumulate
from linewise.solver.precise import LARGEST, SMALLEST, OutOfRange, accumulate_precisely
from linewise.solver.solution import Solution
from linewise.solver.solve import Tolerance, solve

# Bounds the memory that computed columns take at a time.
COMPUTED_CELLS = 2**20


class NoScatter(DataError):
    """The coefficients are determined, as ``solution``, but nothing is left to judge them by."""

    solution: Solution


@dataclass(frozen=True)
class Problem:
    """What to solve. ``restate`` gives the block to fit and something else to sum up, merged by ``merge``.

    A ``plain`` problem fits the block as it is. ``with_ends`` also finds each column's least and greatest value.
    """

    restate: Callable[[Rows], tuple[Block, Any]]
    merge: Callable[[Any, Any], Any]
    plain: bool = False
    with_ends: bool = False


@dataclass(frozen=True, slots=True)
class Sums:
    """The result of a fast pass. A first pass also measures the ``rounding`` of computed columns."""

    moments: Moments
    extra: Any
    rounding: Floats | float = 0.0


def first_pass(dataset: Dataset, problem: Problem) -> tuple[Sums, Tally, Dataset]:
    """The fast pass that also counts the rows, and the dataset for later passes, which need not look again."""
    reader, step = dataset.reader, _step(dataset, problem)
    # Only columns that reach the sums as they stand can be vouched for.
    swept = reader.absorption is not None and bool(reader.absorption.effects)
    vouches = dataset.scan.wants_witness and reader.differences is None and not swept
    run = partial(_counted_pass, reader, step, replace(problem, with_ends=True) if vouches else problem)
    with rows_located(dataset.source):
        sums, tally = run(dataset.scan)
    require_rows(tally, dataset.spec, dataset.scan, dataset.source)
    if sums is None:
        raise too_few_rows(0, dataset, tally)
    if vouches and sums.moments.finite:
        dataset.scan.vouch(witness(reader.design, sums.moments, problem.plain, partial(_moments, run)))
    if not (tally.outside or tally.excluded):
        complete = frozenset(reader.screen.required).difference(tally.missing)
        reader = replace(reader, screen=replace(reader.screen, trusted=complete))
    if isinstance(sums.rounding, np.ndarray):
        rounding = measured_rounding(sums.moments.layout, sums.rounding)
        reader = replace(reader, design=replace(reader.design, rounding=rounding))
    return sums, tally, replace(dataset, reader=reader)


def fast_pass(dataset: Dataset, problem: Problem) -> Sums:
    """The moments of a problem over rows that are known to be sound."""
    sums: Sums = dataset.reduce(partial(_piece_sums, problem), partial(_merged, problem), _step(dataset, problem))
    return sums


def solved(dataset: Dataset, problem: Problem, moments: Moments, tolerance: Tolerance | None = None) -> Solution:
    """Solve, passing over the data again if digits were lost."""

    def precise_pass(shift: Floats, depth: int) -> DoubleDouble:
        function = partial(_precise_sums, dataset.reader, _step(dataset, problem) // 4, problem, shift, depth)
        packed: DoubleDouble = dataset.reduce_chunks(function, DoubleDouble.__add__)
        # The values themselves are within range by now.
        if dataset.spec.weights and not (np.isfinite(packed.high).all() and packed.high[0] > SMALLEST**2):
            raise DataError(
                f"The weights in {dataset.spec.weights} are too large or too small to compute with. Only their "
                "ratios matter, so divide them by their mean."
            )
        return packed

    moments = replace(moments, layout=dataset.reader.design.plan.layout)
    joint = CombinationRounding(dataset, moments.count, lambda rows: problem.restate(rows)[0])
    try:
        with np.errstate(all="ignore"):
            return solve(moments, precise_pass, joint, tolerance)
    except OutOfRange as error:
        design = dataset.reader.design
        places = design.plan.layout.places.tolist()
        place = error.args[0]
        name = design.plan.names[places.index(place)] if place in places else label(design.formula.outcome)
        raise DataError(
            f"The values of {name} are beyond {LARGEST:g} or all below {SMALLEST:g} in size, where their squares "
            "cannot be computed. Give it in other units."
        ) from None


def refuse_hopeless(count: int, dataset: Dataset, tally: Tally) -> None:
    """Raise before a long solve if the columns far outnumber the rows, or a factor has a level for each row."""
    design = dataset.reader.design
    main_effects = (levels for factor, levels in design.levels.items() if (factor,) in design.formula.terms)
    if len(design.plan.names) > 2 * count or any(len(levels) >= count for levels in main_effects):
        raise too_few_rows(count, dataset, tally)


def require_residual_rows(rank: int, count: int, dataset: Dataset, tally: Tally) -> None:
    """Raise unless the rows outnumber the coefficients."""
    if count <= rank:
        raise too_few_rows(count, dataset, tally)


def no_scatter(error: DataError, solution: Solution) -> NoScatter:
    """The error, with the solution that a caller who needs only coefficients may still use."""
    richer = NoScatter(error.message, error.ways)
    richer.solution = solution
    return richer


def too_few_rows(count: int, dataset: Dataset, tally: Tally) -> DataError:
    """The error for a model with no residual degrees of freedom."""
    plan = dataset.reader.design.plan
    widest = max(plan.terms, key=lambda term: len(term.columns), default=None)
    advice = "Add rows, or use fewer terms."
    if widest is not None and widest.factors and len(widest.columns) > max(2, count / 2):
        advice = f"{widest.label} alone takes {len(widest.columns):,}: if it identifies the rows, leave it out."
        design = dataset.reader.design
        for factor in filter(design.levels.__contains__, widest.term):
            if fault := period_fault(design.levels[factor]):
                advice = f"{label(factor)} was read as categories: it {fault}"
            elif period_length(design.levels[factor]) is not None:
                advice = f"{label(factor)} holds periods, which were read as categories. For a trend, give dates."
    message = (
        f"The model has {counted(len(plan.names), 'coefficient')} but only {counted(count, 'usable row')}; it needs "
        f"more rows than coefficients to tell how uncertain they are. {advice}"
    )
    return DataError(" ".join([message, *map(str, row_notices(tally, dataset.spec))]))


def _step(dataset: Dataset, problem: Problem) -> int:
    """The rows in a piece, so that the columns that have to be computed for it stay within ``COMPUTED_CELLS``."""
    design, computed = dataset.reader.design, 0
    for plan in design.plan.terms:
        if plan.plain and dataset.reader.differences is None:
            continue
        computed += 3 * len(plan.factors)
        if plan.numerics:
            computed += len(plan.columns) // plan.cells if plan.coded else len(plan.columns)
    if not problem.plain:
        computed += design.plan.layout.head + 8
    return max(2**12, COMPUTED_CELLS // (computed + 2))


def _counted_pass(reader: Reader, step: int, problem: Problem, scan: Scan) -> tuple[Sums | None, Tally]:
    if problem.plain and _fits_as_stored(reader) and (stretches := scan.in_stretches()):
        sums = stretches.reduce(partial(_stored_sums, reader, problem), partial(_merged, problem))
        # A missing value would have shown in the sums.
        if sums.moments.finite:
            return sums, Tally(sums.moments.count)
    return scan.reduce(
        partial(_counted_sums, reader, step, problem),
        lambda a, b: (either_or_merged(partial(_merged, problem), a[0], b[0]), a[1].merged(b[1])),
    )


def _fits_as_stored(reader: Reader) -> bool:
    """Whether the model's columns are the stored ones, and only a missing value in them could keep a row out."""
    design = reader.design
    stored = [design.formula.outcome, *(plan.plain for plan in design.plan.terms)]
    names = frozenset(node.name for node in stored if isinstance(node, Name))
    is_bare = len(names) == len(stored) and not (design.formula.offsets or design.outcome_labels)
    is_direct = not (reader.differences or reader.keep or reader.absorption)
    return is_bare and is_direct and not reader.screen.chooses_rows and names.issuperset(reader.screen.required)


@np.errstate(all="ignore")
def _stored_sums(reader: Reader, problem: Problem, chunk: Chunk) -> Sums:
    return _piece_sums(problem, reader.rows(chunk, None))


def _moments(run: Callable[[Scan], tuple[Sums | None, Tally]], scan: Scan) -> Moments | None:
    sums = run(scan)[0]
    return None if sums is None else sums.moments


@np.errstate(all="ignore")
def _counted_sums(reader: Reader, step: int, problem: Problem, chunk: Chunk) -> tuple[Sums | None, Tally]:
    later, earlier, tally = reader.usable(chunk)
    sums = _chunk_sums(problem, reader.pieces(later, earlier, step))
    if sums is None:
        return None, tally
    if not sums.moments.finite:
        # If the values are finite and only their squares overflow, the precise pass names the column.
        reader.require_finite(later, earlier)
    elif computes(reader):
        sums = replace(sums, rounding=rounding_sums(reader, later, earlier))
    return sums, tally


def _chunk_sums(problem: Problem, pieces: Iterable[Rows]) -> Sums | None:
    """Stops at the first piece that is not finite."""
    sums = None
    for rows in pieces:
        piece = _piece_sums(problem, rows)
        sums = piece if sums is None else _merged(problem, sums, piece)
        if not piece.moments.finite:
            break
    return sums


def _piece_sums(problem: Problem, rows: Rows) -> Sums:
    block, extra = problem.restate(rows)
    return Sums(accumulate(block, with_ends=problem.with_ends), extra)


def _merged(problem: Problem, first: Sums, second: Sums) -> Sums:
    with np.errstate(all="ignore"):
        return Sums(
            first.moments.merged(second.moments),
            problem.merge(first.extra, second.extra),
            first.rounding + second.rounding,
        )


def _precise_sums(
    reader: Reader, step: int, problem: Problem, shift: Floats, depth: int, chunk: Chunk
) -> DoubleDouble | None:
    later, earlier, _ = reader.usable(chunk)
    if not len(later):
        return None
    with np.errstate(all="ignore"):
        blocks = (problem.restate(rows)[0] for rows in reader.pieces(later, earlier, step, precise=True))
        return reduce(DoubleDouble.__add__, (accumulate_precisely(block, shift, depth) for block in blocks))
