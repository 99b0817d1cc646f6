"""Each row's residual, leverage and influence, in closed form."""

from collections.abc import Callable
from functools import partial

import numpy as np

from linewise.core.arrays import Array, Floats
from linewise.estimators.fit import Fit, FittedRows
from linewise.inference.covariance.choice import FULL_LEVERAGE


def per_row(fit: Fit, function: Callable[[FittedRows], dict[str, Floats]], purpose: str) -> dict[str, Array]:
    """A table with a line per fitted row, in the data's order, starting with ``row``."""
    fit.data(purpose)
    parts = list(fit.map(lambda view: {"row": view.rows.chunk.row_numbers, **function(view)}))
    table: dict[str, Array] = (
        dict(parts[0]) if len(parts) == 1 else {n: np.concatenate([p[n] for p in parts]) for n in parts[0]}
    )
    if fit.spec.time_column is None and not fit.spec.difference:
        return table
    order = np.argsort(table["row"])
    return {name: values[order] for name, values in table.items()}


def influence(fit: Fit, dfbetas: bool = False) -> dict[str, Array]:
    """Each fitted row's measures, and if asked the standard errors by which it moves each coefficient."""
    measure = partial(_with_dfbetas, fit.design.plan.names) if dfbetas else row_influence
    return per_row(fit, partial(measure, fit.dispersion, fit.df_residual), "The influence table")


def row_influence(dispersion: float, df_residual: int, view: FittedRows) -> dict[str, Floats]:
    """The influence measures of a piece of rows, by R's definitions; NaN at a leverage of 1."""
    leverage = np.minimum(view.leverage, 1)
    remainder = np.where(leverage > FULL_LEVERAGE, np.nan, 1 - leverage)
    odds = leverage / remainder
    scaled, family, huber = view.scaled, view.predictor.family, view.predictor.huber
    if huber is not None:
        scaled = view.residuals if view.weights is None else view.residuals * np.sqrt(view.weights)
    spread = dispersion if huber is None else huber.scale**2
    standardized = scaled / np.sqrt(remainder * (spread or np.nan))
    cooks_d = (standardized if huber is None else view.scaled / np.sqrt(remainder * dispersion)) ** 2
    if family is not None:
        deviance = deviance_residuals(view)
        studentized = np.sign(deviance) * np.sqrt(deviance**2 + leverage * standardized**2)
        standardized = deviance / np.sqrt(remainder)
    elif huber is not None:
        studentized = standardized
    else:
        others = df_residual - standardized**2
        # Without this row the fit is exact, so its residual has no scale to be measured by.
        studentized = standardized * np.sqrt((df_residual - 1 or np.nan) / np.where(others > 1e-12, others, np.nan))
    return {
        "fitted": view.fitted,
        "residual": view.residuals,
        "leverage": leverage,
        "standardized": standardized,
        "studentized": studentized,
        "cooks_d": cooks_d * odds / view.predictor.solution.rank,
        "dffits": studentized * np.sqrt(odds),
    }


def deviance_residuals(view: FittedRows) -> Floats:
    """For a yes/no or count outcome, the signed root of each row's share of the deviance."""
    family, block = view.predictor.family, view.rows.block
    assert family is not None
    return family.deviance_residuals(view.linear, block.y, block.weights)


def _with_dfbetas(names: tuple[str, ...], dispersion: float, df_residual: int, view: FittedRows) -> dict[str, Floats]:
    root = view.predictor.solution.root
    lengths = np.linalg.norm(root, axis=1, keepdims=True)
    directions = (root / np.where(lengths > 0, lengths, np.nan)) @ view.q
    measures = row_influence(dispersion, df_residual, view)
    remainder = np.where(measures["leverage"] > FULL_LEVERAGE, np.nan, 1 - measures["leverage"])
    plain = view.predictor.family is None and view.predictor.huber is None
    sizes = measures["studentized"] / np.sqrt(remainder) if plain else view.scaled / remainder / np.sqrt(dispersion)
    return measures | {f"dfbetas_{name}": values for name, values in zip(names, directions * sizes, strict=True)}
