"""What the data show about a model's instruments, as values and as tables."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from linewise.core.errors import LinewiseError
from linewise.core.tables import Table
from linewise.estimators.fit import Fit
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.result import Result

# The stretches that make a confidence set, in rising order. An end may be infinite, and there may be no stretch.
Stretches = tuple[tuple[float, float], ...]
# Staiger and Stock's (1997) rule.
WEAK_F = 10


class Equation(NamedTuple):
    """The first stage of one instrumented column, which is the model's column ``place``.

    ``test`` is that all instruments' coefficients are zero, and ``partial_r_squared`` their share of what the
    exogenous terms leave. ``effective_f`` is Montiel Olea and Pflueger's (2013), for the part of this column that the
    other instrumented ones leave (Sanderson and Windmeijer 2016). With one instrumented column it is ``test.f``,
    unless there are several instruments and the errors are not classical.
    """

    place: int
    coefficients: Combined
    test: JointTest
    partial_r_squared: float
    effective_f: float

    @property
    def is_exact(self) -> bool:
        """Whether the instruments determine the column, which leaves no F and no weakness to fear."""
        return self.partial_r_squared == 1


class ChiSquareTest(NamedTuple):
    """A chi-square test."""

    statistic: float
    df: int
    p_value: float


@dataclass(frozen=True)
class InstrumentEvidence:
    """What the data show about the instruments, under the model's own errors. NaN stands for what is undefined.

    Attributes
    ----------
    terms : the names of each equation's coefficients
    overidentification : Sargan's test, or under other errors Hansen's, that the instruments agree
    endogeneity : Wu and Hausman's test that least squares would estimate the same
    no_effect : Anderson and Rubin's test that the instrumented columns have no effect
    interval : their confidence set, for one instrumented column
    """

    terms: tuple[str, ...]
    equations: tuple[Equation, ...]
    overidentification: ChiSquareTest
    endogeneity: JointTest
    no_effect: JointTest
    interval: Stretches | None

    @property
    def weakest(self) -> Equation:
        """The equation with the least effective F; one that has none counts as on the border, unless it is exact."""
        return min(self.equations, key=lambda e: np.nan_to_num(e.effective_f, nan=math.inf if e.is_exact else WEAK_F))

    @property
    def is_weak(self) -> bool:
        """Whether the usual intervals cannot be trusted."""
        return self.weakest.effective_f < WEAK_F

    @property
    def may_feign_conflict(self) -> bool:
        """Whether weak instruments may be why over-identification fails. They cannot make the set empty."""
        return self.is_weak and self.interval != ()


@dataclass(frozen=True, kw_only=True)
class InstrumentedResult(Result):
    """A two-stage fit with its first stage."""

    first_stage: InstrumentEvidence = field(repr=False)


def require_first_stage(result: Result) -> InstrumentEvidence:
    """The first stage, or the error for a model with none."""
    if not isinstance(result, InstrumentedResult):
        raise LinewiseError("This model has no first stage. Name instruments in its formula, as in y ~ x | d ~ z.")
    return result.first_stage


def coefficient_table(first: InstrumentEvidence, equation: Equation, level: float) -> Table:
    """One first stage's coefficients, with the instruments' last."""
    return {"term": list(first.terms), **equation.coefficients.table(level)}


def first_stage_tables(first: InstrumentEvidence, fit: Fit) -> dict[str, Table]:
    """The ``coefficients`` and the ``strength`` of all first stages, and the ``tests``."""
    names = [fit.coefficient_names[equation.place] for equation in first.equations]
    tables = [equation.coefficients.table(fit.spec.level) for equation in first.equations]
    statistic, df, p_value = first.overidentification
    tests = [JointTest(statistic, df, math.nan, p_value), first.endogeneity, first.no_effect]
    return {
        "coefficients": {
            "instrumented": [name for name in names for _ in first.terms],
            "term": list(first.terms) * len(names),
            **{column: np.concatenate([table[column] for table in tables]) for column in tables[0]},
        },
        "strength": {
            "instrumented": names,
            **_test_columns("f", [equation.test for equation in first.equations]),
            "partial_r_squared": np.array([equation.partial_r_squared for equation in first.equations]),
            "effective_f": np.array([equation.effective_f for equation in first.equations]),
        },
        "tests": {"test": ["overidentification", "endogeneity", "anderson_rubin"], **_test_columns("statistic", tests)},
    }


def _test_columns(statistic: str, tests: list[JointTest]) -> Table:
    return dict(
        zip((statistic, "df", "df_denominator", "p_value"), map(np.array, zip(*tests, strict=True)), strict=True)
    )
