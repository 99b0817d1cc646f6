"""The design rows at which means and slopes are taken.

As in R's emmeans, numeric columns are held at their means and the levels of other factors count equally.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np

from linewise.core.arrays import Floats, Mask
from linewise.core.dates import date_text
from linewise.core.errors import OptionError
from linewise.core.names import folded
from linewise.core.numbers import exact
from linewise.core.options import by_column, several
from linewise.core.words import listed
from linewise.data.chunk import Column
from linewise.design.arithmetic import Evaluator, column_count
from linewise.design.levels import factor_info, factor_inner
from linewise.design.matching import matching_level
from linewise.formula.syntax import Name, Node, bare, columns_in, label
from linewise.inference.hypotheses.design_rows import design_rows
from linewise.inference.hypotheses.nested_factors import nested_rows
from linewise.inference.prediction.domain import numeric_columns
from linewise.inference.result import Result
from linewise.solver.double_double import rounded

MOST_GROUPS = 5_000


@dataclass(frozen=True)
class Axis:
    """What varies between groups: a factor, with the indices of some levels, or a numeric column, with some values."""

    node: Node
    values: tuple[float, ...]
    labels: tuple[str, ...]

    @property
    def name(self) -> str:
        """Its column in a table."""
        return label(factor_inner(self.node))


@dataclass(frozen=True)
class ReferenceGrid:
    """A group for each combination of the axes' values, the last axis varying fastest."""

    result: Result
    axes: tuple[Axis, ...]

    @property
    def keys(self) -> dict[str, list[str]]:
        """Each axis's label in each group."""
        cells = list(product(*(axis.labels for axis in self.axes)))
        return {axis.name: [cell[at] for cell in cells] for at, axis in enumerate(self.axes)}

    @property
    def extrapolated(self) -> Mask:
        """Which groups hold a numeric column outside its fitted range."""
        spreads = self.result.domain.spreads

        def is_outside(axis: Axis, value: float) -> bool:
            return axis in self._numeric and not spreads[axis.name].low <= value <= spreads[axis.name].high

        outside = [[is_outside(axis, value) for value in axis.values] for axis in self.axes]
        return np.array([any(cell) for cell in product(*outside)])

    def rows(
        self, moved: Mapping[str, float] | None = None, fixed: Mapping[Node, Floats] | None = None
    ) -> tuple[Floats, Floats]:
        """Each group's design row (groups, p) and offset, with columns ``moved`` by so much and variables ``fixed``."""
        design, numeric = self.result.fit.design, self._numeric
        factors = [axis for axis in self.axes if axis not in numeric]
        blocks, offsets = [], []
        for values in product(*(axis.values for axis in numeric)):
            held = dict(zip((axis.name for axis in numeric), values, strict=True))
            following = self._following(held, factors)
            for name, step in (moved or {}).items():
                held[name] = held.get(name, self.result.domain.spreads[name].mean) + step
            settings = {**settings_at(self.result, held), **following, **(fixed or {})}
            by_level = [{**own, **(fixed or {})} for own in self._by_level(held, moved or {})]
            blocks.append(self._over_factors(factors, settings, by_level))
            offsets.append(sum(float(_evaluator(self.result, held).floats(node)[0]) for node in design.formula.offsets))
        made = [*numeric, *factors]
        order = np.arange(len(blocks) * len(blocks[0])).reshape([len(axis.values) for axis in made])
        order = order.transpose([made.index(axis) for axis in self.axes]).ravel()
        return np.concatenate(blocks)[order], np.repeat(offsets, len(blocks[0]))[order]

    @property
    def _numeric(self) -> list[Axis]:
        return [axis for axis in self.axes if axis.node not in self.result.fit.design.levels]

    def _following(self, held: Mapping[str, float], axes: Sequence[Axis]) -> dict[Node, Floats]:
        """The factors that are settled by where the numeric columns are held."""
        design, evaluator = self.result.fit.design, _evaluator(self.result, held)
        for node in (*design.formula.variables, *design.formula.offsets):
            if node not in design.levels and (texts := [n for n in columns_in(node) if n not in evaluator.columns]):
                raise OptionError(
                    f"{label(node)} mixes numbers with the levels of {texts[0]}, so it has no one value to be held at. "
                    "Write it as an interaction, with * between the terms."
                )
        computed = [
            f for f in design.levels if not isinstance(factor_inner(f), Name) and all(f != a.node for a in axes)
        ]
        settled = [f for f in computed if f in design.following or held.keys() >= set(columns_in(f))]
        return {factor: design.indicators(factor, evaluator) for factor in settled}

    def _by_level(self, held: Mapping[str, float], moved: Mapping[str, float]) -> Iterator[dict[Node, Floats]]:
        """For factors whose columns enter other variables too: all of those, at each combination of the levels."""
        design, evaluator = self.result.fit.design, _evaluator(self.result, held)
        whole = design.whole_factors
        followers = [
            v
            for v in design.formula.variables
            if v not in whole.values()
            and (design.follows_levels(v) if v in design.levels else not whole.keys().isdisjoint(columns_in(v)))
        ]
        names = [name for name in columns_in(*followers) if name in whole]
        for codes in product(*(range(len(design.levels[whole[name]])) for name in names)) if names else ():
            columns: dict[str, Column] = {}
            for name, code in zip(names, codes, strict=True):
                columns |= design.column_at(name, np.array([code]))
            shifted = {name: np.asarray(columns[name]) + step for name, step in moved.items() if name in columns}
            at_level = replace(evaluator, columns={**evaluator.columns, **columns})
            after_move = replace(evaluator, columns={**at_level.columns, **shifted})
            yield {
                v: design.indicators(v, at_level) if v in design.levels else _values(after_move, v)
                for v in (*(whole[name] for name in names), *followers)
            }

    def _over_factors(
        self, factors: Sequence[Axis], numerics: Mapping[Node, Floats], by_level: Sequence[Mapping[Node, Floats]]
    ) -> Floats:
        design = self.result.fit.design
        cells = np.array(list(product(*(axis.values for axis in factors))), dtype=np.intp)
        sizes = [len(design.levels[axis.node]) for axis in factors]
        nested = None if by_level else nested_rows(self.result, [axis.node for axis in factors], numerics)
        if nested is not None:
            return nested[np.ravel_multi_index(tuple(cells.T), sizes)] if factors else nested
        averages = {factor: np.full((1, len(levels)), 1 / len(levels)) for factor, levels in design.levels.items()}
        settings = {axis.node: np.eye(size)[codes] for axis, size, codes in zip(factors, sizes, cells.T, strict=True)}
        if not by_level:
            return design_rows(design, {**averages, **numerics, **settings}, len(cells))
        # A group is the average over the combinations that agree with it.
        totals, counts = np.zeros((len(cells), len(design.plan.names))), np.zeros((len(cells), 1))
        for own in by_level:
            agrees = np.ones(len(cells), dtype=bool)
            for node in settings.keys() & own.keys():
                agrees &= settings[node] @ own[node][0] == 1
            if count := int(agrees.sum()):
                chosen = {node: values[agrees] for node, values in settings.items()}
                totals[agrees] += design_rows(design, {**averages, **numerics, **chosen, **own}, count)
                counts[agrees] += 1
        return totals / np.where(counts > 0, counts, np.nan)


