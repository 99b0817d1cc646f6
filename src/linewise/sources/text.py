"""Decide what a frame's text column means."""

from collections.abc import Callable
from dataclasses import dataclass

from linewise.core.advice import Notice
from linewise.core.spec import ReadOptions
from linewise.sources.chunk import TEXT, Column, ColumnInfo, Labels


@dataclass(frozen=True)
class TextReading:
    """How to read a text column. ``convert`` takes a chunk of it and those rows' numbers."""

    info: ColumnInfo
    convert: Callable[[Labels, range], Column]
    notices: tuple[Notice, ...] = ()


def read_text(
    name: str, head: Labels, rows: range, meant_as_labels: bool, options: ReadOptions
) -> TextReading:
    """Judge a column by its first chunk with any values."""
    return TextReading(TEXT, _unchanged)


def _unchanged(column: Labels, rows: range) -> Column:
    return column
