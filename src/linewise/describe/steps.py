"""Moved. This name goes once nothing imports it."""

from linewise.describe.effects.increments import (
    PERIODS,
    checked_steps,
    default_step,
    looks_whole,
    natural_factor,
    natural_step,
    round_values,
    steps_of,
    three_values,
)

__all__ = [
    "PERIODS",
    "checked_steps",
    "default_step",
    "looks_whole",
    "natural_factor",
    "natural_step",
    "round_values",
    "steps_of",
    "three_values",
]
