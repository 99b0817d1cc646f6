"""The values that a numeric column can take, and the scale on which it is nearest to normal."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats

# Values stop short, as ages do at 18, if the extreme is this near to the value of this rank, in interquartile ranges.
# Otherwise the missing ones may lie far beyond the observed: to hold them in would bias the slopes.
_TAIL_RANK, _SHORT_TAIL = 10, 0.25
_FARTHEST_RANGES = 5
# This share of the rows at an extreme, and at least a few, is a floor or a ceiling.
_PILE_SHARE, _LEAST_PILE = 0.05, 4
# How much likelier, in its logarithm, another scale must make the values than their own does.
_MARGIN = 4.0


class _Shape(NamedTuple):
    """A transform, its inverse, and the logarithm of its slope as a function of its result."""

    forward: Callable[[Floats], Floats]
    back: Callable[[Floats], Floats]
    log_slope: Callable[[Floats], Floats]


_SHAPES = {
    "own": _Shape(np.asarray, np.asarray, np.zeros_like),
    "root": _Shape(np.sqrt, lambda roots: roots * np.abs(roots), lambda roots: -np.log(2 * roots)),
    "log": _Shape(np.log, np.exp, np.negative),
    "probit": _Shape(special.ndtri, special.ndtr, lambda z: (np.square(z) + math.log(2 * math.pi)) / 2),
}


@dataclass(frozen=True)
class Scale:
    """Values run from ``low`` to ``high``.

    A transform is of the value less ``origin``; for the probit, as a share of ``width``.
    """

    low: float
    high: float
    whole: bool
    shape: str = "own"
    origin: float = 0.0
    width: float = 1.0

    @property
    def is_skewed(self) -> bool:
        """Whether the scale draws in a long upper tail."""
        return self.shape in ("root", "log")

    def forward(self, values: Floats) -> Floats:
        """Values on this scale."""
        return _SHAPES[self.shape].forward((values - self.origin) / self.width)

    def back(self, scores: Floats) -> Floats:
        """The nearest possible values to some on this scale."""
        return self.possible(_SHAPES[self.shape].back(scores) * self.width + self.origin)

    def possible(self, values: Floats) -> Floats:
        """The nearest values that the column can take."""
        return np.minimum(np.maximum(np.rint(values) if self.whole else values, self.low), self.high)

    def log_jacobian(self, scores: Floats) -> float:
        """The summed logarithms of the derivative of :meth:`forward`, at values with these scores."""
        return float(_SHAPES[self.shape].log_slope(scores).sum()) - len(scores) * math.log(self.width)


def piles_of(observed: Floats) -> list[float]:
    """The point masses at a column's minimum or maximum, such as a zero that means none."""
    least = max(_LEAST_PILE, _PILE_SHARE * len(observed))
    return [float(extreme) for extreme in (observed.min(), observed.max()) if (observed == extreme).sum() >= least]


def possible_values(observed: Floats, overshoots: tuple[float, float] = (0.0, 0.0)) -> Scale:
    """The limits that a column's observed values suggest. One that has a single sign keeps it.

    Values do not stop short at an end that the missing ones must pass, by the ``overshoots`` (low, high) in ranges.
    """
    ordered, piles = np.sort(observed), piles_of(observed)
    least = float(ordered[0])
    most = float(ordered[-1])
    rank = min(_TAIL_RANK, len(ordered) // 2)
    short = _SHORT_TAIL * float(ordered[3 * len(ordered) // 4] - ordered[len(ordered) // 4])

    def margin(extreme: float, tail: float, overshoot: float) -> float:
        if extreme in piles:
            return 0.0
        return tail / 2 if tail <= short and not overshoot else (_FARTHEST_RANGES + overshoot) * (most - least)

    low = least - margin(least, float(ordered[rank]) - least, overshoots[0])
    high = most + margin(most, most - float(ordered[-1 - rank]), overshoots[1])
    low = max(low, least / 10) if least >= 0 else low
    high = min(high, most / 10) if most <= 0 else high
    # Shares and percentages stop at their natural ends.
    near = most + (most - float(ordered[-1 - rank])) / 2
    high = min([high, *(end for end in (1.0, 100.0) if least >= 0 and most <= end <= near)])
    whole = bool((ordered == np.rint(ordered)).all())
    return Scale(math.ceil(low), math.floor(high), True) if whole else Scale(low, high, False)


def best_scale(own: Scale, observed: Floats, predictors: Floats) -> Scale:
    """The scale on which a normal regression on ``predictors`` (p, rows) is likeliest, as in Box and Cox (1964)."""
    span, count = own.high - own.low, len(observed)
    if not span or count < 2 * len(predictors) + _TAIL_RANK:
        return own
    pad = 0.5 if own.whole else span / count
    scales = [own]
    if span < 2 * np.ptp(observed):
        scales.append(replace(own, shape="probit", origin=own.low - pad, width=span + 2 * pad))
    if own.low >= 0:
        origin = 0.0 if own.low > 0 else -float(np.quantile(observed[observed > 0], 0.1))
        scales += [replace(own, shape=shape, origin=origin, width=span) for shape in ("root", "log")]
    if len(scales) == 1:
        return own
    scores = np.array([scale.forward(observed) for scale in scales])
    squares = np.square(residuals_of(scores - scores.mean(axis=1, keepdims=True), predictors)).sum(axis=1) + 1e-300
    likelihoods = [s.log_jacobian(row) for s, row in zip(scales, scores, strict=True)] - count / 2 * np.log(squares)
    likelihoods[0] += _MARGIN
    return scales[int(likelihoods.argmax())]


def residuals_of(columns: Floats, predictors: Floats) -> Floats:
    """What least squares on standardised ``predictors`` (p, rows) leaves of some ``columns`` (k, rows)."""
    residuals: Floats = columns - slopes_of(columns, predictors) @ predictors
    return residuals


def slopes_of(columns: Floats, predictors: Floats) -> Floats:
    """The least-squares coefficients of the same regressions, shape (k, p)."""
    slopes = np.linalg.lstsq(predictors @ predictors.T, predictors @ columns.T, rcond=1e-12)[0]
    return np.asarray(slopes.T, dtype=np.float64)
