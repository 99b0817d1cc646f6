"""A model's coefficients in resamples of its rows or clusters, each by the quickest exact way."""

from collections.abc import Iterable

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.errors import DataError
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.orthonormal import in_orthonormal_columns
from linewise.solver.leverage import products_by_group
from linewise.solver.reweighting import is_sparse, reweighting, solved_effects, symmetric_places

# The most products of a unit's columns with each other that are kept, over all units.
_MOST_PRODUCTS = 2**25
# From this many columns, a dense solve for each resample is slower than a sparse one.
_MOST_DENSE = 100
# A batch of resamples takes about this many numbers in each array.
_BATCH_CELLS = 2**17
# Newton's method needs about five steps from the fit to all the rows, and thirty to take separated rows to their limit.
# The sparse equations damp such steps, and never get there.
_PROMPT_STEPS, _MOST_STEPS = 15, 60
# A step that moves some row's linear predictor further than this may overshoot, and is shortened. A row whose outcome
# is at a bound cannot overshoot towards it.
_LONGEST_STEP = 2.0
# After a step this short, the error is about its square; or where the steps shrink only steadily, below its own size.
_LAST_STEP, _LAST_STEADY_STEP = 1e-5, 1e-9
_MOST_STEADY_STEPS = 200
# Resamples that mostly fail are given up between tasks, so these are short where one can.
_MOST_IN_TASK = 128


class ResampledFits:
    """Fits each resample in full. The units that are drawn are the rows of ``view``, or their ``clusters``.

    ``batch`` is how many resamples are best taken at once, and ``is_threaded`` whether batches gain by threads.
    A thread takes up to ``most_in_task`` resamples at a time.
    """

    batch, is_threaded, most_in_task = 1, False, 2**31

    def __init__(self, fit: Fit, view: FittedRows, clusters: Ints | None) -> None:
        self.fit, self.view, self.clusters = fit, view, clusters

    def coefficients(self, batches: Iterable[Floats]) -> Floats:
        """Shape (resamples, p); NaN where a resample gives none. A batch (B, units) has the times each was drawn."""
        clusters = self.clusters
        return np.vstack([self._of_rows(times if clusters is None else times[:, clusters]) for times in batches])

    def _of_rows(self, times: Floats) -> Floats:
        return np.array(list(map(self._in_full, times)))

    def _in_full(self, times: Floats) -> Floats:
        fit, rows, names = self.fit, self.view.rows, self.fit.coefficient_names
        if self.view.counts is None:
            resample = fit.data().of_rows(rows, np.repeat(np.arange(len(times)), times.astype(np.intp)))
        else:
            resample = fit.data().recounted(rows, np.rint(times * self.view.counts).astype(np.int64))
        try:
            again = fit.estimator.fit(resample)
        except DataError:
            return np.full(len(names), np.nan)
        if again.coefficient_names != names:
            return np.full(len(names), np.nan)
        if again.rank < fit.rank:
            return in_orthonormal_columns(again.solution, again.has_intercept, np.eye(len(names)))[0]
        return again.solution.estimates


