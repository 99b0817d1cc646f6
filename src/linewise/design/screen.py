"""Decide which rows a fit uses, and count the others."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from linewise.core.arrays import Ints, Mask
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.numbers import exact
from linewise.data.chunk import Chunk, Column, ColumnInfo, Labels, is_missing
from linewise.design.arithmetic import Evaluator
from linewise.design.levels import factor_labels
from linewise.design.matching import rows_among
from linewise.formula.syntax import Node, children, label


class RowError(DataError):
    """A fault in one data row. ``{row}`` in the message is filled in once the source can say where it is."""

    def __init__(self, message: str, row: int = 0) -> None:
        super().__init__(message)
        self.row = row


@dataclass(frozen=True, slots=True)
class Tally:
    """How many rows were read, and why some were left out. ``missing`` counts by column."""

    read: int = 0
    outside: int = 0
    excluded: int = 0
    incomplete: int = 0
    weightless: int = 0
    missing: Mapping[str, int] = field(default_factory=dict)
    matched: frozenset[tuple[str, Any]] = frozenset()

    @property
    def usable(self) -> int:
        """The rows that remain."""
        return self.read - self.outside - self.excluded - self.incomplete - self.weightless

    def merged(self, other: "Tally") -> "Tally":
        """The tally of both sets of rows."""
        return Tally(
            self.read + other.read,
            self.outside + other.outside,
            self.excluded + other.excluded,
            self.incomplete + other.incomplete,
            self.weightless + other.weightless,
            Counter(self.missing) + Counter(other.missing) if other.missing else self.missing,
            self.matched | other.matched,
        )


@dataclass(frozen=True)
class Screen:
    """The rules that a row must meet. Columns in ``trusted`` are taken to be complete without a look."""

    info: Mapping[str, ColumnInfo]
    required: tuple[str, ...]
    weights: Node | None = None
    exclude: tuple[int, ...] = ()
    where: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    trusted: frozenset[str] = frozenset()
    condition: Node | None = None
    # Each ``cut`` with breaks of its own, outside which a row has no value, as in R.
    cuts: tuple[Node, ...] = ()
    # The two parts of ``cbind``, which cannot be negative.
    counts: tuple[Node, ...] = ()

    @property
    def chooses_rows(self) -> bool:
        """Whether anything but a missing value could keep a row out."""
        return bool(self.where or self.condition or self.exclude or self.weights or self.cuts)

    def apply(self, chunk: Chunk) -> tuple[Chunk, Tally]:
        """The rows that meet the rules."""
        keep, tally = self.usable(chunk)
        return chunk if keep is None else chunk.take(np.flatnonzero(keep)), tally

    def usable(self, chunk: Chunk) -> tuple[Mask | None, Tally]:
        """Which rows meet the rules; None for all."""
        if not self.chooses_rows and self.trusted.issuperset(self.required):
            return None, Tally(len(chunk))
        keep, matched = self.selected(chunk)
        counts = [len(chunk), _count(keep, len(chunk))]
        if self.exclude:
            keep = _both(keep, np.isin(chunk.row_numbers, self._excluded_rows, invert=True))
        counts.append(_count(keep, len(chunk)))
        keep, missing = self._complete(chunk, keep)
        counts.append(_count(keep, len(chunk)))
        if self.weights:
            keep = self._weighted(chunk, keep)
        counts.append(_count(keep, len(chunk)))
        outside, excluded, incomplete, weightless = (a - b for a, b in pairwise(counts))
        tally = Tally(len(chunk), outside, excluded, incomplete, weightless, missing, matched)
        return None if counts[-1] == len(chunk) else keep, tally

    def selection(self, chunk: Chunk) -> Chunk:
        """The rows that ``where`` asks for, complete or not."""
        selected = self.selected(chunk)[0]
        return chunk if selected is None else chunk.take(selected)

    def selected(self, chunk: Chunk) -> tuple[Mask | None, frozenset[tuple[str, Any]]]:
        """The rows that ``where`` asks for, and which of its values were met."""
        keep = None
        matched: set[tuple[str, Any]] = set()
        for name, values in self.where.items():
            hits, met = rows_among(chunk.columns, name, values, self.info[name])
            matched.update((name, value) for value in met)
            keep = _both(keep, hits)
        if self.condition is not None:
            keep = _both(keep, np.abs(self._evaluator(chunk).floats(self.condition)) > 0)
        return keep, frozenset(matched)

    def _evaluator(self, chunk: Chunk) -> Evaluator:
        return Evaluator(chunk.columns, self.info, {})

    @lazy
    def _excluded_rows(self) -> Ints:
        return np.array(self.exclude)

    def _complete(self, chunk: Chunk, selected: Mask | None) -> tuple[Mask | None, dict[str, int]]:
        keep, missing, doubtful = selected, {}, []
        for name in self.required:
            column = chunk.columns[name]
            if name in self.trusted or _is_complete(column):
                continue
            absent = is_missing(column)
            if count := _count(_both(selected, absent), 0):
                missing[name] = count
                keep = _both(keep, ~absent)
            if not isinstance(column, Labels):
                doubtful.append((name, column))
        for name, column in doubtful:
            if row := _first_row(chunk, _both(keep, np.isinf(column))):
                raise RowError(f"{name} is infinite in {{row}}. Correct the value, or leave the row out.", row)
        complete = keep
        for cut in self.cuts:
            evaluator = self._evaluator(chunk)
            outside = (factor_labels(cut, evaluator).codes < 0) & np.isfinite(evaluator.floats(children(cut)[0]))
            if count := _count(_both(complete, outside), 0):
                missing[str(cut)] = count
                keep = _both(keep, ~outside)
        return keep, missing

    def _weighted(self, chunk: Chunk, keep: Mask | None) -> Mask | None:
        assert self.weights is not None
        for part in self.counts:
            counts = np.broadcast_to(self._evaluator(chunk).floats(part), len(chunk))
            wrong = _both(keep, ~((counts >= 0) & (counts < np.inf)))
            if row := _first_row(chunk, wrong):
                raise RowError(
                    f"{part} is {exact(counts[wrong][0])} in {{row}}, and cbind() takes the counts of events and of "
                    "non-events. Correct the row.",
                    row,
                )
        weights = self._evaluator(chunk).floats(self.weights)
        if weights.min(initial=1) > 0 and weights.max(initial=1) < np.inf:
            return keep
        negative = _both(keep, (weights < 0) | (weights == np.inf))
        if row := _first_row(chunk, negative):
            value = exact(weights[negative][0])
            raise RowError(
                f"The weight {label(self.weights)} is {value} in {{row}}. Weights must be finite, and zero or more. "
                "Leave out such rows, like the blanks of a standard curve, with where.",
                row,
            )
        return _both(keep, weights > 0)


def _is_complete(column: Column) -> bool:
    if isinstance(column, Labels):
        return bool(column.codes.min(initial=0) >= 0)
    return column.dtype.kind != "f" or bool(np.isfinite(column).all())


def _both(first: Mask | None, second: Mask) -> Mask:
    return second if first is None else first & second


def _count(mask: Mask | None, otherwise: int) -> int:
    return otherwise if mask is None else int(np.count_nonzero(mask))


def _first_row(chunk: Chunk, mask: Mask) -> int | None:
    """The first such row's number, from 1, if there is one."""
    return int(chunk.rows[int(mask.argmax())]) if mask.any() else None
