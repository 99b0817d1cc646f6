"""The data with the fit through them: a panel per predictor."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from linewise.core.errors import OptionError
from linewise.core.names import find_columns
from linewise.core.numbers import correlation, level_percent, short
from linewise.core.options import flag
from linewise.core.words import listed
from linewise.describe.effects.covariates import Quantity
from linewise.describe.figures.conditional_plots import ConditionalFit, Conditioner
from linewise.design.levels import factor_inner
from linewise.formula.syntax import label
from linewise.inference.summary import summarise
from linewise.narrative.features import said
from linewise.narrative.phrases.equation import labelled_equation
from linewise.narrative.phrases.grammar import capitalised
from linewise.narrative.phrases.labels import variable_label
from linewise.narrative.phrases.names import Named, changes_in
from linewise.plots.fit_panel import FitPanel, Layers
from linewise.plots.panels import PANEL, WIDE, Panel, Sheet
from linewise.plots.subject import Subject
from linewise.plots.ticks import MOST_SLANTED, turned_height

MOST_PANELS = 30
# A caption names the level of no more factors than this.
_MOST_HELD = 8
# Of a line of the equation, in inches.
_LINE_HEIGHT = 0.13


def fit_sheet(
    subject: Subject,
    *,
    predictors: Any = None,
    lowess: bool = False,
    band: bool = True,
    limits: bool = True,
    equation: bool = False,
    most: int = MOST_PANELS,
    captioned: bool = False,
) -> Sheet:
    """The fit along each predictor. A figure that is ``captioned`` needs no key in one of several panels."""
    layers = Layers(flag("band", band), flag("limits", limits), flag("lowess", lowess))
    panels, more = fit_panels(subject, predictors, most)
    panels = [replace(panel, layers=layers) for panel in panels]
    if captioned:
        panels = _without_mirrors(panels)
    alone = len(panels) == 1
    note = _equation_note(subject, width=80 if alone else 40) if flag("equation", equation) else ""
    panels[0] = replace(panels[0], key=alone or not captioned, note=note)
    # One vertical scale for all panels, so that a steeper line means more.
    heights = np.concatenate([panel.heights for panel in panels])
    heights = heights[np.isfinite(heights)]
    if len(heights) and not alone:
        panels = [replace(panel, reach=(float(heights.min()), float(heights.max()))) for panel in panels]
    caption = list(_caption(subject, panels))
    if more:
        caption.append(f"The first {most} of {most + more:,} predictors are shown.")

    def sized(panel: FitPanel) -> Panel:
        width, height = WIDE if alone or len(panel.levels) > MOST_SLANTED else PANEL
        height += _LINE_HEIGHT * len(note.splitlines()) + turned_height(panel.levels)
        return Panel(panel, f"{panel.alt} {panel.note}".strip(), (width, height))

    return Sheet(list(map(sized, panels)), " ".join(caption))


def fit_panels(
    subject: Subject, predictors: Any = None, most: int = MOST_PANELS, conditioner: Conditioner | None = None
) -> tuple[list[FitPanel], int]:
    """A panel per chosen predictor, and how many more there are. Another ``conditioner`` gives another fit's lines."""
    fit, names = subject.result.fit, subject.names
    conditioner = conditioner or subject.conditioner
    chosen = [conditioner.quantities[quantity.node] for quantity in chosen_quantities(subject, predictors)]
    if not chosen:
        return [FitPanel(subject, conditioner.along_rows(), Named("Row"))], 0
    if fit.spec.difference:
        wanted = {fit.coefficient_names[column] for q in chosen for plan in q.plans for column in plan.columns}
        cuts = islice(((name, cut) for name, cut in conditioner.along_changes() if name in wanted), most)
        titles = {name: named.with_unit(named.text) for name, named in names.columns.items()}
        panels = [FitPanel(subject, cut, Named(f"Change in {titles.get(name, name)}")) for name, cut in cuts]
        return panels, max(0, len(wanted) - most)
    panels = [panel_along(subject, quantity, conditioner.along(quantity)) for quantity in chosen[:most]]
    return panels, len(chosen) - len(panels)


def panel_along(subject: Subject, quantity: Quantity, cut: ConditionalFit) -> FitPanel:
    """A conditional fit, with the horizontal axis that suits its predictor."""
    names = subject.names
    title = variable_label(names, quantity.node) + (", adjusted" if subject.conditioner.is_swept(quantity) else "")
    groups = names.groups(quantity)
    log_x = quantity.shape == "log" and not groups and quantity.spread is not None and quantity.spread.low > 0
    return FitPanel(subject, cut, replace(names.of(quantity.node), label=title), groups, log_x)


