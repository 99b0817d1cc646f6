"""How well a standard curve reads its own standards back, and which weighting or shape would do better."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import product
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Array, Floats
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.core.numbers import exact
from linewise.core.selecting import where_keyword
from linewise.core.spec import FitSpec
from linewise.core.tables import Table
from linewise.formula.syntax import Name, columns_in
from linewise.inference.estimates import JointTest
from linewise.inference.laboratory.calibration import (
    DetectionLimits,
    detection_limits,
    is_invertible,
    limits_for,
    recovery,
)
from linewise.inference.laboratory.lack_of_fit import NoLackOfFitTest, lack_of_fit
from linewise.inference.result import Result

# A standard passes within so many percent of its value, and the lowest within more (ICH M10).
TOLERANCE, LOWEST_TOLERANCE = 15, 20
WEIGHTINGS = (None, "1/x", "1/x^2")
# Another weighting is advised where it reads back better, and the scatter is this much more likely under it.
CLEAR_LOG_LIKELIHOOD = 3.0
# A curve misses its standards below this p-value.
MISFIT_P = 0.01
LEAST_BLANKS = 3


class Weighting(NamedTuple):
    """How the standards above zero read back under one weighting: errors in percent, and how many ``pass``."""

    weights: str | None
    mean_error: float
    worst_error: float
    passing: int
    log_likelihood: float
    change: Change


@dataclass(frozen=True)
class StandardCurve:
    """One fitted curve. Each part is computed on first use."""

    result: Result

    @property
    def x(self) -> Name:
        """The column of known values."""
        return Name(self.result.fit.design.predictors[0])

    @lazy
    def standards(self) -> dict[str, Array]:
        """Each standard, read back."""
        return recovery(self.result)

    @lazy
    def errors(self) -> Floats:
        """How far each standard above zero reads back from its value, in percent; infinite where it does not."""
        shares: Floats = self.standards["recovery"][self.standards["x"] > 0]
        return np.nan_to_num(np.abs(shares - 100), nan=math.inf)

    @lazy
    def failing(self) -> Floats:
        """The value of each standard that is out of tolerance."""
        known: Floats = self.standards["x"][self.standards["x"] > 0]
        return known[self.errors > np.where(known == known.min(initial=math.inf), LOWEST_TOLERANCE, TOLERANCE)]

    @lazy
    def levels(self) -> Table:
        """``x, n, back_calculated, recovery, cv`` for each known value: means, and the CV of its replicates."""
        known, places, counts = np.unique(self.standards["x"], return_inverse=True, return_counts=True)
        found = self.standards["back_calculated"]
        means = np.bincount(places, found) / counts
        sds = np.sqrt(np.bincount(places, (found - means[places]) ** 2) / np.where(counts > 1, counts - 1, np.nan))
        positive = np.where(known > 0, 100, np.nan)
        with np.errstate(divide="ignore", invalid="ignore"):
            shares = {"recovery": positive * means / known, "cv": positive * sds / np.where(means > 0, means, np.nan)}
        return {"x": known, "n": counts, "back_calculated": means, **shares}

    @lazy
    def limits(self) -> DetectionLimits | None:
        """From the residuals."""
        return detection_limits(self.result)

    @lazy
    def blank_limits(self) -> DetectionLimits | None:
        """From the blanks, where there are enough that differ."""
        blanks = self.standards["y"][self.standards["x"] == 0]
        if self.limits is None or len(blanks) < LEAST_BLANKS or not np.ptp(blanks):
            return None
        return limits_for(self.result, float(blanks.std(ddof=1)))

    @property
    def limits_table(self) -> Table:
        """``rule, detection, quantification, sigma, slope``."""
        rules = {rule: own for rule, own in (("residuals", self.limits), ("blanks", self.blank_limits)) if own}
        columns = {
            name: np.array([getattr(own, name) for own in rules.values()]) for name in DetectionLimits._fields[:4]
        }
        return {"rule": list(rules), **columns}

    @property
    def weightings_table(self) -> Table:
        """``weights, mean_error, worst_error, passing, log_likelihood``."""
        columns = {name: np.array([getattr(own, name) for own in self.weightings]) for name in Weighting._fields[1:5]}
        return {"weights": [own.weights or "none" for own in self.weightings], **columns}

    @lazy
    def lack_of_fit(self) -> JointTest | NoLackOfFitTest:
        """The test against the replicates, or why there is none."""
        try:
            return lack_of_fit(self.result)
        except NoLackOfFitTest as absent:
            return absent

    @lazy
    def curvature(self) -> float:
        """The p-value of a square added to a straight line; NaN for any other curve."""
        squared = self._refit(self._quadratic) if self._is_line else None
        return math.nan if squared is None else float(squared.result.coefficients["p_value"][-1])

    @lazy
    def misfits(self) -> bool:
        """Whether the curve clearly misses the standards' shape. Unequal scatter alone can make it seem to."""
        better = self.better_weighting if self._departs else None
        reweighted = better and self._refit(better.change)
        return reweighted._departs if reweighted else self._departs

    @lazy
    def classical_misfit(self) -> "StandardCurve | None":
        """The curve under classical errors, if it misfits there while its own errors allow no lack-of-fit test."""
        spec = self.result.fit.spec
        if self.misfits or (not spec.cluster and spec.se in (None, "classical")):
            return None
        plain = self._refit(Change("take the standards as independent", {"se": None, "cluster": None, "lag": None}))
        if plain is None or not isinstance(test := plain.lack_of_fit, JointTest):
            return None
        return plain if test.p_value < MISFIT_P and plain.misfits else None

    @property
    def _departs(self) -> bool:
        return self.curvature < MISFIT_P or (
            isinstance(test := self.lack_of_fit, JointTest) and test.p_value < MISFIT_P
        )

    @lazy
    def weightings(self) -> list[Weighting]:
        """The usual weightings, all fitted without the blanks. Empty where they are no choice for this fit."""
        fit, spec = self.result.fit, self.result.fit.spec
        if not fit.log_likelihood or not isinstance(fit.design.formula.outcome, Name) or self.standards["x"].min() < 0:
            return []
        if (own := fit.design.weights) is not None and (isinstance(own, Name) or columns_in(own) != [self.x.name]):
            return []
        without_blanks = narrowed(spec, f"{self.x} > 0") if self.standards["x"].min() == 0 else {}
        found = []
        for weights in WEIGHTINGS:
            purpose = f"weight by {weights}" if weights else "fit without weights"
            other = self._refit(change := Change(purpose, {"weights": weights, **without_blanks}))
            if other is None or other.result.fit.log_likelihood is None:
                return []
            errors, passing = other.errors, len(other.errors) - len(other.failing)
            found.append(
                Weighting(weights, errors.mean(), errors.max(), passing, other.result.fit.log_likelihood, change)
            )
        return found

    @property
    def own_weighting(self) -> Weighting:
        """That of the ``weightings`` which the fit has."""
        weights = self.result.fit.design.weights
        if weights is None:
            return self.weightings[WEIGHTINGS.index(None)]
        return self.weightings[WEIGHTINGS.index("1/x^2" if str(weights).endswith("^2") else "1/x")]

    @property
    def better_weighting(self) -> Weighting | None:
        """A weighting that reads back better and is clearly likelier. Recovery alone nearly always favours 1/x²."""
        if not self.weightings:
            return None
        own, likeliest = self.own_weighting, max(w.log_likelihood for w in self.weightings)
        credible = [w for w in self.weightings if w.log_likelihood > likeliest - CLEAR_LOG_LIKELIHOOD]
        best = min(credible, key=lambda weighting: weighting.mean_error)
        return best if own not in credible and best.mean_error < own.mean_error else None

    @lazy
    def remedy(self) -> Change | None:
        """For a curve that misfits: the invertible shape that reads back best, and then fits best, and is simplest.

        Close replicates show some misfit in any shape, so one that halves the standards out of tolerance will do.
        """
        trials = [(change, self._refit(change)) for change in (self._shapes() if self.misfits else ())]
        mended = [
            (len(other.failing), other._departs, at, change)
            for at, (change, other) in enumerate(trials)
            if other is not None and is_invertible(other.result)
            if len(other.failing) <= len(self.failing)
            if 2 * len(other.failing) < len(self.failing) or not other._departs
        ]
        return min(mended)[-1] if mended else None

    @property
    def _is_line(self) -> bool:
        fit = self.result.fit
        return len(fit.design.formula.terms) == 1 and fit.rank == fit.first_slope + 1

    @property
    def _quadratic(self) -> Change:
        formula = self.result.fit.design.formula
        (variable,) = formula.variables
        return Change("fit a quadratic", {"formula": f"{formula} + I({variable}^2)"})

    def _shapes(self) -> Iterator[Change]:
        """The simplest first. A narrower range comes last, since it gives up standards."""
        spec, formula, known = self.result.fit.spec, self.result.fit.design.formula, np.unique(self.standards["x"])
        if self._is_line:
            yield self._quadratic
        (y,), logged = map(Name, columns_in(formula.outcome)), f"log({self.x})"
        if known[0] > 0 and len(known) > 3:
            outcomes = {f"log({y})": "both logarithms"} if self.standards["y"].min() > 0 else {}
            outcomes[str(y)] = f"the logarithm of {self.x.name}"
            shapes = {"line": logged, "quadratic": f"poly({logged}, 2)", "cubic": f"poly({logged}, 3)"}
            # Two more levels than coefficients leave something to judge a curve by.
            for (shape, terms), (outcome, scale) in product(list(shapes.items())[: len(known) - 3], outcomes.items()):
                unweighted = {"weights": None} if spec.weights else {}
                yield Change(f"fit a {shape} in {scale}", {"formula": f"{outcome} ~ {terms}", **unweighted})
        # Without the highest level, and then the two highest. At least five levels stay.
        for top in reversed(known[5:][-2:]):
            yield Change("narrow the range", narrowed(spec, f"{self.x} < {exact(top)}"))

    def _refit(self, change: Change) -> "StandardCurve | None":
        with suppress(LinewiseError):
            other = replace(self, result=self.result.refit(change))
            # A quadratic that turns still tests the line, though it reads nothing back.
            return other if "formula" in change.options or is_invertible(other.result) else None
        return None


def narrowed(spec: FitSpec, condition: str) -> dict[str, object]:
    """The option that keeps only those of the fitted rows which meet a further condition."""
    return {"where": where_keyword(spec.where, (*spec.conditions, condition))}
