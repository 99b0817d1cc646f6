"""Adjusted means, their differences, and the slope within each group.

As in R's emmeans, other numeric columns are held at their means and other factors' levels count equally.
"""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations, product
from typing import Any

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import OptionError
from linewise.core.names import folded
from linewise.core.options import choice
from linewise.core.tables import Table
from linewise.core.words import listed
from linewise.design.arithmetic import Evaluator, column_count
from linewise.design.levels import factor_inner
from linewise.estimators.links import IDENTITY
from linewise.formula.syntax import Call, Node, columns_in, label
from linewise.inference.distributions import holm
from linewise.inference.estimates import Combined
from linewise.inference.hypotheses.design_rows import design_rows
from linewise.inference.hypotheses.nested_factors import nested_rows
from linewise.inference.result import Result
from linewise.solver.wide import rounded

MOST_GROUPS = 5_000
# Tukey's distribution takes some milliseconds per value.
MOST_PAIRS = {"tukey": 500, "holm": 20_000, "none": 20_000}


def adjusted_means(result: Result, factor: str, by: str | Sequence[str] | None = None) -> Table:
    """Each level's mean with its interval, on the outcome's scale."""
    keys, rows = _group_rows(result, _factors(result, by, factor))
    fit, means = result.fit, result.estimates.combine(rows)
    offset = sum(float(_evaluator(result).floats(node)[0]) for node in fit.design.formula.offsets)
    linear = means._replace(values=means.values + offset).table(fit.spec.level)
    table: dict[str, Any] = {
        "estimate": fit.link.mean(linear["estimate"]),
        "std_error": linear["std_error"] * fit.link.slope(linear["estimate"]),
        "ci_low": fit.link.mean(linear["ci_low"]),
        "ci_high": fit.link.mean(linear["ci_high"]),
    }
    transformed = fit.link is IDENTITY and isinstance(fit.design.formula.outcome, Call)
    return _with_keys(keys, table | (_scale(result, len(rows)) if transformed else {}))


def pairwise(result: Result, factor: str, by: str | Sequence[str] | None = None, adjust: str = "tukey") -> Table:
    """Each later level less each earlier one, with p-values and intervals adjusted within each group of ``by``."""
    adjust, factors = choice("adjust", adjust, MOST_PAIRS), _factors(result, by, factor)
    keys, rows = _group_rows(result, factors)
    levels = result.fit.design.levels[factors[-1]]
    groups, count = len(rows) // len(levels), len(levels) * (len(levels) - 1) // 2
    if groups * count > MOST_PAIRS[adjust]:
        raise OptionError(
            f"There are {groups * count:,} pairs; the limit is {MOST_PAIRS['tukey']:,} for tukey and "
            f"{MOST_PAIRS['holm']:,} for holm."
        )
    first, second = np.array(list(combinations(range(len(levels)), 2))).T
    parts = []
    for group in rows.reshape(groups, len(levels), -1):
        parts.append(
            _adjusted(
                result.estimates.combine(group[second] - group[first]), result.fit.spec.level, len(levels), adjust
            )
        )
    outer = {name: np.repeat(values[:: len(levels)], count).tolist() for name, values in list(keys.items())[:-1]}
    contrasts = [f"{levels[b]} - {levels[a]}" for a, b in zip(first, second, strict=True)] * groups
    table = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return _with_keys(outer, {"contrast": contrasts, **table, **_scale(result, len(contrasts))})


def group_slopes(result: Result, name: str, by: str | Sequence[str] | None = None) -> Table:
    """The slope of a numeric variable in each group; where it is curved, the slope at its mean."""
    design = result.fit.design
    numerics = [variable for variable in design.formula.variables if variable not in design.levels]
    direct = [v for v in numerics if folded(str(name)) in (folded(label(v)), folded(str(v))) and column_count(v) == 1]
    columns = columns_in(direct[0]) if direct else [c for c in columns_in(*numerics) if folded(c) == folded(str(name))]
    if not columns:
        raise OptionError(
            f"{name} is not a numeric predictor of this model. Choose "
            f"{listed(columns_in(*numerics), 'or') or 'another model'}."
        )
    moving = [variable for variable in numerics if set(columns) & set(columns_in(variable))]
    partners = (v for term in design.formula.terms if set(term) & set(moving) for v in term if v in design.levels)
    factors = list(dict.fromkeys(partners)) if by is None else _factors(result, by)
    if direct and (moving == direct or label(direct[0]) not in columns):
        keys, high = _group_rows(result, factors, {direct[0]: np.ones((1, 1))})
        rows = high - _group_rows(result, factors, {direct[0]: np.zeros((1, 1))})[1]
    else:
        spread = result.domain.spreads[columns[0]]
        step = 2.0 ** np.floor(np.log2(spread.sd / 1024))
        # Five-point differences are exact for polynomials up to the fourth degree.
        near = {
            k: _group_rows(result, factors, settings_at(result, {columns[0]: spread.mean + k * step}))
            for k in (-2, -1, 1, 2)
        }
        keys, rows = near[1][0], (8 * (near[1][1] - near[-1][1]) - (near[2][1] - near[-2][1])) / (12 * step)
    return _with_keys(
        keys, {**result.estimates.combine(rows).table(result.fit.spec.level), **_scale(result, len(rows))}
    )


