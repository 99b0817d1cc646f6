"""Sample rows by a hash of their number, which gives the same rows under any chunking."""

import numpy as np

from linewise.core.arrays import Floats, Ints

# Medians, knots and ranks are exact up to this many rows.
EXACT_ROWS = 1_000_000


def row_hash(rows: Ints, seed: int = 0) -> Floats:
    """A fixed number in [0, 1) for each row number (the SplitMix64 mixer)."""
    bits = (rows.astype(np.uint64) + np.uint64(seed * 0xD1B54A32D192ED03 % 2**64)) * np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return (bits >> np.uint64(11)) * 2.0**-53
