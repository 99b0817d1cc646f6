"""Options whose values are typed as text: on a command line, or in a form."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any

from linewise.core.advice import Change
from linewise.core.errors import OptionError
from linewise.core.escaping import split_pair
from linewise.core.options import Form, require_known
from linewise.core.read_options import READ_OPTIONS, cells_from_words
from linewise.core.selecting import where_from_texts

# The forms that take any number of texts.
REPEATED: tuple[Form, ...] = ("columns", "rows", "cells", "pairs", "multi_pairs")


def pairs(name: str, texts: Sequence[str]) -> list[tuple[str, str]]:
    """Split arguments of the form ``name=value``."""
    found = []
    for text in texts:
        if (pair := split_pair(text)) is None:
            raise OptionError(f"{name} takes a name and a value, as in bmi=25; got {text!r}.")
        found.append(pair)
    return found


def values_by_name(name: str, texts: Sequence[str]) -> dict[str, list[str]]:
    """Arguments of the form ``name=value``, where a name may come with several values."""
    values: dict[str, list[str]] = {}
    for key, text in pairs(name, texts):
        values.setdefault(key, []).append(text)
    return values


def from_texts(name: str, form: Form, texts: Sequence[str]) -> Any:
    """An option's value as its keyword takes it. Text that is no number stays text, for the option's own check."""
    match form:
        case "whole" | "number":
            with suppress(ValueError):
                return int(texts[0]) if form == "whole" else float(texts[0])
        case "columns":
            return texts[0] if len(texts) == 1 else list(texts)
        case "rows":
            return [int(row) if row.isdecimal() else row for row in " ".join(texts).replace(",", " ").split()]
        case "cells":
            return cells_from_words(texts)
        case "pairs":
            return dict(pairs(name, texts))
        case "multi_pairs":
            return where_from_texts(texts)
    return texts[0]


def reading_from_pairs(texts: Sequence[str]) -> dict[str, Any]:
    """The reading options in ``--test-reading NAME=VALUE``."""
    given = values_by_name("--test-reading", texts)
    require_known(given, READ_OPTIONS)
    return {name: from_texts(name, READ_OPTIONS[name].form, values) for name, values in given.items()}


def for_test_table(ways: Iterable[Change]) -> tuple[Change, ...]:
    """Advice on reading a test table, as the command takes it: there a plain reading option changes the fit too."""
    return tuple(
        Change(way.purpose, {"test_reading": way.options}) if way.options.keys() <= READ_OPTIONS.keys() else way
        for way in ways
    )
