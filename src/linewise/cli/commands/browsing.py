"""The commands that need no formula: ``explore``, ``glossary`` and ``serve``."""

from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Level, command
from linewise.cli.terminal import print_document
from linewise.core.errors import DataError, missing_extra
from linewise.core.read_options import READ_OPTIONS
from linewise.narrative.glossary import glossary_document

if TYPE_CHECKING:
    from linewise.cli.printing import Printer


@command(READ_OPTIONS)
def explore(
    out: "Printer",
    file: File,
    options: dict[str, Any],
    columns: Annotated[list[str] | None, typer.Argument(metavar="[COLUMN]...", help="Only these columns.")] = None,
    level: Level = None,
) -> None:
    """Describe a table's columns and their correlations.

    \b
    Examples:
      linewise explore examples/diabetes.csv
      linewise explore examples/diabetes.csv bmi bp progression --json
    """
    found = lw.explore(file, columns, level=0.95 if level is None else level, **options)
    out.result(lambda: found.to_dict("shell"), lambda: found.document("shell"))


def glossary(
    words: Annotated[list[str] | None, typer.Argument(metavar="[TERM]", help="Only this term.")] = None,
) -> None:
    """Define the words of regression.

    \b
    Examples:
      linewise glossary
      linewise glossary standard error
    """
    print_document(glossary_document(" ".join(words) if words else None))


def serve(
    file: Annotated[Path | None, typer.Argument(metavar="[FILE]", help="A data file to start with.")] = None,
    port: Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="The port; 0 is any free one.")] = 0,
    no_browser: Annotated[bool, typer.Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Open a page in the browser, to fit by clicking. The data stays on this computer.

    \b
    Examples:
      linewise serve
      linewise serve data.xlsx --port 8765 --no-browser
    """
    if not (find_spec("starlette") and find_spec("uvicorn")):
        raise missing_extra("web", "The web page")
    if file is not None and not file.is_file():
        raise DataError(f"There is no file {file}. Check the path, or leave it out and choose a file on the page.")
    from linewise.web.server import run_server  # Late, because it needs the extra.

    run_server(file, port, not no_browser)
