"""Coefficients on a common scale, and how much the predictors overlap."""

import math
from functools import reduce

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError
from linewise.core.tables import Table
from linewise.estimators.fit import Fit
from linewise.estimators.links import IDENTITY
from linewise.inference.result import Result
from linewise.solver.moments import Moments, accumulate
from linewise.solver.products import unpacked


def variance_inflation(fit: Fit) -> Table:
    """Per term: the generalised VIF (Fox and Monette 1992), its df, and its root of order 2 df."""
    fit.require("errors", "Variance inflation", "Explore the predictors' correlations instead.")
    solution, plans = fit.solution, fit.design.plan.terms
    spread = solution.factor[fit.first_slope :]
    df, logs = [], []
    for plan in plans:
        columns = [column for column in plan.columns if solution.kept[column]]
        df.append(len(columns))
        # The volume of a term's columns alone, times that of its coefficients' confidence region.
        triangles = [np.asarray(np.linalg.qr(part, "r")) for part in (spread[:, columns], solution.basis[columns].T)]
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
    own = slice(fit.first_slope, None)
    lengths = np.where(solution.kept, np.linalg.norm(solution.root, axis=1), np.nan)
    effects = (solution.estimates / lengths)[own]
    total = np.sqrt(effects**2 + solution.ss_residual)
    return {
        "term": list(fit.coefficient_names[own]),
        "partial": effects / np.where(total > 0, total, np.nan),
        "semipartial": effects / math.sqrt(fit.estimator.total_squares(fit)),
        "p_value": result.coefficients["p_value"][own],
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


def ratios(result: Result) -> Table | None:
    """Odds ratios or rate ratios: the exponentials of all coefficients but the intercept. None for a line."""
    if result.fit.link.ratio is None:
        return None
    table = {name: values[result.fit.first_slope :] for name, values in result.coefficients.items()}
    with np.errstate(over="ignore"):
        ratio, low, high = (np.exp(table[name]) for name in ("estimate", "ci_low", "ci_high"))
    return {"term": table["term"], "ratio": ratio, "ci_low": low, "ci_high": high, "p_value": table["p_value"]}
