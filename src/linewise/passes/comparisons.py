"""Refuse a comparison that cannot have been meant: with a level that no row has, or between unlike things."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import islice
from typing import NamedTuple

from linewise.core.errors import DataError
from linewise.core.words import listed, nearest
from linewise.data.chunk import NUMBER, Chunk, ColumnInfo, Labels
from linewise.data.source import Scan
from linewise.design.conditions import as_number, literals, matched_levels, sides
from linewise.design.matching import period_of, present_levels, rows_among
from linewise.formula.syntax import Chain, Literal, Name, Node, Number, Text, is_comparison, walk
from linewise.formula.tokens import EQUALITIES
from linewise.passes.accounting import some_levels

_MATCHES = (*EQUALITIES, "%in%")
_MOST_LEVELS = 100


class _Seen(NamedTuple):
    """The sought values that occur, some columns' levels (past the most, only some), and the count of rows."""

    found: set[tuple[str, Literal]]
    levels: dict[str, set[str]]
    rows: int

    def merged(self, other: "_Seen") -> "_Seen":
        levels = {name: _some(seen | other.levels[name]) for name, seen in self.levels.items()}
        return _Seen(self.found | other.found, levels, self.rows + other.rows)


def _some(levels: set[str]) -> set[str]:
    return set(islice(levels, _MOST_LEVELS + 1))


def checked_comparisons(
    variables: Sequence[Node], conditions: Sequence[Node], scan: Scan, whole: bool
) -> dict[str, tuple[str, ...]]:
    """All the levels of each column of categories that the ``variables`` match with some.

    One pass if a column of text is matched with levels, which must occur in a ``whole`` table; otherwise none.
    """
    sought: dict[str, list[Literal]] = {}
    for part in (part for part in walk(*variables, *conditions) if isinstance(part, Chain) and is_comparison(part)):
        left, mark, right = sides(part)
        info, values = _info(left, scan.info), literals(right)
        if values is None:
            _require_alike(
                part, mark, info, _info(right, scan.info), isinstance(left, Name) and isinstance(right, Name)
            )
        elif info.kind == "number":
            for value in values:
                as_number(str(left), value, info)
        elif info.kind == "date" and not all(isinstance(value, str) and period_of(value) for value in values):
            raise DataError(
                f'{left} holds dates, and in {part} is compared with none. Write one in quotes, as "2026-03-01".'
            )
        elif info.kind != "date" and mark in _MATCHES and isinstance(left, Name):
            sought.setdefault(left.name, []).extend(values)
    if not (sought and whole):
        return {}
    own = [name for name in matched_levels(*variables) if name in sought]
    found, levels, rows = scan.reduce(partial(_seen, sought, own, scan.info), _Seen.merged)
    for name, value in [(column, item) for column, items in sought.items() for item in items]:
        if (name, value) not in found and value not in (scan.info[name].levels or ()):
            shown = Text(value) if isinstance(value, str) else Number(value)
            hint = listed(nearest(str(value), some_levels(scan, name), 5))
            raise DataError(f"No row has {Name(name)} == {shown}. The nearest values are {hint or 'none'}.")
    # Values that seldom recur are identifiers: new rows will have others, and a saved model must not list them.
    most = min(_MOST_LEVELS, rows // 2)
    return {name: tuple(sorted(seen)) for name, seen in levels.items() if len(seen) <= most}


def _info(node: Node, info: Mapping[str, ColumnInfo]) -> ColumnInfo:
    return info[node.name] if isinstance(node, Name) else NUMBER


def _require_alike(comparison: Node, mark: str, left: ColumnInfo, right: ColumnInfo, are_columns: bool) -> None:
    words = [info.kind == "text" and not info.codes for info in (left, right)]
    if any(words) and not (all(words) and mark in _MATCHES):
        raise DataError(
            f"{comparison} cannot be computed: text can only be the same as other text, or not. Use == or !=."
        )
    if are_columns and (left.kind == "date") != (right.kind == "date"):
        raise DataError(f'{comparison} compares a date with a number. Write a date in quotes, as "2026-03-01".')


def _seen(
    sought: Mapping[str, Sequence[Literal]], own: Sequence[str], info: Mapping[str, ColumnInfo], chunk: Chunk
) -> _Seen:
    found = {(name, value) for name in sought for value in rows_among(chunk.columns, name, sought[name], info[name])[1]}
    levels = {name: _some(present_levels(column)) for name in own if isinstance(column := chunk.columns[name], Labels)}
    return _Seen(found, levels, len(chunk))
