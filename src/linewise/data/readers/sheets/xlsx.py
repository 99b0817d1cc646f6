"""The markup of an xlsx sheet (ECMA-376, part 1, section 18).

A sheet is searched as bytes, a block at a time: an XML parser would double the time that reading it takes.
"""

import re
from collections.abc import Iterator
from typing import IO
from zipfile import ZipFile

from linewise.data.readers.sheets.markup import Markup, Shown, shown_styles
from linewise.data.readers.sheets.package import BLOCK_BYTES, column_letters, column_number, related_parts, start_tags

_ROOT = re.compile(rb"<(\w+:)?worksheet")
_TAG = re.compile(rb"<(row|c)\b([^>]*)>")
_PLACE = re.compile(rb"""\sr=["']([A-Z]*)(\d+)""")
_UNPLACED = re.compile(rb'<(?:c|row)(?! r=")[\s>/]')
_HIDING = rb""" h(?:idden=["'](?:1|true)|t=["']0(?:\.0*)?["'])"""

# These patterns count on each row's and cell's place being its first attribute, as ``_with_places`` makes it.
_CELL = rb'<c r="([A-Z]++)(\d++)"([^>]*+)(?<!/)>\s*+'
_FORMULA = rb"<f(?:\s[^>]*)?(?:/>|(?<!/)>[^<]*+</f>)\s*+"
_RESULT = rb"(?:<v\b[^>/]*+>(?!0(?:\.0*)?<|<)|<is>)"
_HIDDEN_ROW = re.compile(rb'<row r="(\d+)"[^>]*?' + _HIDING)
_CALCULATED = re.compile(_CELL + _FORMULA + _RESULT)
# What follows a formula that has no such result: 0, an empty value, or nothing.
_NOT_CALCULATED = rb"%b(?!%b)(<v\b[^>]*+>0?)?" % (_FORMULA, _RESULT)
_TEXT_TYPE = re.compile(rb"""\st=["']str["']""")


def read_markup(archive: ZipFile, workbook: str, index: int) -> Markup:
    """The markup of the sheet at this place in the part ``workbook``."""
    markup, parts, sheets = Markup(), related_parts(archive, workbook), []
    for tag, attributes in start_tags(archive, workbook):
        if tag == "sheet":
            sheets.append(next(value for name, value in attributes.items() if name.endswith(":id")))
        elif tag == "calcPr":
            markup.asks_for_calculation = attributes.get("fullCalcOnLoad") in ("1", "true")
    styles_part = dict(parts.values()).get("styles")
    styles = _shown_styles(archive, styles_part) if styles_part else {}
    with archive.open(parts[sheets[index]][1]) as stream:
        _scan(stream, styles, markup)
    return markup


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


def _scan(stream: IO[bytes], styles: dict[int, Shown], markup: Markup) -> None:
    dates = b"|".join(b"%d" % style for style, shown in styles.items() if shown == "date") or b"none"
    others = b"|".join(b"%d" % style for style, shown in styles.items() if shown != "date") or b"none"
    # Of dates, only negative ones matter.
    style = rb""" s=["'](?:(%b)["']|(%b)["'](?=[^>]*+>\s*(?:%b)?<v>-))""" % (others, dates, _FORMULA)
    numbers = rb"""<c r="([A-Z]++)(\d++)"(?=[^>]*?%b)(?![^>]*\st=["'][^n])[^>]*+(?<!/)>\s*(?:%b)?<v>([-+.\deE]+)<"""
    styled = re.compile(numbers % (style, _FORMULA))
    last_row = 0
    for block in _blocks(stream):
        hides = re.search(_HIDING, block)
        has_formulas = b"<f" in block
        has_styles = styles and re.search(style, block)
        if (hides or has_formulas or has_styles) and _UNPLACED.search(block):
            block = _with_places(block, last_row)
        if hides:
            markup.hidden.update(int(row) - 1 for row in _HIDDEN_ROW.findall(block))
        if has_formulas:
            _add_formulas(block, markup)
        for letters, row, other, date, value in styled.findall(block) if has_styles else ():
            markup.add_number(int(row) - 1, column_number(letters) - 1, styles[int(other or date)], float(value))
        last = _TAG.match(block, block.rfind(b"<row"))
        stated = last and _PLACE.search(last[2])
        last_row = int(stated[2]) if stated else last_row + block.count(b"<row")


def _add_formulas(block: bytes, markup: Markup) -> None:
    calculated = {letters for letters, _, _ in _CALCULATED.findall(block)}
    markup.calculated_columns.update(column_number(letters) - 1 for letters in calculated)
    if not re.search(_NOT_CALCULATED, block):
        return
    for letters, row, attributes, result in re.findall(_CELL + _NOT_CALCULATED, block):
        is_blank = result.endswith(b"0") or (result and _TEXT_TYPE.search(attributes))
        (markup.blank_results if is_blank else markup.without_result).append((int(row) - 1, column_number(letters) - 1))


def _with_places(block: bytes, row: int) -> bytes:
    """The rows with the places that a program may leave out, for a row or a cell that follows the last."""
    column = 0

    def placed(tag: re.Match[bytes]) -> bytes:
        nonlocal row, column
        stated = _PLACE.search(tag[2])
        if tag[1] == b"row":
            row, column = int(stated[2]) if stated else row + 1, 0
            return b'<row r="%d"%b>' % (row, tag[2])
        column = column_number(stated[1]) if stated else column + 1
        return b'<c r="%b%d"%b>' % (column_letters(column), row, tag[2])

    return _TAG.sub(placed, block)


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
