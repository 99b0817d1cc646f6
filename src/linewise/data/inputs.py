"""Data as the user gave it, unopened: kept so that it can be read again."""

import os
import sys
from collections.abc import Iterator, Mapping
from typing import Any

from linewise.data.readers.paths import locate


def is_instance(value: Any, module: str, name: str) -> bool:
    """Whether a value is of a library's class, without importing that library."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def path_names(data: Any) -> list[str]:
    """The paths, if the data is a path or a list of them; else none."""
    names = data if isinstance(data, list | tuple) else [data]
    return list(map(os.fsdecode, names)) if all(isinstance(name, str | os.PathLike) for name in names) else []


def pinned(data: Any) -> Any:
    """The data in a form that gives the same table when it is opened later. No column is copied."""
    if names := path_names(data):
        return list(map(locate, names))
    if is_instance(data, "pandas", "DataFrame"):
        return data.copy(deep=False)
    if is_instance(data, "polars", "DataFrame"):
        return data.clone()
    if isinstance(data, Mapping):
        return {name: list(values) if isinstance(values, list | Iterator) else values for name, values in data.items()}
    return data