def reference_grid(result: Result, names: Sequence[str], at: Mapping[str, Any] | None = None) -> ReferenceGrid:
    """The groups of the named factors or two-valued columns. Whatever else ``at`` names comes before them."""
    if result.fit.spec.difference:
        raise OptionError(
            "A differenced fit describes changes, so it has no group means or slopes. Read its coefficients."
        )
    given = {_node(result, name): values for name, values in by_column(several)("at", {} if at is None else at).items()}
    nodes = [_node(result, str(name)) for name in names]
    if len(set(nodes)) < len(nodes):
        raise OptionError(f"{listed(names)} name one factor twice. Name each once.")
    axes = tuple(
        _axis(result, node, given.get(node)) for node in (*(node for node in given if node not in nodes), *nodes)
    )
    if (count := math.prod(len(axis.values) for axis in axes)) > MOST_GROUPS:
        raise OptionError(f"Those factors make {count:,} groups; the limit is {MOST_GROUPS:,}. Name fewer.")
    return ReferenceGrid(result, axes)


def settings_at(result: Result, values: Mapping[str, float] | None = None) -> dict[Node, Floats]:
    """Each numeric variable's columns where the data's columns are at ``values``, or else at their means.

    A variable that also reads a column of text is NaN.
    """
    design, evaluator = result.fit.design, _evaluator(result, values)
    numerics = (variable for variable in design.formula.variables if variable not in design.levels)
    return {
        v: _values(evaluator, v)
        if evaluator.columns.keys() >= set(columns_in(v))
        else np.full((1, column_count(v)), np.nan)
        for v in numerics
    }


