"""Test by arithmetic whether rows that are marked as totals are so."""

import math
from collections.abc import Callable, Iterable, Sequence

import numpy as np
import polars as pl

from linewise.core.arrays import Array
from linewise.core.read_options import ReadOptions
from linewise.data.cells.numerals import written_number
from linewise.data.cells.problems import CellProblem
from linewise.data.cells.readings import Numbers
from linewise.data.pieces.converting import converted
from linewise.data.pieces.raw_table import Piece


@np.errstate(all="ignore")
def sums_up(cells: Sequence[str], above: Callable[[list[int]], Iterable[Piece]], decimal: str) -> bool:
    """Whether every number in a row is its column's sum, mean or count, to the digits written."""
    written = {place: written_number(cell.strip()) for place, cell in enumerate(cells)}
    stated = {place: number for place, number in written.items() if number and decimal in number.marks}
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
        step = 10.0 ** -len(number.digits.partition(decimal)[2])
        # The cells may have been rounded after their sum was taken.
        slack = step * math.sqrt(count) if step < 1 else 0.5
        is_sum = math.isclose(value, sums[place], rel_tol=1e-9, abs_tol=slack)
        is_mean = math.isclose(value, sums[place] / count, rel_tol=1e-9, abs_tol=step * 0.501)
        if not (is_sum or is_mean or value == count):
            return False
        # A short number is too easily its column's mean by chance.
        certain |= count > 1 and value != 0 and (is_sum or (is_mean and abs(value) >= 100 * step))
    return certain


def column_numbers(cells: pl.Series, decimal: str, unit: str) -> Array | None:
    """A column as numbers, if it holds nothing else."""
    try:
        column = converted(cells, Numbers(ReadOptions(), decimal=decimal, unit=unit))
    except CellProblem:
        return None
    return column if isinstance(column, np.ndarray) else None
