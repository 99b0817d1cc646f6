"""The rows that are being completed: their data columns, and those as the standardised columns of regressions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.data.chunk import Chunk, Column
from linewise.design.arithmetic import Evaluator
from linewise.design.design import Design
from linewise.design.plan import TermPlan
from linewise.estimators.families import Family
from linewise.estimators.imputation.regressions import RowGroups
from linewise.formula.syntax import columns_in
from linewise.solver.double_double import rounded


@dataclass(frozen=True)
class IncompleteRows:
    """Rows to complete. The ``chunk`` holds a first guess wherever ``missing`` says that a column has no value.

    Attributes
    ----------
    design : has an intercept, and every variable of the formula among its terms
    groups : the finest first
    levels : for a column that is constant within groups, the index of those
    weights, importance : precisions or numbers of trials; a survey's weights
    unequal : whether the variance of a numeric outcome may follow the predictors
    unused : the columns outside the model
    stand_ins : each row itself, or if it has gaps a complete row with a like outcome, where there are enough of those
    """

    design: Design
    family: Family
    chunk: Chunk
    missing: Mapping[str, Mask]
    groups: Sequence[RowGroups]
    levels: Mapping[str, int]
    weights: Floats | None
    importance: Floats | None
    unequal: bool
    unused: Mapping[str, Column]
    stand_ins: Ints

    @property
    def complete(self) -> Mask:
        """Which rows have no gap."""
        complete: Mask = ~np.any(list(self.missing.values()), axis=0)
        return complete

    @property
    def unknown_outcomes(self) -> Mask:
        """Which rows lack their outcome."""
        return self.missing.get(columns_in(self.design.formula.outcome)[0], np.zeros(len(self.chunk), dtype=bool))

    @property
    def intercepts(self) -> list[RowGroups]:
        """The groups of every regression but the outcome's: a random intercept for each."""
        return [RowGroups(own.codes) for own in self.groups]

    def rows_to_learn_from(self, gaps: Mask) -> Mask:
        """For a column with these gaps. First guesses would make a choice depend on the seed, so few are used."""
        complete = self.complete
        return complete if 2 * complete.sum() >= (~gaps).sum() else ~gaps


class ColumnChanges(NamedTuple):
    """The ``amounts`` (places, k, rows) by which k candidates would change the table's columns at some ``places``."""

    places: Ints
    amounts: Floats


class WorkingTable:
    """``numbers`` (columns, rows) begins with the model's columns, the constant first. More are added with :meth:`add`.

    ``design`` has an intercept, and every variable of the formula among its terms.
    """

    def __init__(self, design: Design, chunk: Chunk) -> None:
        self.design, self.columns, self.rows = design, dict(chunk.columns), len(chunk)
        self.numbers = np.ones((1, self.rows))
        self.centres = np.zeros(1)
        self.units = np.ones(1)
        columns, offset = evaluated(design, design.plan.terms, chunk.columns)
        self.add(columns)
        self.width = len(self.numbers)
        self.offset = offset + np.zeros(self.rows)

    def add(self, columns: Sequence[Floats] | Floats) -> Ints:
        """Append columns, and give their places. Two values are set a unit apart, and others get a unit variance."""
        values = np.array(columns, dtype=np.float64).reshape(-1, self.rows)
        low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        is_two_valued = ((values == low) | (values == high)).all(axis=1)
        centres = values.mean(axis=1)
        units = np.where(is_two_valued, (high - low)[:, 0], values.std(axis=1))
        self.centres = np.append(self.centres, centres)
        self.units = np.append(self.units, np.where(units, units, 1))
        places = np.arange(len(self.numbers), len(self.centres))
        self.numbers = np.vstack([self.numbers, self.standardised(places, values)])
        return places

    def standardised(self, places: Ints, values: Floats) -> Floats:
        """Values (places, rows) as they would be stored."""
        result: Floats = (values - self.centres[places, None]) / self.units[places, None]
        return result

    def terms_with(self, name: str) -> list[TermPlan]:
        """The terms that read a data column."""
        return [plan for plan in self.design.plan.terms if name in columns_in(*plan.term)]

    def places_of(self, name: str) -> Ints:
        """The model's columns that read a data column."""
        return np.array([place for plan in self.terms_with(name) for place in plan.columns], dtype=np.intp)


def evaluated(
    design: Design, plans: Sequence[TermPlan], columns: Mapping[str, Column]
) -> tuple[list[Floats], Floats | float]:
    """Some terms' model columns, and the offset. Where a value is impossible, they are not finite."""
    evaluator = Evaluator(columns, design.info, design.constants)
    offset: Floats | float = sum((evaluator.floats(node) for node in design.formula.offsets), 0.0)
    return [column for plan in plans for column in _term_columns(design, plan, evaluator)], offset


def _term_columns(design: Design, plan: TermPlan, evaluator: Evaluator) -> list[Floats]:
    firsts, columns = dict(plan.factors), list[Floats]()
    for variable in plan.term:
        if variable in firsts:
            parts = list(design.indicators(variable, evaluator).T[firsts[variable] :])
        else:
            parts = [np.asarray(rounded(part), dtype=np.float64) for part in evaluator.values(variable)]
        columns = [column * part for part in parts for column in columns] if columns else parts
    return columns
