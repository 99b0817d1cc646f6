"""What a benchmark case is, and how one is timed."""

import gc
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from linewise.formula.parser import parse

LEAST_REPEATS, MOST_REPEATS, SECONDS = 3, 400, 1.0


@dataclass(frozen=True)
class Case:
    """Two ways to the same answer. Each side returns the numbers that are compared before any timing."""

    name: str
    ours: Callable[[], Any]
    peer_name: str = ""
    peer: Callable[[], Any] | None = None
    target: float = 1.0
    rtol: float = 1e-6
    # For a peer that runs in another process and has timed itself.
    peer_seconds: float | None = None


def best_seconds(function):
    """The best of several runs in a row: after a pause, polars has given its memory back and is slower."""
    gc.collect()
    times, started = [], time.perf_counter()
    while len(times) < MOST_REPEATS and (spent := time.perf_counter() - started) < 5 * SECONDS:
        if spent > SECONDS and len(times) >= LEAST_REPEATS:
            break
        parse.cache_clear()
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return min(times)


def measure(case):
    """A row of the results, as Markdown cells."""
    answer = case.ours()
    if case.peer is None:
        return case.name, f"{best_seconds(case.ours) * 1e3:,.2f}", "", "", "", ""
    np.testing.assert_allclose(np.asarray(answer, float), np.asarray(case.peer(), float), case.rtol, err_msg=case.name)
    ours, peer = best_seconds(case.ours), case.peer_seconds or best_seconds(case.peer)
    verdict = f"{case.target:g}" + ("" if peer / ours >= case.target else " (missed)")
    return case.name, f"{ours * 1e3:,.2f}", case.peer_name, f"{peer * 1e3:,.2f}", f"{peer / ours:,.1f}", verdict


def about(rng, size):
    """A size near the stated one, so that nothing can be tuned to it."""
    return int(size * rng.uniform(0.97, 1.03))


def numbers(rng, rows, predictors, noise=1.0):
    """Columns x0, x1, ... and an outcome y, as a dict of arrays, with the formula that fits them."""
    data = {f"x{k}": rng.normal(rng.uniform(-2, 2), 1, rows) for k in range(predictors)}
    y = 1 + sum(rng.uniform(0.5, 1.5) * column for column in data.values()) + noise * rng.normal(size=rows)
    return {**data, "y": y}, "y ~ " + " + ".join(data)
