"""The numbers of a Table 1: each column's summary, overall and by group, and its standardized difference."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from itertools import combinations
from typing import Any, Literal, get_args

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.errors import OptionError
from linewise.core.lazy import lazy
from linewise.core.names import find_columns
from linewise.core.options import choice
from linewise.core.tables import Table
from linewise.data.chunk import Chunk, Column, ColumnInfo, Labels
from linewise.data.sample import EXACT_ROWS, row_hash
from linewise.data.source import Scan
from linewise.design.learning import ColumnSummary
from linewise.design.levels import as_labels, ordered_levels
from linewise.design.matching import present_levels
from linewise.passes.dataset import either_or_merged

Summary = Literal["mean", "median", "levels"]

MOST_GROUPS = 10
MOST_LEVELS = 20
# A column of single digits with at most so many values is taken for codes, given enough rows to tell.
_MOST_CODES, _ROWS_PER_CODE = 5, 4
# Past this skewness, a mean and its standard deviation describe a column badly.
_SKEWED = 1.0
_NUMBERS = ("n", "missing", "count", "share", "mean", "sd", "q1", "median", "q3", "smd")
_MOST_SAMPLED_CELLS = 6_000_000


@dataclass(frozen=True)
class ColumnTally:
    """One column in one group. Counts are of observations, which frequency weights multiply.

    Attributes
    ----------
    spread : of its finite numbers; None for text, or where there are none
    counts : of each value; None where there are too many, or where its numbers are plainly no codes
    sample : the sampled rows' values and their counts, in pieces
    """

    size: float
    missing: float
    spread: ColumnSummary | None
    counts: Mapping[str, float] | None
    sample: tuple[tuple[Floats, Floats], ...]

    def merged(self, other: "ColumnTally") -> "ColumnTally":
        """The tally of both sets of rows."""
        counts = None if self.counts is None or other.counts is None else Counter(self.counts) + Counter(other.counts)
        return ColumnTally(
            self.size + other.size,
            self.missing + other.missing,
            either_or_merged(ColumnSummary.merged, self.spread, other.spread),
            None if counts is None or len(counts) > MOST_LEVELS else counts,
            self.sample + other.sample,
        )

    def count(self, level: str) -> float:
        """How many observations have this value."""
        return (self.counts or {}).get(level, 0)

    def share(self, level: str) -> float:
        """The share of this value among those that are not missing."""
        return self.count(level) / (self.size - self.missing or math.nan)

    @lazy
    def quartiles(self) -> list[float]:
        """The three quartiles by R's default rule (type 7), as if each row stood as often as it counts."""
        if not any(len(values) for values, _ in self.sample):
            return [math.nan] * 3
        values, counts = map(np.concatenate, zip(*self.sample, strict=True))
        order = np.argsort(values)
        values, ends = values[order], np.cumsum(counts[order])
        places = (ends[-1] - 1) * np.array([0.25, 0.5, 0.75])
        below, above = (values[np.searchsorted(ends, near(places), side="right")] for near in (np.floor, np.ceil))
        return list((below + (above - below) * (places % 1)).tolist())


# Each column's tally, by group. The group None holds the rows that have no value of the grouping column.
Tallies = dict[str | None, dict[str, ColumnTally]]
# Maps a function of a chunk and its rows' counts over the rows, and merges the results.
Reducer = Callable[[Callable[[Chunk, Floats | None], Tallies], Callable[[Tallies, Tallies], Tallies]], Tallies]


@dataclass(frozen=True)
class Characteristic:
    """A column as a Table 1 shows it. ``levels`` is empty unless the ``summary`` is by levels."""

    name: str
    summary: Summary
    levels: tuple[str, ...]
    overall: ColumnTally
    groups: tuple[ColumnTally, ...]

    @property
    def standardized_difference(self) -> float:
        """The largest absolute standardized difference between two groups; NaN where there is none."""
        between = partial(_between_shares, self.levels) if self.summary == "levels" else _between_means
        differences = [between(*pair) for pair in combinations(self.groups, 2)]
        return max((value for value in differences if not math.isnan(value)), default=math.nan)


@dataclass(frozen=True)
class Baseline:
    """A Table 1.

    Attributes
    ----------
    sizes : the observations in all, and then in each of the ``groups``
    ungrouped : how many have no value of ``by``, and are left out
    too_many, empty : the columns that are left out for the number of their levels, or for holding nothing
    sampled : whether quartiles come from a sample
    """

    by: str | None
    groups: tuple[str, ...]
    sizes: tuple[float, ...]
    ungrouped: float
    characteristics: tuple[Characteristic, ...]
    too_many: tuple[str, ...]
    empty: tuple[str, ...]
    info: Mapping[str, ColumnInfo]
    sampled: bool


