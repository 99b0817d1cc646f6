"""A line that bends as a paper gives it: the place, and the slope on each side."""

import math

from linewise.core.document import Grid
from linewise.core.numbers import UNDEFINED, level_percent
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.documents.amendment import Amendment, Section
from linewise.estimators.bent.regression import bend_column, the_bend
from linewise.inference.bends.estimates import slope_rows
from linewise.inference.bends.kind import has_two_slopes
from linewise.inference.result import Result
from linewise.narrative.kinds.bends import bend_place
from linewise.narrative.phrases.labels import variable_label
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.rounding import rounded


class BendReport(Amendment):
    """A table of the bend follows the estimates."""

    def sections(self) -> dict[str, Section]:
        return {"estimates": Section("The bend", lambda: [bend_grid(self.result)])}


def bend_grid(result: Result) -> Grid:
    """Slopes are on the formula's scales. A line that has other terms in its predictor has only their change."""
    fit, names = result.fit, Names(result.fit)
    along, place = bend_place(result)
    named = names.of(along)
    where = _cells(place)
    if named.is_date:
        days = place.estimate, place.ci_low, place.ci_high
        at, low, high = (UNDEFINED if math.isnan(day) else named.value(round(day)) for day in days)
        where = at, f"{low} to {high}"
    rows = [(f"Place, in {named.with_unit(named.text)}", *where)]
    if has_two_slopes(fit):
        before, after = estimates_of(result.estimates.combine(slope_rows(fit)).table(fit.spec.level))
        rows += [("Slope before", *_cells(before)), ("Slope after", *_cells(after))]
    rows.append(("Change of slope", *_cells(estimates_of(result.coefficients)[bend_column(fit.design)])))
    up, across = (
        variable_label(names, node) for node in (fit.design.formula.outcome, the_bend(fit.design.formula).inner)
    )
    return Grid(
        ("Quantity", "Estimate", f"{level_percent(fit.spec.level)} CI"),
        tuple(rows),
        caption="The place of the bend, and the slopes",
        note=f"Slopes are in {up} per {'day' if named.is_date else 'unit'} of {across}.",
    )


def _cells(value: Estimate) -> tuple[str, str]:
    estimate, low, high = rounded(value)
    return estimate, f"{low} to {high}" if value.ci_low < value.ci_high else UNDEFINED
