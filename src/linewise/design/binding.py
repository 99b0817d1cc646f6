"""Match a specification's names to a table's columns, and decide what each column is used as."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError, FormulaError, LinewiseError, OptionError
from linewise.core.lazy import lazy
from linewise.core.names import find_columns, folded
from linewise.core.read_options import ReadOptions
from linewise.core.spec import FitSpec
from linewise.core.words import listed
from linewise.data.cells.no_answers import refuse_no_answers
from linewise.data.chunk import ColumnInfo
from linewise.data.opening import open_source
from linewise.data.source import Source
from linewise.design.levels import factor_inner
from linewise.design.selection import read_condition, with_ranges_as_conditions
from linewise.formula.hints import with_headers_quoted
from linewise.formula.parser import parse, parse_variable
from linewise.formula.resolving import resolved, stored_columns, sure_columns
from linewise.formula.syntax import Bars, Call, Chain, Dot, Name, Node, Wrapped, children, columns_in, renamed, walk
from linewise.formula.terms import Formula, expand
from linewise.formula.uses import is_computed_factor, uses

_INVERSE_WEIGHTS = re.compile(r"1 ?/ ?(.{1,200}?)(\^2|\*\*2|²)?")


@dataclass(frozen=True)
class Binding:
    """A source, with the specification and formula under the names that the source uses."""

    source: Source
    spec: FitSpec
    formula: Formula
    weights: Node | None
    notices: tuple[Notice, ...]
    conditions: tuple[Node, ...] = ()

    @property
    def counts(self) -> tuple[Node, ...]:
        """The events and the non-events of a ``cbind`` outcome; otherwise none."""
        return counts_of(self.formula.outcome)

    @lazy
    def weight_column(self) -> str | None:
        """The column that the weights are, or are computed from."""
        return None if self.weights is None or self.counts else columns_in(self.weights)[0]

    @lazy
    def group_columns(self) -> list[str]:
        """The columns that make clusters, and the groups of random and absorbed effects."""
        return [*all_cluster_columns(self.spec, self.source.columns), *self.formula.group_columns]

    @lazy
    def required(self) -> list[str]:
        """The columns in which a fitted row needs a value."""
        nodes = (self.formula.outcome, *self.formula.all_variables, *self.formula.offsets)
        roles = (self.weight_column, *self.group_columns, self.spec.time_column)
        return list(dict.fromkeys([*columns_in(*nodes), *(name for name in roles if name is not None)]))

    @lazy
    def labels(self) -> set[str]:
        """The columns that are meant as categories and as nothing else."""
        outcome, variables = self.formula.outcome, self.formula.all_variables
        meant = {*self.group_columns, *self.spec.where}
        numeric = {self.weight_column, self.spec.time_column}
        if self.spec.is_yes_no and self.spec.event is not None and isinstance(outcome, Name):
            outcome = Call("factor", outcome)
        for name, use in uses(outcome, *variables, *self.formula.offsets, *self.conditions):
            role = meant if use in ("category", "matched") else numeric
            role.update([name, *stored_columns([name], self.source.columns)])
        return {name for name in meant - numeric if name is not None}


def bind(spec: FitSpec, data: Any, reserved: tuple[str, ...] = ()) -> Binding:
    """Open the data and read the formula against it. The dot leaves out the ``reserved`` columns."""
    source = None
    try:
        outcome, predictors = parse(spec.formula)
        inverse = _INVERSE_WEIGHTS.fullmatch(spec.weights or "")
        roles = [name for name in (None if inverse else spec.weights, spec.time_column) if name is not None]
        roles += [*spec.where, *reserved]
        # Whether a:b is one column or two shows only in the header, so it cannot help to find that.
        hint = [name for name in spec.clusters if ":" not in name]
        source = open_source(
            data, spec.read, [*dict.fromkeys([*sure_columns(outcome), *sure_columns(predictors)]), *roles, *hint]
        )
        outcome, predictors = resolved(outcome, source.columns), resolved(predictors, source.columns, among_terms=True)
        spec = with_ranges_as_conditions(spec, source)
        conditions = tuple(read_condition(text, source.columns, source.name) for text in spec.conditions)
        if conditions:
            spec = replace(spec, conditions=tuple(map(str, conditions)))
        roles += [*all_cluster_columns(spec, source.columns), *columns_in(*conditions)]
        typed = [*stored_columns(columns_in(outcome, predictors), source.columns), *roles]
        names = find_columns([*typed, *spec.labels, *spec.units, *spec.read.named_columns], source.columns, source.name)
        if any(name != column for name, column in names.items()):
            outcome, predictors, spec = renamed(outcome, names), renamed(predictors, names), _renamed(spec, names)
        outcome, notices = _outcome(outcome, spec), []
        others: list[str] = []
        if isinstance(outcome, Chain) and outcome.operators[0] == "+":
            text = f"The outcome is the sum {outcome}. A model has one outcome; fit each on its own to compare them."
            notices.append(Notice(text))
        if any(isinstance(node, Dot) for node in walk(predictors)):
            taken = {*columns_in(outcome, *_beside_terms(predictors)), *(names[name] for name in roles)}
            others, said = _dot_columns(source, taken, names.values())
            notices += said
        formula, remarks = expand(spec.formula, outcome, predictors, others)
    except LinewiseError as error:
        if source is not None or isinstance(error, FormulaError):
            _suggest_quotes(error, spec, source or data)
        raise
    weights: Node | None = None if spec.weights is None else Name(spec.weights)
    if inverse and spec.weights not in source.columns:
        weights, said = _inverse_weights(inverse[1], "^2" if inverse[2] else "", formula, source)
        notices += said
    if counts := counts_of(outcome):
        weights = Chain((counts[0], Wrapped("(", counts[1])), ("+",))
    return Binding(source, spec, formula, weights, (*notices, *map(Notice, remarks)), conditions)


def _dot_columns(source: Source, taken: Collection[str], named: Collection[str]) -> tuple[list[str], list[Notice]]:
    """The columns that the dot stands for, and the sentences that say so. A frame's index is none of them."""
    free = (name for name in source.columns if name not in taken and name not in source.index_columns)
    others = list(find_columns(free, source.columns, source.name))
    notices = [Notice(f"The dot stands for {listed(others, most=20) or 'no column'} in the formula.")]
    if labels := [name for name in source.columns if name in source.index_columns and name not in named]:
        notices.append(Notice(f"The dot leaves out {listed(labels)}, which only labels the rows."))
    return others, notices


