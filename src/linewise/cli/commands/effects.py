"""The commands that test and compare a model's terms: ``anova``, ``test``, ``means``, ``slopes`` and ``effects``."""

from contextlib import suppress

import click

from linewise.api.keywords import Adjustment, AnovaType, MeansScale
from linewise.cli import deferred
from linewise.cli.options import ModelRequest, model_command
from linewise.cli.printing import Printer
from linewise.core.arguments import values_by_name
from linewise.core.errors import LinewiseError

_at_option = click.option("--at", metavar="COLUMN=VALUE", multiple=True, help="Hold a predictor here. Can be repeated.")


@model_command()
@click.option("--type", "kind", metavar="TYPE", default="2", help="1, 2, 3, or model for the textbook table.")
def anova(out: Printer, asked: ModelRequest, kind: AnovaType) -> None:
    """Test each term, and show how much the terms overlap.

    \b
    Examples:
      linewise anova examples/diabetes.csv "progression ~ bmi + bp + factor(sex)"
      linewise anova examples/diabetes.csv "progression ~ bmi" --type model
    """
    model = asked.fit()
    result = deferred.result_of(model)
    tests = deferred.anova_title(result.fit), model.anova(kind)
    out.tables(
        model, {"anova": tests, "vif": ("Variance inflation", model.vif())}, note=deferred.anova_note(result, kind)
    )


@model_command()
@click.argument("constraints", metavar="CONSTRAINTS", help='Such as "a = b, c = 0".')
def test(out: Printer, asked: ModelRequest, constraints: str) -> None:
    """Test linear constraints on the coefficients.

    \b
    Examples:
      linewise test examples/diabetes.csv "progression ~ bmi + bp" "bmi = 10"
    """
    model = asked.fit()
    out.result(model.test(constraints), model.notices)


@model_command()
@click.argument("factor", metavar="FACTOR", help="The factor whose levels to compare.")
@click.option("--by", metavar="FACTOR", multiple=True, help="Compare within this factor's levels.")
@click.option("--adjust", metavar="METHOD", help="tukey, dunnett, holm or none.")
@click.option("--against", metavar="LEVEL", help="Compare each level with this control.")
@click.option("--scale", metavar="NAME", default="model", help="response for geometric means and ratios, or link.")
@_at_option
def means(
    out: Printer,
    asked: ModelRequest,
    factor: str,
    by: tuple[str, ...],
    adjust: Adjustment | None,
    against: str | None,
    scale: MeansScale,
    at: tuple[str, ...],
) -> None:
    """Give a factor's adjusted means, and their differences.

    \b
    Examples:
      linewise means examples/diabetes.csv "progression ~ bmi + factor(sex)" sex --at bmi=25
    """
    model, held = asked.fit(), values_by_name("--at", at)
    others = f"{'other ' if held else ''}numeric columns at their means, other factors' levels counted equally"
    differences = model.pairwise(factor, by or None, adjust, against=against, at=held, scale=scale)
    fit = deferred.result_of(model).fit
    adjustment = adjust or ("tukey" if against is None else "dunnett")
    tables = {"pairwise": (deferred.comparisons_title(fit, "Comparisons", adjustment), differences)}
    if fit.has_one_level:
        found = model.means(factor, by or None, at=held, scale=scale)
        out.tables(model, {"means": (f"{deferred.means_title(fit)}: {others}", found), **tables})
    else:
        note = f"With {others}. Each group has a level of its own, so there are no adjusted means."
        out.tables(model, tables, note=note)


@model_command()
@click.argument("predictor", metavar="PREDICTOR", help="A numeric predictor.")
@click.option("--by", metavar="FACTOR", multiple=True, help="The groups; by default its interactions.")
@click.option("--compare", metavar="FACTOR", help="Also test the differences between this factor's slopes.")
@_at_option
def slopes(
    out: Printer, asked: ModelRequest, predictor: str, by: tuple[str, ...], compare: str | None, at: tuple[str, ...]
) -> None:
    """Give a predictor's slope within each group.

    \b
    Examples:
      linewise slopes examples/diabetes.csv "progression ~ bmi * factor(sex)" bmi --compare sex
    """
    model, held = asked.fit(), values_by_name("--at", at)
    caption = f"Slope of {predictor}, with {'other ' if held else ''}numeric columns at their means"
    tables = {"slopes": (caption, model.slopes(predictor, by or None, at=held))}
    if compare is not None:
        differences = model.pairwise(compare, [name for name in by if name != compare], at=held, slope=predictor)
        title = deferred.comparisons_title(deferred.result_of(model).fit, "Differences between the slopes", "tukey")
        tables["pairwise"] = (title, differences)
    out.tables(model, tables)


@model_command()
def effects(out: Printer, asked: ModelRequest) -> None:
    """Put the coefficients on a common scale.

    \b
    Examples:
      linewise effects examples/diabetes.csv "progression ~ bmi + bp"
    """
    model = asked.fit()
    tables = {"standardized": ("Per standard deviation of each column", model.standardized())}
    # Each kind of model refuses the scales that it does not have.
    with suppress(LinewiseError):
        tables["ratios"] = ("Odds ratios or rate ratios", model.ratios())
    with suppress(LinewiseError):
        tables["partial_correlations"] = ("Partial correlations", model.partial_correlations())
    out.tables(model, tables)
