"""The subset of terms with the least penalised misfit: stepwise, and then by branch and bound where that is quick."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.solver.subsets.misfits import Misfits

# Branch and bound gives up after this many fits, or after fits of this many numbers in all.
MOST_FITS, MOST_CELLS = 2**15, 2**26
# With more terms it seldom finishes, and is not tried.
MOST_BOUNDED_TERMS = 30
# Charged for each term, so that one that adds nothing, as an aliased one, stays out.
_TIE_BREAK = 1e-5
# Later terms are charged up to this much more, so that rounding does not choose between two that say the same.
_LATER = _TIE_BREAK / 100
# How many of the models that backward elimination passes through are fitted.
_STARTS = 8


class Found(NamedTuple):
    """The chosen ``terms`` (T,). They are ``proven`` best, or else no term can be added or dropped with gain."""

    terms: Mask
    score: float
    proven: bool


@dataclass(frozen=True)
class Search:
    """T terms, of which ``owners`` (p,) says whose each column is, and ``needs[a, b]`` that a cannot stay without b.

    A subset's score is its misfit, plus ``charge`` for each column that is not aliased. None has over ``most`` columns.
    """

    misfits: Misfits
    owners: Ints
    needs: Mask
    charge: float
    most: int

    def best(self, bounded: bool = True) -> Found:
        """Search from no terms, and if all can be fitted, from backward elimination's best too; then prove it."""
        count = len(self.needs)
        found = self._stepwise(np.zeros((1, count), dtype=bool))
        if len(self.owners) > self.most:
            return found
        order, starts = self._eliminated()
        found = min(found, self._stepwise(starts), key=lambda other: other.score)
        return self._bounded(found, order[::-1]) if bounded and count <= MOST_BOUNDED_TERMS else found

    def scores(self, subsets: Mask) -> Floats:
        """The scores of subsets of the terms, shape (B, T)."""
        return self._scored(subsets)[0]

    def neighbours(self, terms: Mask) -> Mask:
        """For each term, the subset with it added beside those that it needs, or dropped with those that need it."""
        closure = self.needs | np.eye(len(terms), dtype=bool)
        return np.where(terms[:, None], terms & ~closure.T, terms | closure)

    @property
    def _lateness(self) -> Floats:
        return np.linspace(0, _LATER, len(self.needs))

    def _scored(self, subsets: Mask) -> tuple[Floats, Floats]:
        misfits, ranks = self.misfits(subsets[:, self.owners])
        return misfits + self.charge * ranks + subsets @ (_TIE_BREAK + self._lateness), misfits

    def _stepwise(self, starts: Mask) -> Found:
        """From the best of some subsets, add or drop the term that gains most, until none does."""
        subsets, found = starts, Found(starts[0], np.inf, False)
        widths = np.bincount(self.owners)
        while len(subsets):
            scores = self.scores(subsets)
            if not scores.min() < found.score - _TIE_BREAK / 2:
                break
            found = Found(terms := subsets[scores.argmin()], float(scores.min()), False)
            subsets = self.neighbours(terms)
            subsets = subsets[subsets @ widths <= self.most]
        return found

    def _eliminated(self) -> tuple[list[int], Mask]:
        """The order in which backward elimination by Wald's statistics drops the terms, and its likeliest models."""
        coefficients, curvature, unit = self.misfits.quadratic()
        target, widths = curvature @ coefficients, np.bincount(self.owners)
        terms, needed = np.ones(len(widths), dtype=bool), self.needs.sum(axis=0)
        inverse, order = np.linalg.inv(curvature), []
        models, totals = [terms.copy()], [0.0]
        while terms.any():
            variances = np.where(terms[self.owners], inverse.diagonal(), np.inf)
            rises = np.bincount(self.owners, np.square(coefficients) / variances)
            for term in np.flatnonzero(terms & (widths > 1) & (needed == 0)):
                own = np.flatnonzero(self.owners == term)
                rises[term] = coefficients[own] @ np.linalg.solve(inverse[np.ix_(own, own)], coefficients[own])
            changes = np.where(terms & (needed == 0), rises / unit - self.charge * widths - self._lateness, np.inf)
            dropped = int(changes.argmin())
            order.append(dropped)
            terms[dropped] = False
            needed = needed - self.needs[dropped]
            own = np.flatnonzero(self.owners == dropped)
            models.append(terms.copy())
            totals.append(totals[-1] + changes[dropped])
            if variances[own].max() > 1e6:
                # An aliased column's variance has swamped the digits of the others.
                left = np.ix_(terms[self.owners], terms[self.owners])
                inverse = np.zeros_like(inverse)
                inverse[left] = np.linalg.inv(curvature[left])
            else:
                inverse -= inverse[:, own] @ np.linalg.solve(inverse[np.ix_(own, own)], inverse[own])
            coefficients = inverse @ target
        return order, np.array(models)[np.argsort(totals)[:_STARTS]]

    def _bounded(self, found: Found, order: list[int]) -> Found:
        """Decide the terms one by one, the strongest first, for all open branches together (Furnival and Wilson 1974).

        A branch is the model with every term that is not yet dropped. None below it fits better, so it is closed once
        its misfit and the charge for the terms that it has kept pass the best score.
        """
        budget = min(MOST_FITS, MOST_CELLS // self.misfits.cells(len(self.owners)))
        if budget < 2 * len(order):
            return found
        branches = np.ones((1, len(order)), dtype=bool)
        without = ~np.eye(len(order), dtype=bool)
        ranks = self.misfits(np.vstack([branches, without])[:, self.owners])[1]
        # What a term costs beside all the others is the least that it can cost.
        charges = self.charge * (ranks[0] - ranks[1:]) + _TIE_BREAK
        (score,), bounds = self._scored(branches)
        best = min(found, Found(branches[0], float(score), False), key=lambda other: other.score)
        decided = np.zeros(len(order))
        for term in order:
            smaller = branches[branches[:, term]] & without[term] & ~self.needs[:, term]
            if (budget := budget - len(smaller)) < 0:
                return found if best is found else self._stepwise(best.terms[None])
            decided[term] = charges[term]
            if len(smaller):
                scores, misfits = self._scored(smaller)
                if scores.min() < best.score - _TIE_BREAK / 2:
                    best = Found(smaller[scores.argmin()], float(scores.min()), False)
                branches, bounds = np.vstack([branches, smaller]), np.append(bounds, misfits)
            is_open = bounds + branches @ decided < best.score
            branches, bounds = branches[is_open], bounds[is_open]
        return best._replace(proven=True)
