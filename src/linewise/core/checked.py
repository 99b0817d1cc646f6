"""Values from a saved file, each checked to be what the format says. A fault is a ValueError."""

import math
from typing import Any, TypeVar

import numpy as np

from linewise.core.arrays import Floats

T = TypeVar("T")


def require(condition: object, fault: str) -> None:
    """Raise ``fault`` unless the condition holds."""
    if not condition:
        raise ValueError(fault)


def typed(value: Any, kind: type[T]) -> T:
    """A value of exactly this JSON type."""
    if type(value) is not kind:
        raise ValueError(f"found {type(value).__name__} where {kind.__name__} belongs")
    return value


def texts(values: Any) -> tuple[str, ...]:
    """A list of distinct strings."""
    result = tuple(typed(value, str) for value in typed(values, list))
    require(len(set(result)) == len(result), "a list names something twice")
    return result


def count(value: Any) -> int:
    """A whole number from zero up."""
    require(0 <= typed(value, int) < 2**63, "a count is out of range")
    return int(value)


def number(value: Any, for_null: float | None = None) -> float:
    """A finite number, or ``for_null`` where null is allowed."""
    if value is None and for_null is not None:
        return for_null
    require(type(value) in (int, float) and math.isfinite(value), "a number is missing")
    return float(value)


def array(values: Any, *shape: int) -> Floats:
    """Finite numbers of this shape."""
    result = np.array(typed(values, list))
    require(
        result.shape == shape and result.dtype.kind in "bif" and np.isfinite(result).all(),
        "a table of numbers has the wrong size",
    )
    return result.astype(np.float64)
