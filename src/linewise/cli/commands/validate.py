"""``linewise validate``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Json, Seed, with_options
from linewise.cli.printing import print_result
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formula: Formula,
    options: dict[str, Any],
    as_json: Json = False,
    folds: Annotated[int | None, typer.Option(metavar="K", help="Cross-validate in K folds.")] = None,
    holdout: Annotated[float | None, typer.Option(metavar="SHARE", help="Test on this share of the rows.")] = None,
    test: Annotated[str | None, typer.Option(metavar="FILE", help="Test on another table.")] = None,
    seed: Seed = 0,
) -> None:
    """Measure the error on rows that were not fitted.

    \b
    Examples:
      linewise validate examples/diabetes.csv "progression ~ bmi + bp" --folds 10
    """
    model = lw.fit(formula, file, **options)
    print_result(model, model.validate(folds, holdout=holdout, test=test, seed=seed), as_json)
