"""``linewise slopes``."""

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
    predictor: Annotated[str, typer.Argument(metavar="PREDICTOR", help="A numeric predictor.")],
    options: dict[str, Any],
    as_json: Json = False,
    by: Annotated[
        list[str] | None, typer.Option(metavar="FACTOR", help="The groups; by default its interactions.")
    ] = None,
) -> None:
    """Give a predictor's slope within each group.

    \b
    Examples:
      linewise slopes examples/diabetes.csv "progression ~ bmi * factor(sex)" bmi
    """
    model = lw.fit(formula, file, **options)
    print_tables(
        model,
        {"slopes": (f"Slope of {predictor}, with numeric columns at their means", model.slopes(predictor, by))},
        as_json,
    )
