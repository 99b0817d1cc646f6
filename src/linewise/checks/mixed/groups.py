"""The groups' effects: whether they go with a predictor, bend along one, or have one far from the others."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, Judgement, Remedy
from linewise.checks.mixed.judging import fine, judged, to_formula
from linewise.checks.thresholds import (
    EVIDENCE,
    FACTOR_CHANGE,
    FEW_GROUPS,
    HARMFUL_SHARE,
    LARGE_SHIFT,
    LEAST_DF,
    NOTABLE_SHIFT,
)
from linewise.core.arrays import Floats
from linewise.data.chunk import Chunk
from linewise.design.plan import TermPlan
from linewise.estimators.fit import Fit
from linewise.formula.parser import parse
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.comparison import Move, aligned
from linewise.inference.geometry import column_squares
from linewise.inference.mixed.group_columns import AddedColumn, added_column, group_means
from linewise.inference.mixed.variances import require_random
from linewise.passes.group_coding import GroupCoding

NAME = "group_effects"
# Bounds the work: each column that is tried takes one evaluation of the likelihood.
_MOST_TRIED = 12
# A larger group is too long a list of rows to leave out.
_MOST_LEFT_OUT = 1_000
# A column varies within the groups if they leave it this share of its squares, and between them if they take as much.
_VARIES = 1e-6


def examine(diagnosis: Diagnosis) -> Judgement:
    """The graver of what is found."""
    random = require_random(diagnosis.result.fit)
    if max(fitted.count for fitted in random.factors) < LEAST_DF:
        return Judgement(NAME, "unknown", Evidence("few_groups"))
    found = [judgement for judgement in (_confounding(diagnosis), _far_group(diagnosis)) if judgement]
    return min(found, key=lambda j: ("problem", "unknown", "minor").index(j.verdict), default=fine(NAME))


def _columns(fit: Fit) -> Iterator[tuple[int, TermPlan, int, Floats, float]]:
    """For each factor with an intercept and each column of a main effect: its groups' means, and their share of it."""
    random = require_random(fit)
    for at, fitted in enumerate(random.factors):
        if not (fitted.factor.terms[0].intercept and fitted.count >= LEAST_DF and fit.has_intercept):
            continue
        sizes = random.groups().products.own[at][0, 0] / fitted.whitening[0, 0] ** 2
        means, totals = group_means(fit, at), column_squares(fit)
        means -= (means @ sizes / sizes.sum())[:, None]
        for plan in (plan for plan in fit.design.plan.terms if len(plan.term) == 1):
            for place in (place for place in plan.columns if fit.kept[place]):
                yield at, plan, place, means[place], float(means[place] ** 2 @ sizes / totals[place])


def _confounding(diagnosis: Diagnosis) -> Judgement | None:
    """Mundlak's (1978) test that a predictor has the same slope between the groups as within them."""
    result, fit = diagnosis.result, diagnosis.result.fit
    columns = sorted((c for c in _columns(fit) if _VARIES < c[-1] < 1 - _VARIES), key=lambda c: -c[-1])[:_MOST_TRIED]
    tests = [(added, column) for column in columns if (added := added_column(fit, column[0], 0, column[3]))]
    added, (at, plan, place, *_) = min(tests, key=lambda pair: pair[0].p_value, default=(None, (0, None, 0)))
    if added is None or plan is None or (p_value := added.p_value * len(tests)) >= EVIDENCE:
        return None
    factor, formula = require_random(fit).factors[at].factor, fit.design.formula
    remedy = to_formula(fit, replace(formula, random=(), absorbed=(factor.groups,)), "within", factor.name)
    other = diagnosis.refit(remedy.options)
    before, error = (float(result.coefficients[name][place]) for name in ("estimate", "std_error"))
    after = before + added.changes[place] if other is None else aligned(result, other, "estimate")[place]
    move = Move(place, before, float(after), error, abs(after - before) / error)
    columns_read = (*factor.groups, *columns_in(*plan.term))
    evidence = Evidence("confounded", {}, p_value, columns_read, move=move, details=(Detail("group", (factor.name,)),))
    is_harmful = move.shift >= NOTABLE_SHIFT and abs(after - before) >= FACTOR_CHANGE * abs(before)
    return judged(NAME, "problem" if is_harmful else "minor", evidence, None if other is None else remedy)


