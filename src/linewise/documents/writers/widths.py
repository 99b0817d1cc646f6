"""Share a page's width among a table's columns, for the formats that do not do it themselves."""

from linewise.core.document import Grid
from linewise.documents.writers.typography import bind_signs

# Characters of padding and of indent in a cell, and how far a narrow table is spread: fonts differ in width.
_PADDING, _INDENT, _SPREAD = 4, 2, 1.25
# The padding that a cell cannot do without, and the longest word that is sure to be kept whole.
_LEAST_PADDING, _LONGEST_WORD = 2.4, 20


def least_widths(grid: Grid) -> list[float]:
    """Each column's width in characters, below which a number or a word would be broken."""
    widths = []
    for texts in zip(grid.header, *grid.rows, strict=True):
        words = {word for text in texts for word in bind_signs(text).split(" ")}
        widths.append(min(_LONGEST_WORD, max(map(_word_width, words))) + _LEAST_PADDING)
    if grid.indented:
        widths[0] += _INDENT
    return widths


def _word_width(word: str) -> float:
    return sum(0.6 if c in ".,()[]\u00a0" else 1.4 if c.isupper() or c in "%mw" else 1.0 for c in word)


def column_widths(grid: Grid, room: int) -> list[float]:
    """Each column's width in characters. Headers wrap first, then text, then long intervals."""
    cells = [max((len(row[at]) for row in grid.rows), default=0) for at in range(len(grid.header))]
    if grid.indented:
        cells[0] += _INDENT
    header, floors = list(grid.header), least_widths(grid)
    for text, columns in grid.placed_spans:
        if len(columns) == 1:
            header[columns[0]] = max(header[columns[0]], text, key=len)
    for headers in (map(len, header), (max(map(len, text.split()), default=0) for text in header)):
        wanted = [min(room, max(pair) + _PADDING) for pair in zip(cells, headers, strict=True)]
        widths = [max(pair) for pair in zip(wanted, floors, strict=True)]
        if sum(widths) <= room:
            break
    for sides, least in (("l", 24), ("lcr", 16)):
        places = [at for at, side in enumerate(grid.alignment) if side in sides]
        while sum(widths) > room and (wide := [at for at in places if widths[at] > max(least, floors[at] + 1)]):
            widths[max(wide, key=widths.__getitem__)] -= 1
    if sum(widths) > room:
        # Only what a column has beyond its longest word can be given up.
        spare = [width - floor for width, floor in zip(widths, floors, strict=True)]
        share = max(0, room - sum(floors)) / (sum(spare) or 1)
        return [(floor + share * own) * min(1, room / sum(floors)) for floor, own in zip(floors, spare, strict=True)]
    return [width * min(_SPREAD, room / sum(widths)) for width in widths]
