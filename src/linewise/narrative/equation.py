"""Moved. This name goes once nothing imports it."""

from linewise.narrative.phrases.equation import MOST_TERMS, equation, labelled_equation

__all__ = ["MOST_TERMS", "equation", "labelled_equation"]
