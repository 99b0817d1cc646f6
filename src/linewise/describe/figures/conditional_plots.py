"""The fit along one quantity with the others held, and the data adjusted to match: what the fit figure shows."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.lazy import lazy
from linewise.describe.effects.covariates import Quantity, outcome_is_zero_one, rows_at
from linewise.describe.effects.increments import held_values
from linewise.describe.effects.piecewise import cycle_of, pieces_of
from linewise.describe.figures.shown_rows import ShownRows, quantity_values
from linewise.describe.figures.smoothing import equal_bins
from linewise.design.design import CERTAINTY
from linewise.estimators.links import IDENTITY, LOG
from linewise.formula.syntax import Node
from linewise.inference.geometry import with_aliased_following
from linewise.inference.prediction.forecast import Predictions, band, linear_predictor
from linewise.inference.result import Result
from linewise.solver.block import Block, dense_layout

MOST_LINES = 6
_GRID, _PER_CYCLE, _MOST_GRID = 80, 24, 4000
_BINS = 10
_TRIALS_PER_BIN = 15
# Up to this many values of x are each a point of their own, if they have enough trials on average.
_MOST_DOSES, _TRIALS_PER_DOSE = 40, 8


@dataclass(frozen=True)
class Line:
    """The fit and its limits at each x, where the partner, if there is one, has ``value``."""

    value: float
    x: Floats
    band: Predictions


@dataclass(frozen=True)
class ConditionalFit:
    """Lines, and points that each belong to one of them. A factor or a two-valued column has its groups' indices as x.

    Attributes
    ----------
    line_of, random : for each point, its line, and whether it was sampled rather than kept as an extreme
    along, partner : what x is, and what tells the lines apart
    binned : whether a point is a group of rows, and not one row
    adjusted : whether the points were moved to where the other predictors are held
    """

    lines: tuple[Line, ...]
    x: Floats
    y: Floats
    line_of: Ints
    random: Mask
    partner: Quantity | None = None
    binned: bool = False
    adjusted: bool = False
    along: Quantity | None = None


@dataclass(frozen=True)
class Conditioner:
    """Holds numeric quantities at their medians, and factors at their most common levels."""

    result: Result
    shown: ShownRows
    quantities: Mapping[Node, Quantity]

    @lazy
    def values(self) -> dict[Node, Floats]:
        """Each quantity in each shown row."""
        return {node: self._values(quantity) for node, quantity in self.quantities.items()}

    @lazy
    def held(self) -> dict[Node, float]:
        """Where each quantity is held; for a factor, the index of the level."""
        held = {}
        for node, values in self.values.items():
            quantity, sampled = self.quantities[node], values[self.shown.random]
            if quantity.shape == "factor" or quantity.two_valued:
                groups, places = np.unique(sampled, return_inverse=True)
                held[node] = float(groups[np.bincount(places, self.shown.counts).argmax()])
            else:
                held[node] = self.shown.median(values)
        return held

    @lazy
    def level(self) -> float:
        """What absorbed effects add to a logarithmic linear predictor, so that the fit averages to the outcome's mean.

        Their own mean would not do, as the mean of their exponentials is larger.
        """
        fit, rows, random = self.result.fit, self.shown.view.rows, self.shown.random
        if fit.has_one_level or fit.link is not LOG:
            return 0.0
        at = rows_at(fit.design, [(self.quantities[node], values[random]) for node, values in self.values.items()])
        linear, block = self._linear(self._without_offset(at)), rows.unswept
        means = np.exp(linear + (np.zeros(len(block)) if block.offset is None else block.offset)[random])
        weights = np.isfinite(means) * (1.0 if block.weights is None else block.weights[random])
        return float(np.log(weights @ block.y[random] / (weights @ np.nan_to_num(means)))) if weights.any() else 0.0

    @lazy
    def offset(self) -> float | None:
        """The median at which an offset is held. None without one, and for counts, which are per unit of theirs."""
        fit, rows = self.result.fit, self.shown.view.rows
        if fit.link is IDENTITY and rows.unswept.offset is not None:
            return self.shown.median(rows.unswept.offset)
        if not fit.design.formula.offsets or (fit.link is LOG and fit.outcome != "yes_no"):
            return None
        # The rows' own offset also holds what makes a separated level certain.
        parts = map(fit.design.evaluator(rows.chunk).floats, fit.design.formula.offsets)
        return self.shown.median(sum(parts, np.zeros(len(rows.chunk))))

    def along(self, quantity: Quantity) -> ConditionalFit:
        """A line per value of the first quantity that it interacts with, or else one line."""
        x, partner, marks = self.values[quantity.node], None, [np.nan]
        line_of = np.zeros(len(x), dtype=np.intp)
        for other in (self.quantities[node] for node in quantity.partners):
            choices = held_values(self.result.fit.design, other)
            if len(choices) <= MOST_LINES:
                partner, marks = other, choices
                line_of = np.abs(self.values[other.node][:, None] - marks).argmin(axis=1)
                break
        lines, linear = [], np.full(len(x), np.nan)
        for at, mark in enumerate(marks):
            own = line_of == at
            if not own.any():
                continue
            grid = self._grid(quantity, x[own])
            fixed = self.held if partner is None else self.held | {partner.node: mark}
            block = self._block_at(fixed, quantity, grid)
            lines.append(Line(mark, grid, self._band(block)))
            if quantity.shape in ("line", "factor"):
                linear[own] = np.interp(x[own], grid, self._linear(block))
            else:
                linear[own] = self._linear(self._block_at(fixed, quantity, x[own]))
        present = np.unique(line_of, return_inverse=True)[1]
        if quantity.two_valued and quantity.spread is not None:
            high = quantity.spread.high
            x = (x == high).astype(np.float64)
            lines = [replace(line, x=(line.x == high).astype(np.float64)) for line in lines]
        cut = self._with_points(lines, x, linear, present, partner, quantity.shape == "factor")
        return replace(cut, along=quantity)

    def is_swept(self, quantity: Quantity) -> bool:
        """Whether its values are shown without the effects of absorbed groups, which needs one straight column."""
        straight = quantity.shape in ("line", "log") and not (quantity.two_valued or quantity.partners)
        kept = bool(self.result.fit.kept[quantity.plans[0].columns].all())
        return straight and kept and self.shown.view.rows.before is not None

    def _values(self, quantity: Quantity) -> Floats:
        x, rows = quantity_values(self.result.fit.design, quantity, self.shown.view), self.shown.view.rows
        if not self.is_swept(quantity):
            return x
        place = rows.block.layout.places[quantity.plans[0].columns.start] - 1
        before, after = (np.asarray(block.dense[place], dtype=np.float64) for block in (rows.unswept, rows.block))
        logged = quantity.shape == "log" and x.min() > 0
        moved = np.polynomial.Polynomial.fit(before, np.log(x) if logged else x, 1)(after)
        return np.asarray(np.exp(moved) if logged else moved)

    def along_changes(self) -> Iterator[tuple[str, ConditionalFit]]:
        """For a differenced fit, which is a line in each model column's change: the columns' names and fits."""
        fit = self.result.fit
        matrix = self.shown.view.rows.block.matrix()
        medians = [self.shown.median(values) for values in matrix.T]
        for column in range(fit.has_intercept, matrix.shape[1]):
            if not fit.kept[column]:
                continue
            x, rows = matrix[:, column], np.tile(medians, (_GRID, 1))
            rows[:, column] = np.linspace(x.min(), x.max(), _GRID)
            grid, block = rows[:, column], self._block(rows)
            line, linear = Line(np.nan, grid, self._band(block)), np.interp(x, grid, self._linear(block))
            yield fit.coefficient_names[column], self._with_points([line], x, linear, np.zeros(len(x), np.intp))

    def along_rows(self) -> ConditionalFit:
        """For a model with no predictors: its one value, beside the rows in order."""
        x = self.shown.numbers.astype(np.float64)
        block = self._block(np.ones((2, len(self.result.fit.coefficient_names))))
        line = Line(np.nan, np.array([x.min(), x.max()]), self._band(block))
        return self._with_points([line], x, np.full(len(x), self._linear(block)[0]), np.zeros(len(x), np.intp))

    def _grid(self, quantity: Quantity, x: Floats) -> Floats:
        if quantity.shape == "factor" or quantity.two_valued:
            return np.unique(x)
        design = self.result.fit.design
        cycles = np.ptp(x) / cycle if (cycle := cycle_of(design, quantity)) else 0
        even = np.linspace(x.min(), x.max(), int(np.clip(_PER_CYCLE * cycles, _GRID, _MOST_GRID)))
        stretches = pieces_of(design, quantity).stretches
        corners = [end for stretch in stretches for end in (stretch.start, stretch.end)]
        # The line returns from a value that stands apart.
        corners += [2 * stretch.end - stretch.start for stretch in stretches if stretch.is_jump]
        even = np.union1d(even, np.clip(corners, x.min(), x.max()))
        # A curve needs its points where the rows are, which in skewed data is a small part of the range.
        return even if quantity.shape == "line" else np.union1d(even, np.quantile(x, np.linspace(0, 1, _GRID)))

    def _block_at(self, fixed: Mapping[Node, float], quantity: Quantity, values: Floats) -> Block:
        held = [(self.quantities[node], np.array([value])) for node, value in fixed.items() if node != quantity.node]
        return self._block(rows_at(self.result.fit.design, [*held, (quantity, values)]))

    def _block(self, rows: Floats) -> Block:
        """Design rows, ready to predict for."""
        return replace(self._without_offset(rows), offset=np.full(len(rows), self.level + (self.offset or 0.0)))

    def _without_offset(self, rows: Floats) -> Block:
        fit = self.result.fit
        intercept, rows = fit.has_intercept, np.where(np.isfinite(rows), rows, np.nan)
        if not fit.design.certain:
            # An aliased column cannot be held while those that it follows from move, so it moves with them.
            rows = with_aliased_following(fit, rows)
        layout = dense_layout(rows.shape[1] - intercept, intercept)
        return Block(layout, list(rows.T[intercept:]), (), np.zeros(len(rows)), None)

    def _band(self, block: Block) -> Predictions:
        table = band(self.result, block, self.result.fit.spec.level)[0]
        # A new row also varies by its group, whose effect the points are free of.
        free = self.shown.view.rows.before is not None
        return {name: values for name, values in table.items() if not (free and name.startswith("pi_"))}

    def _linear(self, block: Block) -> Floats:
        return linear_predictor(self.result.fit, block)

    def _with_points(
        self,
        lines: Sequence[Line],
        x: Floats,
        linear: Floats,
        line_of: Ints,
        partner: Quantity | None = None,
        levels: bool = False,
    ) -> ConditionalFit:
        """The lines with their points. ``linear`` is each row's linear predictor with the other predictors held."""
        fit, view, random = self.result.fit, self.shown.view, self.shown.random
        offset = view.rows.unswept.offset
        # A rate per unit of exposure is still the observed rate.
        own = view.linear if offset is None or self.offset is not None else view.linear - offset
        sizes = np.abs(view.linear)
        rounding = 1e-9 * np.maximum(sizes, sizes.max(initial=0, where=sizes < CERTAINTY / 2))
        adjusted = not np.all(np.abs(linear - own) <= rounding)
        if fit.outcome == "numeric":
            # The points keep the effects of random groups, about which the line is an average.
            residuals = view.residuals if fit.has_independent_rows else view.rows.block.y - view.linear
            return ConditionalFit(tuple(lines), x, linear + residuals, line_of, random, partner, adjusted=adjusted)
        if fit.outcome == "count" and offset is None and not (adjusted or outcome_is_zero_one(self.result)):
            return ConditionalFit(tuple(lines), x, view.rows.block.y, line_of, random, partner)
        # A single yes or no says little, so rows are pooled within bins of x.
        pooled = [
            self._pooled(np.flatnonzero(random & (line_of == at)), x, linear, levels, adjusted)
            for at in range(len(lines))
        ]
        x, y = np.concatenate(pooled, axis=1)
        line_of = np.repeat(np.arange(len(lines)), [points.shape[1] for points in pooled])
        return ConditionalFit(tuple(lines), x, y, line_of, np.ones(len(x), dtype=bool), partner, True, adjusted)

    def _pooled(self, rows: Ints, x: Floats, linear: Floats, levels: bool, adjusted: bool) -> Floats:
        """The mean x and the observed mean outcome in each bin of these rows; shape (2, bins)."""
        fit, view = self.result.fit, self.shown.view
        block, link = view.rows.block, fit.link
        weights = np.ones(len(rows)) if block.weights is None else block.weights[rows]
        trials = float(weights.sum()) if fit.design.weight_kind in ("trials", "frequency") else len(rows)
        if fit.outcome == "count":
            # A row with many events says as much as many trials do.
            trials = max(trials, float(block.y[rows].sum()))
        distinct = len(np.unique(x[rows]))
        own_points = levels or distinct <= _BINS or distinct <= min(_MOST_DOSES, trials / _TRIALS_PER_DOSE)
        bins = equal_bins(x[rows], distinct if own_points else int(np.clip(trials // _TRIALS_PER_BIN, 3, _BINS)))

        def mean(values: Floats) -> Floats:
            means: Floats = np.bincount(bins, weights * values[rows]) / np.bincount(bins, weights)
            return means

        with np.errstate(all="ignore"):
            if not adjusted and (block.offset is None or self.offset is not None):
                return np.array([mean(x), mean(block.y)])
            if not adjusted and link is LOG and block.offset is not None:
                return np.array([mean(x), mean(block.y) / mean(np.exp(block.offset))])
            # The shift of the linear predictor that would leave the bin no residual: exact under a log link.
            shift = mean(view.residuals) / mean(view.moments.slope)
            shift = np.log1p(shift) if link is LOG else shift
            return np.array([mean(x), link.mean(link.linear(mean(link.mean(linear))) + shift)])
