"""Predictions for one typed row, or for a file."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from linewise.api.prediction import NewPredictions, PredictionOptions, new_row_columns
from linewise.core.dates import date_text
from linewise.core.document import Bullets, Callout, Grid, Paragraph
from linewise.core.errors import LinewiseError
from linewise.core.numbers import short
from linewise.core.tables import records
from linewise.core.words import counted, listed
from linewise.data.readers.paths import located
from linewise.design.levels import factor_inner
from linewise.estimators.fit import Fit
from linewise.formula.syntax import label
from linewise.inference.prediction.domain import numeric_columns
from linewise.inference.prediction.forecast import COLUMNS
from linewise.inference.prediction.scales import outcome_scale
from linewise.inference.result import Result
from linewise.web.analysis import Analysis, page_options, part
from linewise.web.blocks import Block
from linewise.web.sections.settings import Settings

_MOST_SHOWN = 20
_UNSEEN = {"error": "Stop", "null": "Leave its rows blank"}
_LIMITS = {"normal": "For normal errors", "spread": "Following the data's spread"}


def one_row(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """The prediction for typed values, which are read as the file's cells were."""
    result = analysis.result
    design, values = result.fit.design, {}
    levels = {label(factor_inner(factor)): names for factor, names in design.levels.items()}
    numeric = numeric_columns(design)
    for name in new_row_columns(result):
        if name in levels and name not in numeric:
            values[name] = settings.choice(f"value {name}", name, levels[name])
        elif name in design.formula.group_columns and name not in design.predictors:
            values[name] = _group(analysis, settings, name)
        else:
            values[name] = settings.text(f"value {name}", name, _range(result, name))
    if blank := [name for name in _needed(result.fit) if not values[name]]:
        yield Paragraph(f"Give a value for {listed(blank)}.")
        return
    given = {name: value for name, value in values.items() if value}
    predictions = _predictions(analysis, given or {"row": 1}, settings)
    (table,) = predictions.parts()
    (row,) = records(table)
    if row["fit"] is None:
        raise LinewiseError("There is no prediction: a value counts as missing, or the fitted rows do not settle it.")
    if row["extrapolated"]:
        yield Callout("minor", "This is an extrapolation.", "No fitted row is this far out.")
    grid = predictions.grid(table)
    inputs, outputs = slice(1, len(table) - len(COLUMNS)), slice(len(table) - len(COLUMNS), -1)
    read = listed(map(" = ".join, zip(grid.header[inputs], grid.rows[0][inputs], strict=True)), most=50)
    yield Grid(grid.header[outputs], (grid.rows[0][outputs],), grid.align[outputs], note=read and f"For {read}.")
    yield _key(predictions.key[:-1])
    yield from predictions.notices(typed=True)


def from_file(analysis: Analysis, settings: Settings) -> Iterator[Block]:
    """The first predictions for a file of new rows."""
    if "file" not in settings.given:
        yield Paragraph(f"The file needs the columns {listed(_needed(analysis.result.fit), most=20)}.")
        return
    predictions = for_file(analysis, settings)
    parts = predictions.parts()
    first = next(parts)
    count = len(first["row"]) + sum(len(other["row"]) for other in parts)
    name = analysis.workspace.file(part(settings.given, "file", str)).name
    caption = f"{name}: {counted(count, 'row')}" + (", of which these are the first" if count > _MOST_SHOWN else "")
    shown = {column: values[:_MOST_SHOWN] for column, values in first.items()}
    yield replace(predictions.grid(shown), caption=caption)
    yield _key(predictions.key)
    yield from predictions.notices()


def for_file(analysis: Analysis, settings: Settings) -> NewPredictions:
    """The predictions for the uploaded file that the settings name."""
    file = analysis.workspace.file(part(settings.given, "file", str))
    unseen = settings.choice("unseen", "At a category that is new", _UNSEEN)
    return _predictions(analysis, located(Path(file.name).name, [file.path]), settings, unseen)


def _needed(fit: Fit) -> list[str]:
    """The predictors, and the groups where the coefficients alone do not give the outcome's level."""
    groups = [] if fit.has_one_level else fit.design.formula.group_columns
    return list(dict.fromkeys([*fit.design.predictors, *groups]))


def _group(analysis: Analysis, settings: Settings, name: str) -> str | None:
    known = analysis.table.contents.columns.get(name)
    is_needed = name in _needed(analysis.result.fit)
    if known and known.levels:
        return settings.optional(f"value {name}", name, known.levels, "Choose…" if is_needed else "A new one")
    return settings.text(f"value {name}", name, "" if is_needed else "A new one")


def _range(result: Result, name: str) -> str:
    spread, is_date = result.domain.spreads.get(name), result.fit.design.info[name].kind == "date"
    ends = () if spread is None else (spread.low, spread.high)
    # A thousands mark, if it were copied, could be read as a decimal one.
    return " to ".join(date_text(end) if is_date else short(end, 6).replace(",", "") for end in ends)


def _predictions(analysis: Analysis, new: Any, settings: Settings, unseen: str = "error") -> NewPredictions:
    scale = "model" if outcome_scale(analysis.result.fit) is None else "response"
    limits = (
        "normal" if analysis.result.fit.scatter is None else settings.choice("limits", "Prediction limits", _LIMITS)
    )
    options = PredictionOptions(None, scale, limits, unseen)
    return NewPredictions(analysis.result, new, options, page_options(settings.given, "reading"))


def _key(sentences: Sequence[str]) -> Bullets:
    """The key, without the names that the columns have in code."""
    return Bullets(tuple(re.sub(r" \((?:fit|ci|pi)\)", "", sentence) for sentence in sentences))
