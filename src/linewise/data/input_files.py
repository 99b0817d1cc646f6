"""Find the files that some data is read from, so that no output is written over one."""

import io
import os
import pickle
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType
from typing import Any

import numpy as np

from linewise.core.errors import LinewiseError
from linewise.data.inputs import is_instance
from linewise.data.readers.paths import Located
from linewise.data.source import Source


class InputFiles:
    """The files that some pinned tables are read from. They are looked up only when iterated over."""

    def __init__(self, *tables: Any) -> None:
        self._tables = tables

    def __iter__(self) -> Iterator[Path]:
        for data in self._tables:
            if isinstance(data, Source):
                yield from data.paths
            elif isinstance(data, list):
                yield from (path for name in data if isinstance(name, Located) for path in name.stamps)
            elif is_instance(data, "polars", "LazyFrame"):
                yield from _scanned_by_polars(data)
            elif is_instance(data, "dask.dataframe", "DataFrame"):
                yield from _named_in_tasks(data)


def _scanned_by_polars(query: Any) -> Iterator[Path]:
    """The files of each scan in a query's plan, from the visitor that polars offers to other engines."""
    plan = query._ldf.visit()
    waiting = [plan.get_node()]
    while waiting:
        plan.set_node(waiting.pop())
        waiting += plan.get_inputs()
        try:
            step = plan.view_current_node()
        except NotImplementedError:
            if plan.get_inputs():
                continue
            raise _untraceable("LazyFrame") from None
        if type(step).__name__ == "PythonScan":
            raise _untraceable("LazyFrame")
        yield from (Path(name.removeprefix("file://")) for name in getattr(step, "paths", ()))


class _TextGatherer(pickle.Pickler):
    """Walks any nest of objects as pickling does, and keeps the strings."""

    def __init__(self) -> None:
        super().__init__(io.BytesIO())
        self.texts: set[str] = set()

    def persistent_id(self, value: Any) -> int | None:
        if isinstance(value, str | os.PathLike):
            self.texts.add(os.fsdecode(value))
        is_rows = isinstance(value, np.ndarray) or is_instance(value, "pandas", "DataFrame")
        return 0 if is_rows or isinstance(value, str | os.PathLike | FunctionType) else None


def _named_in_tasks(frame: Any) -> Iterator[Path]:
    """The files among the arguments of a Dask frame's tasks. Each of its readers holds its paths in its own way."""
    gatherer = _TextGatherer()
    try:
        gatherer.dump(dict(frame.optimize().dask))
    except (pickle.PicklingError, TypeError, AttributeError):
        raise _untraceable("Dask frame") from None
    return map(Path, filter(os.path.isfile, gatherer.texts))


def _untraceable(kind: str) -> LinewiseError:
    return LinewiseError(
        f"The output exists already, and the {kind} does not tell whether it reads that file. "
        "Choose another name, or remove the file first."
    )
