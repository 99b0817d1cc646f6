"""The findings of a mixed model's own checks."""

from collections.abc import Callable

from linewise.checks.evidence import Evidence, Judgement, Remedy
from linewise.checks.mixed.run import SHARED, mixed_checks
from linewise.checks.run import run_checks
from linewise.core.advice import Change
from linewise.core.numbers import correlation, number, p_clause, percent, to_precision
from linewise.core.words import listed
from linewise.inference.result import Result
from linewise.narrative.findings.finding import Finding
from linewise.narrative.findings.phrases import Told, sentences
from linewise.narrative.phrases.labels import term_labels
from linewise.narrative.phrases.names import Names

_PURPOSES = {
    "missing_slope": "let the effect of {1} vary with {0}",
    "missing_groups": "give each {0} its own level",
    "cluster": "fit by least squares, with errors that allow for any pattern within each {0}",
    "within": "compare each {0} only with itself",
    "without_group": "leave out {0} {1}, if you find it wrong",
    "bend": "let the fit bend along {0}",
}


def mixed_findings(result: Result, worded: Callable[[Result, Judgement], Finding]) -> tuple[Finding, ...]:
    """The findings that any model has, ``worded`` as usual, and a mixed model's own, in the order of its checks."""
    findings = {judgement.name: worded(result, judgement) for judgement in run_checks(result, SHARED)}
    for judgement in mixed_checks(result, misses_curve=findings["linearity"].verdict == "problem"):
        if judgement.name not in findings or findings[judgement.name].verdict != "problem":
            findings[judgement.name] = _finding(result, judgement)
    return tuple(findings[name] for name in result.fit.estimator.checks)


def _finding(result: Result, judgement: Judgement) -> Finding:
    evidence, verdict = judgement.evidence, judgement.verdict
    told = _SENTENCES[evidence.cause](result, judgement)
    basis = f"(Judged on a sample of {judgement.sampled:,} rows.)" if judgement.sampled else ""
    return Finding(
        judgement.name,
        verdict,
        sentences(told.message, basis),
        judgement.remedy and _change(judgement.remedy),
        evidence.rows,
        evidence.columns,
        told.question if verdict == "unknown" else "",
        tuple(map(_change, judgement.others)),
        told.gist if verdict == "minor" else "",
    )


def _change(remedy: Remedy) -> Change:
    step = remedy.steps[0]
    return Change(_PURPOSES[step.kind].format(*step.names), remedy.options)


def _coefficient(result: Result, place: int) -> str:
    name = result.fit.coefficient_names[place]
    return "the intercept" if result.fit.has_intercept and not place else term_labels(result).get(name, name)


def _width(result: Result, judgement: Judgement, verb: str = "should be") -> str:
    """What a fault does to the intervals."""
    evidence = judgement.evidence
    if judgement.verdict == "minor" or evidence.slope is None:
        return "The coefficients' intervals stand all the same."
    width = evidence.sizes["width"]
    change = f"{number(width, 2)} times as wide" if width > 1 else f"{percent(1 - width, 0)} narrower"
    return f"The interval for {_coefficient(result, evidence.slope)} {verb} about {change}."


def _names(evidence: Evidence) -> tuple[str, ...]:
    return evidence.details[0].names


def _nothing(_: Result, judgement: Judgement) -> Told:
    evidence = judgement.evidence
    if judgement.name == "random_slopes" and evidence.detail("tried"):
        return Told("No effect that the model takes as the same in all groups was found to vary among them.")
    if judgement.name == "random_slopes":
        return Told("No predictor that varies within enough groups lacks a random slope.")
    if judgement.name == "equal_variance":
        return Told("No trend was found in the size of the residuals within the groups.")
    if judgement.name == "group_effects":
        return Told(
            "No group's effect lies far from the others, and the effects were not found to go with a predictor."
        )
    within = f", and none between neighbouring rows of one {_names(evidence)[0]}" if evidence.details else ""
    return Told(f"No likeness was found among rows that share the value of another column{within}.")


def _missing_slope(result: Result, judgement: Judgement) -> Told:
    (group, slope), test = _names(judgement.evidence), p_clause(judgement.evidence.p_value)
    if judgement.verdict == "unknown":
        text = f"There is some sign that it does ({test}), and the model takes it as the same in all."
        question = f"Does the effect of {slope} differ from one {group} to another?"
        return Told(f"{text} {_width(result, judgement, 'would then be')}", question=question)
    text = f"The effect of {slope} varies among the groups of {group} ({test}), but the model takes it as the same."
    return Told(f"{text} {_width(result, judgement)}", gist=f"the effect of {slope} varies with {group}")


