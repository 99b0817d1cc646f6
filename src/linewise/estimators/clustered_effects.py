"""What a fit's effects of groups mean for its clustered errors."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from linewise.core.arrays import Floats
from linewise.passes.group_coding import GroupCoding

if TYPE_CHECKING:
    from linewise.estimators.fit import Fit
    from linewise.estimators.fitted_rows import FittedRows


class WiderColumns(NamedTuple):
    """The fit's orthonormal columns followed by those of some effects: ``of(rows)`` has shape (width, rows)."""

    width: int
    of: Callable[["FittedRows"], Floats]


@dataclass(frozen=True)
class ClusteredEffects:
    """How a fit's absorbed factors lie among some clusters. This base class serves a fit that has none.

    ``nested`` are the factors that have each group within one of the clusters.
    """

    fit: "Fit"
    clusters: GroupCoding
    nested: frozenset[int] = frozenset()

    @property
    def cross_clusters(self) -> bool:
        """Whether some factor is not nested, and so takes up part of each cluster's residuals."""
        return False

    @property
    def counted_parameters(self) -> int:
        """The number of parameters in CR1's small-sample factor."""
        return self.fit.parameters

    def as_columns(self) -> WiderColumns | None:
        """The crossing effects as further orthonormal columns, if they are few enough."""
        return None

    def shares(self) -> Floats:
        """For each cluster, the share of its slopes' columns that the crossing effects would fit from it alone."""
        return np.zeros(self.clusters.count)

    def fitted(self, view: "FittedRows", columns: Floats) -> Floats:
        """What the effects, beside the intercept, fit of some weighted columns (k, rows) over all the rows."""
        return np.zeros_like(columns)
