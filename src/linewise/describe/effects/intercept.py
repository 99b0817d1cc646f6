"""Where the intercept lies, and whether the data reach that far."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.advice import Change
from linewise.describe.effects.covariates import Quantity, rows_at
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.formula.syntax import Call, Node
from linewise.inference.geometry import column_moments, origin_is_beyond_the_data
from linewise.inference.result import Result


@dataclass(frozen=True)
class Intercept:
    """The intercept, and the value of each quantity at which it is the fit.

    Attributes
    ----------
    at : NaN where no single value makes the quantity's terms vanish, as for an orthogonal polynomial
    outside : the quantities whose value there is beyond their range
    remote : whether the values, taken together, are further out than any fitted row
    centring : the same model with an intercept inside the data, where there is one
    estimable : whether it would be the same whichever aliased column were left out
    """

    value: Estimate
    at: tuple[tuple[Quantity, float], ...]
    outside: tuple[Quantity, ...]
    remote: bool
    centring: Change | None
    estimable: bool


def intercept_of(result: Result, quantities: Mapping[Node, Quantity]) -> Intercept:
    """The intercept of a model that has one."""
    at = tuple(_origin(result, list(quantities.values())).items())
    # A computed quantity whose range was not saved is judged by leverage alone.
    ranged = ((q, value) for q, value in at if q.column or str(q.node) in result.domain.computed)
    outside = tuple(q for q, value in ranged if not _is_inside(q, value))
    remote = origin_is_beyond_the_data(result)
    moved = outside or tuple(q for q, _ in at if remote and q.spread is not None and not q.zero_one)
    value = estimates_of({name: values[:1] for name, values in result.coefficients.items()})[0]
    kept = result.fit.kept
    estimable = kept.all() or not math.isnan(result.estimates.combine(np.eye(1, len(kept))).values[0])
    return Intercept(value, at, outside, remote, _centring(result, moved), bool(estimable))


def _origin(result: Result, quantities: list[Quantity]) -> dict[Quantity, float]:
    """Values at which the design's row is the intercept's alone."""
    at = {q: 0.0 if q.spread is None else _vanishing(result, q) for q in quantities}
    if result.fit.spec.difference or not at:
        return at
    least = 1e-7 * np.hypot(*column_moments(result.fit))

    def unsettled(values: Mapping[Quantity, float]) -> list[Quantity]:
        row = rows_at(result.fit.design, [(q, np.array([value])) for q, value in values.items()])[0]
        stays = ~(np.abs(row) <= least)
        return [q for q in quantities if any(stays[plan.columns].any() for plan in q.plans)]

    for q in quantities:
        # Where a partner's zero removes its terms, any value will do.
        is_free = q.partners and q.variables != (q.node,) and not _is_inside(q, at[q])
        if is_free and q.spread is not None and q not in unsettled(at | {q: q.spread.mean}):
            at[q] = q.spread.mean
    return at if any(map(math.isnan, at.values())) else at | dict.fromkeys(unsettled(at), math.nan)


def _is_inside(quantity: Quantity, value: float) -> bool:
    return quantity.spread is None or quantity.spread.low <= value <= quantity.spread.high


def _vanishing(result: Result, quantity: Quantity) -> float:
    spread, design = quantity.spread, result.fit.design
    assert spread is not None
    if quantity.variables == (quantity.node,):
        return 0.0
    candidates = np.array([0.0, 1.0, spread.mean, spread.low, spread.high])
    columns = [column for plan in quantity.plans for column in plan.columns]
    values = rows_at(design, [(quantity, candidates)], rest=1.0)[:, columns]
    sizes = np.abs(values).max(axis=1)
    zeros = candidates[sizes <= 1e-9 * np.fmax(sizes[-2], sizes[-1])]
    if len(zeros):
        # Terms that vanish along a stretch, as before a bend, do so inside the data too.
        return float(zeros[np.argmax((spread.low <= zeros) & (zeros <= spread.high))])
    if quantity.shape == "curve" or len(quantity.variables) > 1:
        return np.nan
    low, high = values[-2:, int(np.abs(values[-2:]).max(axis=0).argmax())]
    share = low / (low - high) if low != high else np.nan
    with np.errstate(all="ignore"):
        if quantity.shape == "log":
            return float(spread.low * np.float64(spread.high / spread.low) ** share)
    return float(f"{spread.low + share * (spread.high - spread.low):.12g}")


def _centring(result: Result, quantities: tuple[Quantity, ...]) -> Change | None:
    formula = result.fit.design.formula
    moved = {variable for quantity in quantities for variable in quantity.variables}
    present = {frozenset(term) for term in (*formula.terms, ())}
    # Centring changes the model itself where a product lacks its lower terms.
    same_model = all(frozenset(term) - {v} in present for term in formula.terms for v in moved.intersection(term))
    plain = all(q.shape != "curve" and len(q.variables) == 1 for q in quantities)
    if not (moved and same_model and plain):
        return None
    terms, instrumented = (
        tuple(tuple(Call("center", v) if v in moved else v for v in term) for term in some)
        for some in (formula.terms, formula.instrumented)
    )
    return Change(
        "get an intercept inside the data", {"formula": str(replace(formula, terms=terms, instrumented=instrumented))}
    )
