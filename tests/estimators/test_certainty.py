"""Predictors at some of whose values the outcome is always the same, and exposures without their logarithm."""

import math

import numpy as np
import pytest
from scipy import stats
from support import close, mixed, said

import linewise as lw


@pytest.mark.parametrize("groups", ["ab", "abc"])
def test_a_group_with_no_events_is_explained_by_the_likelihood_ratio(groups):
    events = {"a": 0, "b": 36, "c": 20}
    frame = {
        "g": [g for _ in range(100) for g in groups],
        "y": [int(k < events[g]) for k in range(100) for g in groups],
    }
    text = str(lw.fit("y ~ g", frame, family="binomial").explain())
    table = [[events[g], 100 - events[g]] for g in groups]
    ratio = stats.chi2_contingency(table, correction=False, lambda_="log-likelihood").statistic
    bound = stats.binomtest(0, 100).proportion_ci().high
    assert f"χ²({len(groups) - 1}) = {ratio:.2f}" in text and f"as high as {bound:.1%}" in text
    assert "0 of 100 observations where g is a" in text and "determined" not in text


@pytest.mark.parametrize(("values", "certain"), [((0, 1), 1), ((0, 1), 0), ((1, 2), 2)])
def test_an_indicator_that_settles_the_outcome_leaves_the_rest_right(values, certain, tmp_path):
    frame = mixed().assign(marker=lambda d: np.where(d.index % 5, sum(values) - certain, certain))
    frame.loc[frame.marker == certain, "yes"] = 1
    model = lw.fit("yes ~ marker + x", frame, family="binomial", chunk_rows=70)
    rest = lw.fit("yes ~ x", frame[frame.marker != certain], family="binomial")
    close(model.coefficients.drop(index=1).drop(columns="term"), rest.coefficients.drop(columns="term"), 1e-6)
    assert f"marker = {certain} has only events in its 60 rows" in said(model)
    model.save(tmp_path / "m.json")
    new = {"marker": list(values), "x": 5}
    close(lw.load(tmp_path / "m.json").predict(new)["fit"].to_list(), model.predict(new).fit)


def test_a_fit_with_no_finite_coefficient_or_no_bootstrap_is_one_clear_error():
    with pytest.raises(lw.LinewiseError, match="No coefficient is finite"):
        lw.fit("y ~ 0 + x", {"x": [0, 0, 0, 2], "y": [1, 1, 0, 1]}, family="binomial")
    model = lw.fit("y ~ x", {"x": [1, 2, 3, 4, 5], "y": [0, 1, 0, 1, 1]}, family="binomial")
    with pytest.raises(lw.LinewiseError, match="of the resamples"):
        model.bootstrap(60, seed=1)


@pytest.mark.parametrize("largest", [3, 300])
def test_an_exposure_without_its_logarithm_is_named(largest):
    rng = np.random.default_rng(1)
    frame = mixed().assign(years=rng.uniform(0.02, 1, 300) * largest)
    frame = frame.assign(claims=rng.poisson(frame.years * 30 / largest), logged=np.log(frame.years * 100))
    try:
        (advice,) = lw.fit("claims ~ x + offset(years)", frame, family="poisson").notices
    except lw.LinewiseError as error:
        advice = error
    model = lw.fit(data=frame, family="poisson", **advice.ways[0].options)
    assert abs(model.coefficients.estimate[0] - math.log(30 / largest)) < 0.1
    assert not lw.fit("claims ~ x + offset(logged)", frame, family="poisson").notices


@pytest.mark.parametrize(
    ("formula", "family"), [("y ~ x + g", "gaussian"), ("yes ~ x", "binomial"), ("yes ~ x", "gaussian")]
)
def test_the_columns_that_lost_the_rows_are_named(formula, family):
    frame = mixed().assign(x=lambda d: d.x.where((d.g == "a") & (d.yes == 1)))
    with pytest.raises(lw.LinewiseError, match=r"dropped for a missing value in x \(2\d\d\).*columns that lose"):
        lw.fit(formula, frame, family=family)


def test_a_bootstrap_stops_once_too_many_fits_have_failed(monkeypatch):
    model, calls = lw.fit("y ~ x", {"x": np.arange(12), "y": np.sin(np.arange(12))}, method="huber"), []

    def refuse(self, dataset):
        calls.append(1)
        raise lw.DataError("It does not settle.")

    monkeypatch.setattr("linewise.estimators.huber.Huber.fit", refuse)
    with pytest.raises(lw.DataError, match="over 10% of the resamples"):
        model.bootstrap(200, seed=0)
    # At a failure rate of a tenth, seven in a row have a chance below one in a million.
    assert len(calls) == 7


@pytest.mark.parametrize(
    "options", [{"family": "binomial"}, {"family": "quasibinomial"}, {"family": "binomial", "method": "firth"}]
)
def test_only_events_are_refused_as_that_whatever_the_weights(options):
    for seed in range(10):
        x, w = np.random.default_rng(seed).uniform(0.1, 3, (2, 200))
        with pytest.raises(lw.DataError, match="y is 1 in every fitted row"):
            lw.fit("y ~ x", {"y": np.ones(200), "x": x, "w": w}, weights="w", **options)


def test_many_certain_levels_share_a_notice_and_get_no_way_that_is_refused():
    levels = np.repeat(np.arange(120), 4)
    y = np.where(levels < 100, np.arange(480) % 2, levels >= 118)
    model = lw.fit("y ~ factor(g)", {"y": y, "g": levels}, family="binomial")
    assert len(model.notices) == 3
    assert (
        "18 levels of g (100, 101, 102, 103, 104, 105, 106, 107 and 10 more) have no events in their 72 rows"
        in said(model)
    )
    assert "g = 119 has only events in its 4 rows" in said(model)
    assert "firth" not in said(model)
