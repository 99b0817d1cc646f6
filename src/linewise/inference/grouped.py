"""A model per group, as two tables."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Array, Floats, Ints
from linewise.core.errors import LinewiseError, OptionError
from linewise.core.lazy import lazy
from linewise.core.names import find_columns
from linewise.core.spec import FitSpec
from linewise.core.tables import Table
from linewise.core.words import counted
from linewise.data.chunk import Chunk, ColumnInfo
from linewise.data.held import HeldSource
from linewise.data.progress import reported
from linewise.design.binding import Binding, bind
from linewise.design.design import Design
from linewise.design.plan import INTERCEPT
from linewise.estimators.batched import Batched, fit_batched, suits_batches
from linewise.estimators.combinations import require_groupwise
from linewise.estimators.glm.maximum_likelihood import event_notices
from linewise.estimators.least_squares import log_likelihood
from linewise.estimators.pipeline import fit_prepared
from linewise.estimators.selection import estimator_for
from linewise.estimators.weighting import with_weight_kind
from linewise.formula.syntax import Node, calls_in, label, walk
from linewise.inference.distributions import benjamini_hochberg, holm
from linewise.inference.estimates import Combined
from linewise.inference.result import Result, infer, inference_of
from linewise.inference.summary import information_criteria, least_squares_stats, summarise
from linewise.passes.accounting import require_rows, row_notices
from linewise.passes.dataset import Dataset
from linewise.passes.partition import group_rows, group_sizes, make_partition
from linewise.passes.preparing import prepare

COEFFICIENTS = ("estimate", "std_error", "statistic", "p_value", "ci_low", "ci_high")
_SQUARES = ("r_squared", "adj_r_squared", "sigma", "f", "f_p")
STATS = ("df_model", "df_residual", *_SQUARES, "deviance", "log_likelihood", "aic", "bic")


@dataclass(frozen=True)
class _Single:
    """What is kept of a group's own fit: its table over all the terms, or the reason that it has none."""

    count: int
    coefficients: Floats | None = None
    stats: Sequence[float | None] = ()
    reason: str | None = None
    notes: str | None = None
    comparable: bool = True
    has_one_level: bool = True


