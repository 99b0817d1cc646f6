"""From rows to a fitted mixed model.

Least squares comes first. It settles the rank, and its orthonormal columns and residuals stand in for X and y, so
that no digits are lost to offsets, units or correlated predictors.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from linewise.core.arrays import Floats
from linewise.data.chunk import Chunk
from linewise.design.faults import require_finite
from linewise.estimators.families import weighted_sum
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.least_squares import LeastSquares
from linewise.estimators.mixed import faults
from linewise.estimators.mixed.effects import FittedFactor, KnownGroups, RandomEffects, Uncertainty
from linewise.estimators.mixed.factors import Factor, factors_of, parts_of
from linewise.estimators.mixed.likelihood import ProfiledLikelihood, TooManyCrossed
from linewise.estimators.mixed.newton import Minimum, NotConverged
from linewise.estimators.mixed.notices import few_groups_notices, inherited_notices, variance_notices
from linewise.estimators.mixed.products import PartialProducts, Products
from linewise.estimators.mixed.search import SMALL_NOISE, has_scatter, likelihood_of, maximum
from linewise.passes.dataset import Dataset, either_or_merged
from linewise.passes.group_coding import GroupCoding, learn_groups
from linewise.passes.rows import Reader
from linewise.solver.solution import Solution


def fit_mixed(dataset: Dataset, reml: bool) -> tuple[Fit, RandomEffects]:
    """The fit, which still names least squares as its estimator, and its random part."""
    start = LeastSquares().fit(dataset)
    faults.require_scatter(start)
    factors = factors_of(start.design)
    found = learn_groups(start.data(), [factor.groups for factor in factors])
    order = sorted(zip(factors, found.codings, strict=True), key=lambda pair: -len(pair[0].names) * pair[1].count)
    factors, codings = [factor for factor, _ in order], [coding for _, coding in order]
    notices = faults.judged_groups(start, factors, codings)
    fitted, products, log_weights = _reduced(start, factors, codings, found.first_rows)
    best = _maximum(start, factors, products, reml)

    point, solution = best.point, start.solution
    df = point.likelihood.df
    unit = math.sqrt(solution.ss_residual)
    back = point.inverse[:-1, :-1]
    scatter = point.squares * solution.ss_residual / df
    fit = _moved(start, unit * back @ point.triangle[:-1, -1], scatter, point.noise)
    expected, undetermined = best.near.expected_spread()
    random = RandomEffects(
        reml,
        start.spec.level,
        fitted,
        point.roots,
        fit.dispersion,
        back @ back.T,
        _uncertainty(best, expected),
        _fixed_variance(fit),
        fit.dispersion * solution.count / solution.weight,
        undetermined,
        KnownGroups(codings, products, unit),
    )
    # What is computed on first use is known already.
    vars(random)["evaluation"] = point
    determinant = point.log_determinant - log_weights + (fixed_determinant(solution) if reml else 0.0)
    log_likelihood = -(determinant + df * (1 + math.log(2 * math.pi * scatter))) / 2
    notices += [*variance_notices(start, random), *few_groups_notices(start, random, best.near, expected)]
    told = (*inherited_notices(start), *notices)
    return replace(fit, log_likelihood=log_likelihood, sums_of_squares=None, notices=told), random


def _reduced(
    start: Fit, factors: Sequence[Factor], codings: Sequence[GroupCoding], first_rows: Chunk
) -> tuple[list[FittedFactor], Products, float]:
    """One pass: the factors' working columns, the cross-products in those, and the sum of the weights' logarithms."""
    dataset = start.data()
    shifts = [_shift(factor, first_rows) for factor in factors]
    of_chunk = partial(_chunk_products, dataset.reader, dataset.step, start.solution, factors, codings, shifts)
    sums = dataset.reduce_chunks(of_chunk, PartialProducts.merged)
    products = sums.finished([len(factor.names) for factor in factors], [coding.count for coding in codings])
    fitted = [_whitened(start, *parts) for parts in zip(factors, shifts, products.own, strict=True)]
    return fitted, products.transformed([factor.whitening for factor in fitted]), sums.log_weights


def _uncertainty(best: Minimum[ProfiledLikelihood], expected: Floats) -> Uncertainty:
    """By the observed information, as in lmerTest. On the boundary that would take a variance of zero as known."""
    df, back = best.point.likelihood.df, best.point.inverse[:-1, :-1]
    is_interior = all(root.any(axis=0).all() for root in best.point.roots)
    spread = best.spread if is_interior else expected
    changes = np.tensordot(spread.T, best.near.sensitivities[:, :-1, :-1], 1)
    return Uncertainty(df, spread, best.near.determinant_gradient @ spread / -df, back @ changes @ back.T)


def fixed_determinant(solution: Solution) -> float:
    """The log determinant of X'WX, by which the restricted likelihood depends on the columns' units."""
    return 2 * float(np.log(np.abs(solution.factor[:, solution.kept].diagonal())).sum())


def _shift(factor: Factor, first_rows: Chunk) -> Floats:
    """A value near each column's own, where its term has an intercept to take up the difference."""
    with np.errstate(all="ignore"):
        shift: Floats = np.nan_to_num(factor.columns(first_rows).mean(axis=1), posinf=0, neginf=0)
    for term, span in zip(factor.terms, factor.spans, strict=True):
        shift[span.start if term.intercept else span] = 0
    return shift


