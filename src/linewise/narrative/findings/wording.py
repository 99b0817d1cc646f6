"""From the checks' judgements to findings: the sentence for each cause, and the purpose of each remedy."""

from collections.abc import Callable
from dataclasses import replace

from linewise.checks.evidence import Judgement, Remedy
from linewise.checks.run import run_checks
from linewise.checks.shrunken import shrunken_checks
from linewise.core.advice import Change
from linewise.core.words import listed
from linewise.formula.tokens import quoted
from linewise.inference.result import Result
from linewise.narrative.findings import dependence, instruments, mixed, no_fault, rows, scatter, terms
from linewise.narrative.findings.finding import Finding
from linewise.narrative.findings.phrases import Phrases, Told, sentences
from linewise.narrative.findings.two_methods import with_line_findings

SENTENCES: dict[str, Callable[[Phrases], Told]] = {
    "untestable": no_fault.untestable,
    "symptom": no_fault.symptom,
    **dict.fromkeys(("strong_instruments", "weak_instruments", "unknown_instruments"), instruments.strength),
    **dict.fromkeys(("conflicting_instruments", "doubtful_instruments"), instruments.agreement),
    "curve": terms.curve,
    **dict.fromkeys(("omitted_factor", "omitted_number", "possible_result"), terms.omitted),
    **dict.fromkeys(("hidden_effect", "overlap"), terms.overlap),
    "omitted_groups": terms.omitted_groups,
    "exposure": terms.exposure,
    "aliased": terms.aliased,
    "few_events": terms.few_events,
    "penalised_events": terms.penalised_events,
    "thin_slope": terms.thin_slope,
    "certain_level": terms.certain_level,
    **dict.fromkeys(("groups", "possible_groups", "panel", "within_effects"), dependence.groups),
    "lone_group": dependence.lone_group,
    "serial": dependence.serial,
    "dynamic": dependence.dynamic,
    "seasons": dependence.seasons,
    "wandering": dependence.wandering,
    "shared_trend": dependence.shared_trend,
    "row_order": dependence.row_order,
    "repeated_times": dependence.repeated_times,
    **dict.fromkeys(("related_folds", "possibly_related_folds"), dependence.related_folds),
    "shape": scatter.shape,
    "rough_limits": scatter.rough_limits,
    "two_values": scatter.two_values,
    "spread": scatter.spread,
    **dict.fromkeys(("dispersion", "table_misfit"), scatter.dispersion),
    "possible_dispersion": scatter.possible_dispersion,
    "variance_trend": scatter.variance_trend,
    **dict.fromkeys(("strays", "far_rows", "scattered_rows"), rows.far),
    "influential": rows.influential,
    "remote": rows.remote,
    "far_treatment": rows.far_treatment,
    "thin_design": rows.thin_design,
    "tail": rows.tail,
    "indispensable": rows.indispensable,
    "far_cells": rows.far_cells,
    "resting": rows.resting,
    "lone_rows": rows.lone,
    **dict.fromkeys(("missing_term", "possible_term"), mixed.missing_term),
    "serial_within": mixed.serial,
    "spread_within": mixed.spread,
    "confounded": mixed.confounded,
    "far_group": mixed.far_group,
    "curve_between": mixed.curve_between,
}
_RELATED_ROWS = ("independence", "random_slopes")
# Each follows "To", with a remedy's names in the braces.
_PURPOSES = {
    "adjust": "adjust for {}",
    "exposure": "model the rate per unit of {}",
    "intercept": "add an intercept",
    "interaction": "let the slopes differ",
    "association": "add the interaction",
    "pairs": "let each pair of factors be associated",
    "triples": "let each association depend on a third factor",
    "log": "use the logarithm of {}",
    "bend": "let the fit bend along {}",
    "break": "let the slope of {} change at an estimated place",
    "within": "compare each {} with itself instead, which removes all that is constant in it",
    "mixed": "fit a mixed model instead, which makes better use of so few groups and says how much each {} differs",
    "mixed_too": "learn how much each {} differs, by a mixed model (for the coefficients alone, clusters are plainer)",
    "step": "let the fit jump along {}",
    "reciprocal": "use the reciprocal of {}",
    "factor": "give each value of {} its own mean",
    "spline": "fit a smooth curve in {}",
    "log_outcome": "model the logarithm of {}",
    "log_both": "take logarithms on both sides",
    "cluster": "allow for related rows with the same {}",
    "newey_west": "allow for serial correlation",
    "long_newey_west": "allow for long-lasting serial correlation",
    "trend": "allow for a trend in {}",
    "seasons": "give each season its own level",
    "lags": "add earlier values",
    "difference": "fit the changes from row to row",
    "folds": "make the folds allow for that",
    "sort": "take the rows in the order of {}",
    "in_time": "say that the rows stand in time order",
    "one_series": "say that the rows are one series, in time order as they stand",
    "robust": "allow for unequal variance",
    "robust_here": "keep the present scale instead",
    "one_label": "group by {} alone, if each of its values means the same unit throughout",
    "whole_plots": "treat each combination of {} as one plot or subject instead, if it is one",
    "robust_counts": "take the errors from the scatter itself",
    "negative_binomial": "let the variance grow faster than the mean",
    "negative_binomial_too": "model the extra variance as well",
    "quasipoisson": "let the variance be any multiple of the mean",
    "quasibinomial": "let the variance be any multiple of the binomial's",
    "firth": "get estimates with little bias, by Firth's penalised fit",
    "measured_counts": "widen the intervals instead, if each row is a plot or subject with a count of its own",
    "exclude_one": "leave it out, if you find it wrong",
    "exclude": "leave them out, if you find them wrong",
    "resist": "give far rows less weight",
    "random_slope": "let the effect of {names[1]} vary with {names[0]}",
    "random_level": "give each {names[0]} its own level",
    "cluster_instead": "fit by least squares, with errors that allow for any pattern within each {}",
    "within_only": "compare each {} only with itself",
    "without_group": "leave out {names[0]} {names[1]}, if you find it wrong",
}


