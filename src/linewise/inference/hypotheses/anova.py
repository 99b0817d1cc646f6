"""Analysis of variance: types 1, 2 and 3, and the textbook table."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import OptionError
from linewise.core.tables import Table
from linewise.design.arithmetic import column_count
from linewise.design.plan import INTERCEPT, TermPlan
from linewise.estimators.fit import Fit
from linewise.formula.syntax import Node
from linewise.formula.terms import Term
from linewise.inference.estimates import JointTest
from linewise.inference.hypotheses.design_rows import design_rows
from linewise.inference.result import Result
from linewise.inference.summary import deviance_test, overall_test
from linewise.solver.leverage import MOST_INFLATION

# A term's name, its test, and its sum of squares.
_Row = tuple[str, JointTest, float]
_Containing = Callable[[Iterable[Node]], list[TermPlan]]


def anova(result: Result, kind: Any) -> Table:
    """The table. A yes/no or count outcome has ``chi_square`` too: likelihood ratios, or Wald's for type 3.

    A quasi family has F tests in their place.
    """
    fit, kind, containing = result.fit, _kind(kind), _terms_containing(result.fit)
    fit.require("errors", "A test of the terms", "Validate its predictions instead.")
    if fit.deviance is not None and kind != "3" and result.model_based:
        rows = list(_likelihood_ratios(fit, kind))
    elif kind == "model":
        effects = fit.solution.effects[fit.first_slope :]
        rows = [("Regression", overall_test(result), float(effects @ effects))]
    elif kind == "3":
        rows = list(_type_three(result))
    else:
        rows = [_adjusted(result, plan, kind, containing(plan.term)) for plan in fit.design.plan.terms]
    nothing = JointTest(math.nan, fit.df_residual, math.nan, math.nan)
    # Where rows are not independent, no one residual has the degrees of freedom that the tests use.
    if fit.has_independent_rows:
        rows.append(("Residuals", nothing, fit.solution.ss_residual))
        if kind == "model":
            rows.append(("Total", nothing._replace(df=rows[0][1].df + fit.df_residual), rows[0][2] + rows[1][2]))
    df = np.array([test.df for _, test, _ in rows], dtype=np.int64)
    f = np.array([test.f for _, test, _ in rows])
    has_sums = fit.sums_of_squares is not None and result.model_based
    sums = np.array([squares if has_sums and test.df else math.nan for _, test, squares in rows])
    means = sums / np.maximum(df, 1)
    if kind == "model":
        means[-1] = math.nan
    chi_square = result.covariance.df == math.inf
    undefined = np.full(len(rows), np.nan)
    table: dict[str, Any] = {
        "term": [name for name, _, _ in rows],
        "df": df,
        "sum_sq": sums,
        "mean_sq": means,
        "f": undefined if chi_square else f,
        "p_value": np.array([test.p_value for _, test, _ in rows]),
    }
    if not fit.has_dispersion:
        table["chi_square"] = f * df if chi_square else undefined
    if result.covariance.clusters or not fit.has_independent_rows or not result.is_observed:
        table["df_denominator"] = np.array([test.df_residual for _, test, _ in rows], dtype=np.float64)
    return table


def _added_directions(fit: Fit, added: TermPlan, containing: Sequence[TermPlan]) -> Floats:
    """Orthonormal directions (q, r) of what a term adds to all but the terms ``containing`` it, itself among them."""
    solution = fit.solution
    higher = [column for plan in containing if plan is not added for column in plan.columns]
    if solution.full_rank and (not higher or solution.inflation < MOST_INFLATION):
        # A row of the basis is orthogonal to every other column, so the many other terms need no factorising.
        return np.linalg.qr(solution.basis[[*higher, *added.columns]].T)[0].T[len(higher) :]
    others = np.delete(np.arange(len(solution.kept)), [*higher, *added.columns]).tolist()
    span = _extension(fit, np.zeros((solution.rank, 0)), others)
    return _extension(fit, span, added.columns).T


def likelihood_ratio_test(fit: Fit, plans: Sequence[TermPlan]) -> JointTest:
    """The test that these terms add nothing to the others. Unlike Wald's, it holds where a coefficient is infinite."""
    dataset, dropped = fit.data("A likelihood-ratio test"), {plan.term for plan in plans}
    terms = fit.design.formula.terms
    small = fit.estimator.submodel(dataset, [term for term in terms if term not in dropped])
    return _ratio_test(fit, small, fit.estimator.submodel(dataset, terms))


def _ratio_test(fit: Fit, small: tuple[float, int], large: tuple[float, int]) -> JointTest:
    """From two models' log-likelihoods and numbers of parameters."""
    return deviance_test(fit, 2 * (large[0] - small[0]), large[1] - small[1])


def _kind(kind: Any) -> str:
    text = {"i": "1", "ii": "2", "iii": "3"}.get(str(kind).lower(), str(kind).lower())
    if text not in ("1", "2", "3", "model"):
        raise OptionError(f'The type of an ANOVA is 1, 2, 3 or "model"; got {kind!r}.')
    return text


def _terms_containing(fit: Fit) -> _Containing:
    """A function that gives the terms which have all of some variables."""
    terms = [(plan, frozenset(plan.term)) for plan in fit.design.plan.terms]

    def containing(variables: Iterable[Node]) -> list[TermPlan]:
        wanted = frozenset(variables)
        return [plan for plan, own in terms if wanted <= own]

    return containing


