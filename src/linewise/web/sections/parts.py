"""What only some kinds of model have."""

from collections.abc import Iterable, Iterator

from linewise.core.document import Element, Paragraph
from linewise.design.plan import INTERCEPT
from linewise.documents.sections.instruments import first_stage_document
from linewise.documents.sections.term_search import search_document
from linewise.inference.resampling.stability import stability
from linewise.narrative.phrases.labels import term_labels
from linewise.web.analysis import Analysis
from linewise.web.blocks import Block, titled_grid, with_term_labels
from linewise.web.sections.settings import Settings

_MOST_EFFECTS = 200


def first_stage(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """How strong the instruments are, and their tests."""
    yield from _labelled(analysis, first_stage_document(analysis.result))


def selection(analysis: Analysis, _: Settings) -> Iterator[Block]:
    """The candidate terms, and how often each is chosen in resamples."""
    yield from _labelled(analysis, search_document(analysis.result, stability(analysis.result.fit)))


def group_effects(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """Each group's own effect, a page at a time."""
    effects = analysis.model.group_effects
    starts = range(0, len(effects), _MOST_EFFECTS)[:_MOST_EFFECTS]
    pages = {start: f"{start + 1:,} to {min(start + _MOST_EFFECTS, len(effects)):,}" for start in starts}
    start = settings.choice("start", f"Of {len(effects):,}", pages) if len(pages) > 1 else 0
    shown = effects.slice(start, _MOST_EFFECTS).to_dict(as_series=False)
    labels = term_labels(analysis.result) | {INTERCEPT: "Level"}
    table = {"Grouped by": shown.pop("group"), "Group": shown.pop("level")}
    table["Effect"] = [labels.get(term, term) for term in shown.pop("term")]
    # Effects can be compared only within a connected set, which is worth showing where there are several.
    if (sets := shown.pop("set", None)) and effects["set"].n_unique() > 1:
        shown["Connected set"] = sets
    yield titled_grid(table | shown, analysis.spec.level)
    if analysis.terms.random:
        yield Paragraph("Each is a group's difference from the overall level or slope, drawn toward zero by the model.")


def _labelled(analysis: Analysis, elements: Iterable[Element]) -> Iterator[Element]:
    return (with_term_labels(element, analysis.result) for element in elements)
