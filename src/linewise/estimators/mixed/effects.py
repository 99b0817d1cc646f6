"""What a mixed model learnt beside its coefficients."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.errors import LinewiseError
from linewise.core.lazy import lazy
from linewise.data.chunk import Chunk
from linewise.estimators.mixed.factors import Factor, parts_of
from linewise.estimators.mixed.intervals import VarianceLimits, variance_limits
from linewise.estimators.mixed.likelihood import Part, ProfiledLikelihood, factor_units, on_diagonal
from linewise.estimators.mixed.newton import lower
from linewise.estimators.mixed.products import Products
from linewise.estimators.mixed.search import likelihood_of
from linewise.formula.terms import RandomTerm
from linewise.passes.group_coding import GroupCoding


@dataclass(frozen=True)
class FittedFactor:
    """A factor with ``count`` groups. Its working columns are ``whitening.T @ (columns - shift)``.

    Within each term they are orthogonal, so that the fit is the same in any units and about any origin.
    ``squares`` (k, k) has their mean products over the fitted rows.
    """

    factor: Factor
    count: int
    shift: Floats
    whitening: Floats
    squares: Floats

    def columns(self, chunk: Chunk) -> Floats:
        """The working columns of some complete rows; shape (k, rows)."""
        return self.whitening.T @ (self.factor.columns(chunk) - self.shift[:, None])

    @lazy
    def to_written(self) -> Floats:
        """Shape (k, k): takes the effects of the working columns to those of the columns as written."""
        matrix = self.whitening.copy()
        for span in self.factor.spans:
            matrix[span.start, span] -= self.shift[span] @ self.whitening[span, span]
        return matrix


class FittedTerm(NamedTuple):
    """A random term, its ``part`` of the likelihood, its columns' names, and the root of their effects' covariance."""

    term: RandomTerm
    part: Part
    names: list[str]
    root: Floats

    @property
    def group(self) -> str:
        """Its groups as tables name them."""
        return ":".join(self.term.groups)

    @property
    def deviations(self) -> Floats:
        """The standard deviation of each column's effects."""
        return np.asarray(np.linalg.norm(self.root, axis=1))

    @property
    def correlations(self) -> Floats:
        """The correlations of the columns' effects; NaN beside a variance of zero."""
        units = self.root / np.where(self.deviations > 0, self.deviations, np.nan)[:, None]
        return np.clip(units @ units.T, -1, 1)

    @property
    def rank(self) -> int:
        """In how many directions the effects vary."""
        return int(self.root.any(axis=0).sum())


class Uncertainty(NamedTuple):
    """How estimated variances move along f independent directions of one standard error each.

    Attributes
    ----------
    df : the degrees of freedom that σ² would have if Σ were known
    entries : (m, f) the entries of Σ
    scatter : (f,) the logarithm of σ²
    covariance : (f, r, r) the covariance of the fixed effects, over σ²
    """

    df: int
    entries: Floats
    scatter: Floats
    covariance: Floats

    def degrees(self, changes: Floats) -> Floats:
        """Satterthwaite's degrees of freedom of variances σ²w, from the relative changes (f, k) in w.

        No variance is estimated with under one. Less comes from a tangent to a w that curves sharply.
        """
        df: Floats = 2 / (2 / self.df + np.square(changes + self.scatter[:, None]).sum(axis=0))
        return np.maximum(df, 1)


class KnownGroups(NamedTuple):
    """The fitted groups and their sums, whose last column is the least-squares residual over ``unit``."""

    codings: Sequence[GroupCoding]
    products: Products
    unit: float


