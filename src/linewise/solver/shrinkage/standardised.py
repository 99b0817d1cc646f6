"""A least-squares problem in standardised columns, made from cross-products or from rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Array, Floats, Ints
from linewise.core.lazy import lazy
from linewise.solver.moments import Moments
from linewise.solver.products import unpacked

# A variance below this share of the mean square that it was computed from is rounding.
_CANCELLED = 1e-13
# So is a standard deviation below this share of the mean.
_ROUNDED = 4e-16


class DenseRows(NamedTuple):
    """Rows in memory: ``x`` (n, p) has no intercept, and ``y``, ``weights`` and ``offset`` have shape (n,)."""

    x: Floats
    y: Floats
    weights: Floats
    offset: Floats

    def take(self, rows: Array) -> "DenseRows":
        """The rows at these positions, or under this mask."""
        return DenseRows(*(part[rows] for part in self))


class Path(NamedTuple):
    """Fits at L penalties, in the data's units: the linear predictor is ``levels[i] + (x - centre) @ slopes[i]``."""

    centre: Floats
    levels: Floats
    slopes: Floats

    def linear(self, rows: DenseRows) -> Floats:
        """The linear predictor with its offset, shape (L, n)."""
        return self.levels[:, None] + self.slopes @ (rows.x - self.centre).T + rows.offset

    def squared_errors(self, moments: Moments) -> Floats:
        """The weighted sum of squared errors over the rows behind ``moments``, shape (L,)."""
        products, shift = _products(moments)
        constant = shift[-1] - self.levels - self.slopes @ (shift[:-1] - self.centre)
        residual = np.column_stack([constant, -self.slopes, np.ones(len(constant))])
        squares: Floats = np.einsum("ij,ij->i", residual @ products, residual)
        return np.maximum(squares, 0)


@dataclass(frozen=True)
class Standardised(ABC):
    """Columns z = (x - centre) / scales, for which RSS / 2n is ``total / 2 - target @ b + b @ gram @ b / 2``.

    Means are weighted, and n is ``weight``. Without an intercept ``centre`` and ``level`` are zero. A column that does
    not vary has a scale of zero, and is zero in z.
    """

    count: int
    weight: float
    means: Floats
    centre: Floats
    scales: Floats
    level: float
    target: Floats
    total: float

    @property
    @abstractmethod
    def gram(self) -> Floats:
        """The mean cross-products of z, shape (p, p)."""

    @abstractmethod
    def products_with(self, column: int) -> Floats:
        """One row of :attr:`gram`."""

    @abstractmethod
    def spectrum(self, columns: Ints) -> tuple[Floats, Floats]:
        """The positive eigenvalues (r,) of some columns' part of :attr:`gram`, falling, and their vectors (k, r)."""

    def in_units(self, coefficients: Floats, levels: Floats | None = None) -> Path:
        """Coefficients of z, shape (L, p), as those of x."""
        levels = np.full(len(coefficients), self.level) if levels is None else levels
        return Path(self.centre, levels, coefficients * _reciprocals(self.scales))


@dataclass(frozen=True)
class FromProducts(Standardised):
    """Holds the cross-products, and so suits any number of rows."""

    products: Floats

    @property
    def gram(self) -> Floats:
        return self.products

    def products_with(self, column: int) -> Floats:
        row: Floats = self.products[column]
        return row

    def spectrum(self, columns: Ints) -> tuple[Floats, Floats]:
        return _positive_spectrum(self.products[np.ix_(columns, columns)])


@dataclass(frozen=True)
class FromRows(Standardised):
    """Holds z times the roots of the rows' shares of the weight, shape (n, p), and so suits any number of columns."""

    rooted: Floats

    @lazy
    def gram(self) -> Floats:
        return self.rooted.T @ self.rooted

    def products_with(self, column: int) -> Floats:
        row: Floats = self.gram[column] if self.count > len(self.target) else self.rooted[:, column] @ self.rooted
        return row

    def spectrum(self, columns: Ints) -> tuple[Floats, Floats]:
        part = self.rooted[:, columns]
        if self.count > len(columns):
            return _positive_spectrum(part.T @ part)
        values, vectors = _positive_spectrum(part @ part.T)
        return values, part.T @ (vectors / np.sqrt(values))


def from_moments(moments: Moments) -> FromProducts:
    """The problem of the rows behind ``moments``, whose shift must lie near the means even with no intercept."""
    products, shift = _products(moments)
    products /= moments.weight
    departures, squares = products[0, 1:], products.diagonal()[1:]
    means, spread = shift + departures, products[1:, 1:] - np.outer(departures, departures)
    deviations = _deviations(spread.diagonal(), squares, means)
    centre = means
    if not moments.layout.intercept:
        spread, centre = spread + np.outer(means, means), np.zeros(len(means))
    factors = _reciprocals(deviations[:-1])
    total = float(spread[-1, -1]) if deviations[-1] or not moments.layout.intercept else 0.0
    gram = spread[:-1, :-1] * factors * factors[:, None]
    target = spread[-1, :-1] * factors
    return FromProducts(
        moments.count, moments.weight, means[:-1], centre[:-1], deviations[:-1], centre[-1], target, total, gram
    )


def from_rows(rows: DenseRows, intercept: bool, standardise: bool = True) -> FromRows:
    """The problem of these rows. Unless they are to be standardised, columns that are not zero have a scale of 1."""
    weight = float(rows.weights.sum())
    shares, columns = rows.weights / weight, np.column_stack([rows.x, rows.y - rows.offset])
    # Taken about the first row, a column that does not vary is exactly zero.
    first = columns[0].copy()
    columns -= first
    departures = shares @ columns
    columns -= departures
    means, variances = first + departures, np.einsum("i,ij,ij->j", shares, columns, columns)
    deviations = _deviations(variances, variances, means)
    scales = deviations[:-1] if standardise else ((deviations[:-1] > 0) | (not intercept)).astype(np.float64)
    centre = means
    if not intercept:
        columns += means
        centre = np.zeros(len(means))
    columns *= np.sqrt(shares)[:, None]
    z, outcome = columns[:, :-1], columns[:, -1]
    z *= _reciprocals(scales)
    total = float(outcome @ outcome) if deviations[-1] or not intercept else 0.0
    return FromRows(len(z), weight, means[:-1], centre[:-1], scales, centre[-1], outcome @ z, total, z)


def _products(moments: Moments) -> tuple[Floats, Floats]:
    """The cross-products of the one, the predictors and the outcome, and the shift of all but the one."""
    layout = moments.layout
    places = layout.with_outcome[layout.intercept :]
    shift = np.concatenate([moments.shift, np.zeros(layout.size - layout.head)])
    return unpacked(layout, moments.packed, np.append(0, places)), shift[places]


def _deviations(variances: Floats, squares: Floats, means: Floats) -> Floats:
    return np.sqrt(np.where(variances > _CANCELLED * squares + np.square(_ROUNDED * means), variances, 0.0))


def _reciprocals(scales: Floats) -> Floats:
    return 1 / np.where(scales > 0, scales, np.inf)


def _positive_spectrum(matrix: Floats) -> tuple[Floats, Floats]:
    values, vectors = np.linalg.eigh(matrix)
    kept = np.flatnonzero(values > 2.0**-52 * len(values) * values.max(initial=0))[::-1]
    return values[kept], vectors[:, kept]
