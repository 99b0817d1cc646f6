"""The commands that fit a model and judge it: ``fit``, ``check``, ``explain`` and ``compare``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import linewise as lw
from linewise.cli.options import File, Formula, Per, Teach, command, steps
from linewise.core.errors import OptionError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS
from linewise.documents.writers.text import to_text

if TYPE_CHECKING:
    from linewise.cli.printing import Printer


@command(FIT_OPTIONS, READ_OPTIONS)
def fit(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
    no_checks: Annotated[bool, typer.Option("--no-checks", help="Fit only, without the verdicts.")] = False,
    explain: Annotated[bool, typer.Option("--explain", help="Add the result in sentences.")] = False,
    teach: Annotated[bool, typer.Option("--teach", help="Add the working, step by step.")] = False,
    save: Annotated[Path | None, typer.Option(metavar="MODEL.json", help="Save the model for predict.")] = None,
    by: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN", help="Fit a model per group, with no checks.")
    ] = None,
) -> None:
    """Fit a regression, and say whether it can be trusted.

    \b
    Examples:
      linewise fit examples/diabetes.csv "progression ~ bmi"
      linewise fit sales.xlsx "log(sales) ~ price * region" --se hc3
      linewise fit trial.csv "'weight gain' ~ factor(dose)" --json
    """
    if by:
        if save or explain or teach:
            raise OptionError(
                "--save, --explain and --teach are for one model. Choose its group with --where, not --by."
            )
        groups = lw.fit_by(formula, file, by, **options)
        out.result(lambda: groups.to_dict("shell"), lambda: groups.document("shell"))
        return
    model = lw.fit(formula, file, **options)
    checks = None if no_checks else model.check()
    sentences = model.explain(teach=teach).document("shell") if explain or teach else ()
    if save is not None:
        model.save(save)
    if out.as_json:
        explanation = {"explanation": to_text(sentences)} if sentences else {}
        out.json({**model.to_dict("shell"), "checks": [] if checks is None else checks.records("shell"), **explanation})
    else:
        out.document(model.document("shell") + sentences + (() if checks is None else checks.summary("shell")))


@command(FIT_OPTIONS, READ_OPTIONS)
def check(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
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
    model = lw.fit(formula, file, **options)
    checks = model.check()
    if out.as_json:
        content: dict[str, Any] = {"checks": checks.records("shell"), "notices": []}
        if tests:
            content["tests"] = checks.tests_records()
        if sensitivity:
            content["sensitivity"] = checks.sensitivity.to_dict()
        out.json(content, model.notices)
    else:
        document = checks.document("shell")
        if tests:
            document += checks.tests_document("shell")
        if sensitivity:
            document += checks.sensitivity.document("shell")
        out.document(document, model.notices)
    if strict and checks.problems:
        raise typer.Exit(1)


@command(FIT_OPTIONS, READ_OPTIONS, json=False)
def explain(
    out: "Printer", file: File, formula: Formula, options: dict[str, Any], per: Per = None, teach: Teach = False
) -> None:
    """Say in sentences what a regression shows.

    \b
    Examples:
      linewise explain examples/diabetes.csv "progression ~ bmi + bp" --per bmi=5 --units bp=mmHg
      linewise explain examples/diabetes.csv "progression ~ bmi" --teach
    """
    asked, model = steps(per), lw.fit(formula, file, **options)
    document = model.explain(per=asked, teach=teach).document("shell")
    said = to_text(document, wrap=False)
    out.document(document, [notice for notice in model.notices if notice.text not in said])


@command(FIT_OPTIONS, READ_OPTIONS)
def compare(
    out: "Printer",
    file: File,
    formulas: Annotated[list[str], typer.Argument(metavar="FORMULA FORMULA...", help="The models, each in quotes.")],
    options: dict[str, Any],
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
    if len(formulas) < 2:
        raise OptionError('compare needs at least two formulas, each in quotes: "y ~ x" "y ~ x + z".')
    # Refitting reads the same source, which standard input could not give twice.
    first = lw.fit(formulas[0], file, **options)
    models = [first, *(first.refit(formula) for formula in formulas[1:])]
    comparison = lw.compare(*models)
    notices = list({str(notice): notice for model in models for notice in model.notices}.values())
    if output is not None:
        comparison.write_table(output)
    if out.as_json:
        out.json(comparison.to_dict("shell"), notices)
        return
    out.document(comparison.document("shell"), notices)
    if output is not None:
        out.say(f"Wrote the table to {output}.")
