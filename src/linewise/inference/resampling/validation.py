"""Prediction error on rows that were not fitted, beside the in-sample error and the null model's."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from numbers import Real
from typing import Any

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Mask
from linewise.core.errors import DataError, OptionError
from linewise.core.numbers import percent
from linewise.core.options import choice, whole_number
from linewise.core.tables import Table
from linewise.data.chunk import Chunk
from linewise.data.sample import EXACT_ROWS, row_hash
from linewise.design.faults import require_finite
from linewise.design.screen import Screen
from linewise.design.unseen import unseen_rows
from linewise.estimators.estimator import Estimator
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows, Predictor
from linewise.estimators.links import IDENTITY
from linewise.estimators.pipeline import fitted_again
from linewise.formula.syntax import columns_in
from linewise.inference.prediction.domain import measure_domain
from linewise.inference.prediction.forecast import SCALES, estimable
from linewise.inference.prediction.new_rows import open_new_rows
from linewise.inference.prediction.scales import OutcomeScale, require_own_units
from linewise.inference.resampling.accuracy import Accuracy, ErrorSums, accuracy_of, calibration_table, error_sums
from linewise.inference.resampling.fold_fits import fold_fits
from linewise.inference.result import inference_of
from linewise.passes.dataset import rows_located
from linewise.passes.folds import DEFAULT_FOLDS, FORWARD_FOLDS, MOST_FOLDS, Folds, make_folds
from linewise.passes.rows import Reader, Rows
from linewise.solver.leverage import FULL_LEVERAGE

_NO_ROWS = ErrorSums(0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)


@dataclass(frozen=True)
class Validated:
    """The accuracy on ``count`` rows. ``skipped`` rows could not be predicted, as where a level is seen once."""

    method: str
    count: int
    skipped: int
    out_of_sample: Accuracy
    in_sample: Accuracy
    null: Accuracy
    press: float
    calibration: Table | None
    notices: tuple[Notice, ...] = ()
    # The column in whose units the errors are, where those are not the model's own.
    units: str | None = None


@dataclass(frozen=True)
class _Tested:
    model: ErrorSums
    null: ErrorSums
    skipped: int

    def merged(self, other: "_Tested") -> "_Tested":
        return _Tested(self.model.merged(other.model), self.null.merged(other.null), self.skipped + other.skipped)


@dataclass(frozen=True)
class _Scorer:
    """Sums errors. About ``share`` of the rows are kept for ranking.

    With a ``transform``, errors are in the outcome's own units, and each prediction is times its model's ``smearing``.
    """

    estimator: Estimator
    share: float
    transform: OutcomeScale | None = None
    smearing: float = 1.0
    null_smearing: float = 1.0
    # Under smearing, the outcome is exp(growth × the model's outcome).
    growth: float = 0.0

    def compared(self, rows: Rows, errors: Floats, null_errors: Floats) -> _Tested:
        """The model's and the null model's errors, on the rows that the model can predict."""
        undefined = np.isnan(errors)
        kept = ~undefined if undefined.any() else slice(None)
        model = self.summed(rows, errors, self.smearing, kept)
        null = self.summed(rows, null_errors, self.null_smearing, kept)
        return _Tested(model, null, len(errors) - model.count)

    def summed(self, rows: Rows, errors: Floats, smearing: float, kept: Mask | slice = slice(None)) -> ErrorSums:
        """The sums of one model's errors."""
        block, y = rows.unswept, rows.block.y
        if self.transform is not None:
            y, errors = self.transform.back(y), self.transform.back(y) - self.transform.back(y - errors, smearing)
        elif block.offset is not None and self.estimator.family.link is IDENTITY:
            # As in the fit's own R², a line gets no credit for its offset.
            y = y - block.offset
        ranks_all = "auc" not in self.estimator.measures or self.share >= 1
        drawn = np.ones(len(y), dtype=bool) if ranks_all else row_hash(rows.chunk.row_numbers) < self.share
        weights = None if block.weights is None else block.weights[kept]
        return error_sums(self.estimator, y[kept], errors[kept], weights, drawn[kept])


def _scorer(fit: Fit, scale: str) -> _Scorer:
    transform = None if scale == "model" else require_own_units(fit, scale)
    scorer = _Scorer(fit.estimator, EXACT_ROWS / fit.row_count, transform)
    if scale != "mean":
        return scorer
    assert transform is not None
    smearing, null_smearing = (measure_domain(own).smearing for own in (fit, _null_fit(fit)))
    return replace(scorer, smearing=smearing, null_smearing=null_smearing, growth=transform.growth)


