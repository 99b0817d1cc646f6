"""A finished fit, and the view of its rows that every later pass uses."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.core.spec import FitSpec
from linewise.design.design import Design
from linewise.design.screen import Tally
from linewise.estimators.glm.families import FAMILIES, Family
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows
from linewise.solver.leverage import squared_lengths
from linewise.solver.solution import Solution

T = TypeVar("T")

HUBER_K = 1.345


@dataclass(frozen=True)
class Likelihood:
    """A fit's log-likelihood, and its deviance beside that of the model with no predictors."""

    log_likelihood: float = math.nan
    deviance: float = math.nan
    null_deviance: float = math.nan


@dataclass(frozen=True)
class Huber:
    """A resistant fit's residual scale, and the factor that turns its clipped residuals into working ones."""

    scale: float
    stretch: float = 1.0

    def clipped(self, residuals: Floats) -> Floats:
        """Weighted residuals, pulled in to at most ``HUBER_K`` scales."""
        return np.clip(residuals, -HUBER_K * self.scale, HUBER_K * self.scale)


@dataclass(frozen=True)
class Predictor:
    """All that a worker needs to compute fitted values and residuals."""

    solution: Solution
    family: Family | None = None
    huber: Huber | None = None


@dataclass(frozen=True)
class FittedRows:
    """A piece of rows under a fit. Each value is computed on first use.

    Every fit ends as a weighted least-squares problem, and ``weights``, ``scaled`` and ``q`` are that
    problem's. So robust errors, leverage and influence are written once, for all families.
    """

    predictor: Predictor
    rows: Rows

    @lazy
    def shifted(self) -> Floats:
        """The shifted dense columns."""
        return self.rows.block.shifted(self.predictor.solution.shift)

    @lazy
    def linear(self) -> Floats:
        """The linear predictor, with any offset."""
        return self.predictor.solution.linear(self.rows.block, self.shifted)

    @lazy
    def moments(self) -> tuple[Floats, Floats, Floats]:
        """For a yes/no or count outcome: the mean, the variance and the likelihood's kernel."""
        assert self.predictor.family is not None
        return self.predictor.family.evaluate(self.linear, self.rows.block.y)

    @property
    def fitted(self) -> Floats:
        """The fitted mean, on the outcome's scale."""
        return self.linear if self.predictor.family is None else self.moments[0]

    @lazy
    def residuals(self) -> Floats:
        """The outcome less the fitted mean."""
        if self.predictor.family is None:
            return self.predictor.solution.residuals(self.rows.block, self.shifted)
        return self.rows.block.y - self.fitted

    @lazy
    def weights(self) -> Floats | None:
        """The user's weights, times the variance for a yes/no or count outcome; None where all are one."""
        given = self.rows.block.weights
        if self.predictor.family is None:
            return given
        return self.moments[1] if given is None else self.moments[1] * given

    @lazy
    def scaled(self) -> Floats:
        """Residuals of equal variance: weighted, Pearson's, or for a Huber fit clipped."""
        scaled = self.residuals
        if self.predictor.family is not None:
            scaled = scaled / np.maximum(self.moments[1], 1e-300)
        if self.weights is not None:
            scaled = scaled * np.sqrt(self.weights)
        huber = self.predictor.huber
        return scaled if huber is None else huber.clipped(scaled) * huber.stretch

    @lazy
    def q(self) -> Floats:
        """The weighted rows in orthonormal columns; shape (rank, rows)."""
        q = self.predictor.solution.coordinates(self.rows.block, self.shifted)
        return q if self.weights is None else q * np.sqrt(self.weights)

    @lazy
    def remoteness(self) -> Floats:
        """The leverage that each row would have with a weight of one."""
        return squared_lengths(self.predictor.solution, self.rows.block, self.shifted)

    @lazy
    def leverage(self) -> Floats:
        """The diagonal of the hat matrix."""
        if "q" in self.__dict__:
            lengths: Floats = np.einsum("ij,ij->j", self.q, self.q)
            return lengths
        return self.remoteness if self.weights is None else self.remoteness * self.weights


@dataclass(frozen=True)
class Fit:
    """A fitted model. ``dataset`` is None for one that was loaded from a file."""

    spec: FitSpec
    design: Design
    solution: Solution
    tally: Tally
    likelihood: Likelihood
    notices: tuple[Notice, ...]
    dataset: Dataset | None
    huber: Huber | None = None
    # How many coefficients are infinite, as those of a level with no events.
    infinite: int = 0

    @property
    def family(self) -> Family | None:
        """The family, or None for least squares."""
        return FAMILIES.get(self.spec.family)

    @property
    def predictor(self) -> Predictor:
        """The part of the fit that travels with a pass."""
        return Predictor(self.solution, self.family, self.huber)

    @property
    def parameters(self) -> int:
        """How many coefficients were estimated, counting those that are infinite."""
        return self.solution.rank + self.infinite

    @property
    def df_residual(self) -> int:
        """The residual degrees of freedom."""
        return self.solution.count - self.parameters

    @property
    def dispersion(self) -> float:
        """The variance of the scaled residuals under the model."""
        return 1.0 if self.family else self.solution.ss_residual / self.df_residual

    @property
    def exact(self) -> bool:
        """Whether the outcome is a function of the predictors, to within rounding."""
        return self.dispersion == 0

    def data(self, purpose: str = "This") -> Dataset:
        """The fitted rows, or the error that says why a loaded model cannot serve ``purpose``."""
        if self.dataset is None:
            raise LinewiseError(
                f"{purpose} needs the data rows, which a saved model does not hold. Fit the model again from its data."
            )
        return self.dataset

    def reduce(self, function: Callable[[FittedRows], T], merge: Callable[[T, T], T], step: int | None = None) -> T:
        """Map a pure function over the fitted rows, in pieces, and merge the results in order."""
        predictor = self.predictor
        return self.data().reduce(lambda rows: function(FittedRows(predictor, rows)), merge, step)

    def map(self, function: Callable[[FittedRows], T]) -> Iterator[T]:
        """The function's result for each piece of fitted rows, in order."""
        predictor = self.predictor
        return self.data().map(lambda rows: function(FittedRows(predictor, rows)))

    def sample(self, size: int) -> FittedRows:
        """All fitted rows if there are at most ``size``, and otherwise about that many; in order."""
        return FittedRows(self.predictor, self.data().sample(size / self.solution.count))
