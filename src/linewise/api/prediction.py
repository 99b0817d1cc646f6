"""Predictions for new rows, as the library, the command and the page all give them."""

import os
import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from linewise.api.public_call import require_keywords
from linewise.core.advice import Notice
from linewise.core.document import Grid
from linewise.core.errors import LimitsWarning, OptionError, ReadingWarning
from linewise.core.names import folded
from linewise.core.read_options import READ_OPTIONS
from linewise.core.tables import Flavour, Frame, Table
from linewise.core.words import counted, listed
from linewise.data.chunk import Chunk
from linewise.data.input_files import InputFiles
from linewise.data.inputs import pinned
from linewise.documents.sections.predictions import prediction_grid
from linewise.documents.writers.export import export
from linewise.inference.prediction.domain import weight_columns
from linewise.inference.prediction.forecast import Predictions, forecaster, joined, predict, with_inputs
from linewise.inference.prediction.smearing import TOO_LIGHT
from linewise.inference.result import Result
from linewise.inference.row_tables import per_row
from linewise.narrative.features import said
from linewise.narrative.interpretation.prediction_limits import limits_notice
from linewise.narrative.table_notes import prediction_key


class PredictionOptions(NamedTuple):
    """The keywords that ``Model.predict`` has of its own."""

    level: float | None = None
    scale: str = "model"
    limits: str = "normal"
    unseen: str = "error"


class NewPredictions:
    """One pass over new rows: call one of ``table``, ``parts`` and ``write``, and then read ``notices``."""

    def __init__(self, result: Result, new: Any, options: PredictionOptions, reading: Mapping[str, Any]) -> None:
        self._result = result
        level, scale, limits, unseen = options
        self._rows, chunks = predict(result, new, level, scale, reading, limits, unseen)
        self._chunks, self._withheld = map(self._counted, chunks), 0
        self._level, self._scale = level, scale
        self._doubt = limits_notice(result, level, limits)
        self.flavour = self._rows.source.flavour

    def _counted(self, pair: tuple[Chunk, Predictions]) -> tuple[Chunk, Predictions]:
        if self._scale.lower() == "mean":
            self._withheld += int(np.count_nonzero(np.isnan(pair[1]["fit"]) & ~np.isnan(pair[1]["pi_low"])))
        return pair

    @property
    def key(self) -> tuple[str, ...]:
        """Sentences that say what the columns mean."""
        return prediction_key(self._result, self._level, self._scale)

    def notices(self, typed: bool = False) -> list[Notice]:
        """What was assumed in reading the rows, and any doubt about the limits.

        Of ``typed`` values, which are all text, only what could be changed.
        """
        read = [notice for notice in self._rows.notices if notice.ways or not typed]
        read += said(self._result, lambda feature: feature.new_row_notices(set(self._rows.translate.names)))
        read += _mean_notices(self._result, self._scale, self._withheld)
        return read if self._doubt is None else [*read, self._doubt]

    def table(self) -> Table:
        """All the predictions."""
        return joined([predictions for _, predictions in self._chunks])

    def parts(self) -> Iterator[Table]:
        """Each chunk's row numbers, predictors and predictions."""
        return (with_inputs(self._result.fit.design, *pair) for pair in self._chunks)

    def grid(self, part: Table) -> Grid:
        """One of the ``parts`` as it is printed."""
        return prediction_grid(self._result, part, self._level)

    def write(self, path: str | os.PathLike[str], *other_inputs: Path) -> int:
        """Stream the parts to a file, and give the number of rows."""
        return export(self.parts(), path, InputFiles(self._rows.given, self._result.given, pinned(other_inputs)))

    def warn(self, stacklevel: int) -> None:
        """Show the notices to the caller of a ``Model``'s method, since a frame has no place for them."""
        for notice in self.notices():
            kind = LimitsWarning if notice is self._doubt else ReadingWarning
            warnings.warn(kind(notice), stacklevel=stacklevel)


