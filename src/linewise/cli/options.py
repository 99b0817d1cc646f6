"""The options that several commands share. Each carries the name of its keyword in the library."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from linewise.core.errors import OptionError
from linewise.core.escaping import split_pair
from linewise.core.options import Form, Option
from linewise.core.read_options import cells_from_words

File = Annotated[str, typer.Argument(metavar="FILE", help="A data file, a quoted glob, or - for standard input.")]
Formula = Annotated[str, typer.Argument(metavar="FORMULA", help='The model, in quotes: "y ~ x + group".')]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Level = Annotated[float | None, typer.Option("--level", metavar="P", help="Confidence level, such as 0.99.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write a .csv or .parquet file.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same result.")]

# The type that the command's parser gives each form of option.
_TYPES: dict[Form, Any] = {"text": str, "whole": int, "number": float, "flag": bool}

Command = Callable[..., None]


def with_options(*groups: Mapping[str, Option]) -> Callable[[Command], Command]:
    """Add shared options to a command, which receives those given as the dict ``options``."""
    shared = {name: entry for group in groups for name, entry in group.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            if "~" in arguments.get("file", "")[1:] and "~" not in arguments.get("formula", "~"):
                raise OptionError("The file comes first, and then the formula. Swap the two.")
            given = {name: arguments.pop(name) for name in shared}
            options = {k: _keyword(k, shared[k].form, v) for k, v in given.items() if v is not None and v is not False}
            command(**arguments, options=options)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        parameters = [*own, *(_parameter(name, entry) for name, entry in shared.items())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def pairs(name: str, texts: list[str]) -> list[tuple[str, str]]:
    """Split arguments of the form ``name=value``."""
    found = []
    for text in texts:
        if (pair := split_pair(text)) is None:
            raise OptionError(f"{name} takes a name and a value, as in bmi=25; got {text!r}.")
        found.append(pair)
    return found


def with_bare_order(arguments: list[str]) -> list[str]:
    """``--order`` with no column says that the rows stand in order. The parser has no optional values."""
    following = [*arguments[1:], "--"]
    return [
        "--order=" if argument == "--order" and after.startswith("-") else argument
        for argument, after in zip(arguments, following, strict=False)
    ]


def _parameter(name: str, declared: Option) -> inspect.Parameter:
    repeated = declared.form not in _TYPES
    description = f"{declared.help} Can be repeated." if repeated else declared.help
    option = typer.Option("--" + name.replace("_", "-"), metavar=declared.placeholder, help=description)
    annotation: Any = Annotated[_TYPES.get(declared.form, list[str]) | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _keyword(name: str, form: Form, value: Any) -> Any:
    match form:
        case "rows":
            rows = ",".join(value).replace(",", " ").split()
            return [int(row) if row.isdecimal() else row for row in rows]
        case "multi_pairs":
            wanted: dict[str, list[str]] = {}
            for column, text in pairs(f"--{name}", value):
                wanted.setdefault(column, []).append(text)
            return wanted
        case "cells":
            return cells_from_words(value)
        case "pairs":
            return dict(pairs(f"--{name}", value))
    return True if name == "order" and value.lower() in ("", "true") else value
