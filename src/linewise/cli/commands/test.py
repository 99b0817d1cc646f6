"""``linewise test``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import FIT_OPTIONS, READ_OPTIONS, File, Formula, Json, with_options
from linewise.cli.printing import print_result


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formula: Formula,
    constraints: Annotated[str, typer.Argument(metavar="CONSTRAINTS", help='Such as "a = b, c = 0".')],
    options: dict[str, Any],
    as_json: Json = False,
) -> None:
    """Test linear constraints on the coefficients.

    \b
    Examples:
      linewise test examples/diabetes.csv "progression ~ bmi + bp" "bmi = 10"
    """
    model = lw.fit(formula, file, **options)
    print_result(model, model.test(constraints), as_json)
