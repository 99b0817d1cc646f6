"""How many digits an estimate and its interval are shown to. Tables, figures and sentences share the rule."""

import math
from collections.abc import Iterable

from linewise.core.numbers import UNDEFINED, decimal_places, fixed, short, to_precision
from linewise.describe.effects.estimate import Estimate

# Past so many decimals, or this size, a number is easier to read with an exponent.
_MOST_PLACES, _LARGEST = 7, 1e12
_LEAST_RATIO_PLACES = 2
_MOST_EXTRA_PLACES = 3
# From here a whole number has three significant digits.
_LARGE_RATIO = 100


def shared_places(values: Iterable[Estimate], ratio: bool = False) -> int | None:
    """The decimals for some estimates that stand in one row; None where no one number of decimals serves.

    They reach the second significant digit of the smallest standard error. For a ``ratio``, which is given as
    :meth:`Estimate.ratio` gives it, they reach the first and are at least two. More are added where a limit would
    round to no difference, which hides the side that it lies on.
    """
    known = [value for value in values if 0 < value.std_error < math.inf]
    if not known:
        return None
    least = decimal_places(min(value.std_error for value in known))
    if ratio:
        least = max(_LEAST_RATIO_PLACES, least - 1)
    limits = [limit for value in known for limit in (value.ci_low, value.ci_high)]
    nulls = (0, 1) if ratio else (0,)
    candidates = range(least, least + _MOST_EXTRA_PLACES + 1)
    telling = (places for places in candidates if all(round(limit, places) not in nulls for limit in limits))
    places = next(telling, least)
    return places if places <= _MOST_PLACES else None


def at_places(number: float, value: Estimate, places: int | None) -> str:
    """An estimate's value, limit or error with so many decimals, or with None to the estimate's own precision."""
    if places is None or abs(number) >= _LARGEST:
        error = max(value.std_error, abs(number - value.estimate) / 100)
        return to_precision(number, None if math.isnan(error) else error, 2)
    return fixed(number, places)


def ratio_at_places(number: float, value: Estimate, places: int | None) -> str:
    """As :func:`at_places`, but a large and uncertain ratio is whole, and a small one is never shown as 0.

    A ratio's uncertainty is in proportion to its size, so its limits may lie many powers of ten apart.
    """
    if places is not None and number > 0 and round(number, places) == 0:
        return short(number, 1)
    is_rough = number >= _LARGE_RATIO and number * value.std_error >= value.estimate
    return at_places(number, value, 0 if is_rough and places is not None else places)


def rounded(value: Estimate, ratio: bool = False) -> tuple[str, str, str]:
    """An estimate and its limits, all to the one precision that its standard error supports.

    >>> rounded(Estimate(-381.2, 158.0, -2.4, 0.016, -691.4, -71.0))
    ('-381', '-691', '-71')
    """
    if math.isnan(value.std_error):
        # With no error to say how many digits mean something, a sentence needs only a few.
        return short(value.estimate, 3), UNDEFINED, UNDEFINED
    places, written = shared_places([value], ratio), ratio_at_places if ratio else at_places
    estimate, low, high = (written(x, value, places) for x in (value.estimate, value.ci_low, value.ci_high))
    return estimate, low, high
