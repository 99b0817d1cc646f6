"""Parse a block with polars if it is regular: each line a row with all its fields. The csv module gets the others."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from linewise.core.arrays import Array, Ints
from linewise.data.pieces.raw_table import Piece
from linewise.data.readers.delimited.text_layout import TextLayout

# polars reads 1.234 as a decimal even when told of decimal commas, so points are hidden from it.
_HIDDEN_POINT = "\x01"


def parse_regular(
    data: bytes, layout: TextLayout, fields: Sequence[int], decimals: Mapping[int, str], checked: bool
) -> Piece | None:
    """The block's rows, with lines counted from 0; None if any row needs a closer look.

    A block is ``checked`` once a pass has found it regular, with one line to each row.
    """
    separator, width = layout.separator, len(layout.names)
    if separator == " " and b'"' not in data:
        data = b"\n".join([b" ".join(line.split()) for line in data.split(b"\n")])
    elif separator == " " and not checked and any(gap in data for gap in (b"  ", b"\t", b"\n ", b" \n", b" \r")):
        return None
    columns = _parsed(data, layout, fields, decimals) if decimals else None
    # polars refuses a long row if it reads every column, and a short or blank one ends in a null.
    if columns and len(decimals) == width and not columns[fields.index(width - 1)].null_count():
        checked = True
    lines = None if checked else _row_lines(data, separator, width)
    if not checked and lines is None:
        return None
    if not (columns := columns or _parsed(data, layout, fields, {})):
        return None
    lines = range(len(columns[0])) if lines is None else lines
    return Piece(columns, lines) if len(columns[0]) == len(lines) else None


def _parsed(
    data: bytes, layout: TextLayout, fields: Sequence[int], decimals: Mapping[int, str]
) -> list[pl.Series] | None:
    """The fields that have a decimal mark as numbers, and the others as text; None if polars cannot read them so."""
    separator, width, mark = layout.separator, len(layout.names), layout.missing_mark
    comma = "," in decimals.values()
    numbers = {field for field, decimal in decimals.items() if (decimal == ",") == comma}
    hidden = comma and b"." in data
    if (comma and separator == ",") or (hidden and (separator == "." or _HIDDEN_POINT.encode() in data)):
        return None
    if hidden:
        data, mark = data.replace(b".", _HIDDEN_POINT.encode()), mark.replace(".", _HIDDEN_POINT)
    marks = dict.fromkeys(map(str, numbers), mark) if mark[0].encode() in data else {}
    if len(numbers) < len(fields) and layout.has_bare_na(data):
        marks |= {str(field): "NA" for field in fields if field not in numbers}
    try:
        frame = pl.read_csv(
            data,
            has_header=False,
            skip_lines=1,
            separator=separator,
            quote_char='"' if b'"' in data else None,
            schema={str(field): pl.Float64 if field in numbers else pl.String for field in range(width)},
            columns=None if len(fields) == width else sorted(fields),
            null_values=marks or None,
            decimal_comma=comma,
        )
    except pl.exceptions.PolarsError:
        return None
    columns = [frame.get_column(str(field)) for field in fields]
    if hidden:
        return [c.str.replace_all(_HIDDEN_POINT, ".", literal=True) if c.dtype == pl.String else c for c in columns]
    return columns


def _row_lines(data: bytes, separator: str, width: int) -> range | Ints | None:
    """Each row's line within a block, from 0, if all have ``width`` fields and none is blank or a comment.

    polars does not count fields. Here separators and quotes are counted as bits, 64 bytes at a time.
    """
    text = np.frombuffer(data, np.uint8)
    line_ends = np.flatnonzero(text == ord("\n"))
    separators = _bits(text, separator)
    ends, lines = line_ends, None
    if b'"' in data:
        quotes = _bits(text, '"')
        quoted = _between_quotes(quotes.copy())
        # After a space, polars would take a cell's quotation marks for text.
        if separator != " " and (quotes & quoted & _following(_bits(text, " "))).any():
            return None
        separators &= ~quoted
        lines = np.flatnonzero((quoted[line_ends >> 6] >> (line_ends & 63).astype(np.uint64)) & 1 == 0)
        ends = line_ends[lines]
    if ends[-1] != len(data) - 1 or (np.diff(_count_before(separators, ends)) != width - 1).any():
        return None
    starts = ends[:-1] + 1
    first = text[starts]
    blankish = (first <= ord('"')) | (first == ord(separator))
    filler = f'{separator} \t\r\n"'.encode()
    for at in np.flatnonzero(blankish & (np.diff(ends) <= 3 * width + 2)):
        if not data[starts[at] : ends[at + 1]].strip(filler):
            return None
    if (first == ord("#")).any():
        return None
    return range(len(starts)) if lines is None or len(lines) == len(line_ends) else lines[:-1]


def _bits(text: Array, mark: str) -> Array:
    packed = np.packbits(text == ord(mark), bitorder="little")
    return np.concatenate([packed, np.zeros(8 - len(packed) % 8, np.uint8)]).view("<u8")


def _following(bits: Array) -> Array:
    """The bits, each moved to the next byte's place."""
    moved: Array = bits << np.uint64(1)
    moved[1:] |= bits[:-1] >> np.uint64(63)
    return moved


def _between_quotes(quotes: Array) -> Array:
    """The running parity of the bits: within each word by doubling shifts, then carried across words."""
    for shift in (1, 2, 4, 8, 16, 32):
        quotes ^= quotes << np.uint64(shift)
    quotes[1:] ^= np.uint64(0) - np.bitwise_xor.accumulate(quotes[:-1] >> np.uint64(63))
    return quotes


def _count_before(bits: Array, positions: Ints) -> Array:
    words = positions >> 6
    from_here = bits[words] >> (positions & 63).astype(np.uint64)
    counts: Array = np.cumsum(np.bitwise_count(bits), dtype=np.int64)[words] - np.bitwise_count(from_here)
    return counts
