"""A mixed model's likelihood, with its exact first and second derivatives.

The rows have covariance σ²V, with V = I + ZΣZ'. The parameters φ are the entries of Σ on and below the diagonal, in
which V is linear: ∂V/∂φⱼ = ZBⱼZ'. With W = Z'V⁻¹Z, every derivative is a trace of W, B and Z'V⁻¹[X y] (Harville 1977).
The first factor, which has the most effects, is eliminated group by group, and ``crossing`` does the others.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.lazy import lazy
from linewise.estimators.mixed.newton import lower
from linewise.estimators.mixed.products import Products, between, block_product, inverted

if TYPE_CHECKING:
    from linewise.estimators.mixed.crossing import CrossedProducts, Remainder

# The side of the largest dense matrix. Each of the dozen that a fit holds then takes 128 MB.
MOST_CROSSED_EFFECTS = 4_000


class TooManyCrossed(Exception):
    """Its argument is the side of the dense matrix that would be needed."""


class Part(NamedTuple):
    """Some columns of one factor, whose effects may be correlated with each other and with no others."""

    factor: int
    columns: slice

    @property
    def width(self) -> int:
        """How many columns it has."""
        return int(self.columns.stop - self.columns.start)


def on_diagonal(parts: Sequence[Part], matrices: Sequence[Floats]) -> list[Floats]:
    """The parts' matrices along the diagonal of one for each factor."""
    whole = [np.zeros((width, width)) for width in _widths(parts)]
    for part, matrix in zip(parts, matrices, strict=True):
        whole[part.factor][part.columns, part.columns] = matrix
    return whole


def factor_units(parts: Sequence[Part]) -> list[Floats]:
    """For each factor, the matrices B of its parameters; shape (parameters, k, k)."""
    units = [np.zeros((0, width, width)) for width in _widths(parts)]
    for part in parts:
        rows, columns = np.add(lower(part.width), part.columns.start)
        own = np.zeros((len(rows), *units[part.factor].shape[1:]))
        own[np.arange(len(rows)), rows, columns] = own[np.arange(len(rows)), columns, rows] = 1
        units[part.factor] = np.concatenate([units[part.factor], own])
    return units


def _widths(parts: Sequence[Part]) -> list[int]:
    return list({part.factor: part.columns.stop for part in parts}.values())


@dataclass(frozen=True)
class Likelihood:
    """The likelihood of some ``products``, restricted if ``reml``. ``parts`` stand in the order of their factors."""

    products: Products
    parts: Sequence[Part]
    reml: bool
    crossing: "CrossedProducts | None"

    @property
    def df(self) -> int:
        """What the sum of squares is divided by to give σ²."""
        return self.products.count - (len(self.products.fixed) - 1 if self.reml else 0)

    @lazy
    def units(self) -> list[Floats]:
        """See :func:`factor_units`."""
        return factor_units(self.parts)


