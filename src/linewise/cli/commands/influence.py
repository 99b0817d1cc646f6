"""``linewise influence``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Json, Output, with_options
from linewise.cli.printing import frame_table, print_tables, print_written
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formula: Formula,
    options: dict[str, Any],
    as_json: Json = False,
    output: Output = None,
    dfbetas: Annotated[bool, typer.Option("--dfbetas", help="Add each row's pull on each coefficient.")] = False,
) -> None:
    """Show the rows that move the fit most, or write out all rows' measures.

    \b
    Examples:
      linewise influence examples/diabetes.csv "progression ~ bmi"
      linewise influence examples/diabetes.csv "progression ~ bmi" --dfbetas -o rows.csv
    """
    from linewise.api.model import result_of
    from linewise.documents.writers.export import export

    model = lw.fit(formula, file, **options)
    rows = model.influence(dfbetas)
    if output is not None:
        print_written(export([frame_table(rows)], output, result_of(model).fit.data().source.paths), output, as_json)
        return
    shown = rows if as_json else rows.sort("cooks_d", descending=True).head(10)
    print_tables(model, {"influence": ("The rows with the largest Cook's distance", shown)}, as_json, own_errors=True)
