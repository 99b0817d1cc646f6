"""A check's verdict, in words."""

from dataclasses import dataclass

from linewise.checks.evidence import Verdict
from linewise.core.advice import Change, Dialect, Notice


@dataclass(frozen=True)
class Finding:
    """One assumption's verdict.

    Attributes
    ----------
    name : ``linearity``, ``independence``, ``normality``, ``equal_variance``, ``outliers`` or ``collinearity``;
        for a yes/no or count outcome ``overdispersion`` and ``events``; with instruments ``weak_instruments`` and
        ``overidentification``; in a mixed model ``random_slopes`` and ``group_effects``; ``correlation`` where
        Deming's two columns are weakly related; ``omitted_column`` where one is found;
        and ``missing_values`` where gaps may matter
    verdict : ``ok``, nothing found; ``minor``, a fault that leaves the coefficients and their intervals standing;
        ``problem``, one that changes them materially; ``unknown``, these data cannot tell
    message : what was found and how large it is, in whole sentences
    remedy : a change that was tried and clears the finding; ``str()`` of it can be pasted into ``fit``
    rows : the 1-based data rows involved, the worst first
    columns : the data columns involved
    question : what only the user can say, where the verdict depends on it
    answers : the changes that answer the question; for a problem, other remedies or a first step
    gist : for a minor finding, what it comes to in a few words
    """

    name: str
    verdict: Verdict
    message: str
    remedy: Change | None = None
    rows: tuple[int, ...] = ()
    columns: tuple[str, ...] = ()
    question: str = ""
    answers: tuple[Change, ...] = ()
    gist: str = ""

    @property
    def title(self) -> str:
        """The name as a heading: ``Equal variance``."""
        return self.name.replace("_", " ").capitalize()

    @property
    def ways(self) -> tuple[Change, ...]:
        """The remedy, and then the answers."""
        return self.answers if self.remedy is None else (self.remedy, *self.answers)

    def spell(self, dialect: Dialect = "python") -> str:
        """Any question and the message, followed by the ways on as keywords or as command-line options."""
        return Notice(f"{self.question} {self.message}".lstrip(), self.ways).spell(dialect)

    def __str__(self) -> str:
        return f"{self.title} ({self.verdict}): {self.spell()}"

    def _repr_html_(self) -> str:
        from html import escape

        # The classes keep a notebook from reading dollar signs in a name as mathematics.
        return f'<p class="tex2jax_ignore mathjax_ignore">{escape(str(self))}</p>'
