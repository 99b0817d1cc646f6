"""What a check hands on: evidence as data, and changes that may mend it. Wording is for ``narrative.findings``."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from linewise.inference.diagnostics.comparison import Move

Verdict = Literal["ok", "minor", "problem", "unknown"]


class Detail(NamedTuple):
    """One part of the evidence, such as a curve: its ``kind``, the ``names`` involved, and a number."""

    kind: str
    names: tuple[str, ...] = ()
    value: float = 0.0


class RowValues(NamedTuple):
    """A data row's outcome, the value that the other rows lead one to expect, and the predictors that matter."""

    row: int
    outcome: float
    expected: float
    predictors: Mapping[str, float | str]


class Remedy(NamedTuple):
    """New keywords for ``fit``, and the ``steps`` that they come to. A ``partial`` one only lessens the fault."""

    options: Mapping[str, Any]
    steps: tuple[Detail, ...]
    partial: bool = False


@dataclass(frozen=True)
class Evidence:
    """What a check saw.

    Attributes
    ----------
    cause : a key of ``thresholds.RULES``
    sizes : measures by name; the cause's rule says which of them decide the verdict
    p_value : corrected for all that the check tried; 0 where there is nothing to test
    rows : 1-based data rows, the worst first; ``values`` has those of the first few
    slope : the place of the coefficient that the sizes are about
    move : how a coefficient changes in the refit that the sizes come from
    remedy : that refit, or the answer to a question, where no other needs to be tried
    """

    cause: str
    sizes: Mapping[str, float] = field(default_factory=dict)
    p_value: float = 0.0
    columns: tuple[str, ...] = ()
    rows: tuple[int, ...] = ()
    values: tuple[RowValues, ...] = ()
    slope: int | None = None
    move: Move | None = None
    details: tuple[Detail, ...] = ()
    remedy: Remedy | None = None

    def detail(self, kind: str) -> Detail | None:
        """The first detail of a kind."""
        return next((detail for detail in self.details if detail.kind == kind), None)


@dataclass(frozen=True)
class Judgement:
    """A check's verdict.

    ``remedy`` has cleared the fault in a refit. ``others`` are the answers to an open question, further remedies,
    or a first step where no remedy was found. ``tried`` says that remedies were sought. ``shared_with`` names the
    check whose remedy mends this too, and ``sampled`` that only some of the rows were read.
    """

    name: str
    verdict: Verdict
    evidence: Evidence
    remedy: Remedy | None = None
    others: tuple[Remedy, ...] = ()
    tried: bool = False
    shared_with: str | None = None
    sampled: bool = False


def untestable(reason: str) -> Evidence:
    """Evidence that a check cannot be made."""
    return Evidence("untestable", details=(Detail(reason),))


def nothing(*details: Detail, **sizes: float) -> Evidence:
    """Evidence of no fault, with what was looked at."""
    return Evidence("nothing", sizes, details=details)


def flags(**found: object) -> tuple[Detail, ...]:
    """A detail of each kind that was found."""
    return tuple(Detail(kind) for kind in found if found[kind])
