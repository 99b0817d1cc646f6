"""A document as LaTeX that compiles with pdfLaTeX, XeLaTeX or LuaLaTeX."""

import re
import unicodedata

from linewise.core.document import Bullets, Callout, Code, Document, Element, Gallery, Grid, Heading, Paragraph
from linewise.core.escaping import harmless
from linewise.documents.writers.widths import column_widths

_GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi o pi rho varsigma sigma tau upsilon "
    "phi chi psi omega"
)
_MATH = {
    **{chr(0x3B1 + at): name if name == "o" else f"\\{name}" for at, name in enumerate(_GREEK.split())},
    **{chr(0x2080 + digit): f"_{digit}" for digit in range(10)},
    "Δ": r"\Delta",
    "Σ": r"\Sigma",
    "Ω": r"\Omega",
    "√": r"\surd",
    "≠": r"\neq",
    "≤": r"\leq",
    "≥": r"\geq",
    "−": "-",
    "′": "'",
    "⁻": "^-",
    "¹": "^1",
    "²": "^2",
    "³": "^3",
    "ε": r"\varepsilon",
}
_COMMANDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "<": "less", ">": "greater", "|": "bar"}
_COMMANDS |= {'"': "quotedbl", "`": "asciigrave", "'": "quotesingle"}
_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {mark: f"\\text{name}{{}}" for mark, name in _COMMANDS.items()}
    | {mark: f"\\ensuremath{{{math}}}" for mark, math in _MATH.items()}
    | {"ŷ": r"\^{y}", "\0": r"\allowbreak{}"}
)
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[a4paper,margin=22mm]{geometry}
\usepackage{iftex,array,booktabs,longtable,graphicx,parskip}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \usepackage{lmodern}
\else
  \usepackage{fontspec}
\fi
\setlength{\emergencystretch}{4em}
\frenchspacing
"""
# Characters of small type that fit across the page.
_ROOM = 100
_MOST_UNBROKEN_ROWS = 14


def to_latex(document: Document, folder: str = "figures") -> str:
    """The body alone. Tables need the packages array, booktabs and longtable, and figures graphicx."""
    return "\n\n".join(_element(element, folder) for element in document) + "\n"


def to_article(document: Document, folder: str = "figures") -> str:
    """A whole LaTeX file, with its figures referred to as files in ``folder``."""
    body = to_latex(document, folder)
    return f"{_PREAMBLE}{_stand_ins(body)}\\begin{{document}}\n\n{body}\n\\end{{document}}\n"


def _stand_ins(body: str) -> str:
    """pdfLaTeX stops at a character that it has no glyph for, so such a one is shown by its number."""
    lines = [
        rf"  \ifcsname u8:\detokenize{{{c}}}\endcsname\else"
        rf"\DeclareUnicodeCharacter{{{ord(c):04X}}}{{[U+{ord(c):04X}]}}\fi"
        for c in sorted(set(body))
        if ord(c) > 0xFF and c not in "–…"
    ]
    advice = "% For other scripts, compile with XeLaTeX and name a font that has them in \\setmainfont."
    return "\n".join([advice, r"\ifPDFTeX", *lines, r"\fi", ""]) if lines else ""


def _text(text: str) -> str:
    text = harmless(unicodedata.normalize("NFC", text))
    breakable = re.sub(r"\S{24,}", lambda word: "\0".join(re.findall(".{1,6}", word[0])), text)
    # Pairs such as -- and ,, would become other characters.
    return re.sub(r"([-,])(?=\1)", r"\1{}", breakable.translate(_ESCAPES))


def _element(element: Element, folder: str) -> str:
    match element:
        case Heading(text, 1):
            return f"{{\\raggedright\\LARGE\\bfseries {_text(text)}\\par}}"
        case Heading(text, level):
            return f"\\{'sub' * min(2, level - 2)}section*{{{_text(text)}}}"
        case Paragraph(text):
            return _text(text)
        case Bullets(items):
            return "\n".join([r"\begin{itemize}", *(f"\\item {_text(item)}" for item in items), r"\end{itemize}"])
        case Code(text):
            lines = "\\\\\n".join("\\mbox{}" + _text(line).replace("  ", "~~") for line in text.split("\n"))
            return f"\\begin{{quote}}\\raggedright\\small\\ttfamily\n{lines}\n\\end{{quote}}"
        case Grid():
            return _grid(element)
        case Callout(_, lead, text):
            return f"\\fbox{{\\parbox{{0.98\\linewidth}}{{\\textbf{{{_text(lead)}}} {_text(text)}}}}}"
        case Gallery():
            images = [
                f"% {_text(image.alt)}\n\\includegraphics[width={min(image.width, 6.4) / 6.6:.2f}\\linewidth,"
                f"height=0.85\\textheight,keepaspectratio]{{{path}}}"
                for path, image in element.files(folder)
            ]
            caption = f"\\par\\nopagebreak{{\\raggedright\\small {_text(element.caption)}\\par}}"
            return "\n".join([r"\begin{center}", *images, caption, r"\end{center}"])


def _grid(grid: Grid) -> str:
    columns = "".join(
        f">{{\\ragged{'right' if side == 'l' else 'left'}\\arraybackslash}}"
        f"p{{\\dimexpr{width / _ROOM:.3f}\\linewidth-2\\tabcolsep}}"
        for width, side in zip(column_widths(grid, _ROOM), grid.alignment, strict=True)
    )
    rows = [
        r"\quad " * (at in grid.indented) + " & ".join(map(_text, row)) + r" \\" for at, row in enumerate(grid.rows)
    ]
    caption = [f"\\textbf{{{_text(grid.caption)}}}\\par\\nopagebreak\\smallskip"] if grid.caption else []
    # A short table stays in one piece with its caption; a long one runs on over pages.
    long = len(rows) > _MOST_UNBROKEN_ROWS
    kind = "longtable" if long else "tabular"
    lines = [
        r"\begingroup\raggedright\small\setlength{\tabcolsep}{3pt}\setlength{\LTpre}{0pt}\setlength{\LTpost}{0pt}",
        r"\smallskip\noindent\begin{minipage}{\linewidth}" * (not long),
        *caption,
        f"\\begin{{{kind}}}{'[l]' * long}{{{columns}}}",
        r"\toprule",
        " & ".join(map(_text, grid.header)) + r" \\",
        r"\midrule" + r"\endhead" * long,
        *rows,
        r"\bottomrule",
        f"\\end{{{kind}}}\\par\\smallskip",
        _text(grid.note),
        r"\end{minipage}" * (not long) + r"\par\medskip\endgroup",
    ]
    return "\n".join(filter(None, lines))
