"""Name the row and the transform behind a value that is not a number."""

from collections.abc import Iterable

import numpy as np

from linewise.core.numbers import short
from linewise.core.words import listed
from linewise.data.chunk import Chunk
from linewise.design.arithmetic import Evaluator
from linewise.design.screen import RowError
from linewise.formula.functions import WHOLE_TERM
from linewise.formula.syntax import Call, Name, Node, columns_in, walk


def require_finite(nodes: Iterable[Node], evaluator: Evaluator, chunk: Chunk) -> None:
    """Raise for the innermost part of any node that is infinite or undefined in a complete row."""
    for part in (part for node in nodes for part in walk(node)):
        if isinstance(part, Name) or (isinstance(part, Call) and part.function in WHOLE_TERM):
            continue
        bad = ~np.isfinite(np.broadcast_to(evaluator.floats(part), len(chunk)))
        if bad.any():
            at = int(bad.argmax())
            values = [f"{name} is {short(evaluator.floats(Name(name))[at], 6)}" for name in columns_in(part)]
            advice = "Choose another transform, or leave out such rows."
            if isinstance(part, Call) and part.function.startswith("log") and evaluator.floats(part.inner)[at] == 0:
                advice = f'For zeros, log1p({part.inner}) is defined, and counts have the family "poisson".'
            where = f", where {listed(values)}" if values else ""
            raise RowError(f"{part} has no finite value in {{row}}{where}. {advice}", int(chunk.rows[at]))
