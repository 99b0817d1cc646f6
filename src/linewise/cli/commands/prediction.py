"""The commands that predict, forwards and backwards: ``predict`` and ``calibrate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import linewise as lw
from linewise.cli.options import Options, command, level_option, model_command, table_output_option
from linewise.core.arguments import values_by_name
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import make_spec

if TYPE_CHECKING:
    from linewise.cli.printing import Printer


@command(READ_OPTIONS)
@click.argument("model_file", metavar="MODEL.json", type=Path, help="A model saved by fit --save.")
@click.argument("new", metavar="NEW...", nargs=-1, required=True, help="A data file, or pairs such as bmi=25.")
@table_output_option
@level_option
@click.option(
    "--scale", metavar="NAME", default="model", help="For a logged outcome in its own units: response, median or mean."
)
@click.option("--limits", metavar="KIND", default="normal", help="spread, for limits that follow the scatter.")
def predict(
    out: "Printer",
    model_file: Path,
    new: tuple[str, ...],
    options: Options,
    output: Path | None,
    level: float | None,
    scale: str,
    limits: str,
) -> None:
    """Predict from a saved model, with intervals.

    \b
    Examples:
      linewise predict model.json bmi=25 bp=90
      linewise predict model.json new.csv -o predictions.csv
    """
    model, rows = lw.load(model_file), _new_rows(new)
    out.predictions(model, rows, level, scale, limits, options, output, model_file)


@model_command()
@click.option("--y", metavar="VALUE", type=float, multiple=True, help="A reading to convert. Can be repeated.")
@click.option("--replicates", metavar="N", default=1, help="How many readings each value is the mean of.")
@click.option("--weight", metavar="W", type=float, help="The readings' weight, if a column weights the fit.")
def calibrate(
    out: "Printer",
    file: str,
    formula: str,
    options: Options,
    y: tuple[float, ...],
    replicates: int,
    weight: float | None,
) -> None:
    """Fit a standard curve, check it, and read unknowns from it.

    For a yes/no outcome each --y is a probability, and its dose is read off: by default the ED50.

    \b
    Examples:
      linewise calibrate standards.csv "signal ~ conc" --weights 1/x^2 --y 0.42 --y 1.3
      linewise calibrate assay.csv "died ~ log(dose)" --family binomial --link probit --y 0.5 --y 0.9
    """
    model = lw.fit(formula, file, **options)
    if make_spec(formula, options).is_yes_no:
        out.doses(model, model.inverse(y or 0.5, replicates=replicates, weight=weight))
    else:
        out.calibration(model, model.inverse(y, replicates=replicates, weight=weight))


def _new_rows(arguments: tuple[str, ...]) -> Any:
    if not all("=" in argument and not Path(argument).exists() for argument in arguments):
        return arguments[0] if len(arguments) == 1 else arguments
    columns = values_by_name("NEW", arguments)
    return {name: values[0] if len(values) == 1 else values for name, values in columns.items()}
