"""Whole groups of a mixed model's rows, with their conditional residuals, for its checks."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.lazy import lazy
from linewise.data.chunk import Chunk
from linewise.data.sample import row_hash
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.mixed.conditional import known_part
from linewise.inference.mixed.leverage import row_leverage
from linewise.inference.mixed.variances import require_random
from linewise.passes.group_coding import GroupCoding
from linewise.passes.ordering import order_key

MOST_ROWS = 20_000
_MOST_CELLS = 2_000_000
# Where fewer groups than this would be drawn, runs of rows are drawn from all of them instead.
_LEAST_GROUPS, _RUN = 50, 64


class GroupSample:
    """All fitted rows, or about ``MOST_ROWS`` in whole groups of the ``outer`` factor.

    Attributes
    ----------
    residuals : the conditional residuals, times the roots of the weights, over σ
    in_rows : each factor's working columns and codes
    """

    def __init__(self, fit: Fit) -> None:
        self.fit, self.random, dataset = fit, require_random(fit), fit.data("Checking")
        self.outer = self.random.outermost(_LEAST_GROUPS)
        share = min(MOST_ROWS, _MOST_CELLS / fit.rank) / fit.row_count
        coding = self.random.groups().codings[self.outer]
        self.has_whole_groups = share >= 1 or share * coding.count >= _LEAST_GROUPS
        if share < 1:
            dataset = dataset.narrowed(partial(_drawn, coding if self.has_whole_groups else None, share))
        self.view = FittedRows(fit.predictor, dataset.sample())
        self.chunk, weights = self.view.rows.chunk, self.view.weights
        self.weights = np.ones(len(self.chunk)) if weights is None else weights
        self.residuals = self.view.scaled / fit.dispersion**0.5
        self.in_rows = list(self.random.in_rows(self.chunk))

    def __len__(self) -> int:
        return len(self.residuals)

    @lazy
    def _coordinates(self) -> Floats:
        return self.fit.solution.coordinates(self.view.rows.block)

    @lazy
    def _untaken(self) -> Floats:
        """The fixed columns less what the groups' effects take up of them."""
        return self._coordinates - known_part(self.random, self.in_rows)[0]

    @lazy
    def leverage(self) -> Floats:
        """The diagonal of the hat matrix."""
        return row_leverage(self.fit, self.view.rows)

    @lazy
    def standardized(self) -> Floats:
        """The residuals, each with a variance of one under the model."""
        return np.asarray(self.residuals / np.sqrt(1 - self.leverage))

    @lazy
    def influence(self) -> Floats:
        """Shape (p, rows): the standard errors by which a row's error of one σ moves each coefficient."""
        return self._in_errors(self._untaken)

    @lazy
    def scores(self) -> Floats:
        """Shape (p, rows): summed over a cluster, how many standard errors it moves each coefficient."""
        return np.asarray(self._in_errors(self._coordinates) * self.residuals)

    def _in_errors(self, columns: Floats) -> Floats:
        root = self.fit.solution.root
        errors = np.sqrt(np.einsum("pi,pi->p", root @ self.random.covariance, root))
        scale = np.sqrt(self.weights * self.fit.row_count / len(self))
        moves: Floats = (root / np.where(errors > 0, errors, np.inf)[:, None]) @ self.random.covariance @ columns
        return moves * scale

    def neighbours(self, factor: int) -> tuple[Ints, Ints]:
        """The pairs of rows that follow each other in a group: in the fit's order, or else as they stand."""
        spec, codes = self.fit.spec, self.in_rows[factor][1]
        times = self.chunk.row_numbers
        if spec.time_column is not None:
            times = order_key(spec.time_column, self.fit.design.info[spec.time_column], self.chunk)
        order = np.lexsort((times, codes))
        same = codes[order[1:]] == codes[order[:-1]]
        return order[:-1][same], order[1:][same]

    def shared_leverage(self, first: Ints, second: Ints) -> Floats:
        """For pairs of rows, minus the covariance that the fit alone gives their ``residuals``.

        It leaves out what the effects of two different groups have in common.
        """
        sums: list[Floats] = []
        for sign in (1, -1):
            both: Sequence[tuple[Floats, Ints]] = [
                (z[:, first] + sign * z[:, second], np.where(codes[first] == codes[second], codes[first], -1))
                for z, codes in self.in_rows
            ]
            sums.append(known_part(self.random, both)[1])
        rest = self._untaken
        fixed = np.einsum("in,in->n", self.random.covariance @ rest[:, first], rest[:, second])
        shared: Floats = (fixed + (sums[0] - sums[1]) / 4) * np.sqrt(self.weights[first] * self.weights[second])
        return shared


def _drawn(coding: GroupCoding | None, share: float, chunk: Chunk) -> Mask:
    return row_hash(chunk.row_numbers // _RUN if coding is None else coding.codes(chunk)) < share
