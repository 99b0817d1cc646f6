"""Share a page's width among a table's columns, for the formats that do not do it themselves."""

from linewise.core.document import Grid

# Characters of padding and of indent in a cell, and how far a narrow table is spread: fonts differ in width.
_PADDING, _INDENT, _SPREAD = 4, 2, 1.25


def column_widths(grid: Grid, room: int) -> list[float]:
    """Each column's width in characters. Headers wrap first, then text, then long intervals."""
    cells = [max((len(row[at]) for row in grid.rows), default=0) for at in range(len(grid.header))]
    if grid.indented:
        cells[0] += _INDENT
    header = list(grid.header)
    for text, columns in grid.placed_spans:
        if len(columns) == 1:
            header[columns[0]] = max(header[columns[0]], text, key=len)
    for headers in (map(len, header), (max(map(len, text.split()), default=0) for text in header)):
        widths = [min(room, max(pair) + _PADDING) for pair in zip(cells, headers, strict=True)]
        if sum(widths) <= room:
            break
    for sides, least in (("l", 24), ("lcr", 16)):
        places = [at for at, side in enumerate(grid.alignment) if side in sides]
        while sum(widths) > room and (wide := [at for at in places if widths[at] > least]):
            widths[max(wide, key=widths.__getitem__)] -= 1
    return [width * min(_SPREAD, room / sum(widths)) for width in widths]
