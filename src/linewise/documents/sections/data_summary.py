"""The report's account of the data: which rows were used, and what the model's columns hold in them."""

from collections.abc import Iterator

from linewise.core.advice import Dialect
from linewise.core.document import Bullets, Element, Grid, Paragraph
from linewise.core.numbers import number, percent, short
from linewise.core.words import counted, listed
from linewise.describe.counts import level_counts
from linewise.design.levels import date_text
from linewise.inference.result import Result
from linewise.narrative.naming import Names
from linewise.narrative.outcome import outcome_of

_MOST_LEVELS = 12
_UNITS: dict[str | None, str] = {"trials": "trials", "frequency": "observations"}


def data_summary(result: Result, dialect: Dialect, data_name: str | None) -> Iterator[Element]:
    """The rows, the notices, and a table each of the numeric columns and the factors."""
    fit, names = result.fit, Names(result.fit)
    place = data_name or (fit.dataset.source.name if fit.dataset else "the data")
    used = counted(fit.row_count, "change") if fit.spec.difference else f"{fit.row_count:,}"
    used = "all of them" if fit.row_count == fit.tally.read else used
    text = f"There are {counted(fit.tally.read, 'row')} in {place}, and the fit uses {used}."
    counts, (events, trials) = level_counts(fit) if fit.dataset else ({}, (0, 0))
    if fit.outcome == "yes_no" and trials:
        share = f"{short(events, 9)} of {short(trials, 9)} {_UNITS.get(fit.design.weight_kind, 'rows')}"
        share = f"{share} ({percent(events / trials)})"
        if fit.design.weight_kind == "sampling":
            share = f"{percent(events / trials)} of the weighted rows"
        text += f" The event, {outcome_of(result, names).event}, occurs in {share}."
    yield Paragraph(text)
    if result.notices:
        yield Bullets(tuple(notice.spell(dialect) for notice in result.notices))
    rows = []
    for name, spread in result.domain.spreads.items():
        named = names.columns[name]
        if named.is_date and not fit.spec.difference:
            mean, low, high = (date_text(value) for value in (round(spread.mean), spread.low, spread.high))
            rows.append((named.title, mean, f"{number(spread.sd)} days", low, high))
        else:
            rows.append(
                (named.title, number(spread.mean), number(spread.sd), short(spread.low, 5), short(spread.high, 5))
            )
    if rows:
        caption = "Changes in the numeric columns" if fit.spec.difference else "Numeric columns in the fitted rows"
        caption += "" if fit.design.weight_kind in (None, "frequency") else ", unweighted"
        yield Grid(("Column", "Mean", "SD", "Lowest", "Highest"), tuple(rows), caption=caption)
    factors = []
    for factor, sizes in counts.items():
        told = (f"{level} ({size:,.0f})" for level, size in zip(fit.design.levels[factor], sizes, strict=True))
        factors.append((names.of(factor).label, listed(told, most=_MOST_LEVELS)))
    unit = "observations" if fit.design.weight_kind == "frequency" else "rows"
    if factors:
        yield Grid(("Factor", f"Levels ({unit})"), tuple(factors), "ll", "Factors in the fitted rows")
