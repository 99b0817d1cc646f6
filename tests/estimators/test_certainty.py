"""Predictors at some of whose values the outcome is always the same, and exposures without their logarithm."""

import math

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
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


@pytest.mark.parametrize("outcome", [0, 1])
@pytest.mark.parametrize(("link", "peer"), [("probit", "Probit"), ("cloglog", "CLogLog")])
def test_a_certain_level_has_no_coefficient_under_any_link(link, peer, outcome):
    frame = mixed()
    frame.loc[frame.g == "c", "yes"] = outcome
    table = lw.fit("yes ~ g + x", frame, family="binomial", link=link).coefficients.set_index("term")
    family = sm.families.Binomial(getattr(sm.families.links, peer)())
    rest = smf.glm("yes ~ g + x", frame[frame.g != "c"], family=family).fit(tol=1e-13)
    assert table.loc["g[c]"].isna().all()
    close([table.estimate.dropna(), table.std_error.dropna()], [rest.params, rest.bse], 1e-6)


def test_a_term_is_tested_where_the_others_separate_without_it():
    frame = mixed().assign(marker=lambda d: 1.0 * (d.g == "c") * (d.index % 2))
    frame.loc[frame.g == "c", "yes"] = 0
    model = lw.fit("yes ~ g + marker + x", frame, family="binomial")
    larger = smf.logit("yes ~ g + x", frame[frame.g != "c"]).fit(disp=False)
    smaller = smf.logit("yes ~ x", frame[frame.marker == 0]).fit(disp=False)
    ratio = 2 * (larger.llf - smaller.llf)
    close(model.anova().set_index("term").chi_square["g"], ratio, 1e-7)
    assert f"χ²(2) = {ratio:.2f}" in str(model.explain())


def test_without_a_constant_the_zeros_of_an_indicator_are_not_certain():
    frame = mixed().assign(seen=lambda d: d.index % 2, marker=lambda d: 1 * (d.index % 10 == 1))
    frame.loc[(frame.seen == 0) | (frame.marker == 1), "yes"] = 0
    table = lw.fit("yes ~ 0 + seen + marker + x", frame, family="binomial").coefficients
    close(table.estimate.dropna(), smf.logit("yes ~ 0 + seen + x", frame[frame.marker == 0]).fit(disp=False).params)


@pytest.mark.parametrize("unit", [1e-12, 1e-20])
def test_tiny_amounts_are_not_separation(unit):
    frame = mixed()
    table = lw.fit("count ~ x", frame.assign(count=frame["count"] * unit), family="quasipoisson").coefficients
    other = smf.glm("count ~ x", frame, family=sm.families.Poisson()).fit(scale="X2", tol=1e-13)
    close([table.estimate - [math.log(unit), 0], table.std_error], [other.params, other.bse], 1e-7)


@pytest.mark.parametrize("groups", ["", " | firm", " | firm + h"])
def test_a_level_with_no_events_has_no_prediction_whether_its_rows_are_new_or_fitted(groups):
    frame = mixed()
    frame.loc[frame.g == "c", "count"] = 0
    model = lw.fit(f"count ~ x + g{groups}", frame, family="poisson")
    rows = frame.loc[model.fitted.index]
    for table in (model.predict(), model.predict(rows)):
        assert table.fit.isna().equals(rows.g == "c")
        assert table.ci_high[rows.g == "c"].isna().all()


def test_validation_compares_its_three_errors_on_the_same_rows():
    frame = mixed()
    frame.loc[frame.g == "c", "yes"] = 0
    model, rest = lw.fit("yes ~ g + x", frame, family="binomial"), frame[frame.g != "c"]
    other, found = smf.logit("yes ~ g + x", rest).fit(disp=False), model.validate(test=frame)
    close([found.log_loss, found.in_sample.log_loss], -other.llf / len(rest))
    close(found.null.log_loss, -other.llnull / len(rest), 1e-7)
    assert abs(model.validate().null.log_loss + other.llnull / len(rest)) < 0.015


def without_events(outcome):
    frame = mixed()
    frame.loc[frame.g == "c", outcome] = 0
    return frame


