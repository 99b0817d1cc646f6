"""``linewise serve``."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from linewise.core.errors import DataError, missing_extra


def command(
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
    from linewise.web.server import serve

    serve(file, port, not no_browser)
