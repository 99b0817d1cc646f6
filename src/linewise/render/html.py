"""A document as an HTML fragment."""

from html import escape

from linewise.core.document import Bullets, Code, Document, Element, Grid, Heading, Paragraph


def to_html(document: Document) -> str:
    """The document as one ``div``, with all of its text escaped."""
    # The classes keep a notebook from reading dollar signs in a name as mathematics.
    return f'<div class="linewise tex2jax_ignore mathjax_ignore">{"".join(map(_element, document))}</div>'


def _element(element: Element) -> str:
    match element:
        case Heading(text, level):
            return f"<h{level}>{escape(text)}</h{level}>"
        case Paragraph(text):
            return f"<p>{escape(text)}</p>"
        case Bullets(items):
            return f"<ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"
        case Code(text):
            return f"<pre>{escape(text)}</pre>"
        case Grid():
            caption = f"<caption>{escape(element.caption)}</caption>" if element.caption else ""
            head = _row("th", element.header, element.alignment)
            body = "".join(_row("td", row, element.alignment) for row in element.rows)
            return f"<table>{caption}<thead>{head}</thead><tbody>{body}</tbody></table>"


def _row(tag: str, cells: tuple[str, ...], alignment: str) -> str:
    sides = ("left" if side == "l" else "right" for side in alignment)
    pairs = zip(cells, sides, strict=True)
    return "<tr>" + "".join(f'<{tag} style="text-align:{s}">{escape(c)}</{tag}>' for c, s in pairs) + "</tr>"
