"""What a mixed model works out in its own way."""

from collections.abc import Mapping, Sequence

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.data.chunk import Chunk
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Node
from linewise.inference.mixed.comparison import mixed_tests, on_one_likelihood
from linewise.inference.mixed.estimates import MixedEstimates
from linewise.inference.mixed.folds import group_folds
from linewise.inference.mixed.leverage import row_leverage
from linewise.inference.mixed.prediction import effects_variance, mixed_band, variance_at
from linewise.inference.mixed.variances import require_random
from linewise.inference.result import Inference, OneLikelihood, Result
from linewise.passes.folds import Folds
from linewise.passes.rows import Rows


class MixedInference(Inference):
    """Satterthwaite's tests, predictions in known and new groups, and folds of whole groups."""

    def estimates(self, result: Result) -> MixedEstimates:
        return MixedEstimates.of(result.fit, result.covariance)

    def band(self, result: Result, rows: Rows, fixed: Floats, level: float, growth: float) -> dict[str, Floats]:
        return mixed_band(result, rows, fixed, level, growth)

    def effects_variance(self, fit: Fit, chunk: Chunk) -> Floats:
        return effects_variance(require_random(fit), chunk)

    def new_group_variance(self, fit: Fit, settings: Mapping[Node, Floats], count: int) -> Floats:
        return variance_at(require_random(fit), settings, count)

    def effects_root(self, fit: Fit) -> Floats:
        return np.asarray(np.linalg.cholesky(require_random(fit).covariance))

    def leverage(self, fit: Fit, rows: Rows) -> Floats:
        return row_leverage(fit, rows)

    def folds(self, fit: Fit, count: int | None, holdout: float | None, seed: int) -> Folds:
        return group_folds(require_random(fit), count, holdout, seed)

    def on_one_likelihood(self, results: Sequence[Result]) -> OneLikelihood:
        return on_one_likelihood(results)

    def own_tests(self, small: Result, large: Result, ratio: float) -> tuple[dict[str, float], Notice | None]:
        return mixed_tests(small, large, ratio)
