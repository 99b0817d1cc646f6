"""Each row's residual, leverage and influence, in closed form."""

from functools import partial

import numpy as np

from linewise.core.arrays import Array, Floats
from linewise.core.errors import LinewiseError
from linewise.estimators.capabilities import RowInfluence
from linewise.estimators.fit import Fit
from linewise.estimators.fitted_rows import FittedRows
from linewise.inference.row_tables import per_row
from linewise.solver.leverage import FULL_LEVERAGE


def influence(fit: Fit, dfbetas: bool = False) -> dict[str, Array]:
    """Each fitted row's measures, and if asked the standard errors by which it moves each coefficient."""
    fit.require("scores", "The influence table", "Look at the residuals instead.")
    fit.require_observed("The influence table")
    fit.data("The influence table")
    if not fit.has_exact_leverage:
        raise LinewiseError(
            "The influence table needs each row's leverage among the absorbed effects, and these are too many for "
            "that. Look at the residuals instead."
        )
    measure = partial(_with_dfbetas, fit.coefficient_names[fit.first_shown :]) if dfbetas else row_influence
    return per_row(fit, partial(measure, fit.dispersion, fit.df_residual), "The influence table")


def row_influence(dispersion: float, df_residual: int, view: FittedRows) -> dict[str, Floats]:
    """The influence measures of a piece of rows, by R's definitions; NaN at a leverage of 1.

    A survey's weight adds to how far a row moves the fit, and not to how unusual its residual is.
    """
    return _measured(dispersion, df_residual, view)[0]


def _measured(dispersion: float, df_residual: int, view: FittedRows) -> tuple[dict[str, Floats], RowInfluence]:
    leverage = np.minimum(view.unit_leverage, 1)
    remainder = np.where(leverage > FULL_LEVERAGE, np.nan, 1 - leverage)
    odds = leverage / remainder
    own = view.predictor.estimator.influence(view, remainder, dispersion, df_residual)
    measures = {
        "fitted": view.fitted,
        "residual": view.residuals,
        "leverage": leverage,
        "standardized": view.without_sampling(own.standardized),
        "studentized": view.without_sampling(own.studentized),
        "cooks_d": own.cook_residual**2 * odds / (view.predictor.solution.rank + view.predictor.absorbed_parameters),
        "dffits": own.studentized * np.sqrt(odds),
    }
    return measures, own


def _with_dfbetas(names: tuple[str, ...], dispersion: float, df_residual: int, view: FittedRows) -> dict[str, Floats]:
    """``names`` are those of the last coefficients, which are the ones shown."""
    solution = view.predictor.solution
    root = solution.root[len(solution.kept) - len(names) :]
    lengths = np.linalg.norm(root, axis=1, keepdims=True)
    directions = (root / np.where(lengths > 0, lengths, np.nan)) @ view.per_unit(view.q)
    measures, own = _measured(dispersion, df_residual, view)
    return measures | {f"dfbetas_{name}": values for name, values in zip(names, directions * own.shift, strict=True)}
