"""Adjusted means, their differences, and the slope within each group."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.core.errors import OptionError
from linewise.core.options import choice
from linewise.core.tables import Table
from linewise.estimators.links import IDENTITY
from linewise.formula.syntax import Call, label
from linewise.inference.estimates import Combined
from linewise.inference.hypotheses.multiplicity import MOST_DIFFERENCES, jointly
from linewise.inference.hypotheses.reference_grid import level_named, reference_grid
from linewise.inference.hypotheses.slope_rows import slope_groups, slope_rows
from linewise.inference.prediction.scales import OutcomeScale, outcome_scale, require_own_units
from linewise.inference.result import Result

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
    table: dict[str, Any] = linear
    if fit.link is not IDENTITY and scale != "link":
        table = _mapped(linear, fit.link.mean, fit.link.slope) | _scale_column(fit.link.mean_name, len(rows))
    elif transform is not None and scale in _OWN_UNITS:
        factor_of_mean = result.domain.smearing if scale == "mean" else 1.0
        table = _mapped(
            linear,
            partial(transform.back, factor=factor_of_mean),
            partial(transform.back_slope, factor=factor_of_mean),
        )
        centre = "mean" if scale == "mean" else _back_transformed_centre(words.centre, transform)
        table |= _scale_column(f"{centre} of {transform.column}", len(rows))
    else:
        if transform is not None and transform.growth and scale == "model":
            name = _back_transformed_centre(words.centre, transform).replace(" ", "_")
            table |= _beside(name, linear, transform.back)
        table |= _linear_scale(result, len(rows))
    return _with_keys(grid.keys, table | _extrapolation(grid.extrapolated))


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
    scale, grid = _checked_scale(result, scale), reference_grid(result, [*_as_list(by), factor], at)
    axis = grid.axes[-1]
    adjust = _adjustment(adjust, against)
    pairs = list(combinations(range(len(axis.labels)), 2))
    if against is not None:
        control = axis.labels.index(level_named(result, axis.node, axis.labels, against))
        pairs = [(control, other) for other in range(len(axis.labels)) if other != control]
    groups = math.prod(len(other.values) for other in grid.axes[:-1])
    if not pairs:
        raise OptionError(f"A comparison needs two values of {axis.name}. Give more in at.")
    if groups * len(pairs) > MOST_DIFFERENCES[adjust]:
        raise OptionError(
            f"There are {groups * len(pairs):,} pairs; the limit is {MOST_DIFFERENCES[adjust]:,} for {adjust}, and "
            f"{MOST_DIFFERENCES['holm']:,} for holm."
        )
    if slope is None:
        rows, offsets = grid.rows()
    else:
        rows, offsets = slope_rows(grid, slope), np.zeros(groups * len(axis.labels))
    first, second = np.array(pairs).T
    link = result.fit.link
    # A difference in probits means little, so there the probabilities are compared, by the delta method.
    in_means = link is not IDENTITY and link.ratio is None and scale != "link" and slope is None
    if in_means:
        linear = _combined(result, rows, offsets).values
        gradients = np.nan_to_num(link.slope(linear))
        rows, offsets = rows * gradients[:, None], link.mean(linear) - gradients * (linear - offsets)
    parts = []
    for start in range(0, len(rows), len(axis.labels)):
        later, earlier = start + second, start + first
        parts.append(
            _differences(
                result, rows[later] - rows[earlier], offsets[later] - offsets[earlier], adjust, len(axis.labels)
            )
        )
    table: dict[str, Any] = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    growth, ratio = _ratio_of(result)
    as_ratios = bool(growth) and scale in _OWN_UNITS
    if as_ratios:
        table |= _mapped(table, lambda x: np.exp(growth * x), lambda x: growth * np.exp(growth * x))
        table |= _scale_column(ratio, groups * len(pairs))
    elif in_means:
        table |= _scale_column(link.mean_name, groups * len(pairs))
    else:
        if growth and scale == "model":
            table |= _beside(ratio.replace(" ", "_"), table, lambda x: np.exp(growth * x))
        table |= _linear_scale(result, groups * len(pairs))
    contrasts = [f"{axis.labels[b]} {'/' if as_ratios else '-'} {axis.labels[a]}" for a, b in pairs] * groups
    outer = {
        name: np.repeat(labels[:: len(axis.labels)], len(pairs)).tolist()
        for name, labels in list(grid.keys.items())[:-1]
    }
    beyond = grid.extrapolated.reshape(groups, -1)
    return _with_keys(
        outer, {"contrast": contrasts, **table, **_extrapolation((beyond[:, first] | beyond[:, second]).ravel())}
    )


def group_slopes(result: Result, name: str, by: Factors = None, at: At = None) -> Table:
    """The slope of a numeric variable in each group; where it is curved, the slope at its mean, or ``at`` values."""
    grid = reference_grid(result, slope_groups(result, name) if by is None else _as_list(by), at)
    rows = slope_rows(grid, name)
    table = result.estimates.combine(rows).table(result.fit.spec.level)
    return _with_keys(grid.keys, {**table, **_linear_scale(result, len(rows)), **_extrapolation(grid.extrapolated)})


def _combined(result: Result, rows: Floats, offsets: Floats) -> Combined:
    combined = result.estimates.combine(rows)
    return combined._replace(values=combined.values + offsets)


def _differences(result: Result, rows: Floats, offsets: Floats, adjust: str, levels: int) -> dict[str, Floats]:
    differences = _combined(result, rows, offsets)
    return jointly(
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
    """A quantile keeps its meaning through a transform, and a mean does not."""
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


def _linear_scale(result: Result, count: int) -> dict[str, Any]:
    """A column that names the scale of the linear predictor, unless that is the outcome's own."""
    fit, outcome = result.fit, result.fit.design.formula.outcome
    if fit.link is IDENTITY and not isinstance(outcome, Call):
        return {}
    return _scale_column(fit.link.scale.format(outcome=label(outcome)), count)


def _scale_column(name: str, count: int) -> dict[str, Any]:
    return {"scale": [name] * count}


def _extrapolation(beyond: Mask) -> dict[str, Any]:
    return {"extrapolated": beyond} if beyond.any() else {}


def _as_list(names: Factors) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def _with_keys(keys: Mapping[str, list[str]], table: Table) -> Table:
    return {**{f"`{name}`" if name in table else name: values for name, values in keys.items()}, **table}
