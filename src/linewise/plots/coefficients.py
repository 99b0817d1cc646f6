"""The coefficients and their intervals, each for a step of its predictor that makes them comparable."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from linewise.core.words import listed
from linewise.describe.effects import Estimate, estimates_of
from linewise.describe.steps import steps_of
from linewise.describe.terms import coefficients_of
from linewise.design.plan import INTERCEPT
from linewise.estimators.links import IDENTITY
from linewise.narrative.labels import INTERACTION_NOTE, coefficient_label, estimate_name
from linewise.narrative.rounding import rounded
from linewise.plots.marks import number_ticks
from linewise.plots.panels import WIDE, Panel, Sheet
from linewise.plots.style import BLUE, INK, fitted_text, name_axes
from linewise.plots.subject import Subject

MOST_ROWS = 60


def coefficients_sheet(subject: Subject, per: Any = None) -> Sheet:
    """One line per coefficient. The intercept and a curve's columns appear only where there is nothing else."""
    result, quantities = subject.result, subject.quantities
    steps = steps_of(result, per)
    curves = [quantity for quantity in quantities.values() if quantity.shape == "curve"]
    curved = {plan.term for quantity in curves for plan in quantity.plans}
    every = coefficients_of(result)
    chosen = [coefficient for coefficient in every if coefficient.plan.term not in curved] or every
    labelled = ((*coefficient_label(subject.names, c, steps), c.value) for c in chosen[:MOST_ROWS])
    rows = [(text, value.times(multiple)) for text, multiple, value in labelled]
    rows = rows or [(INTERCEPT, estimates_of(result.coefficients)[0])]
    is_ratio, name = result.fit.link.ratio is not None and bool(every), estimate_name(result)
    if is_ratio:
        rows, across = [(text, value.ratio()) for text, value in rows], f"{name}, log scale"
    else:
        outcome = (
            "the change in " * result.fit.spec.difference + subject.names.of(result.fit.design.formula.outcome).title
        )
        across = f"Coefficient, on the scale of {outcome}" if result.fit.link is IDENTITY else "Coefficient"
    caption = f"{name if is_ratio else 'Coefficient'}s with their {subject.outcome.ci}s."
    caption += " Filled points have an interval that leaves out the dashed line of no difference."
    caption += f" {INTERACTION_NOTE}" * any(quantity.partners for quantity in quantities.values())
    if curves and len(chosen) < len(every):
        caption += f" The curve in {listed(subject.names.of(q.node).label for q in curves)} has no single coefficient."
    caption += f" The first {MOST_ROWS} of {len(chosen):,} are shown." * (len(chosen) > MOST_ROWS)
    told = (
        f"{text}: {size} ({low} to {high})" for text, value in rows for size, low, high in [rounded(value, is_ratio)]
    )
    longest = max(len(text) for text, _ in rows)
    long, height = longest > 20, 1.0 + len(rows) * (0.36 if longest > 36 else 0.26)
    draw = partial(_draw, rows, f"{across} ({subject.outcome.ci})", is_ratio)
    return Sheet([Panel(draw, f"{across}. {listed(told)}.", (WIDE[0] if long else 4.8, height))], caption)


def _draw(rows: Sequence[tuple[str, Estimate]], across: str, is_ratio: bool, ax: Axes) -> None:
    x, low, high = np.array([(value.estimate, value.ci_low, value.ci_high) for _, value in rows]).T
    places, none = np.arange(len(rows)), float(is_ratio)
    if is_ratio:
        ax.set_xscale("log")
        x, low, high = np.clip([x, low, high], 1e-30, 1e30)
    ax.axvline(none, color=INK, linewidth=0.7, linestyle=(0, (4, 3)))
    ax.hlines(places, low, high, color=BLUE, linewidth=1.6)
    clear = (low > none) | (high < none)
    for own, face in ((clear, BLUE), (~clear, "white")):
        ax.plot(x[own], places[own], "o", color=BLUE, markerfacecolor=face, markersize=5, markeredgewidth=1.2)
    texts = [text + ": no estimate" * bool(np.isnan(value.estimate)) for text, value in rows]
    ax.set_yticks(places, [fitted_text(text, 36) for text in texts])
    ax.set_ylim(len(rows) - 0.4, -0.6)
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    ax.grid(axis="y", color="#eceff2", linewidth=0.6)
    ax.set_axisbelow(True)
    number_ticks(ax.xaxis, is_ratio)
    name_axes(ax, across, "", 50)
