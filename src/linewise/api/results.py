"""The results of ``test``, ``validate`` and ``explain``."""

from dataclasses import replace
from typing import Any, Generic

from linewise.api.display import Displayed
from linewise.core.advice import Dialect, Notice
from linewise.core.arguments import for_test_table
from linewise.core.document import Document, Paragraph
from linewise.core.tables import Flavour, FrameT, plain, records
from linewise.documents.sections.printout import notes
from linewise.documents.sections.results import constraints_document, lack_of_fit_sentence, validation_document
from linewise.documents.writers.html import to_html
from linewise.documents.writers.text import to_text
from linewise.inference.estimates import JointTest
from linewise.inference.hypotheses.constraints import constraint_tests
from linewise.inference.resampling.validation import Validated
from linewise.inference.result import Result
from linewise.narrative.interpretation.explanation import Explained


class LackOfFit(JointTest):
    """The lack-of-fit test as ``f, df, df_residual, p_value``, which a notebook shows as a sentence."""

    def _repr_html_(self) -> str:
        return to_html((Paragraph(lack_of_fit_sentence(self)),))


class ConstraintTest(Displayed, Generic[FrameT]):
    """The joint test as ``f, df, df_residual, p_value``, and a row per constraint as ``table``.

    For one constraint, ``estimate, std_error, statistic, ci_low, ci_high`` describe its left side.
    For several they are None, and ``statistic`` is F.
    """

    def __init__(self, result: Result, constraints: str, flavour: Flavour[FrameT]) -> None:
        tests = constraint_tests(result, constraints)
        self._result, self._tests, self._flavour = result, tests, flavour
        self.f, self.df, self.df_residual, self.p_value = plain(tests.joint)
        rows = records(tests.table)
        only = rows[0] if len(rows) == 1 else {"statistic": self.f}
        self.estimate, self.std_error, self.statistic, self.ci_low, self.ci_high = map(
            only.get, ("estimate", "std_error", "statistic", "ci_low", "ci_high")
        )

    @property
    def table(self) -> FrameT:
        """``constraint, null_value, estimate, std_error, statistic, p_value, ci_low, ci_high``."""
        return self._flavour.frame(self._tests.table)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The result as plain values."""
        return {"constraints": records(self._tests.table), **plain(self._tests.joint._asdict())}

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return constraints_document(self._result, self._tests)


class Validation(Displayed, Generic[FrameT]):
    """Out-of-sample ``rmse, mae, r_squared``, or for a yes/no outcome also ``log_loss, brier, auc``.

    ``in_sample`` and ``null`` have the same attributes. ``n`` rows were predicted, and ``n_skipped`` could
    not be. In a weighted fit the means are weighted; ``press`` is the weighted sum of squared errors.
    """

    def __init__(self, result: Result, validated: Validated, flavour: Flavour[FrameT]) -> None:
        self._result, self._validated, self._flavour = result, validated, flavour
        self.method, self.n, self.n_skipped = validated.method, validated.count, validated.skipped
        self.in_sample, self.null, self.press = validated.in_sample, validated.null, validated.press
        scores = validated.out_of_sample
        self.rmse, self.mae, self.r_squared = scores.rmse, scores.mae, scores.r_squared
        self.log_loss, self.brier, self.auc = scores.log_loss, scores.brier, scores.auc
        self.mean_deviance, self.check_loss = scores.mean_deviance, scores.check_loss

    @property
    def notices(self) -> list[Notice]:
        """What was assumed in reading the ``test`` table."""
        return [replace(notice, text=f"Test table: {notice.text}") for notice in self._validated.notices]

    @property
    def calibration(self) -> FrameT | None:
        """For a yes/no outcome, ``predicted, observed, n`` in ten groups of rising probability."""
        table = self._validated.calibration
        return None if table is None else self._flavour.frame(table)

    def to_dict(self, dialect: Dialect = "python") -> dict[str, Any]:
        """The result as plain values."""
        table = self._validated.calibration
        return {
            "method": self.method,
            "n": self.n,
            "n_skipped": self.n_skipped,
            **vars(self._validated.out_of_sample),
            "in_sample": vars(self.in_sample),
            "null": vars(self.null),
            "calibration": table and records(table),
            "notices": [notice.spell(dialect) for notice in self._advised(dialect)],
        }

    def document(self, dialect: Dialect = "python") -> Document:
        """The printout."""
        return validation_document(self._result, self._validated) + notes(self._advised(dialect), dialect)

    def _advised(self, dialect: Dialect) -> list[Notice]:
        if dialect != "shell":
            return self.notices
        return [replace(notice, ways=for_test_table(notice.ways)) for notice in self.notices]


class Explanation(Displayed):
    """A model in sentences. ``str()`` gives them as plain text, a paragraph to a line, ready to paste."""

    def __init__(self, explained: Explained, lesson: Document) -> None:
        self._explained, self._lesson = explained, lesson
        self.ways = explained.intercept.ways

    def document(self, dialect: Dialect = "python") -> Document:
        """Any problems, what the model says, and in teaching mode the working."""
        return (*self.answer(dialect), *self.lesson())

    def answer(self, dialect: Dialect = "python") -> Document:
        """Any problems, and what the model says."""
        return (*self._explained.warnings(dialect), *self._explained.answer(dialect))

    def lesson(self) -> Document:
        """The working, step by step; empty unless it was asked for."""
        return self._lesson

    def __str__(self) -> str:
        return to_text(self.document(), wrap=False)
