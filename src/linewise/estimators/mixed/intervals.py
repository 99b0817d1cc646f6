"""Intervals for the variances, from the profile of the likelihood that was fitted.

A standard deviation squared, a correlation and the odds of the intraclass correlation are each a product of powers of
linear forms in φ and τ, the residual variance over its estimate. Pulling such a quantity towards a target with a
quadratic penalty gives a point of its profile exactly, and needs no constraint.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy import special

from linewise.core.arrays import Floats
from linewise.estimators.mixed.likelihood import ProfiledLikelihood, factor_units
from linewise.estimators.mixed.newton import NotConverged, lower, minimise
from linewise.estimators.mixed.search import is_costly

if TYPE_CHECKING:
    from linewise.estimators.mixed.effects import RandomEffects

# Below this standard error of log SD, or of Fisher's z, the profile is taken as a parabola on that scale. A limit is
# then off by up to 0.1%, or in a large model, where each point is slow, by up to about 1%.
_PRECISE, _PRECISE_IF_LARGE = 0.015, 0.05
_LARGE_GROUPS = 2_000
# The penalty's curvature, over the profile's own.
_STIFFNESS = 25.0
_MOST_POINTS, _CORRELATION_STRIDE = 40, 0.3


class VarianceLimits(NamedTuple):
    """The lower and upper limits of each standard deviation and correlation, shape (m + 1, 2), and of the ICC.

    Each term has its standard deviations and then its correlations, and the residuals come last. NaN is unknown.
    """

    parameters: Floats
    icc: Floats


@dataclass(frozen=True)
class _Quantity:
    """The product of ``forms @ (φ, τ)``, each to its power. The first power is 1, and only that form may be zero."""

    forms: Floats
    powers: tuple[float, ...]
    bounds: tuple[float, float] = (0.0, math.inf)

    def at(self, entries: Floats) -> tuple[float, Floats, Floats]:
        """Its value, gradient and Hessian."""
        first, *others = self.forms @ entries
        powers = np.array(self.powers[1:])
        relative = self.forms[1:] / np.array(others).reshape(-1, 1)
        rest, slope = float(np.prod(np.power(others, powers))), powers @ relative
        mixed = np.outer(self.forms[0], slope)
        curvature = np.outer(slope, slope) - (relative.T * powers) @ relative
        return first * rest, rest * (self.forms[0] + first * slope), rest * (mixed + mixed.T + first * curvature)


class _PenalisedDeviance:
    """The deviance in (φ, τ) above its least value, plus ``stiffness`` times a quantity's squared gap to a target."""

    def __init__(
        self, best: ProfiledLikelihood, quantity: _Quantity, stiffness: float, target: float, roots: Sequence[Floats]
    ) -> None:
        self.roots, self._stiffness = roots, stiffness
        self._point = point = ProfiledLikelihood(best.likelihood, roots[:-1])
        self._tau, df = max(float(roots[-1][0, 0]) ** 2, 1e-12), best.likelihood.df
        self._squares = df * point.squares / best.squares / self._tau
        self.rise = point.log_determinant - best.log_determinant + df * math.log(self._tau) + self._squares - df
        entries = np.concatenate([(root @ root.T)[lower(len(root))] for root in roots])
        self.quantity, self.slope, self._curvature = quantity.at(entries)
        self._gap = self.quantity - target
        # At a minimum, half the profile's slope.
        self.force = stiffness * abs(self._gap)
        self.value = self.rise + stiffness * self._gap**2
        self.noise = max(point.noise, 1e-7 / df)

    def scales(self) -> list[Floats]:
        return [*self._point.scales(), np.array([[1 / self._tau]])]

    def gradient(self) -> Floats:
        point = self._point
        own = point.determinant_gradient + self._squares * point.squares_gradient
        in_tau = (point.likelihood.df - self._squares) / self._tau
        gradient: Floats = np.append(own, in_tau) + 2 * self._stiffness * self._gap * self.slope
        return gradient

    def hessian(self, exact: bool) -> Floats:
        point, hessian = self._point, np.empty_like(self._curvature)
        hessian[:-1, :-1] = self._squares * point.squares_hessian - point.information(not is_costly(point.likelihood))
        hessian[-1, :-1] = hessian[:-1, -1] = -self._squares * point.squares_gradient / self._tau
        hessian[-1, -1] = (2 * self._squares - point.likelihood.df) / self._tau**2
        return hessian + 2 * self._stiffness * (np.outer(self.slope, self.slope) + self._gap * self._curvature)


def variance_limits(random: "RandomEffects", level: float) -> VarianceLimits:
    """The limits at a confidence level."""
    profile = _Profile(random, float(-special.ndtri((1 - level) / 2)))
    rows = [
        *_term_limits(random, profile),
        np.sqrt(random.scatter * profile.limits(_Quantity(profile.tau[None], (1,)))),
    ]
    units = factor_units(random.parts)
    shares = [(own * fitted.squares).sum(axis=(1, 2)) for own, fitted in zip(units, random.factors, strict=True)]
    form = np.append(np.concatenate(shares), 0) * random.scatter / random.row_variance
    return VarianceLimits(np.array(rows), 1 - 1 / (1 + profile.limits(_Quantity(form[None], (1,)))))


