"""Columns that sort the rows into groups, told by their values alone, and whether the residuals follow them."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from linewise.checks.thresholds import (
    BEYOND_DOUBT,
    DERIVED_SHARE,
    EVEN_GROUPS,
    EVIDENCE,
    FEW_GROUPS,
    FEW_STRAYS,
    HEAP,
    KNOWN_SHARE,
    MANY_GROUPS,
    MANY_VALUES,
    MOST_LABELS,
    MOST_VALUES,
    PLENTY_OF_GROUPS,
    PLOT_ROWS,
    RETURNING_GROUPS,
    SPARSE_NUMBERS,
    THIN_TAIL,
)
from linewise.core.arrays import Array, Floats, Ints
from linewise.data.chunk import Chunk, Column, Labels, is_missing
from linewise.design.levels import coded_numbers
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.sample import RowSet, Sample

# Bounds on the work: the rows that show a column to be continuous, and the columns that are tried in pairs.
_GLANCE, _MOST_PAIRED = 400, 12


class Grouping(NamedTuple):
    """One column, or the two ``parts`` together, as a code for each row of the sample.

    Codes follow the order of a numeric column's distinct ``values``. ``used`` says that the formula reads it.
    """

    columns: tuple[str, ...]
    codes: Ints
    size: int
    used: bool
    values: Floats | None = None
    parts: tuple["Grouping", ...] = ()

    @property
    def name(self) -> str:
        """As ``cluster=`` takes it."""
        return ":".join(self.columns)

    @property
    def in_blocks(self) -> bool:
        """Whether the rows of each group stand together, or those of nearly each."""
        returns = np.count_nonzero(np.diff(self.codes)) + 1 - self.size
        return bool(returns <= RETURNING_GROUPS * min(self.size, len(self.codes) - self.size))

    @property
    def by_design(self) -> bool:
        """Whether the groups have about one size, or stand in blocks: not how a property of the rows falls."""
        counts = np.bincount(self.codes)
        return bool(counts.max() <= EVEN_GROUPS * counts.mean()) or self.in_blocks

    @property
    def is_whole(self) -> bool:
        """Whether the values are text or whole numbers."""
        return self.values is None or not (self.values % 1).any()

    @property
    def is_histogram(self) -> bool:
        """Whether the groups' sizes rise and fall with their numbers, as a measurement's do, by von Neumann's ratio."""
        # One large group at an end would pass for a slope in the sizes.
        counts = np.bincount(self.codes)
        roots = np.sqrt(np.minimum(counts, np.sort(counts)[-2:][0]))
        # Hundreds of identifiers can have like sizes in runs, and always do in a sample of runs of rows.
        if self.values is None or np.ptp(roots) == 0 or (self.size > MANY_VALUES and not self._has_tail):
            return False
        likeness = 1 - float(np.mean(np.diff(roots) ** 2) / roots.var(ddof=1)) / 2
        return bool(likeness * math.sqrt(self.size) > -ndtri(EVIDENCE))

    @property
    def _has_tail(self) -> bool:
        counts, tenth = np.bincount(self.codes), math.ceil(self.size / 10)
        return bool(min(counts[:tenth].mean(), counts[-tenth:].mean()) < THIN_TAIL * counts.mean())

    @property
    def is_measurement(self) -> bool:
        """Whether the numbers make a histogram with a tail, or have heaps, as the weeks worked do at 0 and 52."""
        has_heaps = self.size >= PLENTY_OF_GROUPS and np.sort(np.bincount(self.codes))[-2] > HEAP * len(self.codes)
        return self.values is not None and bool(has_heaps or (self.is_histogram and self._has_tail))

    @property
    def is_sparse(self) -> bool:
        """Whether the numbers lie so far apart, in their least step, that a measurement would seldom repeat one."""
        return self.values is not None and np.ptp(self.values) > SPARSE_NUMBERS * self.size * np.diff(self.values).min()

    @property
    def is_label(self) -> bool:
        """Whether the values are text, or whole numbers that count up or are laid out by design."""
        counts_up = self.values is None or float(np.ptp(self.values)) < 2 * self.size
        return self.is_whole and (self.by_design or (counts_up and not self.is_histogram))

    def indicators(self) -> Floats:
        """A column for each group but the first; shape (size - 1, rows)."""
        return np.asarray(self.codes == np.arange(1, self.size)[:, None], dtype=np.float64)

    def means(self, values: Array) -> Floats:
        """Each group's mean of some values over the sample."""
        return np.bincount(self.codes, values) / np.bincount(self.codes)

    def crossed(self, other: "Grouping") -> "Grouping":
        """The cells that these groups make with the other's."""
        cells, codes = np.unique(self.codes * other.size + other.codes, return_inverse=True)
        columns = tuple(dict.fromkeys(self.columns + other.columns))
        return Grouping(columns, codes, len(cells), False, None, (self, other))

    @property
    def are_plots(self) -> bool:
        """Whether the cells of two parts are many, and hold several rows each."""
        return max(MANY_GROUPS - 1, *(part.size for part in self.parts)) < self.size <= len(self.codes) / 2

    def within(self, other: "Grouping") -> bool:
        """Whether each of these groups lies inside one of the other's."""
        owners = np.zeros(self.size, dtype=np.intp)
        owners[self.codes] = other.codes
        return np.array_equal(owners[self.codes], other.codes)


