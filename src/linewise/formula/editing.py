"""Change a formula's terms, and keep its random slopes and instruments in step with them."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

from linewise.formula.syntax import Node, columns_in
from linewise.formula.terms import Formula, Term


def predictor_columns(formula: Formula) -> list[str]:
    """The columns of the terms and offsets."""
    return columns_in(*formula.variables, *formula.offsets)


def used_columns(formula: Formula) -> list[str]:
    """The columns of the right side: also those of groups, their slopes, and instruments."""
    return list(dict.fromkeys([*columns_in(*formula.all_variables, *formula.offsets), *formula.group_columns]))


def without_column(formula: Formula, *columns: str) -> Formula:
    """Without any term, offset, group's slope or instrument that uses one of these columns."""
    is_spared = set(columns).isdisjoint
    rest = _with_each_list(formula, lambda terms: [term for term in terms if is_spared(columns_in(*term))])
    return settled(replace(rest, offsets=tuple(offset for offset in formula.offsets if is_spared(columns_in(offset)))))


def without_any_use(formula: Formula, column: str) -> Formula:
    """As :func:`without_column`, and without the groups that it makes."""
    random = tuple(part for part in formula.random if column not in part.groups)
    absorbed = tuple(grouping for grouping in formula.absorbed if column not in grouping)
    return without_column(replace(formula, random=random, absorbed=absorbed), column)


def substituted(formula: Formula, new: Callable[[Node], Node]) -> Formula:
    """With what ``new`` gives in the place of each variable of a term, a random slope or an instrument."""
    return settled(_with_each_list(formula, lambda terms: [tuple(map(new, term)) for term in terms]))


def with_other_terms(formula: Formula, new: Mapping[Term, Term]) -> Formula:
    """With new terms in the place of some, wherever those are listed."""
    return settled(_with_each_list(formula, lambda terms: [new.get(term, term) for term in terms]))


def _with_each_list(formula: Formula, change: Callable[[Iterable[Term]], Iterable[Term]]) -> Formula:
    """With a change made wherever the formula lists terms."""
    return replace(
        formula,
        terms=tuple(change(formula.terms)),
        random=tuple(replace(part, terms=tuple(change(part.terms))) for part in formula.random),
        instrumented=tuple(change(formula.instrumented)),
        instruments=tuple(change(formula.instruments)),
    )


def settled(formula: Formula) -> Formula:
    """With each term once, main effects first, and without the parts that an edit has left empty."""
    formula = _with_each_list(formula, _distinct)
    confounded, terms = set(map(frozenset, formula.instrumented)), set(map(frozenset, formula.terms))
    instrumented = tuple(term for term in formula.terms if frozenset(term) in confounded)
    instruments = tuple(term for term in formula.instruments if frozenset(term) not in terms)
    if not (instrumented and instruments):
        instrumented = instruments = ()
    random = tuple(dict.fromkeys(part for part in formula.random if part.intercept or part.terms))
    return replace(formula, random=random, instrumented=instrumented, instruments=instruments)


def _distinct(terms: Iterable[Term]) -> list[Term]:
    distinct: dict[frozenset[Node], Term] = {}
    for term in terms:
        distinct.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
    return sorted(distinct.values(), key=len)
