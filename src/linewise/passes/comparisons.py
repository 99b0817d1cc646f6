"""Refuse a comparison that cannot have been meant: with a level that no row has, or between unlike things."""

from collections.abc import Mapping, Sequence
from functools import partial
from operator import or_

from linewise.core.errors import DataError
from linewise.core.words import listed, nearest
from linewise.data.chunk import NUMBER, Chunk, ColumnInfo
from linewise.data.source import Scan
from linewise.design.conditions import as_number, literals, not_comparable, sides
from linewise.design.matching import period_of, rows_among
from linewise.formula.syntax import Chain, Literal, Name, Node, Number, Text, is_comparison, walk
from linewise.formula.tokens import EQUALITIES
from linewise.passes.accounting import some_levels

_MATCHES = (*EQUALITIES, "%in%")


def require_comparable(nodes: Sequence[Node], scan: Scan, whole: bool) -> None:
    """One pass if a column of text is matched with levels, which must occur in a ``whole`` table; otherwise none."""
    sought: dict[str, list[Literal]] = {}
    for part in (part for part in walk(*nodes) if isinstance(part, Chain) and is_comparison(part)):
        left, mark, right = sides(part)
        info, values = _info(left, scan.info), literals(right)
        if values is None:
            _require_alike(part, info, _info(right, scan.info), isinstance(left, Name) and isinstance(right, Name))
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
        return
    found: set[tuple[str, Literal]] = scan.reduce(partial(_found, sought, scan.info), or_)
    for name, value in [(column, item) for column, items in sought.items() for item in items]:
        if (name, value) not in found and value not in (scan.info[name].levels or ()):
            shown = Text(value) if isinstance(value, str) else Number(value)
            hint = listed(nearest(str(value), some_levels(scan, name), 5))
            raise DataError(f"No row has {Name(name)} == {shown}. The nearest values are {hint or 'none'}.")


def _info(node: Node, info: Mapping[str, ColumnInfo]) -> ColumnInfo:
    return info[node.name] if isinstance(node, Name) else NUMBER


def _require_alike(comparison: Node, left: ColumnInfo, right: ColumnInfo, are_columns: bool) -> None:
    words = [info.kind == "text" and not info.codes for info in (left, right)]
    # Beside text or dates, text may name periods, which its rows will show.
    may_be_times = all(is_word or info.kind == "date" for is_word, info in zip(words, (left, right), strict=True))
    if any(words) and not may_be_times:
        raise not_comparable(comparison)
    if are_columns and not any(words) and (left.kind == "date") != (right.kind == "date"):
        raise DataError(f'{comparison} compares a date with a number. Write a date in quotes, as "2026-03-01".')


def _found(
    sought: Mapping[str, Sequence[Literal]], info: Mapping[str, ColumnInfo], chunk: Chunk
) -> set[tuple[str, Literal]]:
    return {(name, value) for name in sought for value in rows_among(chunk.columns, name, sought[name], info[name])[1]}
