"""What stands below a table of estimates, of predictions or of errors out of sample."""

from collections.abc import Iterator, Sequence

import numpy as np

from linewise.core.numbers import level_percent
from linewise.core.words import counted, listed
from linewise.describe.effects.coefficients import coefficients_of
from linewise.describe.effects.covariates import outcome_is_zero_one, quantities_of
from linewise.design.arithmetic import column_count
from linewise.design.plan import INTERCEPT
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Name
from linewise.inference.prediction.scales import outcome_scale
from linewise.inference.resampling.validation import Validated
from linewise.inference.result import Result
from linewise.inference.summary import summarise
from linewise.narrative.features import said
from linewise.narrative.phrases.grammar import lower_first
from linewise.narrative.phrases.labels import INTERACTION_NOTE, coefficient_label, variable_label
from linewise.narrative.phrases.names import Names, changes_in
from linewise.narrative.phrases.outcome_scales import code_sentences, outcome_of
from linewise.narrative.phrases.sampling import UNCOUNTED_WEIGHTS, weights_name

UNCENTRED_R_SQUARED = "With no intercept, R² is measured about zero, and cannot be compared with the usual one."
RATIO_ERRORS = "The standard error of a ratio is by the delta method."


def method_sentences(result: Result, names: Names, ratio: bool) -> Iterator[str]:
    """What a reader must know of one model's weights and scale."""
    fit = result.fit
    yield from said(result, lambda feature: feature.table_note())
    yield from code_sentences(result, names)
    if fit.design.weights is not None and fit.design.weight_kind in UNCOUNTED_WEIGHTS:
        yield f"Rows are weighted by {variable_label(names, fit.design.weights)}, as {weights_name(fit)}."
    if fit.design.formula.offsets:
        yield f"The offset is {listed(variable_label(names, offset) for offset in fit.design.formula.offsets)}."
    if fit.outcome == "yes_no" and fit.link.ratio is None:
        yield f"Estimates are on the {fit.link.scale} scale: a positive one goes with a higher probability."
    if ratio and fit.link.ratio and not fit.design.plan.terms:
        yield f"The intercept is the {fit.link.ratio.removesuffix(' ratio')} itself, not a ratio."
    elif ratio:
        yield from ratios_note(fit)


def ratios_note(fit: Fit) -> Iterator[str]:
    """Which rows of a table of ratios are intercepts, and so no ratios."""
    if plan := fit.design.intercepts_term:
        yield f"With no intercept, the rows of {plan.label} are not ratios but odds or rates themselves."


def r_squared_note(result: Result) -> Iterator[str]:
    """For a table that shows R² under its plain name."""
    if not result.fit.has_intercept and summarise(result).r_squared is not None:
        yield UNCENTRED_R_SQUARED


def shape_sentences(results: Sequence[Result], names: Sequence[Names], shown: set[str]) -> Iterator[str]:
    """Warnings on the rows that mean little alone. ``shown`` has the labels of the table's terms."""
    interacts, curves, entangled = False, [], []
    for result, own in zip(results, names, strict=True):
        entangled += entangled_rows(result, own, shown)
        for quantity in quantities_of(result).values():
            plans = [plan for plan in quantity.plans if plan.label in shown]
            interacts |= bool(quantity.partners) and any(len(plan.term) == 1 for plan in plans)
            # A square's row explains itself; those of a basis do not.
            if plans and any(column_count(variable) > 1 for variable in quantity.variables):
                curves.append(variable_label(own, quantity.node))
    yield from reading_notes(interacts, entangled)
    if curves:
        yield f"The rows for {listed(dict.fromkeys(curves))} describe a curve together, and mean little one by one."


def entangled_rows(result: Result, names: Names, shown: set[str]) -> list[str]:
    """The labels of the rows of these terms whose estimates depend on which aliased column was left out."""
    fit = result.fit
    if fit.kept.all():
        return []
    labels = {c.name: coefficient_label(names, c, {})[0] for c in coefficients_of(result) if c.plan.label in shown}
    if fit.has_intercept and INTERCEPT in shown:
        labels[INTERCEPT] = "the intercept"
    columns = np.flatnonzero(fit.kept & [name in labels for name in fit.coefficient_names])
    if not len(columns):
        return []
    values = result.estimates.combine(1.0 * (columns[:, None] == np.arange(len(fit.kept)))).values
    return [labels[fit.coefficient_names[column]] for column in columns[np.isnan(values)]]


def reading_notes(interacts: bool, entangled: Sequence[str]) -> Iterator[str]:
    """Where the estimates hold, if predictors interact or some rows are ``entangled`` with an aliased one."""
    if entangled:
        yield (
            "A term that is not estimable is taken as 0, which changes the meaning of the estimate for "
            f"{listed(dict.fromkeys(entangled), most=6)}: it takes in that term's share, and need not hold at, or "
            "against, the reference levels."
        )
    if interacts:
        yield f"Otherwise, {lower_first(INTERACTION_NOTE)}" if entangled else INTERACTION_NOTE


