"""The groups' effects: whether they go with a predictor, bend along one, or have one far from the others."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from scipy.special import ndtri

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Remedy, nothing, untestable
from linewise.checks.formulas import as_remedy
from linewise.checks.thresholds import EVIDENCE, FACTOR_CHANGE, FEW_GROUPS, HINT, LEAST_DF, NOTABLE_SHIFT, gravity
from linewise.core.arrays import Floats
from linewise.design.plan import TermPlan
from linewise.estimators.fit import Fit
from linewise.formula.parser import parse
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import Move, aligned
from linewise.inference.mixed.group_columns import added_column, group_means
from linewise.inference.mixed.group_sample import GroupSample
from linewise.inference.mixed.variances import require_random

# Bounds the work: each column that is tried takes one evaluation of the likelihood.
_MOST_TRIED = 12
# A larger group is too long a list of rows to leave out.
_MOST_LEFT_OUT = 1_000
# A column varies within the groups if they leave it this share of its squares, and between them if they take as much.
_VARIES = 1e-6
# The part of a link between levels and means that both ends of a group's range must share. Dropout alone gives about 0,
# and confounding 1.
_BOTH_ENDS = 0.5
# The least correlation of a time's variance with the number of visits, even where half of them are missed on the way.
_TIMED = 0.15


def examine(diagnosis: Diagnosis, sample: GroupSample) -> Evidence:
    """The graver of what is found."""
    if max(fitted.count for fitted in require_random(diagnosis.result.fit).factors) < LEAST_DF:
        return untestable("few_groups")
    return min(_confounding(diagnosis, sample), _far_group(diagnosis), key=gravity)


def without_random(fit: Fit, step: Detail, absorbed: tuple[tuple[str, ...], ...] = (), **options: str) -> Remedy:
    """Least squares in the place of the mixed model."""
    formula = str(replace(fit.design.formula, random=(), absorbed=absorbed))
    return Remedy({"formula": formula, **({} if fit.spec.reml else {"reml": None}), **options}, (step,))


def sizes_follow_levels(fit: Fit) -> bool:
    """Whether the groups' effects go with their number of rows, as they do under dropout by outcomes."""
    sizes = (coding.sizes.astype(float) for coding in require_random(fit).groups().codings)
    return any((added := added_column(fit, at, 0, n)) and added.p_value < HINT for at, n in enumerate(sizes))


def _columns(fit: Fit) -> Iterator[tuple[int, TermPlan, int, Floats, float]]:
    """For each factor with an intercept and each column of a main effect: its groups' means, and their share of it."""
    for at, fitted in enumerate(require_random(fit).factors):
        if not (fitted.factor.terms[0].intercept and fitted.count >= LEAST_DF):
            continue
        means, shares = group_means(fit, at)
        for plan in (plan for plan in fit.design.plan.terms if len(plan.term) == 1):
            for place in (place for place in plan.columns if fit.kept[place]):
                yield at, plan, place, means[place], float(shares[place])


def _confounding(diagnosis: Diagnosis, sample: GroupSample) -> Evidence:
    """Mundlak's (1978) test that a predictor has the same slope between the groups as within them."""
    result, fit = diagnosis.result, diagnosis.result.fit
    columns = sorted((c for c in _columns(fit) if _VARIES < c[-1] < 1 - _VARIES), key=lambda c: -c[-1])[:_MOST_TRIED]
    tests = [(added, column) for column in columns if (added := added_column(fit, column[0], 0, column[3]))]
    if (p_value := min((added.p_value * len(tests) for added, _ in tests), default=1)) >= EVIDENCE:
        return nothing()
    added, (at, plan, place, *_) = min(tests, key=lambda pair: pair[0].p_value)
    random = require_random(fit)
    # Dropout sets a group's mean time by its outcomes. The likelihood allows for that, and least squares does not.
    timed = [c[1].term for test, c in tests if test.p_value < HINT and _is_dropout(sample, c[0], c[2])]
    before, error = (float(result.coefficients[name][place]) for name in ("estimate", "std_error"))
    after, remedy = before + float(added.changes[place]), None if timed else _within(fit, at)
    other = remedy and diagnosis.refit(remedy.options)
    within, doubt = (float(aligned(result, other, n)[place]) if other else math.nan for n in ("estimate", "std_error"))
    # Absorbing is the same as adding every group mean, unless slopes vary: it then weighs the groups otherwise.
    if math.isnan(within) or any(term.terms for term in fit.design.formula.random):
        remedy = remedy if abs(within - after) < NOTABLE_SHIFT * doubt else None
    else:
        after = within
    move, factor = Move(place, before, after, error, abs(after - before) / error), random.factors[at].factor
    shift = move.shift if abs(after - before) >= FACTOR_CHANGE * abs(before) else 0
    sizes = {"dropout_shift" if plan.term in timed else "shift": shift}
    names, details = (*factor.groups, *columns_in(*plan.term)), (Detail("group", (factor.name,)),)
    return Evidence("confounded", sizes, p_value, names, move=move, details=details, remedy=remedy)


