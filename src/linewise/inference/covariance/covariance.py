"""The covariance of a fit's effects, in its orthonormal columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Mask

if TYPE_CHECKING:
    from linewise.inference.covariance.satterthwaite import Satterthwaite


@dataclass(frozen=True)
class Covariance:
    """``matrix``, or where that is None, ``dispersion`` times the identity.

    Attributes
    ----------
    kind : the value of ``se`` that it answers to
    df : the degrees of freedom of its t tests, unless ``satterthwaite`` gives each test its own
    blind : (k, r) unit directions that rest on one row or cluster, whose variance cannot be estimated
    phrase : what an estimator calls errors of its own
    """

    kind: str
    dispersion: float
    df: float
    matrix: Floats | None = None
    blind: Floats | None = None
    satterthwaite: "Satterthwaite | None" = None
    clusters: int | None = None
    lag: int | None = None
    phrase: str | None = None
    notices: tuple[Notice, ...] = ()

    def variances(self, vectors: Floats) -> Floats:
        """The variance of each combination of the effects; ``vectors`` has shape (k, r)."""
        lengths: Floats = np.einsum("ij,ij->i", vectors, vectors)
        if self.matrix is None:
            return lengths * self.dispersion
        variances: Floats = np.maximum(np.einsum("ij,ij->i", vectors @ self.matrix, vectors), 0)
        # Rows with equal outcomes can leave no residual at all, which shows nothing about their variance.
        variances[variances < 1e-14 * self.dispersion * lengths] = np.nan
        if self.blind is not None:
            variances[np.square(vectors @ self.blind.T).sum(axis=1) > 1e-14 * lengths] = np.nan
        return variances

    def degrees(self, vectors: Floats, wanted: Mask) -> Floats | float:
        """The degrees of freedom of the t test of each ``wanted`` combination."""
        if self.satterthwaite is None:
            return self.df
        df = np.full(len(vectors), np.nan)
        df[wanted] = self.satterthwaite.single(vectors[wanted])
        return df

    def wald(self, directions: Floats, distances: Floats) -> tuple[float, float]:
        """F and its denominator df, for ``distances`` along orthonormal ``directions`` of shape (q, r)."""
        count = len(directions)
        if not count or not self.dispersion:
            return np.nan, np.nan
        if self.matrix is None:
            return float(distances @ distances) / count / self.dispersion, self.df
        if np.isnan(self.variances(directions)).any():
            return np.nan, np.nan
        values, vectors = np.linalg.eigh(directions @ self.matrix @ directions.T)
        if values[0] <= 1e-12 * values[-1]:
            return np.nan, np.nan
        statistic = float(np.square(distances @ vectors) @ (1 / values)) / count
        if self.satterthwaite is None:
            return statistic, self.df
        # Hotelling's approximation (Pustejovsky and Tipton 2018).
        eta = self.satterthwaite.joint(directions)
        return (statistic * (eta - count + 1) / eta, eta - count + 1) if eta > count - 1 else (np.nan, np.nan)