def _beside_terms(predictors: Node) -> Iterator[Node]:
    """The offsets, and what follows each bar."""
    for node in walk(predictors):
        if isinstance(node, Call) and node.function == "offset":
            yield node
        elif isinstance(node, Bars):
            yield from node.operands[1:]


def counts_of(outcome: Node) -> tuple[Node, ...]:
    """The events and the non-events of a ``cbind`` outcome; otherwise none."""
    return children(outcome) if isinstance(outcome, Call) and outcome.function == "cbind" else ()


def _outcome(outcome: Node, spec: FitSpec) -> Node:
    """The outcome without ``factor()``, once it is known to suit the options."""
    inner, counts = factor_inner(outcome), counts_of(outcome)
    if (counts or inner is not outcome) and not spec.is_yes_no:
        meaning = "counts events and non-events" if counts else "is categories"
        raise OptionError(
            f"The outcome {outcome} {meaning}, which a {spec.family} model does not fit.",
            [Change("model the probability of an event", {"family": "binomial"})],
        )
    if counts and spec.event is not None:
        raise OptionError(f"In {outcome} the first count is the events. Leave out event.")
    if counts and spec.weights is not None:
        scaled = ", ".join(f"{Name(spec.weights)} * ({count})" for count in counts)
        raise OptionError(
            f"{outcome} weighs each row by its trials already. Leave out weights; if a row stands for several such "
            f"rows, write cbind({scaled})."
        )
    return inner


