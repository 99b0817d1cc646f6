"""From a specification and data to a dataset: bind the names, then learn the design."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import TypeVar

import numpy as np

from linewise.core.advice import Notice
from linewise.core.arrays import Floats
from linewise.core.dates import date_text
from linewise.core.errors import DataError, OptionError
from linewise.core.words import listed
from linewise.data.chunk import Chunk, ColumnInfo, zone_shift
from linewise.data.sample import EXACT_ROWS
from linewise.data.source import Scan
from linewise.design.arithmetic import Evaluator
from linewise.design.baselines import baseline_first, crossed_parts
from linewise.design.binding import Binding, numeric_notices, split_variables
from linewise.design.design import Design, split_levels
from linewise.design.learning import learn, learns
from linewise.design.levels import factor_info, factor_inner, factor_labels, ordered_levels
from linewise.design.matching import present_levels
from linewise.design.outcomes import event_last
from linewise.design.screen import Screen, Tally
from linewise.design.selection import all_of
from linewise.formula.functions import SPLINES
from linewise.formula.syntax import Call, Name, Node, columns_in, is_condition, label, walk
from linewise.passes.accounting import losses_named, require_rows
from linewise.passes.comparisons import require_comparable
from linewise.passes.dataset import Dataset, either_or_merged, open_scan, paired_reader, rows_located
from linewise.passes.rows import Reader

T = TypeVar("T")
# A column of times, one of its levels, and the days by which the clocks are then ahead of UTC.
_Shift = tuple[str, str, float]


def prepare(
    binding: Binding, also: Sequence[str] = (), labels: Sequence[str] = (), known: Mapping[Node, Floats] | None = None
) -> tuple[Dataset, list[Notice]]:
    """The dataset, and what was assumed. Rows also need a value in ``also``, of which ``labels`` are categories.

    The constants that are ``known`` are not learnt again.
    """
    spec, formula = binding.spec, binding.formula
    required = tuple(dict.fromkeys([*binding.required, *also]))
    meant = frozenset(binding.labels.union(name for name in labels if name not in binding.required))
    scan = open_scan(
        binding.source,
        list(dict.fromkeys([*required, *spec.where, *columns_in(*binding.conditions)])),
        meant,
        spec,
        labels,
    )
    info = scan.info
    if binding.weight_column is not None and info[binding.weight_column].kind != "number":
        raise DataError(f"Weights must be numbers, and {spec.weights} is not numeric. Choose another column.")
    numerics, factors = split_variables(formula, info)
    outcome = formula.outcome
    labelled = spec.is_yes_no and (spec.event is not None or factor_info(outcome, info).kind in ("text", "boolean"))
    if is_condition(outcome) and spec.event is not None:
        raise OptionError(f"The outcome {outcome} says itself which rows have the event. Leave out event.")
    labelled = labelled and not is_condition(outcome)
    numerics = [*([] if labelled else [outcome]), *numerics, *formula.offsets]
    computed = [node for node in (*factors, outcome) if not isinstance(factor_inner(node), Name)]
    require_comparable([*numerics, *computed, *binding.conditions], scan, binding.source.whole)
    numeric_notices([*binding.conditions], None, info, spec.read)
    notices = [*binding.notices, *numeric_notices([*numerics, *computed], outcome, info, spec.read)]
    screen = screen_for(binding, info, required)
    usable = _UsableRows(binding, scan, screen, factors)
    counts = binding.weights if spec.weight_kind == "frequency" else None
    parts = [part for factor in factors for part in crossed_parts(factor)]
    constants, seen = learn(numerics, [*factors, *parts, *([outcome] if labelled else [])], info, usable, counts, known)
    with losses_named(usable.tally, spec):
        levels = {factor: baseline_first(factor, seen, info, constants) for factor in factors}
        outcomes = usable.outcome_labels(seen[outcome]) if labelled else ()
    notices += usable.lost_level_notices(levels)
    if usable.tally.usable > EXACT_ROWS:
        notices += _sample_notices(constants)
    notices += [*_contrast_notices(factors), *_slope_notices(formula.variables, info)]
    term_levels, other_levels = split_levels(formula, levels)
    design = Design(
        formula,
        info,
        term_levels,
        constants,
        binding.weights,
        outcomes,
        all_dense=spec.difference,
        zone_shifts=usable.zone_shifts(),
        weight_kind="trials" if binding.counts else None,
        other_levels=other_levels,
    )
    reader = paired_reader(Reader(design, screen), scan, spec)
    # Groups that are fitted apart have times of their own.
    if reader.differences is not None and not labels:
        notices += reader.differences.notices
    return Dataset(binding.source, scan, reader, spec, meant), notices


def screen_for(binding: Binding, info: Mapping[str, ColumnInfo], required: Sequence[str]) -> Screen:
    """The rules that a fitted row must meet, with a value in each of the ``required`` columns."""
    return Screen(
        info,
        tuple(required),
        binding.weights,
        binding.spec.exclude,
        binding.spec.where,
        condition=all_of(binding.conditions),
        cuts=tuple(filter(_has_own_breaks, map(factor_inner, binding.formula.all_variables))),
        counts=binding.counts,
    )


def _sample_notices(learnt: Iterable[Node]) -> list[Notice]:
    """Says which constants of a long table are those of a sample."""
    calls = [node for node in learnt if isinstance(node, Call) and not node.setting("knots")]
    sampled = [f"The knots of {call} come" for call in calls if call.function in SPLINES]
    sampled += [f"{call} comes" for call in calls if call.function == "median"]
    return [Notice(f"{subject} from a sample of about {EXACT_ROWS:,} rows.") for subject in sampled]


def _contrast_notices(factors: Iterable[Node]) -> list[Notice]:
    ordered = [label(factor) for factor in factors if isinstance(factor, Call) and factor.function == "ordered"]
    text = "is compared with its first level. R would give polynomial contrasts, for the same fit."
    return [Notice(f"{name} {text}") for name in ordered]


def _slope_notices(variables: Iterable[Node], info: Mapping[str, ColumnInfo]) -> list[Notice]:
    dates = [node for node in variables if isinstance(node, Name) and info[node.name].like_levels]
    text = "recur as categories do, but were read as dates, which give one slope. For an effect of each, write"
    return [Notice(f"The values of {node.name} {text} factor({node}).", assumption=True) for node in dates]


def _has_own_breaks(node: Node) -> bool:
    return isinstance(node, Call) and node.function == "cut" and not any(map(learns, walk(node)))


class _UsableRows:
    """The learning passes, which also note the levels of the rows that are left out, and the zones of the others."""

    def __init__(self, binding: Binding, scan: Scan, screen: Screen, factors: Sequence[Node]) -> None:
        self.binding, self.scan, self.screen = binding, scan, screen
        self.plain = [factor for factor in factors if isinstance(factor_inner(factor), Name)]
        self.tally = Tally()
        self.left_out: set[tuple[Node, str]] = set()
        self.shifts: set[_Shift] = set()

    def __call__(self, function: Callable[[Chunk], T], merge: Callable[[T, T], T]) -> T:
        with rows_located(self.binding.source):
            result, self.tally, self.left_out, self.shifts = self.scan.reduce(
                partial(_screened, self.screen, self.plain, function),
                lambda a, b: (either_or_merged(merge, a[0], b[0]), a[1].merged(b[1]), a[2] | b[2], a[3] | b[3]),
            )
        require_rows(self.tally, self.binding.spec, self.scan, self.binding.source)
        assert result is not None
        return result

    def zone_shifts(self) -> dict[str, dict[str, float]]:
        found: dict[str, dict[str, float]] = {}
        for name, level, shift in sorted(self.shifts):
            found.setdefault(name, {})[level] = shift
        return found

    def lost_level_notices(self, levels: Mapping[Node, tuple[str, ...]]) -> list[Notice]:
        notices = []
        for factor in self.plain:
            column = factor_info(factor, self.scan.info)
            seen = {level for node, level in self.left_out if node == factor}
            if lost := seen.union(column.levels or ()).difference(levels[factor]):
                notices.append(
                    Notice(
                        f"No fitted row has {label(factor_inner(factor))} = "
                        f"{listed(ordered_levels(lost, column), 'or')}, so the model says nothing about "
                        f"{'it' if len(lost) == 1 else 'them'}; the baseline is {levels[factor][0]}.",
                        discreet=f"No fitted row has {len(lost):,} of the levels of {label(factor_inner(factor))}.",
                    )
                )
        return notices

    def outcome_labels(self, seen: set[str]) -> tuple[str, ...]:
        outcome, info = self.binding.formula.outcome, self.scan.info
        column, name = factor_info(outcome, info), label(outcome)
        if len(seen) == 2:
            return event_last(name, ordered_levels(seen, column), column, self.binding.spec.event)
        firsts = self(partial(_first_rows, outcome, info), lambda a, b: b | a)
        level, row = sorted(firsts.items(), key=lambda item: item[1])[:3][-1]
        where = self.binding.source.locate(row)
        if len(seen) == 1:
            raise DataError(
                f"The outcome {name} is {level} in every fitted row, from {where} on. A model needs both outcomes."
            )
        raise DataError(
            f"A yes/no outcome has two labels, and {name} has {len(seen):,}: {listed(ordered_levels(seen, column))}. "
            f"The third, {level}, first stands in {where}. Merge the labels into two, or keep two with where."
        )


def _screened(
    screen: Screen, factors: Sequence[Node], function: Callable[[Chunk], T], chunk: Chunk
) -> tuple[T | None, Tally, set[tuple[Node, str]], set[_Shift]]:
    usable, tally = screen.apply(chunk)
    result = function(usable) if len(usable) else None
    left_out: set[tuple[Node, str]] = set()
    if factors and len(usable) < len(chunk) - tally.outside:
        keep = screen.usable(chunk)[0]
        assert keep is not None
        evaluator = Evaluator(screen.selection(chunk.take(~keep)).columns, screen.info, {})
        left_out = {(f, level) for f in factors for level in present_levels(factor_labels(f, evaluator))}
    return result, tally, left_out, {shift for name in columns_in(*factors) for shift in _shifts(name, usable)}


def _shifts(name: str, chunk: Chunk) -> set[_Shift]:
    """Those of a column whose clocks a condition reads, unless they show UTC."""
    shifts = np.asarray(chunk.columns.get(zone_shift(name), ()))
    if not shifts.any():
        return set()
    times, first = np.unique(np.asarray(chunk.columns[name]), return_index=True)
    return {(name, date_text(time), float(shift)) for time, shift in zip(times, shifts[first], strict=True)}


def _first_rows(node: Node, info: Mapping[str, ColumnInfo], chunk: Chunk) -> dict[str, int]:
    labels = factor_labels(node, Evaluator(chunk.columns, info, {}))
    codes, places = np.unique(labels.codes, return_index=True)
    return {labels.levels[code]: int(chunk.rows[place]) for code, place in zip(codes, places, strict=True)}
