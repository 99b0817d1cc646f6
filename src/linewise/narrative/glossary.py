"""Moved. This name goes once nothing imports it."""

from linewise.narrative.textbook.glossary import definitions, glossary_document

__all__ = ["definitions", "glossary_document"]
