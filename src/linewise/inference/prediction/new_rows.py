"""Open a table of new rows under a fitted design."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from operator import add
from typing import Any

import numpy as np

from linewise.core.advice import Notice
from linewise.core.errors import DataError, LinewiseError
from linewise.core.names import find_columns, folded
from linewise.core.numbers import exact
from linewise.core.read_options import CellValues, ReadOptions, make_read_options, normalised
from linewise.data.cells.judging import MOST_DISTINCT
from linewise.data.cells.periods import period_start
from linewise.data.cells.problems import DECIMAL_WAYS
from linewise.data.cells.readings import tidied
from linewise.data.chunk import Chunk, Column, ColumnInfo, Labels, is_missing, zone_shift
from linewise.data.inputs import path_names, pinned
from linewise.data.opening import open_source
from linewise.data.source import Scan, Source
from linewise.design.binding import cluster_columns
from linewise.design.conditions import matched_levels
from linewise.design.design import Design
from linewise.design.levels import factor_inner
from linewise.design.screen import RowError
from linewise.estimators.fit import Fit
from linewise.formula.resolving import stored_columns
from linewise.formula.syntax import Name, Node, columns_in, label, renamed
from linewise.formula.uses import compared_columns
from linewise.inference.prediction.domain import numeric_columns, outcome_columns, weight_columns
from linewise.inference.prediction.new_groups import NewGroups
from linewise.inference.prediction.spellings import Spelling
from linewise.passes.group_coding import GroupCoding
from linewise.passes.lags import Series, with_lags
from linewise.passes.ordering import with_periods
from linewise.passes.time_steps import TimeStep

# The options that say where a table lies in its file, and how the file is written.
_LAYOUT = ("sheet", "separator", "encoding", "header_row", "hidden_rows")
_WORDS = ("text", "boolean")


@dataclass(frozen=True)
class Translation:
    """Brings a new table's chunks to the names and kinds that the design learnt. Can be sent to a worker."""

    design: Design
    names: dict[str, str]
    info: dict[str, ColumnInfo]
    categories: frozenset[str]
    spellings: Mapping[str, Spelling]

    @property
    def new_design(self) -> Design:
        """The design, reading categories as the new table stores them."""
        learnt = self.design.info
        info = {
            name: replace(learnt[name], kind="date") if self.info[name].kind == "date" else learnt[name]
            for name in self.names
        }
        return replace(self.design, info={**learnt, **info})

    def __call__(self, chunk: Chunk) -> Chunk:
        zones = {zone_shift(name): zone_shift(own) for name, own in self.names.items()}
        shifts = {name: chunk.columns[own] for name, own in zones.items() if own in chunk.columns}
        return Chunk(chunk.rows, {name: self._column(name, chunk) for name in self.names} | shifts)

    def _column(self, name: str, chunk: Chunk) -> Column:
        column, learnt, new = chunk.columns[self.names[name]], self.design.info[name], self.info[name]
        if name in self.spellings:
            return self.spellings[name](column)
        if name in self.categories or is_missing(column).all():
            return column
        if isinstance(column, Labels):
            codes = _joined_codes(name, learnt, new)
            is_date = learnt.kind == "date"
            values = (period_start(level) if is_date else codes.get(level, _number(level)) for level in column.levels)
            numbers = column.mapped(values, np.nan, np.float64)
            unknown = np.isnan(numbers) & ~is_missing(column)
            if unknown.any():
                at = int(unknown.argmax())
                wanted = "a date such as 2026-03-01" if is_date else "a number"
                raise RowError(
                    f"{name} is {column.levels[column.codes[at]]!r} in {{row}}, and the model needs {wanted}.",
                    int(chunk.rows[at]),
                )
            return numbers
        if (learnt.kind == "date") != (new.kind == "date"):
            kinds = ("dates", "numbers") if learnt.kind == "date" else ("numbers", "dates")
            raise DataError(
                f"The model was fitted to {kinds[0]} in {name}, and the new rows have {kinds[1]}. Give {kinds[0]}."
            )
        return column


def _joined_codes(name: str, learnt: ColumnInfo, new: ColumnInfo) -> Mapping[str, float]:
    """The number behind each label. A fitted label keeps its code, and another has the new table's if the two agree."""
    fitted, own = learnt.codes or {}, new.codes or {}
    moved = [level for level, code in own.items() if fitted.get(level, code) != code]
    if moved and (others := [level for level in own if level not in fitted]):
        raise DataError(
            f"The values of {name} are coded differently in the new rows: {moved[0]} is {own[moved[0]]:g}, not "
            f"{fitted[moved[0]]:g}, so {others[0]} has no known number. Give them the fitted data's codes."
        )
    return {**own, **fitted}


def _number(level: str) -> float:
    try:
        return float(level)
    except ValueError:
        return np.nan


@dataclass(frozen=True)
class NewRows:
    """A table of new rows, opened. ``given`` is the data as it was passed."""

    given: Any
    source: Source
    scan: Scan
    translate: Translation
    groups: NewGroups
    remarks: tuple[Notice, ...] = ()

    @property
    def notices(self) -> tuple[Notice, ...]:
        """What was assumed in reading the rows; complete after one whole pass."""
        return (*self.remarks, *self.scan.notices, *self.groups.notices)


