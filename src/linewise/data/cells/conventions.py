"""Settle a column's decimal mark, or the order of its dates' parts, from the column as a whole."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from linewise.core.advice import Notice
from linewise.core.read_options import ReadOptions
from linewise.data.cells.dates import CENTURY_TURN, ORDERS, WrittenDate, written_date
from linewise.data.cells.numbers import OTHER_MARK, Written, written_number
from linewise.data.cells.problems import DATE_WAYS, DECIMAL_WAYS, doubtful_mark, doubtful_order, quoted
from linewise.data.cells.readings import Dates, Numbers

# Evidence from this many cells is enough. Every cell is still held to the convention that it gives.
ENOUGH = 300


@dataclass(frozen=True)
class Habits:
    """What the table around a column shows. ``marks`` are the decimal marks seen in it."""

    in_file: bool = False
    marks: frozenset[str] = frozenset()
    separator: str | None = None

    @property
    def decimal(self) -> str:
        """A point is a decimal point unless the file shows decimal commas."""
        return "," if self.marks == {","} else "."

    def settles_marks(self, options: ReadOptions) -> bool:
        """Whether the table or an option says what the comma in 1,234 is."""
        return options.decimal is not None or len(self.marks) == 1


def number_reading(name: str, cells: Sequence[str], options: ReadOptions, habits: Habits) -> Numbers:
    """The reading of a column whose distinct, stripped cells are mostly numbers."""
    votes: Counter[str] = Counter()
    units: Counter[str] = Counter()
    doubtful: tuple[str, Written] | None = None
    for cell in cells:
        if (written := written_number(cell)) and (marks := written.marks):
            units[written.unit] += 1
            if len(marks) == 1:
                votes[marks] += 1
            elif doubtful is None and written.value(".") != written.value(","):
                doubtful = cell, written
        if votes.total() >= ENOUGH:
            break
    # Plain numbers may stand among amounts of money, but a few percentages among them are faults.
    signs = [sign for sign, count in units.most_common() if sign and (sign != "%" or count >= units[""])]
    unit = signs[0] if signs else ""
    notices = []
    if unit:
        meaning = "in percent, so that 12% is 12" if unit == "%" else f"as numbers, without the {unit}"
        notices.append(Notice(f"The values of {name} were read {meaning}."))
    decimal = options.decimal or (votes.most_common(1)[0][0] if votes else habits.decimal)
    if doubtful and not options.decimal:
        cell, written = doubtful
        if not votes:
            decimal = _doubtful_mark(cell, written, habits)
        grouped = OTHER_MARK[decimal] in written.digits
        unusual = habits.marks - {decimal} or (not votes and (grouped or habits.separator == ";"))
        if unusual:
            text = f"In {name}, {quoted(cell)} was read as {written.value(decimal):.15g}, and the others alike."
            notices.append(Notice(text, (DECIMAL_WAYS[OTHER_MARK[decimal]],)))
    ledger = any(cell.endswith("-") and len(cell) > 3 for cell in cells)
    return Numbers(
        options,
        notices=tuple(notices),
        decimal=decimal,
        unit=unit,
        trailing_minus=ledger,
        guessed=not (votes or doubtful or habits.settles_marks(options)),
    )


def _doubtful_mark(cell: str, written: Written, habits: Habits) -> str:
    """The decimal mark of a column in which every mark stands before exactly three digits."""
    if len(habits.marks) == 1:
        return habits.decimal
    if not habits.marks and ("." in written.digits or habits.separator == "," or written.unit in ("$", "£")):
        return "."
    raise doubtful_mark(cell)


def date_reading(name: str, cells: Sequence[str], options: ReadOptions) -> Dates:
    """The reading of a column whose distinct, stripped cells are mostly dates."""
    dates = {cell: written for cell in cells if (written := written_date(cell))}
    unsettled = {cell: written for cell, written in dates.items() if written.order is None}
    notices = []
    if any(written.short_year for written in dates.values()):
        years = f"{1900 + CENTURY_TURN} to {1999 + CENTURY_TURN}"
        notices.append(Notice(f"The two-digit years in {name} were read as lying in {years}."))
    if options.dates or not unsettled:
        return Dates(options, notices=tuple(notices), order=options.dates)
    first, *rivals = _possible_orders(list(unsettled.values()))
    doubtful = next(
        (c for c, written in unsettled.items() if any(written.value(o) != written.value(first) for o in rivals)),
        None,
    )
    if doubtful is not None:
        # Nobody puts the month first between dots.
        if rivals != ["mdy"] or not all(written.dotted for written in unsettled.values()):
            raise doubtful_order(doubtful, [first, *rivals])
        text = f"The dates in {name}, such as {quoted(doubtful)}, were read with the day first."
        notices.append(Notice(text, (DATE_WAYS["mdy"],)))
    return Dates(options, notices=tuple(notices), order=None if "mdy" in rivals and not doubtful else first)


def _possible_orders(dates: list[WrittenDate]) -> list[str]:
    """The orders under which the most dates exist."""
    days = {order: [day for date in dates if (day := date.value(order)) is not None] for order in ORDERS}
    most = max(map(len, days.values()))
    orders = [order for order in ORDERS if len(days[order]) == most]
    spans = {order: max(days[order], default=0) - min(days[order], default=0) for order in orders}
    # 14/01/24 can always be read year first too. That is a rival only if it draws the dates together.
    if "ymd" in orders[1:] and spans["ymd"] >= min(spans[order] for order in orders[:-1]):
        orders.remove("ymd")
    return orders
