"""Read a saved design. Its variables go through the formula parser, like any other formula."""

from typing import Any, get_args

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.spec import WeightKind
from linewise.data.chunk import ColumnInfo
from linewise.design.arithmetic import column_count
from linewise.design.binding import split_variables
from linewise.design.design import Design
from linewise.design.learning import learns
from linewise.formula.parser import parse_variable
from linewise.formula.syntax import Call, Node, columns_in, walk
from linewise.formula.terms import MOST_TERMS, Formula
from linewise.store.checked import array, number, require, texts, typed


def read_design(saved: Any, all_dense: bool) -> Design:
    """The design, with everything present that its formula needs."""
    require(len(typed(saved["terms"], list)) <= MOST_TERMS, "it has too many terms")
    formula = Formula(
        parse_variable(typed(saved["outcome"], str)),
        tuple(tuple(parse_variable(text, in_term=True) for text in texts(term)) for term in saved["terms"]),
        typed(saved["intercept"], bool),
        tuple(map(parse_variable, texts(saved["offsets"]))),
    )
    weights = None if saved["weights"] is None else parse_variable(typed(saved["weights"], str))
    nodes = [formula.outcome, *formula.variables, *formula.offsets, *filter(None, [weights])]
    info = {name: _column(column) for name, column in typed(saved["columns"], dict).items()}
    require(set(columns_in(*nodes)) <= set(info) and all(formula.terms), "a column is not described")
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
    return Design(formula, info, levels, constants, weights, labels, certain, all_dense, None, kind, unit)


def _column(saved: Any) -> ColumnInfo:
    require(saved["kind"] in ("number", "date", "text", "boolean"), "a column's kind is unknown")
    return ColumnInfo(
        saved["kind"],
        None if saved["levels"] is None else texts(saved["levels"]),
        None
        if saved["codes"] is None
        else {level: number(code) for level, code in typed(saved["codes"], dict).items()},
        None if saved["label"] is None else typed(saved["label"], str),
        number(saved["rounding"]),
        unit=None if saved.get("unit") is None else typed(saved["unit"], str),
    )


def _constants(call: Call, saved: Any) -> Floats:
    size = column_count(call) + 1
    values = array(saved, {"poly": 2 + size**2, "ns": size}.get(call.function, 2))
    ascending = {"poly": values[:2], "ns": values}.get(call.function, values[:1])
    require((np.diff(ascending) > 0).all(), f"the constants of {call} are out of order")
    return values