def chosen_quantities(subject: Subject, predictors: Any) -> list[Quantity]:
    """The predictors that were asked for, or all that have an estimate."""
    if predictors is None:
        kept = subject.result.fit.kept
        return [q for q in subject.drawn if any(kept[plan.columns].any() for plan in q.plans)]
    known = {label(factor_inner(node)): quantity for node, quantity in subject.quantities.items()}
    wanted = [predictors] if isinstance(predictors, str) else predictors
    if not known or not isinstance(wanted, list | tuple) or not wanted:
        raise OptionError(f"predictors must name some of the model's own: {listed(known) or 'it has none'}.")
    return [known[name] for name in find_columns(map(str, wanted), list(known), "the model").values()]


def _without_mirrors(panels: Sequence[FitPanel]) -> list[FitPanel]:
    """Two predictors that interact have two panels of the same thing. The one that shows groups as lines is enough."""
    kept: list[FitPanel] = []
    for at, panel in enumerate(panels):
        others = [*kept, *(later for later in panels[at + 1 :] if not later.levels)]
        pair = (panel.cut.along, panel.cut.partner)
        if not (panel.levels and any((other.cut.partner, other.cut.along) == pair for other in others)):
            kept.append(panel)
    return kept


def _equation_note(subject: Subject, width: int) -> str:
    text = labelled_equation(subject.result, subject.names, width)
    r_squared = summarise(subject.result).r_squared
    if r_squared is not None and subject.quantities:
        about = "" if subject.result.fit.has_intercept else " (about zero)"
        text += f"\nR² = {correlation(r_squared, 3)}{about}"
    return text.replace(" - ", " − ").replace("= -", "= −")


def _caption(subject: Subject, panels: Sequence[FitPanel]) -> Iterator[str]:
    fit, outcome = subject.result.fit, subject.outcome
    level = level_percent(fit.spec.level)
    if subject.quantities:
        shown = [subject.names.of(node).text for node in subject.quantities]
        against = changes_in(fit, listed(shown)) if len(shown) < 3 else "each predictor"
        along, partner = panels[0].cut.along, panels[0].cut.partner
        if len(panels) == 1 and along:
            by = f", by {subject.names.of(partner.node).text}" if partner else ""
            against = subject.names.of(along.node).text + by
        yield f"{panels[0].up} against {against}."
    centre = "fit" if fit.vocabulary.subject == "{}" else f"fitted {fit.vocabulary.centre}"
    bars = any(panel.has_band and panel.levels for panel in panels)
    bands = sum(len(panel.cut.lines) for panel in panels if panel.has_band and not panel.levels)
    interval = f"the {level} confidence interval of the {centre}"
    if not fit.has_one_level:
        interval += (
            " within groups, which leaves out how the groups' levels differ, and so can narrow to nothing at the "
            "predictors' means"
        )
    if bars:
        yield f"{'Bands and bars' if bands else 'Bars'} show {interval}."
    elif bands:
        yield f"{'The band shows' if bands == 1 else 'Bands show'} {interval}."
    if any(panel.has_limits for panel in panels):
        yield f"Dashed lines are {level} prediction limits for one new observation."
    yield from (line.caption for panel in panels for line in panel.reference_lines)
    yield from said(subject.result, lambda feature: feature.figure_note())
    adjusted = any(panel.cut.adjusted for panel in panels)
    if adjusted and len(subject.quantities) > 1:
        yield f"Predictors that a panel does not show are held: {'; '.join(_held(subject))}."
    holds_offset = adjusted and subject.conditioner.offset is not None
    if holds_offset:
        offsets = " + ".join(variable_label(subject.names, node) for node in fit.design.formula.offsets)
        median = short(subject.conditioner.offset or 0.0, 3)
        yield f"{capitalised(changes_in(fit, 'the offset'))}, {offsets}, is held at its median, {median}."
    if not (fit.kept.all() or fit.design.certain):
        yield "An aliased term moves with those that it follows from."
    if any(panel.cut.binned for panel in panels):
        observed = "rate" if fit.design.formula.offsets and not holds_offset else "mean"
        if outcome.event:
            observed = "share of events"
        adjustment = ", adjusted to those values" if holds_offset or (adjusted and len(subject.quantities) > 1) else ""
        yield f"Each point is the observed {observed} at one value or in a group of nearby values{adjustment}."
        return
    if adjusted and (fit.has_one_level or len(subject.quantities) > 1):
        yield "Where the axis says adjusted, points are partial residuals: the data, moved to those values."
    if fit.design.weight_kind is not None:
        yield "The fit uses the rows' weights, which the points do not show."
    yield from subject.size_notes


def _held(subject: Subject) -> Iterator[str]:
    differenced = subject.result.fit.spec.difference
    grouped = [q for q in subject.quantities.values() if subject.names.groups(q) and not differenced]
    if len(grouped) < len(subject.quantities):
        yield "numeric ones at their medians"
    if len(grouped) > _MOST_HELD:
        yield "categories at their most common levels"
        return
    at_no = []
    for quantity in grouped:
        name = subject.names.of(quantity.node).text
        value = subject.names.value(quantity, subject.conditioner.held[quantity.node])
        if value == "no":
            at_no.append(name)
        else:
            yield f"{name} at {value}"
    if at_no:
        yield f'{listed(at_no)} at "no"'