def _missing_groups(result: Result, judgement: Judgement) -> Told:
    group, test = _names(judgement.evidence)[0], p_clause(judgement.evidence.p_value)
    if judgement.verdict == "unknown":
        text = f"There is some sign that they are ({test}). {_width(result, judgement, 'would then be')}"
        return Told(text, question=f"Are rows with the same {group} related?")
    text = f"Rows with the same {group} are alike, beyond what the model's groups explain ({test})."
    return Told(f"{text} {_width(result, judgement)}", gist=f"rows with the same {group} are alike")


def _serial(result: Result, judgement: Judgement) -> Told:
    evidence = judgement.evidence
    text = (
        f"Within each {_names(evidence)[0]}, neighbouring rows are more alike than distant ones: their residuals "
        f"correlate by about {correlation(evidence.sizes['correlation'])} more than the model expects."
    )
    if evidence.slope is None:
        return Told(f"{text} The groups are too few, or crossed, to tell what that does to the intervals.")
    return Told(f"{text} {_width(result, judgement)}", gist="neighbouring rows of a group are alike")


def _symptom(_: Result, judgement: Judgement) -> Told:
    cause = "the missed curve" if judgement.evidence.detail("curve") else "the missing random slope"
    return Told(f"Neighbouring rows of a group are alike, but {cause} alone can have that effect. Mend that first.")


def _spread(result: Result, judgement: Judgement) -> Told:
    evidence, columns = judgement.evidence, Names(result.fit).columns
    factor = number(evidence.sizes["factor"], 2)
    along = listed(columns[name].text for name in evidence.columns) or "the fitted value"
    text = (
        f"The scatter within the groups differs with {along}, by a factor of about {factor}."
        f" {_width(result, judgement)} Prediction limits are too narrow in some places and too wide in others."
    )
    return Told(text, gist=f"the scatter differs with {along}")


def _confounded(result: Result, judgement: Judgement) -> Told:
    evidence, move = judgement.evidence, judgement.evidence.move
    assert move is not None
    group, name = _names(evidence)[0], _coefficient(result, move.place)
    before, after = (to_precision(value, move.error, 2) for value in (move.before, move.after))
    text = (
        f"The levels of the groups of {group} go with their average of {name} ({p_clause(evidence.p_value)}), which "
        f"the model rules out. So its coefficient, {before}, mixes a comparison between groups with one within them; "
        f"within them alone it is {after}."
    )
    return Told(text, gist=f"the groups' levels go with {name}")


def _far_group(result: Result, judgement: Judgement) -> Told:
    (group, label), move = _names(judgement.evidence), judgement.evidence.move
    text = f"The effect of {group} {label} lies farther from the others than a normal curve allows."
    if move is not None and judgement.verdict == "unknown":
        before, after = (to_precision(value, move.error, 2) for value in (move.before, move.after))
        text += f" Without it, the coefficient of {_coefficient(result, move.place)} moves from {before} to {after}."
    elif move is None:
        text += " It swells the groups' variance. Fit the model without it to see what else depends on it."
    else:
        text += " It swells the groups' variance, but leaving it out would move no coefficient far."
    return Told(text, question=f"Does {group} {label} belong with the others?", gist=f"{group} {label} stands apart")


def _curve_between(result: Result, judgement: Judgement) -> Told:
    name = Names(result.fit).columns[judgement.evidence.columns[0]].text
    share = percent(judgement.evidence.sizes["share"], 0)
    text = f"The groups' levels bend along {name}: a curve accounts for about {share} of how they differ."
    return Told(text, gist=f"a slight curve along {name}")


_SENTENCES: dict[str, Callable[[Result, Judgement], Told]] = {
    "nothing": _nothing,
    "few_rows": lambda *_: Told("The rows are too few to show how their scatter varies."),
    "few_groups": lambda *_: Told("The groups are too few to show how their effects are distributed."),
    "missing_slope": _missing_slope,
    "missing_groups": _missing_groups,
    "serial": _serial,
    "symptom": _symptom,
    "spread": _spread,
    "confounded": _confounded,
    "far_group": _far_group,
    "curve_between": _curve_between,
}
