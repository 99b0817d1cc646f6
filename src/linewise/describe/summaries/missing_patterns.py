"""The pattern of gaps: which columns are missing together, and in how many rows."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from linewise.data.chunk import Chunk, is_missing

# Past this many patterns only the commonest are kept, which bounds the memory.
MOST_PATTERNS = 10_000


class Pattern(NamedTuple):
    """Exactly these ``columns`` are missing in so many ``rows``."""

    columns: tuple[str, ...]
    rows: int


def count_patterns(names: Sequence[str], chunk: Chunk) -> Counter[bytes]:
    """How many rows have each pattern of gaps in the named columns, as packed bits."""
    if not names or not len(chunk):
        return Counter({b"": len(chunk)} if len(chunk) else ())
    bits = np.ascontiguousarray(np.packbits([is_missing(chunk.columns[name]) for name in names], axis=0).T)
    incomplete = bits[bits.any(axis=1)]
    keys, counts = np.unique(incomplete.view(f"V{bits.shape[1]}"), return_counts=True)
    return Counter(dict(zip(keys.tolist(), counts.tolist(), strict=True))) + Counter({b"": len(bits) - len(incomplete)})


def merged_patterns(first: Counter[bytes], second: Counter[bytes]) -> Counter[bytes]:
    """The counts of both sets of rows. That of the complete rows is always exact."""
    both = first + second
    return both if len(both) <= MOST_PATTERNS else Counter({**dict(both.most_common(MOST_PATTERNS)), b"": both[b""]})


def patterns_of(names: Sequence[str], counts: Counter[bytes]) -> tuple[Pattern, ...]:
    """The complete rows, even if there are none, and then the other patterns from the commonest."""
    others = sorted((-rows, key) for key, rows in counts.items() if key)[:MOST_PATTERNS]
    places = (np.flatnonzero(np.unpackbits(np.frombuffer(key, dtype=np.uint8))).tolist() for _, key in others)
    found = (Pattern(tuple(names[at] for at in own), -rows) for own, (rows, _) in zip(places, others, strict=True))
    return Pattern((), counts[b""]), *found
