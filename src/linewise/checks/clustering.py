"""How much the standard errors change when an unused identifier is taken as the clusters."""

import zlib
from dataclasses import replace
from functools import partial
from operator import add

import numpy as np

from linewise.checks.case import Case
from linewise.checks.groups import group_sums
from linewise.core.advice import Change
from linewise.core.arrays import Floats, Ints
from linewise.core.errors import LinewiseError
from linewise.data.chunk import Column, Labels
from linewise.data.sample import row_hash
from linewise.estimators.fit import FittedRows
from linewise.inference.result import Result

# Groups are pooled at random into this many, which bounds the memory and leaves the errors right.
BUCKETS = 2**14


def clustered_ratios(case: Case, name: str) -> Floats:
    """Each slope's standard error with the column as clusters, over its present one."""
    slopes = case.sample.slopes
    present = case.result.coefficients["std_error"][slopes.places]
    if case.sample.complete:
        try:
            errors = case.result.refit(cluster_change(case, name)).coefficients
        except LinewiseError:
            return np.full(len(present), np.nan)
        by_term = dict(zip(errors["term"], errors["std_error"], strict=True))
        clustered = np.array([by_term.get(term, np.nan) for term in slopes.names])
    else:
        directions = case.fit.solution.basis @ slopes.space @ slopes.map.T
        sums = with_clusters(case.result, name).fit.reduce(partial(_bucket_scores, name, directions), add)
        clustered = np.linalg.norm(sums, axis=1)
    result: Floats = clustered / np.where(present > 0, present, np.nan)
    return result


def cluster_change(case: Case, name: str) -> Change:
    """``cluster=``, with the errors that go with it if others were asked for."""
    options: dict[str, object] = {"cluster": name}
    if case.spec.se not in (None, "cr1", "cr2"):
        options |= {"se": "cr2" if case.sample.complete else "cr1"} | (
            {"lag": None} if case.spec.lag is not None else {}
        )
    return Change(f"allow for related rows within each {name}", options)


def with_clusters(result: Result, name: str) -> Result:
    """The same fit, reading the column too. Its errors are not recomputed: they take memory for every group."""
    fit = result.fit
    spec = replace(fit.spec, cluster=name, se=None, lag=None)
    return replace(result, fit=replace(fit, spec=spec, dataset=fit.data().with_columns([name])))


def _bucket_scores(name: str, directions: Floats, view: FittedRows) -> Floats:
    pulls = view.rows.block.times(view.predictor.solution.shift, directions, view.shifted)
    scores = view.scaled if view.weights is None else view.scaled * np.sqrt(view.weights)
    return group_sums(pulls * scores, _buckets(view.rows.chunk.columns[name]), BUCKETS)


def _buckets(column: Column) -> Ints:
    if isinstance(column, Labels):
        present, codes = np.unique(column.codes, return_inverse=True)
        keys = np.array([zlib.crc32(column.levels[code].encode()) if code >= 0 else 0 for code in present.tolist()])[
            codes
        ]
    else:
        keys = np.nan_to_num(column.astype(np.float64) + 0.0).view(np.int64)
        keys = keys ^ (keys >> 32)
    return (row_hash(keys) * BUCKETS).astype(np.intp)
