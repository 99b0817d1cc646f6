import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.multitest import multipletests
from support import close, exact_fit, mixed

import linewise as lw


@pytest.mark.parametrize(
    ("formula", "by", "options"),
    [
        ("y ~ x", ["firm"], {}),
        ("y ~ 0 + x + z", ["h"], {"weights": "w", "exclude": [4, 5], "level": 0.9}),
        ("y ~ x + log(z) + offset(z)", ["g", "yes"], {"chunk_rows": 50}),
        ("y ~ x * g", ["yes"], {}),
        ("y ~ 1", ["h"], {}),
        ("y ~ poly(x, 2)", ["g"], {}),
        ("y ~ x", ["g"], {"se": "hc3"}),
        ("y ~ x", ["g"], {"difference": True, "order": "t", "exclude": [300]}),
        ("yes ~ x", ["g"], {"family": "binomial"}),
    ],
)
def test_each_group_equals_its_own_fit(formula, by, options):
    frame = mixed()
    frame.loc[8, "y"] = np.nan
    groups = lw.fit_by(formula, frame, by, **options)
    assert list(groups.stats.columns[: len(by)]) == by
    assert len(groups.stats) == len(frame.groupby(by))
    for (key, table), (_, stats) in zip(groups.coefficients.groupby(by), groups.stats.iterrows(), strict=True):
        own = lw.fit(formula, frame, where=dict(zip(by, key, strict=True)), **options)
        close(table[own.coefficients.columns[1:]], own.coefficients.iloc[:, 1:])
        names = [name for name in stats.index if hasattr(own.stats, name)]
        close(stats[names], [getattr(own.stats, name) for name in names], atol=1e-12)


@pytest.mark.parametrize("noise", [1, 1e-3, 1e-7])
def test_groups_far_apart_keep_their_digits(noise):
    rng = np.random.default_rng(0)
    g = np.repeat(np.arange(6), 30)
    t = 1.7e9 + 1e6 * g + rng.uniform(0, 60, 180)
    y = (1 + g) * (t - 1.7e9 - 1e6 * g) + noise * rng.normal(size=180) * (1 + 1e3 * (noise < 1e-6))
    table = lw.fit_by("y ~ t", pd.DataFrame({"g": g, "t": t, "y": y}), "g").coefficients
    for key, rows in table.groupby("g"):
        close([rows.estimate, rows.std_error], exact_fit([[1] * 30, t[g == key]], y[g == key]), 1e-12)


def test_a_group_that_fails_has_a_reason_and_the_others_go_on():
    frame = mixed()
    frame.loc[frame.firm == 0, "y"] = np.nan
    frame.loc[frame.firm == 1, "y"] = 3.0
    frame.loc[frame.firm == 2, "z"] = 0.0
    frame.loc[frame.firm == 3, "z"] = 2.0
    frame.loc[0, "firm"] = 99
    groups = lw.fit_by("y ~ log(z)", frame, "firm")
    stats = groups.stats.set_index("firm")
    for firm, words in {0: "value for y", 1: "nothing to explain", 2: "no finite value", 99: "1 usable row"}.items():
        assert words in stats.reason[firm]
    assert stats.reason.notna().sum() == 4
    assert "aliased" in stats.notes[3]
    slopes = groups.coefficients.query("term == 'log(z)'").dropna()
    assert slopes.firm.tolist() == list(range(4, 12))
    close([slopes.p_holm, slopes.p_bh], [multipletests(slopes.p_value, method=m)[1] for m in ("holm", "fdr_bh")])


def test_groups_come_in_the_order_that_their_column_lists():
    frame = mixed().assign(g=lambda d: pd.Categorical(d.g, list("cab")))
    groups = lw.fit_by("y ~ 1", frame, "g")
    assert groups.stats.g.tolist() == groups.coefficients.g.tolist() == list("cab")
    close(groups.coefficients.estimate, frame.groupby("g").y.mean())
