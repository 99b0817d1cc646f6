"""A document as a Word file, with real headings, lists, tables and captions that follow its styles."""

from datetime import UTC, datetime
from io import BytesIO
from typing import Any

import docx
from docx.enum.style import WD_STYLE_TYPE
from docx.enum.text import WD_ALIGN_PARAGRAPH
from docx.oxml import OxmlElement
from docx.oxml.ns import qn
from docx.shared import Inches, Pt, RGBColor

from linewise.core.document import Bullets, Callout, Code, Document, Element, Gallery, Grid, Heading, Paragraph
from linewise.core.escaping import harmless
from linewise.documents.writers.widths import column_widths

# The text's width in inches and in characters of a table, and the height that an image may have.
_WIDTH, _ROOM, _HEIGHT = 6.7, 96, 8.0
_INK = RGBColor(0x1D, 0x23, 0x2A)


def to_word(document: Document) -> bytes:
    """The bytes of a ``.docx`` file."""
    file: Any = docx.Document()
    properties, section = file.core_properties, file.sections[0]
    properties.author = properties.comments = ""
    properties.created = properties.modified = datetime.now(UTC)
    properties.title = next((harmless(e.text)[:200] for e in document if isinstance(e, Heading)), "")
    section.left_margin = section.right_margin = (section.page_width - Inches(_WIDTH)) // 2
    _define_styles(file.styles)
    for element in document:
        _add(file, element)
    buffer = BytesIO()
    file.save(buffer)
    return buffer.getvalue()


def _define_styles(styles: Any) -> None:
    styles["Normal"].font.name = "Calibri"
    styles["Normal"].paragraph_format.space_after = Pt(7)
    for name, size, after in (("Code", 9, 7), ("Table Text", 9, 2), ("Note", 9, 10), ("Callout", 11, 7)):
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
            file.add_heading(harmless(text), level - 1)
        case Paragraph(text):
            file.add_paragraph(harmless(text))
        case Bullets(items):
            for item in items:
                file.add_paragraph(harmless(item), "List Bullet")
        case Code(text):
            file.add_paragraph(harmless(text, keep="\n"), "Code")
        case Grid():
            _add_grid(file, element)
        case Callout(_, lead, text):
            paragraph = file.add_paragraph(style="Callout")
            paragraph.add_run(harmless(lead), "Strong")
            paragraph.add_run(f" {harmless(text)}")
        case Gallery():
            _add_gallery(file, element)


def _add_gallery(file: Any, gallery: Gallery) -> None:
    across = max(1, int(_WIDTH // gallery.images[0].width))
    for start in range(0, len(gallery.images), across):
        paragraph = file.add_paragraph()
        paragraph.alignment = WD_ALIGN_PARAGRAPH.CENTER
        paragraph.paragraph_format.keep_with_next = start + across >= len(gallery.images)
        for image in gallery.images[start : start + across]:
            picture = paragraph.add_run().add_picture(
                BytesIO(image.content), width=Inches(min(image.width, _WIDTH / across - 0.3))
            )
            shrink = min(1, Inches(_HEIGHT) / picture.height)
            picture.width, picture.height = int(picture.width * shrink), int(picture.height * shrink)
            # python-docx has no public way to set alternative text.
            picture._inline.docPr.set("descr", harmless(image.alt))
    file.add_paragraph(harmless(gallery.caption), "Note")


def _add_grid(file: Any, grid: Grid) -> None:
    if grid.caption:
        file.add_paragraph(harmless(grid.caption), "Caption").paragraph_format.keep_with_next = True
    table = file.add_table(len(grid.rows) + 1, len(grid.header), "Ruled Table")
    table.autofit = False
    widths = [Inches(_WIDTH * width / _ROOM) for width in column_widths(grid, _ROOM)]
    for column, width in zip(table.columns, widths, strict=True):
        column.width = width
    kept_together = len(grid.rows) if len(grid.rows) <= 12 else 1
    # Looking a style up for each cell would take most of the time.
    style = file.styles["Table Text"].style_id
    for at, (row, texts) in enumerate(zip(table.rows, (grid.header, *grid.rows), strict=True), start=-1):
        row._tr.get_or_add_trPr().extend(map(_tag, ["w:cantSplit", *["w:tblHeader"] * (at < 0)]))
        for place, (cell, text) in enumerate(zip(row.cells, texts, strict=True)):
            cell.width, paragraph = widths[place], cell.paragraphs[0]
            paragraph._p.style = style
            paragraph.add_run(harmless(text)).bold = at < 0 or None
            paragraph.paragraph_format.keep_with_next = at < kept_together or None
            if grid.alignment[place] == "r":
                paragraph.alignment = WD_ALIGN_PARAGRAPH.RIGHT
            if at in grid.indented and not place:
                paragraph.paragraph_format.left_indent = Inches(0.15)
            if at < 0:
                cell._tc.get_or_add_tcPr().append(borders := _tag("w:tcBorders"))
                borders.append(_tag("w:bottom", val="single", sz="4", color="000000"))
    file.add_paragraph(harmless(grid.note), "Note")


def _tag(name: str, **attributes: str) -> Any:
    return OxmlElement(name, {qn(f"w:{key}"): value for key, value in attributes.items()})
