"""Table 1: the sample's characteristics, overall and by group."""

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from linewise.core.dates import date_text
from linewise.core.document import Grid
from linewise.core.numbers import UNDEFINED, decimal_places, fixed, like_years, number, short
from linewise.core.words import counted, listed
from linewise.describe.summaries.table_one import MOST_LEVELS, Baseline, Characteristic, ColumnTally
from linewise.documents.sections.publication.style import TableStyle
from linewise.narrative.phrases.names import Named

_SUMMARIES = {"mean": "mean (SD)", "median": "median [IQR]", "levels": "n (%)"}
_APA_SUMMARIES = {"mean": "M (SD)", "median": "Mdn [IQR]", "levels": "n (%)"}
_MOST_PLACES = 7
# Standardized columns have a scatter of about 1, so the number of decimals changes elsewhere: at 1.5.
_SHIFT = 1.5


@dataclass(frozen=True)
class _Line:
    label: str
    cell: Callable[[ColumnTally], str] | None
    indented: bool = False


def baseline_grid(baseline: Baseline, names: Mapping[str, Named], style: TableStyle) -> Grid:
    """A row for each number and each level. Groups get a standardized difference; one sample gets its ranges."""
    grouped, compared = bool(baseline.groups), len(baseline.groups) > 1
    ranged = not grouped and any(own.summary != "levels" for own in baseline.characteristics)
    rows: list[tuple[str, ...]] = []
    indented = set()
    for own in baseline.characteristics:
        named = names[own.name]
        last = _difference(own, style) if compared else _range(own, named)
        for at, line in enumerate(_lines(own, named, style)):
            if line.indented:
                indented.add(len(rows))
            cells = [line.cell(tallied) if line.cell else "" for tallied in (own.overall, *own.groups)]
            if compared or ranged:
                cells.append("" if at else last)
            rows.append((line.label, *cells))
    groups = ("No", "Yes") if baseline.by and names[baseline.by].is_yes_no(baseline.groups) else baseline.groups
    titles = zip(("Overall", *groups), baseline.sizes, strict=True)
    header = ["Characteristic", *(f"{title} (n = {size:,.0f})" for title, size in titles)]
    if compared or ranged:
        header.append("SMD" if compared else "Range")
    by = names[baseline.by].title if baseline.by else ""
    spans = (("", 2), (by, len(baseline.groups)), *([("", 1)] if compared else []))
    caption = "Characteristics of the sample" + (f", by {names[baseline.by].text}" if baseline.by else "")
    return Grid(
        tuple(header),
        tuple(rows),
        caption=caption if style.caption is None else style.caption,
        note=style.note(_sentences(baseline, names)),
        indented=frozenset(indented),
        spans=spans if grouped else (),
        symbols=style.symbols,
    )


def _lines(own: Characteristic, named: Named, style: TableStyle) -> Iterator[_Line]:
    label = f"{named.title}, {(_APA_SUMMARIES if style.apa else _SUMMARIES)[own.summary]}"
    if own.summary != "levels":
        yield _Line(label, _number_cell(own, named, style))
    elif named.is_yes_no(own.levels):
        yield _Line(label, _level_cell(own.levels[1]))
    else:
        yield _Line(label, None)
        yield from (_Line(level, _level_cell(level), indented=True) for level in own.levels)
    if own.overall.missing:
        yield _Line("Missing", lambda tallied: f"{tallied.missing:,.0f}", indented=True)


def _level_cell(level: str) -> Callable[[ColumnTally], str]:
    def cell(tallied: ColumnTally) -> str:
        count, share = tallied.count(level), tallied.share(level)
        if math.isnan(share):
            return UNDEFINED
        shown = f"{100 * share:.1f}%"
        # Some are not none, and most are not all.
        shown = {"0.0%": "< 0.1%", "100.0%": "> 99.9%"}.get(shown, shown) if 0 < share < 1 else shown
        return f"{count:,.0f} ({shown})"

    return cell


def _number_cell(own: Characteristic, named: Named, style: TableStyle) -> Callable[[ColumnTally], str]:
    places = _places(own) if style.digits is None else style.digits

    def shown(value: float) -> str:
        if math.isnan(value):
            return UNDEFINED
        if named.is_date:
            return date_text(math.floor(value))
        return number(value, 3) if places is None else _grouped(fixed(value, places), own)

    def cell(tallied: ColumnTally) -> str:
        if tallied.spread is None:
            return UNDEFINED
        if own.summary == "mean":
            sd = f"{number(tallied.spread.sd, 3)} days" if named.is_date else shown(tallied.spread.sd)
            return f"{shown(tallied.spread.mean)} ({sd})"
        low, median, high = map(shown, tallied.quartiles)
        return f"{median} [{low}, {high}]"

    return cell


def _grouped(text: str, own: Characteristic) -> str:
    """Numbers of four digits may be years, and have no comma unless their column has larger ones."""
    spread = own.overall.spread
    if spread and max(-spread.low, spread.high) < 10_000:
        return like_years(text)
    return re.sub(r"^(-?\d)(\d{3})\b", r"\1,\2", text)


def _places(own: Characteristic) -> int | None:
    """The decimals of a row: two digits of its scatter, and for a mean at least one decimal up to a scatter of 100."""
    assert own.overall.spread is not None
    scatter = own.overall.spread.sd
    if own.summary == "median":
        low, _, high = own.overall.quartiles
        scatter = high - low or scatter
    scatter = scatter if 0 < scatter < math.inf else abs(own.overall.spread.mean) or 1
    places = max(decimal_places(scatter / _SHIFT), 1 if own.summary == "mean" and scatter < 100 else 0)
    return places if places <= _MOST_PLACES else None


def _range(own: Characteristic, named: Named) -> str:
    spread = own.overall.spread
    if spread is None or own.summary == "levels":
        return ""
    return " to ".join(
        date_text(end) if named.is_date else _grouped(short(end, 5), own) for end in (spread.low, spread.high)
    )


def _difference(own: Characteristic, style: TableStyle) -> str:
    difference = own.standardized_difference
    return "no overlap" if difference == math.inf else fixed(difference, max(2, style.digits or 0))


def _sentences(baseline: Baseline, names: Mapping[str, Named]) -> Iterator[str]:
    summaries = {own.summary for own in baseline.characteristics}
    if "median" in summaries:
        source = ", from a sample of the rows" if baseline.sampled else ""
        yield f"IQR: the first and third quartiles{source}."
    if len(baseline.groups) == 2:
        yield "SMD: the absolute standardized difference between the groups."
    elif len(baseline.groups) > 2:
        yield "SMD: the largest absolute standardized difference between any two groups."
    if any(own.overall.missing for own in baseline.characteristics if own.summary == "levels"):
        yield "Percentages are of those with a value."
    if baseline.by and baseline.ungrouped:
        yield f"Left out: {counted(round(baseline.ungrouped), 'row')} with no value of {names[baseline.by].text}."
    for columns, reason in ((baseline.too_many, f"more than {MOST_LEVELS} levels"), (baseline.empty, "no values")):
        if columns:
            yield f"Not shown, with {reason}: {listed(names[name].label for name in columns)}."
