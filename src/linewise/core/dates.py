"""Dates as numbers of days since 1970, and durations as hours."""

import numpy as np

from linewise.core.arrays import Array, Floats


def days(values: Array) -> Floats:
    """NumPy dates as days since 1970-01-01."""
    result: Floats = (_in_fixed_units(values) - np.datetime64(0, "D")) / np.timedelta64(1, "D")
    return result


def hours(values: Array) -> Floats:
    """NumPy durations as hours."""
    result: Floats = _in_fixed_units(values) / np.timedelta64(1, "h")
    return result


def date_text(days: float) -> str:
    """Days since 1970 as an ISO date, with the time where there is one."""
    moment = np.datetime64(round(float(days) * 86_400_000), "ms")
    return str(moment).removesuffix(".000").removesuffix("T00:00:00").replace("T", " ")


def _in_fixed_units(values: Array) -> Array:
    varies = np.datetime_data(values.dtype)[0] in ("Y", "M", "generic")
    return values.astype(f"{values.dtype.kind}8[D]") if varies else values
