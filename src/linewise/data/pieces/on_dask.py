"""Passes that run on Dask: a task per table, and a tree of merges."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from copy import copy
from functools import partial, reduce
from itertools import accumulate
from operator import add
from typing import Any, TypeVar

import dask
import distributed

from linewise.core.advice import Notice
from linewise.core.errors import LinewiseError
from linewise.core.read_options import ReadOptions
from linewise.data import progress
from linewise.data.audit import Summaries
from linewise.data.cells.judging import Counts, add_counts
from linewise.data.chunk import Chunk
from linewise.data.pieces.raw_table import RawTable
from linewise.data.pieces.stack import Stack
from linewise.data.pieces.table_source import Pass, TableScan, TableSource
from linewise.data.source import Scan
from linewise.data.threads import single_threaded_blas

T = TypeVar("T")
# A table's number of rows, and what reading them has set aside.
Measure = tuple[int, tuple[Notice, ...]]

FAN_IN = 4
CONNECT_SECONDS = 10


class ClusterStack(Stack):
    """Tables that workers read. Without an address, Dask's current scheduler runs."""

    def __init__(self, tables: Sequence[RawTable], several: bool, address: str | None) -> None:
        super().__init__(tables, several=several)
        self.streamed = True
        self._address = address
        self._lengths: dict[int, list[int]] = {}

    def parts(self, names: Sequence[str]) -> Sequence[Any]:
        """Tables with at least these columns, or the tasks that make them."""
        return self.tables

    def count(self, names: Sequence[str]) -> list[Counts]:
        """Count distinct cells on the workers."""
        return self._run([dask.delayed(partial(_count, names))(part) for part in self.parts(names)], _merged_counts)

    def reduce(self, names: Sequence[str], work: Callable[[Stack], T], merge: Callable[[T, T], T]) -> T:
        """Run ``work`` on each table that has rows, knowing its first row's number."""
        parts = self.parts(names)
        # Dask joins small partitions when it reads few of their columns, so each division is measured.
        if len(parts) not in self._lengths:
            measured: list[Measure] = self._run([dask.delayed(_measure)(part) for part in parts], add)
            for table, (_, notices) in zip(self.tables, measured, strict=False):
                table.notices = notices
            self._lengths[len(parts)] = [length for length, _ in measured]
        lengths = self._lengths[len(parts)]
        starts = list(accumulate(lengths, initial=1))
        filled = [index for index, length in enumerate(lengths) if length] or [0]
        # One node of the graph, so that what the function carries is sent once and not with every task.
        shared = dask.delayed(_Shipped(work), traverse=False)
        tasks = [dask.delayed(_work)(shared, parts[i], starts[i], self.several) for i in filled]
        return self._run(tasks, merge)

    def locate(self, row: int) -> str:
        """Where a row stands, reading at most the one file that holds it."""
        start = 1
        for table, length in zip(self.tables, self._lengths.get(len(self.tables), ()), strict=False):
            if row < start + length:
                return Stack([table], start, self.several).locate(row)
            start += length
        return super().locate(row)

    def _run(self, leaves: list[Any], merge: Callable[[T, T], T]) -> T:
        level, merged = leaves, dask.delayed(partial(_merged, merge))
        while len(level) > 1:
            level = [merged(*level[start : start + FAN_IN]) for start in range(0, len(level), FAN_IN)]
        progress.report(0.0)
        with self.client() as client:
            result: T = level[0].compute() if client is None else _watched(client, level[0], leaves)
        progress.report(1.0)
        return result

    @contextmanager
    def client(self) -> Iterator[Any]:
        """The client to run on, or None for a scheduler within this process."""
        if self._address is None:
            current = getattr(dask.base.get_scheduler(), "__self__", None)
            yield current if isinstance(current, distributed.Client) else None
            return
        try:
            client = distributed.Client(self._address, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise LinewiseError(
                f"Cannot reach a Dask scheduler at {self._address}. Check that one is running there."
            ) from error
        with client:
            yield client


class ClusterSource(TableSource):
    """A stack whose ``reduce`` runs on the workers. ``map`` hands rows to the caller, and so runs here."""

    def __init__(self, name: str, stack: ClusterStack, options: ReadOptions) -> None:
        super().__init__(name, stack, options)
        self.cluster = stack

    def scan(self, names: Sequence[str], labels: Collection[str] = (), written: Collection[str] = ()) -> Scan:
        """The named columns, typed and audited."""
        return _ClusterScan(self, self.first_pass(names, labels, written))


class _ClusterScan(TableScan):
    _source: ClusterSource

    def reduce(self, function: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        self._source.require_unchanged()
        current = self._pass
        work = partial(_reduced, current, function, merge)
        result: T
        result, seen = self._source.cluster.reduce(list(self.info), work, partial(_merged_pairs, merge))
        self._finish(current, seen)
        return result


class _Shipped:
    """Hides a function from Dask, which would look inside it for tasks."""

    def __init__(self, work: Callable[[Stack], Any]) -> None:
        self.work = work


def _watched(client: Any, root: Any, leaves: list[Any]) -> Any:
    # Progress is watched on markers, since a future for a leaf itself would keep its result in memory.
    markers = [dask.delayed(_forget)(leaf) for leaf in leaves] if progress.listener.get() else []
    final, *watched = client.compute([root, *markers])
    try:
        for done, marker in enumerate(distributed.as_completed(watched, loop=client.loop), 1):
            if marker.status != "finished":
                break
            progress.report(done / len(watched))
        return final.result()
    finally:
        client.cancel([final, *watched])


def _forget(result: object) -> None:
    return None


def _count(names: Sequence[str], table: RawTable) -> list[Counts]:
    return Stack([table]).count(names)


def _merged_counts(first: Sequence[Counts], second: Sequence[Counts]) -> list[Counts]:
    return [add_counts(dict(a), b.items()) for a, b in zip(first, second, strict=True)]


def _measure(table: RawTable) -> list[Measure]:
    table = copy(table)
    return [(table.length(), table.notices)]


def _work(shipped: _Shipped, table: RawTable, start: int, several: bool) -> Any:
    with single_threaded_blas:
        return shipped.work(Stack([copy(table)], start, several))


def _reduced(
    current: Pass, function: Callable[[Chunk], T], merge: Callable[[T, T], T], stack: Stack
) -> tuple[T, Summaries]:
    seen = Summaries()
    return reduce(merge, map(function, current.chunks(stack, seen))), seen


def _merged(merge: Callable[[T, T], T], *results: T) -> T:
    return reduce(merge, results)


def _merged_pairs(merge: Callable[[T, T], T], a: tuple[T, Summaries], b: tuple[T, Summaries]) -> tuple[T, Summaries]:
    return merge(a[0], b[0]), Summaries().add(a[1]).add(b[1])
