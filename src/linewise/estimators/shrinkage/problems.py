"""A penalised problem over dealt rows: its fit to all of them, and its loss on each fold that is held out."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.estimators.shrinkage.record import Tuning
from linewise.passes.dealing import DealtRows
from linewise.passes.folds import Folds
from linewise.solver.moments import Moments
from linewise.solver.part_moments import PartMoments, training_moments, whole_moments
from linewise.solver.shrinkage.least_squares import lasso_path, ridge_path
from linewise.solver.shrinkage.logistic import EXACT, ROUGH, log_losses, logistic_path, null_scores
from linewise.solver.shrinkage.standardised import DenseRows, FromRows, Path, Standardised, from_moments, from_rows

# A fold's sum of losses at each penalty, and its weight.
HeldOut = tuple[Floats, float]
# The one-sided confidence at which a penalty has clearly gained on the largest.
_CLEAR_GAIN = 0.975


@dataclass(frozen=True)
class PenalisedProblem(ABC):
    """The lasso if ``sparse``, and otherwise ridge."""

    sparse: bool
    intercept: bool

    @property
    @abstractmethod
    def whole(self) -> Standardised:
        """The standardised columns of all the rows."""

    @abstractmethod
    def loss(self, path: Path) -> Floats:
        """The weighted sum of the squared errors or the log losses of all the rows, at each penalty."""

    @abstractmethod
    def held_out(self, folds: Folds, penalties: Floats) -> Iterator[HeldOut]:
        """The same for each fold that has rows, under the fits to its training rows, which are standardised anew."""

    @property
    def count(self) -> int:
        """How many rows there are."""
        return self.whole.count

    def path(self, penalties: Floats) -> Path:
        """The fits to all the rows at falling penalties."""
        return self._least_squares(self.whole, penalties)

    def fit(self, penalty: float) -> Path:
        """The fit to all the rows at one penalty."""
        return self.path(np.array([penalty]))

    def penalties(self) -> Floats:
        """From a penalty that leaves nothing of the coefficients, down to one that hardly shrinks them."""
        return self._grid(self.whole.target, 100, 1e-6)

    def curvatures(self, fit: Path) -> Floats:
        """The eigenvalues of the mean loss's second derivatives by the standardised coefficients."""
        return self.whole.spectrum(np.arange(len(fit.centre)))[0]

    def tuned(self, folds: Folds) -> Tuning:
        """Cross-validate every penalty. The standard errors are glmnet's."""
        penalties = self.penalties()
        tested = list(self.held_out(folds, penalties))
        if not tested:
            raise DataError(f"The rows are too few or too alike for {folds.description}. Give the penalty.")
        sums, weights = map(np.array, zip(*tested, strict=True))
        losses, errors = _mean_over_folds(sums, weights)
        best = losses.argmin()
        # The folds differ far more than two fits to the same fold do, so the gain is judged fold by fold.
        gain_error = _mean_over_folds(sums[:, :1] - sums[:, [best]], weights)[1][0]
        margin = np.fmin(errors[best], special.stdtrit(len(tested) - 1, _CLEAR_GAIN) * gain_error)
        description = folds.description.replace(f"{len(folds.tested)} ", f"{len(tested)} ", 1)
        return Tuning(description, penalties, losses, errors, float(margin))

    def _grid(self, scores: Floats, count: int, least_ridge: float) -> Floats:
        excess = len(scores) / self.whole.count
        if not self.sparse:
            return np.geomspace(1e3 * max(1, excess), least_ridge if excess < 1 else 1e-3, count)
        # As in glmnet, wide data stop early: the rest of their path only comes nearer to passing through every row.
        return (float(np.abs(scores).max()) or 1.0) * (1 + 1e-9) * np.geomspace(1, 1e-4 if excess < 1 else 1e-2, count)

    def _least_squares(self, problem: Standardised, penalties: Floats) -> Path:
        return problem.in_units((lasso_path if self.sparse else ridge_path)(problem, penalties))


@dataclass(frozen=True)
class SummedSquares(PenalisedProblem):
    """A numeric outcome, from each fold's cross-products."""

    parts: PartMoments

    @lazy
    def moments(self) -> Moments:
        """Of all the rows."""
        return whole_moments(self.parts)

    @lazy
    def whole(self) -> Standardised:
        return from_moments(self.moments)

    def loss(self, path: Path) -> Floats:
        return path.squared_errors(self.moments)

    def held_out(self, folds: Folds, penalties: Floats) -> Iterator[HeldOut]:
        for own, others in zip(self.parts, training_moments(self.parts, folds.forward), strict=True):
            if own and others:
                yield self._least_squares(from_moments(others), penalties).squared_errors(own), own.weight


@dataclass(frozen=True)
class HeldSquares(PenalisedProblem):
    """A numeric outcome, from rows in memory."""

    dealt: DealtRows

    @lazy
    def whole(self) -> FromRows:
        return from_rows(self.dealt.rows, self.intercept)

    @property
    def count(self) -> int:
        return self.dealt.count

    def loss(self, path: Path) -> Floats:
        return self._loss(path, self.dealt.rows)

    def held_out(self, folds: Folds, penalties: Floats) -> Iterator[HeldOut]:
        rows, parts = self.dealt.rows, self.dealt.folds
        for fold in folds.tested:
            if (own := parts == fold).any() and (others := folds.trains(fold, parts)).any():
                tested = rows.take(own)
                yield self._loss(self._trained(rows.take(others), penalties), tested), float(tested.weights.sum())

    def _trained(self, rows: DenseRows, penalties: Floats) -> Path:
        return self._least_squares(from_rows(rows, self.intercept), penalties)

    def _loss(self, path: Path, rows: DenseRows) -> Floats:
        return np.square(rows.y - path.linear(rows)) @ rows.weights


@dataclass(frozen=True)
class HeldLogistic(HeldSquares):
    """A yes/no outcome, whose every fit needs the rows."""

    def path(self, penalties: Floats) -> Path:
        return logistic_path(self.dealt.rows, self.whole, self.intercept, penalties, self.sparse, EXACT)

    def fit(self, penalty: float) -> Path:
        # Newton's method is sure and quick from the fit at a somewhat larger penalty.
        larger = self.penalties()[::4]
        centre, levels, slopes = self.path(np.append(larger[larger > penalty], penalty))
        return Path(centre, levels[-1:], slopes[-1:])

    def penalties(self) -> Floats:
        return self._grid(null_scores(self.dealt.rows, self.whole, self.intercept), 50, 1e-5)

    def curvatures(self, fit: Path) -> Floats:
        rows, scales = self.dealt.rows, self.whole.scales
        linear = fit.linear(rows)[0]
        information = rows.weights * special.expit(linear) * special.expit(-linear)
        scaled = rows._replace(x=rows.x[:, scales > 0] / scales[scales > 0], weights=information)
        working = from_rows(scaled, self.intercept, standardise=False)
        return working.spectrum(np.arange(len(working.scales)))[0] * working.weight / self.whole.weight

    def _trained(self, rows: DenseRows, penalties: Floats) -> Path:
        return logistic_path(rows, from_rows(rows, self.intercept), self.intercept, penalties, self.sparse, ROUGH)

    def _loss(self, path: Path, rows: DenseRows) -> Floats:
        return log_losses(path.linear(rows), rows.y) @ rows.weights


def _mean_over_folds(sums: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted means (L,) of the folds' ``sums`` (k, L), and their standard errors."""
    means = sums.sum(axis=0) / weights.sum()
    variances = weights @ np.square(sums / weights[:, None] - means) / weights.sum() / max(len(weights) - 1, 1)
    return means, np.sqrt(variances)
