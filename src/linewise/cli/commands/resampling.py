"""The commands that leave rows out or draw them again: ``influence``, ``bootstrap`` and ``validate``."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Output, Seed, command
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS

if TYPE_CHECKING:
    from linewise.cli.printing import Printer


@command(FIT_OPTIONS, READ_OPTIONS)
def influence(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
    output: Output = None,
    dfbetas: Annotated[bool, typer.Option("--dfbetas", help="Add each row's pull on each coefficient.")] = False,
) -> None:
    """Show the rows that move the fit most, or write out all rows' measures.

    \b
    Examples:
      linewise influence examples/diabetes.csv "progression ~ bmi"
      linewise influence examples/diabetes.csv "progression ~ bmi" --dfbetas -o rows.csv
    """
    model = lw.fit(formula, file, **options)
    rows = model.influence(dfbetas)
    if output is not None:
        out.export(model, rows, output)
        return
    shown = rows if out.as_json else rows.sort("cooks_d", descending=True).head(10)
    out.table_with_own_errors(model, "influence", "The rows with the largest Cook's distance", shown)


@command(FIT_OPTIONS, READ_OPTIONS)
def bootstrap(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
    resamples: Annotated[int, typer.Option(metavar="N", help="How many resamples.")] = 2000,
    seed: Seed = 0,
) -> None:
    """Give percentile intervals, resampling rows or clusters.

    \b
    Examples:
      linewise bootstrap examples/diabetes.csv "progression ~ bmi" --seed 1
    """
    model = lw.fit(formula, file, **options)
    caption = f"Bootstrap of {options.get('cluster', 'rows')}: {resamples:,} resamples, percentile intervals"
    out.table_with_own_errors(model, "coefficients", caption, model.bootstrap(resamples, seed))


@command(FIT_OPTIONS, READ_OPTIONS)
def validate(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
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
    validation = model.validate(folds, holdout=holdout, test=test, seed=seed)
    out.result(lambda: validation.to_dict("shell"), lambda: validation.document("shell"), model.notices)
