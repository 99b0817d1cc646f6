"""The options that several commands share. Each carries the name of its keyword in the library."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from linewise.core.arguments import REPEATED, from_texts, pairs
from linewise.core.errors import OptionError
from linewise.core.options import Form, Option
from linewise.core.words import listed

File = Annotated[str, typer.Argument(metavar="FILE", help="A data file, a quoted glob, or - for standard input.")]
Formula = Annotated[str, typer.Argument(metavar="FORMULA", help='The model, in quotes: "y ~ x + group".')]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Level = Annotated[float | None, typer.Option("--level", metavar="P", help="Confidence level, such as 0.99.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write a .csv or .parquet file.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same result.")]
Teach = Annotated[bool, typer.Option("--teach", help="Add the textbook's working, step by step.")]
Per = Annotated[
    list[str] | None, typer.Option("--per", metavar="COLUMN=STEP", help="Give a slope for this step. Can be repeated.")
]

# The type that the command's parser gives each form of option.
_TYPES: dict[Form, Any] = {"text": str, "whole": int, "number": float, "flag": bool}

Command = Callable[..., None]


def command(*groups: Mapping[str, Option], json: bool = True) -> Callable[[Command], Command]:
    """Add shared options to a command, which receives those given as the dict ``options``, and a Printer as ``out``."""
    shared = {name: entry for group in groups for name, entry in group.items()}

    def decorate(function: Command) -> Command:
        @wraps(function)
        def run(as_json: bool = False, **arguments: Any) -> None:
            from linewise.cli.printing import Printer  # Late, because --help has no need of the library.

            if "~" in arguments.get("file", "")[1:] and "~" not in arguments.get("formula", "~"):
                raise OptionError("The file comes first, and then the formula. Swap the two.")
            given = {name: arguments.pop(name) for name in shared}
            options = {k: _keyword(k, shared[k].form, v) for k, v in given.items() if v is not None and v is not False}
            function(**arguments, options=options, out=Printer(as_json))

        parameters = [p for p in inspect.signature(function).parameters.values() if p.name not in ("options", "out")]
        if json:
            parameters.append(_keyword_only("as_json", Json, False))
        parameters += [_parameter(name, entry) for name, entry in shared.items()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def steps(per: list[str] | None) -> dict[str, float] | None:
    """The values of ``--per``, as the keyword takes them."""
    try:
        return {name: float(text) for name, text in pairs("--per", per)} if per else None
    except ValueError:
        raise OptionError(f"--per takes a name and a number, as in bmi=5; got {' '.join(per or ())!r}.") from None


def with_bare_order(arguments: list[str]) -> list[str]:
    """``--order`` with no column says that the rows stand in order. The parser has no optional values."""
    following = [*arguments[1:], "--"]
    return [
        "--order=" if argument == "--order" and after.startswith("-") else argument
        for argument, after in zip(arguments, following, strict=False)
    ]


def _parameter(name: str, declared: Option) -> inspect.Parameter:
    repeated = declared.form in REPEATED
    description = f"{_described(declared)} Can be repeated." if repeated else _described(declared)
    option = typer.Option("--" + name.replace("_", "-"), metavar=declared.placeholder, help=description)
    kind: Any = list[str] if repeated else _TYPES[declared.form]
    return _keyword_only(name, Annotated[kind | None, option], None)


def _described(declared: Option) -> str:
    """An option's help, with its choices unless it names the last of them already."""
    if declared.choices and declared.choices[-1] not in declared.help:
        return f"{declared.help} One of {listed(declared.choices, 'or', most=20)}."
    return declared.help


def _keyword_only(name: str, annotation: Any, default: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


def _keyword(name: str, form: Form, value: Any) -> Any:
    if form in REPEATED:
        return from_texts(f"--{name}", form, value)
    return True if name == "order" and value.lower() in ("", "true") else value
