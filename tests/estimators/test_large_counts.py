"""Deviances and likelihoods of counts so large that their terms cancel."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from support import close

import linewise as lw


def log_likelihood(counts, means, theta):
    total = 0
    for y, mean in zip(map(mpmath.mpf, counts), means, strict=True):
        total += y * mpmath.log(mean) - mpmath.loggamma(y + 1)
        if theta is None:
            total -= mean
        else:
            total += mpmath.loggamma(y + theta) - mpmath.loggamma(theta)
            total += theta * mpmath.log(theta) - (y + theta) * mpmath.log(mean + theta)
    return total


@pytest.mark.parametrize("size", [1e9, 1e12])
@pytest.mark.parametrize(("terms", "family"), [("g", "poisson"), ("g | h", "poisson"), ("g", "negative_binomial")])
def test_large_counts_keep_the_digits_of_their_deviance(terms, family, size):
    rng = np.random.default_rng(0)
    spread = size**0.5 if family == "poisson" else size / 5
    frame = pd.DataFrame({"g": list("ab") * 20, "h": list("ppqq") * 10})
    frame["y"] = np.rint(size + spread * rng.normal(size=40))
    model = lw.fit(f"y ~ {terms}", frame, family=family)
    with mpmath.workdps(50):
        # In a balanced table, the fitted means follow from those of the margins.
        mean = mpmath.mpf(frame.y.sum()) / 40
        by_g, by_h = ([mpmath.mpf(s) / 20 for s in frame.groupby(name).y.transform("sum")] for name in "gh")
        null = by_h if "|" in terms else [mean] * 40
        fitted = [own * other / mean for own, other in zip(by_g, null, strict=True)]
        theta = model.stats.theta and mpmath.mpf(model.stats.theta)
        best, own, least = (log_likelihood(frame.y, m, theta) for m in (map(mpmath.mpf, frame.y), fitted, null))
        expected = [2 * (best - own), 2 * (best - least), own, 2 * (own - least)]
    found = [model.stats.deviance, model.stats.null_deviance, model.stats.log_likelihood, model.anova().chi_square[0]]
    close(found, expected, 1e-8, 1e-7)
