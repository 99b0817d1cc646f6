"""The covariance of a fit's effects, in its orthonormal columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Mask
from linewise.inference.estimates import JointTest

if TYPE_CHECKING:
    from linewise.inference.covariance.satterthwaite import Satterthwaite


@dataclass(frozen=True)
class Covariance:
    """The covariance (r, r) of the effects: ``matrix``, or where that is None, ``dispersion`` times the identity.

    Attributes
    ----------
    kind : the value of ``se`` that it answers to
    df : the degrees of freedom of its t tests, unless ``satterthwaite`` or ``floors`` give each test its own
    blind : (k, r) unit directions that rest on one row or cluster, whose variance cannot be estimated
    cluster_counts : how many clusters there are, for each way of clustering
    floors : one-way covariances. No test is given less variance, or more degrees of freedom, than under any of them
    phrase : what an estimator calls errors of its own
    """

    kind: str
    dispersion: float
    df: float
    matrix: Floats | None = None
    blind: Floats | None = None
    satterthwaite: "Satterthwaite | None" = None
    cluster_counts: tuple[int, ...] = ()
    floors: tuple["Covariance", ...] = ()
    lag: int | None = None
    phrase: str | None = None
    notices: tuple[Notice, ...] = ()

    @property
    def clusters(self) -> int | None:
        """How many clusters there are; of two ways of clustering, in that with fewer."""
        return min(self.cluster_counts, default=None)

    @property
    def matrices(self) -> list[Floats]:
        """The matrices whose largest variance a test takes; none under classical errors."""
        return [part.matrix for part in (self, *self.floors) if part.matrix is not None]

    def variances(self, vectors: Floats) -> Floats:
        """The variance of each combination of the effects; ``vectors`` has shape (k, r)."""
        lengths: Floats = np.einsum("ij,ij->i", vectors, vectors)
        if self.matrix is None:
            return lengths * self.dispersion
        variances: Floats = np.max([quadratic_forms(part, vectors) for part in self.matrices], axis=0)
        # Equal outcomes can leave no residual, and a two-way covariance less than none. Neither shows a variance.
        variances[variances < 1e-14 * self.dispersion * lengths] = np.nan
        if self.blind is not None:
            variances[np.square(vectors @ self.blind.T).sum(axis=1) > 1e-14 * lengths] = np.nan
        return variances

    def correlation(self, vectors: Floats) -> Floats:
        """The correlations among k combinations, shape (k, k).

        Where their covariance is not positive it is none at all, under which joint tests are at their most cautious.
        """
        matrix = sum(self.matrices[1:]) if self.floors else self.matrix
        products = (vectors if matrix is None else vectors @ matrix) @ vectors.T
        values = np.linalg.eigvalsh(products)
        if values[0] < -1e-9 * values[-1]:
            return np.eye(len(products))
        correlation: Floats = products / np.sqrt(np.outer(products.diagonal(), products.diagonal()))
        return correlation

    def degrees(self, vectors: Floats, wanted: Mask) -> Floats | float:
        """The degrees of freedom of the t test of each ``wanted`` combination."""
        if not self._approximations:
            return self.df
        df = np.full(len(vectors), np.nan)
        df[wanted] = np.min([part.single(vectors[wanted]) for part in self._approximations], axis=0)
        return np.minimum(df, self.df) if self.floors else df

    def wald(self, directions: Floats, distances: Floats) -> JointTest:
        """Wald's test that ``distances`` along orthonormal ``directions`` of shape (q, r) are zero."""
        chi_square = self.chi_square(directions, distances)
        scale, df = (np.nan, np.nan) if np.isnan(chi_square) else self.f_reference(directions)
        return JointTest.of(chi_square * scale, len(directions), df)

    def chi_square(self, directions: Floats, distances: Floats) -> float:
        """Wald's quadratic form; NaN where the directions have no positive covariance."""
        if not len(directions) or not self.dispersion or np.isnan(self.variances(directions)).any():
            return np.nan
        if self.matrix is None:
            return float(distances @ distances) / self.dispersion
        own, *floors = (_wald_statistic(directions @ part @ directions.T, distances) for part in self.matrices)
        # The floors stand in for a two-way matrix that is not positive, but nothing stands in for a floor.
        return np.nan if np.isnan(floors).any() else float(np.fmin.reduce([own, *floors]))

    def f_reference(self, directions: Floats) -> tuple[float, float]:
        """The factor that turns :meth:`chi_square` into F, and F's denominator df."""
        count = len(directions)
        if not self._approximations:
            return 1 / count, self.df
        # Hotelling's approximation (Pustejovsky and Tipton 2018).
        eta = min(part.joint(directions) for part in self._approximations)
        eta = min(eta, self.df) if self.floors else eta
        return ((eta - count + 1) / eta / count, eta - count + 1) if eta > count - 1 else (np.nan, np.nan)

    @property
    def _approximations(self) -> list["Satterthwaite"]:
        return [part.satterthwaite for part in (self, *self.floors) if part.satterthwaite is not None]


def quadratic_forms(matrix: Floats, vectors: Floats) -> Floats:
    """v'Mv for each of the ``vectors`` (k, r)."""
    forms: Floats = np.einsum("ij,ij->i", vectors @ matrix, vectors)
    return forms


def _wald_statistic(matrix: Floats, distances: Floats) -> float:
    """d' M⁻¹ d, or NaN unless M is positive definite."""
    values, vectors = np.linalg.eigh(matrix)
    return float(np.square(distances @ vectors) @ (1 / values)) if values[0] > 1e-12 * abs(values[-1]) else np.nan


# Of shrunken coefficients. Every error, interval and test that follows from it is NaN.
NO_ERRORS = Covariance(
    "none",
    np.nan,
    np.nan,
    phrase="not given, nor are intervals or p-values: shrunken coefficients are biased on purpose",
)
