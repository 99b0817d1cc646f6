"""Columns aligned with spaces, where a cell may be empty or hold a space: cut at the gaps."""

import re
from collections.abc import Sequence
from itertools import pairwise


def find_cuts(lines: Sequence[str]) -> list[int]:
    """The places, before each name of the first line but its first, that are blank in every line."""
    lines = [line.rstrip() for line in lines if line.strip()]
    width = max(map(len, lines))
    ink = "".join(" " if set(column) == {" "} else "x" for column in zip(*(t.ljust(width) for t in lines), strict=True))
    runs = [run for run in re.finditer("x+", ink) if lines[0][run.start() : run.end()].strip()]
    # Names only one space apart, with nothing under the second, are one name.
    filled = [run for run in runs if any(line[run.start() : run.end()].strip() for line in lines[1:])]
    return [run.start() - 1 for run in filled[1:]]


def with_tabs(lines: Sequence[str], cuts: Sequence[int]) -> list[str]:
    """The lines with a tab at each cut. One that is written across a cut gains a field, and is refused."""
    spans = list(pairwise([0, *cuts, None]))
    return [
        "\t".join(line[start:end].strip() for start, end in spans) + "\t" * any(line[c : c + 1].strip() for c in cuts)
        for line in lines
    ]