def grouping_of(sample: RowSet, name: str) -> Grouping:
    """Any column as groups. Missing values form one."""
    column = sample.chunk.columns[name]
    values, codes = (None, column.codes) if isinstance(column, Labels) else coded_numbers(column)
    codes = codes.astype(np.intp) + 1
    present = np.bincount(codes) > 0
    if values is not None:
        values = values[np.flatnonzero(present[1:])].astype(np.float64) if present[1:].any() else None
    design = sample.fit.design
    used = name in design.predictors or name in design.formula.group_columns
    return Grouping((name,), (np.cumsum(present) - 1).take(codes), int(present.sum()), used, values)


def codes_of(chunk: Chunk, names: Sequence[str]) -> Ints:
    """A code for each combination of some columns' values."""
    columns = (chunk.columns[name] for name in names)
    codes = [column.codes if isinstance(column, Labels) else coded_numbers(column)[1] for column in columns]
    return np.unique(codes, axis=1, return_inverse=True)[1].ravel()


def own_groupings(sample: Sample) -> list[Grouping]:
    """The groups of each absorbed or random factor."""
    coded = {columns: codes_of(sample.chunk, columns) for columns in sample.fit.groupings}
    return [Grouping(columns, codes, int(codes.max()) + 1, True) for columns, codes in coded.items()]


def column_groupings(sample: Sample) -> list[Grouping]:
    """The columns in which many rows share their value, unless they have many gaps or are made from the outcome."""
    design, found = sample.fit.design, []
    rows = 1 + np.count_nonzero(np.diff(sample.numbers))
    skipped = columns_in(design.formula.outcome, *filter(None, [design.weights]))
    for name, column in sample.chunk.columns.items():
        if name in skipped or _is_continuous(column) or is_missing(column).mean() > 1 - KNOWN_SHARE:
            continue
        grouping = grouping_of(sample, name)
        repeats = grouping.size < rows * (MOST_LABELS if grouping.is_label else MOST_VALUES)
        if grouping.size > 1 and repeats:
            is_own = grouping.used or not (_follows_outcome(sample, grouping) or is_part_of_outcome(sample, column))
            found += [grouping] if is_own else []
    return found


def is_part_of_outcome(sample: Sample, column: Column) -> bool:
    """Whether a column often equals the outcome and never passes it, as arrests for felony do beside all arrests."""
    if isinstance(column, Labels) or np.count_nonzero((column == sample.y) & (column > 0)) <= FEW_STRAYS:
        return False
    # By chance, some rows would pass the outcome of another.
    for part, whole in ((column, sample.y), (sample.y, column)):
        if not (part > whole).any():
            return bool((len(part) - np.searchsorted(np.sort(part), whole, "right")).mean() > -math.log(BEYOND_DOUBT))
    return False


