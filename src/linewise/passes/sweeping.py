"""One pass that regresses every column of a problem on the absorbed factors. The solver never sees a row."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from linewise.core.arrays import Array, Floats, Ints
from linewise.core.errors import DataError
from linewise.core.lazy import lazy
from linewise.core.words import listed
from linewise.passes.absorption import TARGET, Absorption
from linewise.passes.dataset import Dataset
from linewise.passes.normal_equations import Problem, fast_pass, first_pass
from linewise.passes.rows import Rows
from linewise.solver.binned import BinSums, PairSums
from linewise.solver.block import Block
from linewise.solver.double_double import rounded
from linewise.solver.group_system import MOST_DIRECT, GroupSystem, WeaklyLinked
from linewise.solver.moments import Moments

# The table between the factors is dense if it has at most this many cells for each entry that the rows make.
_MOST_SPARSITY = 3


class NotFinite(DataError):
    """The sums of a problem are not finite."""


@dataclass(frozen=True)
class Factors:
    """The absorbed factors as a ``GroupSystem`` takes them: the one with most groups is major, and the others minor."""

    sizes: tuple[Ints, ...]

    @lazy
    def major(self) -> int:
        """The index of the major factor."""
        return int(np.argmax([len(sizes) for sizes in self.sizes]))

    @lazy
    def minor(self) -> dict[int, slice]:
        """The place of each minor factor's groups among all the minor ones."""
        spans, start = {}, 0
        for factor, sizes in enumerate(self.sizes):
            if factor != self.major:
                spans[factor], start = slice(start, start + len(sizes)), start + len(sizes)
        return spans

    @lazy
    def shape(self) -> tuple[int, int]:
        """How many major and how many minor groups there are."""
        return len(self.sizes[self.major]), sum(len(self.sizes[factor]) for factor in self.minor)

    @lazy
    def is_dense(self) -> bool:
        """Whether most major groups meet most minor ones, as units meet periods."""
        entries = int(self.sizes[0].sum()) * len(self.minor)
        return self.shape[1] <= MOST_DIRECT and math.prod(self.shape) <= _MOST_SPARSITY * entries + 2**16

    @lazy
    def most_rows(self) -> int:
        """The rows of the largest major group."""
        return int(self.sizes[self.major].max())

    def split(self, codes: Sequence[Ints]) -> tuple[Ints, list[Ints]]:
        """The rows' major codes, and their places among the minor groups."""
        return codes[self.major], [codes[f] + span.start if span.start else codes[f] for f, span in self.minor.items()]

    def stacked(self, values: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Each factor's values by group, as the major factor's and all the minor ones'."""
        major = values[self.major]
        return major, np.concatenate([major[:0], *(values[factor] for factor in self.minor)])

    def unstacked(self, major: Floats, minor: Floats) -> list[Floats]:
        """The reverse of :meth:`stacked`."""
        return [minor[self.minor[factor]] if factor in self.minor else major for factor in range(len(self.sizes))]


@dataclass(frozen=True)
class SweptSums:
    """What one pass found.

    Attributes
    ----------
    correction : takes the effects out of the problem's blocks
    weights : each factor's weight in each of its groups
    before, after : the problem's moments with and without the effects, about the means
    explained : their difference, without cancellation; shape (k + 1, k + 1)
    extra : what the problem itself summed up
    """

    correction: Absorption
    factors: Factors
    system: GroupSystem
    weights: list[Floats]
    before: Moments
    after: Moments
    explained: Floats
    extra: Any

    @property
    def cancellation(self) -> Floats:
        """For each head column after the one, how many times its sum of squares exceeds what is left of it."""
        before, after = squares_of(self.before), squares_of(self.after)
        return np.asarray((before + 1e-300) / (np.maximum(after, 1e-16 * before) + 1e-300))


def squares_of(moments: Moments) -> Floats:
    """The sums of squares of the head columns after the one."""
    return moments.packed[:: moments.layout.head + 1][1:]


def stored_names(dataset: Dataset) -> tuple[str, ...]:
    """The names of the head columns after the one."""
    plan = dataset.reader.design.plan
    return (*(plan.names[column] for column in np.argsort(plan.layout.places)[1:]), TARGET)


def sweep(
    dataset: Dataset, problem: Problem, shift: Floats, same_weights: SweptSums | None = None
) -> tuple[SweptSums, Dataset]:
    """Regress the columns on the factors. A plain problem also measures the rounding of the dataset's columns.

    ``shift`` is near the mean of each head column. An earlier sweep with the ``same_weights`` spares the tables.
    """
    absorption = dataset.reader.absorption
    assert absorption is not None
    factors = Factors(tuple(coding.sizes for coding in absorption.codings))
    summed = partial(_piece_sums, problem.restate, factors, shift[1:], same_weights is None)
    problem = Problem(summed, partial(_merged, problem.merge), problem.plain)
    if problem.plain:
        sums, _, measured = first_pass(dataset, problem)
        dataset = dataset.with_design(measured.reader.design)
    else:
        sums = fast_pass(dataset, problem)
    found: _Sums = sums.extra
    if not sums.moments.finite:
        raise NotFinite("Some values are so large that their squares cannot be computed. Give them in other units.")
    before = sums.moments.about(sums.moments.means)
    width = len(shift) - 1
    totals, weights = _totals(factors, found, width)
    system = _system(factors, weights, found) if same_weights is None else same_weights.system
    step = before.shift[1:] - shift[1:]
    centred = [total - own[:, None] * step for total, own in zip(totals, weights, strict=True)]
    try:
        major, minor, explained = system.solve(*factors.stacked(centred), squares_of(before))
    except WeaklyLinked:
        raise DataError(
            f"The effects of {listed('^'.join(coding.columns) for coding in absorption.codings)} did not converge: "
            "their groups are linked by too few rows, in long chains. Absorb fewer factors, or coarser ones."
        ) from None
    products = before.packed.reshape(width + 1, -1).copy()
    products[1:, 1:] -= (explained + explained.T) / 2
    effects = tuple(np.ascontiguousarray(table.T) for table in factors.unstacked(major, minor))
    correction = Absorption(absorption.codings, absorption.narrows, stored_names(dataset), effects)
    after = replace(before, packed=products.ravel())
    return SweptSums(correction, factors, system, weights, before, after, explained, found.extra), dataset


def without_effects(codes: Sequence[Ints], columns: Floats, weights: Floats | None) -> Floats:
    """Columns (k, rows) that are in memory, less what the rows' groups explain of them, their means included."""
    codes = [np.unique(own, return_inverse=True)[1] for own in codes]
    factors, centred = Factors(tuple(map(np.bincount, codes))), columns - columns.mean(axis=1, keepdims=True)
    sums = _group_sums(factors, codes, list(centred), np.zeros(len(centred)), weights, tables=True)
    totals, group_weights = _totals(factors, sums, len(centred))
    squares = np.square(centred) @ (np.ones(len(codes[0])) if weights is None else weights)
    major, minor, _ = _system(factors, group_weights, sums).solve(*factors.stacked(totals), squares)
    for effects, own in zip(factors.unstacked(major, minor), codes, strict=True):
        centred -= effects[own].T
    return np.asarray(centred)


class _Sums(NamedTuple):
    """Per factor, the sums by group of the weighted columns and any weights; the tables C and Z of the system."""

    columns: list[BinSums]
    shared: list[Any]
    minor: list[PairSums]
    extra: Any = None


def _piece_sums(
    restate: Callable[[Rows], tuple[Block, Any]], factors: Factors, shift: Floats, tables: bool, rows: Rows
) -> tuple[Block, _Sums]:
    block, extra = restate(rows)
    assert rows.absorption is not None
    columns = [rounded(column) for column in (*block.dense, block.target)]
    with np.errstate(all="ignore"):
        sums = _group_sums(factors, rows.absorption.codes(rows.chunk), columns, shift, block.weights, tables)
    return block, sums._replace(extra=extra)


def _group_sums(
    factors: Factors,
    codes: Sequence[Ints],
    columns: Sequence[Array],
    shift: Floats,
    weights: Floats | None,
    tables: bool,
) -> _Sums:
    values = np.empty((len(codes[0]), len(shift) + (weights is not None)))
    for place, (column, amount) in enumerate(zip(columns, shift, strict=True)):
        if weights is None:
            np.subtract(column, amount, out=values[:, place])
        else:
            np.multiply(column - amount, weights, out=values[:, place])
    if weights is not None:
        values[:, -1] = weights
    sums = [BinSums.of(len(sizes), own, values) for sizes, own in zip(factors.sizes, codes, strict=True)]
    major, minor = factors.split(codes)
    if not (tables and minor):
        return _Sums(sums, [], [])
    (count, width), shared = factors.shape, list[Any]()
    for own in minor:
        if factors.is_dense:
            shared.append(BinSums.of_weights(count * width, major * width + own, weights, factors.most_rows))
        else:
            shared.append(PairSums.of(factors.shape, major, own, weights))
    among = [PairSums.of((width, width), first, second, weights) for first, second in combinations(minor, 2)]
    return _Sums(sums, _joined(shared), _joined(among))


def _totals(factors: Factors, sums: _Sums, width: int) -> tuple[list[Floats], list[Floats]]:
    """Each factor's sums of the ``width`` columns by group, and its groups' weights."""
    totals = [part.total() for part in sums.columns]
    if totals[0].shape[1] == width:
        return totals, [sizes.astype(np.float64) for sizes in factors.sizes]
    return [total[:, :width] for total in totals], [total[:, width].copy() for total in totals]


def _joined(parts: list[Any]) -> list[Any]:
    """Parts of one table as one, if there are any."""
    return [reduce(lambda first, second: first.merged(second), parts)] if parts else []


def _merged(merge: Callable[[Any, Any], Any], first: _Sums, second: _Sums) -> _Sums:
    return _Sums(
        list(map(BinSums.merged, first.columns, second.columns)),
        _joined(first.shared + second.shared),
        _joined(first.minor + second.minor),
        merge(first.extra, second.extra),
    )


def _system(factors: Factors, weights: list[Floats], sums: _Sums) -> GroupSystem:
    major, minor = factors.stacked(weights)
    shared = sums.shared[0].total().reshape(factors.shape) if sums.shared else np.zeros(factors.shape)
    among = sparse.csr_array((minor, np.arange(len(minor)), np.arange(len(minor) + 1)), (len(minor),) * 2)
    for part in (part.total() for part in sums.minor):
        among = among + part + part.T
    counts = tuple(span.stop - span.start for span in factors.minor.values())
    return GroupSystem(major, shared, among, counts)
