"""One pass over a table: each column's missing count, and its spread or its categories."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.data.chunk import Chunk, Column, Labels
from linewise.data.source import Scan, Source
from linewise.design.learning import ColumnSummary
from linewise.passes.dataset import either_or_merged

# Text with more distinct values than this identifies rows; its values are not counted.
MOST_CATEGORIES = 10_000


@dataclass(frozen=True)
class ColumnSums:
    """``spread`` is None without finite numbers, and ``counts`` is None past the limit of categories."""

    rows: int
    missing: int
    infinite: int = 0
    whole: bool = True
    spread: ColumnSummary | None = None
    counts: Mapping[str, int] | None = None

    def merged(self, other: "ColumnSums") -> "ColumnSums":
        """The sums of both sets of rows."""
        counts = None if self.counts is None or other.counts is None else Counter(self.counts) + Counter(other.counts)
        return ColumnSums(
            self.rows + other.rows,
            self.missing + other.missing,
            self.infinite + other.infinite,
            self.whole and other.whole,
            either_or_merged(ColumnSummary.merged, self.spread, other.spread),
            None if counts is None or len(counts) > MOST_CATEGORIES else counts,
        )


def readable_columns(source: Source, names: Sequence[str]) -> tuple[Scan, dict[str, ColumnSums], list[Notice]]:
    """Sum up the columns. One that a fit would refuse is read as it stands, or left out, with the reason."""
    # Each column is then audited whole as it is opened, so that one at fault can be told from the others.
    source.seal()
    try:
        return *_summed(source, names, ()), []
    except DataError as error:
        first_error = error
    kept, notices = [], []
    labels: list[str] = []
    for name in names:
        faults = []
        for meant in ((), (name,)):
            try:
                _summed(source, [name], meant)
            except DataError as error:
                faults.append(error)
            else:
                kept.append(name)
                labels += meant
                break
        if faults:
            outcome = "is shown as it stands" if name in kept else "is left out"
            notices.append(Notice(f"{name} {outcome}, and a fit would stop at it: {faults[0].message}", faults[0].ways))
    if not kept:
        raise first_error
    return *_summed(source, kept, labels), notices


def _summed(source: Source, names: Sequence[str], labels: Sequence[str]) -> tuple[Scan, dict[str, ColumnSums]]:
    scan = source.scan(names, labels)
    return scan, scan.reduce(_chunk_sums, lambda a, b: {name: a[name].merged(b[name]) for name in a})


def _chunk_sums(chunk: Chunk) -> dict[str, ColumnSums]:
    return {name: _sums(column) for name, column in chunk.columns.items()}


def _sums(column: Column) -> ColumnSums:
    if isinstance(column, Labels):
        missing, *counts = np.bincount(column.codes.astype(np.intp) + 1, minlength=len(column.levels) + 1).tolist()
        seen = {level: count for level, count in zip(column.levels, counts, strict=True) if count}
        return ColumnSums(len(column), missing, counts=seen if len(seen) <= MOST_CATEGORIES else None)
    finite = np.isfinite(column)
    values = column if finite.all() else column[finite]
    infinite = int(np.isinf(column).sum()) if len(values) < len(column) else 0
    whole = values.dtype.kind != "f" or bool((values == np.rint(values)).all())
    spread = ColumnSummary.of(values) if len(values) else None
    return ColumnSums(len(column), len(column) - len(values) - infinite, infinite, whole, spread)
