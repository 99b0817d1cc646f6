"""Two-stage least squares."""

import numpy as np
import pandas as pd
from conformance.case import CURVE, LEAST_SQUARES_WORDS, Kind, N
from conformance.uses import Uses
from support import close

FORMULAS = {
    "x + g": "y ~ g | x ~ z",
    "x * g": "y ~ g | x + x:g ~ z + z:g",
    "x": "y ~ 1 | x ~ z",
    "dose": "y ~ 1 | dose ~ z",
}


class Instrumented(Uses):
    def table(c):
        frame = super().table()
        return frame.assign(z=frame.x + np.random.default_rng(6).normal(0, 0.7, N))

    def formula_of(c, terms):
        return FORMULAS[terms]

    def projected(c, x, rows=slice(None)):
        """The columns as the instruments predict them. Their number tells which of the formulas they belong to."""
        groups, z = pd.get_dummies(c.frame.g).to_numpy(float), c.frame[["z"]].to_numpy()
        instruments = np.hstack({2: [np.ones((N, 1)), z], 4: [groups, z], 6: [groups, groups * z]}[x.shape[1]])[rows]
        return instruments @ np.linalg.lstsq(instruments, x[rows])[0]

    def solve(c, x, rows=slice(None)):
        return np.linalg.lstsq(c.projected(x, rows), c.y[rows])[0]

    def method_first_stage(c):
        exogenous = c.x[:, [0, 2, 3]]
        small, large = (
            np.linalg.lstsq(x, c.frame.x)[1][0] for x in (exogenous, np.column_stack([exogenous, c.frame.z]))
        )
        close(c.model.first_stage.f, (small / large - 1) * (N - 4))
        c.says(c.model.first_stage, "First stage for x")

    def method_vif(c):
        covariance = np.cov(c.projected(c.x).T[1:])
        close(c.model.vif()["gvif"][0], covariance[0, 0] * np.linalg.inv(covariance)[0, 0])

    def method_check(c):
        checks = c.model.check()
        assert {"weak_instruments", "independence", "outliers"} <= {finding.name for finding in checks}
        assert "linearity" not in checks and not checks.problems
        c.says(checks)

    def method_explain(c):
        c.says(c.model.explain(teach=True), c.kind.subject, "causal effect only if", "related to y through x alone")


KINDS = {
    "TwoStageLeastSquares": Kind(
        {},
        "y",
        None,
        "Instrumental-variables regression",
        "y is on average",
        ("ratios", "partial_correlations", *CURVE),
        foreign=f"{LEAST_SQUARES_WORDS}|These are associations|Huber|prediction limits",
        limits=False,
        case=Instrumented,
    )
}
