"""What a fit tells of its columns: those that are aliased, and those that lost digits on their way to floats."""

import math
from dataclasses import replace

import numpy as np

from linewise.core.advice import Notice
from linewise.core.words import listed
from linewise.estimators.fit import Fit
from linewise.formula.syntax import label

# Past this many aliased columns, one notice lists them all.
_MOST_SEPARATE = 5


def with_conversion_digits(fit: Fit) -> tuple[Fit, tuple[Notice, ...]]:
    """The fit with its digits lowered where times, or integers beyond 2**53, were rounded on their way to floats."""
    solution, notices = fit.solution, []
    for plan in fit.design.plan.terms:
        at = plan.columns.start
        if plan.plain is None or not solution.basis[at].any():
            continue
        info, size = fit.design.info[plan.plain.name], abs(float(solution.shift[at]))
        huge_integers = size >= 2**53 and info.rounding < 2**-52
        if not size or not (info.kind == "date" or huge_integers):
            continue
        error = 2.0**-53 * size * float(np.linalg.norm(solution.basis[at])) * math.sqrt(solution.weight)
        digits = -math.log10(error)
        solution = replace(solution, digits=min(solution.digits, digits))
        if digits < 7:
            text = (
                f"{plan.label} varies so little beside its size that its slope has only about "
                f"{max(0, int(digits))} correct digits. Subtract its first value, and fit that."
            )
            notices.append(Notice(text))
    if solution is not fit.solution:
        fit = replace(fit, solution=solution)
    return fit, tuple(notices)


def aliased_notices(fit: Fit) -> list[Notice]:
    """Why each column has no estimate. Those with certain outcomes or absorbed effects have notices of their own."""
    solution, names = fit.solution, fit.coefficient_names
    if solution.full_rank:
        return []
    explained = {
        f"{label(node)}[{level}]" if node in fit.design.levels else label(node)
        for node, levels in fit.design.certain.items()
        for level in levels
    }
    absorbed = () if fit.absorbed is None else fit.absorbed.predictors
    columns = [
        (at, column)
        for at, column in enumerate(np.flatnonzero(~solution.kept))
        if not any(f":{part}:" in f":{names[column]}:" for part in explained) and names[column] not in absorbed
    ]
    if len(columns) > _MOST_SEPARATE:
        lost = listed(names[column] for _, column in columns)
        return [
            Notice(f"{lost} are aliased: they are empty, or follow from the earlier terms. They have no estimates.")
        ]
    sizes = np.linalg.norm(solution.factor[fit.first_slope :], axis=0)
    notices = []
    for at, column in columns:
        shares = np.abs(solution.dependencies[:, at]) * sizes
        partners = [names[other] for other in np.flatnonzero(solution.kept & (shares > 1e-4 * sizes[column]))]
        if not solution.factor[:, column].any() and not solution.shift[column]:
            reason = "it is zero in every fitted row, as where a combination of levels never occurs"
        elif partners and sizes[column] > 1e-14 * abs(solution.shift[column]) * solution.weight**0.5:
            partners += [] if fit.absorbed is None else ["the absorbed effects"]
            reason = f"it follows exactly from {listed(partners)}, so their effects cannot be told apart"
        else:
            reason = "it has the same value in every fitted row"
        notices.append(Notice(f"{names[column]} is aliased and has no estimate: {reason}."))
    return notices
