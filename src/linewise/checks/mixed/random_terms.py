"""Random terms that the model lacks: a slope that varies among its groups, or other groups."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Judgement
from linewise.checks.mixed.judging import by_size, fine, judged, on_intervals, to_formula
from linewise.checks.thresholds import EVIDENCE, FEW_GROUPS, HINT, MOST_LABELS, TOO_WIDE
from linewise.core.arrays import Floats, Ints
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
# A candidate is fitted if the residuals give it this p-value.
_WORTH_FITTING = 0.2


class _Candidate(NamedTuple):
    """A formula with one more random term, and the p-value that the residuals alone give it."""

    p_value: float
    formula: Formula
    groups: tuple[str, ...]
    slope: Term = ()


def missing_slope(diagnosis: Diagnosis, sample: GroupSample) -> Judgement:
    """Whether a fixed term's effect varies among groups that have no random slope for it (Barr et al. 2013)."""
    candidates = list(_slopes(sample))
    found = _best(diagnosis, candidates, "random_slopes", "missing_slope")
    return found or fine("random_slopes", Detail("tried" if candidates else "none"))


def missing_groups(diagnosis: Diagnosis) -> Judgement | None:
    """Whether rows with the same value of another column are related, beyond what the model's groups explain."""
    sample, formula, candidates = diagnosis.sample, diagnosis.design.formula, []
    marginal = (sample.residuals + require_random(diagnosis.result.fit).added(sample.chunk)) * sample.roots
    for grouping in diagnosis.structure.groupings:
        is_group = grouping.is_label and FEW_GROUPS <= grouping.size <= MOST_LABELS * len(sample)
        if is_group and not grouping.used and not grouping.parts:
            # Groups that hold the model's own show in the effects, and any others in what those leave.
            both = (_between(values, grouping.codes) for values in (marginal, sample.residuals * sample.roots))
            wider = replace(formula, random=(*formula.random, RandomTerm((), True, grouping.columns)))
            candidates.append(_Candidate(min(both), wider, grouping.columns))
    return _best(diagnosis, candidates, "independence", "missing_groups")


def _best(diagnosis: Diagnosis, candidates: Sequence[_Candidate], name: str, cause: str) -> Judgement | None:
    """The most harmful of the candidates that a likelihood ratio confirms."""
    result, fit, found = diagnosis.result, diagnosis.result.fit, []
    most = 1 if is_costly(require_random(fit).evaluation.likelihood) else _MOST_REFITS
    for candidate in sorted((c for c in candidates if c.p_value < _WORTH_FITTING), key=lambda c: c.p_value)[:most]:
        other = diagnosis.refit({"formula": str(candidate.formula)})
        if other is None or other.fit.row_count != fit.row_count:
            continue
        assert fit.log_likelihood is not None and other.fit.log_likelihood is not None
        ratio = 2 * (other.fit.log_likelihood - fit.log_likelihood)
        p_value = len(candidates) * boundary_p_value(ratio, other.fit.variance_parameters - fit.variance_parameters)
        widths = [aligned(result, r, "ci_high") - aligned(result, r, "ci_low") for r in (other, result)]
        group, slope = ":".join(candidate.groups), term_label(candidate.slope)
        columns = (*candidate.groups, *columns_in(*candidate.slope))
        details = (Detail("term", (group, slope)),)
        evidence = on_intervals(fit, cause, widths[0] / widths[1], p_value, columns=columns, details=details)
        remedy = to_formula(fit, candidate.formula, cause, group, slope)
        if p_value < EVIDENCE:
            found.append(judged(name, by_size(evidence), evidence, remedy))
        elif p_value < HINT and evidence.sizes["width"] >= TOO_WIDE:
            found.append(judged(name, "unknown", evidence, remedy))
    return max(found, key=lambda j: (j.verdict == "problem", j.evidence.sizes["width"]), default=None)


def _between(values: Floats, codes: Ints) -> float:
    """The p-value that groups have the same mean."""
    values, sizes = values - values.mean(), np.bincount(codes)
    explained = np.square(np.bincount(codes, values)) @ (1 / np.maximum(sizes, 1))
    return chi_square_p_value(float(explained / max(values.var(), 1e-300)), int(np.count_nonzero(sizes)) - 1)


def _slopes(sample: GroupSample) -> Iterator[_Candidate]:
    fit = sample.fit
    for plan in fit.design.plan.terms:
        if len(plan.columns) > _MOST_COLUMNS and not _is_column_factor(sample, plan.term):
            continue
        columns = sample.view.centred(plan.columns[:_MOST_COLUMNS])
        for at, fitted in enumerate(sample.random.factors):
            has_it = any({*plan.term} == {*slope} for term in fitted.factor.terms for slope in term.terms)
            if has_it or fitted.count < FEW_GROUPS or set(columns_in(*plan.term)) & set(fitted.factor.groups):
                continue
            p_value, formula = (
                _slopes_differ(sample, at, columns),
                _with_slope(sample, at, plan.term, len(plan.columns)),
            )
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
    return all(variable in sample.fit.design.levels and len(columns_in(variable)) == 1 for variable in term) and all(
        isinstance(getattr(variable, "inner", variable), Name) for variable in term
    )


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
