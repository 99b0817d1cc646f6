"""The first stage of a two-stage fit, the strength of its instruments, and the tests that go with them."""

import math
from dataclasses import replace

import numpy as np

from linewise.core.arrays import Floats, Ints
from linewise.estimators.fit import Fit
from linewise.estimators.instrumented.two_stage import TwoStageLeastSquares
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.distributions import chi_square_p_value
from linewise.inference.estimates import Combined, JointTest
from linewise.inference.instruments.anderson_rubin import anderson_rubin
from linewise.inference.instruments.auxiliary import Auxiliary, complement
from linewise.inference.instruments.evidence import ChiSquareTest, Equation, InstrumentEvidence


def first_stage(fit: Fit, classical: bool) -> InstrumentEvidence:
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
    has_interval = len(slopes) == 1 and not fit.exact
    return InstrumentEvidence(
        tuple(joint.coefficient_names[term] for term in terms),
        tuple(_equation(auxiliary, at, covariance, terms) for at, covariance in enumerate(covariances)),
        _overidentification(auxiliary, misfit),
        _endogeneity(auxiliary, misfit),
        reduced_form.wald(auxiliary.instrument_directions, stages.joint.effects[stages.excluded]),
        anderson_rubin(auxiliary, slopes[0], covariances[0], fit.spec.level) if has_interval else None,
    )


def _equation(auxiliary: Auxiliary, at: int, covariance: Covariance, terms: Ints) -> Equation:
    stages = auxiliary.stages
    column, place = stages.coordinates[:, at], int(stages.endogenous[at])
    root = stages.joint.root[terms, : stages.instrumented]
    values = root @ column[: stages.instrumented]
    errors = np.sqrt(covariance.variances(root))
    if auxiliary.fit.has_intercept and not auxiliary.fit.first_shown:
        values[0] += stages.joint.shift[stages.columns[place]]
    explained, left = (
        float(np.square(part).sum()) for part in (column[stages.excluded], column[stages.instrumented :])
    )
    return Equation(
        place,
        Combined(values, errors, covariance.degrees(root, ~np.isnan(errors))),
        covariance.wald(auxiliary.instrument_directions, column[stages.excluded]),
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
    if covariance.clusters is not None and covariance.clusters <= len(spare.T):
        # So few clusters cannot give all the instruments a covariance, and the statistic could never be large.
        statistic = math.nan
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
    return covariance.wald(added @ span, added @ misfit)
