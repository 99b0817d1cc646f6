import json

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats import diagnostic

import linewise as lw
from linewise.checks.patterns.spread import shape_tests
from linewise.inference.diagnostics.durbin_watson import exact_p_value

# R 4.2.2 (lmtest, nortest, tseries, car) on progression ~ bmi; the Durbin-Watson p by Imhof's integral.
DIABETES = {
    "durbin_watson": (1.8481670238116, 0.109844250705),
    "breusch_godfrey": (2.46826969610375, 0.116165743234735),
    "breusch_pagan": (11.1212886881219, 0.000853424702864997),
    "shapiro_wilk": (0.990357347075896, 0.00542087585395121),
    "anderson_darling": (1.43869766652335, 0.00101260843437743),
    "jarque_bera": (7.30956329265816, 0.025867145052638),
    "reset": (0.4007065147944, 0.670091926037631),
    "outlier_test": (-2.66615755451762, 1),
}


def table(model):
    return {row["test"]: row for row in model.check().tests_records()}


@pytest.mark.parametrize("chunk_rows", [None, 7])
def test_diabetes_agrees_with_r(diabetes, chunk_rows):
    found = table(lw.fit("progression ~ bmi", diabetes, chunk_rows=chunk_rows))
    assert list(found) == list(DIABETES)
    for name, expected in DIABETES.items():
        assert (found[name]["statistic"], found[name]["p_value"]) == pytest.approx(expected, rel=1e-6), name


def test_every_reference_case_agrees_with_r(reference):
    paths = sorted((reference / "r").glob("*.json"))
    assert paths
    for path in paths:
        case = json.loads(path.read_text())
        found = table(lw.fit(case["formula"], path.parent / case["data"], weights=case["weights"]))
        for name, row in found.items():
            expected, where = case[name], f"{path.stem}: {name}"
            if expected is None:
                assert row["statistic"] is None and row["note"], where
                continue
            assert row["statistic"] == pytest.approx(expected.get("statistic", expected.get("studentized")), 1e-6), (
                where
            )
            assert row["p_value"] == pytest.approx(expected.get("p_bonferroni", expected["p"]), 1e-5, 1e-11), where
            assert row["df"] == expected.get("df", expected.get("df1", row["df"])), where


def test_many_rows_agree_with_statsmodels_and_label_their_shortcuts():
    rng = np.random.default_rng(1)
    x, z, e = rng.normal(size=(3, 6_000))
    found = table(lw.fit("y ~ x + z", {"x": x, "z": z, "y": x + e}, chunk_rows=999))
    peer = sm.OLS(x + e, sm.add_constant(np.c_[x, z])).fit()
    expected = {
        "durbin_watson": sm.stats.durbin_watson(peer.resid),
        "breusch_pagan": diagnostic.het_breuschpagan(peer.resid, peer.model.exog)[0],
        "jarque_bera": stats.jarque_bera(peer.resid).statistic,
        "reset": diagnostic.linear_reset(peer, 3, use_f=True).statistic,
        "anderson_darling": diagnostic.normal_ad(peer.resid)[0],
    }
    assert {name: found[name]["statistic"] for name in expected} == pytest.approx(expected, rel=1e-8)
    assert "approximation" in found["durbin_watson"]["note"]
    assert "sample" in found["shapiro_wilk"]["note"]


def test_the_approximate_durbin_watson_p_is_near_the_exact_one():
    x, e = np.random.default_rng(2).normal(size=(2, 1_001))
    row = table(lw.fit("y ~ x", {"x": x.cumsum(), "y": e}))["durbin_watson"]
    q = np.linalg.qr(np.c_[np.ones(len(x)), x.cumsum()])[0]
    assert row["p_value"] == pytest.approx(exact_p_value(row["statistic"], q.T), abs=0.003)


def test_shape_tests_agree_with_scipy():
    values = np.random.default_rng(3).gamma(9, size=80)
    expected = stats.skew(values), stats.kurtosis(values), stats.skewtest(values)[1], stats.kurtosistest(values)[1]
    assert shape_tests(values) == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize(("y", "family"), [([3, 5, 7, 9, 11], "gaussian"), ([1, 0, 4, 2, 6], "poisson")])
def test_tests_that_do_not_apply_are_null_with_a_reason(y, family):
    rows = table(lw.fit("y ~ x", {"x": [1, 2, 3, 4, 5], "y": y}, family=family)).values()
    assert all(row["statistic"] is None and row["p_value"] is None and row["note"] for row in rows)