def _values(evaluator: Evaluator, variable: Node) -> Floats:
    return np.array([rounded(part) for part in evaluator.values(variable)], dtype=np.float64).T


def _evaluator(result: Result, values: Mapping[str, float] | None = None) -> Evaluator:
    at = {**{name: spread.mean for name, spread in result.domain.spreads.items()}, **(values or {})}
    design = result.fit.design
    return Evaluator({name: np.array([value]) for name, value in at.items()}, design.info, design.constants)


def _node(result: Result, name: str) -> Node:
    design = result.fit.design
    known: dict[str, Node] = {column: Name(column) for column in numeric_columns(design)}
    known |= {
        label(node): factor
        for factor in design.levels
        for node in (bare(factor_inner(factor)), factor_inner(factor), factor)
    }
    node = known.get(name) or {folded(key): node for key, node in known.items()}.get(folded(name))
    if node is None:
        raise OptionError(
            f"{name} is not a factor or a predictor of this model. Choose {listed(known, 'or') or 'another model'}."
        )
    return node


def _axis(result: Result, node: Node, values: Sequence[Any] | None) -> Axis:
    design, name = result.fit.design, label(factor_inner(node))
    if values is not None and not values:
        raise OptionError(f"at gives no value for {name}. Give one or more.")
    if node in design.levels:
        levels = design.levels[node]
        named = levels if values is None else (level_named(result, node, levels, value) for value in values)
        chosen = tuple(dict.fromkeys(named))
        return Axis(node, tuple(map(levels.index, chosen)), chosen)
    spread, is_date = result.domain.spreads[name], design.info[name].kind == "date"
    if values is None and not spread.two_valued:
        raise OptionError(
            f"{name} is not a factor of this model. Write factor({name}) in the formula, or say with at which of its "
            "values to compare."
        )
    numbers = (spread.low, spread.high) if values is None else tuple(_number(name, value, is_date) for value in values)
    return Axis(node, numbers, tuple(map(date_text if is_date else exact, numbers)))


def level_named(result: Result, node: Node, levels: Sequence[str], value: Any) -> str:
    """The level that a user's value means."""
    level = matching_level(value, tuple(levels), factor_info(node, result.fit.design.info))
    if level is None:
        raise OptionError(f"{label(factor_inner(node))} has no level {value!r}. Choose {listed(levels, 'or')}.")
    return level


def _number(name: str, value: Any, is_date: bool) -> float:
    try:
        number = _days(str(value)) if is_date else float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not math.isfinite(number):
        raise OptionError(
            f"at needs {'a date such as 2026-03-01' if is_date else 'a number'} for {name}; got {value!r}."
        )
    return number


def _days(text: str) -> float:
    """The days from 1970 to an ISO date; NaN for bare digits, which NumPy would read as a year."""
    if not re.match(r"\d{4}-\d\d", text):
        return math.nan
    return float(np.datetime64(text, "s").astype(np.int64) / 86_400)
