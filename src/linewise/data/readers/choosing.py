"""Choose among the named tables of one file: sheets, SAS data sets, or the lists in a JSON document."""

from collections.abc import Collection, Mapping, Sequence

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError
from linewise.core.names import folded
from linewise.core.words import listed
from linewise.data.readers.files import Request


def asked_name(asked: str | int, names: Sequence[str], word: str, file_name: str) -> str:
    """The one that ``sheet`` gives, by name or by number from 1. ``word`` is what the format calls a table."""
    named = [name for name in names if not isinstance(asked, int) and folded(name) == folded(str(asked))]
    if found := named or [name for number, name in enumerate(names, 1) if str(number) == str(asked)]:
        return found[0]
    message = f"{file_name} has no {word} {asked}. Its {word}s, counted from 1, are {listed(names)}."
    raise DataError(message, ways_to_read(names, word))


def chosen_name(tables: Mapping[str, Collection[str]], word: str, request: Request) -> tuple[str, tuple[Notice, ...]]:
    """The table that was asked for, or else the one with the wanted columns. ``tables`` has each one's columns.

    Where several have them the run stops. Where none is wanted, as in ``explore``, the first is taken.
    """
    if request.options.sheet is not None:
        return asked_name(request.options.sheet, list(tables), word, request.file.name), ()
    wanted = set(map(folded, request.wanted))
    matches = {name: len(wanted.intersection(map(folded, columns))) for name, columns in tables.items()}
    most = max(matches.values())
    first, *others = (name for name, count in matches.items() if count == most)
    if others and most:
        message = f"The {word}s {listed([first, *others])} of {request.file.name} all have these columns."
        raise DataError(message, ways_to_read([first, *others], word))
    notice = Notice(
        f"{request.file.name} holds several {word}s, of which {first} was read.", ways_to_read(others, word)
    )
    return first, (notice,) if len(tables) > 1 else ()


def ways_to_read(names: Sequence[str], word: str) -> tuple[Change, ...]:
    """The changes that read the first few of these tables."""
    return tuple(Change(f"read the {word} {name}", {"sheet": name}) for name in names[:3])