def validate(
    fit: Fit,
    folds: int | None = None,
    holdout: float | None = None,
    test: Any = None,
    seed: int = 0,
    scale: str = "model",
    **reading: Any,
) -> Validated:
    """Leave-one-out where it has a closed form, unless folds, a held-out share or a test table is given."""
    if sum(option is not None for option in (folds, holdout, test)) > 1:
        raise OptionError("folds, holdout and test are three ways to validate. Give one of them.")
    if holdout is not None and not (isinstance(holdout, Real) and 0 < holdout < 1):
        raise OptionError(f"holdout is the share of rows to test, such as 0.2; got {holdout!r}.")
    folds = None if folds is None else whole_number("folds", folds, 2, MOST_FOLDS)
    if test is None:
        fit.require_observed("Validation on the fitted rows")
    fit = fit if fit.has_one_level else _within_groups(fit)
    dataset, spec = fit.where_observed().data("Validation"), fit.spec
    scorer, bare = _scorer(fit, choice("scale", scale, SCALES)), replace(fit, dataset=None)
    closed_form = fit.sums_of_squares is not None and spec.cluster is None and spec.order is None
    closed_form = closed_form and fit.has_given_terms and fit.has_exact_leverage
    notices: tuple[Notice, ...] = ()
    if test is not None:
        method = "a separate test table"
        tested, notices = _on_table(fit, test, reading, replace(scorer, share=1.0))
    elif closed_form and folds is None and holdout is None:
        method = "leaving out one row at a time"
        null = _null_fit(fit)
        tested = fit.reduce(partial(_one_out, scorer, null.predictor, null.data().reader), _Tested.merged)
    elif fit.predictor.counted and spec.cluster is None and spec.order is None:
        method, tested = _on_counted_folds(fit, folds or DEFAULT_FOLDS, holdout, whole_number("seed", seed, 0), scorer)
    else:
        asked = folds, holdout, whole_number("seed", seed, 0)
        split = inference_of(fit).folds(fit, *asked) or make_folds(dataset, fit.row_count, *asked)
        method, tested = split.description, _on_folds(fit, _null_fit(fit), split, scorer)
    if not tested.model.count:
        raise DataError(
            "No held-out row can be predicted from the others: each has a level of its own. Use fewer factors."
        )
    own = dataset.reduce(partial(_in_sample, bare, scorer), ErrorSums.merged)
    centred = fit.has_intercept or fit.link is not IDENTITY
    return Validated(
        method if test is not None else method + _repeated(fit),
        round(tested.model.weight) if fit.predictor.counted else tested.model.count,
        tested.skipped,
        out_of_sample=accuracy_of(fit.estimator, tested.model, centred),
        in_sample=accuracy_of(fit.estimator, own, centred),
        null=accuracy_of(fit.estimator, tested.null, centred),
        press=tested.model.squares,
        calibration=calibration_table(tested.model) if tested.model.ranked else None,
        notices=notices,
        units=None if scorer.transform is None else scorer.transform.column,
    )


def _within_groups(fit: Fit) -> Fit:
    """The fit without the splits that would hold out whole groups, whose absorbed effects nothing else could give."""
    # Going forward, the first stretch alone must have several rows for each effect.
    is_short = fit.row_count < 3 * (FORWARD_FOLDS + 1) * (fit.absorbed_parameters + 1)
    timed = is_short or fit.spec.time_column in fit.design.formula.group_columns
    spec = replace(
        fit.spec, cluster=None, second_cluster=None, order=None if timed else fit.spec.order, se=None, lag=None
    )
    return replace(fit, spec=spec, dataset=replace(fit.data("Validation"), spec=spec))


def _repeated(fit: Fit) -> str:
    """What each refit chooses anew, as the end of a validation's description."""
    if not fit.has_given_terms:
        return ", with the terms selected anew from the other rows"
    return f", with the {fit.estimator.tuned} tuned anew on the other rows" if fit.estimator.tuned else ""


def one_out_errors(view: FittedRows) -> Floats:
    """Each row's error when it is predicted from all the others; NaN at a leverage of 1."""
    return view.residuals / np.where(view.unit_leverage > FULL_LEVERAGE, np.nan, 1 - view.unit_leverage)


def _null_fit(fit: Fit) -> Fit:
    design = fit.design.with_terms(())
    design = replace(design, formula=replace(design.formula, intercept=True))
    return fit.estimator.baseline().fit(fit.data().with_design(design))


def _one_out(scorer: _Scorer, null: Predictor, reader: Reader, view: FittedRows) -> _Tested:
    plain = reader.rows(view.rows.chunk, view.rows.earlier)
    return scorer.compared(view.rows, one_out_errors(view), one_out_errors(FittedRows(null, plain)))


def _on_folds(fit: Fit, null: Fit, split: Folds, scorer: _Scorer) -> _Tested:
    dataset = fit.data()
    with _refitting(split.description):
        pairs = zip(fold_fits(fit, split), fold_fits(null, split), strict=True)
        fits = dict(zip(split.tested, pairs, strict=True))
    return dataset.reduce_chunks(partial(_fold_errors, dataset.reader, split, fits, scorer), _Tested.merged)


