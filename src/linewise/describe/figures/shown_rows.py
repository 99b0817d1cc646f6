"""The rows that figures show: a bounded sample, and beside it the extreme rows of all the data."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.lazy import lazy
from linewise.data.chunk import Chunk, Labels
from linewise.data.sample import row_hash
from linewise.describe.effects.covariates import Quantity
from linewise.design.design import Design
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.influence import row_influence
from linewise.inference.result import Result, inference_of
from linewise.passes.ordering import order_key

MOST_ROWS = 100_000
# How many rows are kept at each extreme.
TAIL = 100
_MOST_CELLS = 4_000_000
_MOST_HELD_CELLS = 16_000_000

# Row numbers and their scores, for each way of being extreme.
_Tops = list[tuple[Ints, Floats]]


@dataclass(frozen=True)
class ShownRows:
    """Fitted rows in order. Those that are not ``random`` are here only because they are extreme."""

    fit: Fit
    view: FittedRows
    random: Mask

    @property
    def numbers(self) -> Ints:
        """The 1-based data rows."""
        return self.view.rows.chunk.row_numbers

    @property
    def complete(self) -> bool:
        """Whether these are all the fitted rows."""
        return len(self.random) == self.fit.row_count

    @lazy
    def counts(self) -> Floats | None:
        """Under frequency weights, how many observations each of the ``random`` rows stands for."""
        return None if self.view.counts is None else self.view.counts[self.random]

    def median(self, values: Floats) -> float:
        """The median over the observations, of a value for each row."""
        sampled = values[self.random]
        if self.counts is None:
            return float(np.median(sampled))
        order = np.argsort(sampled)
        running = np.cumsum(self.counts[order])
        middle = [np.searchsorted(running, running[-1] / 2, "left"), np.searchsorted(running, running[-1] / 2, "right")]
        return float(sampled[order[middle]].mean())

    @lazy
    def measures(self) -> dict[str, Floats]:
        """The columns of the influence table."""
        measures = row_influence(self.fit.dispersion, self.fit.df_residual, self.view)
        if (leverage := inference_of(self.fit).leverage(self.fit, self.view.rows)) is not None:
            # The groups' effects take up part of each residual too.
            variances = self.fit.dispersion * (1 - leverage)
            measures["standardized"] = self.view.weighted_residuals / np.sqrt(variances)
        return measures


def shown_rows(fit: Fit) -> ShownRows:
    """One pass over data that can be shown whole, and two over more."""
    dataset = fit.data("A figure of the data")
    share = min(MOST_ROWS, max(2000, _MOST_CELLS // len(fit.coefficient_names))) / fit.row_count
    if share >= 1:
        view = fit.sample(fit.row_count)
        return ShownRows(fit, view, np.ones(len(view.rows.chunk), dtype=bool))
    tops = fit.reduce(partial(_extremes, fit.dispersion, fit.df_residual), _merged)
    extreme = np.unique(np.concatenate([rows for rows, _ in tops]))
    rows = dataset.narrowed(partial(_drawn_or_among, share, extreme)).sample()
    return ShownRows(fit, FittedRows(fit.predictor, rows), row_hash(rows.chunk.row_numbers) < share)


def held_in_memory(result: Result) -> Result:
    """The same result, with streamed rows read once and kept if they are few enough: a report makes many passes."""
    fit, dataset = result.fit, result.fit.dataset
    if dataset is None or not dataset.source.streamed or fit.row_count * len(dataset.scan.info) > _MOST_HELD_CELLS:
        return result
    held = dataset.held_sample(1.0)
    if not fit.spec.difference:
        # The held rows are those that were selected, so a refit must not look for the others.
        held = replace(held, spec=replace(held.spec, exclude=(), where={}, conditions=()))
    return replace(result, fit=replace(fit, dataset=held))


def quantity_values(design: Design, quantity: Quantity, view: FittedRows) -> Floats:
    """A quantity's value in each row; for a factor, the index of its level."""
    evaluator = design.evaluator(view.rows.chunk)
    if quantity.shape == "factor":
        return design.codes(quantity.node, evaluator).astype(np.float64)
    return evaluator.floats(quantity.node)


def order_values(shown: ShownRows) -> Floats:
    """What puts the rows in order: the ``order`` column, the ranks of its labels, or else the rows' numbers."""
    order, chunk = shown.fit.spec.time_column, shown.view.rows.chunk
    if order is None:
        return shown.numbers.astype(np.float64)
    key = order_key(order, shown.fit.design.info[order], chunk)
    if isinstance(chunk.columns[order], Labels):
        key = np.unique(key, return_inverse=True)[1] + 1
    return np.asarray(key, dtype=np.float64)


def highest_scores(scores: Floats, most: int = 3) -> Ints:
    """The positions of the few highest scores above 1."""
    best = np.argsort(-np.nan_to_num(scores), kind="stable")[:most]
    return best[scores[best] > 1]


def _extremes(dispersion: float, df_residual: int, view: FittedRows) -> _Tops:
    measures, rows = row_influence(dispersion, df_residual, view), view.rows.chunk.row_numbers
    signed = [sign * measures[name] for name in ("standardized", "fitted") for sign in (1, -1)]
    return [_top(rows, np.nan_to_num(s, nan=-np.inf)) for s in (*signed, measures["leverage"], measures["cooks_d"])]


def _top(rows: Ints, scores: Floats) -> tuple[Ints, Floats]:
    """The highest scores. Ties go to the earlier row, so that chunking changes nothing."""
    near = np.flatnonzero(scores >= np.partition(scores, -min(TAIL, len(scores)))[-min(TAIL, len(scores))])
    best = near[np.lexsort((rows[near], -scores[near]))[:TAIL]]
    return rows[best], scores[best]


def _merged(first: _Tops, second: _Tops) -> _Tops:
    pairs = zip(first, second, strict=True)
    return [_top(np.concatenate([a[0], b[0]]), np.concatenate([a[1], b[1]])) for a, b in pairs]


def _drawn_or_among(share: float, rows: Ints, chunk: Chunk) -> Mask:
    numbers = chunk.row_numbers
    return (row_hash(numbers) < share) | np.isin(numbers, rows)
