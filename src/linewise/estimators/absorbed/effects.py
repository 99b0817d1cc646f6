"""What a fit knows of its absorbed effects, and what a saved model keeps of them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats, Ints, Mask
from linewise.core.checked import array, count, number, require, texts, typed
from linewise.core.words import listed
from linewise.data.chunk import Chunk
from linewise.estimators.fit import Fit
from linewise.passes.absorbing import Within, absorbed_columns, factor_name
from linewise.passes.absorption import Absorption
from linewise.passes.group_coding import GroupCoding, restored_coding
from linewise.passes.sweeping import squares_of

# For each factor but the one with most groups: the connected set of each of its groups, and of each of that one's.
Sets = dict[int, tuple[Ints, Ints]]


@dataclass(frozen=True, eq=False)
class GroupEffects:
    """Each factor's groups and their effects, which with the slopes and no intercept give the linear predictor.

    The first factor holds the level. In each connected set, the first group of every other factor has the effect zero.
    """

    codings: tuple[GroupCoding, ...]
    values: list[Floats]
    sets: Sets

    def linked(self, codes: Sequence[Ints]) -> Mask:
        """Which rows have groups that the fitted rows connect, so that the sum of their effects is determined."""
        major = next(factor for factor in range(len(codes)) if factor not in self.sets)
        known: Mask = np.minimum.reduce(codes) >= 0
        for factor, (own, of_major) in self.sets.items():
            known &= own.take(codes[factor]) == of_major.take(codes[major])
        return known


@dataclass(frozen=True, eq=False)
class Absorbed:
    """A fit's absorbed factors.

    Attributes
    ----------
    names, counts : each factor as the formula writes it, and how many groups it has
    parameters : how many of the effects are free, beside the intercept
    predictors : the model columns that have no estimate because the effects explain them wholly
    total : the outcome's weighted sum of squares about its mean; None for counts
    absorption : None in a loaded model, which has ``saved`` instead if that was asked for
    """

    names: tuple[str, ...]
    counts: tuple[int, ...]
    parameters: int
    predictors: tuple[str, ...]
    total: float | None
    exact_leverage: bool = False
    absorption: Absorption | None = None
    sets: Sets = field(default_factory=dict)
    saved: GroupEffects | None = None

    def codes(self, chunk: Chunk) -> list[Ints]:
        """Each factor's group in each fitted row."""
        assert self.absorption is not None
        return self.absorption.codes(chunk)

    def effects(self, fit: Fit) -> GroupEffects | None:
        """The effects beside the fit's slopes; None for a model that was saved without them."""
        if self.absorption is None:
            return self.saved
        values, sets = self.absorption.net_effects(fit.coefficient_names, fit.solution.estimates), self.sets
        major = next(factor for factor in range(len(values)) if factor not in sets)
        for factor, (own, of_major) in sets.items():
            # The first factor is left free, so that it ends up with the level.
            pinned, labels, sign = (factor, own, 1) if factor else (major, of_major, -1)
            first = sign * values[pinned][np.unique(labels, return_index=True)[1]]
            values[factor] -= first[own]
            values[major] += first[of_major]
        level = [0.0 if factor == 0 else float(own[0]) for factor, own in enumerate(values)]
        values = [own - amount for own, amount in zip(values, level, strict=True)]
        values[0] += sum(level) + fit.solution.estimates[0]
        return GroupEffects(self.absorption.codings, values, sets)


def absorbed_in(found: Within, absorption: Absorption, total: bool) -> tuple[Absorbed, list[Notice]]:
    """What to keep of the factors, and what to say about them. ``total`` asks for the outcome's sum of squares."""
    system, names = found.first.system, tuple(map(factor_name, absorption.codings))
    lost, notices = absorbed_columns(found), []
    if lost:
        subject = f"{lost[0]} is absorbed and has no estimate: it" if len(lost) == 1 else None
        subject = subject or f"{listed(lost)} are absorbed and have no estimates: each"
        reason = (
            f"is the same in all rows of each {names[0]}" if len(names) == 1 else f"varies only with {listed(names)}"
        )
        notices.append(Notice(f"{subject} {reason}, so its effect cannot be told apart from theirs."))
    if not system.has_exact_rank:
        text = (
            f"The effects of {listed(names)} are counted as {system.rank:,}, which allows for what any two factors "
            "share. If three share more, the degrees of freedom are slightly too few."
        )
        notices.append(Notice(text))
    absorbed = Absorbed(
        names,
        tuple(coding.count for coding in absorption.codings),
        system.rank - 1,
        tuple(lost),
        float(squares_of(found.first.before)[-1]) if total else None,
        system.has_exact_leverage,
        absorption,
        _sets(found),
    )
    return absorbed, notices


def _sets(found: Within) -> Sets:
    system = found.first.system
    return {factor: (system.sets[at], system.major_sets(at)) for at, factor in enumerate(found.first.factors.minor)}


def saved_absorbed(fit: Fit, with_effects: bool) -> dict[str, Any]:
    """What a saved model holds. The groups' labels and effects are data about them, and so only ``with_effects``."""
    absorbed = fit.absorbed
    assert absorbed is not None
    saved = {name: getattr(absorbed, name) for name in ("counts", "parameters", "predictors", "total")}
    effects = absorbed.effects(fit) if with_effects else None
    if effects is None:
        return {**saved, "effects": None}
    groups = [
        {"groups": coding.saved(), "values": values, "sets": effects.sets.get(factor)}
        for factor, (coding, values) in enumerate(zip(effects.codings, effects.values, strict=True))
    ]
    return {**saved, "effects": groups}


def restored_absorbed(fit: Fit, saved: Any) -> Fit:
    """A loaded fit with what :func:`saved_absorbed` gave."""
    groupings, counts = fit.design.formula.absorbed, tuple(map(count, typed(saved["counts"], list)))
    parameters, total = count(saved["parameters"]), None if saved["total"] is None else number(saved["total"])
    require(len(counts) == len(groupings) and fit.design.formula.intercept, "the absorbed factors are not described")
    require(parameters < fit.df_residual and (total is None or total > 0), "the absorbed effects are out of range")
    effects = None
    if saved["effects"] is not None:
        parts, most = typed(saved["effects"], list), max(counts)
        codings = tuple(restored_coding(part["groups"]) for part in parts)
        described = [(coding.columns, coding.count) for coding in codings]
        require(described == list(zip(groupings, counts, strict=True)), "the effects are not those of the formula")
        sets = {
            factor: (array(part["sets"][0], size).astype(np.intp), array(part["sets"][1], most).astype(np.intp))
            for factor, (part, size) in enumerate(zip(parts, counts, strict=True))
            if factor != counts.index(most)
        }
        effects = GroupEffects(codings, [array(p["values"], size) for p, size in zip(parts, counts, strict=True)], sets)
    names = tuple("^".join(grouping) for grouping in groupings)
    absorbed = Absorbed(names, counts, parameters, texts(saved["predictors"]), total, saved=effects)
    return replace(fit, absorbed=absorbed, design=replace(fit.design, all_dense=True))
