"""The commands that fit a model and judge it: ``fit``, ``check`` and ``explain``."""

import sys
from pathlib import Path
from typing import Any

import click

import linewise as lw
from linewise.api.keywords import Steps
from linewise.cli import deferred
from linewise.cli.options import ModelRequest, model_command, per_option, teach_option
from linewise.cli.printing import Printer
from linewise.core.document import Document
from linewise.core.errors import OptionError
from linewise.documents.writers.text import to_text


@model_command()
@click.option("--no-checks", is_flag=True, help="Fit only, without the verdicts.")
@click.option("--explain", is_flag=True, help="Add the result in sentences.")
@teach_option
@click.option("--save", metavar="MODEL.json", type=Path, help="Save the model for predict.")
@click.option("--group-effects", is_flag=True, help="Show each group's effect, and save those too.")
@click.option("--first-stage", is_flag=True, help="Show the first stage, and the tests of the instruments.")
@click.option("--by", metavar="COLUMN", multiple=True, help="Fit a model per group, with no checks.")
def fit(
    out: Printer,
    asked: ModelRequest,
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
        out.result(lw.fit_by(asked.formula, asked.file, by, **asked.options))
        return
    model = asked.fit()
    checks = None if no_checks else model.check()
    added: Document = ()
    values: dict[str, Any] = {}
    if explain or teach:
        added = model.explain(teach=teach).document("shell")
        values["explanation"] = to_text(added)
    if group_effects:
        effects = model.group_effects
        added += deferred.group_effects_document(effects.to_dict(as_series=False))
        values["group_effects"] = effects.to_dicts() if out.as_json else None
    if first_stage:
        added += model.first_stage.document("shell")
        values["first_stage"] = model.first_stage.to_dict()
    if save is not None:
        model.save(save, group_effects=group_effects)
    if out.as_json:
        out.json({**model.to_dict("shell"), "checks": [] if checks is None else checks.records("shell"), **values})
    else:
        out.document(model.document("shell") + added + (() if checks is None else checks.summary("shell")))


@model_command()
@click.option("--strict", is_flag=True, help="Exit with 1 if there is a problem.")
@click.option("--tests", is_flag=True, help="Add the classical tests, such as Durbin-Watson.")
@click.option("--sensitivity", is_flag=True, help="Add each coefficient under other errors and fits.")
def check(out: Printer, asked: ModelRequest, strict: bool, tests: bool, sensitivity: bool) -> None:
    """Say whether a regression can be trusted, and what to do if not.

    \b
    Examples:
      linewise check examples/diabetes.csv "progression ~ bmi"
      linewise check sales.csv "sales ~ price" --order week --tests --sensitivity
      linewise check batch.csv "yield ~ temperature" --strict --json
    """
    model = asked.fit()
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
def explain(out: Printer, asked: ModelRequest, per: Steps, teach: bool) -> None:
    """Say in sentences what a regression shows.

    \b
    Examples:
      linewise explain examples/diabetes.csv "progression ~ bmi + bp" --per bmi=5 --units bp=mmHg
      linewise explain examples/diabetes.csv "progression ~ bmi" --teach
    """
    model = asked.fit()
    document = model.explain(per=per, teach=teach).document("shell")
    said = to_text(document, wrap=False)
    out.document(document, [notice for notice in model.notices if notice.text not in said])
