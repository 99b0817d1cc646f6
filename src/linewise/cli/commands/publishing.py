"""The commands that make a document, a table or a figure: ``report``, ``table``, ``compare`` and ``plot``."""

from functools import partial
from pathlib import Path
from typing import Any, get_args

import click

import linewise as lw
from linewise.api.keywords import PlotKind, Steps
from linewise.cli import deferred
from linewise.cli.options import (
    ModelRequest,
    Options,
    command,
    estimates_options,
    file_argument,
    model_command,
    per_option,
    table_keywords,
    teach_option,
)
from linewise.cli.printing import Printer
from linewise.core.errors import OptionError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS
from linewise.core.words import listed


@model_command(json=False)
@click.option("--output", "-o", metavar="OUT", type=Path, required=True, help="A .html, .docx, .md or .tex file.")
@click.option("--title", metavar="TEXT", help="The report's title.")
@per_option
@teach_option
def report(out: Printer, asked: ModelRequest, output: Path, title: str | None, per: Steps, teach: bool) -> None:
    """Write the whole analysis as a document.

    \b
    Examples:
      linewise report examples/diabetes.csv "progression ~ bmi + bp" -o report.html
      linewise report examples/diabetes.csv "progression ~ bmi" --teach -o lesson.docx
    """
    deferred.path_format(output)
    model = asked.fit()
    _, *figures = model.report(output, teach=teach, per=per, title=title, dialect="shell")
    beside = f", with its figures in {figures[0].parent}" if figures else ""
    out.say(f"Wrote {output}{beside}.")
    out.say(deferred.overall(model.check().findings))


@command(FIT_OPTIONS, READ_OPTIONS, json=False)
@file_argument
@click.argument("formulas", metavar="FORMULA...", nargs=-1, required=True, help="The models, each in quotes.")
@estimates_options
@click.option("--unadjusted/--no-unadjusted", default=None, help="For one model: each predictor's estimate alone too.")
def table(
    out: Printer,
    file: str,
    formulas: tuple[str, ...],
    options: Options,
    format: str | None,
    output: Path | None,
    **shown: Any,
) -> None:
    """Make the table of estimates for a paper, of one model or several.

    \b
    Examples:
      linewise table examples/diabetes.csv "progression ~ bmi + bp" --style apa -o table.docx
      linewise table examples/diabetes.csv "progression ~ bmi" "s5 ~ bmi" --statistic se --stars --format latex
    """
    keywords = table_keywords(shown)
    side_by_side = len(formulas) > 1 or "names" in keywords or "rows" in keywords
    if side_by_side and "unadjusted" in keywords:
        raise OptionError("Unadjusted estimates belong to the table of one model. Give one formula, or leave them out.")
    models, notices = _fitted(file, formulas, options)
    if side_by_side:
        out.paper_table(partial(lw.table, models), partial(lw.write_table, models), format, output, keywords, notices)
    else:
        out.paper_table(models[0].table, models[0].write_table, format, output, keywords, notices)


@command(FIT_OPTIONS, READ_OPTIONS)
@file_argument
@click.argument("formulas", metavar="FORMULA FORMULA...", nargs=-1, required=True, help="The models, each in quotes.")
@estimates_options
def compare(
    out: Printer,
    file: str,
    formulas: tuple[str, ...],
    options: Options,
    format: str | None,
    output: Path | None,
    **shown: Any,
) -> None:
    """Put models side by side, and test those that are nested.

    \b
    Examples:
      linewise compare examples/diabetes.csv "progression ~ bmi" "progression ~ bmi + bp"
      linewise compare examples/diabetes.csv "progression ~ bmi" "progression ~ bmi + bp" -o models.docx
    """
    if len(formulas) < 2:
        raise OptionError('compare needs at least two formulas, each in quotes: "y ~ x" "y ~ x + z".')
    models, notices = _fitted(file, formulas, options)
    comparison = lw.compare(*models)
    keywords = table_keywords(shown)
    if format is not None or (keywords and output is None):
        out.paper_table(comparison.table, comparison.write_table, format, output, keywords, notices)
        return
    if output is not None:
        comparison.write_table(output, **keywords)
    out.result(comparison, notices)
    if output is not None and not out.as_json:
        out.say(f"Wrote the table to {output}.")


def _fitted(file: str, formulas: tuple[str, ...], options: Options) -> "tuple[list[lw.Model], list[lw.Notice]]":
    """A model for each formula, and their notices, each once."""
    # Refitting reads the same source, which standard input could not give twice.
    first = lw.fit(formulas[0], file, **options)
    models = [first, *map(first.refit, formulas[1:])]
    return models, list({str(notice): notice for model in models for notice in model.notices}.values())


@model_command(json=False)
@click.option("--output", "-o", metavar="OUT", type=Path, required=True, help="A .png, .svg or .pdf file.")
@click.option("--kind", metavar="KIND", default="fit", help=f"{listed(get_args(PlotKind), 'or')}.")
@click.option("--lowess", is_flag=True, help="Add a smooth curve to the fit.")
@click.option("--equation", is_flag=True, help="Write the equation and R² above the fit.")
@click.option("--no-band", "band", flag_value=False, default=None, help="Leave out the confidence band.")
@click.option("--no-limits", "limits", flag_value=False, default=None, help="Leave out the prediction limits.")
@click.option("--no-numbers", "numbers", flag_value=False, default=None, help="Leave out a forest plot's figures.")
@click.option(
    "--predictors", metavar="COLUMN", multiple=True, help="Draw the fit along this one only. Can be repeated."
)
@per_option
@click.option("--size", metavar="WIDTH HEIGHT", type=(float, float), help="In inches.")
@click.option("--font", metavar="FAMILY", help="An installed font.")
@click.option("--font-size", metavar="POINTS", type=float, help="9 by default.")
@click.option("--dpi", metavar="N", default=300, help="Dots per inch.")
def plot(out: Printer, asked: ModelRequest, output: Path, predictors: tuple[str, ...], **figure: Any) -> None:
    """Draw a regression, or its diagnostics.

    \b
    Examples:
      linewise plot examples/diabetes.csv "progression ~ bmi" --equation --no-limits -o fit.png
      linewise plot examples/diabetes.csv "progression ~ bmi + bp" --kind diagnostics -o checks.pdf
    """
    deferred.image_format(output)
    asked.fit().write_plot(output, predictors=predictors or None, **figure)
    out.say(f"Wrote {output}.")
