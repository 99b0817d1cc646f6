"""Collinearity: do predictors overlap so much that an effect is hidden?"""

from functools import partial

import numpy as np

from linewise.checks.diagnosis import Diagnosis
from linewise.checks.evidence import Detail, Evidence, nothing
from linewise.checks.thresholds import BEYOND_DOUBT, EVIDENCE, HIGH_INFLATION, HINT
from linewise.formula.syntax import columns_in
from linewise.inference.diagnostics.inflation import MainEffect, aliased_terms, joint_p_value, main_effects

_MOST_SHOWN = 3


def examine(diagnosis: Diagnosis) -> Evidence:
    """Each overlapping set has a detail with its largest inflation, and one for any effect that it hides."""
    effects = main_effects(diagnosis.result.fit)
    sets = _overlapping(effects)
    hiding = [(members, hidden) for members in sets if (hidden := _hidden_effect(diagnosis, members))]
    # Where many predictors measure one thing, each set can stand in for the others, and none is clear by itself.
    pooled = [member for members in sets for member in members]
    if not hiding and (hidden := _hidden_effect(diagnosis, pooled)):
        hiding = [(pooled, hidden)]
    if sets:
        shown: list[tuple[list[MainEffect], Detail | None]] = [*hiding] or [(members, None) for members in sets]
        details = tuple(d for members, hidden in shown[:_MOST_SHOWN] for d in (_overlap(members), hidden) if d)
        columns = tuple(dict.fromkeys(name for members, _ in shown for member in members for name in member.columns))
        sizes = {"others": len(effects) - sum(len(members) for members, _ in shown)}
        return Evidence("hidden_effect" if hiding else "overlap", sizes, columns=columns, details=details)
    if plans := aliased_terms(diagnosis.result.fit, beside_effects=True):
        columns = tuple(columns_in(*(variable for plan in plans for variable in plan.term)))
        return Evidence("aliased", columns=columns, details=(Detail("terms", tuple(plan.label for plan in plans)),))
    return nothing(inflation=max(effect.inflation for effect in effects)) if len(effects) > 1 else nothing()


def _overlap(members: list[MainEffect]) -> Detail:
    """The most inflated first."""
    members = sorted(members, key=lambda member: -round(member.inflation, 3))
    return Detail("overlap", tuple(member.name for member in members), members[0].inflation)


def _overlapping(effects: list[MainEffect]) -> list[list[MainEffect]]:
    """Each set of inflated predictors, with those whose coefficients share a tenth of their variance with them."""
    sets: list[set[int]] = []
    for at, effect in enumerate(effects):
        if effect.inflation >= HIGH_INFLATION:
            shared = (np.square(effect.directions @ other.directions.T).sum() for other in effects)
            found = {at, *(index for index, size in enumerate(shared) if size >= 1 / HIGH_INFLATION)}
            sets = [s for s in sets if not s & found] + [found.union(*(s for s in sets if s & found))]
    return [[effects[index] for index in sorted(found)] for found in sorted(sets, key=min)]


def _hidden_effect(diagnosis: Diagnosis, members: list[MainEffect]) -> Detail | None:
    """The members whose own tests miss a joint effect, and its p-value."""
    p_value = partial(joint_p_value, diagnosis.result)
    alone = [p_value([member]) for member in members]
    # Near copies can both pass as significant, with wild estimates of opposite sign.
    bars = [EVIDENCE if member.inflation > HIGH_INFLATION**2 else HINT for member in members]
    unclear = [member for member, p, bar in zip(members, alone, bars, strict=True) if p > bar]
    if not any(member.inflation >= HIGH_INFLATION for member in unclear):
        return None
    # A member that is clear beyond doubt has the effect to itself, unless the others are clear together.
    hidden, joint = p_value(unclear) < EVIDENCE or min(alone) > BEYOND_DOUBT, p_value(members)
    if hidden and joint < min(EVIDENCE, min(alone) * EVIDENCE / HINT):
        return Detail("hidden", tuple(member.name for member in unclear), joint)
    return None
