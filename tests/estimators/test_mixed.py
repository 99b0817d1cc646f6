"""Mixed models against lmerTest, against the textbook's dense formulas, and at their edges."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dense_mixed import indicators, likelihood, one_intercept
from scipy import optimize, stats
from support import DATA, close, said

import linewise as lw
from linewise.api.model import result_of
from linewise.describe.figures.shown_rows import shown_rows
from linewise.estimators.mixed import crossing, newton, search
from linewise.inference.mixed.variances import components, require_random

PATH = DATA / "mixed" / "rows.csv"
ROWS = pd.read_csv(PATH)
LMERTEST = json.loads((DATA / "mixed" / "lmertest.json").read_text())
SLOPE, CROSSED = "y ~ x + (x | a)", "y ~ x + (0 + x | a) + (1 | i)"


def numbers(model):
    table = model.coefficients
    return [*table["estimate"], *table["std_error"], *table["ci_low"], model.stats.log_likelihood]


def one_way(between, groups=8, size=5):
    """Balanced groups whose mean squares are ``between`` and 1."""
    within = np.arange(size) - (size - 1) / 2
    means = np.arange(groups) - (groups - 1) / 2
    y = np.add.outer(means / means.std(ddof=1) * (between / size) ** 0.5, within / within.std(ddof=1))
    return pd.DataFrame({"g": np.repeat(np.arange(groups), size), "y": y.ravel()})


def taken(formula, frame, match, **options):
    """The model that a refusal's first way on leads to."""
    with pytest.raises(lw.LinewiseError, match=match) as error:
        lw.fit(formula, frame, **options)
    changed = {"formula": formula, **options, **error.value.ways[0].options}
    return lw.fit(changed.pop("formula"), frame, **changed)


def nested_df_by_expected_information(model):
    """Satterthwaite's, from dense matrices. In a singular fit lmerTest takes the variance of zero as known instead."""
    assert model.formula == "y ~ x + t + (1 | a/b/c)"
    x = np.column_stack([np.ones(len(ROWS)), ROWS.x, ROWS.t == "B", ROWS.t == "C"])
    groups = [ROWS.groupby(name.split(":")).ngroup().to_numpy() for name in model.variances["group"][:-1]]
    parts = np.array([*(g[:, None] == g for g in groups), np.eye(len(ROWS))])
    precision = np.linalg.inv(np.tensordot(model.variances["variance"], parts, 1))
    covariance = np.linalg.inv(x.T @ precision @ x)
    weights = covariance @ x.T @ precision
    projected = (precision - precision @ x @ weights) @ parts
    information, gradients = np.einsum("aij,bji->ab", projected, projected) / 2, (weights @ parts * weights).sum(axis=2)
    return 2 * covariance.diagonal() ** 2 / (gradients * np.linalg.solve(information, gradients)).sum(axis=0)


@pytest.mark.parametrize("case", LMERTEST, ids=lambda case: case["formula"])
def test_agrees_with_lmertest(case):
    model = lw.fit(case["formula"], ROWS, reml=case["reml"], weights="w" if case["weighted"] else None)
    table, effects = model.coefficients, model.group_effects.sort_values("estimate")
    close([model.stats.log_likelihood, model.stats.aic], case["log_likelihood"] + case["aic"], 1e-8)
    close([table["estimate"], table["std_error"]], [case["estimate"], case["std_error"]], 1e-4)
    is_singular = min(np.abs(case["variances"])) < 1e-4
    df = nested_df_by_expected_information(model) if is_singular else case["df"]
    close((table["ci_high"] - table["estimate"]) / table["std_error"], stats.t.ppf(0.975, df), 1e-4)
    close(sorted(part.estimate for part in components(require_random(result_of(model).fit))), case["variances"], 1e-3)
    close([effects["estimate"], effects["std_error"]], [case["effects"], case["effect_errors"]], 1e-3, 1e-4)
    close(model.fitted[:5], case["fitted"], 1e-5)
    for kind in (kind for kind in (1, 2, 3) if f"anova_{kind}" in case):
        tests = model.anova(kind).query("term not in ('(Intercept)', 'Residuals')")
        f, df = np.split(np.array(case[f"anova_{kind}"]), 2)
        close(tests["f"], f, 1e-3)
        assert all(tests["df_denominator"] < df) if is_singular else np.allclose(tests["df_denominator"], df, 1e-3, 0)
    if "limits" in case:
        close(np.sort(model.variances[["ci_low", "ci_high"]].to_numpy().ravel()), case["limits"], 2e-3, 2e-3)


