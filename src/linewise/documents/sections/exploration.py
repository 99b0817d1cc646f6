"""The printout of a first look at a table."""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from linewise.core.advice import Dialect
from linewise.core.document import Bullets, Document, Grid, Heading, Paragraph
from linewise.core.numbers import (
    UNDEFINED,
    correlation,
    interval,
    level_percent,
    like_years,
    number,
    p_value,
    percent,
    short,
    to_precision,
)
from linewise.core.tables import records
from linewise.core.words import counted, listed
from linewise.describe.summaries.exploration import Histogram, TableSummary
from linewise.documents.sections.printout import notes
from linewise.narrative.phrases.names import Named

MOST_SHOWN_PAIRS, MOST_SHOWN_LEVELS, MOST_SHOWN_PATTERNS = 15, 8, 8
_BARS = " ▁▂▃▄▅▆▇█"


def exploration_document(
    explored: TableSummary, names: Mapping[str, Named], groups: Grid | None, dialect: Dialect
) -> Document:
    """The columns, any table of the groups, the gaps, the numbers, the categories and the strongest correlations."""
    columns = records(explored.columns)
    rows = tuple(
        (
            row["column"],
            row["type"],
            f"{row['n']:,}",
            f"{row['missing']:,}",
            row["holds"],
            sparkline(explored.histograms.get(row["column"])),
        )
        for row in columns
    )
    name = "The data" if explored.name == "the data" else explored.name
    return (
        Heading(f"{name}: {counted(explored.rows, 'row')}, {counted(len(columns), 'column')}", 3),
        Grid(("Column", "Type", "n", "Missing", "Holds", "Histogram"), rows, "llrrll"),
        *([groups] if groups else []),
        *gaps_document(explored, names),
        *_numbers(explored, names),
        *_categories(explored, names),
        *_correlations(explored, names),
        *notes(explored.notices, dialect),
    )


def gaps_document(explored: TableSummary, names: Mapping[str, Named]) -> Document:
    """The commonest patterns of missing values; nothing for a table that has none."""
    complete, *patterns = explored.patterns
    if not patterns:
        return ()
    rows = [(listed(names[name].label for name in columns), count) for columns, count in patterns[:MOST_SHOWN_PATTERNS]]
    if others := explored.rows - complete.rows - sum(count for _, count in rows):
        rows.append(("Other combinations", others))
    told = (
        f"{complete.rows:,} of {counted(explored.rows, 'row')} ({percent(complete.rows / explored.rows, 0)}) "
        f"{'is' if complete.rows == 1 else 'are'} complete. A fit leaves out the rows with a gap in a column that it "
        "uses, unless it imputes them."
    )
    body = tuple((name, f"{count:,}", percent(count / explored.rows)) for name, count in rows)
    return Heading("Missing values", 4), Paragraph(told), Grid(("Missing only in", "Rows", "Share"), body)


def sparkline(histogram: Histogram | None) -> str:
    """A histogram as one character per bin; a bin with any row is never blank."""
    if histogram is None:
        return ""
    counts = histogram.counts.tolist()
    return "".join(_BARS[math.ceil(8 * count / max(counts))] for count in counts)


def _zero_one(explored: TableSummary) -> dict[str, list[int]]:
    """The counts of no and of yes, for each column of only 0 and 1."""
    # Only whole numbers get bins that are centred on their values.
    edges = [-0.5, 0.5, 1.5]
    return {name: own.counts.tolist() for name, own in explored.histograms.items() if own.edges.tolist() == edges}


def _numbers(explored: TableSummary, names: Mapping[str, Named]) -> Document:
    yes_no = _zero_one(explored)
    rows = tuple(
        (
            names[row["column"]].title,
            like_years(to_precision(row["mean"], row["std_error"], 4)),
            like_years(number(row["sd"])),
            like_years(number(row["std_error"], 3)),
            like_years(interval(row["ci_low"], row["ci_high"], row["std_error"], 4)),
            *(short(row[name], 6) for name in ("q1", "median", "q3")),
        )
        for row in records(explored.numeric)
        if row["column"] not in yes_no
    )
    header = ("Column", "Mean", "SD", "SE", f"{level_percent(explored.level)} CI of mean", "Q1", "Median", "Q3")
    return (Heading("Numbers", 4), Grid(header, rows)) if rows else ()


def _categories(explored: TableSummary, names: Mapping[str, Named]) -> Document:
    levels: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in records(explored.categories):
        levels[row["column"]].append(row)
    for name, counts in _zero_one(explored).items():
        pairs = zip(("no", "yes") if names[name].is_yes_no(("0", "1")) else ("0", "1"), counts, strict=True)
        levels[name] = [{"level": level, "count": count, "share": count / sum(counts)} for level, count in pairs]
    items = []
    for name, rows in levels.items():
        shown = rows if len(rows) <= MOST_SHOWN_LEVELS else sorted(rows, key=lambda r: -r["count"])[:MOST_SHOWN_LEVELS]
        parts = [f"{row['level']} {row['count']:,} ({percent(row['share'], 0)})" for row in shown]
        if len(rows) > len(shown):
            parts.append(f"and {len(rows) - len(shown):,} more")
        items.append(f"{names[name].title}: {'; '.join(parts)}")
    return (Heading("Categories", 4), Bullets(tuple(items))) if items else ()


def _correlations(explored: TableSummary, names: Mapping[str, Named]) -> Document:
    pairs = sorted(
        (row for row in records(explored.correlations) if row["pearson"] is not None),
        key=lambda row: -abs(row["pearson"]),
    )
    rows = tuple(
        (
            f"{names[row['x']].label}, {names[row['y']].label}",
            *_correlation(row, "pearson"),
            *_correlation(row, "spearman"),
            row["in_words"] or UNDEFINED,
        )
        for row in pairs[:MOST_SHOWN_PAIRS]
    )
    level = level_percent(explored.level)
    header = ("Pair", f"Pearson [{level} CI]", "p", f"Spearman [{level} CI]", "p", "In words")
    title = "Correlations" if len(rows) == len(pairs) else f"Correlations: the {len(rows)} strongest of {len(pairs):,}"
    return (Heading(title, 4), Grid(header, rows, "lrrrrl")) if rows else ()


def _correlation(row: dict[str, Any], name: str) -> tuple[str, str]:
    r, low, high = (correlation(row[name + part]) for part in ("", "_ci_low", "_ci_high"))
    return r if low == UNDEFINED else f"{r} [{low}, {high}]", p_value(row[f"{name}_p"])
