"""Changes to the random terms of a formula, as ways on from an error or a notice."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from linewise.core.advice import Change
from linewise.estimators.fit import Fit
from linewise.estimators.mixed.factors import independent_terms
from linewise.formula.terms import Formula, RandomTerm


def rewritten(fit: Fit, purpose: str, dropped: Collection[RandomTerm], *added: RandomTerm) -> Change:
    """The change to the formula with some random terms exchanged for others."""
    formula = fit.design.formula
    kept = [term for term in independent_terms(formula) if term not in dropped]
    return formula_way(purpose, replace(formula, random=(*kept, *added)), fit)


def formula_way(purpose: str, formula: Formula, fit: Fit) -> Change:
    """The change to another formula."""
    # Without a random term there is no choice of likelihood.
    return Change(purpose, {"formula": str(formula), **({} if formula.random or fit.spec.reml else {"reml": None})})


def clustered_way(fit: Fit, groups: Sequence[str], purpose: str, **options: object) -> Change:
    """The change to no random terms, with errors clustered by some ``groups``."""
    plain = formula_way(purpose, replace(fit.design.formula, random=()), fit)
    return Change(purpose, {**plain.options, **options, "cluster": ":".join(groups)})


def only_intercept(term: RandomTerm) -> RandomTerm:
    """The term in which only the level of the same groups varies."""
    return RandomTerm((), True, term.groups)
