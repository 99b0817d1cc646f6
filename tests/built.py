"""Tables with an exactly known make-up, for the tests of the checks."""

import numpy as np
from scipy.special import ndtri

import linewise as lw


def noise(n, *columns, seed=0):
    """Normal scores in a seeded order, with a variance of 1 and no correlation with the columns."""
    e = np.random.default_rng(seed).permutation(ndtri((np.arange(n) + 0.5) / n))
    known = np.column_stack([np.ones(n), *columns])
    e -= known @ np.linalg.lstsq(known, e, rcond=None)[0]
    return e / e.std()


def check(formula, options=None, **data):
    return lw.fit(formula, data, **options or {}).check()
