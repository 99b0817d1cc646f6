"""Notice an exposure that was given as an offset without its logarithm."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy import special

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.design.design import Design
from linewise.formula.syntax import Call, Name, label
from linewise.passes.dataset import Dataset
from linewise.passes.rows import Rows

# In log-likelihood. An offset that is a logarithm already seldom gains this much from being logged again.
_CLEAR_GAIN = 5.0


def unlogged_exposure(dataset: Dataset) -> list[Notice]:
    """A notice if the offset is a positive column whose logarithm describes the counts clearly better than it does."""
    design = dataset.reader.design
    match design.formula.offsets:
        case (Name() as column,):
            pass
        case _:
            return []
    events, *parts = dataset.reduce(partial(_sums, design, column), _merged).tolist()
    # With only an intercept, the log-likelihood is sum(y offset) - events log(sum(exp(offset))), and a constant.
    as_given, logged = (parts[at] - events * parts[at + 2] for at in (0, 1))
    if not logged > as_given + _CLEAR_GAIN:
        return []
    formula = replace(design.formula, offsets=(Call("log", column),))
    text = (
        f"The offset {label(column)} is added to the logarithm of the mean, so one unit more of it multiplies the "
        f"count by 2.7. The counts are much nearer to being in proportion to {label(column)}."
    )
    return [Notice(text, (Change("treat it as an exposure", {"formula": str(formula)}),), assumption=True)]


@np.errstate(all="ignore")
def _sums(design: Design, column: Name, rows: Rows) -> Floats:
    y, given = rows.block.y, design.evaluator(rows.chunk).floats(column)
    weights = np.ones(len(y)) if rows.block.weights is None else rows.block.weights
    offsets = np.array([given, np.log(np.where(given > 0, given, np.nan))])
    return np.array([y @ weights, *(offsets @ (y * weights)), *special.logsumexp(offsets, axis=1, b=weights)])


@np.errstate(invalid="ignore")
def _merged(first: Floats, second: Floats) -> Floats:
    return np.concatenate([first[:3] + second[:3], np.logaddexp(first[3:], second[3:])])