def _term_limits(random: "RandomEffects", profile: "_Profile") -> Iterator[Floats]:
    start = 0
    for factor, span in random.parts:
        written = random.factors[factor].to_written[span, span]
        sizes, (rows, columns) = np.linalg.norm(written, axis=1), lower(len(written))
        units = written / sizes[:, None]
        forms = np.zeros((len(written), len(written), len(profile.tau)))
        products = units[:, None, rows] * units[:, columns] + units[:, None, columns] * units[:, rows]
        forms[:, :, start : start + len(rows)] = products / (1 + (rows == columns))
        start += len(rows)
        variances = [profile.limits(_Quantity(np.array([forms[a, a], profile.tau]), (1, 1))) for a in range(len(sizes))]
        yield from (size * np.sqrt(random.scatter * limits) for size, limits in zip(sizes, variances, strict=True))
        for a, b in combinations(range(len(sizes)), 2):
            least = np.minimum(variances[a][0], variances[b][0])
            if least > 0:
                yield profile.limits(_Quantity(forms[[a, a, b], [b, a, b]], (1, -0.5, -0.5), (-1.0, 1.0)))
            else:
                # A variance of zero is plausible, and beside it any correlation is.
                yield np.array([-1.0, 1.0]) + least


class _Profile:
    """Follows quantities away from the maximum until the root of the deviance's rise is ``critical``."""

    def __init__(self, random: "RandomEffects", critical: float) -> None:
        self.best, self.critical, self.undetermined = random.evaluation, critical, list(random.undetermined)
        is_large = is_costly(self.best.likelihood) or random.factors[0].count > _LARGE_GROUPS
        self.precise = _PRECISE_IF_LARGE if is_large else _PRECISE
        self.tau = np.eye(random.parameters + 1)[-1]
        self.roots = [*random.roots, np.ones((1, 1))]
        self.entries = np.concatenate([(root @ root.T)[lower(len(root))] for root in self.roots])
        uncertainty = random.uncertainty
        self.spread = np.vstack([uncertainty.entries, uncertainty.scatter])
        self.spread = np.column_stack([self.spread, self.tau * math.sqrt(2 / uncertainty.df)])

    def limits(self, quantity: _Quantity) -> Floats:
        if quantity.forms[0, self.undetermined].any():
            return np.full(2, np.nan)
        estimate, slope, _ = quantity.at(self.entries)
        error = float(np.linalg.norm(slope @ self.spread))
        signs = np.array([-self.critical, self.critical])
        if quantity.bounds[0] == 0 and error < 2 * self.precise * estimate:
            return np.asarray(estimate * np.exp(signs * error / estimate))
        if quantity.bounds[0] < 0 and error < self.precise * (1 - estimate**2 - 1e-9):
            return np.asarray(np.tanh(math.atanh(estimate) + signs * error / (1 - estimate**2)))
        return np.array([self._limit(quantity, estimate, sign * error) for sign in (-1, 1)])

    def _limit(self, quantity: _Quantity, estimate: float, error: float) -> float:
        """Newton's method on the root of the rise, kept within what is known. ``error`` has the side's sign."""
        bound, roots, side = quantity.bounds[error > 0], self.roots, math.copysign(1, error)
        inside, outside, near = estimate, bound, 1e-6 * abs(error)
        wanted, steepness = estimate + self.critical * error, 1 / abs(error)
        stride = _CORRELATION_STRIDE if quantity.bounds[0] < 0 else math.inf
        for _ in range(_MOST_POINTS):
            if abs(inside - bound) < near or abs(inside - estimate) > 1e8 * abs(error):
                return bound
            if not side * inside < side * wanted < side * outside:
                wanted = bound if outside == bound and bound != math.inf else (inside + outside) / 2
            wanted = inside + side * min(abs(wanted - inside), stride)
            point = self._penalised_minimum(quantity, roots, wanted, side * steepness)
            # A long pull can lead through a variance of zero, to a correlation of the other sign.
            if point is None or side * (point.quantity - inside) < -abs(wanted - inside):
                stride = abs(wanted - inside) / 3
                continue
            root = math.sqrt(max(point.rise, 1e-12))
            if root < self.critical:
                inside, roots = point.quantity, list(point.roots)
            else:
                outside = point.quantity
            found = point.force / root
            reach = 4 * abs(point.quantity - estimate) + abs(error)
            wanted = point.quantity + side * min((self.critical - root) / max(found, 1e-300), reach)
            if abs(root - self.critical) < 3e-3 or abs(outside - inside) < near:
                return sorted([inside, wanted, outside])[1]
            steepness = min(max(found, steepness / 4), steepness * 10)
        # Beside a free correlation, a variance's profile has a cusp at zero, which is only closed in on.
        return outside if abs(outside - inside) < 0.05 * abs(inside - estimate) else math.nan

    def _penalised_minimum(
        self, quantity: _Quantity, roots: Sequence[Floats], wanted: float, steepness: float
    ) -> _PenalisedDeviance | None:
        """A point of the profile near ``wanted``, where the root of the rise is expected to have this slope."""
        # At the limit the profile pulls back with a force of 2 · critical · steepness, which the gap must match.
        target = wanted + self.critical / (_STIFFNESS * steepness)
        function = partial(_PenalisedDeviance, self.best, quantity, _STIFFNESS * steepness**2, target)
        # A point with no finite slope ends the descent, and a shorter stride is tried.
        with suppress(NotConverged, np.linalg.LinAlgError), np.errstate(all="ignore"):
            return minimise(function, function(roots), self.best.likelihood.df, rough=True).point
        return None
