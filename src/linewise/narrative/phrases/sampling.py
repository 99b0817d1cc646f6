"""The sample in words: its size, its weights and its clusters."""

from linewise.core.advice import Notice
from linewise.core.words import counted
from linewise.estimators.fit import Fit
from linewise.estimators.weighting import as_weight_kind
from linewise.formula.syntax import Name
from linewise.formula.tokens import lag_of
from linewise.inference.result import Result
from linewise.passes.accounting import missing_words

# The kinds of weight that count no people or trials.
UNCOUNTED_WEIGHTS = ("precision", "sampling")
_MEANINGS = {
    "precision": "are precision weights: twice the weight means half the variance",
    "trials": "count as each row's number of trials",
    "frequency": "count the observations that each row stands for",
    "sampling": "are sampling weights: they make the rows representative, and the errors are robust",
}
_NAMES = {
    "precision": "precision weights",
    "trials": "the number of trials",
    "frequency": "frequency weights",
    "sampling": "sampling weights",
}


def weights_notice(fit: Fit) -> Notice:
    """What a weighted fit takes its weights to mean, with the other meanings where nothing settled that."""
    kind = fit.design.weight_kind or ""
    unsettled = (
        kind == "precision" and fit.spec.weight_kind is None and fit.design.weights == Name(fit.spec.weights or "")
    )
    others = (as_weight_kind(other) for other in fit.estimator.weight_kinds if unsettled and other != kind)
    return Notice(f"The weights in {fit.spec.weights} {_MEANINGS[kind]}.", tuple(others))


def weights_name(fit: Fit) -> str:
    """For a methods paragraph: ``sampling weights``."""
    return _NAMES[fit.design.weight_kind or ""]


def size_phrase(fit: Fit, noun: str = "row") -> str:
    """``442 rows``, or where weights count people or trials, ``300 observations in 4 rows``."""
    if fit.observations == fit.row_count:
        return counted(fit.row_count, noun)
    things = "trial" if fit.design.weight_kind == "trials" else "observation"
    return f"{counted(fit.observations, things)} in {counted(fit.row_count, 'row' if noun == 'observation' else noun)}"


def missing_reason(fit: Fit) -> str:
    """What the rows that were left out had. The first rows of a series lack nothing but a row to lag from."""
    lags = [name for name in fit.tally.missing if lag_of(name)]
    if not lags:
        return missing_words(fit.tally)
    return (
        "no earlier value" if len(lags) == len(fit.tally.missing) else f"no earlier value or {missing_words(fit.tally)}"
    )


def clustered_by(result: Result) -> str:
    """``clustered by firm``, or ``clustered two ways, by firm and by year``."""
    first, *second = result.fit.spec.clusters
    return f"clustered two ways, by {first} and by {second[0]}" if second else f"clustered by {first}"


def cluster_counts(result: Result) -> str:
    """``500``, or ``500 and 10``."""
    return " and ".join(f"{count:,}" for count in result.covariance.cluster_counts)


def within_clusters(result: Result) -> str:
    """``within each firm and within each year (500 and 10 clusters)``."""
    ways = " and ".join(f"within each {name}" for name in result.fit.spec.clusters)
    return f"{ways} ({cluster_counts(result)} clusters)"
