"""What ``model.validate()`` gives."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Generic

from linewise.api.display import Displayed
from linewise.api.prediction import require_no_reading
from linewise.core.advice import Dialect, Notice
from linewise.core.arguments import for_test_table
from linewise.core.document import Document
from linewise.core.tables import Flavour, FrameT, records
from linewise.documents.sections.printout import notes
from linewise.documents.sections.results import validation_document
from linewise.inference.resampling.validation import Validated, validate
from linewise.inference.result import Result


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


def validation(
    result: Result,
    flavour: Flavour[FrameT],
    folds: int | None,
    holdout: float | None,
    test: Any,
    seed: int,
    scale: str,
    reading: Mapping[str, Any],
) -> Validation[FrameT]:
    """Hold rows out as ``Model.validate`` was asked to."""
    if test is None:
        require_no_reading(reading, "a test table")
    return Validation(result, validate(result.fit, folds, holdout, test, seed, scale, **reading), flavour)
