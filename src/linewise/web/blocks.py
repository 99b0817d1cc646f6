"""Results as plain data for the browser, which makes all the markup."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from linewise.api.short_document import ShortDocument
from linewise.core.advice import Change, Notice
from linewise.core.document import Bullets, Callout, Code, Element, Gallery, Grid, Heading, Paragraph
from linewise.core.errors import FormulaError, LinewiseError
from linewise.core.escaping import harmless
from linewise.core.tables import Frame, Table
from linewise.documents.sections.tables import plain_grid, relabelled
from linewise.documents.writers.typography import bind_signs
from linewise.inference.result import Result
from linewise.narrative.findings.finding import Finding
from linewise.narrative.phrases.grammar import capitalised
from linewise.narrative.phrases.labels import term_labels
from linewise.narrative.verdicts import VERDICTS
from linewise.plots.panels import Sheet
from linewise.web.analysis import PAGE_OPTIONS, Content
from linewise.web.figures import drawn
from linewise.web.wording import question_of, spoken, without_calls

_OF_THE_MODEL = {"formula", *PAGE_OPTIONS}
# What a section is made of. A dict is ready as it stands.
Block = Element | Notice | Finding | Sheet | ShortDocument | Content


def block_content(
    block: Block, columns: Collection[str] = (), narrow: bool = False, settings: Collection[str] = ()
) -> Content:
    """A block with its ``type``. No word among the table's ``columns`` is taken for an option's name."""
    match block:
        case dict():
            return block
        case Sheet():
            return {"type": "Figure", "caption": without_calls(block.caption, columns), "panels": drawn(block, narrow)}
        case Notice(text, ways):
            return {
                "type": "Notice",
                "text": spoken(harmless(text), columns),
                "ways": way_list(ways, columns, settings),
            }
        case ShortDocument():
            return {"type": "Downloads"}
        case Finding():
            return {
                "type": "Finding",
                "title": block.title,
                "tone": block.verdict,
                "verdict": VERDICTS[block.verdict],
                "question": spoken(harmless(block.question), columns),
                "text": spoken(harmless(block.message), columns),
                "ways": way_list(block.ways, columns),
            }
    content = {"type": type(block).__name__, **vars(in_words(block, columns))}
    if isinstance(block, Grid):
        content |= {"align": block.alignment, "indented": sorted(block.indented)}
    return content


def in_words(element: Element, columns: Collection[str]) -> Element:
    """An element without the formula's notation for categories."""

    def said(text: str) -> str:
        return without_calls(harmless(text, keep="\n"), columns)

    match element:
        case Code(text):
            # An equation's later lines are indented. The browser finds its own places to break it.
            return Code(said(text).replace("\n    ", " "))
        case Heading() | Paragraph() | Callout():
            return replace(element, text=bind_signs(said(element.text)))
        case Bullets(items):
            return Bullets(tuple(bind_signs(said(item)) for item in items))
        case Grid():
            rows = tuple(tuple(map(said, row)) for row in element.rows)
            return replace(element, rows=rows, caption=said(element.caption), note=said(element.note))
        case Gallery():
            return Paragraph(element.caption)


def titled_grid(table: Table | Frame, level: float, caption: str = "") -> Grid:
    """A result table whose headings say the confidence level."""
    return plain_grid(table if isinstance(table, Mapping) else table.to_dict(as_series=False), caption, level=level)


def with_term_labels(element: Element, result: Result) -> Element:
    """A table whose first column names terms or coefficients, with those called as in a paper."""
    return relabelled(element, term_labels(result)) if isinstance(element, Grid) else element


def way_list(changes: Iterable[Change], columns: Collection[str], settings: Collection[str] = ()) -> list[Content]:
    """The changes that the page can make, as buttons: to the model, or to a section's own ``settings``."""
    return [
        {
            "label": without_calls(capitalised(change.purpose), columns),
            "options" if change.options.keys() <= _OF_THE_MODEL else "settings": change.options,
        }
        for change in changes
        if change.options.keys() <= _OF_THE_MODEL or change.options.keys() <= set(settings)
    ]


def refusal(error: LinewiseError, columns: Collection[str] = (), settings: Collection[str] = ()) -> dict[str, Any]:
    """An error with its ways on. One in a formula speaks of what was typed, and marks the place."""
    is_typed = isinstance(error, FormulaError)
    return {
        "error": error.message if is_typed else spoken(error.message, columns),
        "question": question_of(error.ways),
        "ways": way_list(error.ways, columns, settings),
        "marked": error.marked if isinstance(error, FormulaError) else "",
    }
