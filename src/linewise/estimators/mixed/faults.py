"""What a mixed model cannot estimate, each with the formula that avoids it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from linewise.core.advice import Change, Notice
from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.core.words import counted, listed
from linewise.estimators.fit import Fit
from linewise.estimators.mixed.factors import Factor, independent_terms
from linewise.estimators.mixed.likelihood import MOST_CROSSED_EFFECTS
from linewise.estimators.mixed.products import Products
from linewise.estimators.mixed.remedies import clustered_way, formula_way, only_intercept, rewritten
from linewise.formula.syntax import Call, Name, label
from linewise.formula.terms import RandomTerm
from linewise.passes.group_coding import GroupCoding

# Fewer groups say next to nothing about their variance (Gelman and Hill 2007, section 12.9).
FEW_GROUPS = 5
# The groups' sums with the fixed columns then take 800 MB, and a fit holds several such arrays.
MOST_SUMS = 100_000_000
# The optimiser's work grows with the cube of the number of variances and covariances.
MOST_COLUMNS = 30


def require_scatter(start: Fit) -> None:
    """Refuse an outcome that the fixed terms give exactly."""
    if start.exact:
        raise DataError(
            f"{label(start.design.formula.outcome)} is an exact function of the predictors, so no variance is left "
            "for the groups.",
            [rewritten(start, "fit it without them", independent_terms(start.design.formula))],
        )


def judged_groups(start: Fit, factors: Sequence[Factor], codings: Sequence[GroupCoding]) -> list[Notice]:
    """Refuse groups whose variance cannot be estimated, and tell of those that are few."""
    notices, rows = [], start.row_count
    for factor, coding in zip(factors, codings, strict=True):
        name, without = factor.name, rewritten(start, f"go on without {factor.name}", factor.terms)
        level_alone = rewritten(start, "let only the level vary", factor.terms, only_intercept(factor.terms[0]))
        if coding.count == 1:
            raise DataError(f"{name} has only one group, and a variance among groups needs several.", [without])
        if coding.count == rows:
            raise DataError(
                f"Each of the {rows:,} groups of {name} has one row, so the groups' variance cannot be told from the "
                "rows' own. Name a column whose values repeat.",
                [without],
            )
        if len(factor.names) > MOST_COLUMNS:
            raise DataError(
                f"{len(factor.names):,} effects vary with {name}, and the limit is {MOST_COLUMNS}. For a factor f with "
                f"many levels, (1 | {name}:f) gives them one variance.",
                [level_alone],
            )
        if (width := max(span.stop - span.start for span in factor.spans)) * coding.count >= rows:
            raise DataError(
                f"{counted(width, 'effect')} for each of the {coding.count:,} groups of {name} would fit all {rows:,} "
                "rows, so their variances cannot be told from the rows' own.",
                [level_alone],
            )
        if coding.count < FEW_GROUPS:
            text = (
                f"{name} has only {coding.count} groups, so their variance is hardly known, and nor are the errors of "
                "terms that differ only between them."
            )
            notices.append(Notice(text, _as_fixed(start, factor)))
    effects = sum(len(factor.names) * coding.count for factor, coding in zip(factors, codings, strict=True))
    if effects * (start.rank + 1) > MOST_SUMS:
        raise DataError(
            f"{effects:,} random effects beside {start.rank:,} coefficients need more than the limit of "
            f"{MOST_SUMS:,} sums. Use fewer terms, or make a factor with many levels a random term."
        )
    return notices


def _as_fixed(fit: Fit, factor: Factor) -> tuple[Change, ...]:
    """Offered only where the groups differ in level alone."""
    if factor.terms != (only_intercept(factor.terms[0]),) or len(factor.groups) > 1:
        return ()
    formula = fit.design.formula
    others = tuple(term for term in independent_terms(formula) if term not in factor.terms)
    fixed = replace(formula, terms=(*formula.terms, (Call("factor", Name(factor.groups[0])),)), random=others)
    return (formula_way("compare these groups as a factor", fixed, fit),)


def require_distinct_columns(start: Fit, term: RandomTerm, names: Sequence[str], products: Floats) -> None:
    """Refuse a term in which a column is zero, or follows from those before it."""
    rest = products.copy()
    for at, name in enumerate(names):
        if not rest[at, at] > 1e-11 * products[at, at]:
            raise DataError(
                f"In {term}, {name} is the same in every fitted row, or follows from the other columns, so its "
                "effect cannot vary among the groups.",
                [rewritten(start, "let only the level vary", [term], only_intercept(term))],
            )
        rest -= np.outer(rest[at], rest[at] / rest[at, at])


def require_apart_from_fixed(start: Fit, factors: Sequence[Factor], products: Products) -> None:
    """Refuse a term whose every effect is a fixed coefficient already."""
    for factor, own, against in zip(factors, products.own, products.against, strict=True):
        for term, span in zip(factor.terms, factor.spans, strict=True):
            if own.shape[2] > start.rank:
                continue
            explained = np.einsum("acg,bcg->ab", against[span, :-1], against[span, :-1]) / own.shape[2]
            if taken := int((np.linalg.eigvalsh(explained) > 1 - 1e-9).sum()):
                is_only_level = taken == 1 and term.intercept and explained[0, 0] > 1 - 1e-9
                slopes = [replace(term, intercept=False)] if term.terms and is_only_level else []
                raise DataError(
                    f"The fixed terms already give each group of {factor.name} its own coefficient, so nothing is "
                    f"left for {term} to explain. Groups are either fixed or random.",
                    [rewritten(start, "keep them fixed", [term], *slopes)],
                )


def too_many_crossed(start: Fit, factors: Sequence[Factor], size: int) -> DataError:
    """The error for a dense matrix of this side."""
    return DataError(
        f"Beside {factors[0].name}, the groups of {listed(factor.name for factor in factors[1:])} have about {size:,} "
        f"effects that are linked by shared rows, and the limit is {MOST_CROSSED_EFFECTS:,}. Leave out a random term, "
        "or absorb the groups as fixed effects, as in y ~ x | a + b."
    )


def no_scatter_within(start: Fit, factors: Sequence[Factor]) -> DataError:
    """The error for a residual variance of zero."""
    return DataError(
        f"Once the groups of {listed(factor.name for factor in factors)} have their effects, "
        f"{label(start.design.formula.outcome)} has no scatter left to measure. That happens where it is recorded once "
        "for each group, or where the effects are about as many as the rows.",
        [clustered_way(start, factors[-1].groups, "allow for the groups in the errors")],
    )


def not_converged(start: Fit) -> DataError:
    """The error for a search that found no maximum."""
    terms = independent_terms(start.design.formula)
    simpler = [rewritten(start, "let only the levels vary", terms, *dict.fromkeys(map(only_intercept, terms)))]
    return DataError(
        "The search for the groups' variances did not converge, so there are no estimates. Use fewer random terms.",
        simpler if any(term.terms for term in terms) else [],
    )
