"""Capitals and plurals of the labels that stand in sentences."""

import re

_SINGULARS = {
    "inches": "inch",
    "feet": "foot",
    "people": "person",
    "children": "child",
    "calories": "calorie",
    "doses": "dose",
    "cases": "case",
    **{unit + "s": unit for unit in ("lb", "hr", "wk", "yr")},
}
# Regular plurals. Not "stress", "status", "physics", "diabetes" or "batches".
_PLURAL = re.compile(r"(?!diabetes|series|.*(?:ics|[cs]hes|[sx]es)$)[a-z]{2,}[^aiosu]s")
# Names that often start a label, and keep their capital in running text.
_PROPER = re.compile(
    r"(Apgar|Barthel|Beck|Braden|Breslow|Charlson|Elixhauser|Framingham|Gini|Glasgow|Gleason|Hamilton|Herfindahl|"
    r"Karnofsky|Killip|Likert|Rankin|Reynolds|Richter|Shannon|Simpson|Townsend|Alzheimer|Crohn|Hodgkin|Parkinson|"
    r"Medicaid|Medicare|Black|White|Hispanic|Latino|Asian|African|American|European|Catholic|Protestant|Muslim|"
    r"English|French|German|Spanish|Chinese|Democrat\w*|Republican|January|February|March|April|May|June|July|"
    r"August|September|October|November|December|\w+['’]s)\b"
)


def singular(phrase: str) -> str:
    """A unit or a count for one of them; unchanged where no plural is recognised.

    >>> [singular(text) for text in ("inches", "years of schooling", "garage places", "pregnancies", "stress")]
    ['inch', 'year of schooling', 'garage place', 'pregnancy', 'stress']
    """
    head, *tail = re.split(r"( (?:of|per|in|at|since) )", phrase, maxsplit=1)
    *before, noun = head.split(" ")
    if noun in _SINGULARS:
        noun = _SINGULARS[noun]
    elif _PLURAL.fullmatch(noun):
        noun = re.sub(r"ies$", "y", noun).removesuffix("s")
    return " ".join([*before, noun]) + "".join(tail)


def uncapitalised(phrase: str) -> str:
    """A label without the capital that it has only as a heading. Abbreviations and names keep theirs.

    >>> [uncapitalised(text) for text in ("Maternal age", "HDL level", "Apgar score", "New York", "Vitamin D")]
    ['maternal age', 'HDL level', 'Apgar score', 'New York', 'vitamin D']
    """
    first, *others = phrase.split() or [""]
    plain_word = re.fullmatch(r"[A-Z][a-z]{2,}(?:-[a-z]+)*[,:]?", first)
    title_case = bool(others) and re.match(r"[A-Z][a-z]", others[0])
    if not plain_word or title_case or _PROPER.match(first):
        return phrase
    return phrase.replace(first, first.lower(), 1)


def capitalised(text: str) -> str:
    """A clause that starts with one of our own words, as the start of a sentence."""
    return text[:1].upper() + text[1:]


def lower_first(text: str) -> str:
    """A sentence that starts with one of our own words, as a clause within another."""
    return text[:1].lower() + text[1:]


def spaced(*parts: str) -> str:
    """Those of some sentences or phrases that are not empty, with a space between."""
    return " ".join(filter(None, parts))
