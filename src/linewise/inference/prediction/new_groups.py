"""Count the new rows that a mixed model takes for rows of new groups."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from linewise.core.advice import Notice
from linewise.core.words import counted
from linewise.data.chunk import Chunk, is_missing
from linewise.passes.group_coding import GroupCoding


class NewGroups:
    """Chunks are counted on any thread or worker, and their counts added on one."""

    def __init__(self, codings: Sequence[GroupCoding]) -> None:
        self._codings = {coding.name: coding for coding in codings}
        self._counts: Counter[str] = Counter()

    def count(self, chunk: Chunk) -> Counter[str]:
        """For each grouping, how many rows name a group that was not fitted."""
        counts: Counter[str] = Counter()
        for name, coding in self._codings.items():
            if chunk.columns.keys() >= set(coding.columns):
                unnamed = np.any([is_missing(chunk.columns[column]) for column in coding.columns], axis=0)
                counts[name] = int(((coding.codes(chunk) < 0) & ~unnamed).sum())
        return counts

    def add(self, counts: Counter[str]) -> None:
        """Take in what :meth:`count` gave."""
        self._counts += counts

    @property
    def notices(self) -> list[Notice]:
        """One for each grouping that has such rows."""
        return [
            Notice(
                f"In {counted(count, 'new row')}, {name} names a group that was not fitted, and counts as a new one."
            )
            for name, count in self._counts.items()
        ]
