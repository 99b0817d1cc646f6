"""Stop Newey-West errors from taking a panel's rows for one series."""

import re

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Array
from linewise.core.errors import OptionError
from linewise.core.words import listed
from linewise.data.chunk import Column, Labels
from linewise.estimators.absorbed.units import is_time_name
from linewise.estimators.fit import Fit
from linewise.inference.diagnostics.sample import Sample

# What else may divide the times of one series: by its name, by its number of values, or as years.
_CLOCK_NAME = re.compile(r"(?i)hour|minute|season|semester|half|shift|cycle|^(h|hr|m|mon|q|wk|dow)$")
_CLOCK_SIZES, _YEARS = (2, 3, 4, 5, 7, 12, 24, 48, 52, 53, 96), (1500, 2100)
_UNIT_NAME = re.compile(r"(?i)(^|[^a-z])id$|unit|firm|company|country|state|region|subject|patient|store|site")


def require_one_series(fit: Fit) -> None:
    """Ask where a column that is named like a time and a column of units form a grid, with one row to a cell."""
    if not any(map(is_time_name, fit.data().source.columns)):
        return
    sample = Sample(fit)
    values = {name: _values(column) for name, column in sample.chunk.columns.items()}
    named = [name for name in values if is_time_name(name)]
    if not named:
        return
    sortable = [name for name in named if not isinstance(sample.chunk.columns[name], Labels)]
    running = [name for name in sortable if _is_sorted(values[name])]
    times = {name: values[name] for name in running or named}
    times[listed(named)] = np.unique([values[name] for name in named], axis=1, return_inverse=True)[1].ravel()
    units = [name for name in values if name not in named and _may_be_units(name, values[name], bool(running))]
    for unit, time in ((unit, time) for time in times for unit in units if _is_grid(values[unit], times[time])):
        order = {"order": time} if time in sortable else {}
        ways = [Change(f"keep to each {unit}'s own series", {"cluster": unit, **order})]
        if order:
            ways.append(Change(f"also allow for what the rows of one {time} share", order))
        if not fit.design.formula.absorbed:
            ways.append(Change("say that the rows are one series", {"order": True}))
        raise OptionError(
            f"The rows look like a panel: each {unit} has a series over {time}. Newey-West errors would take them "
            "all for one series.",
            ways,
        )


def _values(column: Column) -> Array:
    return column.codes if isinstance(column, Labels) else column.astype(np.float64)


def _is_sorted(values: Array) -> bool:
    steps = np.diff(values)
    return bool(steps.any() and ((steps >= 0).all() or (steps <= 0).all()))


def _may_be_units(name: str, values: Array, in_time: bool) -> bool:
    """Where the rows stand ``in_time``, a column of 12 values is more likely the months, unless named as units."""
    is_year = values.dtype.kind == "f" and _YEARS[0] <= values.min() and values.max() <= _YEARS[1]
    if is_year or (values % 1).any() or _CLOCK_NAME.search(name):
        return False
    return bool(_UNIT_NAME.search(name)) or not (in_time and len(np.unique(values)) in _CLOCK_SIZES)


def _is_grid(units: Array, times: Array) -> bool:
    """Whether units and times both repeat but no pair does, where that is hardly chance."""
    (unit_keys, unit), (time_keys, time) = (np.unique(values, return_inverse=True) for values in (units, times))
    rows, cells = len(units), len(unit_keys) * len(time_keys)
    # Rows that fell into the cells at random would give about rows² / (2 cells) repeated pairs.
    is_dense = 2 * rows >= cells or rows**2 > 40 * cells
    both_repeat = rows >= 1.5 * max(len(unit_keys), len(time_keys))
    return is_dense and both_repeat and len(np.unique(unit * len(time_keys) + time)) == rows
