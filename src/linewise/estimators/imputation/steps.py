"""One predictor's turn in a sweep: what its values do to the model's columns, and so to the likelihood."""

from functools import partial

import numpy as np
from numpy.random import Generator

from linewise.core.arrays import Floats, Ints
from linewise.data.chunk import Column, Labels
from linewise.data.completed import with_values
from linewise.design.levels import factor_inner
from linewise.estimators.imputation.auxiliaries import Auxiliaries
from linewise.estimators.imputation.extrapolation import overshoots
from linewise.estimators.imputation.outcome import OutcomeModel
from linewise.estimators.imputation.predictors import (
    Categorical,
    Continuous,
    IncompletePredictor,
    Likelihood,
    RegressionUnits,
    few_values,
)
from linewise.estimators.imputation.regressions import RowGroups
from linewise.estimators.imputation.scales import best_scale, possible_values
from linewise.estimators.imputation.table import ColumnChanges, IncompleteRows, WorkingTable, evaluated
from linewise.formula.syntax import Name, columns_in
from linewise.formula.uses import uses

# A number with no more values than this is only ever given one of them.
FEW_VALUES = 6
# Bounds the memory that the candidates' model columns take at a time.
_BATCH_CELLS = 2**18


class Step:
    """A predictor with gaps. Its values belong to units: the rows, or the groups of its ``level``.

    It is regressed on the table's columns at ``others``: the ``shared`` ones of the model, which do not read it, and
    the other predictors' ``own``, which are added where the model does not have a predictor on its best scale.
    """

    def __init__(self, problem: IncompleteRows, table: WorkingTable, outcome: OutcomeModel, name: str) -> None:
        self.table, self.outcome, self.name, self.level = table, outcome, name, problem.levels.get(name)
        self.rows, self.plans = np.flatnonzero(problem.missing[name]), table.terms_with(name)
        self.places = table.places_of(name)
        self.others = self.shared = np.delete(np.arange(table.width), self.places)
        read = columns_in(*(node for plan in self.plans for node in plan.term), *table.design.formula.offsets)
        self.partners = [other for other in read if other != name]
        self.units = np.arange(table.rows) if self.level is None else problem.groups[self.level].codes
        self.missing, self.unit_of_gap = np.unique(self.units[self.rows], return_inverse=True)
        if self.level is not None:
            self.summing = RowGroups(self.units).summing()
            self.gap_summing = RowGroups(self.unit_of_gap).summing()
        self.predictor = self._predictor(problem)
        self.own = table.add(
            [] if _is_a_term(table, name) and not self.predictor.is_skewed else self.predictor.encoded()[:, self.units]
        )

    def _predictor(self, problem: IncompleteRows) -> IncompletePredictor:
        firsts = np.unique(self.units, return_index=True)[1]
        column, observed = self.table.columns[self.name][firsts], ~problem.missing[self.name][firsts]
        unchecked = np.bincount(self.unit_of_gap, ~problem.unknown_outcomes[self.rows]) == 0
        setting = RegressionUnits(self.missing, unchecked, problem.intercepts, problem.importance)
        if self.level is not None:
            coarser = [own.codes for own in problem.groups if (own.codes[firsts][self.units] == own.codes).all()]
            groups = [RowGroups(codes[firsts]) for codes in coarser if codes.max() < len(firsts) - 1]
            setting = RegressionUnits(self.missing, unchecked, groups, None)
        if isinstance(column, Labels) or _is_categorical(self.table, self.name):
            return Categorical(setting, *few_values(column, observed))
        # First guesses ignore the other predictors, and so would hide a close relation on one of the scales.
        sample = problem.stand_ins if self.level is None else np.arange(len(firsts))
        known = self.table.numbers[np.append(self.shared, self.outcome.place)]
        passing = overshoots(problem, self.name, column.astype(np.float64)[self.units], known)
        return Continuous(setting, column.astype(np.float64), self._by_unit(self.shared), sample, passing)

    def draw(self, auxiliaries: Auxiliaries, rng: Generator, tuning: bool) -> Column:
        """Draw the missing values, and bring the table up to date."""
        table, rows = self.table, self.rows
        values = self.predictor.draw(self._by_unit(self.others), self._likelihood(auxiliaries), rng, tuning)
        changes, offset = self._changes(table.numbers[self.places[:, None], rows], values, 1)
        if self.level is not None:
            values = values[self.unit_of_gap]
            moves = (self.outcome.regression.slopes(self.places, rows) * changes[:, 0]).sum(axis=0)
            self.outcome.regression.effects[self.level].values[self.missing, 0] -= self._unit_means(moves[None])[0]
        table.numbers[self.places[:, None], rows] += changes[:, 0]
        table.offset[rows] = np.ravel(offset)
        table.columns[self.name] = with_values(table.columns[self.name], rows, values)
        if len(self.own):
            table.numbers[self.own[:, None], rows] = table.standardised(
                self.own, self.predictor.encoded()[:, self.units[rows]]
            )
        return values

    def _likelihood(self, auxiliaries: Auxiliaries) -> Likelihood:
        outcome, rows = self.outcome, self.rows
        changed = partial(self._changes, self.table.numbers[self.places[:, None], rows])
        linear, slopes = outcome.linear(rows), outcome.regression.slopes(self.places, rows)[:, None]

        def of_rows(candidates: Column, count: int) -> Floats:
            changes, offset = changed(candidates, count)
            moved = linear + (slopes * changes).sum(axis=0)
            return outcome.joint_log_likelihood(rows, moved, offset, ColumnChanges(self.places, changes), auxiliaries)

        def of_groups(candidates: Column, count: int) -> Floats:
            # A group's own effect moves the other way. Were it held, it would pin the value where it stands.
            assert self.level is not None
            changes, offset = changed(candidates, count)
            moves, effects = (slopes * changes).sum(axis=0), outcome.regression.effects[self.level]
            means = self._unit_means(moves)
            # The change in the log prior of the group's intercept, as that falls by the mean move.
            prior = means * (effects.values[self.missing] @ effects.precision[0] - means * effects.precision[0, 0] / 2)
            logs = outcome.log_likelihood(
                rows, linear + moves - means[:, self.unit_of_gap], offset, ColumnChanges(self.places, changes)
            )
            sums: Floats = logs @ self.gap_summing.T + prior
            return sums

        def in_batches(candidates: Column, count: int) -> Floats:
            function = of_rows if self.level is None else of_groups
            units = len(self.missing)
            size = max(1, _BATCH_CELLS // (len(rows) * (len(self.places) + 1)))
            spans = [(start, min(start + size, count)) for start in range(0, count, size)]
            return np.vstack(
                [function(candidates[start * units : stop * units], stop - start) for start, stop in spans]
            )

        return in_batches

    def _changes(self, present: Floats, candidates: Column, count: int) -> tuple[Floats, Floats | float]:
        """How ``count`` candidates per unit would change the table, shape (places, count, rows), and their offsets."""
        table, size = self.table, len(self.rows)
        if self.level is not None:
            candidates = candidates[(np.arange(count)[:, None] * len(self.missing) + self.unit_of_gap).ravel()]
        columns = {name: table.columns[name][np.tile(self.rows, count)] for name in self.partners}
        terms, offset = evaluated(table.design, self.plans, columns | {self.name: candidates})
        changes = table.standardised(self.places, np.array(terms).reshape(-1, count * size)).reshape(-1, count, size)
        changes -= present[:, None]
        return changes, offset if isinstance(offset, float) else offset.reshape(count, size)

    def _by_unit(self, places: Ints) -> Floats:
        columns = self.table.numbers[places]
        return columns if self.level is None else columns @ self.summing.T / np.bincount(self.units)

    def _unit_means(self, values: Floats) -> Floats:
        means: Floats = values @ self.gap_summing.T / np.bincount(self.unit_of_gap)
        return means


def steps_of(problem: IncompleteRows, table: WorkingTable, outcome: OutcomeModel) -> list[Step]:
    """A step for each predictor that has gaps, with every other predictor among the columns of its regression."""
    steps = [Step(problem, table, outcome, name) for name in table.design.predictors if name in problem.missing]
    complete = [name for name in table.design.predictors if steps and name not in problem.missing]
    added = [_own_columns(table, name) for name in complete]
    for step in steps:
        step.others = np.concatenate([step.shared, *added, *(other.own for other in steps if other is not step)])
    # Those of groups read the missing outcomes, which the others leave out of date until they are drawn again.
    return sorted(steps, key=lambda step: step.level is None)


def _own_columns(table: WorkingTable, name: str) -> Ints:
    column = table.columns[name]
    if isinstance(column, Labels) or _is_categorical(table, name):
        levels, codes = few_values(column, np.ones(table.rows, dtype=bool))
        return table.add([] if _is_a_term(table, name) else [codes == code for code in range(1, len(levels))])
    values = column.astype(np.float64)
    scale = best_scale(possible_values(values), values, table.numbers[:1])
    if scale.is_skewed:
        return table.add([scale.forward(values)])
    return table.add([] if _is_a_term(table, name) else [values])


def _is_categorical(table: WorkingTable, name: str) -> bool:
    column = table.columns[name]
    is_factor = (name, "category") in uses(*table.design.formula.variables)
    return isinstance(column, Labels) or is_factor or len(np.unique(column)) <= FEW_VALUES


def _is_a_term(table: WorkingTable, name: str) -> bool:
    """Whether a term of the model is the column alone."""
    alone = [factor_inner(term[0]) for term in table.design.formula.terms if len(term) == 1]
    return Name(name) in alone
