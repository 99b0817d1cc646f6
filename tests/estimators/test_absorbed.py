"""Absorbed effects give what an indicator for each group gives."""

import numpy as np
import pandas as pd
import pytest
from support import close, said

import linewise as lw
from linewise.solver import group_system


def panel(seed=0, n=400, units=40, periods=6, sets=1):
    """Unbalanced and shuffled, in ``sets`` parts that share no unit and no period."""
    rng = np.random.default_rng(seed)
    unit = rng.integers(0, units, n)
    frame = pd.DataFrame({"unit": unit, "year": rng.integers(0, periods, n) + periods * (unit % sets)})
    frame["region"], frame["shop"] = unit % 3, rng.choice(list("abcde"), n)
    level = rng.normal(size=units)[unit] + np.sin(frame.year)
    frame["x"], frame["z"] = rng.normal(size=n) + level, rng.normal(50, 3, n)
    frame["g"], frame["w"] = rng.choice(list("pqr"), n), rng.uniform(0.2, 3, n)
    frame["y"] = 100 + frame.x - 0.2 * frame.z + 3 * level + rng.normal(size=n)
    frame["count"] = rng.poisson(np.exp(1.5 + 0.3 * frame.x + 0.3 * level))
    return frame


def with_dummies(formula, frame, **options):
    left, groups = formula.split(" | ")
    factors = [f"factor({g})" if "^" not in g else f"interaction({g.replace('^', ', ')})" for g in groups.split(" + ")]
    outcome, terms = left.split(" ~ ")
    return lw.fit(f"{outcome} ~ {' + '.join(factors)} + {terms}", frame, **options)


def assert_same(model, other, rtol=1e-9):
    ours = pd.DataFrame(model.to_dict()["coefficients"]).set_index("term")
    theirs = other.coefficients.set_index("term").loc[ours.index]
    close(ours[["estimate", "std_error"]], theirs[["estimate", "std_error"]], rtol)
    assert (model.stats.n, model.stats.df_residual) == (other.stats.n, other.stats.df_residual)
    for name in ("log_likelihood", "aic", "r_squared", "adj_r_squared", "sigma", "deviance"):
        close(getattr(model.stats, name), getattr(other.stats, name), rtol)


POISSON = {"family": "poisson"}


@pytest.mark.parametrize(
    ("outcome", "groups", "options"),
    [
        ("y", "unit", {}),
        ("y", "year + unit", {"weights": "w"}),
        ("y", "unit + year + shop", {}),
        ("count", "unit + region^year", POISSON),
        ("count", "unit + year + shop", {"family": "quasipoisson", "weights": "w"}),
    ],
)
def test_the_fit_is_that_of_indicators(outcome, groups, options):
    frame, formula = panel(n=600, sets=2), f"{outcome} ~ x + log(z) + g + offset(w / 10) | {groups}"
    model, dummies = lw.fit(formula, frame, **options), with_dummies(formula, frame, **options)
    assert_same(model, dummies, 1e-8)
    columns = ["fitted", "residual", "leverage", "studentized", "cooks_d"]
    close(model.influence()[columns], dummies.influence()[columns], 1e-7, 1e-9)
    new, columns = frame[:20].assign(x=3.0), ["fit", "se_fit", "ci_low"]
    close(model.predict(new)[columns], dummies.predict(new)[columns], 1e-7)


@pytest.mark.parametrize("groups", ["unit + year", "unit + year + shop"])
def test_the_sparse_and_iterative_way_gives_the_same_in_small_chunks(groups, monkeypatch, tmp_path):
    frame, formula = panel(n=500, units=60, periods=12, sets=3), f"y ~ x + z | {groups}"
    frame["unit"] = "u" + frame.unit.astype(str)
    frame.to_csv(tmp_path / "panel.csv", index=False)
    monkeypatch.setattr(group_system, "MOST_DIRECT", 0)
    monkeypatch.setattr(group_system, "MOST_DECOMPOSED", 0)
    monkeypatch.setattr("linewise.solver.binned._LEAST_WAITING", 0)
    model = lw.fit(formula, tmp_path / "panel.csv", weights="w", chunk_rows=25)
    assert_same(model, with_dummies(formula, frame, weights="w"))


def chain(firms):
    """Each worker spends two periods at one firm, and two at the next."""
    rng, worker = np.random.default_rng(1), np.repeat(np.arange(firms - 1), 4)
    firm = worker + np.tile([0, 0, 1, 1], firms - 1)
    x = rng.normal(size=len(firm)) + firm / 10
    return pd.DataFrame({"worker": worker, "firm": firm, "x": x, "y": rng.normal(x + firm)})


