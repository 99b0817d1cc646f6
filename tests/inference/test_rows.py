"""Influence, validation, the bootstrap and prediction, against refitting by brute force."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import optimize, stats
from sklearn import metrics
from statsmodels.stats.anova import anova_lm
from support import close, mixed, patients, r_answers

import linewise as lw


@pytest.mark.parametrize("formula", ["y ~ x + z", "y ~ h + x + x:h"])
def test_influence_matches_statsmodels(formula):
    frame = mixed(80)
    table = lw.fit(formula, frame, chunk_rows=30, order="t").influence(dfbetas=True)
    other = smf.ols(formula, frame).fit().get_influence()
    expected = [
        other.hat_matrix_diag,
        other.resid_studentized,
        other.resid_studentized_external,
        other.cooks_distance[0],
        other.dffits[0],
    ]
    close(table.iloc[:, 3:], np.column_stack([*expected, other.dfbetas]), 1e-7, 1e-10)


def test_weighted_dfbetas_match_r():
    table = lw.fit("progression ~ bmi + bp", patients(), weights="age").influence(dfbetas=True)
    close(table.dfbetas_bmi[:5], r_answers()["weighted"]["dfbetas"])


def held_out_errors(formula, frame, splits):
    return np.concatenate(
        [frame.y[test] - smf.ols(formula, frame[train]).fit().predict(frame[test]) for train, test in splits]
    )


@pytest.mark.parametrize("how", ["rows", "groups", "forward", "all folds"])
def test_validation_by_brute_force(how):
    frame = mixed(48)
    one_out = [(frame.index != row, frame.index == row) for row in frame.index]
    fitting, asked, splits = {
        "rows": ({}, {}, one_out),
        "all folds": ({}, {"folds": 48}, one_out),
        "groups": ({"cluster": "firm"}, {}, [(frame.firm != k, frame.firm == k) for k in set(frame.firm)]),
        "forward": ({"order": "t"}, {}, [(frame.t < 8 * k, frame.t // 8 == k) for k in range(1, 6)]),
    }[how]
    found = lw.fit("y ~ x + z", frame, chunk_rows=20, **fitting).validate(**asked)
    errors, null = (held_out_errors(formula, frame, splits) for formula in ("y ~ x + z", "y ~ 1"))
    close(
        [found.rmse, found.mae, found.null.rmse],
        [np.mean(errors**2) ** 0.5, np.abs(errors).mean(), np.mean(null**2) ** 0.5],
    )
    assert found.n == len(errors)


def test_a_test_table_and_a_held_out_share():
    frame, new = mixed(), mixed(50, seed=1)
    model = lw.fit("y ~ x + g", frame)
    close(model.validate(test=new).r_squared, metrics.r2_score(new.y, smf.ols("y ~ x + g", frame).fit().predict(new)))
    assert model.validate(holdout=0.2).n == 60
    assert model.validate(5, seed=1).rmse == model.validate(5, seed=1).rmse != model.validate(5, seed=2).rmse


def test_a_level_seen_once_is_skipped_and_counted():
    frame = mixed()
    frame.loc[0, "g"] = "Once"
    for found in (lw.fit("y ~ x + g", frame).validate(), lw.fit("y ~ x + g", frame).validate(5)):
        assert (found.n, found.n_skipped) == (299, 1)


def test_yes_no_scores_match_scikit_learn():
    frame, new = mixed(), mixed(seed=1).round({"x": 0})
    model = lw.fit("yes ~ x", frame, family="binomial")
    found, p = model.validate(test=new), model.predict(new).fit
    close(
        [found.log_loss, found.brier, found.auc],
        [f(new.yes, p) for f in (metrics.log_loss, metrics.brier_score_loss, metrics.roc_auc_score)],
    )
    close(found.calibration.observed @ found.calibration.n, new.yes.sum())
    assert model.validate().method == "10 folds"
    assert model.validate().log_loss > model.validate().in_sample.log_loss


@pytest.mark.parametrize(
    ("formula", "options", "robust"),
    [
        ("y ~ x + z", {"weights": "w"}, {"se": "hc1"}),
        ("y ~ x + z", {"cluster": "pair"}, {}),
        ("yes ~ x", {"family": "binomial"}, {"se": "hc1"}),
    ],
)
def test_the_bootstrap_agrees_with_the_sandwich(formula, options, robust):
    frame = pd.concat([mixed()] * 2).assign(pair=lambda d: d.index)
    model = lw.fit(formula, frame, **options)
    table, expected = model.bootstrap(400, seed=1), model.refit(**robust).coefficients
    close(table.std_error, expected.std_error, 0.12)
    close((table.ci_high - table.ci_low), 3.92 * expected.std_error, 0.15)
    pd.testing.assert_frame_equal(model.bootstrap(20, seed=1), model.bootstrap(20, seed=1))
    assert not model.bootstrap(20, seed=1).equals(model.bootstrap(20, seed=2))


def test_the_bootstrap_gives_nothing_for_a_level_that_resamples_miss():
    frame = mixed()
    frame.loc[0, "g"] = "once"
    assert lw.fit("y ~ x + g", frame).bootstrap(200, seed=0).std_error.isna().tolist() == [False] * 4 + [True]


def test_extrapolation():
    frame = mixed().assign(near=lambda d: d.x + d.z / 10)
    model = lw.fit("y ~ x + near + h", frame, weights="w")
    assert not model.predict(frame).extrapolated.any()
    new = pd.DataFrame({"x": [5, 50, 3, None], "near": [5.2, 50.2, 7, 1], "h": "h1"}, index=list("abcd"))
    predicted = model.predict(new)
    assert predicted.extrapolated.tolist() == [False, True, True, pd.NA]
    assert predicted.index.tolist() == list("abcd")
    assert predicted.pi_low.isna().all()
    assert model.predict(new[:1].assign(w=2)).pi_low.notna().all()


def test_a_logged_outcome_in_its_own_units():
    frame = mixed()
    model, new = lw.fit("log2(y) ~ x", frame), {"x": [3.0]}
    close(model.predict(new, scale="median")[["fit", "pi_low"]], 2 ** model.predict(new)[["fit", "pi_low"]])
    close(model.predict(new, scale="mean").fit, (2 ** (model.predict(new).fit[0] + model.residuals)).mean())


@pytest.mark.parametrize("weights", [None, "1/x", "1/conc^2"])
@pytest.mark.parametrize("formula", ["signal ~ conc", "signal ~ conc + I(conc^2)", "log(signal) ~ log(conc)"])
def test_inverse_prediction_inverts_the_prediction_limits(weights, formula):
    conc = np.repeat([1.0, 2, 5, 10, 20], 3)
    frame = pd.DataFrame({"conc": conc, "signal": 3 * conc * np.random.default_rng(0).normal(1, 0.03, 15)})
    model = lw.fit(formula, frame, weights=weights)
    power = {None: 0, "1/x": 1, "1/conc^2": 2}[weights]
    other = smf.wls(formula.replace("^", "**").replace("log", "np.log"), frame, weights=conc**-power).fit()
    target = np.log(24) if "log" in formula else 24

    def gap(x, column):
        return other.get_prediction(pd.DataFrame({"conc": [x]}), weights=x**-power).summary_frame()[column][0] - target

    expected = [optimize.brentq(gap, 4, 14, (column,)) for column in ("mean", "obs_ci_upper", "obs_ci_lower")]
    close(model.inverse(24).iloc[0, 1:4], expected, 1e-8)
    close(model.recovery().back_calculated, model.inverse(frame.signal).x)
    assert model.inverse([24, 70]).extrapolated.tolist() == [False, True]
    saturated = smf.wls(formula.split("~")[0].replace("log", "np.log") + "~ C(conc)", frame, weights=conc**-power).fit()
    close(model.lack_of_fit().p_value, anova_lm(other, saturated)["Pr(>F)"][1], 1e-8)


def test_a_flat_curve_has_no_limits_and_a_turning_one_no_inverse():
    x = np.arange(10.0)
    noise = stats.norm.rvs(size=10, random_state=0)
    assert lw.fit("y ~ x", {"x": x, "y": noise}).inverse(0.7).row(0)[2:4] == (None, None)
    with pytest.raises(lw.LinewiseError, match="turns"):
        lw.fit("y ~ poly(x, 2)", {"x": x, "y": (x - 5) ** 2 + noise}).inverse(3)


@pytest.mark.parametrize("formula", ["y ~ x + offset(I(5 * z))", "y ~ 0 + x"])
def test_validation_measures_r_squared_as_the_fit_does(formula):
    model = lw.fit(formula, mixed())
    close(model.validate().in_sample.r_squared, model.stats.r_squared)


def test_missing_codes_hold_for_new_rows_too():
    frame = mixed()
    frame.loc[0, "x"] = -9
    model = lw.fit("y ~ x", frame, missing=[-9])
    assert (model.validate(test=frame).n, model.predict(frame).fit.isna().sum()) == (299, 1)


@pytest.mark.parametrize("options", [{"cluster": "unit"}, {"order": "year"}, {"cluster": "unit", "order": "year"}])
def test_validation_keeps_the_groups_and_periods_that_have_indicators(rng, options):
    frame = pd.DataFrame({"unit": np.repeat(range(8), 7), "year": np.tile(range(2001, 2008), 8)})
    frame = frame.assign(x=rng.normal(size=56), y=rng.normal(size=56) + frame.unit)
    press = smf.ols("y ~ x + C(unit) + C(year)", frame).fit().get_influence().resid_press
    close(lw.fit("y ~ x + factor(unit) + factor(year)", frame, **options).validate().rmse, np.sqrt(np.mean(press**2)))
