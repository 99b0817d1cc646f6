"""What hand-made tables carry beside their data: a row of units, and empty columns."""

import re

import polars as pl

from linewise.core.advice import Notice
from linewise.data.cells.missing import is_missing_value
from linewise.data.cells.numbers import is_censored
from linewise.data.cells.problems import quoted
from linewise.data.layout.footer import Footer
from linewise.data.layout.header import Row, column_names, is_value
from linewise.data.tables.table import HeldTable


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


def tidy(table: HeldTable, word: str) -> HeldTable:
    """Drop the unnamed columns that are empty, and name the others. ``word`` is what its lines are called."""
    kept = [
        place
        for place, (name, cells) in enumerate(zip(table.columns, table.cells, strict=True))
        if name or (cells.drop_nulls().cast(pl.String).str.strip_chars() != "").any()
    ]
    names = column_names(table.columns)
    table.columns, table.cells = [names[place] for place in kept], [table.cells[place] for place in kept]
    table.line_word = word
    return table
