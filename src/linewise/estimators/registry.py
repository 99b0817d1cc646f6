"""The kinds of model."""

from linewise.estimators.absorbed.counts import AbsorbedPoisson, AbsorbedQuasiPoisson
from linewise.estimators.absorbed.linear import AbsorbedLeastSquares
from linewise.estimators.bent.regression import BentLine
from linewise.estimators.estimator import Estimator
from linewise.estimators.glm.binomial import BinomialRegression, QuasiBinomial
from linewise.estimators.glm.counts import NegativeBinomialRegression, PoissonRegression, QuasiPoisson
from linewise.estimators.glm.firth import Firth
from linewise.estimators.huber import Huber
from linewise.estimators.instrumented.two_stage import TwoStageLeastSquares
from linewise.estimators.least_squares import LeastSquares
from linewise.estimators.mixed.regression import MixedModel
from linewise.estimators.quantile.regression import QuantileRegression
from linewise.estimators.shrinkage.regression import Lasso, LogisticLasso, LogisticRidge, Ridge
from linewise.estimators.two_methods.deming import Deming
from linewise.estimators.two_methods.passing_bablok import PassingBablok

ESTIMATORS: tuple[type[Estimator], ...] = (
    LeastSquares,
    BinomialRegression,
    PoissonRegression,
    NegativeBinomialRegression,
    QuasiBinomial,
    QuasiPoisson,
    Firth,
    Huber,
    BentLine,
    Deming,
    PassingBablok,
    QuantileRegression,
    Lasso,
    Ridge,
    LogisticLasso,
    LogisticRidge,
    AbsorbedLeastSquares,
    AbsorbedPoisson,
    AbsorbedQuasiPoisson,
    TwoStageLeastSquares,
    MixedModel,
)