def _far_group(diagnosis: Diagnosis) -> Judgement | None:
    """The group whose effect is least like the others', by its deleted residual."""
    fit = diagnosis.result.fit
    random, found = require_random(fit), list[tuple[AddedColumn, int, int]]()
    factors = [(at, fitted) for at, fitted in enumerate(random.factors) if fitted.count > FEW_GROUPS]
    for at, column in [(at, c) for at, fitted in factors for c in range(len(fitted.factor.names))][:_MOST_TRIED]:
        own, variance = random.groups().products.own[at][column, column], random.matrices[at][column, column]
        precision = np.maximum(own / (1 + own * variance), 1e-300)
        far = int((np.abs(random.evaluation.loadings[at][column, -1]) / np.sqrt(precision)).argmax())
        if variance > 0 and (added := added_column(fit, at, column, (np.arange(len(own)) == far) * 1.0)):
            found.append((added, at, far))
    if not found:
        return None
    added, at, far = min(found, key=lambda item: item[0].p_value)
    p_value = added.p_value * sum(fitted.count * len(fitted.factor.names) for _, fitted in factors)
    if p_value >= EVIDENCE:
        return None
    factor, label = random.factors[at].factor, random.groups().codings[at].labels()[far]
    coding, details = random.groups().codings[at], (Detail("group", (factor.name, label)),)
    if coding.sizes[far] > _MOST_LEFT_OUT:
        return Judgement(NAME, "unknown", Evidence("far_group", {}, p_value, factor.groups, details=details))
    rows = fit.reduce(lambda view: _rows_of(view.rows.chunk, coding, far), list.__add__)
    remedy = Remedy({"exclude": [*fit.spec.exclude, *rows]}, (Detail("without_group", (factor.name, label)),))
    move = diagnosis.move(remedy.options)
    evidence = Evidence("far_group", {}, p_value, factor.groups, tuple(rows), move=move, details=details)
    is_doubtful = move is not None and (move.shift >= LARGE_SHIFT or (move.crosses and move.shift >= NOTABLE_SHIFT))
    return judged(NAME, "unknown" if is_doubtful else "minor", evidence, remedy if is_doubtful else None)


def _rows_of(chunk: Chunk, coding: GroupCoding, group: int) -> list[int]:
    rows: list[int] = chunk.row_numbers[coding.codes(chunk) == group].tolist()
    return rows


def curve_between(diagnosis: Diagnosis) -> Judgement | None:
    """A curve along a predictor that is constant within the groups, which their effects would soak up."""
    fit, formula = diagnosis.result.fit, diagnosis.design.formula
    columns = [
        (at, plan.plain, means)
        for at, plan, _, means, share in _columns(fit)
        if plan.plain and share >= 1 - _VARIES and sum(plan.plain.name in columns_in(v) for v in formula.variables) == 1
    ][:_MOST_TRIED]
    tests = [(added, name) for at, name, means in columns if (added := added_column(fit, at, 0, means**2))]
    added, name = min(tests, key=lambda pair: pair[0].p_value, default=(None, None))
    if added is None or name is None or (p_value := added.p_value * len(tests)) >= EVIDENCE:
        return None
    square = parse(f"y ~ I(center({name})^2)")[1]
    remedy = to_formula(fit, replace(formula, terms=(*formula.terms, (square,))), "bend", name.name)
    evidence = Evidence("curve_between", {"share": added.share}, p_value, (name.name,))
    return judged("linearity", "problem" if added.share >= HARMFUL_SHARE else "minor", evidence, remedy)
