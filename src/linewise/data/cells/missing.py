"""The usual spellings of a missing value."""

import re
from collections.abc import Sequence

from linewise.core.advice import Change, Notice
from linewise.core.read_options import ReadOptions
from linewise.core.words import listed
from linewise.data.cells.problems import quoted

# Missing even among words, and only in these letter cases: Na is sodium, and Nan a name.
AMONG_WORDS = frozenset(
    {"NA", "na", "N/A", "n/a", "N/a", "n.a.", "N.A.", "<NA>", "NaN", "nan", "NaT"}
    | {"NULL", "null", "(null)", "(NULL)", "[NULL]", "[null]", "<null>", "<NULL>", "\\N", "\\\\N"}
    | {"#N/A", "#NV", "#DIV/0!", "#VALUE!", "#NUM!", "#NULL!", "#REF!", "#NAME?"}
    | {".", "?", "-", "--", "–", "—"}
)
# "None" and "nil" are absent on purpose: among numbers they may mean zero.
_AMONG_NUMBERS = frozenset({mark.casefold() for mark in AMONG_WORDS} | {"", "-nan", "+nan", "missing", "n.a"})
# Marks with no figure, which may carry a flag as in ": c", and Stata's .a to .z. Not + or <, which say how much.
_MARKS = re.compile(r"[-–—.…*:?/_†‡·•]{1,6}(?: [a-z]{1,3})?|\.[a-z]")
# So plainly missing that reading them so is no assumption.
OBVIOUS = frozenset({"", "na", "nan"})


def is_missing_value(cell: str, options: ReadOptions) -> bool:
    """Whether a stripped cell in a column of numbers or dates means that there is none."""
    return cell in options.missing or (is_missing_mark(cell) and cell not in options.keep)


def is_missing_mark(cell: str) -> bool:
    """Whether a stripped cell is one of the usual marks for a missing number."""
    # Nearly all cells are figures, and no mark has a digit there.
    if cell[1:2].isdigit() or cell[:1].isdigit():
        return False
    return cell.casefold() in _AMONG_NUMBERS or _MARKS.fullmatch(cell) is not None


def read_as_missing(name: str, marks: Sequence[str], *ways: Change) -> Notice:
    """The notice that these cells of a column were taken for missing."""
    verb = "was" if len(marks) == 1 else "were"
    return Notice(f"In {name}, {listed(map(quoted, marks))} {verb} read as missing.", ways, assumption=True)
