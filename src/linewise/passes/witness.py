"""The sums of a fit's first pass as the fingerprint of its columns."""

from collections.abc import Callable
from functools import partial

import numpy as np

from linewise.core.arrays import Floats
from linewise.core.errors import DataError
from linewise.data.source import Scan, Witness
from linewise.design.design import Design
from linewise.formula.syntax import Name
from linewise.solver.moments import Moments
from linewise.solver.products import against_head

# The same pass may round otherwise on another number of threads, though by far less than this.
TOLERANCE = 1e-13


def witness(design: Design, moments: Moments, with_outcome: bool, again: Callable[[Scan], Moments | None]) -> Witness:
    """The witness for the numeric columns that reach ``moments`` as they stand. ``again`` repeats their pass."""
    outcome = design.formula.outcome
    stored = moments.layout.places
    places = {term.plain.name: stored[term.columns.start] for term in design.plan.terms if term.plain}
    if with_outcome and isinstance(outcome, Name) and not design.formula.offsets:
        places[outcome.name] = moments.layout.head - 1
    ends = {} if moments.ends is None else {name: moments.ends[:, at - 1].tolist() for name, at in places.items()}
    return Witness(partial(_repeats, moments, again), places.keys(), moments.count, ends)


def _head(moments: Moments) -> Floats:
    """The cross-products of the one, the dense columns and the outcome, shape (head, head)."""
    return against_head(moments.layout, moments.packed)[: moments.layout.head]


@np.errstate(all="ignore")
def _repeats(first: Moments, again: Callable[[Scan], Moments | None], scan: Scan) -> bool:
    try:
        second = again(scan)
    except DataError:
        return False
    if second is None or second.count != first.count:
        return False
    sizes = np.sqrt(np.diagonal(_head(first)))
    return bool((np.abs(_head(second.about(first.shift)) - _head(first)) <= TOLERANCE * np.outer(sizes, sizes)).all())
