"""``linewise test``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Json, with_options
from linewise.cli.printing import print_result
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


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
