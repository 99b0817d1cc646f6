"""Collinearity: do predictors overlap so much that an effect is hidden?"""

from typing import NamedTuple

import numpy as np

from linewise.checks.case import Case
from linewise.checks.finding import EVIDENCE, Finding
from linewise.core.arrays import Floats
from linewise.core.numbers import number, p_clause
from linewise.core.words import listed
from linewise.design.plan import TermPlan
from linewise.formula.syntax import columns_in, label

NAME = "collinearity"
HIGH_INFLATION = 10
# From here the other predictors know most of this one.
_SOME_INFLATION = 2.5
# A term with more columns than this is an adjustment, whose own coefficients nobody reads.
_MOST_COLUMNS = 50
# Two predictors overlap with each other if their coefficients correlate this much.
_PARTNERS = 0.3
# A member this clear has the effect to itself, so that nothing is hidden.
_BEYOND_DOUBT = 1e-6


class _Predictor(NamedTuple):
    """The main effects made from one input. ``directions`` (df, rank) are orthonormal, and test it after the others."""

    name: str
    columns: list[str]
    directions: Floats
    inflation: float


class _Hidden(NamedTuple):
    """A group's joint effect, and the members whose own tests miss it."""

    group: list[_Predictor]
    unclear: list[_Predictor]
    p_value: float


def judge(case: Case) -> Finding:
    """Overlap is a problem where terms are clear together, but not apart."""
    predictors = _predictors(case)
    groups = _overlapping(predictors)
    hiding = [hidden for group in groups if (hidden := _hidden_effect(case, group)) is not None]
    if groups and not hiding:
        # Where many predictors measure one thing, each set can stand in for the others, and none is clear by itself.
        grouped = {member.name for group in groups for member in group}
        pooled = [p for p in predictors if p.name in grouped or p.inflation >= _SOME_INFLATION]
        hiding = list(filter(None, [_hidden_effect(case, pooled)]))
    if hiding:
        named = [hidden.group for hidden in hiding]
        others = "other coefficients and the " * (sum(map(len, named)) < len(_main_effects(case)))
        message = (
            f"{' '.join(map(_hidden_sentences, hiding[:3]))} The {others}predictions stand. Test or combine such terms "
            "together; leaving one out changes what the others mean."
        )
        return Finding(NAME, "problem", message, columns=_columns(named))
    if groups:
        message = " ".join(map(_overlap, groups[:3])) + " The intervals allow for that, and no joint effect is hidden."
        return Finding(NAME, "minor", message, columns=_columns(groups), gist="some predictors overlap")
    design, solution = case.fit.design, case.fit.solution
    if solution.rank + sum(map(len, design.certain.values())) < len(solution.kept):
        plans = [p for p in design.plan.terms if not solution.kept[p.columns].all() and p.term[0] not in design.certain]
        message = (
            f"Some or all of {listed(plan.label for plan in plans)} follows exactly from the other terms, and has no "
            "estimate. The coefficients of those terms carry its effect too; the predictions stand."
        )
        columns = tuple(columns_in(*(variable for plan in plans for variable in plan.term)))
        return Finding(NAME, "minor", message, columns=columns, gist="a term is aliased")
    if len(predictors) < 2:
        return Finding(NAME, "ok", "There are no separate predictors to overlap.")
    largest = number(max(predictor.inflation for predictor in predictors), 2)
    return Finding(NAME, "ok", f"The predictors can be told apart: the largest variance inflation is {largest}.")


def _columns(groups: list[list[_Predictor]]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for group in groups for predictor in group for name in predictor.columns))


def _overlap(group: list[_Predictor]) -> str:
    worst = max(group, key=lambda predictor: round(predictor.inflation, 3))
    names = listed(predictor.name for predictor in group)
    subject = f"The predictors {names} overlap" if len(group) > 1 else f"The predictor {names} overlaps with the others"
    return (
        f"{subject}, which makes the interval of {worst.name} {number(worst.inflation**0.5, 2)} times as wide "
        f"(variance inflation {number(worst.inflation, 2)})."
    )


