"""The commands of a laboratory: ``agreement`` and ``calibrate``."""

from pathlib import Path

import click

import linewise as lw
from linewise.cli import deferred
from linewise.cli.options import ModelRequest, Options, command, file_argument, model_command
from linewise.cli.printing import Printer, columns_of
from linewise.core.errors import OptionError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS, make_spec

_OF_TWO_METHODS = ("variance_ratio", "weights", "cluster", "level", "exclude", "where", "labels", "units")
_output_option = click.option(
    "--output", "-o", metavar="OUT", type=Path, help="Write it with its figures, as .html, .docx, .md or .tex."
)


@command({name: FIT_OPTIONS[name] for name in _OF_TWO_METHODS}, READ_OPTIONS)
@file_argument
@click.argument("new", help="The column of the method that is judged.")
@click.argument("old", help="The column of the method that it is compared with.")
@click.option("--method", metavar="NAME", help="Add a line: deming or passing_bablok.")
@click.option("--at", metavar="LEVEL", type=float, multiple=True, help="Give its difference here. Can be repeated.")
@click.option("--percent/--no-percent", help="Give the differences in percent of each pair's mean.")
@_output_option
def agreement(
    out: Printer,
    file: str,
    new: str,
    old: str,
    options: Options,
    method: str | None,
    at: tuple[float, ...],
    percent: bool,
    output: Path | None,
) -> None:
    """Compare two methods: bias, limits of agreement, and a line with error in both.

    \b
    Examples:
      linewise agreement methods.csv new old --percent
      linewise agreement methods.csv new old --method passing_bablok --at 5.5 -o comparison.html
    """
    keywords: Options = {**options, "method": method}
    _show(out, lw.agreement(file, new, old, percent=percent, at=at or None, **keywords), output)


@model_command()
@click.option("--y", metavar="VALUE", type=float, multiple=True, help="A reading to convert. Can be repeated.")
@click.option("--replicates", metavar="N", default=1, help="How many readings each value is the mean of.")
@click.option("--weight", metavar="W", type=float, help="The readings' weight, if a column weights the fit.")
@click.option("--by", metavar="COLUMN", help="Fit a curve for each group, and test whether they are parallel.")
@_output_option
def calibrate(
    out: Printer,
    asked: ModelRequest,
    y: tuple[float, ...],
    replicates: int,
    weight: float | None,
    by: str | None,
    output: Path | None,
) -> None:
    """Fit a standard curve, check it, and read unknowns from it.

    For a yes/no outcome each --y is a probability, and its dose is read off: by default the ED50.

    \b
    Examples:
      linewise calibrate standards.csv "signal ~ conc" --weights 1/x^2 --y 0.42 --y 1.3
      linewise calibrate standards.csv "signal ~ conc" --by plate -o curves.html
      linewise calibrate assay.csv "died ~ log(dose)" --family binomial --link probit --y 0.5 --y 0.9
    """
    if not make_spec(asked.formula, asked.options).is_yes_no:
        _show(
            out,
            lw.calibrate(asked.formula, asked.file, y, by=by, replicates=replicates, weight=weight, **asked.options),
            output,
        )
    elif by or output:
        raise OptionError("--by and --output are for a measured signal. For a yes/no outcome use --where, and report.")
    else:
        model = asked.fit()
        doses = model.inverse(y or 0.5, replicates=replicates, weight=weight)
        caption = "The dose (x) that gives each probability (y), with Fieller's limits"
        if out.as_json:
            out.json({**model.to_dict("shell"), "inverse": doses.to_dicts()})
        else:
            grid = deferred.plain_grid(columns_of(doses), caption, level=deferred.result_of(model).fit.spec.level)
            out.document((*model.document("shell"), grid))


def _show(out: Printer, found: "deferred.ShortDocument", output: Path | None) -> None:
    if output is not None:
        found.report(output, dialect="shell")
    out.result(found)
    if output is not None and not out.as_json:
        out.say(f"Wrote {output}.")
