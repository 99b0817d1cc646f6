"""The commands that need no formula: ``explore``, ``glossary`` and ``serve``."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click

import linewise as lw
from linewise.cli import deferred
from linewise.cli.options import Options, command, file_argument, level_option, table_keywords, table_options
from linewise.cli.printing import Printer, print_document
from linewise.core.arguments import pairs
from linewise.core.errors import DataError, missing_extra
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@command({name: FIT_OPTIONS[name] for name in ("labels", "units")}, READ_OPTIONS)
@file_argument
@click.argument("columns", metavar="[COLUMN]...", nargs=-1, help="Only these columns.")
@level_option
@click.option("--by", metavar="COLUMN", help="Describe these groups side by side.")
@click.option("--summary", metavar="[COLUMN=]KIND", multiple=True, help="In the table: mean, median or levels.")
@table_options
def explore(
    out: Printer,
    file: str,
    columns: tuple[str, ...],
    options: Options,
    level: float | None,
    by: str | None,
    format: str | None,
    output: Path | None,
    **shown: Any,
) -> None:
    """Describe a table's columns and their correlations, or make a Table 1.

    \b
    Examples:
      linewise explore examples/diabetes.csv
      linewise explore examples/diabetes.csv bmi bp progression --json
      linewise explore examples/diabetes.csv age bmi bp --by sex -o table1.docx
    """
    found = lw.explore(file, columns or None, by=by, level=0.95 if level is None else level, **options)
    keywords = table_keywords(shown)
    if summary := keywords.get("summary"):
        one_word = len(summary) == 1 and "=" not in summary[0]
        keywords["summary"] = summary[0] if one_word else dict(pairs("--summary", summary))
    if format or output or keywords:
        out.paper_table(found.table, found.write_table, format, output, keywords, found.notices)
        return
    out.result(found)


@click.command()
@click.argument("words", metavar="[TERM]", nargs=-1, help="Only this term.")
def glossary(words: tuple[str, ...]) -> None:
    """Define the words of regression.

    \b
    Examples:
      linewise glossary
      linewise glossary standard error
    """
    print_document(deferred.glossary_document(" ".join(words) if words else None))


@click.command()
@click.argument("file", metavar="[FILE]", type=Path, required=False, help="A data file to start with.")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), default=0, help="The port; 0 is any free one.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
def serve(file: Path | None, port: int, no_browser: bool) -> None:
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
    deferred.run_server(file, port, not no_browser)
