"""Regressions within the joint fit of two-stage least squares, under the model's own kind of errors.

Each has some of the joint orthonormal columns, and residuals that are a multiple of the joint ones plus a combination
of those columns. So none needs solving, and every sandwich serves it as it serves any fit.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.instrumented.stages import Stages
from linewise.estimators.instrumented.two_stage import within_span
from linewise.estimators.least_squares import LeastSquares
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.dispatch import repeatable_sandwich, sandwich


@dataclass(frozen=True)
class _WithoutOutcome(LeastSquares):
    """Residuals that are a combination of the columns alone, as a first stage's are."""

    def residuals(self, view: FittedRows) -> Floats:
        solution = view.predictor.solution
        return -view.rows.block.times(solution.shift, solution.slopes, view.shifted)


class Auxiliary:
    """The joint ``fit`` and its ``stages``. The errors are ``classical``, or else those that its options ask for."""

    def __init__(self, fit: Fit, stages: Stages, classical: bool) -> None:
        self.fit, self.stages, self.classical = fit, stages, classical
        # The orthonormal columns of the exogenous terms and the instruments; shape (R, r1 + m).
        self.instrument_span = np.eye(stages.joint.rank, stages.instrumented)
        self._on_instruments: Callable[[Fit], Covariance] | None = None

    @property
    def instrument_directions(self) -> Floats:
        """What the instruments add, within :attr:`instrument_span`; shape (m, r1 + m)."""
        return np.eye(self.stages.instrumented)[self.stages.excluded]

    def covariance(self, span: Floats, misfit: Floats, with_outcome: bool) -> Covariance:
        """That of the effects in ``span``, where the residuals have the coordinates ``misfit`` (R,).

        ``with_outcome``, they also include the joint fit's residuals.
        """
        joint, share = self.stages.joint, float(with_outcome)
        solution = replace(
            within_span(joint, span),
            slopes=share * joint.slopes - joint.basis @ misfit,
            ss_residual=share * joint.ss_residual + float(misfit @ misfit),
        )
        fit = replace(self.fit, solution=solution, estimator=LeastSquares() if with_outcome else _WithoutOutcome())
        if self.classical or fit.exact:
            return Covariance("classical", fit.dispersion, fit.df_tests)
        if span is not self.instrument_span:
            return sandwich(fit)
        if self._on_instruments is not None:
            return self._on_instruments(fit)
        covariance, self._on_instruments = repeatable_sandwich(fit)
        return covariance

    def on_instruments(self, coordinates: Floats, with_outcome: bool) -> Covariance:
        """The covariance in the regression on the instruments of a variable with these ``coordinates`` (R,)."""
        misfit = coordinates.copy()
        misfit[: self.stages.instrumented] = 0
        return self.covariance(self.instrument_span, misfit, with_outcome)


def complement(vectors: Floats) -> Floats:
    """Orthonormal rows that are orthogonal to the k independent columns of ``vectors`` (d, k); shape (d - k, d)."""
    return np.linalg.qr(vectors, "complete")[0][:, vectors.shape[1] :].T
