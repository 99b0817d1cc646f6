"""Split lines into cells with the csv module: slow, but lenient, and it knows each row's line."""

import re
from collections.abc import Iterator, Sequence
from importlib.util import find_spec, module_from_spec
from typing import Any

from linewise.core.errors import DataError
from linewise.data.layout.body import TextRow
from linewise.data.readers.delimited.text_blocks import LONGEST_LINE


def _own_csv_parser() -> Any:
    """A second instance of the csv module's parser, whose limit on a field's size binds no other code."""
    spec = find_spec("_csv")
    assert spec is not None and spec.loader is not None
    parser = module_from_spec(spec)
    spec.loader.exec_module(parser)
    parser.field_size_limit(8 * LONGEST_LINE)
    return parser


csv = _own_csv_parser()


def split_rows(
    lines: Sequence[str], separator: str, first_line: int, name: str | None = None, empty: bool = False
) -> Iterator[TextRow]:
    """The rows that are not empty, or else the ``empty`` ones.

    A quote that never closes is an error if the file has a ``name``.
    """
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    start = 0

    def fed() -> Iterator[str]:
        for index, line in enumerate(lines):
            # A quote in a comment must not swallow the lines below.
            comment = index == start and line.startswith("# ") and line.count('"') % 2
            yield (line.replace('"', "'") if comment else line).replace("\r", "") + "\n"

    reader = csv.reader(fed(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            if name and (reader.line_num > start + 1 or start + 1 == len(lines)):
                _check_quotes("\n".join(lines[start : reader.line_num]), separator, first_line + start, name)
            if bool("".join(cells).strip()) != empty:
                yield TextRow(first_line + start, cells)
            start = reader.line_num
    except csv.Error as error:
        raise _open_quote(first_line + start, name or "the file") from error


def is_comment(row: TextRow, width: int, numbered: bool = False) -> bool:
    """Whether a row is a comment. ``#12`` is data, unless the other rows are ``numbered`` without the sign."""
    first = row.cells[0]
    if not (first.startswith("#") and row.is_commented):
        return False
    return numbered or len(row.cells) != width or first[1:2] in (" ", "#") or (width > 1 and len(row.filled) == 1)


def _check_quotes(text: str, separator: str, line: int, name: str) -> None:
    """A cell may span lines only between proper quotes: otherwise it has swallowed rows."""
    mark = re.escape(separator)
    after_quote = r"\r?" if "\n" in text else rf'[^"{mark}]*+'
    cell = rf'(?: *+"(?:[^"]|"")*+"{after_quote}| *+(?!")[^{mark}\n]*+)'
    if '"' in text and not re.fullmatch(rf"{cell}(?:{mark}{cell})*+", text):
        raise _open_quote(line, name)


def _open_quote(line: int, name: str) -> DataError:
    return DataError(f"On line {line} of {name}, a quotation mark opens a cell and is not closed. Close or remove it.")
