"""Read the conditions of ``where`` against a table's header."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from operator import or_

from linewise.core.errors import FormulaError, LinewiseError, OptionError
from linewise.core.names import find_columns, folded
from linewise.core.spec import FitSpec
from linewise.core.words import listed
from linewise.data.cells.numerals import is_number
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.source import Source
from linewise.design.matching import rows_among
from linewise.formula.functions import LEARNT
from linewise.formula.hints import with_headers_quoted
from linewise.formula.parser import parse_condition
from linewise.formula.resolving import resolved
from linewise.formula.syntax import Call, Chain, Name, Node, Text, bare, columns_in, is_condition, label, renamed, walk
from linewise.formula.tokens import lag_of
from linewise.formula.words import condition_words

_RANGE = re.compile(r"(<=|>=|!=|<|>) *(\S.*)")
_ONE_COMPARISON = re.compile(r"([^<>=!]+)([<>=!]=|[<>=])(?!.*\w\()([^<>=&|'\"`]+)")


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
    for part in walk(node):
        is_lag = isinstance(part, Name) and part.name not in columns and lag_of(part.name)
        if is_lag or (isinstance(part, Call) and part.function in LEARNT):
            message = f"where looks at one row at a time, and {part} depends on others. Write a number in its place."
            raise FormulaError(message, text=text, position=part.position)
    node = renamed(node, find_columns(columns_in(node), columns, place))
    if not (is_condition(node) or isinstance(node, Name)):
        raise OptionError(f'where needs a condition, such as "age >= 18"; got {text!r}.')
    return node


def with_ranges_as_conditions(spec: FitSpec, source: Source) -> FitSpec:
    """Read ``{"age": ">=18"}`` as a condition, unless the column has that very text among its levels."""
    values, conditions = dict(spec.where), list(spec.conditions)
    for name, given in spec.where.items():
        matches = [_RANGE.fullmatch(value) for value in given if isinstance(value, str)]
        if not (given and len(matches) == len(given) and all(matches)):
            continue
        column = find_columns([name], source.columns, source.name)[name]
        scan = source.scan([column], [column])
        if not scan.reduce(partial(_has_any, column, given, scan.info[column]), or_):
            del values[name]
            conditions += [f"{Name(column)} {m[1]} {m[2] if is_number(m[2]) else Text(m[2])}" for m in matches if m]
    return spec if len(values) == len(spec.where) else replace(spec, where=values, conditions=tuple(conditions))


def _has_any(name: str, values: Sequence[str], info: ColumnInfo, chunk: Chunk) -> bool:
    return bool(rows_among(chunk.columns, name, values, info)[1])


def spec_conditions(spec: FitSpec, columns: Collection[str]) -> list[Node]:
    """The conditions of a specification that has been bound, whose text is canonical."""
    return [resolved(parse_condition(text), columns, saved=True) for text in spec.conditions]


def selection_words(spec: FitSpec, verb: str = "is", name: Callable[[Node], str] = label) -> str:
    """What ``where`` asks of a row; empty if nothing."""
    rules = [f"{name(Name(column))} {verb} {listed(values, 'or')}" for column, values in spec.where.items()]
    if condition := all_of([parse_condition(text) for text in spec.conditions]):
        words = condition_words(condition, verb=verb, name=name)
        is_choice = isinstance(whole := bare(condition), Chain) and whole.operators[0] == "|"
        rules.append(f"({words})" if rules and is_choice else words)
    return listed(rules, most=20)


def all_of(conditions: Sequence[Node]) -> Node | None:
    """The condition that all of these hold. It is evaluated, and never written."""
    if len(conditions) < 2:
        return conditions[0] if conditions else None
    return Chain(tuple(conditions), ("&",) * (len(conditions) - 1))
