"""Values that are computed, and names that are imported, on first use."""

import functools
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from importlib import import_module
from typing import Any, TypeVar

T = TypeVar("T")


class lazy(functools.cached_property[T]):
    """``cached_property`` without Python 3.11's lock, which makes all instances wait for each other."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()


def lazy_imports(namespace: dict[str, Any], exports: Mapping[str, str]) -> Callable[[str], Any]:
    """A module's ``__getattr__`` (PEP 562). ``exports`` maps each of our modules to its names, with spaces between."""
    homes = {name: f"linewise.{module}" for module, names in exports.items() for name in names.split()}

    def imported(name: str) -> Any:
        if name not in homes:
            raise AttributeError(f"module {namespace['__name__']!r} has no attribute {name!r}")
        value = namespace[name] = getattr(import_module(homes[name]), name)
        return value

    return imported
