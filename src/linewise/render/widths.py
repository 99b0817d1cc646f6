"""Share a page's width among a table's columns, for the formats that do not do it themselves."""

from linewise.core.document import Grid


def column_widths(grid: Grid, room: int) -> list[float]:
    """Each column's width in characters. Headers wrap first, then text columns; numbers only as a last resort."""
    cells = [max((len(row[at]) for row in grid.rows), default=0) + 2 for at in range(len(grid.header))]
    cells[0] += 2 * bool(grid.indented)
    for headers in (map(len, grid.header), (max(map(len, text.split()), default=0) for text in grid.header)):
        widths: list[float] = [max(cell, header + 3) for cell, header in zip(cells, headers, strict=True)]
        if sum(widths) <= room:
            return widths
    for most in range(int(max(widths)), 15, -1):
        widths = [
            min(width, most) if side == "l" else width for width, side in zip(widths, grid.alignment, strict=True)
        ]
        if sum(widths) <= room:
            break
    return [width * min(1, room / sum(widths)) for width in widths]