def _hidden_sentences(hidden: _Hidden) -> str:
    lead = f"{_overlap(hidden.group)} Together they have a clear effect ({p_clause(hidden.p_value)}), but these data"
    unclear = [member.name for member in hidden.unclear]
    clear = [member.name for member in hidden.group if member.name not in unclear]
    if not clear:
        return f"{lead} cannot say how it is shared among them."
    return (
        f"{lead} cannot say what part {listed(unclear)} {'has' if len(unclear) == 1 else 'have'} in it. "
        f"Despite the overlap, {listed(clear)} {'shows an' if len(clear) == 1 else 'each show an'} effect."
    )


def _main_effects(case: Case) -> dict[tuple[str, ...], list[TermPlan]]:
    """The terms of each input. Interactions, and products of inputs that have terms of their own, are left out."""
    found: dict[tuple[str, ...], list[TermPlan]] = {}
    for plan in case.fit.design.plan.terms:
        if len(plan.term) == 1 and case.fit.solution.kept[plan.columns].any():
            found.setdefault(tuple(columns_in(*plan.term)), []).append(plan)
    return {key: plans for key, plans in found.items() if len(key) == 1 or not all((n,) in found for n in key)}


def _predictors(case: Case) -> list[_Predictor]:
    """Each input's generalised variance inflation per column, in the model of main effects alone."""
    solution, effects = case.fit.solution, _main_effects(case)
    if len(effects) < 2:
        return []
    places = {key: [c for plan in plans for c in plan.columns if solution.kept[c]] for key, plans in effects.items()}
    intercept = case.fit.design.formula.intercept
    main = {*range(intercept), *(column for columns in places.values() for column in columns)}
    others = [column for column in np.flatnonzero(solution.kept).tolist() if column not in main]
    beyond = np.linalg.qr(solution.basis[others].T)[0]
    # With no intercept, a factor's levels may stand in for it. Then the columns are centred all the same.
    spanning = next(
        (p for p in case.fit.design.plan.terms if len(p.term) == 1 and p.factors and not p.factors[0][1]), None
    )
    constant = solution.factor[:, [0] if intercept else [] if spanning is None else spanning.columns].sum(axis=1)
    constant = constant / (np.linalg.norm(constant) or 1)
    predictors = []
    for key, plans in effects.items():
        if len(columns := places[key]) > _MOST_COLUMNS or spanning in plans:
            continue
        duals, own = solution.basis[columns], solution.factor[:, columns]
        directions, triangle = np.linalg.qr((duals - duals @ beyond @ beyond.T).T)
        sizes = triangle.diagonal() * np.linalg.qr(own - np.outer(constant, constant @ own))[1].diagonal()
        inflation = float(np.exp(2 * np.log(np.maximum(np.abs(sizes), 1e-300)).mean()))
        name = label(plans[0].term[0]) if len(plans) == 1 else listed(key)
        predictors.append(_Predictor(name, list(key), directions.T, inflation))
    return predictors


def _overlapping(predictors: list[_Predictor]) -> list[list[_Predictor]]:
    """Each set of inflated predictors, with those that they overlap with."""
    groups: list[set[int]] = []
    for at, predictor in enumerate(predictors):
        if predictor.inflation >= HIGH_INFLATION:
            shared = (np.linalg.norm(predictor.directions @ other.directions.T) for other in predictors)
            group = {at, *(index for index, size in enumerate(shared) if size >= _PARTNERS)}
            groups = [g for g in groups if not g & group] + [group.union(*(g for g in groups if g & group))]
    return [[predictors[index] for index in sorted(group)] for group in sorted(groups, key=min)]


def _hidden_effect(case: Case, group: list[_Predictor]) -> _Hidden | None:
    """A joint effect that the members' own tests miss."""

    def p_value(members: list[_Predictor]) -> float:
        directions = np.linalg.qr(np.vstack([member.directions for member in members]).T)[0]
        return case.result.orthonormal.test_directions(directions.T).p_value

    alone = [p_value([member]) for member in group]
    # Near copies can both pass as significant, with wild estimates of opposite sign.
    unclear = [m for m, p in zip(group, alone, strict=True) if p > (EVIDENCE if m.inflation > 100 else 0.05)]
    if not any(member.inflation >= HIGH_INFLATION for member in unclear):
        return None
    hidden = p_value(unclear) < EVIDENCE or min(alone) > _BEYOND_DOUBT
    joint = p_value(group)
    return _Hidden(group, unclear, joint) if hidden and joint < min(EVIDENCE, min(alone) / 10) else None
