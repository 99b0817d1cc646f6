"""Pieces of sentences that several findings share."""

from collections.abc import Iterable

import numpy as np

from linewise.checks.case import Case
from linewise.checks.finding import TOO_NARROW, TOO_WIDE
from linewise.core.arrays import Floats
from linewise.core.numbers import number, to_precision
from linewise.core.words import listed
from linewise.formula.syntax import columns_in, label


def outcome_name(case: Case) -> str:
    """The outcome as it was fitted."""
    return as_fitted(case, label(case.fit.design.formula.outcome))


def as_fitted(case: Case, name: str) -> str:
    """A variable's name, or in a differenced fit that of its changes."""
    return "the change in " * case.spec.difference + name


def slope_name(case: Case, slope: int) -> str:
    """``the slope`` where there is one only, and otherwise ``the coefficient of x``."""
    design, slopes = case.fit.design, case.sample.slopes
    if slopes.places[slope] == 0 and design.formula.intercept:
        return "the intercept"
    alone = len(design.plan.names) == 1 + design.formula.intercept and not design.levels
    return "the slope" if alone else f"the coefficient of {slopes.names[slope]}"


def slope_columns(case: Case, slope: int) -> tuple[str, ...]:
    """The data columns behind a slope."""
    place = case.sample.slopes.places[slope]
    return tuple(
        name for plan in case.fit.design.plan.terms if place in plan.columns for name in columns_in(*plan.term)
    )


def slope_move(case: Case, slope: int, change: float, error: float) -> str:
    """``from 0.50 to 0.35``, to the precision of a standard ``error``."""
    estimate = float(case.fit.solution.estimates[case.sample.slopes.places[slope]])
    error = max(min(error, abs(change)), abs(change) / 30, abs(estimate) * 1e-6)
    return f"from {to_precision(estimate, error, 2)} to {to_precision(estimate + change, error, 2)}"


def worst_ratio(ratios: Floats) -> int | None:
    """The slope whose interval is most too narrow, or failing that most too wide; None if all stand."""
    ratios = np.nan_to_num(ratios, nan=1.0, posinf=1.0).round(9)
    if ratios.max() > TOO_NARROW:
        return int(ratios.argmax())
    return int(ratios.argmin()) if ratios.min() < TOO_WIDE else None


def wrong_interval(case: Case, slope: int, ratio: float) -> str:
    """``the interval of the slope is about 2.6 times too narrow``."""
    size = f"{number(ratio, 2)} times too narrow" if ratio > 1 else f"{number(1 / max(ratio, 1e-6), 2)} times too wide"
    return f"the interval of {slope_name(case, slope)} is about {size}"


def rows_phrase(rows: Iterable[int]) -> str:
    """``row 3`` or ``rows 3, 8 and 9``."""
    rows = sorted(rows)
    return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows)}"


def capital(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]
