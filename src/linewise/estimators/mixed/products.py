"""The cross-products of [Z X y], which are all that a mixed model's likelihood needs of the rows.

Arrays over a factor's G groups have the groups on their last axis, so that small matrices are worked for all at once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.passes.group_sums import GroupSums


@dataclass(frozen=True)
class Products:
    """Weighted cross-products of each factor's k random columns, and of c others: the fixed ones, then the outcome.

    Attributes
    ----------
    fixed : (c, c) among the others
    own, against : for each factor, (k, k, G) among its columns in each group, and (k, c, G) with the others
    pairs : for two factors, the pairs of groups (2, m) that share rows, and their products (k, k', m)
    """

    count: int
    fixed: Floats
    own: Sequence[Floats]
    against: Sequence[Floats]
    pairs: Mapping[tuple[int, int], tuple[Ints, Floats]]

    def transformed(self, maps: Sequence[Floats]) -> "Products":
        """The products of each factor's columns times its matrix (k, k)."""
        return Products(
            self.count,
            self.fixed,
            [between(matrix.T, own, matrix) for matrix, own in zip(maps, self.own, strict=True)],
            [left_product(matrix.T, against) for matrix, against in zip(maps, self.against, strict=True)],
            {(a, b): (groups, between(maps[a].T, values, maps[b])) for (a, b), (groups, values) in self.pairs.items()},
        )


@dataclass(frozen=True)
class PartialProducts:
    """The same for some of the rows. ``sums`` has an entry for each factor, and then for each pair of factors."""

    count: int
    log_weights: float
    fixed: Floats
    sums: Sequence[GroupSums]

    @staticmethod
    def of(
        columns: Floats, random: Sequence[Floats], codes: Sequence[Ints], counts: Sequence[int], weights: Floats | None
    ) -> "PartialProducts":
        """From ``columns`` (c, rows), and each factor's ``random`` columns (k, rows), codes and number of groups."""
        weighted = random if weights is None else [z * weights for z in random]
        sums = [
            _summed(codes[f], counts[f], [(a, b) for at, a in enumerate(z) for b in (*random[f][: at + 1], *columns)])
            for f, z in enumerate(weighted)
        ]
        for f, g in combinations(range(len(random)), 2):
            keys = codes[f].astype(np.int64) * counts[g] + codes[g]
            sums.append(_summed(keys, counts[f] * counts[g], [(a, b) for a in weighted[f] for b in random[g]]))
        if weights is None:
            return PartialProducts(columns.shape[1], 0.0, columns @ columns.T, sums)
        return PartialProducts(len(weights), float(np.log(weights).sum()), (columns * weights) @ columns.T, sums)

    def merged(self, other: "PartialProducts") -> "PartialProducts":
        """The products of both sets of rows."""
        sums = [a.merged(b) for a, b in zip(self.sums, other.sums, strict=True)]
        return PartialProducts(
            self.count + other.count, self.log_weights + other.log_weights, self.fixed + other.fixed, sums
        )

    def finished(self, widths: Sequence[int], counts: Sequence[int]) -> Products:
        """The products, once every group has had a row."""
        own, against, pairs = [], [], {}
        for width, count, sums in zip(widths, counts, self.sums, strict=False):
            values = sums.combined()[1].T
            own.append(np.empty((width, width, count)))
            against.append(np.empty((width, len(self.fixed), count)))
            for a in range(width):
                own[-1][a, : a + 1] = own[-1][: a + 1, a] = values[: a + 1]
                against[-1][a], values = np.split(values[a + 1 :], [len(self.fixed)])
        for (f, g), sums in zip(combinations(range(len(widths)), 2), self.sums[len(widths) :], strict=True):
            keys, values = sums.combined()
            shared = values.any(axis=1)
            groups = np.array(np.divmod(keys[shared], counts[g]))
            pairs[f, g] = groups, values[shared].T.reshape(widths[f], widths[g], -1)
        return Products(self.count, self.fixed, own, against, pairs)


def _summed(codes: Ints, count: int, factors: Sequence[tuple[Floats, Floats]]) -> GroupSums:
    """The sum of each product of two columns in each group."""
    if count <= 4 * len(codes):
        keys = np.arange(count)
    else:
        keys, codes = np.unique(codes, return_inverse=True)
    sums, product = np.empty((len(factors), len(keys))), np.empty(len(codes))
    for row, (a, b) in zip(sums, factors, strict=True):
        row[:] = np.bincount(codes, np.multiply(a, b, out=product), len(keys))
    return GroupSums.of(keys, sums.T)


def left_product(matrix: Floats, blocks: Floats) -> Floats:
    """One matrix (a, b) times each of the blocks (b, c, G)."""
    product: Floats = np.dot(matrix, blocks.reshape(len(blocks), -1))
    return product.reshape(len(matrix), *blocks.shape[1:])


def between(left: Floats, blocks: Floats, right: Floats) -> Floats:
    """``left @ block @ right`` for each of the blocks (a, b, G)."""
    return right.T @ left_product(left, blocks)


def block_product(first: Floats, second: Floats) -> Floats:
    """Group by group, (a, b, G) times (b, c, G)."""
    product: Floats = np.einsum("abg,bcg->acg", first, second)
    return product


def inverted(blocks: Floats) -> tuple[Floats, float]:
    """The inverses of positive definite blocks (k, k, G), swept in place, and the sum of their log determinants."""
    log_determinant = 0.0
    for a in range(len(blocks)):
        pivot = blocks[a, a].copy()
        log_determinant += float(np.log(pivot).sum())
        row = blocks[a] / pivot
        blocks -= blocks[:, a, None] * row
        blocks[a] = blocks[:, a] = row
        blocks[a, a] = -1 / pivot
    return np.negative(blocks, out=blocks), log_determinant
