"""The intervals of ``cut``, the same as R's."""

import math
from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.numbers import exact
from linewise.formula.syntax import Call, Node


def even_breaks(low: float, high: float, count: int) -> Floats:
    """Intervals of equal width, the outer ones widened by a thousandth of the range."""
    breaks = np.linspace(low, high, count + 1)
    breaks[[0, -1]] += np.array([-1, 1]) * (high - low) / 1000
    return breaks


def breaks_of(cut: Call, constants: Mapping[Node, Floats]) -> Floats:
    """The breaks that were given, or else those that were learnt."""
    given = cut.setting("breaks")
    return np.array(given, dtype=np.float64) if isinstance(given, tuple) else constants[cut]


def interval_codes(cut: Call, breaks: Floats, values: Floats) -> Ints:
    """Each value's interval; -1 where it has none."""
    right, count = cut.setting("right") is not False, len(breaks) - 1
    if values.dtype.kind == "f":
        breaks = breaks.astype(values.dtype)
    codes = np.searchsorted(breaks, values, side="left" if right else "right") - 1
    if cut.setting("include.lowest"):
        codes[values == breaks[0 if right else -1]] = 0 if right else count - 1
    return np.where(codes < count, codes, -1)


def interval_names(cut: Call, breaks: Floats) -> tuple[str, ...]:
    """The labels that were given, or else ``(0,18]`` and so on."""
    if isinstance(labels := cut.setting("labels"), tuple):
        return tuple(label if isinstance(label, str) else exact(label) for label in labels)
    for digits in range(17 if isinstance(cut.setting("breaks"), tuple) else 3, 18):
        ends = [_end(value, digits) for value in breaks.tolist()]
        if len(set(ends)) == len(ends):
            break
    right = cut.setting("right") is not False
    names = [f"({low},{high}]" if right else f"[{low},{high})" for low, high in pairwise(ends)]
    if cut.setting("include.lowest"):
        at = 0 if right else -1
        names[at] = f"[{names[at][1:-1]}]"
    return tuple(names)


def _end(value: float, digits: int) -> str:
    if math.isinf(value):
        return "Inf" if value > 0 else "-Inf"
    whole_digits = len(f"{abs(value):.0f}")
    return exact(float(f"{value:.{max(digits, whole_digits)}g}"))
