"""A saved first stage, which cannot be worked out again without the rows."""

import math
from typing import Any

import numpy as np

from linewise.core.checked import count, number, require, texts, typed
from linewise.estimators.fit import Fit
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.instruments.evidence import ChiSquareTest, Equation, InstrumentEvidence


def saved_first_stage(first: InstrumentEvidence) -> dict[str, Any]:
    """The first stage as plain values, in the order of their fields."""
    equations = [(place, np.broadcast_arrays(*own[:3]), *rest) for place, own, *rest in first.equations]
    return {**vars(first), "equations": equations}


def restored_first_stage(saved: Any, fit: Fit) -> InstrumentEvidence:
    """The first stage, checked against the fit. Null stands for what is undefined, or for an unbounded end."""
    terms, (statistic, df, p_value) = texts(saved["terms"]), saved["overidentification"]
    equations = tuple(_equation(equation, len(terms), fit) for equation in typed(saved["equations"], list))
    require(equations, "its first stage is missing")
    stretches = None if saved["interval"] is None else typed(saved["interval"], list)
    return InstrumentEvidence(
        terms,
        equations,
        ChiSquareTest(number(statistic, math.nan), count(df), number(p_value, math.nan)),
        _test(saved["endogeneity"]),
        _test(saved["no_effect"]),
        None if stretches is None else tuple((number(a, -math.inf), number(b, math.inf)) for a, b in stretches),
    )


def _equation(saved: Any, terms: int, fit: Fit) -> Equation:
    place, columns, test, share, effective_f = typed(saved, list)
    values = np.array([[number(value, math.nan) for value in typed(column, list)] for column in typed(columns, list)])
    equation = Equation(count(place), Combined(*values), _test(test), number(share), number(effective_f, math.nan))
    fits = values.shape == (3, terms) and equation.place < len(fit.kept) and 0 < equation.test.df <= terms
    require(fits, "its first stage has the wrong size")
    return equation


def _test(saved: Any) -> JointTest:
    f, df, df_residual, p_value = typed(saved, list)
    return JointTest(number(f, math.nan), count(df), number(df_residual, math.nan), number(p_value, math.nan))
