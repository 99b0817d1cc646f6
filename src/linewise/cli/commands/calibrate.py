"""``linewise calibrate``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Json, with_options
from linewise.cli.printing import frame_table, print_document, print_json
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formula: Formula,
    options: dict[str, Any],
    as_json: Json = False,
    y: Annotated[
        list[float] | None, typer.Option("--y", metavar="VALUE", help="A reading to convert. Can be repeated.")
    ] = None,
    replicates: Annotated[int, typer.Option(metavar="N", help="How many readings each value is the mean of.")] = 1,
    weight: Annotated[
        float | None, typer.Option(metavar="W", help="The readings' weight, if a column weights the fit.")
    ] = None,
) -> None:
    """Fit a standard curve, check it, and read unknowns from it.

    \b
    Examples:
      linewise calibrate standards.csv "signal ~ conc" --weights 1/x^2 --y 0.42 --y 1.3
    """
    from linewise.core.document import Paragraph
    from linewise.core.tables import records
    from linewise.documents.sections.results import lack_of_fit_sentence
    from linewise.documents.sections.tables import plain_grid

    model = lw.fit(formula, file, **options)
    standards, misfit = frame_table(model.recovery()), model.lack_of_fit()
    unknowns = frame_table(model.inverse(y or [], replicates=replicates, weight=weight))
    if as_json:
        found = {
            "recovery": records(standards),
            "lack_of_fit": misfit and misfit._asdict(),
            "inverse": records(unknowns),
        }
        print_json({**model.to_dict("shell"), **found})
        return
    print_document(
        (
            *model.document("shell"),
            plain_grid(standards, "The standards, read back from the curve; recovery in percent"),
            Paragraph(lack_of_fit_sentence(misfit)),
            *([plain_grid(unknowns, "The readings, converted")] if y else []),
        )
    )
