"""Cut each column's list of labels down to those that a saved model shows anyway. The others may name people."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import combinations

from linewise.core.names import folded
from linewise.data.cells.numerals import is_number
from linewise.data.chunk import ColumnInfo
from linewise.design.conditions import literals, matched_levels, sides
from linewise.design.design import Design
from linewise.design.levels import factor_inner
from linewise.design.matching import matching_level
from linewise.formula.syntax import Call, Chain, Name, Node, branches, children, gives_text, is_comparison, walk
from linewise.formula.tokens import EQUALITIES


def shown_columns(design: Design, groups: Mapping[str, Collection[str]]) -> dict[str, ColumnInfo]:
    """The columns with the labels of their fitted levels, of their conditions and of these ``groups``.

    A column that is computed with keeps them all, as each stands for a number.
    """
    formula, factors = design.formula, {**design.levels, **design.other_levels}
    variables = [formula.outcome, *formula.all_variables, *formula.offsets, *filter(None, [design.weights])]
    shown = {name: set(groups.get(name, ())) for name in design.info}
    computed = Counter(part.name for part in walk(*variables) if isinstance(part, Name))
    for variable in variables:
        if variable in factors and isinstance(inner := factor_inner(variable), Name):
            computed[inner.name] -= 1
            shown[inner.name].update(factors[variable])
        elif variable in factors:
            for name in _joined_columns(variable):
                computed[name] -= 1
                shown[name].update(_spelled_in(factors[variable], _labels(design.info[name])))
    for left, mark, right in (sides(p) for p in walk(*variables) if isinstance(p, Chain) and is_comparison(p)):
        if isinstance(left, Name) and mark in (*EQUALITIES, "%in%") and literals(right):
            computed[left.name] -= 1
    for name, values in matched_levels(*variables).items():
        info = design.info[name]
        shown[name].update(filter(None, (matching_level(value, _labels(info), info) for value in values)))
    return {
        name: info if computed[name] or info.kind == "boolean" else _narrowed(info, shown[name])
        for name, info in design.info.items()
    }


def _joined_columns(factor: Node) -> Iterator[str]:
    """The columns whose labels make up the levels of an ``interaction`` or an ``ifelse``."""
    inner = factor_inner(factor)
    if isinstance(inner, Name):
        yield inner.name
    elif isinstance(inner, Call) and inner.function == "interaction":
        for part in children(inner):
            yield from _joined_columns(part)
    elif gives_text(inner):
        yield from (branch.name for branch in branches(inner) if isinstance(branch, Name))


def _spelled_in(levels: Iterable[str], labels: Iterable[str]) -> list[str]:
    """The labels that stand in some level, whose parts are joined by points."""
    runs: set[str] = set()
    for parts in (level.split(".") for level in levels):
        runs.update(".".join(parts[start:end]) for start, end in combinations(range(len(parts) + 1), 2))
    return [label for label in labels if label in runs]


def _labels(info: ColumnInfo) -> list[str]:
    return list(info.levels or info.codes or ())


def _narrowed(info: ColumnInfo, shown: Collection[str]) -> ColumnInfo:
    if not (labels := _labels(info)):
        return info
    # New rows must tell a shown label from one in another letter case, and a code from a label that is a number.
    alike, has_numbers = set(map(folded, shown)), bool(info.codes) and any(map(is_number, shown))
    kept = {label for label in labels if folded(label) in alike or (has_numbers and is_number(label))}
    return replace(
        info,
        levels=tuple(level for level in info.levels or () if level in kept) or None,
        codes={label: code for label, code in (info.codes or {}).items() if label in kept} or None,
    )
