"""The test of a model against a special case of it."""

from linewise.estimators.fit import Fit
from linewise.estimators.nesting import NOT_NESTED, Restriction, adds_certain_rows, restriction
from linewise.formula.terms import bends_in
from linewise.inference.estimates import JointTest
from linewise.inference.result import Result
from linewise.inference.summary import deviance_test

_NOT_STRAIGHT = (
    "a model with an estimated bend is tested only against a least-squares fit of the same outcome to some of its "
    "other terms. To test a term with the bend kept, use anova or test"
)


def nested_test(small: Fit, large: Result) -> JointTest | str:
    """The test of what ``large`` adds to ``small``, under its own errors; or why there is none."""
    found = _nested_test(small, large)
    return _NOT_STRAIGHT if found is NOT_NESTED and bends_in(*large.fit.design.formula.variables) else found


def _nested_test(small: Fit, large: Result) -> JointTest | str:
    fit, df = large.fit, large.fit.parameters - small.parameters
    # Absorbed effects may be a larger model's columns, if its kind has smaller cases of itself at all.
    judge = small if not small.has_one_level and fit.estimator.nests(fit, fit) else fit
    if df <= 0 or not judge.estimator.nests(fit, small):
        return NOT_NESTED
    if isinstance(found := restriction(small, fit), str):
        return found
    if not large.model_based and adds_certain_rows(small, fit):
        return "the larger adds an infinite coefficient, which only a likelihood ratio can test, under classical errors"
    if not fit.has_one_level:
        inner, outer = (own.deviance or own.sums_of_squares for own in (small, fit))
        if large.model_based and inner and outer:
            return deviance_test(fit, inner.residual - outer.residual, df)
        if len(found.directions) != df:
            return "added effects of groups can be tested only under classical errors, and without instruments"
    return restriction_test(found, large)


def restriction_test(held: Restriction, large: Result) -> JointTest:
    """Wald's test, or the kind's own, under the larger model's errors."""
    distances = held.directions @ large.fit.solution.effects - held.values
    return large.orthonormal.test_directions(held.directions, distances)
