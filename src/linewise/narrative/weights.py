"""Moved. This name goes once nothing imports it."""

from linewise.narrative.phrases.sampling import size_phrase, weights_name, weights_notice

__all__ = ["size_phrase", "weights_name", "weights_notice"]