@pytest.mark.parametrize("formula", ["y ~ x + (x | a/b) + (1 | a:b:c)", "y ~ x + (x | a) + (x | i)"])
def test_sparse_tables_and_cheap_curvature_change_nothing(formula, monkeypatch):
    monkeypatch.setattr(search, "_MANY_GROUPS", 0)
    dense = lw.fit(formula, ROWS)
    monkeypatch.setattr(crossing, "_SMALL_CELLS", 0)
    monkeypatch.setattr(crossing, "_FULL_SHARE", 2)
    monkeypatch.setattr(crossing, "_SLICE_CELLS", 100)
    sparse = lw.fit(formula, ROWS)
    close(numbers(sparse), numbers(dense), 1e-6)
    close(sparse.group_effects["std_error"], dense.group_effects["std_error"], 1e-5)
    close(sparse.predict(ROWS)["se_fit"], dense.predict(ROWS)["se_fit"], 1e-5)
    monkeypatch.setattr(search, "_COSTLY_CELLS", 0)
    close(numbers(lw.fit(formula, ROWS)), numbers(dense), 1e-3)


def test_a_balanced_table_has_the_answers_of_its_anova():
    model = lw.fit("y ~ (1 | g)", one_way(between=6))
    close(model.variances["variance"], [1, 1])
    close([model.stats.icc, model.coefficients["ci_high"][0]], [0.5, stats.t.ppf(0.975, 7) * (6 / 40) ** 0.5], 1e-7)

    def rise(icc):
        """Of the restricted deviance, from the two mean squares."""
        ratio = 1 + 5 * icc / (1 - icc)
        return 39 * np.log((32 + 42 / ratio) / 39) + 7 * np.log(ratio / 6) - stats.chi2.ppf(0.95, 1)

    low, high = optimize.brentq(rise, 0, 0.5), optimize.brentq(rise, 0.5, 0.99)
    assert f"intraclass correlation 0.50, 95% CI {low:.2f} to {high:.2f}" in " ".join(str(model).split())


def test_precise_variances_have_the_chi_square_limits():
    table = lw.fit("y ~ (1 | g)", one_way(between=5000, groups=600)).variances
    for row, df in enumerate((599, 2400)):
        exact = table["estimate"][row] * np.sqrt(df / stats.chi2.ppf([0.975, 0.025], df))
        close([table["ci_low"][row], table["ci_high"][row]], exact, 4e-3)


def test_shares_of_variance():
    model = lw.fit(SLOPE, ROWS)
    level, slope, correlation, residual = model.variances["estimate"]
    groups = np.mean(level**2 + 2 * correlation * level * slope * ROWS.x + (slope * ROWS.x) ** 2)
    fixed = np.var(model.coefficients["estimate"][1] * ROWS.x, ddof=1)
    total, got = fixed + groups + residual**2, model.stats
    close([got.marginal_r_squared, got.conditional_r_squared], [fixed / total, (fixed + groups) / total])
    close(got.icc, groups / (total - fixed))
    cells, coded = (lw.fit(f"y ~ {terms} + (1 | a)", ROWS).stats for terms in ("0 + f", "f"))
    close(cells.marginal_r_squared, coded.marginal_r_squared, 1e-6)


def test_predictions_are_hendersons():
    model = lw.fit("y ~ x + (1 | a) + (1 | i)", ROWS, weights="w")
    of_a, of_i, scatter = model.variances["variance"]
    x, z = np.column_stack([np.ones(len(ROWS)), ROWS.x]), np.hstack([indicators(ROWS.a), indicators(ROWS.i)])
    both, groups = np.hstack([x, z]), ROWS.a.nunique()
    prior = np.repeat([0, 1 / of_a, 1 / of_i], [2, groups, 9])
    covariance = np.linalg.inv(both.T * ROWS.w.to_numpy() @ both / scatter + np.diag(prior))
    rows = np.array([both[0]] * 3)
    rows[1:, 2 : 2 + groups] = rows[2, 2:] = 0
    new = pd.DataFrame({"x": ROWS.x[0], "a": [ROWS.a[0], 99, None], "i": [ROWS.i[0], ROWS.i[0], 99], "w": 2.0})
    table, variances = model.predict(new), np.einsum("ij,jk,ik->i", rows, covariance, rows)
    close([table["fit"], table["se_fit"] ** 2], [rows @ covariance @ both.T @ (ROWS.w * ROWS.y) / scatter, variances])
    multiples = (table["pi_high"] - table["fit"]) / np.sqrt(variances + scatter / 2 + [0, of_a, of_a + of_i])
    assert 1.96 < multiples[0] < 1.98 < multiples[2] < stats.t.ppf(0.975, 8)
    close(model.predict(new[["x", "w"]]).iloc[0, :6], table.iloc[2, :6])
    assert model.predict(new[["x"]])["pi_low"].isna().all()


