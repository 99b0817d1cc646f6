"""``linewise anova``."""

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
    options: dict[str, Any],
    as_json: Json = False,
    kind: Annotated[
        str, typer.Option("--type", metavar="TYPE", help="1, 2, 3, or model for the textbook table.")
    ] = "2",
) -> None:
    """Test each term, and show how much the terms overlap.

    \b
    Examples:
      linewise anova examples/diabetes.csv "progression ~ bmi + bp + factor(sex)"
      linewise anova examples/diabetes.csv "progression ~ bmi" --type model
    """
    model = lw.fit(formula, file, **options)
    tables = {"anova": ("Analysis of variance", model.anova(kind)), "vif": ("Variance inflation", model.vif())}
    print_tables(model, tables, as_json)
