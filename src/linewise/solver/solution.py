"""A solved least-squares problem.

Everything later works in the orthonormal columns ``Q = sqrt(w) (X - shift) @ basis``, where no
digits are lost to offsets, units or correlated predictors.
"""

from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.core.lazy import lazy
from linewise.solver.block import Block


@dataclass(frozen=True)
class Solution:
    """The solution for p model columns of rank r.

    Attributes
    ----------
    estimates : (p,) the coefficients, zero where aliased
    slopes : (p,) the coefficients of the shifted outcome on the shifted columns
    kept : (p,) false where a column is aliased
    shift, outcome_shift : what was subtracted from each column and from the outcome
    basis : (p, r) takes the shifted columns to orthonormal ones
    first_root : (r,) the first row of :attr:`root`, kept apart as it cancels digits
    factor : (r, p) the shifted columns in the orthonormal ones
    effects : (r,) the unshifted outcome in the orthonormal columns
    ss_residual : zero where the residuals are within the rounding of the data
    rounding : (p,) the relative precision of each column, by which its rank was judged
    inflation : the largest variance inflation among the columns
    digits : the estimated number of correct digits
    """

    count: int
    weight: float
    estimates: Floats
    slopes: Floats
    kept: Mask
    shift: Floats
    outcome_shift: float
    basis: Floats
    first_root: Floats
    factor: Floats
    effects: Floats
    ss_residual: float
    rounding: Floats
    inflation: float
    digits: float

    @property
    def rank(self) -> int:
        """How many orthonormal columns there are: unless the fit is shrunken, one for each that is not aliased."""
        return len(self.effects)

    @property
    def full_rank(self) -> bool:
        """Whether no column is aliased."""
        return bool(self.kept.all())

    @lazy
    def root(self) -> Floats:
        """Shape (p, r): ``estimates = root @ effects``, and ``root @ root.T`` is the inverse of X'WX."""
        root = self.basis.copy()
        root[0] = self.first_root
        return root

    @lazy
    def inverse(self) -> Floats:
        """Shape (p, p): the inverse of the shifted columns' cross-products."""
        return self.basis @ self.basis.T

    @lazy
    def dependencies(self) -> Floats:
        """Shape (p, aliased): the combinations of shifted columns that are zero in every fitted row."""
        result: Floats = -self.basis @ self.factor[:, ~self.kept]
        result[~self.kept, np.arange(result.shape[1])] = 1
        return result

    def slopes_about(self, shift: Floats) -> Floats:
        """The coefficients of the unshifted outcome on the columns less another shift."""
        slopes = self.slopes.copy()
        slopes[0] += self.outcome_shift + (shift - self.shift) @ self.slopes
        return slopes

    def linear(self, block: Block, shifted: Floats | None = None) -> Floats:
        """The linear predictor of each row, with its offset."""
        values = block.times(self.shift, self.slopes, shifted)
        values += self.outcome_shift
        return values if block.offset is None else values + block.offset

    def residuals(self, block: Block, shifted: Floats | None = None) -> Floats:
        """Each row's outcome less its linear predictor, unweighted."""
        return (block.y_less_offset - self.outcome_shift) - block.times(self.shift, self.slopes, shifted)

    def coordinates(self, block: Block, shifted: Floats | None = None) -> Floats:
        """Each row in the orthonormal columns, unweighted; shape (r, rows)."""
        return block.times(self.shift, self.basis, shifted)
