"""Parse a regular block with polars. Anything irregular is left to the csv module."""

from collections.abc import Mapping, Sequence

import polars as pl

from linewise.data.pieces.raw_table import Piece
from linewise.data.readers.delimited.fields import regular_rows

# polars reads 1.234 as a decimal even when told of decimal commas, so points are hidden from it.
_HIDDEN_POINT = "\x01"


def parse_quickly(
    data: bytes, separator: str, width: int, places: Sequence[int], decimals: Mapping[int, str]
) -> Piece | None:
    """The block's rows, with lines counted from 0; None if any row needs a closer look."""
    if separator == " ":
        if b'"' not in data:
            data = b"\n".join([b" ".join(line.split()) for line in data.split(b"\n")])
        elif any(gap in data for gap in (b"  ", b"\t", b"\n ", b" \n", b" \r")):
            return None
    elif b'"' in data and b" " in data and f'{separator} "'.encode() in data:
        return None
    columns = _parsed(data, separator, width, places, decimals) if decimals else None
    # polars refuses a long row if it reads every column, and a short or blank one ends in a null.
    if columns and len(decimals) == width and not columns[places.index(width - 1)].null_count():
        return Piece(columns, range(len(columns[0])))
    lines = regular_rows(data, separator, width)
    if lines is None:
        return None
    columns = columns or _parsed(data, separator, width, places, {})
    return Piece(columns, lines) if columns and len(columns[0]) == len(lines) else None


def _parsed(
    data: bytes, separator: str, width: int, places: Sequence[int], decimals: Mapping[int, str]
) -> list[pl.Series] | None:
    comma = "," in decimals.values()
    numbers = {place for place, decimal in decimals.items() if (decimal == ",") == comma}
    hidden = comma and b"." in data
    if (comma and separator == ",") or (hidden and (separator == "." or _HIDDEN_POINT.encode() in data)):
        return None
    try:
        frame = pl.read_csv(
            data.replace(b".", _HIDDEN_POINT.encode()) if hidden else data,
            has_header=False,
            skip_lines=1,
            separator=separator,
            quote_char='"' if b'"' in data else None,
            schema={str(place): pl.Float64 if place in numbers else pl.String for place in range(width)},
            columns=None if len(places) == width else sorted(places),
            null_values={str(place): "NA" for place in numbers} if numbers and b"N" in data else None,
            decimal_comma=comma,
        )
    except pl.exceptions.PolarsError:
        return None
    columns = [frame.get_column(str(place)) for place in places]
    if hidden:
        return [c.str.replace_all(_HIDDEN_POINT, ".", literal=True) if c.dtype == pl.String else c for c in columns]
    return columns
