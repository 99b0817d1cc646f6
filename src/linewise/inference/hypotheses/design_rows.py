"""Rows of the design matrix from settings of the variables, which make linear combinations of the coefficients."""

from collections.abc import Mapping, Sequence

import numpy as np

from linewise.core.arrays import Floats
from linewise.design.design import Design
from linewise.design.plan import TermPlan
from linewise.formula.syntax import Node


# A setting may lie where a transform is infinite; its row is then undefined.
@np.errstate(invalid="ignore")
def design_rows(
    design: Design, settings: Mapping[Node, Floats], count: int, only: Sequence[TermPlan] | None = None
) -> Floats:
    """Rows of the design matrix, shape (count, p).

    Each variable is set to an array of shape (count or 1, width): a numeric one to its columns' values,
    a factor to a weight per level. So an average or a difference of levels is one row.
    If ``only`` some terms are given, the others are zero.
    """
    rows = np.zeros((count, len(design.plan.names)))
    rows[:, : design.plan.layout.intercept] = 1
    for plan in design.plan.terms if only is None else only:
        firsts = dict(plan.factors)
        part = np.ones((count, 1))
        for variable in plan.term:
            values = settings[variable][:, firsts.get(variable, 0) :]
            part = (values[:, :, None] * part[:, None, :]).reshape(count, -1)
        rows[:, plan.columns] = part
    return rows
