"""Read a column of words: its missing marks, its spellings of one level, and true and false."""

import re
from collections import Counter
from collections.abc import Collection, Mapping

from linewise.core.advice import Notice
from linewise.core.read_options import ReadOptions
from linewise.core.words import listed
from linewise.data.cells.missing import AMONG_WORDS, read_as_missing
from linewise.data.cells.problems import as_missing, as_real, quoted
from linewise.data.cells.readings import Words, tidied
from linewise.data.chunk import TEXT, ColumnInfo

FALSE_TRUE = ("false", "true")
_ANSWERS = (
    *(FALSE_TRUE, ("f", "t"), ("no", "yes"), ("n", "y")),
    *(("falsch", "wahr"), ("faux", "vrai"), ("falso", "verdadero"), ("falso", "vero")),
    *(("nein", "ja"), ("nee", "ja"), ("non", "oui"), ("no", "sí"), ("não", "sim")),
)
_SHORT_WORDS = frozenset({"no", "ja", "si", "sí", "ok", "on", "up"})
_GENOTYPE = re.compile(r"(?:(\w)\1[ /]?)+")
_WORD = re.compile(r"[^\W\d_]{3}")


def word_reading(name: str, cells: Mapping[str, int], options: ReadOptions, in_file: bool) -> Words:
    """The reading of a column of words. A frame's words are the user's own, and stay as they are."""
    renamed: dict[str, str | None] = dict.fromkeys(options.missing)
    if not in_file:
        levels = [cell for cell in cells if cell not in renamed]
        return Words(options, _info(levels, [FALSE_TRUE]), renamed=renamed)
    renamed[""] = None
    counts: Counter[str] = Counter()
    for cell, count in cells.items():
        if (text := tidied(cell)) not in renamed:
            counts[text] += count
    marks, notices = _missing_marks(name, counts, options)
    renamed |= dict.fromkeys(marks)
    merged, remarks = _case_variants(name, [c for c, _ in counts.most_common() if c not in marks], options)
    levels = [cell for cell in counts if cell not in marks and cell not in merged]
    return Words(options, _info(levels, _ANSWERS), (*notices, *remarks), {**renamed, **merged}, tidy=True)


def _info(levels: list[str], answers: Collection[tuple[str, str]]) -> ColumnInfo:
    spelled = {level.casefold(): level for level in levels[:3]}
    for no, yes in answers:
        if len(levels) == 2 and spelled.keys() == {no, yes}:
            return ColumnInfo("boolean", (spelled[no], spelled[yes]), {spelled[no]: 0.0, spelled[yes]: 1.0})
    return TEXT


def _missing_marks(name: str, cells: Collection[str], options: ReadOptions) -> tuple[list[str], list[Notice]]:
    marks = [cell for cell in cells if cell in AMONG_WORDS and cell not in options.keep]
    # Beside these, the mark is one of a set of real values.
    real = [m for m in marks if (m == "NA" and {"EU", "EMEA", "APAC"} & {*cells}) or (m in "--–" and "+" in cells)]
    marks = [mark for mark in marks if mark not in real]
    notices = []
    if real:
        text = f"In {name}, {listed(map(quoted, real))} was read as a category, like the values beside it."
        notices.append(Notice(text, (as_missing(options, *real),)))
    if marks:
        notices.append(read_as_missing(name, marks, as_real(options, *marks, purpose="read a category")))
    return marks, notices


def _case_variants(name: str, cells: list[str], options: ReadOptions) -> tuple[dict[str, str], list[Notice]]:
    """Map rarer spellings of a word to its commonest; ``cells`` has the commonest first."""
    groups: dict[str, list[str]] = {}
    for cell in cells:
        groups.setdefault(cell.casefold(), []).append(cell)
    initials = any(groups.keys() == {*pair} for pair in (*_ANSWERS, ("f", "m")))
    merged: dict[str, str] = {}
    apart: list[str] = []
    for word, spellings in groups.items():
        if len(spellings) == 1 or _GENOTYPE.fullmatch(word) or {*spellings} & {*options.keep}:
            continue
        identifier = " " not in word and any(map(str.isdigit, word))
        if initials or word in _SHORT_WORDS or (_WORD.search(word) and not identifier):
            merged |= dict.fromkeys(spellings[1:], spellings[0])
        else:
            apart += spellings
    notices = []
    if merged:
        pairs = listed((f"{quoted(rare)} as {quoted(usual)}" for rare, usual in merged.items()), most=4)
        text = f"In {name}, words that differ only in letter case are one level: read {pairs}."
        notices.append(Notice(text, (as_real(options, *list(merged)[:20], purpose="keep them apart"),)))
    if apart:
        codes = listed(map(quoted, apart), most=6)
        notices.append(Notice(f"In {name}, the codes {codes} differ only in letter case, and were kept apart."))
    return merged, notices