def test_a_slope_that_is_only_random_is_read_for_predictions():
    model = lw.fit("y ~ 1 + (x + f | a)", ROWS)
    close(model.predict(ROWS[["a", "f", "x"]][:3])["fit"], model.fitted[:3])
    assert model.predict({"a": 1, "x": 0, "f": ["z", "a"]}, unseen="null")["fit"].isna().tolist() == [True, False]


def test_the_mean_of_a_logged_outcome_averages_over_new_groups():
    model = lw.fit("log(y) ~ x + (1 | a)", ROWS)
    mean, median = (model.predict({"x": 1, "a": [1, 99]}, scale=scale)["fit"] for scale in ("mean", "median"))
    between, within = model.variances["variance"]
    of_known = 1 / (1 / between + (ROWS.a == 1).sum() / within)
    close(mean / median, np.exp((within + np.array([of_known, between])) / 2))


@pytest.mark.parametrize(("scale", "shift"), [(1e6, 0), (-1e-6, 0), (1, 1e6), (86_400, 1.7e9)])
def test_units_and_origins_change_nothing(scale, shift):
    formula = "y ~ x + f + (x | a)"
    plain, moved = lw.fit(formula, ROWS), lw.fit(formula, ROWS.assign(x=ROWS.x * scale + shift, y=ROWS.y * 1e4 + 1e8))
    close(moved.coefficients["p_value"][1:], plain.coefficients["p_value"][1:], 1e-5)
    close([moved.stats.icc, moved.stats.f_df], [plain.stats.icc, plain.stats.f_df], 1e-6)
    close(moved.test("x = 0, f[b] = 0").p_value, plain.test("x = 0, f[b] = 0").p_value, 1e-5)
    close(moved.variances["ci_high"][1] * abs(scale) / 1e4, plain.variances["ci_high"][1], 1e-3)


def test_any_form_of_the_data_gives_the_same_model():
    formula = "y ~ x + (x || a) + (1 | i) + (1 | a:f)"
    whole = lw.fit(formula, ROWS)
    for data, options in ((PATH, {"chunk_rows": 7}), (dd.from_pandas(ROWS[::-1], 3, sort=False), {})):
        close(numbers(lw.fit(formula, data, **options)), numbers(whole), 1e-8)


