"""The second and later factors of a mixed model, once the first is eliminated.

Their groups fall into clusters that share no row, as nested groups do. Each cluster has a dense matrix, and clusters of
like size are padded with empty groups and worked as one stack. With V₁ the covariance under the first factor alone:

    G = Z₂'V₁⁻¹Z₂      F = Z₁'V₁⁻¹Z₂      N = (Σ₂⁻¹ + G)⁻¹      E = I - NG
    W₁₁ = Z₁'V₁⁻¹Z₁ - FNF'      W₁₂ = FE      W₂₂ = GE
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import lapack
from scipy.sparse.csgraph import connected_components

from linewise.core.arrays import Floats, Ints
from linewise.core.lazy import lazy
from linewise.estimators.mixed.likelihood import MOST_CROSSED_EFFECTS, TooManyCrossed, paired_traces
from linewise.estimators.mixed.products import Products, block_product, left_product

# A table between the factors is held dense if it is this small, or this full.
_SMALL_CELLS, _FULL_SHARE = 2**15, 0.1
_SLICE_CELLS = 2**22
# The most by which the later factors' roots may differ in scale, for their inverse to keep the digits.
_WELL_CONDITIONED = 30

# A dense array or a sparse one, which have the same operators.
Matrix = Any


@dataclass(frozen=True)
class _Stack:
    """``clusters`` matrices, each with ``levels`` groups of each factor, which has ``widths`` columns."""

    clusters: int
    levels: Sequence[int]
    widths: Sequence[int]

    @lazy
    def starts(self) -> list[int]:
        return [0, *np.cumsum(np.multiply(self.levels, self.widths)).tolist()]

    @property
    def side(self) -> int:
        return self.starts[-1]

    def rows(self, matrices: Floats, factor: int) -> Floats:
        """One factor's rows of a stack, shape (clusters, levels, k, columns)."""
        own = matrices[:, self.starts[factor] : self.starts[factor + 1]]
        return own.reshape(self.clusters, self.levels[factor], self.widths[factor], matrices.shape[2])

    def left(self, blocks: Sequence[Floats], matrices: Floats) -> Floats:
        """R M, where R repeats each factor's block (k, k) along the diagonal."""
        if max(self.widths) == 1:
            scaled: Floats = matrices * np.repeat([block[0, 0] for block in blocks], self.levels)[:, None]
            return scaled
        parts = [block @ self.rows(matrices, f) for f, block in enumerate(blocks)]
        return np.concatenate([part.reshape(self.clusters, -1, matrices.shape[2]) for part in parts], axis=1)

    def between(self, left: Sequence[Floats], matrices: Floats, right: Sequence[Floats]) -> Floats:
        """L M R', for such L and R."""
        return self.left(right, self.left(left, matrices).mT).mT

    def solved(self, roots: Sequence[Floats], inverses: Floats, g: Floats, values: Floats) -> Floats:
        """N times ``values``, refined once. Without that, groups that differ widely would lose twice the digits."""
        transposed, scaled = [root.T for root in roots], np.zeros_like(values)
        for _ in range(2):
            scaled += inverses @ (self.left(transposed, values - g @ self.left(roots, scaled)) - scaled)
        return self.left(roots, scaled)

    def diagonal_sum(self, factor: int, first: Floats, second: Floats) -> Floats:
        """The sum (k, k) of a factor's diagonal blocks of ``first @ second.mT``."""
        sums: Floats = (self.rows(first, factor) @ self.rows(second, factor).mT).sum(axis=(0, 1))
        return sums


