"""The figures of a model, by name."""

from typing import Any

from linewise.core.errors import OptionError
from linewise.core.options import choice
from linewise.plots.coefficients import coefficients_sheet
from linewise.plots.diagnostics import diagnostics_sheet, residuals_sheet
from linewise.plots.fitted import fit_sheet
from linewise.plots.null import null_sheet
from linewise.plots.panels import Sheet
from linewise.plots.subject import Subject

KINDS = ("fit", "diagnostics", "residuals", "coefficients", "null")


def sheet_of(subject: Subject, kind: str, lowess: bool = False, predictors: Any = None, per: Any = None) -> Sheet:
    """The panels of one kind of figure."""
    kind = choice("kind", kind, KINDS)
    for name, value, owner in (
        ("lowess", lowess, "fit"),
        ("predictors", predictors, "fit"),
        ("per", per, "coefficients"),
    ):
        if value is not None and value is not False and kind != owner:
            raise OptionError(f"{name} belongs to the figure of kind {owner}, not {kind}. Leave it out.")
    if kind == "fit":
        return fit_sheet(subject, lowess, predictors)
    if kind == "coefficients":
        return coefficients_sheet(subject, per)
    return {"diagnostics": diagnostics_sheet, "residuals": residuals_sheet, "null": null_sheet}[kind](subject)