def _adjusted(result: Result, plan: TermPlan, kind: str, containing: Sequence[TermPlan]) -> _Row:
    fit, solution = result.fit, result.fit.solution
    if kind == "1":
        own = (np.cumsum(solution.kept) - 1)[plan.columns][solution.kept[plan.columns]]
        directions = (own[:, None] == np.arange(solution.rank)).astype(np.float64)
    else:
        directions = _added_directions(fit, plan, containing)
    if len(plan.term) == 1 and (infinite := fit.design.certain.get(plan.term[0])):
        # Wald's test would compare only the other levels, and pass for a test of them all.
        return plan.label, JointTest(math.nan, len(directions) + len(infinite), math.nan, math.nan), math.nan
    # Directions beside the intercept have no part of it; a large mean must not leak in by rounding.
    directions[:, : fit.first_slope] = 0
    distances = directions @ solution.effects
    if not fit.has_independent_rows and len(directions) > 1:
        is_last = kind == "2" and len(containing) == 1
        return plan.label, result.estimates.test(_written_rows(fit, plan, directions, is_last), reduced=True), math.nan
    return plan.label, result.orthonormal.test_directions(directions, distances), float(distances @ distances)


def _written_rows(fit: Fit, plan: TermPlan, directions: Floats, is_last: bool) -> Floats:
    """The hypothesis as SAS and lmerTest write it, on which Satterthwaite's degrees of freedom depend a little."""
    if is_last and fit.solution.full_rank:
        return np.eye(fit.rank)[plan.columns]
    rows = directions @ fit.solution.factor
    turn, triangle = np.linalg.qr(rows[:, plan.columns])
    sizes = np.abs(triangle)
    pivots = np.take_along_axis(triangle, (sizes > 1e-8 * sizes.max(axis=1, keepdims=True)).argmax(1)[:, None], 1)
    scaled: Floats = turn.T @ rows / pivots
    return scaled


def _extension(fit: Fit, span: Floats, columns: Sequence[int]) -> Floats:
    """An orthonormal basis of what these columns add to ``span``."""
    solution = fit.solution
    vectors = solution.factor[:, columns]
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=0), 1e-300)
    for _ in range(2):
        vectors = vectors - span @ (span.T @ vectors)
    if solution.full_rank:
        return np.linalg.qr(vectors)[0]
    left, sizes, _ = np.linalg.svd(vectors, full_matrices=False)
    noise = 4 * float(solution.rounding.max())
    return left[:, sizes > min(max(1e-8, noise), 0.01 / math.sqrt(solution.inflation))]


def _type_three(result: Result) -> Iterator[_Row]:
    """Each term averaged equally over the other factors' levels, which is what sum-to-zero coding tests."""
    fit = result.fit
    plans, containing = fit.design.plan.terms, _terms_containing(fit)
    for plan in (None, *plans) if fit.first_slope > fit.first_shown else plans:
        test = result.estimates.test(_marginal_hypothesis(fit, plan, containing))
        if plan and math.isnan(test.f) and len(containing(plan.term)) == 1:
            # A term that no other contains averages over nothing, so empty cells only cost it degrees of freedom.
            yield _adjusted(result, plan, "2", [plan])
        else:
            yield INTERCEPT if plan is None else plan.label, test, test.f * test.df * fit.dispersion


def _marginal_hypothesis(fit: Fit, tested: TermPlan | None, containing: _Containing) -> Floats:
    """The combinations (q, p) that type 3 tests for a term, or for the intercept where that is None."""
    design = fit.design
    term, firsts = ((), {}) if tested is None else (tested.term, dict(tested.factors))
    settings = {variable: np.zeros((1, column_count(variable))) for variable in design.formula.variables}
    settings |= {factor: np.full((1, len(levels)), 1 / len(levels)) for factor, levels in design.levels.items()}
    units = [np.eye(settings[variable].shape[1]) for variable in term]
    units = [unit[1:] - unit[0] if firsts.get(variable) else unit for variable, unit in zip(term, units, strict=True)]
    cells = np.indices([len(unit) for unit in units]).reshape(len(units), -1) if term else np.zeros((0, 1), dtype=int)
    settings |= {variable: unit[cell] for variable, unit, cell in zip(term, units, cells, strict=True)}
    # A difference in a variable takes away every term that lacks it. A factor with all its levels is no difference.
    differenced = {variable for variable in term if firsts.get(variable, 1)}
    rows = design_rows(design, settings, cells.shape[1], containing(differenced))
    rows[:, : fit.first_slope] = 0 if differenced else 1
    return rows


def _likelihood_ratios(fit: Fit, kind: str) -> Iterator[_Row]:
    every = fit.design.formula.terms

    @cache
    def maximum(terms: frozenset[Term]) -> tuple[float, int]:
        return fit.estimator.submodel(fit.data("A likelihood-ratio ANOVA"), [term for term in every if term in terms])

    if kind == "model":
        df = fit.parameters - fit.absorbed_parameters - int(fit.has_intercept)
        yield "Regression", deviance_test(fit, fit.estimator.likelihood_ratio(fit), df), math.nan
        return
    plans, containing = fit.design.plan.terms, _terms_containing(fit)
    for at, plan in enumerate(plans):
        left_out = plans[at:] if kind == "1" else containing(plan.term)
        base = frozenset(other.term for other in plans).difference(other.term for other in left_out)
        yield plan.label, _ratio_test(fit, maximum(base), maximum(base | {plan.term})), math.nan


def with_wald_tests(result: Result) -> Result:
    """The same classical errors written out as a matrix, under which an ANOVA gives Wald's tests and refits nothing."""
    matrix = result.covariance.dispersion * np.eye(result.fit.rank)
    return replace(result, covariance=replace(result.covariance, matrix=matrix))
