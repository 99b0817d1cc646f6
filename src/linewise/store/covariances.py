"""A saved covariance, in a form from which no data row can be recovered."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from linewise.core.checked import array, count, number, require, typed
from linewise.core.options import choice
from linewise.estimators.fit import Fit
from linewise.inference.covariance.covariance import Covariance
from linewise.inference.covariance.satterthwaite import ByCluster, ByCoefficient, ByMoments, Satterthwaite
from linewise.inference.covariance.spectra import Spectra
from linewise.inference.result import Result

# Past this many numbers, the clusters' spectra would make a saved model grow with its data.
_MOST_CELLS = 1_000_000


def written_covariance(result: Result) -> dict[str, Any]:
    """The covariance as plain values."""
    covariance, degrees = result.covariance, result.covariance.satterthwaite
    return {
        **{name: getattr(covariance, name) for name in ("kind", "dispersion", "matrix", "blind", "lag", "phrase")},
        "df": float(covariance.df),
        "clusters": list(covariance.cluster_counts) if len(covariance.cluster_counts) > 1 else covariance.clusters,
        "satterthwaite": None if degrees is None else _written_degrees(result, degrees),
        "floors": [written_covariance(Result(result.fit, floor)) for floor in covariance.floors],
    }


def _written_degrees(result: Result, degrees: Satterthwaite) -> dict[str, Any]:
    if isinstance(degrees, ByMoments):
        return {"moments": degrees.moments}
    if isinstance(degrees, ByCluster) and not degrees.revealing:
        spectra = degrees.spectra
        if spectra.vectors.size <= _MOST_CELLS:
            return {"spectra": {"values": spectra.values, "vectors": spectra.vectors, "counts": spectra.counts}}
    slopes = np.eye(result.fit.rank)[result.fit.first_slope :]
    testable = len(slopes) and not np.isnan(result.covariance.variances(slopes)).any()
    return {"df": result.estimates.coefficients.df, "overall": degrees.joint(slopes) if testable else 1.0}


def read_covariance(saved: Any, fit: Fit) -> Covariance:
    """The covariance, checked against the fit."""
    ways = 0 if fit.spec.se == "hac" else len(fit.spec.clusters)
    floors = tuple(_read(floor, fit, 1) for floor in typed(typed(saved, dict).get("floors", []), list))
    covariance = replace(_read(saved, fit, ways), floors=floors)
    is_floored = ways == 2 and covariance.kind == "cr2" and not fit.exact
    require(len(floors) == (2 if is_floored else 0), "its one-way errors are missing")
    return covariance


def _read(saved: Any, fit: Fit, ways: int) -> Covariance:
    phrase = None if saved["phrase"] is None else typed(saved["phrase"], str)
    kind = typed(saved["kind"], str) if phrase else choice("se", saved["kind"], fit.estimator.errors)
    clusters = typed(saved["clusters"], list) if ways > 1 else [saved["clusters"]][:ways]
    rank, counts = fit.rank, tuple(map(count, clusters))
    require(len(counts) == ways and min(counts, default=2) > 1, "it has too few clusters")
    has_degrees = (kind == "cr2" and ways < 2) or saved["satterthwaite"]
    covariance = Covariance(
        kind=kind,
        dispersion=number(saved["dispersion"]),
        df=number(saved["df"], math.inf),
        matrix=None if kind == "classical" and saved["matrix"] is None else array(saved["matrix"], rank, rank),
        blind=None if saved["blind"] is None else array(saved["blind"], len(saved["blind"]), rank),
        satterthwaite=_read_degrees(saved["satterthwaite"], counts[0], fit) if has_degrees else None,
        cluster_counts=counts,
        lag=count(saved["lag"]) if kind == "hac" else None,
        phrase=phrase,
    )
    require(covariance.dispersion == fit.dispersion and covariance.df > 0, "its errors do not agree with its fit")
    return covariance


def _read_degrees(saved: Any, clusters: int, fit: Fit) -> Satterthwaite:
    rank = fit.rank
    if "moments" in saved:
        entries = rank * (rank + 1) // 2
        moments = array(saved["moments"], entries, entries)
        require(np.abs(moments).max() < 1e6, "its clusters' sums are out of range")
        return ByMoments(clusters, moments)
    if "spectra" in saved:
        counts = np.array([count(value) for value in typed(saved["spectra"]["counts"], list)])
        require(len(counts) and 0 < counts.min() <= counts.max() <= rank, "a cluster has the wrong size")
        values = array(saved["spectra"]["values"], counts.sum())
        vectors = array(saved["spectra"]["vectors"], counts.sum(), rank)
        require(max(np.abs(values).max(), np.abs(vectors).max()) < 1.01, "its clusters' sums are out of range")
        return ByCluster(clusters, Spectra(values, vectors, counts), typed(saved.get("revealing", False), bool))
    df = np.array([number(value, math.nan) for value in typed(saved["df"], list)])
    overall, known = number(saved["overall"]), fit.kept & (df > 0)
    require(overall > 0, "its degrees of freedom are not positive")
    roots, df = (fit.solution.root[known], df[known]) if known.any() else (np.eye(rank)[:1], np.ones(1))
    return ByCoefficient(clusters, roots, df, rank - fit.first_slope, overall)
