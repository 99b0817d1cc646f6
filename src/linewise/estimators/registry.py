"""The kinds of model. Each is loaded when it is first asked for."""

from collections.abc import Iterator
from functools import cache
from pkgutil import resolve_name

from linewise.estimators.estimator import Estimator

# By the structure of the formula, the method and the family that ask for it.
KINDS = {
    ("plain", "ols", "gaussian"): "least_squares:LeastSquares",
    ("plain", "ols", "binomial"): "glm.binomial:BinomialRegression",
    ("plain", "ols", "quasibinomial"): "glm.binomial:QuasiBinomial",
    ("plain", "ols", "poisson"): "glm.counts:PoissonRegression",
    ("plain", "ols", "negative_binomial"): "glm.counts:NegativeBinomialRegression",
    ("plain", "ols", "quasipoisson"): "glm.counts:QuasiPoisson",
    ("plain", "firth", "binomial"): "glm.firth:Firth",
    ("plain", "huber", "gaussian"): "huber:Huber",
    ("bent", "ols", "gaussian"): "bent.regression:BentLine",
    ("plain", "deming", "gaussian"): "two_methods.deming:Deming",
    ("plain", "passing_bablok", "gaussian"): "two_methods.passing_bablok:PassingBablok",
    ("plain", "quantile", "gaussian"): "quantile.regression:QuantileRegression",
    ("absorbed", "ols", "gaussian"): "absorbed.linear:AbsorbedLeastSquares",
    ("absorbed", "ols", "poisson"): "absorbed.counts:AbsorbedPoisson",
    ("absorbed", "ols", "quasipoisson"): "absorbed.counts:AbsorbedQuasiPoisson",
    ("instrumented", "ols", "gaussian"): "instrumented.two_stage:TwoStageLeastSquares",
    ("mixed", "ols", "gaussian"): "mixed.regression:MixedModel",
    ("plain", "lasso", "gaussian"): "shrinkage.regression:Lasso",
    ("plain", "ridge", "gaussian"): "shrinkage.regression:Ridge",
    ("plain", "lasso", "binomial"): "shrinkage.regression:LogisticLasso",
    ("plain", "ridge", "binomial"): "shrinkage.regression:LogisticRidge",
}
# The options that not every kind takes.
OWN_OPTIONS = ("event", "quantile", "penalty", "variance_ratio", "reml", "difference")


@cache
def registered(structure: str, method: str, family: str) -> type[Estimator] | None:
    """The kind of model that these ask for, if there is one."""
    name = KINDS.get((structure, method, family))
    return None if name is None else resolve_name(f"linewise.estimators.{name}")


class _Estimators:
    """Every kind. Going through them loads them."""

    def __iter__(self) -> Iterator[type[Estimator]]:
        return filter(None, (registered(*key) for key in KINDS))


ESTIMATORS = _Estimators()
