"""The marks of an xlsx sheet (ECMA-376, part 1, section 18).

A sheet is searched as bytes, a block at a time: an XML parser would double the time that reading it takes.
"""

import re
from collections.abc import Iterator
from typing import IO
from zipfile import ZipFile

from linewise.data.readers.sheets.marks import Marks, Shown, shown_styles
from linewise.data.readers.sheets.package import BLOCK_BYTES, related_parts, start_tags
from linewise.data.readers.sheets.size import column_number

_ROOT = re.compile(rb"<(\w+:)?worksheet")
_ROW_NUMBER = re.compile(rb"""\sr=["'](\d+)""")
_COLUMN_LETTERS = re.compile(rb"""[^>]*?\sr=["']([A-Z]+)""")
_HIDDEN = re.compile(rb""" h(?:idden=["'](?:1|true)|t=["']0(?:\.0*)?["'])""")
_CELL = re.compile(rb"<c(?=[\s>/])")
_FORMULA = re.compile(rb"<f[\s>/]")
_RESULT = re.compile(rb"<v(?: [^>/]*)?>([^<]+)")
_NUMBER = re.compile(rb"""(?![^>]*\st=["'][^n]).*?<v>\s*([-+.\deE]+)\s*<""", re.DOTALL)
_TEXT_TYPE = re.compile(rb"""[^>]*\st=["']str["']""")
_ZERO = re.compile(rb"0(?:\.0*)?")


def read_marks(archive: ZipFile, workbook: str, index: int) -> Marks:
    """The marks of the sheet at this place in the part ``workbook``."""
    marks, parts, sheets = Marks(), related_parts(archive, workbook), []
    for tag, attributes in start_tags(archive, workbook):
        if tag == "sheet":
            sheets.append(next(value for name, value in attributes.items() if name.endswith(":id")))
        elif tag == "calcPr":
            marks.asks_for_calculation = attributes.get("fullCalcOnLoad") in ("1", "true")
    styles_part = dict(parts.values()).get("styles")
    styles = _shown_styles(archive, styles_part) if styles_part else {}
    with archive.open(parts[sheets[index]][1]) as stream:
        _scan(stream, styles, marks)
    return marks


def _shown_styles(archive: ZipFile, part: str) -> dict[int, Shown]:
    codes: dict[int, str] = {}
    formats: list[int] = []
    of_cells = False
    for tag, attributes in start_tags(archive, part):
        if tag == "numFmt" and not of_cells:
            codes[int(attributes["numFmtId"])] = attributes.get("formatCode", "")
        elif tag == "cellXfs":
            of_cells = True
        elif tag == "xf" and of_cells:
            formats.append(int(attributes.get("numFmtId", 0)))
    return shown_styles(formats, codes)


def _scan(stream: IO[bytes], styles: dict[int, Shown], marks: Marks) -> None:
    dates = b"|".join(b"%d" % style for style, shown in styles.items() if shown == "date") or b"none"
    others = b"|".join(b"%d" % style for style, shown in styles.items() if shown != "date") or b"none"
    # Of dates, only negative ones matter.
    styled = re.compile(rb""" s=["'](?:(%b)["']|(%b)["'][^<>]*><(?:f|v>-))""" % (others, dates))
    row = -1
    for block in _blocks(stream):
        rows = block.split(b"<row")[1:]
        has_formulas, has_styles = bool(_FORMULA.search(block)), bool(styles and styled.search(block))
        if rows and not (has_formulas or has_styles or _HIDDEN.search(block)):
            # Only the last row matters, for the numbers of later rows that do not state theirs.
            row += len(rows) - 1
            del rows[:-1]
        for text in rows:
            tag, _, cells = text.partition(b">")
            stated = _ROW_NUMBER.search(tag)
            row = int(stated[1]) - 1 if stated else row + 1
            if _HIDDEN.search(tag):
                marks.hidden.add(row)
            for place, cell in enumerate(_CELL.split(cells)[1:] if has_formulas or has_styles else ()):
                if has_styles and (style := styled.search(cell)) and (number := _NUMBER.match(cell)):
                    marks.add_number(row, _column(cell, place), styles[int(style[1] or style[2])], float(number[1]))
                if has_formulas and _FORMULA.search(cell) and b"<is>" not in cell:
                    _add_formula(cell, row, _column(cell, place), marks)


def _column(cell: bytes, place: int) -> int:
    stated = _COLUMN_LETTERS.match(cell)
    return column_number(stated[1]) - 1 if stated else place


def _add_formula(cell: bytes, row: int, column: int, marks: Marks) -> None:
    if result := _RESULT.search(cell):
        marks.add_formula(row, column, blank=bool(_ZERO.fullmatch(result[1])))
    elif b"<v" in cell and _TEXT_TYPE.match(cell):
        marks.add_formula(row, column, blank=True)
    else:
        marks.without_result.append((row, column))


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Runs of whole rows, without the prefix that some programs put before each element's name."""
    block = stream.read(BLOCK_BYTES)
    root = _ROOT.search(block)
    prefix = (root and root[1]) or b""
    pending: list[bytes] = []
    while block:
        rows, end, rest = block.rpartition(b"</%brow>" % prefix)
        if end:
            whole = b"".join([*pending, rows])
            yield whole.replace(b"<" + prefix, b"<") if prefix else whole
            pending.clear()
        pending.append(rest if end else block)
        block = stream.read(BLOCK_BYTES)
    # A row's end tag may have been cut in two.
    last = b"".join(pending).rpartition(b"</%brow>" % prefix)[0]
    yield last.replace(b"<" + prefix, b"<")
