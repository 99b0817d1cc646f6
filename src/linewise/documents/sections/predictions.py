"""Predictions as they are printed: beside their inputs, under plain headings."""

from functools import partial
from typing import Any

from linewise.core.document import Grid
from linewise.core.numbers import UNDEFINED, level_percent, short
from linewise.core.tables import Table, records
from linewise.describe.effects.estimate import Estimate
from linewise.inference.prediction.forecast import COLUMNS
from linewise.inference.prediction.scales import outcome_scale
from linewise.inference.result import Result
from linewise.narrative.features import said
from linewise.narrative.phrases.labels import variable_label
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.rounding import at_places, shared_places

# Inputs are shown as they were given, to all the digits that people type.
_INPUT_DIGITS = 10


def prediction_grid(result: Result, part: Table, level: float | None) -> Grid:
    """Some predictions behind their row numbers and predictors. A column with no value at all is left out."""
    names, shown = Names(result.fit).columns, level_percent(level or result.fit.spec.level)
    rows = records(part)
    # An input that is named like one of our columns carries a suffix.
    titles = {name: named.title for name, named in names.items()}
    inputs = {
        key: titles.get(key) or titles[key.removesuffix("_given")] for key in part if key not in ("row", *COLUMNS)
    }
    header = ("Row", *inputs.values(), "Predicted", "SE", f"{shown} CI", f"{shown} prediction limits", "Extrapolated")
    cells = [(str(row["row"]), *(_input(row[key]) for key in inputs), *_predicted(row)) for row in rows]
    kept = [at for at in range(len(header)) if at <= len(inputs) + 1 or any(row[at] != UNDEFINED for row in cells)]
    return Grid(
        tuple(header[at] for at in kept), tuple(tuple(row[at] for at in kept) for row in cells), "r" * len(kept)
    )


def _input(value: Any) -> str:
    return value if isinstance(value, str) else short(value, _INPUT_DIGITS)


def _predicted(row: dict[str, Any]) -> tuple[str, ...]:
    fit, error, low, high = (float("nan") if row[key] is None else row[key] for key in COLUMNS[:4])
    value = Estimate(fit, error if error >= 0 else (high - low) / 4, 0, 0, low, high)
    places = shared_places([value])
    show = partial(at_places, value=value, places=places)

    def limits(kind: str) -> str:
        ends = row[f"{kind}_low"], row[f"{kind}_high"]
        return UNDEFINED if None in ends else " to ".join(map(show, ends))

    extrapolated = {True: "yes", False: "no", None: UNDEFINED}[row["extrapolated"]]
    return show(fit), show(error), limits("ci"), limits("pi"), extrapolated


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
        meaning = f"the probability that {outcome} is {(fit.design.outcome_labels or (0, 1))[1]}"
    else:
        subject = f"change in {outcome} for these changes" if fit.spec.difference else f"of {outcome}"
        meaning = f"the {fit.vocabulary.centre} {subject}"
    key = [f"Predicted (fit) is {meaning}, with its standard error and {shown} confidence interval (ci)."]
    if not fit.has_errors:
        key = [f"Predicted (fit) is {meaning}. This kind of fit gives no standard error or interval for it."]
    if fit.scatter is not None:
        weighted = f" They need that row's weight, {fit.spec.weights}." if fit.design.weight_kind == "precision" else ""
        key.append(f"The {shown} prediction limits (pi) are for one new row.{weighted}")
    if fit.estimator.count_variance(fit, result.model_based):
        key.append(f"The prediction limits (pi) hold one new count with a probability of at least {shown}.")
    key += said(result, lambda feature: feature.prediction_note())
    return (*key, "Extrapolated marks a row outside the fitted data, where the model has not been tested.")
