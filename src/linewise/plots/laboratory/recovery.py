"""Each standard's recovery against its known value, with the tolerance."""

from matplotlib.axes import Axes

from linewise.inference.laboratory.standard_curve import TOLERANCE, StandardCurve
from linewise.narrative.laboratory.standard_curve import known_values
from linewise.plots.marks import points, reference
from linewise.plots.panels import WIDE, Panel, Sheet
from linewise.plots.style import BLUE, name_axes
from linewise.plots.ticks import number_ticks

# Standards that span this factor are drawn on a log scale.
_WIDE_RANGE = 30


def recovery_sheet(curve: StandardCurve) -> Sheet:
    """The one panel, for the standards other than blanks."""
    shown, named = curve.standards["x"] != 0, known_values(curve)
    known, recovery, rows = (curve.standards[name][shown] for name in ("x", "recovery", "row"))
    log_x = 0 < _WIDE_RANGE * known.min() <= known.max()

    def draw(ax: Axes) -> None:
        ax.set_xscale("log" if log_x else "linear")
        points(ax, known, recovery, rows=rows)
        ax.axhspan(100 - TOLERANCE, 100 + TOLERANCE, color=BLUE, alpha=0.12, linewidth=0, zorder=0.5)
        reference(ax, 100)
        ax.use_sticky_edges = False
        number_ticks(ax.xaxis, log_x)
        name_axes(ax, f"{named.title}, log scale" if log_x else named.title, "Recovery (%)")

    alt = f"Recovery against {named.text}. Of {len(known):,} standards, {len(curve.failing):,} are out of tolerance."
    caption = f"Each standard as read back from the curve, in percent of its known value. The band is ±{TOLERANCE}%."
    return Sheet([Panel(draw, alt, (WIDE[0], 2.6))], caption)
