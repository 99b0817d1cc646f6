"""Find the new rows that have a level which no fitted row had."""

from collections.abc import Iterator, Sequence

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Mask
from linewise.core.words import listed
from linewise.data.chunk import Chunk, Labels
from linewise.design.design import Design
from linewise.design.levels import as_labels, factor_info, factor_labels
from linewise.design.matching import matching_level, present_levels
from linewise.design.screen import RowError


def unseen_rows(design: Design, chunk: Chunk) -> Mask:
    """Which rows have such a level of any factor. Another spelling of a fitted level is none."""
    evaluator, unseen = design.evaluator(chunk), np.zeros(len(chunk), dtype=bool)
    known = {**design.levels, **design.other_levels}
    for factor, levels in ((v, known[v]) for v in design.formula.predicting_variables if v in known):
        labels, info = factor_labels(factor, evaluator), factor_info(factor, design.info)
        others = present_levels(labels).difference(levels)
        if new := {level for level in others if matching_level(level, levels, info) is None}:
            unseen |= labels.mapped((level in new for level in labels.levels), False, bool)
    for _, rows in _unseen_in_conditions(design, chunk, design.predictors):
        unseen |= rows
    return unseen


def require_compared_levels(design: Design, chunk: Chunk, names: Sequence[str], ways: Sequence[Change] = ()) -> None:
    """Refuse such a level in a condition on one of these columns, where it may be a fitted one under another name."""
    for name, rows in _unseen_in_conditions(design, chunk, names):
        column, at = as_labels(chunk.columns[name], design.info[name]), int(rows.argmax())
        error = RowError(
            f"{name} is {column.levels[column.codes[at]]!r} in {{row}}, which no fitted row had, so the model cannot "
            f"tell whether its condition holds. Write one of its levels: {listed(design.compared_levels[name])}.",
            int(chunk.rows[at]),
        )
        error.ways = tuple(ways)
        raise error


def _unseen_in_conditions(design: Design, chunk: Chunk, names: Sequence[str]) -> Iterator[tuple[str, Mask]]:
    for name, levels in design.compared_levels.items():
        if name in names and isinstance(column := chunk.columns[name], Labels):
            known = {*levels, *(design.info[name].levels or ())}
            if (rows := column.mapped((level not in known for level in column.levels), False, bool)).any():
                yield name, rows
