"""The commands that predict, forwards and backwards: ``predict`` and ``calibrate``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Level, Output, command
from linewise.core.arguments import pairs
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS

if TYPE_CHECKING:
    from linewise.cli.printing import Printer


@command(READ_OPTIONS)
def predict(
    out: "Printer",
    model_file: Annotated[Path, typer.Argument(metavar="MODEL.json", help="A model saved by fit --save.")],
    new: Annotated[list[str], typer.Argument(metavar="NEW", help="A data file, or pairs such as bmi=25.")],
    options: dict[str, Any],
    output: Output = None,
    level: Level = None,
    scale: Annotated[
        str, typer.Option(metavar="NAME", help="For a logged outcome: median or mean, in its own units.")
    ] = "model",
) -> None:
    """Predict from a saved model, with intervals.

    \b
    Examples:
      linewise predict model.json bmi=25 bp=90
      linewise predict model.json new.csv -o predictions.csv
    """
    model, rows = lw.load(model_file), _new_rows(new)
    out.predictions(model, rows, level, scale, options, output, model_file)


@command(FIT_OPTIONS, READ_OPTIONS)
def calibrate(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
    y: Annotated[
        list[float] | None, typer.Option("--y", metavar="VALUE", help="A reading to convert. Can be repeated.")
    ] = None,
    replicates: Annotated[int, typer.Option(metavar="N", help="How many readings each value is the mean of.")] = 1,
    weight: Annotated[
        float | None, typer.Option(metavar="W", help="The readings' weight, if a column weights the fit.")
    ] = None,
) -> None:
    """Fit a standard curve, check it, and read unknowns from it.

    \b
    Examples:
      linewise calibrate standards.csv "signal ~ conc" --weights 1/x^2 --y 0.42 --y 1.3
    """
    model = lw.fit(formula, file, **options)
    out.calibration(model, model.inverse(y or [], replicates=replicates, weight=weight))


def _new_rows(arguments: list[str]) -> Any:
    if not all("=" in argument and not Path(argument).exists() for argument in arguments):
        return arguments[0] if len(arguments) == 1 else arguments
    columns: dict[str, list[str]] = {}
    for name, value in pairs("NEW", arguments):
        columns.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in columns.items()}
