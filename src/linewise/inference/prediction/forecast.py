"""Predictions with their intervals, guarded against rows that the data say nothing about."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linewise.core.arrays import Array, Floats, Mask
from linewise.core.errors import DataError, OptionError
from linewise.core.options import choice, confidence_level
from linewise.core.tables import Table
from linewise.data.chunk import Chunk
from linewise.design.design import Design, uncertain
from linewise.design.faults import require_finite
from linewise.design.screen import Screen
from linewise.design.unseen import unseen_rows
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.formula.syntax import Name
from linewise.inference.distributions import t_critical, t_critical_by_row
from linewise.inference.estimates import Combined
from linewise.inference.importance import constant_direction
from linewise.inference.orthonormal import determined
from linewise.inference.prediction.counts import count_limits
from linewise.inference.prediction.domain import numeric_columns, weight_columns
from linewise.inference.prediction.new_rows import NewRows, open_new_rows
from linewise.inference.prediction.scales import outcome_scale, require_own_units
from linewise.inference.prediction.scatter import LEAST_ROWS, Scatter
from linewise.inference.result import Result, inference_of
from linewise.inference.row_tables import data_table, stacked, with_nulls
from linewise.passes.dataset import PIECE_CELLS, rows_located
from linewise.passes.rows import Rows
from linewise.solver.block import Block
from linewise.solver.leverage import squared_lengths

COLUMNS = ("fit", "se_fit", "ci_low", "ci_high", "pi_low", "pi_high", "extrapolated")
SCALES = ("model", "response", "median", "mean")
LIMITS = ("normal", "spread")
UNSEEN = ("error", "null")

# The columns of COLUMNS. Until it is shown, `extrapolated` is 1, 0 or NaN.
Predictions = dict[str, Floats]


@dataclass(frozen=True)
class Forecaster:
    """Predicts for chunks. ``scale`` is ``model``, or another of ``SCALES`` for the outcome's own units."""

    result: Result
    design: Design
    level: float
    scale: str = "model"
    # Set where the prediction limits are to follow it.
    scatter: Scatter | None = None
    skips_unseen: bool = False

    def __call__(self, chunk: Chunk) -> Predictions:
        """One row per row of the chunk; NaN where a predictor is missing."""
        usable = Screen(self.design.info, tuple(self.design.predictors)).usable(chunk)[0]
        if self.skips_unseen and (unseen := unseen_rows(self.design, chunk)).any():
            usable = ~unseen if usable is None else usable & ~unseen
        positions = np.arange(len(chunk)) if usable is None else np.flatnonzero(usable)
        complete = chunk if usable is None else chunk.take(positions)
        table = {name: np.full(len(chunk), np.nan) for name in COLUMNS}
        step = max(1024, PIECE_CELLS // len(self.design.plan.names))
        for start in range(0, len(complete), step):
            span = slice(start, start + step)
            for name, values in self._complete(complete.take(span)).items():
                table[name][span if usable is None else positions[span]] = values
        return table

    def _complete(self, chunk: Chunk) -> Predictions:
        fit, domain, evaluator = self.result.fit, self.result.domain_if_known, self.design.evaluator(chunk)
        require_finite([*self.design.formula.predicting_variables, *self.design.formula.offsets], evaluator, chunk)
        if not self.skips_unseen:
            fit.estimator.require_known_groups(fit, chunk)
        block = self.design.block(chunk, outcome=False)
        table, remoteness = self._band(Rows(chunk, block))
        if domain is None:
            return self._in_own_units(table, block)
        outside = remoteness > domain.leverage_limit
        for name in numeric_columns(self.design):
            values, spread = evaluator.floats(Name(name)), domain.spreads[name]
            # A float32 0.1 is not the 0.1 that is typed.
            slack = self.design.info[name].rounding
            outside |= (values < spread.low - slack * abs(spread.low)) | (
                values > spread.high + slack * abs(spread.high)
            )
        if not fit.design.certain:
            outside |= np.isnan(table["fit"])
        return {**self._in_own_units(table, block), "extrapolated": outside.astype(np.float64)}

    def of_fitted(self, view: FittedRows) -> Predictions:
        """The predictions for fitted rows, which never extrapolate."""
        table = self._in_own_units(self._band(view.rows)[0], view.rows.block)
        count = len(view.rows.chunk)
        return {name: table.get(name, np.full(count, np.nan)) for name in COLUMNS} | {"extrapolated": np.zeros(count)}

    def _band(self, rows: Rows) -> tuple[Predictions, Floats]:
        fit = self.result.fit
        block, variance = fit.estimator.in_groups(fit, rows)
        if not fit.has_independent_rows:
            growth = scale.growth if self.scale == "mean" and (scale := outcome_scale(fit)) else 0.0
            own = inference_of(fit).band(self.result, rows, linear_predictor(fit, block), self.level, growth)
            return own, squared_lengths(fit.solution, block, block.shifted(fit.solution.shift))
        table, remoteness = band(self.result, block, self.level, of_groups=variance)
        if self.scatter is not None and "pi_low" in table:
            sizes = self.scatter.sizes(fit, block, table["fit"])
            if self.design.weight_kind == "precision" and block.weights is not None:
                sizes = sizes / np.sqrt(np.where(np.isnan(table["pi_low"]), np.nan, block.weights))
            below, above = self.scatter.limits(sizes, table["se_fit"], self.level)
            table["pi_low"] = np.minimum(table["fit"] + below, table["ci_low"])
            table["pi_high"] = np.maximum(table["fit"] + above, table["ci_high"])
        if np.any(variance) and not self.result.model_based:
            # One group's effect rests on its own few rows, and so has no robust error.
            table |= {name: np.full(len(block), np.nan) for name in ("se_fit", "ci_low", "ci_high")}
        return table, remoteness

    @np.errstate(over="ignore", invalid="ignore")
    def _in_own_units(self, table: Predictions, block: Block) -> Predictions:
        if self.scale == "model":
            return table
        scale = outcome_scale(self.result.fit)
        assert scale is not None
        factor = self.result.domain.smearing_of(self.result.fit).factor(block.weights) if self.scale == "mean" else 1.0
        back = {name: scale.back(values, 1.0 if name.startswith("pi") else factor) for name, values in table.items()}
        return {**back, "se_fit": table["se_fit"] * scale.back_slope(table["fit"], factor)}


def linear_estimates(result: Result, block: Block) -> tuple[Combined, Floats]:
    """The linear predictor of a block of complete rows, and each row's leverage at a weight of one."""
    fit, solution, covariance = result.fit, result.fit.solution, result.covariance
    shifted = block.shifted(solution.shift)
    centre = np.where(estimable(fit, block), solution.linear(block, shifted), np.nan)
    remoteness = squared_lengths(solution, block, shifted)
    if not result.model_based:
        return result.orthonormal.along(centre, solution.coordinates(block, shifted).T), remoteness
    errors = np.where(np.isnan(centre), np.nan, np.sqrt(remoteness * covariance.dispersion))
    return Combined(centre, errors, covariance.df), remoteness


def band(
    result: Result, block: Block, level: float, weighed: bool = False, of_groups: Floats | float = 0.0
) -> tuple[Predictions, Floats]:
    """The fit and its intervals for a block of complete rows, and each row's leverage at a weight of one.

    The block's weights narrow the prediction limits if the fit's are precisions, or if they are said to be ``weighed``.
    ``of_groups`` is the variance that the effects of the rows' groups add.
    """
    fit, (linear, remoteness) = result.fit, linear_estimates(result, block)
    centre, error, critical, link = linear.values, linear.errors, t_critical(level, linear.df), fit.link
    error = np.hypot(error, np.sqrt(of_groups))
    # A rate too large to hold is undefined, and not the largest that can be held.
    centre, low, high = map(link.representable, (centre, centre - critical * error, centre + critical * error))
    table = {
        "fit": link.mean(centre),
        "se_fit": error * link.slope(centre),
        "ci_low": link.mean(low),
        "ci_high": link.mean(high),
    }
    # A row that is alike with others also varies by its groups, which a block does not name.
    scatter: Any = fit.scatter if fit.has_independent_rows else None
    needs_weight = weighed or fit.design.weight_kind == "precision"
    if scatter is not None and (block.weights is not None or not needs_weight):
        if needs_weight and block.weights is not None:
            scatter = scatter / np.where((block.weights > 0) & (block.weights < np.inf), block.weights, np.nan)
        of_row = critical
        if not result.model_based and not np.all(linear.df >= fit.df_residual):
            of_row = t_critical_by_row(level, _row_degrees(result, error**2, linear.df, scatter))
        # A mean that rests on very few clusters has a far larger t than the row has.
        margin = np.maximum(of_row * np.sqrt(error**2 + scatter), critical * error)
        table |= {"pi_low": centre - margin, "pi_high": centre + margin}
    if variance := fit.estimator.count_variance(fit, result.model_based):
        table["pi_low"], table["pi_high"] = count_limits(table["fit"], error, variance, level)
    return table, remoteness


def _row_degrees(result: Result, of_mean: Floats, df: Floats | float, scatter: Floats | float) -> Floats:
    """Satterthwaite's degrees of freedom of a new row's variance, where those of its mean rest on a few clusters.

    The part of the scatter that lies between the clusters rests on those too, and the rest on all the rows.
    """
    fit, covariance = result.fit, result.covariance
    assert covariance.matrix is not None
    # The effect along the constant is the outcome's mean, whose variance is the clusters' means' over their number.
    constant = constant_direction(fit, fit.solution.factor)
    design_effect = constant @ covariance.matrix @ constant / (fit.dispersion or np.inf)
    between = scatter * (np.clip(design_effect * (covariance.df + 1) / fit.n, 0, 1) if constant.any() else 1)
    of_clusters = of_mean / np.sqrt(df) + between / np.sqrt(covariance.df)
    variance = of_clusters**2 + (scatter - between) ** 2 / fit.df_residual
    combined = (of_mean + scatter) ** 2 / np.where(variance > 0, variance, np.inf)
    return np.asarray(np.minimum(np.maximum(combined, df), fit.df_residual))


def linear_predictor(fit: Fit, block: Block) -> Floats:
    """Each row's linear predictor; NaN where the data do not determine it."""
    return np.where(estimable(fit, block), fit.solution.linear(block), np.nan)


def estimable(fit: Fit, block: Block) -> Mask:
    """Which rows the data determine a prediction for: all of them, unless a column is aliased or infinite."""
    solution = fit.solution
    if solution.full_rank:
        return np.ones(len(block), dtype=bool)
    shifted = block.shifted(solution.shift)
    reach = 1 + np.sqrt(squared_lengths(solution, block, shifted) * solution.weight)
    rows = determined(solution, block.times(solution.shift, solution.dependencies, shifted).T, reach)
    # Absorbing effects clears the column of a level with no events, so that its rows break no relation.
    return rows & uncertain(block) if fit.design.certain else rows


def forecaster(result: Result, level: float | None, scale: str, limits: str = "normal") -> Forecaster:
    """Check the options of a prediction."""
    fit, scale = result.fit, choice("scale", scale, SCALES)
    if scale != "model":
        require_own_units(fit, scale)
    if scale == "mean" and result.domain_if_known is None:
        raise DataError(
            "The mean needs the fitted rows, which have changed. Fit the model again, or ask for the median."
        )
    follows_spread = choice("limits", limits, LIMITS) == "spread"
    scatter = result.scatter if follows_spread else None
    if follows_spread and not fit.has_independent_rows:
        raise OptionError("This model's limits come from its variances, and follow no spread. Leave out limits.")
    if follows_spread and scatter is None:
        raise OptionError(
            f"Limits that follow the spread need a numeric outcome with at least {LEAST_ROWS} residual degrees of "
            "freedom, measured from the fitted rows. Leave out limits, or fit the model again."
        )
    level = fit.spec.level if level is None else confidence_level(level)
    return Forecaster(result.without_rows(), fit.design, level, scale, scatter)


def predict(
    result: Result, data: Any, level: float | None, scale: str, reading: Mapping[str, Any], limits: str, unseen: str
) -> tuple[NewRows, Iterator[tuple[Chunk, Predictions]]]:
    """The new rows, and each of their chunks with its predictions."""
    fit, design, forecast = result.fit, result.fit.design, forecaster(result, level, scale, limits)
    plain = all(plan.plain for plan in design.plan.terms) and all(isinstance(o, Name) for o in design.formula.offsets)
    if fit.spec.difference and not plain:
        raise DataError(
            "A differenced fit predicts the outcome's change from the predictors' changes, which needs plain numeric "
            "predictors. Add the transformed values to the table as columns, and fit those."
        )
    optional = [*design.formula.group_columns, *weight_columns(design)]
    rows = open_new_rows(fit, data, reading, design.predictors, optional, keeps_empty_rows=True)
    source, scan, translate = rows.source, rows.scan, rows.translate
    forecast = replace(forecast, design=translate.new_design, skips_unseen=choice("unseen", unseen, UNSEEN) == "null")

    def chunks() -> Iterator[tuple[Chunk, Predictions]]:
        with rows_located(source):
            for chunk, table, new in scan.map(
                lambda chunk: (own := translate(chunk), forecast(own), rows.groups.count(own))
            ):
                rows.groups.add(new)
                yield chunk, table

    return rows, chunks()


def joined(parts: list[Predictions]) -> dict[str, Array]:
    """Predictions for several chunks as one table, with ``extrapolated`` as true, false or null."""
    table = stacked(parts)
    flags = table["extrapolated"]
    return {**table, "extrapolated": with_nulls(flags > 0, np.isnan(flags))}


def with_inputs(design: Design, chunk: Chunk, predictions: Predictions) -> Table:
    """A chunk's predictions behind its row numbers and predictors."""
    names = [name for name in chunk.columns if name in design.info]
    return {**data_table(chunk, names, design.info, COLUMNS), **joined([predictions])}