def settings_at(result: Result, values: Mapping[str, float] | None = None) -> dict[Node, Floats]:
    """Each numeric variable's columns where the data's columns are at ``values``, or else at their means."""
    design, evaluator = result.fit.design, _evaluator(result, values)
    numerics = (variable for variable in design.formula.variables if variable not in design.levels)
    return {v: np.array([rounded(part) for part in evaluator.values(v)], dtype=np.float64).T for v in numerics}


def _evaluator(result: Result, values: Mapping[str, float] | None = None) -> Evaluator:
    at = {**{name: spread.mean for name, spread in result.domain.spreads.items()}, **(values or {})}
    design = result.fit.design
    return Evaluator({name: np.array([value]) for name, value in at.items()}, design.info, design.constants)


def _factors(result: Result, by: str | Sequence[str] | None, last: str | None = None) -> list[Node]:
    levels = result.fit.design.levels
    known = {folded(label(node)): factor for factor in levels for node in (factor_inner(factor), factor)}
    known |= {label(factor_inner(factor)): factor for factor in levels}
    names = [*([by] if isinstance(by, str) else by or ()), *([] if last is None else [last])]
    factors = []
    for name in map(str, names):
        if (factor := known.get(name, known.get(folded(name)))) is None or factor in factors:
            advice = (
                f"Its factors are {listed(map(label, levels))}." if levels else f"Write factor({name}) in the formula."
            )
            raise OptionError(f"{name} is not a factor of this model, or is named twice. {advice}")
        factors.append(factor)
    return factors


def _group_rows(
    result: Result, factors: Sequence[Node], fixed: Mapping[Node, Floats] | None = None
) -> tuple[dict[str, list[str]], Floats]:
    """A design row for each combination of the factors' levels, the last factor varying fastest."""
    design = result.fit.design
    if result.fit.spec.difference:
        raise OptionError(
            "A differenced fit describes changes, so it has no group means or slopes. Read its coefficients."
        )
    sizes = [len(design.levels[factor]) for factor in factors]
    if math.prod(sizes) > MOST_GROUPS:
        raise OptionError(f"Those factors make {math.prod(sizes):,} groups; the limit is {MOST_GROUPS:,}. Name fewer.")
    cells = np.array(list(product(*map(range, sizes))), dtype=np.intp)
    settings = {factor: np.full((1, len(levels)), 1 / len(levels)) for factor, levels in design.levels.items()}
    settings |= {factor: np.eye(size)[codes] for factor, size, codes in zip(factors, sizes, cells.T, strict=True)}
    keys = {
        label(factor_inner(f)): [design.levels[f][code] for code in codes]
        for f, codes in zip(factors, cells.T, strict=True)
    }
    numerics = {**settings_at(result), **(fixed or {})}
    nested = nested_rows(result, factors, numerics)
    return keys, design_rows(design, {**numerics, **settings}, len(cells)) if nested is None else nested


def _adjusted(differences: Combined, level: float, levels: int, adjust: str) -> dict[str, Floats]:
    values = differences.values
    count = max(1, int(np.isfinite(values).sum()))
    if adjust == "none" or levels == 2:
        return differences.table(level)
    if adjust == "holm":
        # Holm's method has no intervals of its own; Bonferroni's hold jointly.
        table = differences.table(1 - (1 - level) / count)
        return {**table, "p_value": holm(table["p_value"])}
    from scipy.stats import studentized_range

    table = differences.table(level)
    df = np.broadcast_to(differences.df, len(values))
    distinct, places = np.unique(df, return_inverse=True)
    margin = table["std_error"] * studentized_range.ppf(level, levels, distinct)[places] / math.sqrt(2)
    defined = np.isfinite(table["statistic"])
    p = table["p_value"].copy()
    p[defined] = studentized_range.sf(np.abs(table["statistic"][defined]) * math.sqrt(2), levels, df[defined])
    # The integral gives out far in the tail, where Bonferroni's bound is tight.
    bound = table["p_value"] * levels * (levels - 1) / 2
    p = np.where(bound < 1e-9, bound, np.clip(p, table["p_value"], bound))
    return {**table, "p_value": p, "ci_low": values - margin, "ci_high": values + margin}


def _scale(result: Result, count: int) -> dict[str, Any]:
    """A column that names the scale of the estimates, unless that is the outcome's own."""
    fit, outcome = result.fit, result.fit.design.formula.outcome
    if fit.link is IDENTITY and not isinstance(outcome, Call):
        return {}
    return {"scale": [fit.link.scale.format(outcome=label(outcome))] * count}


def _with_keys(keys: Mapping[str, list[str]], table: Table) -> Table:
    return {**{f"`{name}`" if name in table else name: values for name, values in keys.items()}, **table}
