"""How much a hinge (x - ψ)₊ lowers the residual sum of squares, at every place ψ at once (Hudson 1966).

Between two neighbouring values of x the hinge is u - ψs, where s marks the rows beyond and u is x in those rows. Once
the other terms are projected out of both, the fall is (u·e - ψ s·e)² / |u - ψs|², whose peak has a closed form.
"""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.lazy import lazy
from linewise.design.design import Design
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.formula.syntax import Node
from linewise.passes.group_sums import GroupSums
from linewise.solver.solution import Solution

# Up to this many rows times coefficients, every value of x has sums of its own.
MOST_CELLS = 2**22
# Beyond that, about this many values are tried, and then all of those near the best.
COARSE_PLACES = 4096
_NEAR = 3
# A hinge that the other terms give to within this share of its squares is only rounding.
_ALIASED = 1e-13
# A profile is read at so many places, and a limit is sought among as many, this often.
_TRACED_PLACES, _REFINEMENTS = 400, 4


@dataclass(frozen=True)
class HingeProfile:
    """The falls along the gaps between k + 1 sorted ``values``. The other fields have shape (k,).

    They are the products among u, s and the residuals e, with x counted from ``centre``. ``noise`` is the rounding
    of |u - ψs|². The ``exact`` gaps hold no row's value. ``projected`` (2, k, r) has u and s in the orthonormal
    columns of the ``straight`` fit.
    """

    values: Floats
    centre: float
    ue: Floats
    se: Floats
    uu: Floats
    us: Floats
    ss: Floats
    noise: Floats
    exact: Ints
    projected: Floats
    straight: Solution

    def at(self, places: Floats, gaps: Ints) -> Floats:
        """The fall at a place in each of these gaps; -1 where the hinge adds nothing to the other terms."""
        t = places - self.centre
        squares = self.uu[gaps] - t * (2 * self.us[gaps] - t * self.ss[gaps])
        falls = (self.ue[gaps] - t * self.se[gaps]) ** 2 / np.where(squares > self.noise[gaps], squares, np.nan)
        return np.nan_to_num(falls, nan=-1.0)

    @lazy
    def peaks(self) -> tuple[Floats, Floats]:
        """The best place in each gap, counting its lower end but not its upper, and the fall there."""
        gaps, low, high = np.arange(len(self.ue)), self.values[:-1], self.values[1:]
        with np.errstate(divide="ignore", invalid="ignore"):
            inner = self.centre + (self.ue * self.us - self.se * self.uu) / (self.ue * self.ss - self.se * self.us)
        inner = np.where((low < inner) & (inner < high) & (self._areas > 0), inner, low)
        at_inner, at_low = self.at(inner, gaps), self.at(low, gaps)
        return np.where(at_inner >= at_low, inner, low), np.maximum(at_inner, at_low)

    @lazy
    def best(self) -> int:
        """The gap with the greatest fall."""
        return int(self.exact[self.peaks[1][self.exact].argmax()])

    @lazy
    def _areas(self) -> Floats:
        """What u and s span; zero where all places in the gap fit alike, as in the outermost ones."""
        squared = self.uu * self.ss - self.us**2
        return np.sqrt(np.where(squared > self.noise * np.abs(self.ss), squared, 0))

    @property
    def path_length(self) -> float:
        """The angle through which the projected hinge turns from one end to the other: how wide the search is."""
        low, high = self.values[:-1] - self.centre, self.values[1:] - self.centre
        cosines = self.uu - (low + high) * self.us + low * high * self.ss
        return float(np.arctan2((high - low) * self._areas, cosines)[self._areas > 0].sum())

    def span(self, allowance: float) -> tuple[float, float]:
        """The lowest and the highest place whose fall is within ``allowance`` of the greatest."""
        places, falls = self.peaks
        least = falls[self.best] - allowance
        first, last = np.flatnonzero((falls >= least) & (falls >= 0))[[0, -1]]
        # The fall crosses the level in the first gap, unless it is above it at that gap's lower end already.
        gap = max(0, first - 1) if self.at(self.values[[first]], np.array([first]))[0] >= least else first
        low = self._crossing(gap, self.values[gap], places[first], least)
        return low, self._crossing(last, self.values[last + 1], places[last], least)

    def reach(self, row: Floats, change: float, allowance: float, sign: float = 0) -> tuple[float, float]:
        """The profile limits of ``row`` (p - 1,) times the other coefficients, plus ``change`` times the hinge's.

        With a ``sign``, only those places count at which the hinge's coefficient has it.
        """
        ends = np.clip(self.span(allowance), self.values[1], self.values[-2])
        places = np.append(np.linspace(ends[0], ends[1], _TRACED_PLACES), self.peaks[0][self.best])
        gaps = np.searchsorted(self.values, places, side="right") - 1
        t = places - self.centre
        falls = self.at(places, gaps)
        vector = row @ self.straight.root
        u, s = self.projected[:, gaps] @ vector
        lever, product = change - (u - t * s), self.ue[gaps] - t * self.se[gaps]
        room = np.where((falls > 0) & (sign * product >= 0), falls - self.peaks[1][self.best] + allowance, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            estimates = row @ self.straight.estimates + lever * falls / product
            margins = np.sqrt(room * (vector @ vector + falls * (lever / product) ** 2))
        return float(np.fmin.reduce(estimates - margins)), float(np.fmax.reduce(estimates + margins))

    def _crossing(self, gap: int, outside: float, inside: float, least: float) -> float:
        if not self._areas[gap]:
            return float(outside)
        for _ in range(_REFINEMENTS):
            places = np.linspace(outside, inside, _TRACED_PLACES)
            first = 1 + np.argmax(np.append(self.at(places[1:-1], np.array([gap])) >= least, True))
            outside, inside = places[first - 1], places[first]
        return float(inside)


def hinge_profile(straight: Fit, x: Node) -> HingeProfile:
    """The falls for a hinge in ``x`` that is added to a least-squares fit."""
    rows, design = straight.row_count, straight.design
    drawn = design.evaluator(straight.data().sample(COARSE_PLACES / rows).chunk).floats(x)
    centre, edges = float(np.median(drawn)), np.unique(drawn)

    def falls(low: float, high: float) -> HingeProfile:
        function = partial(_sums, design, x, centre, edges, low, high)
        return _falls(*straight.reduce(function, GroupSums.merged).combined(), centre, low, high, straight.solution)

    if rows * (straight.rank + 3) <= MOST_CELLS:
        return falls(-math.inf, math.inf)
    coarse = falls(math.inf, math.inf)
    padded = np.concatenate([[-math.inf], coarse.values, [math.inf]])
    best = coarse.peaks[1].argmax() + 1
    return falls(*padded.take([best - _NEAR, best + 1 + _NEAR], mode="clip"))


def _sums(
    design: Design, x: Node, centre: float, edges: Floats, low: float, high: float, view: FittedRows
) -> GroupSums:
    """Sums by the value of x from ``low`` to ``high``, and elsewhere by the next of the ``edges``."""
    values = design.evaluator(view.rows.chunk).floats(x)
    next_edges = np.maximum(values, edges.take(np.searchsorted(edges, values), mode="clip"))
    keys, codes = np.unique(np.where((low <= values) & (values <= high), values, next_edges), return_inverse=True)
    t = values - centre
    roots = np.ones(len(values)) if view.weights is None else np.sqrt(view.weights)
    others = np.vstack([view.scaled, view.q]) * roots
    products = [roots**2, t * roots**2, (t * roots) ** 2, *others, *(others * t)]
    return GroupSums.of(keys, np.column_stack([np.bincount(codes, product) for product in products]))


def _falls(values: Floats, sums: Floats, centre: float, low: float, high: float, straight: Solution) -> HingeProfile:
    beyond, before = np.cumsum(sums[::-1], axis=0)[::-1], np.cumsum(sums, axis=0)
    whole, beyond = beyond[0], beyond[1:]
    projected = np.array(np.split(beyond[:, 3:], 2, axis=1))[::-1, :, 1:]
    # Where x is among the other terms the hinge may as well open downwards, which keeps the digits at the lower end.
    explained = np.split(whole[3:], 2)[1][1:]
    if whole[2] - explained @ explained < 1e-11 * whole[2]:
        before[:, 3:] *= -1
        beyond = np.where((values[:-1] < centre)[:, None], before[:-1], beyond)
    weight, moment, squares = beyond[:, :3].T
    s, u = np.split(beyond[:, 3:], 2, axis=1)
    uu, us, ss = (np.einsum("ij,ij->i", a[:, 1:], b[:, 1:]) for a, b in ((u, u), (u, s), (s, s)))
    noise = _ALIASED * (squares + weight * (values[:-1] - centre) ** 2)
    exact = np.flatnonzero((values[:-1] >= low) & (values[1:] <= high))
    return HingeProfile(
        values, centre, u[:, 0], s[:, 0], squares - uu, moment - us, weight - ss, noise, exact, projected, straight
    )
