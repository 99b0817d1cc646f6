"""Full refits of a model with other options, and how far their coefficients and errors lie from its own."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.errors import LinewiseError
from linewise.core.tables import Table
from linewise.data.chunk import Chunk, Column, Labels
from linewise.data.sample import row_hash
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.selection import estimator_type
from linewise.formula.syntax import Node
from linewise.inference.diagnostics.inflation import aliased_terms
from linewise.inference.diagnostics.sample import Sample, directed
from linewise.inference.result import Result, estimate, infer

# Groups are pooled at random into this many, which bounds the memory and leaves the errors right.
BUCKETS = 2**14


class Move(NamedTuple):
    """A coefficient, by its ``place`` among the model's columns, before and after a change.

    ``shift`` is the distance in the smaller of the two standard errors, since a gross outlier inflates the one
    that would measure its own effect. ``crosses`` says that one interval covers zero and the other does not.
    ``is_discounted`` says that the shift is in a wider error, which allows for groups or overdispersion.
    """

    place: int
    before: float
    after: float
    error: float
    shift: float
    crosses: bool = False
    approximate: bool = False
    is_discounted: bool = False


def has_classical_errors(result: Result) -> bool:
    """Whether the errors take the model's variance for granted, even if they allow for more, such as a bend's place."""
    return result.model_based or result.covariance.kind == "classical"


def refitted(result: Result, options: Mapping[str, Any]) -> Result | None:
    """The fit of the same rows with other options; None if it is refused."""
    try:
        spec = result.fit.spec.changed(Change("", options))
        if options.keys() <= {"se", "lag"}:
            return infer(replace(result.fit, spec=spec))
        if result.fit.search and (estimator_type(spec) is not type(result.fit.estimator) or "formula" in options):
            # Whoever takes the remedy repeats the search, which not every kind of model or formula allows.
            estimate(result.fit.asked.changed(Change("", options)), result.fit.data().source)
        return estimate(spec, result.fit.data().source)
    except LinewiseError:
        return None


def without_rows(result: Result, rows: Sequence[int]) -> Result:
    """The fit without some more rows. Scales and knots stay as they were learnt, so that coefficients compare."""
    fit = result.fit
    if not fit.design.constants:
        return estimate(replace(fit.spec, exclude=tuple(sorted({*fit.spec.exclude, *rows}))), fit.data().source)
    return infer(fit.estimator.fit(fit.data().narrowed(partial(_is_other, tuple(rows)))))


def _is_other(rows: tuple[int, ...], chunk: Chunk) -> Mask:
    return np.isin(chunk.row_numbers, rows, invert=True)


def aligned(result: Result, other: Result, name: str) -> Floats:
    """A column of another fit's coefficient table in the order of this one's terms; NaN for a term that it lacks."""
    return for_terms(comparable(result, other), name, result.fit.coefficient_names)


def rebased(result: Result, other: Result) -> set[Node]:
    """The factors that have another baseline in another fit, as where the first has lost its rows or its events."""
    levels = other.fit.design.levels
    return {factor for factor, own in result.fit.design.levels.items() if levels.get(factor, own)[0] != own[0]}


def comparable(result: Result, other: Result) -> Table:
    """Another fit's coefficients, but for those whose name has come to mean something else."""
    if not (factors := rebased(result, other)):
        return other.coefficients
    plans = other.fit.design.plan.terms
    crossing = [set(plan.term) for plan in plans if factors.intersection(plan.term)]
    kept = [at for plan in plans if not any(term.issuperset(plan.term) for term in crossing) for at in plan.columns]
    return {name: [values[at] for at in kept] for name, values in other.coefficients.items()}


def for_terms(table: Table, name: str, terms: Sequence[str]) -> Floats:
    """A column of a coefficient table, for these terms; NaN for one that it lacks."""
    by_term = dict(zip(table["term"], table[name], strict=True))
    return np.array([by_term.get(term, np.nan) for term in terms])


def largest_move(result: Result, other: Result, least_change: float = 0.0) -> Move:
    """The slope that moves by the most standard errors, of those that change by ``least_change`` of their size."""
    (before, after), errors, lows, highs = (
        np.array([result.coefficients[name], aligned(result, other, name)])
        for name in ("estimate", "std_error", "ci_low", "ci_high")
    )
    error = np.fmin(*np.where(errors > 0, errors, np.nan))
    changes = np.abs(after - before)
    shifts = np.nan_to_num(np.where(changes >= least_change * np.abs(before), changes, 0) / error)
    first = int(result.fit.has_intercept and len(shifts) > 1)
    at = first + int(shifts[first:].round(6).argmax())
    sides = np.sign(lows[:, at]) + np.sign(highs[:, at])
    return Move(at, float(before[at]), float(after[at]), float(error[at]), float(shifts[at]), sides[0] != sides[1])


def loses_terms(result: Result, other: Result, new_formula: bool) -> bool:
    """Whether another fit has lost a coefficient. A new formula may have fewer, if no main effect is aliased."""
    if not new_formula:
        return other.fit.parameters < result.fit.parameters
    before, after = ([plan for plan in aliased_terms(r.fit) if len(plan.term) == 1] for r in (result, other))
    return len(after) > len(before)


def with_clusters(result: Result, name: str) -> Result:
    """The same fit, reading the column too. Its errors are not recomputed: they take memory for every group."""
    fit = result.fit
    spec = replace(fit.spec, cluster=name, se=None, lag=None)
    return replace(result, fit=replace(fit, spec=spec, dataset=fit.data().with_columns([name])))


def pooled_cluster_errors(result: Result, sample: Sample, name: str) -> Floats:
    """The slopes' errors with a column as clusters, from one pass over any number of rows and groups."""
    directions = sample.slopes.space @ sample.slopes.map.T
    sums = with_clusters(result, name).fit.reduce(partial(_bucket_scores, name, directions), add)
    errors: Floats = np.linalg.norm(sums, axis=1)
    return errors


def group_sums(columns: Floats, codes: Ints, size: int = 0) -> Floats:
    """Each row of ``columns`` (k, rows) summed by group; shape (k, groups)."""
    size = max(size, int(codes.max()) + 1)
    return np.array([np.bincount(codes, column, size) for column in columns], dtype=float).reshape(-1, size)


def _bucket_scores(name: str, directions: Floats, view: FittedRows) -> Floats:
    weights = directed(view, directions)
    scores = view.scaled if view.weights is None else view.scaled * np.sqrt(view.weights)
    return group_sums(weights * scores, _buckets(view.rows.chunk.columns[name]), BUCKETS)


def _buckets(column: Column) -> Ints:
    if isinstance(column, Labels):
        present, codes = np.unique(column.codes, return_inverse=True)
        keys = np.array([zlib.crc32(column.levels[at].encode()) if at >= 0 else 0 for at in present.tolist()])[codes]
    else:
        keys = np.nan_to_num(column.astype(np.float64) + 0.0).view(np.int64)
        keys = keys ^ (keys >> 32)
    return (row_hash(keys) * BUCKETS).astype(np.intp)
