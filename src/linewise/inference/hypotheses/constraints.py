"""Wald tests of linear constraints on the coefficients."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError
from linewise.core.numbers import exact
from linewise.core.tables import Table
from linewise.inference.distributions import t_critical, t_p_value
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.hypotheses.constraint_parser import parse_constraints
from linewise.inference.result import Result


@dataclass(frozen=True)
class ConstraintTests:
    """Each constraint's estimate and t test, and their joint test."""

    table: Table
    joint: JointTest
    # The one-sided alternative, as > or <, where there is one.
    side: str = ""


def constraint_tests(result: Result, text: str) -> ConstraintTests:
    """Test the constraints in ``text``. A bare expression is tested against zero."""
    result.fit.require("errors", "A test", "Test an ordinary fit instead.")
    names = result.fit.coefficient_names
    equations, side = parse_constraints(text, names)
    rows, null = equations[:, :-1], 0.0 - equations[:, -1]
    if rows[:, : result.fit.first_slope].any():
        result.fit.require_one_level("A test of the intercept", "Test the slopes instead.")
    combinations = result.estimates.combine(rows)
    labels = [_expression(row, names) for row in rows]
    if (undetermined := np.isnan(combinations.values)).any():
        first = labels[undetermined.argmax()]
        if result.fit.design.certain:
            instead = " Under classical errors, an ANOVA of type 2 can test a term with an infinite one."
            raise LinewiseError(
                f"The data do not determine {first}, as it involves a coefficient that is infinite or aliased."
                + ("" if result.fit.deviance is None else instead)
            )
        raise LinewiseError(
            f"The data do not determine {first}, as it involves aliased terms. Leave those out of the model."
        )
    table: Table = {"constraint": labels, "null_value": null, **combinations.table(result.fit.spec.level, null)}
    if side:
        return _one_sided(table, combinations, result.fit.spec.level, side)
    independent = _independent(rows, null)
    return ConstraintTests(table, result.estimates.test(rows[independent], null[independent]))


def _one_sided(table: Table, estimate: Combined, level: float, side: str) -> ConstraintTests:
    """The p-value of one tail, and the one limit that goes with it."""
    sign, statistic = (1 if side == ">" else -1), np.asarray(table["statistic"])
    both = t_p_value(statistic, estimate.df)
    p_value = np.where(sign * statistic > 0, both / 2, 1 - both / 2)
    limit = estimate.limits(-sign * t_critical(2 * level - 1, estimate.df))
    low, high = (limit, np.array([math.inf])) if sign > 0 else (np.array([-math.inf]), limit)
    joint = JointTest(float(statistic[0] ** 2), 1, float(np.ravel(estimate.df)[0]), float(p_value[0]))
    return ConstraintTests({**table, "p_value": p_value, "ci_low": low, "ci_high": high}, joint, side)


def _independent(rows: Floats, null: Floats) -> list[int]:
    """The constraints that do not follow from earlier ones."""
    scale = np.maximum(np.abs(rows).max(axis=0), 1e-300)
    basis, kept = np.zeros((0, rows.shape[1] + 1)), []
    for at, row in enumerate(np.column_stack([rows / scale, null])):
        rest = row - (basis[:, :-1] @ row[:-1]) @ basis
        size = math.hypot(*rest[:-1])
        if size > 1e-10 * math.hypot(*row[:-1]):
            basis = np.vstack([basis, rest / size])
            kept.append(at)
        elif abs(rest[-1]) > 1e-10 * np.abs(null).max():
            raise LinewiseError(f"Constraint {at + 1} contradicts the earlier ones. Remove one of them.")
    return kept


def _expression(row: Floats, names: Sequence[str]) -> str:
    """The combination as text, with its positive terms first."""
    parts = []
    for at in (*np.flatnonzero(row > 0), *np.flatnonzero(row < 0)):
        sign, size = "-" if row[at] < 0 else "+", abs(row[at])
        multiplier = "" if size == 1 else exact(float(f"{size:.10g}")) + "*"
        parts.append(f"{sign} {multiplier}{names[at]}")
    return " ".join(parts).removeprefix("+ ")
