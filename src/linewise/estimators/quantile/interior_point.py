"""A vertex at or near the minimum, by the Frisch-Newton method with Mehrotra's corrector (Portnoy and Koenker 1997).

The simplex takes several steps for each coefficient, and this method about twenty in all. Its answer is only a start:
the simplex goes on from it, and proves the minimum.
"""

import numpy as np
import scipy

from linewise.core.arrays import Floats
from linewise.estimators.quantile.simplex import Points, Simplex, Vertex

# Up to this many coefficients, the simplex is quicker without this method.
MOST_WITHOUT = 40
_MOST_STEPS = 40
# The duality gap at which to stop, and the size of the jitter, beside a typical row's loss.
_GAP, _JITTER = 1e-10, 1e-5
# The basis is chosen among this many rows for each coefficient.
_CANDIDATES = 3
_SIGNS = np.array([[1.0], [-1.0]])


def started_simplex(
    points: Points,
    quantile: float,
    tie_break: Floats,
    start: Vertex | None = None,
    outside_score: Floats | float = 0.0,
    warm: bool = False,
) -> Simplex:
    """A :class:`Simplex` with these arguments. With many coefficients, it starts where this method ends."""
    near = _near_vertex(points, quantile, outside_score) if len(tie_break) > MOST_WITHOUT else None
    return Simplex(points, quantile, tie_break, near or start, outside_score, warm or near is not None)


def _near_vertex(points: Points, quantile: float, outside_score: Floats | float) -> Vertex | None:
    """A start for :class:`Simplex`, of which only the basis counts. None where the method fails."""
    count, rank = points.x.shape
    try:
        with np.errstate(all="raise", under="ignore"):
            # A slightly lower quantile leans to the lowest of equally good fits.
            closeness = _closeness(points, quantile * (1 - 0.1 * rank / count), outside_score)
            leverage = closeness * points.quadratic_forms(points.inverse_products(closeness))
    except (FloatingPointError, np.linalg.LinAlgError):
        return None
    rows = np.argsort(-leverage)[: _CANDIDATES * rank]
    # Pivoting picks independent rows, the closest first.
    order = scipy.linalg.lu(points.dense(rows) * np.sqrt(closeness[rows, None]), p_indices=True)[0]
    basis = rows[np.argsort(order)[:rank]]
    if np.linalg.cond(points.dense(basis), 1) > 1e9:
        return None
    return Vertex(np.zeros(rank), np.zeros(rank), 0.0, basis)


def _closeness(points: Points, quantile: float, outside_score: Floats | float) -> Floats:
    """The rows' weights in the last Newton step, which are huge for those on the fit; shape (m,).

    The dual problem splits each row's weight into ``shares`` (2, m), above and below the fit. The residual is the
    difference of two positive ``parts`` (2, m), and at the minimum each share times its part is zero.
    """
    transposed, weights = points.x.T, points.weights
    residuals = points.y - points.x @ np.linalg.solve(points.products(weights), transposed @ (weights * points.y))
    scale = np.median(np.abs(residuals))
    residuals = residuals / scale + _JITTER * points.jitter
    shares = np.outer([1 - quantile, quantile], weights)
    parts = np.maximum(_SIGNS * -residuals, 0) + 0.5
    target = transposed @ shares[0] - outside_score
    for _ in range(_MOST_STEPS):
        ratios = parts / shares
        closeness: Floats = 1 / (ratios[0] + ratios[1])
        gap = np.vdot(shares, parts)
        if gap < _GAP * weights.sum():
            break
        factor = scipy.linalg.cho_factor(points.products(closeness), check_finite=False)
        excess, aim = transposed @ shares[0] - target, -parts
        for corrected in (False, True):
            pull = aim[0] - aim[1]
            change = scipy.linalg.cho_solve(factor, transposed @ (closeness * pull) + excess, check_finite=False)
            share_steps = _SIGNS * (closeness * (pull - points.x @ change))
            part_steps = aim - ratios * share_steps
            new_shares, new_parts = _advanced(shares, share_steps), _advanced(parts, part_steps)
            if not corrected:
                centre = (np.vdot(new_shares, new_parts) / gap) ** 3 * gap / shares.size
                aim = (centre - share_steps * part_steps) / shares - parts
        shares, parts = new_shares, new_parts
    return closeness


def _advanced(values: Floats, steps: Floats) -> Floats:
    """The values after as much of the steps as keeps them all positive."""
    return values + steps * (1 / max(1.0, -float((steps / values).min()) / 0.9995))
