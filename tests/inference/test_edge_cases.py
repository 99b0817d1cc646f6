"""Inputs at which a shortcut would give a wrong number or sentence."""

import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from scipy import stats

import linewise as lw

RNG = np.random.default_rng(0)
X = RNG.normal(size=50)
Y = X + RNG.normal(size=50)
COUNTS = RNG.integers(1, 5, 50)
DATA = {"x": X, "y": Y, "yes": (Y > 0) * 1, "g": ["a", "b"] * 25, "size": COUNTS, "copy": COUNTS}


def test_resampling_keeps_the_values_of_a_weight_that_the_formula_uses():
    def results(weights):
        options = {"weights": weights, "weight_kind": "frequency"}
        errors = lw.fit("size ~ x", DATA, family="poisson", **options).bootstrap(20, seed=1)["std_error"]
        return [*errors, lw.fit("y ~ x + size", DATA, **options).validate(5).rmse]

    assert results("size") == pytest.approx(results("copy"), rel=1e-12)


def test_slopes_of_a_logarithm_hold_at_the_low_end_of_a_skewed_column():
    model, at = lw.fit("y ~ log(z)", {"y": Y, "z": np.exp(5 * X)}), np.array([1e-4, 0.01, 1, 30, 1000])
    expected = model.coefficients["estimate"][1] / at
    assert model.slopes("z", at={"z": at})["estimate"].to_list() == pytest.approx(expected, rel=1e-8)


def test_slopes_of_a_curve_hold_far_from_zero():
    model = lw.fit("y ~ poly(z, 2)", {"y": Y, "z": 1e6 + X})
    curve = np.polyfit(X, Y, 2)
    slopes = model.slopes("z", at={"z": [1e6 - 1, 1e6 + 1]})["estimate"].to_list()
    assert slopes == pytest.approx(np.polyval(np.polyder(curve), [-1, 1]), rel=1e-7)


def test_a_constant_column_has_no_slope():
    assert lw.fit("y ~ x + z + I(z^2)", {**DATA, "z": np.ones(50)}).slopes("z")["estimate"].to_list() == [None]


def test_a_mean_below_zero_under_a_root_has_no_error():
    model = lw.fit("sqrt(z) ~ x + g", {**DATA, "z": (X + 3 + Y / 10) ** 2})
    assert model.means("g", at={"x": -9}, scale="response").select("estimate", "std_error").row(0) == (0, None)


@pytest.mark.parametrize("value", ["", "NaT", 20200101])
def test_a_date_to_hold_must_be_a_date(value):
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(day) for day in range(50)]
    with pytest.raises(lw.OptionError, match="needs a date"):
        lw.fit("y ~ day + g", pl.DataFrame({**DATA, "day": days})).means("g", at={"day": value})


def test_a_level_that_is_named_twice_counts_once():
    model = lw.fit("y ~ g", DATA)
    assert model.pairwise("g", at={"g": ["a", "b", "a"]}).equals(model.pairwise("g"))


@pytest.mark.parametrize(("hypothesis", "words", "share"), [("x > 0", "at least", 0.05), ("2 > x", "at most", 0.95)])
def test_a_one_sided_test_prints_its_limit(hypothesis, words, share):
    line = stats.linregress(X, Y)
    limit = line.slope + line.stderr * stats.t.ppf(share, 48)
    assert f"{words} {limit:.4g}" in str(lw.fit("y ~ x", DATA).test(hypothesis))


def test_unequal_sampling_weights_raise_no_false_alarm_about_prediction_limits():
    rng = np.random.default_rng(1)
    with warnings.catch_warnings(record=True) as alarms:
        warnings.simplefilter("always")
        for _ in range(20):
            data = {"x": rng.normal(size=300), "y": rng.normal(size=300), "w": rng.lognormal(0, 1.5, 300)}
            lw.fit("y ~ x", data, weights="w", weight_kind="sampling").predict(x=0)
    assert len(alarms) <= 1


@pytest.mark.parametrize("options", [{"method": "huber"}, {"method": "quantile", "quantile": 0.4}])
def test_the_way_from_a_two_valued_outcome_to_its_odds_leaves_the_method_behind(options):
    model = lw.fit("yes ~ x", DATA, **options)
    (way,) = (way for notice in model.notices for way in notice.ways)
    assert model.refit(way).coefficients.equals(lw.fit("yes ~ x", DATA, family="binomial").coefficients)


