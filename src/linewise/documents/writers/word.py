"""A document as a Word file, with real headings, lists, tables and captions that follow its styles."""

import math
from datetime import UTC, datetime
from io import BytesIO
from itertools import groupby
from typing import Any

import docx
from docx.enum.section import WD_ORIENT
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.table import WD_CELL_VERTICAL_ALIGNMENT
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from linewise.core.document import Bullets, Callout, Code, Document, Element, Gallery, Grid, Heading, Paragraph
from linewise.core.escaping import harmless
from linewise.documents.writers.typography import italic_runs, typeset
from linewise.documents.writers.widths import column_widths, least_widths

# The text's width in inches and in characters of a table, and the height that an image may have.
_WIDTH, _ROOM, _HEIGHT = 6.7, 96, 8.0
# In points: a table's type, and the margin on each side of a cell.
_TABLE_TYPE, _CELL_MARGIN = 9, 5.4
_INK = RGBColor(0x1D, 0x23, 0x2A)
_SIDES = {"l": None, "c": WD_ALIGN_PARAGRAPH.CENTER, "r": WD_ALIGN_PARAGRAPH.RIGHT}
_MOST_UNBROKEN_ROWS = 30


def to_word(document: Document) -> bytes:
    """The bytes of a ``.docx`` file."""
    file: Any = docx.Document()
    properties, section = file.core_properties, file.sections[0]
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    properties.title = next((harmless(e.text)[:200] for e in document if isinstance(e, Heading)), "")
    section.left_margin = section.right_margin = (section.page_width - Inches(_WIDTH)) // 2
    if len(document) == 1 and isinstance(grid := document[0], Grid) and sum(least_widths(grid)) > _ROOM:
        section.orientation = WD_ORIENT.LANDSCAPE
        section.page_width, section.page_height = section.page_height, section.page_width
    _define_styles(file.styles)
    for element in document:
        _add(file, element)
    buffer = BytesIO()
    file.save(buffer)
    return buffer.getvalue()


def _define_styles(styles: Any) -> None:
    styles["Normal"].font.name = "Calibri"
    styles["Normal"].paragraph_format.space_after = Pt(7)
    for name, size, after in (("Code", 9, 7), ("Table Text", _TABLE_TYPE, 2), ("Note", 9, 10), ("Callout", 11, 7)):
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size, style.paragraph_format.space_after = styles["Normal"], Pt(size), Pt(after)
    styles["Code"].font.name = "Consolas"
    styles["Code"].paragraph_format.left_indent = Inches(0.25)
    for name in ("Table Text", "Note"):
        styles[name].paragraph_format.space_before = Pt(2)
    shading = _tag("w:shd", val="clear", color="auto", fill="EEF1F4")
    styles["Callout"].element.get_or_add_pPr().insert(0, shading)
    styles["Title"].font.size = Pt(20)
    for name in ("Title", "Heading 1", "Heading 2", "Heading 3", "Caption"):
        styles[name].font.color.rgb = _INK
    rules = _tag("w:tblBorders")
    rules.extend(_tag(side, val="single", sz="8", color="000000") for side in ("w:top", "w:bottom"))
    table = styles.add_style("Ruled Table", WD_STYLE_TYPE.TABLE)
    table.base_style = styles["Normal Table"]
    table.element.append(_tag("w:tblPr"))
    table.element[-1].append(rules)


def _add(file: Any, element: Element) -> None:
    match element:
        case Heading(text, level):
            file.add_heading(_text(text), level - 1)
        case Paragraph(text):
            file.add_paragraph(_text(text))
        case Bullets(items):
            for item in items:
                file.add_paragraph(_text(item), "List Bullet")
        case Code(text):
            file.add_paragraph(harmless(text, keep="\n"), "Code")
        case Grid():
            _add_grid(file, element)
        case Callout(_, lead, text):
            paragraph = file.add_paragraph(style="Callout")
            paragraph.add_run(harmless(lead), "Strong")
            paragraph.add_run(f" {_text(text)}")
        case Gallery():
            _add_gallery(file, element)


