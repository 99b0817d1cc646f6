"""``linewise fit``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Json, with_options
from linewise.cli.printing import print_document, print_json
from linewise.core.errors import OptionError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS
from linewise.documents.writers.text import to_text


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formula: Formula,
    options: dict[str, Any],
    as_json: Json = False,
    no_checks: Annotated[bool, typer.Option("--no-checks", help="Fit only, without the verdicts.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add the result in sentences.")] = False,
    teach: Annotated[bool, typer.Option("--teach", help="Add the working, step by step.")] = False,
    save: Annotated[Path | None, typer.Option(metavar="MODEL.json", help="Save the model for predict.")] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Fit a model per group, with no checks.")
    ] = None,
) -> None:
    """Fit a regression, and say whether it can be trusted.

    \b
    Examples:
      linewise fit examples/diabetes.csv "progression ~ bmi"
      linewise fit sales.xlsx "log(sales) ~ price * region" --se hc3
      linewise fit trial.csv "'weight gain' ~ factor(dose)" --json
    """
    if by:
        if save or explain or teach:
            raise OptionError(
                "--save, --explain and --teach are for one model. Choose its group with --where, not --by."
            )
        groups = lw.fit_by(formula, file, by, **options)
        if as_json:
            print_json(groups.to_dict("shell"))
        else:
            print_document(groups.document("shell"))
        return
    model = lw.fit(formula, file, **options)
    checks = None if no_checks else model.check()
    sentences = model.explain(teach=teach).document("shell") if explain or teach else ()
    if save is not None:
        model.save(save)
    if as_json:
        explanation = {"explanation": to_text(sentences)} if sentences else {}
        print_json(
            {**model.to_dict("shell"), "checks": [] if checks is None else checks.records("shell"), **explanation}
        )
    else:
        print_document(model.document("shell") + sentences + (() if checks is None else checks.summary("shell")))
