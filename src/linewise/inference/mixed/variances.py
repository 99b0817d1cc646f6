"""The table of a mixed model's variances."""

from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from linewise.core.errors import LinewiseError
from linewise.core.tables import Table
from linewise.estimators.fit import Fit
from linewise.estimators.mixed.effects import RandomEffects
from linewise.estimators.mixed.regression import MixedModel

RESIDUAL = "Residual"


class Component(NamedTuple):
    """The standard deviation of one column's effects, or the correlation of two. The residuals have no ``columns``."""

    group: str
    columns: tuple[str, ...]
    estimate: float

    @property
    def is_correlation(self) -> bool:
        """Whether it is of two columns."""
        return len(self.columns) == 2


def components(random: RandomEffects) -> Iterator[Component]:
    """In the order of ``random.limits.parameters``."""
    for term in random.terms:
        for name, deviation in zip(term.names, term.deviations.tolist(), strict=True):
            yield Component(term.group, (name,), deviation)
        for a, b in combinations(range(len(term.names)), 2):
            yield Component(term.group, (term.names[a], term.names[b]), float(term.correlations[a, b]))
    yield Component(RESIDUAL, (), random.scatter**0.5)


def require_random(fit: Fit) -> RandomEffects:
    """The fit's random part, or the error for a model with none."""
    if not isinstance(fit.estimator, MixedModel):
        raise LinewiseError("This model has no random effects. Add a term such as (1 | subject) to its formula.")
    return fit.estimator.random_effects()


def variances_table(fit: Fit) -> Table:
    """``group, term, measure, estimate, ci_low, ci_high, variance``."""
    random = require_random(fit)
    rows = list(components(random))
    estimates = np.array([row.estimate for row in rows])
    low, high = np.where(np.isnan(estimates), np.nan, random.limits.parameters.T)
    return {
        "group": [row.group for row in rows],
        "term": [", ".join(row.columns) or None for row in rows],
        "measure": ["correlation" if row.is_correlation else "std_dev" for row in rows],
        "estimate": estimates,
        "ci_low": low,
        "ci_high": high,
        "variance": np.where([row.is_correlation for row in rows], np.nan, estimates**2),
    }
