"""Count the fields of every row in a block, which polars does not do. Bytes are handled as bits."""

import numpy as np

from linewise.core.arrays import Array, Ints


def regular_rows(data: bytes, separator: str, width: int) -> range | Ints | None:
    """Each row's line within a block, from 0, if all have ``width`` fields and none is blank or a comment."""
    text = np.frombuffer(data, np.uint8)
    line_ends = np.flatnonzero(text == 10)
    separators = _bits(text, separator)
    ends, lines = line_ends, None
    if b'"' in data:
        quoted = _between_quotes(_bits(text, '"'))
        separators &= ~quoted
        lines = np.flatnonzero((quoted[line_ends >> 6] >> (line_ends & 63).astype(np.uint64)) & 1 == 0)
        ends = line_ends[lines]
    if ends[-1] != len(data) - 1 or (np.diff(_count_before(separators, ends)) != width - 1).any():
        return None
    starts = ends[:-1] + 1
    first = text[starts]
    blankish = (first <= 34) | (first == ord(separator))
    filler = f'{separator} \t\r\n"'.encode()
    for at in np.flatnonzero(blankish & (np.diff(ends) <= 3 * width + 2)):
        if not data[starts[at] : ends[at + 1]].strip(filler):
            return None
    if (first == 35).any():
        return None
    return range(len(starts)) if lines is None or len(lines) == len(line_ends) else lines[:-1]


def _bits(text: Array, mark: str) -> Array:
    packed = np.packbits(text == ord(mark), bitorder="little")
    return np.concatenate([packed, np.zeros(8 - len(packed) % 8, np.uint8)]).view("<u8")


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
