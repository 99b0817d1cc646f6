"""The rows that the checks read, as the arrays of a small dense regression on the fit's own residuals."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.data.chunk import Column, Labels
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.formula.syntax import Node
from linewise.inference.diagnostics.survey import Survey, survey, written_out
from linewise.inference.diagnostics.traits import Traits
from linewise.inference.result import inference_of
from linewise.passes.rows import Rows
from linewise.solver.leverage import FULL_LEVERAGE
from linewise.solver.precise import LARGEST

# In a model with more coefficients than this, the checks refit only some, and hold the others where they are.
MOST_REFITTED = 60
MOST_UNUSED_COLUMNS = 200
_PIECE = 512


class Slopes:
    """The coefficients on which faults are sized: all but the intercept, or the clearest of very many.

    ``places`` index the model's columns. ``space`` (rank, k) has the orthonormal directions that the checks refit,
    and ``map`` (slopes, k) takes a step in them to a change in each slope. ``clarity`` has each column's absolute t,
    up to a common factor.
    """

    def __init__(self, fit: Fit) -> None:
        solution, layout = fit.solution, fit.design.plan.layout
        first = int(fit.has_intercept and solution.rank > 1)
        places = np.flatnonzero(solution.kept)[first:]
        clarity = np.abs(solution.estimates) / np.maximum(np.linalg.norm(solution.root, axis=1), 1e-300)
        self.clarity: Floats = (clarity / (clarity.max() or 1)).round(9)
        self.partial, self.space = solution.rank > MOST_REFITTED, np.eye(solution.rank)
        if self.partial:
            dense = places[layout.places[places] < layout.head]
            places = dense if len(dense) else places
            places = np.sort(places[np.argsort(-self.clarity[places], kind="stable")[: MOST_REFITTED // 2]])
            self.space = np.linalg.qr(np.vstack([np.eye(first, solution.rank), solution.root[places]]).T)[0]
        self.places: Ints = places
        self.estimates: Floats = solution.estimates[places]
        self.map: Floats = solution.root[places] @ self.space


def directed(view: FittedRows, directions: Floats) -> Floats:
    """The rows' unweighted coordinates along ``directions`` (rank, k) in the orthonormal columns; shape (k, rows)."""
    own = view.projected
    return own.rows.block.times(own.predictor.solution.shift, own.predictor.solution.basis @ directions, own.shifted)


def explained(view: FittedRows) -> Floats:
    """The linear predictor; under instruments, the part of it that they give."""
    return view.linear if view.projected is view else directed(view, view.predictor.solution.effects[:, None])[0]


class RowSet:
    """Some fitted rows. ``columns`` (k, rows) are their unweighted coordinates in the refitted directions.

    ``roots`` are the square roots of the working weights, and ``held`` is the part of each row's leverage that
    belongs to the directions which are not refitted. ``absorbed`` is the part that belongs to the groups' effects, and
    ``effects`` has each row's group in each of those.
    """

    def __init__(self, fit: Fit, slopes: Slopes, rows: Rows) -> None:
        self.fit, self.traits, self.slopes = fit, Traits(fit), slopes
        self.chunk, self.y, self.numbers = rows.chunk, rows.block.y, rows.chunk.row_numbers
        self.view = view = self.traits.view(rows)
        self.columns = directed(view, slopes.space)
        self.explained = explained(view)
        self.weights = np.ones(len(self)) if rows.block.weights is None or self.traits.is_survey else rows.block.weights
        self.roots = np.ones(len(self)) if view.weights is None else np.sqrt(view.weights)
        self.residuals = view.scaled / self.roots if self.traits.by_signs else view.residuals
        self.leverage = np.einsum("ij,ij->j", self.columns, self.columns) * self.roots**2
        self.held = view.leverage - self.leverage if slopes.partial else np.zeros(len(self))
        self.effects = [] if fit.absorbed is None else fit.absorbed.codes(rows.chunk)
        self.absorbed = view.effects_leverage if self.effects else np.zeros(len(self))
        if (whole := inference_of(fit).leverage(fit, rows)) is not None:
            self.absorbed = np.maximum(whole - self.leverage - self.held, 0)
        self.leverage += self.held + self.absorbed
        # A row that is fitted exactly whatever its outcome, or with certainty, says nothing about the errors.
        certain = np.abs(view.linear) > 400 if fit.design.certain else False
        self.usable: Ints = np.flatnonzero(~((self.leverage > FULL_LEVERAGE) | certain))

    def __len__(self) -> int:
        return len(self.y)

    @lazy
    def slope_weights(self) -> Floats:
        """Shape (slopes, rows): each slope is the sum of these, times the weighted outcomes."""
        return self.slopes.map @ self.columns

    @lazy
    def is_two_valued(self) -> bool:
        """Whether the outcome has two values only, so that no residual is large by itself."""
        return bool(((self.y == self.y.min()) | (self.y == self.y.max())).all())

    def values(self, node: Node) -> Floats:
        """A numeric variable in these rows; its changes in a differenced fit."""
        design, earlier = self.fit.design, self.view.rows.earlier
        values = design.evaluator(self.chunk).floats(node)
        return values if earlier is None else values - design.evaluator(earlier).floats(node)

    def swept(self, columns: Floats, weights: Floats) -> Floats:
        """Columns (k, rows) less what any absorbed effects explain of them; zeros where that is all."""
        if self.fit.absorbed is None:
            return columns
        rest = self.fit.absorbed.without_effects(self.effects, columns, weights)
        result: Floats = rest * (rest.std(axis=1) > 1e-5 * columns.std(axis=1))[:, None]
        return result

    def model_columns(self, places: Sequence[int], swept: bool = True) -> Floats:
        """Some of the model's columns, less their shifts; shape (columns, rows)."""
        chosen = np.zeros((len(self.fit.coefficient_names), len(places)))
        chosen[places, range(len(places))] = 1
        if self.effects and not swept:
            return self.fit.design.block(self.chunk).times(self.fit.solution.shift, chosen)
        return self.view.rows.block.times(self.fit.solution.shift, chosen, self.view.shifted)

    def coordinates(self, positions: Ints) -> Floats:
        """Some rows in all of the fit's orthonormal columns, weighted; shape (rank, rows)."""
        own = self.view.projected
        result: Floats = own.predictor.solution.coordinates(own.rows.block.take(positions)) * self.roots[positions]
        return result

    def held_products(self, first: Ints, second: Ints) -> Floats:
        """For pairs of rows, the part of their entry in the hat matrix that held directions and effects give."""
        products, own = np.zeros(len(first)), self.columns * self.roots
        for start in range(0, len(first) if self.slopes.partial else 0, _PIECE):
            a, b = first[start : start + _PIECE], second[start : start + _PIECE]
            whole = np.einsum("ij,ij->j", self.coordinates(a), self.coordinates(b))
            products[start : start + _PIECE] = whole - np.einsum("ij,ij->j", own[:, a], own[:, b])
        # Exact in a balanced table: rows of one group share the inverse of its size.
        for codes, sizes in zip(self.effects, self.group_sizes, strict=True):
            products += (codes[first] == codes[second]) / sizes[codes[first]]
        return products - max(0, len(self.effects) - 1) / self.fit.row_count

    @property
    def group_sizes(self) -> list[Ints]:
        """For each absorbed factor, how many of all fitted rows each group has."""
        absorption = self.view.rows.absorption
        return [] if absorption is None else [coding.sizes for coding in absorption.codings]


