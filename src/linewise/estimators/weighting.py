"""Settle what weights mean, since that decides the standard errors and the number of observations."""

from collections.abc import Sequence
from dataclasses import replace
from operator import add
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Ints
from linewise.core.errors import DataError
from linewise.core.spec import FitSpec
from linewise.data.chunk import Column, codes_or_values, concatenate
from linewise.estimators.estimator import Estimator
from linewise.formula.syntax import columns_in
from linewise.passes.accounting import require_rows
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows

# A table of counts with more cells than this is not looked through.
_MOST_CELLS = 1_000_000

_PURPOSES = {
    "frequency": "count each row as that many observations",
    "sampling": "treat them as a survey's weights",
    "precision": "treat them as inverse variances",
}


class _Weights(NamedTuple):
    """The fitted rows' weights: how many, their sum, and whether any weight or any outcome is a fraction.

    ``whole_events`` is whether each outcome times its weight is a whole number.
    """

    rows: int
    total: float
    fractional: bool
    proportions: bool
    whole_events: bool

    @property
    def all_one(self) -> bool:
        return not self.fractional and self.total == self.rows

    @property
    def could_be_trials(self) -> bool:
        return self.proportions and not self.fractional

    def merged(self, other: "_Weights") -> "_Weights":
        return _Weights(
            self.rows + other.rows,
            self.total + other.total,
            self.fractional or other.fractional,
            self.proportions or other.proportions,
            self.whole_events and other.whole_events,
        )


def as_weight_kind(kind: str) -> Change:
    """The change that says what the weights mean."""
    return Change(_PURPOSES[kind], {"weight_kind": kind})


def with_weight_kind(dataset: Dataset, estimator: Estimator) -> tuple[Dataset, list[Notice]]:
    """The dataset with the meaning of its weights settled, and a notice if that was assumed.

    Where the dispersion is estimated, the size of the weights cancels, and they are precisions as in R. Where it is
    fixed, weights of 1,000 would pass for a thousand times the evidence, so the table has to show what they are.
    """
    design, spec = dataset.reader.design, dataset.spec
    if design.weights is None:
        return dataset, []
    kind = design.weight_kind or spec.weight_kind or ("precision" if estimator.family.has_dispersion else None)
    if kind == "precision" and estimator.family.outcome == "yes_no":
        # Only an estimated dispersion lets the weights of a share be anything but its number of trials.
        kind = "trials" if not estimator.family.has_dispersion or _measured(dataset).could_be_trials else "precision"
    if kind in ("precision", "trials"):
        return dataset.with_design(replace(design, weight_kind=kind)), []
    weights, notices = _measured(dataset), []
    if kind is None:
        kind = _inferred(dataset, weights)
        if kind != "trials" and not weights.all_one:
            notices.append(_assumed(spec, kind))
    if kind == "frequency" and weights.fractional:
        raise DataError(
            f"Frequency weights count observations, and {spec.weights} holds fractions.", [as_weight_kind("sampling")]
        )
    if kind == "frequency" and estimator.family.outcome == "yes_no" and weights.proportions and not weights.all_one:
        as_trials = Change(f"take {spec.weights} as each row's number of trials", {"weight_kind": None})
        if weights.whole_events or not estimator.family.has_dispersion:
            raise DataError(
                "Frequency weights count observations with the same outcome, and here the outcome is a share, which "
                "mixes events and non-events.",
                [as_trials],
            )
        text = f"The weights in {spec.weights} count observations that each have the row's fraction as their outcome."
        notices.append(Notice(text, (as_trials,), assumption=True))
    # Only the ratios of sampling weights mean anything. At a mean of 1, residuals and their scale keep their sizes.
    unit = weights.total / weights.rows if kind == "sampling" else 1.0
    return dataset.with_design(replace(design, weight_kind=kind, weight_unit=unit)), notices


def _measured(dataset: Dataset) -> _Weights:
    require_rows(dataset.tally(), dataset.spec, dataset.scan, dataset.source)
    return dataset.reduce(_piece, _Weights.merged)


def _piece(rows: Rows) -> _Weights:
    weights, y = rows.block.weights, rows.block.y
    assert weights is not None
    proportions = bool(((y > 0) & (y < 1)).any())
    whole_events = not proportions or np.allclose(y * weights, np.rint(y * weights), rtol=1e-6)
    return _Weights(len(y), float(weights.sum()), bool((weights % 1).any()), proportions, whole_events)


def _inferred(dataset: Dataset, weights: _Weights) -> str:
    spec = dataset.spec
    if weights.fractional:
        return "sampling"
    if weights.proportions:
        return "trials"
    if weights.all_one or _is_table_of_counts(dataset):
        return "frequency"
    if spec.cluster is not None or spec.se not in (None, "classical"):
        return "sampling"
    raise DataError(
        f"The weights in {spec.weights} are whole numbers, but the rows are not a table of counts, so it is unclear "
        f"whether these {weights.rows:,} rows are {weights.total:,.0f} observations. The errors depend on it.",
        [as_weight_kind("frequency"), as_weight_kind("sampling")],
    )


def _assumed(spec: FitSpec, kind: str) -> Notice:
    if kind == "frequency":
        text = f"The rows are a table of counts, so {spec.weights} is taken to count observations."
        return Notice(text, (as_weight_kind("sampling"),), assumption=True)
    text = (
        f"The weights in {spec.weights} are taken as a survey's: they make the rows representative, not more numerous."
    )
    return Notice(text, (as_weight_kind("precision"),), assumption=True)


def _is_table_of_counts(dataset: Dataset) -> bool:
    """Whether the rows are the cells of a contingency table, by the model's columns or else by all of them."""
    design, source = dataset.reader.design, dataset.source
    assert design.weights is not None
    outcome, weight = columns_in(design.formula.outcome), columns_in(design.weights)
    used = [name for name in dataset.scan.info if name not in (*outcome, *weight)]
    if dataset.scan.reduce(len, add) > _MOST_CELLS:
        return False
    rows = concatenate(list(dataset.scan.map(lambda chunk: chunk)))
    if _is_cross_classified([rows.columns[name] for name in used], [rows.columns[name] for name in outcome]):
        return True
    unused = [name for name in dict.fromkeys(source.columns) if name not in dataset.scan.info]
    try:
        rows = concatenate(list(dataset.with_columns(unused, unused).scan.map(lambda chunk: chunk)))
    except DataError:
        return False
    # Row labels and percentages differ between most rows, and so classify nothing.
    classifying = [name for name in unused if 2 * len(_class_sizes([rows.columns[name]], len(rows))) <= len(rows)]
    classes = [rows.columns[name] for name in (*used, *classifying)]
    return _is_cross_classified(classes, [rows.columns[name] for name in outcome])


def _is_cross_classified(classes: Sequence[Column], outcome: Sequence[Column]) -> bool:
    """Whether no two rows describe the same cell, while most share their classes with a row of another outcome."""
    count = len(outcome[0])
    sizes = _class_sizes(classes, count)
    return len(_class_sizes([*classes, *outcome], count)) == count and bool(2 * sizes[sizes > 1].sum() >= count)


def _class_sizes(columns: Sequence[Column], count: int) -> Ints:
    """How many rows have each combination of values."""
    classes = np.zeros(count, dtype=np.intp)
    for column in columns:
        own = np.unique(codes_or_values(column), return_inverse=True)[1]
        classes = np.unique(classes * count + own, return_inverse=True)[1]
    return np.bincount(classes)
