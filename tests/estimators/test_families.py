import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import close, mixed, patients, r_answers, said

import linewise as lw
from linewise.estimators.glm import newton

FAMILIES = {"binomial": sm.families.Binomial(), "poisson": sm.families.Poisson()}


def peer(formula, frame, family, fitting=None, **options):
    return smf.glm(formula, frame, family=FAMILIES[family], **options).fit(tol=1e-13, **(fitting or {}))


@pytest.mark.parametrize(("family", "outcome"), [("binomial", "yes"), ("poisson", "count")])
@pytest.mark.parametrize("offset", [False, True])
def test_fit_matches_statsmodels(family, outcome, offset):
    frame = mixed()
    model = lw.fit(f"{outcome} ~ h + x" + " + offset(log(z))" * offset, frame, family=family, chunk_rows=70)
    options = {"offset": np.log(frame.z)} if offset else {}
    other, stats = peer(f"{outcome} ~ h + x", frame, family, **options), model.stats
    close(model.coefficients[["estimate", "std_error", "p_value"]].T, [other.params, other.bse, other.pvalues], 1e-6)
    close(
        [stats.deviance, stats.null_deviance, stats.log_likelihood, stats.aic],
        [other.deviance, other.null_deviance, other.llf, other.aic],
        1e-8,
    )
    robust = peer(f"{outcome} ~ h + x", frame, family, {"cov_type": "HC0"}, **options)
    close(model.refit(se="hc0").coefficients.std_error, robust.bse, 1e-6)


def test_anova_influence_and_prediction_match_r():
    frame, expected = patients(), r_answers()["logistic"]
    model = lw.fit("high ~ bmi + site + bp", frame, family="binomial")
    for kind in (1, 2):
        close(model.anova(kind).chi_square[:-1], expected[f"type{kind}"], 1e-8)
    for key in ("leverage", "cooks_d", "standardized", "studentized"):
        close(model.influence()[key][:5], expected[key], 1e-8)
    predicted = model.predict(frame.iloc[[2, 49, 6]].assign(bmi=[10, 26, 55]))
    close([predicted.fit, predicted.se_fit], [expected["fit"], expected["se_fit"]], 1e-8)
    assert predicted.pi_low.isna().all()


def test_proportions_with_trials_equal_their_single_rows():
    single = mixed()
    counted = single.groupby("h").yes.agg(["mean", "size"]).reset_index().assign(k=range(9))
    single["k"] = single.h.str[1].astype(int)
    grouped = lw.fit("mean ~ k", counted, family="binomial", weights="size")
    columns = ["estimate", "std_error"]
    close(grouped.coefficients[columns], lw.fit("yes ~ k", single, family="binomial").coefficients[columns])


def test_units_and_offsets_of_predictors_change_nothing():
    frame = mixed().assign(x=lambda d: d.x.round(3))
    plain = lw.fit("yes ~ x + z", frame, family="binomial").coefficients
    moved = lw.fit(
        "yes ~ x + z", frame.assign(x=frame.x * 1000 + 1.7e12, z=frame.z * 1e-9), family="binomial"
    ).coefficients
    close(moved.statistic[1:], plain.statistic[1:], 1e-7)


def test_a_warm_start_reaches_the_same_fit(monkeypatch):
    frame = mixed(5000)
    monkeypatch.setattr(newton, "WARM_START_ROWS", 1000)
    monkeypatch.setattr(newton, "SAMPLE_ROWS", 1000)
    close(
        lw.fit("yes ~ x + z", frame, family="binomial").coefficients.estimate,
        peer("yes ~ x + z", frame, "binomial").params,
    )


@pytest.mark.parametrize(
    ("labels", "event"), [(("No", "Yes"), None), ((False, True), None), (("survived", "died"), "died"), ((1, 2), 2)]
)
def test_the_event(labels, event):
    frame = mixed()
    model = lw.fit("state ~ x", frame.assign(state=[labels[v] for v in frame.yes]), family="binomial", event=event)
    close(model.coefficients.estimate, peer("yes ~ x", frame, "binomial").params)
    assert f"The event is state = {labels[1]}" in said(model)


@pytest.mark.parametrize(
    ("family", "outcome", "words"),
    [
        ("binomial", ["case", "control"] * 4, 'event="case"'),
        ("binomial", [1, 2] * 4, r"y is 2 in row 2.*event=\"2\""),
        ("binomial", list("abababcb"), "The third, c, first stands in row 7"),
        ("binomial", [0] * 8, "y is 0 in every fitted row, from row 1"),
        ("binomial", [0, 1, 0.5, 1] * 2, "y is 0.5 in row 3"),
        ("poisson", [1, 2, -1, 1] * 2, "y is -1 in row 3"),
        ("poisson", [1, 2.5, 1, 1] * 2, "y is 2.5 in row 2"),
        ("poisson", [0] * 8, "y is 0 in every"),
    ],
)
def test_bad_outcomes(family, outcome, words):
    with pytest.raises(lw.LinewiseError, match=words):
        lw.fit("y ~ x", {"x": range(8), "y": outcome}, family=family)


@pytest.mark.parametrize("seed", range(5))
def test_separation_names_its_predictor(seed):
    frame = mixed(seed=seed).assign(split=lambda d: (d.x > 5) * 1, flag=lambda d: d.z * d.yes * (d.index < 30))
    with pytest.raises(lw.LinewiseError, match=r"separation: x\b"):
        lw.fit("split ~ z + x", frame, family="binomial")
    with pytest.raises(lw.LinewiseError, match="separation: flag predicts"):
        lw.fit("yes ~ x + flag", frame, family="binomial")


