"""The figures of a model, by name."""

from typing import Any

from linewise.core.errors import OptionError
from linewise.core.options import choice
from linewise.core.words import listed
from linewise.plots.coefficients import coefficients_sheet
from linewise.plots.diagnostics import diagnostics_sheet, residuals_sheet
from linewise.plots.fitted import fit_sheet
from linewise.plots.null import null_sheet
from linewise.plots.panels import Sheet
from linewise.plots.subject import Subject
from linewise.plots.sweep import sweep_sheet

KINDS = ("fit", "diagnostics", "residuals", "coefficients", "null", "quantiles")


def sheet_of(subject: Subject, kind: str, lowess: bool = False, predictors: Any = None, per: Any = None) -> Sheet:
    """The panels of one kind of figure."""
    kind = choice("kind", kind, KINDS)
    for name, value, owners in (
        ("lowess", lowess, ("fit",)),
        ("predictors", predictors, ("fit", "quantiles")),
        ("per", per, ("coefficients", "quantiles")),
    ):
        if value is not None and value is not False and kind not in owners:
            raise OptionError(f"{name} belongs to the figure of kind {listed(owners, 'or')}, not {kind}. Leave it out.")
    if kind == "fit":
        return fit_sheet(subject, lowess, predictors)
    if kind == "coefficients":
        return coefficients_sheet(subject, per)
    if kind == "quantiles":
        return sweep_sheet(subject, predictors, per)
    return {"diagnostics": diagnostics_sheet, "residuals": residuals_sheet, "null": null_sheet}[kind](subject)
