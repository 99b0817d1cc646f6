"""The model refitted to some rows of the sample, perhaps with more columns."""

import numpy as np

from linewise.checks.sample import Drawn, Sample
from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.lazy import lazy

_MOST_STEPS = 30
# A Newton step this short, in standard errors, is as good as its linear approximation.
_SHORT_STEP = 0.2
_ROUNDING = 1e-14


def orthonormaliser(columns: Floats) -> Floats:
    """The matrix whose product with ``columns`` (k, rows) has orthonormal rows, as many as their rank."""
    values, vectors = np.linalg.eigh(columns @ columns.T)
    if values[0] > 1e-8 * values[-1]:
        result: Floats = (vectors / np.sqrt(values)).T
        return result
    # Without a wild row, the others may vary in their last digits only, which cross-products would lose.
    _, sizes, directions = np.linalg.svd(np.linalg.qr(columns.T, mode="r"), full_matrices=False)
    kept = sizes > 1e-11 * sizes[0]
    return np.asarray(directions[kept] / sizes[kept, None])


class Line:
    """A fit to the sample's rows at ``keep``, with ``extra`` columns and ``precision`` weights over all its rows.

    Attributes
    ----------
    q : (rank, kept) the weighted orthonormal columns
    e : (kept,) the weighted residuals; Pearson's for a yes/no or count outcome
    step : the coefficients of the columns, as a change from the fit that is being checked
    exact : whether the rows kept lie on the fit, so that the residuals are only rounding
    settled : false where the rows kept are separated, so that only a first step was taken
    """

    def __init__(self, sample: Drawn, keep: Ints, extra: Floats | None = None, precision: Floats | None = None) -> None:
        self.sample, self.keep, self.extra = sample, keep, extra
        self.columns = sample.columns if extra is None else np.vstack([sample.columns, extra])
        self.weights = sample.weights if precision is None else sample.weights * precision
        self.settled = True
        columns = self.columns.take(keep, axis=1)
        self.step: Floats = np.zeros(len(columns))
        if sample.fit.family is None:
            self._solve(columns, self.weights[keep], sample.view.residuals[keep])
        else:
            self._iterate(columns)
        self.e: Floats = self.e / np.sqrt(1 - sample.held[keep])
        self.df = len(keep) - len(self.q)
        variance = float(self.e @ self.e) / max(self.df, 1)
        sizes = (np.abs(sample.y[keep]) + np.abs(sample.view.linear[keep])) * self.roots
        rounding = 1e-300 if sample.fit.family else 1e-300 + (_ROUNDING * float(sizes.max())) ** 2
        self.exact, self.variance = variance < rounding, max(variance, rounding)

    def _solve(self, columns: Floats, weights: Floats, response: Floats) -> float:
        self.roots = np.sqrt(weights)
        weighted = columns * self.roots
        self.transform = orthonormaliser(weighted)
        self.q = self.transform @ weighted
        effects = self.q @ (response * self.roots)
        self.e = response * self.roots - effects @ self.q
        self.step = self.step + effects @ self.transform
        return float(np.linalg.norm(effects))

    def _iterate(self, columns: Floats) -> None:
        sample, family = self.sample, self.sample.fit.family
        assert family is not None
        y, start, weights = sample.y[self.keep], sample.view.linear[self.keep], self.weights[self.keep]

        def advance() -> float:
            before = self.step
            mean, _, variance, _ = family.evaluate(start + before @ columns, y)
            variance = np.maximum(variance, 1e-12)
            length = self._solve(columns, weights * variance, (y - mean) / variance)
            moved = float(np.abs((self.step - before) @ columns).mean())
            self.step = before + (self.step - before) / max(1, moved / 2)
            return length

        for _ in range(_MOST_STEPS):
            if advance() < _SHORT_STEP:
                information = self.roots @ self.roots / np.square(sample.roots[self.keep]).sum()
                if sample.fit.spec.family == "poisson" or information > 0.05:
                    return
                break
        self.settled, self.step = False, 0 * self.step
        advance()

    @lazy
    def leverage(self) -> Floats:
        """Each kept row's leverage, short of 1."""
        result: Floats = np.minimum(np.einsum("ij,ij->j", self.q, self.q), 1 - 1e-9)
        return result

    @lazy
    def standardized(self) -> Floats:
        """The residuals, each with a variance of one under the model."""
        result: Floats = self.e / np.sqrt((1 - self.leverage) * self.variance)
        return result

    @lazy
    def linear(self) -> Floats:
        """The linear predictor of all the sample's rows."""
        return self.sample.view.linear + self.step @ self.columns

    @lazy
    def misfit(self) -> float:
        """The residual sum of squares, or the deviance."""
        if self.sample.fit.family is None:
            return self.variance * self.df
        return float(np.square(self._deviance_residuals(self.sample, self.linear)[self.keep]).sum())

    @lazy
    def pairs(self) -> Ints:
        """The places among the kept rows of those that directly follow another."""
        return np.flatnonzero((np.diff(self.keep) == 1) & (np.diff(self.sample.runs[self.keep]) == 0)) + 1

    @lazy
    def pulls(self) -> Floats:
        """Shape (slopes, kept): each slope is the sum of these times the weighted outcomes. Needs no ``extra``."""
        return (self.sample.slopes.map @ self.transform.T) @ self.q

    @lazy
    def estimable(self) -> Mask:
        """Which slopes the kept rows determine. Needs no ``extra``."""
        slopes = self.sample.slopes.map
        seen = np.square(slopes @ self.transform.T / np.linalg.norm(self.transform, axis=1)).sum(axis=1)
        result: Mask = seen > (1 - 1e-6) * np.square(slopes).sum(axis=1)
        return result

    def gain(self, richer: "Line") -> float:
        """The misfit that a line with more columns removes, beyond what they would by chance."""
        scatter = max(1, richer.variance) if self.sample.fit.family else richer.variance
        return self.misfit - richer.misfit - (self.df - richer.df) * scatter

    def prepared(self, columns: Floats) -> Floats:
        """Columns over all the sample's rows, as the kept rows' weighted ones."""
        result: Floats = columns.take(self.keep, axis=1) * self.roots
        return result

    def surprise(self, others: Sample | None = None) -> Floats:
        """For each row of the sample, or of ``others``, the t statistic of its distance from the fit without it."""
        sample, family = others or self.sample, self.sample.fit.family
        columns = self.columns if others is None else others.columns
        weights = self.weights if others is None else others.weights
        coordinates = self.transform[:, : len(columns)] @ columns
        doubt, moved = np.einsum("ij,ij->j", coordinates, coordinates), self.step[: len(columns)] @ columns
        if family is None:
            variance, residuals = self.variance, (sample.view.residuals - moved) * np.sqrt(weights)
        else:
            linear = sample.view.linear + moved
            variance, residuals = max(1, self.misfit / max(self.df, 1)), self._deviance_residuals(sample, linear)
            # The likelihood's mean curvature between the row's fit and its outcome stands in for its weight.
            weights = residuals**2 / np.maximum(np.square(linear - family.start(sample.y, weights)), 0.01)
        residuals = residuals / np.sqrt(variance * np.maximum(1 - sample.held, 1e-9))
        result: Floats = residuals / np.sqrt(1 + doubt * weights)
        if others is None:
            inside = residuals[self.keep] / np.sqrt(1 - self.leverage)
            if family is None:
                inside *= np.sqrt(max(self.df - 1, 0) / np.maximum(self.df - inside**2, 1e-12))
            result[self.keep] = inside
        return result

    def _deviance_residuals(self, sample: Sample, linear: Floats) -> Floats:
        family = sample.fit.family
        assert family is not None
        return family.deviance_residuals(linear, sample.y, sample.weights)
