"""``linewise means``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Json, with_options
from linewise.cli.printing import print_tables
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formula: Formula,
    factor: Annotated[str, typer.Argument(metavar="FACTOR", help="The factor whose levels to compare.")],
    options: dict[str, Any],
    as_json: Json = False,
    by: Annotated[list[str] | None, typer.Option(metavar="FACTOR", help="Compare within this factor's levels.")] = None,
    adjust: Annotated[str, typer.Option(metavar="METHOD", help="tukey, holm or none.")] = "tukey",
) -> None:
    """Give a factor's adjusted means, and their pairwise differences.

    \b
    Examples:
      linewise means examples/diabetes.csv "progression ~ bmi + factor(sex)" sex
    """
    model = lw.fit(formula, file, **options)
    scale = "" if model.stats.deviance is None else " of log odds or log rates"
    tables = {
        "means": (
            "Adjusted means: numeric columns at their means, other factors' levels counted equally",
            model.means(factor, by),
        ),
        "pairwise": (f"Differences{scale} (adjustment: {adjust})", model.pairwise(factor, by, adjust)),
    }
    print_tables(model, tables, as_json)
