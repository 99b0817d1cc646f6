"""Estimates with their covariance and degrees of freedom: all that sentences, tables, means and figures need."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.inference.distributions import f_p_value, t_critical, t_p_value


class JointTest(NamedTuple):
    """An F test. ``df_residual`` is infinite where ``f * df`` is a chi-square."""

    f: float
    df: int
    df_residual: float
    p_value: float

    @staticmethod
    def of(f: float, df: int, df_residual: float) -> "JointTest":
        """The test with this statistic; NaN gives no p-value."""
        return JointTest(f, df, df_residual, f_p_value(f, df, df_residual))


class Asymmetry(ABC):
    """How the likelihoods of k combinations depart from the parabolas that their errors describe. NaN stays NaN."""

    @abstractmethod
    def statistics(self, wald: Floats) -> Floats:
        """The signed roots of the likelihood ratios, for null values that have these Wald statistics."""

    @abstractmethod
    def distances(self, critical: Floats) -> Floats:
        """How many standard errors from each estimate the signed root reaches these values."""


class Combined(NamedTuple):
    """Some linear combinations of the coefficients, shape (k,). NaN stands where the data give no value or no error."""

    values: Floats
    errors: Floats
    df: Floats | float
    asymmetry: Asymmetry | None = None

    def statistics(self, null: Floats | float = 0.0) -> Floats:
        """The t or z statistics against ``null``. An error of zero gives none."""
        wald = (self.values - null) / np.where(self.errors > 0, self.errors, np.nan)
        return wald if self.asymmetry is None else self.asymmetry.statistics(wald)

    def limits(self, critical: Floats | float) -> Floats:
        """The limits at a critical value: the upper ones if it is positive, and the lower ones if negative."""
        if self.asymmetry is None:
            return self.values + self.errors * critical
        errors = np.where(self.errors > 0, self.errors, np.nan)
        distances = self.asymmetry.distances(np.where(self.errors > 0, critical, np.nan))
        # A limit that is set at zero must not show its rounding.
        return np.where(distances == -self.values / errors, 0.0, self.values + self.errors * distances)

    def table(self, level: float, null: Floats | float = 0.0) -> dict[str, Floats]:
        """``estimate, std_error, statistic, p_value, ci_low, ci_high``, with t tests against ``null``."""
        statistics, critical = self.statistics(null), t_critical(level, self.df)
        return {
            "estimate": self.values,
            "std_error": self.errors,
            "statistic": statistics,
            "p_value": t_p_value(statistics, self.df),
            "ci_low": self.limits(-critical),
            "ci_high": self.limits(critical),
        }


class Estimates(ABC):
    """The p coefficients of a model, behind their linear combinations.

    A combination that an aliased column leaves undetermined is NaN. With ``reduced``, it is instead taken in the
    model without the aliased columns, as the coefficients themselves are.
    """

    @property
    @abstractmethod
    def coefficients(self) -> Combined:
        """Each coefficient; NaN where it is aliased."""

    @abstractmethod
    def combine(self, rows: Floats, reduced: bool = False) -> Combined:
        """The combinations ``rows @ coefficients``, for ``rows`` of shape (k, p)."""

    @abstractmethod
    def correlation(self, rows: Floats) -> Floats:
        """The correlations among the estimates of k combinations; shape (k, k)."""

    @abstractmethod
    def test(self, rows: Floats, null: Floats | float = 0.0, reduced: bool = False) -> JointTest:
        """Wald's test that independent combinations all equal ``null``."""
