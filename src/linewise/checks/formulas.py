"""Other formulas to try as remedies, those that are simplest to read first."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations, islice

import numpy as np

from linewise.checks.assumptions.independence import cluster_options
from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Remedy, flags
from linewise.checks.patterns.groups import Grouping
from linewise.checks.patterns.shapes import Shape, bendable_variables, has_middle
from linewise.checks.patterns.tails import logged_residuals
from linewise.checks.thresholds import HARMFUL_SHARE, HINT, LEAST_DF, LOG_RANGE, MANY_GROUPS, SPLINE_ROWS, YEARS
from linewise.core.dates import date_text
from linewise.core.numbers import exact
from linewise.data.cells.numerals import is_number
from linewise.data.chunk import Labels
from linewise.formula.parser import parse_variable
from linewise.formula.syntax import Call, Name, Node, Text, bare, columns_in, label
from linewise.formula.terms import Formula
from linewise.inference.diagnostics.sample import MOST_REFITTED
from linewise.inference.result import Result

# Bounds the work: the predictors in which a curve in the fit as a whole is sought, or that are logged together.
_MOST_GUESSES = 3


def as_remedy(formula: Formula, *steps: Detail) -> Remedy:
    """A formula as a remedy."""
    return Remedy({"formula": str(formula)}, steps)


def adjusted(diagnosis: Diagnosis, name: str, as_factor: bool = True, crossed: Sequence[Node] = ()) -> Remedy:
    """The formula with an unused column, and with a slope in each of its levels for the ``crossed``."""
    formula, column = diagnosis.design.formula, diagnosis.sample.chunk.columns[name]
    is_coded = as_factor and isinstance(column, np.ndarray) and has_middle(column[np.isfinite(column)])
    # Numbers among words, as in 1, 2 and 3+, are categories only if the formula says so.
    is_mixed = isinstance(column, Labels) and any(map(is_number, column.levels))
    added = Call("factor", Name(name)) if is_coded or is_mixed else Name(name)
    terms = (*formula.terms, (added,), *((variable, added) for variable in crossed))
    return as_remedy(replace(formula, terms=terms), Detail("adjust", (name,)), *flags(interaction=crossed))


def within_groups(diagnosis: Diagnosis, unit: Grouping) -> Iterator[Remedy]:
    """The groups as absorbed effects, if every slope still has an estimate then."""
    formula = replace(diagnosis.design.formula, absorbed=(*diagnosis.design.formula.absorbed, unit.columns))
    options = {"formula": str(formula), **cluster_options(diagnosis, unit.columns[0])}
    within = None if unit.used or not formula.terms else diagnosis.refit(options)
    if within is not None and within.fit.rank == diagnosis.result.fit.rank:
        yield Remedy(options, (Detail("within", unit.columns),))


def all_interactions(diagnosis: Diagnosis) -> Iterator[Remedy]:
    """The formula with all interactions of two of its variables, and then of three, where it lacks some."""
    formula = diagnosis.design.formula
    for order, kind in ((2, "pairs"), (3, "triples")):
        present = set(map(frozenset, formula.terms))
        if added := [term for term in combinations(formula.variables, order) if frozenset(term) not in present]:
            formula = replace(formula, terms=(*formula.terms, *added))
            yield as_remedy(formula, Detail(kind))


def other_shapes(diagnosis: Diagnosis) -> Iterator[Remedy]:
    """Formulas that may follow the missed shapes."""
    formula, shapes = diagnosis.design.formula, [curve.shape for curve in diagnosis.patterns.curves]
    bent = list(dict.fromkeys(shape.variables[0] for shape in shapes if shape.kind == "curve"))
    crossed = [shape.variables for shape in shapes if shape.kind == "interaction"]
    lacks_intercept = any(shape.kind == "intercept" for shape in shapes)
    base = replace(formula, terms=(*formula.terms, *crossed), intercept=formula.intercept or lacks_intercept)
    of_factors = all(variable in diagnosis.design.levels for pair in crossed for variable in pair)
    added = list(flags(intercept=lacks_intercept, **{"association" if of_factors else "interaction": crossed}))
    if diagnosis.traits.compares_methods:
        # Two measurements of one thing must stay on one scale.
        yield from (remedy for remedy in logged_outcomes(diagnosis) if remedy.steps[0].kind == "log_both")
        return
    if (factor := diagnosis.dependence.factor) is not None and not lacks_intercept:
        yield from (adjusted(diagnosis, factor.columns[0], crossed=along) for along in ([], bent))
    if not diagnosis.spec.difference:
        yield from (_stepped(diagnosis, base, shape, added) for shape in shapes if shape.kind == "step")
    yield from _own_means(diagnosis, base, bent, added) if bent and _are_three_codes(diagnosis, bent) else ()
    # Where the spread grows with the curve, the logarithm of the outcome may mend both.
    tail = diagnosis.patterns.tail
    mends_both = diagnosis.spread.p_value < HINT or (tail is not None and tail.cause == "outcome")
    yield from logged_outcomes(diagnosis) if mends_both else ()
    # Lines that fan out look like one curve in the fit as a whole.
    may_fan = shapes[0].kind == "fit" and len(formula.variables) == len(diagnosis.design.predictors) == 2
    yield from all_interactions(diagnosis) if may_fan else ()
    if bent:
        yield from _broken_line(diagnosis, base, bent, added)
        yield from bends(diagnosis, base, bent, added)
    elif added:
        yield as_remedy(base, *added)
    yield from logged_outcomes(diagnosis)
    yield from _flexible(diagnosis, base, bent, added) if bent else ()
    if bent and len(formula.variables) == len(formula.terms) == 2 and any(shape.kind == "fit" for shape in shapes):
        # Curves that differ between groups look like one curve in the fit as a whole.
        both = replace(base, terms=(*base.terms, tuple(formula.variables)))
        yield from _flexible(diagnosis, both, bent, [*added, Detail("interaction")])
    others = [variable for variable in bendable_variables(diagnosis.sample) if variable not in bent]
    if any(shape.kind == "fit" for shape in shapes):
        guesses = others[:_MOST_GUESSES]
        yield from (remedy for variable in guesses for remedy in bends(diagnosis, base, [*bent, variable], added))
        yield from islice(all_interactions(diagnosis), 1)


def _stepped(diagnosis: Diagnosis, base: Formula, step: Shape, added: list[Detail]) -> Remedy:
    """The formula with a yes/no term for the rows from a step on."""
    variable, place = step.variables[0], exact(step.place)
    if isinstance(variable, Name) and diagnosis.design.info[variable.name].kind == "date":
        place = str(Text(date_text(step.place)))
    term = (parse_variable(f"I({bare(variable)} >= {place})"),)
    return as_remedy(replace(base, terms=(*base.terms, term)), Detail("step", (label(variable),)), *added)


def bends(diagnosis: Diagnosis, base: Formula, bent: list[Node], added: list[Detail]) -> Iterator[Remedy]:
    """Curves of one more coefficient at most: a logarithm, the next power, a reciprocal."""
    names, logs, free = tuple(map(label, bent)), _logarithms(diagnosis, bent), _free_of_units(diagnosis, base)
    if len(logs) == len(bent):
        yield as_remedy(_substituted(diagnosis, free, logs), Detail("log", names), *added)
    powers = base
    for variable in bent:
        kin = _kin(base, variable)
        text = f"({variable.inner})" if isinstance(variable, Call) and variable.function == "I" else str(variable)
        absent = [power for degree in (2, 3) if (power := parse_variable(f"I({text}^{degree})")) not in kin]
        if isinstance(variable, Call) and variable.function in ("sin", "cos"):
            angle = variable.inner if isinstance(variable.inner, Name) else f"({variable.inner})"
            waves = (parse_variable(f"{wave}({len(kin) // 2 + 1} * {angle})") for wave in ("sin", "cos"))
            powers = replace(powers, terms=(*powers.terms, *((wave,) for wave in waves)))
        elif variable in kin and absent:
            sided = ((absent[0], step) for step in _cutoffs(diagnosis, variable))
            powers = replace(powers, terms=(*powers.terms, (absent[0],), *sided))
    if powers != base:
        yield as_remedy(powers, Detail("bend", names), *added)
    if len(logs) == len(bent) == 1:
        inverse = {bent[0]: parse_variable(f"I(1/{bent[0]})")}
        yield as_remedy(_substituted(diagnosis, free, inverse), Detail("reciprocal", names), *added)


def _cutoffs(diagnosis: Diagnosis, variable: Node) -> list[Node]:
    """A variable's own steps, on each side of which it has another slope."""
    formula = diagnosis.design.formula
    crossed = {other for term in formula.terms if variable in term for other in term}
    return [other for other in _kin(formula, variable) if other in crossed and diagnosis.is_step(other)]


