"""Values that are computed on first use."""

import functools
from collections.abc import Callable
from contextlib import nullcontext
from typing import Any, TypeVar

T = TypeVar("T")


class lazy(functools.cached_property[T]):
    """``cached_property`` without Python 3.11's lock, which makes all instances wait for each other."""

    def __init__(self, function: Callable[[Any], T]) -> None:
        super().__init__(function)
        self.lock = nullcontext()
