"""``linewise plot``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.commands.explain import Per, steps
from linewise.cli.options import File, Formula, with_options
from linewise.cli.printing import print_document
from linewise.core.document import Paragraph
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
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
    from linewise.api.model import input_paths
    from linewise.plots.panels import image_format, write_figure

    image_format(output)
    asked, model = steps(per), lw.fit(formula, file, **options)
    figure = model.plot(
        kind, lowess=lowess, predictors=predictors, per=asked, size=size, font=font, font_size=font_size
    )
    write_figure(figure, output, input_paths(model), dpi)
    print_document((Paragraph(f"Wrote {output}."),))
