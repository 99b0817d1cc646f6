"""What a check concludes."""

from dataclasses import dataclass
from typing import Literal

from linewise.core.advice import Change, Dialect

Verdict = Literal["ok", "minor", "problem", "unknown"]

# A fault counts as found when its p-value, corrected for all that the check tried, is below this.
EVIDENCE = 0.005
# An interval that should be this many times as wide covers 91% for 95%; one past the other limit wastes half the data.
TOO_NARROW, TOO_WIDE = 1.15, 0.67


@dataclass(frozen=True)
class Finding:
    """One assumption's verdict.

    Attributes
    ----------
    name : ``linearity``, ``independence``, ``normality``, ``equal_variance``, ``outliers`` or ``collinearity``;
        for a yes/no or count outcome also ``overdispersion`` and ``events``
    verdict : ``ok``, nothing found; ``minor``, a fault that leaves the coefficients and their intervals standing;
        ``problem``, one that changes them materially; ``unknown``, these data cannot tell
    message : what was found and how large it is, in whole sentences
    remedy : a change that was tried and clears the finding; ``str()`` of it can be pasted into ``fit``
    rows : the 1-based data rows involved
    columns : the data columns involved
    gist : for a minor finding, what it comes to in a few words
    """

    name: str
    verdict: Verdict
    message: str
    remedy: Change | None = None
    rows: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
    gist: str = ""

    @property
    def title(self) -> str:
        """The name as a heading: ``Equal variance``."""
        return self.name.replace("_", " ").capitalize()

    def spell(self, dialect: Dialect = "python") -> str:
        """The message, followed by the remedy as keywords or as command-line options."""
        return self.message if self.remedy is None else f"{self.message} {self.remedy.sentence(dialect)}"

    def __str__(self) -> str:
        return f"{self.title} ({self.verdict}): {self.spell()}"
