"""Keep users' text from being taken for anything else, by a terminal or by a shell."""

import os
import re
import shlex
import unicodedata
from collections.abc import Iterable

_STEERING = "\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffe\uffff"
_BARE = re.compile(r"[\w+=:,./-]+")
# What a POSIX shell acts on even between double quotes.
_EXPANDED = re.compile(r"[$`!]|\\\\")


def harmless(text: str, keep: str = "") -> str:
    """Text with control characters spelled out, so that a cell cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(
        ascii(c)[1:-1] if c not in keep and (unicodedata.category(c) in ("Cc", "Cs") or c in _STEERING) else c
        for c in text
    )


def command_line(words: Iterable[str]) -> str:
    """The words as one line that POSIX shells and cmd.exe, which has no single quotes, split alike.

    Where no such line exists, as for a word with a ``$``, it is the one for this system.

    >>> print(command_line(["fit", "my data.csv", "y ~ x"]))
    fit "my data.csv" "y ~ x"
    """
    return " ".join(map(_shell_word, words))


def _shell_word(word: str) -> str:
    if _BARE.fullmatch(word):
        return word
    if os.name != "nt" and _EXPANDED.search(word):
        return shlex.quote(word)
    # Both take a quote after an odd number of backslashes for text.
    doubled = re.sub(r'(\\*)("|\Z)', r"\1\1\2", word)
    return '"' + doubled.replace('"', '\\"') + '"'


def pair_text(name: str, value: str) -> str:
    r"""``name=value``, with ``\=`` for an equals sign in the name. :func:`split_pair` undoes it."""
    return name.replace("=", "\\=") + "=" + value


def is_pair(text: str) -> bool:
    """Whether typed text is a column and a value, and not a condition.

    >>> [is_pair(text) for text in ("age=>=65", "age>=65", "a==1", "a>1 & b=2", "a<b=1", "a>1")]
    [True, False, False, False, True, False]
    """
    plain = text.replace("\\=", "_")
    first = plain.find("=")
    if first < 0:
        return False
    compares = plain[:first].endswith(("<", ">", "!")) or plain[first + 1 : first + 2] == "="
    return not (compares or (re.search("[<>]|%in%", plain[:first]) and re.search("[&|]| and | or ", plain[:first])))


def split_pair(text: str) -> tuple[str, str] | None:
    r"""The name and the value of ``name=value``, or None where there is no plain equals sign.

    >>> split_pair(r"a\=b=1"), split_pair("sign=>=")
    (('a=b', '1'), ('sign', '>='))
    """
    name, *value = re.split(r"(?<!\\)=", text, maxsplit=1)
    return (name.replace("\\=", "=").strip(), value[0].strip()) if value else None
