"""Tell identifiers, of which some look like numbers, from numbers of which some are mistyped."""

import re
from collections.abc import Mapping

from numpy import median

from linewise.data.cells.numerals import is_number

# A number with a letter from the start of the alphabet after it, or with letters before it. Units and the usual slips
# (O for 0, l for 1) are not among them.
_CODE = re.compile(r"[0-9]+[-.]?[a-fA-F]|(?![OolI]+[0-9])[^\W\d_]{1,8}[-_ ]?[0-9]+[^\W_]{0,6}")
_NAME = re.compile(r"[^\W\d_]{2}[\w .-]{0,30}")
_NO_VALUE = re.compile(
    r"(?i)\b(?:no|not|non\w*|nd|nil|zero|un\w+|miss\w*|refus\w*|declin\w*|lost|dead|died|trace|absent|other|error|"
    r"fail\w*|pending|skip\w*|know|dk|bdl|lod|loq|more|less|over|above|below)\b"
)
# Plain words are taken for levels only in a design that is balanced to within this ratio.
_MOST_IMBALANCE = 1.25
_FEWEST_NUMBERED_LEVELS = 5


def odd_levels(counts: Mapping[str, int]) -> list[str]:
    """The cells that are no numbers, if they and the numbers all recur as the levels of a factor do; otherwise none.

    >>> odd_levels({"1972": 19, "1973": 19, "1973a": 19}), odd_levels({"1972": 19, "1973": 18, "1973a": 1})
    (['1973a'], [])
    """
    numbers = [count for cell, count in counts.items() if cell.isdecimal()]
    if not numbers or (usual_count := median(numbers)) < 2:
        return []
    odd = {cell: count for cell, count in counts.items() if not cell.isdecimal()}
    if not odd or any(map(is_number, odd)) or min(odd.values()) < max(2, usual_count / 3):
        return []
    if all(map(_CODE.fullmatch, odd)):
        return list(odd)
    are_names = all(_CODE.fullmatch(cell) or (_NAME.fullmatch(cell) and not _NO_VALUE.search(cell)) for cell in odd)
    balanced = max(counts.values()) <= _MOST_IMBALANCE * min(counts.values())
    return list(odd) if are_names and balanced and len(numbers) >= _FEWEST_NUMBERED_LEVELS else []
