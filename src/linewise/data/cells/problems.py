"""A cell that stops the run, and the ways on from it."""

from collections.abc import Iterable

from linewise.core.advice import Change
from linewise.core.errors import DataError, MixedColumnError
from linewise.core.read_options import ReadOptions
from linewise.core.words import listed


class CellProblem(Exception):
    """What is wrong with a cell, raised where its place is not known. ``reason`` follows the cell's text."""

    def __init__(self, cell: str, reason: str, ways: Iterable[Change] = (), mixed: bool = False) -> None:
        super().__init__(cell, reason)
        self.cell = cell
        self.reason = reason
        self.ways = tuple(ways)
        self.mixed = mixed

    def error(self, column: str, place: str) -> DataError:
        """The error for the user."""
        message = f"In the column {column}, {place} holds {quoted(self.cell)}, {self.reason}"
        if not self.mixed:
            return DataError(message, self.ways)
        name = column if column.replace(".", "_").isidentifier() else f"`{column}`"
        error = MixedColumnError(f"{message} If the column holds categories, write factor({name}).", self.ways)
        error.column, error.finding = column, message
        return error


def quoted(cell: str) -> str:
    """A cell for a message, cut short."""
    text = " ".join(cell.split())
    return f'"{text if len(text) <= 60 else text[:57] + "..."}"'


def as_missing(options: ReadOptions, *cells: str, purpose: str = "") -> Change:
    """The change that adds these cells to the missing values."""
    purpose = purpose or f"treat {listed(map(quoted, cells))} as missing"
    return Change(purpose, {"missing": options.missing.adding(*cells).keyword()})


def as_real(options: ReadOptions, *cells: str, purpose: str = "") -> Change:
    """The change that takes these cells as they stand."""
    return Change(purpose or f"keep {listed(map(quoted, cells))}", {"keep": options.keep.adding(*cells).keyword()})


DECIMAL_WAYS = {
    ".": Change("read decimal points, and commas as thousands marks", {"decimal": "."}),
    ",": Change("read decimal commas, and points as thousands marks", {"decimal": ","}),
}
DATE_WAYS = {
    "dmy": Change("read the day first", {"dates": "dmy"}),
    "mdy": Change("read the month first", {"dates": "mdy"}),
    "ymd": Change("read the year first", {"dates": "ymd"}),
}
TIME_WAYS = {
    "hm": Change("read hours and minutes", {"times": "hm"}),
    "ms": Change("read minutes and seconds", {"times": "ms"}),
}
DROP_FLAGS = Change("read the figures without their flags", {"flags": "drop"})


def doubtful_mark(cell: str) -> CellProblem:
    """The problem of a number such as 1,234 where nothing shows which mark is the decimal one."""
    mark = "comma" if "," in cell else "point"
    reason = f"where the {mark} could be a decimal mark or a thousands mark, and no other value settles which."
    return CellProblem(cell, reason, DECIMAL_WAYS.values())


def doubtful_order(cell: str, orders: Iterable[str]) -> CellProblem:
    """The problem of a date such as 01/02/2024 where nothing shows the order of its parts."""
    reason = "and the column's dates do not settle the order of day, month and year."
    return CellProblem(cell, reason, [DATE_WAYS[order] for order in orders])