def _broken_line(diagnosis: Diagnosis, base: Formula, bent: list[Node], added: list[Detail]) -> Iterator[Remedy]:
    """``bend(x)``, if by Schwarz's criterion it describes the data better than the smooth curves do."""
    variable = bent[0]
    if _kin(base, variable) != [variable]:
        return
    formula = replace(base, terms=(*base.terms, (Call("bend", variable),)))
    remedy = as_remedy(formula, Detail("break", (label(variable),)), *added)
    broken = diagnosis.refit(remedy.options)
    if broken is None or broken.fit.df_residual < LEAST_DF or any(notice.assumption for notice in broken.fit.notices):
        return
    smooth = (*bends(diagnosis, base, bent, added), *islice(_flexible(diagnosis, base, bent, added), 1))
    rivals = (diagnosis.refit(other.options) for other in smooth)
    if all(_schwarz(broken) < _schwarz(rival) for rival in rivals if rival is not None):
        yield remedy


def _schwarz(result: Result) -> float:
    fit = result.fit
    return fit.n * math.log(max(fit.dispersion * fit.df_residual, 1e-300)) + fit.parameters * math.log(fit.n)


def _own_means(diagnosis: Diagnosis, base: Formula, bent: list[Node], added: list[Detail]) -> Iterator[Remedy]:
    """A mean for each value, where the numbers are codes for categories."""
    labels = (g for g in diagnosis.structure.groupings if g.is_label and g.size <= MOST_REFITTED)
    codes = {str(Name(grouping.columns[0])): grouping for grouping in labels}
    for variable in bent:
        grouping = codes.get(str(variable))
        if grouping is None or not (grouping.size < MANY_GROUPS or grouping.by_design):
            return
        # Means that rise or fall all the way belong to a quantity, such as a standard's concentration.
        steps = np.diff(grouping.means(diagnosis.sample.y))
        is_unit = grouping is diagnosis.structure.timeline.unit
        if not (steps.min() < 0 < steps.max() or _are_three_codes(diagnosis, bent) or is_unit):
            return
    factors: dict[Node, Node] = {variable: Call("factor", variable) for variable in bent}
    yield as_remedy(_substituted(diagnosis, base, factors), Detail("factor", tuple(map(label, bent))), *added)


