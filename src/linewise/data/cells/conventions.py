"""Settle a column's decimal mark, or what the parts of its dates or times are, from the column as a whole."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from linewise.core.advice import Notice
from linewise.core.read_options import DATE_ORDERS, ReadOptions
from linewise.data.cells.dates import CENTURY_TURN, WrittenDate, written_date
from linewise.data.cells.numerals import OTHER_MARK, WrittenNumber, written_number
from linewise.data.cells.problems import (
    DATE_WAYS,
    DECIMAL_WAYS,
    TIME_WAYS,
    CellProblem,
    as_real,
    doubtful_mark,
    doubtful_order,
    quoted,
)
from linewise.data.cells.readings import Dates, Numbers, Times
from linewise.data.cells.times import written_time

# Evidence from this many cells is enough. Every cell is still held to the convention that it gives.
ENOUGH = 300


@dataclass(frozen=True)
class Dialect:
    """How the table around a column writes its numbers.

    ``marks`` are the decimal marks seen in it. A ``typed`` table, such as a frame, could have stored numbers as such.
    """

    marks: frozenset[str] = frozenset()
    separator: str | None = None
    typed: bool = False

    @property
    def decimal(self) -> str:
        """A point is a decimal point unless the file shows decimal commas."""
        return "," if self.marks == {","} else "."

    def settles_marks(self, options: ReadOptions) -> bool:
        """Whether the table or an option says what the comma in 1,234 is."""
        return options.decimal is not None or len(self.marks) == 1

    @property
    def doubts_points(self) -> bool:
        """Whether the table looks as if its points could mark thousands."""
        return self.marks != {"."} and bool(self.marks or self.separator == ";")


def number_reading(name: str, cells: Sequence[str], options: ReadOptions, dialect: Dialect) -> Numbers:
    """The reading of a column whose distinct, stripped cells are mostly numbers."""
    votes: Counter[str] = Counter()
    units: Counter[str] = Counter()
    doubtful: tuple[str, WrittenNumber] | None = None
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
    decimal = options.decimal or (votes.most_common(1)[0][0] if votes else dialect.decimal)
    if doubtful and (not options.decimal or (options.inherits_decimal and OTHER_MARK[decimal] in doubtful[1].digits)):
        cell, written = doubtful
        if not (votes or dialect.settles_marks(options)):
            decimal = options.usual.get("decimal") or _likely_mark(cell, written, cells, dialect)
        grouped = OTHER_MARK[decimal] in written.digits
        if dialect.marks - {decimal} or (not votes and (grouped or decimal == "," or dialect.separator == ";")):
            text = f"In {name}, {quoted(cell)} was read as {written.value(decimal):.15g}, and the others alike."
            discreet = f"The numbers in {name} were read with {quoted(decimal)} as their decimal mark."
            notices.append(Notice(text, (DECIMAL_WAYS[OTHER_MARK[decimal]],), assumption=not votes, discreet=discreet))
    return Numbers(
        options,
        notices=tuple(notices),
        decimal=decimal,
        unit=unit,
        trailing_minus=any(cell.endswith("-") and len(cell) > 3 for cell in cells),
        guessed=not (votes or doubtful or dialect.settles_marks(options)),
    )


def _likely_mark(cell: str, written: WrittenNumber, cells: Sequence[str], dialect: Dialect) -> str:
    """The decimal mark of a column in which every mark stands before exactly three digits. Raises where in doubt."""
    if "," in written.digits:
        is_clear = not dialect.marks and (dialect.separator == "," or written.unit in ("$", "£"))
    else:
        is_clear = not (dialect.doubts_points or written.unit == "€" or _counts_past_a_thousand(cells))
    if not is_clear:
        raise doubtful_mark(cell)
    return "."


def _counts_past_a_thousand(cells: Sequence[str]) -> bool:
    """Whether whole numbers below 1,000 stand among the numbers with points, as in 961, 994, 1.030.

    Whoever writes three decimals would have written 994.000. Small whole numbers alone show nothing: 1, 1.414, 2.
    """
    digits = [written.digits for cell in cells if (written := written_number(cell))]
    lengths = Counter(len(text) for text in digits if text.isdecimal())
    is_padded = any("." in text and text.endswith("0") for text in digits)
    return max(lengths, default=0) <= 3 and (lengths[3] > 1 or (is_padded and lengths[2] + lengths[3] > 0))


def time_reading(name: str, cells: Sequence[str], options: ReadOptions) -> Times:
    """The reading of a column whose distinct, stripped cells are mostly times."""
    times = {cell: written for cell in cells if (written := written_time(cell))}
    short = [cell for cell, written in times.items() if written.short]
    parts, notices = options.times, [in_hours(name)]
    if short and parts is None:
        # Beside 1:02:10, a time such as 59:30 has lost its hours as likely as its seconds.
        parts = options.usual.get("times", "hm" if len(short) == len(times) else None)
        if parts is not None:
            text = f"In {name}, {quoted(short[0])} was read as {times[short[0]].hours(parts):.4g} hours."
            other, meaning = ("ms", "hours and minutes") if parts == "hm" else ("hm", "minutes and seconds")
            discreet = f"In {name}, times of two parts were read as {meaning}."
            notices.append(Notice(text, (TIME_WAYS[other],), assumption=True, discreet=discreet))
    return Times(options, notices=tuple(notices), parts=parts)


def in_hours(name: str) -> Notice:
    """The notice that states the unit of durations and times of day."""
    return Notice(f"The times in {name} were read as numbers of hours.", assumption=True)


def date_reading(name: str, cells: Sequence[str], options: ReadOptions) -> Dates:
    """The reading of a column whose distinct, stripped cells are mostly dates."""
    dates = {cell: written for cell in cells if (written := written_date(cell))}
    unsettled = {cell: written for cell, written in dates.items() if written.order is None}
    notices = []
    if any(written.short_year for written in dates.values()):
        years = f"{1900 + CENTURY_TURN} to {1999 + CENTURY_TURN}"
        notices.append(Notice(f"The two-digit years in {name} were read as lying in {years}.", assumption=True))
    _refuse_half_converted(dates, options)
    if options.dates or not unsettled:
        return Dates(options, notices=tuple(notices), order=options.dates)
    first, *rivals = _possible_orders(list(unsettled.values()))
    disputed = (cell for cell, date in unsettled.items() if len(set(map(date.value, (first, *rivals)))) > 1)
    doubtful = next(disputed, None)
    if doubtful is None and first == "mdy":
        _require_month_first_between_dots(unsettled)
    if doubtful is not None:
        orders = [first, *rivals]
        if options.usual.get("dates") in orders:
            first = options.usual["dates"]
        # Nobody puts the month first between dots.
        elif rivals != ["mdy"] or not all(written.dotted for written in unsettled.values()):
            raise doubtful_order(doubtful, orders)
        part = {"d": "day", "m": "month", "y": "year"}[first[0]]
        text = f"The dates in {name}, such as {quoted(doubtful)}, were read with the {part} first."
        ways = tuple(DATE_WAYS[order] for order in orders if order != first)
        discreet = f"The dates in {name} were read with the {part} first."
        notices.append(Notice(text, ways, assumption=True, discreet=discreet))
    return Dates(options, notices=tuple(notices), order=None if "mdy" in rivals and not doubtful else first)


def _refuse_half_converted(dates: Mapping[str, WrittenDate], options: ReadOptions) -> None:
    """A spreadsheet that expects the other order swaps day and month where it can, and leaves the rest as text."""
    converted = {cell: date for cell, date in dates.items() if date.order is not None}
    left = [date for date in dates.values() if date.order is None]
    if min(len(converted), len(left)) < 3 or any(int(date.parts[2]) > 12 for date in converted.values()):
        return
    if any(max(map(int, date.parts[:2])) <= 12 for date in left) or any(cell in options.keep for cell in converted):
        return
    if not _swap_brings_them_together(list(converted.values()), left):
        return
    for cell, date in converted.items():
        if int(date.parts[1]) != int(date.parts[2]):
            reason = (
                "and only days up to the 12th are written so. A spreadsheet has probably swapped their day and month, "
                "and left the later days as text. Import the dates again in their own order."
            )
            raise CellProblem(cell, reason, [as_real(options, cell, purpose="take them as they stand")])


def _swap_brings_them_together(converted: Sequence[WrittenDate], left: Sequence[WrittenDate]) -> bool:
    """Whether most dates lie within a month of the others once they are swapped, and no fewer than as they stand."""
    days = [day for date in left for order in ("dmy", "mdy") if (day := date.value(order)) is not None]
    low, high = min(days, default=0) - 31, max(days, default=0) + 31
    swapped = [date._replace(parts=(date.parts[0], date.parts[2], date.parts[1])) for date in converted]
    before, after = (sum(low <= (date.value("ymd") or 0) <= high for date in own) for own in (converted, swapped))
    return after >= max(before, len(converted) / 2)


def _require_month_first_between_dots(dates: Mapping[str, WrittenDate]) -> None:
    """Dates with slashes that have the month first do not show that those with dots have."""
    dotted = {cell: date for cell, date in dates.items() if date.dotted}
    if all(date.value("dmy") is not None for date in dotted.values()):
        for cell, date in dotted.items():
            if date.value("dmy") != date.value("mdy"):
                reason = "which has dots, as dates with the day first do, among dates with the month first."
                raise CellProblem(cell, f"{reason} Write them all in one form.", [DATE_WAYS["mdy"]])


def _possible_orders(dates: list[WrittenDate]) -> list[str]:
    """The orders under which the most dates exist."""
    days = {order: [day for date in dates if (day := date.value(order)) is not None] for order in DATE_ORDERS}
    most = max(map(len, days.values()))
    orders = [order for order in DATE_ORDERS if len(days[order]) == most]
    spans = {order: max(days[order], default=0) - min(days[order], default=0) for order in orders}
    # 14/01/24 can always be read year first too. That is a rival only if it draws the dates together.
    if "ymd" in orders[1:] and spans["ymd"] >= min(spans[order] for order in orders[:-1]):
        orders.remove("ymd")
    return orders
