"""The commands that write a document or a figure: ``report`` and ``plot``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

import linewise as lw
from linewise.api.keywords import PlotKind
from linewise.cli.options import File, Formula, Per, Teach, command, steps
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS
from linewise.documents.writers.formats import path_format

if TYPE_CHECKING:
    from linewise.cli.printing import Printer


@command(FIT_OPTIONS, READ_OPTIONS, json=False)
def report(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="A .html, .docx, .md or .tex file.")],
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="The report's title.")] = None,
    per: Per = None,
    teach: Teach = False,
) -> None:
    """Write the whole analysis as a document.

    \b
    Examples:
      linewise report examples/diabetes.csv "progression ~ bmi + bp" -o report.html
      linewise report examples/diabetes.csv "progression ~ bmi" --teach -o lesson.docx
    """
    path_format(output)
    asked, model = steps(per), lw.fit(formula, file, **options)
    _, *figures = model.report(output, teach=teach, per=asked, title=title, dialect="shell")
    beside = f", with its figures in {figures[0].parent}" if figures else ""
    out.say(f"Wrote {output}{beside}.")
    out.verdict(model)


@command(FIT_OPTIONS, READ_OPTIONS, json=False)
def plot(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="OUT", help="A .png, .svg or .pdf file.")],
    kind: Annotated[
        str, typer.Option("--kind", metavar="KIND", help="fit, diagnostics, residuals, coefficients or null.")
    ] = "fit",
    lowess: Annotated[bool, typer.Option("--lowess", help="Add a smooth curve to the fit.")] = False,
    predictors: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Draw the fit along this one only. Can be repeated.")
    ] = None,
    per: Per = None,
    size: Annotated[tuple[float, float] | None, typer.Option(metavar="WIDTH HEIGHT", help="In inches.")] = None,
    font: Annotated[str | None, typer.Option(metavar="FAMILY", help="An installed font.")] = None,
    font_size: Annotated[float | None, typer.Option(metavar="POINTS", help="9 by default.")] = None,
    dpi: Annotated[int, typer.Option(metavar="N", help="Dots per inch.")] = 300,
) -> None:
    """Draw a regression, or its diagnostics.

    \b
    Examples:
      linewise plot examples/diabetes.csv "progression ~ bmi" --lowess -o fit.png
      linewise plot examples/diabetes.csv "progression ~ bmi + bp" --kind diagnostics -o checks.pdf
    """
    asked, model = steps(per), lw.fit(formula, file, **options)
    model.write_plot(
        output,
        cast(PlotKind, kind),
        dpi=dpi,
        lowess=lowess,
        predictors=predictors,
        per=asked,
        size=size,
        font=font,
        font_size=font_size,
    )
    out.say(f"Wrote {output}.")
