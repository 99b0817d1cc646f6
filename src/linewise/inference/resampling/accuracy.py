"""How good predictions are: mergeable sums of errors, and the measures made from them."""

import math
from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Array, Floats, Mask
from linewise.core.tables import Table
from linewise.estimators.estimator import Estimator

CALIBRATION_BINS = 10
# What the kinds of model call the mean of their own loss.
_LOSSES = ("log_loss", "mean_deviance", "check_loss")


@dataclass(frozen=True)
class ErrorSums:
    """Weighted sums over predicted rows.

    Attributes
    ----------
    squares, sizes, loss : of the squared errors, the absolute errors and the estimator's loss
    mean, spread : the outcome's mean, and its sum of squares about that
    ranked : parts of shape (3, rows), with some rows' probability, events and non-events
    """

    count: int
    weight: float
    squares: float
    sizes: float
    loss: float
    mean: float
    spread: float
    ranked: tuple[Floats, ...] = ()

    def merged(self, other: "ErrorSums") -> "ErrorSums":
        """The sums over both sets of rows."""
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / (weight or 1)
        return ErrorSums(
            self.count + other.count,
            weight,
            self.squares + other.squares,
            self.sizes + other.sizes,
            self.loss + other.loss,
            self.mean + step * share,
            self.spread + other.spread + step * step * self.weight * share,
            self.ranked + other.ranked,
        )


@dataclass(frozen=True)
class Accuracy:
    """Measures of prediction error; None where one does not suit the outcome.

    ``loss`` is the mean of what the fit minimises, or for Huber's fit of the squared errors.
    """

    rmse: float
    mae: float
    loss: float
    r_squared: float | None = None
    log_loss: float | None = None
    brier: float | None = None
    auc: float | None = None
    mean_deviance: float | None = None
    check_loss: float | None = None


def error_sums(estimator: Estimator, y: Floats, errors: Floats, weights: Floats | None, drawn: Mask) -> ErrorSums:
    """The sums for rows with these outcomes and errors. Those ``drawn`` are kept for ranking."""
    weights = np.ones(len(y)) if weights is None else weights
    weight = float(weights.sum())
    mean = float(y @ weights) / (weight or 1)
    fitted = y - errors
    ranked: tuple[Floats, ...] = ()
    if "auc" in estimator.measures:
        ranked = (np.stack([fitted, weights * y, weights * (1 - y)])[:, drawn],)
    squares = float(errors**2 @ weights)
    sizes = float(np.abs(errors) @ weights)
    loss = float(estimator.loss(y, fitted) @ weights)
    return ErrorSums(len(y), weight, squares, sizes, loss, mean, float((y - mean) ** 2 @ weights), ranked)


def accuracy_of(estimator: Estimator, errors: ErrorSums, centred: bool) -> Accuracy:
    """The measures. R² compares the squared errors with the predicted rows' spread about their mean, or zero."""
    total = errors.spread + (0 if centred else errors.weight * errors.mean**2)
    loss = errors.loss / errors.weight
    own: dict[str, float | None] = {name: loss for name in _LOSSES if name in estimator.measures}
    if errors.ranked:
        # Proportions stand for single trials, whose squared errors include the spread within a row.
        within = errors.mean * (1 - errors.mean) - errors.spread / errors.weight
        own |= {"brier": errors.squares / errors.weight + max(within, 0.0), "auc": _area_under_curve(errors)}
    rmse = math.sqrt(errors.squares / errors.weight)
    mae = errors.sizes / errors.weight
    return Accuracy(rmse, mae, loss, 1 - errors.squares / total if total else None, **own)


def calibration_table(errors: ErrorSums) -> Table:
    """Predicted against observed shares of events, in up to ten groups of about equal size."""
    values, events, others = _by_probability(errors)
    sizes = events + others
    bins = ((np.cumsum(sizes) - sizes / 2) / sizes.sum() * CALIBRATION_BINS).astype(np.intp)
    totals, predicted, observed = (np.bincount(bins, column) for column in (sizes, sizes * values, events))
    used = totals > 0
    return {
        "predicted": predicted[used] / totals[used],
        "observed": observed[used] / totals[used],
        "n": totals[used],
    }


def _area_under_curve(errors: ErrorSums) -> float | None:
    _, events, others = _by_probability(errors)
    pairs = float(events.sum() * others.sum())
    return float(events @ (np.cumsum(others) - others / 2)) / pairs if pairs else None


def _by_probability(errors: ErrorSums) -> tuple[Array, Array, Array]:
    fitted, events, others = np.concatenate(errors.ranked, axis=1)
    # Equal probabilities must tie, though they were reached by different roundings.
    values, places = np.unique(np.round(fitted, 14), return_inverse=True)
    return values, np.bincount(places, events), np.bincount(places, others)
