"""How good predictions are: mergeable sums of errors, and the measures made from them."""

import math
from dataclasses import dataclass

import numpy as np

from linewise.core.arrays import Array, Floats, Mask
from linewise.core.tables import Table
from linewise.estimators.glm.families import Binomial, Family

CALIBRATION_BINS = 10


@dataclass(frozen=True)
class Errors:
    """Weighted sums over predicted rows. ``ranked`` holds some rows' probability, events and non-events."""

    count: int
    weight: float
    squares: float
    sizes: float
    deviance: float
    loss: float
    mean: float
    spread: float
    ranked: tuple[Floats, ...] = ()

    def merged(self, other: "Errors") -> "Errors":
        """The sums over both sets of rows."""
        weight, step = self.weight + other.weight, other.mean - self.mean
        share = other.weight / (weight or 1)
        return Errors(
            self.count + other.count,
            weight,
            self.squares + other.squares,
            self.sizes + other.sizes,
            self.deviance + other.deviance,
            self.loss + other.loss,
            self.mean + step * share,
            self.spread + other.spread + step * step * self.weight * share,
            self.ranked + other.ranked,
        )


@dataclass(frozen=True)
class Scores:
    """Measures of prediction error; None where one does not suit the outcome."""

    rmse: float
    mae: float
    r_squared: float | None = None
    log_loss: float | None = None
    brier: float | None = None
    auc: float | None = None
    mean_deviance: float | None = None


def errors_of(family: Family | None, y: Floats, errors: Floats, weights: Floats | None, drawn: Mask) -> Errors:
    """The sums for rows with these outcomes and errors. Those ``drawn`` are kept for ranking."""
    weights = np.ones(len(y)) if weights is None else weights
    weight = float(weights.sum())
    mean = float(y @ weights) / (weight or 1)
    deviance = loss = 0.0
    ranked: tuple[Floats, ...] = ()
    if family is not None:
        fitted = np.clip(y - errors, 1e-15, 1 - 1e-15 if isinstance(family, Binomial) else None)
        kernel = family.evaluate(family.link(fitted), y)[2]
        deviance, loss = 2 * float((family.saturated(y) - kernel) @ weights), -float(kernel @ weights)
        if isinstance(family, Binomial):
            ranked = (np.stack([fitted, weights * y, weights * (1 - y)])[:, drawn],)
    squares, sizes = float(errors**2 @ weights), float(np.abs(errors) @ weights)
    return Errors(len(y), weight, squares, sizes, deviance, loss, mean, float((y - mean) ** 2 @ weights), ranked)


def scores_of(family: Family | None, errors: Errors, centred: bool) -> Scores:
    """The measures. R² compares the squared errors with the predicted rows' spread about their mean, or zero."""
    rmse, mae = math.sqrt(errors.squares / errors.weight), errors.sizes / errors.weight
    total = errors.spread + (0 if centred else errors.weight * errors.mean**2)
    r_squared = 1 - errors.squares / total if total else None
    if not isinstance(family, Binomial):
        return Scores(rmse, mae, r_squared, mean_deviance=None if family is None else errors.deviance / errors.weight)
    # Proportions stand for single trials, whose squared errors include the spread within a row.
    within = errors.mean * (1 - errors.mean) - errors.spread / errors.weight
    brier = errors.squares / errors.weight + max(within, 0.0)
    return Scores(rmse, mae, r_squared, errors.loss / errors.weight, brier, _area_under_curve(errors))


def calibration(errors: Errors) -> Table:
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


def _area_under_curve(errors: Errors) -> float | None:
    _, events, others = _by_probability(errors)
    pairs = float(events.sum() * others.sum())
    return float(events @ (np.cumsum(others) - others / 2)) / pairs if pairs else None


def _by_probability(errors: Errors) -> tuple[Array, Array, Array]:
    fitted, events, others = np.concatenate(errors.ranked, axis=1)
    # Equal probabilities must tie, though they were reached by different roundings.
    values, places = np.unique(np.round(fitted, 14), return_inverse=True)
    return values, np.bincount(places, events), np.bincount(places, others)
