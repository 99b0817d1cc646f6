"""The figures of a model, by name. Each is loaded when it is first asked for."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import Any, NamedTuple

from linewise.core.errors import OptionError
from linewise.core.options import choice
from linewise.core.words import listed
from linewise.estimators.fit import Fit
from linewise.plots.panels import Sheet
from linewise.plots.subject import Subject


class FigureKind(NamedTuple):
    """A kind of figure.

    Attributes
    ----------
    function : what makes its sheet from a ``Subject`` and the ``options``, as ``module:name`` within ``plots``
    suits : whether to offer it for a fit. Asked of another, the function says why it cannot be drawn
    """

    title: str
    function: str
    options: tuple[str, ...] = ()
    suits: Callable[[Fit], bool] = lambda fit: True


def _having(feature: str) -> Callable[[Fit], bool]:
    return lambda fit: feature in fit.features


# In the order that they are offered. Shrunken coefficients are read from their path, so that leads.
OF_THE_FIT = {
    "path": FigureKind("The path of the penalty", "kinds.shrinkage:path_sheet", suits=_having("shrinkage")),
    "fit": FigureKind(
        "The data and the fit", "fitted:fit_sheet", ("predictors", "lowess", "band", "limits", "equation")
    ),
    "coefficients": FigureKind("The estimates", "coefficients:coefficients_sheet", ("per", "numbers")),
    "null": FigureKind("Against no relation", "null:null_sheet", suits=lambda fit: fit.has_errors),
    "groups": FigureKind("Each group's line", "kinds.mixed:lines_sheet", ("predictors",), _having("mixed")),
    "group_effects": FigureKind("The groups' effects", "kinds.mixed:effects_sheet", suits=_having("mixed")),
    "quantiles": FigureKind(
        "Several quantiles",
        "kinds.quantiles:sweep_sheet",
        ("predictors", "per"),
        suits=lambda fit: fit.estimator.sweep(fit) is not None,
    ),
}
OF_THE_RESIDUALS = {
    "diagnostics": FigureKind("Diagnostics", "diagnostics:diagnostics_sheet"),
    "residuals": FigureKind("Distribution and order", "diagnostics:residuals_sheet"),
}
KINDS = OF_THE_FIT | OF_THE_RESIDUALS


def sheet_of(subject: Subject, kind: str, **options: Any) -> Sheet:
    """The panels of one kind of figure. An option of None is not given."""
    kind = choice("kind", kind, KINDS)
    taken = KINDS[kind].options
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        # To turn off what a figure does not have asks nothing of it.
        if name not in taken and value is not False:
            owners = listed((other for other in KINDS if name in KINDS[other].options), "or")
            raise OptionError(f"{name} belongs to the figure of kind {owners}, not {kind}. Leave it out.")
    make: Callable[..., Sheet] = resolve_name(f"linewise.plots.{KINDS[kind].function}")
    return make(subject, **{name: value for name, value in given.items() if name in taken})
