"""The diagonal of a mixed model's hat matrix."""

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.fit import Fit
from linewise.estimators.mixed.conditional import known_part
from linewise.inference.mixed.variances import require_random
from linewise.passes.rows import Rows


def row_leverage(fit: Fit, rows: Rows) -> Floats:
    """The share of each fitted row's outcome that goes into its own fitted value, through coefficients and effects."""
    random = require_random(fit)
    weights = 1.0 if rows.block.weights is None else rows.block.weights
    taken, variances = known_part(random, list(random.in_rows(rows.chunk)))
    rest = fit.solution.coordinates(rows.block) - taken
    shares: Floats = weights * (variances + np.einsum("in,in->n", random.covariance @ rest, rest))
    return shares.clip(max=1 - 1e-6)