@np.errstate(all="ignore")
def _chunk_products(
    reader: Reader,
    step: int,
    solution: Solution,
    factors: Sequence[Factor],
    codings: Sequence[GroupCoding],
    shifts: Sequence[Floats],
    chunk: Chunk,
) -> PartialProducts | None:
    chunk = reader.usable(chunk)[0]
    if not len(chunk):
        return None
    codes = [coding.codes(chunk) for coding in codings]
    counts = [coding.count for coding in codings]
    total = None
    for start in range(0, len(chunk), step):
        span = slice(start, start + step)
        rows = reader.rows(chunk.take(span), None)
        shifted = rows.block.shifted(solution.shift)
        columns = np.empty((solution.rank + 1, len(rows.block)))
        columns[:-1] = solution.coordinates(rows.block, shifted)
        columns[-1] = solution.residuals(rows.block, shifted) / math.sqrt(solution.ss_residual)
        random = [factor.columns(rows.chunk) - shift[:, None] for factor, shift in zip(factors, shifts, strict=True)]
        if not all(math.isfinite(z.sum()) for z in random):
            require_finite(reader.design.formula.all_variables, reader.design.evaluator(rows.chunk), rows.chunk)
        piece = PartialProducts.of(columns, random, [own[span] for own in codes], counts, rows.block.weights)
        total = either_or_merged(PartialProducts.merged, total, piece)
    return total


def _whitened(start: Fit, factor: Factor, shift: Floats, own: Floats) -> FittedFactor:
    """The factor with columns whose products within a term are the identity in an average group."""
    mean, whitening = own.mean(axis=2), np.zeros(own.shape[:2])
    for term, span in zip(factor.terms, factor.spans, strict=True):
        faults.require_distinct_columns(start, term, factor.names[span], mean[span, span])
        whitening[span, span] = np.linalg.inv(np.linalg.cholesky(mean[span, span])).T
    squares = whitening.T @ mean @ whitening * (own.shape[2] / start.solution.weight)
    return FittedFactor(factor, own.shape[2], shift, whitening, squares)


def _maximum(start: Fit, factors: Sequence[Factor], products: Products, reml: bool) -> Minimum[ProfiledLikelihood]:
    faults.require_apart_from_fixed(start, factors, products)
    try:
        best = maximum(likelihood_of(products, parts_of(factors), reml))
        is_measurable = has_scatter(best.point)
    except TooManyCrossed as excess:
        raise faults.too_many_crossed(start, factors, excess.args[0]) from None
    except np.linalg.LinAlgError:
        raise faults.no_scatter_within(start, factors) from None
    except NotConverged as failure:
        is_vanishing = failure.args[0] > SMALL_NOISE
        raise faults.no_scatter_within(start, factors) if is_vanishing else faults.not_converged(start) from None
    if not is_measurable:
        raise faults.no_scatter_within(start, factors)
    return best


def _moved(start: Fit, step: Floats, scatter: float, noise: float) -> Fit:
    """The least-squares fit with its effects moved by ``step``, and this residual variance."""
    solution = start.solution
    moved = replace(
        solution,
        estimates=solution.estimates + solution.root @ step,
        slopes=solution.slopes + solution.basis @ step,
        effects=solution.effects + step,
        ss_residual=scatter * start.df_residual,
        digits=min(solution.digits, 9.0, -math.log10(100 * noise)),
    )
    return replace(start, solution=moved)


def _fixed_variance(fit: Fit) -> float:
    """The variance over the rows of the fixed part, without offsets."""
    solution = fit.solution
    effects = solution.effects[fit.first_slope :]
    squares = float(effects @ effects)
    if not fit.has_intercept:
        total = fit.reduce(lambda view: weighted_sum(view.linear - _offset(view), view.weights), add)
        squares = max(0.0, squares - total**2 / solution.weight)
    return squares / solution.weight * solution.count / (solution.count - 1)


def _offset(view: FittedRows) -> Floats | float:
    return 0.0 if view.rows.block.offset is None else view.rows.block.offset
