"""The cells of one row of estimates, all to one precision."""

import math
from collections.abc import Sequence

from linewise.core.numbers import UNDEFINED, fixed
from linewise.describe.effects.estimate import Estimate
from linewise.documents.sections.publication.rows import Column
from linewise.documents.sections.publication.style import TableStyle
from linewise.narrative.phrases.labels import TableRow
from linewise.narrative.phrases.rounding import at_places, ratio_at_places, shared_places

# A cell's text, by what it shows: "estimate", "coefficient" (not as a ratio), or one of the statistics.
Cells = dict[str, str]
_APA_PLACES = 2
_MOST_IDLE_PLACES = 3


def row_cells(row: TableRow, columns: Sequence[Column], style: TableStyle) -> list[Cells]:
    """Each column's cells in a row; none where its model lacks that row."""
    values = [column.values.get(row.full_label) if row.kind == "estimate" else None for column in columns]
    cells: list[Cells] = []
    for column, value in zip(columns, values, strict=True):
        if value is None:
            cells.append({})
        elif math.isnan(value.estimate):
            cells.append({"estimate": "not estimable", "p": UNDEFINED})
        else:
            alike = [v for c, v in zip(columns, values, strict=True) if v is not None and c.ratio == column.ratio]
            cells.append(_cells(value, alike, column, style))
            if row.full_label in column.standardized:
                places = _APA_PLACES if style.digits is None else style.digits
                cells[-1]["beta"] = style.bounded(fixed(column.standardized[row.full_label], places))
    return cells


def _cells(value: Estimate, alike: Sequence[Estimate], column: Column, style: TableStyle) -> Cells:
    own_places = _places(value, alike, False, style)
    shown, places, error = value, own_places, value.std_error
    if column.ratio:
        shown, places = value.ratio(), _places(value.ratio(), [other.ratio() for other in alike], True, style)
    written = ratio_at_places if column.ratio and style.digits is None else at_places
    cells = {
        "estimate": written(shown.estimate, shown, places) + style.stars_for(value.p_value),
        "coefficient": at_places(value.estimate, value, own_places),
        "p": style.p_value(value.p_value),
    }
    if not error > 0:
        return cells
    low, high = (written(limit, shown, places) for limit in (shown.ci_low, shown.ci_high))
    return cells | {
        "ci": f"[{low}, {high}]" if style.apa else f"{low} to {high}",
        # The delta method, for a ratio.
        "se": at_places(error * shown.estimate if column.ratio else error, shown, places),
        "coefficient_se": at_places(error, value, own_places),
        "t": fixed(value.statistic, 2),
    }


def _places(value: Estimate, row: Sequence[Estimate], ratio: bool, style: TableStyle) -> int | None:
    if style.digits is not None:
        return style.digits
    own, shared = shared_places([value], ratio), shared_places(row, ratio)
    if own is None:
        return None
    # Outcomes in far different units would give one model's estimates many digits that mean nothing.
    places = shared if shared is not None and shared <= own + _MOST_IDLE_PLACES else own
    return max(places, _APA_PLACES) if style.apa else places


def bracketed(cells: Cells, statistic: str) -> str:
    """A statistic as it stands beside or below its estimate; empty where there is none."""
    shown = cells.get(statistic, UNDEFINED)
    if shown == UNDEFINED:
        return ""
    return shown if shown.startswith("[") else f"({shown})"
