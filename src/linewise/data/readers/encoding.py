"""The encoding of a text file."""

import codecs
import math
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager

from charset_normalizer import CharsetMatch, from_bytes

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.core.read_options import ReadOptions
from linewise.core.words import listed

# The library judges a few accents among numbers badly, so of those that fit, the earliest here is taken.
_RANKS = {"utf_8": 0, "utf_32": 1, "utf_16": 2, "cp1252": 3, "utf_16_le": 4, "utf_16_be": 4}
_LANGUAGES = {
    "cp1252": "Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "gbk": "simplified Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "cp950": "traditional Chinese",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "cp1255": "Hebrew",
    "cp1256": "Arabic",
    "cp1257": "Baltic",
    "cp874": "Thai",
    "mac-roman": "old Macintosh",
    "cp850": "DOS",
}


def text_encoding(name: str, data: bytes, options: ReadOptions) -> tuple[str, tuple[Notice, ...]]:
    """The codec for text that ends with a whole character, and a notice if it is a guess other than UTF-8."""
    if options.encoding:
        return codecs.lookup(options.encoding).name, ()
    matches = from_bytes(data, cp_isolation=list(_RANKS), threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=_rank, default=None)
    if match is None or _rank(match)[0]:
        if is_binary(data[:4096].decode("latin-1")):
            raise not_text(name)
        raise DataError(f"{name} is not UTF-8, UTF-16 or Western European text. Give its encoding.", _ways(data))
    encoding = codecs.lookup(match.encoding).name
    if encoding == "utf-8":
        return encoding, ()
    ways = _ways(data, encoding)[:3] if encoding == "cp1252" else []
    return encoding, (Notice(f"{name} is not UTF-8, and was read as {encoding}.", tuple(ways)),)


def check_letters(name: str, data: bytes, columns: Sequence[str], wanted: Collection[str]) -> None:
    """Blame the guess of cp1252 if a wanted name is not among the columns and has, or they have, other letters."""
    header = folded(" ".join(columns))
    lost = [typed for typed in wanted if folded(typed) not in header and not (typed + header).isascii()]
    if lost:
        ways = _ways(data, "cp1252")
        texts = [data[: 2**16].decode(way.options["encoding"], "replace").casefold() for way in ways]
        showing = [way for way, text in zip(ways, texts, strict=True) if lost[0].casefold() in text]
        raise DataError(
            f"There is no column {lost[0]} in {name}, whose columns are {listed(columns, most=12)}. It is not "
            "UTF-8, and was read as cp1252. If those letters are wrong, give its encoding.",
            (showing or ways)[:5],
        )


def is_binary(text: str) -> bool:
    """Whether control characters are too common for text, in which one may stray."""
    head = text[:4096]
    return 100 * len(re.findall(r"[\x00-\x08\x0e-\x19]", head)) > len(head)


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
        ways = _ways(getattr(error, "object", b""), encoding)[:5]
        raise DataError(f"{name} holds bytes that are not {encoding} text. Give its encoding.", ways) from error


def _rank(match: CharsetMatch) -> tuple[bool, int]:
    return is_binary(match.raw[:4096].decode(match.encoding, "ignore")), _RANKS[match.encoding]


def _ways(data: bytes, used: str = "") -> list[Change]:
    """The other encodings, by language, that have a letter for every byte. The last letter may be cut short."""
    return [
        Change(f"read {language} letters", {"encoding": encoding})
        for encoding, language in _LANGUAGES.items()
        if encoding != used and "\ufffd" not in data[: 2**16].decode(encoding, "replace")[:-1]
    ]
