"""The confidence set of Anderson and Rubin (1949), which holds its level however weak the instruments are.

It has every slope b at which the instruments do not explain y - b d. The covariance of that regression is quadratic in
b, so three of them give all, and the set can change only at the roots of a quadratic eigenvalue problem.
"""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from scipy import linalg, optimize, special

from linewise.core.arrays import Floats
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.instruments.auxiliary import Auxiliary
from linewise.inference.instruments.evidence import Stretches


@dataclass(frozen=True)
class _Tests:
    """The test at t, whose distances are ``start - t * step``. ``terms`` (3, parts, m, m) multiply 1, t and t²."""

    start: Floats
    step: Floats
    terms: Floats
    critical: float

    def excess(self, t: float) -> float:
        """By how much the statistic exceeds its critical value; NaN where it is undefined."""
        own, *floors = (Covariance("", 1.0, math.inf, part) for part in np.tensordot([1, t, t * t], self.terms, 1))
        directions = np.eye(len(self.start))
        return replace(own, floors=tuple(floors)).chi_square(directions, self.start - t * self.step) - self.critical

    def crossings(self) -> Floats:
        """The real roots of det(critical V(t) - g(t) g(t)'), for each part V of the covariance."""
        cross, ones = np.outer(self.start, self.step), np.eye(len(self.start))
        zeros = np.zeros_like(ones)
        squares = np.array([np.outer(self.start, self.start), -cross - cross.T, np.outer(self.step, self.step)])
        roots = []
        for part in self.terms.transpose(1, 0, 2, 3):
            constant, linear, quadratic = self.critical * part - squares
            pencil = np.block([[zeros, ones], [-constant, -linear]]), np.block([[ones, zeros], [zeros, quadratic]])
            roots.append(linalg.eigvals(*pencil))
        found = np.concatenate(roots)
        return np.unique(found[np.isfinite(found) & (np.abs(found.imag) <= 1e-6 * np.abs(found))].real)


def anderson_rubin(auxiliary: Auxiliary, slope: float, first: Covariance, level: float) -> Stretches | None:
    """The set for the one instrumented column, whose estimate is ``slope`` and whose first stage has ``first``.

    None where the test is undefined, as with more instruments than clusters.
    """
    stages, directions = auxiliary.stages, auxiliary.instrument_directions
    column, misfit = stages.coordinates[:, 0], stages.misfit
    at_estimate = auxiliary.on_instruments(misfit, True)
    if not first.dispersion or np.isnan(at_estimate.chi_square(directions, misfit[stages.excluded])):
        return None
    scale, df = at_estimate.f_reference(directions)
    if np.isnan(scale):
        return None
    count, deviation = len(directions), math.sqrt(at_estimate.dispersion)
    critical = special.chdtri(count, 1 - level) / count if math.isinf(df) else special.fdtri(count, df, level)
    # At this distance both variables add alike to the residuals, so their covariance cancels no digits.
    balanced = deviation / math.sqrt(first.dispersion)
    beside = auxiliary.on_instruments(misfit - balanced * column, True)
    constant, both, quadratic = (_parts(part, directions) for part in (at_estimate, beside, first))
    linear = (both - constant - balanced**2 * quadratic) / balanced
    # In units of the classical standard error, the roots lie near 1 however strong the instruments are.
    unit = deviation / float(np.linalg.norm(column[stages.excluded]))
    terms = np.array([constant, linear * unit, quadratic * unit**2]) / deviation**2
    distances = misfit[stages.excluded] / deviation, column[stages.excluded] * unit / deviation
    stretches = _unrejected(_Tests(*distances, terms, float(critical) / scale))
    return stretches and tuple((float(slope + unit * low), float(slope + unit * high)) for low, high in stretches)


def _unrejected(tests: _Tests) -> Stretches | None:
    """Probe between the crossings, and find each change of the verdict to full precision."""
    marks = np.union1d(tests.crossings(), [0.0])
    reach = 1 + 2 * np.abs(marks).max()
    probes = np.concatenate([[-reach], (marks[1:] + marks[:-1]) / 2, [reach]])
    excess = np.array([tests.excess(probe) for probe in probes])
    if np.isnan(excess).any():
        return None
    inside = excess <= 0
    ends = [
        float(optimize.brentq(tests.excess, *around, xtol=1e-14))
        for around, (before, after) in zip(pairwise(probes), pairwise(inside), strict=True)
        if before != after
    ]
    ends = [*([-math.inf] if inside[0] else []), *ends, *([math.inf] if inside[-1] else [])]
    return tuple(zip(ends[::2], ends[1::2], strict=True))


def _parts(covariance: Covariance, directions: Floats) -> Floats:
    """The covariance's matrices along the directions; shape (parts, m, m)."""
    own = [directions @ matrix @ directions.T for matrix in covariance.matrices]
    return np.array(own or [covariance.dispersion * np.eye(len(directions))])
