"""The table by itself, before any model."""

from collections.abc import Iterator

from linewise.api.exploration import explore
from linewise.core.document import Paragraph
from linewise.describe.summaries.table_one import MOST_GROUPS
from linewise.documents.sections.exploration import gaps_document
from linewise.formula.editing import used_columns
from linewise.narrative import exploration
from linewise.narrative.phrases.names import column_names
from linewise.plots.exploration import exploration_sheet
from linewise.web import formulas
from linewise.web.analysis import Analysis
from linewise.web.blocks import Block
from linewise.web.sections.settings import Settings

_FIGURES = {"histograms": "Histograms", "scatter": "Each against each", "correlations": "Correlations"}


def description(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """Means, quartiles, categories and correlations."""
    spec, columns = analysis.spec, analysis.table.contents.columns.values()
    wanted = _columns(analysis, settings)
    by = settings.optional("by", "Groups", [c.name for c in columns if 2 <= len(c.levels or ()) <= MOST_GROUPS][:200])
    found = explore(analysis.table.source, wanted, by=by, labels=spec.labels, units=spec.units, level=spec.level)
    # The heading and the list of columns stand on the page already.
    yield from found.document("page")[2:]
    if spec.where or spec.conditions or spec.exclude:
        yield Paragraph("This describes all the rows, also those that the model leaves out.")


def figure(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """A figure of the numeric columns."""
    kind = settings.choice("kind", "Show", _FIGURES)
    explored = exploration.explore(analysis.table.source, _columns(analysis, settings), analysis.spec.level)
    yield exploration_sheet(explored, kind)


def gaps(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """Which columns are missing together."""
    explored = exploration.explore(analysis.table.source, _columns(analysis, settings), analysis.spec.level)
    spec, info = analysis.spec, analysis.table.contents.scan.info
    if not (document := gaps_document(explored, column_names(info, spec.labels, spec.units))):
        yield Paragraph("No value of these columns is missing.")
        return
    yield from document[1:]
    yield exploration_sheet(explored, "gaps")


def _columns(analysis: Analysis, settings: Settings) -> list[str] | None:
    terms = analysis.terms
    used = [*formulas.outcome_columns(terms), *used_columns(terms)]
    is_narrowed = len(used) > 1 and settings.choice("columns", "Columns", {True: "The model's", False: "All"})
    return used if is_narrowed else None