@dataclass(frozen=True)
class Grouped:
    """All groups' fits. ``places`` says where each of the batch's groups stands among all of them."""

    dataset: Dataset
    groups: dict[str, Array]
    dropped: Ints
    batched: Batched | None
    places: Ints
    singles: dict[int, _Single]
    notices: tuple[Notice, ...]

    @lazy
    def coefficients(self) -> Table:
        """A row per group and term, with each term's p-values adjusted across the groups."""
        names, batched = self.dataset.reader.design.plan.names, self.batched
        values = np.full((len(COEFFICIENTS), len(self.dropped), len(names)), np.nan)
        if batched is not None:
            df = np.where(batched.solved, batched.count - len(names), np.nan)
            errors = np.sqrt(batched.unit_variances * batched.ss_residual / df)
            table = Combined(np.where(batched.solved, batched.estimates, np.nan), errors, df).table(
                self.dataset.spec.level
            )
            values[:, self.places] = [column.T for column in table.values()]
        for at, single in self.singles.items():
            values[:, at] = np.nan if single.coefficients is None else single.coefficients
        p_values = values[COEFFICIENTS.index("p_value")].T.copy()
        # Against another baseline, a term of the same name tests something else.
        p_values[:, [at for at, single in self.singles.items() if not single.comparable]] = np.nan
        if names[:1] == (INTERCEPT,) and not all(single.has_one_level for single in self.singles.values()):
            names, values, p_values = names[1:], values[:, :, 1:], p_values[1:]
        columns: dict[str, Any] = {"term": list(names) * len(self.dropped)}
        columns |= dict(zip(COEFFICIENTS, values.reshape(len(COEFFICIENTS), -1), strict=True))
        for name, adjust in (("p_holm", holm), ("p_bh", benjamini_hochberg)):
            columns[name] = np.array([adjust(p) for p in p_values]).T.ravel()
        return self._keyed(columns, len(names))

    @lazy
    def stats(self) -> Table:
        """A row per group. ``reason`` says why a group has no fit, and ``notes`` what its own fit noticed."""
        design, batched, size = self.dataset.reader.design, self.batched, len(self.dropped)
        counts = np.zeros(size, dtype=np.int64)
        values = np.full((len(STATS), size), np.nan)
        if batched is not None:
            rank, intercept, count = len(design.plan.names), int(design.formula.intercept), batched.count
            with np.errstate(all="ignore"):
                stats = least_squares_stats(count, rank, intercept, batched.ss_model, batched.ss_residual)
                stats |= information_criteria(
                    log_likelihood(count, batched.ss_residual, batched.log_weights), count, rank + 1
                )
            stats["df_model"] = np.full(len(count), rank - intercept)
            stats["df_residual"] = count - rank
            stats["deviance"] = np.full(len(count), np.nan)
            counts[self.places], values[:, self.places] = count, [stats[name] for name in STATS]
        texts: dict[str, list[str | None]] = {"reason": [None] * size, "notes": [None] * size}
        for at, single in self.singles.items():
            counts[at], values[:, at] = single.count, np.array(single.stats or np.nan, dtype=np.float64)
            texts["reason"][at], texts["notes"][at] = single.reason, single.notes
        return self._keyed(
            {"n": counts, "n_dropped": self.dropped, **dict(zip(STATS, values, strict=True)), **texts}, 1
        )

    def _keyed(self, table: dict[str, Any], repeats: int) -> Table:
        keys = {f"{name}_group" if name in table else name: np.repeat(v, repeats) for name, v in self.groups.items()}
        table = {
            name: values.tolist() if values.dtype.kind in "OU" else values for name, values in keys.items()
        } | table
        if self._listed_order is None:
            return table
        order = (self._listed_order[:, None] * repeats + np.arange(repeats)).ravel()
        return {name: [v[at] for at in order] if isinstance(v, list) else v[order] for name, v in table.items()}

    @lazy
    def _listed_order(self) -> Ints | None:
        """The groups in the order that their columns list, if any does."""
        info, keys = self.dataset.scan.info, dict(self.groups)
        listed = {name: info[name].levels or () for name in keys if info[name].kind == "text" and info[name].levels}
        for name, levels in listed.items():
            places = {level: place for place, level in enumerate(levels)}
            keys[name] = np.array([places.get(key, len(places)) for key in keys[name].tolist()])
        return np.lexsort([np.unique(v, return_inverse=True)[1] for v in reversed(keys.values())]) if listed else None


def fit_groups(spec: FitSpec, data: Any, by: Sequence[str]) -> Grouped:
    """Solve what can be solved in batches, and give each remaining group a fit of its own."""
    estimator = estimator_for(spec)
    require_groupwise(spec)
    binding = bind(spec, data, tuple(by))
    names = list(dict.fromkeys(find_columns(by, binding.source.columns, binding.source.name).values()))
    if used := [name for name in names if name in binding.required]:
        raise OptionError(
            f"{used[0]} is the same throughout each group of by, so the model cannot use it too. Remove one."
        )
    dataset, notices = prepare(binding, names, names)
    dataset, assumed = with_weight_kind(dataset, estimator)
    partition = make_partition(dataset, names)
    if suits_batches(dataset):
        batched, tally = fit_batched(dataset, partition)
    else:
        batched, tally = None, dataset.tally()
    require_rows(tally, dataset.spec, dataset.scan, dataset.source)
    if batched is not None and tally.usable == tally.read - tally.outside:
        keys = batched.keys
        sizes = batched.count.astype(np.int64)
        dropped = np.zeros(len(batched.keys), dtype=np.int64)
    else:
        keys, sizes, dropped = group_sizes(dataset, partition)
    places = np.searchsorted(keys, keys[:0] if batched is None else batched.keys)
    waiting = np.ones(len(keys), dtype=bool)
    if batched is not None:
        waiting[places[batched.solved]] = False
    fits = ((at, _single(binding, dataset, rows)) for at, rows in group_rows(dataset, partition, keys, sizes, waiting))
    singles = dict(reported(fits, int(waiting.sum())))
    groups = {
        name: _shown(values, dataset.scan.info[name])
        for name, values in zip(names, partition.columns(keys), strict=True)
    }
    told = [
        *dataset.scan.notices,
        *row_notices(tally, dataset.spec),
        *notices,
        *assumed,
        *event_notices(dataset.reader.design),
        *_tallied(singles, len(keys)),
    ]
    dataset.source.seal(read_again=False)
    return Grouped(dataset, groups, dropped, batched, places, singles, tuple(told))


