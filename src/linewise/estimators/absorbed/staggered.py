"""Notice a treatment that starts at different times in a model with effects of units and periods.

Its coefficient then compares units that start with those that started earlier, and weighs some of the true effects
negatively where those change over time (Goodman-Bacon 2021; de Chaisemartin and D'Haultfœuille 2020).
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Mask
from linewise.data.chunk import Chunk
from linewise.estimators.absorbed.groups import CodedDataset
from linewise.passes.group_coding import GroupCoding
from linewise.passes.rows import Reader

# So many units and columns are looked at. A column of more values than the last is not taken for periods.
_MOST_UNITS, _MOST_COLUMNS, _MOST_PERIODS = 5_000, 20, 5_000
# The share of the units that change which must do so once and for all.
_LEAST_LASTING = 0.9

# The index of a factor of units, and the coding of a column of periods.
_Panel = tuple[int, GroupCoding]


def staggered_notices(groups: CodedDataset) -> list[Notice]:
    """A caution for the first column of 0 and 1 that changes once within units, and not in the same period in all."""
    dataset = groups.dataset
    reader, absorption = dataset.reader, dataset.reader.absorption
    assert absorption is not None
    panels = [
        (factor, periods)
        for factor, units in enumerate(absorption.codings)
        for periods in {part.columns: part for other in absorption.codings for part in other.parts}.values()
        if 2 < periods.count <= _MOST_PERIODS and periods.columns[0] not in units.columns
    ]
    with np.errstate(all="ignore"):
        first = reader.design.block(groups.first_rows).matrix()
    columns = 1 + np.flatnonzero(((first == 0) | (first == 1)).all(axis=0)[1:])[:_MOST_COLUMNS]
    if not (panels and len(columns)):
        return []
    found = dataset.reduce_chunks(partial(_extents, reader, panels, columns.tolist()), _merged)
    for (factor, periods), extents in zip(panels, found, strict=True):
        for column, own in zip(columns, extents, strict=True):
            if _is_staggered(own):
                units, name = absorption.codings[factor].name, reader.design.plan.names[column]
                text = (
                    f"{name} switches at a different {periods.columns[0]} in different values of {units} (staggered "
                    "treatment). Its coefficient then also compares those that switch late with those that switched "
                    "early, so if the effect grows or fades with time it can be far off, even in sign. Fit each "
                    "starting period against those that never switch, with where."
                )
                return [Notice(text, assumption=True)]
    return []


def _is_staggered(extents: Floats) -> bool:
    """From each unit's last period and the negative of its first, at a 0, a 1 and any other value; (3, 2, units)."""
    (last_off, first_off), (last_on, first_on) = extents[:2] * [[1], [-1]]
    changes = np.isfinite(last_off) & np.isfinite(last_on)
    if np.isfinite(extents[2]).any():
        return False
    for before, after in ((last_off, first_on), (last_on, first_off)):
        lasting: Mask = changes & (before < after)
        # Gaps can hide a common start, so one unit must be seen unchanged when another has changed already.
        if lasting.sum() >= max(2, _LEAST_LASTING * changes.sum()) and before[lasting].max() >= after[lasting].min():
            return True
    return False


def _extents(reader: Reader, panels: Sequence[_Panel], columns: list[int], chunk: Chunk) -> list[Floats] | None:
    chunk, absorption = reader.usable(chunk)[0], reader.absorption
    assert absorption is not None
    if not len(chunk):
        return None
    found = []
    for factor, periods in panels:
        count = absorption.codings[factor].count
        step = 1 + (count - 1) // _MOST_UNITS
        some = chunk.take(absorption.codes(chunk)[factor] % step == 0)
        block = reader.design.block(some)
        times = periods.codes(some).astype(np.float64)
        units = absorption.codes(some)[factor] // step
        extents = np.full((len(columns), 3, 2, _MOST_UNITS), -np.inf)
        for own, column in zip(extents, columns, strict=True):
            values = np.asarray(block.dense[block.layout.places[column] - 1])
            places = np.where(values == 0, 0, np.where(values == 1, 2, 4)) * _MOST_UNITS + units
            np.maximum.at(own.ravel(), places, times)
            np.maximum.at(own.ravel(), places + _MOST_UNITS, -times)
        found.append(extents[..., : count // step + 1])
    return found


def _merged(first: list[Floats], second: list[Floats]) -> list[Floats]:
    return list(map(np.maximum, first, second))