def test_an_extreme_row_is_not_separation():
    frame = mixed()
    frame.loc[0, ["x", "yes"]] = 1e5, 1
    close(
        lw.fit("yes ~ x", frame, family="binomial").coefficients.estimate, peer("yes ~ x", frame[1:], "binomial").params
    )


@pytest.mark.parametrize(("family", "outcome"), [("binomial", "yes"), ("poisson", "count")])
@pytest.mark.parametrize("level", ["h0", "h4"])
def test_a_rare_level_with_no_events_is_null(family, outcome, level):
    frame = mixed()
    frame.loc[frame.h == level, outcome] = 0
    model = lw.fit(f"{outcome} ~ h + x", frame, family=family)
    table, other = model.coefficients.set_index("term"), peer(f"{outcome} ~ h + x", frame[frame.h != level], family)
    assert table.loc[f"h[{level}]"].isna().all()
    close([table.estimate.dropna(), table.std_error.dropna()], [other.params, other.bse], 1e-6)
    close(model.stats.deviance, other.deviance)
    assert f"h = {level} has no events" in said(model)


def test_a_two_valued_outcome_is_offered_the_logistic_model():
    model = lw.fit("yes ~ x", mixed().sort_values("yes"))
    assert model.refit(model.notices[0].ways[0]).stats.deviance > 0
    assert not lw.fit("count ~ x", mixed().sort_values("count")).notices


def test_huber_matches_statsmodels():
    frame = mixed()
    frame.loc[:9, "y"] += 40
    other = smf.rlm("y ~ x + z", frame).fit(tol=1e-12, conv="coefs")
    table = lw.fit("y ~ x + z", frame, method="huber").coefficients
    # The two differ in the fifth digit of the constant that turns a median into a standard deviation.
    close([table.estimate, table.std_error], [other.params, other.bse], 1e-4)


@pytest.mark.parametrize("chunk_rows", [None, 1, 41])
def test_differences_follow_the_order_and_never_span_a_gap(chunk_rows):
    frame = mixed(120)
    frame.loc[17, "x"] = np.nan
    logged = frame.assign(z=np.log(frame.z))
    for options, changes in (
        ({}, logged[["y", "x", "z"]].diff()),
        ({"order": "t"}, logged.sort_values("t")[["y", "x", "z"]].diff()),
        ({"order": "t", "cluster": "firm"}, logged.sort_values("t").groupby("firm")[["y", "x", "z"]].diff()),
        ({"where": {"g": "a"}}, logged[logged.g == "a"][["y", "x", "z"]].diff()),
    ):
        model = lw.fit("y ~ x + log(z)", frame, difference=True, chunk_rows=chunk_rows, **options)
        other = smf.ols("y ~ x + z", changes).fit()
        close(model.coefficients.estimate, other.params)
        pd.testing.assert_series_equal(
            model.residuals, other.resid.sort_index(), check_names=False, check_index_type=False
        )
    with pytest.raises(lw.LinewiseError, match="same value"):
        lw.fit("y ~ x", frame, difference=True, order="firm")


@pytest.mark.parametrize("size", [1e9, 1e13])
def test_a_remote_row_is_not_separation_on_either_side(size):
    frame = mixed()
    frame.loc[0, ["x", "yes"]] = size, 1
    close(
        lw.fit("yes ~ x", frame, family="binomial").coefficients.estimate, peer("yes ~ x", frame[1:], "binomial").params
    )
    frame.loc[0, "yes"] = 0
    share = frame.yes[1:].mean()
    close(lw.fit("yes ~ x", frame, family="binomial").coefficients.estimate[0], np.log(share / (1 - share)), 1e-5)


def test_a_level_with_no_events_inside_an_interaction():
    frame = mixed()
    frame.loc[:7, ["g", "yes"]] = "r", 0
    model = lw.fit("yes ~ x * g", frame, family="binomial")
    assert (model.stats.df_residual, model.coefficients.estimate.isna().sum()) == (292, 2)
    assert "aliased" not in said(model)


def test_differences_within_interleaved_clusters_and_their_predictions():
    frame = mixed()
    model = lw.fit("y ~ x", frame, difference=True, cluster="firm")
    other = smf.ols("y ~ x", frame.groupby("firm")[["y", "x"]].diff()).fit()
    close(model.coefficients.estimate, other.params)
    pd.testing.assert_series_equal(model.predict().fit, other.fittedvalues, check_names=False, check_index_type=False)


def test_unordered_categories_are_no_order_in_time():
    frame = mixed().assign(t=lambda d: pd.Categorical(d.t.astype(str)))
    with pytest.raises(lw.LinewiseError, match="holds text"):
        lw.fit("y ~ x", frame, difference=True, order="t")


def test_huber_does_not_care_how_wild_an_outlier_is():
    fits = [
        lw.fit("y ~ x", mixed().assign(y=lambda d, size=size: d.y.mask(d.index == 0, size)), method="huber")
        for size in (1e3, 1e12)
    ]
    close(*(model.coefficients.estimate for model in fits), 1e-7)


@pytest.mark.parametrize(
    ("outcome", "options"), [("count", {"family": "poisson"}), ("yes", {"family": "binomial", "link": "probit"})]
)
def test_a_small_table_takes_one_pass_after_the_first_step(outcome, options, monkeypatch):
    frame, passes, one_pass = mixed(100), [], newton.fast_pass
    monkeypatch.setattr(newton, "fast_pass", lambda *arguments: passes.append(1) or one_pass(*arguments))
    held = lw.fit(f"{outcome} ~ x + z", frame, **options).coefficients
    assert len(passes) == 1
    monkeypatch.setattr(newton, "_MOST_HELD_CELLS", 0)
    close(
        held.drop(columns="term"),
        lw.fit(f"{outcome} ~ x + z", frame, **options).coefficients.drop(columns="term"),
        1e-7,
    )
