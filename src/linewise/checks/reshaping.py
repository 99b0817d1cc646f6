"""Other formulas to try as remedies."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from linewise.checks.case import Case
from linewise.checks.shapes import bendable_variables
from linewise.core.advice import Change
from linewise.core.words import listed
from linewise.design.arithmetic import column_count
from linewise.formula.parser import parse_variable
from linewise.formula.syntax import Call, Name, Node, columns_in, label
from linewise.formula.terms import Formula

# A predictor with no more values than this, such as a dose, can have a mean for each.
FEW_VALUES = 6
# A curve in the fit as a whole is sought in each predictor, if there are no more than this.
MOST_GUESSES = 3


def adjusted_for(case: Case, name: str, crossed: Sequence[Node] = ()) -> Change:
    """The formula with an unused column as a factor, and a slope in each of its levels for the ``crossed``."""
    formula, is_text = case.fit.design.formula, not isinstance(case.sample.chunk.columns[name], np.ndarray)
    factor = Name(name) if is_text else Call("factor", Name(name))
    terms = (*formula.terms, (factor,), *((variable, factor) for variable in dict.fromkeys(crossed)))
    purpose = f"adjust for {name}{' and let the slopes differ' * bool(crossed)}"
    return Change(purpose, {"formula": str(replace(formula, terms=terms))})


def other_shapes(case: Case) -> Iterator[Change]:
    """Other formulas, those that are simplest to read first."""
    formula, curves = case.fit.design.formula, case.curves
    bent = list(dict.fromkeys(curve.shape.variables[0] for curve in curves if curve.shape.kind == "curve"))
    crossed = [curve.shape.variables for curve in curves if curve.shape.kind == "interaction"]
    lacks_intercept = any(curve.shape.kind == "intercept" for curve in curves)
    base = replace(formula, terms=(*formula.terms, *crossed), intercept=formula.intercept or lacks_intercept)
    added = ["add an intercept"] * lacks_intercept + ["let the slopes differ"] * bool(crossed)
    logged = list(logged_outcomes(case))
    # Where the spread grows with the curve, the logarithm of the outcome may mend both.
    both = case.spread.p_value < 0.01 or case.skewed
    yield from logged if both else ()
    if not bent and base != formula:
        yield Change(listed(added), {"formula": str(base)})
    yield from _besides(added, _bends(case, base, bent) if bent else ())
    yield from () if both else logged
    for df in (4, 8) if bent else ():
        splines: dict[Node, Node] = {v: Call("ns", v, (("df", float(df)),)) for v in bent}
        purpose = f"fit a smooth curve in {listed(map(label, bent))}"
        yield from _besides(added, [Change(purpose, {"formula": str(_substituted(base, splines))})])
    if any(curve.shape.kind == "fit" for curve in curves):
        yield from _besides(added, _guesses(case, base, bent))


def _besides(added: list[str], changes: Iterable[Change]) -> Iterator[Change]:
    """The changes, with purposes that also name what else their formulas have gained."""
    return (replace(change, purpose=listed([change.purpose, *added])) for change in changes)


def _bends(case: Case, base: Formula, bent: list[Node]) -> Iterator[Change]:
    names, logs = listed(map(label, bent)), _logarithms(case, bent)
    if len(logs) == len(bent):
        yield Change(f"use the logarithm of {names}", {"formula": str(_substituted(base, logs))})
    yield Change(f"let the fit bend along {names}", {"formula": str(_with_next_powers(base, bent))})
    if len(logs) == len(bent) == 1:
        inverse = parse_variable(f"I(1/{bent[0]})")
        yield Change(f"use the reciprocal of {names}", {"formula": str(_substituted(base, {bent[0]: inverse}))})
    few = all(isinstance(v, Name) and len(set(case.sample.values(v).tolist())) <= FEW_VALUES for v in bent)
    if few and case.fit.df_residual > 2 * FEW_VALUES * len(bent):
        factors: dict[Node, Node] = {v: Call("factor", v) for v in bent}
        yield Change(f"give each value of {names} its own mean", {"formula": str(_substituted(base, factors))})


def _guesses(case: Case, base: Formula, bent: list[Node]) -> Iterator[Change]:
    """A curve in the fit names no predictor, and may be a bend in any, an interaction, or both."""
    others = [variable for variable in bendable_variables(case.sample) if variable not in bent]
    choices = [[*bent, variable] for variable in others] if len(others) <= MOST_GUESSES else []
    for choice in choices:
        yield from _bends(case, base, choice)
    if len(base.terms) == 2 and all(len(term) == 1 for term in base.terms):
        crossed = replace(base, terms=(*base.terms, base.terms[0] + base.terms[1]))
        yield Change("let the slopes differ", {"formula": str(crossed)})
        for choice in choices:
            yield from _besides(["let the slopes differ"], _bends(case, crossed, choice))


def logged_outcomes(case: Case) -> Iterator[Change]:
    """The formula with the logarithm of the outcome, and then of a few predictors too, where they are positive."""
    formula = case.fit.design.formula
    if (
        case.fit.family
        or formula.offsets
        or not isinstance(formula.outcome, Name)
        or not _can_log(case, formula.outcome)
    ):
        return
    logged = replace(formula, outcome=Call("log", formula.outcome))
    yield Change(f"model the logarithm of {label(formula.outcome)}", {"formula": str(logged)})
    logs = _logarithms(case, [v for v in formula.variables if v not in case.fit.design.levels])
    if 0 < len(logs) <= 3:
        yield Change("take logarithms on both sides", {"formula": str(_substituted(logged, logs))})


def _can_log(case: Case, column: Name) -> bool:
    design = case.fit.design
    values = design.evaluator(case.sample.chunk).floats(column)
    varied = ((values > values.min()) & (values < values.max())).any()
    return design.info[column.name].kind == "number" and bool(values.min() > 0 and varied)


def _kin(formula: Formula, variable: Node) -> list[Node]:
    """The formula's variables that are made from the same columns."""
    return [other for other in formula.variables if columns_in(other) == columns_in(variable)]


def _logarithms(case: Case, variables: list[Node]) -> dict[Node, Node]:
    """The logarithm of each that is a positive column, and stands in the formula only as it is."""
    plain = [v for v in variables if isinstance(v, Name) and _kin(case.fit.design.formula, v) == [v]]
    return {column: Call("log", column) for column in plain if _can_log(case, column)}


def _substituted(formula: Formula, replacements: Mapping[Node, Node]) -> Formula:
    """The formula with each new variable in the place of all that were made from its columns."""
    new = {other: value for variable, value in replacements.items() for other in _kin(formula, variable)}
    terms = (tuple(dict.fromkeys(new.get(v, v) for v in term)) for term in formula.terms)
    return replace(formula, terms=tuple(dict.fromkeys(terms)))


def _with_next_powers(formula: Formula, variables: list[Node]) -> Formula:
    for variable in variables:
        kin = _kin(formula, variable)
        degree = sum(map(column_count, kin)) + 1
        if variable in kin:
            formula = replace(formula, terms=(*formula.terms, (parse_variable(f"I({variable}^{degree})"),)))
        else:
            formula = _substituted(formula, {variable: Call("poly", variable, (("degree", float(degree)),))})
    return formula
