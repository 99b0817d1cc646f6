"""Two methods compared, and a standard curve: each is the library's own short document."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from linewise.api.laboratory.agreement import Agreement, agreement
from linewise.api.laboratory.calibration import calibration_of
from linewise.api.short_document import ShortDocument
from linewise.core.advice import Notice
from linewise.core.document import Callout, Code, Gallery, Paragraph
from linewise.core.errors import LinewiseError
from linewise.core.tables import Flavour
from linewise.documents.laboratory.agreement import compared_along
from linewise.formula.editing import predictor_columns
from linewise.inference.laboratory.agreement import agreed
from linewise.narrative.kinds.method_comparison import is_comparison
from linewise.plots.catalogue import sheet_of
from linewise.web import formulas
from linewise.web.analysis import Analysis
from linewise.web.blocks import Block, titled_grid, with_term_labels
from linewise.web.equation import equation_in_words
from linewise.web.sections.answer import explanation
from linewise.web.sections.settings import Settings

_DIFFERENCES: dict[bool | None, str] = {False: "In units", True: "In percent"}
_REPLICATES = {1: "A single reading", **{count: f"The mean of {count}" for count in range(2, 7)}}
_MOST_CURVES = 12


def two_methods(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """The line with error in both columns, and how they agree."""
    result = analysis.result
    if not is_comparison(result):
        # Columns on different scales have a line, but no agreement.
        yield from explanation(analysis, settings)
        yield sheet_of(analysis.subject, "fit")
        return
    percent = settings.choice("percent", "Differences", {None: "Automatic", **_DIFFERENCES})
    column = result.fit.design.predictors[0]
    at = _numbers(analysis, column, settings.text("at", f"The difference where {column} is", "a decision level"))
    compared = replace(compared_along(result), at=at or None)
    if percent is not None:
        compared = replace(compared, found=agreed(compared.dataset, percent))
    found = Agreement(compared, Flavour(), result.given)
    yield from _shown(analysis, found, found.notices)


def limits_of_agreement(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """Bland and Altman's bias and limits for the outcome and its one predictor, with no line."""
    percent, terms = settings.choice("percent", "Differences", _DIFFERENCES), analysis.terms
    new, old = formulas.outcome_columns(terms)[0], predictor_columns(terms)[0]
    found = agreement(analysis.table.source, new, old, percent=percent, **analysis.spec.options())
    yield Paragraph(
        "This is for two columns that measure the same thing. For their line, choose a method under “Fitted by”."
    )
    yield from _shown(analysis, found, found.notices)


def standard_curve(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """What the curve can measure, and typed readings converted."""
    terms, columns = analysis.terms, analysis.table.contents.columns.values()
    signal, known = formulas.outcome_columns(terms)[0], predictor_columns(terms)[0]
    typed = settings.text("measured", f"Readings of {signal} to convert", "with spaces between")
    replicates = settings.choice("replicates", "Each is", _REPLICATES)
    taken = (signal, known, *analysis.table.source.index_columns)
    groups = (c.name for c in columns if 2 <= len(c.levels or ()) <= _MOST_CURVES and c.name not in taken)
    by = settings.optional("by", "A curve for each", groups)
    found = calibration_of(analysis.result, Flavour(), _numbers(analysis, signal, typed), by, replicates)
    yield from _shown(analysis, found, found.notices)


def dose(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """The predictor's value at which a yes/no outcome has some probability."""
    chance = settings.choice("chance", "Probability", {p / 100: f"{p}%" for p in (50, 1, 5, 10, 25, 75, 90, 95, 99)})
    table = analysis.model.inverse(chance).rename({"y": "Probability", "x": analysis.result.fit.design.predictors[0]})
    grid = titled_grid(table.drop("extrapolated"), analysis.spec.level)
    lacking = [end for end, name in (("lower", "ci_low"), ("upper", "ci_high")) if table[name][0] is None]
    note = f"There is no {' or '.join(lacking)} limit: the curve is too flat to give one." if lacking else ""
    yield replace(grid, note=note)


def _numbers(analysis: Analysis, column: str, typed: str) -> list[float]:
    """Typed values of a column. A comma before a space parts two, and any other is read as in the file."""
    if analysis.table.contents.columns[column].kind != "number":
        raise LinewiseError(f"{column} must hold numbers for this. Choose another column.")
    return [float(analysis.table.as_read(column, text)) for text in re.split(r",?\s+|;", typed.rstrip(",")) if text]


def _shown(analysis: Analysis, short: ShortDocument, notices: Sequence[Notice]) -> Iterator[Block]:
    """The document below its title, with its figures, a button for each caution's way on, and its downloads."""
    sheets, ways = short.sheets(), {notice.spell("page"): notice.ways for notice in notices}
    for element in short.illustrated("page", lambda name: (Gallery(name, (), ""),))[1:]:
        if isinstance(element, Gallery):
            yield sheets[element.name]()
        elif isinstance(element, Code):
            yield from equation_in_words(element, analysis.result)
        else:
            yield with_term_labels(element, analysis.result)
        if isinstance(element, Callout) and ways.get(element.text):
            yield Notice("", ways[element.text])
    yield short
