"""The commands that test and compare a model's terms: ``anova``, ``test``, ``means``, ``slopes`` and ``effects``."""

from contextlib import suppress
from typing import TYPE_CHECKING

import click

import linewise as lw
from linewise.api.keywords import Adjustment, AnovaType
from linewise.cli.options import (
    Options,
    model_command,
)
from linewise.core.errors import LinewiseError

if TYPE_CHECKING:
    from linewise.cli.printing import Printer


@model_command()
@click.option("--type", "kind", metavar="TYPE", default="2", help="1, 2, 3, or model for the textbook table.")
def anova(out: "Printer", file: str, formula: str, options: Options, kind: AnovaType) -> None:
    """Test each term, and show how much the terms overlap.

    \b
    Examples:
      linewise anova examples/diabetes.csv "progression ~ bmi + bp + factor(sex)"
      linewise anova examples/diabetes.csv "progression ~ bmi" --type model
    """
    model = lw.fit(formula, file, **options)
    out.tables(
        model,
        anova=("Analysis of variance", model.anova(kind)),
        vif=("Variance inflation", model.vif()),
    )


@model_command()
@click.argument("constraints", metavar="CONSTRAINTS", help='Such as "a = b, c = 0".')
def test(out: "Printer", file: str, formula: str, options: Options, constraints: str) -> None:
    """Test linear constraints on the coefficients.

    \b
    Examples:
      linewise test examples/diabetes.csv "progression ~ bmi + bp" "bmi = 10"
    """
    model = lw.fit(formula, file, **options)
    tested = model.test(constraints)
    out.result(tested.to_dict, lambda: tested.document("shell"), model.notices)


@model_command()
@click.argument("factor", metavar="FACTOR", help="The factor whose levels to compare.")
@click.option("--by", metavar="FACTOR", multiple=True, help="Compare within this factor's levels.")
@click.option("--adjust", metavar="METHOD", default="tukey", help="tukey, holm or none.")
def means(
    out: "Printer", file: str, formula: str, options: Options, factor: str, by: tuple[str, ...], adjust: Adjustment
) -> None:
    """Give a factor's adjusted means, and their pairwise differences.

    \b
    Examples:
      linewise means examples/diabetes.csv "progression ~ bmi + factor(sex)" sex
    """
    model = lw.fit(formula, file, **options)
    scale = "" if model.stats.deviance is None else " of log odds or log rates"
    held = "numeric columns at their means, other factors' levels counted equally"
    out.tables(
        model,
        means=(f"Adjusted means: {held}", model.means(factor, by or None)),
        pairwise=(f"Differences{scale} (adjustment: {adjust})", model.pairwise(factor, by or None, adjust)),
    )


@model_command()
@click.argument("predictor", metavar="PREDICTOR", help="A numeric predictor.")
@click.option("--by", metavar="FACTOR", multiple=True, help="The groups; by default its interactions.")
def slopes(out: "Printer", file: str, formula: str, options: Options, predictor: str, by: tuple[str, ...]) -> None:
    """Give a predictor's slope within each group.

    \b
    Examples:
      linewise slopes examples/diabetes.csv "progression ~ bmi * factor(sex)" bmi
    """
    model = lw.fit(formula, file, **options)
    caption = f"Slope of {predictor}, with numeric columns at their means"
    out.tables(model, slopes=(caption, model.slopes(predictor, by or None)))


@model_command()
def effects(out: "Printer", file: str, formula: str, options: Options) -> None:
    """Put the coefficients on a common scale.

    \b
    Examples:
      linewise effects examples/diabetes.csv "progression ~ bmi + bp"
    """
    model = lw.fit(formula, file, **options)
    tables = {"standardized": ("Per standard deviation of each column", model.standardized())}
    # Each kind of model refuses the scales that it does not have.
    with suppress(LinewiseError):
        tables["ratios"] = ("Odds ratios or rate ratios", model.ratios())
    with suppress(LinewiseError):
        tables["partial_correlations"] = ("Partial correlations", model.partial_correlations())
    out.tables(model, **tables)
