"""What a shrunken fit knows of its penalty, and how that is saved."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.checked import array, number, require, typed

if TYPE_CHECKING:
    from linewise.estimators.fit import Fit


@dataclass(frozen=True)
class Tuning:
    """Cross-validation at L falling ``penalties``: the held-out rows' mean loss, and its standard error over folds.

    ``gain_margin`` is how much the least loss may fall below the first by chance. It is not saved.
    """

    description: str
    penalties: Floats
    losses: Floats
    errors: Floats
    gain_margin: float = math.nan

    @property
    def best(self) -> int:
        """The place of the least loss; of equal ones, that of the largest penalty."""
        return int(self.losses.argmin())


@dataclass(frozen=True)
class Shrinkage:
    """A fit's penalty, and what follows from it.

    Attributes
    ----------
    sparse : whether the penalty sets coefficients to exactly zero, as the lasso's does
    effective_df : of the slopes: the lasso's number that are not zero, or the trace of ridge's hat matrix
    spreads : (p,) each model column's standard deviation with divisor n; zero for the intercept
    outcome_spread : the same of the outcome
    tuning : None where the penalty was given
    """

    penalty: float
    sparse: bool
    effective_df: float
    spreads: Floats
    outcome_spread: float
    tuning: Tuning | None

    def saved(self) -> dict[str, Any]:
        """As plain values."""
        tuning = self.tuning and {name: value for name, value in vars(self.tuning).items() if name != "gain_margin"}
        return {**vars(self), "tuning": tuning}

    @classmethod
    def restored(cls, saved: dict[str, Any], columns: int) -> Self:
        """From :meth:`saved`, checked."""
        penalty, df, spread = (number(saved[name]) for name in ("penalty", "effective_df", "outcome_spread"))
        spreads, tuning = array(saved["spreads"], columns), None
        require(min(penalty, spread) > 0 and 0 <= df <= columns and spreads.min() >= 0, "its penalty is not described")
        if (own := saved["tuning"]) is not None:
            curves = np.array([array(own[name], len(own["losses"])) for name in ("penalties", "losses", "errors")])
            require(curves.size and curves[0].min() > 0 and curves.min() >= 0, "its cross-validation is not described")
            tuning = Tuning(typed(own["description"], str), *curves)
        return cls(penalty, typed(saved["sparse"], bool), df, spreads, spread, tuning)


def shrinkage_of(fit: "Fit") -> Shrinkage:
    """What the estimator of a lasso or ridge fit learnt."""
    shrinkage: Shrinkage = vars(fit.estimator)["shrinkage"]
    return shrinkage