class CrossedProducts:
    """Where the later factors' q effects stand, and their products with all columns.

    ``places`` has each factor's positions (k, G) among the q. ``cross`` (G k, q) is Z₁'Z₂, group after group.
    """

    def __init__(self, products: Products) -> None:
        widths, counts = zip(*(own.shape[1:] for own in products.own), strict=True)
        self.first, first_size = products.own[0], widths[0] * counts[0]
        cells = first_size * int(np.dot(widths[1:], counts[1:]))
        filled = sum(values.size for (f, _), (_, values) in products.pairs.items() if f == 0)
        self.is_dense = cells <= max(_SMALL_CELLS, filled / _FULL_SHARE)
        clusters = [np.zeros(count, dtype=int) for count in counts[1:]] if self.is_dense else _clusters(products)
        self.stacks, self.places = _stacked(clusters, widths[1:])
        self.cells = sum(stack.clusters * stack.side**2 for stack in self.stacks)
        if self.cells > MOST_CROSSED_EFFECTS**2:
            raise TooManyCrossed(math.isqrt(self.cells))
        sides = np.concatenate([np.full(stack.clusters * stack.side, stack.side) for stack in self.stacks])
        self.size = len(sides)
        self._row_starts = np.append(0, np.cumsum(sides))
        self._within = np.concatenate([np.tile(np.arange(stack.side), stack.clusters) for stack in self.stacks])
        self.against = self.gathered(products.against[1:])
        places = [np.arange(first_size).reshape(counts[0], -1).T, *self.places]
        entries, gram = [], np.zeros(self.cells)
        for own, at in zip(products.own[1:], self.places, strict=True):
            gram[self.position(at[:, None], at)] = own
        for (f, g), (groups, values) in products.pairs.items():
            rows, columns = np.broadcast_arrays(places[f][:, None, groups[0]], places[g][:, groups[1]])
            if f == 0:
                entries.append((values.ravel(), rows.ravel(), columns.ravel()))
                continue
            gram[self.position(rows, columns)] = gram[self.position(columns, rows)] = values
        self.gram = self._as_stacks(gram)
        values, rows, columns = map(np.concatenate, zip(*entries, strict=True))
        cross = sparse.csr_array((values, (rows, columns)), shape=(first_size, self.size))
        self.cross: Matrix = cross.toarray() if self.is_dense else cross

    def remainder(self, conditional: Floats, effects: Floats, roots: Sequence[Floats]) -> "Remainder":
        """These factors under their ``roots``, given the first one's ``conditional`` covariances and ``effects``."""
        return Remainder(self, conditional, effects, roots)

    def position(self, rows: Ints, columns: Ints) -> Ints:
        """Where these entries stand when all stacks are laid end to end."""
        positions: Ints = self._row_starts[rows] + self._within[columns]
        return positions

    def gathered(self, by_factor: Sequence[Floats]) -> Floats:
        """Each factor's values (k, c, G) as one array (q, c)."""
        whole = np.zeros((self.size, by_factor[0].shape[1]))
        for places, values in zip(self.places, by_factor, strict=True):
            whole[places] = values.mT
        return whole

    def times(self, stacks: Sequence[Floats], values: Floats) -> Floats:
        """The matrix that these stacks make, times ``values`` (q, c)."""
        return _joined([m @ part for m, part in zip(stacks, self.split(values), strict=True)])

    def split(self, values: Floats) -> list[Floats]:
        """Values (q, c) for each stack, as (clusters, side, c)."""
        parts, start = [], 0
        for stack in self.stacks:
            stop = start + stack.clusters * stack.side
            parts.append(values[start:stop].reshape(stack.clusters, stack.side, -1))
            start = stop
        return parts

    def whole(self, stacks: Sequence[Floats]) -> Matrix:
        """The matrix (q, q) that these stacks make."""
        if self.cells == self.size**2:
            return stacks[0][0]
        values = np.concatenate([stack.ravel() for stack in stacks])
        firsts = np.arange(self.size) - self._within - self._row_starts[:-1]
        columns = np.arange(self.cells) + np.repeat(firsts, np.diff(self._row_starts))
        return sparse.csr_array((values, columns, self._row_starts), shape=(self.size, self.size))

    def by_blocks(self, blocks: Floats, table: Matrix) -> Matrix:
        """A block (k, k, G) for each of the first factor's groups, times that group's rows of a table (G k, q)."""
        blocks, groups = blocks.transpose(2, 0, 1), np.arange(blocks.shape[2] + 1)
        if self.is_dense:
            return (blocks @ table.reshape(len(blocks), -1, self.size)).reshape(table.shape)
        return sparse.bsr_array((blocks, groups[:-1], groups)).tocsr() @ table

    def stacked_product(self, first: Matrix, second: Matrix) -> list[Floats]:
        """``first.T @ second`` as stacks, for two tables like ``cross`` whose product is symmetric."""
        if self.is_dense:
            return [(first.T @ second)[None]]
        whole = first.T.tocsr() @ second
        if self.cells == self.size**2:
            return [whole.toarray()[None]]
        flat = np.zeros(self.cells)
        flat[np.repeat(self._row_starts[:-1], np.diff(whole.indptr)) + self._within[whole.indices]] = whole.data
        return self._as_stacks(flat)

    def _as_stacks(self, flat: Floats) -> list[Floats]:
        ends = np.cumsum([stack.clusters * stack.side**2 for stack in self.stacks])
        parts = zip(self.stacks, np.split(flat, ends[:-1]), strict=True)
        return [part.reshape(stack.clusters, stack.side, stack.side) for stack, part in parts]