def test_weights_of_one_are_not_called_a_table_of_counts():
    assert not lw.fit("yes ~ x", {**DATA, "w": np.ones(50)}, family="binomial", weights="w").notices


def test_a_saved_model_still_explains_what_was_assumed(tmp_path):
    model = lw.fit("yes ~ x", {**DATA, "w": COUNTS + 0.5}, family="binomial", weights="w")
    model.save(tmp_path / "model.json")
    assert "taken as a survey's" in " ".join(str(lw.load(tmp_path / "model.json").explain()).split())


@pytest.mark.parametrize(("rows", "rough"), [(49, True), (50, False)])
def test_a_quantile_is_rough_only_below_the_rows_that_it_asks_for(rows, rough):
    model = lw.fit("y ~ x", {"x": X[:rows], "y": Y[:rows]}, method="quantile", quantile=0.9)
    assert any("about 50 rows" in notice.text for notice in model.notices) == rough


def test_weights_from_the_signal_are_not_taken_for_those_from_the_concentration():
    known = np.repeat([1.0, 2, 5, 10, 20, 50], 3)
    rows = {"conc": known, "signal": known * np.random.default_rng(0).normal(1, 0.03, len(known))}
    assert len(lw.calibrate("signal ~ conc", rows, weights="1/conc^2").weightings) == 3
    assert len(lw.calibrate("signal ~ conc", rows, weights="1/signal^2").weightings) == 0


def two_preparations():
    """The second is exactly twice as potent."""
    dose, second = np.tile([1.0, 2, 4, 8, 16], 4), np.repeat([0, 1], 10)
    signal = 1 + 3 * np.log(dose * (1 + second)) + np.tile(np.repeat([-0.1, 0.1], 5), 2)
    return {"dose": dose, "kind": np.array(["a", "b"])[second], "signal": signal}


@pytest.mark.parametrize("term", ["log(dose)", "log10(dose / 10)", "log2(5 * dose)", "log(dose * 5)"])
def test_the_potency_does_not_depend_on_the_units_of_the_dose(term):
    (potency,) = lw.calibrate(f"signal ~ {term}", two_preparations(), by="kind").to_dict()["parallel"]["potencies"]
    assert potency["estimate"] == pytest.approx(2)


@pytest.mark.parametrize("term", ["log(1 / dose)", "log(dose^2)", "log(dose + 1)", "log1p(dose)"])
def test_a_shift_along_another_logarithm_is_no_potency(term):
    assert lw.calibrate(f"signal ~ {term}", two_preparations(), by="kind").to_dict()["parallel"]["potencies"] is None


@pytest.mark.parametrize("by", ["Dose", "signal"])
def test_curves_are_not_parted_by_their_own_columns(by):
    with pytest.raises(lw.OptionError, match="is a column of the curve itself"):
        lw.calibrate("signal ~ dose", two_preparations(), by=by)


def test_a_surveys_weights_give_no_test_that_takes_them_for_precisions():
    model = lw.fit("y ~ copy", {**DATA, "w": np.exp(X)}, weights="w", weight_kind="sampling")
    assert model.check().tests["p_value"].is_null().all()
    with pytest.warns(UserWarning, match="survey's weights"):
        assert model.lack_of_fit() is None


def test_classical_tests_under_frequency_weights_are_those_of_the_observations_or_none():
    rows = pd.DataFrame({**DATA, "y": Y + 7 * (np.arange(50) == 3)})
    tests = lw.fit("y ~ x", rows, weights="size", weight_kind="frequency").check().tests.set_index("test").p_value
    each = rows.loc[rows.index.repeat(COUNTS)].reset_index()
    line = smf.ols("y ~ x", each).fit()
    powers = smf.ols("y ~ x + I(x**2) + I(x**3)", each).fit()
    expected = {"reset": powers.compare_f_test(line)[1], "outlier_test": line.outlier_test()["bonf(p)"].min()}
    assert tests.dropna().to_dict() == pytest.approx(expected, rel=1e-7, abs=0)


def test_names_may_come_in_any_collection_and_other_values_are_refused():
    model = lw.fit("y ~ x * g + factor(size)", DATA)
    assert model.means("g", by=pd.Index(["size"])).equals(model.means("g", by="size"))
    assert model.check()[np.int64(1)] == model.check()[1]
    for ask in (lambda: model.means("g", by=5), lambda: model.slopes("x", by=5), lambda: lw.explore(DATA, 5)):
        with pytest.raises(lw.LinewiseError, match="5"):
            ask()
