"""Finish a table that was typed by hand and is held whole: its units row, subtotals and empty columns."""

import re

import polars as pl

from linewise.core.advice import Notice
from linewise.core.arrays import Mask
from linewise.sources.cells.missing import is_missing_value
from linewise.sources.cells.numbers import is_censored
from linewise.sources.cells.problems import quoted
from linewise.sources.files.footer import Footer
from linewise.sources.files.header import Row, column_names, is_value
from linewise.sources.files.sums import holds_subtotals
from linewise.sources.tables.table import HeldTable

_SUBTOTAL = r"(?i)^\s*(?:(?:grand |sub-? ?)?totals?\b.{0,30}|.{1,30} (?:sub)?total:?)\s*$"


def is_units_row(rows: list[Row], footer: Footer) -> bool:
    """Whether the first row has words, such as kg, or a rule, over every column of numbers below it."""
    if len(rows) < 4 or any(map(is_value, rows[0].filled)):
        return False
    if all(re.fullmatch(r":?[-=_+]{3,}:?", cell) for cell in rows[0].filled):
        return True
    columns = zip(*(row.cells for row in rows[:4]), strict=False)
    over = [top.strip() for top, *cells in columns if all(is_value(cell.strip()) for cell in cells)]
    words = [cell for cell in over if not is_missing_value(cell, footer.options)]
    if any(is_censored(word) or word[:1].isdigit() for word in words):
        return False
    return len(over) > 1 and bool(words) and not set(words) & set(footer.options.keep)


def units_notice(row: Row, footer: Footer) -> Notice:
    """The notice for such a row."""
    where = f"{footer.word} {row.line} of {footer.name}"
    return Notice(
        f"Below the column names, {where} holds no values ({quoted(' '.join(row.filled))}), and was not read."
    )


def tidy(table: HeldTable, footer: Footer) -> HeldTable:
    """Drop the unnamed columns that are empty, and name the others. Stop at totals among the rows."""
    kept = [
        place
        for place, (name, cells) in enumerate(zip(table.columns, table.cells, strict=True))
        if name or (cells.drop_nulls().cast(pl.String).str.strip_chars() != "").any()
    ]
    names = column_names(table.columns)
    table.columns, table.cells = [names[place] for place in kept], [table.cells[place] for place in kept]
    table.line_word = footer.word
    for cells in [cells for cells in table.cells if cells.dtype == pl.String][:3]:
        if cells.str.contains_any(["otal", "OTAL"]).any():
            marked = cells.str.contains(_SUBTOTAL) & ~cells.str.strip_chars().is_in(footer.options.keep)
            _settle_subtotals(table, cells, marked.fill_null(False).to_numpy(), footer)
            break
    return table


def _settle_subtotals(table: HeldTable, labels: pl.Series, marked: Mask, footer: Footer) -> None:
    assert table.lines is not None
    texts = [label.strip() for label in labels.filter(marked)]
    if declared := [text for text in texts if text in footer.options.missing]:
        table.cells, table.lines = [cells.filter(~marked) for cells in table.cells], table.lines[~marked]
        text = f"The rows of totals in {table.name}, such as {quoted(declared[0])}, were left out."
        table.notices += (Notice(text),)
    elif texts and any(holds_subtotals(cells, marked, footer.decimal) for cells in table.cells[:50]):
        raise footer.doubt(
            texts[0], int(table.lines[marked.argmax()]), "among the other rows, some of which it sums up"
        )