def _add_gallery(file: Any, gallery: Gallery) -> None:
    lines = []
    for across, run in groupby(gallery.images, lambda image: max(1, int(_WIDTH // image.width))):
        images = list(run)
        lines += [(across, images[start : start + across]) for start in range(0, len(images), across)]
    paragraphs, height = [], 0
    for across, images in lines:
        paragraph = file.add_paragraph()
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraphs.append(paragraph)
        for image in images:
            picture = paragraph.add_run().add_picture(
                BytesIO(image.content), width=Inches(min(image.width, _WIDTH / across - 0.3))
            )
            shrink = min(1, Inches(_HEIGHT) / picture.height)
            picture.width, picture.height = int(picture.width * shrink), int(picture.height * shrink)
            # python-docx has no public way to set alternative text.
            picture._inline.docPr.set("descr", harmless(image.alt))
        height += picture.height
    for paragraph in paragraphs if height <= Inches(_HEIGHT) else paragraphs[-1:]:
        paragraph.paragraph_format.keep_with_next = True
    file.add_paragraph(_text(gallery.caption), "Note")


def _add_grid(file: Any, grid: Grid) -> None:
    if grid.caption:
        file.add_paragraph(_text(grid.caption), "Caption").paragraph_format.keep_with_next = True
    heads = 2 if grid.spans else 1
    table = file.add_table(len(grid.rows) + heads, len(grid.header), "Ruled Table")
    table.autofit = False
    page = file.sections[0]
    text_width = page.page_width - page.left_margin - page.right_margin
    room = round(_ROOM * text_width / Inches(_WIDTH))
    widths = [int(text_width * width / room) for width in column_widths(grid, room)]
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    # Looking a style up for each cell would take most of the time.
    style = _fitting_style(file.styles, table, room / sum(least_widths(grid))).style_id
    contents = [*[("",) * len(grid.header)] * (heads - 1), grid.header, *grid.rows]
    for at, (row, texts) in enumerate(zip(table.rows, contents, strict=True), start=-heads):
        is_head, stays = at < 0, _stays_with_next(grid, at)
        row._tr.get_or_add_trPr().extend(map(_tag, ["w:cantSplit", "w:tblHeader"] if is_head else ["w:cantSplit"]))
        for place, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width, paragraph = widths[place], cell.paragraphs[0]
            paragraph._p.style = style
            _add_runs(paragraph, text, grid.symbols if is_head else grid.symbols_in(at), is_head and not grid.symbols)
            paragraph.paragraph_format.keep_with_next = stays or None
            if side := _SIDES[grid.alignment[place]]:
                paragraph.alignment = side
            if at in grid.indented and not place:
                paragraph.paragraph_format.left_indent = Inches(0.15)
            if at == -1 or (grid.footer and at == grid.footer_start - 1):
                cell._tc.get_or_add_tcPr().append(_bottom_border("w:tcBorders"))
            if is_head:
                cell.vertical_alignment = WD_CELL_VERTICAL_ALIGNMENT.BOTTOM
        # A name that wraps runs on beside the rows that continue its own, and so does not push them away.
        if _continues(grid, at) or _continues(grid, at + 1):
            row._tr.tc_lst[0].vMerge = "continue" if _continues(grid, at) else "restart"
    for text, columns in grid.placed_spans:
        if text:
            _add_span(table.cell(0, columns[0]), table.cell(0, columns[-1]), text, bold=not grid.symbols)
    note = file.add_paragraph(style="Note")
    note.paragraph_format.right_indent = max(0, text_width - max(sum(widths), Inches(_WIDTH / 2)))
    _add_runs(note, grid.note, grid.symbols)


def _fitting_style(styles: Any, table: Any, scale: float) -> Any:
    """The style of a table's text. Below a ``scale`` of 1 the type and the cells' margins are that much smaller."""
    if scale >= 1:
        return styles["Table Text"]
    size = max(1, math.floor(2 * _TABLE_TYPE * scale) / 2)
    margins, twips = _tag("w:tblCellMar"), str(int(20 * _CELL_MARGIN * scale))
    margins.extend(_tag(side, w=twips, type="dxa") for side in ("w:left", "w:right"))
    table._tbl.tblPr.insert_element_before(margins, "w:tblLook")
    if (name := f"Table Text {size:g} pt") not in styles:
        style = styles.add_style(name, WD_STYLE_TYPE.PARAGRAPH)
        style.base_style, style.font.size = styles["Table Text"], Pt(size)
    return styles[name]


def _continues(grid: Grid, at: int) -> bool:
    """Whether a row has no name of its own, as an interval below its estimate."""
    return 0 < at < grid.footer_start and not grid.rows[at][0]


def _stays_with_next(grid: Grid, at: int) -> bool:
    """Whether no page may end after a row. A long table breaks between entries, and not before its note."""
    if len(grid.rows) <= _MOST_UNBROKEN_ROWS or at < 1 or at >= grid.footer_start - 1:
        return True
    return _continues(grid, at + 1) or not any(grid.rows[at][1:])


def _add_span(first: Any, last: Any, text: str, bold: bool) -> None:
    paragraph, *others = first.merge(last).paragraphs
    for other in others:
        other._p.getparent().remove(other._p)
    paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
    _add_runs(paragraph, text, (), bold)
    # The rule is the paragraph's own, so that those of neighbouring heads do not meet.
    paragraph._p.pPr.insert_element_before(_bottom_border("w:pBdr"), "w:jc")


def _text(text: str) -> str:
    return typeset(harmless(text))


def _add_runs(paragraph: Any, text: str, symbols: tuple[str, ...], bold: bool = False) -> None:
    for piece, italic in italic_runs(_text(text), symbols):
        run = paragraph.add_run(piece)
        if bold or italic:
            run.bold, run.italic = bold or None, italic or None


def _bottom_border(name: str) -> Any:
    borders = _tag(name)
    borders.append(_tag("w:bottom", val="single", sz="4", color="000000"))
    return borders


def _tag(name: str, **attributes: str) -> Any:
    return OxmlElement(name, {qn(f"w:{key}"): value for key, value in attributes.items()})
