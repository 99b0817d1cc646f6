"""Quantile regression (Koenker and Bassett 1978)."""

import math
from dataclasses import dataclass, replace
from decimal import Decimal
from types import MappingProxyType
from typing import Self, get_args

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.numbers import percent
from linewise.core.spec import FitSpec, WeightKind
from linewise.core.words import counted
from linewise.estimators.capabilities import OwnErrors, RowInfluence, Sweep
from linewise.estimators.estimator import Estimator
from linewise.estimators.families import GAUSSIAN
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.huber import NORMAL_MAD
from linewise.estimators.least_squares import least_squares_start
from linewise.estimators.quantile import cluster_bootstrap
from linewise.estimators.quantile.held_rows import SimplexColumns
from linewise.estimators.quantile.kernel_sandwich import Sandwich, kernel_sandwich, sampled_residuals, tie_limit
from linewise.estimators.quantile.preprocessing import LeastLoss, minimise
from linewise.estimators.quantile.simplex import TIE
from linewise.estimators.vocabulary import Vocabulary
from linewise.formula.syntax import label
from linewise.passes.dataset import Dataset
from linewise.solver.solution import Solution

# With fewer rows than this to each coefficient on the fit's thin side, the intervals' coverage strays.
LEAST_TAIL_ROWS = 2.5
# Rows times squared coefficients, past which a figure fits five quantiles in place of nineteen.
_MOST_TRACED_WORK = 2_000_000


@dataclass(frozen=True)
class QuantileRegression(Estimator):
    """Minimises the weighted check loss Σ wᵢ ρ(eᵢ), where ρ(e) is τe above the fit and (τ - 1)e below it."""

    quantile: float = 0.5

    method = "quantile"
    family_name = "gaussian"
    family = GAUSSIAN
    options = ("quantile",)
    errors = ()
    weight_kinds = get_args(WeightKind)
    checks = ("linearity", "independence", "collinearity")
    has_scores = False
    measures = MappingProxyType({"check_loss": "Check loss"})

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        return cls() if spec.quantile is None else cls(spec.quantile)

    def fit(self, dataset: Dataset) -> Fit:
        start = least_squares_start(self, dataset)
        if start.exact:
            return start
        columns = SimplexColumns.of(start.solution, start.design.plan.layout)
        minimum = minimise(start.data(), columns, self.quantile)
        fit = replace(start, solution=_solution(columns, minimum, start.has_intercept))
        return fit if minimum.unique else fit.with_notices(self._not_unique())

    def vocabulary(self, weighted: bool) -> Vocabulary:
        centre, median = centre_name(self.quantile), self.quantile == 0.5
        below, above = _percentage(self.quantile), 100 - _percentage(self.quantile)
        title = "median regression" if median else f"quantile regression ({centre})"
        if median:
            loss, share_below = "the sum of the residuals' absolute values", "half"
        else:
            share_below = f"{below:f}%"
            loss = (
                f"the check loss, in which a residual's size counts {below / 100:f} times above the fit and "
                f"{above / 100:f} times below it,"
            )
        return Vocabulary(
            title=f"Weighted {title}" if weighted else title.capitalize(),
            model="quantile regression",
            fitted_by=f"exact minimisation of the {'weighted ' if weighted else ''}check loss",
            criterion=f"The coefficients make {loss} as small as it can be. No formula gives them; they come from "
            "linear programming, and the fit passes through at least as many rows as it has coefficients.",
            centre=centre,
            subject=f"the {centre} of {{}}",
            adverb="",
            caveat=f"The {centre} is the value with {share_below} of the rows below it, among "
            "rows with the same predictors. The mean and other percentiles may differ in other ways.",
            scale="",
            spread="",
        )

    def quantile_fitted(self) -> float:
        return self.quantile

    def sweep(self, fit: Fit) -> Sweep:
        # The quartiles are always shown, and outer quantiles where the rows are enough for them.
        thinnest = min(0.25, LEAST_TAIL_ROWS * fit.rank / fit.n)
        every = [step / 20 for step in range(1, 20) if min(step, 20 - step) / 20 >= thinnest]
        drawn = tuple(value for value in every if value in (0.1, 0.25, 0.5, 0.75, 0.9))
        slow = fit.spec.cluster is not None or fit.row_count * fit.rank**2 > _MOST_TRACED_WORK
        return Sweep("quantile", self.quantile, drawn if slow else tuple(every), drawn)

    def loss(self, y: Floats, fitted: Floats) -> Floats:
        return (y - fitted) * (self.quantile - (y < fitted))

    def scaled(self, view: FittedRows) -> Floats:
        """The check loss's slope, which knows only a row's side of the fit; 0 for a row on the fit."""
        solution = view.predictor.solution
        centred = view.rows.block.times(solution.shift, solution.slopes, view.shifted)
        off_fit = np.abs(view.residuals) > tie_limit(solution, centred)
        scores = np.where(off_fit, self.quantile - (view.residuals < 0), 0) * self._score_unit(solution)
        return scores if view.weights is None else scores * np.sqrt(view.weights)

    def influence(self, view: FittedRows, remainder: Floats, dispersion: float, df: int) -> RowInfluence:
        standardized = view.per_unit(view.weighted_residuals) / math.sqrt(dispersion or math.nan)
        return super().influence(view, remainder, dispersion, df)._replace(standardized=standardized)

    def own_errors(self, fit: Fit) -> OwnErrors:
        zeros, cluster = np.zeros((fit.rank, fit.rank)), fit.spec.cluster
        errors = OwnErrors("kernel", "robust to unequal spread (kernel sandwich)", zeros, fit.df_residual)
        if fit.exact:
            return errors
        parts = kernel_sandwich(sampled_residuals(fit), self.quantile)
        errors = errors._replace(notices=self._doubts(fit, parts))
        if cluster is None:
            return _blind_to(parts.lone, errors._replace(matrix=parts.matrix))
        if cluster_bootstrap.can_resample(fit):
            matrix = cluster_bootstrap.bootstrap_covariance(fit, self.quantile, cluster) + parts.steps
            phrase = f"clustered by {cluster} (bootstrap, {cluster_bootstrap.RESAMPLES} resamples)"
            return errors._replace(kind="bootstrap", phrase=phrase, matrix=matrix)
        # What the bootstrap tends to in a large table, from passes that merge (Parente and Santos Silva 2016).
        bread = parts.bread / self._score_unit(fit.solution)
        return errors._replace(phrase=f"clustered by {cluster} (kernel sandwich)", matrix=parts.steps, bread=bread)

    def _score_unit(self, solution: Solution) -> float:
        """The factor that gives the scores, τ or τ - 1, the variance of the residuals."""
        return math.sqrt(solution.ss_residual / solution.weight / (self.quantile * (1 - self.quantile)))

    def _not_unique(self) -> Notice:
        return Notice(
            f"The solution is not unique: other coefficients fit the {centre_name(self.quantile)} exactly as well, as "
            "any value between the middle two is a median of an even number of rows. The lowest such fit is given."
        )

    def _doubts(self, fit: Fit, parts: Sandwich) -> tuple[Notice, ...]:
        centre, notices = centre_name(self.quantile), []
        needed = math.ceil(round(LEAST_TAIL_ROWS * fit.rank / min(self.quantile, 1 - self.quantile), 6))
        if fit.n < needed:
            notices.append(
                f"Few rows lie {'below' if self.quantile < 0.5 else 'above'} the {centre}, so its estimates and "
                f"intervals are rough. For {counted(fit.rank, 'coefficient')} it takes about {needed:,} rows."
            )
        if parts.tied:
            notices.append(
                f"{label(fit.design.formula.outcome)} has many ties: {percent(parts.tied, 0)} of the rows lie exactly "
                f"on the fit. Its {centre} stays at a tied value or jumps from it, and so can hide a shift. The "
                "intervals are widened to allow for a jump."
            )
        return tuple(map(Notice, notices))


