"""A saved design. Its variables are read by the formula parser, like any other formula."""

from collections.abc import Collection, Mapping
from dataclasses import fields, replace
from functools import partial
from typing import Any, get_args

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.checked import array, number, require, texts, typed
from linewise.core.spec import WeightKind
from linewise.data.chunk import ColumnInfo
from linewise.design.binding import split_variables
from linewise.design.design import Design, split_levels
from linewise.design.learning import constant_count, learns
from linewise.formula.functions import SPLINES
from linewise.formula.parser import parse_variable
from linewise.formula.resolving import resolved
from linewise.formula.syntax import Call, Node, columns_in, walk
from linewise.formula.terms import MOST_TERMS, Formula, RandomTerm, Term
from linewise.store.labels import shown_columns

_COLUMN_KEYS = ("kind", "levels", "codes", "label", "rounding", "unit")


def written_design(design: Design, groups: Mapping[str, Collection[str]]) -> dict[str, Any]:
    """The design as plain values. ``groups`` has the labels of the groups that are saved with it."""
    return {
        **_written(design.formula),
        "weights": None if design.weights is None else str(design.weights),
        "weight_kind": design.weight_kind,
        "weight_unit": design.weight_unit,
        "columns": {name: _written_column(info) for name, info in shown_columns(design, groups).items()},
        "levels": {**design.levels, **design.other_levels},
        "constants": {call: design.constants[call] for call in sorted(design.constants, key=str)},
        "outcome_labels": design.outcome_labels,
        "certain": design.certain,
        **({"zone_shifts": design.zone_shifts} if design.zone_shifts else {}),
    }


def _written_column(info: ColumnInfo) -> dict[str, Any]:
    return {key: getattr(info, key) for key in _COLUMN_KEYS} | ({"step": info.step} if info.step else {})


def _written(part: Any) -> Any:
    """A formula, or any part of one, with each variable as its text."""
    if isinstance(part, Formula | RandomTerm):
        return {item.name: _written(getattr(part, item.name)) for item in fields(part)}
    if isinstance(part, tuple):
        return list(map(_written, part))
    return part if isinstance(part, bool) else str(part)


def read_design(saved: Any, all_dense: bool) -> Design:
    """The design, with everything present that its formula needs."""
    info = {name: _column(column) for name, column in typed(saved["columns"], dict).items()}

    formula = _formula(saved, info)
    weights = None if saved["weights"] is None else _variable(saved["weights"], info)
    nodes = [formula.outcome, *formula.all_variables, *formula.offsets, *filter(None, [weights])]
    require({*columns_in(*nodes), *formula.group_columns} <= set(info), "a column is not described")
    levels = {factor: texts(saved["levels"][str(factor)]) for factor in split_variables(formula, info)[1]}
    require(all(len(names) > 1 for names in levels.values()), "a factor has no levels")
    certain = {
        node: {level: int(number(value)) for level, value in typed(saved["certain"][str(node)], dict).items()}
        for node in formula.variables
        if str(node) in saved["certain"]
    }
    values = [float(value) for node in certain.keys() - levels.keys() for value in certain[node]]
    require(np.isfinite(values).all(), "a value is not a number")
    learnt = (part for node in nodes for part in walk(node) if isinstance(part, Call) and learns(part))
    constants: dict[Node, Floats] = {call: _constants(call, saved["constants"][str(call)]) for call in learnt}
    labels = texts(saved["outcome_labels"])
    require(len(labels) in (0, 2), "the outcome's labels are not two")
    kind, unit = saved["weight_kind"], number(saved["weight_unit"])
    require(
        kind in ((*get_args(WeightKind), "trials") if weights else (None,)) and unit > 0,
        "its weights are not described",
    )
    own, others = split_levels(formula, levels)
    design = Design(formula, info, own, constants, weights, labels, certain, all_dense, None, kind, unit, others)
    zones = typed(saved.get("zone_shifts", {}), dict)
    shifts = {name: {level: number(days) for level, days in typed(own, dict).items()} for name, own in zones.items()}
    return replace(design, zone_shifts=shifts)


def _formula(saved: Any, info: dict[str, ColumnInfo]) -> Formula:
    variable = partial(_variable, info=info)

    def terms(written: Any) -> tuple[Term, ...]:
        require(len(typed(written, list)) <= MOST_TERMS and all(written), "a list of terms has the wrong size")
        return tuple(tuple(variable(text, in_term=True) for text in texts(term)) for term in written)

    def random_term(part: Any) -> RandomTerm:
        intercept, correlated = typed(part["intercept"], bool), typed(part["correlated"], bool)
        return RandomTerm(terms(part["terms"]), intercept, texts(part["groups"]), correlated)

    return Formula(
        variable(saved["outcome"]),
        terms(saved["terms"]),
        typed(saved["intercept"], bool),
        tuple(map(variable, texts(saved["offsets"]))),
        tuple(map(random_term, typed(saved["random"], list))),
        tuple(map(texts, typed(saved["absorbed"], list))),
        terms(saved["instrumented"]),
        terms(saved["instruments"]),
    )


def _variable(text: Any, info: dict[str, ColumnInfo], in_term: bool = False) -> Node:
    return resolved(parse_variable(typed(text, str), in_term), info, in_term, saved=True)


def _column(saved: Any) -> ColumnInfo:
    require(saved["kind"] in ("number", "date", "text", "boolean"), "a column's kind is unknown")
    codes = saved["codes"]
    return ColumnInfo(
        saved["kind"],
        None if saved["levels"] is None else texts(saved["levels"]),
        None if codes is None else {level: number(code) for level, code in typed(codes, dict).items()},
        None if saved["label"] is None else typed(saved["label"], str),
        number(saved["rounding"]),
        unit=None if saved.get("unit") is None else typed(saved["unit"], str),
        step=None if saved.get("step") is None else _step(*typed(saved["step"], list)),
    )


def _step(size: Any, unit: Any) -> tuple[float, str]:
    require(number(size) > 0, "a lag's step is not positive")
    return number(size), typed(unit, str)


def _constants(call: Call, saved: Any) -> Floats:
    values = array(saved, constant_count(call))
    ascending = values if call.function in (*SPLINES, "cut") else values[: 2 if call.function == "poly" else 1]
    require((np.diff(ascending) > 0).all(), f"the constants of {call} are out of order")
    return values
