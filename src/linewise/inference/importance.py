"""Coefficients on a common scale, and how much the predictors overlap."""

import math
from functools import reduce
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError
from linewise.core.tables import Table
from linewise.estimators.fit import Fit
from linewise.estimators.links import IDENTITY
from linewise.inference.result import Result, inference_of
from linewise.solver.moments import Moments, accumulate
from linewise.solver.products import unpacked


class WhitenedColumns(NamedTuple):
    """The model's columns in coordinates where the effects are uncorrelated.

    ``centred`` (r, p) has the columns less their part along any constant, and ``duals`` (p, r) the coefficients.
    """

    centred: Floats
    duals: Floats


def whitened_columns(fit: Fit) -> WhitenedColumns:
    """Those of the solution, but for a model whose rows are correlated."""
    columns, duals, root = fit.solution.factor, fit.solution.basis, inference_of(fit).effects_root(fit)
    if root is not None:
        columns, duals = np.asarray(np.linalg.solve(root, columns)), duals @ root
    constant = constant_direction(fit, columns)
    return WhitenedColumns(columns - np.outer(constant, constant @ columns), duals)


def constant_direction(fit: Fit, columns: Floats) -> Floats:
    """The direction of the intercept, or of the levels that stand in for it; zero where there is neither."""
    plan = fit.design.intercepts_term
    total: Floats = columns[:, range(fit.has_intercept) if plan is None else plan.columns].sum(axis=1)
    return total / (np.linalg.norm(total) or 1)


def _require_constant(fit: Fit, subject: str) -> None:
    """Refuse a measure about the columns' means, unless the estimated columns hold the constant."""
    plan = fit.design.intercepts_term
    aliased = [] if plan is None else [column for column in plan.columns if not fit.kept[column]]
    if not fit.has_intercept and (plan is None or fit.solution.factor[:, aliased].any()):
        raise LinewiseError(f"{subject} a model with an intercept. Remove the 0 or -1.")


def _slopes(fit: Fit) -> list[int]:
    """The model columns but the intercept, and the levels that stand in for it."""
    return [
        column for plan in fit.design.plan.terms if plan is not fit.design.intercepts_term for column in plan.columns
    ]


def variance_inflation(fit: Fit) -> Table:
    """Per term: the generalised VIF (Fox and Monette 1992), its df, and its root of order 2 df."""
    fit.require("errors", "Variance inflation", "Explore the predictors' correlations instead.")
    _require_constant(fit, "Variance inflation needs")
    plans, (spread, duals) = fit.design.plan.terms, whitened_columns(fit)
    df, logs = [], []
    for plan in plans:
        columns = [column for column in plan.columns if fit.kept[column]]
        # Levels that stand in for the intercept are compared with the first, as they would be beside one.
        baseline = duals[columns.pop(0)] if plan is fit.design.intercepts_term else 0
        df.append(len(columns))
        # The volume of a term's columns alone, times that of its coefficients' confidence region.
        triangles = [
            np.asarray(np.linalg.qr(part, "r")) for part in (spread[:, columns], (duals[columns] - baseline).T)
        ]
        logs.append(2 * sum(float(np.log(np.abs(t.diagonal())).sum()) for t in triangles) if columns else math.nan)
    with np.errstate(over="ignore"):
        return {
            "term": [plan.label for plan in plans],
            "gvif": np.exp(logs),
            "df": np.array(df, dtype=np.int64),
            "gvif_adjusted": np.exp(np.array(logs) / (2 * np.maximum(df, 1))),
        }


def standardized(result: Result) -> Table:
    """Slopes in standard deviations of the outcome (or in the link's units) per standard deviation of each column."""
    fit, solution = result.fit, result.fit.solution
    if not fit.has_intercept:
        raise LinewiseError("Standardised coefficients need a model with an intercept. Remove the 0 or -1.")
    if fit.sums_of_squares is not None and fit.has_one_level:
        ratios = np.linalg.norm(solution.factor[1:], axis=0) / math.sqrt(fit.sums_of_squares.total)
    elif (known := fit.estimator.spreads(fit)) and fit.link is IDENTITY and not fit.design.formula.offsets:
        ratios = known[0] / known[1]
    else:
        spreads = _column_spreads(fit)
        ratios = spreads[:-1] / (spreads[-1] if fit.link is IDENTITY else 1)
    table = {name: values[1:] for name, values in result.coefficients.items()}
    return table | {name: table[name] * ratios[1:] for name in ("estimate", "std_error", "ci_low", "ci_high")}


def partial_correlations(result: Result) -> Table:
    """Each column's correlation with the outcome after both, or only it, are adjusted for the other columns."""
    fit, solution = result.fit, result.fit.solution
    fit.require("sums_of_squares", "A partial correlation")
    _require_constant(fit, "A partial correlation needs")
    own, squares = _slopes(fit), fit.estimator.total_squares(fit)
    if not fit.has_intercept:
        constant = constant_direction(fit, solution.factor)
        explained = solution.effects - constant * (constant @ solution.effects)
        squares = float(explained @ explained) + solution.ss_residual
    lengths = np.where(solution.kept, np.linalg.norm(solution.root, axis=1), np.nan)
    effects = (solution.estimates / lengths)[own]
    total = np.sqrt(effects**2 + solution.ss_residual)
    return {
        "term": [fit.coefficient_names[column] for column in own],
        "partial": effects / np.where(total > 0, total, np.nan),
        "semipartial": effects / math.sqrt(squares),
        "p_value": np.asarray(result.coefficients["p_value"])[own],
    }


def _column_spreads(fit: Fit) -> Floats:
    """The standard deviation of each model column and the outcome less any offset, under the user's weights alone."""
    parts = (
        dataset.reduce(lambda rows: accumulate(rows.unswept), Moments.merged) for dataset in fit.tables("Standardising")
    )
    moments = reduce(Moments.merged, parts)
    gram = unpacked(moments.layout, moments.packed, moments.layout.with_outcome)
    squares = np.maximum(gram.diagonal() - gram[0] ** 2 / moments.weight, 0)
    spreads: Floats = np.sqrt(squares / moments.weight * fit.n / (fit.n - 1))
    return spreads


def ratios(result: Result, with_levels: bool = False) -> Table | None:
    """Odds ratios or rate ratios: the exponentials of the slopes. None for a line.

    ``with_levels`` adds the odds or rates of levels that stand in for the intercept.
    """
    if result.fit.link.ratio is None:
        return None
    fit = result.fit
    own = list(range(fit.first_slope, len(fit.kept))) if with_levels else _slopes(fit)
    table = {name: np.asarray(values)[own] for name, values in result.coefficients.items() if name != "term"}
    terms = [fit.coefficient_names[column] for column in own]
    with np.errstate(over="ignore"):
        ratio, low, high = (np.exp(table[name]) for name in ("estimate", "ci_low", "ci_high"))
    return {"term": terms, "ratio": ratio, "ci_low": low, "ci_high": high, "p_value": table["p_value"]}
