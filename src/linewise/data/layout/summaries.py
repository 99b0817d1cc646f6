"""Tell by its numbers that a row sums up those above it: their sums or means, or their medians or SDs."""

import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

from linewise.core.arrays import Array
from linewise.core.read_options import ReadOptions
from linewise.data.cells.numerals import WrittenNumber, written_number
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Numbers
from linewise.data.pieces.converting import converted
from linewise.data.pieces.raw_table import Piece

# Reads some columns of the rows above.
Above = Callable[[list[int]], Iterable[Piece]]

_WORDS = (
    r"mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|median|sd|s\.d|sem?|%? ?(?:rsd|cv)|"
    r"(?:min|max)(?:imum)?|std?\.? ?dev\w*|standard (?:deviation|error)|variance"
)
STATISTIC_LABEL = rf"(?i)^\s*(?:(?:{_WORDS})\b.{{0,30}}|.{{1,30}} (?:{_WORDS})[.:]?)\s*$"
STATISTIC_WORD = rf"(?i)(?-u:\b)({_WORDS})(?-u:\b)"
# Values of the data themselves, which a row of data may equal. Only its label shows that one is meant.
_RANKED = {
    "median": re.compile(r"med(?:ian)?"),
    "minimum": re.compile(r"min(?:imum)?"),
    "maximum": re.compile(r"max(?:imum)?"),
}


class Match(NamedTuple):
    """The statistic that all of a row's numbers are, and whether that is beyond chance.

    A row is ``suspect`` if its label names that statistic, though a level of that name may have such numbers.
    """

    statistic: str
    certain: bool
    suspect: bool = False


def column_numbers(cells: pl.Series, decimal: str, unit: str) -> Array | None:
    """A column as numbers, if it holds nothing else."""
    try:
        column = converted(cells, Numbers(ReadOptions(), decimal=decimal, unit=unit))
    except CellProblem:
        return None
    return column if isinstance(column, np.ndarray) else None


def numbers_of(cells: Sequence[str], decimal: str) -> dict[int, WrittenNumber]:
    """A row's numbers by their places."""
    written = {place: written_number(cell.strip()) for place, cell in enumerate(cells)}
    return {place: number for place, number in written.items() if number and decimal in number.marks}


@np.errstate(all="ignore")
def sums_up(cells: Sequence[str], above: Above, decimal: str) -> bool:
    """Whether every number in a row is its column's sum, mean or count, to the digits written. Holds no rows."""
    stated = numbers_of(cells, decimal)
    sums, counts = dict.fromkeys(stated, 0.0), dict.fromkeys(stated, 0)
    for piece in above(list(stated)) if stated else ():
        for (place, number), series in zip(stated.items(), piece.columns, strict=True):
            if (values := column_numbers(series, decimal, number.unit)) is None:
                return False
            sums[place] += float(np.nansum(values))
            counts[place] += int(np.count_nonzero(~np.isnan(values)))
    certain = False
    for place, number in stated.items():
        value, count = number.value(decimal) or 0.0, max(1, counts[place])
        step = number.last_place(decimal)
        # The cells may have been rounded after their sum was taken.
        slack = step * math.sqrt(count) if step < 1 else step / 2
        is_sum = math.isclose(value, sums[place], rel_tol=1e-9, abs_tol=slack)
        is_mean = _is_shown_as(sums[place] / count, number, decimal)
        if not (is_sum or is_mean or value == count):
            return False
        certain |= count > 1 and value != 0 and (is_sum or (is_mean and _digits(number) > 2))
    return certain


def matcher(above: Above, decimal: str) -> Callable[[Sequence[str]], Match | None]:
    """Tells which statistic of the rows above a row is, if any. It holds their columns in memory."""

    # A row of data fails at its first column or two, so the others are seldom read.
    @cache
    def statistics(place: int, unit: str) -> dict[str, float]:
        parts = [column_numbers(piece.columns[0], decimal, unit) for piece in above([place])]
        numbers = [part for part in parts if part is not None]
        return _statistics(np.hstack(numbers)) if parts and len(numbers) == len(parts) else {}

    return lambda cells: _match(cells, statistics, decimal)


def are_summaries(block: Iterable[Match | None]) -> bool:
    """Whether it is beyond chance that rows which stand together are statistics. A minimum bears out a maximum."""
    found = [match for match in block if match]
    has_minimum = any(match.suspect and match.statistic == "minimum" for match in found)
    return any(match.certain or (has_minimum and match.statistic == "maximum") for match in found)


@np.errstate(all="ignore")
def _statistics(column: Array) -> dict[str, float]:
    values = column[np.isfinite(column)].astype(np.float64)
    if len(values) < 2:
        return {name: value for value in values for name in ("mean", "median")}
    sd, mean = values.std(ddof=1), values.mean()
    low, first, median, third, high = np.percentile(values, [0, 25, 50, 75, 100])
    return {
        "sum": values.sum(),
        "mean": mean,
        "count": len(values),
        "standard error": sd / math.sqrt(len(values)),
        "SD": sd,
        "population SD": values.std(),
        "variance": sd**2,
        "population variance": values.var(),
        "CV": sd / mean,
        "CV in percent": 100 * sd / mean,
        "range": high - low,
        "IQR": third - first,
        "median": median,
        "minimum": low,
        "maximum": high,
        "first quartile": first,
        "third quartile": third,
    }


def _match(cells: Sequence[str], statistics: Callable[[int, str], Mapping[str, float]], decimal: str) -> Match | None:
    stated = numbers_of(cells, decimal)
    shared: list[str] = []
    for place, number in stated.items():
        own = statistics(place, number.unit)
        shared = [name for name in shared or own if name in own and _is_shown_as(own[name], number, decimal)]
        if not shared:
            return None
    words = [cell.strip(" :.").casefold() for cell in cells]
    is_long = sum(_digits(number) - 1 for number in stated.values()) > 3
    for name in shared:
        if name in _RANKED and any(map(_RANKED[name].fullmatch, words)):
            # Max is a name too, and may have the top score in a column or two.
            return Match(name, name == "median" and is_long, name != "maximum" or len(stated) > 2)
    # What is computed has digits that a row of data matches only by a rare chance.
    is_computed = bool(shared) and not any(name in _RANKED or "quartile" in name or name == "range" for name in shared)
    return Match(shared[0], is_computed and is_long) if shared else None


def _is_shown_as(value: float, number: WrittenNumber, decimal: str) -> bool:
    return math.isclose(number.value(decimal) or 0.0, value, rel_tol=1e-9, abs_tol=number.last_place(decimal) * 0.501)


def _digits(number: WrittenNumber) -> int:
    """How many significant digits a number has. A short one is too easily its column's mean by chance."""
    return len(re.sub(r"\D", "", number.digits).lstrip("0"))
