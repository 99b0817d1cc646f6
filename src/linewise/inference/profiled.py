"""`Estimates` whose intervals and tests come from a profile likelihood, and so need not be symmetric."""

import math
import warnings
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.capabilities import Profile
from linewise.inference.estimates import Asymmetry, Combined, JointTest
from linewise.inference.orthonormal import OrthonormalEstimates

# Multiples of one combination agree to rounding, and share a profile.
_SAME = 1e-9


class ProfilePoint(NamedTuple):
    """At ``distance`` along a unit ``direction`` (r,) of the effects, ``root``² is the likelihood ratio."""

    direction: Floats
    distance: float
    root: float


@dataclass(frozen=True)
class ProfiledEstimates(OrthonormalEstimates):
    """Points of the profiles are found on first use, and kept in ``known``.

    A loaded model has no ``profile``. It knows its coefficients' points, and gives Wald's answer for any other.
    """

    profile: Profile | None
    known: list[ProfilePoint] = field(default_factory=list)

    def along(self, values: Floats, vectors: Floats) -> Combined:
        combined = super().along(values, vectors)
        return combined._replace(asymmetry=_Profiles(self, vectors))

    def test_directions(self, directions: Floats, distances: Floats | None = None) -> JointTest:
        distances = directions @ self.solution.effects if distances is None else distances
        if not len(directions):
            return super().test_directions(directions, distances)
        if len(directions) == 1:
            ratio = self.root(-np.sign(distances[0]) * directions[0], abs(float(distances[0]))) ** 2
        elif self.profile is not None:
            ratio = self.profile.ratio(directions, -distances)
        else:
            _warn_of_wald()
            return super().test_directions(directions, distances)
        return JointTest.of(ratio / len(directions), len(directions), math.inf)

    def root(self, direction: Floats, distance: float) -> float:
        """The root of the likelihood ratio at a distance along a unit direction."""
        for point in self._on(direction):
            if math.isclose(point.distance, distance, rel_tol=_SAME):
                return point.root
        if not distance:
            return distance
        if self.profile is None:
            _warn_of_wald()
            return distance
        root = math.sqrt(self.profile.ratio(direction[None], np.array([distance])))
        self.known.append(ProfilePoint(direction, distance, root))
        return root

    def distance(self, direction: Floats, root: float) -> float:
        """The distance along a unit direction at which the likelihood ratio has this root."""
        for point in self._on(direction):
            if math.isclose(point.root, root, rel_tol=_SAME):
                return point.distance
        if self.profile is None:
            _warn_of_wald()
            return root
        distance = self.profile.reach(direction, root)
        self.known.append(ProfilePoint(direction, distance, root))
        return distance

    def of_coefficients(self) -> list[ProfilePoint]:
        """The known points that belong to single coefficients."""
        roots = self.solution.root[self.solution.kept]
        directions = roots / np.linalg.norm(roots, axis=1, keepdims=True)
        return [point for direction in (*directions, *-directions) for point in self._on(direction)]

    def _on(self, direction: Floats) -> list[ProfilePoint]:
        if not self.known:
            return []
        gaps = np.abs(np.array([point.direction for point in self.known]) - direction).max(axis=1)
        return [self.known[at] for at in np.flatnonzero(gaps < _SAME)]


def _warn_of_wald() -> None:
    warnings.warn(
        "A saved model holds the profile limits of its coefficients alone, so this interval or test is Wald's, which "
        "is rough with few events. For the profile's, fit the model again from its data.",
        stacklevel=2,
    )


@dataclass(frozen=True)
class _Profiles(Asymmetry):
    """The profiles of combinations with these orthonormal ``vectors`` (k, r). There a unit is a standard error."""

    estimates: ProfiledEstimates
    vectors: Floats

    def statistics(self, wald: Floats) -> Floats:
        roots = np.full(len(wald), np.nan)
        for at in np.flatnonzero(np.isfinite(wald)).tolist():
            sign = np.sign(wald[at])
            roots[at] = sign * self.estimates.root(-sign * self._direction(at), abs(float(wald[at])))
        return roots

    def distances(self, critical: Floats) -> Floats:
        distances = np.full(len(critical), np.nan)
        for at in np.flatnonzero(np.isfinite(critical)).tolist():
            sign = np.sign(critical[at])
            distances[at] = sign and sign * self.estimates.distance(sign * self._direction(at), abs(critical[at]))
        return distances

    def _direction(self, at: int) -> Floats:
        direction: Floats = self.vectors[at] / np.linalg.norm(self.vectors[at])
        return direction