def centre_name(quantile: float) -> str:
    """``median``, ``90th percentile``, ``2.5th percentile``."""
    if quantile == 0.5:
        return "median"
    share = _percentage(quantile)
    endings = {1: "st", 2: "nd", 3: "rd"}
    ending = endings.get(int(share) % 10, "th") if share % 1 == 0 and share not in (11, 12, 13) else "th"
    return f"{share:f}{ending} percentile"


def _percentage(quantile: float) -> Decimal:
    """To four digits of the thinner side, and without the noise of binary fractions."""
    thin = (Decimal(f"{min(quantile, 1 - quantile):.4g}") * 100).normalize()
    return thin if quantile <= 0.5 else (100 - thin).normalize()


def _blind_to(lone: Floats, errors: OwnErrors) -> OwnErrors:
    if not len(lone):
        return errors
    notice = Notice("A coefficient that rests on a single row has no standard error, and none is given.")
    return errors._replace(blind=lone, notices=(*errors.notices, notice))


def _solution(columns: SimplexColumns, minimum: LeastLoss, intercept: bool) -> Solution:
    """The least-squares solution's columns, with this fit's coefficients and a resistant scale of its residuals."""
    start, vertex = columns.solution, minimum.vertex
    effects = columns.factor @ vertex.coefficients
    # Ties make some coefficients exactly zero, which rounding would turn into a direction.
    rounding = TIE / 10 * vertex.size * math.sqrt(start.weight)
    slopes = columns.basis @ vertex.coefficients
    slopes[np.abs(slopes) <= rounding * np.linalg.norm(start.basis, axis=1)] = 0
    estimates = slopes.copy()
    if intercept:
        estimates[0] = minimum.centre + (slopes[0] - start.shift @ slopes)
        if abs(estimates[0]) <= rounding * np.linalg.norm(start.first_root):
            estimates[0] = 0
        effects[0] += minimum.centre * start.factor[0, 0]
    squares = start.weight * (minimum.spread / NORMAL_MAD) ** 2
    return replace(
        start,
        estimates=estimates,
        slopes=slopes,
        outcome_shift=minimum.centre,
        effects=effects,
        ss_residual=squares or start.ss_residual,
        digits=min(start.digits, 13 - minimum.lost_digits - math.log10(start.inflation) / 2),
    )
