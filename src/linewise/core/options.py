"""How an option is declared, and the checks of its value.

Each option is one field of `FitSpec` or `ReadOptions`. The command and the page derive theirs from those fields.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, fields
from datetime import datetime
from numbers import Integral, Real
from typing import Any, Literal

from linewise.core.errors import OptionError
from linewise.core.words import listed, nearest

# How a value is typed where everything is text: on a command line or in a form.
Form = Literal["text", "whole", "number", "flag", "columns", "rows", "cells", "pairs", "multi_pairs"]
# Takes the option's name and a value, and gives the value in its one spelling.
Check = Callable[[str, Any], Any]


@dataclass(frozen=True)
class Option:
    """What front ends know of an option. ``placeholder`` stands for its value in the command's help."""

    check: Check
    form: Form
    placeholder: str | None
    help: str
    choices: tuple[str, ...] = ()


def option(check: Check, form: Form, placeholder: str | None, help: str, default: Any = None) -> Any:
    """A dataclass field that is an option."""
    return _field(Option(check, form, placeholder, help), default)


def one_of(choices: Iterable[str], placeholder: str, help: str, default: str | None = None) -> Any:
    """A dataclass field that is an option with a closed list of words."""
    allowed = tuple(choices)
    return _field(Option(lambda name, value: choice(name, value, allowed), "text", placeholder, help, allowed), default)


def _field(declared: Option, default: Any) -> Any:
    if default == {}:
        return field(default_factory=dict, metadata={"option": declared})
    return field(default=default, metadata={"option": declared})


def options_of(spec: Any) -> dict[str, Option]:
    """The options that a dataclass declares, by keyword."""
    return {item.name: item.metadata["option"] for item in fields(spec) if "option" in item.metadata}


def require_known(names: Iterable[str], known: Iterable[str]) -> None:
    """Refuse a keyword that would be ignored, and name the nearest."""
    for name in names:
        if name not in known:
            raise OptionError(f"There is no option {name!r}. The nearest are {listed(nearest(name, known))}.")


def checked(given: Mapping[str, Any], known: Mapping[str, Option]) -> dict[str, Any]:
    """Each keyword's value in its one spelling. None means the default, and is left out."""
    require_known(given, known)
    return {name: known[name].check(name, _unboxed(value)) for name, value in given.items() if value is not None}


def _unboxed(value: Any) -> Any:
    """NumPy's scalars, and its arrays of no dimension, as Python's values."""
    is_scalar = type(value).__module__ == "numpy" and getattr(value, "ndim", None) == 0
    return plain_value(value) if is_scalar else value


def choice(name: str, value: Any, allowed: Iterable[str]) -> str:
    """One of a closed list of words, in any letter case."""
    if not isinstance(value, str) or value.lower() not in allowed:
        raise OptionError(f"{name} must be {listed(allowed, 'or', most=20)}; got {value!r}.")
    return value.lower()


def whole_number(name: str, value: Any, least: int, most: int = 2**62) -> int:
    """An integer within bounds."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise OptionError(f"{name} must be a whole number of at least {least}; got {value!r}.")
    if int(value) > most:
        raise OptionError(f"{name} must be at most {most:,}; got {value!r}.")
    return int(value)


def at_least(least: int) -> Check:
    """The check for an integer from ``least`` up."""
    return lambda name, value: whole_number(name, value, least)


def confidence_level(value: Any) -> float:
    """A confidence level, as a proportion."""
    if not isinstance(value, Real) or not 0 < float(value) < 1:
        raise OptionError(f"level must lie between 0 and 1, such as 0.95 for 95%; got {value!r}.")
    return float(value)


def text(name: str, value: Any) -> str:
    """Any text."""
    if not isinstance(value, str):
        raise OptionError(f"{name} must be text; got {value!r}.")
    return value


def flag(name: str, value: Any) -> bool:
    """True or False."""
    if not isinstance(value, bool):
        raise OptionError(f"{name} must be True or False; got {value!r}.")
    return value


def column_name(name: str, value: Any) -> str:
    """The name of a column, and not its values."""
    if not isinstance(value, str):
        raise OptionError(
            f"{name} must be the name of a column; got {type(value).__name__}. Add the values to "
            "the table as a column, so that they cannot be paired with the wrong rows."
        )
    return value


def by_column(convert: Callable[[Any], Any]) -> Check:
    """The check for a dict with column names as keys, whose values go through ``convert``."""

    def check(name: str, value: Any) -> dict[str, Any]:
        if not isinstance(value, Mapping):
            raise OptionError(f"{name} must be a dict with column names as keys; got {value!r}.")
        return {str(column): convert(item) for column, item in value.items()}

    return check


def several(value: Any) -> tuple[Any, ...]:
    """One value or many, as plain values."""
    many = isinstance(value, Iterable) and not isinstance(value, str | bytes)
    return tuple(map(plain_value, value if many else [value]))


def plain_value(value: Any) -> Any:
    """A value that JSON and a command line can carry: NumPy scalars as Python's, dates as text."""
    if type(value).__module__ == "numpy" and value.ndim == 0 and value.dtype.kind != "M":
        value = float(str(value)) if value.dtype.kind == "f" else value.item()
    if isinstance(value, datetime):
        value = str(value).removesuffix(" 00:00:00")
    return value if value is None or isinstance(value, str | int | float) else str(value)
