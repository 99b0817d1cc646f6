"""The key to its codes that a header or a variable label may carry, as in ``Sex (0 = male, 1 = female)``."""

import re

# Not the end of a year or a decimal, and not a clock.
_CODE = re.compile(r"(?<![\w.])(-?\d\d?) ?(=|:(?!\d))")
# The end of a range or a list, as in 1982-84 = 100 or 0/1 = no/yes, which is not the code of what follows.
_RUNS_ON = re.compile(r"(?:\w[-–]|\b\d+/|(?<![=\w-])\d,)$")
_MEANING_FIRST = re.compile(r"(?<=[(\[,;]) ?([^\W\d][^=,;()\[\]]*?) ?= ?(\d)(?= ?[,;)\]])")
_PUNCTUATION = ",;:.?([-–/"


def split_legend(label: str) -> tuple[str, dict[float, str]]:
    """The label without its key, and each code's meaning.

    >>> split_legend("Sex (0 = male, 1 = female)")
    ('Sex', {0.0: 'male', 1.0: 'female'})
    >>> split_legend("Part 1: item 2: income")
    ('Part 1: item 2: income', {})
    """
    # Settings are written so too, as in (n=3, k=5), but they do not count from 0 or 1.
    is_turned = sorted(code for _, code in _MEANING_FIRST.findall(label))[:2] in (["0", "1"], ["1", "2"])
    stem, legend = _split(_MEANING_FIRST.sub(r"\2=\1", label) if is_turned else label)
    return stem if legend else label, legend


def _split(label: str) -> tuple[str, dict[float, str]]:
    codes = list(_CODE.finditer(label))
    if not codes or any(_RUNS_ON.search(label, 0, code.start()) for code in codes):
        return label, {}
    stem, end = label[: codes[0].start()].rstrip(), len(label)
    is_apart = not stem or stem[-1] in _PUNCTUATION
    # A number and a colon also open the parts of a questionnaire.
    if sum((is_apart, len(codes) > 1, codes[0][2] == "=")) < 2:
        return label, {}
    if _is_open(stem):
        end = max(label.rfind(")"), label.rfind("]"))
        if end < codes[-1].end():
            end = len(label)
    stops = [later.start() for later in codes[1:]] + [end]
    legend = {float(code[1]): label[code.end() : stop].strip(" ,;/") for code, stop in zip(codes, stops, strict=True)}
    if len(legend) < len(codes) or not all(meaning and "=" not in meaning for meaning in legend.values()):
        return label, {}
    stem = stem.rstrip(" ,;:([-–/")
    return (stem + label[end if _is_open(stem) else end + 1 :]).strip(), legend


def _is_open(text: str) -> bool:
    return max(map(text.rfind, "([")) > max(map(text.rfind, ")]"))