def baseline_table(baseline: Baseline) -> Table:
    """The numbers, with a row for each column, level and group. The overall rows have no group."""
    rows = []
    for own in baseline.characteristics:
        difference = own.standardized_difference
        for group, tallied in zip((None, *baseline.groups), (own.overall, *own.groups), strict=True):
            spread = None if own.levels or baseline.info[own.name].kind == "date" else tallied.spread
            moments = (spread.mean, spread.sd, *tallied.quartiles) if spread else (math.nan,) * 5
            counts = (tallied.size - tallied.missing, tallied.missing)
            for level in own.levels or (None,):
                shares = (math.nan, math.nan) if level is None else (tallied.count(level), tallied.share(level))
                rows.append(((own.name, level, group), (*counts, *shares, *moments, difference)))
    texts = {name: [row[0][at] for row in rows] for at, name in enumerate(("column", "level", "group"))}
    numbers = dict(zip(_NUMBERS, np.array([row[1] for row in rows]).reshape(-1, len(_NUMBERS)).T, strict=True))
    return {**texts, **numbers, **{name: numbers[name].astype(np.int64) for name in ("n", "missing")}}


def sampled_share(rows: int, columns: int) -> float:
    """The share of the rows that quartiles come from."""
    return min(EXACT_ROWS, _MOST_SAMPLED_CELLS / max(1, columns)) / rows


def describe_baseline(
    over_rows: Reducer,
    info: Mapping[str, ColumnInfo],
    summaries: Mapping[str, Summary | None],
    by: str | None,
    share: float,
    numbers: str = "auto",
) -> Baseline:
    """Describe the columns of ``summaries`` in one pass, with quartiles from that ``share`` of the rows.

    Where a column's summary is None, its values decide, or for a plain number ``numbers`` does.
    """
    tallies = over_rows(partial(_tallies, dict(info), dict(summaries), by, share), partial(_merged, by))
    ungrouped = tallies.pop(None, None)
    if not tallies:
        raise OptionError(f"by names {by}, which has no values. Name a column that says each row's group.")
    groups = () if by is None else tuple(ordered_levels(map(str, tallies), info[by]))
    found, too_many, empty = [], [], []
    for name, asked in summaries.items():
        overall = reduce(ColumnTally.merged, (own[name] for own in tallies.values()))
        summary = asked or _suited_summary(overall, info[name], numbers)
        if overall.missing == overall.size:
            empty.append(name)
        elif summary == "levels" and overall.counts is None:
            too_many.append(name)
        else:
            levels = ordered_levels(overall.counts or (), info[name]) if summary == "levels" else []
            if levels in (["0"], ["1"]):
                levels = ["0", "1"]
            found.append(Characteristic(name, summary, tuple(levels), overall, tuple(tallies[g][name] for g in groups)))
    sizes = {group: _size(own) for group, own in tallies.items()}
    return Baseline(
        by,
        groups,
        (sum(sizes.values()), *(sizes[group] for group in groups)),
        _size(ungrouped) if ungrouped else 0,
        tuple(found),
        tuple(too_many),
        tuple(empty),
        info,
        share < 1,
    )


def scanned_baseline(scan: Scan, columns: Sequence[str], rows: int, by: str | None, summary: Any) -> Baseline:
    """The Table 1 of some of a scan's columns. ``summary`` is a word for all numbers, or a word by column."""
    names = [name for name in columns if name != by]
    if not names:
        raise OptionError(f"There is no column to describe, apart from {by}. Name others with columns.")
    summaries: dict[str, Any] = dict.fromkeys(names)
    default = "auto"
    if isinstance(summary, Mapping):
        for typed, name in find_columns(map(str, summary), names, "the described columns").items():
            summaries[name] = choice(f"The summary of {name}", summary[typed], get_args(Summary))
    elif summary is not None:
        default = choice("summary", summary, ("mean", "median"))
    for name in names:
        if summaries[name] in ("mean", "median") and scan.info[name].kind not in ("number", "date"):
            raise OptionError(f"{name} holds no numbers, so it has no {summaries[name]}. Leave it out of summary.")
    return describe_baseline(
        lambda function, merge: scan.reduce(lambda chunk: function(chunk, None), merge),
        scan.info,
        summaries,
        by,
        sampled_share(rows, len(names)),
        default,
    )


def _size(columns: Mapping[str, ColumnTally]) -> float:
    return next(iter(columns.values())).size


