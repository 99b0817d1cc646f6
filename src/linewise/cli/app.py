"""The command's entry point: its list of commands, and what happens on an error."""

import io
import signal
import sys
import traceback
from collections.abc import Iterable
from typing import Annotated, NoReturn

import typer

from linewise import __version__
from linewise.cli.commands import browsing, effects, fitting, prediction, publishing, resampling
from linewise.cli.options import with_bare_order
from linewise.cli.progress import progress_shown
from linewise.cli.terminal import discard
from linewise.core.errors import LinewiseError

COMMANDS = {
    function.__name__: function
    for function in (
        fitting.fit,
        fitting.check,
        fitting.explain,
        publishing.report,
        publishing.plot,
        browsing.explore,
        fitting.compare,
        effects.anova,
        effects.test,
        effects.means,
        effects.slopes,
        effects.effects,
        resampling.influence,
        resampling.bootstrap,
        resampling.validate,
        prediction.predict,
        prediction.calibrate,
        browsing.glossary,
        browsing.serve,
    )
}
BAD_INPUT, OWN_FAULT = 2, 70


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


def build(names: Iterable[str] = COMMANDS) -> typer.Typer:
    """The application, with the named commands."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False)
    app.callback()(_linewise)
    for name in names:
        app.command(name)(COMMANDS[name])
    return app


def entry() -> None:
    """Run as a process of its own. Exit code 1 is kept for a problem that ``check --strict`` found."""
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and nohup asks that it stay ignored.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), _stop)
    try:
        main()
    except OSError as error:
        # Files' errors are explained where they occur, which leaves standard output.
        discard(sys.stdout)
        _fail(f"Error: Cannot write the output: {error.strerror or error}.", BAD_INPUT)
    except Exception:
        _fail(traceback.format_exc(), OWN_FAULT)


def main(arguments: list[str] | None = None) -> None:
    """Run the command. Bad input exits 2, with one message on standard error."""
    arguments = sys.argv[1:] if arguments is None else arguments
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Building only the command that runs keeps the start short.
    app = build([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)
    try:
        with progress_shown():
            app(with_bare_order(arguments), "linewise")
    except LinewiseError as error:
        _fail(f"Error: {error.spell('shell')}", BAD_INPUT)


def _stop(number: int, _: object) -> None:
    """End as on Ctrl-C, so that partial files and the copy of standard input are removed."""
    signal.signal(number, signal.SIG_IGN)
    sys.exit(128 + number)


def _fail(message: str, code: int) -> NoReturn:
    try:
        print(message, file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)
    sys.exit(code)
