"""``linewise bootstrap``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Json, Seed, with_options
from linewise.cli.printing import print_tables
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formula: Formula,
    options: dict[str, Any],
    as_json: Json = False,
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
    print_tables(model, {"coefficients": (caption, model.bootstrap(resamples, seed))}, as_json, own_errors=True)
