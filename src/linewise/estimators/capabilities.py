"""What some kinds of model hand to the layers above: their own errors, profiles, instruments and the like."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Mask
from linewise.passes.rows import Reader
from linewise.solver.solution import Solution


class OwnErrors(NamedTuple):
    """A covariance that an estimator works out itself.

    ``matrix`` has shape (r, r), in the solution's orthonormal columns. ``kind`` becomes ``stats.se``, and ``phrase``
    follows "Standard errors are". ``blind`` (k, r) has the unit directions that rest on one row. With clusters and a
    ``bread`` (r, r), the clustered covariance of the scores, between two of it, is added to ``matrix``.
    """

    kind: str
    phrase: str
    matrix: Floats
    df: float
    notices: tuple[Notice, ...] = ()
    blind: Floats | None = None
    bread: Floats | None = None


class Sweep(NamedTuple):
    """An option whose values give kindred fits, which are read together.

    ``own`` is this fit's value. Coefficients are traced over ``traced``, and the fits at ``drawn`` go through the data.
    """

    option: str
    own: float
    traced: tuple[float, ...]
    drawn: tuple[float, ...]


class RankStatistics(NamedTuple):
    """The t ``statistics`` of rank tests that the coefficient in ``column`` has each of some rising ``values``."""

    column: int
    values: Floats
    statistics: Floats


class RowInfluence(NamedTuple):
    """Per row, by R's definitions where it has them.

    Cook's distance is ``cook_residual``² h / (1 - h) / r, and a row moves the effects by its orthonormal
    coordinates times ``shift`` standard errors.
    """

    standardized: Floats
    studentized: Floats
    cook_residual: Floats
    shift: Floats


class Projection(NamedTuple):
    """Other columns that stand in for a model's own in its scores, as instruments do.

    ``reader`` gives them, and ``solution`` takes them to the model's orthonormal columns.
    """

    reader: Reader
    solution: Solution


class Profile(ABC):
    """A log-likelihood about its maximum. Positions are changes in the effects of the fit's orthonormal columns."""

    @abstractmethod
    def ratio(self, directions: Floats, changes: Floats) -> float:
        """Twice its least fall where the effects along orthonormal ``directions`` (q, r) change by these amounts."""

    @abstractmethod
    def reach(self, direction: Floats, critical: float) -> float:
        """The change along a unit ``direction`` at which the root of that ratio is ``critical``."""


class Scoring(ABC):
    """What steps of Newton's method need, for B sets of weights of a fit's rows. It serves one such batch.

    Attributes
    ----------
    is_exact : whether the information is the whole Hessian, so that each step squares the error
    is_finite : whether the coefficients are finite even where predictors tell the outcome with certainty
    """

    is_exact = is_finite = False

    @abstractmethod
    def derivatives(self, linear: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's information and score, before its weight. All have shape (B, rows)."""

    def narrow(self, goes_on: Mask) -> None:  # noqa: B027
        """Forget the sets of weights that have converged."""
