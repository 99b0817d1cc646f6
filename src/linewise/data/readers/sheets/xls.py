"""The markup of an xls sheet. Records are named as in Microsoft's specification, MS-XLS."""

from collections.abc import Container, Iterator
from struct import Struct, iter_unpack, unpack_from
from typing import IO

from olefile import OleFileIO

from linewise.data.readers.sheets.markup import Markup, Shown, password_error, rk_number, shown_styles

FORMULA, EOF, FILE_PASS, BOUND_SHEET, MUL_RK, XF = 0x06, 0x0A, 0x2F, 0x85, 0xBD, 0xE0
NUMBER, ROW, RK, FORMAT, BOF = 0x203, 0x208, 0x27E, 0x41E, 0x809
_BIFF8 = b"\x00\x06"
_ZERO_HEIGHT = 0x20
_HEAD, _CELL = Struct("<HH"), Struct("<HHH")


def workbook_stream(stream: IO[bytes], name: str) -> bytes:
    """The records inside a compound file, which is also what an encrypted xlsx or xlsb file is."""
    with OleFileIO(stream) as compound:
        if compound.exists("EncryptedPackage"):
            raise password_error(name)
        # Excel 95 calls it Book.
        data: bytes = compound.openstream("Workbook" if compound.exists("Workbook") else "Book").read()
    if any(_records(data, 0, {FILE_PASS})):
        raise password_error(name)
    return data


def read_markup(data: bytes, index: int) -> Markup:
    """The markup of the sheet at this place in a workbook stream."""
    starts = [unpack_from("<I", body)[0] for _, body in _records(data, 0, {BOUND_SHEET})]
    markup, styles = Markup(), _shown_styles(data)
    for kind, body in _records(data, starts[index], {ROW, FORMULA, *((NUMBER, RK, MUL_RK) if styles else ())}):
        row, column, style = _CELL.unpack_from(body)
        if kind == ROW:
            if body[12] & _ZERO_HEIGHT:
                markup.hidden.add(row)
        elif kind in (RK, MUL_RK):
            run = body[4:-2] if kind == MUL_RK else body[4:]
            for step, (style, packed) in enumerate(iter_unpack("<Hi", run)):
                if style in styles:
                    markup.add_number(row, column + step, styles[style], rk_number(packed))
        elif style in styles:
            # A formula's result is NaN if it is no number.
            markup.add_number(row, column, styles[style], unpack_from("<d", body, 6)[0])
        if kind == FORMULA:
            result = body[6:14]
            empty_text = result[0] == 3 and result.endswith(b"\xff\xff")
            markup.add_formula(row, column, blank=empty_text or not any(result))
    return markup


def _shown_styles(data: bytes) -> dict[int, Shown]:
    formats = [unpack_from("<H", body, 2)[0] for _, body in _records(data, 0, {XF})]
    codes = {}
    for _, body in _records(data, 0, {FORMAT}):
        if data[4:6] == _BIFF8:
            code = body[5:].decode("utf-16-le" if body[4] & 1 else "latin-1", "replace")
        else:
            code = body[3:].decode("latin-1")
        codes[unpack_from("<H", body)[0]] = code
    return shown_styles(formats, codes)


def _records(data: bytes, start: int, kinds: Container[int]) -> Iterator[tuple[int, bytes]]:
    """The records of these kinds in the substream at ``start``, up to its end or to a chart inside it."""
    position, last, head = start, len(data) - 4, _HEAD.unpack_from
    while position <= last:
        kind, size = head(data, position)
        if kind == EOF or (kind == BOF and position > start):
            return
        position += 4 + size
        if kind in kinds:
            yield kind, data[position - size : position]