def by_model(sentences: Sequence[Sequence[str]], titles: Sequence[str]) -> Iterator[str]:
    """Each model's sentences, said once, and behind the models' titles where they do not hold for all."""
    for sentence in dict.fromkeys(sentence for own in sentences for sentence in own):
        holders = [title for title, own in zip(titles, sentences, strict=True) if sentence in own]
        who = listed(holders, most=20)
        if len(holders) > 1 and all(title.startswith("Model ") for title in holders):
            who = f"Models {who.replace('Model ', '')}"
        yield sentence if len(holders) == len(titles) else f"{who}: {lower_first(sentence)}"


def prediction_key(result: Result, level: float | None, scale: str) -> tuple[str, ...]:
    """What the columns of a table of predictions mean."""
    fit, transform = result.fit, outcome_scale(result.fit)
    names, shown = Names(fit), level_percent(level or fit.spec.level)
    outcome = variable_label(names, fit.design.formula.outcome)
    if transform is not None and scale.lower() != "model":
        centre = scale.lower()
        if centre == "response":
            # Only a quantile passes through a transform unchanged. A centre of symmetric errors becomes the median.
            centre = fit.vocabulary.centre if fit.estimator.quantile_fitted() else "median"
        meaning = f"the {centre} of {names.columns[transform.column].label}, in its own units"
    elif fit.outcome == "yes_no":
        meaning = f"the probability {_event_clause(result, names)}"
    else:
        subject = f"change in {outcome} for these changes" if fit.spec.difference else f"of {outcome}"
        meaning = f"the {fit.vocabulary.centre} {subject}"
    if not fit.has_exogenous_predictors:
        meaning += " if the predictors were set to these values"
    key = [f"Predicted (fit) is {meaning}, with its standard error and {shown} confidence interval (ci)."]
    if not fit.has_errors:
        key = [f"Predicted (fit) is {meaning}. This kind of fit gives no standard error or interval for it."]
    if transform is not None and scale.lower() == "mean" and fit.design.weight_kind == "precision":
        own = f"The mean depends on the row's weight, {fit.spec.weights}. Without it, it is over the fitted weights."
        key.append("The mean is over the fitted weights." if result.domain.smearing_ceiling is None else own)
    if fit.scatter is not None:
        weighted = f" They need that row's weight, {fit.spec.weights}." if fit.design.weight_kind == "precision" else ""
        key.append(f"The {shown} prediction limits (pi) are for one new row.{weighted}")
    if fit.estimator.count_variance(fit, result.model_based):
        key.append(f"The prediction limits (pi) hold one new count with a probability of at least {shown}.")
    key += said(result, lambda feature: feature.prediction_note())
    return (*key, "Extrapolated marks a row outside the fitted data, where the model has not been tested.")


def _event_clause(result: Result, names: Names) -> str:
    """``that died is yes`` for a column of two values. No one value of a count or a share is the event."""
    design = result.fit.design
    outcome, labels = design.formula.outcome, design.outcome_labels
    if labels or (isinstance(outcome, Name) and outcome_is_zero_one(result)):
        return f"that {variable_label(names, outcome)} is {labels[1] if labels else 1}"
    return f"of {outcome_of(result, names).event}"


def validation_sentences(result: Result, validated: Validated) -> Iterator[str]:
    """How the rows were held out, and what the measures mean."""
    fit, measures = result.fit, result.fit.estimator.measures
    tested = counted(validated.count, "observation" if fit.predictor.counted else "row")
    yield f"Tested on {tested}: {validated.method}."
    if validated.skipped:
        level = "is new or always has the same outcome, or a value is" if fit.design.certain else "is new or a value"
        yield (
            f"{counted(validated.skipped, 'row')} could not be predicted and "
            f"{'was' if validated.skipped == 1 else 'were'} skipped, as where a level {level} missing."
        )
    if "rmse" in measures:
        names, outcome = Names(fit), Name(validated.units) if validated.units else fit.design.formula.outcome
        units = names.of(outcome).text if isinstance(outcome, Name) else variable_label(names, outcome)
        mean = "weighted mean" if fit.spec.weights else "mean"
        yield (
            f"RMSE is the root of the {mean} squared error, and MAE the mean size of an error, in the units of "
            f"{changes_in(fit, units, 'changes in')}."
        )
    if "r_squared" in measures and not validated.centred:
        yield UNCENTRED_R_SQUARED
    if "check_loss" in measures:
        yield (
            "The check loss is what the fit minimises, as a mean over the rows. Lower is better, and the true "
            f"{fit.vocabulary.centre} has the lowest."
        )
    yield from said(result, lambda feature: feature.validation_note())
    if validated.calibration is not None:
        yield "Lower is better for log loss and the Brier score. AUC is 0.5 for guessing, and 1 for a perfect ranking."
