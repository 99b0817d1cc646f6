"""The groups among the rows to complete: which columns describe them, and which slopes differ between them."""

from dataclasses import replace

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.data.chunk import Chunk, Column, Labels
from linewise.design.binding import Binding, cluster_columns
from linewise.estimators.imputation.regressions import RowGroups
from linewise.estimators.imputation.scales import residuals_of
from linewise.estimators.imputation.table import IncompleteRows, WorkingTable
from linewise.passes.group_sums import group_codes

# A column is taken to describe groups if it is the same in at least this many pairs of their rows, and differs in none.
_LEAST_PAIRS = 10
# The work for a group grows with the square of its random slopes.
_MOST_SLOPES = 8
# In standard errors. It is low, since a slope wrongly held common narrows its interval.
_DIFFERING = 1.5


def groupings_of(binding: Binding, rows: Chunk) -> dict[tuple[str, ...], Ints]:
    """Each row's group, by the columns that make the groups; the finest grouping first."""
    formula, found = binding.formula, dict[tuple[str, ...], Ints]()
    for names in [*formula.absorbed, *(part.groups for part in formula.random), *_clusterings(binding)]:
        codes = np.zeros(len(rows), dtype=np.intp)
        for name in names:
            codes = codes * len(rows) + group_codes(rows.columns[name])[1]
            codes = np.unique(codes, return_inverse=True)[1]
        if 0 < codes.max() < len(rows) - 1:
            found[tuple(names)] = codes
    return dict(sorted(found.items(), key=lambda item: -item[1].max()))


def group_donors(column: Column, gaps: Mask, codes: Ints) -> Ints | None:
    """For a column that is constant within groups, a row of each row's group that has its value, or else -1."""
    keys = column.codes if isinstance(column, Labels) else column
    observed = np.flatnonzero(~gaps)
    donors = np.full(codes.max() + 1, -1)
    donors[codes[observed]] = observed
    pairs = len(observed) - int((donors >= 0).sum())
    return donors[codes] if pairs >= _LEAST_PAIRS and (keys[donors[codes[observed]]] == keys[observed]).all() else None


def with_groups(
    problem: IncompleteRows, binding: Binding, groupings: dict[tuple[str, ...], Ints], y: Floats
) -> IncompleteRows:
    """The rows with their groups, whose effects are on the constant and any random slopes.

    Clustered errors allow for slopes that differ, so clusters get those that show it, as many as their size bears.
    """
    formula, groups = binding.formula, []
    for names, codes in groupings.items():
        terms = {term for part in formula.random if part.groups == names for term in part.terms}
        places = [place for plan in problem.design.plan.terms if plan.term in terms for place in plan.columns]
        if names in _clusterings(binding):
            rows = problem.rows_to_learn_from(problem.unknown_outcomes)
            columns = WorkingTable(problem.design, problem.chunk).numbers
            shown = np.log1p(y) if problem.family.outcome == "count" else y
            scores = _slope_differences(columns[:, rows], shown[rows], codes[rows])
            differing = [int(at) for at in np.argsort(-scores) if scores[at] > _DIFFERING and at not in places]
            most = min(_MOST_SLOPES, len(codes) // (int(codes.max()) + 1) - 1)
            places += differing[: max(most - len(places), 0)]
        groups.append(RowGroups(codes, (0, *places), names in formula.absorbed))
    return replace(problem, groups=groups)


def _slope_differences(columns: Floats, y: Floats, codes: Ints) -> Floats:
    """For each of the ``columns`` (p, rows), the z of a score test that its slope is the same within all groups.

    Where it is not, the products of the column and the residual agree among the rows of a group.
    """
    groups = RowGroups(np.unique(codes, return_inverse=True)[1])
    columns, summing = groups.within(columns), groups.summing()
    columns[np.abs(columns) < 1e-9] = 0
    products = (columns * residuals_of(groups.within(y[None]), columns)).T
    squares, sizes = summing @ np.square(products), np.bincount(groups.codes)[:, None]
    # Centring within a group of n rows raises the expected square of their sum by n / (n - 1).
    excess = np.square(summing @ products) - squares * sizes / np.maximum(sizes - 1, 1)
    variance = 2 * (np.square(squares) - summing @ np.square(np.square(products)))
    scores: Floats = excess.sum(axis=0) / np.sqrt(np.maximum(variance.sum(axis=0), 1e-300))
    return scores


def _clusterings(binding: Binding) -> list[tuple[str, ...]]:
    return [tuple(cluster_columns(way, binding.source.columns)) for way in binding.spec.clusters]
