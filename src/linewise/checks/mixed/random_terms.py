"""Random terms that the model lacks: a slope that varies among its groups, or other groups."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, nothing
from linewise.checks.formulas import as_remedy
from linewise.checks.patterns.group_effects import group_effect
from linewise.checks.patterns.groups import plots
from linewise.checks.thresholds import EVIDENCE, FEW_GROUPS, HINT, WORTH_FITTING, gravity
from linewise.core.arrays import Floats
from linewise.estimators.mixed.factors import independent_terms
from linewise.estimators.mixed.search import is_costly
from linewise.formula.syntax import Name, columns_in
from linewise.formula.terms import Formula, RandomTerm, Term, term_label
from linewise.inference.diagnostics.comparison import aligned, group_sums
from linewise.inference.distributions import chi_square_p_value
from linewise.inference.mixed.comparison import boundary_p_value
from linewise.inference.mixed.group_sample import GroupSample
from linewise.inference.mixed.variances import require_random

# Bounds on the work: the candidates that are fitted, and the columns of a term that may get a random slope.
_MOST_REFITS, _MOST_COLUMNS = 3, 6


class _Candidate(NamedTuple):
    """A formula with one more random term, and the p-value that the residuals alone give it."""

    p_value: float
    formula: Formula
    groups: tuple[str, ...]
    slope: Term = ()


def missing_slope(diagnosis: Diagnosis, sample: GroupSample) -> Evidence:
    """Whether a fixed term's effect varies among groups that have no random slope for it (Barr et al. 2013)."""
    candidates = list(_slopes(sample))
    return _best(diagnosis, candidates, nothing(Detail("same_slopes" if candidates else "no_slopes")))


def missing_groups(diagnosis: Diagnosis) -> Evidence:
    """Whether rows with the same value of another column are related, beyond what the model's groups explain."""
    sample, formula, candidates = diagnosis.sample, diagnosis.design.formula, []
    within, level = sample.residuals * sample.roots, sample.roots[None] / np.linalg.norm(sample.roots)
    marginal = within + require_random(diagnosis.result.fit).added(sample.chunk) * sample.roots
    labels = [g for g in diagnosis.structure.identifiers if g.is_label and not g.parts]
    # Wafers that are numbered from 1 in each lot are groups only together with their lot.
    own = (g for g in diagnosis.structure.groupings if g.columns in diagnosis.result.fit.groupings)
    nested = (plots(outer, inner) for outer in own for inner in diagnosis.structure.factors)
    for grouping in (*labels, *filter(None, nested)):
        # Groups that hold the model's own show in the effects, and any others in what those leave.
        p_value = min(group_effect(grouping, grouping.codes, e, level).p_value for e in (marginal, within))
        wider = replace(formula, random=(*formula.random, RandomTerm((), True, grouping.columns)))
        candidates.append(_Candidate(p_value, wider, grouping.columns))
    return _best(diagnosis, candidates, nothing())


def _best(diagnosis: Diagnosis, candidates: Sequence[_Candidate], otherwise: Evidence) -> Evidence:
    """The gravest of the candidates that a likelihood ratio confirms; of those, the simplest and most harmful."""
    result, fit, found = diagnosis.result, diagnosis.result.fit, [otherwise]
    most = 1 if is_costly(require_random(fit).evaluation.likelihood) else _MOST_REFITS
    for candidate in sorted((c for c in candidates if c.p_value < WORTH_FITTING), key=lambda c: c.p_value)[:most]:
        names = (":".join(candidate.groups), term_label(candidate.slope))
        remedy = as_remedy(candidate.formula, Detail("random_slope" if candidate.slope else "random_level", names))
        if (other := diagnosis.refit(remedy.options)) is None or other.fit.row_count != fit.row_count:
            continue
        ratio = 2 * ((other.fit.log_likelihood or 0) - (fit.log_likelihood or 0))
        p_value = len(candidates) * boundary_p_value(ratio, other.fit.variance_parameters - fit.variance_parameters)
        after, before = (aligned(result, r, "ci_high") - aligned(result, r, "ci_low") for r in (other, result))
        ratios = np.nan_to_num(after / before, nan=1.0)[diagnosis.sample.slopes.places]
        cause, columns = "missing_term" if p_value < EVIDENCE else "possible_term", columns_in(*candidate.slope)
        evidence = diagnosis.interval_evidence(cause, ratios, {"p": p_value}, columns=(*candidate.groups, *columns))
        found += [replace(evidence, details=remedy.steps, remedy=remedy)] if p_value < HINT else []
    return min(found, key=lambda e: (gravity(e), e is not otherwise, len(e.columns), -e.sizes.get("too_narrow", 0)))


def _slopes(sample: GroupSample) -> Iterator[_Candidate]:
    fit = sample.fit
    for plan in fit.design.plan.terms:
        if len(plan.columns) > _MOST_COLUMNS and not _is_column_factor(sample, plan.term):
            continue
        columns = sample.view.centred(plan.columns[:_MOST_COLUMNS])
        for at, fitted in enumerate(sample.random.factors):
            p_value = _slopes_differ(sample, at, columns)
            formula = _with_slope(sample, at, plan.term, len(plan.columns))
            if p_value is not None and formula is not None:
                yield _Candidate(p_value, formula, fitted.factor.groups, plan.term)


def _slopes_differ(sample: GroupSample, factor: int, columns: Floats) -> float | None:
    """The p-value that the residuals have the same slopes in all groups; None where too few groups have one."""
    own, codes = sample.in_rows[factor]
    codes, roots = np.unique(codes, return_inverse=True)[1], np.sqrt(sample.weights)
    basis, statistic, df = list[Floats](), 0.0, 0
    for at, column in enumerate([np.ones(len(sample)), *own, *columns] * roots):
        before = np.bincount(codes, column**2)
        for unit in basis:
            column = column - unit * np.bincount(codes, unit * column)[codes]
        squares = np.bincount(codes, column**2)
        varies = squares > 1e-10 * before
        basis.append(column / np.sqrt(np.where(varies, squares, np.inf))[codes])
        if at > len(own) and varies.sum() >= FEW_GROUPS:
            statistic += float(np.square(group_sums(basis[-1:] * sample.residuals, codes)).sum())
            df += int(varies.sum()) - 1
    return chi_square_p_value(statistic, df) if df else None


def _is_column_factor(sample: GroupSample, term: Term) -> bool:
    """Whether the term is made of factors that are single columns, so that it can cross the groups."""
    return all(v in sample.fit.design.levels and isinstance(getattr(v, "inner", v), Name) for v in term)


def _with_slope(sample: GroupSample, factor: int, slope: Term, width: int) -> Formula | None:
    """A factor of several levels gets one variance for its cells, and any other term joins the factor's first."""
    formula, first = sample.fit.design.formula, sample.random.factors[factor].factor.terms[0]
    terms = independent_terms(formula)
    cells = RandomTerm((), True, (*first.groups, *columns_in(*slope)))
    if _is_column_factor(sample, slope):
        if any({*term.groups} == {*cells.groups} for term in terms):
            return None
        if width > 1 or len(slope) > 1:
            return replace(formula, random=(*terms, cells))
    wider = replace(first, terms=(*first.terms, slope))
    return replace(formula, random=tuple(wider if term == first else term for term in terms))
