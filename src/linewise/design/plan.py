"""Which columns each term gives, what they are called, and how they are stored."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.data.chunk import ColumnInfo
from linewise.design.arithmetic import MOST_EXACT_POWER, column_count
from linewise.formula.syntax import Call, Chain, Name, Node, Number, columns_in, label, walk
from linewise.formula.terms import Formula, Term, term_label
from linewise.solver.block import Layout

MOST_COLUMNS = 5_000
# Up to this many indicators are faster as columns for BLAS than as codes for bincount.
MOST_DENSE_INDICATORS = 6
INTERCEPT = "(Intercept)"

Levels = Mapping[Node, tuple[str, ...]]


@dataclass(frozen=True)
class TermPlan:
    """A term's model columns, in which the first variable varies fastest.

    ``factors`` pairs each factor with the index of its first level that has a column: 1 where the
    baseline is left out, 0 where it is not. ``cells`` is the number of their combinations.
    """

    term: Term
    columns: range
    factors: tuple[tuple[Node, int], ...]
    numerics: tuple[Node, ...]
    cells: int
    coded: bool

    @lazy
    def plain(self) -> Name | None:
        """The term's column, if it is one numeric column as it stands."""
        only = self.numerics[0] if len(self.term) == len(self.numerics) == 1 else None
        return only if isinstance(only, Name) else None

    @property
    def label(self) -> str:
        """The term as tables show it."""
        return term_label(self.term)


@dataclass(frozen=True)
class Plan:
    """The model's columns: their names, their terms, and their storage."""

    names: tuple[str, ...]
    terms: tuple[TermPlan, ...]
    layout: Layout


def make_plan(formula: Formula, levels: Levels, info: Mapping[str, ColumnInfo], all_dense: bool) -> Plan:
    """Lay out a formula's columns, coding its factors as R does."""
    names = [INTERCEPT] if formula.intercept else []
    rounding, inexact = [0.0] * len(names), [False] * len(names)
    terms = []
    for term, factors in zip(formula.terms, _codings(formula, levels), strict=True):
        parts = [_part_names(variable, levels, factors) for variable in term]
        width = math.prod(map(len, parts))
        if len(names) + width > MOST_COLUMNS:
            raise DataError(
                f"The term {term_label(term)} needs {width:,} columns, which takes the model past the limit "
                f"of {MOST_COLUMNS:,}. Leave it out, or merge its levels."
            )
        numerics = tuple(variable for variable in term if variable not in factors) if factors else term
        cells = math.prod(len(levels[factor]) - first for factor, first in factors.items())
        coded = cells > MOST_DENSE_INDICATORS and not all_dense
        columns = range(len(names), len(names) + width)
        terms.append(TermPlan(term, columns, tuple(factors.items()), numerics, cells, coded))
        names += [":".join(reversed(combination)) for combination in product(*reversed(parts))]
        rounding += [_rounding(numerics, info)] * width
        inexact += [any(map(_is_inexact, numerics))] * width
    rounding.append(_rounding([formula.outcome], info))
    places, dense_count, groups = _storage(terms, levels, len(names))
    layout = Layout(
        np.array(places, dtype=np.intp),
        dense_count,
        groups,
        np.array(rounding),
        np.array([*inexact, _is_inexact(formula.outcome)]),
    )
    return Plan(tuple(names), tuple(terms), layout)


def _codings(formula: Formula, levels: Levels) -> list[dict[Node, int]]:
    """R's rule: a factor drops its baseline where an earlier term holds the rest of its term."""
    if not levels:
        return [{} for _ in formula.terms]
    codings: list[dict[Node, int]] = []
    earlier: list[frozenset[Node]] = []
    has_constant = formula.intercept
    for term in formula.terms:
        members = frozenset(term)
        coding = {}
        for factor in (variable for variable in term if variable in levels):
            rest = members - {factor}
            coding[factor] = int(has_constant and (not rest or any(rest <= other for other in earlier)))
            has_constant = True
        codings.append(coding)
        earlier.append(members)
    return codings


def _part_names(variable: Node, levels: Levels, factors: Mapping[Node, int]) -> Sequence[str]:
    name = label(variable)
    if factors and variable in factors:
        return [f"{name}[{level}]" for level in levels[variable][factors[variable] :]]
    count = column_count(variable)
    return [name] if count == 1 else [f"{name}[{number + 1}]" for number in range(count)]


def _rounding(nodes: Sequence[Node], info: Mapping[str, ColumnInfo]) -> float:
    return max((info[name].rounding for name in columns_in(*nodes)), default=0.0)


def _is_inexact(variable: Node) -> bool:
    """Whether even the precise pass rounds it: all but sums, products and whole powers."""
    for part in walk(variable):
        if isinstance(part, Call) and part.function not in ("I", "center", "scale") and not part.setting("raw"):
            return True
        match part:
            case Chain(_, ("%%" | "%/%", *_)):
                return True
            case Chain((_, power), ("^",)) if not (
                isinstance(power, Number) and power.value in range(1, MOST_EXACT_POWER + 1)
            ):
                return True
    return False


def _storage(
    terms: Sequence[TermPlan], levels: Levels, count: int
) -> tuple[list[int], int, tuple[tuple[int, int], ...]]:
    """Terms are stored as one run of cells per combination of their numeric columns."""
    dense_count = sum(len(plan.columns) for plan in terms if not plan.coded)
    next_free = {False: 1, True: dense_count + 2}
    places = [0] * count
    groups: list[tuple[int, int]] = []
    keys: dict[tuple[tuple[Node, int], ...], int] = {}
    for plan in terms:
        columns: Sequence[int] = plan.columns
        if plan.factors and plan.numerics:
            factors = dict(plan.factors)
            backwards = plan.term[::-1]
            shape = [len(levels[v]) - factors[v] if v in factors else column_count(v) for v in backwards]
            axes = sorted(range(len(shape)), key=lambda axis: backwards[axis] in factors)
            columns = np.array(columns).reshape(shape).transpose(axes).ravel().tolist()
        for place, column in enumerate(columns, start=next_free[plan.coded]):
            places[column] = place
        next_free[plan.coded] += len(columns)
        if plan.coded:
            groups += [(plan.cells, keys.setdefault(plan.factors, len(keys)))] * (len(columns) // plan.cells)
    return places, dense_count, tuple(groups)
