"""Bring several models to the rows that all of them have."""

from collections.abc import Sequence
from functools import partial, reduce

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Array, Floats
from linewise.core.errors import LinewiseError
from linewise.core.words import counted, listed
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.pipeline import fit_prepared, fitted_without
from linewise.inference.prediction.scales import OutcomeScale
from linewise.inference.result import Result, infer
from linewise.inference.row_tables import per_row


def on_shared_rows(
    results: Sequence[Result], scales: Sequence[OutcomeScale | None]
) -> tuple[list[Result], list[Notice]]:
    """The models, refitted where they have further rows. ``scales`` take their outcomes to one column's units."""
    tables = [
        per_row(r.fit, partial(_outcome, scale, r.fit.design.weight_unit), "A comparison")
        for r, scale in zip(results, scales, strict=True)
    ]
    same_table = len({result.fit.tally.read for result in results}) == 1
    shared = reduce(partial(np.intersect1d, assume_unique=True), (table["row"] for table in tables))
    outcomes = [np.column_stack([table["y"], table["weight"]]) for table in tables]
    if same_table:
        outcomes = [own[np.isin(table["row"], shared)] for own, table in zip(outcomes, tables, strict=True)]
    if not len(shared) or not _all_equal(outcomes):
        raise LinewiseError(
            "The models were not fitted to the same rows of one table, so they cannot be compared. Fit all "
            "of them to one table."
        )
    counts = [len(table["row"]) for table in tables]
    if not same_table or set(counts) == {len(shared)}:
        return list(results), []
    while True:
        refitted = [r if n == len(shared) else _refitted(r.fit, shared) for r, n in zip(results, counts, strict=True)]
        # With fewer rows, absorbed groups may become singletons or lose their counts, and be left out in turn.
        if not (fewer := [_rows(r.fit) for r in refitted if r.fit.row_count < len(shared)]):
            break
        shared = reduce(np.intersect1d, fewer)
    notice = Notice(
        f"The models were fitted to {listed(f'{n:,}' for n in counts)} rows. They were refitted to the "
        f"{len(shared):,} rows that they share."
    )
    return refitted, [notice]


def _all_equal(tables: Sequence[Floats]) -> bool:
    """Whether these arrays (rows, k) are the same, but for the rounding of a transform and its inverse."""
    first = tables[0]
    tolerance = 1e-12 * np.abs(first).max(axis=0, initial=0)
    return not any(len(other) != len(first) or (np.abs(other - first) > tolerance).any() for other in tables)


def _outcome(scale: OutcomeScale | None, weight_unit: float, view: FittedRows) -> dict[str, Floats]:
    y, weights = view.rows.block.y, view.rows.block.weights
    given = np.ones(len(y)) if weights is None else weights * weight_unit
    return {"y": y if scale is None else scale.back(y), "weight": given}


def _rows(fit: Fit) -> Array:
    return per_row(fit, lambda _: {}, "A comparison")["row"]


def _refitted(fit: Fit, shared: Array) -> Result:
    if fit.spec.difference:
        return infer(fit_prepared(fit.data().narrowed(lambda chunk: np.isin(chunk.row_numbers, shared)), []))
    extra = np.setdiff1d(_rows(fit), shared, assume_unique=True)
    reason = f"The fit leaves out {counted(len(extra), 'more row')}, which another of the compared models lacks."
    return infer(fitted_without(fit, extra.tolist(), Notice(reason)))
