"""What the page is told. Every number, sentence and figure is the library's own."""

import re
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from linewise.api.short_document import ShortDocument
from linewise.core.advice import Notice
from linewise.core.document import Grid
from linewise.core.errors import LinewiseError
from linewise.core.read_options import FOR_FILES
from linewise.core.words import counted, listed
from linewise.documents.writers.formats import Download, download
from linewise.plots.panels import Sheet
from linewise.web import ahead
from linewise.web.analysis import Analysis, Content, part
from linewise.web.blocks import Block, block_content, in_words, refusal
from linewise.web.editing import take_step
from linewise.web.figures import DRAWING, figure_file
from linewise.web.formulas import has_outcome
from linewise.web.outline import outline
from linewise.web.sections.catalogue import SECTIONS, section_list
from linewise.web.sections.prediction import for_file
from linewise.web.sections.settings import Settings
from linewise.web.verdict import verdict, what_changed
from linewise.web.wording import question_of

View = Callable[[Analysis, Content], Content | Download]

_MOST_CELLS = 20_000
_DOUBT = re.compile(r"(.*?) is (?:shown as it stands|left out), and a fit would stop at it: (.*)", re.DOTALL)


def edit(analysis: Analysis, request: Content) -> Content:
    """The state after a step, with its controls, and those answers about it that are quick to give."""
    after, said, is_fresh = take_step(analysis, part(request, "step", dict))
    told = [block_content(notice, after.names) for notice in said]
    answer: Content = {"state": after.content(), "outline": outline(after), "said": told, "fresh": is_fresh}
    is_read_alike = all(analysis.options.get(name) == answer["state"]["options"].get(name) for name in FOR_FILES)
    answer["renumbered"] = after.key != analysis.key or not is_read_alike
    workspace, path = analysis.workspace, after.file.path
    workspace.latest = latest = {**after.content(), "name": after.file.name}
    questions = _questions(after, request) if path.exists() and path.stat().st_size <= ahead.MOST_BYTES else {}
    return answer | {"ahead": ahead.answered_in_time(questions, lambda: workspace.latest is latest)}


def _questions(analysis: Analysis, request: Content) -> dict[str, Callable[[], Content]]:
    """What the page will ask next: the table, the verdict, and the ``sections`` that it names."""
    questions: dict[str, Callable[[], Content]] = {}
    if request["step"]["do"] == "open":
        questions["table"] = partial(table, analysis, {})
    if has_outcome(analysis.formula):
        shown = _section_names(analysis)
        questions["verdict"] = partial(verdict, analysis, {})
        for name, own in part(request, "sections", dict, {}).items():
            if part(own, "section", str) in shown:
                questions[name] = partial(section, analysis, own)
    return questions


def table(analysis: Analysis, _: Content) -> Content:
    """The table's columns and sheets, the questions about it, and what was assumed."""
    overview = analysis.table
    read = overview.contents
    return {
        "name": overview.source.name,
        "size": f"{counted(read.rows, 'row')}, {counted(len(read.columns), 'column')}",
        "rows": read.rows,
        "sheets": overview.sheets,
        "sheet": overview.sheet,
        "columns": list(map(vars, read.columns.values())),
        "headings": analysis.headings,
        "doubts": list(_doubts(read.doubts)),
        "notes": [block_content(notice, read.columns) for notice in read.notices],
    }


def _doubts(notices: Sequence[Notice]) -> Iterator[Content]:
    """One question for all the columns that the same answers would settle."""
    groups: dict[str, dict[str, Notice]] = {}
    for notice in notices:
        found = _DOUBT.fullmatch(notice.text)
        assert found
        answers = repr([way.options for way in notice.ways]) if notice.ways else notice.text
        groups.setdefault(answers, {})[found[1]] = replace(notice, text=found[2])
    for group in groups.values():
        (_, first), *others = group.items()
        more = f" The answer also settles {listed(name for name, _ in others)}." if others else ""
        content = block_content(replace(first, text=first.text + more), group)
        yield content | {"question": question_of(first.ways), "columns": list(group)}


