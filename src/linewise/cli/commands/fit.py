"""``linewise fit``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import FIT_OPTIONS, READ_OPTIONS, File, Formula, Json, with_options
from linewise.cli.printing import print_document, print_json


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formula: Formula,
    options: dict[str, Any],
    as_json: Json = False,
    no_checks: Annotated[bool, typer.Option("--no-checks", help="Fit only, without the verdicts.")] = False,
    save: Annotated[Path | None, typer.Option(metavar="MODEL.json", help="Save the model for predict.")] = None,
) -> None:
    """Fit a regression, and say whether it can be trusted.

    \b
    Examples:
      linewise fit examples/diabetes.csv "progression ~ bmi"
      linewise fit sales.xlsx "log(sales) ~ price * region" --se hc3
      linewise fit trial.csv "'weight gain' ~ factor(dose)" --json
    """
    from linewise.core.tables import records
    from linewise.model.base import result_of

    model = lw.fit(formula, file, **options)
    if save is not None:
        model.save(save)
    if as_json:
        print_json(
            {
                "coefficients": records(result_of(model).coefficients),
                "stats": vars(model.stats),
                "notices": [notice.spell("shell") for notice in model.notices],
                "checks": [],
            }
        )
    else:
        print_document(model.document("shell"))
