"""Whether a model can be trusted."""

from collections.abc import Iterator
from typing import Any, Generic, SupportsIndex

from linewise.api.display import Displayed
from linewise.core.advice import Dialect
from linewise.core.document import Document
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.core.tables import Flavour, FrameT, Table, plain, records
from linewise.core.words import listed
from linewise.documents.sections.findings import (
    findings_document,
    sensitivity_document,
    summary_document,
    tests_document,
)
from linewise.inference.result import Result
from linewise.narrative.findings.classical import classical_tests
from linewise.narrative.findings.finding import Finding
from linewise.narrative.findings.sensitivity import Sensitivity, sensitivity
from linewise.narrative.findings.wording import findings_of


class UnknownFinding(LinewiseError, KeyError):
    """No finding has the name that was asked for."""


class Checks(Displayed, Generic[FrameT]):
    """A model's findings, each with ``name, verdict, message, remedy, rows, columns``.

    >>> checks = diabetes.check()
    >>> checks["equal_variance"].verdict, checks.problems
    ('minor', ())
    """

    def __init__(self, result: Result, flavour: Flavour[FrameT]) -> None:
        self._result, self._flavour = result, flavour
        self.findings = findings_of(result)

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __len__(self) -> int:
        return len(self.findings)

    def __contains__(self, item: object) -> bool:
        return any(item in (finding, finding.name) for finding in self)

    def __getitem__(self, name: str | SupportsIndex) -> Finding:
        if isinstance(name, SupportsIndex):
            return self.findings[name]
        for finding in self:
            if finding.name == name:
                return finding
        raise UnknownFinding(f"This model has no finding {name!r}. It has {listed(f.name for f in self)}.")

    @property
    def problems(self) -> tuple[Finding, ...]:
        """The findings whose verdict is ``problem``."""
        return tuple(finding for finding in self if finding.verdict == "problem")

    @property
    def questions(self) -> tuple[Finding, ...]:
        """The findings with an open ``question``, and its ``answers``."""
        return tuple(finding for finding in self if finding.question)

    @property
    def tests(self) -> FrameT:
        """The classical tests, as ``test, statistic, df, p_value, note``. Computed on first use.

        >>> round(diabetes.check().tests.filter(test="breusch_pagan")["p_value"][0], 5)
        0.00085
        """
        return self._flavour.frame(self._tests)

    @lazy
    def sensitivity(self) -> "SensitivityTable[FrameT]":
        """Each coefficient under other errors and fits, and whether the conclusion holds. Computed on first use.

        >>> diabetes.check().sensitivity.table["method"].to_list()[:4]
        ['classical', 'hc3', 'bootstrap', 'huber']
        """
        return SensitivityTable(sensitivity(self._result, self.findings), self._result.fit.spec.level, self._flavour)

    def document(self, dialect: Dialect = "python") -> Document:
        """Every finding, with its remedy."""
        return findings_document(self.findings, dialect)

    def summary(self, dialect: Dialect = "python") -> Document:
        """The verdicts in a few lines."""
        return summary_document(self.findings, dialect)

    def tests_document(self, dialect: Dialect = "python") -> Document:
        """The classical tests, as a printout."""
        return tests_document(self._tests)

    def records(self, dialect: Dialect = "python") -> list[dict[str, Any]]:
        """The findings as plain values. ``remedy`` is text to paste, and ``remedy_options`` its keywords.

        >>> list(diabetes.check().records()[0])
        ['name', 'verdict', 'message', 'remedy', 'rows', 'columns', 'question', 'answers', 'remedy_options']
        """

        def record(finding: Finding) -> dict[str, Any]:
            answers = [{"purpose": a.purpose, "text": a.spell(dialect), "options": a.options} for a in finding.answers]
            fields = {name: value for name, value in vars(finding).items() if name != "gist"}
            text, options = (finding.remedy.spell(dialect), finding.remedy.options) if finding.remedy else (None, None)
            return dict(plain(fields | {"remedy": text, "answers": answers, "remedy_options": options}))

        return list(map(record, self))

    def tests_records(self) -> list[dict[str, Any]]:
        """The classical tests as plain values."""
        return records(self._tests)

    @lazy
    def _tests(self) -> Table:
        return classical_tests(self._result.observed)


class SensitivityTable(Displayed, Generic[FrameT]):
    """``table`` has each coefficient under each method, and ``sentence`` says whether the conclusion holds."""

    def __init__(self, values: Sensitivity, level: float, flavour: Flavour[FrameT]) -> None:
        self._values, self._level, self._flavour = values, level, flavour
        self.sentence, self.notes = values.sentence, values.notes

    @property
    def table(self) -> FrameT:
        """``term, method, estimate, std_error, ci_low, ci_high, p_value``."""
        return self._flavour.frame(self._values.table)

    def to_dict(self) -> dict[str, Any]:
        """The result as plain values."""
        return {"table": records(self._values.table), "sentence": self.sentence, "notes": list(self.notes)}

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return sensitivity_document(self._values, self._level)
