"""Moved. This name goes once nothing imports it."""

from linewise.narrative.phrases.outcome_scales import (
    DateOutcome,
    LinearProbability,
    LoggedOutcome,
    Odds,
    Outcome,
    Probability,
    Rate,
    RatioOutcome,
    Risk,
    in_points,
    outcome_of,
    ratio_name,
)

__all__ = [
    "DateOutcome",
    "LinearProbability",
    "LoggedOutcome",
    "Odds",
    "Outcome",
    "Probability",
    "Rate",
    "RatioOutcome",
    "Risk",
    "in_points",
    "outcome_of",
    "ratio_name",
]
