"""A model's predictions, forwards and backwards."""

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from linewise.api.base import ModelBase
from linewise.core.read_options import make_read_options
from linewise.core.tables import Frame, Table
from linewise.inference.influence import per_row

if TYPE_CHECKING:
    from linewise.inference.result import JointTest


class PredictionMethods(ModelBase):
    """All but ``recovery`` and ``lack_of_fit`` work on a loaded model too."""

    def predict(self, new: Any = None, *, level: float | None = None, scale: str = "model", **reading: Any) -> Frame:
        """``fit, se_fit, ci_low, ci_high, pi_low, pi_high, extrapolated``: one row per row of ``new``, in order.

        ``new`` is any table or file, or a dict of single values; by default the fitted rows. The
        confidence interval is for the mean, and the prediction limits for one new row; in a weighted fit
        they need that row's weight. For a logged outcome, ``scale="median"`` or ``"mean"`` gives its own units.

        >>> diabetes.predict({"bmi": [25, 60]}).select("fit", "extrapolated").rows()
        [(138.05..., False), (496.21..., True)]
        """
        from linewise.inference.prediction.forecast import forecaster, joined, predict

        if new is None:
            fitted = per_row(
                self._result.fit, forecaster(self._result, level, scale).of_fitted, "Predicting the fitted rows"
            )
            rows = fitted.pop("row")
            return self._flavour.frame(joined([fitted]), rows)
        source, chunks = predict(self._result, new, level, scale, make_read_options(reading))
        table = joined([predictions for _, predictions in chunks])
        if source.flavour.pandas:
            return source.flavour.frame(table, np.arange(1, len(table["fit"]) + 1))
        return self._flavour.frame(table)

    def write_predictions(
        self,
        new: Any,
        path: str | os.PathLike[str],
        *,
        level: float | None = None,
        scale: str = "model",
        **reading: Any,
    ) -> int:
        """Stream the predictors and their predictions to a ``.csv`` or ``.parquet`` file; gives the number of rows.

        >>> diabetes.write_predictions({"bmi": [20, 25]}, "predictions.csv")
        2
        """
        from linewise.documents.writers.export import export
        from linewise.inference.prediction.forecast import predict, with_inputs

        source, chunks = predict(self._result, new, level, scale, make_read_options(reading))
        dataset, design = self._result.fit.dataset, self._result.fit.design
        parts: Iterator[Table] = (with_inputs(design, *pair) for pair in chunks)
        return export(parts, path, (*source.paths, *(dataset.source.paths if dataset else ())))

    def inverse(self, y: Any, *, replicates: int = 1, weight: float | None = None, level: float | None = None) -> Frame:
        """``y, x, ci_low, ci_high, extrapolated``: the predictor's value for each measured outcome.

        Each ``y`` may be the mean of several ``replicates``. A fit weighted by a column needs the reading's
        ``weight`` for an interval. A limit is null where the curve is too flat to give one.

        >>> standards = {"conc": [1, 2, 4, 8], "signal": [2.1, 3.9, 8.1, 15.9]}
        >>> lw.fit("signal ~ conc", standards).inverse(10)["x"].round(2).to_list()
        [5.01]
        """
        from linewise.inference.prediction.calibration import inverse

        return self._flavour.frame(inverse(self._result, y, replicates, weight, level))

    def recovery(self) -> Frame:
        """``row, x, y, back_calculated, recovery``: each standard read back from the curve, and as a percentage.

        >>> standards = {"conc": [1, 2, 4, 8], "signal": [2.1, 3.9, 8.1, 15.9]}
        >>> lw.fit("signal ~ conc", standards, weights="1/x^2").recovery()["recovery"].round(0).to_list()
        [101.0, 96.0, 102.0, 101.0]
        """
        from linewise.inference.prediction.calibration import recovery

        table = recovery(self._result)
        return self._flavour.frame(table, table["row"])

    def lack_of_fit(self) -> "JointTest | None":
        """The F test of a standard curve against its replicates' means; None where x has no replicates.

        >>> test = diabetes.lack_of_fit()
        >>> test.df, test.df_residual
        (161, 279)
        """
        from linewise.inference.prediction.calibration import lack_of_fit

        return lack_of_fit(self._result)
