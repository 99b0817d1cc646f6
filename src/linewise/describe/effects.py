"""How the fitted outcome differs between values of one quantity: the numbers behind the sentences."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice, pairwise, product
from typing import Any

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.core.errors import OptionError
from linewise.describe.quantities import Quantity, rows_at
from linewise.describe.steps import default_step, natural_factor, round_values, three_values
from linewise.design.plan import TermPlan
from linewise.estimators.links import LOGIT
from linewise.formula.syntax import Node, label
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.geometry import beyond_the_data, outcome_spread
from linewise.inference.result import Result

MOST_CONTRASTS = 12


@dataclass(frozen=True)
class Estimate:
    """A value on the model's own scale, with its test and interval; NaN where the data do not give one."""

    estimate: float
    std_error: float
    statistic: float
    p_value: float
    ci_low: float
    ci_high: float

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.ci_low > 0 or self.ci_high < 0

    def times(self, factor: float) -> "Estimate":
        """The estimate for a positive multiple of the step."""
        scaled = ("estimate", "std_error", "ci_low", "ci_high")
        return replace(self, **{name: getattr(self, name) * factor for name in scaled})

    def ratio(self, less: float = 0.0) -> "Estimate":
        """The exponential, less a constant. ``std_error`` becomes a guide to the digits worth showing."""
        with np.errstate(over="ignore"):
            value, low, high = np.exp([self.estimate, self.ci_low, self.ci_high]).tolist()
        error = (value - low) / 2 if self.std_error else 0.0
        return replace(self, estimate=value - less, std_error=error, ci_low=low - less, ci_high=high - less)

    def probability(self) -> "Estimate":
        """The probability of which this is the log odds. ``std_error`` becomes a guide to the digits."""
        value, low, high = LOGIT.mean(np.array([self.estimate, self.ci_low, self.ci_high])).tolist()
        return replace(self, estimate=value, std_error=min(value - low, high - value) / 2, ci_low=low, ci_high=high)


@dataclass(frozen=True)
class Contrast:
    """The fit at ``end`` less that at ``start``, with the partners held ``at`` values. Levels are indices.

    ``beyond`` says that one end is a combination further out than any fitted row.
    """

    start: float
    end: float
    at: tuple[tuple[Quantity, float], ...]
    value: Estimate
    beyond: bool = False


@dataclass(frozen=True)
class Effect:
    """What the model says about one quantity.

    Attributes
    ----------
    move : ``step`` adds ``end`` anywhere, ``factor`` multiplies by it, and ``between`` goes from value to value
    unshown : how many more contrasts there would be
    overall, interaction : the tests that all its terms, or those it shares, are zero; None where that means nothing
    turn : where a curve peaks (+1) or dips (-1) inside the data
    """

    quantity: Quantity
    move: str
    contrasts: tuple[Contrast, ...]
    unshown: int
    overall: JointTest | None
    interaction: JointTest | None
    turn: tuple[float, int] | None


def estimates_of(table: Mapping[str, Any]) -> list[Estimate]:
    """The rows of a table of estimates."""
    columns = (np.asarray(table[name], dtype=np.float64).tolist() for name in Estimate.__dataclass_fields__)
    return [Estimate(*row) for row in zip(*columns, strict=True)]


def effect_of(result: Result, quantity: Quantity, quantities: Mapping[Node, Quantity], per: float | None) -> Effect:
    """A quantity's contrasts, at a few values of whatever it interacts with."""
    move, pairs = _moves(result, quantity, per)
    partners = [quantities[node] for node in quantity.partners]
    grids = _partner_values(result, partners, len(pairs))
    # The domain of a differenced fit holds changes, so it has no values at which to read a curve.
    if result.fit.spec.difference and (quantity.shape == "curve" or any(p.shape != "factor" for p in partners)):
        pairs = []
    if quantity.shape == "factor" and len(pairs) > MOST_CONTRASTS:
        pairs = []
    cases = list(islice(((at, pair) for pair in pairs for at in product(*grids)), MOST_CONTRASTS))
    contrasts = []
    if cases:
        held = list(zip(partners, np.array([at for at, _ in cases]).T, strict=True))
        start, end = (
            rows_at(result.fit.design, [(quantity, values), *held]) for values in np.array([p for _, p in cases]).T
        )
        values = _estimated(result, end - start)
        beyond = np.zeros(len(cases), dtype=bool)
        if partners and move == "between" and not result.fit.spec.difference:
            beyond = _beyond(result, [quantity, *partners], start) | _beyond(result, [quantity, *partners], end)
        contrasts = [
            Contrast(*pair, tuple(zip(partners, at, strict=True)), value, far)
            for (at, pair), value, far in zip(cases, values, beyond.tolist(), strict=True)
        ]
    shared = [plan for plan in quantity.plans if any(plan in partner.plans for partner in partners)]
    undetermined = quantity.node in result.fit.design.certain or any(math.isnan(c.value.estimate) for c in contrasts)
    crossing = all(first for plan in shared for _, first in plan.factors)
    return Effect(
        quantity,
        move,
        tuple(contrasts),
        len(pairs) * math.prod(map(len, grids)) - len(cases),
        None if undetermined else _overall_test(result, quantity),
        _terms_test(result, shared) if shared and crossing else None,
        _turn(result, quantity) if quantity.shape == "curve" and contrasts and not partners else None,
    )


