"""A document as LaTeX that compiles with pdfLaTeX, XeLaTeX or LuaLaTeX."""

import math
import re
import unicodedata

from linewise.core.document import Bullets, Callout, Code, Document, Element, Gallery, Grid, Heading, Paragraph
from linewise.core.escaping import harmless
from linewise.documents.writers.typography import MINUS, NO_BREAK_SPACE, bind_signs, italic_runs, typeset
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
    "<": "<",
    ">": ">",
    "≠": r"\neq",
    "≤": r"\leq",
    "≥": r"\geq",
    "′": "'",
    "⁻": "^-",
    "¹": "^1",
    "³": "^3",
    "ε": r"\varepsilon",
}
_COMMANDS = {"\\": "backslash", "~": "asciitilde", "^": "asciicircum", "|": "bar"}
_COMMANDS |= {"`": "asciigrave", "'": "quotesingle"}
_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "#$%&_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {mark: f"\\text{name}{{}}" for mark, name in _COMMANDS.items()}
    | {mark: f"\\ensuremath{{{symbol}}}" for mark, symbol in _MATH.items()}
    | {"ŷ": r"\^{y}", "\0": r"\allowbreak{}", MINUS: "$-$", NO_BREAK_SPACE: "~", "²": "$^2$", "×": r"$\times$"}
    # LaTeX's default encoding has a straight quotation mark in its typewriter font only.
    | {'"': r"\texttt{\char34}"}
)
_STARS = re.compile(r"(?<=\d)(?:\{\*\}){1,3}(?= |$)|(?<!\S)(?:\{\*\}){1,3}(?=~|$)")
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[a4paper,margin=22mm]{geometry}
\usepackage{iftex,array,booktabs,longtable,graphicx,parskip}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
\else
  \usepackage{fontspec}
\fi
\setlength{\emergencystretch}{4em}
\frenchspacing
"""
# Characters of small type that fit across the page.
_ROOM = 100
_MOST_UNBROKEN_ROWS = 14
# What a page of the standard article holds: lines, and points across. A wrapped label takes at least so many points.
_MOST_FLOATING_LINES, _LINE_WIDTH, _LEAST_LABEL = 42, 345, 70
# Each size of type, largest first: its commands, its em in points, and the points between two columns.
_SIZES = (
    ("", 10, 12),
    (r"\small\setlength{\tabcolsep}{4pt}", 9.25, 8),
    (r"\footnotesize\setlength{\tabcolsep}{3pt}", 8.5, 6),
    (r"\scriptsize\setlength{\tabcolsep}{2pt}", 7.97, 4),
)
# Widths in ems of Computer Modern's characters, near enough; any other counts as 0.56.
_EMS = dict.fromkeys("0123456789ago", 0.5) | dict.fromkeys(".,:;[]il", 0.28) | dict.fromkeys("()*rst", 0.39)
_EMS |= dict.fromkeys(" fj", 0.33) | dict.fromkeys("cez", 0.45)
_EMS |= dict.fromkeys("-=<%×mwABCDEFGHKLMNOPQRTUVWXYZ", 0.8)
# Room for the widths' error; the em of a wrapped label, with its ragged edge; and a note's characters to a line.
_MARGIN, _WRAPPED_EM, _NOTE_LINE = 1.02, 9, 70
_RAGGED = {"l": r"\raggedright", "c": r"\centering", "r": r"\raggedleft"}


def to_latex(document: Document, folder: str = "figures") -> str:
    """The body alone.

    A table on its own is a float that needs only booktabs, and longtable if it is longer than a page. Tables among
    text stay in place, and need array too. Figures need graphicx.
    """
    match document:
        case (Grid() as grid,):
            return _journal_table(grid) + "\n"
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


def _text(text: str, symbols: tuple[str, ...] = ()) -> str:
    pieces = italic_runs(typeset(text), symbols)
    return "".join(f"\\textit{{{_literal(piece)}}}" if italic else _literal(piece) for piece, italic in pieces)


def _cell(text: str, symbols: tuple[str, ...] = ()) -> str:
    return _STARS.sub(lambda stars: f"$^{{{'*' * stars[0].count('*')}}}$", _text(text, symbols))


def _literal(text: str) -> str:
    text = harmless(unicodedata.normalize("NFC", text))
    breakable = re.sub(r"\S{24,}", lambda word: "\0".join(re.findall(".{1,6}", word[0])), text)
    # Pairs such as -- and ,, would become other characters.
    return re.sub(r"([-,])(?=\1)", r"\1{}", breakable.translate(_ESCAPES)).replace(r"\ensuremath{<}~", "$<$~")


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
            lines = "\\\\\n".join("\\mbox{}" + _literal(line).replace("  ", "~~") for line in text.split("\n"))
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


def _head(grid: Grid, header: list[str]) -> list[str]:
    """The lines from the top rule to the header, whose cells are given as LaTeX."""
    lines = [r"\toprule"]
    if grid.spans:
        heads = (f"\\multicolumn{{{count}}}{{c}}{{{_text(text)}}}" for text, count in grid.spans)
        rules = (f"\\cmidrule(lr){{{at.start + 1}-{at.stop}}}" for text, at in grid.placed_spans if text)
        lines += [" & ".join(heads) + r" \\", " ".join(rules)]
    return [*lines, " & ".join(header) + r" \\"]


def _body(grid: Grid, wrapped: bool = False) -> list[str]:
    lines = []
    for at, row in enumerate(grid.rows):
        if at == grid.footer_start:
            lines.append(r"\midrule")
        indent = r"\quad " if at in grid.indented else ""
        start = r"\raggedright\hangindent=0.5em " if wrapped else ""
        lines.append(start + indent + " & ".join(_cell(cell, grid.symbols_in(at)) for cell in row) + r" \\")
    return lines


def _journal_table(grid: Grid) -> str:
    """A plain ``table`` with a caption, natural column widths and the note below it."""
    cells = [max((len(row[at]) for row in grid.rows), default=0) for at in range(len(grid.header))]
    heads = [_head_lines(text, width) for text, width in zip(grid.header, cells, strict=True)]
    ems = [max(map(_ems, (*lines, *(row[at] for row in grid.rows)))) for at, lines in enumerate(heads)]
    ems[0] += 1 if grid.indented else 0
    for text, spanned in grid.placed_spans:
        ems[spanned[-1]] += max(0, _ems(text) - sum(ems[at] for at in spanned))
    size, width, label = _fitting_size(ems)
    columns = grid.alignment if label is None else f"p{{{label / _LINE_WIDTH:.2f}\\linewidth}}{grid.alignment[1:]}"
    header = [_stacked(lines, side, grid.symbols) for lines, side in zip(heads, grid.alignment, strict=True)]
    caption = f"\\caption{{{_text(grid.caption)}}}"
    share = min(1, max(0.5, width / _LINE_WIDTH))
    note = f"\\parbox{{{share:.2f}\\linewidth}}{{\\footnotesize\\raggedright {_cell(grid.note, grid.symbols)}}}"
    # Wrapped labels and the note take lines too.
    lines = sum(math.ceil(_ems(row[0]) * _WRAPPED_EM / label) or 1 for row in grid.rows) if label else len(grid.rows)
    if lines + len(grid.note) / _NOTE_LINE > _MOST_FLOATING_LINES:
        opening = [r"% Needs \usepackage{booktabs,longtable}", r"\begin{center}", size]
        opening += [f"\\begin{{longtable}}{{{columns}}}", caption + r" \\", *_head(grid, header)]
        opening += [r"\midrule\endfirsthead", *_head(grid, header), r"\midrule\endhead"]
        closing = [r"\end{longtable}", note, r"\end{center}"]
    else:
        opening = [r"% Needs \usepackage{booktabs}", r"\begin{table}[htbp]", r"\centering", caption, r"\smallskip"]
        opening += [size, f"\\begin{{tabular}}{{{columns}}}", *_head(grid, header), r"\midrule"]
        closing = [r"\end{tabular}", r"\par\smallskip", note, r"\end{table}"]
    return "\n".join(filter(None, [*opening, *_body(grid, label is not None), r"\bottomrule", *closing]))


def _ems(text: str) -> float:
    return sum(_EMS.get(character, 0.56) for character in text)


def _fitting_size(ems: list[float]) -> tuple[str, float, float | None]:
    """The largest type in which columns fit a line; the table's width; and the first column's, if that must wrap."""
    for at, (size, em, gap) in enumerate(_SIZES):
        width = _MARGIN * em * sum(ems) + gap * len(ems)
        label = _MARGIN * em * ems[0] - (width - _LINE_WIDTH)
        if width <= _LINE_WIDTH:
            return size, width, None
        # Labels wrap before the type gets as small as it can.
        if at >= len(_SIZES) - 2 and label >= _LEAST_LABEL:
            return size, _LINE_WIDTH, label
    return size, width, _LEAST_LABEL if em * ems[0] > _LEAST_LABEL else None


def _head_lines(text: str, width: int) -> list[str]:
    """A head that is wider than its column's cells, in two lines: the second starts at any bracket."""
    room = max(width + 1, 12)
    if len(text) <= room:
        return [text]
    first, bracket, rest = text.rpartition(" (")
    if bracket and len(first) <= room:
        return [first, f"({rest}"]
    spaces = [at for at, character in enumerate(bind_signs(text)) if character == " "]
    middle = min(spaces, key=lambda at: abs(2 * at - len(text)), default=None)
    return [text] if middle is None else [text[:middle], text[middle + 1 :]]


