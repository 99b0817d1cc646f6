"""How the rows of a line are related, and by which cause: groups, an omitted factor, sorting, or time."""

import numpy as np

from linewise.checks.finding import EVIDENCE
from linewise.checks.groups import (
    LEAST_CLUSTERS,
    GroupEffect,
    Grouping,
    design_effects,
    explaining_groups,
    group_effect,
    grouping_of,
    indicators,
)
from linewise.checks.line import Line
from linewise.checks.serial import (
    Serial,
    crosses_groups,
    lag_correlation,
    serial_correlation,
    sorted_within,
    sorting_explains,
)
from linewise.core.arrays import Floats
from linewise.core.lazy import lazy

# The log likelihood ratio at which serial correlation is taken to run on across the borders of groups.
_CROSSES = 3.0


class Dependence:
    """The evidence on a line's residuals. Each part is computed on first use."""

    def __init__(self, line: Line, groupings: list[Grouping]) -> None:
        self.line, self._groupings = line, groupings
        sample, name = line.sample, line.sample.fit.spec.cluster
        self.clusters = None if name is None else grouping_of(name, sample.chunk.columns[name])
        self.neighbours = serial_correlation(line)

    @lazy
    def _effects(self) -> list[GroupEffect]:
        return explaining_groups(self.line, self._groupings, self.clusters)

    @lazy
    def omitted(self) -> GroupEffect | None:
        """An unused column with few levels that explains the residuals."""
        return next((effect for effect in self._effects if effect.grouping.size < LEAST_CLUSTERS), None)

    @lazy
    def with_omitted(self) -> Line:
        """The line with the omitted column's levels added; itself if there is none."""
        if self.omitted is None:
            return self.line
        line, levels = self.line, indicators(self.omitted.grouping, self.line)
        return Line(line.sample, line.keep, levels if line.extra is None else np.vstack([line.extra, levels]))

    @lazy
    def identifier(self) -> GroupEffect | None:
        """An unused column with many groups that explains the residuals, other than by cutting a series in parts."""
        many = [effect.grouping for effect in self._effects if effect.grouping.size >= LEAST_CLUSTERS]
        effects = [effect for effect in self._effects if effect.grouping.size >= LEAST_CLUSTERS]
        if many and self.omitted:
            remaining = {e.grouping.name for e in explaining_groups(self.with_omitted, many, self.clusters)}
            effects = [effect for effect in effects if effect.grouping.name in remaining]
        bar = 0.0 if self.line.sample.fit.spec.se == "hac" else _CROSSES
        for effect in effects:
            if self.sorting is not None or not self._runs_across(effect.grouping, bar):
                return effect
        return None

    @lazy
    def sorting(self) -> str | None:
        """If sorting by the outcome explains the serial correlation: the column within which, or an empty name."""
        sample = self.line.sample
        if self.neighbours.p_value > EVIDENCE or sample.fit.spec.order or sample.fit.spec.difference:
            return None
        used = [grouping_of(name, sample.chunk.columns[name]) for name in sample.fit.design.predictors[:10]]
        found = sorted_within(self.line, [*used, *self._groupings, *filter(None, [self.clusters])])
        return found[0] if found is not None and sorting_explains(self.line, found[1]) else None

    @lazy
    def serial(self) -> Serial | None:
        """Correlation between neighbours that no grouping or sorting explains."""
        if self.neighbours.p_value > EVIDENCE or self.sorting is not None or self.identifier is not None:
            return None
        if self.clusters is not None and not self._runs_across(self.clusters, _CROSSES):
            return None
        if self.omitted is not None and serial_correlation(self.with_omitted).p_value > EVIDENCE:
            return None
        return self.neighbours

    @property
    def grouping(self) -> Grouping | None:
        """The groups whose rows are related: those found, or else the model's clusters."""
        return self.identifier.grouping if self.identifier else self.clusters

    def design_effects(self, columns: Floats, values: Floats) -> Floats:
        """How many times too large the squared t of each centred column against these centred values is."""
        effects = np.ones(len(columns))
        if self.grouping is not None:
            codes = self.grouping.codes[self.line.keep]
            correlation = group_effect(self.grouping, codes, values, self.line.q[:0]).correlation
            effects = design_effects(columns, codes, correlation)
        if self.serial is not None:
            both = np.minimum(
                lag_correlation(columns, self.line.pairs) * lag_correlation(values, self.line.pairs), 0.98
            )
            effects = np.maximum(effects, (1 + both) / (1 - both))
        return np.maximum(effects, 1)

    def follows_order(self, columns: Floats) -> bool:
        """Whether columns over the sample's rows change smoothly from one row to the next."""
        kept = columns[:, self.line.keep]
        return bool(lag_correlation(kept - kept.mean(axis=1, keepdims=True), self.line.pairs).max() > 0.8)

    def _runs_across(self, grouping: Grouping, bar: float) -> bool:
        serial = self.neighbours
        return serial.p_value < EVIDENCE and crosses_groups(self.line, grouping, serial.correlation) > bar