def _are_three_codes(diagnosis: Diagnosis, bent: list[Node]) -> bool:
    """Beside other predictors, 1, 2 and 3 are likelier three diets than three doses, and any curve fits them."""
    return len(diagnosis.design.predictors) > 1 and all({*diagnosis.sample.values(v)} == {1, 2, 3} for v in bent)


def _flexible(diagnosis: Diagnosis, base: Formula, bent: list[Node], added: list[Detail]) -> Iterator[Remedy]:
    """Splines, with no more freedom than the rows and values bear; and a mean for each value."""
    names, sample, means = tuple(map(label, bent)), diagnosis.sample, list(_own_means(diagnosis, base, bent, added))
    values = min(len(set(sample.values(variable).tolist())) for variable in bent)
    if any(_cutoffs(diagnosis, variable) for variable in bent):
        # A spline is not zero at the cutoff, so the step's coefficient would no longer be the jump.
        return
    sizes = [df for df, rows in SPLINE_ROWS.items() if sample.count >= rows * len(bent) and df < values - 1]
    # A spline through a few codes is harder to read than their means, and saves next to nothing.
    for df in () if means and values < MANY_GROUPS else sizes:
        splines: dict[Node, Node] = {variable: Call("ns", variable, (("df", float(df)),)) for variable in bent}
        yield as_remedy(_substituted(diagnosis, base, splines), Detail("spline", names), *added)
    yield from means


