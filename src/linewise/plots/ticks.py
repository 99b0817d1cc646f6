"""An axis's ticks and their labels: numbers, dates or levels, never more than can be read."""

import math
import os
import re
import textwrap
from collections.abc import Iterable, Sequence

import numpy as np
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis

from linewise.core.arrays import Floats
from linewise.core.numbers import fixed, short

# The characters that fit along the bottom of a small panel; and the characters, and the upright labels, to an inch.
_ROOM, _CHARACTERS_PER_INCH, _LEVELS_PER_INCH = 30, 13, 9
MOST_SLANTED = 12
# Past so many decimals, or from this size, all of an axis's numbers have exponents.
_MOST_PLACES, _LARGEST = 7, 1e12
_LEVEL_WIDTH, _INCHES_PER_LETTER = 18, 0.065


def wrapped_label(text: str, width: int = 40, lines: int = 2) -> str:
    """A label in a few short lines. A longer one loses its middle, since names often differ only at the end."""
    text = "".join(c if c.isprintable() else " " for c in text)
    for room in range(width * lines, 0, -2):
        cut = text if len(text) <= room else f"{text[: room * 3 // 5]}…{text[len(text) - room * 2 // 5 + 1 :]}"
        if len(parts := textwrap.wrap(cut, width)) <= lines:
            break
    return "\n".join(parts)


