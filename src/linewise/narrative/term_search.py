"""Moved. This name goes once nothing imports it."""

from linewise.narrative.kinds.selection import ChosenTerms, search_sentences, stability_sentences

__all__ = ["ChosenTerms", "search_sentences", "stability_sentences"]
