"""``linewise compare``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Json, with_options
from linewise.cli.printing import print_document, print_json
from linewise.core.document import Paragraph
from linewise.core.errors import OptionError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formulas: Annotated[list[str], typer.Argument(metavar="FORMULA FORMULA...", help="The models, each in quotes.")],
    options: dict[str, Any],
    as_json: Json = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", metavar="OUT", help="Write the table as .html, .docx, .md or .tex.")
    ] = None,
) -> None:
    """Put models side by side, and test those that are nested.

    \b
    Examples:
      linewise compare examples/diabetes.csv "progression ~ bmi" "progression ~ bmi + bp"
      linewise compare examples/diabetes.csv "progression ~ bmi" "progression ~ bmi + bp" -o models.docx
    """
    from linewise.documents.sections.printout import notes

    if len(formulas) < 2:
        raise OptionError('compare needs at least two formulas, each in quotes: "y ~ x" "y ~ x + z".')
    # Refitting reads the same source, which standard input could not give twice.
    first = lw.fit(formulas[0], file, **options)
    models = [first, *(first.refit(formula=formula) for formula in formulas[1:])]
    comparison = lw.compare(*models)
    notices = list({notice.spell("shell"): notice for model in models for notice in model.notices}.values())
    if output is not None:
        comparison.write_table(output)
    if as_json:
        print_json({**comparison.to_dict(), "notices": [n.spell("shell") for n in (*comparison.notices, *notices)]})
    else:
        written = (Paragraph(f"Wrote the table to {output}."),) if output else ()
        print_document(
            comparison.document("shell")
            + notes(
                notices,
                "shell",
            )
            + written
        )
