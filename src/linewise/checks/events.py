"""Events: are there enough of them for the number of coefficients?"""

import numpy as np

from linewise.checks.case import Case
from linewise.checks.finding import Finding
from linewise.checks.phrases import slope_columns, slope_name
from linewise.core.numbers import number, short
from linewise.core.words import counted, listed
from linewise.design.levels import factor_inner
from linewise.formula.syntax import columns_in, label

NAME = "events"
# Events per slope: errors are common below the first, and rare from the second (Vittinghoff and McCulloch 2007).
TOO_FEW, ENOUGH = 5, 10
# The small-sample bias of a slope, in its standard errors.
HARMFUL_BIAS, NOTABLE_BIAS = 0.5, 0.25


def judge(case: Case) -> Finding:
    """Too few events are a problem where they bias the coefficients."""
    fit, (trials, events) = case.fit, case.sample.totals.tolist()
    rarer = fit.spec.family == "binomial" and trials - events < events
    count, slopes = trials - events if rarer else events, max(1, fit.solution.rank - fit.design.formula.intercept)
    found = (
        f"The data hold {counted(round(count), 'non-event' if rarer else 'event')} for {counted(slopes, 'coefficient')}"
    )
    slope, bias = _largest_bias(case)
    biased = f"{slope_name(case, slope)} is biased by about {number(bias, 1)} of its standard error"
    each = count / slopes
    if each < TOO_FEW or (each < ENOUGH and bias >= HARMFUL_BIAS):
        message = (
            f"{found}, or {short(each, 2)} each. With so few, coefficients tend to be exaggerated and their intervals "
            f"are unreliable{f': {biased}' if NOTABLE_BIAS <= bias < 1 else ''}. More data are needed, or fewer terms "
            "chosen without looking at the outcome."
        )
        return Finding(NAME, "problem", message)
    if fit.design.certain:
        levels = listed(
            f"{label(factor_inner(f))} = {level}" for f, found in fit.design.certain.items() for level in found
        )
        message = f"The outcome never varies where {levels}, so there is no coefficient for that. The others stand."
        columns = tuple(columns_in(*fit.design.certain))
        return Finding(NAME, "minor", message, columns=columns, gist="a level has no estimate")
    if bias >= NOTABLE_BIAS:
        message = f"{found}, but few bear on {slope_name(case, slope)}, so its size and interval are rough."
        return Finding(NAME, "minor", message, columns=slope_columns(case, slope), gist="few for one coefficient")
    if each < ENOUGH:
        message = (
            f"{found}, or {short(each, 2)} each. The bias is small, but the fit will look better here than on new data."
        )
        return Finding(NAME, "minor", message, gist="few for the number of terms")
    return Finding(NAME, "ok", f"{found}, which is enough.")


def _largest_bias(case: Case) -> tuple[int, float]:
    """The slope with the largest first-order bias (Cordeiro and McCullagh 1991), and that bias in standard errors."""
    sample = case.sample
    skew = sample.view.fitted - 0.5 if case.spec.family == "binomial" else np.full(len(sample.rows), -0.5)
    biases = sample.pulls[:, sample.usable] @ (sample.leverage * skew)[sample.usable]
    sizes = np.abs(biases) * case.fit.solution.count / len(sample.rows) / np.linalg.norm(sample.slopes.map, axis=1)
    return int(sizes.round(9).argmax()), float(sizes.max()) if sample.complete else 0.0
