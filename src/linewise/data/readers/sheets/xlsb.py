"""The markup of an xlsb sheet. Records are named as in Microsoft's specification, MS-XLSB."""

from collections.abc import Container, Iterator
from struct import unpack_from
from zipfile import ZipFile

from linewise.data.readers.sheets.markup import Markup, Shown, rk_number, shown_styles
from linewise.data.readers.sheets.package import related_parts

ROW_HDR, CELL_RK, CELL_REAL, FMLA_STRING, FMLA_NUM, FMLA_BOOL, FMLA_ERROR = 0, 2, 5, 8, 9, 10, 11
FMT, XF, BUNDLE_SH, BEGIN_CELL_XFS = 44, 47, 156, 617
_FORMULAS = (FMLA_STRING, FMLA_NUM, FMLA_BOOL, FMLA_ERROR)
_CELLS = range(1, 19)
# A kind that is higher by this much leaves out the column, which is the one after the last cell's.
_SHORT = 11
_ZERO_HEIGHT = 0x10


def read_markup(archive: ZipFile, workbook: str, index: int) -> Markup:
    """The markup of the sheet at this place in the part ``workbook``."""
    markup, parts = Markup(), related_parts(archive, workbook)
    sheets = [_text(body, 8) for _, body in _records(archive.read(workbook), {BUNDLE_SH})]
    styles_part = dict(parts.values()).get("styles")
    styles = _shown_styles(archive, styles_part) if styles_part else {}
    row = column = 0
    kinds = {ROW_HDR, *_FORMULAS, *(_CELLS if styles else ())}
    for kind, body in _records(archive.read(parts[sheets[index]][1]), kinds):
        if kind == ROW_HDR:
            row, flags = unpack_from("<I7xB", body)
            if flags & _ZERO_HEIGHT:
                markup.hidden.add(row)
            continue
        if kind > _SHORT:
            kind, column = kind - _SHORT, column + 1
        else:
            column, body = unpack_from("<I", body)[0], body[4:]
        if kind in (CELL_RK, CELL_REAL, FMLA_NUM) and (shown := styles.get(int.from_bytes(body[:3], "little"))):
            value = rk_number(unpack_from("<i", body, 4)[0]) if kind == CELL_RK else unpack_from("<d", body, 4)[0]
            markup.add_number(row, column, shown, value)
        if kind in _FORMULAS:
            # The result's first bytes are a double, or the length of its text.
            size = {FMLA_NUM: 8, FMLA_STRING: 4}.get(kind)
            markup.add_formula(row, column, blank=size is not None and not any(body[4 : 4 + size]))
    return markup


def _shown_styles(archive: ZipFile, part: str) -> dict[int, Shown]:
    codes: dict[int, str] = {}
    formats: list[int] = []
    for kind, body in _records(archive.read(part), {FMT, XF, BEGIN_CELL_XFS}):
        if kind == FMT:
            codes[unpack_from("<H", body)[0]] = _text(body, 2)
        elif kind == BEGIN_CELL_XFS:
            # Those so far were named styles, to which cells do not refer.
            formats.clear()
        else:
            formats.append(unpack_from("<H", body, 2)[0])
    return shown_styles(formats, codes)


def _records(data: bytes, kinds: Container[int]) -> Iterator[tuple[int, bytes]]:
    """The records of these kinds. Each starts with its kind and its size."""
    position = 0
    while position < len(data):
        kind, size = data[position], data[position + 1]
        if kind < 0x80 and size < 0x80:
            position += 2
        else:
            kind, position = _varint(data, position)
            size, position = _varint(data, position)
        if kind in kinds:
            yield kind, data[position : position + size]
        position += size


def _varint(data: bytes, position: int) -> tuple[int, int]:
    """A number of up to four bytes with seven bits each, and the position after it."""
    value = 0
    for place in range(4):
        value |= (data[position + place] & 0x7F) << 7 * place
        if data[position + place] < 0x80:
            break
    return value, position + place + 1


def _text(body: bytes, position: int) -> str:
    (length,) = unpack_from("<I", body, position)
    return body[position + 4 : position + 4 + 2 * length].decode("utf-16-le", "replace")
