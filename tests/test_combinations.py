"""A few of the combinations that benchmarks/combinations.py tries by the thousand, and the faults that it has found."""

import json

import numpy as np
import pytest
from combinations import KINDS, RULES, TABLES, Trial, panel
from support import close

import linewise as lw
from linewise.store.saving import checksum

PANEL = panel(1)
# The conformance suite has each kind's report.
QUICK_RULES = [rule for rule in RULES if rule not in ("report", "dask")]


@pytest.mark.parametrize("kind", KINDS)
def test_a_combination_keeps_the_rules(kind, tmp_path):
    seed = list(KINDS).index(kind)
    trial = Trial.drawn(seed, tmp_path)
    for step in (0, 5):
        getattr(trial, f"rule_{QUICK_RULES[(seed + step) % len(QUICK_RULES)]}")()
    assert trial.faults == []


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x | d ~ q", {"method": "ridge", "penalty": 0.2}),
        ("y ~ x + bend(x)", {"method": "quantile", "quantile": 0.3}),
        ("yes ~ x | d ~ q", {"family": "binomial", "link": "probit", "event": 1}),
        ("count ~ x", {"family": "poisson", "method": "ridge", "penalty": 0.2}),
        ("y ~ x + (1 | unit)", {"penalty": 0.3}),
        ("y ~ x", {"method": "quantile", "quantile": 0.3, "penalty": 0.1}),
    ],
)
def test_each_way_to_another_kind_leads_to_a_fit(formula, options):
    with pytest.raises(lw.OptionError) as refusal:
        lw.fit(formula, PANEL, **options)
    assert {lw.fit(formula, PANEL, **options | way.options).stats.n for way in refusal.value.ways} == {len(PANEL)}


def test_a_lag_does_not_run_from_one_group_into_the_next():
    stacked = PANEL.sort_values(["unit", "year"])
    with pytest.raises(lw.OptionError, match="add the lag to the table"):
        lw.fit("y ~ lag(x) + (1 | unit)", stacked, order=True)
    with pytest.raises(lw.OptionError, match="last row of another") as refusal:
        lw.fit("y ~ lag(x) | unit", stacked, order=True, se="hc1")
    for way, earlier in zip(refusal.value.ways, (stacked.groupby("unit").x.shift(), stacked.x.shift()), strict=True):
        options = {"formula": "y ~ lag(x) | unit", "order": True, "se": "hc1", **way.options}
        model = lw.fit(options.pop("formula"), stacked, **options)
        close(model.fitted, lw.fit("y ~ earlier | unit", stacked.assign(earlier=earlier)).fitted)


def test_a_selected_model_can_take_its_remedy():
    model = lw.fit("y ~ log(x) + r", panel(205), se="hc1", select="aic")
    assert model.refit(model.check()["linearity"].remedy).stats.r_squared > model.stats.r_squared


def test_absorbed_effects_alone_have_no_intercept_to_be_judged():
    checks = lw.fit("y ~ 1 | unit", PANEL.assign(y=PANEL.y + 3 * PANEL.year % 7)).check()
    assert not checks.problems and "intercept" not in str(checks)


def test_a_row_that_absorbed_effects_fit_exactly_leaves_the_others_their_limits(tmp_path):
    model = lw.fit("y ~ x + lone | unit", PANEL.assign(lone=PANEL.index == 3))
    model.save(tmp_path / "m.json")
    limits = model.predict(limits="spread")
    assert np.mean((limits.pi_low < PANEL.y) & (PANEL.y < limits.pi_high)) > 0.9
    assert lw.load(tmp_path / "m.json").stats.n == len(PANEL)


def test_a_loaded_model_names_what_it_lacks(tmp_path):
    lw.fit("y ~ x | unit + year", PANEL).save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    with pytest.raises(lw.LinewiseError, match="saved without the effects"):
        _ = loaded.group_effects
    with pytest.raises(lw.LinewiseError, match="needs the data rows"):
        loaded.influence()


@pytest.mark.parametrize(
    ("formula", "options", "place", "value"),
    [
        ("y ~ x", {}, ["covariance"], []),
        ("y ~ x", {"impute": 2}, ["imputed", "missing"], {"a": 1}),
        ("y ~ x + level | unit", {}, ["estimator", "absorbed", "predictors"], ["x"]),
        ("y ~ x + bend(x)", {}, ["covariance", "matrix"], None),
        ("y ~ x + bend(x)", {}, ["estimator", "place_errors", "step_variance"], -1),
    ],
)
def test_damage_is_found_on_loading(formula, options, place, value, tmp_path):
    path = tmp_path / "model.json"
    lw.fit(formula, TABLES["gaps"](PANEL), **options).save(path)
    content = json.loads(path.read_text())
    part = content["model"]
    for key in place[:-1]:
        part = part[key]
    part[place[-1]] = value
    path.write_text(json.dumps(content | {"checksum": checksum(content["model"])}))
    with pytest.raises(lw.LinewiseError, match="is damaged"):
        lw.load(path)


@pytest.mark.parametrize("seed", range(8))
def test_of_two_terms_that_say_the_same_the_search_keeps_the_first(seed):
    shuffled = PANEL.sample(frac=1, random_state=seed)
    terms = lw.fit("log(y) ~ x + I(3 * x) + g + r", shuffled, select="aic").coefficients["term"].tolist()
    assert "x" in terms and "I(3 * x)" not in terms


def test_an_offset_is_no_part_of_the_outcome_that_standardises_a_slope():
    formulas = ("y ~ x + d + offset(z)", "y ~ d + offset(z) | x ~ own")
    expected = lw.fit("I(y - z) ~ x + d", PANEL).standardized()["estimate"]
    for formula in formulas:
        close(lw.fit(formula, PANEL.assign(own=PANEL.x)).standardized()["estimate"], expected)


@pytest.mark.filterwarnings("error")
def test_a_saved_firth_model_says_where_it_falls_back_on_wald(tmp_path):
    model = lw.fit("yes ~ x + z", PANEL, family="binomial", method="firth")
    model.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    assert str(loaded) == str(model)
    with pytest.warns(UserWarning, match="is Wald's"):
        loaded.test("x = z")


def test_a_lasso_is_not_offered_folds_that_its_lags_forbid():
    model = lw.fit("y ~ x + lag(z)", TABLES["gaps_in_all"](panel(60209)), order="day", method="lasso")
    finding = model.check()["independence"]
    assert finding.columns == ("unit",) and not finding.ways


def test_a_row_with_no_time_is_left_out_of_an_imputed_series():
    gapped = PANEL.assign(x=PANEL.x.mask(PANEL.index % 9 == 1), day=PANEL.day.mask(PANEL.index == 4))
    with_row, without = (lw.fit("y ~ x", t, order="day", impute=5, seed=1) for t in (gapped, gapped.drop(4)))
    assert with_row.stats.n == len(PANEL) - 1
    close(with_row.coefficients["estimate"], without.coefficients["estimate"])


def test_firths_profile_survives_a_start_where_every_outcome_is_certain(tmp_path):
    table = Trial.drawn(800154, tmp_path).model.coefficients
    assert (table["ci_low"] < table["estimate"]).all() and (table["estimate"] < table["ci_high"]).all()


@pytest.mark.parametrize("seed", [800068, 811244, 811690])
def test_a_way_to_the_lasso_or_to_firth_drops_what_they_refuse(seed, tmp_path):
    trial = Trial.drawn(seed, tmp_path)
    trial.rule_ways()
    assert trial.faults == []