class _FromProducts(ResampledFits):
    """Least squares. A resample's cross-products are its units' own times their counts: one product for a batch."""

    is_threaded = True

    def __init__(self, fit: Fit, view: FittedRows, clusters: Ints | None) -> None:
        super().__init__(fit, view, clusters)
        columns = np.vstack([view.q, view.scaled])
        first, second = np.triu_indices(len(columns))
        if clusters is None:
            self._products = (columns[first] * columns[second]).T
        else:
            self._products = products_by_group(columns, clusters, int(clusters.max()) + 1)[:, first, second]
        self._places = symmetric_places(len(columns))
        # Many products are read from memory, and so should serve many resamples at a time.
        self.batch = max(1, _BATCH_CELLS // len(self._products), min(len(first) // 4, 64))

    def coefficients(self, batches: Iterable[Floats]) -> Floats:
        sums = np.vstack([times @ self._products for times in batches])[:, self._places]
        changes = solved_effects(self.fit.solution, sums[:, :-1, :-1], sums[:, :-1, -1])[0]
        return self.fit.solution.estimates + changes


class _OneStep(ResampledFits):
    """Least squares, where the units' products would be too many."""

    is_threaded = True

    def __init__(self, fit: Fit, view: FittedRows, clusters: Ints | None) -> None:
        super().__init__(fit, view, clusters)
        self._equations = reweighting(fit.solution, view.rows.block, view.weights)
        self.batch = max(1, _BATCH_CELLS // (fit.row_count * fit.rank))

    def _weights(self, times: Floats) -> Floats:
        given = self.view.rows.block.weights
        return times if given is None else times * given

    def _of_rows(self, times: Floats) -> Floats:
        weights = self._weights(times)
        changes = self._equations.steps(weights, weights * self.view.residuals).coefficients
        return self.fit.solution.estimates + changes


class _Newton(_OneStep):
    """A likelihood's maximum, from the fit to all the rows. A resample that does not soon converge is fitted in full.

    Rows that a resample separates lose their weight step by step, until the coefficients that only they determine are
    undefined. The others are then at their limit.
    """

    most_in_task = _MOST_IN_TASK

    def _of_rows(self, times: Floats) -> Floats:
        scoring, y = self.fit.estimator.scoring(self.view), self.view.rows.block.y
        assert scoring is not None
        weights = self._weights(times) if scoring.is_finite else self._without_certain_levels(self._weights(times))
        linear, found = (np.tile(start, (len(times), 1)) for start in (self.view.linear, self.fit.solution.estimates))
        if scoring.is_finite:
            # A penalised likelihood can have several maxima, and its fit is the one that is reached from no effects.
            linear[:], found = 0 if (offset := self.view.rows.block.offset) is None else offset, 0 * found
        moving, is_slow = np.arange(len(times)), np.zeros(len(times), dtype=bool)
        may_fall_too_far = (y > 0) | scoring.is_finite
        may_rise_too_far = (y < 1) | (self.fit.outcome == "count") | scoring.is_finite
        most, last = (_MOST_STEPS, _LAST_STEP) if scoring.is_exact else (_MOST_STEADY_STEPS, _LAST_STEADY_STEP)
        for taken in range(_PROMPT_STEPS if is_sparse(self.fit.solution, self.view.rows.block) else most):
            steps = self._equations.steps(*(weights * part for part in scoring.derivatives(linear, weights)))
            changes = steps.linear * (weights > 0)
            longest = np.abs(changes).max(axis=1)
            shares = np.ones((len(moving), 1))
            if longest.max() > _LONGEST_STEP:
                risky = np.maximum(changes * may_rise_too_far, -changes * may_fall_too_far).max(axis=1, keepdims=True)
                shares = _LONGEST_STEP / np.maximum(risky, _LONGEST_STEP)
            is_slow[moving] = scoring.is_exact and taken >= _PROMPT_STEPS
            found[moving] += shares * steps.coefficients
            linear += shares * changes
            goes_on = ~(longest < last)
            if self.fit.outcome == "yes_no" and not scoring.is_finite:
                is_separated = self._tells_every_row(linear, weights)
                found[moving[is_separated]], goes_on = np.nan, goes_on & ~is_separated
            moving, weights, linear = moving[goes_on], weights[goes_on], linear[goes_on]
            scoring.narrow(goes_on)
            if not len(moving):
                break
        # A slow climb that loses no coefficient may only have stalled, where its scores round to zero.
        for at in np.union1d(moving, np.flatnonzero(is_slow & ~np.isnan(found).any(axis=1))):
            found[at] = self._in_full(times[at])
        return found

    def _tells_every_row(self, linear: Floats, weights: Floats) -> Mask:
        """Which resamples are separated completely: any larger multiple of their coefficients fits every row better."""
        block = self.view.rows.block
        sides = np.subtract(block.y == 1, block.y == 0, dtype=np.float64)
        own = linear if block.offset is None else linear - block.offset
        return np.asarray(((own * sides > 0) | (weights == 0)).all(axis=1))

    def _without_certain_levels(self, weights: Floats) -> Floats:
        """A level with no events, or only events, has an infinite coefficient. In that limit its rows say nothing."""
        block, weights = self.view.rows.block, weights.copy()
        outcomes = [block.y, 1 - block.y] if self.fit.outcome == "yes_no" else [block.y]
        for coded, (width, _) in zip(block.coded, block.layout.groups, strict=True):
            for own in weights if coded.multiplier is None else ():
                is_open = np.all([np.bincount(coded.codes, own * y, width + 1) > 0 for y in outcomes], axis=0)
                # The last code is the baseline's, which has a column only by way of the intercept.
                is_open[-1] |= not self.fit.has_intercept
                own *= is_open[coded.codes]
        return weights


def resampled_fits(fit: Fit, view: FittedRows, clusters: Ints | None) -> ResampledFits:
    """The quickest way that gives what fitting each resample in full would."""
    if fit.sums_of_squares is not None:
        units = fit.row_count if clusters is None else int(clusters.max()) + 1
        are_many = units * (fit.rank + 1) ** 2 > _MOST_PRODUCTS
        is_wide = fit.rank >= _MOST_DENSE and is_sparse(fit.solution, view.rows.block)
        return (_OneStep if are_many or is_wide else _FromProducts)(fit, view, clusters)
    # Absorbed effects are no columns, and so would not move.
    takes_steps = not fit.groupings and fit.estimator.scoring(view) is not None
    return (_Newton if takes_steps else ResampledFits)(fit, view, clusters)
