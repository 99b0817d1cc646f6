"""Adjusted means, their differences, and the slope within each group."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.errors import OptionError
from linewise.core.options import choice, several
from linewise.core.tables import Table
from linewise.estimators.links import IDENTITY
from linewise.formula.syntax import Call, label
from linewise.inference.estimates import Combined
from linewise.inference.hypotheses.mean_factors import mean_factors
from linewise.inference.hypotheses.multiplicity import MOST_DIFFERENCES, adjusted_table
from linewise.inference.hypotheses.reference_grid import ReferenceGrid, level_named, reference_grid
from linewise.inference.hypotheses.slope_rows import slope_groups, slope_rows
from linewise.inference.prediction.scales import OutcomeScale, outcome_scale, require_own_units
from linewise.inference.result import Result
from linewise.inference.row_tables import stacked

# "response" is emmeans' word. For a logged outcome it is "median", as in a prediction.
SCALES = ("model", "link", "response", "median", "mean")
_OWN_UNITS = ("response", "median", "mean")

Factors = str | Sequence[str] | None
At = Mapping[str, Any] | None


def adjusted_means(result: Result, factor: str, by: Factors = None, at: At = None, scale: str = "model") -> Table:
    """Each group's mean with its interval: by default on the scale of the formula's outcome."""
    fit, scale = result.fit, _checked_scale(result, scale)
    fit.require_one_level("An adjusted mean", "Compare the levels pairwise instead.")
    grid = reference_grid(result, [*_as_list(by), factor], at)
    rows, offsets = grid.rows()
    linear = _combined(result, rows, offsets).table(fit.spec.level)
    del linear["statistic"], linear["p_value"]
    transform, words = outcome_scale(fit), fit.vocabulary
    if fit.link is not IDENTITY and scale != "link":
        table, scale_name = _mapped(linear, fit.link.mean, fit.link.slope), fit.link.mean_name
    elif transform is not None and scale in _OWN_UNITS:
        smearing, basis = mean_factors(grid) if scale == "mean" else (1.0, "")
        table = _mapped(
            linear, partial(transform.back, factor=smearing), partial(transform.back_slope, factor=smearing)
        )
        centre = "mean" if scale == "mean" else _back_transformed_centre(words.centre, transform)
        scale_name = f"{centre} of {transform.column}{basis}"
    else:
        table, scale_name = linear, _linear_scale(result)
        if transform is not None and transform.growth and scale == "model":
            table |= _beside(
                _back_transformed_centre(words.centre, transform).replace(" ", "_"), linear, transform.back
            )
    return _labelled(grid.keys, table, scale_name, grid.extrapolated)


def pairwise(
    result: Result,
    factor: str,
    by: Factors = None,
    adjust: str | None = None,
    against: Any = None,
    at: At = None,
    scale: str = "model",
    slope: str | None = None,
) -> Table:
    """Each later level less each earlier one, or less the control; adjusted within each group of ``by``."""
    scale = _checked_scale(result, scale)
    grid = reference_grid(result, [*_as_list(by), factor], at)
    labels, link, adjust = grid.axes[-1].labels, result.fit.link, _adjustment(adjust, against)
    earlier, later = _pairs(grid, against, adjust)
    rows, offsets = grid.rows() if slope is None else (slope_rows(grid, slope), np.zeros(len(earlier) * len(labels)))
    # A difference in probits means little, so there the probabilities are compared, by the delta method.
    in_means = link is not IDENTITY and link.ratio is None and scale != "link" and slope is None
    if in_means:
        linear = _combined(result, rows, offsets).values
        gradients = np.nan_to_num(link.slope(linear))
        rows = rows * gradients[:, None]
        offsets = link.mean(linear) - gradients * (linear - offsets)
    families = [
        _differences(result, rows[b] - rows[a], offsets[b] - offsets[a], adjust, len(labels))
        for a, b in zip(earlier, later, strict=True)
    ]
    table, (growth, ratio) = stacked(families), _ratio_of(result)
    as_ratios = bool(growth) and scale in _OWN_UNITS
    if as_ratios:
        table |= _mapped(table, lambda x: np.exp(growth * x), lambda x: growth * np.exp(growth * x))
    elif growth and scale == "model":
        table |= _beside(ratio.replace(" ", "_"), table, lambda x: np.exp(growth * x))
    difference_scale = link.mean_name if in_means else _linear_scale(result)
    scale_name = ratio if as_ratios else difference_scale
    *outer, (_, names) = grid.keys.items()
    earlier = earlier.ravel()
    later = later.ravel()
    sign = "/" if as_ratios else "-"
    contrasts = [f"{names[b]} {sign} {names[a]}" for a, b in zip(earlier, later, strict=True)]
    keys = {name: [values[at] for at in later] for name, values in outer}
    beyond = grid.extrapolated
    return _labelled(keys, {"contrast": contrasts, **table}, scale_name, beyond[earlier] | beyond[later])


def _pairs(grid: ReferenceGrid, against: Any, adjust: str) -> tuple[Ints, Ints]:
    """The places in the grid of each pair's two groups; each of shape (families, pairs)."""
    axis = grid.axes[-1]
    levels = len(axis.labels)
    if against is None:
        earlier, later = np.triu_indices(levels, 1)
    else:
        control = axis.labels.index(level_named(grid.result, axis.node, axis.labels, against))
        earlier = np.full(levels - 1, control)
        later = np.delete(np.arange(levels), control)
    starts = np.arange(math.prod(len(other.values) for other in grid.axes[:-1]))[:, None] * levels
    if not len(later):
        raise OptionError(f"A comparison needs two values of {axis.name}. Give more in at.")
    if (count := len(starts) * len(later)) > MOST_DIFFERENCES[adjust]:
        raise OptionError(
            f"There are {count:,} pairs; the limit is {MOST_DIFFERENCES[adjust]:,} for {adjust}, and "
            f"{MOST_DIFFERENCES['holm']:,} for holm."
        )
    return starts + earlier, starts + later


