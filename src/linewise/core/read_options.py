"""The options that say how to read a table."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from linewise.core.errors import OptionError
from linewise.core.escaping import split_pair
from linewise.core.names import folded
from linewise.core.options import (
    at_least,
    checked,
    choice,
    one_of,
    option,
    options_of,
    plain_value,
    several,
    text,
    whole_number,
)

# These only steer the work, and change no result.
STEERING = ("chunk_rows", "scheduler")
# These say where a table lies in its file and how the file is written, and so mean nothing for a frame.
FOR_FILES = ("sheet", "separator", "encoding", "header_row", "hidden_rows", "percent_cells")
# In a dict of cell values by column, this key stands for every column.
EVERY_COLUMN = "*"
DATE_ORDERS = ("dmy", "mdy", "ymd")
LAST_HEADER_ROW = 10_000

_MARKS = {".": ".", "point": ".", "dot": ".", ",": ",", "comma": ","}
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";", "pipe": "|"}


@dataclass(frozen=True)
class CellValues:
    """The cells that ``missing`` or ``keep`` names, as stripped text.

    Iterating gives those that hold in every column, and those of ``column`` where that is set.
    """

    by_column: Mapping[str, tuple[str, ...]] = field(default_factory=dict, hash=False)
    column: str | None = None

    def __iter__(self) -> Iterator[str]:
        yield from self.by_column.get(EVERY_COLUMN, ())
        if self.column is not None:
            yield from self.by_column.get(self.column, ())

    def __contains__(self, cell: object) -> bool:
        return bool(self.by_column) and cell in tuple(self)

    def __len__(self) -> int:
        return sum(1 for _ in self) if self.by_column else 0

    @property
    def columns(self) -> list[str]:
        """The columns that are named, as they were typed."""
        return [name for name in self.by_column if name != EVERY_COLUMN]

    def keyword(self) -> list[str] | dict[str, list[str]]:
        """The option's value as it is typed: a list, or a dict where a column is named."""
        lists = {name: list(cells) for name, cells in self.by_column.items()}
        return lists if self.columns else lists.get(EVERY_COLUMN, [])

    def joined(self, other: "CellValues") -> "CellValues":
        """The cells of both."""
        names = {**self.by_column, **other.by_column}
        both = {name: (*self.by_column.get(name, ()), *other.by_column.get(name, ())) for name in names}
        return replace(self, by_column={name: tuple(dict.fromkeys(cells)) for name, cells in both.items()})

    def adding(self, *cells: str) -> "CellValues":
        """With more cells for ``column``, or for every column where none is set."""
        return self.joined(CellValues({EVERY_COLUMN if self.column is None else self.column: cells}))

    def for_column(self, name: str, columns: Sequence[str]) -> "CellValues":
        """As they hold for one of a table's columns, whose name may have been typed in another letter case."""
        if not self.by_column:
            return CellValues({}, name)
        loose = [typed for typed in self.columns if typed not in columns and folded(typed) == folded(name)]
        others = {typed: cells for typed, cells in self.by_column.items() if typed not in loose}
        own = [cell for typed in loose for cell in self.by_column[typed]]
        return CellValues(others, name).adding(*own) if own else CellValues(others, name)


def _cell_values(name: str, value: Any) -> CellValues:
    if isinstance(value, CellValues):
        return value
    given = value if isinstance(value, Mapping) else {EVERY_COLUMN: value}
    texts = {str(column): tuple(str(cell).strip() for cell in several(cells)) for column, cells in given.items()}
    return CellValues({column: cells for column, cells in texts.items() if cells})


def cells_from_words(words: Sequence[str]) -> dict[str, list[str]]:
    """Read ``VALUE`` and ``COLUMN=VALUE``, as a command line gives them.

    >>> cells_from_words(["-999", "pain=99", "<=5"])
    {'*': ['-999', '<=5'], 'pain': ['99']}
    """
    cells: dict[str, list[str]] = {}
    for word in words:
        column, cell = split_pair(word) or ("", word)
        if not column.strip("<>! "):
            column, cell = EVERY_COLUMN, word
        cells.setdefault(column.strip(), []).append(cell)
    return cells


