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
from linewise.core.options import whole_number
from linewise.core.tables import Table
from linewise.data.chunk import Chunk
from linewise.data.sample import EXACT_ROWS, row_hash
from linewise.design.faults import require_finite
from linewise.design.screen import Screen
from linewise.estimators.estimator import Estimator
from linewise.estimators.fit import Fit, FittedRows, Predictor
from linewise.estimators.links import IDENTITY
from linewise.formula.syntax import columns_in
from linewise.inference.covariance.spectra import FULL_LEVERAGE
from linewise.inference.prediction.forecast import estimable
from linewise.inference.prediction.new_rows import open_new_rows
from linewise.inference.resampling.folds import DEFAULT_FOLDS, MOST_FOLDS, Folds, make_folds
from linewise.inference.resampling.refits import refits
from linewise.inference.resampling.scores import Errors, Scores, calibration, errors_of, scores_of
from linewise.passes.dataset import either_or_merged, rows_located
from linewise.passes.rows import Reader, Rows
from linewise.solver.block import dense_layout


@dataclass(frozen=True)
class Validated:
    """Scores on ``count`` rows. ``skipped`` rows could not be predicted, as where a level is seen once."""

    method: str
    count: int
    skipped: int
    out_of_sample: Scores
    in_sample: Scores
    null: Scores
    press: float
    calibration: Table | None
    notices: tuple[Notice, ...] = ()


@dataclass(frozen=True)
class _Tested:
    model: Errors
    null: Errors
    skipped: int

    def merged(self, other: "_Tested") -> "_Tested":
        return _Tested(self.model.merged(other.model), self.null.merged(other.null), self.skipped + other.skipped)


def validate(
    fit: Fit, folds: int | None = None, holdout: float | None = None, test: Any = None, seed: int = 0, **reading: Any
) -> Validated:
    """Leave-one-out where it has a closed form, unless folds, a held-out share or a test table is given."""
    if sum(option is not None for option in (folds, holdout, test)) > 1:
        raise OptionError("folds, holdout and test are three ways to validate. Give one of them.")
    if holdout is not None and not (isinstance(holdout, Real) and 0 < holdout < 1):
        raise OptionError(f"holdout is the share of rows to test, such as 0.2; got {holdout!r}.")
    folds = None if folds is None else whole_number("folds", folds, 2, MOST_FOLDS)
    dataset, spec = fit.data("Validation"), fit.spec
    share, bare = EXACT_ROWS / fit.solution.count, replace(fit, dataset=None)
    closed_form = fit.sums_of_squares is not None and spec.cluster is None and spec.order is None
    notices: tuple[Notice, ...] = ()
    if test is not None:
        method, (tested, notices) = "a separate test table", _on_table(fit, test, reading)
    elif closed_form and folds is None and holdout is None:
        method, tested = (
            "leaving out one row at a time",
            fit.reduce(partial(_one_out, _null_fit(fit).predictor), _Tested.merged),
        )
    elif fit.predictor.counted and spec.cluster is None and spec.order is None:
        method, tested = _on_counted_folds(fit, folds or DEFAULT_FOLDS, holdout, whole_number("seed", seed, 0))
    else:
        split = make_folds(fit, folds, holdout, whole_number("seed", seed, 0))
        method, tested = split.description, _on_folds(fit, _null_fit(fit), split, share)
    if not tested.model.count:
        raise DataError(
            "No held-out row can be predicted from the others: each has a level of its own. Use fewer factors."
        )
    own = dataset.reduce(partial(_in_sample, bare, share), Errors.merged)
    centred = fit.design.formula.intercept or fit.link is not IDENTITY
    return Validated(
        method,
        round(tested.model.weight) if fit.predictor.counted else tested.model.count,
        tested.skipped,
        out_of_sample=scores_of(fit.estimator, tested.model, centred),
        in_sample=scores_of(fit.estimator, own, centred),
        null=scores_of(fit.estimator, tested.null, centred),
        press=tested.model.squares,
        calibration=calibration(tested.model) if tested.model.ranked else None,
        notices=notices,
    )


def one_out_errors(view: FittedRows) -> Floats:
    """Each row's error when it is predicted from all the others; NaN at a leverage of 1."""
    return view.residuals / np.where(view.unit_leverage > FULL_LEVERAGE, np.nan, 1 - view.unit_leverage)


def _null_fit(fit: Fit) -> Fit:
    design = fit.design.with_terms(())
    design = replace(design, formula=replace(design.formula, intercept=True))
    return fit.estimator.baseline().fit(fit.data().with_design(design))


def _one_out(null: Predictor, view: FittedRows) -> _Tested:
    block = view.rows.block
    plain = replace(view.rows, block=replace(block, layout=dense_layout(0), dense=(), coded=()))
    return _compared(
        view.predictor.estimator, view.rows, one_out_errors(view), one_out_errors(FittedRows(null, plain)), 0
    )


