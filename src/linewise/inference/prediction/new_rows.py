"""Open a table of new rows under a fitted design."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linewise.core.errors import DataError
from linewise.core.names import find_columns, folded
from linewise.core.read_options import ReadOptions
from linewise.data.chunk import Chunk, Column, ColumnInfo, Labels, is_missing
from linewise.data.opening import open_source
from linewise.data.source import Scan, Source
from linewise.design.design import Design
from linewise.design.levels import factor_inner
from linewise.design.screen import RowError
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Name
from linewise.inference.prediction.domain import numeric_columns


@dataclass(frozen=True)
class Translation:
    """Brings a new table's chunks to the names and kinds that the design learnt. Can be sent to a worker."""

    design: Design
    names: dict[str, str]
    info: dict[str, ColumnInfo]
    categories: frozenset[str]

    @property
    def new_design(self) -> Design:
        """The design, reading categories as the new table stores them."""
        learnt = self.design.info
        info = {
            name: replace(learnt[name], kind="date") if self.info[name].kind == "date" else learnt[name]
            for name in self.names
        }
        return replace(self.design, info={**learnt, **info})

    def __call__(self, chunk: Chunk) -> Chunk:
        return Chunk(chunk.rows, {name: self._column(name, chunk) for name in self.names})

    def _column(self, name: str, chunk: Chunk) -> Column:
        column, learnt, new = chunk.columns[self.names[name]], self.design.info[name], self.info[name]
        if name in self.categories or is_missing(column).all():
            return column
        if isinstance(column, Labels):
            codes = {**(learnt.codes or {}), **(new.codes or {})}
            numbers = column.mapped((codes.get(level, _number(level)) for level in column.levels), np.nan, np.float64)
            unknown = np.isnan(numbers) & ~is_missing(column)
            if unknown.any():
                at = int(unknown.argmax())
                wanted = "a date such as 2026-03-01" if learnt.kind == "date" else "a number"
                raise RowError(
                    f"{name} is {column.levels[column.codes[at]]!r} in {{row}}, and the model needs {wanted}.",
                    int(chunk.rows[at]),
                )
            return numbers
        if (learnt.kind == "date") != (new.kind == "date"):
            kinds = ("dates", "numbers") if learnt.kind == "date" else ("numbers", "dates")
            raise DataError(
                f"The model was fitted to {kinds[0]} in {name}, and the new rows have {kinds[1]}. Give {kinds[0]}."
            )
        return column


def _number(level: str) -> float:
    try:
        return float(level)
    except ValueError:
        return np.nan


def open_new_rows(
    fit: Fit, data: Any, options: ReadOptions, needed: Sequence[str], optional: Sequence[str] = ()
) -> tuple[Source, Scan, Translation]:
    """The source, a scan of the ``needed`` columns and those of ``optional`` that it has, and their translation."""
    design, told = fit.design, fit.spec.read
    # What a code means does not change with the table.
    options = replace(options, missing=told.missing.joined(options.missing), keep=told.keep.joined(options.keep))
    source = open_source(data, options, needed)
    present = {folded(column) for column in source.columns}
    wanted = dict.fromkeys([*needed, *(name for name in optional if folded(name) in present)])
    names = find_columns(wanted, source.columns, "the new rows" if source.name == "the data" else source.name)
    bare = [
        factor_inner(factor) for factor in (*design.levels, *[design.formula.outcome] * bool(design.outcome_labels))
    ]
    categories = {node.name for node in bare if isinstance(node, Name)}.difference(numeric_columns(design))
    scan = source.scan(list(dict.fromkeys(names.values())), {names[name] for name in categories if name in names})
    info = {name: scan.info[column] for name, column in names.items()}
    return source, scan, Translation(design, names, info, frozenset(categories))
