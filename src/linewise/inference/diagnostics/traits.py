"""A fit's family and method as plain properties. No other part of the checks or their wording tests either."""

from dataclasses import replace

import numpy as np

from linewise.core.arrays import Floats
from linewise.estimators.families import DiscreteFamily
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.least_squares import LeastSquares
from linewise.passes.rows import Rows


class Traits:
    """What the checks need to know about a kind of model.

    Attributes
    ----------
    is_linear : the fit is linear in the terms, and the variance of the errors is estimated
    is_quasi : the variance of a count or a share is the family's, times an estimated factor
    fits_variance : the model estimates how much a count or a share varies, by that factor or by a θ
    is_bias_reduced : the fit removes the first-order bias that few events give
    family : the family's name, as in "a Poisson model"
    is_count, is_yes_no : the outcome is a count; or it is yes/no, or with ``has_trials`` a share of trials
    is_plain : the model has terms alone, and takes its predictors as exact
    has_plain_mean : the terms model the outcome's mean, so that a further one can be tried on the residuals
    is_resistant : far rows get less weight than in least squares
    counts_people : each weight counts identical people
    is_survey : the weights make the rows representative, and say nothing of their variance
    by_signs : the fit heeds only the side on which a row lies, so the checks read that in place of its residual
    checks : the names of the findings that apply
    """

    def __init__(self, fit: Fit) -> None:
        self._family = fit.estimator.family
        self.is_linear, self.is_count = fit.outcome == "numeric", fit.outcome == "count"
        self.is_quasi = fit.has_dispersion and not self.is_linear
        self.fits_variance = not self.is_linear and bool(fit.estimator.statistics(fit))
        self.is_bias_reduced = fit.estimator.is_bias_reduced
        self.family = f"quasi-{self._family.name}" if self.is_quasi else self._family.name
        self.is_yes_no = fit.outcome == "yes_no"
        self.has_trials = self.is_yes_no and fit.design.weight_kind == "trials"
        self.counts_people, self.is_survey = (fit.design.weight_kind == kind for kind in ("frequency", "sampling"))
        self.is_least_squares = isinstance(fit.estimator, LeastSquares)
        self.compares_methods, self.has_scores = fit.estimator.compares_methods, fit.estimator.has_scores
        self.has_plain_mean = self.has_scores and fit.has_exogenous_predictors
        self.is_plain = fit.estimator.structure == "plain" and not self.compares_methods
        self.by_signs = fit.estimator.quantile_fitted() is not None
        self.is_resistant = self.is_linear and self.is_plain and self.has_scores and not self.is_least_squares
        lacking = ["overdispersion"] if self.is_yes_no and not self.has_trials else []
        if self.is_quasi and not (self.has_trials or fit.estimator.count_variance(fit, True)):
            # Amounts and bare shares have units, and are no numbers of events.
            lacking.append("events")
        self.checks = tuple(name for name in fit.estimator.checks if name not in lacking)
        self.may_resist = self.is_least_squares and self.is_plain and not (self.counts_people or self.is_survey)
        self.expects_normal = "normality" in self.checks
        self._estimator = fit.estimator
        has_own_residuals = self.is_resistant or not fit.has_independent_rows
        self._plain = replace(fit.predictor, estimator=LeastSquares()) if has_own_residuals else fit.predictor

    def view(self, rows: Rows) -> FittedRows:
        """Rows under the fit, with the whole residuals that a resistant fit clips. Random effects become an offset."""
        if (effects := self._estimator.added_effects(rows.chunk)) is not None:
            offset = effects + (0 if rows.block.offset is None else rows.block.offset)
            rows = replace(rows, block=replace(rows.block, offset=offset))
        return FittedRows(self._plain, rows)

    def mean(self, linear: float) -> float:
        """The outcome's mean at a linear predictor."""
        return float(self._family.evaluate(np.array([linear]), np.zeros(1))[0][0])

    def bend(self, linear: Floats) -> Floats:
        """The mean's second derivative by the linear predictor, over its first."""
        after, before = (np.log(np.maximum(self._family.link.slope(linear + step), 1e-300)) for step in (1e-4, -1e-4))
        bend: Floats = (after - before) / 2e-4
        return bend

    @property
    def discrete(self) -> DiscreteFamily:
        """The family of a yes/no or count outcome."""
        assert isinstance(self._family, DiscreteFamily)
        return self._family