def test_a_chain_of_firms_converges_or_says_that_it_did_not(monkeypatch):
    frame = chain(2_000)
    # A chain has no cycle, so its effects fit each spell's mean exactly.
    x = frame.x - frame.groupby(["worker", "firm"]).x.transform("mean")
    model = lw.fit("y ~ x | worker + firm", frame)
    close(model.coefficients["estimate"], x @ frame.y / (x @ x), 1e-10)
    assert model.stats.df_residual == len(frame) // 2 - 1
    monkeypatch.setattr(group_system, "_MOST_FACTOR_CELLS", 0)
    monkeypatch.setattr(group_system, "_MOST_WORK", 0)
    with pytest.raises(lw.DataError, match="did not converge"):
        lw.fit("y ~ x | worker + firm", frame)


def test_singletons_and_groups_of_zeros_leave_until_none_is_left():
    frame = panel()
    # Each row of the first three is alone only once the one before it has gone. Unit 93 then has only zeros.
    tail = {"unit": [90, 91, 91, 93, 93, 93], "year": [50, 50, 0, 1, 2, 51], "count": [1, 2, 3, 0, 0, 4]}
    longer = pd.concat([frame, frame[:6].assign(**tail)], ignore_index=True)
    counts = lw.fit("count ~ x | unit + year", longer, **POISSON)
    assert_same(counts, with_dummies("count ~ x | unit + year", frame, **POISSON), 1e-8)
    assert "4 singletons were left out" in said(counts) and "2 rows were left out" in said(counts)
    model = lw.fit("y ~ x | unit + year", longer)
    assert model.stats.n == len(frame) + 2 and "4 singletons" in said(model)
    with pytest.raises(lw.DataError, match="row 401") as error:
        model.predict(longer)
    assert model.predict(longer, **error.value.ways[0].options)["fit"].isna().sum() == 4


def test_a_row_that_counts_several_is_no_singleton():
    frame = panel(n=70).assign(k=np.arange(70) % 2 + 1)
    counted = lw.fit("y ~ x | unit + year", frame, weights="k", weight_kind="frequency")
    assert_same(counted, lw.fit("y ~ x | unit + year", frame.loc[frame.index.repeat(frame.k)]))


@pytest.mark.parametrize(("outcome", "options"), [("y", {}), ("count", POISSON)])
def test_what_the_effects_explain_is_named_and_costs_no_digits(outcome, options):
    frame = panel()
    frame = frame.assign(age=frame.year + 0.37 * frame.unit, big=frame.x + 1e9 + 1e5 * np.sin(frame.unit))
    frame["twin"] = 3 * frame.z + frame.age
    model = lw.fit(f"{outcome} ~ big + age + z + twin | unit + year", frame, **options)
    plain = lw.fit(f"{outcome} ~ x + z | unit + year", frame, **options).coefficients
    close(model.coefficients["estimate"], [plain.estimate[0], np.nan, plain.estimate[1], np.nan], 1e-6)
    assert "age is absorbed" in said(model) and "follows exactly from z and the absorbed effects" in said(model)
    with pytest.raises(lw.DataError, match="varies only with unit and year"):
        lw.fit("age ~ x | unit + year", frame)


def test_counts_that_a_predictor_rules_out_are_fixed_or_refused():
    frame = panel().assign(shut=np.arange(400) % 17 == 0)
    frame = frame.assign(
        count=frame["count"] * ~frame.shut, shut=frame.shut * 1, dose=frame.shut * frame.w + frame.unit
    )
    formula = "count ~ x + shut | unit + year"
    assert_same(lw.fit(formula, frame, **POISSON), with_dummies(formula, frame, **POISSON), 1e-8)
    with pytest.raises(lw.DataError, match="Perfect separation: dose"):
        lw.fit("count ~ x + dose | unit + year", frame, **POISSON)


def test_a_step_that_overshoots_is_halved():
    rng, formula = np.random.default_rng(45), "y ~ z + x | unit"
    frame = pd.DataFrame({"unit": np.arange(24) % 3, "x": rng.standard_cauchy(24), "z": rng.standard_cauchy(24)})
    frame["y"] = rng.poisson(np.exp(rng.normal(0, 5, 24)))
    assert_same(lw.fit(formula, frame, **POISSON), with_dummies(formula, frame, **POISSON), 1e-7)


