"""The figures of a model, by name."""

from collections.abc import Callable
from typing import Any

from linewise.core.errors import OptionError
from linewise.core.options import choice
from linewise.core.words import listed
from linewise.plots.coefficients import coefficients_sheet
from linewise.plots.diagnostics import diagnostics_sheet, residuals_sheet
from linewise.plots.fitted import fit_sheet
from linewise.plots.mixed import effects_sheet, lines_sheet
from linewise.plots.null import null_sheet
from linewise.plots.panels import Sheet
from linewise.plots.quantiles import sweep_sheet
from linewise.plots.shrinkage import path_sheet
from linewise.plots.subject import Subject

# What makes each kind, and the options that it takes.
KINDS: dict[str, tuple[Callable[..., Sheet], tuple[str, ...]]] = {
    "fit": (fit_sheet, ("predictors", "lowess", "band", "limits", "equation")),
    "diagnostics": (diagnostics_sheet, ()),
    "residuals": (residuals_sheet, ()),
    "coefficients": (coefficients_sheet, ("per", "numbers")),
    "null": (null_sheet, ()),
    "groups": (lines_sheet, ("predictors",)),
    "group_effects": (effects_sheet, ()),
    "path": (path_sheet, ()),
    "quantiles": (sweep_sheet, ("predictors", "per")),
}


def sheet_of(subject: Subject, kind: str, **options: Any) -> Sheet:
    """The panels of one kind of figure. An option of None is not given."""
    kind = choice("kind", kind, KINDS)
    make, own = KINDS[kind]
    given = {name: value for name, value in options.items() if value is not None}
    for name, value in given.items():
        # To turn off what a figure does not have asks nothing of it.
        if name not in own and value is not False:
            owners = listed((other for other, (_, names) in KINDS.items() if name in names), "or")
            raise OptionError(f"{name} belongs to the figure of kind {owners}, not {kind}. Leave it out.")
    return make(subject, **{name: value for name, value in given.items() if name in own})
