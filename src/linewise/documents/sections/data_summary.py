"""The report's account of the data: which rows were used, and what the model's columns hold in them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain

from linewise.core.dates import date_text
from linewise.core.document import Bullets, Element, Grid, Paragraph
from linewise.core.numbers import like_years, number, percent, short
from linewise.core.words import counted, listed
from linewise.describe.summaries.fitted_sample import event_count, fitted_baseline
from linewise.documents.sections.publication.baseline import baseline_grid
from linewise.documents.sections.publication.style import TableStyle
from linewise.estimators.fit import Fit
from linewise.inference.result import Result
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.outcome_scales import outcome_of

_UNITS: dict[str | None, str] = {"trials": "trials", "frequency": "observations"}


def data_summary(result: Result, notices: Sequence[str], data_name: str | None) -> Iterator[Element]:
    """The rows, the ``notices``, and a Table 1 of the model's columns."""
    fit, names = result.fit, Names(result.fit)
    place = data_name or (fit.dataset.source.name if fit.dataset else "the data")
    used = counted(fit.row_count, "change") if fit.spec.difference else f"{fit.row_count:,}"
    used = "all of them" if fit.row_count == fit.tally.read else used
    text = f"There are {counted(fit.tally.read, 'row')} in {place}, and the fit uses {used}."
    if fit.outcome == "yes_no" and fit.dataset:
        events, trials = event_count(fit)
        rows = "rows" if result.is_observed else "complete rows"
        share = f"{events:,.12g} of {trials:,.12g} {_UNITS.get(fit.design.weight_kind, rows)}"
        share = f"{share} ({percent(events / trials)})"
        if fit.design.weight_kind == "sampling":
            share = f"{percent(events / trials)} of the weighted rows"
        text += f" The event, {outcome_of(result, names).event}, occurs in {share}."
    yield Paragraph(text)
    if notices:
        yield Bullets(tuple(notices))
    if fit.dataset and not fit.spec.difference:
        grid = baseline_grid(fitted_baseline(fit), names.columns, TableStyle())
    else:
        grid = _spreads_grid(result, names)
    if grid.rows:
        yield with_row_cautions(grid, fit, names)


def with_row_cautions(grid: Grid, fit: Fit, names: Names) -> Grid:
    """A table of the fitted rows, which says where it counts them otherwise than the model does."""
    unweighted = "" if fit.design.weight_kind in (None, "frequency") else ", unweighted"
    # A reader takes n for people, and here one person may have many rows.
    if groups := list(dict.fromkeys(chain(*fit.groupings, fit.spec.clusters))):
        repeated = listed((names.columns[name].text if name in names.columns else name for name in groups), "or")
        grid = replace(
            grid, note=f"Each row counts once, though rows may have the same {repeated}. {grid.note}".strip()
        )
    return replace(grid, caption=grid.caption + unweighted)


def _spreads_grid(result: Result, names: Names) -> Grid:
    """What a model knows of its numeric columns without their rows: a saved one, or one of changes."""
    fit, rows = result.fit, []
    for name, spread in result.domain.spreads.items():
        named = names.columns[name]
        if named.is_date and not fit.spec.difference:
            mean, low, high = (date_text(value) for value in (round(spread.mean), spread.low, spread.high))
            rows.append((named.title, mean, f"{number(spread.sd)} days", low, high))
        else:
            mean, sd = like_years(number(spread.mean)), like_years(number(spread.sd))
            rows.append((named.title, mean, sd, short(spread.low, 5), short(spread.high, 5)))
    caption = "Changes in the numeric columns" if fit.spec.difference else "Numeric columns in the fitted rows"
    return Grid(("Column", "Mean", "SD", "Lowest", "Highest"), tuple(rows), caption=caption)
