"""Whether one model is a special case of another, judged by their columns and not by their formulas."""

from dataclasses import replace
from functools import partial
from operator import add
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.errors import DataError, OptionError
from linewise.design.design import uncertain
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.formula.resolving import stored_columns
from linewise.formula.syntax import columns_in
from linewise.passes.rows import Reader, Rows

# Why two models have no test.
NOT_NESTED = "that needs one outcome, one kind of fit, and one model to be a smaller case of the other"
_OTHER_VALUES = "the larger model's table does not give the smaller one's columns with the same values"
# The share of a column's squared length that rounding may leave outside a span.
_ROUNDING = 1e-10


class Restriction(NamedTuple):
    """Orthonormal ``directions`` (q, r) in which a smaller model holds a larger one's effects at ``values``."""

    directions: Floats
    values: Floats


def restriction(small: Fit, large: Fit) -> Restriction | str:
    """What makes the larger model the smaller; or why nothing does.

    The smaller one's columns and effects, and the difference of the offsets, must lie in the span of the larger one's.
    """
    found = _restriction(small, large, [])
    if found is _OTHER_VALUES and (renamed := _paired_groups(small, large)):
        return _restriction(small, large, renamed)
    return found


def _restriction(small: Fit, large: Fit, renamed: list[tuple[int, Ints]]) -> Restriction | str:
    inner, dataset = small.design.formula, large.data("A comparison")
    # Effects that the larger model does not absorb must be among its columns, and so are written out as columns too.
    written = tuple(small.absorbed.counts) if small.absorbed and large.has_one_level else ()
    if inner.outcome != large.design.formula.outcome or max(written, default=0) > large.rank:
        return NOT_NESTED
    if written and not large.has_independent_rows:
        return NOT_NESTED
    needed = [*columns_in(*inner.predicting_variables, *inner.offsets), *inner.group_columns]
    if not set(stored_columns(needed, dataset.source.columns)) <= set(dataset.source.columns):
        return _OTHER_VALUES
    smaller = _Smaller(replace(small, dataset=None), small.data().reader, written, renamed)
    try:
        large = replace(large, dataset=dataset.with_columns(needed, small.data().labels))
        sums = large.reduce(partial(_sums, smaller), lambda a, b: _Sums(*map(add, a, b)))
    except (DataError, OptionError):
        return _OTHER_VALUES
    own_squares = small.reduce(lambda view: float(view.scaled @ view.scaled), add)
    if not (np.isclose(sums.residual, own_squares, rtol=1e-6, atol=0) or small.exact):
        return _OTHER_VALUES
    shared = sums.shared if large.has_exogenous_predictors else np.linalg.solve(sums.gram, sums.shared).astype(float)
    lengths = np.where(sums.squares == 0, 1, sums.squares)
    outside = (sums.squares - np.einsum("ij,ij->j", shared, sums.shared)) / lengths
    has_effects = bool(written) or set(inner.absorbed) <= set(large.design.formula.absorbed)
    is_spanned = abs(outside.mean()) <= _ROUNDING and has_effects
    if not (is_spanned or _effects_span_the_rest(smaller, large, shared, lengths)):
        return NOT_NESTED
    axes, sizes, _ = np.linalg.svd(shared[:, :-1] / np.sqrt(lengths[:-1]) if written else shared[:, :-1])
    # Absorbed effects may take up some of the smaller model's columns.
    absorbs = written or not large.has_one_level
    held = np.count_nonzero(sizes**2 > _ROUNDING * sizes[0] ** 2) if absorbs else small.solution.rank
    directions = axes[:, held:].T
    if inner.intercept and large.has_intercept:
        # What is added has no part of the intercept; a large mean must not leak in by rounding.
        directions[:, 0] = 0
    return Restriction(directions, directions @ shared[:, -1])


def adds_certain_rows(small: Fit, large: Fit) -> bool:
    """Whether the larger of two nested models has a level with no events, or only events, that the smaller lacks."""
    if not (large.design.certain and small.design.certain):
        return bool(large.design.certain)
    inner, outer = (fit.data().reduce(lambda rows: int(uncertain(rows.unswept).sum()), add) for fit in (small, large))
    return bool(outer < inner)


def _paired_groups(small: Fit, large: Fit) -> list[tuple[int, Ints]]:
    """The groups of the factors that both models absorb, paired by row and not by label; nothing if they differ."""
    inner, outer = small.design.formula.absorbed, large.design.formula.absorbed
    if not inner or not set(inner) <= set(outer) or small.row_count != large.row_count:
        return []
    own, other = (np.hstack(list(fit.map(_group_codes))) for fit in (small, large))
    pairs = []
    for codes, place in zip(own, map(outer.index, inner), strict=True):
        table = np.zeros(other[place].max() + 1, dtype=np.intp)
        table[other[place]] = codes
        if not np.array_equal(table[other[place]], codes):
            return []
        pairs.append((place, table))
    return pairs


