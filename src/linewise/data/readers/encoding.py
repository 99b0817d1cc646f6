"""The encoding of a text file."""

import codecs
import re
from collections.abc import Iterator
from contextlib import contextmanager

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.read_options import ReadOptions

_CANDIDATES = ["utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
_OTHERS = {"cp1252": "Western European", "cp1250": "Central European", "cp1251": "Cyrillic", "gbk": "Chinese"}


def text_encoding(name: str, start: bytes, options: ReadOptions) -> tuple[str, tuple[Notice, ...]]:
    """The codec for a file that starts with these bytes, and a notice if it is a guess."""
    if options.encoding:
        return codecs.lookup(options.encoding).name, ()
    # Loading chardet takes longer than a small fit does, so it is asked only about what is not UTF-8.
    if not is_binary(start) and (start.isascii() or "\ufffd" not in start.decode(errors="replace")[:-1]):
        return "utf-8", ()
    import chardet

    # It is shown the lines that can tell, wherever in the file they are.
    first = re.search(rb"[\x00\x80-\xff]", start)
    sample = start if is_binary(start) or first is None else start[max(0, first.start() - 100) :]
    found = chardet.detect(sample, include_encodings=_CANDIDATES, prefer_superset=True)["encoding"]
    if found is None:
        raise not_text(name)
    encoding = codecs.lookup(found).name
    if encoding.startswith("utf-8"):
        return "utf-8", ()
    text = f"{name} is not UTF-8, and was read as {found}."
    return encoding, (Notice(text, tuple(_ways(encoding)[:2]) if encoding == "cp1252" else ()),)


def is_binary(start: bytes) -> bool:
    """Whether control bytes are too common for UTF-8 text, in which one may stray."""
    head = start[:4096]
    return 100 * len(re.findall(rb"[\x00-\x08\x0e-\x19]", head)) > len(head)


def not_text(name: str) -> DataError:
    """The error for a file of no known format."""
    return DataError(
        f"{name} is a binary file of a kind that linewise does not read. Save the table as CSV, an Excel or "
        "ODS workbook, Parquet, Arrow, JSON, or an SPSS, Stata or SAS file."
    )


@contextmanager
def decoding_errors(name: str, encoding: str) -> Iterator[None]:
    """Turn a failure to decode into an error with other encodings to try."""
    try:
        yield
    except UnicodeError as error:
        raise DataError(
            f"{name} holds bytes that are not {encoding} text. Give its encoding.", _ways(encoding)
        ) from error


def _ways(used: str) -> list[Change]:
    return [Change(f"read {script} letters", {"encoding": name}) for name, script in _OTHERS.items() if name != used]
