"""A model's per-row measures, and what comes of refitting it to other rows."""

from typing import TYPE_CHECKING, Any

from linewise.api.base import ModelBase
from linewise.core.tables import Frame
from linewise.inference import influence

if TYPE_CHECKING:
    from linewise.api.results import Validation


class RowMethods(ModelBase):
    """Everything here passes over the fitted rows again, so a loaded model cannot do it."""

    @property
    def fitted(self) -> Any:
        """The fitted value of each fitted row, as a Series."""
        table = influence.per_row(self._result.fit, lambda view: {"fitted": view.fitted}, "The fitted values")
        return self._flavour.frame(table, table["row"])["fitted"]

    @property
    def residuals(self) -> Any:
        """The outcome less the fitted value, for each fitted row, as a Series."""
        table = influence.per_row(self._result.fit, lambda view: {"residual": view.residuals}, "The residuals")
        return self._flavour.frame(table, table["row"])["residual"]

    def influence(self, dfbetas: bool = False) -> Frame:
        """``row, fitted, residual, leverage, standardized, studentized, cooks_d, dffits``, by R's definitions.

        ``row`` is the 1-based data row before any were dropped. ``dfbetas=True`` adds a column
        ``dfbetas_<term>`` per coefficient: the standard errors by which the row moves it.

        >>> diabetes.influence().sort("cooks_d")["row"][-1]
        418
        """
        table = influence.influence(self._result.fit, dfbetas)
        return self._flavour.frame(table, table["row"])

    def bootstrap(self, resamples: int = 2000, seed: int | None = None) -> Frame:
        """The coefficient table with percentile intervals, resampling rows, or clusters where given.

        ``std_error`` is the resamples' standard deviation. The same seed gives the same result.

        >>> diabetes.bootstrap(seed=1)["std_error"].round(1).to_list()[1]
        0.6
        """
        from linewise.inference.resampling.bootstrap import bootstrap

        return self._flavour.frame(bootstrap(self._result.fit, resamples, seed))

    def validate(
        self, folds: int | None = None, *, holdout: float | None = None, test: Any = None, seed: int = 0
    ) -> "Validation":
        """The error on rows that were not fitted, beside the in-sample error and the null model's.

        The default is leave-one-out, or ten folds for a yes/no, count or Huber fit. Give ``folds``, a share
        to ``holdout``, or a ``test`` table instead. Splits keep clusters whole, and run forward in ``order``.

        >>> round(diabetes.validate().rmse, 1)
        62.6
        """
        from linewise.api.results import Validation
        from linewise.inference.resampling.validation import validate

        return Validation(self._result, validate(self._result.fit, folds, holdout, test, seed), self._flavour)
