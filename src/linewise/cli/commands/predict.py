"""``linewise predict``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import Json, Level, Output, pairs, with_options
from linewise.cli.printing import print_document, print_json, print_written
from linewise.core.read_options import READ_OPTIONS, make_read_options


@with_options(READ_OPTIONS)
def command(
    model_file: Annotated[Path, typer.Argument(metavar="MODEL.json", help="A model saved by fit --save.")],
    new: Annotated[list[str], typer.Argument(metavar="NEW", help="A data file, or pairs such as bmi=25.")],
    options: dict[str, Any],
    as_json: Json = False,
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
    from linewise.api.model import result_of
    from linewise.core.document import Bullets
    from linewise.core.tables import records
    from linewise.documents.sections.results import prediction_key
    from linewise.documents.sections.tables import plain_grid
    from linewise.documents.writers.export import export
    from linewise.inference.prediction.forecast import predict, with_inputs

    result = result_of(lw.load(model_file))
    source, chunks = predict(result, _new_rows(new), level, scale, make_read_options(options))
    parts = (with_inputs(result.fit.design, *pair) for pair in chunks)
    if output is not None:
        print_written(export(parts, output, (model_file, *source.paths)), output, as_json)
        return
    key = prediction_key(result, level, scale)
    if as_json:
        print_json({"predictions": [row for part in parts for row in records(part)], "notes": key})
        return
    for part in parts:
        print_document((plain_grid(part),))
    print_document(())
    print_document((Bullets(key),))


def _new_rows(arguments: list[str]) -> Any:
    if not all("=" in argument and not Path(argument).exists() for argument in arguments):
        return arguments[0] if len(arguments) == 1 else arguments
    columns: dict[str, list[str]] = {}
    for name, value in pairs("NEW", arguments):
        columns.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in columns.items()}
