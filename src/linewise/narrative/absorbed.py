"""Moved. This name goes once nothing imports it."""

from linewise.narrative.kinds.fixed_effects import FixedEffects, absorbed_sentence, factor_names, is_absorbed

__all__ = ["FixedEffects", "absorbed_sentence", "factor_names", "is_absorbed"]
