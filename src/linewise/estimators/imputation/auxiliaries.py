"""Columns outside the model that tell something about its missing values.

Each is a normal regression on the model's columns, the outcome and the earlier ones. In that order the model of the
outcome stays as it was written, whether they are causes of it or effects (Ibrahim, Chen and Lipsitz 2002).
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from linewise.core.arrays import Floats, Ints, Mask
from linewise.data.chunk import Column, Labels, is_missing
from linewise.estimators.imputation.predictors import few_values
from linewise.estimators.imputation.regressions import NormalRegression, RowGroups, tempering
from linewise.estimators.imputation.scales import residuals_of
from linewise.estimators.imputation.table import ColumnChanges, WorkingTable

MOST_AUXILIARIES, _ROWS_EACH = 15, 15
# Text with more levels than this names rows or groups.
_MOST_LEVELS = 20
# A column must account for this share of what is unknown about a missing value.
_LEAST_SHARE = 0.01
# The least (Σuv)² / Σ(uv)² of two residuals. It is at most the number of rows that bear their relation.
_LEAST_SUPPORT = 5.0
# A relation is followed this many ranges beyond the rows in which it was seen.
_REACH = 0.5
# Two values that are drawn in turn keep their squared partial correlation of their last state. This is too much.
_LOCKED = 0.9


class Candidate(NamedTuple):
    """A data column, or the indicator of one of its levels, with NaN for missing."""

    name: str
    values: Floats


class Auxiliaries:
    """The chosen columns in the table, after the ``known`` ones that they are regressed on."""

    def __init__(
        self,
        table: WorkingTable,
        known: Ints,
        chosen: Sequence[Candidate],
        groups: Sequence[RowGroups],
        importance: Floats | None,
    ) -> None:
        self.table, self.gaps = table, [np.flatnonzero(np.isnan(values)) for _, values in chosen]
        self.own = table.add([np.nan_to_num(values, nan=float(np.nanmean(values))) for _, values in chosen])
        self.places, self.first = np.append(known, self.own), len(known)
        self.regressions = [NormalRegression(groups, importance) for _ in chosen]
        # Each row times the table's columns, less any group effects, is one regression's standardised residual.
        self.weights = np.zeros((len(chosen), len(table.numbers)))
        # What each residual is multiplied by: less than 1 for an outlier.
        self.trust = np.ones((len(chosen), table.rows))

    def draw(self, rng: Generator) -> None:
        """Draw the regressions' parameters, and then the auxiliaries' own missing values."""
        if not self.regressions:
            return
        numbers = self.table.numbers[self.places]
        for at, regression in enumerate(self.regressions):
            size = self.first + at
            regression.draw(numbers[:size], numbers[size], rng)
            self.weights[at, self.places[: size + 1]] = (
                np.append(-regression.coefficients, 1) / regression.variance**0.5
            )
        # A regression that is nearly exact would otherwise explain one faulty row by any extreme of a missing value.
        self.trust = np.ones_like(self.trust)
        self.trust = tempering(np.square(self._residuals(np.arange(self.table.rows)))) ** 0.5
        for at, rows in enumerate(self.gaps):
            self.trust[at, rows] = 1
        for place, rows in zip(self.own, self.gaps, strict=True):
            slope, curvature = self.parabola(np.array([place]), rows)
            self.table.numbers[place, rows] += slope / curvature + rng.standard_normal(len(rows)) / np.sqrt(curvature)

    def parabola(self, place: Ints, rows: Ints, change: ColumnChanges | None = None) -> tuple[Floats, Floats]:
        """The slope and curvature of some rows' log-likelihood in one table column. A change gives k slopes a row."""
        weights = self.weights[:, place] * self.trust[:, rows]
        residuals = self._residuals(rows) if change is None else self._changed(rows, change)
        return -np.einsum("ai,a...i->...i", weights, residuals), np.square(weights).sum(axis=0)

    def log_likelihood(self, rows: Ints, change: ColumnChanges) -> Floats | float:
        """That of some rows after k changes, shape (k, rows)."""
        return np.square(self._changed(rows, change)).sum(axis=0) / -2 if self.regressions else 0.0

    def _residuals(self, rows: Ints) -> Floats:
        residuals: Floats = self.weights @ self.table.numbers[:, rows]
        for own, regression in zip(residuals, self.regressions, strict=True):
            for effects in regression.effects:
                own -= effects.values[effects.codes[rows], 0] / regression.variance**0.5
        return residuals * self.trust[:, rows]

    def _changed(self, rows: Ints, change: ColumnChanges) -> Floats:
        moves = np.tensordot(self.weights[:, change.places], change.amounts, 1)
        residuals: Floats = self._residuals(rows)[:, None] + moves * self.trust[:, None, rows]
        return residuals