def _on_folds(fit: Fit, null: Fit, split: Folds, share: float) -> _Tested:
    dataset = fit.data()
    with _refitting(split.description):
        fits = dict(zip(split.tested, zip(refits(fit, split), refits(null, split), strict=True), strict=True))
    return dataset.reduce_chunks(partial(_fold_errors, dataset.reader, split, fits, share), _Tested.merged)


def _on_counted_folds(fit: Fit, folds: int, holdout: float | None, seed: int) -> tuple[str, _Tested]:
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
            model = fit.estimator.fit(fit.data().recounted(view.rows, counts - tested))
            null = _null_fit(model)
        parts.append(_predicted(model, null, fit.data().recounted(view.rows, tested).sample().chunk, None, 1.0))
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
    reader: Reader, split: Folds, fits: Mapping[int, tuple[Fit, ...]], share: float, chunk: Chunk
) -> _Tested | None:
    later, earlier, _ = reader.usable(chunk)
    numbers, parts = split.assign(later), []
    for fold, (fit, null) in fits.items():
        if len(own := np.flatnonzero(numbers == fold)):
            parts.append(_predicted(fit, null, later.take(own), earlier and earlier.take(own), share))
    return reduce(_Tested.merged, parts) if parts else None


def _on_table(fit: Fit, table: Any, reading: Mapping[str, Any]) -> tuple[_Tested, tuple[Notice, ...]]:
    if fit.spec.difference:
        raise OptionError("A differenced fit cannot be tested on another table. Give folds or holdout.")
    design, formula = fit.design, fit.design.formula
    needed = [*columns_in(formula.outcome), *design.predictors]
    rows = open_new_rows(fit, table, reading, needed, columns_in(*filter(None, [design.weights])))
    source, scan, translate = rows.source, rows.scan, rows.translate
    design = translate.new_design
    screen = Screen(
        design.info,
        tuple(translate.names),
        design.weights if len(translate.names) > len(set(needed)) else None,
    )
    model = replace(fit, design=design, dataset=None)
    null = _null_fit(fit)
    null = replace(null, design=replace(null.design, info=design.info), dataset=None)

    def tested(chunk: Chunk) -> _Tested | None:
        usable = screen.apply(translate(chunk))[0]
        if not len(usable):
            return None
        require_finite([*formula.variables, *formula.offsets, formula.outcome], design.evaluator(usable), usable)
        result = _predicted(model, null, usable, None, 1.0)
        return replace(result, skipped=result.skipped + len(chunk) - len(usable))

    with rows_located(source):
        result: _Tested | None = scan.reduce(tested, partial(either_or_merged, _Tested.merged))
    if result is None:
        raise DataError("The test table has no complete row. Give it the outcome and all the predictors.")
    return result, rows.notices


def _predicted(fit: Fit, null: Fit, chunk: Chunk, earlier: Chunk | None, share: float) -> _Tested:
    rows, null_rows = (Reader(f.design, Screen(f.design.info, ())).rows(chunk, earlier) for f in (fit, null))
    errors = np.where(estimable(fit, rows.block), FittedRows(fit.predictor, rows).residuals, np.nan)
    return _compared(fit.estimator, rows, errors, FittedRows(null.predictor, null_rows).residuals, share)


def _compared(estimator: Estimator, rows: Rows, errors: Floats, null_errors: Floats, share: float) -> _Tested:
    undefined = np.isnan(errors)
    kept = ~undefined if undefined.any() else slice(None)
    y, weights = _explained(estimator, rows)[kept], None if rows.block.weights is None else rows.block.weights[kept]
    drawn = _drawn(estimator, rows, share)[kept]
    model, null = (errors_of(estimator, y, values[kept], weights, drawn) for values in (errors, null_errors))
    return _Tested(model, null, len(errors) - len(y))


def _in_sample(fit: Fit, share: float, rows: Rows) -> Errors:
    residuals = FittedRows(fit.predictor, rows).residuals
    return errors_of(
        fit.estimator,
        _explained(fit.estimator, rows),
        residuals,
        rows.block.weights,
        _drawn(fit.estimator, rows, share),
    )


def _explained(estimator: Estimator, rows: Rows) -> Floats:
    """As in the fit's own R², a line gets no credit for its offset."""
    block = rows.block
    return block.y if estimator.family.link is not IDENTITY or block.offset is None else block.y - block.offset


def _drawn(estimator: Estimator, rows: Rows, share: float) -> Mask:
    everything = "auc" not in estimator.measures or share >= 1
    return np.ones(len(rows.chunk), dtype=bool) if everything else row_hash(rows.chunk.row_numbers) < share
