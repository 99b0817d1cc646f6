"""Tables with a line for each row of data."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from linewise.core.arrays import Array, Floats, Mask
from linewise.core.tables import Table
from linewise.data.chunk import Chunk, ColumnInfo, Labels
from linewise.design.levels import as_labels
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows


def stacked(parts: Sequence[Mapping[str, Array]]) -> dict[str, Array]:
    """Tables with the same columns, one below another."""
    return dict(parts[0]) if len(parts) == 1 else {name: np.concatenate([p[name] for p in parts]) for name in parts[0]}


def with_nulls(flags: Mask, unknown: Mask) -> Array:
    """A table's column of true and false, which is null where the answer is ``unknown``."""
    return np.ma.masked_array(flags, unknown) if unknown.any() else flags


def per_row(fit: Fit, function: Callable[[FittedRows], dict[str, Floats]], purpose: str) -> dict[str, Array]:
    """A table with a line per fitted row, in the data's order, starting with ``row``. Imputed rows have none."""
    fit.data(purpose)
    parts = list(fit.where_observed().map(lambda view: {"row": view.rows.chunk.row_numbers, **function(view)}))
    table = stacked(parts)
    if fit.spec.time_column is None and not fit.spec.difference:
        return table
    order = np.argsort(table["row"])
    return {name: values[order] for name, values in table.items()}


def data_table(chunk: Chunk, names: Iterable[str], info: Mapping[str, ColumnInfo], taken: Sequence[str] = ()) -> Table:
    """``row``, and some data columns with dates and levels as text. A name that is ``taken`` gets ``_given``."""
    table: dict[str, Array | list[Any]] = {"row": chunk.row_numbers}
    for name in names:
        column, shown = chunk.columns[name], f"{name}_given" if name in ("row", *taken) else name
        if info[name].kind == "date" or isinstance(column, Labels):
            labels = as_labels(column, info[name])
            table[shown] = labels.mapped(labels.levels, None, object).tolist()
        else:
            table[shown] = column
    return table