@pytest.mark.parametrize(("se", "kind"), [(None, 3), ("hc0", 1), ("hc0", 2), ("hc0", 3)])
def test_a_wald_test_does_not_pass_over_an_infinite_coefficient(se, kind):
    frame = without_events("yes")
    table = lw.fit("yes ~ g + x", frame, family="binomial", se=se).anova(kind).set_index("term")
    assert table.df["g"] == 2 and table.loc["g", ["chi_square", "p_value"]].isna().all()
    rest = smf.logit("yes ~ g + x", frame[frame.g != "c"]).fit(disp=False, cov_type=se or "nonrobust")
    close(table.p_value["x"], rest.pvalues["x"], 1e-6)


def test_robust_errors_test_no_model_that_adds_an_infinite_coefficient():
    small, model, large = (
        lw.fit(f"yes ~ {terms}", without_events("yes"), family="binomial", se="hc3")
        for terms in ("z", "z + g", "z + g + x")
    )
    assert model.stats.f_p is None and model.anova("model").p_value.isna().all()
    assert "taken together" not in str(model.explain()) and "no test of the whole model" in str(model)
    compared = lw.compare(small, model, large)
    assert "adds an infinite coefficient" in " ".join(str(compared).split())
    assert math.isnan(compared.stats.f_p[1])
    close(compared.stats.f_p[2], large.coefficients.p_value.iloc[-1])
    with pytest.raises(lw.LinewiseError, match="infinite or aliased"):
        model.test("g[b] = 0, g[c] = 0")


@pytest.mark.parametrize("remote", [1e5, -1e5, 1e9])
@pytest.mark.parametrize(("outcome", "family"), [("yes", "Binomial"), ("count", "Poisson")])
def test_a_remote_predictor_leaves_a_level_certain(outcome, family, remote):
    frame = without_events(outcome)
    frame.loc[frame.index[frame.g == "c"][0], "x"] = remote
    model = lw.fit(f"{outcome} ~ g + x", frame, family=family.lower())
    rest = smf.glm(f"{outcome} ~ g + x", frame[frame.g != "c"], family=getattr(sm.families, family)()).fit(tol=1e-13)
    table = model.coefficients.dropna()
    close([*table.estimate, *table.std_error, model.stats.deviance], [*rest.params, *rest.bse, rest.deviance], 1e-6)
    assert not model.fitted[frame.g == "c"].any()


@pytest.mark.parametrize(
    ("terms", "written", "options"),
    [
        ("g + x", "g + x", {}),
        ("g * x", "g * x", {"chunk_rows": 70}),
        ("g + x | firm", "g + x + C(firm)", {}),
        ("g + x", "g + x", {"weights": "times", "weight_kind": "frequency"}),
    ],
)
def test_a_level_with_no_events_says_nothing_of_the_dispersion(terms, written, options, tmp_path):
    frame = without_events("count").assign(times=lambda d: 1 + ("weights" in options) * (d.index % 3))
    model = lw.fit(f"count ~ {terms}", frame, family="quasipoisson", **options)
    others = frame.loc[frame.index.repeat(frame.times * (frame.g != "c"))]
    rest = smf.glm(f"count ~ {written}", others, family=sm.families.Poisson()).fit(scale="X2", tol=1e-13, use_t=True)
    model.save(tmp_path / "m.json")
    for own in (model, lw.load(tmp_path / "m.json")):
        at = list(own.coefficients["term"]).index("x")
        close([own.stats.dispersion, own.stats.df_residual], [rest.scale, rest.df_resid], 1e-7)
        close(own.coefficients["ci_low"][at], rest.conf_int()[0]["x"], 1e-7)


@pytest.mark.parametrize("unit", [1e-12, 1e-20])
def test_tiny_amounts_are_not_separation_under_absorbed_effects(unit):
    frame = mixed()
    table = lw.fit("count ~ x | firm", frame.assign(count=frame["count"] * unit), family="quasipoisson").coefficients
    other = smf.glm("count ~ x + C(firm)", frame, family=sm.families.Poisson()).fit(scale="X2", tol=1e-13)
    close([table.estimate[0], table.std_error[0]], [other.params["x"], other.bse["x"]], 1e-7)


