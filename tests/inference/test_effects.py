import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from patsy import dmatrix
from scipy import stats
from statsmodels.stats.anova import anova_lm
from statsmodels.stats.multitest import multipletests
from support import close, mixed, patients, r_answers, said

import linewise as lw


@pytest.mark.parametrize("kind", [2, 3])
def test_anova_matches_statsmodels(kind):
    frame = mixed()
    ours = lw.fit("y ~ g * h + x + g:x", frame, weights="w").anova(kind).set_index("term").sum_sq
    theirs = anova_lm(
        smf.wls("y ~ C(g, Sum) * C(h, Sum) + x + C(g, Sum):x", frame, weights=frame.w).fit(), typ=kind
    ).sum_sq
    close(np.sort(ours), np.sort(theirs), 1e-8)


def test_anova_with_aliased_terms_compares_models():
    frame = mixed().query("not (g == 'c' and h == 'h3')")
    table = lw.fit("y ~ g * h", frame).anova(2)
    fits = {rhs: smf.ols(f"y ~ {rhs}", frame).fit().ssr for rhs in ("g", "h", "g + h", "C(g + h)")}
    close(table.sum_sq[:3], [fits["h"] - fits["g + h"], fits["g"] - fits["g + h"], fits["g + h"] - fits["C(g + h)"]])
    assert table.df[:3].tolist() == [2, 8, 15]


def test_the_textbook_table_adds_up(diabetes):
    model = lw.fit("progression ~ bmi", diabetes)
    table = model.anova("model")
    assert table["term"].to_list() == ["Regression", "Residuals", "Total"]
    close(table["sum_sq"], [901427.3, 1719582, 2621009], 1e-6)
    close([table["f"][0], table["p_value"][0], model.stats.lr], [230.653764, 3.466006e-42, 186.29], 3e-5)


def test_tukey_matches_r_and_holm_statsmodels():
    model = lw.fit("progression ~ band", patients())
    for key, values in r_answers()["tukey"].items():
        close(model.pairwise("band")[key], values, 1e-6)
    plain = model.pairwise("band", adjust="none").p_value
    close(model.pairwise("band", adjust="holm").p_value, multipletests(plain, method="holm")[1])


def test_adjusted_means_average_a_grid_of_predictions():
    frame = mixed()
    model, other = lw.fit("y ~ g * h + log(z)", frame), smf.ols("y ~ g * h + np.log(z)", frame).fit()
    grid = (
        pd.MultiIndex.from_product([list("abc"), sorted(set(frame.h))], names=["g", "h"])
        .to_frame(index=False)
        .assign(z=frame.z.mean())
    )
    rows = np.asarray(dmatrix("g * h + np.log(z)", grid)).reshape(3, 9, -1).mean(axis=1)
    close([model.means("g").estimate, model.means("g").std_error], [other.t_test(rows).effect, other.t_test(rows).sd])
    close(model.means("h", by="g").estimate, other.predict(grid))


def test_group_slopes():
    frame = mixed()
    other = smf.ols("y ~ g + g:x", frame).fit()
    slopes = lw.fit("y ~ x * g", frame).slopes("x")
    close([slopes.estimate, slopes.std_error], [other.params.iloc[3:], other.bse.iloc[3:]])
    curve = lw.fit("y ~ x + I(x^2)", frame)
    close(
        curve.slopes("x").estimate, curve.coefficients.estimate[1] + 2 * curve.coefficients.estimate[2] * frame.x.mean()
    )


def test_standardised_and_partial():
    frame = mixed()
    model = lw.fit("y ~ x + z", frame)
    scaled = smf.ols("y ~ x + z", frame[["y", "x", "z"]].apply(stats.zscore)).fit()
    close(
        [model.standardized().estimate, model.standardized().std_error], [scaled.params.iloc[1:], scaled.bse.iloc[1:]]
    )
    y, x = (smf.ols(f"{name} ~ z", frame).fit().resid for name in "yx")
    close(model.partial_correlations().iloc[0, 1:3], [y.corr(x), frame.y.corr(x)])
    logistic = lw.fit("yes ~ x", frame, family="binomial")
    close(logistic.standardized().estimate, logistic.coefficients.estimate[1] * frame.x.std())


def test_constraints_name_any_coefficient():
    model = lw.fit("y ~ poly(x, 2) + g * z + `a b`", mixed().assign(**{"a b": lambda d: d.w}))
    table = model.coefficients.set_index("term")
    for term in table.index:
        close(model.test(f"{term} = 0").p_value, table.p_value[term], 1e-8)
    close(model.test("g[b] = g[c] = 0").f, model.test("G[b], g[c], g[b] - g[c]").f)
    close(model.test("10 = z").estimate, table.estimate["z"])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("xx = 0", "no coefficient xx"),
        ("x * z = 0", "linear"),
        ("1 = 2", "no coefficient"),
        ("x = 0, x = 1", "contradicts"),
        ("x/0", "out of range"),
        ("", "missing"),
        ("twice", "aliased"),
    ],
)
def test_bad_constraints(text, words):
    with pytest.raises(lw.LinewiseError, match=words):
        lw.fit("y ~ x + z + twice", mixed().assign(twice=lambda d: 2 * d.z)).test(text)


