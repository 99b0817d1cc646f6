"""The command's entry point: its list of commands, and what happens on an error."""

import io
import signal
import sys
import traceback
from typing import NoReturn

import click

from linewise import __version__
from linewise.cli.commands import browsing, effects, fitting, laboratory, prediction, publishing, resampling, selection
from linewise.cli.printing import discard
from linewise.cli.progress import progress_shown
from linewise.cli.start_up import end_process, prepare_process
from linewise.core.errors import LinewiseError

BAD_INPUT, OWN_FAULT, INTERRUPTED = 2, 70, 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        """In the order of the work, and not of the alphabet."""
        return list(self.commands)


@click.group(
    cls=_Commands,
    commands=[
        fitting.fit,
        fitting.check,
        fitting.explain,
        publishing.report,
        publishing.table,
        publishing.plot,
        browsing.explore,
        publishing.compare,
        selection.select,
        effects.anova,
        effects.test,
        effects.means,
        effects.slopes,
        effects.effects,
        resampling.influence,
        resampling.bootstrap,
        resampling.validate,
        prediction.predict,
        laboratory.calibrate,
        laboratory.agreement,
        browsing.glossary,
        browsing.serve,
    ],
    context_settings={"show_default": True, "max_content_width": 100},
)
@click.version_option(__version__, message="linewise %(version)s")
def linewise() -> None:
    """Take a data file to a regression that is fitted, checked, explained and ready to publish.

    \b
    Examples:
      linewise explore data.csv
      linewise fit data.csv "weight ~ height + sex"
      linewise report data.csv "weight ~ height + sex" -o report.html
    """


def entry() -> None:
    """Run as a process of its own. Exit code 1 is kept for a problem that ``check --strict`` found."""
    for name in ("SIGTERM", "SIGHUP"):
        # Windows has no SIGHUP, and nohup asks that it stay ignored.
        if hasattr(signal, name) and signal.getsignal(getattr(signal, name)) is signal.SIG_DFL:
            signal.signal(getattr(signal, name), _stop)
    prepare_process()
    try:
        _run()
    except SystemExit as ending:
        end_process(int(ending.code or 0))


def _run() -> None:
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
    try:
        with progress_shown():
            linewise.main(arguments, "linewise", standalone_mode=False)
    except click.ClickException as error:
        error.show()
        sys.exit(BAD_INPUT)
    except click.Abort:
        sys.exit(INTERRUPTED)
    except LinewiseError as error:
        _fail(f"Error: {error.spell('shell')}", BAD_INPUT)
    sys.exit(0)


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
