"""Bisection of many brackets at once. Unlike a root finder, it needs only to know on which side a point lies."""

from collections.abc import Callable

import numpy as np

from linewise.core.arrays import Floats, Mask


def bisected(is_past: Callable[[Floats], Mask], before: Floats, past: Floats, steps: int) -> Floats:
    """In each bracket, the nearest point that is found to be past the change. A bracket with a NaN gives NaN."""
    for _ in range(steps):
        middle = (before + past) / 2
        crossed = is_past(middle) | np.isnan(middle)
        before, past = np.where(crossed, before, middle), np.where(crossed, middle, past)
    return past
