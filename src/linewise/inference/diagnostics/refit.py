"""The model refitted to some rows of the sample, perhaps with more columns, by the solver and Newton's method."""

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.lazy import lazy
from linewise.estimators.glm.newton import Converged, ascend, working_block
from linewise.inference.diagnostics.sample import RowSet, Sample
from linewise.inference.distributions import f_p_value
from linewise.solver.block import Block
from linewise.solver.projection import dense_block, solve_dense
from linewise.solver.solution import Solution

# A step of Newton's method this short, in standard errors, is as good as its linear approximation.
_SHORT_STEP = 0.2
# Where the rows keep less than this share of their information, the predictors separate the outcomes.
_LEAST_INFORMATION = 0.05
# A column with less than this share of its squares left beside the model's follows from them.
_LEAST_NEW = 1e-9
_ROUNDING = 1e-14
# The weight of a row that is left out, by which a group with no other row still has an effect.
_LEFT_OUT = 1e-7


def new_directions(products: Floats) -> Floats:
    """From the cross-products of what a model leaves of some unit columns, their orthonormal combinations (df, k)."""
    values, vectors = np.linalg.eigh(products)
    result: Floats = (vectors[:, values > _LEAST_NEW] / np.sqrt(values[values > _LEAST_NEW])).T
    return result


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
        self,
        sample: Sample,
        keep: Ints,
        extra: Floats | None = None,
        precision: Floats | None = None,
        wider: "Refit | None" = None,
    ) -> None:
        """What is aliased in a ``wider`` refit, of at least these rows, is not sought again."""
        self.sample, self.traits, self.keep, self.extra = sample, sample.traits, keep, extra
        if wider is not None and extra is wider.extra:
            self._stacked: Floats = wider._stacked
        else:
            self._stacked = sample.columns if extra is None else np.vstack([sample.columns, extra])
        self.columns = self._stacked
        self.weights = sample.weights if precision is None else sample.weights * precision
        self.converged = True
        self.residuals, self.absorbed, self._effect_weights = sample.residuals, sample.absorbed, sample.roots**2
        is_changed = len(keep) < len(sample.usable) or precision is not None
        if sample.effects and sample.complete and self.traits.is_linear and is_changed:
            self._absorb()
        self._free, self._null = np.ones(len(self.columns), dtype=bool), np.zeros((len(self.columns), 0))
        if wider is not None and wider._null.size:
            self._free[: len(wider._free)] = wider._free
            self._null = np.pad(wider._null, ((0, len(self.columns) - len(wider._free)), (0, 0)))
        columns = self.columns.take(keep, axis=1)
        block, solution = self._first_step(columns)
        if not self.traits.is_linear and np.linalg.norm(solution.effects) >= _SHORT_STEP:
            if maximum := self._maximum(columns[self._free], solution):
                block, solution = maximum
            else:
                self.converged = False
        basis = np.zeros((len(columns), solution.rank))
        basis[self._free] = solution.basis
        assert block.weights is not None
        # Columns that depend on each other share their part, so a level with no row left keeps its coefficient.
        self.transform = (basis - self._null @ (self._null.T @ basis)).T
        self.roots = np.sqrt(block.weights)
        self.q = self.transform @ np.multiply(columns, self.roots, out=columns)
        self.step: Floats = solution.effects @ self.transform
        self.e: Floats = (block.y * self.roots - solution.effects @ self.q) / np.sqrt(1 - sample.held[keep])
        rounding = 1e-300
        if self.traits.is_linear:
            sizes = (np.abs(sample.y[keep]) + np.abs(sample.view.linear[keep])) * self.roots
            rounding += (_ROUNDING * float(sizes.max())) ** 2
        self.df = len(keep) - len(self.q) - round(float(self.absorbed[keep].sum()))
        variance = float(self.e @ self.e) / max(self.df, 1)
        self.exact, self.variance = variance < rounding, max(variance, rounding)
        # Counts that scatter less than their family allows are still measured by the family's variance.
        self.dispersion = self.variance if self.traits.is_linear else max(1.0, self.variance)

    def on(self, keep: Ints, precision: Floats | None = None) -> "Refit":
        """The same columns on some of the rows."""
        return Refit(self.sample, keep, self.extra, precision, self)

    def adding(self, columns: Floats) -> "Refit":
        """The same rows with more columns, of shape (k, all the sample's rows) and of a size near 1."""
        columns = self.sample.swept(columns, self._effect_weights) / np.linalg.norm(self.roots)
        extra = columns if self.extra is None else np.vstack([self.extra, columns])
        return Refit(self.sample, self.keep, extra, wider=self)

    def beside(self, columns: Floats) -> "Refit":
        """As :meth:`adding`, but with only what is new in the columns, so that the slopes keep their meaning."""
        columns = self.sample.swept(columns, self._effect_weights)
        weighted = columns.take(self.keep, axis=1) * self.roots
        lengths = np.maximum(np.linalg.norm(weighted, axis=1, keepdims=True), 1e-300)
        along = weighted / lengths @ self.q.T
        rest = weighted / lengths - along @ self.q
        new = new_directions(rest @ rest.T) @ (columns / lengths - along @ self.transform @ self.columns)
        return self.adding(new * np.linalg.norm(self.roots)) if len(new) else self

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
        # Neither row of a pair can be judged by the other. With both left out, the effect still comes from them.
        is_lost_pair = ((np.bincount(finest) == 2) & (np.bincount(finest, is_kept) == 0))[finest]
        self.absorbed = np.where(is_lost_pair, -self.absorbed, self.absorbed / shares)

    def _problem(self, columns: Floats, slopes: Floats, observed: bool = False) -> tuple[Block, float]:
        """The least-squares problem of a step from these slopes, and the likelihood's kernel there."""
        weights, offset = self.weights[self.keep], self.sample.view.linear[self.keep]
        if self.traits.is_linear:
            return dense_block(columns, self.residuals[self.keep], weights), 0.0
        block = dense_block(columns, self.sample.y[self.keep], weights, offset)
        return working_block(self.traits.discrete, block, offset + slopes @ columns, observed)

    def _first_step(self, columns: Floats) -> tuple[Block, Solution]:
        """The step from the fit that is being checked. Columns that are aliased in it are free no longer."""
        block = self._problem(columns[self._free] if self._null.size else columns, np.zeros(self._free.sum()))[0]
        if (solution := solve_dense(block)).full_rank:
            return block, solution
        dependencies = np.zeros((len(columns), len(solution.kept) - solution.rank))
        dependencies[self._free] = solution.dependencies
        self._null = np.linalg.qr(np.hstack([self._null, dependencies]))[0]
        self._free[np.flatnonzero(self._free)[~solution.kept]] = False
        return self._first_step(columns)

    def _maximum(self, columns: Floats, first: Solution) -> tuple[Block, Solution] | None:
        """The last step to the maximum of the likelihood; None if there is no maximum."""
        blocks = []

        def step_at(slopes: Floats, observed: bool, least: float) -> Converged | None:
            block, kernel = self._problem(columns, slopes, observed)
            blocks.append(block)
            if kernel < least or np.isnan(kernel):
                return None
            return Converged(solve_dense(block) if observed or slopes.any() else first, kernel)

        ascent = ascend(step_at, self.traits.discrete, first, np.zeros(len(columns)), least_gain=_SHORT_STEP**2)
        last = ascent.last.solution
        is_separated = self.traits.is_yes_no and last.weight < _LEAST_INFORMATION * first.weight
        return (blocks[-1], last) if ascent.end == "maximum" and not is_separated else None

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
        residuals = self.traits.discrete.deviance_residuals(self.linear, self.sample.y, self.sample.weights)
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
        slopes = self.sample.slopes.map
        unseen = np.square(slopes @ self._null[: len(self.sample.columns)]).sum(axis=1)
        result: Mask = unseen < 1e-6 * np.square(slopes).sum(axis=1)
        return result

    def share_removed(self, richer: "Refit") -> float:
        """The share of the mean deviance that a refit with more columns removes."""
        return max(0.0, 1 - richer.deviance / max(richer.df, 1) / max(self.deviance / max(self.df, 1), 1e-300))

    def p_value_of(self, richer: "Refit") -> float:
        """Of the F test that a refit with more columns, or without some rows, fits no better; 1 if it adds nothing."""
        added, gain = self.df - richer.df, max(0.0, self.deviance - richer.deviance)
        return f_p_value(gain / added / richer.dispersion, added, richer.df) if added else 1.0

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
        # The kept rows need only their leverage, which is known.
        is_outside, doubt = np.ones(len(rows), dtype=bool), np.zeros(len(rows))
        is_outside[self.keep if others is None else []] = False
        coordinates = self.transform[:, : len(columns)] @ columns.compress(is_outside, axis=1)
        doubt[is_outside], moved = np.einsum("ij,ij->j", coordinates, coordinates), self.step[: len(columns)] @ columns
        if self.traits.is_linear:
            variance, residuals = self.variance, (response - moved) * np.sqrt(weights)
        else:
            linear, variance = rows.view.linear + moved, max(1, self.deviance / max(self.df, 1))
            residuals = self.traits.discrete.deviance_residuals(linear, rows.y, rows.weights)
            # The likelihood's mean curvature between the row's fit and its outcome stands in for its weight.
            weights = residuals**2 / np.maximum(np.square(linear - self.traits.discrete.start(rows.y, weights)), 0.01)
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
