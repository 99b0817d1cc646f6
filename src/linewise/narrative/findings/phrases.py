"""Pieces of sentences that several findings share."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from linewise.checks.evidence import Evidence, Verdict
from linewise.core.lazy import lazy
from linewise.core.numbers import number, to_precision
from linewise.core.words import listed
from linewise.formula.syntax import Call, label
from linewise.inference.diagnostics.comparison import Move
from linewise.inference.diagnostics.traits import Traits
from linewise.inference.result import Result
from linewise.narrative.phrases.labels import sentence_labels

# More rows than this are counted, and only the first of them listed.
_MOST_LISTED = 8


class Told(NamedTuple):
    """A message, with its ``gist`` for a minor verdict and its ``question`` for one that the user must settle."""

    message: str
    gist: str = ""
    question: str = ""


@dataclass(frozen=True)
class Phrases:
    """Names and sizes for one piece of evidence about a result. A ``further`` fault follows one of the intervals."""

    result: Result
    evidence: Evidence
    verdict: Verdict
    further: bool = False

    @lazy
    def traits(self) -> Traits:
        """The kind of model."""
        return Traits(self.result.fit)

    @lazy
    def _labels(self) -> dict[str, str]:
        return sentence_labels(self.result)

    def name(self, name: str) -> str:
        """A column, term or coefficient under the user's labels."""
        return self._labels.get(name, name)

    @property
    def outcome(self) -> str:
        """The outcome as it was fitted; of events and non-events, the events."""
        outcome = self.result.fit.design.formula.outcome
        events = outcome.inner if isinstance(outcome, Call) and outcome.function == "cbind" else outcome
        return self.as_fitted(label(events))

    @property
    def scale(self) -> str:
        """What the terms add up to, where that is not the outcome itself."""
        return "log mean" if self.traits.is_count else self.result.fit.link.scale if self.traits.is_yes_no else ""

    def as_fitted(self, name: str) -> str:
        """A variable's name, or in a differenced fit that of its changes."""
        return f"the change in {self.name(name)}" if self.result.fit.spec.difference else self.name(name)

    def size(self, name: str) -> str:
        """One of the evidence's sizes, to two digits."""
        return number(self.evidence.sizes[name], 2)

    def coefficient(self, place: int | None) -> str:
        """``the slope`` where there is one only, and otherwise ``the coefficient of x``."""
        design = self.result.fit.design
        if place == 0 and design.formula.intercept:
            return "the intercept"
        alone = len(design.plan.names) == 1 + design.formula.intercept and not design.levels
        return "the slope" if alone else f"the coefficient of {self.name(design.plan.names[place or 0])}"

    @property
    def wrong_interval(self) -> str:
        """``the interval of the slope is about 2.6 times too narrow``."""
        size = "too_wide" if "too_wide" in self.evidence.sizes else "too_narrow"
        slope = self.evidence.slope
        subject = "the intervals are" if slope is None else f"the interval of {self.coefficient(slope)} is"
        alone = " on this account alone" if self.further else ""
        times = self.size("gain" if size == "too_wide" and "gain" in self.evidence.sizes else size)
        more = "" if times == self.size(size) else " or more"
        return f"{subject} about {times} times {size.replace('_', ' ')}{more}{alone}"

    def moved(self, move: Move) -> str:
        """``the slope moves from 0.50 to 0.35``, to the precision of its standard error."""
        change = abs(move.after - move.before)
        error = max(
            min(move.error, change) if math.isfinite(move.error) else change, change / 30, abs(move.before) * 1e-6
        )
        before, after = (to_precision(value, error, 2) for value in (move.before, move.after))
        return f"{self.coefficient(move.place)} moves from {before} to {'about ' if move.approximate else ''}{after}"

    def place(self, row: int) -> str:
        """``row 31``, with its line in a file or its label in a frame's index."""
        source = self.result.fit.data().source
        index = source.flavour.index
        if index is None:
            return source.locate(row)
        key = index[row - 1]
        return f"row {row} (index {', '.join(map(str, key)) if isinstance(key, tuple) else key})"


def rows_phrase(rows: Sequence[int]) -> str:
    """``row 3`` or ``rows 8, 3 and 9``, in the order given."""
    return f"{'row' if len(rows) == 1 else 'rows'} {listed(rows, most=_MOST_LISTED)}"


def capital(text: str) -> str:
    """With a capital first letter, and the rest as it is."""
    return text[:1].upper() + text[1:]


def sentences(*parts: str) -> str:
    """The parts that are not empty, as one message."""
    return " ".join(filter(None, parts))
