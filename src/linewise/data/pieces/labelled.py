"""Columns whose values carry labels, as SPSS, Stata and SAS keep them."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import polars as pl

from linewise.core.advice import Notice
from linewise.core.numbers import exact
from linewise.core.read_options import ReadOptions
from linewise.data.cells.no_answers import no_answers, refuse_no_answers, with_labels
from linewise.data.cells.problems import as_missing
from linewise.data.cells.readings import Numbers, Reading, Words, numbers_among
from linewise.data.chunk import ColumnInfo


@dataclass(frozen=True)
class Codebook:
    """What a statistics package keeps beside a column: its label, and the labels of its values."""

    label: str | None
    values: Mapping[float, str]

    def reading(
        self, name: str, cells: pl.Series, as_labels: bool, options: ReadOptions, locate: Callable[[int], str]
    ) -> Reading:
        """A factor where most values have labels; otherwise a scale or a measurement, and so numbers."""
        declared = numbers_among(options.missing)
        declared += [code for code, label in self.values.items() if label in options.missing]
        values = [value for value in cells.drop_nulls().drop_nans().unique().sort() if value not in declared]
        named = {value: self.values[value] for value in values if value in self.values}
        unanswered = no_answers(named, options)
        answers = len(values) - len(unanswered)
        mostly_labelled = 3 * (len(named) - len(unanswered)) > 2 * answers
        if named and (as_labels or mostly_labelled):
            factor = _factor(values, named, declared, options)
            if not unanswered:
                return factor
            text = f"In {name}, {with_labels(unanswered)} was not declared missing, and counts as a category."
            discreet = f"In {name}, a label that reads like no answer counts as a category."
            return factor.with_notice(Notice(text, (as_missing(options, *map(exact, unanswered)),), discreet=discreet))
        if unanswered:
            row = int(cells.cast(pl.Float64).is_in(list(map(float, unanswered))).arg_true()[0]) + 1
            refuse_no_answers(name, unanswered, options, f", first in {locate(row)}")
        reading = Numbers(replace(options, missing=options.missing.adding(*map(exact, declared))))
        if not named:
            return reading
        text = (
            f"Only some values of {name} have labels, {with_labels(named)}, so it was read as numbers. "
            f"For categories, write factor({name})."
        )
        discreet = f"Only some values of {name} have labels, so it was read as numbers."
        return reading.with_notice(Notice(text, discreet=discreet))


def _factor(values: list[float], labels: Mapping[float, str], declared: list[float], options: ReadOptions) -> Words:
    texts = {value: labels.get(value) or exact(value) for value in values}
    uses = Counter(texts.values())
    levels = {value: text if uses[text] == 1 else f"{text} ({exact(value)})" for value, text in texts.items()}
    renamed: dict[str, str | None] = {exact(value): levels.get(value) for value in [*values, *declared]}
    info = ColumnInfo("text", tuple(levels.values()), {level: float(value) for value, level in levels.items()})
    return Words(options, info, renamed=renamed)
