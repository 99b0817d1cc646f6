"""A mixed model's variances, as a table of their own and as rows beneath the estimates."""

from collections.abc import Iterator, Sequence

import numpy as np

from linewise.core.document import Document, Grid
from linewise.core.numbers import UNDEFINED, correlation, level_percent, number
from linewise.inference.mixed.variances import Component, components
from linewise.inference.result import Result
from linewise.narrative.mixed import component_label, group_name


def variances_section(result: Result) -> Document:
    """Each standard deviation and correlation with its interval; nothing for a model with no random terms."""
    random = result.fit.random
    if random is None:
        return ()
    rows = []
    for row, (low, high) in zip(components(random), random.limits.parameters, strict=True):
        is_known = not np.isnan([row.estimate, low, high]).any()
        limits = f"[{_shown(row, low)}, {_shown(row, high)}]" if is_known else UNDEFINED
        rows.append((component_label(result, row), _shown(row, row.estimate), limits))
    head = ("Variation", "Estimate", f"{level_percent(result.fit.spec.level)} CI")
    return (Grid(head, tuple(rows)),)


def variance_cells(result: Result, with_limits: bool) -> dict[str, str]:
    """For a paper's table: each estimate by its label."""
    random = result.fit.random
    if random is None:
        return {}
    cells = {}
    for at, row in enumerate(components(random)):
        cells[label := component_label(result, row)] = _shown(row, row.estimate)
        if with_limits and not np.isnan([row.estimate, *random.limits.parameters[at]]).any():
            cells[label] += " ({} to {})".format(*(_shown(row, limit) for limit in random.limits.parameters[at]))
    return cells


def variance_rows(results: Sequence[Result]) -> Iterator[tuple[str, ...]]:
    """The rows of models that stand side by side: the variances, and then the numbers of groups."""
    cells = [variance_cells(result, with_limits=False) for result in results]
    counts: list[dict[str, str]] = [{} for _ in results]
    for result, sizes in zip(results, counts, strict=True):
        if (random := result.fit.random) is not None:
            sizes |= {f"Groups ({group_name(result.fit, f.factor.name)})": f"{f.count:,}" for f in random.factors}
    for part in (cells, counts):
        labels = sorted(dict.fromkeys(label for own in part for label in own), key="Residual SD".__eq__)
        yield from ((label, *(own.get(label, "") for own in part)) for label in labels)


def _shown(row: Component, value: float) -> str:
    if np.isnan(value):
        return UNDEFINED
    return correlation(value) if row.is_correlation else number(value, 3) if value else "0"
