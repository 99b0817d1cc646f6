"""Sum a model's errors of prediction, and those of the null model, on the scale that was asked for."""

from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.data.chunk import Chunk
from linewise.data.sample import row_hash
from linewise.design.screen import Screen
from linewise.estimators.estimator import Estimator
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.links import IDENTITY
from linewise.inference.prediction.forecast import estimable
from linewise.inference.prediction.scales import OutcomeScale
from linewise.inference.prediction.smearing import Smearing
from linewise.inference.resampling.accuracy import ErrorSums, error_sums
from linewise.inference.result import inference_of
from linewise.passes.rows import Reader, Rows
from linewise.solver.leverage import FULL_LEVERAGE


@dataclass(frozen=True)
class HeldOutErrors:
    """The model's and the null model's errors, and how many rows were ``skipped`` for having no prediction."""

    model: ErrorSums
    null: ErrorSums
    skipped: int

    def merged(self, other: "HeldOutErrors") -> "HeldOutErrors":
        """Those of both sets of rows."""
        return HeldOutErrors(self.model.merged(other.model), self.null.merged(other.null), self.skipped + other.skipped)


@dataclass(frozen=True)
class Scorer:
    """Sums errors. About ``share`` of the rows are kept for ranking.

    With a ``transform``, errors are in the outcome's own units, and each prediction is times its model's ``smearing``.
    """

    estimator: Estimator
    share: float
    transform: OutcomeScale | None = None
    smearing: Smearing | None = None
    null_smearing: Smearing | None = None

    def errors(self, fit: Fit, rows: Rows) -> Floats:
        """The rows' residuals. The mean of a logged outcome averages over their groups' unknown effects too."""
        errors = FittedRows(fit.predictor, rows).residuals
        if self.smearing is None:
            return errors
        errors = np.where(np.isnan(self.smearing.factor(rows.unswept.weights)), np.nan, errors)
        return errors - self.smearing.growth * inference_of(fit).effects_variance(fit, rows.chunk) / 2

    def compared(self, rows: Rows, errors: Floats, null_errors: Floats) -> HeldOutErrors:
        """The model's and the null model's errors, on the rows that the model can predict."""
        undefined = np.isnan(errors)
        kept = ~undefined if undefined.any() else slice(None)
        model = self.summed(rows, errors, self.smearing, kept)
        null = self.summed(rows, null_errors, self.null_smearing, kept)
        return HeldOutErrors(model, null, len(errors) - model.count)

    def summed(
        self, rows: Rows, errors: Floats, smearing: Smearing | None, kept: Mask | slice = slice(None)
    ) -> ErrorSums:
        """The sums of one model's errors."""
        block, y = rows.unswept, rows.block.y
        if self.transform is not None:
            factor = 1.0 if smearing is None else smearing.factor(block.weights)
            y, errors = self.transform.back(y), self.transform.back(y) - self.transform.back(y - errors, factor)
        elif block.offset is not None and self.estimator.family.link is IDENTITY:
            # As in the fit's own R², a line gets no credit for its offset.
            y = y - block.offset
        ranks_all = "auc" not in self.estimator.measures or self.share >= 1
        drawn = np.ones(len(y), dtype=bool) if ranks_all else row_hash(rows.chunk.row_numbers) < self.share
        weights = None if block.weights is None else block.weights[kept]
        return error_sums(self.estimator, y[kept], errors[kept], weights, drawn[kept])


def one_out_errors(view: FittedRows) -> Floats:
    """Each row's error when it is predicted from all the others; NaN at a leverage of 1."""
    return view.residuals / np.where(view.unit_leverage > FULL_LEVERAGE, np.nan, 1 - view.unit_leverage)


def prediction_errors(fit: Fit, null: Fit, chunk: Chunk, earlier: Chunk | None, scorer: Scorer) -> HeldOutErrors:
    """Those of rows that neither fit has seen. ``earlier`` has the rows before them, under differencing."""
    rows, null_rows = (_in_groups(own, chunk, earlier) for own in (fit, null))
    errors = np.where(estimable(fit, rows.block), scorer.errors(fit, rows), np.nan)
    return scorer.compared(rows, errors, FittedRows(null.predictor, null_rows).residuals)


def _in_groups(fit: Fit, chunk: Chunk, earlier: Chunk | None) -> Rows:
    rows = Reader(fit.design, Screen(fit.design.info, ())).rows(chunk, earlier)
    return replace(rows, block=fit.estimator.in_groups(fit, rows).block, before=rows.block)
