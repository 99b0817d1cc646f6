"""A factor's levels in the order of its columns, with the baseline first."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.words import listed
from linewise.data.chunk import ColumnInfo
from linewise.design.intervals import breaks_of, interval_names
from linewise.design.levels import factor_info, factor_inner, ordered_levels
from linewise.design.matching import matching_level
from linewise.formula.syntax import Call, Node, children, is_condition, label, whole_setting

MOST_COMBINATIONS = 1_000_000


def crossed_parts(factor: Node) -> tuple[Node, ...]:
    """The factors that an ``interaction`` crosses; for any other factor, none."""
    inner = factor_inner(factor)
    return children(inner) if isinstance(inner, Call) and inner.function == "interaction" else ()


def _sorted_levels(
    factor: Node, seen: Mapping[Node, set[str]], info: Mapping[str, ColumnInfo], constants: Mapping[Node, Floats]
) -> list[str]:
    """The levels that were seen, in R's order."""
    inner, column = factor_inner(factor), factor_info(factor, info)
    if isinstance(inner, Call) and inner.function == "cut":
        column = replace(column, levels=interval_names(inner, breaks_of(inner, constants)))
    elif parts := [_sorted_levels(part, seen, info, constants) for part in reversed(crossed_parts(factor))]:
        if math.prod(map(len, parts)) > MOST_COMBINATIONS:
            raise DataError(f"{inner} has more than {MOST_COMBINATIONS:,} combinations. Cross fewer columns.")
        names = tuple(".".join(reversed(combination)) for combination in product(*parts))
        if len(set(names)) < len(names):
            raise DataError(f"Two combinations of {inner} have the same name. Write the columns with : between them.")
        column = replace(column, levels=names)
    levels = ordered_levels(seen[factor], column)
    if not (isinstance(factor, Call) and isinstance(given := factor.setting("levels"), tuple)):
        return levels
    ordered = list(dict.fromkeys(filter(None, (matching_level(value, levels, column) for value in given))))
    if others := [level for level in levels if level not in ordered]:
        raise DataError(
            f"{label(inner)} also has {listed(others)}, which levels leaves out. List them too, or leave out their "
            "rows with where."
        )
    return ordered


def baseline_first(
    factor: Node, seen: Mapping[Node, set[str]], info: Mapping[str, ColumnInfo], constants: Mapping[Node, Floats]
) -> tuple[str, ...]:
    """The levels that were ``seen``, in R's order, but for a baseline that the formula names."""
    column, name = factor_info(factor, info), label(factor_inner(factor))
    levels = _sorted_levels(factor, seen, info, constants)
    if len(levels) < 2:
        advice = "Change the condition, or leave it out." if is_condition(factor) else "Leave it out."
        raise DataError(f"{name} is {levels[0]} in every fitted row, so there is nothing to compare. {advice}")
    wanted = factor.setting("ref") if isinstance(factor, Call) else None
    if wanted is None and isinstance(factor, Call) and (place := whole_setting(factor, "base", 0)):
        if place > len(levels):
            raise DataError(
                f"{name} has {len(levels)} levels, and so none in place {place}. Name the baseline, as in "
                f'factor({factor.inner}, ref="{levels[-1]}").'
            )
        wanted = levels[place - 1]
    baseline = levels[0] if wanted is None else matching_level(wanted, levels, column)
    if baseline is None:
        raise DataError(f"No fitted row of {name} has the baseline {wanted!r}. Choose {listed(levels, 'or')}.")
    return (baseline, *(level for level in levels if level != baseline))
