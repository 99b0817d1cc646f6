"""Whether several standard curves are parallel."""

import math
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.core.errors import DataError, OptionError
from linewise.core.names import find_columns
from linewise.core.selecting import where_keyword
from linewise.core.tables import Table
from linewise.formula.syntax import Call, Chain, Name, Node, Number, columns_in
from linewise.inference.distributions import t_critical
from linewise.inference.estimates import JointTest
from linewise.inference.prediction.scales import LOG_BASES
from linewise.inference.result import Result

MOST_CURVES = 50


@dataclass(frozen=True)
class Parallelism:
    """Curves that differ ``by`` a column, from one fit in which each has its own coefficients.

    Attributes
    ----------
    test : that they differ only by a constant
    slopes : for straight lines, ``curve, estimate, ci_low, ci_high`` of each later slope over the first
    potencies : the same for the relative potency, where the lines are straight in the logarithm of the dose
    """

    by: str
    joint: Result
    curves: dict[str, Result]
    test: JointTest
    slopes: Table | None
    potencies: Table | None


def parallelism(pooled: Result, by: str) -> Parallelism:
    """Fit each group's curve, and compare them. ``pooled`` is one curve through all the rows."""
    spec, formula = pooled.fit.spec, pooled.fit.design.formula
    if not formula.intercept or pooled.fit.estimator.structure != "plain":
        raise OptionError(
            "Curves are compared with an intercept each, and no bend. Change the formula, or leave out by."
        )
    source = pooled.fit.data("Comparing curves").source
    by = find_columns([by], source.columns, source.name)[by]
    if by in columns_in(formula.outcome, *formula.variables):
        raise OptionError(f"{by} is a column of the curve itself. In by, name the column that tells the curves apart.")
    # The x of 1/x is plain only while a model has one predictor.
    weights = spec.weights if isinstance(pooled.fit.design.weights, Name | None) else str(pooled.fit.design.weights)
    added = pooled.refit(Change("", {"formula": f"{formula} + factor({Name(by)})", "weights": weights}))
    ((factor, levels),) = added.fit.design.levels.items()
    if len(levels) > MOST_CURVES:
        raise DataError(f"{by} has {len(levels):,} values, and up to {MOST_CURVES} curves are compared. Use where.")
    crossed = replace(formula, terms=(*formula.terms, (factor,), *((*term, factor) for term in formula.terms)))
    joint, curves = added.refit(Change("", {"formula": str(crossed)})), {}
    for level in levels:
        try:
            curves[level] = pooled.refit(
                Change("", {"where": where_keyword({**spec.where, by: (level,)}, spec.conditions)})
            )
        except DataError as error:
            raise DataError(f"Where {by} is {level}: {error.message}", error.ways) from None
    units, count = np.eye(len(joint.fit.kept)), len(levels) - 1
    changes = units[len(added.fit.kept) :]
    test, slopes, potencies = joint.estimates.test(changes), None, None
    if len(changes) == count:
        slopes = _ratios(joint, levels[1:], units[1] + changes, units[1])
        if growth := _log_dose_base(formula.variables[0]):
            units = np.eye(len(added.fit.kept))
            shifts = _ratios(added, levels[1:], units[2:], units[1])
            potencies = {name: v if name == "curve" else np.exp(growth * np.asarray(v)) for name, v in shifts.items()}
    return Parallelism(by, joint, curves, test, slopes, potencies)


def _log_dose_base(variable: Node) -> float:
    """For the logarithm of a dose in any units, the natural logarithm of its base; otherwise 0.

    Only along such a variable is the shift between two lines a ratio of doses.
    """
    match variable:
        case Call(
            "log" | "log2" | "log10" as function,
            Name() | Chain((Name(), Number()), ("*" | "/",)) | Chain((Number(), Name()), ("*",)),
        ):
            return LOG_BASES[function]
    return 0.0


def _ratios(result: Result, names: tuple[str, ...], tops: Floats, bottom: Floats) -> Table:
    """Combinations over another, with Fieller's limits; none where that other could be zero."""
    rows = np.vstack([bottom, tops])
    combined = result.estimates.combine(rows)
    critical = t_critical(result.fit.spec.level, float(np.min(combined.df)))
    b, a = combined.values[0], combined.values[1:]
    margins = critical * combined.errors
    with np.errstate(invalid="ignore", divide="ignore"):
        shared = a * b - result.estimates.correlation(rows)[0, 1:] * margins[0] * margins[1:]
        room = b**2 - margins[0] ** 2 if abs(b) > margins[0] else math.nan
        root = np.sqrt(shared**2 - room * (a**2 - margins[1:] ** 2))
    return {
        "curve": list(names),
        "estimate": a / b,
        "ci_low": (shared - root) / room,
        "ci_high": (shared + root) / room,
    }
