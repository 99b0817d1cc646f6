"""``linewise explore``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Json, Level, with_options
from linewise.cli.printing import print_document, print_json
from linewise.core.read_options import READ_OPTIONS


@with_options(READ_OPTIONS)
def command(
    file: File,
    options: dict[str, Any],
    as_json: Json = False,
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
    if as_json:
        print_json(found.to_dict("shell"))
    else:
        print_document(found.document("shell"))
