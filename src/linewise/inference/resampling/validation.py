"""Prediction error on rows that were not fitted, beside the in-sample error and the null model's."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from numbers import Real
from typing import Any

import numpy as np

from linewise.core.advice import Notice
from linewise.core.errors import DataError, OptionError
from linewise.core.numbers import exact, percent
from linewise.core.options import choice, whole_number
from linewise.core.tables import Table
from linewise.data.chunk import Chunk
from linewise.data.sample import EXACT_ROWS
from linewise.design.design import uncertain
from linewise.design.faults import require_finite
from linewise.design.levels import factor_inner
from linewise.design.screen import RowError, Screen
from linewise.design.unseen import unseen_rows
from linewise.estimators.families import DiscreteFamily
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows, Predictor
from linewise.estimators.links import IDENTITY
from linewise.estimators.pipeline import fitted_again
from linewise.formula.syntax import Name, columns_in, label
from linewise.inference.prediction.domain import measure_domain, weight_columns
from linewise.inference.prediction.forecast import SCALES
from linewise.inference.prediction.new_rows import open_new_rows
from linewise.inference.prediction.scales import require_own_units
from linewise.inference.resampling.accuracy import Accuracy, ErrorSums, accuracy_of, calibration_table
from linewise.inference.resampling.fold_fits import fold_fits
from linewise.inference.resampling.scoring import HeldOutErrors, Scorer, one_out_errors, prediction_errors
from linewise.inference.result import inference_of
from linewise.passes.dataset import rows_located
from linewise.passes.folds import DEFAULT_FOLDS, FORWARD_FOLDS, MOST_FOLDS, Folds, make_folds
from linewise.passes.rows import Reader, Rows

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
    # Whether R² is about the mean, and not about zero.
    centred: bool = True


def _scorer(fit: Fit, scale: str) -> Scorer:
    transform = None if scale == "model" else require_own_units(fit, scale)
    scorer = Scorer(fit.estimator, EXACT_ROWS / fit.row_count, transform)
    if scale != "mean":
        return scorer
    smearing, null_smearing = (measure_domain(own).smearing_of(own) for own in (fit, _null_fit(fit)))
    if null_smearing.ceiling:
        # The null model is scored on every row that the model predicts.
        null_smearing = replace(null_smearing, ceiling=np.inf)
    return replace(scorer, smearing=smearing, null_smearing=null_smearing)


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
    fit = _within_groups(fit)
    dataset = fit.where_observed().data("Validation")
    scorer = _scorer(fit, choice("scale", scale, SCALES))
    notices: tuple[Notice, ...] = ()
    if test is None:
        method, tested = _on_own_rows(fit, folds, holdout, whole_number("seed", seed, 0), scorer)
        method += _repeated(fit)
    else:
        method = "a separate test table"
        tested, notices = _on_table(fit, test, reading, replace(scorer, share=1.0))
    if scorer.smearing and (doubt := scorer.smearing.doubt):
        notices += (doubt,)
    if not tested.model.count:
        raise DataError(
            f"No held-out row can be predicted ({method}): each has a level that the other rows lack. "
            "Use fewer factors."
        )
    own = dataset.reduce(partial(_in_sample, replace(fit, dataset=None), scorer), ErrorSums.merged)
    centred = fit.has_intercept or fit.link is not IDENTITY
    return Validated(
        method,
        round(tested.model.weight) if fit.predictor.counted else tested.model.count,
        tested.skipped,
        out_of_sample=accuracy_of(fit.estimator, tested.model, centred),
        in_sample=accuracy_of(fit.estimator, own, centred),
        null=accuracy_of(fit.estimator, tested.null, centred),
        press=tested.model.squares,
        calibration=calibration_table(tested.model) if tested.model.ranked else None,
        notices=notices,
        units=None if scorer.transform is None else scorer.transform.column,
        centred=centred,
    )


def _on_own_rows(
    fit: Fit, folds: int | None, holdout: float | None, seed: int, scorer: Scorer
) -> tuple[str, HeldOutErrors]:
    """The way in which fitted rows are held out, and their errors."""
    are_exchangeable = fit.spec.cluster is None and fit.spec.order is None
    has_closed_form = fit.sums_of_squares is not None and fit.has_given_terms and fit.has_exact_leverage
    if are_exchangeable and has_closed_form and folds is None and holdout is None:
        null = _null_fit(fit)
        of_rows = partial(_one_out, scorer, null.predictor, null.data().reader)
        return "leaving out one row at a time", fit.reduce(of_rows, HeldOutErrors.merged)
    if are_exchangeable and fit.predictor.counted:
        return _on_counted_folds(fit, folds or DEFAULT_FOLDS, holdout, seed, scorer)
    asked = folds, holdout, seed
    split = inference_of(fit).folds(fit, *asked) or make_folds(fit.data(), fit.row_count, *asked)
    return split.description, _on_folds(fit, _null_fit(fit), split, scorer)


def _within_groups(fit: Fit) -> Fit:
    """The fit without the splits that would hold out whole groups or periods, whose effects nothing else could give."""
    factors = {factor_inner(factor): len(levels) for factor, levels in fit.design.levels.items()}
    indicators, time = factors.get(Name(fit.spec.cluster or ""), 0), fit.spec.time_column or ""
    if fit.has_one_level and not indicators and (fit.spec.cluster or Name(time) not in factors):
        return fit
    # Going forward, the first stretch alone must have several rows for each effect.
    is_short = fit.row_count < 3 * (FORWARD_FOLDS + 1) * (fit.absorbed_parameters + indicators + 1)
    timed = is_short or time in fit.design.formula.group_columns or Name(time) in factors
    spec = replace(
        fit.spec, cluster=None, second_cluster=None, order=None if timed else fit.spec.order, se=None, lag=None
    )
    return replace(fit, spec=spec, dataset=replace(fit.data("Validation"), spec=spec, keeps_singletons=True))


def _repeated(fit: Fit) -> str:
    """What each refit chooses anew, as the end of a validation's description."""
    if not fit.has_given_terms:
        return ", with the terms selected anew from the other rows"
    return f", with the {fit.estimator.tuned} tuned anew on the other rows" if fit.estimator.tuned else ""


