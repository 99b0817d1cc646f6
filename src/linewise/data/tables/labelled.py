"""Columns whose values carry labels, as SPSS, Stata and SAS keep them."""

import re
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import polars as pl

from linewise.core.advice import Notice
from linewise.core.errors import DataError
from linewise.core.numbers import exact
from linewise.core.read_options import ReadOptions
from linewise.core.words import listed
from linewise.data.cells.problems import as_missing, as_real, quoted
from linewise.data.cells.readings import Numbers, Reading, Words, numbers_among
from linewise.data.chunk import ColumnInfo

_NO_ANSWER = re.compile(
    r"\b(?:missing|refused?|refusal|(?:don.?t|do not) know|no (?:answer|response|data)|unknown|inapplicable"
    r"|not (?:applicable|asked|answered|available|stated|ascertained)|keine angabe|wei(?:ß|ss) nicht)\b"
    r"|^(?:dk|n/?a|iap)$",
    re.IGNORECASE,
)


def labelled_reading(
    name: str,
    cells: pl.Series,
    labels: Mapping[float, str],
    as_labels: bool,
    options: ReadOptions,
    locate: Callable[[int], str],
) -> Reading:
    """A factor where most values have labels; otherwise a scale or a measurement, and so numbers."""
    declared = numbers_among(options.missing)
    declared += [code for code, label in labels.items() if label in options.missing]
    values = [value for value in cells.drop_nulls().drop_nans().unique().sort() if value not in declared]
    named = {value: labels[value] for value in values if value in labels}
    kept = numbers_among(options.keep)
    unanswered = [value for value, label in named.items() if _NO_ANSWER.search(label) and value not in kept]
    answers = len(values) - len(unanswered)
    texts = [exact(value) for value in unanswered]
    if named and (as_labels or 3 * (len(named) - len(unanswered)) > 2 * answers):
        factor = _factor(values, named, declared, options)
        if not unanswered:
            return factor
        text = f"In {name}, {_shown(named, unanswered)} was not declared missing, and counts as a value."
        return replace(factor, notices=(Notice(text, (as_missing(options, *texts),)),))
    if unanswered:
        row = int((cells == unanswered[0]).arg_true()[0]) + 1
        raise DataError(
            f"The column {name} holds {_shown(named, unanswered)}, first in {locate(row)}. "
            "That looks like a code for a missing value, but the file does not declare it as one.",
            [as_missing(options, *texts), as_real(options, *texts)],
        )
    reading = Numbers(replace(options, missing=options.missing.adding(*map(exact, declared))))
    if not named:
        return reading
    text = (
        f"Only some values of {name} have labels, {_shown(named, list(named))}, so it was read as numbers. "
        f"For categories, write factor({name})."
    )
    return replace(reading, notices=(Notice(text),))


def _shown(labels: Mapping[float, str], values: list[float]) -> str:
    return listed((f"{exact(value)} ({quoted(labels[value])})" for value in values), most=4)


def _factor(values: list[float], labels: Mapping[float, str], declared: list[float], options: ReadOptions) -> Words:
    texts = {value: labels.get(value) or exact(value) for value in values}
    uses = Counter(texts.values())
    levels = {value: text if uses[text] == 1 else f"{text} ({exact(value)})" for value, text in texts.items()}
    renamed: dict[str, str | None] = {exact(value): levels.get(value) for value in [*values, *declared]}
    info = ColumnInfo("text", tuple(levels.values()), {level: float(value) for value, level in levels.items()})
    return Words(options, info, renamed=renamed)
