"""The words of regression, defined."""

import tomllib
from pathlib import Path

from linewise.core.document import Document, Paragraph
from linewise.core.errors import OptionError
from linewise.core.names import folded
from linewise.core.words import listed, nearest


def definitions() -> dict[str, str]:
    """Each term's definition. A term's other names follow it in its key, after commas."""
    return tomllib.loads(Path(__file__).with_name("glossary.toml").read_text(encoding="utf-8"))


def glossary_document(term: str | None = None) -> Document:
    """One term, by any of its names, or else all of them."""
    entries = definitions()
    if term is not None:
        keys = {_plain(name): key for key in entries for name in key.split(", ")}
        key = keys.get(_plain(term)) or keys.get(_plain(term).removesuffix("s"))
        if key is None:
            near = nearest(term, (name for key in entries for name in key.split(", ")))
            raise OptionError(f"The glossary has no {term!r}. The nearest are {listed(near)}.")
        entries = {key: entries[key]}
    return tuple(Paragraph(f"{_headword(key)}: {entries[key]}") for key in sorted(entries, key=str.casefold))


def _headword(key: str) -> str:
    name, _, others = key.partition(", ")
    return f"{name} (also {others})" if others else name


def _plain(name: str) -> str:
    return "".join(c for c in folded(name).replace("²", "2").replace("squared", "2") if c.isalnum())
