"""The encoding of a text file."""

import codecs
import math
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
    "cp866": "DOS Cyrillic",
    "koi8-r": "Unix Cyrillic",
}


def text_encoding(
    name: str, data: bytes, options: ReadOptions, wanted: Collection[str]
) -> tuple[str, tuple[Notice, ...]]:
    """The codec for text that ends with a whole character, and a notice if it is a guess other than UTF-8."""
    if options.encoding:
        return codecs.lookup(options.encoding).name, ()
    matches = from_bytes(data, cp_isolation=list(_RANKS), threshold=math.inf, preemptive_behaviour=False)
    match = min(matches, key=lambda match: (_is_binary(match), _RANKS[match.encoding]), default=None)
    if match is None or _is_binary(match):
        raise DataError(
            f"{name} is not UTF-8, UTF-16 or Western European text. If it is text, give its encoding. If it is a "
            "binary file, save the table as CSV, a workbook, Parquet, Arrow, JSON, or an SPSS, Stata or SAS file.",
            _ways(data, wanted=wanted),
        )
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
        raise DataError(
            f"There is no column {lost[0]} in {name}, whose columns are {listed(columns, most=12)}. It is not "
            "UTF-8, and was read as cp1252. If those letters are wrong, give its encoding.",
            _ways(data, "cp1252", lost),
        )


@contextmanager
def decoding_errors(name: str, encoding: str) -> Iterator[None]:
    """Turn a failure to decode into an error with other encodings to try."""
    try:
        yield
    except UnicodeError as error:
        ways = _ways(getattr(error, "object", b""), encoding)
        raise DataError(f"{name} holds bytes that are not {encoding} text. Give its encoding.", ways) from error


def _is_binary(match: CharsetMatch) -> bool:
    """Whether null characters are too common for text, in which one may stray."""
    start = match.raw[:4096].decode(match.encoding, "ignore")
    return 100 * start.count("\0") > len(start)


def _ways(data: bytes, used: str = "", wanted: Collection[str] = ()) -> list[Change]:
    """A few other encodings that have a letter for every byte; of those, any that show most of the wanted names."""
    texts = {
        encoding: data[: 2**16].decode(encoding, "replace").casefold() for encoding in _LANGUAGES if encoding != used
    }
    # The last letter may be cut short.
    shown = {
        encoding: sum(name.casefold() in text for name in wanted)
        for encoding, text in texts.items()
        if "\ufffd" not in text[:-1]
    }
    best = [encoding for encoding, count in shown.items() if count == max(shown.values())]
    return [Change(f"read {_LANGUAGES[encoding]} letters", {"encoding": encoding}) for encoding in best[:5]]
