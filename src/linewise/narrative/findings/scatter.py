"""Findings about the scatter: its shape, its spread, and its size beside what the family allows."""

from linewise.checks.thresholds import TOO_NARROW, TOO_WIDE
from linewise.core.numbers import level_percent, number, percent
from linewise.core.words import listed
from linewise.inference.diagnostics.comparison import has_classical_errors
from linewise.inference.prediction.scatter import LEAST_ROWS
from linewise.narrative.findings.phrases import Phrases, Told, sentences
from linewise.narrative.interpretation.prediction_limits import limits_notice

_LIMITS = "affects prediction limits"


def _other_limits(say: Phrases) -> str:
    """The way to limits that follow the data, after a space, where the fit has them."""
    if say.traits.is_least_squares and say.result.fit.df_residual >= LEAST_ROWS:
        return ' For limits that follow the data, predict with limits set to "spread".'
    return ""


def _counts(say: Phrases) -> str:
    """After a space, the pointer to a model of counts, where the outcome may be one."""
    if not say.evidence.detail("counts"):
        return ""
    groups = "" if say.result.fit.has_independent_rows else ", with the groups as clusters and no random terms"
    return f" If {say.outcome} is a count, the negative binomial family suits it better{groups}."


def shape(say: Phrases) -> Told:
    """Skewed residuals, or unusual tails."""
    (kind, _, value), sizes, level = say.evidence.details[0], say.evidence.sizes, say.result.fit.spec.level
    found = f"have {'heavier' if value > 0 else 'lighter'} tails than a normal curve"
    if kind == "skewness":
        found = f"are skewed to the {'right' if value > 0 else 'left'}"
    # The shares are those of all rows, so they can be right although the limits are wrong in places.
    misses = [sizes[side] / ((1 - level) / 2) for side in ("below", "above")]
    if say.evidence.detail("sound_limits") or 1 / TOO_WIDE < min(misses) <= max(misses) < TOO_WIDE:
        spared = f"That hardly affects the coefficients' intervals, or {level_percent(level)} prediction limits."
        return Told(f"The residuals {found}. {spared}{_counts(say)}", "slight")
    return Told(
        f"The residuals {found}. The coefficients' intervals hardly depend on that, but prediction limits do: "
        f"{percent(sizes['below'])} of the rows lie below their {level_percent(level)} limits and "
        f"{percent(sizes['above'])} above, where {percent((1 - level) / 2)} each would be right."
        f"{_other_limits(say)}{_counts(say)}",
        _LIMITS,
    )


def rough_limits(say: Phrases) -> Told:
    """A fault that shows only in the prediction limits, in the words of their warning."""
    notice = limits_notice(say.result, None, "normal")
    assert notice is not None
    found = notice.text.replace("These", "The usual", 1)
    return Told(f"{found}{_other_limits(say)}", _LIMITS)


def two_values(say: Phrases) -> Told:
    """A numeric model of a yes/no outcome."""
    message = "The outcome has two values only, so its residuals are not normal and prediction limits mean nothing."
    return Told(message, _LIMITS)


def spread(say: Phrases) -> Told:
    """Unequal variance."""
    (kind, names, value), sizes = say.evidence.details[0], say.evidence.sizes
    name, trend = listed(map(say.as_fitted, names)), "grows" if value > 0 else "shrinks"
    where = {
        "fitted": f"{trend} as the fitted value rises",
        "along": f"{trend} as {name} rises",
        "levels": f"differs with {listed(map(say.name, names))}",
        "extremes": f"is {'larger' if value > 0 else 'smaller'} at the extremes of {name}",
    }[kind]
    found = f"The {'weighted scatter' if say.result.fit.spec.weights else 'scatter'} {where}"
    # A contrast between thirds of the rows cannot account for a ratio as large: a few rows do.
    first = ""
    if sizes["contrast"] >= 1.1 * max(sizes.get("too_narrow", 0), sizes.get("too_wide", 0), 1):
        found += f", by a factor of about {say.size('contrast')}"
    elif say.verdict == "problem" and "too_narrow" in sizes and kind != "levels":
        found += ", and is greatest in the few rows that weigh most"
        first = " If those rows are outliers, see to them first."
    limits = "Prediction limits that assume one spread are too narrow in some places and too wide in others."
    limits, gist = (
        ("", "slight")
        if say.evidence.detail("sound_limits") or say.result.fit.scatter is None
        else (limits + _other_limits(say), _LIMITS)
    )
    if say.verdict == "problem":
        return Told(sentences(f"{found}, so {say.wrong_interval}.{first}", limits))
    stands = "That has little effect on the intervals of the slopes."
    stands = stands if has_classical_errors(say.result) else "The standard errors allow for that."
    return Told(sentences(f"{found}.", stands, limits), gist)


def _variance(say: Phrases) -> str:
    lead = "Apart from the outlying rows, the" if say.evidence.detail("outliers") else "The"
    return f"{lead} variance about the fit is {say.size('dispersion')} times what a {say.traits.family} model expects"


def possible_dispersion(say: Phrases) -> Told:
    """An excess of variance that would matter, on weak evidence."""
    return Told(
        f"{_variance(say)}. That falls short of clear evidence, but if the excess is real, the intervals are about "
        f"{number(say.evidence.sizes['dispersion'] ** 0.5, 2)} times too narrow."
    )


def dispersion(say: Phrases) -> Told:
    """Counts or shares that scatter more or less than their family allows."""
    found, root = _variance(say), say.evidence.sizes["dispersion"] ** 0.5
    if say.verdict == "ok":
        return Told(f"{found}, which is within chance.")
    if not has_classical_errors(say.result):
        closing = "The standard errors allow for that; likelihood-ratio tests and AIC do not."
        return Told(f"{found}. {closing}", "the errors allow for it")
    if say.verdict == "minor":
        return Told(f"{found}, which changes the intervals little.", "slight")
    if say.evidence.cause == "table_misfit":
        return Told(
            f"{found}. In a table of counts, that means that the model does not fit: its factors are associated in "
            "ways that it leaves out."
        )
    # Only the root follows from the variance. HC3 errors size one slope, and may be far larger in a small table.
    if root >= TOO_NARROW:
        worst = (
            f" By robust errors, {say.wrong_interval}." if say.evidence.sizes.get("too_narrow", 0) > 1.25 * root else ""
        )
        return Told(f"{found}, so the intervals are about {number(root, 2)} times too narrow.{worst}")
    return Told(f"{found}, so {say.wrong_interval}.")


def variance_trend(say: Phrases) -> Told:
    """An estimated variance that follows the mean, or the number of trials, otherwise than its family says."""
    model = f"the {say.traits.family} model"
    if say.verdict == "ok":
        return Told(f"The variance is estimated, and no departure was found from the form that {model} gives it.")
    rises = say.evidence.details[0].value > 0
    if say.traits.is_count:
        found = f"The variance grows {'faster' if rises else 'more slowly'} with the mean than {model} expects"
    else:
        found = f"Rows with more trials scatter {'more' if rises else 'less'} than {model} expects"
    if not has_classical_errors(say.result):
        return Told(f"{found}. The standard errors allow for that.", "the errors allow for it")
    if say.verdict == "minor":
        return Told(f"{found}, which changes the intervals little.", "slight")
    return Told(f"{found}, so {say.wrong_interval}.")
