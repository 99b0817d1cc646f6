"""The marks of the sheets of an ODS file (OpenDocument 1.3, part 3, section 9.1)."""

from itertools import product
from zipfile import ZipFile

from linewise.data.readers.sheets.marks import Marks, password_error
from linewise.data.readers.sheets.package import start_tags
from linewise.data.readers.sheets.size import MOST_CELLS, too_many_cells


def read_marks(archive: ZipFile, name: str) -> list[Marks]:
    """Each sheet's marks. One element can stand for a million cells, so their span is checked on the way."""
    if any(tag == "encryption-data" for tag, _ in start_tags(archive, "META-INF/manifest.xml")):
        raise password_error(name)
    sheets: list[Marks] = []
    marks, rows, columns, width, hidden = Marks(), range(0), range(0), 0, False
    for tag, attributes in start_tags(archive, "content.xml"):
        if tag in ("table-cell", "covered-table-cell"):
            columns = _following(columns, attributes.get("table:number-columns-repeated"))
            if "office:value-type" not in attributes and "table:formula" not in attributes:
                continue
            width = max(width, columns.stop)
            if width * rows.stop > MOST_CELLS:
                raise too_many_cells(name)
            if hidden:
                marks.hidden.update(rows)
                hidden = False
            _add_cell(attributes, rows, columns, marks)
        elif tag == "table-row":
            rows, columns = _following(rows, attributes.get("table:number-rows-repeated")), range(0)
            hidden = attributes.get("table:visibility", "visible") != "visible"
        elif tag == "table":
            marks, rows, width = Marks(), range(0), 0
            sheets.append(marks)
    return sheets


def _following(last: range, repeats: str | None) -> range:
    return range(last.stop, last.stop + max(1, int(repeats or 1)))


def _add_cell(attributes: dict[str, str], rows: range, columns: range, marks: Marks) -> None:
    kind = attributes.get("office:value-type")
    if kind == "percentage":
        for row in rows:
            marks.percent[row] += columns
    if height := attributes.get("table:number-rows-spanned"):
        marks.merged.append(((rows.start, columns.start), (rows.start + int(height) - 1, columns.start)))
    if "table:formula" in attributes:
        for row, column in product(rows, columns):
            # LibreOffice gives no type to a result that is empty text, so here it is no proof.
            marks.add_formula(row, column, blank=kind is None or attributes.get("office:value") in ("0", "0.0"))
