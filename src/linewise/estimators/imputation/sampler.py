"""Chained equations: Markov chains, each of which gives a completed table every few sweeps."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import Generator

from linewise.data.chunk import Column
from linewise.estimators.imputation.auxiliaries import (
    Auxiliaries,
    Candidate,
    Gaps,
    Target,
    candidates,
    selected_auxiliaries,
    without_locks,
)
from linewise.estimators.imputation.extrapolation import overshoots
from linewise.estimators.imputation.outcome import NumericOutcome, OutcomeColumn, outcome_model, outcome_values
from linewise.estimators.imputation.starting import guessed_again
from linewise.estimators.imputation.steps import FEW_VALUES, steps_of
from linewise.estimators.imputation.table import IncompleteRows, WorkingTable

_TUNING_SWEEPS, _TABLES_EACH = 10, 5
_LEAST_SPACING, _MOST_SPACING = 3, 30


class Sampler:
    """Gibbs's sampler for the parameters and the missing values. ``auxiliary_names`` are columns that help."""

    def __init__(self, problem: IncompleteRows, rng: Generator, chosen: Sequence[Candidate] | None = None) -> None:
        """The auxiliaries are selected, unless they are already ``chosen``."""
        self.problem, self.rng = problem, rng
        design, importance = problem.design, problem.importance
        self.table = table = WorkingTable(design, problem.chunk)
        y = outcome_values(design, problem.chunk)
        self.outcome = outcome_model(problem, table, y)
        self.values: dict[str, Column] = {}
        self.steps = steps_of(problem, table, self.outcome)
        self.outcome_name = next((name for name in problem.missing if name not in design.predictors), None)
        if self.outcome_name is not None:
            observed = problem.chunk.take(~problem.missing[self.outcome_name])
            is_continuous = isinstance(self.outcome, NumericOutcome) and len(np.unique(y)) > FEW_VALUES
            passing = overshoots(problem, self.outcome_name, y - table.offset, table.numbers[: table.width])
            is_count = problem.family.outcome == "count"
            self.outcome_column = OutcomeColumn(design, observed, is_continuous, is_count, passing)
            self.outcome.limits = self.outcome_column.limits
        known = np.append(np.arange(table.width), self.outcome.place)
        if chosen is None:
            groups = next(iter(problem.intercepts), None)
            chosen = selected_auxiliaries(list(candidates(problem.unused)), self._targets(), groups)
            chosen = without_locks(chosen, table.numbers[known], self._gaps())
        self.chosen = chosen
        self.auxiliaries = Auxiliaries(table, known, chosen, problem.intercepts, importance)
        self.auxiliary_names = tuple(dict.fromkeys(candidate.name for candidate in chosen))

    def tables(self, count: int) -> Iterator[dict[str, Column]]:
        """The imputed values of each column, for so many tables.

        A sweep keeps about as much of the last table as is missing, or as did not move. The tables are spaced so that
        little is left of that.
        """
        complete, importance = self.problem.complete, self.problem.importance
        # The first guesses ignore the outcome. A close fit that learnt from them would be slow to forget it.
        if complete.sum() >= 3 * self.table.width:
            self.outcome.regression.importance = np.where(complete, 1.0 if importance is None else importance, 0.0)
        for sweep in range(_TUNING_SWEEPS):
            self._sweep(tuning=True)
            if sweep == _TUNING_SWEEPS // 2:
                self.outcome.regression.importance = importance
        stickiness = max((step.predictor.stickiness for step in self.steps), default=0.0)
        sluggishness = max((step.predictor.sluggishness for step in self.steps), default=1.0)
        forgetting = min(float(complete.mean()), self._observed_share()) * (1 - stickiness) / sluggishness
        spacing = max(_LEAST_SPACING, math.ceil(1.5 / max(forgetting, 1.5 / _MOST_SPACING)))
        for table in range(count):
            for _ in range(spacing if table else 4 * spacing):
                self._sweep(tuning=False)
            yield dict(self.values)

    def _observed_share(self) -> float:
        """The least share of the information about any contrast that lies in the rows whose outcome is known."""
        columns = self.table.numbers[: self.table.width]
        lacking = columns[:, self.problem.unknown_outcomes]
        lost = np.linalg.lstsq(columns @ columns.T, lacking @ lacking.T, rcond=1e-10)[0]
        return 1 - float(np.linalg.eigvals(lost).real.max())

    @np.errstate(all="ignore")
    def _sweep(self, tuning: bool) -> None:
        self.outcome.draw_parameters(self.rng)
        self.auxiliaries.draw(self.rng)
        for step in self.steps:
            self.values[step.name] = step.draw(self.auxiliaries, self.rng, tuning)
        if self.outcome_name is not None:
            rows = np.flatnonzero(self.problem.missing[self.outcome_name])
            drawn = self.outcome.draw_values(rows, self.auxiliaries, self.rng)
            self.values[self.outcome_name], y = self.outcome_column.nearest(drawn, self.rng)
            self.outcome.store(rows, y)

    def _targets(self) -> Iterator[Target]:
        numbers, missing, rows = self.table.numbers, self.problem.missing, self.problem.rows_to_learn_from
        for step in self.steps:
            if step.level is None:
                known = numbers[np.append(step.shared, self.outcome.place)]
                yield Target(step.predictor.encoded(), missing[step.name], rows(missing[step.name]), known)
        if self.outcome_name is not None:
            gaps = missing[self.outcome_name]
            yield Target(numbers[self.outcome.place], gaps, rows(gaps), numbers[: self.table.width])

    def _gaps(self) -> list[Gaps]:
        """Those of each incomplete column, among the model's columns and then the outcome."""
        missing = self.problem.missing
        gaps = [Gaps(step.places, missing[step.name]) for step in self.steps]
        if self.outcome_name is not None:
            gaps.append(Gaps(np.array([self.table.width]), missing[self.outcome_name]))
        return gaps


def tables_of_chains(first: Sampler, count: int) -> Iterator[dict[str, Column]]:
    """A few tables from each of several chains. Where those settle apart, that enters the variance between tables."""
    chains = math.ceil(count / _TABLES_EACH)
    for chain in range(chains):
        sampler = Sampler(guessed_again(first.problem, first.rng), first.rng, first.chosen) if chain else first
        yield from sampler.tables(len(range(chain, count, chains)))
