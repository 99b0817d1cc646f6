"""Options whose values are typed as text: on a command line, or in a form."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from linewise.core.errors import OptionError
from linewise.core.escaping import split_pair
from linewise.core.options import Form
from linewise.core.read_options import cells_from_words

# The forms that take any number of texts.
REPEATED: tuple[Form, ...] = ("rows", "cells", "pairs", "multi_pairs")


def pairs(name: str, texts: Sequence[str]) -> list[tuple[str, str]]:
    """Split arguments of the form ``name=value``."""
    found = []
    for text in texts:
        if (pair := split_pair(text)) is None:
            raise OptionError(f"{name} takes a name and a value, as in bmi=25; got {text!r}.")
        found.append(pair)
    return found


def from_texts(name: str, form: Form, texts: Sequence[str]) -> Any:
    """An option's value as its keyword takes it. Text that is no number stays text, for the option's own check."""
    match form:
        case "whole" | "number":
            with suppress(ValueError):
                return int(texts[0]) if form == "whole" else float(texts[0])
        case "rows":
            return [int(row) if row.isdecimal() else row for row in " ".join(texts).replace(",", " ").split()]
        case "cells":
            return cells_from_words(texts)
        case "pairs":
            return dict(pairs(name, texts))
        case "multi_pairs":
            wanted: dict[str, list[str]] = {}
            for column, text in pairs(name, texts):
                wanted.setdefault(column, []).append(text)
            return wanted
    return texts[0]