def _null_fit(fit: Fit) -> Fit:
    own, dataset = fit.design, fit.data()
    if own.certain:
        # Levels with no events are not scored, and would only pull the null model away from the rows that are.
        dataset = dataset.narrowed(lambda chunk: uncertain(own.block(chunk)))
    design = own.with_terms(())
    design = replace(design, formula=replace(design.formula, intercept=True))
    return fit.estimator.baseline().fit(dataset.with_design(design))


def _one_out(scorer: Scorer, null: Predictor, reader: Reader, view: FittedRows) -> HeldOutErrors:
    plain = reader.rows(view.rows.chunk, view.rows.earlier)
    return scorer.compared(view.rows, one_out_errors(view), one_out_errors(FittedRows(null, plain)))


def _on_folds(fit: Fit, null: Fit, split: Folds, scorer: Scorer) -> HeldOutErrors:
    dataset = fit.data()
    with _refitting(split.description):
        pairs = zip(fold_fits(fit, split), fold_fits(null, split), strict=True)
        fits = dict(zip(split.tested, pairs, strict=True))
    return dataset.reduce_chunks(partial(_fold_errors, dataset.reader, split, fits, scorer), HeldOutErrors.merged)


def _on_counted_folds(
    fit: Fit, folds: int, holdout: float | None, seed: int, scorer: Scorer
) -> tuple[str, HeldOutErrors]:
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
        parts.append(
            prediction_errors(model, null, fit.data().recounted(view.rows, tested).sample().chunk, None, scorer)
        )
    if not parts:
        raise OptionError("That share holds out no observation. Give a larger one.")
    return method, reduce(HeldOutErrors.merged, parts)


