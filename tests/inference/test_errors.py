import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import close, mixed, said

import linewise as lw


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ h + x + x:h"])
@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("kind", ["classical", "hc0", "hc1", "hc2", "hc3", "hac", "cr1"])
def test_errors_and_tests_match_statsmodels(formula, weights, kind):
    frame = mixed()
    ours, theirs = {
        "classical": ({}, {}),
        "hac": ({"lag": 9, "order": "t"}, {"cov_type": "HAC", "cov_kwds": {"maxlags": 9}}),
        "cr1": ({"cluster": "firm"}, {"cov_type": "cluster", "cov_kwds": {"groups": frame.sort_values("t").firm}}),
    }.get(kind, ({}, {"cov_type": kind.upper()}))
    model = lw.fit(formula, frame, weights=weights, se=kind, chunk_rows=7, **ours)
    ordered = frame.sort_values("t")
    other = smf.wls(formula, ordered, weights=ordered.w if weights else 1.0).fit(use_t=True, **theirs)
    table = model.coefficients
    close([table.std_error, table.p_value, table.ci_low], [other.bse, other.pvalues, other.conf_int()[0]], 1e-7)
    close(model.predict(frame[:5]).se_fit, other.get_prediction(frame[:5], weights=1).se_mean, 1e-8)
    if "h" not in formula:
        close([model.stats.f, model.stats.f_p], [other.fvalue, other.f_pvalue], 1e-7)
        close(model.anova().p_value[:2], other.pvalues.iloc[1:], 1e-7)
        assert model.anova().sum_sq.isna().all() == (kind != "classical")
        ours, theirs = model.test("x = -z, 2*z + 1 = -3"), other.f_test("x + z = 0, z = -2")
        close([ours.f, ours.p_value], [theirs.fvalue, theirs.pvalue], 1e-7)


def test_newey_west_joins_short_chunks():
    frame = mixed(60)
    other = smf.ols("y ~ x", frame).fit(cov_type="HAC", cov_kwds={"maxlags": 12})
    close(lw.fit("y ~ x", frame, se="hac", lag=12, chunk_rows=5).coefficients.std_error, other.bse)


def by_definition(x, y, groups, contrasts):
    """CR2's covariance of the contrasts and its degrees of freedom, with n by n matrices."""
    bread = np.linalg.inv(x.T @ x)
    rest = np.eye(len(y)) - x @ bread @ x.T
    parts = []
    for rows in (groups == group for group in np.unique(groups)):
        values, vectors = np.linalg.eigh(rest[np.ix_(rows, rows)])
        root = vectors * np.where(values > 1e-9, np.abs(values) ** -0.5, 0) @ vectors.T
        parts.append(rest[:, rows] @ root @ x[rows] @ bread @ contrasts.T)
    scores = np.array([y @ part for part in parts])
    values, vectors = np.linalg.eigh(sum(part.T @ part for part in parts))
    parts = [part @ vectors / np.sqrt(values) for part in parts]
    total = sum(np.trace(a.T @ b @ a.T @ b) + np.trace(a.T @ b) ** 2 for a in parts for b in parts)
    return scores.T @ scores, len(contrasts) * (len(contrasts) + 1) / total


@pytest.mark.parametrize("own_effects", [False, True])
def test_cr2_by_its_definition(own_effects):
    frame = mixed(120)
    model = lw.fit("y ~ x + z" + " + factor(firm)" * own_effects, frame, cluster="firm", chunk_rows=50)
    x = np.column_stack([np.ones(120), frame.x, frame.z, *[pd.get_dummies(frame.firm, drop_first=True)] * own_effects])
    picks, table = np.eye(x.shape[1]), model.coefficients
    for j in (1, 2):
        variance, df = by_definition(x, frame.y.to_numpy(), frame.firm.to_numpy(), picks[[j]])
        close(table.std_error[j], variance[0, 0] ** 0.5)
        close(table.p_value[j], 2 * stats.t.sf(abs(table.statistic[j]), df), 1e-8)
    covariance, eta = by_definition(x, frame.y.to_numpy(), frame.firm.to_numpy(), picks[1:3])
    slopes, test = table.estimate[1:3].to_numpy(), model.test("x, z")
    close([test.f, test.df_residual], [slopes @ np.linalg.solve(covariance, slopes) * (eta - 1) / (2 * eta), eta - 1])
    assert model.stats.se == "cr2"
    assert table.std_error.isna().sum() == 12 * own_effects
    assert ("single value of firm" in said(model)) == own_effects


def test_many_clusters_mean_cr1_and_one_is_refused():
    frame = mixed().assign(pair=lambda d: d.index // 3, one="a")
    assert lw.fit("y ~ x", frame, cluster="pair").stats.se == "cr1"
    with pytest.raises(lw.LinewiseError, match="two clusters"):
        lw.fit("y ~ x", frame, cluster="one")


@pytest.mark.parametrize("options", [{"se": "hc3"}, {"se": "hac"}, {"cluster": "firm"}])
def test_shifting_and_scaling_a_predictor_leaves_its_test(options):
    frame = mixed().assign(x=lambda d: (d.x * 64).round())
    moved = frame.assign(x=frame.x / 1024 + 1.7e9)
    close(*(lw.fit("y ~ x + z", data, **options).coefficients.p_value[1:] for data in (frame, moved)), 1e-8)


def test_one_treated_cluster_among_many_has_no_error():
    frame = mixed().assign(pair=lambda d: d.index // 2, treated=lambda d: 1 * (d.index < 2))
    model = lw.fit("y ~ x + treated", frame, cluster="pair")
    assert (model.stats.se, model.coefficients.std_error.isna().tolist()) == ("cr1", [False, False, True])
    assert "far too small" in said(model.refit(se="cr1"))
    assert "leverage of 1" in said(lw.fit("y ~ treated", frame[1:], se="hac"))
    assert not lw.fit("y ~ x", frame, cluster="g", se="cr1").notices