@dataclass(frozen=True)
class RandomEffects:
    """The random part of a fit. The factor with the most effects comes first.

    Attributes
    ----------
    roots : for each term, a root of Σ for its working columns, in which columns of zeros mark the boundary
    scatter : σ², the residual variance of a row of weight 1
    covariance : (r, r) of the fixed effects in the solution's orthonormal columns, over σ²
    fixed_variance, row_variance : the variance of the fixed part over the rows, and their mean residual variance
    undetermined : the parameters that can be traded for others at no cost in likelihood
    known : None in a model that was saved without its groups
    table_effects : where values were imputed, each factor's :attr:`effects` in each completed table; (tables, k, G)
    """

    reml: bool
    level: float
    factors: Sequence[FittedFactor]
    roots: Sequence[Floats]
    scatter: float
    covariance: Floats
    uncertainty: Uncertainty
    fixed_variance: float
    row_variance: float
    undetermined: Sequence[int]
    known: KnownGroups | None
    saved_limits: VarianceLimits | None = None
    table_effects: Sequence[Floats] = ()

    def groups(self) -> KnownGroups:
        """The fitted groups, or the error that says why a loaded model lacks them."""
        if self.known is None:
            raise LinewiseError(
                "This saved model does not hold the groups' effects, since a group may be a person. Fit it again, and "
                "save it with group_effects."
            )
        return self.known

    @lazy
    def limits(self) -> VarianceLimits:
        """The intervals of the variances, at the fit's confidence ``level``."""
        return self.saved_limits or variance_limits(self, self.level)

    @lazy
    def parts(self) -> list[Part]:
        """Each term's place."""
        return parts_of([fitted.factor for fitted in self.factors])

    @lazy
    def terms(self) -> list[FittedTerm]:
        """The terms, in the units of the outcome and of the columns as written."""
        written = [term for fitted in self.factors for term in fitted.factor.terms]
        terms = []
        for term, part, root in zip(written, self.parts, self.roots, strict=True):
            fitted, span = self.factors[part.factor], part.columns
            root_as_written = fitted.to_written[span, span] @ root * self.scatter**0.5
            terms.append(FittedTerm(term, part, fitted.factor.names[span], root_as_written))
        return terms

    @property
    def parameters(self) -> int:
        """How many variances and covariances the groups have."""
        return len(self.uncertainty.entries)

    @property
    def vague_terms(self) -> list[RandomTerm]:
        """Those with an ``undetermined`` parameter."""
        owners = [term.term for term in self.terms for _ in lower(term.part.width)[0]]
        return list(dict.fromkeys(owners[at] for at in self.undetermined))

    @property
    def is_singular(self) -> bool:
        """Whether a variance is zero, or some effects are perfectly correlated."""
        return any(term.rank < len(term.names) for term in self.terms)

    def is_nested(self, inner: int, outer: int) -> bool:
        """Whether each group of one factor lies in a single group of another."""
        pairs = self.groups().products.pairs
        return inner == outer or pairs[min(inner, outer), max(inner, outer)][0].shape[1] <= self.factors[inner].count

    def outermost(self, least: int) -> int:
        """Of the factors that hold the first one and have at least so many groups, that with the fewest."""
        holders = [at for at, own in enumerate(self.factors) if self.is_nested(0, at) and own.count >= least]
        return min(holders, key=lambda at: self.factors[at].count, default=0)

    @lazy
    def matrices(self) -> list[Floats]:
        """Each factor's Σ, for its working columns."""
        return on_diagonal(self.parts, [root @ root.T for root in self.roots])

    @lazy
    def matrix_changes(self) -> list[Floats]:
        """For each factor, how Σ moves along the directions of ``uncertainty``; shape (f, k, k)."""
        units = factor_units(self.parts)
        entries = np.split(self.uncertainty.entries, np.cumsum([len(own) for own in units])[:-1])
        return [np.tensordot(rows.T, own, 1) for rows, own in zip(entries, units, strict=True)]

    @property
    def group_variances(self) -> list[float]:
        """The variance that each factor's effects add to a row, averaged over the rows (Johnson 2014)."""
        pairs = zip(self.factors, self.matrices, strict=True)
        return [self.scatter * float((fitted.squares * matrix).sum()) for fitted, matrix in pairs]

    @lazy
    def evaluation(self) -> ProfiledLikelihood:
        """The likelihood at its maximum. It needs the groups."""
        assert self.known is not None
        return ProfiledLikelihood(likelihood_of(self.known.products, self.parts, self.reml), self.roots)

    @lazy
    def effects(self) -> list[Floats]:
        """For each factor, the conditional means (k, G) of the effects of its working columns."""
        if self.table_effects:
            return [each.mean(axis=0) for each in self.table_effects]
        assert self.known is not None
        size = self.known.unit * self.evaluation.squares**0.5
        return [size * m @ u[:, -1] for m, u in zip(self.matrices, self.evaluation.loadings, strict=True)]

    @lazy
    def between_tables(self) -> list[Floats]:
        """For each factor, what imputation adds to its effects' conditional covariance (k, k, G), over σ²."""
        departures = [each - mean for each, mean in zip(self.table_effects, self.effects, strict=False)]
        factors = [(1 + 1 / len(each)) / (len(each) - 1) / self.scatter for each in departures]
        return [
            np.einsum("mag,mbg->abg", each, each) * factor for each, factor in zip(departures, factors, strict=True)
        ]

    def in_rows(self, chunk: Chunk) -> Iterator[tuple[Floats, Ints]]:
        """For each factor, some rows' working columns and their groups; -1 for one that is new or not named."""
        for at, fitted in enumerate(self.factors):
            if self.known is not None and chunk.columns.keys() >= set(fitted.factor.groups):
                yield fitted.columns(chunk), self.known.codings[at].codes(chunk)
            else:
                yield fitted.columns(chunk), np.full(len(chunk), -1)

    def new_variance(self, chunk: Chunk) -> Floats:
        """The variance that each row's new groups add to it, over σ²."""
        total = np.zeros(len(chunk))
        for (columns, codes), matrix in zip(self.in_rows(chunk), self.matrices, strict=True):
            total += np.einsum("an,an->n", matrix @ columns, columns) * (codes < 0)
        return total

    def added(self, chunk: Chunk) -> Floats:
        """What its groups' effects add to each row's fitted value."""
        total = np.zeros(len(chunk))
        for at, (columns, codes) in enumerate(self.in_rows(chunk)):
            if (codes >= 0).any():
                total += np.einsum("an,an->n", columns, self.effects[at].take(codes, axis=1)) * (codes >= 0)
        return total
