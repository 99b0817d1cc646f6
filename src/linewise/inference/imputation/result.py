"""A pooled result, and the tables of what it owes to the imputations."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.checked import count, number, require, texts, typed
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.core.tables import Table
from linewise.data.completed import COMPLETE_ROWS
from linewise.estimators.fit import Fit
from linewise.inference.estimates import Combined
from linewise.inference.imputation.rubin import PooledCovariance
from linewise.inference.result import Inference, Result, inference_for
from linewise.inference.row_tables import data_table
from linewise.inference.summary import Stats


@dataclass(frozen=True)
class Imputed:
    """What a pooled result knows of its imputations.

    Attributes
    ----------
    missing : how many values of each column were imputed
    complete_rows : how many of the fitted rows had none
    complete : shape (3, p): the coefficients, errors and degrees of freedom from those rows alone; NaN for none
    auxiliaries : the columns outside the model that helped
    statistics : the fields of ``Stats`` that are averaged over the tables
    """

    missing: Mapping[str, int]
    complete_rows: int
    complete: Floats
    auxiliaries: tuple[str, ...]
    statistics: Mapping[str, float] = field(default_factory=dict)

    @staticmethod
    def restored(saved: Any, fit: Fit) -> "Imputed":
        """From its saved fields, checked against the fit."""
        # Null stands for no estimate and no error, and for the degrees of freedom of a z test.
        rows = zip(typed(saved["complete"], list), (math.nan, math.nan, math.inf), strict=True)
        complete = np.array([[number(value, null) for value in typed(row, list)] for row, null in rows])
        missing = {name: count(size) for name, size in typed(saved["missing"], dict).items()}
        statistics = {name: number(value) for name, value in typed(saved["statistics"], dict).items()}
        are_known = all("r_squared" in name and name in Stats.__dataclass_fields__ for name in statistics)
        require(missing.keys() <= fit.design.info.keys(), "an imputed column is not in the model")
        require(missing and are_known and complete.shape == (3, len(fit.kept)), "its imputations are not described")
        return Imputed(missing, count(saved["complete_rows"]), complete, texts(saved["auxiliaries"]), statistics)


@dataclass(frozen=True)
class PooledResult(Result):
    """A fit to several completed tables."""

    covariance: PooledCovariance
    imputed: Imputed = field(repr=False, kw_only=True)

    @property
    def features(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*self.fit.features, "imputation"]))

    @property
    def inference(self) -> Inference:
        return inference_for("imputation")

    @property
    def is_observed(self) -> bool:
        return False

    @lazy
    def observed(self) -> Result:
        """Imputed values obey the model, so checks look at the complete rows' own fit."""
        return self.refit(COMPLETE_ROWS) if self.fit.completions else self


def require_pooled(result: Result) -> PooledResult:
    """The result, or the error for one with no imputed value."""
    if not isinstance(result, PooledResult):
        raise LinewiseError("No value was imputed for this model. Fit a table that has gaps with impute=20.")
    return result


def missing_information(result: Result) -> Floats:
    """Each coefficient's fraction of missing information."""
    shares, found = require_pooled(result).covariance.shares(result.fit.solution.root), result.estimates.coefficients
    return np.where(np.isnan(found.errors), np.nan, shares + (1 - shares) * 2 / (found.df + 3))


def imputation_table(result: Result) -> Table:
    """Per coefficient: the pooled estimate, how much it owes to the imputations, and that of the complete rows."""
    result = require_pooled(result)
    covariance, fit = result.covariance, result.fit
    found, own = result.estimates.coefficients, result.coefficients
    alone = Combined(*result.imputed.complete).table(fit.spec.level)
    table: Table = {
        **{name: own[name] for name in ("term", "estimate", "std_error", "ci_low", "ci_high")},
        "df": np.asarray(found.df),
        "missing_information": missing_information(result),
        "monte_carlo_error": found.errors * np.sqrt(covariance.shares(fit.solution.root) / (covariance.tables + 1)),
        **{f"complete_{name}": alone[name] for name in ("estimate", "std_error", "ci_low", "ci_high", "p_value")},
    }
    return fit.shown(table)


def completed_table(fit: Fit, table: int) -> Table:
    """The fitted rows of one completed table: their numbers, and the model's columns."""
    dataset = fit.data("A completed table")
    assert fit.completions is not None
    chunk = fit.completions.filled(dataset.sample().chunk, table)
    chunk = chunk.take(np.argsort(chunk.row_numbers))
    return data_table(chunk, dataset.reader.screen.required, dataset.scan.info)
