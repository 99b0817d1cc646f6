"""The linear mixed model, with a random intercept."""

from functools import cached_property

import numpy as np
import pandas as pd
import pytest
from conformance.case import CURVE, Kind, N, shows
from conformance.uses import Uses
from dense_mixed import indicators, one_intercept, satterthwaite
from scipy import stats
from support import close

import linewise as lw

SITES = 10


class Mixed(Uses):
    save_flags = ("--group-effects",)

    def table(c):
        rng, frame = np.random.default_rng(8), super().table()
        site = rng.permutation(np.arange(N) % SITES)
        return frame.assign(site=site, y=frame.y + rng.normal(0, 1.5, SITES)[site])

    def formula_of(c, terms):
        return f"y ~ {terms} + (1 | site)"

    def solve(c, x, rows=slice(None)):
        return one_intercept(x[rows], c.y[rows], c.frame.site[rows])[0]

    @cached_property
    def answer(c):
        return one_intercept(c.x, c.y, c.frame.site)

    @cached_property
    def fitted(c):
        return c.x @ c.estimates + c.answer[3][c.frame.site]

    def method_coefficients(c):
        z = indicators(c.frame.site)
        df = [satterthwaite(c.x, c.y, [z @ z.T, np.eye(N)], c.answer[1:3], row) for row in np.eye(4)]
        close(c.model.coefficients["ci_high"], c.estimates + stats.t.ppf(0.975, df) * c.errors, 1e-7)
        close(c.p_values, 2 * stats.t.sf(np.abs(c.estimates / c.errors), df), 1e-3)

    def method_variances(c):
        close(c.model.variances["variance"], c.answer[1:3], 1e-7)
        shows(c.model, c.answer[1] ** 0.5)
        shows(c.model.table(), c.answer[1] ** 0.5)

    def method_group_effects(c):
        assert c.model.group_effects["level"].to_list() == list(map(str, range(SITES)))
        close(c.model.group_effects["estimate"], c.answer[3], 1e-6)

    def method_vif(c):
        z = indicators(c.frame.site)
        covariance = np.linalg.inv(c.x.T @ np.linalg.solve(c.answer[1] * z @ z.T + c.answer[2] * np.eye(N), c.x))[
            1:, 1:
        ]
        close(c.model.vif()["gvif"][0], covariance[0, 0] * np.linalg.inv(covariance)[0, 0], 1e-6)

    def method_save(c):
        c.model.save(c.folder / "saved.json", group_effects=True)
        loaded = lw.load(c.folder / "saved.json")
        assert (str(loaded), loaded.stats) == (str(c.model), c.model.stats)
        pd.testing.assert_frame_equal(loaded.predict(c.frame), c.model.predict(c.frame), rtol=1e-9)
        c.says(loaded.explain(), c.kind.subject)
        with pytest.raises(lw.LinewiseError, match="saved model does not hold"):
            loaded.validate()


KINDS = {
    "MixedModel": Kind(
        {},
        "y",
        None,
        "Linear mixed model",
        "y is on average",
        ("ratios", "partial_correlations", "influence", "bootstrap", "linewise bootstrap", *CURVE),
        foreign=r"(?<!al )R² =|ordinary least squares|\bSS(?:E|R|TO)\b|Residual standard error|independent rows|Huber",
        figures=("groups", "group_effects"),
        case=Mixed,
    )
}
