"""The markup of the sheets of an ODS file (OpenDocument 1.3, part 3, section 9.1)."""

from itertools import product
from zipfile import ZipFile

from linewise.data.readers.sheets.markup import Markup, password_error
from linewise.data.readers.sheets.package import MOST_CELLS, start_tags, too_many_cells


def read_markup(archive: ZipFile, name: str) -> list[Markup]:
    """Each sheet's markup. One element can stand for a million cells, so their span is checked on the way."""
    if any(tag == "encryption-data" for tag, _ in start_tags(archive, "META-INF/manifest.xml")):
        raise password_error(name)
    sheets: list[Markup] = []
    markup, rows, columns, width, hidden = Markup(), range(0), range(0), 0, False
    for tag, attributes in start_tags(archive, "content.xml"):
        if tag in ("table-cell", "covered-table-cell"):
            columns = _following(columns, attributes.get("table:number-columns-repeated"))
            if "office:value-type" not in attributes and "table:formula" not in attributes:
                continue
            width = max(width, columns.stop)
            if width * rows.stop > MOST_CELLS:
                raise too_many_cells(name)
            if hidden:
                markup.hidden.update(rows)
                hidden = False
            _add_cell(attributes, rows, columns, markup)
        elif tag == "table-row":
            rows, columns = _following(rows, attributes.get("table:number-rows-repeated")), range(0)
            hidden = attributes.get("table:visibility", "visible") != "visible"
        elif tag == "table":
            markup, rows, width = Markup(), range(0), 0
            sheets.append(markup)
    return sheets


def _following(last: range, repeats: str | None) -> range:
    return range(last.stop, last.stop + max(1, int(repeats or 1)))


def _add_cell(attributes: dict[str, str], rows: range, columns: range, markup: Markup) -> None:
    kind = attributes.get("office:value-type")
    if kind == "percentage":
        for row in rows:
            markup.percent[row] += columns
    if height := attributes.get("table:number-rows-spanned"):
        markup.merged.append(((rows.start, columns.start), (rows.start + int(height) - 1, columns.start)))
    if "table:formula" in attributes:
        for row, column in product(rows, columns):
            # LibreOffice gives no type to a result that is empty text, so here it is no proof.
            markup.add_formula(row, column, blank=kind is None or attributes.get("office:value") in ("0", "0.0"))
