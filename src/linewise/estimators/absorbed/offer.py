"""Offer to absorb a factor of very many levels."""

from dataclasses import replace

from linewise.core.advice import Change, Notice
from linewise.core.spec import FitSpec
from linewise.design.design import Design
from linewise.design.levels import factor_inner
from linewise.formula.syntax import Name, Node
from linewise.formula.terms import Formula, bends_in

# From this many levels on, a factor's coefficients swamp the table.
MANY_LEVELS = 40
_FAMILIES = ("gaussian", "poisson", "quasipoisson")


def absorbing_ways(spec: FitSpec, formula: Formula, factor: Node) -> tuple[Change, ...]:
    """The formula with this factor behind the bar, if it stands alone beside other terms in a model that allows it."""
    column = factor_inner(factor)
    terms = tuple(term for term in formula.terms if factor not in term)
    allowed = spec.family in _FAMILIES and spec.method == "ols" and not (spec.difference or spec.select or spec.impute)
    allowed = allowed and not (formula.random or bends_in(*formula.variables))
    alone = (factor,) in formula.terms and 0 < len(terms) == len(formula.terms) - 1
    if not (allowed and alone and isinstance(column, Name)) or (factor,) in formula.instrumented:
        return ()
    absorbed = replace(formula, terms=terms, intercept=True, absorbed=(*formula.absorbed, (column.name,)))
    return (Change(f"absorb {column.name}, with the same slopes", {"formula": str(absorbed)}),)


def absorbing_notices(spec: FitSpec, design: Design) -> list[Notice]:
    """The offer for the factor with most levels, if those are very many."""
    factor = max(design.levels, key=lambda factor: len(design.levels[factor]), default=None)
    if factor is None or len(design.levels[factor]) < MANY_LEVELS:
        return []
    ways = absorbing_ways(spec, design.formula, factor)
    text = f"{factor_inner(factor)} has {len(design.levels[factor]):,} levels, whose coefficients fill the table."
    return [Notice(text, ways)] if ways else []