def _beyond(result: Result, quantities: Sequence[Quantity], rows: Floats) -> Mask:
    """Which rows are further out than any fitted one, whatever the other predictors' values."""
    variables = {variable for quantity in quantities for variable in quantity.variables}
    plans = (plan for plan in result.fit.design.plan.terms if variables.issuperset(plan.term))
    return beyond_the_data(result, rows, [column for plan in plans for column in plan.columns])


def _overall_test(result: Result, quantity: Quantity) -> JointTest | None:
    """The test that the fit does not depend on a quantity at all."""
    if all(dict(plan.factors).get(quantity.node, 1) for plan in quantity.plans):
        return _terms_test(result, quantity.plans)
    if quantity.partners:
        return None
    # Without an intercept each level has a column, and the question is whether those are equal.
    return _tested(result, np.diff(_unit_rows(result, quantity.plans), axis=0))


def _moves(result: Result, quantity: Quantity, per: float | None) -> tuple[str, list[tuple[float, float]]]:
    spread, differenced = quantity.spread, result.fit.spec.difference
    if spread is None:
        return "between", [(0, level) for level in range(1, len(result.fit.design.levels[quantity.node]))]
    if differenced:
        return (
            ("factor", [(1, 1.1)])
            if quantity.shape == "log"
            else ("step", [(0, per or default_step(result, quantity))])
        )
    if per is None and quantity.two_valued:
        return "between", [(spread.low, spread.high)]
    if quantity.shape == "line":
        return "step", [(0, per or default_step(result, quantity))]
    if per is None and quantity.shape == "log":
        return "factor", [(1, natural_factor(spread))]
    values = round_values(spread)
    if per is None:
        return "between", list(pairwise(values[:: 2 if quantity.partners and len(values) > 4 else 1]))
    starts = [value for value in three_values(spread) if value + per <= spread.high]
    if not starts:
        raise OptionError(f"A step of {per:g} takes {label(quantity.node)} beyond the data. Give a smaller one.")
    return "between", [(start, start + per) for start in starts]


def _partner_values(result: Result, partners: Sequence[Quantity], pairs: int) -> list[Sequence[float]]:
    grids: list[Sequence[float]] = [
        range(len(result.fit.design.levels[p.node])) if p.spread is None else three_values(p.spread) for p in partners
    ]
    for at in reversed(range(len(partners))):
        if pairs * math.prod(map(len, grids)) > MOST_CONTRASTS and partners[at].spread is not None and at:
            grids[at] = [grids[at][len(grids[at]) // 2]]
    return grids


def _estimated(result: Result, rows: Floats) -> list[Estimate]:
    defined = np.asarray(np.isfinite(rows).all(axis=1))
    combined = result.estimates.combine(np.where(defined[:, None], rows, 0.0))
    values, errors = (np.where(defined, part, np.nan) for part in (combined.values, combined.errors))
    if result.fit.exact:
        # With no scatter to round by, a difference of zero would show as its rounding error.
        values[np.abs(values) < 1e-11 * outcome_spread(result.fit)] = 0
    return estimates_of(Combined(values, errors, combined.df).table(result.fit.spec.level))


def _unit_rows(result: Result, plans: Sequence[TermPlan]) -> Floats:
    """The combinations that pick out these terms' finite coefficients."""
    kept = result.fit.kept
    columns = np.array([column for plan in plans for column in plan.columns if kept[column]], dtype=np.intp)
    return np.asarray(columns[:, None] == np.arange(len(kept)), dtype=np.float64)


def _terms_test(result: Result, plans: Sequence[TermPlan]) -> JointTest | None:
    return _tested(result, _unit_rows(result, plans))


def _tested(result: Result, rows: Floats) -> JointTest | None:
    if not len(rows):
        return None
    test = result.estimates.test(rows, reduced=True)
    return None if math.isnan(test.p_value) else test


def _turn(result: Result, quantity: Quantity) -> tuple[float, int] | None:
    """A peak or dip counts only if it clearly differs from the fit at both ends of the data."""
    assert quantity.spread is not None
    grid = np.linspace(quantity.spread.low, quantity.spread.high, 401)
    rows = rows_at(result.fit.design, [(quantity, grid)])
    if not np.isfinite(rows).all():
        return None
    curve = (rows - rows[0]) @ np.nan_to_num(result.estimates.coefficients.values)
    for sign in (1, -1):
        at = int(np.argmax(sign * curve))
        if 0 < at < len(grid) - 1 and all(rise.clear for rise in _estimated(result, rows[at] - rows[[0, -1]])):
            return float(grid[at]), sign
    return None
