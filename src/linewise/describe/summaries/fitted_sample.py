"""The Table 1 of a model's fitted rows, and their count of events."""

from collections.abc import Callable
from functools import partial
from operator import add

import numpy as np

from linewise.core.arrays import Floats
from linewise.data.chunk import Chunk
from linewise.data.completed import Completions
from linewise.describe.summaries.table_one import Baseline, Summary, Tallies, describe_baseline, sampled_share
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Name, columns_in
from linewise.inference.prediction.domain import numeric_columns
from linewise.passes.rows import Rows


def event_count(fit: Fit) -> tuple[float, float]:
    """The weighted sum of the outcome, and the sum of the weights."""
    events, total = fit.where_observed().data("Counting events").reduce(_events, add).tolist()
    return events, total


def _events(rows: Rows) -> Floats:
    y = rows.block.y
    weights = np.ones(len(y)) if rows.block.weights is None else rows.block.weights
    return np.array([y @ weights, weights.sum()])


def fitted_baseline(fit: Fit, by: str | None = None) -> Baseline:
    """The Table 1 of a model's columns in its rows, ``by`` one of them; by default, by a yes/no outcome."""
    dataset, design = fit.data("Describing the rows"), fit.design
    outcome, numeric = design.formula.outcome, set(numeric_columns(design))
    summaries: dict[str, Summary | None] = {name: None if name in numeric else "levels" for name in design.predictors}
    if fit.outcome == "yes_no" and isinstance(outcome, Name) and design.weight_kind != "trials" and summaries:
        by = by or outcome.name
    summaries = {name: own for name, own in (dict.fromkeys(columns_in(outcome)) | summaries).items() if name != by}
    counted = design.weight_kind == "frequency"
    return describe_baseline(
        lambda function, merge: dataset.reduce(partial(_of_rows, function, counted, fit.completions), merge),
        design.info,
        summaries,
        by,
        sampled_share(fit.row_count, len(summaries)),
    )


def _of_rows(
    function: Callable[[Chunk, Floats | None], Tallies], counted: bool, completions: Completions | None, rows: Rows
) -> Tallies:
    chunk = rows.chunk if completions is None else completions.emptied(rows.chunk)
    return function(chunk, rows.block.weights if counted else None)
