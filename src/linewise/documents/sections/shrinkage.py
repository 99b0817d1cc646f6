"""The table of a shrunken fit's coefficients, which have no errors, intervals or tests."""

import math
from collections.abc import Callable

from linewise.core.document import Grid
from linewise.core.numbers import number
from linewise.core.words import counted, listed
from linewise.describe.shrinkage import slopes_per_deviation
from linewise.inference.result import Result

# A printout lists no more coefficients than this.
MOST_ROWS = 100


def shrunken_grid(result: Result) -> Grid:
    """The coefficients that are not zero, in the formula's order, beside their size per standard deviation."""
    fit, values, sizes = result.fit, result.estimates.coefficients.values, slopes_per_deviation(result)
    slopes, names = range(fit.first_slope, len(values)), fit.coefficient_names
    used = [at for at in slopes if values[at]]
    shown = sorted(sorted(used, key=lambda at: -abs(sizes[at]))[:MOST_ROWS])
    columns: dict[str, Callable[[int], str]] = {
        "Term": lambda at: names[at],
        "Estimate": lambda at: number(values[at]),
        "Per standard deviation": lambda at: number(sizes[at]) if at in slopes else "",
    }
    if fit.link.ratio is not None:
        ratio = fit.link.ratio.capitalize()
        columns[ratio] = lambda at: number(math.exp(min(values[at], 700))) if at in slopes else ""
    notes = []
    if zeros := [names[at] for at in slopes if not values[at]]:
        notes.append(f"Shrunk to zero: {listed(zeros, most=20)}.")
    if len(shown) < len(used):
        notes.append(
            f"{counted(len(used) - len(shown), 'smaller coefficient is', 'smaller coefficients are')} not shown."
        )
    rows = tuple(tuple(cell(at) for cell in columns.values()) for at in (*range(fit.first_slope), *shown))
    return Grid(tuple(columns), rows, note=" ".join(notes))