def _tallies(
    info: Mapping[str, ColumnInfo],
    summaries: Mapping[str, Summary | None],
    by: str | None,
    share: float,
    chunk: Chunk,
    counts: Floats | None,
) -> Tallies:
    counts = np.ones(len(chunk)) if counts is None else counts
    drawn = np.ones(len(chunk), dtype=bool) if share >= 1 else row_hash(chunk.row_numbers) < share
    members: dict[str | None, Ints | slice] = {"": slice(None)} if len(chunk) else {}
    if by is not None:
        labels = as_labels(chunk.columns[by], info[by])
        present = present_levels(labels)
        _require_few_groups(by, len(present))
        members = {level: np.flatnonzero(labels.codes == labels.levels.index(level)) for level in present}
        if (labels.codes < 0).any():
            members[None] = np.flatnonzero(labels.codes < 0)
    return {
        group: {
            name: _tallied(chunk.columns[name][rows], info[name], summary, counts[rows], drawn[rows])
            for name, summary in summaries.items()
        }
        for group, rows in members.items()
    }


def _tallied(column: Column, info: ColumnInfo, summary: Summary | None, counts: Floats, drawn: Mask) -> ColumnTally:
    size = float(counts.sum())
    if isinstance(column, Labels):
        return ColumnTally(size, float(counts[column.codes < 0].sum()), None, _counted(column, counts), ())
    finite = np.isfinite(column)
    missing = 0.0
    if not finite.any():
        return ColumnTally(size, size, None, {}, ())
    if not finite.all():
        missing = float(counts[~finite].sum())
        column, counts, drawn = column[finite], counts[finite], drawn[finite]
    spread = ColumnSummary.of(column, counts)
    digits = spread.low >= 0 and spread.high <= 9 and bool((column == np.rint(column)).all())
    levels = _counted(as_labels(column, info), counts) if summary == "levels" or (digits and not summary) else None
    return ColumnTally(size, missing, spread, levels, ((column[drawn].astype(np.float64, copy=False), counts[drawn]),))


def _counted(labels: Labels, counts: Floats) -> dict[str, float] | None:
    sums = np.bincount(labels.codes.astype(np.intp) + 1, counts, len(labels.levels) + 1)[1:]
    present = np.flatnonzero(sums).tolist()
    return None if len(present) > MOST_LEVELS else {labels.levels[code]: float(sums[code]) for code in present}


def _merged(by: str | None, first: Tallies, second: Tallies) -> Tallies:
    merged = first | second
    for group in first.keys() & second.keys():
        merged[group] = {name: tallied.merged(second[group][name]) for name, tallied in first[group].items()}
    _require_few_groups(by, len(merged.keys() - {None}))
    return merged


def _require_few_groups(by: str | None, count: int) -> None:
    if count > MOST_GROUPS:
        raise OptionError(
            f"by names {by}, which has more than {MOST_GROUPS} values, and each would need a column of the table. "
            "Name a column with fewer groups."
        )


def _suited_summary(overall: ColumnTally, info: ColumnInfo, numbers: str) -> Summary:
    if overall.spread is None:
        return "levels"
    if info.kind == "date":
        return "median"
    codes = set(overall.counts or ())
    if codes and codes <= {"0", "1"}:
        return "levels"
    if numbers != "auto":
        return "median" if numbers == "median" else "mean"
    if 0 < len(codes) <= min(_MOST_CODES, overall.spread.count / _ROWS_PER_CODE):
        return "levels"
    size = sum(counts.sum() for _, counts in overall.sample)
    if not overall.spread.sd > 0 or not size:
        return "mean"
    scores = (((values - overall.spread.mean) / overall.spread.sd, counts) for values, counts in overall.sample)
    skewness = sum((z * z) @ (z * counts) for z, counts in scores) / size
    # The second bound is twice the standard error of a normal sample's skewness.
    return "median" if abs(skewness) > max(_SKEWED, 2 * math.sqrt(6 / size)) else "mean"


def _between_means(first: ColumnTally, second: ColumnTally) -> float:
    """The difference of the means over the root of the mean of the two variances."""
    if first.spread is None or second.spread is None:
        return math.nan
    one, other = first.spread, second.spread
    if one.low == one.high and other.low == other.high:
        return 0.0 if one.low == other.low else math.inf
    return abs(one.mean - other.mean) / (math.hypot(one.sd, other.sd) / math.sqrt(2))


def _between_shares(levels: Sequence[str], first: ColumnTally, second: ColumnTally) -> float:
    """Mahalanobis's distance between two groups' shares, under the mean of their multinomial covariances.

    For two levels it is the difference of the shares over the root of the mean of p(1 - p).
    """
    shares = np.array([[group.share(level) for level in levels] for group in (first, second)])
    if np.isnan(shares).any():
        return math.nan
    # With no level in common, the groups differ in a direction in which neither varies.
    if not (shares[0] * shares[1]).any():
        return math.inf
    difference = shares[0] - shares[1]
    covariance = sum(np.diag(own) - np.outer(own, own) for own in shares) / 2
    return math.sqrt(max(0.0, difference @ np.linalg.pinv(covariance, 1e-13, hermitian=True) @ difference))