def test_validation_says_why_it_skips_a_level_with_no_events():
    text = str(lw.fit("yes ~ g + x", without_events("yes"), family="binomial").validate())
    assert "always has the same outcome" in " ".join(text.split())


@pytest.mark.parametrize(("small", "written"), [("x | firm", "x + C(firm)"), ("x", "x")])
def test_a_level_with_no_events_is_tested_beside_absorbed_effects(small, written):
    frame = without_events("count")
    models = (lw.fit(f"count ~ {terms}", frame, family="poisson") for terms in (small, "g + x | firm"))
    inner = smf.glm(f"count ~ {written}", frame, family=sm.families.Poisson()).fit(tol=1e-13)
    outer = smf.glm("count ~ g + x + C(firm)", frame[frame.g != "c"], family=sm.families.Poisson()).fit(tol=1e-13)
    assert f" {inner.deviance - outer.deviance:.2f} " in str(lw.compare(*models))


def test_robust_errors_compare_models_that_spell_one_level_with_no_events_in_two_ways():
    frame = without_events("count").assign(marked=lambda d: 1 * (d.g == "c"))
    small, large = (lw.fit(f"count ~ {term} + x", frame, family="poisson", se="hc0") for term in ("marked", "g"))
    rest = smf.glm("count ~ g + x", frame[frame.g != "c"], family=sm.families.Poisson()).fit(tol=1e-13, cov_type="HC0")
    text = str(lw.compare(small, large))
    assert "no test" not in text and f" {rest.pvalues['g[T.b]']:.3f}" in text


def test_the_degrees_of_freedom_of_a_quasi_fit_are_accounted_for():
    frame = without_events("count")
    model = lw.fit("count ~ g + x | firm", frame, family="quasipoisson")
    rows, effects, idle = len(frame), frame.firm.nunique(), (frame.g == "c").sum() - 1
    left = rows - effects - 3 - idle
    assert f"= {rows} − {effects} − 3 − {idle} = {left}" in str(model.explain(teach=True))
    assert f"leaving {left} degrees of freedom outside the levels" in " ".join(str(model).split())


@pytest.mark.parametrize("outcomes", [[1, 1, 3, 3], [1, 3]])
def test_an_exact_quasi_fit_is_loaded_with_the_same_degrees_of_freedom(outcomes, tmp_path):
    frame = {"y": [*outcomes, 0, 0, 0], "g": [*("a" if y == 1 else "b" for y in outcomes), *"ccc"]}
    model = lw.fit("y ~ g", frame, family="quasipoisson")
    model.save(tmp_path / "m.json")
    assert lw.load(tmp_path / "m.json").stats.df_residual == model.stats.df_residual


def test_an_imputed_fit_is_not_sent_to_a_likelihood_ratio_that_it_lacks():
    frame = without_events("yes").assign(x=lambda d: d.x.mask(d.index % 7 == 0))
    with pytest.raises(lw.LinewiseError, match=r"infinite or aliased\.$"):
        lw.fit("yes ~ g + x", frame, family="binomial", impute=3, seed=1).test("g[c] = 0")


@pytest.mark.parametrize("options", [{"se": "hc1"}, {"cluster": "site"}])
def test_a_level_with_no_events_does_not_narrow_the_limits_of_other_counts(rng, tmp_path, options):
    x, g = rng.normal(size=600), rng.choice([*"abc"], 600)
    y = rng.poisson(np.exp(4 + 0.3 * x) * rng.gamma(3, 1 / 3, 600)) * (g != "c")
    frame, new = pd.DataFrame({"x": x, "g": g, "y": y, "site": np.arange(600) % 200}), {"x": [0], "g": ["a"]}
    model = lw.fit("y ~ x + g", frame, family="poisson", **options)
    model.save(tmp_path / "model.json")
    expected = lw.fit("y ~ x + g", frame[g != "c"], family="poisson", **options).predict(new)["pi_high"][0]
    for own in (model, lw.load(tmp_path / "model.json")):
        assert own.predict(new)["pi_high"][0] == pytest.approx(expected, abs=1)
    assert model.stats.df_residual == 596
