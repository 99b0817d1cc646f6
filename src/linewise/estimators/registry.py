"""The kinds of model."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module

from linewise.estimators.estimator import Estimator

# Each module's kinds, the lightest modules first. A search loads no module past the one that it finds.
_HOMES = {
    "least_squares": "LeastSquares",
    "glm.binomial": "BinomialRegression QuasiBinomial",
    "glm.counts": "PoissonRegression NegativeBinomialRegression QuasiPoisson",
    "glm.firth": "Firth",
    "huber": "Huber",
    "bent.regression": "BentLine",
    "two_methods.deming": "Deming",
    "two_methods.passing_bablok": "PassingBablok",
    "quantile.regression": "QuantileRegression",
    "absorbed.linear": "AbsorbedLeastSquares",
    "absorbed.counts": "AbsorbedPoisson AbsorbedQuasiPoisson",
    "instrumented.two_stage": "TwoStageLeastSquares",
    "mixed.regression": "MixedModel",
    "shrinkage.regression": "Lasso Ridge LogisticLasso LogisticRidge",
}
# The options that not every kind takes.
OWN_OPTIONS = ("event", "quantile", "penalty", "variance_ratio", "reml", "difference")


class _Estimators:
    def __iter__(self) -> Iterator[type[Estimator]]:
        return (kind for home in _HOMES for kind in _kinds_in(home))


@cache
def _kinds_in(home: str) -> list[type[Estimator]]:
    module = import_module(f"linewise.estimators.{home}")
    return [getattr(module, name) for name in _HOMES[home].split()]


ESTIMATORS = _Estimators()