def logged_outcomes(diagnosis: Diagnosis) -> Iterator[Remedy]:
    """The formula with the logarithm of the outcome, and of a few predictors too; the better fit first."""
    formula, outcome = diagnosis.design.formula, diagnosis.outcome
    if not diagnosis.traits.is_linear or formula.offsets or not _can_log(diagnosis, outcome):
        return
    # Over a narrow range the logarithm is nearly a line.
    if not diagnosis.spec.difference and diagnosis.sample.y.max() < LOG_RANGE * diagnosis.sample.y.min():
        return
    logged = replace(_free_of_units(diagnosis, formula), outcome=Call("log", outcome))
    remedies = [as_remedy(logged, Detail("log_outcome", (label(outcome),)))]
    logs = _logarithms(diagnosis, list(formula.variables))
    if 0 < len(logs) <= _MOST_GUESSES and not formula.instrumented:
        remedies.append(as_remedy(_substituted(diagnosis, logged, logs), Detail("log_both")))
    if not diagnosis.spec.difference:
        whole = diagnosis.whole
        variances = [e @ e / fit.df for fit, e in logged_residuals(whole, np.log(diagnosis.sample.y[whole.keep]))]
        remedies = remedies[::-1] if variances[-1] < (1 - HARMFUL_SHARE) * variances[0] else remedies
    yield from remedies


def _can_log(diagnosis: Diagnosis, variable: Node) -> bool:
    """Whether it is a plain column of positive numbers, other than a time or the number of a panel's unit."""
    design, timeline = diagnosis.design, diagnosis.structure.timeline
    if not isinstance(variable, Name) or variable.name in (timeline.column, timeline.unit and timeline.unit.name):
        return False
    values = design.evaluator(diagnosis.sample.chunk).floats(variable)
    is_year = YEARS[0] <= values.min() and values.max() <= YEARS[1]
    return design.info[variable.name].kind == "number" and values.min() > 0 and has_middle(values) and not is_year


def _kin(formula: Formula, variable: Node) -> list[Node]:
    """The formula's variables that are made from the same columns."""
    return [other for other in formula.variables if columns_in(other) == columns_in(variable)]


def _logarithms(diagnosis: Diagnosis, variables: list[Node]) -> dict[Node, Node]:
    """The logarithm of each that is a positive column, and stands in the formula only as it is."""
    formula = diagnosis.design.formula
    # A random slope varies about its fixed one, which must therefore stay.
    varying = {v for part in formula.random for term in part.terms for v in term}
    plain = (v for v in variables if _kin(formula, v) == [v] and v not in varying)
    return {v: Call("log", v) for v in plain if _can_log(diagnosis, v)}


def _substituted(diagnosis: Diagnosis, formula: Formula, replacements: Mapping[Node, Node]) -> Formula:
    """The formula with each new variable in the place of all that were made from its columns, but for their steps."""
    new = {old: value for v, value in replacements.items() for old in _kin(formula, v) if not diagnosis.is_step(old)}
    terms = (tuple(dict.fromkeys(new.get(v, v) for v in term)) for term in formula.terms)
    return replace(formula, terms=tuple(dict.fromkeys(terms)))


def _free_of_units(diagnosis: Diagnosis, formula: Formula) -> Formula:
    """With an intercept, unless the columns add up to one. Through zero, a logarithm would depend on units."""
    has_own = diagnosis.whole.beside(np.ones((1, len(diagnosis.sample)))) is diagnosis.whole
    return formula if has_own else replace(formula, intercept=True)