def candidates(columns: Mapping[str, Column]) -> Iterator[Candidate]:
    """The numbers among some columns, and the levels of the factors."""
    for name, column in columns.items():
        observed = ~is_missing(column)
        if not isinstance(column, Labels):
            yield Candidate(name, np.where(np.isfinite(column), column, np.nan).astype(np.float64))
        elif 1 < len(np.unique(column.codes[observed])) <= _MOST_LEVELS:
            levels, codes = few_values(column, observed)
            for code in range(len(levels) == 2, len(levels)):
                yield Candidate(name, np.where(observed, codes == code, np.nan))


class Target(NamedTuple):
    """A column with ``gaps`` as ``values`` (k, rows), the ``rows`` to learn from, and ``known`` columns (p, rows)."""

    values: Floats
    gaps: Mask
    rows: Mask
    known: Floats


def selected_auxiliaries(
    offered: Sequence[Candidate], targets: Iterator[Target], groups: RowGroups | None
) -> list[Candidate]:
    """Those that clearly predict a target beyond what is known, by forward selection within any groups."""
    offered = [candidate for candidate in offered if np.isfinite(candidate.values).sum() >= _ROWS_EACH]
    if not offered:
        return []
    values = np.array([candidate.values for candidate in offered])
    present = ~np.isnan(values)
    values = np.nan_to_num(values - np.nanmean(values, axis=1, keepdims=True))
    # Of so many unrelated columns, one passes this square of t about once in fifty times.
    critical = 2 * math.log(len(offered)) + 5.5
    gains: dict[int, float] = {}
    held = [candidate.values for candidate in offered]
    for target in targets:
        rows, reach = target.rows, present[:, target.gaps].mean(axis=1)
        columns, known = np.vstack([target.values, values])[:, rows], target.known[:, rows]
        sizes, df = np.square(columns).sum(axis=1), int(rows.sum()) - len(known)
        if groups is not None:
            codes = np.unique(groups.codes[rows], return_inverse=True)[1]
            columns, known = RowGroups(codes).within(columns), RowGroups(codes).within(known)
            df = df - int(codes.max())
        columns = residuals_of(columns, known)
        for _ in range(min(MOST_AUXILIARIES, df // _ROWS_EACH)):
            lengths = np.square(columns).sum(axis=1)
            directions = columns / np.sqrt(np.where(lengths > 1e-9 * sizes, lengths, np.inf))[:, None]
            own, others = np.split(directions, [len(target.values)])
            shares = np.square(own @ others.T)
            is_supported = shares > _LEAST_SUPPORT * (np.square(own) @ np.square(others).T)
            shares = (shares * is_supported).max(axis=0, initial=0)
            useful = np.where(df * shares > critical * (1 - shares), shares * reach, 0)
            if useful[best := int(useful.argmax())] < _LEAST_SHARE:
                break
            gains[best] = gains.get(best, 0) + float(useful[best])
            seen = offered[best].values[~target.gaps & present[best]]
            margin = _REACH * np.ptp(seen)
            held[best] = np.clip(held[best], seen.min() - margin, seen.max() + margin)
            columns = columns - np.outer(columns @ others[best], others[best])
    most = min(MOST_AUXILIARIES, values.shape[1] // _ROWS_EACH)
    return [Candidate(offered[at].name, held[at]) for at in sorted(gains, key=lambda at: -gains[at])[:most]]


class Gaps(NamedTuple):
    """The ``rows`` in which a data column has no value, and the ``places`` of the columns that read it."""

    places: Ints
    rows: Mask


def without_locks(chosen: Sequence[Candidate], known: Floats, gaps: Sequence[Gaps]) -> list[Candidate]:
    """Those that do not tie together two values that a row lacks, as a total or a change score does.

    Each of the two would fix the other, and the chain would stay at its first guess. ``known`` is (p, rows).
    """
    kept: list[Candidate] = []
    for candidate in chosen:
        trial = np.array([values for _, values in (*kept, candidate)])
        every = [*gaps, *(Gaps(np.array([len(known) + at]), np.isnan(own)) for at, own in enumerate(trial))]
        columns = np.vstack([known, trial])[:, ~np.any([own.rows for own in every], axis=0)]
        if columns.shape[1] > len(columns):
            before, after = np.pad(_partial_squares(columns[:-1]), (0, 1)), _partial_squares(columns)
            is_locked = (after > _LOCKED) & (1 - after < (1 - before) / 2)
            pairs = ((one, other) for one, other in product(gaps, every) if one is not other)
            if any(is_locked[np.ix_(a.places, b.places)].any() and (a.rows & b.rows).any() for a, b in pairs):
                continue
        kept.append(candidate)
    return kept


def _partial_squares(columns: Floats) -> Floats:
    """The squared correlation of each two columns (k, rows), given all the others and a constant."""
    centred = columns - columns.mean(axis=1, keepdims=True)
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-300
    precision = np.linalg.inv(centred @ centred.T + 1e-9 * np.eye(len(columns)))
    squares: Floats = np.square(precision) / np.outer(precision.diagonal(), precision.diagonal())
    return squares
