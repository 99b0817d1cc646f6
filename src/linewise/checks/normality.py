"""Normality: never a problem for the coefficients, but prediction limits rest on it."""

import math

import numpy as np

from linewise.checks.case import Case
from linewise.checks.finding import EVIDENCE, Finding
from linewise.checks.suspects import is_yes_or_no
from linewise.core.arrays import Floats
from linewise.core.numbers import level_percent, percent
from linewise.core.words import listed
from linewise.inference.distributions import t_critical, t_p_value

NAME = "normality"
LEAST_ROWS = 20
_GIST = "affects prediction limits"


def judge(case: Case) -> Finding:
    """Skewness and tails of the residuals, without the suspect rows and relative to the local spread."""
    clean, spread = case.clean, case.spread
    if case.no_scatter:
        return Finding(NAME, "unknown", case.no_scatter)
    if is_yes_or_no(case.sample):
        message = "The outcome has two values only, so its residuals are not normal and prediction limits mean nothing."
        return Finding(NAME, "minor", message, gist=_GIST)
    unequal = spread.p_value < EVIDENCE
    residuals = clean.standardized / (spread.at(case.sample)[clean.keep] if unequal else 1)
    skewness, kurtosis, p_skewness, p_kurtosis = shape_tests(residuals)
    if unequal:
        # Dividing by an estimated spread can itself bend the shape, so a fault must show either way.
        p_skewness, p_kurtosis = map(max, (p_skewness, p_kurtosis), shape_tests(clean.standardized)[2:])
    if min(p_skewness, p_kurtosis) >= EVIDENCE:
        if len(residuals) < LEAST_ROWS:
            rows = "rows" if case.fit.solution.count < LEAST_ROWS else "rows besides the outlying or lone ones"
            message = f"With fewer than {LEAST_ROWS} {rows}, the shape of the residuals hardly shows."
            return Finding(NAME, "unknown", message)
        return Finding(NAME, "ok", f"{_allowing(case, unequal)} residuals show no skewness, and no unusual tails.")
    if case.dependence.serial or case.dependence.identifier or (unequal and p_skewness >= EVIDENCE and kurtosis > 0):
        cause = "unequal variance" if unequal else "related rows"
        return Finding(NAME, "unknown", f"The residuals do not look normal, but {cause} alone can have that effect.")
    shape = f"have {'heavier' if kurtosis > 0 else 'lighter'} tails than a normal curve"
    if p_skewness < EVIDENCE and skewness**2 > abs(kurtosis) / 20:
        shape = f"are skewed to the {'right' if skewness > 0 else 'left'}"
    level, e = case.spec.level, case.whole.standardized
    limit = float(t_critical(level, case.whole.df))
    message = (
        f"The residuals {shape}. The coefficients' intervals hardly depend on that, but prediction limits do: "
        f"{percent(float((e < -limit).mean()))} of the rows lie below their {level_percent(level)} limits and "
        f"{percent(float((e > limit).mean()))} above, where {percent((1 - level) / 2)} each would be right."
    )
    return Finding(NAME, "minor", message, gist=_GIST)


def _allowing(case: Case, unequal: bool) -> str:
    """The start of a sentence, which names what was allowed for, since a plot of the residuals still shows it."""
    faults = {
        "the outlying rows": len(case.suspects),
        "the missed pattern": len(case.curves),
        "the unequal spread": unequal,
    }
    found = [name for name, present in faults.items() if present]
    return f"Apart from {listed(found)}, the" if found else "The"


def shape_tests(values: Floats) -> tuple[float, float, float, float]:
    """Skewness, excess kurtosis, and their p-values by D'Agostino (1970) and Anscombe and Glynn (1983)."""
    n, centred = len(values), values - values.mean()
    squares = centred * centred
    if n < 8 or (variance := float(squares.mean())) < 1e-12:
        return 0.0, 0.0, 1.0, 1.0
    skewness, kurtosis = float(squares @ centred) / n / variance**1.5, float(squares @ squares) / n / variance**2
    y = skewness * math.sqrt((n + 1) * (n + 3) / (6 * (n - 2)))
    w = math.sqrt(6 * (n * n + 27 * n - 70) * (n + 1) * (n + 3) / ((n - 2) * (n + 5) * (n + 7) * (n + 9)) - 2) - 1
    z_skewness = math.asinh(y * math.sqrt((w - 1) / 2)) / math.sqrt(math.log(w) / 2)
    x = (kurtosis - 3 * (n - 1) / (n + 1)) / math.sqrt(24 * n * (n - 2) * (n - 3) / ((n + 1) ** 2 * (n + 3) * (n + 5)))
    b = 6 * (n * n - 5 * n + 2) / ((n + 7) * (n + 9)) * math.sqrt(6 * (n + 3) * (n + 5) / (n * (n - 2) * (n - 3)))
    a = 6 + 8 / b * (2 / b + math.sqrt(1 + 4 / b**2))
    root = ((1 - 2 / a) / max(1 + x * math.sqrt(2 / (a - 4)), 1e-9)) ** (1 / 3)
    z_kurtosis = (1 - 2 / (9 * a) - root) / math.sqrt(2 / (9 * a))
    p_skewness, p_kurtosis = t_p_value(np.array([z_skewness, z_kurtosis]), math.inf).tolist()
    return skewness, kurtosis - 3, p_skewness, p_kurtosis
