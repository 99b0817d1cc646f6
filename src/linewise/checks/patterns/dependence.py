"""How the residuals of a refit are related, the simplest cause first: an unused factor, groups, then neighbours."""

import numpy as np

from linewise.checks.patterns.group_effects import GroupEffect, beyond_parts, group_effect, smoothness
from linewise.checks.patterns.groups import (
    Grouping,
    column_groupings,
    follow,
    grouping_of,
    is_cross_classification,
    less_group_means,
    mid_ranks,
    own_groupings,
    paired_groupings,
)
from linewise.checks.patterns.shapes import bendable_variables
from linewise.checks.patterns.timeline import (
    Serial,
    crosses_borders,
    find_timeline,
    p_value_within,
    serial_correlation,
    sorted_by_outcome,
)
from linewise.checks.thresholds import (
    ALIKE,
    BEYOND_DOUBT,
    COMMON_LABEL,
    COMMON_NUMBER,
    CROSSES_BORDERS,
    EVEN_GROUPS,
    EVIDENCE,
    FEW_GROUPS,
    HINT,
    MANY_GROUPS,
    MOST_CORRELATION,
    MOST_SEASONS,
    PLENTY_OF_GROUPS,
    TOO_NARROW,
)
from linewise.core.arrays import Floats, Ints
from linewise.core.lazy import lazy
from linewise.inference.diagnostics.comparison import group_sums
from linewise.inference.diagnostics.refit import Refit
from linewise.inference.distributions import f_p_value


class Structure:
    """What the columns say of how the rows were gathered, whatever the residuals are.

    ``factors`` are the unused columns that could join the model, and ``identifiers`` those that could be clusters.
    """

    def __init__(self, whole: Refit) -> None:
        sample, spec = whole.sample, whole.sample.fit.spec
        self.groupings, self.absorbed = column_groupings(sample), own_groupings(sample) if sample.effects else []
        # Newey-West errors within units do not allow for what the rows of a unit share.
        self.clusters = None if spec.se == "hac" or spec.cluster is None else grouping_of(sample, spec.cluster)
        self.timeline = find_timeline(sample, self.groupings)
        self.is_table = is_cross_classification(sample, self.groupings)
        self.sorting = None if self.timeline.timed else sorted_by_outcome(sample, self.timeline.pairs, self.groupings)
        ways = [grouping_of(sample, name) for name in spec.clusters] if self.clusters else []
        # Clusters allow for finer groups.
        unused = [g for g in (*self.groupings, *paired_groupings(self.groupings)) if not g.used]
        unused = [g for g in unused if not any(map(g.within, ways))]
        found = [g for g in unused if self._identifies(whole, g)]
        named, labels = [g.columns for g in found], [g for g in found if g.is_label and not g.parts]
        # A number that happens to be the same for two schools does not name them.
        merged = {g.name for g in found for o in labels if g.size < o.size < EVEN_GROUPS * g.size and o.within(g)}
        self.identifiers = [g for g in found if g.name not in merged]
        self.factors = [g for g in unused if self._are_few(g) and g.is_label and g.columns not in named]

    def _are_few(self, grouping: Grouping) -> bool:
        """Few enough for a mean each. So are the months or hours that come round again in one series."""
        is_season = self.timeline.is_series and grouping.by_design and not grouping.in_blocks
        return grouping.size < MANY_GROUPS or (is_season and grouping.size <= MOST_SEASONS and not grouping.parts)

    def _identifies(self, whole: Refit, grouping: Grouping) -> bool:
        """A few groups are clusters if they are a panel's units, or if a slope compares whole groups."""
        # A value that most rows have, such as no visits to hospital, is no subject.
        most = (COMMON_LABEL if grouping.is_label else COMMON_NUMBER) * len(grouping.codes)
        if grouping.size < FEW_GROUPS or np.bincount(grouping.codes).max() > most:
            return False
        # A number that rises with a predictor is another measure of that.
        predictors = map(whole.sample.values, bendable_variables(whole.sample))
        if grouping.is_histogram and not grouping.by_design and follow(grouping.codes, predictors):
            return False
        if not self._are_few(grouping) or grouping is self.timeline.unit or not whole.sample.fit.design.formula.terms:
            return True
        return bool((whole.estimable & ~whole.adding(grouping.indicators()).estimable).any())


