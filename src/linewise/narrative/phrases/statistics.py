"""Test statistics as clauses of a sentence."""

import math

from linewise.core.numbers import number, p_clause, short
from linewise.inference.estimates import JointTest
from linewise.inference.result import Result
from linewise.inference.summary import Stats
from linewise.narrative.phrases.grammar import capitalised

NOTHING_TO_TEST = "The model has no predictors, so there is nothing to test."


def joint_clause(test: JointTest) -> str:
    """A joint test as ``F(2, 40) = 3.1, p = 0.056``, or as a chi-square."""
    # Commas part the degrees of freedom, so those have none of their own.
    if test.df_residual == math.inf:
        return f"χ²({test.df}) = {number(test.f * test.df)}, {p_clause(test.p_value)}"
    denominator = short(test.df_residual, 3).replace(",", "")
    return f"F({test.df}, {denominator}) = {number(test.f)}, {p_clause(test.p_value)}"


def ratio_test_name(result: Result) -> str:
    """What a test by the fall in deviance is called."""
    if result.fit.has_dispersion and result.fit.deviance is not None:
        return "deviance F"
    return "penalised likelihood-ratio" if result.is_profiled else "likelihood-ratio"


def anova_note(result: Result, kind: object) -> str:
    """Which tests an ANOVA of this type holds; empty for the textbook's F tests."""
    if result.model_based and result.fit.deviance is not None:
        if str(kind).lower() not in ("3", "iii") or result.is_profiled:
            return f"{capitalised(ratio_test_name(result))} tests{held_theta(result)}."
    elif result.model_based and result.fit.sums_of_squares is not None:
        return ""
    if not result.fit.design.formula.terms:
        return NOTHING_TO_TEST
    if result.covariance.kind == "ranks":
        return "The test rests on ranks, and has no sums of squares."
    return f"Wald tests, which have no sums of squares.{infinite_note(result)}"


def infinite_note(result: Result) -> str:
    """Why a table of Wald's tests has a gap, as a further sentence; empty where it has none."""
    return " They cannot test an infinite coefficient." if result.fit.design.certain else ""


def variance_clause(stats: Stats) -> str:
    """The estimated dispersion or θ of a count or a share; empty where the model has neither."""
    if stats.theta is not None:
        error = "" if stats.theta_std_error is None else f" (standard error {number(stats.theta_std_error, 3)})"
        return f"θ = {number(stats.theta, 3)}{error}"
    return "" if stats.dispersion is None else f"a dispersion of {number(stats.dispersion, 3)}"


def held_theta(result: Result) -> str:
    """What to add to a negative binomial's likelihood ratio, which is not the one that ``compare`` gives."""
    return ", with θ held at its estimate" if "theta" in result.fit.estimator.statistics(result.fit) else ""


def has_too_few_clusters(result: Result, df: float | None) -> bool:
    """Whether a test with this denominator has next to no power. Below 1, F must be in the hundreds to count."""
    return bool(result.covariance.clusters) and df is not None and df < 1


def whole_model_test(result: Result, stats: Stats) -> tuple[str, float] | None:
    """The test against no predictors, as a clause and its p-value; None where there is none."""
    if stats.f is not None and stats.f_p is not None:
        clause = joint_clause(JointTest(stats.f, stats.df_model, stats.f_df or math.inf, stats.f_p))
        return (clause if stats.f_df else f"Wald {clause}"), stats.f_p
    if result.fit.deviance is not None and stats.lr_p is not None and result.model_based:
        test = f"χ²({stats.df_model:,}) = {number(stats.lr)}, {p_clause(stats.lr_p)}{held_theta(result)}"
        return f"{ratio_test_name(result)} {test}", stats.lr_p
    return None
