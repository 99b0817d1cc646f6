"""Name a table's columns from the rows of its header, and say what was passed over."""

from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

import polars as pl

from linewise.core.advice import Change, Notice
from linewise.core.names import folded
from linewise.core.read_options import ReadOptions
from linewise.data.cells.problems import as_real
from linewise.data.layout.body import Body, TextRow
from linewise.data.layout.header import Header, column_names, header_names, is_rule, row_labels
from linewise.data.layout.header_rows import header_span
from linewise.data.layout.replicates import named_replicates
from linewise.data.pieces.raw_table import HeldTable


class NamedColumns(NamedTuple):
    """A name for each column, empty where it has none, and the place of the first row of data."""

    names: list[str]
    start: int
    notices: tuple[Notice, ...]


def name_columns(
    name: str, word: str, rows: Sequence[TextRow], header: Header, options: ReadOptions, wanted: Collection[str]
) -> NamedColumns:
    """The names of the table that ``header`` heads. ``word`` is what the lines of the file ``name`` are called."""
    span, row = header_span(rows, header, options), rows[header.place]
    if not header.named:
        return NamedColumns([""] * header.body.width, header.place, _unnamed_notices(name, word, rows, header, options))
    levels = [header_names(rows[place], wanted) for place in span if not is_rule(rows[place])] or [[""]]
    levels = [[*level, *[""] * len(row.cells)][: len(row.cells)] for level in levels]
    names, aliases = _level_names(levels, header_names(row, wanted), header.body)
    notices: list[Notice] = []
    if header.place:
        above = f"{header.place} rows above them were" if header.place > 1 else "row above them was"
        notices.append(Notice(f"The column names of {name} are on {word} {row.line}; the {above} not read as data."))
    if extra := rows[header.place + 1 : span.stop]:
        notices.append(_extra_rows_notice(name, word, extra, options))
    sets = list(named_replicates(name, names, levels, rows[span.stop - 1], header.body, wanted))
    # A heading means all of its replicates, and never the first alone.
    single = [typed for typed in wanted if folded(typed) not in {folded(found.heading) for found in sets}]
    return NamedColumns(_as_wanted(names, aliases, single), span.stop, (*notices, *sets))


def without_blank_columns(table: HeldTable, word: str) -> HeldTable:
    """Drop the unnamed columns that are empty, and name the others. ``word`` is what its lines are called."""
    kept = [
        place
        for place, (name, cells) in enumerate(zip(table.columns, table.cells, strict=True))
        if name or (cells.drop_nulls().cast(pl.String).str.strip_chars() != "").any()
    ]
    table.index_columns = row_labels(table.columns)
    names = column_names(table.columns)
    table.columns, table.cells = [names[place] for place in kept], [table.cells[place] for place in kept]
    table.line_word = word
    return table


def _level_names(levels: list[list[str]], main: list[str], body: Body) -> tuple[list[str], list[set[str]]]:
    """Each column's name, and all else that it may be called.

    A level that names every column differently gives the names. Failing that they come from the top one, joined
    with those below wherever it names a group of columns.
    """
    spread = [*map(_spread, levels[:-1]), levels[-1]]
    own = [[level[place] for level in levels if level[place]] for place in range(len(main))]
    parts = [[level[place] for level in spread if level[place]] if own[place] else [] for place in range(len(main))]
    joined = [" ".join(dict.fromkeys(cells)) for cells in parts]
    # A first column with no name of its own holds the labels of the header's rows, and last its own.
    if not levels[0][0] and own[0]:
        joined[0] = own[0][-1]
    aliases = [
        {*cells, " ".join(above[:2]), whole} if cells else {position}
        for cells, above, whole, position in zip(own, parts, joined, column_names([""] * len(main)), strict=True)
    ]
    if len(levels) == 1:
        return main, aliases

    def names_all(level: list[str]) -> bool:
        cells = [cell for place, cell in enumerate(level) if cell or (place and own[place])]
        return all(cells) and len(set(cells)) == len(cells)

    if names_all(main) and (main[0] or not own[0] or not _is_grouped(levels[0], body)):
        return [cell or whole for cell, whole in zip(main, joined, strict=True)], aliases
    top, counts = levels[0], Counter(levels[0])
    names = list(joined)
    for place, cell in enumerate(top):
        if cell and counts[cell] == 1 and not _spans_numbers(top, place, body):
            names[place] = cell
        elif cell and own[place][1:]:
            aliases[place].discard(cell)
    return names, aliases


def _spread(level: list[str]) -> list[str]:
    """An upper level, with each name over the empty cells to its right too."""
    cells = list(level)
    for place in range(1, len(cells)):
        cells[place] = cells[place] or cells[place - 1]
    return cells


def _is_grouped(level: list[str], body: Body) -> bool:
    return any(cell and _spans_numbers(level, place, body) for place, cell in enumerate(level))


def _spans_numbers(level: list[str], place: int, body: Body) -> bool:
    """Whether a name stands over a column of numbers and the next, so that it means neither alone."""
    return level[place + 1 : place + 2] == [""] and place in body.measured and place + 1 in body.measured


def _as_wanted(names: list[str], aliases: list[set[str]], wanted: Collection[str]) -> list[str]:
    """The names, with a wanted one from another level of the header in place of its column's."""
    asked = set(map(folded, wanted))
    for typed in asked.difference(map(folded, names)):
        found = {place: alias for place, known in enumerate(aliases) for alias in known if folded(alias) == typed}
        if len(found) == 1:
            place, alias = found.popitem()
            if names[place] and folded(names[place]) not in asked:
                names[place] = alias
    return names


def _unnamed_notices(
    name: str, word: str, rows: Sequence[TextRow], header: Header, options: ReadOptions
) -> tuple[Notice, ...]:
    line = rows[header.place].line
    notices = []
    if options.header_row is None:
        way = Change(f"take the names from {word} {line}", {"header_row": line})
        text = f"{name} has no header, so its columns are called column_1, column_2 and so on."
        notices.append(Notice(text, (way,), assumption=True))
    if header.place:
        notices.append(Notice(f"The data of {name} starts on {word} {line}; what stands above it was not read."))
    return tuple(notices)


def _extra_rows_notice(name: str, word: str, extra: Sequence[TextRow], options: ReadOptions) -> Notice:
    first, last = extra[0].line, extra[-1].line
    where = f"{word} {first} was" if first == last else f"{word}s {first} to {last} were"
    figures = [cell for cell in extra[0].filled if cell.isdecimal()][:1] if first == last else []
    ways = [as_real(options, cell, purpose="keep it as data") for cell in figures]
    text = f"In {name}, {where} taken as more of the header, and not read as data."
    return Notice(text, tuple(ways), assumption=bool(ways), discreet=text if ways else None)
