"""What models with random, absorbed or separate intercepts say, beside the same thing worked out in another way."""

import numpy as np
import pandas as pd
import pytest
from support import close

import linewise as lw
from linewise.api.model import result_of
from linewise.inference.diagnostics.inflation import joint_p_value, main_effects
from linewise.narrative.table_notes import prediction_key
from linewise.plots.fitted import fit_sheet
from linewise.plots.subject import Subject


def table():
    rng, g = np.random.default_rng(0), np.arange(240) // 12
    x, levels, f = rng.normal(size=240), rng.normal(size=(5, 20))[:, g], np.arange(240) % 3
    rows = pd.DataFrame({"g": g, "x": x + 5, "z": x + rng.normal(5, 0.5, 240), "f": np.array(list("abc"))[f]})
    y = x * (1 + 0.3 * levels[0]) + 3 * levels[1] + levels[4] * f + rng.normal(size=240)
    u, v = x + 10 * levels[2] + rng.normal(0, 0.1, 240), x + 10 * levels[3]
    return rows.assign(y=y, u=u, v=v, k=rng.poisson(np.exp(2 + levels[1] + 0.2 * f)))


ROWS = table()


def test_random_columns_are_named_by_their_own_coding():
    levels, contrasts = lw.fit("y ~ f + (0 + f | g)", ROWS), lw.fit("y ~ 0 + f + (f | g)", ROWS)
    assert "SD of f = b intercepts" in str(levels) and "(vs a)" not in str(levels)
    assert "the level of y where f = b varies" in str(levels.explain())
    assert "SD of f = b (vs a) effects" in str(contrasts)


@pytest.mark.parametrize("random", ["x | g", "x || g", "0 + x | g", "0 + f | g"])
def test_an_unadjusted_estimate_has_no_other_random_slope(random):
    alone = lw.fit("y ~ z + (1 | g)", ROWS).coefficients.estimate[1]
    row = next(line for line in lw.fit(f"y ~ x + z + ({random})", ROWS).table().splitlines() if line.startswith("z"))
    close(float(row.split()[1]), alone, 0, 0.006)


def test_the_inflation_of_a_mixed_model_is_that_of_generalised_least_squares():
    model = lw.fit("y ~ u + v + (1 | g)", ROWS)
    between, within = model.variances.variance
    covariance = between * np.equal.outer(*[ROWS.g.to_numpy()] * 2) + within * np.eye(240)
    x = np.column_stack([np.ones(240), ROWS.u, ROWS.v])
    of_slopes = np.linalg.inv(x.T @ np.linalg.solve(covariance, x))[1:, 1:]
    expected = [1 / (1 - of_slopes[0, 1] ** 2 / of_slopes.diagonal().prod())] * 2
    effects = main_effects(result_of(model).fit)
    close(model.vif().gvif, expected, 1e-6)
    close([effect.inflation for effect in effects], expected, 1e-6)
    close(joint_p_value(result_of(model), effects[:1]), model.coefficients.p_value[1], 1e-6)


def test_levels_that_stand_in_for_the_intercept_change_no_measure_of_the_slopes():
    levels, usual = lw.fit("y ~ 0 + f + x + z", ROWS), lw.fit("y ~ f + x + z", ROWS)
    close(levels.vif().drop(columns="term"), usual.vif().drop(columns="term"))
    close(levels.partial_correlations().drop(columns="term"), usual.partial_correlations().drop(columns="term")[2:])
    assert list(lw.fit("k ~ 0 + f + x", ROWS, family="poisson").ratios().term) == ["x"]
    through_zero = lw.fit("y ~ 0 + x + z", ROWS)
    for measure in (through_zero.vif, through_zero.partial_correlations):
        with pytest.raises(lw.LinewiseError, match="with an intercept"):
            measure()
    assert "about zero" in str(through_zero.validate()) and "about zero" not in str(usual.validate())


def test_an_instrumented_model_is_validated_against_its_effects():
    model = lw.fit("y ~ 1 | g | x ~ z", ROWS)
    close(model.validate(test=ROWS).null.rmse, (ROWS.y - ROWS.groupby("g").y.transform("mean")).std(ddof=0))
    assert "if the predictors were set" in prediction_key(result_of(model), None, "model")[0]


def test_a_panel_of_two_periods_is_validated_by_each_rows_partner():
    rows = ROWS.assign(pair=np.arange(240) // 2, t=np.arange(240) % 2, h=np.arange(240) // 2 % 2)
    model = lw.fit("y ~ x | pair", rows)
    close(model.validate(20).rmse, model.validate().rmse, 0.05)
    assert lw.fit("k ~ x | pair", rows, family="poisson").validate().n > 180
    assert "adjusting for t and h" in " ".join(str(lw.fit("y ~ t * h + x | pair + t", rows).explain()).split())


def heights(figure, panel=0):
    return max(figure.axes[panel].lines, key=lambda line: line.get_zorder()).get_ydata()


def test_fitted_counts_under_absorbed_effects_lie_at_the_observed_means():
    figure = lw.fit("k ~ f | g", ROWS, family="poisson").plot()
    close(heights(figure), ROWS.groupby("f").k.mean(), 1e-7)
    close(heights(lw.fit("k ~ 1 | g", ROWS, family="poisson").plot()), ROWS.k.mean(), 1e-7)


def test_the_band_under_absorbed_effects_says_what_it_leaves_out():
    assert (
        "leaves out how the groups' levels differ"
        in fit_sheet(Subject(result_of(lw.fit("y ~ x | g", ROWS, cluster="g")), list)).caption
    )


def test_the_null_figure_of_a_mixed_model_has_the_groups_effects():
    figure = lw.fit("y ~ x + (1 | g)", ROWS).plot("null")
    close(np.sort(heights(figure)), np.sort(lw.fit("y ~ 1 + (1 | g)", ROWS).fitted), 1e-6)
    assert {line.get_linestyle() for ax in figure.axes for line in ax.lines} == {"None"}
    assert lw.fit("y ~ 0 + f + (1 | g)", ROWS).plot("null")


@pytest.mark.parametrize("kind", ["fit", "null"])
def test_a_logged_outcome_with_an_offset_is_named_as_it_is_drawn(kind):
    assert lw.fit("log(x) ~ u + offset(log(z))", ROWS).plot(kind).get_label().startswith("x against")


def test_predictors_are_held_at_the_medians_of_the_observations():
    rows = ROWS.assign(w=np.where((ROWS.z > 6) & (ROWS.f == "c"), 40, 1))
    counted = lw.fit("y ~ x + z + f + offset(u)", rows, weights="w", weight_kind="frequency")
    close(heights(counted.plot()), heights(lw.fit(counted.formula, rows.loc[rows.index.repeat(rows.w)]).plot()))
