"""The methods of ``Model`` that do more than one call to a layer below: they sort arguments, or refuse."""

from collections.abc import Mapping
from typing import Any

from linewise.api import deferred
from linewise.core.advice import Change, Dialect
from linewise.core.errors import LinewiseError, OptionError
from linewise.core.tables import Flavour, Table, records
from linewise.estimators.fit import Fit
from linewise.inference.result import Result


def refitted(result: Result, change: object, formula: str | None, options: Mapping[str, Any]) -> Result:
    """The same data under a remedy or another formula, and then these keywords."""
    if isinstance(change, str) and formula is None:
        change, formula = None, change
    if not isinstance(change, Change | None):
        raise OptionError(f"refit takes one formula or one remedy, and then keywords of fit; got {change!r}.")
    changes = {**(change.options if change else {}), **options}
    if formula is not None:
        changes["formula"] = formula
    return result.refit(Change("", changes), result.fit.asked)


def plain_values(result: Result, dialect: Dialect) -> dict[str, Any]:
    """The coefficients, statistics and notices, and any imputations."""
    values = {
        "coefficients": records(result.shown_coefficients),
        "stats": dict(vars(deferred.summarise(result))),
        "notices": [notice.spell(dialect) for notice in result.notices],
    }
    return values if result.is_observed else values | {"imputation": deferred.Imputation(result, Flavour()).to_dict()}


def group_effects(fit: Fit) -> Table:
    """Each group's own effect."""
    if (table := fit.estimator.group_effects(fit)) is None:
        raise LinewiseError("This model has no effects of groups. Name the groups after a |, as in y ~ x | firm.")
    return table


def required_ratios(result: Result) -> Table:
    """The odds ratios or rate ratios."""
    if (table := deferred.ratios(result)) is None:
        raise LinewiseError(
            "Ratios need a logit or a log link, which this model lacks. Look at the coefficients instead."
        )
    return table


def fitted_series(fit: Fit, flavour: Flavour[Any]) -> Any:
    """Each fitted row's fitted value."""
    table = deferred.per_row(fit, lambda view: {"fitted": view.fitted}, "The fitted values")
    return flavour.frame(table, table["row"])["fitted"]


def residual_series(fit: Fit, flavour: Flavour[Any]) -> Any:
    """Each fitted row's residual."""
    table = deferred.per_row(fit, lambda view: {"residual": view.residuals}, "The residuals")
    return flavour.frame(table, table["row"])["residual"]
