"""The command that chooses among a formula's terms: ``select``."""

from pathlib import Path

import click

import linewise as lw
from linewise.cli.options import ModelRequest, model_command
from linewise.cli.printing import Printer
from linewise.core.spec import Criterion


@model_command()
@click.option("--criterion", metavar="NAME", help="bic, the default, or aic, which keeps more terms.")
@click.option(
    "--resamples", metavar="N", type=int, help="How often to repeat the search; 100 unless the data are large."
)
@click.option("--save", metavar="MODEL.json", type=Path, help="Save the chosen model for predict.")
def select(
    out: Printer, asked: ModelRequest, criterion: Criterion | None, resamples: int | None, save: Path | None
) -> None:
    """Choose among the terms, and show how sure that choice is.

    Any other command works on the chosen model with --select bic.

    \b
    Examples:
      linewise select examples/diabetes.csv "progression ~ ."
      linewise select examples/diabetes.csv "progression ~ (bmi + bp + s5)^2" --criterion aic
    """
    selection = lw.select(asked.formula, asked.file, criterion, resamples=resamples, **asked.options)
    if save is not None:
        selection.model.save(save)
    out.result(selection)
