"""Where the chain starts: a first guess for each gap, the design and the columns outside the model."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.errors import DataError, LinewiseError, OptionError
from linewise.core.words import counted
from linewise.data.chunk import Chunk, Column, Labels, concatenate, is_missing
from linewise.data.completed import COMPLETE_ROWS, CompletedSource, Completions, Filling, with_values
from linewise.design.binding import Binding
from linewise.design.design import Design
from linewise.design.faults import require_finite
from linewise.estimators.estimator import Estimator
from linewise.estimators.families import DiscreteFamily
from linewise.estimators.imputation.groups import group_donors, groupings_of, with_groups
from linewise.estimators.imputation.predictors import NEIGHBOURS, nearby_donors
from linewise.estimators.imputation.table import IncompleteRows, evaluated
from linewise.estimators.weighting import with_weight_kind
from linewise.formula.syntax import columns_in
from linewise.formula.terms import Formula
from linewise.passes.dataset import Dataset
from linewise.passes.preparing import prepare
from linewise.solver.double_double import rounded
from linewise.solver.precise import LARGEST

MOST_COLUMNS = 200
# Rows, times the model's columns, times the regressions in a sweep.
MOST_WORK = 100_000_000
_MOST_UNUSED_CELLS, _MOST_UNUSED_COLUMNS = 10_000_000, 200
_MOST_GUESSES = 50


def first_guess(
    binding: Binding, estimator: Estimator, rows: Chunk, gaps: Mapping[str, Mask], rng: Generator
) -> IncompleteRows:
    """Guess each missing value, learn the design from the table so completed, and gather what the sampler needs."""
    formula, missing, levels = binding.formula, dict(gaps), {}
    groupings = groupings_of(binding, rows)
    outcome = rows.columns[columns_in(formula.outcome)[0]]
    donors, stand_ins = _donors(outcome, is_missing(outcome), gaps, rng)
    for name in gaps.keys() - columns_in(formula.outcome):
        for level, codes in enumerate(groupings.values()):
            if (own := group_donors(rows.columns[name], gaps[name], codes)) is not None:
                levels[name], missing[name] = level, own < 0
                donors[name] = np.where(own < 0, donors[name][codes], own)
    guesses = {name: Filling(rows.row_numbers[at], [rows.columns[name][donors[name][at]]]) for name, at in gaps.items()}
    guessed = replace(
        binding,
        notices=(),
        source=CompletedSource(binding.source, Completions(guesses)),
        spec=replace(binding.spec, order=None),
    )
    # The rows stay in the table's order, but still need a time.
    times = [name for name in binding.required if name not in guessed.required]
    dataset = with_weight_kind(prepare(guessed, times)[0], estimator)[0]
    design = _working_design(dataset.reader.design)
    if design.weight_kind == "frequency":
        raise OptionError(
            "A row that counts several observations would give them all the same imputed value. Write the table out "
            "with a row for each.",
            [COMPLETE_ROWS],
        )
    chunk = _possible_guesses(design, _rows_of(dataset), missing, rng)
    missing = {name: at for name, at in missing.items() if at.any()}
    _require_workable(design, chunk, missing)
    block, family = design.block(chunk), estimator.family
    is_invalid = isinstance(family, DiscreteFamily) and family.invalid(block.y, block.weights is not None).any()
    if is_invalid or max(np.abs(rounded(column)).max() for column in (block.outcome, *block.dense)) > LARGEST:
        # The fit names the fault.
        estimator.fit(dataset)
    weights, unused = block.weights, _unused(dataset, len(chunk), times)
    importance: Floats | None = None
    if weights is not None and design.weight_kind == "sampling":
        importance, weights = weights * (weights.sum() / (weights @ weights)), None
        unused[str(binding.weight_column)] = np.log(importance)
    unequal = (binding.spec.se or "").startswith("hc")
    problem = IncompleteRows(
        design, family, chunk, missing, (), levels, weights, importance, unequal, unused, stand_ins
    )
    return with_groups(problem, binding, groupings, block.y)


def guessed_again(problem: IncompleteRows, rng: Generator) -> IncompleteRows:
    """The same rows with other first guesses, for another chain to start from."""
    columns, outcome = dict(problem.chunk.columns), columns_in(problem.design.formula.outcome)[0]
    guides, stand_ins = _donors(columns[outcome], problem.unknown_outcomes, problem.missing, rng)
    for name, donors in guides.items():
        at = np.flatnonzero(problem.missing[name])
        units = problem.groups[problem.levels[name]].codes[at] if name in problem.levels else at
        columns[name] = with_values(columns[name], at, columns[name][donors[units]])
    chunk = _possible_guesses(problem.design, Chunk(problem.chunk.rows, columns), problem.missing, rng)
    return replace(problem, chunk=chunk, stand_ins=stand_ins)


def _rows_of(dataset: Dataset) -> Chunk:
    return concatenate(list(dataset.scan.map(lambda chunk: dataset.reader.usable(chunk)[0])))


def _donors(outcome: Column, unknown: Mask, gaps: Mapping[str, Mask], rng: Generator) -> tuple[dict[str, Ints], Ints]:
    """For each column and row, a row with a value and a like outcome; the same complete row for all, if there are some.

    Where a product has two solutions, a chain that changes one column at a time seldom leaves the one that it began at.
    The rows' stand-ins are given too.
    """
    count, complete = len(outcome), ~np.any(list(gaps.values()), axis=0)
    # Codes depend on how a table was read, and the first row of a label does not.
    keys = outcome if not isinstance(outcome, Labels) else _first_rows(outcome.codes)
    ranks = np.argsort(np.lexsort((rng.random(count), np.where(unknown, 0, keys), unknown)))
    ranks = np.where(unknown, rng.integers(max(1, (~unknown).sum()), size=count), ranks)

    def drawn_from(is_donor: Mask) -> Ints:
        pool = np.flatnonzero(is_donor)
        pool = pool[np.argsort(ranks[pool])]
        return pool[nearby_donors(np.searchsorted(ranks[pool], ranks), len(pool), rng)]

    if complete.sum() >= 2 * NEIGHBOURS:
        donors = drawn_from(complete)
        return dict.fromkeys(gaps, donors), np.where(complete, np.arange(count), donors)
    return {name: drawn_from(~own) for name, own in gaps.items()}, np.arange(count)


def _first_rows(codes: Ints) -> Ints:
    _, firsts, places = np.unique(codes, return_index=True, return_inverse=True)
    return firsts[places]


def _working_design(design: Design) -> Design:
    formula = design.formula
    terms = dict.fromkeys([*formula.terms, *(term for part in formula.random for term in part.terms)])
    plain = Formula(formula.outcome, formula.terms, offsets=formula.offsets)
    return replace(design, formula=plain).with_terms(sorted(terms, key=len))


def _possible_guesses(design: Design, chunk: Chunk, missing: Mapping[str, Mask], rng: Generator) -> Chunk:
    """The rows, with other guesses wherever two values do not go together, as in ``log(a - b)``."""
    formula = design.formula
    for _ in range(_MOST_GUESSES):
        with np.errstate(all="ignore"):
            columns, offset = evaluated(design, design.plan.terms, chunk.columns)
            impossible = ~np.isfinite(sum(columns, np.zeros(len(chunk)) + offset))
        if not impossible.any():
            break
        others = {}
        for name, gaps in missing.items():
            at = np.flatnonzero(gaps & impossible)
            others[name] = with_values(
                chunk.columns[name], at, chunk.columns[name][rng.choice(np.flatnonzero(~gaps), len(at))]
            )
        chunk = Chunk(chunk.rows, {**chunk.columns, **others})
    require_finite([formula.outcome, *formula.variables, *formula.offsets], design.evaluator(chunk), chunk)
    return chunk


def _require_workable(design: Design, chunk: Chunk, missing: Mapping[str, Mask]) -> None:
    width = len(design.plan.names)
    if width > MOST_COLUMNS:
        raise DataError(
            f"Imputation works for up to {MOST_COLUMNS} coefficients, and the model has {width:,}.", [COMPLETE_ROWS]
        )
    regressions = 1
    for name, gaps in missing.items():
        if (observed := int((~gaps).sum())) < width + 3:
            raise DataError(
                f"{name} has only {counted(observed, 'value')}, too few to impute the rest from beside "
                f"{counted(width, 'coefficient')}. Leave it out, or use fewer terms."
            )
        regressions += max(
            (len(levels) - 1 for node, levels in design.levels.items() if name in columns_in(node)), default=1
        )
    if len(chunk) * width * regressions > MOST_WORK:
        raise DataError(
            f"Imputation works while rows × coefficients × regressions is at most {MOST_WORK:,}, and here it is "
            f"{len(chunk):,} × {width} × {regressions}. Each number or level with gaps takes a regression.",
            [COMPLETE_ROWS],
        )


def _unused(dataset: Dataset, rows: int, times: Sequence[str]) -> dict[str, Column]:
    """The columns outside the model, in the fitted rows. One that cannot be read is no fault of the model."""
    source = dataset.source
    taken = {*dataset.scan.info, *source.index_columns}.difference(times)
    names = [name for name in source.columns if name not in taken and source.columns.count(name) == 1]
    names = names[: min(_MOST_UNUSED_COLUMNS, _MOST_UNUSED_CELLS // rows)]

    def read(some: Sequence[str]) -> dict[str, Column]:
        chunk = _rows_of(dataset.with_columns(some))
        return {name: chunk.columns[name] for name in some}

    with suppress(LinewiseError):
        return read(names) if names else {}
    columns: dict[str, Column] = {}
    for name in names:
        with suppress(LinewiseError):
            columns |= read([name])
    return columns
