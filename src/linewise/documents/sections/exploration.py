"""The printout of a first look at a table."""

from collections import defaultdict
from typing import Any

from linewise.core.advice import Dialect
from linewise.core.document import Bullets, Document, Grid, Heading
from linewise.core.numbers import (
    UNDEFINED,
    correlation,
    interval,
    level_percent,
    number,
    p_value,
    percent,
    short,
    to_precision,
)
from linewise.core.tables import records
from linewise.core.words import counted
from linewise.describe.exploration import Explored, Histogram
from linewise.documents.sections.printout import notes

MOST_SHOWN_PAIRS, MOST_SHOWN_LEVELS = 15, 8
_BARS = " ▁▂▃▄▅▆▇█"


def exploration_document(explored: Explored, dialect: Dialect) -> Document:
    """The columns, then the numbers, the categories and the strongest correlations."""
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
        *_numbers(explored),
        *_categories(explored),
        *_correlations(explored),
        *notes(explored.notices, dialect),
    )


def sparkline(histogram: Histogram | None) -> str:
    """A histogram as one character per bin; a bin with any row is never blank."""
    if histogram is None:
        return ""
    counts = histogram.counts.tolist()
    return "".join(_BARS[-(-8 * count // max(counts))] for count in counts)


def _numbers(explored: Explored) -> Document:
    rows = tuple(
        (
            row["column"],
            to_precision(row["mean"], row["std_error"], 4),
            number(row["sd"]),
            number(row["std_error"], 3),
            interval(row["ci_low"], row["ci_high"], row["std_error"], 4),
            *(short(row[name], 6) for name in ("q1", "median", "q3")),
        )
        for row in records(explored.numeric)
    )
    header = ("Column", "Mean", "SD", "SE", f"{level_percent(explored.level)} CI of mean", "Q1", "Median", "Q3")
    return (Heading("Numbers", 4), Grid(header, rows)) if rows else ()


def _categories(explored: Explored) -> Document:
    levels: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for row in records(explored.categories):
        levels[row["column"]].append(row)
    items = []
    for name, rows in levels.items():
        shown = rows if len(rows) <= MOST_SHOWN_LEVELS else sorted(rows, key=lambda r: -r["count"])[:MOST_SHOWN_LEVELS]
        parts = [f"{row['level']} {row['count']:,} ({percent(row['share'], 0)})" for row in shown]
        items.append(
            f"{name}: {'; '.join(parts)}" + f"; and {len(rows) - len(shown):,} more" * (len(rows) > len(shown))
        )
    return (Heading("Categories", 4), Bullets(tuple(items))) if items else ()


def _correlations(explored: Explored) -> Document:
    pairs = sorted(
        (row for row in records(explored.correlations) if row["pearson"] is not None),
        key=lambda row: -abs(row["pearson"]),
    )
    rows = tuple(
        (
            f"{row['x']}, {row['y']}",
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