@contextmanager
def _refitting(method: str) -> Iterator[None]:
    try:
        yield
    except DataError as error:
        raise DataError(f"The model cannot be refitted without the rows held out ({method}). {error.message}") from None


def _fold_errors(
    reader: Reader, split: Folds, fits: Mapping[int, tuple[Fit, ...]], scorer: Scorer, chunk: Chunk
) -> HeldOutErrors | None:
    later, earlier, _ = reader.usable(chunk)
    numbers, parts = split.assign(later), []
    for fold, (fit, null) in fits.items():
        if len(own := np.flatnonzero(numbers == fold)):
            parts.append(prediction_errors(fit, null, later.take(own), earlier and earlier.take(own), scorer))
    return reduce(HeldOutErrors.merged, parts) if parts else None


def _on_table(
    fit: Fit, table: Any, reading: Mapping[str, Any], scorer: Scorer
) -> tuple[HeldOutErrors, tuple[Notice, ...]]:
    if fit.spec.difference:
        raise OptionError("A differenced fit cannot be tested on another table. Give folds or holdout.")
    design, formula = fit.design, fit.design.formula
    groups = () if fit.has_one_level else formula.group_columns
    needed = list(dict.fromkeys([*columns_in(formula.outcome), *design.predictors, *groups]))
    weights = weight_columns(design)
    rows = open_new_rows(fit, table, reading, needed, [*formula.group_columns, *weights])
    translate, design = rows.translate, rows.translate.new_design
    has_weights = translate.names.keys() >= set(weights)
    screen = Screen(design.info, tuple(translate.names), design.weights if has_weights else None)
    model = replace(fit, design=design, dataset=None)
    null = _null_fit(fit)
    null = replace(null, design=replace(null.design, info=design.info), dataset=None)

    new_groups = rows.groups

    def tested(chunk: Chunk) -> tuple[HeldOutErrors, Counter[str]]:
        usable = screen.apply(translate(chunk))[0]
        usable = usable.take(np.flatnonzero(~unseen_rows(design, usable)))
        if not len(usable):
            return HeldOutErrors(_NO_ROWS, _NO_ROWS, len(chunk)), Counter()
        require_finite([*formula.variables, *formula.offsets, formula.outcome], design.evaluator(usable), usable)
        _require_possible_outcomes(model, usable)
        result = prediction_errors(model, null, usable, None, scorer)
        return replace(result, skipped=result.skipped + len(chunk) - len(usable)), new_groups.count(usable)

    with rows_located(rows.source):
        result, new = rows.scan.reduce(tested, lambda a, b: (a[0].merged(b[0]), a[1] + b[1]))
    new_groups.add(new)
    if not result.model.count:
        raise DataError(
            "The test table has no complete row whose levels were fitted. Give it the outcome and all the predictors"
            + (", and for a lag the rows one step before." if any(i.step for i in design.info.values()) else ".")
        )
    return result, rows.notices


def _require_possible_outcomes(fit: Fit, chunk: Chunk) -> None:
    design, family = fit.design, fit.estimator.family
    if design.outcome_labels or not isinstance(family, DiscreteFamily):
        return
    y = design.evaluator(chunk).floats(design.formula.outcome)
    if (invalid := family.invalid(y, design.weights is not None)).any():
        at = int(invalid.argmax())
        raise RowError(
            f"The outcome {label(design.formula.outcome)} is {exact(y[at])} in {{row}} of the test table, which a "
            f"{fit.spec.family} model cannot have. Code it as in the fitted data.",
            int(chunk.rows[at]),
        )


def _in_sample(fit: Fit, scorer: Scorer, rows: Rows) -> ErrorSums:
    kept = uncertain(rows.block) if fit.design.certain else slice(None)
    return scorer.summed(rows, scorer.errors(fit, rows), scorer.smearing, kept)
