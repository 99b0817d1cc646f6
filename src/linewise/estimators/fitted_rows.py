"""The view of a fit's rows that every later pass uses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.lazy import lazy
from linewise.estimators.estimator import Estimator
from linewise.estimators.families import Evaluation
from linewise.passes.rows import Rows
from linewise.solver.leverage import squared_lengths
from linewise.solver.solution import Solution


@dataclass(frozen=True)
class Predictor:
    """All that a worker needs to compute fitted values and residuals."""

    solution: Solution
    estimator: Estimator
    # Whether a weight counts identical rows.
    counted: bool = False
    absorbed_parameters: int = 0
    # Whether the weights are a survey's, which say nothing of a row's variance.
    sampled: bool = False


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

    def centred(self, places: Sequence[int] | Ints | slice) -> Floats:
        """These model columns, less their shifts; shape (columns, rows)."""
        shift = self.predictor.solution.shift
        return self.rows.block.times(shift, np.eye(len(shift))[:, places], self.shifted)

    @lazy
    def linear(self) -> Floats:
        """The linear predictor, with any offset."""
        return self.predictor.solution.linear(self.rows.block, self.shifted)

    @lazy
    def moments(self) -> Evaluation:
        """The mean, its slope and variance, and the likelihood's kernel."""
        return self.predictor.estimator.family.evaluate(self.linear, self.rows.block.y)

    @property
    def fitted(self) -> Floats:
        """The fitted value, on the outcome's scale."""
        return self.predictor.estimator.fitted(self)

    @lazy
    def residuals(self) -> Floats:
        """The outcome less the fitted value."""
        return self.predictor.estimator.residuals(self)

    @lazy
    def weighted_residuals(self) -> Floats:
        """The residuals times the roots of the user's weights."""
        given = self.rows.block.weights
        return self.residuals if given is None else self.residuals * np.sqrt(given)

    @lazy
    def weights(self) -> Floats | None:
        """The working weights, which include the user's; None where all are one."""
        return self.predictor.estimator.weights(self)

    @lazy
    def scaled(self) -> Floats:
        """Residuals of equal variance: weighted, Pearson's, or for a Huber fit clipped."""
        return self.predictor.estimator.scaled(self)

    @property
    def counts(self) -> Floats | None:
        """Under frequency weights, how many identical units each row stands for."""
        return self.rows.block.weights if self.predictor.counted else None

    def per_unit(self, weighted: Floats) -> Floats:
        """Weighted residuals as they would be for one of a row's units."""
        return weighted if self.counts is None else weighted / np.sqrt(self.counts)

    def without_sampling(self, weighted: Floats) -> Floats:
        """Weighted residuals without a survey's weights, which do not make a row's error any smaller."""
        weights = self.rows.block.weights
        return weighted / np.sqrt(weights) if self.predictor.sampled and weights is not None else weighted

    @property
    def unit_leverage(self) -> Floats:
        """The leverage of one of a row's units, among the columns and any absorbed effects."""
        whole = self.leverage if self.rows.absorption is None else self.leverage + self.effects_leverage
        return whole if self.counts is None else whole / self.counts

    @lazy
    def effects_leverage(self) -> Floats:
        """What absorbed effects add to the diagonal of the hat matrix."""
        absorption = self.rows.absorption
        assert absorption is not None and absorption.remoteness is not None
        remoteness = absorption.remoteness(absorption.codes(self.rows.chunk))
        return remoteness if self.weights is None else remoteness * self.weights

    @property
    def projected(self) -> "FittedRows":
        """The rows in the columns that ``q`` is made from: the model's own, or its instruments."""
        return self._instrumented or self

    @lazy
    def _instrumented(self) -> "FittedRows | None":
        if (projection := self.predictor.estimator.projection()) is None:
            return None
        rows = projection.reader.rows(self.rows.chunk, self.rows.earlier)
        return FittedRows(Predictor(projection.solution, self.predictor.estimator), rows)

    @lazy
    def q(self) -> Floats:
        """The weighted rows in orthonormal columns; shape (rank, rows)."""
        columns = self.projected
        q = columns.predictor.solution.coordinates(columns.rows.block, columns.shifted)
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
        remoteness = self.projected.remoteness
        return remoteness if self.weights is None else remoteness * self.weights
