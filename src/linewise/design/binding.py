"""Match a specification's names to a table's columns, and decide what each column is used as."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from linewise.core.advice import Change, Notice
from linewise.core.errors import DataError, FormulaError, LinewiseError
from linewise.core.names import find_columns, folded
from linewise.core.read_options import ReadOptions
from linewise.core.spec import FitSpec
from linewise.core.words import listed
from linewise.data.chunk import ColumnInfo
from linewise.data.opening import open_source
from linewise.data.source import Source
from linewise.data.tables.no_answers import refuse_no_answers
from linewise.design.levels import factor_inner
from linewise.formula.functions import FACTORS
from linewise.formula.hints import with_headers_quoted
from linewise.formula.parser import parse, parse_variable
from linewise.formula.syntax import Call, Dot, Name, Node, columns_in, label, renamed, walk
from linewise.formula.terms import Formula, expand

_INVERSE_WEIGHTS = re.compile(r"1 ?/ ?(.{1,200}?)(\^2|\*\*2|²)?")


@dataclass(frozen=True)
class Binding:
    """A source, with the specification and formula under the names that the source uses."""

    source: Source
    spec: FitSpec
    formula: Formula
    weights: Node | None
    notices: tuple[Notice, ...]

    @property
    def weight_column(self) -> str | None:
        """The column that the weights are, or are computed from."""
        return None if self.weights is None else columns_in(self.weights)[0]

    @property
    def required(self) -> list[str]:
        """The columns in which a fitted row needs a value."""
        nodes = (self.formula.outcome, *self.formula.variables, *self.formula.offsets)
        roles = (self.weight_column, *cluster_columns(self.spec.cluster, self.source.columns), self.spec.time_column)
        return list(dict.fromkeys([*columns_in(*nodes), *(name for name in roles if name is not None)]))

    @property
    def labels(self) -> set[str]:
        """The columns that are meant as categories and as nothing else."""
        meant = {*cluster_columns(self.spec.cluster, self.source.columns), *self.spec.where}
        if self.spec.is_yes_no and self.spec.event is not None:
            meant.add(label(self.formula.outcome))
        numeric = {self.weight_column, self.spec.time_column, *columns_in(*self.formula.offsets)}
        if self.spec.event is None:
            numeric.update(columns_in(self.formula.outcome))
        for variable in self.formula.variables:
            inner = factor_inner(variable)
            (meant if inner is not variable and isinstance(inner, Name) else numeric).update(columns_in(inner))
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
        hint = [spec.cluster] if spec.cluster and ":" not in spec.cluster else []
        source = open_source(data, spec.read, [*columns_in(outcome, predictors), *roles, *hint])
        roles += cluster_columns(spec.cluster, source.columns)
        typed = [*columns_in(outcome, predictors), *roles]
        names = find_columns([*typed, *spec.labels, *spec.units, *spec.read.named_columns], source.columns, source.name)
        if any(name != column for name, column in names.items()):
            outcome, predictors, spec = (
                renamed(outcome, names),
                renamed(predictors, names),
                _renamed(spec, names),
            )
        others, notices = [], []
        if any(isinstance(node, Dot) for node in walk(predictors)):
            offsets = [node for node in walk(predictors) if isinstance(node, Call) and node.function == "offset"]
            taken = {*columns_in(outcome, *offsets), *(names[name] for name in roles), *source.index_columns}
            others = list(find_columns((c for c in source.columns if c not in taken), source.columns, source.name))
            notices.append(Notice(f"The dot stands for {listed(others, most=20) or 'no column'} in the formula."))
            labels = [name for name in source.columns if name in source.index_columns and name not in names.values()]
            if labels:
                notices.append(Notice(f"The dot leaves out {listed(labels)}, which only labels the rows."))
        formula, remarks = expand(spec.formula, outcome, predictors, others)
    except LinewiseError as error:
        if source is not None or isinstance(error, FormulaError):
            _suggest_quotes(error, spec, source or data)
        raise
    weights: Node | None = None if spec.weights is None else Name(spec.weights)
    if inverse and spec.weights not in source.columns:
        weights = _inverse_weights(inverse[1].strip("`"), bool(inverse[2]), formula, source)
    return Binding(source, spec, formula, weights, (*notices, *map(Notice, remarks)))


def cluster_columns(cluster: str | None, columns: Sequence[str]) -> list[str]:
    """The columns that make the clusters: the one of that name, or else those that it joins with colons."""
    if cluster is None:
        return []
    is_one = ":" not in cluster or folded(cluster) in map(folded, columns)
    return [cluster] if is_one else [part.strip() for part in cluster.split(":")]


def split_variables(formula: Formula, info: Mapping[str, ColumnInfo]) -> tuple[list[Node], list[Node]]:
    """The formula's numeric variables and its factors."""
    numerics: list[Node] = []
    factors: list[Node] = []
    for variable in formula.variables:
        if isinstance(variable, Name):
            is_factor = info[variable.name].kind in ("text", "boolean")
        else:
            is_factor = isinstance(variable, Call) and variable.function in FACTORS
        (factors if is_factor else numerics).append(variable)
    return numerics, factors


def numeric_notices(
    nodes: list[Node], outcome: Node, info: Mapping[str, ColumnInfo], read: ReadOptions
) -> list[Notice]:
    """Refuse text among columns that are used as numbers, and say how the other kinds are counted."""
    notices = []
    for name in columns_in(*nodes):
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
            node = next(node for node in nodes if name in columns_in(node))
            raise DataError(f"{name} holds text, so {node} cannot be computed. Use {Name(name)} alone, as a factor.")
    return notices


def _inverse_weights(name: str, squared: bool, formula: Formula, source: Source) -> Node:
    """``1/x`` or ``1/x^2``, where x is a column, or the letter x for a model's only predictor."""
    predictors = columns_in(*formula.variables)
    if name != "x" or len(predictors) != 1:
        predictors = [find_columns([name], source.columns, source.name)[name]]
    return parse_variable(f"1/{Name(predictors[0])}{'^2' * squared}")


def _renamed(spec: FitSpec, names: Mapping[str, str]) -> FitSpec:
    changes: dict[str, Any] = {
        role: names.get(getattr(spec, role), getattr(spec, role)) for role in ("weights", "cluster", "order")
    }
    if spec.cluster is not None and spec.cluster not in names:
        changes["cluster"] = ":".join(names[part] for part in cluster_columns(spec.cluster, ()))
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