def test_groups_may_differ_far_more_than_their_rows():
    close(lw.fit("y ~ (1 | g)", one_way(between=5e8 + 1)).variances["variance"], [1e8, 1], 1e-5)
    rng = np.random.default_rng(0)
    a, b, e = rng.normal(0, 1e3, (9, 1)), rng.normal(0, 1e3, 7), rng.normal(size=(9, 7))
    model = lw.fit("y ~ (1 | a) + (1 | b)", {"a": np.arange(63) // 7, "b": np.arange(63) % 7, "y": (a + b + e).ravel()})
    residual = np.square(e - e.mean(0) - e.mean(1)[:, None] + e.mean()).sum() / 48
    close(model.variances["variance"], [(a[:, 0] + e.mean(1)).var(ddof=1), (b + e.mean(0)).var(ddof=1), residual], 1e-5)
    assert model.variances["ci_low"].null_count() == 0


def test_a_variance_of_zero_is_a_result_with_the_simpler_formula():
    model = lw.fit("y ~ (1 | g)", one_way(between=0.5), reml=False)
    assert (model.variances["estimate"][0], model.variances["ci_low"][0]) == (0, 0) and model.variances["ci_high"][
        0
    ] > 0
    assert "estimated as zero" in said(model) and "no more than chance" in str(model.explain())
    simpler = model.refit(model.notices[0].ways[0])
    assert simpler.formula == "y ~ 1"
    close(simpler.stats.log_likelihood, model.stats.log_likelihood)


def test_a_variance_of_zero_is_not_taken_as_known_by_the_degrees_of_freedom():
    """The mean of 8 balanced groups has 7, whatever their variance. lmerTest gives 39."""
    table = lw.fit("y ~ (1 | g)", one_way(between=0.5)).coefficients
    close(table["ci_high"] / table["std_error"], [stats.t.ppf(0.975, 7)], 1e-6)


def test_a_known_groups_interval_allows_for_the_estimated_variances():
    """Kackar and Harville's term, in closed form from the two mean squares of 6 and 1, on 7 and 32 df."""
    table = lw.fit("y ~ (1 | g)", one_way(between=6)).predict({"g": [0]})
    added = (1 / 6) ** 2 * (2 / 7 + 2 / 32) * 6 / 5
    close(table["ci_high"] - table["fit"], stats.t.ppf(0.975, 7) * np.sqrt(table["se_fit"] ** 2 + added), 1e-4)


def test_a_correlation_of_one_is_the_maximum():
    rng = np.random.default_rng(3)
    g, x = np.repeat(np.arange(8), 6), rng.normal(size=48)
    frame = pd.DataFrame({"g": g, "x": x, "y": rng.normal(size=8)[g] * (2 - x) + rng.normal(size=48)})
    model, design = lw.fit("y ~ x + (x | g)", frame), np.column_stack([np.ones(48), x])
    assert "correlation of -1" in said(model) and model.variances["ci_low"][2] == -1

    def deviance(at):
        z = design @ [[at[0], 0], [at[1], at[2]]]
        return -likelihood(design, frame.y, z @ z.T * (g[:, None] == g) + at[3] ** 2 * np.eye(48))[0]

    close(model.stats.log_likelihood, -optimize.minimize(deviance, [1, 0, 1, 1]).fun, 1e-8)
    assert model.refit(model.notices[0].ways[0]).formula == "y ~ x + (1 | g)"


def test_a_search_that_does_not_converge_gives_no_number(monkeypatch):
    monkeypatch.setattr(newton, "MOST_STEPS", 1)
    with pytest.raises(lw.DataError, match="did not converge"):
        lw.fit(SLOPE, ROWS)


@pytest.mark.parametrize(
    ("formula", "match", "way"),
    [
        ("y ~ x + (1 | a) + (1 | one)", "only one group", "y ~ x + (1 | a)"),
        ("y ~ x + (1 | row)", "has one row", "y ~ x"),
        ("y ~ x + (x | pair)", "would fit all 260 rows", "y ~ x + (1 | pair)"),
        ("y ~ x + (x + I(2 * x) | a)", "follows from the other columns", "y ~ x + (1 | a)"),
        ("y ~ x + (one | a)", "same in every fitted row", "y ~ x + (1 | a)"),
        ("y ~ factor(a) + (1 | a)", "either fixed or random", "y ~ factor(a)"),
        ("y ~ factor(a) + x + (x | a)", "either fixed or random", "y ~ factor(a) + x + (0 + x | a)"),
        ("y ~ (factor(pair) | a)", "the limit is 30", "y ~ (1 | a)"),
        ("level ~ x + (1 | a)", "no scatter left", "level ~ x"),
        ("I(2 * x) ~ x + (1 | a)", "exact function", "I(2 * x) ~ x"),
    ],
)
def test_what_cannot_be_estimated_stops_with_a_way_on(formula, match, way):
    rows = np.arange(len(ROWS))
    assert taken(formula, ROWS.assign(one=1, row=rows, pair=rows // 2, level=ROWS.a**2), match).formula == way


def test_other_outcomes_are_pointed_to_clusters():
    frame = ROWS.assign(yes=ROWS.y > 15, event=(ROWS.y > 15) * 1)
    want = lw.fit("yes ~ x", frame, family="binomial", cluster="a").coefficients["std_error"]
    close(taken("yes ~ x + (1 | a)", frame, "no random effects", family="binomial").coefficients["std_error"], want)
    linear = lw.fit("event ~ x + (1 | a)", frame)
    close(linear.refit(linear.notices[0].ways[0]).coefficients["std_error"], want)
    assert taken(SLOPE, ROWS, "takes no cluster", cluster="i").stats.n_clusters is None


@pytest.mark.parametrize(("crossed", "excess"), [("", "24%"), (" + (1 | i)", "21%")])
def test_errors_that_kenward_and_roger_would_clearly_raise_are_told(crossed, excess):
    """pbkrtest's vcovAdj raises that of t[C] by the factors 1.2376 and 1.2082, and that of x by 1.02."""
    model = lw.fit(f"y ~ x + t + (x | a){crossed}", ROWS[ROWS.a <= 8])
    assert "p-values of t[B] and t[C] are too hopeful" in said(model) and f"up to {excess} larger" in said(model)
    assert model.refit(model.notices[-1].ways[0]).stats.n_clusters == 8
    assert "Kenward" not in said(lw.fit("y ~ x + t + (1 | a)", ROWS))


def test_few_groups_and_twin_groups_are_told():
    few = lw.fit("y ~ x + (1 | t)", ROWS)
    assert "only 3 groups" in said(few) and few.refit(few.notices[0].ways[0]).formula == "y ~ x + factor(t)"
    twins = lw.fit("y ~ x + (1 | a/t)", ROWS)
    assert "cannot separate" in said(twins) and twins.variances["ci_low"].isna().tolist() == [True, True, False]
    close(numbers(twins), numbers(lw.fit("y ~ x + (1 | a)", ROWS)), 1e-5)


def test_crossed_levels_have_a_limit_and_nested_ones_none():
    rng = np.random.default_rng(0)
    pupil = np.repeat(np.arange(9000), 2)
    frame = pd.DataFrame({"a": pupil, "b": pupil // 2, "c": rng.integers(4500, size=18_000)})
    frame["y"] = rng.normal(size=9000)[frame.a] + 2 * rng.normal(size=4500)[frame.b] + rng.normal(size=18_000)
    close(lw.fit("y ~ (1 | b/a)", frame).stats.icc, 5 / 6, 0.02)
    with pytest.raises(lw.DataError, match="the limit is 4,000"):
        lw.fit("y ~ (1 | a) + (1 | b) + (1 | c)", frame)


def test_compare_keeps_reml_under_the_same_fixed_terms_and_halves_the_tail():
    models = [lw.fit(formula, ROWS) for formula in ("y ~ x", "y ~ x + (1 | b)", "y ~ x + (1 | b) + (1 | i)")]
    table, x = lw.compare(*models).stats, np.column_stack([np.ones(len(ROWS)), ROWS.x])
    plain = likelihood(x, ROWS.y, models[0].stats.sigma ** 2 * np.eye(len(ROWS)))[0]
    close(table["log_likelihood"], [plain, *(model.stats.log_likelihood for model in models[1:])])
    close(table["lr_p"][2], stats.chi2.sf(table["lr"][2], 1) / 2)
    slope = lw.compare(lw.fit("y ~ x + (1 | a)", ROWS), lw.fit(SLOPE, ROWS)).stats.iloc[1]
    close(slope["lr_p"], stats.chi2.sf(slope["lr"], [1, 2]).mean())
    free = lw.compare(lw.fit("y ~ x + (x || a)", ROWS), lw.fit(SLOPE, ROWS)).stats.iloc[1]
    close(free["lr_p"], stats.chi2.sf(free["lr"], 1))


def test_compare_refits_where_the_fixed_terms_differ():
    formulas = ("y ~ x + (1 | a)", "y ~ x + f + (1 | a)", "y ~ x + f + (1 | i)")
    comparison = lw.compare(*(lw.fit(formula, ROWS) for formula in formulas))
    maxima = [lw.fit(formula, ROWS, reml=False).stats.log_likelihood for formula in formulas]
    close(comparison.stats["log_likelihood"], maxima)
    close(comparison.stats["lr_p"][1], stats.chi2.sf(2 * (maxima[1] - maxima[0]), 2))
    assert np.isnan(comparison.stats["lr_p"][2]) and "refitted by maximum likelihood" in said(comparison)
    logged = lw.compare(*(lw.fit(f"{y} ~ x + (1 | a)", ROWS, reml=False) for y in ("y", "log(y)")))
    own = logged.models[1].stats.log_likelihood
    close(logged.stats["log_likelihood"][1], own - np.log(ROWS.y).sum())


def test_validation_leaves_out_whole_groups():
    x, errors = np.column_stack([np.ones(len(ROWS)), ROWS.x]), np.zeros(len(ROWS))
    for held in (ROWS.i.to_numpy() == group for group in range(1, 10)):
        errors[held] = ROWS.y[held] - x[held] @ one_intercept(x[~held], ROWS.y[~held], ROWS.i[~held])[0]
    close(lw.fit("y ~ x + (1 | i)", ROWS).validate().rmse, np.mean(errors**2) ** 0.5, 1e-7)
    crossed = lw.fit(CROSSED, ROWS)
    close(crossed.validate(test=ROWS).rmse, np.mean(crossed.residuals**2) ** 0.5)
    assert "each a predicted as a new one" in str(lw.fit("y ~ x + (1 | a/b)", ROWS).validate(3))


def test_validation_of_a_logged_outcomes_mean_predicts_as_predict_does():
    rows = ROWS.assign(y=np.exp(ROWS.y / ROWS.y.std()))
    is_new = rows.a.isin(rows.a.unique()[:3])
    model = lw.fit("log(y) ~ x + (1 | a)", rows[~is_new])
    errors = rows.y[is_new].to_numpy() - model.predict(rows[is_new], scale="mean").fit.to_numpy()
    close(model.validate(test=rows[is_new], scale="mean").rmse, np.sqrt(np.mean(errors**2)))


def test_the_groups_slopes_have_a_range_only_where_the_line_is_straight():
    assert "have a slope from" in str(lw.fit(SLOPE, ROWS).explain())
    assert "have a slope from" not in str(lw.fit("y ~ x + I(x^2) + (x | a)", ROWS).explain())


def test_the_quantile_plot_has_residuals_of_unit_variance_in_small_groups():
    rng, g = np.random.default_rng(3), np.arange(600) // 2
    model = lw.fit("y ~ 1 + (1 | g)", {"g": g, "y": rng.normal(rng.normal(0, 3, 300)[g])})
    assert shown_rows(result_of(model).fit).measures["standardized"].std() == pytest.approx(1, abs=0.02)


def test_a_saved_model_holds_its_groups_only_if_asked(tmp_path):
    frame, path = ROWS.assign(a="person" + ROWS.a.astype(str)), tmp_path / "model.json"
    model = lw.fit(CROSSED, frame)
    model.save(path)
    loaded = lw.load(path)
    assert "person" not in path.read_text() and len(path.read_text()) < 8000 and str(loaded) == str(model)
    with pytest.raises(lw.LinewiseError, match="a group may be a person"):
        _ = loaded.group_effects
    with pytest.warns(lw.ReadingWarning, match="saved without its groups"):
        pd.testing.assert_frame_equal(loaded.predict(frame[:3]), model.predict(frame[["x"]][:3]))
    model.save(path, group_effects=True)
    pd.testing.assert_frame_equal(lw.load(path).predict(frame), model.predict(frame))


def test_the_figure_has_each_groups_own_line():
    model = lw.fit(SLOPE, ROWS)
    drawn = np.concatenate(model.plot("groups").axes[0].collections[0].get_segments())
    close(np.sort(drawn[:, 1]), np.sort(model.fitted))
    close(
        model.plot("group_effects").axes[1].lines[0].get_xdata(),
        np.sort(model.group_effects.query("term == 'x'").estimate),
    )
    close(np.sort(model.plot().axes[0].lines[0].get_ydata()), np.sort(ROWS.y))


@pytest.mark.parametrize("seed", [2, 6, 9])
def test_no_interval_has_under_one_degree_of_freedom(seed):
    """The groups' lines meet near the largest x, where a small change in the variances moves the errors greatly."""
    rng, g = np.random.default_rng(seed), np.arange(90) // 6
    x = rng.lognormal(0, 1, 15)[g] + rng.normal(size=90) / 9
    y = rng.normal(size=15)[g] * (1 - x / x.max()) + rng.normal(size=90) / 4
    table = lw.fit("y ~ x + (1 + x | g)", {"x": x, "y": y, "g": g}).coefficients
    close(max((table["ci_high"] - table["estimate"]) / table["std_error"]), stats.t.ppf(0.975, 1))
