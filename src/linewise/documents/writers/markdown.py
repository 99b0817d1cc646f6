"""A document as Markdown (CommonMark, with GitHub's tables)."""

import re

from linewise.core.document import Bullets, Callout, Code, Document, Element, Gallery, Grid, Heading, Paragraph
from linewise.core.escaping import harmless
from linewise.documents.writers.typography import italic_runs

# What a reader could take for markup, a link, mathematics or a citation. An underscore within a word is none.
_MARKUP = re.compile(r"[\\`*\[\]|#$~^&>{}@]|<(?! )|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")
# The stars after an estimate open no emphasis, so they stay as they are for those who read the source.
_STARRED = re.compile(r"[-\d,.e+]+\*{1,3}(?: \([-\d,.e+ to]+\))?")
_BLOCK_START = re.compile(r"^(\d*)([-+=]|(?<=\d)[.)])(?=[-+=\s]|$)")


def to_markdown(document: Document, folder: str = "figures") -> str:
    """The document, with its figures referred to as files in ``folder``."""
    return "\n\n".join(_element(element, folder) for element in document) + "\n"


def _inline(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", harmless(text).strip())


def _block(text: str) -> str:
    return _BLOCK_START.sub(r"\1\\\2", _inline(text))


def _element(element: Element, folder: str) -> str:
    match element:
        case Heading(text, level):
            return f"{'#' * level} {_inline(text)}"
        case Paragraph(text):
            return _block(text)
        case Bullets(items):
            return "\n".join(f"- {_block(item)}" for item in items)
        case Code(text):
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            return "\n".join([f"{fence}text", harmless(text, keep="\n"), fence])
        case Grid():
            return _grid(element)
        case Callout(_, lead, text):
            return f"> **{_inline(lead)}** {_inline(text)}"
        case Gallery():
            images = (f"![{_inline(image.alt)}]({path})" for path, image in element.files(folder))
            return "\n".join(images) + f"\n\n{_block(element.caption)}"


def _grid(grid: Grid) -> str:
    header = list(grid.header)
    # Markdown has one row of heads.
    for text, columns in grid.placed_spans:
        for at in columns if text else ():
            header[at] = f"{text}: {header[at]}"
    rows = [[_marked(cell, grid.symbols) for cell in header]]
    rows += [[_marked(cell, grid.symbols_in(at)) for cell in row] for at, row in enumerate(grid.rows)]
    for at in grid.indented:
        rows[at + 1][0] = "&emsp;" + rows[at + 1][0]
    rows.insert(1, [{"l": ":---", "c": ":---:", "r": "---:"}[side] for side in grid.alignment])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    note = _marked(grid.note, grid.symbols) if grid.symbols else _block(grid.note)
    return "\n\n".join(filter(None, (grid.caption and f"**{_inline(grid.caption)}**", table, note)))


def _marked(text: str, symbols: tuple[str, ...]) -> str:
    if _STARRED.fullmatch(text):
        return text
    return "".join(f"*{piece}*" if italic else piece for piece, italic in italic_runs(_inline(text), symbols))
