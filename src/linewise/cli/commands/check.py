"""``linewise check``."""

from typing import Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Json, with_options
from linewise.cli.printing import print_document, print_json
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS


@with_options(FIT_OPTIONS, READ_OPTIONS)
def command(
    file: File,
    formula: Formula,
    options: dict[str, Any],
    as_json: Json = False,
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 if there is a problem.")] = False,
    tests: Annotated[bool, typer.Option("--tests", help="Add the classical tests, such as Durbin-Watson.")] = False,
    sensitivity: Annotated[
        bool, typer.Option("--sensitivity", help="Add each coefficient under other errors and fits.")
    ] = False,
) -> None:
    """Say whether a regression can be trusted, and what to do if not.

    \b
    Examples:
      linewise check examples/diabetes.csv "progression ~ bmi"
      linewise check sales.csv "sales ~ price" --order week --tests --sensitivity
      linewise check batch.csv "yield ~ temperature" --strict --json
    """
    from linewise.documents.sections.printout import notes

    model = lw.fit(formula, file, **options)
    checks = model.check()
    if as_json:
        content: dict[str, Any] = {
            "checks": checks.records("shell"),
            "notices": [notice.spell("shell") for notice in model.notices],
        }
        content |= {"tests": checks.tests_records()} if tests else {}
        content |= {"sensitivity": checks.sensitivity.to_dict()} if sensitivity else {}
        print_json(content)
    else:
        document = checks.document("shell")
        document += checks.tests_document("shell") if tests else ()
        document += checks.sensitivity.document("shell") if sensitivity else ()
        print_document(document + notes(model.notices, "shell"))
    if strict and checks.problems:
        raise typer.Exit(1)
