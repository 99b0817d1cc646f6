"""Give the categories of new rows the names that they had in the fitted data."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import or_

import numpy as np

from linewise.core.dates import date_text
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.names import folded
from linewise.core.numbers import exact
from linewise.core.read_options import ReadOptions
from linewise.data.cells.numerals import written_number
from linewise.data.cells.readings import Dates
from linewise.data.chunk import Chunk, Column, ColumnInfo, Labels
from linewise.data.source import Scan
from linewise.design.levels import as_labels
from linewise.design.matching import present_levels
from linewise.passes.group_coding import GroupCoding

_TRUTHS = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Spelling:
    """How one column's new values, described by ``new``, are matched with its fitted ``levels``.

    ``usual`` has the decimal mark and the order of dates. The values of an ``open_ended`` column may well be new.
    """

    levels: Collection[str]
    learnt: ColumnInfo
    new: ColumnInfo
    usual: Mapping[str, str]
    open_ended: bool
    # Of a column of groups. It spares a look at each of their many labels.
    coding: GroupCoding | None = None
    # Set where some values match by their labels and by their codes, and differently.
    chosen: Mapping[str, str] | None = None

    def __call__(self, column: Column) -> Labels:
        labels = as_labels(column, self.new)
        if self.coding and self.chosen is None and (known := self.coding.recognised(labels)) is not None:
            return known
        labels = labels.compacted() if len(labels.levels) > 4 * len(labels) else labels
        if self.chosen is not None:
            names = [self.chosen.get(value, value) for value in labels.levels]
        else:
            names = [value if value in self.levels else self._name(value) for value in labels.levels]
        if names == labels.levels:
            return labels
        places = {name: place for place, name in enumerate(dict.fromkeys(names))}
        return Labels(labels.mapped(map(places.get, names), -1, np.int32), list(places))

    def settled(self, name: str, scan: Scan, column: str, is_typed: bool) -> "Spelling":
        """Decide for the whole column whether numbers are labels or codes, in a pass if some labels are numbers.

        Text that ``is_typed`` in is a label where it can be.
        """
        codes = [*(self.learnt.codes or {}).items(), *(self.new.codes or {}).items()]
        if all(self._number(level) in (None, code) for level, code in codes):
            return self
        values = sorted(scan.reduce(partial(_values, column, self.new), or_))
        by_label = {value: level for value in values if (level := self._by_label(value))}
        by_code = {value: level for value in values if (level := self._by_code(value))}
        disputed = [value for value in by_label if by_code.get(value, by_label[value]) != by_label[value]]
        if not disputed:
            return self
        whole = [way for way in (by_label, by_code) if way.keys() == by_label.keys() | by_code.keys()]
        if len(whole) == 1 or (whole and is_typed and self.new.kind == "text"):
            return replace(self, chosen=whole[0])
        value = disputed[0]
        raise DataError(
            f"In the new rows, {name} is {value}, which is the level {by_label[value]} by its label and the level "
            f"{by_code[value]} by its code. Give the fitted levels' names as text, in a frame or a dict."
        )

    def _by_label(self, value: str) -> str | None:
        if value in self.levels:
            return value
        if self.learnt.kind == "date":
            day = Dates(ReadOptions(), order=self.usual.get("dates")).value(value)
            return None if day is None else self._known(date_text(day))
        if self.learnt.kind == "number":
            return None if (number := self._number(value)) is None else self._known(exact(number))
        if self.open_ended and not (self.coding or self.learnt.codes):
            # Only a condition's own values are known, and reading has joined the spellings that the fit would have.
            return None
        # Letter case is the meaning in a short code such as a genotype, and may be in an identifier.
        is_identifier = self.open_ended and " " not in value and any(map(str.isdigit, value))
        is_word = (len(value) > 2 or folded(value) == "no") and not is_identifier
        return self._folded.get(folded(value)) if is_word else None

    def _name(self, value: str) -> str:
        if level := self._by_label(value) or self._by_code(value):
            return level
        # A label that is a number must not be taken for a code later on.
        return f"{value} (a label)" if self._is_other_label(value) and self._number(value) is not None else value

    def _by_code(self, value: str) -> str | None:
        if self.learnt.kind == "date" or self._is_other_label(value):
            return None
        code = (self.new.codes or {}).get(value)
        if not self.learnt.codes:
            return None if code is None else self._known(exact(code))
        code = _TRUTHS.get(folded(value), self._number(value)) if code is None else code
        return None if code is None else self._known(self._coded.get(code))

    def _is_other_label(self, value: str) -> bool:
        """Whether a value is a label of a second codebook, in which its code may mean another answer."""
        code = (self.new.codes or {}).get(value)
        return bool(self.learnt.codes) and self.new.kind == "text" and code is not None and value != exact(code)

    def _number(self, text: str) -> float | None:
        written = written_number(text)
        if written is None or written.unit or (len(text) > 15 and text.removeprefix("-").isdecimal()):
            return None
        decimal = self.usual.get("decimal", ".")
        return written.value(decimal if decimal in written.marks else written.marks or ".")

    def _known(self, name: str | None) -> str | None:
        return name if name in self.levels else None

    @lazy
    def _coded(self) -> dict[float, str]:
        return {code: level for level, code in (self.learnt.codes or {}).items()}

    @lazy
    def _folded(self) -> dict[str, str | None]:
        """The level of each folded name; None where several have it."""
        levels: dict[str, str | None] = {}
        for level in self.levels:
            key = folded(level)
            levels[key] = None if key in levels else level
        return levels


def _values(name: str, info: ColumnInfo, chunk: Chunk) -> set[str]:
    return present_levels(as_labels(chunk.columns[name], info))
