"""Degrees of freedom for CR2 errors (Bell and McCaffrey 2002; Pustejovsky and Tipton 2018).

Under independent errors the estimated covariance of the effects has the identity as its mean. Its entries (a, b) and
(c, d) covary by the sum, over pairs of clusters, of P[a, c] P[b, d] + P[a, d] P[b, c]. For a cluster with itself P is
its cross-products B, and for two clusters it is the product of their S = B (I - B)^(-1/2). The degrees of freedom are
those of a Wishart matrix with the same total variance.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.lazy import lazy
from linewise.inference.covariance.spectra import Spectra

# Up to this rank those covariances fit in one table, which makes a test's cost independent of the clusters.
MOST_TABLE_RANK = 24
# The table is made from a square matrix with a side of the rank times the columns, those of effects included.
_MOST_TABLE_SIDE = 4_000
# Beyond so many degrees of freedom, this share of them moves an interval by about a part in 100,000.
_MANY_DF, _NEGLIGIBLE_SHARE = 1000, 0.01
# The table takes pairs of distinct clusters as all pairs less the equal ones, which cancels where a leverage nears 1.
_MOST_TABLE_LEVERAGE = 0.9999
_BATCH_CELLS, _CACHED_CELLS = 2**21, 2**17
_MOST_PAIR_WORK, _BAND = 2e9, 6


@dataclass(frozen=True)
class Satterthwaite(ABC):
    """The degrees of freedom of tests under CR2 errors from this many ``clusters``."""

    clusters: int

    def single(self, vectors: Floats) -> Floats:
        """For each combination of the effects; ``vectors`` has shape (k, r)."""
        units = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
        return 2 / np.maximum(self.variances(units), 2 / self.clusters)

    def joint(self, directions: Floats) -> float:
        """For a joint test along orthonormal ``directions`` of shape (q, r)."""
        entries = len(directions) * (len(directions) + 1)
        return entries / max(self.total_variance(directions), entries / self.clusters)

    @abstractmethod
    def variances(self, units: Floats) -> Floats:
        """The variance of the estimated variance of each unit vector."""

    @abstractmethod
    def total_variance(self, directions: Floats) -> float:
        """The summed variances of the entries of the directions' estimated covariance."""


