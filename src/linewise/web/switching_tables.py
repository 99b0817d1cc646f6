"""Opening another file or sheet. The model is kept where the new table is a corrected copy, and dropped otherwise."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError, LinewiseError
from linewise.core.read_options import EVERY_COLUMN
from linewise.core.words import listed
from linewise.formula.editing import used_columns, without_any_use
from linewise.web import formulas
from linewise.web.analysis import PAGE_OPTIONS, Analysis, Content, reading_in
from linewise.web.wording import title_of

# A table is a copy if it shares this much of the columns: with all that the model uses, or without some.
_SHARED_WITH_MODEL, _SHARED = 0.5, 0.8


class StepResult(NamedTuple):
    """The state after a step, and what to tell. ``is_fresh`` says that the earlier models have no bearing on it."""

    analysis: Analysis
    said: Sequence[Notice]
    is_fresh: bool = False


def opened(before: Analysis, key: str, reading: Content) -> StepResult:
    """Turn to a table. Raises if it cannot be read, with ways on that include ``reading``."""
    fresh = Analysis(before.workspace, key, "", {}).changed(reading)
    inherited = {name: value for name, value in reading_in(before.options).items() if name not in reading}
    without_sheet = {name: value for name, value in inherited.items() if name != "sheet"}
    for options in (inherited, without_sheet, {}) if before.key else ():
        with suppress(LinewiseError):
            # The formula may name a heading of replicates, and so decide how the table is read.
            candidate = replace(fresh.changed(options), formula=before.formula)
            if _is_copy(before, candidate):
                return _carried(before, candidate)
    try:
        _require_rows(fresh)
    except LinewiseError as error:
        error.ways = tuple(Change(way.purpose, {**reading, **way.options}) for way in error.ways)
        raise
    return StepResult(fresh, [], is_fresh=True)


def without_exclusions(outcome: StepResult, reason: str) -> StepResult:
    """Put back the rows that were left out, and offer to leave them out again."""
    rows = outcome.analysis.options.get("exclude")
    if not rows:
        return outcome
    which = f"Row {rows[0]} is" if len(rows) == 1 else f"Rows {listed(map(str, rows))} are"
    again = Change(f"leave {'it' if len(rows) == 1 else 'them'} out here too", {"exclude": rows})
    notice = Notice(f"{which} no longer left out, as {reason}.", (again,))
    return StepResult(outcome.analysis.changed({"exclude": None}), [*outcome.said, notice])


def _require_rows(analysis: Analysis) -> None:
    if not analysis.table.contents.rows:
        raise DataError(f"There are no rows in {analysis.table.source.name}. Open a table with data.")


def _is_copy(before: Analysis, after: Analysis) -> bool:
    new, terms = set(after.table.source.columns), before.terms
    used = {*formulas.outcome_columns(terms), *used_columns(terms)}
    try:
        old = set(before.table.source.columns)
    except LinewiseError:
        # The earlier file has gone with a restart, so only the model can tell.
        return bool(used) and used <= new
    return len(old & new) >= (_SHARED_WITH_MODEL if used and used <= new else _SHARED) * max(len(old), len(new))


def _carried(before: Analysis, after: Analysis) -> StepResult:
    _require_rows(after)
    columns, terms = after.table.source.columns, before.terms
    gone = [name for name in used_columns(terms) if name not in columns]
    for name in gone:
        terms = without_any_use(terms, name)
    if lost := [name for name in formulas.outcome_columns(terms) if name not in columns]:
        terms = replace(terms, outcome=formulas.NO_OUTCOME)
    gone += lost
    old = set[str]()
    with suppress(LinewiseError):
        old = set(before.table.source.columns).difference(columns)
    own = {name: value for name, value in before.options.items() if name not in reading_in(before.options)}
    options = _options_without({**own, **after.options}, old)
    gone += [name for name in old if name not in gone and _options_without(own, [name]) != own]
    after = replace(after, formula=formulas.written(terms) if gone else before.formula, options={}).changed(options)
    after = replace(after, per={name: step for name, step in before.per.items() if name in columns})
    kept = ["the model"] if after.formula else []
    kept += [f"“{title_of(name)}”" for name in reading_in(after.options) if name != "sheet"]
    said = [Notice(f"The columns are much the same, so this was kept: {listed(kept)}.")] if kept else []
    if gone:
        said.append(Notice(f"This table lacks {listed(gone)}, so the model goes without."))
    return without_exclusions(StepResult(after, said), "this is another table")


def _options_without(options: Content, columns: Collection[str]) -> Content:
    """The options without what they say of these columns. A list of cells may hold a column's name by chance."""
    return {
        name: [own for own in value if own not in columns] or None
        if PAGE_OPTIONS[name].form == "columns" and isinstance(value, list)
        else _without(value, columns)
        for name, value in options.items()
    }


def _without(value: Any, columns: Collection[str]) -> Any:
    """An option's value without what it says of these columns."""
    if isinstance(value, Mapping):
        return {name: item for name, item in value.items() if name == EVERY_COLUMN or name not in columns} or None
    if isinstance(value, list):
        items = (_without(item, columns) if isinstance(item, Mapping) else item for item in value)
        return [item for item in items if item is not None]
    return None if isinstance(value, str) and value in columns else value
