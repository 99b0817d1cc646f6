"""``linewise report``."""

from pathlib import Path
from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.commands.explain import Per, Teach, steps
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
    from linewise.documents.sections.findings import overall
    from linewise.documents.writers.formats import path_format

    path_format(output)
    asked, model = steps(per), lw.fit(formula, file, **options)
    _, *figures = model.report(output, teach=teach, per=asked, title=title, dialect="shell")
    beside = f", with its figures in {figures[0].parent}" if figures else ""
    print_document((Paragraph(f"Wrote {output}{beside}."), Paragraph(overall(model.check().findings))))
