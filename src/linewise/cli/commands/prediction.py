"""The command that predicts from a saved model."""

from pathlib import Path
from typing import Any

import click

import linewise as lw
from linewise.cli import deferred
from linewise.cli.options import Options, command, level_option, table_output_option
from linewise.cli.printing import Printer
from linewise.core.arguments import values_by_name
from linewise.core.document import Bullets
from linewise.core.read_options import READ_OPTIONS


@command(READ_OPTIONS)
@click.argument("model_file", metavar="MODEL.json", type=Path, help="A model saved by fit --save.")
@click.argument("new", metavar="NEW...", nargs=-1, required=True, help="A data file, or pairs such as bmi=25.")
@table_output_option
@level_option
@click.option(
    "--scale", metavar="NAME", default="model", help="For a logged outcome in its own units: response, median or mean."
)
@click.option("--limits", metavar="KIND", default="normal", help="spread, for limits that follow the scatter.")
@click.option("--unseen", metavar="WHAT", default="error", help="null, for no prediction where a level is new.")
def predict(
    out: Printer, model_file: Path, new: tuple[str, ...], options: Options, output: Path | None, **own: Any
) -> None:
    """Predict from a saved model, with intervals.

    \b
    Examples:
      linewise predict model.json bmi=25 bp=90
      linewise predict model.json new.csv -o predictions.csv
    """
    result, rows = deferred.result_of(lw.load(model_file)), _new_rows(new)
    predictions = deferred.NewPredictions(result, rows, deferred.PredictionOptions(**own), options)
    typed = isinstance(rows, dict)
    if output is not None:
        count = predictions.write(output, model_file)
        out.written(count, output, predictions.notices(typed))
    elif out.as_json:
        found = [row for part in predictions.parts() for row in deferred.records(part)]
        out.json({"predictions": found, "notes": predictions.key}, predictions.notices(typed))
    else:
        for part in predictions.parts():
            out.document((predictions.grid(part),))
        out.document((Bullets(predictions.key),), predictions.notices(typed))


def _new_rows(arguments: tuple[str, ...]) -> Any:
    if not all("=" in argument and not Path(argument).exists() for argument in arguments):
        return arguments[0] if len(arguments) == 1 else arguments
    columns = values_by_name("NEW", arguments)
    return {name: values[0] if len(values) == 1 else values for name, values in columns.items()}
