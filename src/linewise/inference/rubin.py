"""Rubin's rules: the covariance of estimates that are averaged over completed tables, and their degrees of freedom."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.checked import count, number, require, texts, typed
from linewise.core.tables import Table
from linewise.estimators.fit import Fit
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.distributions import f_p_value
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.orthonormal import OrthonormalEstimates
from linewise.inference.result import Result
from linewise.inference.summary import Stats


@dataclass(frozen=True, kw_only=True)
class PooledCovariance(Covariance):
    """The mean covariance ``within`` the tables, plus that ``between`` their estimates times 1 + 1/m."""

    within: Covariance
    between: Floats
    tables: int

    @staticmethod
    def of(within: Covariance, between: Floats, tables: int) -> "PooledCovariance":
        """``within`` has a matrix, and finite degrees of freedom."""

        def total(part: Covariance) -> Covariance:
            assert part.matrix is not None
            return replace(part, matrix=part.matrix + (1 + 1 / tables) * between)

        whole = replace(total(within), floors=tuple(map(total, within.floors)))
        own = {name: getattr(whole, name) for name in Covariance.__dataclass_fields__}
        return PooledCovariance(**own, within=within, between=between, tables=tables)

    def shares(self, vectors: Floats) -> Floats:
        """The share λ of each combination's variance that is due to the missing values; ``vectors`` is (k, r)."""
        added = (1 + 1 / self.tables) * np.einsum("ij,ij->i", vectors @ self.between, vectors)
        shares: Floats = np.maximum(added, 0) / np.maximum(self.variances(vectors), 1e-300)
        return shares

    def increase(self, directions: Floats) -> float:
        """The mean relative increase in variance along orthonormal ``directions`` (q, r)."""
        between = directions @ self.between @ directions.T
        ratios = [
            np.trace(np.linalg.lstsq(directions @ matrix @ directions.T, between)[0]) for matrix in self.within.matrices
        ]
        return (1 + 1 / self.tables) * min((r for r in map(float, ratios) if r > 0), default=0.0) / len(directions)


@dataclass(frozen=True)
class PooledEstimates(OrthonormalEstimates):
    """``complete`` are the same estimates as if no value had been missing, with the kind's own degrees of freedom."""

    covariance: PooledCovariance
    complete: OrthonormalEstimates

    @staticmethod
    def of(result: Result) -> "PooledEstimates":
        """The estimates of a pooled result."""
        fit, covariance = result.fit, result.covariance
        assert isinstance(covariance, PooledCovariance)
        return PooledEstimates(fit.solution, covariance, fit.has_intercept, Result(fit, covariance.within).orthonormal)

    def along(self, values: Floats, vectors: Floats) -> Combined:
        errors = np.where(np.isnan(values), np.nan, np.sqrt(self.covariance.variances(vectors)))
        shares, complete = self.covariance.shares(vectors), self.complete.along(values, vectors).df
        return Combined(values, errors, _barnard_rubin(shares, shares**2 / (self.covariance.tables - 1), complete))

    def test_directions(self, directions: Floats, distances: Floats | None = None) -> JointTest:
        """The test D1 of Li, Raghunathan and Rubin (1991), with Barnard and Rubin's allowance for a small sample."""
        complete, tested = self.complete.test_directions(directions, distances), len(directions)
        if math.isnan(complete.f):
            return complete
        increase, between = self.covariance.increase(directions), tested * (self.covariance.tables - 1)
        share = increase / (1 + increase)
        if tested == 1 or between <= 4:
            inverse = share**2 / (between * (1 + 1 / tested) / 2)
        else:
            inverse = increase**2 / (4 * increase**2 + (between - 4) * (increase + 1 - 2 / between) ** 2)
        f, df = complete.f / (1 + increase), float(_barnard_rubin(share, inverse, complete.df_residual))
        return JointTest(f, tested, df, f_p_value(f, tested, df))


def _barnard_rubin(share: Floats | float, inverse: Floats | float, complete: Floats | float) -> Floats:
    """Barnard and Rubin's (1999) degrees of freedom. ``inverse`` is one over those that a large sample would have."""
    observed = (complete + 1) / (complete + 3) * complete * (1 - share)
    return np.asarray(1 / (inverse + 1 / np.maximum(observed, 1e-300)))


@dataclass(frozen=True)
class Imputed:
    """What a pooled result knows of its imputations.

    Attributes
    ----------
    missing : how many values of each column were imputed
    complete_rows : how many of the fitted rows had none
    complete : shape (3, p): the coefficients, errors and degrees of freedom from those rows alone; NaN for none
    auxiliaries : the columns outside the model that helped
    statistics : the fields of ``Stats`` that are averaged over the tables
    """

    missing: Mapping[str, int]
    complete_rows: int
    complete: Floats
    auxiliaries: tuple[str, ...]
    statistics: Mapping[str, float] = field(default_factory=dict)

    @staticmethod
    def restored(saved: Any, fit: Fit) -> "Imputed":
        """From its saved fields, checked against the fit."""
        # Null stands for no estimate and no error, and for the degrees of freedom of a z test.
        rows = zip(typed(saved["complete"], list), (math.nan, math.nan, math.inf), strict=True)
        complete = np.array([[number(value, null) for value in typed(row, list)] for row, null in rows])
        missing = {name: count(size) for name, size in typed(saved["missing"], dict).items()}
        statistics = {name: number(value) for name, value in typed(saved["statistics"], dict).items()}
        are_known = all("r_squared" in name and name in Stats.__dataclass_fields__ for name in statistics)
        require(missing.keys() <= fit.design.info.keys(), "an imputed column is not in the model")
        require(missing and are_known and complete.shape == (3, len(fit.kept)), "its imputations are not described")
        return Imputed(missing, count(saved["complete_rows"]), complete, texts(saved["auxiliaries"]), statistics)


def missing_information(result: Result) -> Floats:
    """Each coefficient's fraction of missing information."""
    covariance = result.covariance
    assert isinstance(covariance, PooledCovariance)
    shares, found = covariance.shares(result.fit.solution.root), result.estimates.coefficients
    return np.where(np.isnan(found.errors), np.nan, shares + (1 - shares) * 2 / (found.df + 3))


def imputation_table(result: Result) -> Table:
    """Per coefficient: the pooled estimate, how much it owes to the imputations, and that of the complete rows."""
    covariance, fit = result.covariance, result.fit
    assert isinstance(covariance, PooledCovariance) and result.imputed is not None
    found, own = result.estimates.coefficients, result.coefficients
    alone = Combined(*result.imputed.complete).table(fit.spec.level)
    table: Table = {
        **{name: own[name] for name in ("term", "estimate", "std_error", "ci_low", "ci_high")},
        "df": np.asarray(found.df),
        "missing_information": missing_information(result),
        "monte_carlo_error": found.errors * np.sqrt(covariance.shares(fit.solution.root) / (covariance.tables + 1)),
        **{f"complete_{name}": alone[name] for name in ("estimate", "std_error", "ci_low", "ci_high", "p_value")},
    }
    return {name: values[fit.first_shown :] for name, values in table.items()}