@dataclass(frozen=True)
class ReadOptions:
    """What settles an ambiguous file."""

    sheet: str | int | None = option(
        lambda _, value: plain_value(value), "text", "NAME", "The sheet, data set or table, by name or number."
    )
    separator: str | None = option(text, "text", "CHAR", "What separates fields: , ; | tab or space.")
    decimal: str | None = option(text, "text", "CHAR", "The decimal mark: . or ,")
    dates: str | None = option(text, "text", "ORDER", "The order of a date's parts: dmy, mdy or ymd.")
    times: str | None = one_of(("hm", "ms"), "PARTS", "What 8:30 is: hours and minutes (hm), or minutes and seconds.")
    flags: str | None = one_of(("drop",), "drop", "Read a figure with a flag, such as 592 p, as the figure.")
    encoding: str | None = option(text, "text", "NAME", "The text encoding, such as cp1250.")
    header_row: int | None = option(at_least(0), "whole", "N", "The line that holds the column names; 0 if none does.")
    hidden_rows: str | None = one_of(("keep", "skip"), "WHAT", "A sheet's hidden rows: keep or skip.")
    percent_cells: str = one_of(
        ("shown", "stored"), "HOW", "A sheet's cell shown as 12%: shown (12) or stored (0.12).", "shown"
    )
    missing: CellValues = option(
        _cell_values, "cells", "[COLUMN=]VALUE", "A cell value that means missing.", CellValues()
    )
    keep: CellValues = option(
        _cell_values, "cells", "[COLUMN=]VALUE", "A cell value that is real, though it looks like a code.", CellValues()
    )
    chunk_rows: int | None = option(at_least(1), "whole", "N", "Rows to read at a time.")
    scheduler: str | None = option(text, "text", "ADDRESS", "Spread the files over this Dask cluster.")

    # The rest are no options, and are set for new rows. `usual` is what the fitted data showed of decimal, dates and
    # times, and decides only what the new cells leave open. `known_levels`, by folded name, stay as they stand.
    usual: Mapping[str, str] = field(default_factory=dict, hash=False)
    known_levels: Mapping[str, frozenset[str]] = field(default_factory=dict, hash=False)
    seeks_codes: bool = True
    # Whether `decimal` was given for the fitted data, and not for these rows.
    inherits_decimal: bool = False
    keeps_empty_rows: bool = False

    @property
    def named_columns(self) -> list[str]:
        """The columns that ``missing`` and ``keep`` name, as they were typed."""
        return [*self.missing.columns, *self.keep.columns]

    def keywords(self) -> dict[str, Any]:
        """Every option as a plain value, which :func:`make_read_options` reads back."""
        plain = {name: getattr(self, name) for name in READ_OPTIONS}
        return {**plain, "missing": self.missing.keyword(), "keep": self.keep.keyword()}

    def for_column(self, name: str, columns: Sequence[str]) -> "ReadOptions":
        """The options as they hold for one of a table's columns. Advice made from them changes only that column."""
        missing, keep = self.missing.for_column(name, columns), self.keep.for_column(name, columns)
        # Quicker than dataclasses.replace, which shows in a small fit.
        fields: dict[str, Any] = {**vars(self), "missing": missing, "keep": keep}
        return ReadOptions(**fields)


READ_OPTIONS = options_of(ReadOptions)


def make_read_options(options: Mapping[str, Any]) -> ReadOptions:
    """Check the keywords that say how to read a table."""
    return ReadOptions(**checked(options, READ_OPTIONS))


def normalised(options: ReadOptions) -> ReadOptions:
    """The options with each mark as its character. Refuses those that no table could be read with."""
    decimal, dates, separator = options.decimal, options.dates, options.separator
    if decimal is not None and (decimal := _MARKS.get(decimal.lower())) is None:
        raise OptionError(f'decimal must be "." or ","; got {options.decimal!r}.')
    if separator is not None:
        separator = _SEPARATORS.get(separator.lower(), separator)
        if len(separator) != 1 or not separator.isascii() or separator.isalnum() or separator in '"\r\n\0':
            raise OptionError(f"separator must be one mark such as , ; or |, or tab or space; got {separator!r}.")
    if options.encoding is not None:
        try:
            "a".encode(options.encoding)
        except (LookupError, ValueError):
            raise OptionError(
                f"There is no encoding {options.encoding!r}. Give one such as utf-8, cp1250, cp1251 or gbk."
            ) from None
    if options.header_row is not None:
        whole_number("header_row", options.header_row, 0, LAST_HEADER_ROW)
    for column in (EVERY_COLUMN, *options.named_columns) if options.keep.by_column else ():
        own = options.for_column(column, ())
        if both := set(own.missing) & set(own.keep):
            raise OptionError(f"{min(both)!r} is in both missing and keep. Leave it out of one.")
    dates = None if dates is None else choice("dates", dates, DATE_ORDERS)
    return replace(options, decimal=decimal, dates=dates, separator=separator)
