"""Find the new rows that have a level which no fitted row had."""

import numpy as np

from linewise.core.arrays import Mask
from linewise.data.chunk import Chunk
from linewise.design.design import Design
from linewise.design.levels import factor_info, factor_labels
from linewise.design.matching import matching_level, present_levels


def unseen_rows(design: Design, chunk: Chunk) -> Mask:
    """Which rows have such a level of any factor. Another spelling of a fitted level is none."""
    evaluator, unseen = design.evaluator(chunk), np.zeros(len(chunk), dtype=bool)
    known = {**design.levels, **design.other_levels}
    for factor, levels in ((v, known[v]) for v in design.formula.predicting_variables if v in known):
        labels, info = factor_labels(factor, evaluator), factor_info(factor, design.info)
        others = present_levels(labels).difference(levels)
        if new := {level for level in others if matching_level(level, levels, info) is None}:
            unseen |= labels.mapped((level in new for level in labels.levels), False, bool)
    return unseen
