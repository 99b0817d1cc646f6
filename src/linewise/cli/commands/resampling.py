"""The commands that leave rows out or draw them again: ``influence``, ``bootstrap`` and ``validate``."""

import warnings
from pathlib import Path
from typing import Any

import click

from linewise.cli import deferred
from linewise.cli.options import ModelRequest, model_command, table_output_option
from linewise.cli.printing import Printer, columns_of
from linewise.core.arguments import for_test_table, reading_from_pairs
from linewise.core.errors import LinewiseError


@model_command()
@table_output_option
@click.option("--dfbetas", is_flag=True, help="Add each row's pull on each coefficient.")
def influence(out: Printer, asked: ModelRequest, output: Path | None, dfbetas: bool) -> None:
    """Show the rows that move the fit most, or write out all rows.

    \b
    Examples:
      linewise influence examples/diabetes.csv "progression ~ bmi"
      linewise influence examples/diabetes.csv "progression ~ bmi" --dfbetas -o rows.csv
    """
    model = asked.fit()
    rows = model.influence(dfbetas)
    if output is not None:
        count = deferred.export([columns_of(rows)], output, deferred.InputFiles(deferred.result_of(model).given))
        out.written(count, output, model.notices)
        return
    shown = rows if out.as_json else rows.sort("cooks_d", descending=True).head(10)
    out.tables(model, {"influence": ("The rows with the largest Cook's distance", shown)}, own_errors=True)


@model_command()
@click.option("--resamples", metavar="N", default=2000, help="How many resamples.")
def bootstrap(out: Printer, asked: ModelRequest, resamples: int) -> None:
    """Give percentile intervals, resampling rows or clusters.

    \b
    Examples:
      linewise bootstrap examples/diabetes.csv "progression ~ bmi" --seed 1
    """
    model = asked.fit()
    caption = f"Bootstrap of {asked.options.get('cluster', 'rows')}: {resamples:,} resamples"
    with warnings.catch_warnings(record=True) as caveats:
        warnings.simplefilter("always", UserWarning)
        table = model.bootstrap(resamples, asked.options.get("seed", 0))
    note = " ".join(str(caveat.message) for caveat in caveats if caveat.category is UserWarning)
    out.tables(model, {"coefficients": (caption, table)}, own_errors=True, note=note, resamples=resamples)


@model_command()
@click.option("--folds", metavar="K", type=int, help="Cross-validate in K folds.")
@click.option("--holdout", metavar="SHARE", type=float, help="Test on this share of the rows.")
@click.option("--test", metavar="FILE", help="Test on another table, read as FILE is.")
@click.option("--test-reading", metavar="NAME=VALUE", multiple=True, help="Read that table otherwise, as in sheet=2.")
@click.option(
    "--scale", metavar="NAME", default="model", help="For a logged outcome: median or mean, in its own units."
)
def validate(out: Printer, asked: ModelRequest, test_reading: tuple[str, ...], **split: Any) -> None:
    """Measure the error on rows that were not fitted.

    \b
    Examples:
      linewise validate examples/diabetes.csv "progression ~ bmi + bp" --folds 10
    """
    model = asked.fit()
    try:
        validation = model.validate(seed=asked.options.get("seed", 0), **split, **reading_from_pairs(test_reading))
    except LinewiseError as error:
        error.ways = for_test_table(error.ways)
        raise
    out.result(validation, model.notices)
