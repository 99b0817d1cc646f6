"""Random terms that the model lacks: a slope that varies among its groups, or other groups."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, nothing
from linewise.checks.formulas import as_remedy
from linewise.checks.mixed.other_groups import other_groups
from linewise.checks.thresholds import EVIDENCE, FEW_GROUPS, HINT, WORTH_FITTING, gravity
from linewise.core.arrays import Floats
from linewise.estimators.mixed.factors import independent_terms
from linewise.estimators.mixed.search import is_costly
from linewise.formula.syntax import Name, columns_in, is_grouping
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
    return _best(diagnosis, candidates, nothing(Detail("same_slopes" if candidates else "no_slopes")), HINT)


def missing_groups(diagnosis: Diagnosis) -> Evidence:
    """Whether rows with the same value of another column are related, beyond what the model's groups explain."""
    formula = diagnosis.design.formula
    levels = ((p_value, RandomTerm((), True, columns)) for columns, p_value in other_groups(diagnosis))
    candidates = [_Candidate(p, replace(formula, random=(*formula.random, term)), term.groups) for p, term in levels]
    # A column that names the units is itself a sign of the design, so less evidence is worth a question.
    return _best(diagnosis, candidates, nothing(), WORTH_FITTING)


def _best(diagnosis: Diagnosis, candidates: Sequence[_Candidate], otherwise: Evidence, hint: float) -> Evidence:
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
        found += [replace(evidence, details=remedy.steps, remedy=remedy)] if p_value < hint else []
    return min(found, key=lambda e: (gravity(e), e is not otherwise, len(e.columns), -e.sizes.get("too_narrow", 0)))


def _slopes(sample: GroupSample) -> Iterator[_Candidate]:
    fit = sample.fit
    for plan in fit.design.plan.terms:
        if len(plan.columns) > _MOST_COLUMNS and not _is_column_factor(sample, plan.term):
            continue
        columns = sample.view.centred(plan.columns[:_MOST_COLUMNS])
        for at, fitted in enumerate(sample.random.factors):
            # A few blocks cannot show how a slope varies, but their plots can.
            has_plots = fitted.count < FEW_GROUPS and _is_column_factor(sample, plan.term)
            p_value = _slopes_differ(sample, at, columns, 2 if has_plots else FEW_GROUPS)
            formula = _with_slope(sample, at, plan.term, has_plots or len(plan.columns) > 1)
            if p_value is not None and formula is not None:
                yield _Candidate(p_value, formula, fitted.factor.groups, plan.term)


def _slopes_differ(sample: GroupSample, factor: int, columns: Floats, least: int) -> float | None:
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
        if at > len(own) and varies.sum() >= least:
            statistic += float(np.square(group_sums(basis[-1:] * sample.residuals, codes)).sum())
            df += int(varies.sum()) - 1
    return chi_square_p_value(statistic, df) if df else None


def _is_column_factor(sample: GroupSample, term: Term) -> bool:
    """Whether the term is made of factors that are single columns, so that it can cross the groups."""
    levels = sample.fit.design.levels
    return all(v in levels and isinstance(getattr(v, "inner", v), Name) and not is_grouping(v) for v in term)


def _with_slope(sample: GroupSample, factor: int, slope: Term, as_cells: bool) -> Formula | None:
    """A factor of several levels gets one variance for its cells, and any other term joins the factor's first."""
    formula, first = sample.fit.design.formula, sample.random.factors[factor].factor.terms[0]
    terms = independent_terms(formula)
    cells = RandomTerm((), True, (*first.groups, *columns_in(*slope)))
    if _is_column_factor(sample, slope):
        if any({*term.groups} == {*cells.groups} for term in terms):
            return None
        if as_cells or len(slope) > 1:
            return replace(formula, random=(*terms, cells))
    # A slope on a square alone would depend on where its column is zero, so the lower powers come first.
    present = [t for term in sample.random.factors[factor].factor.terms for t in term.terms]
    lacking = [term_label(t) for t in formula.terms if columns_in(*t) == columns_in(*slope) and t not in present]
    if "^" in (name := term_label(slope)) and any("^" not in other or other < name for other in lacking):
        return None
    wider = replace(first, terms=(*first.terms, slope))
    return replace(formula, random=tuple(wider if term == first else term for term in terms))