def distinct_labels(texts: Iterable[str], width: int, lines: int = 1) -> list[str]:
    """Labels for names that stand together. Those that would be cut to the same text lose their shared start instead.

    >>> distinct_labels(["Works in the north of the country", "Works in the south of the country"], 20)
    ['…north of th…country', '…south of th…country']
    """
    texts = list(texts)
    labels = {text: wrapped_label(text, width, lines) for text in texts}
    for alike in _collisions(labels):
        shared = os.path.commonprefix(alike)  # noqa: RUF071 (these are not paths)
        if start := max(shared.rfind(" ") + 1, len(shared) - width // 3):
            labels |= {text: wrapped_label(f"…{text[start:]}", width, lines) for text in alike}
    # A label that is too long does less harm than one that names two things.
    for alike in _collisions(labels):
        labels |= {text: wrapped_label(text, 2 * width, len(text)) for text in alike}
    return [labels[text] for text in texts]


def _collisions(labels: dict[str, str]) -> list[list[str]]:
    """The groups of texts that have the same label."""
    groups: dict[str, list[str]] = {}
    for text, label in labels.items():
        groups.setdefault(label, []).append(text)
    return [texts for texts in groups.values() if len(texts) > 1]


def number_ticks(axis: Axis, log: bool = False, is_date: bool = False, whole: bool = False) -> None:
    """Ticks as plain numbers, perhaps only ``whole`` ones, or as dates. No offset or power of ten is set apart."""
    if is_date:
        locator = dates.AutoDateLocator(minticks=3, maxticks=6)  # type: ignore[no-untyped-call]
        axis.set_major_locator(locator)
        axis.set_major_formatter(dates.ConciseDateFormatter(locator, usetex=False))  # type: ignore[no-untyped-call]
        return
    axis.set_major_locator(_RoundTicks(log, whole, min(_ROOM, _CHARACTERS_PER_INCH * _inches(axis.axes))))
    axis.set_minor_locator(ticker.NullLocator())
    axis.set_major_formatter(_Numbers(log))


def level_ticks(ax: Axes, levels: Sequence[str]) -> int:
    """A factor's levels along the bottom, turned where they would collide. Gives n, where one in n is named."""
    step = math.ceil(len(levels) / max(1, int(_LEVELS_PER_INCH * _inches(ax))))
    labels = distinct_labels(levels[::step], _LEVEL_WIDTH)
    ax.set_xticks(range(0, len(levels), step), labels)
    if angle := _angle(labels):
        for label in ax.get_xticklabels():
            label.set(
                rotation=angle, ha="right", va="center_baseline" if angle == 90 else "top", rotation_mode="anchor"
            )
    ax.set_xlim(-0.6, len(levels) - 0.4)
    return step


def turned_height(levels: Sequence[str]) -> float:
    """How many inches these levels take below an axis, beyond one line."""
    labels = distinct_labels(levels[:100], _LEVEL_WIDTH)
    length = _INCHES_PER_LETTER * max(map(len, labels), default=0)
    return length * math.sin(math.radians(_angle(labels))) if labels else 0.0


def _angle(labels: Sequence[str]) -> int:
    if (1 + max(map(len, labels))) * len(labels) <= _ROOM + 6:
        return 0
    return 90 if len(labels) > MOST_SLANTED else 40


def _inches(ax: Axes) -> float:
    return float(ax.bbox.width / ax.figure.dpi)


class _RoundTicks(ticker.Locator):
    """The most round values in view, up to seven, whose labels take no more than ``room`` characters across."""

    def __init__(self, log: bool, whole: bool, room: float) -> None:
        self._log, self._whole, self._room = log, whole, room

    def __call__(self) -> Sequence[float]:
        assert isinstance(self.axis, Axis)
        low, high = sorted(self.axis.get_view_interval())
        slack = 1e-9 * (low if self._log else high - low)
        ticks = np.asarray(self._locator(low, high).tick_values(low, high))
        ticks = ticks[(low - slack <= ticks) & (ticks <= high + slack)]
        while isinstance(self.axis, XAxis) and len(ticks) > 2 and self._is_crowded(ticks):
            # Every other tick goes. That of no difference stays, unless it would be the only one.
            null = np.abs(np.log(ticks) if self._log else ticks).argmin()
            ticks = ticks[null % 2 if len(ticks) > 3 else 0 :: 2]
        return list(ticks)

    def _locator(self, low: float, high: float) -> ticker.Locator:
        # The wider a log axis is, the fewer ticks it has to each power of ten.
        for least, marks in ((300, (1.0,)), (60, (1.0, 3.0)), (6, (1.0, 2.0, 5.0)), (4, (1.0, 2.0, 3.0, 5.0, 7.0))):
            if self._log and high > least * low:
                return ticker.LogLocator(subs=marks, numticks=8)
        bins, least = 7 if self._log else 6, 2 if self._whole else 3
        return ticker.MaxNLocator(bins, steps=[1, 2, 5, 10], integer=self._whole, min_n_ticks=least)

    def _is_crowded(self, ticks: Floats) -> bool:
        longest = max(map(len, _Numbers(self._log).format_ticks(list(ticks))))
        return (longest + 1) * len(ticks) > self._room + 2


class _Numbers(ticker.Formatter):
    """All of an axis's numbers in one notation, and on an even scale with as many decimals."""

    def __init__(self, log: bool) -> None:
        self._log = log

    def __call__(self, x: float, pos: int | None = None) -> str:
        return short(x, 6)

    def format_ticks(self, values: list[float]) -> list[str]:
        largest = max(map(abs, values), default=0)
        # An even scale's zero can be off by a rounding error.
        values = [value if self._log or abs(value) > 1e-9 * largest else 0.0 for value in values]
        digits = [re.sub(r"\.?0*e", "e", f"{value:.12e}") for value in values]
        places = [len(np.format_float_positional(float(text), trim="-").partition(".")[2]) for text in digits]
        if largest >= _LARGEST or (max(places, default=0) > _MOST_PLACES and (self._log or largest < 1e-3)):
            texts = [text if value else "0" for text, value in zip(digits, values, strict=True)]
        else:
            texts = [
                fixed(v, own if self._log or not v else max(places)) for v, own in zip(values, places, strict=True)
            ]
        # Numbers of four digits may be years, unless larger ones stand beside them.
        return [text.replace("-", "−").replace(",", "," if largest >= 10_000 else "") for text in texts]