def cluster_columns(cluster: str | None, columns: Sequence[str]) -> list[str]:
    """The columns that make the clusters: the one of that name, or else those that it joins with colons."""
    if cluster is None:
        return []
    is_one = ":" not in cluster or folded(cluster) in map(folded, columns)
    return [cluster] if is_one else [part.strip() for part in cluster.split(":")]


def all_cluster_columns(spec: FitSpec, columns: Sequence[str]) -> list[str]:
    """The columns behind each way of clustering."""
    return [name for way in spec.clusters for name in cluster_columns(way, columns)]


def split_variables(formula: Formula, info: Mapping[str, ColumnInfo]) -> tuple[list[Node], list[Node]]:
    """The formula's numeric variables and its factors."""
    numerics: list[Node] = []
    factors: list[Node] = []
    for variable in formula.all_variables:
        if isinstance(variable, Name):
            is_factor = info[variable.name].kind in ("text", "boolean")
        else:
            is_factor = is_computed_factor(variable)
        (factors if is_factor else numerics).append(variable)
    return numerics, factors


def numeric_notices(
    nodes: list[Node], outcome: Node | None, info: Mapping[str, ColumnInfo], read: ReadOptions
) -> list[Notice]:
    """Refuse text among columns that are used as numbers, and say how the other kinds are counted."""
    notices = []
    for name in dict.fromkeys(name for name, use in uses(*nodes) if use == "number"):
        column = info[name]
        if column.kind == "date":
            notices.append(Notice(f"{name} is a date, counted in days since 1970-01-01 (UTC): its unit is one day."))
        elif column.kind == "boolean":
            notices.append(Notice(f"{name} is counted as 1 where it is true and 0 where it is false."))
        elif column.kind == "text" and column.codes:
            labels = {code: level for level, code in column.codes.items()}
            refuse_no_answers(name, labels, read.for_column(name, list(info)))
            codes = listed((f"{level} = {code:g}" for level, code in column.codes.items()), most=5)
            notices.append(Notice(f"{name} has value labels; its codes are used as numbers ({codes})."))
        elif column.kind == "text" and Name(name) == outcome:
            raise DataError(
                f"The outcome {name} holds text, and this model needs numbers. Choose a numeric column.",
                [Change("fit an outcome that has two labels", {"family": "binomial"})],
            )
        elif column.kind == "text":
            node = next(node for node in nodes if (name, "number") in uses(node))
            raise DataError(f"{name} holds text, so {node} cannot be computed. Use {Name(name)} alone, as a factor.")
    return notices


def _inverse_weights(typed: str, power: str, formula: Formula, source: Source) -> tuple[Node, list[Notice]]:
    """``1/x`` or ``1/x^2``, where x is a column, or a bare letter x for a model's only predictor."""
    predictors, notices = columns_in(*formula.variables), []
    if typed == "x" and len(predictors) == 1:
        column = predictors[0]
        if column != "x" and "x" in source.columns:
            text = f"In the weights 1/x{power}, x is the predictor {column}, and not the column x."
            way = Change("weight by that column", {"weights": f"1/`x`{power}"})
            notices.append(Notice(text, (way,), assumption=True))
    else:
        name = typed.strip("`")
        column = find_columns([name], source.columns, source.name)[name]
    return parse_variable(f"1/{Name(column)}{power}"), notices


def _renamed(spec: FitSpec, names: Mapping[str, str]) -> FitSpec:
    changes: dict[str, Any] = {
        role: names.get(getattr(spec, role), getattr(spec, role)) for role in ("weights", "order")
    }
    for role, way in zip(("cluster", "second_cluster"), spec.clusters, strict=False):
        changes[role] = names.get(way) or ":".join(names[part] for part in cluster_columns(way, ()))
    for option in ("where", "labels", "units"):
        changes[option] = {names[name]: value for name, value in getattr(spec, option).items()}
    return replace(spec, **changes)


def _suggest_quotes(error: LinewiseError, spec: FitSpec, data: Any) -> None:
    try:
        repaired = with_headers_quoted(spec.formula, open_source(data, spec.read).columns)
    except LinewiseError:
        return
    if repaired is not None:
        error.ways = (Change("put the column names in quotes", {"formula": repaired}),)
