"""A mixed model's random part as plain values. Its groups are apart, since a group may be a person."""

import math
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np

from linewise.core.checked import array, count, number, require, typed
from linewise.estimators.fit import Fit
from linewise.estimators.mixed.effects import FittedFactor, KnownGroups, RandomEffects, Uncertainty
from linewise.estimators.mixed.factors import factors_of, parts_of
from linewise.estimators.mixed.intervals import VarianceLimits
from linewise.estimators.mixed.likelihood import TooManyCrossed
from linewise.estimators.mixed.products import Products
from linewise.passes.group_coding import restored_coding

_FACTOR_FIELDS = ("count", "shift", "whitening", "squares")


def saved_variances(random: RandomEffects) -> dict[str, Any]:
    """All that tests and predictions for new groups need."""
    return {
        "factors": [
            {"factor": fitted.factor.name} | {name: getattr(fitted, name) for name in _FACTOR_FIELDS}
            for fitted in random.factors
        ],
        "roots": list(random.roots),
        "covariance": random.covariance,
        "uncertainty": random.uncertainty._asdict(),
        "fixed_variance": random.fixed_variance,
        "undetermined": list(random.undetermined),
        "limits": [*random.limits.parameters, random.limits.icc],
    }


def restored_variances(fit: Fit, saved: dict[str, Any]) -> RandomEffects:
    """What :func:`saved_variances` gave, checked against the fit."""
    named, factors = {factor.name: factor for factor in factors_of(fit.design)}, []
    for own in typed(saved["factors"], list):
        factor = named.pop(typed(own["factor"], str))
        width = len(factor.names)
        matrices = (array(own[name], width, width) for name in ("whitening", "squares"))
        factors.append(FittedFactor(factor, count(own["count"]), array(own["shift"], width), *matrices))
    require(not named and fit.dispersion > 0, "its random terms are not described")
    widths = [part.width for part in parts_of([fitted.factor for fitted in factors])]
    entries, rank, moves = sum(width * (width + 1) // 2 for width in widths), fit.rank, saved["uncertainty"]
    free = len(typed(moves["scatter"], list))
    changes = array(moves["covariance"], free, rank, rank) if free else np.zeros((0, rank, rank))
    limits = np.array([[number(value, math.nan) for value in typed(row, list)] for row in typed(saved["limits"], list)])
    undetermined = [count(at) for at in typed(saved["undetermined"], list)]
    is_whole = limits.shape == (entries + 2, 2) and max(undetermined, default=0) < entries
    require(is_whole and count(moves["df"]) and number(saved["fixed_variance"]) >= 0, "its variances do not agree")
    return RandomEffects(
        fit.spec.reml,
        fit.spec.level,
        factors,
        [array(root, width, width) for root, width in zip(typed(saved["roots"], list), widths, strict=True)],
        fit.dispersion,
        array(saved["covariance"], rank, rank),
        Uncertainty(moves["df"], array(moves["entries"], entries, free), array(moves["scatter"], free), changes),
        number(saved["fixed_variance"]),
        fit.dispersion * fit.solution.count / fit.solution.weight,
        undetermined,
        None,
        VarianceLimits(limits[:-1], limits[-1]),
    )


def saved_groups(random: RandomEffects) -> dict[str, Any]:
    """The groups' labels and sums, from which their effects and the errors of those follow."""
    codings, products, unit = random.groups()
    return {
        "codings": [coding.saved() for coding in codings],
        "unit": unit,
        "fixed": products.fixed,
        "own": list(products.own),
        "against": list(products.against),
        "pairs": [list(pair) for pair in products.pairs.values()],
    }


def with_groups(fit: Fit, random: RandomEffects, saved: Any) -> RandomEffects:
    """The random part with what :func:`saved_groups` gave, checked."""
    codings = [restored_coding(typed(coding, dict)) for coding in typed(saved["codings"], list)]
    shapes = [(len(fitted.factor.names), fitted.count) for fitted in random.factors]
    expected = [(fitted.factor.groups, fitted.count) for fitted in random.factors]
    require([(coding.columns, coding.count) for coding in codings] == expected, "its groups are not the formula's")
    columns, pairs = fit.rank + 1, {}
    for (f, g), (groups, values) in zip(combinations(range(len(shapes)), 2), saved["pairs"], strict=True):
        codes = array(groups, 2, len(groups[0])).astype(np.intp)
        require(codes.min() >= 0 and ([shapes[f][1], shapes[g][1]] > codes.T).all(), "a group is not there")
        pairs[f, g] = codes, array(values, shapes[f][0], shapes[g][0], codes.shape[1])
    products = Products(
        fit.row_count,
        array(saved["fixed"], columns, columns),
        [array(own, k, k, groups) for own, (k, groups) in zip(saved["own"], shapes, strict=True)],
        [array(own, k, columns, groups) for own, (k, groups) in zip(saved["against"], shapes, strict=True)],
        pairs,
    )
    random = replace(random, known=KnownGroups(codings, products, number(saved["unit"])))
    try:
        with np.errstate(all="ignore"):
            require(math.isfinite(random.evaluation.value), "its groups' sums do not agree")
    except TooManyCrossed:
        raise ValueError("it has too many crossed groups") from None
    return random
