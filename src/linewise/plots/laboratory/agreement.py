"""Bland and Altman's figure: each pair's difference against its mean, with the bias and the limits of agreement."""

from matplotlib.axes import Axes

from linewise.core.numbers import level_percent
from linewise.core.tables import records
from linewise.inference.laboratory.agreement import Agreed
from linewise.narrative.laboratory.agreement import agreement_figures, difference_unit
from linewise.narrative.phrases.names import Named
from linewise.plots.marks import DENSITY_NOTE, MOST_POINTS, points
from linewise.plots.panels import WIDE, Panel, Sheet
from linewise.plots.style import BLUE, DASHED, GREY, INK, ORANGE, name_axes

_LINES = (("Bias", BLUE, "-"), ("Lower limit", ORANGE, DASHED), ("Upper limit", ORANGE, DASHED))


def agreement_sheet(found: Agreed, new: Named, old: Named) -> Sheet:
    """The one panel, for the differences of ``new`` from ``old``."""
    up = difference_unit(found, new, old).title
    across = Named(f"Mean of {new.text} and {old.text}", new.unit or old.unit).title
    figures = [estimate.replace("-", "−") for estimate, _, _ in agreement_figures(found)]

    def draw(ax: Axes) -> None:
        points(ax, found.means, found.differences, rows=found.rows)
        ax.axhline(0, color=GREY, linewidth=0.7, zorder=1)
        shown = zip(records(found.table), figures, _LINES if found.sd else _LINES[:1], strict=False)
        for row, figure, (name, colour, dashes) in shown:
            ax.axhline(row["estimate"], color=colour, linewidth=1.4, linestyle=dashes, zorder=3)
            if found.sd:
                ax.axhspan(row["ci_low"], row["ci_high"], color=colour, alpha=0.14, linewidth=0, zorder=0.5)
            text, beside = f"{name}\n{figure}", ax.get_yaxis_transform()
            ax.annotate(text, (1, row["estimate"]), (4, 0), beside, "offset points", va="center", color=INK)
        ax.use_sticky_edges = False
        name_axes(ax, across, up)

    alt = f"{up} against the mean. The bias is {figures[0]}, and the limits are {figures[1]} and {figures[2]}."
    caption = (
        f"Each pair's difference against its mean. The solid line is the bias, dashed lines are the limits of "
        f"agreement, and bands are their {level_percent(found.level)} confidence intervals."
    )
    return Sheet([Panel(draw, alt, WIDE)], f"{caption} {DENSITY_NOTE}" if len(found.means) > MOST_POINTS else caption)