def findings_of(result: Result) -> tuple[Finding, ...]:
    """Run the checks, and put each judgement into words."""
    if result.is_observed and not (result.fit.tally.incomplete or result.fit.spec.impute):
        return _assumptions(result)
    from linewise.narrative.findings.missing_values import with_missing_values  # Late: it loads the sampler.

    return with_missing_values(result, _assumptions)


def _assumptions(result: Result) -> tuple[Finding, ...]:
    if not result.fit.has_independent_rows:
        from linewise.checks.mixed import mixed_checks  # Late, because it loads the mixed solver.

        return _findings(result, run_checks(result, mixed_checks(result)))
    if result.fit.has_errors:
        return with_line_findings(result, _findings(result, run_checks(result)))
    stand_in, judgements = shrunken_checks(result)
    findings = _findings(stand_in or result, judgements)
    if stand_in is None:
        return findings
    kept = "" if stand_in.fit.design.formula == result.fit.design.formula else " of the terms that were kept"
    return tuple(replace(f, message=f"{f.message} (Judged on the unpenalised fit{kept}.)") for f in findings)


def _findings(result: Result, judgements: tuple[Judgement, ...]) -> tuple[Finding, ...]:
    """Related rows can make an interval too narrow that unequal scatter alone would make too wide."""
    is_related = any(j.name in _RELATED_ROWS and j.verdict == "problem" for j in judgements)
    return tuple(_finding(result, j, further=is_related and j.name not in _RELATED_ROWS) for j in judgements)


def _finding(result: Result, judgement: Judgement, further: bool) -> Finding:
    name, verdict, evidence = judgement.name, judgement.verdict, judgement.evidence
    say = Phrases(result, evidence, verdict, further)
    told = no_fault.nothing_found(name, say) if evidence.cause == "nothing" else SENTENCES[evidence.cause](say)
    closing, columns = "", evidence.columns
    if judgement.remedy and judgement.remedy.steps[0].kind == "step":
        closing = "The place was chosen from these data, so a refit overstates the evidence for a jump just there."
    if judgement.shared_with:
        closing = f"The remedy for {judgement.shared_with.replace('_', ' ')} mends this too."
    elif name == "linearity" and judgement.remedy and (step := judgement.remedy.steps[0]).kind == "adjust":
        closing = f"It fades once the unused column {step.names[0]} is allowed for, so it may come from mixing groups."
        columns += step.names
    elif judgement.tried and judgement.remedy is None:
        closing = "No remedy was found that clears this."
    elif (codes := evidence.detail("codes")) and verdict != "problem":
        closing = (
            f"The whole numbers in {listed(map(say.name, codes.names), most=4)} are read as amounts, with one slope. "
            f"If they are codes for categories, write factor({quoted(codes.names[0])})."
        )
    extremes = ", and the most extreme of all" if name == "outliers" else ""
    basis = f"(Judged on a sample of the rows{extremes}.)" if judgement.sampled else ""
    return Finding(
        name,
        verdict,
        sentences(told.message, closing, basis),
        judgement.remedy and _change(judgement.remedy),
        evidence.rows,
        columns,
        told.question if verdict == "unknown" else "",
        tuple(map(_change, judgement.others)),
        told.gist if verdict == "minor" else "",
    )


def _change(remedy: Remedy) -> Change:
    def purpose(kind: str) -> str:
        alike = [step.names for step in remedy.steps if step.kind == kind]
        return _PURPOSES[kind].format(listed(map(listed, alike), "or" if kind == "cluster" else "and"), names=alike[0])

    partly = ", which goes part of the way" if remedy.partial else ""
    return Change(listed(map(purpose, dict.fromkeys(step.kind for step in remedy.steps))) + partly, remedy.options)
