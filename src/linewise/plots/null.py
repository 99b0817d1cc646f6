"""The model with no predictors beside the fitted one, each with the residuals that it leaves."""

from dataclasses import replace
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from linewise.core.arrays import Floats
from linewise.core.numbers import number
from linewise.core.words import listed
from linewise.inference.textbook import null_fitted
from linewise.narrative.phrases.names import Named
from linewise.plots.fit_panel import FitPanel
from linewise.plots.fitted import fit_panels
from linewise.plots.marks import points
from linewise.plots.panels import Panel, Sheet
from linewise.plots.style import BLUE, FAINT, set_title
from linewise.plots.subject import Subject

_MOST_SEGMENTS = 1000


def null_sheet(subject: Subject) -> Sheet:
    """Against the one predictor, or where there are several, against the fitted value."""
    fit, view = subject.result.fit, subject.shown.view
    frame = fit_panels(subject, most=1)[0][0]
    # These points are the data themselves, whatever a panel of the fit would adjust.
    frame = replace(frame, cut=replace(frame.cut, adjusted=False))
    x, null = frame.cut.x, null_fitted(fit, view)
    # With an offset or with groups' effects, the null model's values differ from row to row and lie on no line.
    scattered = bool(fit.design.formula.offsets) or bool(fit.groupings)
    if len(subject.quantities) > 1 or frame.cut.binned or frame.levels or scattered:
        frame = replace(frame, across=Named("Fitted value"), levels=(), log_x=frame.log_y)
        x = frame.shown(view.fitted)
    titles = ["Null model", "Fit"]
    if fit.deviance is not None:
        titles = [
            f"Null model: deviance {number(fit.deviance.null, 5)}",
            f"Fit: deviance {number(fit.deviance.residual, 5)}",
        ]
    elif squares := fit.sums_of_squares:
        titles = [f"Null model: SSTO = {number(squares.total)}", f"Fit: SSE = {number(squares.residual)}"]
    panels = [
        Panel(
            partial(_draw, subject, frame, x, fitted, scattered, title),
            f"{frame.up} against {frame.across.title}. {title}.",
        )
        for fitted, title in zip((null, view.fitted), titles, strict=True)
    ]
    caption = (
        "The null model, which uses no predictor, and the fitted model. A row's distance from the line is its residual."
    )
    if scattered:
        parts = {"the groups' effects": fit.groupings, "the offset": fit.design.formula.offsets}
        kept = listed(name for name, part in parts.items() if part)
        caption = (
            f"The null model, which keeps {kept} and no other term, and the fitted model. "
            "A row's distance from the small dot above or below it is its residual."
        )
    return Sheet(panels, " ".join([caption, *subject.size_notes]))


def _draw(subject: Subject, frame: FitPanel, x: Floats, fitted: Floats, scattered: bool, title: str, ax: Axes) -> None:
    fit, view = subject.result.fit, subject.shown.view
    y, fitted, order = frame.shown(view.rows.block.y), frame.shown(fitted), np.argsort(x)
    frame.scale(ax)
    if len(x) <= _MOST_SEGMENTS:
        ax.vlines(x, fitted, y, color=FAINT, linewidth=0.5, zorder=1)
    points(ax, x, y, subject.shown.random, rows=subject.shown.numbers)
    order = order[np.unique(np.linspace(0, len(x) - 1, _MOST_SEGMENTS).astype(np.intp))]
    ax.plot(x[order], fitted[order], "." if scattered else "-", color=BLUE, linewidth=1.8, markersize=2, zorder=3)
    # Both panels get the same scale, so that their residuals can be compared.
    ax.update_datalim([(x[0], value) for value in frame.shown(np.array([view.fitted.min(), view.fitted.max()]))])
    ax.autoscale_view()
    frame.frame(ax)
    if scattered and fit.outcome == "count":
        ax.set_ylabel(subject.outcome.named.title)
    set_title(ax, title)
