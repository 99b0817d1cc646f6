"""The first stage of a two-stage fit, the strength of its instruments, and the tests that go with them."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.core.tables import Table
from linewise.estimators.fit import Fit
from linewise.estimators.instrumented.two_stage import TwoStageLeastSquares
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.distributions import chi_square_p_value
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.instruments.anderson_rubin import Stretches, anderson_rubin
from linewise.inference.instruments.auxiliary import Auxiliary, complement, f_test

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
class FirstStage:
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


def first_stage(fit: Fit, classical: bool) -> FirstStage:
    """The first stage of a two-stage fit that has its rows."""
    estimator = fit.estimator
    assert isinstance(estimator, TwoStageLeastSquares)
    stages, projection = estimator.stages, estimator.projection()
    assert stages is not None
    assert projection is not None
    reader, slopes = projection.reader, fit.solution.estimates[stages.endogenous]
    joint = replace(fit, design=reader.design, dataset=replace(fit.data(), reader=reader))
    auxiliary, misfit = Auxiliary(joint, stages, classical), stages.misfit
    # The instrumented columns come last.
    terms = np.flatnonzero(stages.joint.kept)[fit.first_shown : stages.instrumented]
    covariances = [auxiliary.on_instruments(column, False) for column in stages.coordinates.T]
    reduced_form = auxiliary.on_instruments(stages.joint.effects, True)
    return FirstStage(
        tuple(joint.coefficient_names[term] for term in terms),
        tuple(_equation(auxiliary, at, covariance, terms) for at, covariance in enumerate(covariances)),
        _overidentification(auxiliary, misfit),
        _endogeneity(auxiliary, misfit),
        f_test(reduced_form, auxiliary.instrument_directions, stages.joint.effects[stages.excluded]),
        anderson_rubin(auxiliary, slopes[0], covariances[0], fit.spec.level)
        if len(slopes) == 1 and not fit.exact
        else None,
    )


def coefficient_table(first: FirstStage, equation: Equation, level: float) -> Table:
    """One first stage's coefficients, with the instruments' last."""
    return {"term": list(first.terms), **equation.coefficients.table(level)}


def first_stage_tables(first: FirstStage, fit: Fit) -> dict[str, Table]:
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


def _equation(auxiliary: Auxiliary, at: int, covariance: Covariance, terms: Ints) -> Equation:
    stages = auxiliary.stages
    column, place = stages.coordinates[:, at], int(stages.endogenous[at])
    root = stages.joint.root[terms, : stages.instrumented]
    values, errors = root @ column[: stages.instrumented], np.sqrt(covariance.variances(root))
    if auxiliary.fit.has_intercept and not auxiliary.fit.first_shown:
        values[0] += stages.joint.shift[stages.columns[place]]
    explained, left = (
        float(np.square(part).sum()) for part in (column[stages.excluded], column[stages.instrumented :])
    )
    return Equation(
        place,
        Combined(values, errors, covariance.degrees(root, ~np.isnan(errors))),
        f_test(covariance, auxiliary.instrument_directions, column[stages.excluded]),
        explained / (explained + left),
        _effective_f(auxiliary, at, covariance),
    )


def _effective_f(auxiliary: Auxiliary, at: int, covariance: Covariance) -> float:
    """The squared length of what the instruments explain, over the sum of its variances."""
    stages = auxiliary.stages
    column, others = stages.coordinates[:, at], np.delete(stages.coordinates, at, axis=1)
    if others.size:
        column = column - others @ np.linalg.lstsq(others[stages.excluded], column[stages.excluded], rcond=0)[0]
        covariance = auxiliary.on_instruments(column, False)
    variance = covariance.variances(complement(others[stages.excluded]) @ auxiliary.instrument_directions).sum()
    return float(np.square(column[stages.excluded]).sum() / (variance or math.nan))


def _overidentification(auxiliary: Auxiliary, misfit: Floats) -> ChiSquareTest:
    """Whether the model's residuals follow the instruments, in the directions that the fit has not used up."""
    stages, fit = auxiliary.stages, auxiliary.fit
    spare = complement(stages.coordinates[stages.excluded])
    if not len(spare):
        return ChiSquareTest(math.nan, 0, math.nan)
    covariance = auxiliary.covariance(auxiliary.instrument_span, misfit, True)
    statistic = covariance.chi_square(spare @ auxiliary.instrument_directions, spare @ misfit[stages.excluded])
    if auxiliary.classical:
        # Sargan's n R² divides by the rows, less those that absorbed effects use up.
        statistic *= (fit.df_residual + fit.rank) / covariance.df
    return ChiSquareTest(statistic, len(spare), float(chi_square_p_value(statistic, len(spare))))


def _endogeneity(auxiliary: Auxiliary, misfit: Floats) -> JointTest:
    """Whether the first stage's residuals add to the model's columns in least squares."""
    stages = auxiliary.stages
    rank, count = stages.coordinates.shape
    projected = np.zeros((rank, count))
    projected[stages.excluded] = np.linalg.qr(stages.coordinates[stages.excluded])[0]
    beyond_exogenous = np.hstack([projected, np.eye(rank)[:, stages.instrumented :]])
    span = np.hstack([np.eye(rank, stages.exogenous), beyond_exogenous])
    added = complement(beyond_exogenous.T @ stages.coordinates) @ beyond_exogenous.T
    covariance = auxiliary.covariance(span, misfit - span @ (misfit @ span), True)
    return f_test(covariance, added @ span, added @ misfit)
