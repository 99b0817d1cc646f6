"""Read the conditions of ``where`` against a table's header."""

import re
from collections.abc import Callable, Collection, Sequence

from linewise.core.errors import FormulaError, LinewiseError, OptionError
from linewise.core.names import find_columns, folded
from linewise.core.spec import FitSpec
from linewise.core.words import listed
from linewise.formula.functions import LEARNT
from linewise.formula.hints import with_headers_quoted
from linewise.formula.parser import parse_condition
from linewise.formula.resolving import resolved
from linewise.formula.syntax import Call, Chain, Name, Node, Text, columns_in, is_condition, label, renamed, walk
from linewise.formula.tokens import lag_of
from linewise.formula.words import condition_words

_ONE_COMPARISON = re.compile(r"([^<>=!]+)([<>=!]=|[<>=])([^<>=&|'\"`]+)")


def read_condition(text: str, columns: Sequence[str], place: str) -> Node:
    """A condition under the table's own names. A header, or a single level, may go without its quotes."""
    try:
        return _read(text, columns, place)
    except LinewiseError:
        if repaired := with_headers_quoted(text, columns, parse_condition):
            return read_condition(repaired, columns, place)
        match = _ONE_COMPARISON.fullmatch(text)
        if not match or folded(match[1]) not in map(folded, columns):
            raise
        column = find_columns([match[1].strip()], columns, place)[match[1].strip()]
        return Chain((Name(column), Text(match[3].strip())), ("==" if match[2] == "=" else match[2],))


def _read(text: str, columns: Sequence[str], place: str) -> Node:
    node = resolved(parse_condition(text), columns)
    if not columns_in(node):
        find_columns(columns_in(parse_condition(text)), columns, place)
    for part in walk(node):
        is_lag = isinstance(part, Name) and part.name not in columns and lag_of(part.name)
        if is_lag or (isinstance(part, Call) and part.function in LEARNT):
            message = f"where looks at one row at a time, and {part} depends on others. Write a number in its place."
            raise FormulaError(message, text=text, position=part.position)
    node = renamed(node, find_columns(columns_in(node), columns, place))
    if not (is_condition(node) or isinstance(node, Name)):
        raise OptionError(f'where needs a condition, such as "age >= 18"; got {text!r}.')
    return node


def spec_conditions(spec: FitSpec, columns: Collection[str]) -> list[Node]:
    """The conditions of a specification that has been bound, whose text is canonical."""
    return [resolved(parse_condition(text), columns, saved=True) for text in spec.conditions]


def selection_words(spec: FitSpec, verb: str = "is", name: Callable[[Node], str] = label) -> str:
    """What ``where`` asks of a row; empty if nothing."""
    rules = [f"{name(Name(column))} {verb} {listed(values, 'or')}" for column, values in spec.where.items()]
    conditions = [parse_condition(text) for text in spec.conditions]
    if rules and conditions:
        # Among other rules, a choice needs its brackets.
        conditions = [Chain((*conditions,), ("&",) * len(conditions))]
    if condition := all_of(conditions):
        rules.append(condition_words(condition, verb=verb, name=name))
    return listed(rules, most=20)


def all_of(conditions: Sequence[Node]) -> Node | None:
    """The condition that all of these hold. It is evaluated, and never written."""
    if len(conditions) < 2:
        return conditions[0] if conditions else None
    return Chain(tuple(conditions), ("&",) * (len(conditions) - 1))