def _stacked(lines: list[str], side: str, symbols: tuple[str, ...]) -> str:
    texts = [_text(line, symbols) for line in lines]
    return texts[0] if len(texts) == 1 else f"\\shortstack[{side}]{{{texts[0]}\\\\{texts[1]}}}"


def _grid(grid: Grid) -> str:
    columns = "".join(
        f">{{{_RAGGED[side]}\\arraybackslash}}p{{\\dimexpr{width / _ROOM:.3f}\\linewidth-2\\tabcolsep}}"
        for width, side in zip(column_widths(grid, _ROOM), grid.alignment, strict=True)
    )
    rows = _body(grid)
    caption = [f"\\textbf{{{_text(grid.caption)}}}\\par\\nopagebreak\\smallskip"] if grid.caption else []
    # A short table stays in one piece with its caption; a long one runs on over pages.
    head = [*_head(grid, [_text(cell, grid.symbols) for cell in grid.header]), r"\midrule"]
    note = _cell(grid.note, grid.symbols)
    if len(rows) > _MOST_UNBROKEN_ROWS:
        opening = [*caption, f"\\begin{{longtable}}[l]{{{columns}}}", *head, r"\endhead"]
        closing = [r"\end{longtable}\par\smallskip", note]
    else:
        opening = [
            r"\smallskip\noindent\begin{minipage}{\linewidth}",
            *caption,
            f"\\begin{{tabular}}{{{columns}}}",
            *head,
        ]
        closing = [r"\end{tabular}\par\smallskip", note, r"\end{minipage}"]
    group = r"\begingroup\raggedright\small\setlength{\tabcolsep}{3pt}\setlength{\LTpre}{0pt}\setlength{\LTpost}{0pt}"
    return "\n".join(filter(None, [group, *opening, *rows, r"\bottomrule", *closing, r"\par\medskip\endgroup"]))
