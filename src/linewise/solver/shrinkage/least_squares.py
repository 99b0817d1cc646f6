"""The exact lasso and ridge of a numeric outcome."""

import math

import numpy as np

from linewise.core.arrays import Floats
from linewise.solver.shrinkage.standardised import Standardised

# A column with less than this share of its square outside the active columns' span follows from them.
_DEPENDENT = 1e-13
# A correlation whose distance from the penalty closes more slowly than this runs along with it, as a copy's does.
_PARALLEL = 1e-10


def ridge_path(problem: Standardised, penalties: Floats) -> Floats:
    """The minimisers of RSS / 2n + λ |b|² / 2, shape (L, p), from one eigendecomposition."""
    values, vectors = problem.spectrum(np.arange(len(problem.target)))
    return (problem.target @ vectors / (values + penalties[:, None])) @ vectors.T


@np.errstate(divide="ignore", invalid="ignore")
def lasso_path(problem: Standardised, penalties: Floats) -> Floats:
    """The minimisers of RSS / 2n + λ Σ|b| at falling penalties, shape (L, p).

    The coefficients are piecewise linear in λ, and are followed from one corner to the next (Osborne, Presnell and
    Turlach 2000; Efron et al. 2004). Of columns that are copies of each other, one takes the whole coefficient.
    """
    size = len(problem.target)
    path, active = np.zeros((len(penalties), size)), _ActiveSet(problem)
    # Each column's correlation with the residuals and then with their negative, and likewise the rates of change.
    correlations, coefficients = np.append(problem.target, -problem.target), np.zeros(size)
    penalty = float(correlations.max(initial=0))
    done, wanted = int(np.count_nonzero(penalties >= penalty)), penalties.tolist()
    while done < len(wanted):
        rates, direction = active.rates()
        closing = 1 - rates
        entries = np.where((closing > _PARALLEL) & active.free, (penalty - correlations) / closing, np.inf)
        exits = np.where(direction * active.signs < 0, -coefficients / direction, np.inf)
        entering, leaving = int(entries.argmin()), int(exits.argmin())
        step = max(0.0, min(entries[entering], exits[leaving], penalty))
        while done < len(wanted) and wanted[done] >= penalty - step:
            path[done] = coefficients + (penalty - wanted[done]) * direction
            done += 1
        penalty -= step
        coefficients += step * direction
        correlations -= step * rates
        if exits[leaving] < entries[entering]:
            coefficients[leaving] = 0
            active.remove(leaving)
        elif done < len(wanted):
            active.add(entering % size, 1.0 if entering < size else -1.0)
    return path


class _ActiveSet:
    """The columns with a coefficient, and a factor M of the inverse of their cross-products, M'M.

    A row of ``rows`` holds a row of M times the active columns' products with all p columns, then that row of M spread
    over the p columns, then that row of M times the signs. ``free`` (2p,) says which columns may enter.
    """

    def __init__(self, problem: Standardised) -> None:
        self.problem, self.size, self.count = problem, len(problem.target), 0
        self.rows = np.empty((min(self.size, problem.count) + 1, 2 * self.size + 1))
        self.signs, self.free = np.zeros(self.size), np.ones(2 * self.size, dtype=bool)
        self.sums = np.zeros(2 * self.size + 1)

    def rates(self) -> tuple[Floats, Floats]:
        """How fast the signed correlations (2p,) fall and the coefficients (p,) rise, as the penalty falls."""
        rates = self.sums[: self.size]
        return np.concatenate([rates, -rates]), self.sums[self.size : -1]

    def add(self, column: int, sign: float) -> None:
        """Let a column enter, unless it follows from the active ones: then it waits until one of them leaves."""
        self.free[column :: self.size] = False
        held, products = self.rows[: self.count], self.problem.products_with(column)
        row = -(held[:, column] @ held)
        row[: self.size] += products
        if row[column] <= _DEPENDENT * products[column] or self.count == len(self.rows):
            return
        row[self.size + column] = 1
        row[-1] += sign
        row /= math.sqrt(row[column])
        self.rows[self.count], self.signs[column] = row, sign
        self.sums += row[-1] * row
        self.count += 1

    def remove(self, column: int) -> None:
        """Reflect the rows of M until only the last involves this column, and drop that one."""
        held = self.rows[: self.count]
        mirror = held[:, self.size + column].copy()
        mirror[-1] += math.copysign(float(np.linalg.norm(mirror)), mirror[-1])
        held -= np.outer(2 / (mirror @ mirror) * mirror, mirror @ held)
        held[:, self.size + column] = self.signs[column] = 0
        self.count -= 1
        self.sums = held[:-1, -1] @ held[:-1]
        self.free = np.tile(self.signs == 0, 2)