def open_new_rows(
    fit: Fit,
    data: Any,
    reading: Mapping[str, Any],
    needed: Sequence[str],
    optional: Sequence[str] = (),
    keeps_empty_rows: bool = False,
) -> NewRows:
    """The ``needed`` columns, and those of ``optional`` that the table has, read as the fitted data was.

    ``reading`` holds keywords that override the fit's. The fit's decimal mark gives way where the cells rule it out.
    """
    given, told = pinned(data), fit.spec.read
    asked = {name: value for name, value in reading.items() if value is not None}
    own = make_read_options(asked)
    inherited: dict[str, Any] = {"decimal": told.decimal, "dates": told.dates, "times": told.times, "flags": told.flags}
    if path_names(given):
        inherited["percent_cells"] = told.percent_cells
    cells = {
        "missing": _without(told.missing, own.keep).joined(own.missing),
        "keep": _without(told.keep, own.missing).joined(own.keep),
    }
    options = replace(
        make_read_options(inherited | asked | cells),
        usual=fit.settled,
        known_levels=_known_levels(fit),
        inherits_decimal=told.decimal is not None and own.decimal is None,
        keeps_empty_rows=keeps_empty_rows,
        # Values that are typed in are meant, however far out they lie.
        seeks_codes=not isinstance(given, Mapping),
    )
    source, options = _opened(given, told, options, needed)
    find_columns(own.named_columns, source.columns, _place(source))
    if not options.inherits_decimal:
        return _scanned(fit, given, source, needed, optional)

    def by_own_mark() -> NewRows:
        reopened = open_source(given, replace(options, decimal=None), needed)
        remark = Notice("The new rows have another decimal mark than the fitted data had, and were read by their own.")
        return replace(_tried(_scanned(fit, given, reopened, needed, optional)), remarks=(remark,))

    # The fit's mark holds in a file like the fitted one, against whose other columns it was given.
    disputed = source.other_mark_beside not in (None, fit.settled.get("other_mark_beside"))
    if disputed and source.other_mark_beside == normalised(options).decimal:
        return by_own_mark()
    try:
        rows = _tried(_scanned(fit, given, source, needed, optional))
    except DataError as error:
        if not any("decimal" in way.options for way in error.ways):
            raise
        try:
            return by_own_mark()
        except DataError:
            raise error from None
    if not disputed:
        return rows
    reread = by_own_mark()
    for notice in (*rows.scan.notices, *reread.scan.notices):
        if notice.assumption and any(way in DECIMAL_WAYS.values() for way in notice.ways):
            raise DataError(
                f"The model was fitted with one decimal mark, and some columns of {source.name} show the other, so its "
                "numbers with three digits after a mark can be read in two ways.",
                list(DECIMAL_WAYS.values()),
            )
    return reread


def _known_levels(fit: Fit) -> dict[str, frozenset[str]]:
    """The fitted levels of each column of words, which a few new rows must not respell or take for missing."""
    design = fit.design
    # Reading would be slow beside the labels of very many groups, which are matched afterwards.
    many = {name for name, coding in _codings(fit).items() if coding.count > MOST_DISTINCT}
    words = [name for name, info in design.info.items() if info.kind in _WORDS and name not in many]
    return {folded(name): frozenset(levels) for name, levels in _fitted_levels(fit, words).items()}


def _fitted_levels(fit: Fit, names: Collection[str]) -> dict[str, Collection[str]]:
    """What is known of these columns' levels: from factors, from conditions and from groups."""
    if not names:
        return {}
    design, levels = fit.design, {name: set[str]() for name in names}
    for name, known in _factor_levels(design).items():
        if name in levels:
            levels[name].update(known)
    for name, values in matched_levels(*_variables(design)).items():
        if name in levels:
            spelled = (tidied(value) if isinstance(value, str) else exact(value) for value in values)
            levels[name].update(design.info[name].levels or spelled)
    groups = {name: part.names for name, part in _codings(fit).items() if name in levels}
    # The labels of groups may be millions, and are not copied without need.
    joined = {name: own.union(groups.get(name, ())) if own else groups.get(name) for name, own in levels.items()}
    return {name: found for name, own in joined.items() if (found := own or set(design.info[name].levels or ()))}


def _codings(fit: Fit) -> dict[str, GroupCoding]:
    return {part.name: part for coding in fit.estimator.codings(fit) for part in coding.parts}


def _factor_levels(design: Design) -> dict[str, tuple[str, ...]]:
    levels = {factor_inner(factor): names for factor, names in {**design.levels, **design.other_levels}.items()}
    if design.outcome_labels:
        levels[factor_inner(design.formula.outcome)] = design.outcome_labels
    return {node.name: names for node, names in levels.items() if isinstance(node, Name)}


def _variables(design: Design) -> list[Node]:
    return [design.formula.outcome, *design.formula.all_variables, *design.formula.offsets]