class Sample(RowSet):
    """The rows that stand for all: every fitted row, or runs of them with the ``extremes`` of the rest apart.

    ``unused`` names the columns outside the model that were read too. ``count`` and ``rank`` are the whole fit's.
    Where weights count people, the table ``is_written_out`` with a row for each.
    """

    def __init__(self, fit: Fit, unused: Sequence[str] | None = None) -> None:
        found, unused = _with_unused(fit, unused)
        traits, is_binary = Traits(fit), not (found.drawn.block.y % 1).any()
        self.is_written_out = traits.counts_people or (traits.has_trials and is_binary and not traits.is_quasi)
        found = written_out(found) if self.is_written_out else found
        super().__init__(fit, Slopes(fit), found.drawn)
        # No model could use a column with an infinite value.
        self.unused = [name for name in unused if _could_be_fitted(self.chunk.columns[name])]
        # A chunk may also hold clock times that served to select the rows, and are no column of the data.
        wanted = found.info.keys() - (set(unused) - set(self.unused))
        read = {name: column for name, column in self.chunk.columns.items() if name in wanted}
        self.chunk = replace(self.chunk, columns=read)
        self.runs, self.totals, self.info = found.runs, found.totals, found.info
        self.count, self.rank = fit.observations if self.is_written_out else fit.row_count, fit.rank
        self.parameters = fit.rank + fit.absorbed_parameters
        self.extremes = None if found.extremes is None else RowSet(fit, self.slopes, found.extremes)
        self.complete = found.extremes is None


def _could_be_fitted(column: Column) -> bool:
    """Whether no value is infinite, or too large for the solver."""
    return isinstance(column, Labels) or not (np.abs(column, dtype=np.float64) > LARGEST).any()


def _with_unused(fit: Fit, names: Sequence[str] | None) -> tuple[Survey, list[str]]:
    """A column that the model does not use may be unreadable, which is no fault of the model."""
    dataset = fit.data("Checking")
    columns = dataset.source.columns
    names = [n for n in (columns if names is None else names) if n not in dataset.scan.info and columns.count(n) == 1]
    names = names[:MOST_UNUSED_COLUMNS]
    if not names:
        return survey(fit), names
    try:
        return survey(replace(fit, dataset=dataset.with_columns(names))), names
    except LinewiseError:
        doubtful = [name for name in names if not _can_read(fit, name, as_labels=False)]
    names = [name for name in names if name not in doubtful or _can_read(fit, name, as_labels=True)]
    return survey(replace(fit, dataset=dataset.with_columns(names, set(doubtful) & set(names)))), names


def _can_read(fit: Fit, name: str, as_labels: bool) -> bool:
    try:
        fit.data().source.scan([name], [name] if as_labels else []).reduce(len, max)
    except LinewiseError:
        return False
    return True