def _is_continuous(column: Column) -> bool:
    values = np.zeros(0) if isinstance(column, Labels) else column[:_GLANCE]
    return bool((values % 1 > 0).any()) and 2 * len(set(values.tolist())) > len(values)


def _follows_outcome(sample: Sample, grouping: Grouping) -> bool:
    """Whether the groups are bands of the outcome. Rows that repeat a subject's are too, yet a true cluster."""
    low, high = np.full(grouping.size, np.inf), np.full(grouping.size, -np.inf)
    np.minimum.at(low, grouping.codes, sample.y)
    np.maximum.at(high, grouping.codes, sample.y)
    order = np.lexsort([high, low])
    gap, steps = float((low[order][1:] - high[order][:-1]).min()), np.diff(np.unique(sample.y))
    # Bands touch, while populations that do not overlap leave a gap between them.
    if gap < 0 or 0 < 2 * less_group_means(sample.y, grouping.codes).std() < gap - steps.min():
        return False
    is_sorted = np.ptp(np.sign(np.diff(sample.y))) < 2
    is_repeated = (low == high).all() and grouping.by_design and not is_sorted
    are_copies = less_group_means(sample.view.linear, grouping.codes).std() <= 1e-6 * sample.view.linear.std()
    return grouping.size < MANY_GROUPS or not (is_repeated or are_copies)


def paired_groupings(groupings: list[Grouping]) -> Iterator[Grouping]:
    """The groups that two labels make by design, as plots within blocks. One of them is outside the formula."""
    labels = sorted((grouping for grouping in groupings if grouping.is_label), key=lambda g: not g.by_design)
    for parts in combinations(labels[:_MOST_PAIRED], 2):
        first, second = sorted(parts, key=lambda part: (part.used, -part.size))
        # Two short lists of categories, with a crowd in each cell, make an interaction and no plots.
        is_crowded = first.size < MANY_GROUPS and len(first.codes) > PLOT_ROWS * first.size * second.size
        if not (first.used or first.size < FEW_GROUPS or is_crowded):
            yield from (cells for cells in [first.crossed(second)] if cells.are_plots and cells.by_design)


def less_group_means(values: Floats, codes: Ints) -> Floats:
    """Values less the mean of their group."""
    result: Floats = values - (np.bincount(codes, values) / np.maximum(np.bincount(codes), 1)).take(codes)
    return result


def mid_ranks(values: Array) -> Floats:
    """Ranks between 0 and 1. Ties share theirs."""
    _, places, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: Floats = (np.cumsum(counts) - counts / 2)[places] / len(values)
    return ranks


def follow(values: Array, others: Iterable[Floats]) -> bool:
    """Whether some values rise or fall so closely with any of the others as to be another form of them."""
    ranks = mid_ranks(values) - 0.5
    rivals = (mid_ranks(other) - 0.5 for other in others)
    return any((ranks @ rival) ** 2 > DERIVED_SHARE * (ranks @ ranks) * (rival @ rival) for rival in rivals)


def is_cross_classification(sample: Sample, groupings: list[Grouping]) -> bool:
    """Whether the rows are the cells of a table of counts: one for each combination of some columns' values."""
    formula = sample.fit.design.formula
    inputs, offsets = columns_in(*formula.variables), columns_in(*formula.offsets)
    classifying = [g for g in groupings if g.columns[0] not in offsets]
    has_counts = (sample.traits.is_count or sample.traits.has_trials) and not sample.fit.groupings
    if not has_counts or sum(g.used for g in classifying) < len(inputs):
        return False
    cells, size = Grouping((), np.zeros(len(sample), dtype=np.intp), 1, False), 1
    for grouping in sorted(classifying, key=lambda grouping: (not grouping.used, grouping.size)):
        if (finer := cells.crossed(grouping)).size > cells.size:
            cells, size = finer, size * grouping.size
        # A real table may lack some cells, and give a few twice.
        if cells.size > MOST_LABELS * len(sample):
            return size <= 2 * len(sample)
    return False
