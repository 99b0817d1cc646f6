"""Numbers as people write them: thousands marks, currency and percent signs, accounting negatives."""

import re
from collections.abc import Iterable
from typing import NamedTuple

LONGEST = 400
OTHER_MARK = {".": ",", ",": "."}

_SAME = str.maketrans("\u00a0\u202f\u2009−–－’．，％٫", "   ---'.,%.")
_UNIT = (
    r"%|[A-Z]{0,2}\$|[€£¥￥₹₩₽₺₪₫฿₦₱₴]|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD|BRL|SEK|NOK|DKK|PLN|CZK"
    r"|kr\.?|zł|Kč|Fr\.|Rs\.?"
)
_WRITTEN = re.compile(
    rf"(?P<lead>[-+(]?) ?(?:(?P<before>{_UNIT}) *(?P<inner>[-+(]?))?"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*[\d.,])?)(?:(?:[eE]|[dD](?=[-+]))(?P<power>[-+]?\d+))?"
    rf"(?P<early>\)?) ?(?P<after>{_UNIT})?(?P<trail>[-)]?)"
)
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
_INFINITE = re.compile(r"([-+]?)(?:inf|infinity|∞)", re.IGNORECASE | re.ASCII)
_CENSORED = re.compile(r"(?:[<>]=?|[≤≥]) ?(?:[-+.,]?\d.*|LO[DQ]|LLOQ|DL)|ND|n\.d\.|BDL|BLQ|BQL|LO[DQ]")
# Statistical offices put a flag after a figure that is provisional or estimated. k, M and bn would multiply it.
_FLAGGED = re.compile(
    r"(.*[0-9%]) ?([*†‡⁰¹²³⁴-⁹]{1,3}|\([a-zA-Z]{1,3}\)|\[[a-zA-Z\d]{1,3}\]|(?!(?i:k|m|mn|bn)$)[a-zA-Z]{1,3})"
)
_DOTTED_DATE = re.compile(r"\d\d?\. ?\d\d?\. ?(?:\d\d){1,2}(?:,? .*)?")


def digits_pattern(decimal: str) -> str:
    """The pattern of a number's digits and marks. Both Python and polars can run it."""
    groups = [rf"[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in (OTHER_MARK[decimal], " ", "'")]
    if decimal == ",":
        return rf"(?:(?:\d+|{'|'.join(groups)})(?:,\d*)?|,\d+)"
    lakhs = r"[1-9]\d?(?:,\d\d)+,\d{3}"
    return rf"(?:(?:\d+|{'|'.join(groups)}|{lakhs})(?:\.\d*)?|\.\d+)"


_DIGITS = {decimal: re.compile(digits_pattern(decimal)) for decimal in OTHER_MARK}
_TO_PLAIN = {mark: str.maketrans(mark, ".", other + " '") for mark, other in OTHER_MARK.items()}


class WrittenNumber(NamedTuple):
    """A number's parts, before its decimal mark is known."""

    sign: str
    digits: str
    power: str
    unit: str
    # A minus after a whole number may be a grade's (2-) as well as a ledger's.
    like_grade: bool = False

    def value(self, decimal: str) -> float | None:
        """The number under this decimal mark, if it is one."""
        if self.digits == "inf":
            return float(self.sign + self.digits)
        if not _DIGITS[decimal].fullmatch(self.digits):
            return None
        return float(f"{self.sign}{self.digits.translate(_TO_PLAIN[decimal])}e{self.power}")

    def last_place(self, decimal: str) -> float:
        """What one unit of the last digit is worth.

        >>> written_number("12.50").last_place("."), written_number("1.5e-9").last_place(".")
        (0.01, 1e-10)
        """
        return float(f"1e{int(self.power) - len(self.digits.partition(decimal)[2])}")

    @property
    def marks(self) -> str:
        """The decimal marks under which this is a number."""
        return "".join(mark for mark in OTHER_MARK if self.digits == "inf" or _DIGITS[mark].fullmatch(self.digits))


def written_number(cell: str) -> WrittenNumber | None:
    """Split a stripped cell that has the outline of a number.

    >>> written_number("($1,200.50)").value("."), written_number("1.200,5 €").value(",")
    (-1200.5, 1200.5)
    """
    text = cell if cell.isascii() else cell.translate(_SAME)
    if len(text) > LONGEST or not (match := _WRITTEN.fullmatch(text)):
        infinite = _INFINITE.fullmatch(text)
        return WrittenNumber(infinite[1], "inf", "0", "") if infinite else None
    lead, before, inner, digits, power, early, after, trail = match.groups("")
    sign = _SIGNS.get(lead + inner + early + trail)
    if sign is None or (before and after):
        return None
    return WrittenNumber(sign, digits, power or "0", before or after, trail == "-" and digits.isdecimal())


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number under either decimal mark."""
    return (written := written_number(cell)) is not None and bool(written.marks)


def without_flag(cell: str, attached: bool = True) -> str | None:
    """The figure of a stripped cell that is a figure and a flag, whose letters may be ``attached`` to it.

    >>> without_flag("592 p"), without_flag("12.5*"), without_flag("1.2k"), without_flag("592")
    ('592', '12.5', None, None)
    """
    match = _FLAGGED.fullmatch(cell) if len(cell) <= LONGEST else None
    if not match or (cell[match.end(1)].isalpha() and not attached):
        return None
    return match[1] if is_number(match[1]) and not is_number(cell) else None


def is_censored(cell: str) -> bool:
    """Whether a stripped cell gives a limit in place of a value, as ``<0.05`` does."""
    return _CENSORED.fullmatch(cell) is not None


def shown_marks(columns: Iterable[Iterable[str]]) -> frozenset[str]:
    """The decimal marks that columns of numbers show beyond doubt.

    Where they show none and dates have dots, both are given: most who write 05.01.2024 write 2.301 for 2301.
    """
    shown: set[str] = set()
    dotted_dates = False
    for column in columns:
        cells = [cell for cell in map(str.strip, column) if "." in cell[1:] or "," in cell]
        numbers = [number for number in map(written_number, cells[:30]) if number is not None]
        marks = {own for number in numbers if (own := number.marks) in number.digits}
        if 2 * len(numbers) > len(cells[:30]) and "" not in marks:
            shown |= marks & OTHER_MARK.keys()
        dotted_dates |= bool(cells) and all(map(_DOTTED_DATE.fullmatch, cells[:3]))
    return frozenset(OTHER_MARK if dotted_dates and not shown else shown)