class Dependence:
    """The evidence on one refit's residuals. Each part is computed on first use."""

    def __init__(self, line: Refit, structure: Structure) -> None:
        self.line, self.structure = line, structure
        self.pairs = structure.timeline.pairs.among(line.keep, len(line.sample))

    @lazy
    def factor(self) -> Grouping | None:
        """The unused column with few values that explains the residuals best, if one does."""
        effects = [self._effect(self.line, grouping) for grouping in self.structure.factors]
        best = min(effects, key=lambda effect: (effect.p_value, -effect.correlation), default=None)
        return best.grouping if best and best.p_value * len(effects) < EVIDENCE else None

    @lazy
    def adjusted(self) -> Refit:
        """The refit with that factor added."""
        return self.line if self.factor is None else self.line.beside(self.factor.indicators())

    @lazy
    def neighbours(self) -> Serial:
        """The correlation of neighbours, whatever its cause."""
        return serial_correlation(self.adjusted, self.pairs)

    @lazy
    def groups(self) -> GroupEffect | None:
        """The groups whose rows are most clearly alike, beyond any clusters that the errors allow for."""
        line, identifiers = self.adjusted, self.structure.identifiers
        effects = [self._effect(line, grouping) for grouping in identifiers]
        found = [e for e in effects if e.p_value * len(effects) < EVIDENCE and self._are_groups(e, len(effects))]
        # A number that describes whole groups, such as a school's mean, is not what identifies them.
        found = [effect for effect in found if effect.grouping.is_label] or found
        if (best := min(found, key=self._rank, default=None)) is None:
            return None
        # The clearest groups may spare the slopes, as a panel's years can, while groups that cross them do not.
        crossing = (e for e in found if not (e.grouping.parts or best.grouping.within(e.grouping)))
        worse = (e for e in crossing if self._harm(e) > TOO_NARROW**2 * self._harm(best))
        best = min(worse, key=self._rank, default=best)
        # Numbers that start again in each block of another column may not mean the same group in all of them.
        pairs = [e for e in found if e.grouping.in_blocks and e.grouping.parts and e.grouping.within(best.grouping)]
        return min(pairs, key=self._rank) if pairs and not best.grouping.in_blocks else self._outermost(best)

    def _harm(self, effect: GroupEffect) -> float:
        """The largest factor by which these groups raise the variance of a slope."""
        return float(self.inflation(effect.grouping, self.adjusted.slope_weights, self.adjusted.e).max(initial=1))

    def _outermost(self, found: GroupEffect) -> GroupEffect:
        """The largest groups that hold these, as lots hold wafers, and differ by more than these do."""
        inner = self._effect(self.line, found.grouping)
        # Numbers that start again in each block may not mean the same group throughout.
        outer = [part for part in found.grouping.parts[:1] if part.in_blocks or not found.grouping.in_blocks]
        if not found.grouping.parts:
            outer = [g for g in self.structure.identifiers if g.is_label and found.grouping.within(g)]
            # Any number that describes whole groups holds them too, as a person's years of schooling do.
            outer = [g for g in outer if g.values is None or (g.in_blocks and 2 * g.size <= found.grouping.size)]
        for effect in (self._effect(self.line, grouping) for grouping in sorted(outer, key=lambda g: g.size)):
            df, rest = inner.df_between - effect.df_between, max(inner.between - effect.between, 1e-300)
            f = effect.between / max(effect.df_between, 1) * df / rest
            # With so many blocks, nothing is gained by a second column that splits some of them.
            is_enough = bool(found.grouping.parts) and effect.grouping.size >= PLENTY_OF_GROUPS
            if is_enough or (f_p_value(f, effect.df_between, df) < HINT):
                return effect
        return found

    @staticmethod
    def _rank(effect: GroupEffect) -> tuple[float, float, float]:
        """The clearest first; of columns that make the same groups, text and then the plainest numbers."""
        values = effect.grouping.values
        return float(f"{effect.p_value:.3g}"), -round(effect.between, 6), 0 if values is None else float(np.ptp(values))

    def _are_groups(self, effect: GroupEffect, tried: int) -> bool:
        line, grouping = self.adjusted, effect.grouping
        codes, timeline = grouping.codes[line.keep], self.structure.timeline
        if grouping.parts:
            bar = HINT if grouping.in_blocks and not grouping.parts[0].in_blocks else EVIDENCE / tried
            if beyond_parts(effect, [self._effect(line, part) for part in grouping.parts]) > bar:
                return False
        # A far row that is alone in its group makes the groups differ, though no two rows are alike.
        if self._effect(line, grouping, mid_ranks(line.e) - 0.5).p_value > HINT:
            return False
        independent_codes, e, _ = self._independent(line, grouping, line.e)
        if (smooth := smoothness(grouping, independent_codes, e)) > (HINT if grouping.by_design else BEYOND_DOUBT):
            # Subjects that were numbered in the order of their outcomes are smoother than chance lets a measurement be.
            return grouping.in_blocks and smooth > 1 - BEYOND_DOUBT
        # Any column that cuts a series into stretches has rows that are alike. Groups in order of their means look
        # like such stretches at their borders, but not inside.
        across, inside = self.runs_across(grouping), p_value_within(line.e, codes, self.pairs) < EVIDENCE
        if timeline.is_series:
            return not (across or (inside and timeline.column and grouping.in_blocks))
        # Nor may a faint likeness of a panel's hours hide that of each unit's successive rows.
        is_faint = timeline.timed and effect.correlation < ALIKE * self.neighbours.correlation
        return self.structure.sorting is not None or not (across and (inside or is_faint))

    def _effect(self, line: Refit, grouping: Grouping, e: Floats | None = None) -> GroupEffect:
        return group_effect(grouping, *self._independent(line, grouping, line.e if e is None else e))

    def _independent(self, line: Refit, grouping: Grouping, e: Floats) -> tuple[Ints, Floats, Floats]:
        """The groups' codes, the residuals ``e`` and the model's columns, free of what any clusters share."""
        codes, clusters = grouping.codes[line.keep], self.structure.clusters
        if clusters is None:
            return codes, e, line.q
        given = clusters.codes[line.keep]
        if not clusters.within(grouping):
            return codes, less_group_means(e, given), line.q
        # The clusters lie inside these groups, so each cluster counts once.
        firsts = np.unique(given, return_index=True)[1]
        means, constant = (e - less_group_means(e, given))[firsts], np.ones((1, len(firsts)))
        return codes[firsts], means - means.mean(), constant / len(firsts) ** 0.5

    def runs_across(self, grouping: Grouping) -> bool:
        """Whether neighbours are alike even where they belong to different groups."""
        codes, correlation = grouping.codes[self.line.keep], self.neighbours.correlation
        return crosses_borders(self.adjusted.e, codes, self.pairs, correlation) > CROSSES_BORDERS

    @lazy
    def serial(self) -> Serial | None:
        """Correlation between neighbours that neither groups nor the model's clusters account for."""
        clusters = self.structure.clusters
        if self.neighbours.p_value > EVIDENCE or (self.structure.is_table and not self.structure.timeline.timed):
            return None
        return None if self.groups or (clusters and not self.runs_across(clusters)) else self.neighbours

    @lazy
    def drift(self) -> float:
        """The serial correlation that other tests must allow for: none in a panel, or where sorting made it."""
        if self.serial is None or self.structure.sorting is not None or self.structure.timeline.unit:
            return 0.0
        return self.serial.correlation

    @property
    def grouping(self) -> Grouping | None:
        """The groups whose rows are related: those found, or else the model's clusters."""
        return self.groups.grouping if self.groups else self.structure.clusters

    def inflation(self, grouping: Grouping, columns: Floats, values: Floats) -> Floats:
        """Moulton's (1986) factor for each column."""
        codes, lengths = grouping.codes[self.line.keep], np.maximum(np.square(columns).sum(axis=1), 1e-300)
        correlation = group_effect(grouping, codes, values, self.line.q[:0]).correlation
        result: Floats = 1 + correlation * (np.square(group_sums(columns, codes)).sum(axis=1) / lengths - 1)
        return result

    def design_effects(self, columns: Floats, values: Floats) -> Floats:
        """How many times too large the squared t of each centred column against these centred values is."""
        effects = np.ones(len(columns)) if self.grouping is None else self.inflation(self.grouping, columns, values)
        if self.drift or self.structure.timeline.unit:
            both = np.minimum(self.pairs.correlation(columns) * self.pairs.correlation(values), MOST_CORRELATION)
            effects = np.maximum(effects, (1 + both) / (1 - both))
        return np.maximum(effects, 1)