def test_effects_add_up_to_the_fit_and_what_they_leave_open_has_no_prediction(tmp_path):
    frame = panel(sets=2)
    model = lw.fit("y ~ x + region + I(2 * x + year) | year + unit", frame)
    effects = model.group_effects.set_index(["group", "level"])
    total = sum(effects.estimate[name][frame[name].astype(str)].to_numpy() for name in ("unit", "year"))
    close(total + model.coefficients.estimate[0] * frame.x, model.fitted)
    assert effects["set"]["unit"].to_list()[:4] == [1, 2, 1, 2]
    model.save(tmp_path / "model.json", group_effects=True)
    new = {"x": 1, "region": [1, 1, 2], "unit": 4, "year": [0, 6, 0]}
    ours, loaded = (np.array(own.predict(new)["fit"], float) for own in (model, lw.load(tmp_path / "model.json")))
    assert np.isnan(ours).tolist() == [False, True, True]
    close(loaded, ours)


def test_validation_learns_the_effects_without_the_held_out_rows():
    frame, formula = panel(units=10), "y ~ x | unit + year"
    model, dummies = lw.fit(formula, frame, cluster="unit"), with_dummies(formula, frame)
    for options in ({}, {"folds": 3}, {"test": panel(seed=1, units=10)}):
        ours, theirs = model.validate(**options), dummies.validate(**options)
        close([ours.rmse, ours.r_squared], [theirs.rmse, theirs.r_squared])


def test_effects_are_tested_as_indicators_are():
    frame = panel()
    pooled, absorbed = lw.fit("y ~ x", frame), lw.fit("y ~ x + z | unit", frame)
    ours, theirs = (lw.compare(pooled, own).stats for own in (absorbed, with_dummies("y ~ x + z | unit", frame)))
    close(ours[["df", "f", "f_p", "loo_rmse"]], theirs[["df", "f", "f_p", "loo_rmse"]])
    lines = [" ".join(line.split()) for line in lw.table([pooled, absorbed]).splitlines()]
    assert "Unit fixed effects No Yes" in lines and f"Within R² {absorbed.stats.within_r_squared:.3f}" in lines


@pytest.mark.parametrize(("starts", "staggered"), [((3, 3, 99), False), ((2, 4, 99), True), ((2, 4, 3), True)])
def test_only_a_treatment_that_starts_at_different_times_gets_the_caution(starts, staggered):
    # The panel has gaps, so a common start is first seen at different times.
    frame = panel(n=200)
    frame = frame.assign(law=frame.year >= np.take(starts, frame.region), coin=frame.w > 1)
    assert ("staggered" in said(lw.fit("y ~ coin + law | year + unit", frame))) == staggered


@pytest.mark.parametrize("terms", ["treated * post", "treated:post"])
def test_a_difference_in_differences_is_told_as_its_interaction_alone(terms):
    frame = panel().assign(treated=lambda rows: 1 * (rows.region == 0), post=lambda rows: 1 * (rows.year > 2))
    model = lw.fit(f"y ~ {terms} | unit + year", frame)
    text, estimate = " ".join(str(model.explain()).split()), model.coefficients.estimate.iloc[-1]
    assert text.count(f"The interaction is {estimate:.2f}") == 1 and "is on average" not in text
    assert "no estimate for treated on its own" in text


def test_a_lagged_outcome_gets_the_caution_of_a_short_panel():
    frame = panel().assign(unit=np.arange(400) // 8, year=np.arange(400) % 8)
    assert "Nickell" in said(lw.fit("y ~ lag(y) | unit", frame, order="year", cluster="unit"))
    assert "Nickell" not in said(lw.fit("y ~ lag(x) | unit", frame, order="year", cluster="unit"))


def test_a_factor_of_very_many_levels_is_offered_the_bar():
    model = lw.fit("y ~ x + factor(unit)", panel())
    assert_same(model.refit(model.notices[0].ways[0]), model)
    with pytest.raises(lw.DataError) as error:
        lw.fit("y ~ x + factor(worker)", chain(5_100))
    assert error.value.ways[0].options == {"formula": "y ~ x | worker"}


def test_the_notation_of_ivreg_is_not_taken_for_groups():
    with pytest.raises(lw.DataError, match="measurement") as error:
        lw.fit("y ~ x + w | z + w", panel())
    assert error.value.ways[0].options == {"formula": "y ~ w | x ~ z"}


@pytest.mark.parametrize("unit", ["firm", "candidate_id", "Headquarters"])
def test_a_unit_whose_name_holds_a_word_of_time_is_still_a_unit(unit):
    frame = {unit: np.arange(200) // 5, "year": np.arange(200) % 5, "y": np.random.default_rng(0).normal(size=200)}
    model = lw.fit(f"y ~ lag(y) | year + {unit}", frame, order="year", cluster=unit)
    assert f"With about 4 rows for each {unit}, its effect biases" in said(model)
