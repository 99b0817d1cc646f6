"""Read a column of words: its missing marks, its spellings of one level, and true and false."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping

from linewise.core.advice import Notice
from linewise.core.names import folded
from linewise.core.read_options import ReadOptions
from linewise.core.words import listed
from linewise.data.cells.missing import AMONG_WORDS, read_as_missing
from linewise.data.cells.problems import as_missing, as_real, quoted
from linewise.data.cells.readings import Words, are_tidy, tidied
from linewise.data.chunk import TEXT, ColumnInfo

# A level with few rows may be a misspelling of one with many. More levels than the last number are identifiers.
MOST_MISSPELT_ROWS = 2
LEAST_COMMON_ROWS = 6
MOST_COMPARED_LEVELS = 500

_ANSWERS = (
    *(("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y")),
    *(("falsch", "wahr"), ("faux", "vrai"), ("falso", "verdadero"), ("falso", "vero")),
    *(("nein", "ja"), ("nee", "ja"), ("non", "oui"), ("no", "sí"), ("não", "sim")),
)
# In a column that holds nothing else, people write these in full or by their initials.
_ABBREVIATED = (("no", "yes"), ("false", "true"), ("female", "male"))
_SHORT_WORDS = frozenset({"no", "ja", "si", "sí", "ok", "on", "up"})
_GENOTYPE = re.compile(r"(?:(\w)\1[ /]?)+")
_WORD = re.compile(r"[^\W\d_]{3}")
_STRAY_MARKS = " .,;:'\"`´"
_PARTS = re.compile(r"[^\W_]+|[+<>#]|-$")
_NO_ACCENTS = dict.fromkeys(range(0x300, 0x370))


def word_reading(name: str, cells: Mapping[str, int], options: ReadOptions) -> Words:
    """The reading of a column of words, from its distinct cells with their counts."""
    known = options.known_levels.get(folded(name), frozenset())
    renamed: dict[str, str | None] = {"": None, **{level: level for level in known}, **dict.fromkeys(options.missing)}
    counts: Counter[str] = Counter()
    for (cell, count), text in zip(cells.items(), cells if are_tidy(cells) else map(tidied, cells), strict=True):
        if cell not in renamed and text not in renamed:
            counts[text] += count
    marks, notices = _missing_marks(name, counts, options)
    for mark in marks:
        del counts[mark]
    commonest_first = [*sorted(known), *(cell for cell, _ in counts.most_common())]
    merged, remarks = _variants(name, commonest_first, options) if counts else ({}, [])
    levels = Counter({cell: count for cell, count in counts.items() if cell not in merged})
    remarks += _misspellings(name, levels)
    renamed = {**dict.fromkeys(marks), **merged, **renamed}
    return Words(options, TEXT if known else _info(list(levels)), (*notices, *remarks), renamed, tidy=True)


def _info(levels: list[str]) -> ColumnInfo:
    spelled = {level.casefold(): level for level in levels[:3]}
    for no, yes in _ANSWERS:
        if len(levels) == 2 and spelled.keys() == {no, yes}:
            return ColumnInfo("boolean", (spelled[no], spelled[yes]), {spelled[no]: 0.0, spelled[yes]: 1.0})
    return TEXT


def _missing_marks(name: str, cells: Collection[str], options: ReadOptions) -> tuple[list[str], list[Notice]]:
    marks = [cell for cell in cells if cell in AMONG_WORDS and cell not in options.keep]
    # Beside a plus, a dash is a minus.
    has_plus = "+" in cells or "+" in options.known_levels.get(folded(name), ())
    real = [mark for mark in marks if mark in ("-", "--", "–") and has_plus]
    marks = [mark for mark in marks if mark not in real]
    notices = []
    if real:
        text = f"In {name}, {listed(map(quoted, real))} was read as a category, like the values beside it."
        notices.append(Notice(text, (as_missing(options, *real),), assumption=True))
    if marks:
        notices.append(read_as_missing(name, marks, as_real(options, *marks, purpose="read a category")))
    return marks, notices


def _variants(name: str, cells: list[str], options: ReadOptions) -> tuple[dict[str, str], list[Notice]]:
    """Map spellings that differ in letter case or a stray mark to the commonest; ``cells`` has the commonest first."""
    words = [unicodedata.normalize("NFKC", cell).casefold().strip(_STRAY_MARKS) or cell for cell in cells]
    whole = _whole_words(set(words))
    if whole:
        words = [whole.get(word, word) for word in words]
    if len(set(words)) == len(words):
        return {}, []
    groups: dict[str, list[str]] = {}
    for word, cell in zip(words, cells, strict=True):
        groups.setdefault(word, []).append(cell)
    initials = any(groups.keys() == {*pair} for pair in (*_ANSWERS, ("f", "m")))
    merged: dict[str, str] = {}
    apart: list[str] = []
    for word, spellings in groups.items():
        if len(spellings) == 1 or _GENOTYPE.fullmatch(word) or {*spellings} & {*options.keep}:
            continue
        if whole and spellings[0] not in options.known_levels.get(folded(name), ()):
            spellings.sort(key=lambda spelling: len(spelling.strip(_STRAY_MARKS)) == 1)
        identifier = " " not in word and any(map(str.isdigit, word))
        if initials or word in _SHORT_WORDS or (_WORD.search(word) and not identifier):
            merged |= dict.fromkeys(spellings[1:], spellings[0])
        else:
            apart += spellings
    notices = []
    if merged:
        pairs = listed((f"{quoted(rare)} as {quoted(usual)}" for rare, usual in merged.items()), most=4)
        alike = "a word and its initial" if whole else "words that differ only in letter case or a stray mark"
        text, discreet = f"In {name}, {alike} are one level: read {pairs}.", f"In {name}, {alike} are one level."
        way = as_real(options, *list(merged)[:20], purpose="keep them apart")
        notices.append(Notice(text, (way,), assumption=True, discreet=discreet))
    if apart:
        codes = listed(map(quoted, apart), most=6)
        text = f"In {name}, the codes {codes} differ only in letter case or a stray mark, and were kept apart."
        discreet = f"In {name}, codes that differ only in letter case or a stray mark were kept apart."
        notices.append(Notice(text, assumption=True, discreet=discreet))
    return merged, notices


def _whole_words(words: Collection[str]) -> dict[str, str]:
    """The word that each initial stands for, in a column such as Y, Yes and No."""
    for pair in _ABBREVIATED:
        if {*words} <= {*pair, *(word[0] for word in pair)}:
            return {word[0]: word for word in pair if word in words and word[0] in words}
    return {}


def _misspellings(name: str, levels: Counter[str]) -> list[Notice]:
    """Name the rare levels that are one slip away from a common one. They may be real, as Iraq beside Iran is."""
    rare = [level for level, count in levels.items() if count <= MOST_MISSPELT_ROWS]
    common = [level for level, count in levels.items() if count >= LEAST_COMMON_ROWS]
    if not rare or len(levels) > MOST_COMPARED_LEVELS:
        return []
    meant = {slip: level for level in common for slip in _slips(level)}
    alike = {level: min(found) for level in rare if (found := [meant[s] for s in _slips(level) if s in meant])}
    if not alike:
        return []
    pairs = listed((f"{quoted(level)} beside {quoted(usual)}" for level, usual in alike.items()), most=4)
    text = f"In {name}, rare words that look like slips count as levels of their own: {pairs}. Correct any that is one."
    discreet = f"In {name}, rare words that look like slips count as levels of their own."
    return [Notice(text, assumption=True, discreet=discreet)]


def _slips(level: str) -> set[str]:
    """A level's bare letters and digits, and those less one letter of a long word. Levels one edit apart share one."""
    words = _PARTS.findall(unicodedata.normalize("NFKD", level.casefold()[:60]).translate(_NO_ACCENTS))
    slips = {"".join(words)} if _WORD.search(level) else set()
    for at, word in enumerate(words):
        if len(word) >= 4 and word.isalpha():
            slips |= {"".join([*words[:at], word[:i], word[i + 1 :], *words[at + 1 :]]) for i in range(len(word))}
    return slips
