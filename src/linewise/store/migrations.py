"""Bring a saved model of an earlier format to the next, as plain JSON values."""

from collections.abc import Callable
from typing import Any

import numpy as np

from linewise.core.checked import number, typed
from linewise.core.tables import plain
from linewise.inference.covariance.spectra import Spectra


def _from_version_1(model: dict[str, Any]) -> dict[str, Any]:
    """One record held the likelihood with deviances or sums of squares, and Huber's scale had a key of its own."""
    options, likelihood = typed(model["options"], dict), model["likelihood"]
    residual, null = likelihood["deviance"], likelihood["null_deviance"]
    numeric = "family" not in options
    effects = model["solution"]["effects"][model["design"]["intercept"] :]
    has_sums = numeric and "method" not in options
    weight_kind = "trials" if options.get("family") == "binomial" else "precision"
    spectra = _spectra(model["satterthwaite"]["own"]) if model["satterthwaite"] else None
    return {
        **model,
        # A workbook's cell shown as 12% was read as 0.12, and new rows must be read alike.
        "options": {**options, "percent_cells": "stored"},
        "estimator": model["huber"] or {},
        "log_likelihood": likelihood["log_likelihood"],
        "sums_of_squares": [float(np.dot(effects, effects)), residual] if has_sums else None,
        "deviance": None if numeric else [residual, null],
        "weight_sum": None,
        "scatter": None,
        "settled": {},
        "profile": [],
        "design": {**model["design"], "weight_kind": weight_kind if "weights" in options else None, "weight_unit": 1},
        "covariance": {**model["covariance"], "phrase": None, "satterthwaite": spectra},
    }


def _spectra(products: Any) -> dict[str, Any]:
    """Format 1 held each cluster's cross-products, and not how many rows they came from."""
    spectra = Spectra.of_products(np.array(products, dtype=np.float64))
    return {"spectra": plain(vars(spectra)), "revealing": spectra.least_rank <= 2}


def _from_version_2(model: dict[str, Any]) -> dict[str, Any]:
    """A formula had no bars."""
    bars: dict[str, Any] = {"random": [], "absorbed": [], "instrumented": [], "instruments": []}
    return {**model, "design": {**model["design"], **bars}}


def _from_version_3(model: dict[str, Any]) -> dict[str, Any]:
    """One smearing factor served every weight."""
    if model["options"].get("method") == "firth":
        # Its null deviance was the deviance plus the penalised ratio. The true one needs the rows.
        residual, null = model["deviance"]
        estimator = {**model["estimator"], "ratio": max(0.0, null - residual)}
        model = {**model, "deviance": [residual, None], "estimator": estimator}
    if not (domain := model["domain"]):
        return model
    # Nothing shows whether the weights are precisions, so a row's own factor must stay near the one that was measured.
    ceiling = max(1.1, number(domain["smearing"]) * number(domain["smearing"]))
    return {**model, "domain": {**domain, "smearing_by_weight": [], "smearing_ceiling": ceiling}}


def _from_version_4(model: dict[str, Any]) -> dict[str, Any]:
    """The degrees of freedom within levels with no events were not counted."""
    return {**model, "idle_df": None}


# By the version that each starts from.
MIGRATIONS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {
    1: _from_version_1,
    2: _from_version_2,
    3: _from_version_3,
    4: _from_version_4,
}
