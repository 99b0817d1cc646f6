"""Numbers as people read them. Every printout and sentence formats through here."""

import math
import re

UNDEFINED = "–"
_FOUR_DIGITS = re.compile(r"(?<![\d,.])(\d),(\d{3})(?!,?\d)")


def number(value: float | None, digits: int = 4) -> str:
    """A number to ``digits`` significant digits; whole digits are never rounded away.

    >>> number(10.23313), number(-117773.4), number(0.5), number(1.2e-9)
    ('10.23', '-117,773', '0.5000', '1.200e-09')
    """
    if value is None or math.isnan(value):
        return UNDEFINED
    if value == 0 or math.isinf(value):
        return f"{abs(value) if value == 0 else value:g}"
    scientific = f"{value:.{digits - 1}e}"
    exponent = int(scientific.partition("e")[2])
    return f"{value:,.{max(0, digits - 1 - exponent)}f}" if -5 < exponent < 12 else scientific


def short(value: float | None, digits: int = 4) -> str:
    """As :func:`number`, without trailing zeros: for values from the data, such as a range.

    >>> short(1985), short(0.5), short(25000)
    ('1985', '0.5', '25,000')
    """
    mantissa, mark, exponent = like_years(number(value, digits)).partition("e")
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + mark + exponent


def like_years(text: str) -> str:
    """Formatted values of a column, with no comma in those of four digits, since they may be years."""
    return _FOUR_DIGITS.sub(r"\1\2", text)


def decimal_places(error: float) -> int:
    """How many decimals reach the second significant digit of a positive, finite ``error``."""
    return max(0, 1 - math.floor(math.log10(error)))


def fixed(value: float | None, places: int) -> str:
    """A number with so many decimals, unless that would take more digits than a float has.

    >>> fixed(-1173.46, 1), fixed(-0.001, 2), fixed(3e20, 2)
    ('-1,173.5', '0.00', '3.00e+20')
    """
    if value is None or not abs(value) < 1e15:
        return number(value, 3)
    return f"{value:z,.{places}f}"


def exact(value: float) -> str:
    """The shortest text that reads back as this number: ``2`` for 2.0."""
    is_whole = isinstance(value, int) or (float(value).is_integer() and abs(value) < 1e19)
    return str(int(value)) if is_whole else repr(float(value))


def to_precision(value: float | None, error: float | None, least: int = 1) -> str:
    """A number down to the second significant digit of its ``error``, with at least ``least`` digits.

    Whole digits are never rounded away.

    >>> to_precision(10.23313, 0.6738), to_precision(-173.4, 150), to_precision(9.982, 2.3)
    ('10.23', '-173', '10.0')
    """
    if value is None or error is None or not (math.isfinite(value) and value and 0 < error < math.inf):
        return short(value, 10 if error == 0 else 4)
    # From here up a number is written with an exponent, and has no whole digits to keep.
    place = -decimal_places(error) if abs(value) < 1e12 else math.floor(math.log10(error)) - 1
    # Rounding may carry into the next power of ten, which takes one more digit to reach the same place.
    near = round(value, -place) or value
    digits = math.floor(math.log10(abs(near))) - place + 1
    return number(near, digits) if least < digits < 16 else number(value, min(15, max(least, digits)))


def interval(low: float | None, high: float | None, error: float | None = None, least: int = 1) -> str:
    """An interval as ``[low, high]``, to the precision of ``error`` (by default a quarter of its width).

    >>> interval(3.46e-7, 1.14665392439e34, 3e13, 3)
    '[3.46e-07, 1.147e+34]'
    """
    if low is None or high is None or math.isnan(low) or math.isnan(high):
        return UNDEFINED
    error = (high - low) / 4 if error is None else error
    # Limits that lie hundreds of errors apart, as a vague ratio's do, have no more digits than their distance.
    error = max(error, (high - low) / 100) if error and math.isfinite(high - low) else error
    return f"[{to_precision(low, error, least)}, {to_precision(high, error, least)}]"


def p_value(p: float | None) -> str:
    """A p-value for a table; rounding never carries it across a usual threshold.

    >>> p_value(3e-42), p_value(0.0312), p_value(0.04996)
    ('< 0.001', '0.031', '0.04996')
    """
    if p is None or math.isnan(p):
        return UNDEFINED
    if p < 0.001:
        return "< 0.001"
    texts = (f"{p:.{places}f}" for places in range(3, 18))
    return next(text for text in texts if float(text) not in (0.01, 0.05, 0.1) or float(text) <= p)


def resampled_p_value(p: float | None, resamples: int) -> str:
    """As :func:`p_value`, but one that so many resamples cannot tell from zero is given as a bound.

    >>> resampled_p_value(2 / 401, 400), resampled_p_value(6 / 401, 400)
    ('< 0.005', '0.015')
    """
    # The least is 2 / (resamples + 1), and a tenth of the resamples may have failed.
    if p is not None and p <= 2 / (0.9 * resamples + 1) and p < 0.999:
        return f"< {(math.floor(1000 * p) + 1) / 1000:.3f}"
    return p_value(p)


def p_clause(p: float | None) -> str:
    """A p-value for a sentence: ``p = 0.031`` or ``p < 0.001``."""
    text = p_value(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def percent(share: float | None, places: int = 1) -> str:
    """A proportion as a percentage; one short of 0 or 1 is never shown as 0% or 100%."""
    if share is None or math.isnan(share):
        return UNDEFINED
    step = 10.0**-places
    if 0 < 100 * share < step / 2:
        return f"under {step:.{places}f}%"
    if 0 < 100 * (1 - share) < step / 2:
        return f"over {100 - step:.{places}f}%"
    return f"{100 * share:z,.{places}f}%"


def level_percent(level: float) -> str:
    """A confidence level as ``95%`` or ``99.9%``."""
    return f"{100 * level:.10g}%"


def correlation(r: float | None, places: int = 2) -> str:
    """A correlation or R², with more places where these would round it to a perfect one."""
    if r is None or math.isnan(r):
        return UNDEFINED
    texts = (f"{r:z.{shown}f}" for shown in range(places, 13))
    return next((text for text in texts if abs(float(text)) != 1), f"{r:.0f}")
