"""The option ``where``: values by column, and conditions as text."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from linewise.core.errors import OptionError
from linewise.core.escaping import is_pair, split_pair
from linewise.core.options import several
from linewise.core.words import listed

ValuesByColumn = Mapping[str, tuple[Any, ...]]

_MARKS = ("<", "<=", ">", ">=", "not", "!=")


def where_parts(name: str, value: Any) -> tuple[ValuesByColumn, tuple[str, ...]]:
    """The values that columns must have, and the conditions that rows must meet.

    >>> where_parts("where", ["x > y", {"site": "A", "age": {">=": 18}, "arm": {"not": ["B", 3]}}])
    ({'site': ('A',)}, ('x > y', '`age` >= 18', '!`arm` %in% c("B", 3)'))
    """
    values: dict[str, tuple[Any, ...]] = {}
    conditions: list[str] = []
    for part in value if isinstance(value, list | tuple) else [value]:
        if isinstance(part, str):
            conditions += [part] if part.strip() else []
        elif not isinstance(part, Mapping):
            raise OptionError(
                f'{name} must be a condition such as "age >= 18", or a dict with column names as keys; '
                f"got {type(part).__name__}."
            )
        else:
            for column, item in part.items():
                if isinstance(item, Mapping):
                    conditions += _conditions(name, str(column), item)
                elif str(column) in values:
                    raise OptionError(f"{name} gives values for {column} twice. Give them as one list.")
                else:
                    values[str(column)] = several(item)
    return values, tuple(conditions)


def where_keyword(values: ValuesByColumn, conditions: Sequence[str]) -> Any:
    """The simplest value of ``where`` that has these parts."""
    parts = [*([values] if values or not conditions else []), *conditions]
    return parts[0] if len(parts) == 1 else parts


def where_from_texts(texts: Sequence[str]) -> Any:
    """``where`` from what is typed for it: ``site=A`` gives a value, and anything else is a condition."""
    values: dict[str, tuple[str, ...]] = {}
    conditions = []
    for text in texts:
        if is_pair(text) and (pair := split_pair(text)):
            values[pair[0]] = (*values.get(pair[0], ()), pair[1])
        else:
            conditions.append(text)
    return where_keyword(values, conditions)


def _conditions(name: str, column: str, rules: Mapping[Any, Any]) -> Iterator[str]:
    typed = "`" + column.replace("`", "``") + "`"
    for mark, item in rules.items():
        values = several(item)
        if mark not in _MARKS or None in values or not values or (mark[0] in "<>" and len(values) > 1):
            raise OptionError(
                f"In {name}, a range or an exception has the keys {listed(_MARKS[:-1], 'or')}, each with a value, as "
                f'in {{"age": {{">=": 18}}}}; got {mark!r}: {item!r}.'
            )
        texts = [_literal(value) for value in values]
        if mark[0] in "<>" or len(texts) == 1:
            yield f"{typed} {'!=' if mark == 'not' else mark} {texts[0]}"
        else:
            yield f"!{typed} %in% c({', '.join(texts)})"


def _literal(value: Any) -> str:
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**53
    return repr(value) if is_number else '"' + str(value).replace('"', '""') + '"'