class Remainder:
    """What the later factors add to an evaluation of the likelihood. It completes ``ProfiledLikelihood``."""

    def __init__(
        self, crossing: CrossedProducts, conditional: Floats, effects: Floats, roots: Sequence[Floats]
    ) -> None:
        self.crossing, self._conditional, cross = crossing, conditional, crossing.cross
        # Row by row, how the first factor's effects fall as the later ones rise.
        self.spill = crossing.by_blocks(conditional, cross)
        self.g = crossing.stacked_product(cross, self.spill)
        self._roots, self._inverses, self.log_determinant = roots, list[Floats](), 0.0
        transposed = [root.T for root in roots]
        for stack, gram, g in zip(crossing.stacks, crossing.gram, self.g, strict=True):
            np.subtract(gram, g, out=g)
            inverses, log_determinant = _inverted_with_identity(stack.between(transposed, g, transposed))
            self._inverses.append(inverses)
            self.log_determinant += log_determinant
        self._against = crossing.against - cross.T @ _tall(effects)
        parts = zip(crossing.stacks, self._inverses, self.g, crossing.split(self._against), strict=True)
        self._effects = _joined([stack.solved(roots, *arrays) for stack, *arrays in parts])
        self.explained = self._against.T @ self._effects

    @lazy
    def n(self) -> list[Floats]:
        """N, stack by stack."""
        parts = zip(self.crossing.stacks, self._inverses, strict=True)
        return [stack.between(self._roots, inverses, self._roots) for stack, inverses in parts]

    @lazy
    def covariance(self) -> Matrix:
        """N as one matrix: the conditional covariance of the later factors' effects."""
        return self.crossing.whole(self.n)

    @lazy
    def _f(self) -> Matrix:
        first = self.crossing.first
        kept = np.eye(len(first))[:, :, None] - block_product(first, self._conditional)
        return self.crossing.by_blocks(kept, self.crossing.cross)

    @lazy
    def _e_transposed(self) -> list[Floats]:
        """I - GN cancels where Σ is large, and Λ⁻ᵀ(I + Λ'GΛ)⁻¹Λ' fails where it is singular, so they are blended."""
        sizes = np.concatenate([np.linalg.svd(root, compute_uv=False) for root in self._roots])
        if sizes.min() * _WELL_CONDITIONED > sizes.max():
            # The second alone then serves, and spares a product of whole matrices.
            backs = [np.linalg.inv(root.T).astype(np.float64) for root in self._roots]
            parts = zip(self.crossing.stacks, self._inverses, strict=True)
            return [stack.between(backs, inverses, self._roots) for stack, inverses in parts]
        small = [np.linalg.inv(np.eye(len(root)) + root @ root.T).astype(np.float64) for root in self._roots]
        large = [share @ root for share, root in zip(small, self._roots, strict=True)]
        blends = []
        for stack, inverses, g, n in zip(self.crossing.stacks, self._inverses, self.g, self.n, strict=True):
            blends.append(stack.left(small, np.eye(stack.side) - g @ n))
            blends[-1] += stack.between(large, inverses, self._roots)
        return blends

    @lazy
    def _shared(self) -> Floats:
        return self.diagonal_blocks(self._f)

    def diagonal_blocks(self, table: Matrix) -> Floats:
        """The diagonal blocks (k, k, G) of T N T', for a table T like ``cross``."""
        width, _, count = self.crossing.first.shape
        blocks = np.empty((width, width, count))
        step = max(1, _SLICE_CELLS // (width * self.crossing.stacks[-1].side))
        for start in range(0, count, step):
            part = table[start * width : (start + step) * width]
            rows = [part[a::width] for a in range(width)]
            for a, row in enumerate(rows):
                spread = row @ self.covariance
                for b in range(a + 1):
                    blocks[a, b, start : start + step] = blocks[b, a, start : start + step] = (rows[b] * spread).sum(1)
        return blocks

    def conditional_blocks(self) -> list[Floats]:
        """For each factor, the conditional covariance (k, k, G) of each group's effects, over σ²."""
        flat = np.concatenate([n.ravel() for n in self.n])
        later = [flat[self.crossing.position(places[:, None], places)] for places in self.crossing.places]
        return [self._conditional + self.diagonal_blocks(self.spill), *later]

    def variances(self, in_rows: Sequence[tuple[Floats, Ints]]) -> Floats:
        """What these factors add to the conditional variance of rows with such columns (k, rows) and groups."""
        (columns, codes), *later = in_rows
        first = _table(columns, codes * len(columns) + np.arange(len(columns))[:, None], self.spill.shape[0])
        places = np.concatenate([at[:, codes] for at, (_, codes) in zip(self.crossing.places, later, strict=True)])
        own = _table(np.concatenate([columns for columns, _ in later]), places, self.crossing.size)
        step, variances = max(1, _SLICE_CELLS // self.crossing.stacks[-1].side), []
        for start in range(0, len(codes), step):
            part = own[start : start + step] - first[start : start + step] @ self.spill
            variances.append((part * (part @ self.covariance)).sum(1))
        return np.concatenate(variances)

    def loadings(self, first: Floats) -> list[Floats]:
        """Z'V⁻¹[X y] for each factor, from Z₁'V₁⁻¹[X y]."""
        later = self._against - self.crossing.times(self.g, self._effects)
        first = first - (self._f @ self._effects).reshape(-1, *first.shape[:2]).transpose(1, 2, 0)
        return [first, *(later[places].mT for places in self.crossing.places)]

    def precisions(self, first: Floats) -> list[Floats]:
        """Each factor's summed diagonal blocks of W, from those of Z₁'V₁⁻¹Z₁."""
        return [first - self._shared.sum(axis=2), *self._diagonal_sums(self._e_transposed, self.g)]

    def quadratic(self, units: Sequence[Floats], loadings: Sequence[Floats], first: Floats) -> Floats:
        """u'BⱼWBₖu summed over the columns u, from that among the first factor's parameters under V₁."""
        crossing, nothing = self.crossing, [np.zeros_like(loading) for loading in loadings[1:]]
        later = [
            crossing.gathered([*nothing[:f], left_product(unit, loadings[f + 1]), *nothing[f + 1 :]])
            for f in range(len(nothing))
            for unit in units[f + 1]
        ]
        images = [self._f.T @ _tall(left_product(unit, loadings[0])) for unit in units[0]]
        images += [crossing.times(self.g, vectors) for vectors in later]
        flat = np.reshape(images, (len(images), -1))
        solved = np.reshape([crossing.times(self.n, image) for image in images], flat.shape)
        quadratic: Floats = _bordered(first, np.reshape(later, (len(later), -1)) @ flat.T) - solved @ flat.T
        return quadratic

    def paired_traces(self, units: Sequence[Floats], within: Floats) -> Floats:
        """The traces of WBⱼWBₖ, given the blocks of Z₁'V₁⁻¹Z₁."""
        crossing, e = self.crossing, self._e_transposed
        weighted, sides = [], []
        for unit in units[0]:
            h = crossing.stacked_product(
                self._f, crossing.by_blocks(np.broadcast_to(unit[:, :, None], within.shape), self._f)
            )
            weighted.append([n @ matrices for n, matrices in zip(self.n, h, strict=True)])
            sums = self._diagonal_sums([a @ b for a, b in zip(e, h, strict=True)], e)
            sides.append(np.concatenate([(b * s).sum(axis=(1, 2)) for b, s in zip(units[1:], sums, strict=True)]))
        first = paired_traces(units[0], within, within - 2 * self._shared)
        for stack in zip(*weighted, strict=True):
            first += np.reshape(stack, (len(stack), -1)) @ np.reshape([m.mT for m in stack], (len(stack), -1)).T
        later = sum(self._later_traces(units[1:]))
        return _bordered(first, np.column_stack([*sides, later]))

    def _later_traces(self, units: Sequence[Floats]) -> Iterator[Floats]:
        for stack, e, g in zip(self.crossing.stacks, self._e_transposed, self.g, strict=True):
            w, factors = e @ g, range(len(units))
            traces: list[list[Floats]] = [[] for _ in factors]
            for f, other in product(factors, factors):
                block = stack.rows(w, f)[..., stack.starts[other] : stack.starts[other + 1]]
                block = block.reshape(*block.shape[:3], stack.levels[other], stack.widths[other])
                sums = np.tensordot(block, block, ([0, 1, 3], [0, 1, 3]))
                traces[f].append(np.tensordot(np.tensordot(units[f], sums, ([1, 2], [0, 2])), units[other].T, 2))
            yield np.block(traces)

    def _diagonal_sums(self, first: Sequence[Floats], second: Sequence[Floats]) -> list[Floats]:
        parts = list(zip(self.crossing.stacks, first, second, strict=True))
        factors = range(len(self.crossing.places))
        return [np.sum([stack.diagonal_sum(f, a, b) for stack, a, b in parts], axis=0) for f in factors]


def _joined(parts: Sequence[Floats]) -> Floats:
    """The inverse of ``CrossedProducts.split``."""
    return np.concatenate([part.reshape(-1, part.shape[2]) for part in parts])


def _tall(values: Floats) -> Floats:
    """The first factor's values (k, c, G) in the order of the rows of ``cross``, shape (G k, c)."""
    return values.transpose(2, 0, 1).reshape(-1, values.shape[1])


def _table(values: Floats, places: Ints, width: int) -> Matrix:
    """A sparse table with a row for each column of ``values`` (k, rows), which stand at their ``places``."""
    starts = np.arange(values.shape[1] + 1) * len(values)
    return sparse.csr_array((values.T.ravel(), places.T.ravel(), starts), shape=(values.shape[1], width))


def _bordered(corner: Floats, bottom: Floats) -> Floats:
    """The symmetric matrix with this top left corner and these last rows."""
    return np.vstack([np.hstack([corner, bottom[:, : len(corner)].T]), bottom])


def _inverted_with_identity(matrices: Floats) -> tuple[Floats, float]:
    """The inverse of I + M for each of a stack, which is overwritten, and the sum of their log determinants."""
    side = np.arange(matrices.shape[1])
    matrices[:, side, side] += 1
    if len(matrices) > 1:
        roots = np.linalg.cholesky(matrices)
        return np.asarray(np.linalg.inv(matrices), dtype=np.float64), 2 * float(np.log(roots[:, side, side]).sum())
    # LAPACK's own inverse from the factor takes a third of the time.
    root, failure = lapack.dpotrf(matrices[0].T, overwrite_a=True)
    if failure:
        raise np.linalg.LinAlgError
    log_determinant = 2 * float(np.log(root.diagonal()).sum())
    half = lapack.dpotri(root, overwrite_c=True)[0]
    half[side, side] /= 2
    return np.add(half.T, half, order="C")[None], log_determinant


def _clusters(products: Products) -> list[Ints]:
    """For each later factor, the connected set of groups that each of its groups belongs to, numbered from 0."""
    starts = np.cumsum([0, *(own.shape[2] for own in products.own)])
    edges = np.hstack([groups + starts[[f, g], None] for (f, g), (groups, _) in products.pairs.items()])
    graph = sparse.coo_array((np.ones(edges.shape[1]), edges), shape=(starts[-1], starts[-1]))
    labels = connected_components(graph, directed=False)[1][starts[1] :]
    return np.split(np.unique(labels, return_inverse=True)[1], starts[2:-1] - starts[1])


def _stacked(clusters: Sequence[Ints], widths: Sequence[int]) -> tuple[list[_Stack], list[Ints]]:
    """The stacks, from the smallest matrices to the largest, and the positions (k, G) of each factor's effects."""
    total = 1 + max(int(labels.max()) for labels in clusters)
    levels = np.array([np.bincount(labels, minlength=total) for labels in clusters])
    classes = np.ceil(3 * np.log2(np.dot(widths, levels)))
    stacks, starts, end = [], np.empty_like(levels), 0
    for members in (np.flatnonzero(classes == value) for value in np.unique(classes)):
        stack = _Stack(len(members), levels[:, members].max(axis=1).tolist(), widths)
        starts[:, members] = end + np.add.outer(stack.starts[:-1], stack.side * np.arange(len(members)))
        stacks.append(stack)
        end += stack.clusters * stack.side
    places = []
    for labels, width, counts, firsts in zip(clusters, widths, levels, starts, strict=True):
        ranks = np.empty_like(labels)
        earlier = np.repeat(np.cumsum(counts) - counts, counts)
        ranks[np.argsort(labels, kind="stable")] = np.arange(len(labels)) - earlier
        places.append(firsts[labels] + width * ranks + np.arange(width)[:, None])
    return stacks, places
