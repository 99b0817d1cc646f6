"""Each coefficient under other errors and other fits."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from linewise.core.advice import Change
from linewise.core.arrays import Floats
from linewise.core.errors import LinewiseError
from linewise.core.tables import Table
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.diagnostics.comparison import comparable, for_terms, without_rows
from linewise.inference.diagnostics.traits import Traits
from linewise.inference.influence import row_influence
from linewise.inference.resampling.bootstrap import bootstrap
from linewise.inference.result import Result

# Fewer than least squares gets, since each takes a whole fit.
REFITTED_RESAMPLES = 400
MOST_BOOTSTRAP_ROWS = 50_000
# Rows times squared coefficients, times the refitting steps: what keeps the bootstrap within seconds.
MOST_BOOTSTRAP_WORK = 10_000_000
MOST_INFLUENTIAL = 5
COLUMNS = ("estimate", "std_error", "ci_low", "ci_high", "p_value")


class OtherFits(NamedTuple):
    """``values`` (columns, terms, methods) has the model's own answer first, and NaN for a term that a refit lost.

    ``refused`` has the error of each method that gave no answer, and ``left_out`` the influential rows.
    """

    methods: list[str]
    values: Floats
    refused: dict[str, str]
    left_out: Sequence[int]


def other_fits(result: Result, named_rows: Sequence[int]) -> OtherFits:
    """The answer of each method that applies. Without ``named_rows``, those with the largest Cook's distances go."""
    fit, traits, refused = result.fit, Traits(result.fit), {}
    fit.require("errors", "The sensitivity table", "Validate its predictions instead.")
    rows = named_rows if named_rows or fit.exact or not traits.has_scores else _most_influential(fit)
    tables = {"huber" if traits.is_resistant else result.covariance.kind: result.coefficients}
    for name, method in _methods(result, traits, rows).items():
        if name in tables:
            continue
        try:
            tables[name] = method()
        except LinewiseError as error:
            refused[name] = error.message
    values = [[for_terms(table, name, fit.coefficient_names) for name in COLUMNS] for table in tables.values()]
    return OtherFits(list(tables), np.stack(values, axis=2), refused, rows)


def _methods(result: Result, traits: Traits, rows: Sequence[int]) -> dict[str, Callable[[], Table]]:
    def refit(**options: object) -> Table:
        return result.refit(Change("", options)).coefficients

    fit, count = result.fit, result.fit.row_count
    methods: dict[str, Callable[[], Table]] = {}
    if "classical" in fit.estimator.errors and not (traits.is_resistant and result.model_based):
        methods["classical"] = lambda: result.with_errors(se="classical").coefficients
    if "hc3" in fit.estimator.errors:
        methods["hc3"] = lambda: result.with_errors(se="hc3").coefficients
    steps, resamples = (1, 2000) if traits.is_least_squares and traits.is_plain else (50, REFITTED_RESAMPLES)
    if not fit.has_independent_rows:
        groups = fit.estimator.independent_units()
        plain = str(replace(fit.design.formula, random=()))
        methods["least_squares_clustered"] = partial(refit, formula=plain, cluster=groups, reml=None)
    elif count <= MOST_BOOTSTRAP_ROWS and count * fit.rank**2 * steps <= MOST_BOOTSTRAP_WORK:
        methods["bootstrap"] = partial(bootstrap, fit, resamples, seed=0)
    if traits.is_resistant:
        methods["least_squares"] = partial(refit, method="ols")
    elif traits.is_least_squares and traits.is_plain:
        methods["huber"] = partial(refit, method="huber")
    if rows:
        methods["without_influential"] = lambda: comparable(result, without_rows(result, rows))
    return methods


def _most_influential(fit: Fit) -> tuple[int, ...]:
    """The rows with a Cook's distance above 4/n, up to a few and a twentieth of all; at least the largest."""
    most = min(MOST_INFLUENTIAL, max(1, fit.row_count // 20))
    top = fit.reduce(partial(_largest, fit.dispersion, fit.df_residual, most), lambda a, b: sorted(a + b)[:most])
    (_, largest), *others = top
    return largest, *(row for negated, row in others if -negated > 4 / fit.row_count)


def _largest(dispersion: float, df_residual: int, most: int, view: FittedRows) -> list[tuple[float, int]]:
    """The largest Cook's distances with their rows. They are negated, so that sorting puts the largest first."""
    distances = -np.nan_to_num(row_influence(dispersion, df_residual, view)["cooks_d"]).astype(np.float32)
    top = np.argsort(distances, kind="stable")[:most]
    return list(zip(distances[top].tolist(), view.rows.chunk.row_numbers[top].tolist(), strict=True))
