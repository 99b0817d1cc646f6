"""The options that several commands share. Each carries the name of its keyword in the library."""

import inspect
from collections.abc import Callable, Mapping
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from linewise.core.errors import OptionError

File = Annotated[str, typer.Argument(metavar="FILE", help="A data file, a quoted glob, or - for standard input.")]
Formula = Annotated[str, typer.Argument(metavar="FORMULA", help='The model, in quotes: "y ~ x + group".')]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object and nothing else.")]
Level = Annotated[float | None, typer.Option("--level", metavar="P", help="Confidence level, such as 0.99.")]
Output = Annotated[Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write a .csv or .parquet file.")]
Seed = Annotated[int, typer.Option("--seed", metavar="N", help="The same seed gives the same result.")]

# Keyword: its type, what stands for its value in the help, and the help.
Options = Mapping[str, tuple[Any, str | None, str]]
FIT_OPTIONS: Options = {
    "weights": (str, "COLUMN", "Precision weights."),
    "se": (str, "KIND", "Standard errors: classical, hc0 to hc3, hac, cr1 or cr2."),
    "cluster": (str, "COLUMN", "Rows with the same value may be related: clustered errors."),
    "order": (str, "COLUMN", "The rows' order in time."),
    "lag": (int, "N", "Lags for --se hac."),
    "level": (float, "P", "Confidence level; 0.95 by default."),
    "family": (str, "NAME", "gaussian, binomial (yes/no) or poisson (counts)."),
    "event": (str, "LABEL", "The outcome's label that counts as yes."),
    "method": (str, "NAME", "ols, or huber for a fit that resists outliers."),
    "exclude": (list[str], "ROWS", "Leave out these data rows, such as 3,17."),
    "where": (list[str], "COLUMN=VALUE", "Use only rows with this value. Can be repeated."),
    "difference": (bool, None, "Fit changes from one row to the next."),
    "labels": (list[str], "COLUMN=TEXT", "What to call a column in sentences. Can be repeated."),
    "units": (list[str], "COLUMN=UNIT", "A column's unit. Can be repeated."),
}
READ_OPTIONS: Options = {
    "sheet": (str, "NAME", "The workbook's sheet, by name or number."),
    "separator": (str, "CHAR", "What separates fields: , ; | tab or space."),
    "decimal": (str, "CHAR", "The decimal mark: . or ,"),
    "dates": (str, "ORDER", "The order of a date's parts: dmy, mdy or ymd."),
    "encoding": (str, "NAME", "The text encoding, such as cp1250."),
    "header_row": (int, "N", "The line that holds the column names."),
    "missing": (list[str], "VALUE", "A cell value that means missing. Can be repeated."),
    "keep": (list[str], "VALUE", "A cell value that is real, though it looks like a code. Can be repeated."),
    "chunk_rows": (int, "N", "Rows to read at a time."),
    "scheduler": (str, "ADDRESS", "Spread the files over this Dask cluster."),
}

Command = Callable[..., None]


def with_options(*groups: Options) -> Callable[[Command], Command]:
    """Add shared options to a command, which receives those given as the dict ``options``."""
    shared = {name: entry for group in groups for name, entry in group.items()}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            if "~" in arguments.get("file", "")[1:] and "~" not in arguments.get("formula", "~"):
                raise OptionError("The file comes first, and then the formula. Swap the two.")
            given = {name: arguments.pop(name) for name in shared}
            options = {k: _keyword(k, v) for k, v in given.items() if v is not None and v is not False}
            command(**arguments, options=options)

        own = [p for p in inspect.signature(command).parameters.values() if p.name != "options"]
        parameters = [*own, *(_parameter(name, *entry) for name, entry in shared.items())]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in parameters}
        return run

    return decorate


def pairs(name: str, texts: list[str]) -> list[tuple[str, str]]:
    """Split arguments of the form ``name=value``."""
    for text in texts:
        if "=" not in text:
            raise OptionError(f"{name} takes a name and a value, as in bmi=25; got {text!r}.")
    return [(key.strip(), value.strip()) for key, _, value in (text.partition("=") for text in texts)]


def _parameter(name: str, kind: Any, metavar: str | None, description: str) -> inspect.Parameter:
    option = typer.Option("--" + name.replace("_", "-"), metavar=metavar, help=description)
    annotation: Any = Annotated[kind | None, option]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


def _keyword(name: str, value: Any) -> Any:
    match name:
        case "exclude":
            rows = ",".join(value).replace(",", " ").split()
            return [int(row) if row.isdecimal() else row for row in rows]
        case "where":
            wanted: dict[str, list[str]] = {}
            for column, text in pairs("--where", value):
                wanted.setdefault(column, []).append(text)
            return wanted
        case "labels" | "units":
            return dict(pairs(f"--{name}", value))
    return value
