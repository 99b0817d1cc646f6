"""Find a column by the name that a user typed."""

import unicodedata
from collections.abc import Iterable, Sequence

from linewise.core.errors import DataError
from linewise.core.words import listed, nearest


def folded(name: str) -> str:
    """A name without the differences that people do not see: letter case, spacing, accent encoding."""
    return " ".join(unicodedata.normalize("NFC", name).casefold().split())


def find_columns(names: Iterable[str], columns: Sequence[str], place: str = "the data") -> dict[str, str]:
    """Map each typed name to its column: the exact one, or else the only one that can be meant."""
    present = set(columns)
    found = {name: name if name in present else _loosely(name, columns, place) for name in names}
    if len(present) < len(columns):
        for column in found.values():
            if columns.count(column) > 1:
                raise DataError(
                    f"{columns.count(column)} columns of {place} are named {column}, so it is unclear "
                    "which is meant. Rename or remove the others."
                )
    return found


def _loosely(name: str, columns: Sequence[str], place: str) -> str:
    target = folded(name)
    matches = list(dict.fromkeys(column for column in columns if folded(column) == target))
    if len(matches) == 1:
        return matches[0]
    if matches:
        raise DataError(f"{name} could mean the column {listed(matches, 'or')}. Type its name exactly.")
    if len(columns) <= 12:
        options = f"Its columns, nearest first, are {listed(nearest(name, columns, 12), most=12)}."
    else:
        options = f"The nearest of its {len(columns):,} columns are {listed(nearest(name, columns, 5))}."
    raise DataError(f"There is no column {name} in {place}. {options if columns else 'It has no columns.'}")
