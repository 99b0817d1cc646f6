"""A document as HTML: a fragment, or a whole page that needs nothing else."""

from base64 import b64encode
from html import escape
from pathlib import Path

from linewise.core.document import Bullets, Callout, Code, Document, Element, Gallery, Grid, Heading, Image, Paragraph
from linewise.core.escaping import harmless
from linewise.documents.writers.typography import italic_runs, typeset

MEDIA_TYPES = {"png": "image/png", "svg": "image/svg+xml", "pdf": "application/pdf"}
# A short cell never breaks across lines, a long one may anywhere, and those between may on a narrow screen.
_SHORT_CELL, _LONG_CELL = 13, 32
_SIDES = {"l": "left", "c": "center", "r": "right"}
# Rules that carry meaning are styled in place, since a notebook has no style sheet of ours.
_RULE = "1px solid"


def to_html(document: Document) -> str:
    """The document as one ``div``, with all of its text escaped."""
    # The classes keep a notebook from reading dollar signs in a name as mathematics.
    body = "\n".join(map(_element, document))
    return f'<div class="linewise tex2jax_ignore mathjax_ignore">{body}</div>'


def to_page(document: Document) -> str:
    """The document as a page with its style and figures inside. Its policy forbids scripts and the network."""
    titles = (e.text if isinstance(e, Heading) else e.caption for e in document if isinstance(e, Heading | Grid))
    title = next(titles, "") or "Regression"
    style = Path(__file__).with_name("report.css").read_text(encoding="utf-8")
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; img-src data:; style-src 'unsafe-inline'\">\n"
        f"<title>{_text(title)}</title>\n<style>\n{style}</style>\n</head>\n"
        f"<body>\n<main>{to_html(document)}</main>\n</body>\n</html>\n"
    )


def _data_uri(image: Image) -> str:
    return f"data:{MEDIA_TYPES[image.format]};base64,{b64encode(image.content).decode()}"


def _literal(text: str) -> str:
    return escape(harmless(text, keep="\n"))


def _text(text: str, symbols: tuple[str, ...] = ()) -> str:
    pieces = italic_runs(typeset(text), symbols)
    return "".join(f"<i>{_literal(piece)}</i>" if italic else _literal(piece) for piece, italic in pieces)


def _element(element: Element) -> str:
    match element:
        case Heading(text, level):
            return f"<h{level}>{_text(text)}</h{level}>"
        case Paragraph(text):
            return f"<p>{_text(text)}</p>"
        case Bullets(items):
            return f"<ul>{''.join(f'<li>{_text(item)}</li>' for item in items)}</ul>"
        case Code(text):
            return f"<pre>{_literal(text)}</pre>"
        case Grid():
            return _grid(element)
        case Callout(tone, lead, text):
            return f'<p class="callout {tone}"><strong>{_text(lead)}</strong> {_text(text)}</p>'
        case Gallery(_, images, caption):
            tags = "".join(
                f'<img src="{_data_uri(image)}" alt="{_literal(image.alt)}" style="width:{image.width * 7:.3g}rem">'
                for image in images
            )
            return f'<figure><div class="panels">{tags}</div><figcaption>{_text(caption)}</figcaption></figure>'


def _grid(grid: Grid) -> str:
    caption = f"<caption>{_text(grid.caption)}</caption>" if grid.caption else ""
    spans = f"<tr>{''.join(_span(text, count) for text, count in grid.spans)}</tr>" if grid.spans else ""
    head = "".join(_header(cell, side, grid.symbols) for cell, side in zip(grid.header, grid.alignment, strict=True))
    body = "".join(_row(grid, at) for at in range(len(grid.rows)))
    note = f'<p class="note">{_text(grid.note, grid.symbols)}</p>' if grid.note else ""
    table = f"<table>{caption}<thead>{spans}<tr>{head}</tr></thead><tbody>{body}</tbody></table>"
    return f'<div class="table">{table}</div>{note}'


def _span(text: str, count: int) -> str:
    # The rule is the text's own, so that those of neighbouring heads do not meet.
    ruled = f'<div style="border-bottom:{_RULE}">{_text(text)}</div>' if text else ""
    return f'<th scope="colgroup" colspan="{count}" style="text-align:center;border-bottom:0">{ruled}</th>'


def _header(cell: str, side: str, symbols: tuple[str, ...]) -> str:
    whole = "" if " " in cell else ";white-space:nowrap"
    return f'<th scope="col" style="text-align:{_SIDES[side]}{whole}">{_text(cell, symbols)}</th>'


def _row(grid: Grid, row: int) -> str:
    parts = []
    rule = f";border-top:{_RULE}" if row == grid.footer_start else ""
    for at, (cell, side) in enumerate(zip(grid.rows[row], grid.alignment, strict=True)):
        length = "long" if len(cell) > _LONG_CELL else "wide"
        kind = f' class="{length}"' if len(cell) > _SHORT_CELL else ""
        indent = ";padding-left:1.5em" if row in grid.indented and not at else ""
        style = f"text-align:{_SIDES[side]}{indent}{rule}"
        parts.append(f'<td{kind} style="{style}">{_text(cell, grid.symbols_in(row))}</td>')
    return f"<tr>{''.join(parts)}</tr>"