def group_slopes(result: Result, name: str, by: Factors = None, at: At = None) -> Table:
    """The slope of a numeric variable in each group; where it is curved, the slope at its mean, or ``at`` values."""
    grid = reference_grid(result, slope_groups(result, name) if by is None else _as_list(by), at)
    rows = slope_rows(grid, name)
    table = result.estimates.combine(rows).table(result.fit.spec.level)
    return _labelled(grid.keys, table, _linear_scale(result), grid.extrapolated)


def _combined(result: Result, rows: Floats, offsets: Floats) -> Combined:
    combined = result.estimates.combine(rows)
    return combined._replace(values=combined.values + offsets)


def _differences(result: Result, rows: Floats, offsets: Floats, adjust: str, levels: int) -> dict[str, Floats]:
    differences = _combined(result, rows, offsets)
    return adjusted_table(
        differences, result.fit.spec.level, adjust, levels, lambda some: result.estimates.correlation(rows[some])
    )


def _adjustment(adjust: str | None, against: Any) -> str:
    usual = "tukey" if against is None else "dunnett"
    adjust = usual if adjust is None else choice("adjust", adjust, MOST_DIFFERENCES)
    if adjust in ("tukey", "dunnett") and adjust != usual:
        raise OptionError(
            "Tukey's method is for all pairs, and Dunnett's for comparisons against one level. Leave out adjust."
        )
    return adjust


def _checked_scale(result: Result, scale: str) -> str:
    scale, transform = choice("scale", scale, SCALES), outcome_scale(result.fit)
    outcome = result.fit.design.formula.outcome
    if scale == "response" and transform is None and result.fit.link is IDENTITY and isinstance(outcome, Call):
        raise OptionError(f"{label(outcome)} cannot be turned back into a column's own units. Leave out scale.")
    if scale in ("median", "mean") and result.fit.link is IDENTITY:
        require_own_units(result.fit, scale)
    return scale


def _ratio_of(result: Result) -> tuple[float, str]:
    """The natural logarithm of the base that makes a difference a ratio, or 0 if none does; and that ratio's name."""
    transform = outcome_scale(result.fit)
    if result.fit.link.ratio is not None:
        return 1.0, result.fit.link.ratio
    return (transform.growth if transform is not None and not transform.constant else 0.0), "ratio"


def _back_transformed_centre(centre: str, transform: OutcomeScale) -> str:
    """What a fitted centre is called in the outcome's own units: a quantile keeps its name, and a mean does not."""
    if centre != "mean":
        return centre
    return "geometric mean" if transform.growth and not transform.constant else "typical value"


@np.errstate(over="ignore")
def _mapped(
    table: Mapping[str, Floats], function: Callable[[Floats], Floats], slope: Callable[[Floats], Floats]
) -> dict[str, Any]:
    """Estimates and limits through a rising function, with errors by the delta method."""
    return {
        "estimate": function(table["estimate"]),
        "std_error": table["std_error"] * slope(table["estimate"]),
        "ci_low": function(table["ci_low"]),
        "ci_high": function(table["ci_high"]),
    }


@np.errstate(over="ignore")
def _beside(name: str, table: Mapping[str, Floats], function: Callable[[Floats], Floats]) -> dict[str, Any]:
    return {
        name + ending: function(table[own])
        for ending, own in (("", "estimate"), ("_low", "ci_low"), ("_high", "ci_high"))
    }


def _linear_scale(result: Result) -> str:
    """The name of the linear predictor's scale; empty where that is the outcome's own."""
    fit, outcome = result.fit, result.fit.design.formula.outcome
    is_own = fit.link is IDENTITY and not isinstance(outcome, Call)
    return "" if is_own else fit.link.scale.format(outcome=label(outcome))


def _as_list(names: Factors) -> list[str]:
    return [] if names is None else list(map(str, several(names)))


def _labelled(keys: Mapping[str, list[str]], numbers: Table, scale: str, extrapolated: Mask) -> Table:
    """The numbers behind their groups' labels, then any ``scale``, and which are ``extrapolated`` if some are."""
    table = dict(numbers)
    if scale:
        table["scale"] = [scale] * len(extrapolated)
    if extrapolated.any():
        table["extrapolated"] = extrapolated
    return {f"`{name}`" if name in table else name: values for name, values in keys.items()} | table