@dataclass(frozen=True)
class ByCluster(Satterthwaite):
    """Works from the clusters' own spectra. Their vectors may go on into the columns of absorbed effects.

    ``revealing`` says that they hold such effects or would give away a row's predictors, and so are not to be saved.
    """

    spectra: Spectra
    revealing: bool
    _tables: dict[int, "ByMoments"] = field(default_factory=dict, compare=False, repr=False)

    def variances(self, units: Floats) -> Floats:
        spectra, (count, rank) = self.spectra, units.shape
        width, pairs = spectra.vectors.shape[1], len(spectra.values)
        # The table costs as much as some r² vectors, and then about r⁴ / 8 for each, against 12 r per eigenpair.
        if count > rank**2 and rank**3 < 100 * pairs and _suits_table(spectra, rank):
            if rank not in self._tables:
                self._tables[rank] = ByMoments.of(self.clusters, spectra, rank)
            return self._tables[rank].variances(units)
        step = max(1, _BATCH_CELLS // max(pairs, len(spectra.counts) * width))
        return np.concatenate([np.zeros(0), *(self._batch(units[at : at + step]) for at in range(0, count, step))])

    def _batch(self, units: Floats) -> Floats:
        spectra = self.spectra
        along, adjusted = spectra.vectors[:, : units.shape[1]] @ units.T, spectra.values * spectra.stretch
        squares = np.square(along)
        result: Floats = np.square(spectra.totals(squares * (spectra.values * ~spectra.lone)[:, None])).sum(axis=0)
        # Distinct pairs add no more than this bound.
        matters = (result > 1 / _MANY_DF) | (np.square(adjusted**2 @ squares) > _NEGLIGIBLE_SHARE * result)
        if matters.any():
            u = spectra.products(adjusted, along[:, matters], spectra.vectors).transpose(1, 0, 2)
            u = np.ascontiguousarray(u)
            gram = u @ u.transpose(0, 2, 1) if u.shape[1] < u.shape[2] else u.transpose(0, 2, 1) @ u
            result[matters] += np.square(gram).sum(axis=(1, 2)) - np.square(np.einsum("kgr,kgr->kg", u, u)).sum(axis=1)
        return 2 * result

    def total_variance(self, directions: Floats) -> float:
        """Exact for each cluster with itself. Distinct pairs add little, and are summed among the heaviest only."""
        spectra, count, rank = self.spectra, len(directions), self.spectra.vectors.shape[1]
        directions = np.pad(directions, ((0, 0), (0, rank - directions.shape[1])))
        groups, total = len(spectra.counts), 0.0
        for batch in np.array_split(np.arange(groups), 1 + groups * count**2 // _BATCH_CELLS):
            some = spectra.of_clusters(np.isin(np.arange(groups), batch))
            along = some.vectors @ directions.T
            total += _summed_variances(some.products(some.values * ~some.lone, along, along))
        along = spectra.vectors @ directions.T
        shares = spectra.totals(np.square(along).sum(axis=1) * spectra.values * ~spectra.lone)
        most = int(math.sqrt(_MOST_PAIR_WORK / (rank * count**2)))
        heavy = spectra.of_clusters(np.isin(np.arange(groups), np.argsort(-shares)[:most]))
        u = heavy.products(heavy.values * heavy.stretch, heavy.vectors, heavy.vectors @ directions.T)
        return total + 2 * sum(_summed_variances(part.T @ u[:at]) for at, part in enumerate(u))


@dataclass(frozen=True)
class ByMoments(Satterthwaite):
    """Works from the covariances of the estimated covariance's upper triangle; shape (r (r + 1) / 2,) twice."""

    moments: Floats

    @staticmethod
    def of(clusters: int, spectra: Spectra, rank: int) -> "ByMoments":
        """The moments of these spectra, for their first ``rank`` columns."""
        vectors = spectra.vectors[:, :rank]
        own = spectra.products(spectra.values * ~spectra.lone, vectors, vectors)
        adjusted = spectra.products(spectra.values * spectra.stretch, spectra.vectors, vectors)
        each = _entry_moments(adjusted)
        first, second = np.triu_indices(len(adjusted[0]))
        each[first == second] /= math.sqrt(2)
        return ByMoments(clusters, _entry_moments(own) + each.T @ each - _entry_moments(adjusted.mT @ adjusted))

    def variances(self, units: Floats) -> Floats:
        first, second = np.triu_indices(units.shape[1])
        result, step = np.zeros(len(units)), max(256, _CACHED_CELLS // len(first))
        for start in range(0, len(units), step):
            part = np.ascontiguousarray(units[start : start + step].T)
            entries = part[first] * part[second]
            for rows, terms in self._bands:
                image = terms @ entries[-len(terms[0]) :]
                result[start : start + step] += np.einsum("in,in->n", image, entries[rows])
        return result

    @lazy
    def _bands(self) -> list[tuple[Ints, Floats]]:
        """The table with each product u[i] u[j] u[k] u[l] only where i ≤ j ≤ k ≤ l, which leaves a fifth of it.

        The rows (i, j) stand in bands by j, each without the first columns (k, l), in which it has only zeros.
        """
        size, rank = len(self.moments), math.isqrt(2 * len(self.moments))
        (first, second), places = np.triu_indices(rank), _places(rank, rank)
        times = np.where(first == second, 1, 2)
        middle = np.maximum.outer(first, first), np.minimum.outer(second, second)
        row = places[np.minimum.outer(first, first), np.minimum(*middle)]
        column = places[np.maximum(*middle), np.maximum.outer(second, second)]
        table = np.zeros((size, size))
        np.add.at(table, (row, column), self.moments * np.outer(times, times))
        bands = {j: np.flatnonzero((j <= second) & (second < j + _BAND)) for j in range(0, rank, _BAND)}
        return [(rows, table[rows, places[j, j] :]) for j, rows in bands.items()]

    def total_variance(self, directions: Floats) -> float:
        projection = directions.T @ directions
        places = _places(*projection.shape).ravel()
        table = self.moments[np.ix_(places, places)].reshape(projection.shape * 2)
        return float(np.einsum("abcd,ac,bd", table, projection, projection))


@dataclass(frozen=True)
class ByCoefficient(Satterthwaite):
    """Knows the coefficients' own degrees of freedom, and gives any other test the least of them.

    ``roots`` holds the coefficients' orthonormal vectors (k, r), and ``overall`` belongs to the test of all slopes.
    """

    roots: Floats
    df: Floats
    slopes: int
    overall: float

    def variances(self, units: Floats) -> Floats:
        alignment = np.abs(units @ self.roots.T) / np.linalg.norm(self.roots, axis=1)
        df: Floats = np.where(alignment.max(axis=1) > 1 - 1e-14, self.df[alignment.argmax(axis=1)], self.df.min())
        return 2 / df

    def total_variance(self, directions: Floats) -> float:
        count, rank = map(int, directions.shape)
        if count == self.slopes and not directions[:, : rank - count].any():
            return count * (count + 1) / self.overall
        return float(self.variances(directions)[0]) if count == 1 else count * (count + 1) / float(self.df.min())


def satterthwaite(clusters: int, spectra: Spectra, fewest_rows: int, rank: int) -> Satterthwaite:
    """The form that suits the spectra of a fit of this ``rank``, whose smallest cluster has ``fewest_rows``."""
    # The cross-products of one or two rows, or of identical ones, determine those rows.
    revealing = fewest_rows <= 2 or spectra.least_rank <= 1
    # Fewer clusters than a triangle has entries could be told apart in the table.
    blended = not revealing or len(spectra.counts) > rank * (rank + 1) // 2
    if blended and rank <= MOST_TABLE_RANK and _suits_table(spectra, rank):
        return ByMoments.of(clusters, spectra, rank)
    has_effects = spectra.left is not None or spectra.vectors.shape[1] > rank
    return ByCluster(clusters, spectra, revealing or has_effects)


def _suits_table(spectra: Spectra, rank: int) -> bool:
    heaviest = float(spectra.values[~spectra.lone].max(initial=0))
    return rank * len(spectra.vectors[0]) <= _MOST_TABLE_SIDE and heaviest < _MOST_TABLE_LEVERAGE


def _summed_variances(blocks: Floats) -> float:
    """The sum of tr(P²) + tr(P)² over the matrices P in ``blocks``, of shape (G, q, q)."""
    return float(np.einsum("gst,gts->", blocks, blocks) + np.square(np.einsum("gss->g", blocks)).sum())


def _entry_moments(blocks: Floats) -> Floats:
    """The sums of P[a, c] P[b, d] + P[a, d] P[b, c] over the P in ``blocks`` (G, p, q), for a ≤ b < p and c ≤ d < q.

    The top square of each P is symmetric.
    """
    _, height, width = blocks.shape
    (columns, rows), places = np.triu_indices(width, m=height), _places(width, height)
    entries = blocks.reshape(len(blocks), -1).take(rows * width + columns, axis=1)
    products = entries.T @ entries
    a, b = (places[index] for index in np.triu_indices(height))
    c, d = np.triu_indices(width)
    moments: Floats = products[a[:, c], b[:, d]] + products[a[:, d], b[:, c]]
    return moments


def _places(rows: int, columns: int) -> Ints:
    """Each entry's place among those on and above the diagonal of such a matrix, mirrored; shape (columns, columns)."""
    first, second = np.triu_indices(rows, m=columns)
    places = np.zeros((columns, columns), dtype=np.intp)
    places[first, second] = places[second, first] = np.arange(len(first))
    return places
