"""The command's entry point: its list of commands, and what happens on an error."""

import gc
import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from linewise import __version__
from linewise.cli.options import with_bare_order
from linewise.cli.progress import progress_shown
from linewise.core.errors import LinewiseError
from linewise.core.escaping import harmless

COMMANDS = (
    "fit",
    "check",
    "explain",
    "report",
    "plot",
    "explore",
    "compare",
    "anova",
    "test",
    "means",
    "slopes",
    "effects",
    "influence",
    "bootstrap",
    "validate",
    "predict",
    "calibrate",
    "glossary",
    "serve",
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"linewise {__version__}")
        raise typer.Exit


def _linewise(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Take a data file to a regression that is fitted, checked, explained and ready to publish.

    \b
    Examples:
      linewise explore data.csv
      linewise fit data.csv "weight ~ height + sex"
      linewise report data.csv "weight ~ height + sex" -o report.html
    """


def build(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """The application, with the named commands."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_linewise)
    for name in names:
        app.command(name)(import_module(f"linewise.cli.commands.{name}").command)
    return app


def entry() -> None:
    """Run as a process of its own."""
    # Imports make many objects and no garbage. Collecting among them, then and at exit, only costs time.
    gc.set_threshold(200_000)
    try:
        main()
    finally:
        gc.freeze()


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Bad input exits 2, with one message on standard error."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with progress_shown():
            # Building only the command that runs keeps the start short.
            build(tuple(name for name in COMMANDS if arguments[:1] == [name]) or COMMANDS)(
                with_bare_order(arguments), "linewise"
            )
    except LinewiseError as error:
        print("Error:", harmless(error.spell("shell"), keep="\n"), file=sys.stderr)
        sys.exit(2)
