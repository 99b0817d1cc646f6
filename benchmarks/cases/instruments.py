"""Instruments and two-way clusters, beside pyfixest. Ours include the first stage's tests."""

import numpy as np
import pandas as pd
from timing import Case, about

import linewise as lw

PLAIN, ABSORBED, BOTH = "y ~ x | d ~ z1 + z2", "y ~ x | firm + year | d ~ z1 + z2", ["firm", "year"]
CASES = {
    "Instruments: 1M rows": (PLAIN, {}, "iid"),
    "The same, HC1": (PLAIN, {"se": "hc1"}, "hetero"),
    "The same, two absorbed factors, CR1": (ABSORBED, {"cluster": "firm", "se": "cr1"}, {"CRV1": "firm"}),
    "Two-way CR1: 1M rows": ("y ~ x + d", {"cluster": BOTH, "se": "cr1"}, {"CRV1": "firm+year"}),
}


def instruments(rng, folder):
    import pyfixest

    firm, year = np.divmod(np.arange(10 * about(rng, 1e5)), 10)
    x, z1, z2, shock, noise = rng.normal(size=(5, len(firm)))
    frame = pd.DataFrame({"firm": firm, "year": year, "x": x, "z1": z1, "z2": z2, "d": z1 + z2 + shock})
    frame["y"] = frame.d + x * rng.normal(1, 0.1, 10)[year] + shock + noise
    for name, (formula, options, errors) in CASES.items():
        yield Case(
            name,
            lambda f=formula, o=options: lw.fit(f, frame, **o).coefficients.set_index("term").std_error["x"],
            "pyfixest",
            lambda f=formula, e=errors: pyfixest.feols(f, frame, vcov=e).tidy()["Std. Error"]["x"],
            1,
            1e-6,
        )


GROUPS = [instruments]