@pytest.mark.parametrize("seed", range(5))
def test_a_term_beside_aliased_ones_can_be_tested(seed):
    model = lw.fit("y ~ x + z + w + total", mixed(seed=seed).assign(total=lambda d: d.z + d.w))
    close([model.test("x").p_value, model.anova(3).p_value[1]], model.coefficients.p_value[1], 1e-8)
    close(model.test("z + total").estimate, model.coefficients.estimate[2])


def test_comparison_refits_on_shared_rows():
    frame = mixed()
    frame.loc[:40, "w"] = np.nan
    compared = lw.compare(lw.fit("y ~ x + z", frame), lw.fit("y ~ x + z + w", frame))
    small, large = (smf.ols(formula, frame.dropna()).fit() for formula in ("y ~ x + z", "y ~ x + z + w"))
    row = compared.stats.iloc[1]
    close(
        [row.f, row.f_p, row.lr, row.lr_p], [*large.compare_f_test(small)[:2], *large.compare_lr_test(small)[:2]], 1e-8
    )
    close(compared.stats.aic, [small.aic + 2, large.aic + 2])
    close(row.loo_rmse, compared.models[1].validate().rmse)
    assert "259 rows that they share" in str(compared)


def test_nesting_is_judged_by_columns():
    frame = mixed()

    def f(first, second, **options):
        return lw.compare(lw.fit(f"y ~ {first}", frame, **options), lw.fit(f"y ~ {second}", frame, **options)).stats.f[
            1
        ]

    close(f("poly(x, 2)", "x"), lw.fit("y ~ x + I(x^2)", frame).test("I(x^2)").f)
    close(f("I(x + z)", "x + z", se="hc3"), lw.fit("y ~ x + z", frame, se="hc3").test("x = z").f)
    assert np.isnan(f("w", "x + z"))


def test_a_logged_outcome_is_compared_on_one_scale():
    frame = mixed()
    logged = lw.fit("log10(y) ~ x", frame)
    table = lw.compare(lw.fit("y ~ x", frame), logged).stats
    density = stats.lognorm(logged.stats.rmse * np.log(10), scale=10**logged.fitted)
    close(table.log_likelihood[1], density.logpdf(frame.y).sum())
    for other in (lw.fit("z ~ x", frame), lw.fit("y ~ x", mixed(seed=1)), lw.fit("y ~ x", frame, weights="w")):
        with pytest.raises(lw.LinewiseError):
            lw.compare(logged, other)


def test_columns_of_one_name_but_other_values_are_not_nested():
    frame = mixed()
    assert np.isnan(lw.compare(lw.fit("y ~ z", frame), lw.fit("y ~ z + x", frame.assign(z=np.log(frame.z)))).stats.f[1])
    with pytest.raises(lw.LinewiseError, match="same rows"):
        lw.compare(lw.fit("y ~ z", frame, weights="w"), lw.fit("y ~ z + x", frame.assign(w=frame.w**3), weights="w"))


def test_a_clustered_anova_gives_the_df_that_its_p_values_use():
    table = lw.fit("y ~ x + g", mixed(), cluster="firm").anova()[:2]
    close(table.p_value, stats.f.sf(table.f, table.df, table.df_denominator))


@pytest.mark.parametrize("formula", ["y ~ 0 + h + {}", "y ~ z:h + z:{}"])
def test_type_three_does_not_depend_on_the_baseline(formula):
    close(*(lw.fit(formula.format(f"factor(g, ref='{level}')"), mixed()).anova(3).sum_sq for level in "ab"))


@pytest.mark.parametrize("formula", ["y ~ g / room + x", "y ~ g + room + x"])
def test_a_mean_is_over_its_own_nested_levels(formula):
    frame = mixed().assign(room=lambda d: d.g + (d.index % (2 + (d.g == "b"))).astype(str))
    rooms = lw.fit("y ~ room + x", frame).means("room")
    model = lw.fit(formula, frame)
    close(model.means("g").estimate, rooms.groupby(rooms.room.str[0]).estimate.mean())
    close(model.means("room").estimate, rooms.estimate)


def test_a_table_names_its_scale_where_that_is_not_the_outcomes():
    frame = mixed()
    logged, odds = lw.fit("log(y) ~ g * x", frame), lw.fit("yes ~ g", frame, family="binomial")
    assert {*logged.means("g").scale, *logged.pairwise("g").scale, *logged.slopes("x").scale} == {"log(y)"}
    assert set(odds.pairwise("g").scale) == {"log odds"} and set(odds.means("g").scale) == {"probability"}


def test_a_comparison_says_which_errors_and_rows_it_used():
    frame = mixed().assign(z=lambda d: d.z.where(d.index > 2))
    compared = lw.compare(lw.fit("y ~ x", frame, cluster="firm"), lw.fit("y ~ x + z", frame))
    assert "classical errors of the larger" in said(compared) and "F tests use" not in said(compared)
    smaller = compared.models[0]
    assert "leaves out 3 more rows" in said(smaller) and "as asked" not in said(smaller)


def test_a_logged_predictor_in_an_interaction_is_explained_quietly():
    with warnings.catch_warnings(action="error"):
        assert "doubling of z" in str(lw.fit("y ~ log(z) * g", mixed().assign(z=lambda d: d.z**3)).explain())
