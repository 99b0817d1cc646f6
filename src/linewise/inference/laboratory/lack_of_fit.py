"""The test of a standard curve's shape against the scatter of its replicates."""

from functools import partial

from linewise.core.errors import LinewiseError
from linewise.estimators.fitted_rows import FittedRows
from linewise.estimators.least_squares import LeastSquares
from linewise.inference.estimates import JointTest
from linewise.inference.laboratory.calibration import standard_columns
from linewise.inference.result import Result
from linewise.passes.group_sums import GroupSums, sums_of_rows


class NoLackOfFitTest(LinewiseError):
    """The standards, or the kind of fit, give no lack-of-fit test."""


def lack_of_fit(result: Result) -> JointTest:
    """The scatter of the replicates' means about the curve, against that of the replicates."""
    fit, (x, y) = result.fit, standard_columns(result)
    fit.data("The lack-of-fit test")
    fit.require_observed("The lack-of-fit test")
    if not isinstance(fit.estimator, LeastSquares):
        raise _no_test(f"it needs sums of squares, and {fit.vocabulary.model} has none")
    if fit.design.weight_kind == "sampling":
        raise _no_test("it would take a survey's weights for precisions")
    if fit.spec.cluster or fit.spec.se not in (None, "classical"):
        allowed = "related rows" if fit.spec.cluster or fit.spec.se == "hac" else "unequal scatter"
        raise _no_test(f"it needs independent replicates of equal scatter, and this fit's errors allow for {allowed}")
    sums = fit.reduce(partial(_residual_sums, x), GroupSums.merged).combined()[1]
    df, pure_df = len(sums) - fit.parameters, fit.n - len(sums)
    misfit = float((sums[:, 0] ** 2 / sums[:, 1]).sum())
    pure = fit.solution.ss_residual - misfit
    if pure_df < 1:
        raise _no_test(f"it needs replicates, and no value of {x} occurs twice")
    if df < 1:
        raise _no_test(f"it needs more values of {x} than the curve has coefficients")
    if pure <= 1e-12 * misfit:
        raise _no_test(f"the replicates have the same {y}, so they show no scatter to compare with")
    return JointTest.of(misfit / df / (pure / pure_df), df, pure_df)


def _no_test(reason: str) -> NoLackOfFitTest:
    return NoLackOfFitTest(f"There is no lack-of-fit test: {reason}.")


def _residual_sums(x: str, view: FittedRows) -> GroupSums:
    weighted = view.residuals if view.weights is None else view.residuals * view.weights
    return GroupSums.by(view.rows.chunk.columns[x], partial(sums_of_rows, [weighted, view.weights]))
