"""The commands that fit a model and judge it: ``fit``, ``check``, ``explain`` and ``compare``."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import linewise as lw
from linewise.api import deferred
from linewise.api.keywords import Steps
from linewise.cli.options import (
    Options,
    command,
    estimates_options,
    file_argument,
    model_command,
    per_option,
    table_keywords,
    teach_option,
)
from linewise.core.errors import OptionError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS
from linewise.documents.writers.text import to_text

if TYPE_CHECKING:
    from linewise.cli.printing import Printer


@model_command()
@click.option("--no-checks", is_flag=True, help="Fit only, without the verdicts.")
@click.option("--explain", is_flag=True, help="Add the result in sentences.")
@teach_option
@click.option("--save", metavar="MODEL.json", type=Path, help="Save the model for predict.")
@click.option("--group-effects", is_flag=True, help="Show each group's effect, and save those too.")
@click.option("--first-stage", is_flag=True, help="Show the first stage, and the tests of the instruments.")
@click.option("--by", metavar="COLUMN", multiple=True, help="Fit a model per group, with no checks.")
def fit(
    out: "Printer",
    file: str,
    formula: str,
    options: Options,
    no_checks: bool,
    explain: bool,
    teach: bool,
    save: Path | None,
    group_effects: bool,
    first_stage: bool,
    by: tuple[str, ...],
) -> None:
    """Fit a regression, and say whether it can be trusted.

    \b
    Examples:
      linewise fit examples/diabetes.csv "progression ~ bmi"
      linewise fit sales.xlsx "log(sales) ~ price * region" --se hc3
      linewise fit trial.csv "'weight gain' ~ factor(dose)" --json
    """
    if by:
        if save or explain or teach or group_effects or first_stage:
            raise OptionError(
                "--save, --explain, --teach, --group-effects and --first-stage are for one model. Choose its group "
                "with --where, not --by."
            )
        groups = lw.fit_by(formula, file, by, **options)
        out.result(lambda: groups.to_dict("shell"), lambda: groups.document("shell"))
        return
    model = lw.fit(formula, file, **options)
    checks = None if no_checks else model.check()
    sentences = model.explain(teach=teach).document("shell") if explain or teach else ()
    effects = model.group_effects if group_effects else None
    if save is not None:
        model.save(save, group_effects=group_effects)
    if out.as_json:
        more: dict[str, Any] = {"explanation": to_text(sentences)} if sentences else {}
        more |= {} if effects is None else {"group_effects": effects.to_dicts()}
        more |= {"first_stage": model.first_stage.to_dict()} if first_stage else {}
        out.json({**model.to_dict("shell"), "checks": [] if checks is None else checks.records("shell"), **more})
    else:
        sentences += () if effects is None else deferred.group_effects_document(effects.to_dict(as_series=False))
        sentences += model.first_stage.document("shell") if first_stage else ()
        out.document(model.document("shell") + sentences + (() if checks is None else checks.summary("shell")))


@model_command()
@click.option("--strict", is_flag=True, help="Exit with 1 if there is a problem.")
@click.option("--tests", is_flag=True, help="Add the classical tests, such as Durbin-Watson.")
@click.option("--sensitivity", is_flag=True, help="Add each coefficient under other errors and fits.")
def check(
    out: "Printer", file: str, formula: str, options: Options, strict: bool, tests: bool, sensitivity: bool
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
        sys.exit(1)


@model_command(json=False)
@per_option
@teach_option
def explain(out: "Printer", file: str, formula: str, options: Options, per: Steps, teach: bool) -> None:
    """Say in sentences what a regression shows.

    \b
    Examples:
      linewise explain examples/diabetes.csv "progression ~ bmi + bp" --per bmi=5 --units bp=mmHg
      linewise explain examples/diabetes.csv "progression ~ bmi" --teach
    """
    model = lw.fit(formula, file, **options)
    document = model.explain(per=per, teach=teach).document("shell")
    said = to_text(document, wrap=False)
    out.document(document, [notice for notice in model.notices if notice.text not in said])


@command(FIT_OPTIONS, READ_OPTIONS)
@file_argument
@click.argument("formulas", metavar="FORMULA FORMULA...", nargs=-1, required=True, help="The models, each in quotes.")
@estimates_options
def compare(
    out: "Printer",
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
    # Refitting reads the same source, which standard input could not give twice.
    first = lw.fit(formulas[0], file, **options)
    models = [first, *(first.refit(formula) for formula in formulas[1:])]
    comparison = lw.compare(*models)
    notices = list({str(notice): notice for model in models for notice in model.notices}.values())
    keywords = table_keywords(shown)
    if format is not None or (keywords and output is None):
        out.paper_table(comparison.table, comparison.write_table, format, output, keywords, notices)
        return
    if output is not None:
        comparison.write_table(output, **keywords)
    if out.as_json:
        out.json(comparison.to_dict("shell"), notices)
        return
    out.document(comparison.document("shell"), notices)
    if output is not None:
        out.say(f"Wrote the table to {output}.")