def _on_counted_folds(fit: Fit, folds: int, holdout: float | None, seed: int, scorer: _Scorer) -> tuple[str, _Tested]:
    """Under frequency weights the observations are dealt out, and not the rows, which are whole cells of a table."""
    view = fit.sample(fit.row_count)
    assert view.counts is not None
    counts = view.counts.astype(np.int64)
    shares = np.full(folds, 1 / folds) if holdout is None else np.array([holdout, 1 - holdout])
    dealt = np.random.default_rng(seed).multinomial(counts, shares).T
    method = f"{folds} folds" if holdout is None else f"a random {percent(holdout, 0)} of the observations, held out"
    parts = []
    for tested in filter(np.any, dealt if holdout is None else dealt[:1]):
        with _refitting(method):
            model = fitted_again(fit, fit.data().recounted(view.rows, counts - tested))
            null = _null_fit(model)
        parts.append(_predicted(model, null, fit.data().recounted(view.rows, tested).sample().chunk, None, scorer))
    if not parts:
        raise OptionError("That share holds out no observation. Give a larger one.")
    return method, reduce(_Tested.merged, parts)


@contextmanager
def _refitting(method: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"The model cannot be refitted without the rows held out ({method}). {error.message}") from None


def _fold_errors(
    reader: Reader, split: Folds, fits: Mapping[int, tuple[Fit, ...]], scorer: _Scorer, chunk: Chunk
) -> _Tested | None:
    later, earlier, _ = reader.usable(chunk)
    numbers, parts = split.assign(later), []
    for fold, (fit, null) in fits.items():
        if len(own := np.flatnonzero(numbers == fold)):
            parts.append(_predicted(fit, null, later.take(own), earlier and earlier.take(own), scorer))
    return reduce(_Tested.merged, parts) if parts else None


def _on_table(fit: Fit, table: Any, reading: Mapping[str, Any], scorer: _Scorer) -> tuple[_Tested, tuple[Notice, ...]]:
    if fit.spec.difference:
        raise OptionError("A differenced fit cannot be tested on another table. Give folds or holdout.")
    design, formula = fit.design, fit.design.formula
    groups = () if fit.has_one_level else formula.group_columns
    needed = list(dict.fromkeys([*columns_in(formula.outcome), *design.predictors, *groups]))
    weights = [] if design.weights is None else columns_in(design.weights)
    rows = open_new_rows(fit, table, reading, needed, [*formula.group_columns, *weights])
    translate, design = rows.translate, rows.translate.new_design
    has_weights = translate.names.keys() >= set(weights)
    screen = Screen(design.info, tuple(translate.names), design.weights if has_weights else None)
    model = replace(fit, design=design, dataset=None)
    null = _null_fit(fit)
    null = replace(null, design=replace(null.design, info=design.info), dataset=None)

    def tested(chunk: Chunk) -> _Tested:
        usable = screen.apply(translate(chunk))[0]
        usable = usable.take(np.flatnonzero(~unseen_rows(design, usable)))
        if not len(usable):
            return _Tested(_NO_ROWS, _NO_ROWS, len(chunk))
        require_finite([*formula.variables, *formula.offsets, formula.outcome], design.evaluator(usable), usable)
        result = _predicted(model, null, usable, None, scorer)
        return replace(result, skipped=result.skipped + len(chunk) - len(usable))

    with rows_located(rows.source):
        result = rows.scan.reduce(tested, _Tested.merged)
    if not result.model.count:
        raise DataError(
            "The test table has no complete row whose levels were fitted. Give it the outcome and all the predictors."
        )
    return result, rows.notices


def _predicted(fit: Fit, null: Fit, chunk: Chunk, earlier: Chunk | None, scorer: _Scorer) -> _Tested:
    rows, null_rows = (_in_groups(own, chunk, earlier) for own in (fit, null))
    errors = np.where(estimable(fit, rows.block), FittedRows(fit.predictor, rows).residuals, np.nan)
    if scorer.growth:
        # The mean of a logged outcome averages over new groups too.
        errors = errors - scorer.growth * inference_of(fit).new_group_variance(fit, chunk) / 2
    return scorer.compared(rows, errors, FittedRows(null.predictor, null_rows).residuals)


def _in_groups(fit: Fit, chunk: Chunk, earlier: Chunk | None) -> Rows:
    rows = Reader(fit.design, Screen(fit.design.info, ())).rows(chunk, earlier)
    return replace(rows, block=fit.estimator.in_groups(fit, rows).block, before=rows.block)


def _in_sample(fit: Fit, scorer: _Scorer, rows: Rows) -> ErrorSums:
    return scorer.summed(rows, FittedRows(fit.predictor, rows).residuals, scorer.smearing)
