"""A document as Markdown (CommonMark, with GitHub's tables)."""

import re

from linewise.core.document import Bullets, Callout, Code, Document, Element, Gallery, Grid, Heading, Paragraph
from linewise.core.escaping import harmless

# What a reader could take for markup, a link, mathematics or a citation. An underscore within a word is none.
_MARKUP = re.compile(r"[\\`*\[\]|#$~^&>{}@]|<(?! )|(?<![^\W_])_|_(?![^\W_])|:(?=//|\w+:)|(?<=www)\.")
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
    rows = [[_inline(cell) for cell in row] for row in (grid.header, *grid.rows)]
    for at in grid.indented:
        rows[at + 1][0] = "&emsp;" + rows[at + 1][0]
    rows.insert(1, [":---" if side == "l" else "---:" for side in grid.alignment])
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    return "\n\n".join(filter(None, (grid.caption and f"**{_inline(grid.caption)}**", table, _block(grid.note))))
