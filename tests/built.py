"""Tables with an exactly known make-up, for the tests of the checks."""

import numpy as np
import pytest
from scipy.signal import lfilter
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


def seeds(*chosen):
    """Run a test that takes ``rng`` on these seeds, on which some allowance of the checks decides the verdict."""
    return pytest.mark.parametrize("rng", chosen, indirect=True)


def problems(checks):
    return [finding.name for finding in checks.problems]


def ways(finding):
    return [dict(way.options) for way in finding.ways]


def remedy(finding):
    """A remedy's formula if that is all it changes, and else its options."""
    options = finding.remedy and dict(finding.remedy.options)
    return options["formula"] if options and options.keys() == {"formula"} else options


def words(shown):
    """What is printed, without its line breaks."""
    return " ".join(str(shown).split())


def text(codes):
    return np.char.add("g", codes.astype(str))


def series(values, correlation):
    return lfilter([1], [1, -correlation], values)


def cells(*sizes):
    """The levels of each factor of a full cross-classification; the last varies fastest."""
    return np.indices(sizes).reshape(len(sizes), -1)