def _is_dropout(sample: GroupSample, factor: int, place: int) -> bool:
    """Whether a column's variance follows the number of rows, as a time's does, and one end ignores the levels."""
    _, codes, sizes = np.unique(sample.in_rows[factor][1], return_inverse=True, return_counts=True)
    x, levels = sample.view.centred([place])[0], np.bincount(codes, sample.residuals * np.sqrt(sample.weights))
    means, several = np.bincount(codes, x) / sizes, sizes > 1
    variances = np.bincount(codes, (x - means[codes]) ** 2) / np.maximum(sizes - 1, 1)
    # Single rows have no variance, but with two visits they are all that shows dropout.
    among = several | (sizes.max() <= 2)
    spread, length = (values[among] - values[among].mean() for values in (variances, sizes))
    # The variances scatter most in small groups, so each term's own size gives the error.
    errors = -ndtri(EVIDENCE / 2) * np.linalg.norm(spread * length)
    is_time = abs(spread @ length) > max(errors, _TIMED * np.linalg.norm(spread) * np.linalg.norm(length))
    ends = x[np.lexsort((x, codes))][[sizes.cumsum() - sizes, sizes.cumsum() - 1]]
    link, *at_ends = np.array([means, *ends]) @ (levels - levels.mean())
    return bool(is_time and min(link * np.array(at_ends)) < _BOTH_ENDS * link**2)


def _within(fit: Fit, at: int) -> Remedy:
    """Least squares with a factor absorbed, and those that cross it. Clusters stand in for its other random terms."""
    random = require_random(fit)
    own, others = random.factors[at].factor, [other for other in range(len(random.factors)) if other != at]
    crossing = [other for other in others if not (random.is_nested(at, other) or random.is_nested(other, at))]
    absorbed = tuple(random.factors[each].factor.groups for each in (at, *crossing))
    has_more = len(own.names) > 1 or any(random.is_nested(other, at) for other in others)
    clusters = {"cluster": own.name} if has_more else {}
    return without_random(fit, Detail("within_only", (own.name,)), absorbed, **clusters)


def _far_group(diagnosis: Diagnosis) -> Evidence:
    """The group whose effect is least like the others', by its deleted residual."""
    fit = diagnosis.result.fit
    random, found = require_random(fit), list[tuple[float, int, int]]()
    factors = [(at, fitted) for at, fitted in enumerate(random.factors) if fitted.count > FEW_GROUPS]
    for at, column in [(at, c) for at, fitted in factors for c in range(len(fitted.factor.names))][:_MOST_TRIED]:
        own, variance = random.groups().products.own[at][column, column], random.matrices[at][column, column]
        precision = np.maximum(own / (1 + own * variance), 1e-300)
        far = int((np.abs(random.evaluation.loadings[at][column, -1]) / np.sqrt(precision)).argmax())
        if variance > 0 and (added := added_column(fit, at, column, (np.arange(len(own)) == far) * 1.0)):
            found.append((added.p_value, at, far))
    tried = sum(fitted.count * len(fitted.factor.names) for _, fitted in factors)
    p_value, at, far = min(found, default=(1.0, 0, 0))
    if p_value * max(tried, 1) >= EVIDENCE:
        return nothing()
    factor, coding = random.factors[at].factor, random.groups().codings[at]
    details = (Detail("without_group", (factor.name, coding.labels()[far])),)
    if coding.sizes[far] > _MOST_LEFT_OUT:
        return Evidence("far_group", {"unsized": 1}, columns=factor.groups, details=details)
    rows = fit.reduce(lambda v: v.rows.chunk.row_numbers[coding.codes(v.rows.chunk) == far].tolist(), list.__add__)
    remedy, move = Remedy(diagnosis.leaving_out(rows), details), diagnosis.move_without(rows)
    sizes = {"shift": move.shift, "crossing": move.shift if move.crosses else 0} if move else {}
    return Evidence("far_group", sizes, 0, factor.groups, tuple(rows), move=move, details=details, remedy=remedy)


def curve_between(diagnosis: Diagnosis) -> Evidence:
    """A curve along a predictor that is constant within the groups, which their effects would soak up."""
    fit, formula = diagnosis.result.fit, diagnosis.design.formula
    columns = [(at, p.plain, means) for at, p, _, means, share in _columns(fit) if p.plain and share >= 1 - _VARIES]
    # A predictor that has a curve already is not offered a square beside it.
    columns = [c for c in columns if sum(columns_in(v) == [c[1].name] for v in formula.variables) == 1][:_MOST_TRIED]
    tests = [(added, name) for at, name, means in columns if (added := added_column(fit, at, 0, means**2))]
    if (p_value := min((added.p_value * len(tests) for added, _ in tests), default=1)) >= EVIDENCE:
        return nothing()
    added, name = min(tests, key=lambda pair: pair[0].p_value)
    square = parse(f"y ~ I(center({name})^2)")[1]
    remedy = as_remedy(replace(formula, terms=(*formula.terms, (square,))), Detail("bend", (name.name,)))
    return Evidence("curve_between", {"share": added.share}, p_value, (name.name,), remedy=remedy)
