"""Small pieces of English that many messages share."""

from collections.abc import Iterable


def counted(count: int, noun: str, plural: str | None = None) -> str:
    """A count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], word: str = "and", most: int = 8) -> str:
    """Items as a phrase, cut short after ``most``.

    >>> listed("abc"), listed("abcde", most=2)
    ('a, b and c', 'a, b and 3 more')
    """
    texts = [str(item) for item in items]
    if len(texts) > most + 1:
        texts = [*texts[:most], f"{len(texts) - most:,} more"]
    return "".join(texts) if len(texts) < 2 else f"{', '.join(texts[:-1])} {word} {texts[-1]}"


def nearest(name: str, candidates: Iterable[str], most: int = 3) -> list[str]:
    """The candidates that are spelled most like ``name``, best first."""
    from difflib import SequenceMatcher

    target = name.casefold()[:60]
    return sorted(candidates, key=lambda c: (-SequenceMatcher(None, target, c.casefold()[:60]).ratio(), c))[:most]
