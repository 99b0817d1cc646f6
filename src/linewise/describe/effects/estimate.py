"""One estimate with its test and interval, and the same on other scales."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linewise.estimators.links import Link


@dataclass(frozen=True)
class Estimate:
    """A value on the model's own scale, with its test and interval; NaN where the data do not give one."""

    estimate: float
    std_error: float
    statistic: float
    p_value: float
    ci_low: float
    ci_high: float

    @property
    def clear(self) -> bool:
        """Whether the interval leaves out zero."""
        return self.ci_low > 0 or self.ci_high < 0

    @property
    def unclear(self) -> bool:
        """Whether there is an interval, and it covers zero."""
        return self.std_error > 0 and not self.clear

    def times(self, factor: float) -> "Estimate":
        """The estimate for a positive multiple of the step."""
        scaled = ("estimate", "std_error", "ci_low", "ci_high")
        return replace(self, **{name: getattr(self, name) * factor for name in scaled})

    def ratio(self, less: float = 0.0) -> "Estimate":
        """The exponential, less a constant. ``std_error`` becomes a guide to the digits worth showing."""
        with np.errstate(over="ignore"):
            value, low, high = np.exp([self.estimate, self.ci_low, self.ci_high]).tolist()
        error = (value - low) / 2 if self.std_error else 0.0
        return replace(self, estimate=value - less, std_error=error, ci_low=low - less, ci_high=high - less)

    def through(self, link: Link) -> "Estimate":
        """The mean of which this is the linear predictor. ``std_error`` becomes a guide to the digits."""
        value, low, high = link.mean(np.array([self.estimate, self.ci_low, self.ci_high])).tolist()
        return replace(self, estimate=value, std_error=min(value - low, high - value) / 2, ci_low=low, ci_high=high)


def estimates_of(table: Mapping[str, Any]) -> list[Estimate]:
    """The rows of a table of estimates. What it lacks, such as a test, is NaN."""
    absent = np.full(len(table["estimate"]), np.nan)
    columns = (np.asarray(table.get(name, absent), dtype=np.float64).tolist() for name in Estimate.__dataclass_fields__)
    return [Estimate(*row) for row in zip(*columns, strict=True)]
