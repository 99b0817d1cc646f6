"""What a click does to the formula. Each edit changes the parsed terms, and leaves all that it does not name."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

from linewise.core.errors import LinewiseError
from linewise.core.spec import FitSpec
from linewise.data.source import Source
from linewise.design.binding import bind
from linewise.design.levels import factor_inner
from linewise.formula.editing import (
    predictor_columns,
    settled,
    substituted,
    used_columns,
    without_any_use,
    without_column,
)
from linewise.formula.parser import parse, parse_variable
from linewise.formula.syntax import Call, Chain, Dot, Name, Node, Text, columns_in, label, walk
from linewise.formula.terms import Formula, Term, expand

# Stands for the outcome while predictors are ticked before it.
NO_OUTCOME = Name("\0")
# The ways in which a click can enter a column, by their titles.
PLAIN, CATEGORIES, BEND, EXPOSURE = "as it is", "as categories", "line that bends", "as exposure"
OUTCOME_FORMS = {PLAIN: "{}", "logarithm": "log({})", "logarithm of 1 more": "log1p({})", "square root": "sqrt({})"}
FORMS = {
    PLAIN: "{}",
    CATEGORIES: "factor({})",
    **OUTCOME_FORMS,
    "centred": "center({})",
    "standardised": "scale({})",
    "quadratic curve": "poly({}, 2)",
    "cubic curve": "poly({}, 3)",
    "smooth curve": "ns({}, 4)",
}


def has_outcome(text: str) -> bool:
    """Whether the formula can be fitted."""
    return not text.lstrip().startswith("~") and bool(text.strip())


def completed(text: str) -> str:
    """The formula with a stand-in for a missing outcome."""
    return text if has_outcome(text) else f"{NO_OUTCOME} {text.strip() or '~ 1'}"


def read_formula(spec: FitSpec, source: Callable[[], Source]) -> Formula:
    """The terms. Only a dot needs the table, so that a column which has gone can still be taken out."""
    text = completed(spec.formula)
    sides = parse(text)
    if has_outcome(spec.formula) and any(isinstance(node, Dot) for node in walk(sides[1])):
        return bind(spec, source()).formula
    return expand(text, *sides)[0]


def written(formula: Formula) -> str:
    """The text that :func:`read_formula` reads back. An empty model keeps its intercept, to stay a model."""
    text = str(formula if formula.terms else replace(formula, intercept=True))
    return text if formula.outcome != NO_OUTCOME else text.removeprefix(f"{NO_OUTCOME} ").removesuffix("~ 1")


def outcome_columns(formula: Formula) -> list[str]:
    """The columns of the outcome."""
    return [] if formula.outcome == NO_OUTCOME else columns_in(formula.outcome)


def with_outcome(formula: Formula, column: str, form: str = PLAIN) -> Formula:
    """With this column as the outcome, and no longer as a predictor."""
    is_new = column not in outcome_columns(formula)
    return replace(without_any_use(formula, column) if is_new else formula, outcome=_entered(column, form))


def with_outcome_level(formula: Formula, column: str, level: str) -> Formula:
    """With the outcome of whether a column has this value."""
    return replace(with_outcome(formula, column), outcome=Chain((Name(column), Text(level)), ("==",)))


def level_of(outcome: Node) -> str | None:
    """The value in an outcome that :func:`with_outcome_level` could have made."""
    match outcome:
        case Chain((Name(), Text(level)), ("==",)):
            return level
    return None


def with_outcome_total(formula: Formula, column: str, other: str, is_total: bool) -> Formula:
    """With the outcome of so many events, beside a column of all the trials or of the other trials."""
    if other == column:
        raise LinewiseError(f"{column} holds the events. Choose another column.")
    rest = Chain((Name(other), Name(column)), ("-",)) if is_total else Name(other)
    return replace(without_any_use(formula, other), outcome=Call("cbind", Name(column), more=(rest,)))


def total_of(outcome: Node) -> tuple[str, str, bool] | None:
    """The arguments of :func:`with_outcome_total` that give this outcome."""
    match outcome:
        case Call("cbind", Name(column), more=(Name(other),)):
            return column, other, False
        case Call("cbind", Name(column), more=(Chain((Name(other), Name(events)), ("-",)),)) if events == column:
            return column, other, True
    return None


def with_column(formula: Formula, column: str) -> Formula:
    """With one more predictor."""
    if column in (*predictor_columns(formula), *outcome_columns(formula)):
        return formula
    # A term cannot be both a predictor and an instrument.
    instruments = tuple(term for term in formula.instruments if term != (Name(column),))
    return settled(replace(formula, terms=(*formula.terms, (Name(column),)), instruments=instruments))


def with_columns(formula: Formula, columns: Iterable[str]) -> Formula:
    """With all of these as predictors, apart from those that have a part in the model already."""
    taken = {*used_columns(formula), *outcome_columns(formula)}
    return settled(replace(formula, terms=(*formula.terms, *((Name(name),) for name in columns if name not in taken))))


def with_form(formula: Formula, column: str, form: str) -> Formula:
    """With a column entered in another way, in its interactions too."""
    if form == EXPOSURE:
        rest = without_column(formula, column)
        return replace(rest, offsets=(*rest.offsets, Call("log", Name(column))))
    if form == BEND:
        line = _with_variable(formula, column, Name(column))
        bend = (Call("bend", Name(column)),)
        instrumented = (*line.instrumented, bend) if (Name(column),) in line.instrumented else line.instrumented
        return settled(replace(line, terms=(*line.terms, bend), instrumented=instrumented))
    return _with_variable(formula, column, _entered(column, form))


def with_baseline(formula: Formula, column: str, level: str) -> Formula:
    """With a column as categories that are compared with this one."""
    return _with_variable(formula, column, Call("factor", Name(column), (("ref", level),)))


def with_interaction(formula: Formula, first: str, second: str) -> Formula:
    """With the product of two terms, each given as :func:`term_text` has it."""
    known = {term_text(term): term for term in [*formula.terms, *((v,) for v in formula.variables)]}
    if first not in known or second not in known:
        raise LinewiseError("One of these is no longer in the model. Choose two of its predictors.")
    one, other = known[first], known[second]
    formula = replace(formula, terms=(*formula.terms, (*one, *other)))
    # A product with an instrumented term is confounded too. Its instruments are the like products.
    for confounded, partner in ((one, other), (other, one)):
        if confounded in formula.instrumented:
            products = () if partner in formula.instrumented else [(*own, *partner) for own in formula.instruments]
            instrumented, instruments = (*formula.instrumented, (*one, *other)), (*formula.instruments, *products)
            return settled(replace(formula, instrumented=instrumented, instruments=instruments))
    return settled(formula)


def without_term(formula: Formula, text: str) -> Formula:
    """Without one term."""
    return settled(replace(formula, terms=tuple(term for term in formula.terms if term_text(term) != text)))


def term_text(term: Term) -> str:
    """A term as it is typed, whatever the order of its variables."""
    return ":".join(sorted(map(str, term)))


def term_title(term: Term) -> str:
    """A term in words: ``dose (logarithm) × arm``."""

    def title(variable: Node) -> str:
        form = form_of(variable)
        if counts := total_of(variable):
            return f"{counts[0]} {'out of' if counts[2] else 'against'} {counts[1]}"
        if form is None:
            return label(variable)
        return columns_in(variable)[0] + ("" if form in (PLAIN, CATEGORIES) else f" ({form})")

    return " × ".join(map(title, term))


def form_of(variable: Node) -> str | None:
    """The title of the form that a variable has; None where no click gives it."""
    inner = factor_inner(variable)
    if inner is not variable:
        return CATEGORIES if isinstance(inner, Name) else None
    name = Name(columns_in(variable)[0])
    if variable == Call("bend", name):
        return BEND
    return next((form for form, template in FORMS.items() if template.format(name) == str(variable)), None)


def _entered(column: str, form: str) -> Node:
    if form not in FORMS:
        raise LinewiseError("The page has no such transform. Reload it.")
    return parse_variable(FORMS[form].format(Name(column)), in_term=True)


def _with_variable(formula: Formula, column: str, new: Node) -> Formula:
    """With ``new`` in place of each variable that is made of this column alone."""
    changed = substituted(formula, lambda variable: new if columns_in(variable) == [column] else variable)
    terms = changed.terms if new in changed.variables else (*changed.terms, (new,))
    offsets = tuple(offset for offset in formula.offsets if columns_in(offset) != [column])
    return settled(replace(changed, terms=terms, offsets=offsets))


def term_outline(term: Term) -> dict[str, str]:
    """A term as a control names it, and as it shows it."""
    return {"text": term_text(term), "title": term_title(term)}


def predictor_outlines(formula: Formula) -> list[dict[str, str | None]]:
    """Each column's form, which is the text of its variables where no click gives it, and its baseline."""
    uses: dict[str, list[Node]] = {}
    for variable in (*formula.variables, *(Call("offset", offset) for offset in formula.offsets)):
        for name in columns_in(variable):
            uses.setdefault(name, []).append(variable)
    found = []
    for name, (first, *others) in uses.items():
        form = EXPOSURE if first == Call("offset", Call("log", Name(name))) else form_of(first)
        if [first, *others] == [Name(name), Call("bend", Name(name))]:
            form = BEND
        elif others or form is None:
            form = " and ".join(map(label, (first, *others)))
        baseline = first.setting("ref") if isinstance(first, Call) and factor_inner(first) is not first else None
        found.append({"name": name, "form": form, "baseline": None if baseline is None else _text(baseline)})
    return found


def _text(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)
