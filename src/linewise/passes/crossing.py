"""Groups that several columns make together, as in ``cluster="school:class"``."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from linewise.data.chunk import TEXT, Chunk, ColumnInfo, Labels
from linewise.data.derived import DerivedScan
from linewise.data.source import Scan
from linewise.design.levels import as_labels


def with_crossing(scan: Scan, name: str, parts: Sequence[str]) -> Scan:
    """The scan with one more column, which has a level for each combination of its ``parts``."""
    return DerivedScan(scan, partial(_crossed, name, {part: scan.info[part] for part in parts}), {name: TEXT})


def _crossed(name: str, parts: Mapping[str, ColumnInfo], chunk: Chunk) -> Chunk:
    columns = [as_labels(chunk.columns[part], info) for part, info in parts.items()]
    codes = np.zeros(len(chunk), dtype=np.intp)
    first = codes[:0]
    for column in columns:
        combined = codes * (len(column.levels) + 1) + column.codes + 1
        _, first, codes = np.unique(combined, return_index=True, return_inverse=True)
    # A row that lacks a part is dropped for that part, so its level does not matter.
    levels = [
        repr([column.levels[code] if (code := column.codes[row]) >= 0 else None for column in columns]) for row in first
    ]
    return Chunk(chunk.rows, {**chunk.columns, name: Labels(codes, levels)})
