"""What stands above the tabs: whether the model can be trusted, and what the last remedy changed."""

from collections.abc import Iterator

from linewise.core.document import Grid, Paragraph
from linewise.core.errors import LinewiseError
from linewise.core.numbers import UNDEFINED, interval, level_percent, to_precision
from linewise.core.tables import records
from linewise.documents.sections.findings import overall
from linewise.estimators.links import IDENTITY
from linewise.narrative.phrases.labels import term_labels
from linewise.narrative.printout import model_name
from linewise.narrative.table_notes import shape_sentences
from linewise.narrative.verdicts import VERDICTS
from linewise.web.analysis import Analysis, Content, part
from linewise.web.blocks import Block, block_content

_MOST_TERMS = 8


def verdict(analysis: Analysis, _: Content) -> Content:
    """The verdict in a sentence, the problems and questions with their ways on, and the rows that are named."""
    findings, columns = analysis.findings, analysis.names
    verdicts = {finding.verdict for finding in findings}
    pressing = [finding for finding in findings if finding.verdict == "problem" or finding.question]
    pressing.sort(key=lambda finding: finding.verdict != "problem")
    tone = "unknown" if pressing or not verdicts & {"ok", "minor"} else "ok"
    return {
        "title": model_name(analysis.result),
        "overall": overall(findings),
        "tone": "problem" if "problem" in verdicts else tone,
        "findings": [block_content(finding, columns) for finding in pressing],
        "flagged": list(dict.fromkeys(row for f in findings if f.verdict != "ok" for row in f.rows)),
    }


def what_changed(analysis: Analysis, request: Content) -> Content:
    """The verdicts and estimates that differ from those of the state ``before``."""
    before = Analysis.of(analysis.workspace, part(request, "before", dict))
    try:
        return {"blocks": [block_content(block, analysis.names) for block in _differences(before, analysis)]}
    except LinewiseError:
        # The step may have been the way out of an error.
        return {"blocks": []}


def _differences(before: Analysis, after: Analysis) -> Iterator[Block]:
    old = {finding.name: finding.verdict for finding in before.findings}
    moved = [
        f"{f.title} went from “{VERDICTS[old[f.name]]}” to “{VERDICTS[f.verdict]}”."
        for f in after.findings
        if old.get(f.name, f.verdict) != f.verdict
    ]
    if before.model.stats.n != after.model.stats.n:
        moved.append(f"The rows fitted went from {before.model.stats.n:,} to {after.model.stats.n:,}.")
    yield Paragraph(" ".join(moved) or "No verdict changed.")
    was, now = _estimates(before), _estimates(after)
    terms = [term for term in {**was, **now} if was.get(term) != now.get(term)]
    terms = [term for term in terms if term != "(Intercept)"] or terms
    if terms:
        rows = tuple((term, was.get(term, UNDEFINED), now.get(term, UNDEFINED)) for term in terms[:_MOST_TERMS])
        note = " ".join(_reading(before, after))
        if len(terms) > _MOST_TERMS:
            note += f" The first {_MOST_TERMS} of {len(terms):,} that changed."
        yield Grid(("Term", "Before", "Now"), rows, note=note)


def _reading(before: Analysis, after: Analysis) -> Iterator[str]:
    """What the estimates are, and where a term's row means something else than it did."""
    results, link = (before.result, after.result), after.result.fit.link
    is_one_scale = before.terms.outcome == after.terms.outcome and before.result.fit.link == link
    scale = f" on the {link.scale} scale" if is_one_scale and link is not IDENTITY else ""
    has_errors = any(result.fit.has_errors for result in results)
    yield f"Estimates{scale}" + (f" with their {level_percent(after.spec.level)} intervals." if has_errors else ".")
    if not is_one_scale:
        yield "The two models are on different scales, so their estimates cannot be compared."
    terms = {plan.label for result in results for plan in result.fit.design.plan.terms}
    yield from shape_sentences(results, (before.subject.names, after.subject.names), terms)


def _estimates(analysis: Analysis) -> dict[str, str]:
    labels, has_errors = term_labels(analysis.result), analysis.result.fit.has_errors
    return {
        labels.get(row["term"], row["term"]): to_precision(row["estimate"], row["std_error"], 3)
        + (f" {interval(row['ci_low'], row['ci_high'], row['std_error'], 3)}" if has_errors else "")
        for row in records(analysis.result.shown_coefficients)
    }
