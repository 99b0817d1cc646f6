"""The fitted rows, for any number of passes."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial, reduce
from operator import add
from typing import TypeVar

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Ints, Mask
from linewise.core.errors import DataError, LinewiseError, OptionError
from linewise.core.names import folded
from linewise.core.spec import FitSpec
from linewise.data.chunk import Chunk, ColumnInfo, concatenate
from linewise.data.held import HeldScan
from linewise.data.sample import row_hash
from linewise.data.source import Scan, Source
from linewise.design.binding import all_cluster_columns, cluster_columns
from linewise.design.design import Design
from linewise.design.screen import RowError, Screen, Tally
from linewise.design.selection import all_of, spec_conditions
from linewise.formula.parser import parse
from linewise.formula.resolving import stored_columns
from linewise.formula.syntax import Name, columns_in
from linewise.formula.terms import Term
from linewise.formula.tokens import lag_of
from linewise.formula.uses import compared_columns
from linewise.passes.accounting import no_rows_left
from linewise.passes.crossing import with_crossing
from linewise.passes.differences import differences_of
from linewise.passes.lags import Series, require_named_series, with_lags
from linewise.passes.ordering import in_order, with_periods
from linewise.passes.rows import Reader, Rows

T = TypeVar("T")

# A piece is small enough that a value for each of its rows and model columns stays in cache.
PIECE_CELLS = 2**18
LEAST_PIECE_ROWS, MOST_PIECE_ROWS = 2**11, 2**16
# New counts get a column of their own, since the formula may use that of the weights too.
_COUNTS = "\0counts"


@dataclass(frozen=True)
class Dataset:
    """A source, and how its rows become the fitted ones. ``labels`` are the columns read as categories."""

    source: Source
    scan: Scan
    reader: Reader
    spec: FitSpec
    labels: frozenset[str]
    # An absorbed group of one row says nothing of the slopes, but gives an effect with which to predict.
    keeps_singletons: bool = False

    def reduce(self, function: Callable[[Rows], T], merge: Callable[[T, T], T], step: int | None = None) -> T:
        """Map a pure function over pieces of fitted rows, never empty, and merge the results in order."""
        return self.reduce_chunks(partial(_over_pieces, self.reader, step or self.step, function, merge), merge)

    def reduce_chunks(self, function: Callable[[Chunk], T | None], merge: Callable[[T, T], T]) -> T:
        """As :meth:`reduce`, over the source's own chunks; None stands for a chunk with no fitted row."""
        with rows_located(self.source):
            result: T | None = self.scan.reduce(function, partial(either_or_merged, merge))
        if result is None:
            raise no_rows_left()
        return result

    def map(self, function: Callable[[Rows], T]) -> Iterator[T]:
        """The function's result for each piece, in order."""
        with rows_located(self.source):
            for results in self.scan.map(partial(_over_pieces, self.reader, self.step, _listed(function), add)):
                yield from results or ()

    @property
    def step(self) -> int:
        """The rows in a piece."""
        return min(MOST_PIECE_ROWS, max(LEAST_PIECE_ROWS, PIECE_CELLS // self.reader.design.plan.layout.size))

    def tally(self) -> Tally:
        """How many rows there are, and why some are left out."""
        screen = self.reader.screen
        with rows_located(self.source):
            return self.scan.reduce(lambda chunk: screen.usable(chunk)[1], Tally.merged)

    def sample(self, share: float = 1.0) -> Rows:
        """About ``share`` of the fitted rows in one piece, the same under any chunking."""
        reader = self.reader if share >= 1 else self.narrowed(partial(_drawn, share)).reader
        parts = self.reduce_chunks(lambda chunk: [reader.usable(chunk)[:2]], add)
        earlier = [part for _, part in parts if part is not None]
        return reader.rows(concatenate([later for later, _ in parts]), concatenate(earlier) if earlier else None)

    def held_sample(self, share: float) -> "Dataset":
        """The rows of :meth:`sample` as a dataset in memory, for many quick passes."""
        narrow = self if share >= 1 else self.narrowed(partial(_drawn, share))
        reader = narrow.reader
        if reader.differences is not None or (share >= 1 and not self.source.streamed):
            return narrow
        parts = self.reduce_chunks(lambda chunk: [reader.usable(chunk)[0]], add)
        rows = concatenate(parts)
        held = replace(reader, screen=Screen(self.scan.info, ()), keep=None)
        return replace(self, scan=HeldScan(self.scan, rows), reader=held)

    def of_rows(self, rows: Rows, positions: Ints) -> "Dataset":
        """Some rows of a sample, which may repeat, as a dataset in memory."""
        if rows.earlier is not None:
            raise LinewiseError("Changes between rows can be resampled only under least squares. Use that fit.")
        reader = Reader(self.reader.design, Screen(self.scan.info, ()))
        spec = replace(self.spec, exclude=(), where={}, conditions=())
        return replace(self, scan=HeldScan(self.scan, rows.chunk.take(positions)), reader=reader, spec=spec)

    def recounted(self, rows: Rows, counts: Ints) -> "Dataset":
        """The rows of a sample under other frequency weights, as a dataset in memory."""
        chunk = Chunk(rows.chunk.rows, {**rows.chunk.columns, _COUNTS: counts})
        design = self.reader.design
        design = replace(design, weights=Name(_COUNTS), info={**design.info, _COUNTS: ColumnInfo("number")})
        return self.with_design(design).of_rows(replace(rows, chunk=chunk), np.flatnonzero(counts))

    def narrowed(self, keep: Callable[[Chunk], Mask]) -> "Dataset":
        """Only those fitted rows for which ``keep`` is true, under the same design."""
        before = self.reader.keep
        both = keep if before is None else lambda chunk: before(chunk) & keep(chunk)
        return replace(self, reader=replace(self.reader, keep=both))

    def with_terms(self, terms: Sequence[Term]) -> "Dataset":
        """The same rows under a smaller model, with the same levels and constants."""
        return self.with_design(self.reader.design.with_terms(terms))

    def with_design(self, design: Design) -> "Dataset":
        """The same rows under another design."""
        if self.reader.absorption is not None:
            design = self.reader.absorption.with_rounding(design)
        return replace(self, reader=replace(self.reader, design=design))

    def with_columns(self, names: Sequence[str], labels: Collection[str] = ()) -> "Dataset":
        """The same rows with more of the source's columns, which may have missing values."""
        meant = self.labels.union(name for name in labels if name not in self.scan.info)
        scan = open_scan(self.source, list(dict.fromkeys([*self.scan.info, *names])), meant, self.spec)
        return replace(self, scan=scan, labels=meant, reader=paired_reader(self.reader, scan, self.spec))


def open_scan(
    source: Source, names: Sequence[str], labels: Collection[str], spec: FitSpec, groups: Sequence[str] = ()
) -> Scan:
    """The named columns, in the order that the specification asks for. Lags stay within ``groups``."""
    parts, conditions = cluster_columns(spec.cluster, source.columns), spec_conditions(spec, source.columns)
    lags = [name for name in names if lag_of(name) and name not in source.columns]
    crossed = {way: own for way in spec.clusters if len(own := cluster_columns(way, source.columns)) > 1}
    stored = [name for name in stored_columns(names, source.columns) if name not in crossed]
    written = [name for name in dict.fromkeys([*spec.where, *columns_in(*conditions)]) if name in stored]
    if compared := {folded(name) for name in stored_columns(compared_columns(*parse(spec.formula)), source.columns)}:
        written += [name for name in stored if folded(name) in compared and name not in written]
    if (lags or spec.difference) and spec.time_column in stored and spec.time_column not in written:
        written.append(spec.time_column)
    scan = source.scan(stored, {name for name in labels if name not in lags}, written)
    for way, own in crossed.items():
        scan = with_crossing(scan, way, own)
    if spec.time_column is not None and scan.info[spec.time_column].kind == "text":
        named = [*stored_columns(columns_in(*parse(spec.formula), *conditions), source.columns), *spec.where, *groups]
        named += all_cluster_columns(spec, source.columns)
        scan = with_periods(scan, spec.time_column, folded(spec.time_column) in map(folded, named))
    if lags:
        if spec.order is None:
            raise OptionError(
                f"{lags[0]} needs to know which row is earlier. Name the column of times with order.",
                [Change("take the rows as they stand", {"order": True})],
            )
        require_named_series(spec, lags[0])
        screen = Screen(scan.info, (), where=spec.where, condition=all_of(conditions))
        series = Series(spec.time_column, (*parts, *groups), lambda rows: screen.selected(rows)[0], apart=groups)
        scan = with_lags(source, scan, lags, series)
    return in_order(source, scan, spec.time_column, spec.cluster if spec.difference else None)


def paired_reader(reader: Reader, scan: Scan, spec: FitSpec) -> Reader:
    """For a differenced fit, the reader that pairs the rows of this scan."""
    return replace(reader, differences=differences_of(scan, reader.screen, spec)) if spec.difference else reader


@contextmanager
def rows_located(source: Source) -> Iterator[None]:
    """Say where in the source a faulty row stands."""
    try:
        yield
    except RowError as error:
        raise DataError(error.message.replace("{row}", source.locate(error.row)), error.ways) from None


def either_or_merged(merge: Callable[[T, T], T], first: T | None, second: T | None) -> T | None:
    """Merge two results, either of which may be absent."""
    if first is None:
        return second
    return first if second is None else merge(first, second)


def _over_pieces(
    reader: Reader, step: int, function: Callable[[Rows], T], merge: Callable[[T, T], T], chunk: Chunk
) -> T | None:
    later, earlier, _ = reader.usable(chunk)
    return reduce(merge, map(function, reader.pieces(later, earlier, step))) if len(later) else None


def _listed(function: Callable[[Rows], T]) -> Callable[[Rows], list[T]]:
    return lambda rows: [function(rows)]


def _drawn(share: float, chunk: Chunk) -> Mask:
    return row_hash(chunk.row_numbers) < share