def _without(cells: CellValues, overruled: CellValues) -> CellValues:
    """The cells that are not overruled, in their own column or in every one."""
    left = {
        column: tuple(cell for cell in values if cell not in replace(overruled, column=column))
        for column, values in cells.by_column.items()
    }
    return CellValues(left)


def _opened(given: Any, told: ReadOptions, options: ReadOptions, needed: Sequence[str]) -> tuple[Source, ReadOptions]:
    """Open a file under the fitted file's layout, or else under its own: the first that has the columns."""
    layout = {name: value for name in _LAYOUT if (value := getattr(told, name)) is not None}
    layout = {name: value for name, value in layout.items() if getattr(options, name) is None and path_names(given)}
    layouts = [layout, {}] if layout else [{}]
    if "encoding" in layout:
        # Most encodings take any bytes, and would garble UTF-8, which no other text passes for.
        layouts.insert(0, layout | {"encoding": "utf-8"})
    errors = []
    for attempt in (replace(options, **layout) for layout in layouts):
        try:
            source = open_source(given, attempt, stored_columns(needed))
            find_columns(_read_names(needed, source), source.columns, _place(source))
        except LinewiseError as error:
            errors.append(error)
        else:
            return source, attempt
    raise next((error for error in errors[-2:] if isinstance(error, DataError)), errors[-1])


def _place(source: Source) -> str:
    return "the new rows" if source.name == "the data" else source.name


def _tried(rows: NewRows) -> NewRows:
    """Read a table that is in memory once, so that a cell that cannot be read shows now."""
    if not rows.source.streamed:
        rows.scan.reduce(len, add)
    return rows


def _lagged(fit: Fit, source: Source, names: Sequence[str], labels: set[str], written: list[str]) -> Scan:
    """The scan of a table that is a series itself, with its lags worked out as the fitted data's were."""
    spec, lags = fit.spec, [name for name in names if name not in source.columns]
    within = cluster_columns(spec.cluster, source.columns)
    try:
        found = find_columns([*filter(None, [spec.time_column]), *within], source.columns, _place(source))
    except DataError as error:
        raise DataError(
            f"{lags[0]} must be given as a column, or be worked out from a series. {error.message}"
        ) from None
    step = next((TimeStep.restored(*info.step) for info in fit.design.info.values() if info.step), None)
    series = Series(found.get(spec.time_column or ""), [found[name] for name in within], announced=True, step=step)
    stored = stored_columns([*names, *found.values()], source.columns)
    labels = {*stored_columns(labels, source.columns), *series.within}
    written = stored_columns([*written, *filter(None, [series.order])], source.columns)
    scan = with_periods(source.scan(stored, labels, written), series.order, as_labels=series.order in labels)
    return with_lags(source, scan, lags, series)


def _read_names(needed: Sequence[str], source: Source) -> list[str]:
    """The columns that the table must have: a lag itself, or else the column that it is the lag of."""
    present = {folded(column) for column in source.columns}
    return stored_columns(needed, [name for name in needed if folded(name) in present])


def _scanned(fit: Fit, given: Any, source: Source, needed: Sequence[str], optional: Sequence[str]) -> NewRows:
    design, present = fit.design, {folded(column) for column in source.columns}
    wanted = list(dict.fromkeys([*needed, *(name for name in optional if folded(name) in present)]))
    found = find_columns(_read_names(wanted, source), source.columns, _place(source))
    lags = [name for name in wanted if name not in found]
    names = {name: label(renamed(Name(name), found)) for name in wanted}
    numbers = {*numeric_columns(design), *weight_columns(design)}
    categories = {*design.predictors, *design.formula.group_columns, *columns_in(design.formula.outcome)}
    categories -= {*numbers, *outcome_columns(design)}
    labels = {names[name] for name in categories if name in names}
    written = [names[name] for name in compared_columns(*_variables(design)) if name in names]
    if lags:
        scan = _lagged(fit, source, list(dict.fromkeys(names.values())), labels, written)
    else:
        scan = source.scan(list(dict.fromkeys(names.values())), labels, written)
    info = {name: scan.info[column] for name, column in names.items()}
    for name in compared_columns(*design.formula.predicting_variables):
        if name in info and (design.info[name].kind, info[name].kind) == ("text", "date"):
            raise DataError(f"The model was fitted to text in {name}, and the new rows have dates. Spell them alike.")
    # Numbers and dates that come as such are matched by their values.
    spelt = [name for name in names if name in categories and _are_spelt(design.info[name], info[name])]
    usual, codings = {**fit.settled, **scan.settled}, _codings(fit)
    spellings = {
        name: Spelling(
            levels, design.info[name], info[name], usual, name not in _factor_levels(design), codings.get(name)
        ).settled(name, scan, names[name], not source.paths)
        for name, levels in _fitted_levels(fit, spelt).items()
    }
    # Where each group has a level of its own, a new group has no prediction at all.
    groups = NewGroups(fit.estimator.codings(fit) if fit.has_one_level else ())
    return NewRows(given, source, scan, Translation(design, names, info, frozenset(categories), spellings), groups)


def _are_spelt(learnt: ColumnInfo, new: ColumnInfo) -> bool:
    return new.kind in _WORDS or (learnt.kind in _WORDS and new.kind == "number")
