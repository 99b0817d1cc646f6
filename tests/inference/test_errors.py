import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import DATA, close, mixed, said

import linewise as lw
from linewise.inference.covariance import clustered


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


def test_cr1_is_the_default_only_where_cr2_could_not_differ():
    frame = mixed(9000).assign(pair=lambda d: d.index // 2, one="a", b=lambda d: d.index % 2)
    assert lw.fit("y ~ b", frame[:300], cluster="pair").stats.se == "cr2"
    default, exact = (lw.fit("y ~ b", frame, cluster="pair", se=se) for se in (None, "cr2"))
    assert default.stats.se == "cr1"
    close(*(m.coefficients.ci_high - m.coefficients.ci_low for m in (default, exact)), 5e-4)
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
    for each in (model, model.refit(se="cr1")):
        assert each.coefficients.std_error.isna().tolist() == [False, False, True]
        assert "single value of pair" in said(each)
    assert not lw.fit("y ~ x", frame, cluster="g", se="cr1").notices


@pytest.mark.parametrize("se", ["hc0", "hc1", "hc2", "hc3", "hac"])
@pytest.mark.parametrize("chunk_rows", [None, 7])
def test_a_level_with_one_row_has_no_robust_error(se, chunk_rows):
    frame = mixed(40).assign(g=lambda d: np.where(d.index == 9, "lone", d.g))
    model = lw.fit("y ~ 0 + g", frame, se=se, chunk_rows=chunk_rows)
    assert model.coefficients.std_error.isna().tolist() == [False, False, False, True]
    assert "Row 10 has a leverage of 1" in said(model)


def test_a_level_whose_outcomes_are_equal_has_no_robust_error():
    frame = {"g": list("aaaabb"), "y": [1.2, 3.4, 2.2, 5.1, 7.7, 7.7]}
    assert lw.fit("y ~ 0 + g", frame, se="hc3").coefficients["p_value"].is_null().to_list() == [False, True]


@pytest.mark.parametrize("formula", ["y ~ treated + x", "y ~ treated + x + h"])
@pytest.mark.parametrize("chunk_rows", [None, 50])
def test_the_clustered_default_matches_clubsandwich_with_few_treated_of_many(formula, chunk_rows):
    answers = pd.read_csv(DATA / "models" / "clustered-answers.csv").query("case == @formula").groupby("what").value
    model = lw.fit(formula, DATA / "models" / "clustered.csv", cluster="g", chunk_rows=chunk_rows)
    close(model.coefficients["std_error"], answers.get_group("std_error"), 1e-8)
    close(model.coefficients["p_value"], answers.get_group("p_value"), 1e-7)
    test = model.test("treated, x")
    close([test.f, test.df_residual], answers.get_group("joint"), 1e-8)


def test_clusters_past_the_exact_ones_move_the_answer_little(monkeypatch):
    frame = mixed(6000).assign(pair=lambda d: d.index // 2, treated=lambda d: 1 * (d.index < 8))
    exact = lw.fit("y ~ treated + x", frame, cluster="pair").coefficients
    monkeypatch.setattr(clustered, "MOST_EXACT_CLUSTERS", 500)
    near = lw.fit("y ~ treated + x", frame, cluster="pair").coefficients
    close(near.std_error, exact.std_error, 1e-4)
    close(near.ci_high - near.ci_low, exact.ci_high - exact.ci_low, 1e-3)
    monkeypatch.setattr(clustered, "MOST_EXACT_CLUSTERS", 2)
    with pytest.raises(lw.LinewiseError, match="too large for CR2") as stop:
        lw.fit("y ~ treated + x", frame, cluster="pair")
    assert lw.fit("y ~ treated + x", frame, cluster="pair", **stop.value.ways[0].options).stats.se == "cr1"


def test_two_columns_can_make_the_clusters():
    frame = mixed().assign(firm=lambda d: d.firm.where(d.index != 3))
    joined = frame.dropna().assign(both=lambda d: d.firm.astype(str) + d.g)
    model = lw.fit("y ~ x", frame, cluster="Firm:g", chunk_rows=70)
    close(model.coefficients.p_value, lw.fit("y ~ x", joined, cluster="both").coefficients.p_value)
    assert (model.stats.n_clusters, model.stats.n_dropped) == (36, 1)
    assert "firm:g" in str(model.validate()) and model.check()
    assert lw.fit("y ~ x", joined.rename(columns={"firm": "a:b"}), cluster="a:b").stats.n_clusters == 12


def test_newey_west_adds_up_the_rows_that_share_a_time():
    frame = mixed().assign(t=lambda d: d.t % 30)
    model = lw.fit("y ~ x", frame, se="hac", order="t", lag=3, chunk_rows=45)
    options = {"time": frame.t.to_numpy(), "maxlags": 3, "use_correction": False}
    close(model.coefficients.std_error, smf.ols("y ~ x", frame).fit(cov_type="nw-groupsum", cov_kwds=options).bse)
    assert "Driscoll-Kraay" in str(model) and model.stats.f_df == 29
    with pytest.raises(lw.LinewiseError, match="only 3 values of t"):
        lw.fit("y ~ x", frame.assign(t=frame.t % 3), se="hac", order="t")


def test_a_model_with_no_cr1_is_not_offered_it(monkeypatch):
    monkeypatch.setattr(clustered, "MOST_EXACT_CLUSTERS", 2)
    frame = mixed(16_000)
    with pytest.raises(lw.LinewiseError, match=r"too large for CR2.*fewer terms") as stop:
        lw.fit("y ~ x", frame, cluster="firm", method="quantile")
    assert not stop.value.ways


@pytest.mark.parametrize("formula", ["y ~ x + g", "y ~ x + z | h"])
def test_cr2_from_large_clusters_cross_products_is_that_from_their_rows(formula, monkeypatch):
    from_rows = lw.fit(formula, mixed(), cluster="firm", weights="w").coefficients
    monkeypatch.setattr(clustered, "_FEW_CELLS", 0)
    monkeypatch.setattr(clustered.Spectra, "of_rows", None)
    from_products = lw.fit(formula, mixed(), cluster="firm", weights="w", chunk_rows=70).coefficients
    close(from_products.drop(columns="term"), from_rows.drop(columns="term"), 1e-8)
