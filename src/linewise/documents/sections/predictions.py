"""Predictions as they are printed: beside their inputs, under plain headings."""

from functools import partial
from typing import Any

from linewise.core.document import Grid
from linewise.core.numbers import UNDEFINED, level_percent, short
from linewise.core.tables import Table, records
from linewise.describe.effects.estimate import Estimate
from linewise.inference.prediction.forecast import COLUMNS
from linewise.inference.result import Result
from linewise.narrative.phrases.names import Names
from linewise.narrative.phrases.rounding import at_places, shared_places

# Inputs are shown as they were given, to all the digits that people type.
_INPUT_DIGITS = 10


def prediction_grid(result: Result, part: Table, level: float | None) -> Grid:
    """Some predictions behind their row numbers and predictors. A column with no value at all is left out."""
    names, shown = Names(result.fit).columns, level_percent(level or result.fit.spec.level)
    rows = records(part)
    # An input that is named like one of our columns carries a suffix.
    titles = {name: named.title for name, named in names.items()}
    inputs = {
        key: titles.get(key) or titles[key.removesuffix("_given")] for key in part if key not in ("row", *COLUMNS)
    }
    header = ("Row", *inputs.values(), "Predicted", "SE", f"{shown} CI", f"{shown} prediction limits", "Extrapolated")
    cells = [(str(row["row"]), *(_input(row[key]) for key in inputs), *_predicted(row)) for row in rows]
    kept = [at for at in range(len(header)) if at <= len(inputs) + 1 or any(row[at] != UNDEFINED for row in cells)]
    return Grid(
        tuple(header[at] for at in kept), tuple(tuple(row[at] for at in kept) for row in cells), "r" * len(kept)
    )


def _input(value: Any) -> str:
    return value if isinstance(value, str) else short(value, _INPUT_DIGITS)


def _predicted(row: dict[str, Any]) -> tuple[str, ...]:
    fit, error, low, high = (float("nan") if row[key] is None else row[key] for key in COLUMNS[:4])
    value = Estimate(fit, error if error >= 0 else (high - low) / 4, 0, 0, low, high)
    places = shared_places([value])
    show = partial(at_places, value=value, places=places)

    def limits(kind: str) -> str:
        ends = row[f"{kind}_low"], row[f"{kind}_high"]
        return UNDEFINED if None in ends else " to ".join(map(show, ends))

    extrapolated = {True: "yes", False: "no", None: UNDEFINED}[row["extrapolated"]]
    return show(fit), show(error), limits("ci"), limits("pi"), extrapolated
