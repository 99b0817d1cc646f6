"""Overdispersion: do counts or proportions scatter more than their family allows?"""

import math
from collections.abc import Iterator

import numpy as np

from linewise.checks.case import Case
from linewise.checks.equal_variance import robust_ratios
from linewise.checks.finding import EVIDENCE, TOO_NARROW, TOO_WIDE, Finding
from linewise.checks.phrases import worst_ratio, wrong_interval
from linewise.checks.suspects import is_yes_or_no
from linewise.core.advice import Change
from linewise.core.numbers import number
from linewise.inference.distributions import chi_square_p_value

NAME = "overdispersion"


def judge(case: Case) -> Finding:
    """Extra scatter is a problem unless the standard errors allow for it."""
    binomial = case.spec.family == "binomial"
    if binomial and is_yes_or_no(case.sample) and case.sample.y.max() - case.sample.y.min() == 1:
        return Finding(NAME, "ok", "A yes/no outcome has no variance of its own to be too large.")
    dispersion, df = _dispersion(case, binomial)
    if df < 3:
        return Finding(NAME, "unknown", "There are too few rows or events to measure the scatter.")
    above = chi_square_p_value(dispersion * df, df)
    model = "a binomial model" if binomial else "a Poisson model"
    found = f"The variance about the fit is {number(dispersion, 2)} times what {model} expects"
    if 2 * min(above, 1 - above) >= EVIDENCE:
        return Finding(NAME, "ok", f"{found}, which is within chance.")
    if case.result.covariance.matrix is not None:
        message = f"{found}. The standard errors allow for that; likelihood-ratio tests and AIC do not."
        return Finding(NAME, "minor", message, gist="the errors allow for it")
    if not TOO_WIDE <= (ratio := math.sqrt(dispersion)) <= TOO_NARROW:
        ratios = robust_ratios(case)
        ratios = np.maximum(ratios, 1) if ratio > 1 else np.minimum(ratios, 1)
        slope = worst_ratio(ratios)
        size = wrong_interval(case, 0, ratio) if slope is None else wrong_interval(case, slope, float(ratios[slope]))
        return Finding(NAME, "problem", f"{found}, so {size}.")
    return Finding(NAME, "minor", f"{found}, which changes the intervals little.", gist="slight")


def _dispersion(case: Case, binomial: bool) -> tuple[float, float]:
    """Pearson's dispersion with each row weighted by its precision, and the df of a chi-square that matches it."""
    line = case.clean
    information = line.roots**2
    # The variance of a squared Pearson residual grows as the expected events grow few.
    precision = 1 / (2 + 1 / information)
    if binomial:
        precision *= 1 - 1 / np.maximum(line.weights[line.keep], 1)
    weight = float(precision @ (1 - line.leverage))
    return float(precision @ line.e**2) / (weight or 1), 2 * weight


def remedies(case: Case) -> Iterator[Change]:
    """Errors that are measured from the scatter itself."""
    yield Change("take the errors from the scatter itself", {"se": "hc3"})
