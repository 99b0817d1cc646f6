"""Average differences in probability, which say what a coefficient amounts to in these data.

Each row is predicted twice, and the differences are averaged with the rows' weights. Errors are by the delta method,
with the predictors taken as fixed, as in R's marginaleffects.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.lazy import lazy
from linewise.describe.effects.contrasts import Contrast, Effect, Move
from linewise.describe.effects.covariates import Quantity, rows_at
from linewise.describe.effects.estimate import Estimate, estimates_of
from linewise.describe.effects.increments import default_step, natural_factor
from linewise.describe.figures.shown_rows import quantity_values
from linewise.estimators.fitted_rows import FittedRows
from linewise.formula.syntax import Node
from linewise.inference.estimates import Combined
from linewise.inference.result import Result

# Rows times model columns times contrasts; past this the average is over a sample.
_MOST_CELLS = 20_000_000
_LEAST_ROWS, _MOST_ROWS = 1000, 50_000
_UNDEFINED = Estimate(*[math.nan] * 6)


@dataclass(frozen=True)
class ProbabilityDifferences:
    """The average differences of one effect.

    Attributes
    ----------
    each : one per contrast, with the partners set to that contrast's values in every row
    overall : for a curve or an interaction, one move made from each row's own values
    """

    each: tuple[Estimate, ...] = ()
    overall: tuple[Move, Contrast] | None = None


def probability_differences(
    result: Result, effects: Sequence[Effect], quantities: Mapping[Node, Quantity]
) -> tuple[dict[Node, ProbabilityDifferences], int]:
    """The differences of each effect, and how many rows they are averaged over."""
    count = sum(len(effect.contrasts) for effect in effects)
    if not count:
        return {}, 0
    size = _MOST_CELLS // (count * len(result.fit.coefficient_names))
    view = result.fit.sample(min(_MOST_ROWS, max(_LEAST_ROWS, size)))
    averager = _Averager(result, view, quantities)
    return {effect.quantity.node: averager.differences(effect) for effect in effects}, len(view.linear)


@dataclass(frozen=True)
class _Averager:
    """Predicts the rows of ``view`` with some quantities changed."""

    result: Result
    view: FittedRows
    quantities: Mapping[Node, Quantity]

    @lazy
    def matrix(self) -> Floats:
        return self.view.rows.block.matrix()

    @lazy
    def shares(self) -> Floats:
        weights = self.view.rows.block.weights
        weights = np.ones(len(self.view.linear)) if weights is None else weights
        return weights / float(weights.sum())

    @lazy
    def values(self) -> dict[Node, Floats]:
        design = self.result.fit.design
        return {node: quantity_values(design, quantity, self.view) for node, quantity in self.quantities.items()}

    def differences(self, effect: Effect) -> ProbabilityDifferences:
        quantity = effect.quantity
        # A level with no finite coefficient has no linear predictor to move a row to.
        if not self.result.fit.design.certain.keys().isdisjoint((quantity.node, *quantity.partners)):
            return ProbabilityDifferences()
        # No row can have an indicator of a value changed while the value stays, or the reverse.
        moved = {quantity.node, *quantity.partners}
        if any(q.indicators and not moved.isdisjoint((q.node, *q.indicators)) for q in self.quantities.values()):
            return ProbabilityDifferences()
        # Levels on one side of a condition share a ratio, but not a difference in probability.
        contrasts = () if effect.sides else effect.contrasts
        each = tuple(self._difference(quantity, effect.move, contrast) for contrast in contrasts)
        return ProbabilityDifferences(each, self._overall(effect))

    def _overall(self, effect: Effect) -> tuple[Move, Contrast] | None:
        quantity, spread = effect.quantity, effect.quantity.spread
        if not effect.contrasts or not all(self.result.fit.kept[plan.columns].all() for plan in quantity.plans):
            return None
        move, start, end = effect.move, effect.contrasts[0].start, effect.contrasts[0].end
        if spread is not None and quantity.shape == "curve" and not quantity.two_valued:
            skewed = spread.low > 0 and spread.sd > spread.mean
            move = "factor" if skewed else "step"
            start, end = (1, natural_factor(spread)) if skewed else (0, default_step(self.result, quantity))
        elif not (quantity.partners and effect.one_move) or effect.unshown:
            return None
        value = self._difference(quantity, move, Contrast(start, end, (), effect.contrasts[0].value))
        return move, Contrast(start, end, (), value)

    def _difference(self, quantity: Quantity, move: Move, contrast: Contrast) -> Estimate:
        if math.isnan(contrast.value.estimate):
            return _UNDEFINED
        own = self.values[quantity.node]
        if move == "between":
            start, end = np.full(len(own), contrast.start), np.full(len(own), contrast.end)
        elif move == "step":
            start, end = own, own + contrast.end
        else:
            start, end = own, own * contrast.end
        held = {partner.node: np.full(len(own), value) for partner, value in contrast.at}
        before, gradient_before = self._mean({**held, quantity.node: start})
        after, gradient_after = self._mean({**held, quantity.node: end})
        if not math.isfinite(after - before):
            return _UNDEFINED
        delta = self.result.estimates.combine((gradient_after - gradient_before)[None], reduced=True)
        difference = Combined(np.array([after - before]), delta.errors, delta.df)
        value = estimates_of(difference.table(self.result.fit.spec.level))[0]
        # The delta method knows no bounds, but two probabilities differ by 1 at most.
        return replace(value, ci_low=max(value.ci_low, -1.0), ci_high=min(value.ci_high, 1.0))

    @np.errstate(invalid="ignore")
    def _mean(self, changed: Mapping[Node, Floats]) -> tuple[float, Floats]:
        """The mean probability with these values in place of the rows' own, and its gradient in the coefficients."""
        link = self.result.fit.link
        columns = sorted(
            {column for node in changed for plan in self.quantities[node].plans for column in plan.columns}
        )
        change = self._columns_at(changed, columns) - self.matrix[:, columns]
        coefficients = np.nan_to_num(self.result.estimates.coefficients.values[columns])
        linear = self.view.linear + change @ coefficients
        slopes = link.slope(linear) * self.shares
        gradient = slopes @ self.matrix
        gradient[columns] += slopes @ change
        return float(link.mean(linear) @ self.shares), gradient

    def _columns_at(self, changed: Mapping[Node, Floats], columns: list[int]) -> Floats:
        moved = [self.quantities[node] for node in changed]
        first = moved[0]
        if first.variables == (first.node,) and first.shape == "line" and not first.partners:
            return changed[first.node][:, None]
        nodes = dict.fromkeys(node for quantity in moved for node in (quantity.node, *quantity.partners))
        values = [(self.quantities[node], changed.get(node, self.values[node])) for node in nodes]
        return rows_at(self.result.fit.design, values)[:, columns]