class ProfiledLikelihood:
    """The likelihood where each part's Σ is its root times the root's transpose, with β and σ² at their best.

    Attributes
    ----------
    triangle : (c, c) upper, the Cholesky factor of [X y]'V⁻¹[X y]
    squares : the generalised residual sum of squares
    value : the deviance, up to a constant
    noise : the relative rounding error of ``squares``
    """

    def __init__(self, likelihood: Likelihood, roots: Sequence[Floats]) -> None:
        self.likelihood, self.roots = likelihood, roots
        products, (root, *others) = likelihood.products, on_diagonal(likelihood.parts, roots)
        blocks = between(root.T, products.own[0], root)
        blocks += np.eye(len(root))[:, :, None]
        inverses, self.log_determinant = inverted(blocks)
        # The conditional covariance of each group's effects, and those effects for each column as the outcome.
        self.conditional = between(root, inverses, root.T)
        self._effects = block_product(self.conditional, products.against[0])
        gram = products.fixed - (products.against[0] @ self._effects.transpose(0, 2, 1)).sum(axis=0)
        self.remainder: Remainder | None = None
        if likelihood.crossing is not None:
            self.remainder = likelihood.crossing.remainder(self.conditional, self._effects, others)
            self.log_determinant += self.remainder.log_determinant
            gram -= self.remainder.explained
        self.triangle: Floats = np.asarray(np.linalg.cholesky(gram).T, dtype=np.float64)
        pivots = self.triangle.diagonal()
        if likelihood.reml:
            self.log_determinant += 2 * float(np.log(pivots[:-1]).sum())
        self.squares = float(pivots[-1]) ** 2
        self.value = self.log_determinant + likelihood.df * math.log(self.squares)
        self.noise = 1e-15 * float((products.fixed.diagonal() / pivots**2).max())

    @lazy
    def inverse(self) -> Floats:
        """The triangle's inverse, which takes [X y] to columns that are orthonormal under V⁻¹."""
        inverse: Floats = np.asarray(np.linalg.inv(self.triangle), dtype=np.float64)
        return inverse

    @lazy
    def loadings(self) -> list[Floats]:
        """Z'V⁻¹ times those columns, of which the last is the residual; for each factor (k, c, G)."""
        products = self.likelihood.products
        first = products.against[0] - block_product(products.own[0], self._effects)
        loadings = [first] if self.remainder is None else self.remainder.loadings(first)
        return [self.inverse.T @ loading for loading in loadings]

    @lazy
    def _within(self) -> Floats:
        """The first factor's blocks of W, as if it were the only factor."""
        own = self.likelihood.products.own[0]
        return own - block_product(block_product(own, self.conditional), own)

    @lazy
    def precisions(self) -> list[Floats]:
        """For each factor, the sum of its groups' diagonal blocks of W."""
        first = self._within.sum(axis=2)
        return [first] if self.remainder is None else self.remainder.precisions(first)

    @lazy
    def sensitivities(self) -> Floats:
        """Shape (m, c, c): how fast the orthonormal columns' products under V⁻¹ fall with each parameter."""
        parts = []
        for units, loadings in zip(self.likelihood.units, self.loadings, strict=True):
            width, columns, _ = loadings.shape
            flat = loadings.reshape(width * columns, -1)
            parts.append(np.tensordot(units, (flat @ flat.T).reshape(width, columns, width, columns), ([1, 2], [0, 2])))
        return np.concatenate(parts)

    @property
    def squares_gradient(self) -> Floats:
        """The gradient of ``squares``, over ``squares``."""
        return -self.sensitivities[:, -1, -1]

    @lazy
    def determinant_gradient(self) -> Floats:
        """The gradient of ``log_determinant``."""
        units = self.likelihood.units
        traces = np.concatenate([(b * w).sum(axis=(1, 2)) for b, w in zip(units, self.precisions, strict=True)])
        return traces - np.einsum("jaa->j", self.sensitivities[:, :-1, :-1]) if self.likelihood.reml else traces

    def gradient(self) -> Floats:
        """The gradient of ``value``."""
        return self.determinant_gradient + self.likelihood.df * self.squares_gradient

    @lazy
    def squares_hessian(self) -> Floats:
        """The Hessian of ``squares``, over ``squares``."""
        shifts = self.sensitivities[:, :-1, -1]
        return 2 * (self._quadratic([own[:, -1:] for own in self.loadings]) - shifts @ shifts.T)

    @lazy
    def _information(self) -> Floats:
        units, within = self.likelihood.units[0], self._within
        if self.remainder is None:
            traces = paired_traces(units, within, within)
        else:
            traces = self.remainder.paired_traces(self.likelihood.units, within)
        if not self.likelihood.reml:
            return traces
        fixed = self.sensitivities[:, :-1, :-1].reshape(len(traces), -1)
        return traces - 2 * self._quadratic([own[:, :-1] for own in self.loadings]) + fixed @ fixed.T

    def information(self, exact: bool = True) -> Floats:
        """Minus the Hessian of ``log_determinant``, or else its cheap estimate (Gilmour et al. 1995)."""
        return self._information if exact else self.likelihood.df / 2 * self.squares_hessian

    def hessian(self, exact: bool = True) -> Floats:
        """The Hessian of ``value``."""
        slope = self.squares_gradient
        return self.likelihood.df * (self.squares_hessian - np.outer(slope, slope)) - self.information(exact)

    def expected_spread(self) -> tuple[Floats, list[int]]:
        """A root (m, f) of the parameters' covariance by the expected information, and those that it leaves open.

        An open parameter takes part in a direction along which the rows' covariance changes only in scale.
        """
        traces, information = self.determinant_gradient, self.information()
        sizes = np.sqrt(np.maximum(information.diagonal(), 1e-300))
        profiled = (information - np.outer(traces, traces) / self.likelihood.df) / np.outer(sizes, sizes)
        values, vectors = np.linalg.eigh(profiled)
        is_flat = values < 1e-9
        spread = vectors[:, ~is_flat] * np.sqrt(2 / values[~is_flat]) / sizes[:, None]
        return spread, np.flatnonzero(np.square(vectors[:, is_flat]).sum(axis=1) > 1e-6).tolist()

    def scales(self) -> list[Floats]:
        """For each part, the mean precision of a group's own estimate, whose inverse is Σ plus the noise."""
        counts = [own.shape[2] for own in self.likelihood.products.own]
        return [self.precisions[f][columns, columns] / counts[f] for f, columns in self.likelihood.parts]

    def variance_inflation(self, vector: Floats, spread: Floats) -> float:
        """The factor by which Kenward and Roger (1997) raise the variance of a combination (r,) of the fixed effects.

        ``spread`` (m, f) is a root of the parameters' covariance.
        """
        unit = vector @ self.inverse[:-1, :-1]
        unit /= np.linalg.norm(unit)
        shifts = self.sensitivities[:, :-1, :-1] @ unit
        moves = self._quadratic([unit[None] @ own[:, :-1] for own in self.loadings]) - shifts @ shifts.T
        return 1 + 2 * float(np.vdot(spread, moves @ spread))

    def _quadratic(self, chosen: Sequence[Floats]) -> Floats:
        """Shape (m, m): u'BⱼWBₖu, summed over some columns u of the loadings."""
        units = self.likelihood.units
        first = paired_traces(units[0], self._within, np.einsum("acg,bcg->abg", chosen[0], chosen[0]))
        return first if self.remainder is None else self.remainder.quadratic(units, chosen, first)


def paired_traces(units: Floats, first: Floats, second: Floats) -> Floats:
    """Shape (m, m): the trace of Bⱼ F Bₖ S, summed over the groups' symmetric blocks F and S (k, k, G)."""
    width = len(first)
    sums = first.reshape(width**2, -1) @ second.reshape(width**2, -1).T
    flat = units.reshape(len(units), -1)
    traces: Floats = flat @ sums.reshape((width,) * 4).transpose(0, 2, 1, 3).reshape(width**2, -1) @ flat.T
    return traces
