"""Estimates with their covariance and degrees of freedom: all that sentences, tables, means and figures need."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from linewise.core.arrays import Floats
from linewise.inference.distributions import t_table


class JointTest(NamedTuple):
    """An F test. ``df_residual`` is infinite where ``f * df`` is a chi-square."""

    f: float
    df: int
    df_residual: float
    p_value: float


class Combined(NamedTuple):
    """Some linear combinations of the coefficients, shape (k,). NaN stands where the data give no value or no error."""

    values: Floats
    errors: Floats
    df: Floats | float

    def table(self, level: float, null: Floats | float = 0.0) -> dict[str, Floats]:
        """``estimate, std_error, statistic, p_value, ci_low, ci_high``, with t tests against ``null``."""
        return t_table(self.values, self.errors, self.df, level, null)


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
