"""The commands that test and compare a model's terms: ``anova``, ``test``, ``means``, ``slopes`` and ``effects``."""

from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer

import linewise as lw
from linewise.api.keywords import Adjustment, AnovaType
from linewise.cli.options import File, Formula, command
from linewise.core.errors import LinewiseError
from linewise.core.read_options import READ_OPTIONS
from linewise.core.spec import FIT_OPTIONS

if TYPE_CHECKING:
    from linewise.cli.printing import Printer


@command(FIT_OPTIONS, READ_OPTIONS)
def anova(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
    kind: Annotated[
        str, typer.Option("--type", metavar="TYPE", help="1, 2, 3, or model for the textbook table.")
    ] = "2",
) -> None:
    """Test each term, and show how much the terms overlap.

    \b
    Examples:
      linewise anova examples/diabetes.csv "progression ~ bmi + bp + factor(sex)"
      linewise anova examples/diabetes.csv "progression ~ bmi" --type model
    """
    model = lw.fit(formula, file, **options)
    out.tables(
        model,
        anova=("Analysis of variance", model.anova(cast(AnovaType, kind))),
        vif=("Variance inflation", model.vif()),
    )


@command(FIT_OPTIONS, READ_OPTIONS)
def test(
    out: "Printer",
    file: File,
    formula: Formula,
    constraints: Annotated[str, typer.Argument(metavar="CONSTRAINTS", help='Such as "a = b, c = 0".')],
    options: dict[str, Any],
) -> None:
    """Test linear constraints on the coefficients.

    \b
    Examples:
      linewise test examples/diabetes.csv "progression ~ bmi + bp" "bmi = 10"
    """
    model = lw.fit(formula, file, **options)
    tested = model.test(constraints)
    out.result(tested.to_dict, lambda: tested.document("shell"), model.notices)


@command(FIT_OPTIONS, READ_OPTIONS)
def means(
    out: "Printer",
    file: File,
    formula: Formula,
    factor: Annotated[str, typer.Argument(metavar="FACTOR", help="The factor whose levels to compare.")],
    options: dict[str, Any],
    by: Annotated[list[str] | None, typer.Option(metavar="FACTOR", help="Compare within this factor's levels.")] = None,
    adjust: Annotated[str, typer.Option(metavar="METHOD", help="tukey, holm or none.")] = "tukey",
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
        means=(f"Adjusted means: {held}", model.means(factor, by)),
        pairwise=(f"Differences{scale} (adjustment: {adjust})", model.pairwise(factor, by, cast(Adjustment, adjust))),
    )


@command(FIT_OPTIONS, READ_OPTIONS)
def slopes(
    out: "Printer",
    file: File,
    formula: Formula,
    predictor: Annotated[str, typer.Argument(metavar="PREDICTOR", help="A numeric predictor.")],
    options: dict[str, Any],
    by: Annotated[
        list[str] | None, typer.Option(metavar="FACTOR", help="The groups; by default its interactions.")
    ] = None,
) -> None:
    """Give a predictor's slope within each group.

    \b
    Examples:
      linewise slopes examples/diabetes.csv "progression ~ bmi * factor(sex)" bmi
    """
    model = lw.fit(formula, file, **options)
    caption = f"Slope of {predictor}, with numeric columns at their means"
    out.tables(model, slopes=(caption, model.slopes(predictor, by)))


@command(FIT_OPTIONS, READ_OPTIONS)
def effects(
    out: "Printer",
    file: File,
    formula: Formula,
    options: dict[str, Any],
) -> None:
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
