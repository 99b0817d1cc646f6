"""What stands above the tabs: whether the model can be trusted, and what the last remedy changed."""

from collections.abc import Iterator

from linewise.core.document import Grid, Paragraph
from linewise.core.errors import LinewiseError
from linewise.core.numbers import UNDEFINED, interval, level_percent, to_precision
from linewise.core.tables import records
from linewise.documents.sections.findings import overall
from linewise.narrative.phrases.labels import term_labels
from linewise.narrative.printout import model_name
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
        note = f"Estimates with their {level_percent(after.spec.level)} intervals."
        if before.terms.outcome != after.terms.outcome or before.result.fit.link != after.result.fit.link:
            note += " The two models are on different scales, so their estimates cannot be compared."
        if len(terms) > _MOST_TERMS:
            note += f" The first {_MOST_TERMS} of {len(terms):,} that changed."
        yield Grid(("Term", "Before", "Now"), rows, note=note)


def _estimates(analysis: Analysis) -> dict[str, str]:
    labels = term_labels(analysis.result)
    return {
        labels.get(row["term"], row["term"]): f"{to_precision(row['estimate'], row['std_error'], 3)} "
        + interval(row["ci_low"], row["ci_high"], row["std_error"], 3)
        for row in records(analysis.result.shown_coefficients)
    }
