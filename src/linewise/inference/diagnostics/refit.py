"""The model refitted to some rows of the sample, perhaps with more columns, starting from the fit itself."""

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.lazy import lazy
from linewise.inference.diagnostics.sample import RowSet, Sample
from linewise.solver.projection import orthonormaliser

_MOST_STEPS = 30
# A scoring step this short, in standard errors, is as good as its linear approximation.
_SHORT_STEP = 0.2
# Where the rows keep less than this share of their information, the predictors separate the outcomes.
_LEAST_INFORMATION = 0.05
_ROUNDING = 1e-14
# The weight of a row that is left out, by which a group with no other row still has an effect.
_LEFT_OUT = 1e-7


class Refit:
    """A fit to the sample's rows at ``keep``, with ``extra`` columns and ``precision`` weights over all its rows.

    Attributes
    ----------
    q : (rank, kept) the weighted orthonormal columns
    e : (kept,) the weighted residuals; Pearson's for a yes/no or count outcome
    step : the coefficients of the columns, as a change from the fit that is being checked
    exact : whether the rows kept lie on the fit, so that the residuals are only rounding
    converged : false where the rows kept are separated, so that only a first step was taken
    """

    def __init__(
        self, sample: Sample, keep: Ints, extra: Floats | None = None, precision: Floats | None = None
    ) -> None:
        self.sample, self.traits, self.keep, self.extra = sample, sample.traits, keep, extra
        self.columns = sample.columns if extra is None else np.vstack([sample.columns, extra])
        self.weights = sample.weights if precision is None else sample.weights * precision
        self.converged, rounding = True, 1e-300
        self.step: Floats = np.zeros(len(self.columns))
        self.residuals, self.absorbed, self._effect_weights = sample.residuals, sample.absorbed, sample.roots**2
        is_changed = len(keep) < len(sample.usable) or precision is not None
        if sample.effects and sample.complete and self.traits.is_linear and is_changed:
            self._absorb()
        columns = self.columns.take(keep, axis=1)
        if self.traits.is_linear:
            self._project(columns, self.weights[keep], self.residuals[keep])
            sizes = (np.abs(sample.y[keep]) + np.abs(sample.view.linear[keep])) * self.roots
            rounding += (_ROUNDING * float(sizes.max())) ** 2
        else:
            self._score(columns)
        self.e: Floats = self.e / np.sqrt(1 - sample.held[keep])
        self.df = len(keep) - len(self.q) - round(float(self.absorbed[keep].sum()))
        variance = float(self.e @ self.e) / max(self.df, 1)
        self.exact, self.variance = variance < rounding, max(variance, rounding)
        # Counts that scatter less than their family allows are still measured by the family's variance.
        self.dispersion = self.variance if self.traits.is_linear else max(1.0, self.variance)

    def on(self, keep: Ints, precision: Floats | None = None) -> "Refit":
        """The same columns on other rows."""
        return Refit(self.sample, keep, self.extra, precision)

    def adding(self, columns: Floats) -> "Refit":
        """The same rows with more columns, of shape (k, all the sample's rows) and of a size near 1."""
        columns = self.sample.swept(columns, self._effect_weights) / np.linalg.norm(self.roots)
        return Refit(self.sample, self.keep, columns if self.extra is None else np.vstack([self.extra, columns]))

    def _absorb(self) -> None:
        """Estimate the absorbed effects from the kept rows alone, so that a far row does not move its whole group."""
        sample, is_kept = self.sample, np.zeros(len(self.sample), dtype=bool)
        is_kept[self.keep] = True
        self._effect_weights = self.weights * np.where(is_kept, 1, _LEFT_OUT)
        both = np.vstack([self.residuals, self.columns[1:]])
        both = sample.swept(both, self._effect_weights)
        self.residuals, self.columns = both[0], np.vstack([self.columns[:1], both[1:]])
        # The rows that are left in a group take over the leverage of the others.
        finest = max(sample.effects, key=np.max)
        shares = np.bincount(finest, self._effect_weights)[finest] / np.bincount(finest, self.weights)[finest]
        self.absorbed = self.absorbed / shares

    def _project(self, columns: Floats, weights: Floats, response: Floats) -> float:
        self.roots = np.sqrt(weights)
        weighted = columns * self.roots
        self.transform = orthonormaliser(weighted)
        self.q = self.transform @ weighted
        effects = self.q @ (response * self.roots)
        self.e = response * self.roots - effects @ self.q
        self.step = self.step + effects @ self.transform
        return float(np.linalg.norm(effects))

    def _score(self, columns: Floats) -> None:
        sample = self.sample
        y, start, weights = sample.y[self.keep], sample.view.linear[self.keep], self.weights[self.keep]

        def advance() -> float:
            before = self.step
            residuals, information = self.traits.working(start + before @ columns, y)
            length = self._project(columns, weights * information, residuals)
            moved = float(np.abs((self.step - before) @ columns).mean())
            self.step = before + (self.step - before) / max(1, moved / 2)
            return length

        self.converged = any(advance() < _SHORT_STEP for _ in range(_MOST_STEPS))
        if self.traits.is_yes_no:
            self.converged &= self.roots @ self.roots > _LEAST_INFORMATION * np.square(sample.roots[self.keep]).sum()
        if not self.converged:
            self.step = 0 * self.step
            advance()

    @lazy
    def leverage(self) -> Floats:
        """Each kept row's leverage, short of 1."""
        result: Floats = np.minimum(np.einsum("ij,ij->j", self.q, self.q) + self.absorbed[self.keep], 1 - 1e-9)
        return result

    @lazy
    def standardized(self) -> Floats:
        """The residuals, each with a variance of one under the model."""
        result: Floats = self.e / np.sqrt((1 - self.leverage) * self.variance)
        return result

    @lazy
    def linear(self) -> Floats:
        """The linear predictor of all the sample's rows."""
        is_residual = self.traits.is_linear and not self.traits.by_signs
        # The residuals also allow for the effects of any groups.
        return (self.sample.y - self.residuals if is_residual else self.sample.view.linear) + self.step @ self.columns

    @lazy
    def deviance(self) -> float:
        """The residual sum of squares, or the deviance."""
        if self.traits.is_linear:
            return self.variance * self.df
        residuals = self.traits.deviance_residuals(self.linear, self.sample.y, self.sample.weights)
        return float(np.square(residuals[self.keep]).sum())

    @lazy
    def slope_changes(self) -> Floats:
        """How far each slope lies from that of the fit that is being checked."""
        return self.sample.slopes.map @ self.step[: len(self.sample.columns)]

    @lazy
    def slope_weights(self) -> Floats:
        """Shape (slopes, kept): each slope is the sum of these times the weighted outcomes."""
        return (self.sample.slopes.map @ self.transform.T[: len(self.sample.columns)]) @ self.q

    @lazy
    def estimable(self) -> Mask:
        """Which slopes the kept rows and the columns determine."""
        slopes, units = self.sample.slopes.map, self.transform.T / np.linalg.norm(self.transform, axis=1)
        seen = np.square(slopes @ units[: len(self.sample.columns)]).sum(axis=1)
        result: Mask = seen > (1 - 1e-6) * np.square(slopes).sum(axis=1)
        return result

    def share_removed(self, richer: "Refit") -> float:
        """The share of the mean deviance that a refit with more columns removes."""
        return max(0.0, 1 - richer.deviance / max(richer.df, 1) / max(self.deviance / max(self.df, 1), 1e-300))

    def weighted(self, columns: Floats) -> Floats:
        """Columns over all the sample's rows, as the kept rows' weighted ones."""
        result: Floats = self.sample.swept(columns, self._effect_weights).take(self.keep, axis=1) * self.roots
        return result

    def deleted_residuals(self, others: RowSet | None = None) -> Floats:
        """For each row of the sample, or of ``others``, the t statistic of its distance from the fit without it."""
        rows, columns, weights = self.sample if others is None else others, self.columns, self.weights
        response, absorbed = self.residuals, self.absorbed
        if others is not None:
            columns, weights, response, absorbed = others.columns, others.weights, others.residuals, others.absorbed
        coordinates = self.transform[:, : len(columns)] @ columns
        doubt, moved = np.einsum("ij,ij->j", coordinates, coordinates), self.step[: len(columns)] @ columns
        if self.traits.is_linear:
            variance, residuals = self.variance, (response - moved) * np.sqrt(weights)
        else:
            linear, variance = rows.view.linear + moved, max(1, self.deviance / max(self.df, 1))
            residuals = self.traits.deviance_residuals(linear, rows.y, rows.weights)
            # The likelihood's mean curvature between the row's fit and its outcome stands in for its weight.
            weights = residuals**2 / np.maximum(np.square(linear - self.traits.own_linear(rows.y, weights)), 0.01)
        residuals = residuals / np.sqrt(variance * np.maximum(1 - rows.held, 1e-9))
        # An effect adds to the variance of a row that it is not estimated from, and else takes from it.
        effects = -rows.absorbed if absorbed is rows.absorbed else absorbed
        result: Floats = residuals / np.sqrt(np.maximum(1 + effects, 1e-9) + doubt * weights)
        if others is None:
            inside = residuals[self.keep] / np.sqrt(1 - self.leverage)
            if self.traits.is_linear:
                inside *= np.sqrt(max(self.df - 1, 0) / np.maximum(self.df - inside**2, 1e-12))
            result[self.keep] = inside
        return result
