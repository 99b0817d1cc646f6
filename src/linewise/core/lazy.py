"""Values that are computed on first use."""

import functools
from typing import TYPE_CHECKING, Any, TypeVar

T = TypeVar("T")


class lazy(functools.cached_property[T]):
    """``cached_property`` without Python 3.11's lock, which makes all instances wait for each other."""

    if not TYPE_CHECKING:

        def __get__(self, instance: object, owner: type | None = None) -> Any:
            if instance is None:
                return self
            value = instance.__dict__[self.attrname] = self.func(instance)
            return value
