"""What a check says when it finds nothing, or cannot be made."""

from linewise.checks.thresholds import LARGE_COOK
from linewise.core.words import counted, listed
from linewise.narrative.findings.phrases import Phrases, Told, rows_phrase
from linewise.narrative.findings.terms import events_held

_OBSTACLES = {
    "exact": "The fit is exact, so there is no scatter to judge.",
    "exact_but_outliers": "Apart from the outliers the fit is exact, so there is no scatter to judge.",
    "no_freedom": "The model leaves too few rows free to judge by.",
    "only_effects": "Nothing is estimated beside the absorbed effects, so a fault has no coefficient to change.",
    "no_stand_in": "A shrunken fit is judged by the unpenalised one, which these rows are too few to give.",
    "few_rows": "There are too few rows for this to show.",
    "few_groups": "The groups are too few to show how their effects are distributed.",
    "separated": "The predictors tell the outcome almost without error, so too few rows are in doubt to show a curve.",
    "few_events": "The rows hold too few events to show a curve.",
    "swamped": "The missed pattern is nearly all of the residuals, so this cannot be judged until that is mended.",
    "drift": "The residuals wander so much in time that a curve cannot be told from their drift.",
    "constant_predictors": "Apart from single rows the predictors do not vary, so a curve could not show.",
    "curve_of_related_rows": "The residuals show a pattern, but the rows are so related that this may be chance.",
    "curve_in_spread": "The residuals show a pattern, but it rests on the rows that scatter most, and may be chance.",
    "shape_of_related_rows": "The residuals do not look normal, but related rows alone can have that effect.",
    "spread_of_related_rows": "The scatter looks unequal, but the rows are so related that this may be chance.",
    "spread_behind_tail": "No trend in the scatter is clear, but the far rows make robust errors wider than these.",
}
_SAID_ALONE = {
    "exact": "The outcome is an exact function of the predictors.",
    "no_line": "No predictor has more than two numeric values, so there is no line to bend.",
    "false_curve": "No curve was found, apart from one that rests on a few outlying rows.",
    "forward_folds": "Neighbours in time are alike, and the folds allow for that: each predicts later rows only.",
    "same_slopes": "No effect that the model takes as the same in all groups was found to vary among them.",
    "no_slopes": "No predictor that varies within enough groups lacks a random slope.",
    "no_other_groups": "No likeness was found among rows that share the value of another column.",
    "no_neighbours": "No likeness was found between neighbouring rows of one {}, or by another column.",
    "yes_no": "A yes/no outcome has no variance of its own to be too large.",
    "table": "The rows are the cells of a table of counts, and none stands out from the others.",
}
_DISTURBANCES = {
    "curve": "the missed pattern",
    "missing_term": "the missing random term",
    "omitted_factor": "pooling the groups of {}",
    "exposure": "leaving out the exposure {}",
    **dict.fromkeys(("wandering", "serial", "dynamic", "shared_trend", "serial_within"), "the drift of the series"),
    "seasons": "leaving out the seasons",
    **dict.fromkeys(("groups", "panel", "within_effects"), "the likeness of rows with the same {}"),
    **dict.fromkeys(("strays", "far_rows", "resting", "remote"), "what the check of outliers found"),
}
_SYMPTOMS = {
    "curve": "The residuals show a pattern",
    **dict.fromkeys(("spread", "spread_within"), "The scatter looks unequal"),
    **dict.fromkeys(("missing_term", "possible_term"), "A random term seems to be missing"),
    **dict.fromkeys(("groups", "possible_groups", "panel", "within_effects"), "Rows with the same {} are alike"),
    **dict.fromkeys(("row_order", "serial", "dynamic", "serial_within", "wandering"), "Neighbouring rows are alike"),
    "shared_trend": "The slope seems to be a trend in time",
}
_ALLOWED = {"outliers": "the outlying rows", "curve": "the missed pattern", "spread": "the unequal spread"}


def untestable(say: Phrases) -> Told:
    """Why a check cannot be made."""
    return Told(_OBSTACLES[say.evidence.details[0].kind])


def symptom(say: Phrases) -> Told:
    """A fault that an earlier one causes."""
    (cause, own), rows = say.evidence.details, say.evidence.rows
    seen = _SYMPTOMS.get(own.kind, "The scatter is not as the model assumes").format(listed(own.names))
    if rows:
        seen = f"The fit is most strained by {rows_phrase(rows)}"
    found = f"{seen}, but {_DISTURBANCES[cause.kind].format(listed(cause.names))} alone can have that effect."
    if say.evidence.sizes.get("cook", 0) >= LARGE_COOK:
        found += f" Row {rows[0]} has a Cook's distance of {say.size('cooks_d')}, so see that it is right."
    return Told(f"{found} Check again once the problem is mended.")


def nothing_found(name: str, say: Phrases) -> Told:
    """What a check looked at, and no more than that shows."""
    kinds, sizes = [detail.kind for detail in say.evidence.details], say.evidence.sizes
    if kinds and kinds[0] in _SAID_ALONE:
        return Told(_SAID_ALONE[kinds[0]].format(*say.evidence.details[0].names))
    lead = f"Apart from {listed(_ALLOWED.get(kind) for kind in kinds)}, no" if kinds else "No"
    match name:
        case "linearity":
            return Told(f"No curve was found in the {say.scale or 'residuals'}.")
        case "independence":
            return Told(_independent(say))
        case "normality":
            return Told(f"{lead} skewness or unusual tails were found in the residuals.")
        case "equal_variance":
            residuals = "weighted residuals" if say.result.fit.spec.weights else "residuals"
            return Told(f"No trend was found in the size of the {residuals}.")
        case "outliers":
            lead = "Given the unequal spread, no" if kinds and say.traits.is_linear else "No"
            return Told(f"{lead} row lies far from the fit, or steers it.")
        case "group_effects":
            return Told("No group's effect lies far from the others, and none was found to go with a predictor.")
        case "events":
            return Told(f"{events_held(say)}, which is enough.")
    if not sizes:
        return Told("There are no separate predictors to overlap.")
    return Told(f"The predictors can be told apart: the largest variance inflation is {say.size('inflation')}.")


def _independent(say: Phrases) -> str:
    if clusters := say.result.fit.spec.clusters:
        return f"Related rows within each {listed(clusters)} are allowed for, and no other pattern was found."
    time, factor, unused = say.evidence.detail("time"), say.evidence.detail("factor"), int(say.evidence.sizes["unused"])
    order = f"in the order of {time.names[0] if time and time.names else 'the rows'}"
    allowed = [f"the differences by the unused column {factor.names[0]}"] if factor else []
    allowed += [_ALLOWED["curve"]] if say.evidence.detail("curve") else []
    lead = f"Apart from {listed(allowed)}, no" if allowed else "No"
    columns = f", and no related rows by {counted(unused, 'unused column')}" if unused else ""
    return f"{lead} pattern was found in the residuals {order}{columns}."