def rows(analysis: Analysis, request: Content) -> Content:
    """Some cells: ``count`` rows of the named columns, from the 0-based ``start``, and those filtered out."""
    overview, start = analysis.table, max(0, part(request, "start", int))
    names = [name for name in map(str, part(request, "columns", list)) if name in overview.contents.columns]
    count = min(part(request, "count", int), _MOST_CELLS // max(1, len(names)))
    cells, outside = overview.cells(start, count, names), overview.outside(start, count, analysis.spec)
    return {"start": start, "columns": names, "cells": cells, "outside": outside}


def section(analysis: Analysis, request: Content) -> Content:
    """A section's controls and blocks. An error ends the blocks, and leaves the controls that could mend it."""
    settings, columns = Settings(part(request, "settings", dict, {})), analysis.names
    blocks, is_narrow = [], part(request, "narrow", bool, False)
    try:
        for block in _blocks(analysis, request, settings):
            blocks.append(block_content(block, columns, is_narrow, settings.names))
    except LinewiseError as error:
        blocks.append({"type": "Refusal", **refusal(error, columns, settings.names)})
    return {"controls": settings.controls, "blocks": blocks}


def _blocks(analysis: Analysis, request: Content, settings: Settings) -> Iterator[Block]:
    name = part(request, "section", str)
    if name not in _section_names(analysis):
        raise LinewiseError("This model has no such section. Reload the page.")
    return SECTIONS[name].blocks(analysis, settings)


def _section_names(analysis: Analysis) -> list[str]:
    return [own["name"] for own in section_list(analysis.spec, analysis.terms)]


def block_file(analysis: Analysis, request: Content) -> Download:
    """The figure, table or short document that stands at the position ``block`` of a section, as a file."""
    format, settings = part(request, "format", str), Settings(part(request, "settings", dict, {}))
    block = next(islice(_blocks(analysis, request, settings), max(0, part(request, "block", int)), None), None)
    if isinstance(block, Sheet):
        return figure_file(block, format)
    if isinstance(block, ShortDocument):
        with DRAWING:
            return block.report_file(format)  # type: ignore[arg-type]
    if isinstance(block, Grid):
        document = (in_words(block, analysis.names),)
        return download(lambda _: document, format, "table")
    raise LinewiseError("This figure or table is no longer on the page. Try again.")


def report(analysis: Analysis, request: Content) -> Download:
    """The report, as a file."""
    format, title = part(request, "format", str), part(request, "title", str, "").strip() or None
    model, teach, per = analysis.model, part(request, "teach", bool, False), analysis.steps
    with DRAWING:
        return model.report_file(format, teach=teach, per=per, title=title)  # type: ignore[arg-type]


def predictions(analysis: Analysis, request: Content) -> Download:
    """The predictions for an uploaded file, as CSV."""
    new = for_file(analysis, Settings(part(request, "settings", dict)))
    return _written(analysis, "predictions.csv", "text/csv", new.write)


def saved_model(analysis: Analysis, request: Content) -> Download:
    """The model, for ``linewise predict`` and ``lw.load``."""
    with_effects = bool(analysis.terms.group_columns) and part(request, "effects", bool, False)
    return _written(
        analysis, "model.json", "application/json", partial(analysis.model.save, group_effects=with_effects)
    )


def pasted_cells(analysis: Analysis, _: Content) -> Download:
    """The file that was made of pasted cells."""
    if analysis.file.origin != "paste":
        raise LinewiseError("This table was not pasted. Use the file that it came from.")
    return Download("pasted.tsv", "text/tab-separated-values", analysis.file.path.read_bytes())


def _written(analysis: Analysis, name: str, media_type: str, write: Callable[[Path], object]) -> Download:
    with tempfile.TemporaryDirectory(dir=analysis.workspace.folder) as folder:
        write(Path(folder, name))
        return Download(name, media_type, Path(folder, name).read_bytes())


VIEWS: Mapping[str, View] = {
    "edit": edit,
    "outline": lambda analysis, _: outline(analysis),
    "table": table,
    "rows": rows,
    "verdict": verdict,
    "changed": what_changed,
    "section": section,
    "block": block_file,
    "report": report,
    "predictions": predictions,
    "model": saved_model,
    "pasted": pasted_cells,
}