def _mean_notices(result: Result, scale: str, withheld: int = 0) -> list[Notice]:
    """Where the mean of a logged outcome does not follow the rows' weights."""
    if scale.lower() == "mean" and (doubt := result.domain.smearing_of(result.fit).doubt):
        return [doubt]
    return [Notice(f"The mean is null for {counted(withheld, 'row')}. {TOO_LIGHT}")] if withheld else []


def new_row_columns(result: Result) -> list[str]:
    """The columns that a new row may give: the predictors, its groups, and the weight that its limits need."""
    design = result.fit.design
    return list(dict.fromkeys([*design.predictors, *design.formula.group_columns, *weight_columns(design)]))


def predicted(
    result: Result, flavour: Flavour[Any], new: Any, options: PredictionOptions, keywords: Mapping[str, Any]
) -> Frame:
    """What ``Model.predict`` gives. New rows in a pandas frame get one back, whatever the model's ``flavour``."""
    new, reading = _new_rows_and_reading(result, new, options._asdict(), keywords)
    if new is None:
        level, scale, limits, _ = options
        forecast = forecaster(result, level, scale, limits)
        if doubt := limits_notice(result, level, limits):
            warnings.warn(LimitsWarning(doubt), stacklevel=4)
        for notice in _mean_notices(result, scale):
            warnings.warn(ReadingWarning(notice), stacklevel=4)
        fitted = per_row(result.fit, forecast.of_fitted, "Predicting the fitted rows")
        rows = fitted.pop("row")
        return flavour.frame(joined([fitted]), rows)
    predictions = NewPredictions(result, new, options, reading)
    table = predictions.table()
    predictions.warn(stacklevel=5)
    if predictions.flavour.pandas:
        return predictions.flavour.frame(table, np.arange(1, len(table["fit"]) + 1))
    return flavour.frame(table)


def _new_rows_and_reading(
    result: Result, new: Any, options: Mapping[str, Any], keywords: Mapping[str, Any]
) -> tuple[Any, dict[str, Any]]:
    """Sort the free ``keywords`` of ``predict`` into values of predictors and reading options.

    ``options`` holds its own keywords. The new rows are None where the fitted ones are meant.
    """
    columns = new_row_columns(result)
    reading = {name: value for name, value in keywords.items() if name in READ_OPTIONS}
    values = {name: value for name, value in keywords.items() if name not in reading}
    spelled = {folded(column) for column in columns}
    unknown = [name for name in values if folded(name) not in spelled]
    require_keywords("predict", unknown, [*columns, "new", *options, *READ_OPTIONS])
    if new is not None:
        if values:
            raise OptionError(f"New rows are given as a table, and also as {listed(values)}. Give one of the two.")
        return new, reading
    for name, value in {**options, **reading}.items():
        if name in spelled and not _is_default(name, value):
            raise OptionError(
                f"{name} is both a column of the model and an option of predict(). "
                f'Give the new rows as a dict: predict({{"{name}": ...}}).'
            )
    if not values:
        require_no_reading(reading, "new rows")
    return values or None, reading


def _is_default(option: str, value: Any) -> bool:
    return value is None or (isinstance(value, str) and value == PredictionOptions._field_defaults.get(option))


def require_no_reading(reading: Mapping[str, Any], table: str) -> None:
    """Refuse a reading option where there is nothing to read."""
    for name, value in reading.items():
        if value is not None:
            raise OptionError(
                f"{name} says how to read {table}, and there is nothing to read here. "
                f"To read the fitted data so, use refit({name}=...)."
            )


def write_predictions(
    result: Result, new: Any, path: str | os.PathLike[str], options: PredictionOptions, reading: Mapping[str, Any]
) -> int:
    """What ``Model.write_predictions`` does."""
    predictions = NewPredictions(result, new, options, reading)
    rows = predictions.write(path)
    predictions.warn(stacklevel=5)
    return rows
