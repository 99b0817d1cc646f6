"""What a fitted mixed model tells of its variances: those on the boundary, undetermined, or too roughly known."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.numbers import percent
from linewise.core.words import counted, listed
from linewise.estimators.fit import Fit
from linewise.estimators.mixed.effects import FittedTerm, RandomEffects
from linewise.estimators.mixed.likelihood import ProfiledLikelihood
from linewise.estimators.mixed.remedies import clustered_way, only_intercept, rewritten
from linewise.estimators.mixed.search import is_costly
from linewise.formula.terms import term_label

# Errors are doubted where they should be larger by this share, which more groups than this hardly ever give.
_CLEAR_EXCESS, _MANY_GROUPS = 0.1, 40


def inherited_notices(start: Fit) -> Iterator[Notice]:
    """Those of least squares, where another family takes the groups as clusters."""
    outermost = min(start.design.formula.random, key=lambda term: len(term.groups)).groups
    for notice in start.notices:
        yield replace(notice, ways=tuple(clustered_way(start, outermost, w.purpose, **w.options) for w in notice.ways))


def variance_notices(start: Fit, random: RandomEffects) -> Iterator[Notice]:
    """Tell of variances that cannot be told apart, and of each term on the boundary."""
    if vague := random.vague_terms:
        yield Notice(
            f"The data cannot separate all the variances of {listed(map(str, vague))}: other values fit exactly as "
            "well, as when two columns make the same groups, or a slope's column never varies within a group. Those "
            "variances have no intervals. The coefficients and their tests are not affected."
        )
    for term in random.terms:
        if term.rank < len(term.names) and term.term not in vague:
            yield _boundary_notice(start, term)


def few_groups_notices(start: Fit, random: RandomEffects, point: ProfiledLikelihood, spread: Floats) -> list[Notice]:
    """Name the slopes whose errors are clearly too small for taking the variances as known."""
    if min(fitted.count for fitted in random.factors) > _MANY_GROUPS or is_costly(point.likelihood):
        return []
    columns = np.flatnonzero(start.kept)[start.first_slope :]
    vectors = start.solution.root[columns]
    # Only a slope that rests on few groups can fall short, and that shows in how its variance moves with theirs.
    variances = np.einsum("ka,ab,kb->k", vectors, random.covariance, vectors)
    changes = ((vectors @ random.uncertainty.covariance) * vectors).sum(axis=2)
    rests_on_few = random.uncertainty.degrees(changes / variances) < _MANY_GROUPS
    excess = {
        start.coefficient_names[column]: point.variance_inflation(vector, spread) ** 0.5 - 1
        for column, vector in zip(columns[rests_on_few], vectors[rests_on_few], strict=True)
    }
    if not (short := [name for name, share in excess.items() if share > _CLEAR_EXCESS]):
        return []
    text = (
        f"With so few groups, the intervals and p-values of {listed(short)} are too hopeful: the standard errors take "
        f"the groups' variances as known, and Kenward and Roger's would be up to {percent(max(excess.values()), 0)} "
        "larger."
    )
    groups = random.factors[random.outermost(2)].factor.groups
    return [Notice(text, (clustered_way(start, groups, "get errors that need no variances"),))]


def _boundary_notice(start: Fit, fitted: FittedTerm) -> Notice:
    term, group = fitted.term, fitted.group
    if not fitted.rank:
        slopes = listed(map(term_label, term.terms)) if term.terms else ""
        what = " and ".join(filter(None, ["level" if term.intercept else "", slopes and f"the effect of {slopes}"]))
        return Notice(
            f"The groups of {group} differ in {what} no more than chance would make them, so the variance of {term} is "
            "estimated as zero. That is a result, and not a failure.",
            (rewritten(start, "get the same estimates from a simpler model", [term]),),
        )
    if len(fitted.names) == 2:
        sign = "+1" if fitted.correlations[0, 1] > 0 else "-1"
        finding = f"the effects of {listed(fitted.names)} have an estimated correlation of {sign}"
    else:
        finding = f"the {len(fitted.names)} effects vary in only {counted(fitted.rank, 'direction')}"
    simpler = only_intercept(term) if len(term.terms) == 1 else replace(term, terms=term.terms[:-1])
    return Notice(
        f"Among the groups of {group}, {finding}: the data cannot show them varying separately (a singular fit). "
        "The standard errors take that as known, and so may be too small.",
        (rewritten(start, "see whether a simpler model fits as well", [term], simpler),),
    )
