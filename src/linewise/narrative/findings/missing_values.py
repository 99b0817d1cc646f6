"""The finding on missing values, and the other findings of a model whose values were imputed."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from linewise.checks.assumptions.lost_rows import examine, predictors_apart
from linewise.checks.evidence import Judgement
from linewise.checks.thresholds import judged
from linewise.core.advice import Change
from linewise.core.errors import LinewiseError
from linewise.core.numbers import number, percent
from linewise.core.words import counted, listed
from linewise.data.completed import COMPLETE_ROWS
from linewise.estimators.pipeline import compatible_change
from linewise.formula.syntax import columns_in
from linewise.inference.imputation.result import require_pooled
from linewise.inference.result import Result
from linewise.narrative.findings.finding import Finding
from linewise.narrative.findings.phrases import Phrases
from linewise.narrative.kinds.imputation import comparison_sentence, information_sentence

NAME = "missing_values"
_DO_THEY_EXIST = "Do the missing values exist?"
_APART = {
    "apart": "Most of them have a value of {} that no fitted row has, so the fit says nothing about such rows.",
    "same": "Wherever their {} is known it is the same, so they may be another kind of row than the fit describes.",
}


def with_missing_values(result: Result, others: Callable[[Result], tuple[Finding, ...]]) -> tuple[Finding, ...]:
    """The ``others`` and this finding. Imputed values obey the model, so the others look at the complete rows."""
    result.fit.data("Checking")
    if result.is_observed:
        evidence = examine(result)
        # Where impute found nothing to fill in, it must not bar the remedies that are tried.
        plain = result.refit(COMPLETE_ROWS) if result.fit.spec.impute else result
        findings = (_with_compatible_ways(result, finding) for finding in others(plain))
        return (*findings, *([] if evidence is None else [_lost(result, judged(NAME, evidence))]))
    try:
        observed = result.observed
    except LinewiseError:
        message = "The complete rows are too few to be fitted alone, so the model's assumptions cannot be checked."
        return (Finding(NAME, "unknown", f"{message} {information_sentence(result)}"),)
    basis = f"(Judged on the {counted(observed.fit.row_count, 'complete row')}.)"
    findings = (
        replace(_with_compatible_ways(result, finding), message=f"{finding.message} {basis}")
        for finding in others(observed)
    )
    return *findings, _imputed(result)


def _with_compatible_ways(result: Result, finding: Finding) -> Finding:
    if not result.fit.spec.impute:
        return finding
    return replace(
        finding,
        remedy=finding.remedy and compatible_change(result.fit, finding.remedy),
        answers=tuple(compatible_change(result.fit, answer) for answer in finding.answers),
    )


def _imputed(result: Result) -> Finding:
    told = [
        "Missing values were imputed, as missing at random.",
        information_sentence(result),
        comparison_sentence(result),
    ]
    more = [
        (notice.text, way) for notice in result.covariance.notices for way in notice.ways if "impute" in way.options
    ]
    message = " ".join([*told, *(text for text, _ in more)])
    finding = Finding(NAME, "ok", message, columns=tuple(require_pooled(result).imputed.missing))
    if apart := predictors_apart(result.observed.fit):
        beyond = (
            f"Most rows with a gap have a value of {apart[0]} that no complete row has. So their imputed values "
            "extend the model to where nothing can check it, and mislead if they do not apply to such rows."
        )
        return replace(finding, verdict="unknown", question=_DO_THEY_EXIST, message=beyond, answers=(COMPLETE_ROWS,))
    return replace(finding, verdict="minor", remedy=more[0][1], gist="imputed too few times") if more else finding


def _lost(result: Result, judgement: Judgement) -> Finding:
    evidence, say = judgement.evidence, Phrases(result, judgement.evidence, judgement.verdict)
    lost, share = int(evidence.sizes["lost"]), percent(evidence.sizes["share"], 0)
    unit = "observations" if result.fit.design.weight_kind == "frequency" else "rows"
    part = share if unit == "rows" else f"{share} of the {unit}"
    told = f"{counted(lost, 'row')} ({part}) {'was' if lost == 1 else 'were'} left out for a gap in "
    told += listed(map(say.name, evidence.columns), "or", most=6)
    doubt = ", if the values exist" if evidence.detail("apart") or evidence.detail("same") else ""
    remedy = evidence.remedy and Change(f"keep those rows by multiple imputation{doubt}", evidence.remedy.options)
    gist = f"{share} of the {unit} are left out" + (", which imputation would keep" if remedy and not doubt else "")
    message = " ".join([f"{told}.", *_likeness(say), *_consequence(say, remedy is not None)])
    if judgement.verdict == "unknown":
        answers = (remedy,) if remedy else ()
        return Finding(NAME, "unknown", message, columns=evidence.columns, question=_DO_THEY_EXIST, answers=answers)
    return Finding(
        NAME,
        judgement.verdict,
        message,
        remedy,
        columns=evidence.columns,
        gist=gist if judgement.verdict == "minor" else "",
    )


def _likeness(say: Phrases) -> Iterator[str]:
    outcome, details = columns_in(say.result.fit.design.formula.outcome), say.evidence.details
    if not details:
        yield "In the values that they do have, they do not clearly differ from the rows that were kept."
        return
    if details[0].kind in _APART:
        yield _APART[details[0].kind].format(say.name(details[0].names[0]))
        yield "If the missing values do not apply to them, that is as it should be."
        if say.verdict == "unknown":
            yield "If the values exist, these rows were lost according to their outcome, which biases the slopes."
        return
    names = listed((say.name(detail.names[0]) for detail in details), most=4)
    most = max(abs(detail.value) for detail in details)
    size = f"{'up to ' if details[1:] else ''}{number(most, 2)} standard deviations"
    yield f"They differ from the rows that were kept in {names}, by {size}."
    if "lost_by_outcome" in say.evidence.sizes:
        yield "Rows that are lost according to their outcome bias the slopes."
    elif details[0].names[0] not in outcome:
        yield "If the model holds for all the rows, that alone does not bias the slopes."


def _consequence(say: Phrases, has_remedy: bool) -> Iterator[str]:
    evidence, move = say.evidence, say.evidence.move
    if move is not None:
        narrower = 1 - 1 / max(evidence.sizes["too_wide"], 1)
        gain = f", and intervals are up to {percent(narrower, 0)} narrower" if narrower >= 0.05 else ""
        yield (
            f"With the gaps imputed, {say.coefficient(move.place)} goes from {number(move.before, 3)} to about "
            f"{number(move.after, 3)}, the largest change{gain}."
        )
    elif not has_remedy and set(evidence.columns) <= set(columns_in(say.result.fit.design.formula.outcome)):
        yield "Only the outcome is missing, and imputing it adds nothing unless a column outside the model predicts it."