def _group_codes(view: FittedRows) -> Ints:
    assert view.rows.absorption is not None
    return np.array(view.rows.absorption.codes(view.rows.chunk))


class _Smaller(NamedTuple):
    """The smaller model, as it travels with a pass over the larger one's rows.

    Attributes
    ----------
    written : the number of groups of each factor, where its effects are to count as columns
    renamed : for each factor, its place among the larger model's, and its own code for each of that one's
    """

    fit: Fit
    reader: Reader
    written: tuple[int, ...]
    renamed: list[tuple[int, Ints]]

    def rows(self, view: FittedRows) -> Rows:
        """The same rows under its own design and effects."""
        chunk, absorption = view.rows.chunk, self.reader.absorption
        if absorption is not None and self.renamed:
            codes = _group_codes(view)
            chunk = absorption.with_codes(chunk, [table[codes[place]] for place, table in self.renamed])
        elif absorption is not None:
            chunk = replace(absorption, narrows=False).coded(chunk)
        return self.reader.rows(chunk, view.rows.earlier)

    def columns(self, rows: Rows, view: FittedRows) -> Floats:
        """Its orthonormal columns, any written effects, and last its offset less the larger model's; unweighted."""
        own, other = (0.0 if r.unswept.offset is None else r.unswept.offset for r in (rows, view.rows))
        codes = rows.absorption.codes(rows.chunk) if rows.absorption and self.written else []
        groups = [np.arange(count)[:, None] == code for count, code in zip(self.written, codes, strict=True)]
        # A row whose outcome is certain has no weight, and its huge offset would drown the others in rounding.
        gaps = np.where(uncertain(view.rows.unswept), own - other, 0.0)
        return np.vstack([self.fit.solution.coordinates(rows.block), *groups, gaps])


class _Sums(NamedTuple):
    """Weighted products of the larger model's columns with themselves, if needed, and with the smaller one's.

    ``squares`` are the lengths of the smaller one's columns, and ``residual`` is its sum of squares in these rows.
    """

    gram: Floats | float
    shared: Floats
    squares: Floats
    residual: float


def _sums(smaller: _Smaller, view: FittedRows) -> _Sums:
    with np.errstate(all="ignore"):
        rows, roots = smaller.rows(view), 1.0 if view.weights is None else np.sqrt(view.weights)
        columns, residuals = smaller.columns(rows, view) * roots, FittedRows(smaller.fit.predictor, rows).scaled
        # Under instruments it is only the projections of the columns that are orthonormal.
        outer = view.q if view.projected is view else view.predictor.solution.coordinates(view.rows.block) * roots
        gram = 0.0 if view.projected is view else outer @ outer.T
        return _Sums(gram, outer @ columns.T, np.square(columns).sum(axis=1), float(residuals @ residuals))


def _effects_span_the_rest(smaller: _Smaller, large: Fit, shared: Floats, squares: Floats) -> bool:
    """Whether the larger model's absorbed effects fit what its columns leave of the smaller model.

    One random mixture of the smaller model's columns and effects stands for them all.
    """
    if (absorbed := large.absorbed) is None:
        return False
    generator = np.random.default_rng(0)
    mixture = generator.uniform(1, 2, len(squares)) * np.sqrt(large.row_count / squares)
    counts = smaller.fit.absorbed.counts if smaller.fit.absorbed else ()
    effects = [generator.normal(size=count) for count in counts]
    pieces = large.map(partial(_remainder, smaller, mixture, shared @ mixture, effects))
    rest, weights, *codes = map(np.concatenate, zip(*pieces, strict=True))
    left = absorbed.without_effects(codes, rest[None], weights)[0]
    return bool(np.square(left) @ weights <= _ROUNDING * (np.square(mixture) @ squares + len(effects) * weights.sum()))


def _remainder(
    smaller: _Smaller, mixture: Floats, fitted: Floats, effects: list[Floats], view: FittedRows
) -> list[Floats | Ints]:
    """What the larger model's columns leave of the mixture, the rows' weights, and their codes in its factors."""
    rows = smaller.rows(view)
    rest = mixture @ smaller.columns(rows, view) - fitted @ view.predictor.solution.coordinates(view.rows.block)
    for table, codes in zip(effects, rows.absorption.codes(rows.chunk) if rows.absorption else (), strict=True):
        rest += table[codes]
    assert view.rows.absorption is not None
    weights = np.ones(len(rest)) if view.weights is None else view.weights
    return [rest, weights, *view.rows.absorption.codes(view.rows.chunk)]
