"""Models of a yes/no outcome or a share: logistic, probit, complementary log-log and quasi-binomial."""

from dataclasses import dataclass, replace
from types import MappingProxyType
from typing import Self

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.spec import FitSpec
from linewise.estimators.families import BINOMIAL, Binomial, TailBinomial
from linewise.estimators.glm.maximum_likelihood import GeneralizedLinear
from linewise.estimators.links import LINKS

_MODELS = {
    "logit": "logistic regression",
    "probit": "probit regression",
    "cloglog": "complementary log-log regression",
}


@dataclass(frozen=True)
class BinomialRegression(GeneralizedLinear):
    """A yes/no outcome on the scale of its ``link``: by default the log odds."""

    link: str = "logit"

    family_name = "binomial"
    options = ("event",)
    links = tuple(_MODELS)
    measures = MappingProxyType({"log_loss": "Log loss", "brier": "Brier score", "auc": "AUC"})

    @classmethod
    def from_spec(cls, spec: FitSpec) -> Self:
        return cls(spec.link or cls.link)

    @property
    def family(self) -> Binomial:
        return BINOMIAL if self.link == "logit" else TailBinomial(LINKS[self.link])

    @property
    def names(self) -> tuple[str, str]:
        return _MODELS[self.link].capitalize(), _MODELS[self.link]

    def loss(self, y: Floats, fitted: Floats) -> Floats:
        return -BINOMIAL.evaluate(BINOMIAL.link.linear(np.clip(fitted, 1e-15, 1 - 1e-15)), y).kernel


@dataclass(frozen=True)
class QuasiBinomial(BinomialRegression):
    """Shares whose variance is any multiple of the binomial's (Wedderburn 1974)."""

    family_name = "quasibinomial"

    @property
    def family(self) -> Binomial:
        return replace(super().family, has_dispersion=True)

    @property
    def names(self) -> tuple[str, str]:
        return f"Quasi-binomial {_MODELS[self.link]}", f"quasi-binomial {_MODELS[self.link]}"