def _single(binding: Binding, dataset: Dataset, rows: Chunk) -> _Single:
    source = HeldSource(binding.source, dataset.scan, rows)
    # Intervals of its own would give a group terms that the others lack.
    constants = dataset.reader.design.constants
    cuts = [call for node in binding.formula.all_variables for call in calls_in(node, "cut")]
    breaks = {part: constants[part] for part in walk(*cuts) if part in constants}
    try:
        own, _ = prepare(
            replace(binding, source=source, spec=replace(binding.spec, where={}, conditions=())), known=breaks
        )
        design = replace(own.reader.design, weight_kind=dataset.reader.design.weight_kind)
        result = infer(fit_prepared(own.with_design(design), []))
    except LinewiseError as error:
        return _Single(dataset.reader.screen.usable(rows)[1].usable, reason=error.message)
    places = {name: at for at, name in enumerate(dataset.reader.design.plan.names)}
    table, stats = result.coefficients, summarise(result)
    values = np.full((len(COEFFICIENTS), len(places)), np.nan)
    known = [at for at, name in enumerate(table["term"]) if name in places]
    values[:, [places[table["term"][at]] for at in known]] = np.array([table[name] for name in COEFFICIENTS])[:, known]
    return _Single(
        stats.n,
        values,
        [getattr(stats, name) for name in STATS],
        notes=_notes(result, dataset),
        comparable=not _other_baselines(result.fit.design, dataset.reader.design),
        has_one_level=result.fit.has_one_level,
    )


def _other_baselines(own: Design, whole: Design) -> list[Node]:
    """The factors whose baseline in a group is not that of the whole table."""
    return [factor for factor, levels in own.levels.items() if levels[0] != whole.levels[factor][0]]


def _notes(result: Result, whole: Dataset) -> str | None:
    fit, design = result.fit, whole.reader.design
    common = (*whole.scan.notices, *row_notices(fit.tally, fit.spec), *event_notices(design))
    notes = [notice.text for notice in result.notices if notice not in common]
    notes += inference_of(fit).notes(result)
    for factor in _other_baselines(fit.design, design):
        own, usual = fit.design.levels[factor][0], design.levels[factor][0]
        notes.append(f"In this group the baseline of {label(factor)} is {own}, not {usual}.")
    return " ".join(notes) or None


def _tallied(singles: dict[int, _Single], count: int) -> list[Notice]:
    notices = []
    if failed := sum(single.reason is not None for single in singles.values()):
        notices.append(
            Notice(f"{failed:,} of {counted(count, 'group')} could not be fitted; the column reason says why.")
        )
    if noted := sum(single.notes is not None for single in singles.values()):
        notices.append(
            Notice(f"Read the column notes for {counted(noted, 'group')}, before comparing the coefficients.")
        )
    return notices


def _shown(keys: Array, info: ColumnInfo) -> Array:
    if info.kind == "date":
        days = keys.astype(np.float64)
        return days.astype("M8[D]") if (days == np.rint(days)).all() else np.rint(days * 86_400e6).astype("M8[us]")
    if info.kind == "boolean":
        return np.array([bool((info.codes or {})[key]) for key in keys.tolist()])
    whole = keys.dtype.kind == "f" and (keys == np.rint(keys)).all() and np.abs(keys).max() < 2**53
    return keys.astype(np.int64) if whole else keys
