"""Pooling against R's mice, and the sampler against likelihoods and simulated truths."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import special, stats
from support import DATA, close, said

import linewise as lw
from linewise.core.spec import make_spec
from linewise.core.tables import Flavour
from linewise.data.chunk import Labels
from linewise.data.completed import CompletedSource, Completions, Filling
from linewise.data.opening import open_source
from linewise.design.binding import bind
from linewise.estimators.imputation import completing, starting
from linewise.estimators.imputation.steps import Step
from linewise.estimators.pipeline import fit_prepared
from linewise.inference.result import infer
from linewise.passes.preparing import prepare

TABLES = pd.read_csv(DATA / "imputation" / "tables.csv")
GAPPY, *COMPLETED = (
    part.iloc[:, 2:].reset_index(drop=True)
    for _, part in TABLES[[".imp", ".id", "y", "yes", "x", "z", "g"]].groupby(".imp")
)


def with_tables_of_mice(formula, **options):
    """Our pooling of the tables that R completed."""
    spec, fillings = make_spec(formula, {"impute": len(COMPLETED), **options}), {}
    for name in ("y", "x", "g"):
        gaps = np.flatnonzero(GAPPY[name].isna())
        values = [table[name].to_numpy()[gaps] for table in COMPLETED]
        if name == "g":
            values = [Labels(np.searchsorted(list("abc"), own.astype(str)), list("abc")) for own in values]
        fillings |= {name: Filling(gaps + 1, values)} if name in formula.split() else {}
    source = CompletedSource(open_source(GAPPY, spec.read), Completions(fillings))
    return lw.Model(infer(fit_prepared(*prepare(bind(spec, source)))), Flavour())


def rubin(estimates, variances):
    """The pooled estimates and standard errors of one row of each per table."""
    between = np.var(estimates, axis=0, ddof=1)
    return np.mean(estimates, axis=0), np.sqrt(np.mean(variances, axis=0) + (1 + 1 / len(estimates)) * between)


def gappy(rows=3000, seed=0):
    """The chance that x is missing rises with the outcome, which a caller adds."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=rows)
    return rng, pd.DataFrame({"x": 0.5 * z + rng.normal(size=rows), "z": z, "e": rng.normal(size=rows)})


def masked(frame, rng, by="y", name="x"):
    score = (frame[by] - frame[by].mean()) / frame[by].std()
    return frame.assign(**{name: frame[name].mask(rng.random(len(frame)) < special.expit(1.5 * score - 1))})


def distances(formula, frame, holes, **options):
    """How many standard errors the imputed and the complete rows' slopes lie from those of the table with no gaps."""
    whole = (
        lw.fit(formula, frame, **options).coefficients.set_index("term").estimate.drop("(Intercept)", errors="ignore")
    )
    table = lw.fit(formula, holes, impute=3, **options).imputation.table.set_index("term").loc[whole.index]
    return [
        float(((table[name] - whole) / table.complete_std_error).abs().max())
        for name in ("estimate", "complete_estimate")
    ]


@pytest.mark.parametrize(("case", "outcome", "family"), [("linear", "y", None), ("logistic", "yes", "binomial")])
def test_pooling_equals_mice(case, outcome, family):
    answers = pd.read_csv(DATA / "imputation" / "answers.csv").query("case == @case")
    r = {what: part.value.to_numpy() for what, part in answers.groupby("what")}
    model = with_tables_of_mice(f"{outcome} ~ x + z + g", family=family)
    table = model.imputation.table
    for ours, theirs in (("estimate",) * 2, ("std_error",) * 2, ("df",) * 2, ("missing_information", "fmi")):
        close(table[ours], r[theirs], 1e-6)
    close(table["ci_high"], r["estimate"] + stats.t.ppf(0.975, r["df"]) * r["std_error"], 1e-6)
    joint = model.test("`g[b]` = 0, `g[c]` = 0")
    close([joint.f, model.anova(2)["f"][2], model.anova(3)["f"][3]], [r["d1"][0]] * 3, 1e-6)
    # R's answer is for a large sample. Barnard and Rubin's allowance follows from the increase in variance.
    increase = 0.75 / (np.sqrt((r["d1_df"][0] - 4) / 4) - 1)
    close(1 / joint.df_residual, 1 / r["d1_df"][0] + (1 + increase) * 58 / (55 * 56), 1e-6)
    if case == "linear":
        close(model.stats.r_squared, r["r_squared"])
    alone = lw.fit(model.formula, GAPPY, family=family).coefficients
    close([table["complete_estimate"], table["complete_ci_low"]], [alone.estimate, alone.ci_low], 1e-7)
    assert (model.stats.n, model.stats.aic, model.stats.ss_total, model.stats.deviance) == (60, None, None, None)


@pytest.mark.parametrize("options", [{}, {"se": "hc3"}, {"cluster": "yes:z", "se": "cr1"}, {"cluster": "z"}])
def test_means_and_predictions_are_pooled_too(options, tmp_path):
    model, new = with_tables_of_mice("y ~ x * g", **options), {"x": [999.0, 1002.0], "g": ["a", "c"]}
    fits = [lw.fit("y ~ x * g", table, **options) for table in COMPLETED]
    predicted = [fit.predict(new) for fit in fits]
    pooled = model.predict(new)
    close([pooled["fit"], pooled["se_fit"]], rubin([p.fit for p in predicted], [p.se_fit**2 for p in predicted]), 1e-7)
    means = [fit.means("g", at={"x": np.mean([table.x for table in COMPLETED])}) for fit in fits]
    ours = model.means("g")
    close(
        [ours["estimate"], ours["std_error"]], rubin([m.estimate for m in means], [m.std_error**2 for m in means]), 1e-7
    )
    model.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    assert str(loaded) == str(model)
    assert loaded.predict(new).equals(pooled)


def test_absorbed_effects_and_unadjusted_estimates_are_pooled():
    rng, frame = gappy(120)
    frame = masked(frame.assign(g=np.arange(120) % 12, y=frame.x + frame.z + np.arange(120) % 12 + frame.e), rng)
    model = lw.fit("y ~ x + z | g", frame, impute=3)
    tables = [model.imputation.completed(number) for number in (1, 2, 3)]
    fits = [smf.ols("y ~ 0 + C(g) + x + z", table).fit() for table in tables]
    estimates, errors = rubin([fit.params for fit in fits], [fit.bse**2 for fit in fits])
    close([model.coefficients.estimate, model.coefficients.std_error], [estimates[-2:], errors[-2:]], 1e-7)
    close(model.group_effects.estimate, estimates[:-2], 1e-7)
    close(model.predict({"x": 1, "z": 2, "g": 3}).fit, estimates[3] + estimates[-2:] @ [1, 2], 1e-7)
    model = lw.fit("y ~ x + z", frame, impute=3)
    alone = np.mean([smf.ols("y ~ x", model.imputation.completed(number)).fit().params.x for number in (1, 2, 3)])
    assert f"{alone:.4f}" in model.table(unadjusted=True, digits=4)


def test_many_imputations_approach_maximum_likelihood():
    """With gaps in x alone, the likelihood factors into that of y and that of x given y (Anderson 1957)."""
    rng, frame = gappy(1500)
    holes = masked(frame.assign(y=frame.x + frame.e), rng)[["x", "y"]]
    back, spread = smf.ols("x ~ y", holes).fit(), holes.y.var(ddof=0)
    slope = back.params.y * spread / (back.ssr / back.nobs + back.params.y**2 * spread)
    found = lw.fit("y ~ x", holes, impute=40).imputation.table.iloc[1]
    assert abs(found.estimate - slope) < 3 * found.monte_carlo_error < abs(found.complete_estimate - slope) / 3


@pytest.mark.parametrize(
    ("formula", "outcome", "column"),
    [
        ("y ~ x + I(x^2) + z", "x + x**2 + z + e", "x"),
        ("y ~ x * z", "x + z + x * z + e", "x"),
        ("y ~ log(x) + z", "x + z + e", "exp(x)"),
        ("y ~ x * z", "(x > 0) * (2 + z) + e", "x > 0"),
        ("y ~ x + z", "(z > 0) * exp(x / 2) + z + e", "(z > 0) * exp(x / 2)"),
    ],
)
def test_the_terms_hold_in_the_imputed_rows(formula, outcome, column):
    rng, frame = gappy()
    frame = frame.assign(y=frame.eval(outcome), x=frame.eval(column) * 1.0).drop(columns="e")
    imputed, complete = distances(formula, frame, masked(frame, rng))
    assert imputed < 2 < complete


def test_a_yes_no_outcome_and_counts_inform_their_predictors():
    rng, frame = gappy()
    frame = frame.assign(yes=rng.binomial(1, special.expit(2 * frame.x)), y=rng.poisson(np.exp(frame.x / 2 + 1)))
    for outcome, family in (("yes", "binomial"), ("y", "poisson")):
        own = frame[[outcome, "x", "z"]]
        assert distances(f"{outcome} ~ x + z", own, masked(own, rng, outcome), family=family)[0] < 2


def test_gaps_in_a_count_are_drawn_as_counts_with_their_overdispersion():
    rng, frame = gappy(1500)
    frame = frame.assign(y=rng.poisson(np.exp(frame.x / 2 + 1) * rng.gamma(2, 1 / 2, 1500)))[["y", "x"]]
    model = lw.fit("y ~ x", masked(frame, rng, "x", "y"), family="negative_binomial", impute=3, seed=1)
    drawn = model.imputation.completed().y
    assert (drawn % 1 == 0).all() and drawn.min() == 0
    close([model.coefficients.estimate[1], model.stats.theta], [0.5, 2], 0.2)


def test_under_robust_errors_imputed_outcomes_follow_the_spread():
    rng, frame = gappy(1500)
    frame = frame.assign(y=frame.x + frame.e * np.exp(frame.x / 2))[["y", "x"]]
    is_gap = rng.random(1500) < 0.4
    model = lw.fit("y ~ x", frame.assign(y=frame.y.mask(is_gap)), se="hc3", impute=2, seed=1)
    errors = (model.imputation.completed().y - frame.x) / np.exp(frame.x / 2)
    close([errors[is_gap & (frame.x < -0.5)].std(), errors[is_gap & (frame.x > 0.5)].std()], [1, 1], 0.25)


def test_imputation_under_a_surveys_weights_finds_the_populations_slope():
    rng, frame = gappy(5000)
    frame = frame.assign(y=frame.x + frame.e, w=np.where(frame.x * frame.e > 0, 1.0, 4.0))
    frame = frame[rng.random(5000) < 1 / frame.w][["y", "x", "w"]]
    holes = frame.assign(x=frame.x.mask(rng.random(len(frame)) < 0.3))
    weighted = lw.fit("y ~ x", holes, weights="w", weight_kind="sampling", impute=3, seed=1)
    assert abs(weighted.coefficients.estimate[1] - 1) < 0.08 < lw.fit("y ~ x", holes).coefficients.estimate[1] - 1


def test_an_unused_column_helps_and_others_do_not():
    rng, frame = gappy()
    frame = frame.assign(y=frame.x + frame.e, helps=frame.x + 2 * frame.e + rng.normal(size=len(frame)) / 2)
    frame = frame.assign(noise=rng.normal(size=len(frame)), name=frame.index.map("no. {}".format))[
        ["y", "x", "helps", "noise", "name"]
    ]
    holes = masked(frame, rng, "helps", "y")
    assert lw.fit("y ~ x", holes, impute=2).imputation.auxiliaries == ["helps"]
    imputed, complete = distances("y ~ x", frame, holes)
    assert imputed < 1.5 < 3 < complete


def test_groups_keep_their_own_levels_and_their_own_columns():
    rng, frame = gappy(1500)
    group = np.arange(1500) // 5
    level, size = rng.normal(size=(2, 300))[:, group]
    frame = frame.assign(g=group, x=frame.x + 2 * level, size=size, y=frame.x - 4 * level + size + frame.e)
    frame = frame.drop(columns=["e", "z"])
    assert distances("y ~ x | g", frame, masked(frame, rng))[0] < 2
    holes = frame.assign(size=frame["size"].mask((group % 4 == 0) | (frame.index % 7 == 0)))
    table = lw.fit("y ~ x + size", holes, cluster="g", impute=2).imputation.completed(2)
    assert (table.groupby("g")["size"].nunique() == 1).all()
    close(table["size"][group % 4 != 0], size[group % 4 != 0], 0)


def test_imputed_values_are_possible_and_observed_ones_stay():
    rng, frame = gappy(400)
    columns = {
        "age": np.floor(18 + 60 * special.ndtr(frame.z)),
        "dose": rng.choice([0, 10, 50, 250], 400) * 1.0,
        "spent": np.maximum(frame.x, 0),
        "share": special.expit(3 * frame.e),
        "arm": rng.choice(["left", "right", "both"], 400),
        "cost": np.exp(frame.x + frame.z + rng.normal(size=400)),
    }
    holes = pd.DataFrame(columns).mask(rng.random((400, 6)) < 0.15)
    model = lw.fit("cost ~ age + dose + spent + logit(share) + arm", holes, impute=2, seed=5)
    table = model.imputation.completed(2).drop(columns="row")[holes.columns]
    assert table.notna().all().all()
    assert table.where(holes.notna()).astype(object).equals(holes.astype(object))
    assert (table.age % 1 == 0).all() and table.age.between(16, 80).all()
    assert set(table.dose) == {0, 10, 50, 250} and set(table.arm) == {"left", "right", "both"}
    assert table.share.between(0, 1, "neither").all() and (table.cost > 0).all() and (table.spent >= 0).all()
    assert 0.3 < (table.spent[holes.spent.isna()] == 0).mean() < 0.7
    assert table.equals(model.refit(seed=5).imputation.completed(2)[holes.columns])
    assert not table.equals(model.refit(seed=6).imputation.completed(2)[holes.columns])


def test_only_selected_rows_are_imputed_and_roles_are_not():
    frame = GAPPY.assign(w=np.where(GAPPY.index == 4, np.nan, 1 + GAPPY.index % 3))
    model = lw.fit("y ~ x", frame, impute=2, weights="w", where="z > -1", exclude=[2])
    kept = frame[(frame.z > -1) & frame.w.notna() & (frame.index != 1)]
    assert model.imputation.completed().row.tolist() == (kept.index + 1).tolist()
    assert model.imputation.missing == {"y": kept.y.isna().sum(), "x": kept.x.isna().sum()}
    assert model.residuals.index.tolist() == kept.dropna(subset=["x", "y"]).index.tolist()
    assert "Nothing was imputed" in said(lw.fit("yes ~ z", GAPPY, impute=2))


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x", {"method": "huber"}, "Huber regression cannot use impute"),
        ("y ~ x", {"method": "quantile"}, "cannot use impute"),
        ("y ~ x + z", {"method": "ridge"}, "cannot use impute"),
        ("yes ~ x", {"family": "binomial", "method": "firth"}, "cannot use impute"),
        ("y ~ 1 | x ~ z", {}, "cannot use impute"),
        ("y ~ lag(x)", {"order": True}, "neighbours in time"),
        ("y ~ x", {"order": True, "se": "hac"}, "neighbours in time"),
        ("y ~ x", {"weights": "yes", "weight_kind": "frequency"}, "counts several observations"),
    ],
)
def test_what_cannot_be_pooled_is_refused_with_a_way_on(formula, options, words):
    with pytest.raises(lw.OptionError, match=words) as error:
        lw.fit(formula, GAPPY, impute=2, **options)
    assert lw.fit(formula, GAPPY, **{"impute": 2, **options, **error.value.ways[0].options}).stats.n_dropped


def test_the_limits_are_refused(monkeypatch):
    with pytest.raises(lw.DataError, match="up to 200,000 rows"):
        lw.fit("y ~ x", {name: np.arange(completing.MOST_ROWS + 1.0) for name in "xy"}, impute=2)
    with pytest.raises(lw.DataError, match="only 3 values"):
        lw.fit("y ~ x", GAPPY.assign(x=GAPPY.z.where(GAPPY.index < 3)), impute=2)
    monkeypatch.setattr(starting, "MOST_WORK", 60 * 4 * 5 - 1)
    with pytest.raises(lw.DataError, match="60 × 4 × 5"):
        lw.fit("y ~ x + g", GAPPY, impute=2)


def test_too_few_imputations_are_named_with_a_number_that_is_enough():
    rng, frame = gappy(100)
    holes = frame.assign(y=frame.x + frame.e, x=frame.x.mask(rng.random(100) < 0.6))[["x", "y"]]
    few = lw.fit("y ~ x", holes, impute=3)
    assert "3 imputations are too few" in said(few)
    assert "too few" not in said(few.refit(few.check()["missing_values"].remedy))


def test_the_check_asks_for_imputation_where_lost_rows_matter():
    rng, frame = gappy(600)
    frame = frame.assign(y=frame.x + frame.z + frame.e).drop(columns="e")
    model = lw.fit("y ~ x + z", masked(frame, rng))
    finding = model.check()["missing_values"]
    assert (finding.verdict, finding.columns, finding.remedy.options) == ("problem", ("x",), {"impute": 20})
    assert "differ from the rows that were kept in y" in finding.message
    imputed = model.refit(finding.remedy).check()
    assert not imputed.problems and imputed["missing_values"].verdict == "ok"
    at_random = lw.fit("y ~ x + z", frame.assign(x=frame.x.mask(frame.index % 6 == 0))).check()["missing_values"]
    assert (at_random.verdict, at_random.remedy.options) == ("minor", {"impute": 20})
    assert "missing_values" not in lw.fit("y ~ x + z", frame.assign(x=frame.x.mask(frame.index < 9))).check()
    adults = lw.fit("y ~ x + z", frame.assign(x=frame.x.mask(frame.z < -0.3)))
    (asked,) = adults.refit(impute=2).check().questions
    assert "a value of z that no complete row has" in asked.message and asked.answers[0].options == {"impute": None}
    children = adults.check()["missing_values"]
    assert children.verdict == "minor" and "a value of z that no fitted row has" in children.message
    only_outcome = lw.fit("y ~ x + z", masked(frame, rng, "x", "y")).check()["missing_values"]
    assert (only_outcome.verdict, only_outcome.remedy) == ("minor", None)


@pytest.mark.parametrize("chunk_rows", [None, 7])
def test_explore_counts_each_pattern_of_gaps(chunk_rows):
    found = lw.explore(GAPPY, chunk_rows=chunk_rows)
    expected = GAPPY.isna().apply(lambda row: ", ".join(row.index[row]), axis=1).value_counts()
    assert dict(zip(found.gaps.missing, found.gaps["count"], strict=True)) == expected.to_dict()
    assert f"{expected['']} of 60 rows" in str(found)
    if chunk_rows:
        assert [int(label.get_text()) for label in found.plot("gaps").axes[0].get_yticklabels()] == expected.tolist()


def test_a_mixed_model_pools_its_coefficients_variances_and_effects(tmp_path):
    rng, frame = gappy(160)
    group = np.arange(160) % 16
    level, slope = rng.normal(size=(2, 16))[:, group]
    holes = masked(frame.assign(g=group, y=2 * level + (1 + slope) * frame.x + frame.e), rng)[["y", "x", "g"]]
    model, new = lw.fit("y ~ x + (1 + x | g)", holes, impute=3), {"x": [2.0, 2.0], "g": [3, 99]}
    fits = [lw.fit(model.formula, model.imputation.completed(number)) for number in (1, 2, 3)]
    for table, rtol in ((lambda fit: fit.coefficients, 1e-7), (lambda fit: fit.group_effects, 0.2)):
        estimates, errors = rubin([table(fit).estimate for fit in fits], [table(fit).std_error ** 2 for fit in fits])
        close(table(model).estimate, estimates, 1e-7)
        close(table(model).std_error, errors, rtol)
    close(model.variances.variance, np.mean([fit.variances.variance for fit in fits], axis=0), 1e-7)
    assert model.variances.ci_low.isna().all()
    assert (model.imputation.table.df < 16).all()
    predicted, pooled = [fit.predict(new) for fit in fits], model.predict(new)
    estimates, errors = rubin([own["fit"] for own in predicted], [own["se_fit"] ** 2 for own in predicted])
    close(pooled["fit"], estimates, 1e-7)
    close(pooled["se_fit"], errors, 0.15)
    model.save(tmp_path / "model.json")
    assert str(lw.load(tmp_path / "model.json")) == str(model)


def test_a_level_with_only_events_has_no_missing_information_and_a_way_on():
    _, frame = gappy(80)
    table = {"y": (frame.e > 0) | (frame.index < 2), "x": frame.x.mask(frame.index > 65), "rare": frame.index < 2}
    model = lw.fit("y ~ x + rare", pd.DataFrame(table), family="binomial", impute=2)
    assert model.imputation.table["missing_information"].isna().tolist() == [False, False, True]
    (firth,) = (way for notice in model.notices for way in notice.ways if "method" in way.options)
    assert model.refit(firth).stats.n == 66


def test_the_sensitivity_table_says_that_it_is_of_the_complete_rows():
    model = lw.fit("pressure ~ bmi", lw.example("trial"), impute=5)
    assert "for the 179 complete rows alone" in " ".join(str(model.check().sensitivity).split())


def test_advice_can_be_taken_where_impute_found_nothing_to_fill_in():
    rng = np.random.default_rng(3)
    table = {"y": np.arange(60) < 5, **{name: rng.normal(size=60) for name in "abc"}}
    model = lw.fit("y ~ a + b + c", table, family="binomial", impute=5)
    (firth,) = (way for finding in model.check() for way in finding.ways if "method" in way.options)
    assert model.refit(firth).stats.n == 60


@pytest.mark.parametrize(
    ("stored", "gaps", "term"),
    [("x * x / 100", ["s"], "I(x^2)"), ("x * x", ["x", "s"], "I(x^2)"), ("x * z", ["x"], "x:z")],
)
def test_gaps_in_a_stored_product_are_refused_with_the_formula_that_computes_it(stored, gaps, term):
    rng, frame = gappy(300)
    frame = frame.assign(x=frame.x + 5).eval(f"s = {stored}")
    frame = frame.assign(y=frame.x + frame.s / frame.s.std() + frame.e / 3).drop(columns="e")
    holes = frame.assign(**{name: frame[name].mask(frame.index % 3 == 0) for name in gaps})
    with pytest.raises(lw.DataError, match="s is in proportion to") as error:
        lw.fit("y ~ x + z + s", holes, impute=5)
    formula = error.value.ways[0].options["formula"]
    assert formula == f"y ~ x + z + {term}"
    found, whole = lw.fit(formula, holes, impute=5).coefficients, smf.ols("y ~ x + z + s", frame).fit()
    assert abs(found.estimate[1] - whole.params.x) < 2 * whole.bse.x
    assert lw.fit("y ~ x + z + s", masked(frame, rng, "z", "y"), impute=2).stats.n == 300


def test_an_indicator_of_one_row_is_no_auxiliary():
    _, frame = gappy(150)
    frame = frame.assign(y=frame.x + frame.e + 9 * (frame.index == 1), rare=frame.index == 1)[["y", "x", "rare"]]
    holes = frame.assign(y=frame.y.mask(frame.index % 4 == 0))
    assert lw.fit("y ~ x", holes, impute=2).imputation.auxiliaries == []


def test_an_auxiliary_is_not_followed_far_beyond_the_rows_that_show_its_relation():
    rng, frame = gappy(150)
    frame = frame.assign(y=frame.x + frame.e, a=frame.e + rng.normal(size=150) / 2)[["y", "x", "a"]]
    holes = frame.assign(y=frame.y.mask(frame.index % 5 == 0), a=frame.a.mask(frame.index == 0, 40))
    found = lw.fit("y ~ x", holes, impute=5).imputation
    assert found.auxiliaries == ["a"] and found.completed(5).y[0] < 2 * frame.y.max()


def test_a_change_score_does_not_freeze_two_columns_that_are_missing_together():
    _, frame = gappy(150)
    frame = frame.assign(y=0.6 * frame.x + frame.e).eval("change = y - x")[["y", "x", "change"]]
    holes = frame.assign(**{name: frame[name].mask(frame.index % 3 == 0) for name in "xy"})
    found, alone = lw.fit("y ~ x", holes, impute=20).imputation, smf.ols("y ~ x", holes).fit()
    assert found.auxiliaries == [] and found.table.missing_information[1] > 0.15
    close(found.table.std_error[1], alone.bse.x, 0.15)
    # Where only one is missing, the score gives it back.
    close(
        lw.fit("y ~ x", holes.assign(y=frame.y), impute=2).imputation.completed(2).x - frame.x + 1, np.ones(150), 0.01
    )


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x | g"])
def test_imputed_rows_keep_the_slopes_of_their_clusters(formula):
    rng, frame = gappy(600)
    group = np.arange(600) // 20
    frame = frame.assign(g=group, y=(1 + rng.normal(size=30)[group]) * frame.x + frame.e / 2)[["y", "x", "g"]]
    holes = frame.assign(y=frame.y.mask(rng.random(600) < 0.4))
    whole = smf.ols(formula.replace("| g", "+ C(g)"), frame).fit(cov_type="cluster", cov_kwds={"groups": group})
    close(lw.fit(formula, holes, cluster="g", impute=10).coefficients.std_error.iloc[-1], whole.bse.x, 0.1)


def test_an_outlying_outcome_does_not_drag_its_imputed_predictor_to_an_extreme():
    _, frame = gappy(80)
    frame = pd.DataFrame({"x": np.exp(frame.z / 2), "y": frame.e + np.exp(frame.z / 2) + 60 * (frame.index == 0)})
    holes, whole = frame.assign(x=frame.x.mask(frame.index % 4 == 0)), smf.ols("y ~ x", frame).fit()
    for seed in range(3):
        found = lw.fit("y ~ x", holes, impute=10, seed=seed).coefficients
        assert found.ci_low[1] < whole.params.x < found.ci_high[1]


def test_chains_that_settle_apart_widen_the_error(monkeypatch):
    """With no sweep that moves a value, only the chains' own starts can differ."""
    monkeypatch.setattr(Step, "draw", lambda step, *_: step.table.columns[step.name][step.rows])
    _, frame = gappy(100)
    holes = frame.assign(y=frame.x + frame.e, x=frame.x.mask(frame.index % 3 == 0))[["y", "x"]]
    assert lw.fit("y ~ x", holes, impute=20).imputation.table.missing_information[1] > 0.05


def test_a_close_relation_between_predictors_holds_in_the_imputed_rows():
    rng, frame = gappy(400)
    frame = frame.assign(x=frame.index * 1.0, z=frame.index // 12 * 1.0, y=frame.index % 12 / 3 + frame.e)
    holes = frame[["y", "x", "z"]].mask((rng.random((400, 3)) < 0.25) & [False, True, True])
    assert distances("y ~ x + z", frame, holes)[0] < 2


def test_missing_outcomes_at_far_predictors_add_no_information():
    _, frame = gappy(100)
    frame = frame.assign(x=frame.x + 14 * (frame.index < 10))
    holes = pd.DataFrame({"x": frame.x, "y": (frame.x + frame.e).mask(frame.index < 10)})
    model = lw.fit("y ~ x", holes, impute=40)
    slopes = np.reshape([np.polyfit(frame.x, model.imputation.completed(at).y, 1)[0] for at in range(1, 41)], (8, 5))
    # Neighbouring tables of one chain are as far apart as independent draws from the complete rows' posterior.
    assert np.diff(slopes).std() / 2**0.5 > 0.65 * smf.ols("y ~ x", holes).fit().bse.x


def test_one_row_that_breaks_an_exact_auxiliary_does_not_capture_the_fit():
    _, frame = gappy(400)
    frame = frame.assign(x=np.exp(frame.x / 2)).eval("y = x + z + e").eval("a = y - z")[["y", "x", "z", "a"]]
    frame.loc[0, "a"] += 2
    holes = frame.assign(x=frame.x.mask(frame.index % 4 == 0), y=frame.y.mask(frame.index % 4 == 1))
    assert distances("y ~ x + z", frame, holes)[0] < 1.5


def test_a_close_fit_does_not_hold_a_predictor_and_its_outcome_at_their_first_guesses():
    _, frame = gappy(200)
    frame = frame.assign(x=frame.z + frame.x / 10).eval("y = x + e / 100")[["y", "x", "z"]]
    holes = frame.assign(**{name: frame[name].mask(frame.index % 4 == 0) for name in "xy"})
    drawn = lw.fit("y ~ x + z", holes, impute=2).imputation.completed()
    close(smf.ols("x ~ z", drawn).fit().scale, smf.ols("x ~ z", frame).fit().scale, 0.3)


@pytest.mark.parametrize(
    ("formula", "lost", "by"), [("y ~ x", "y", "x"), ("y ~ x", "x", "y"), ("log(y) ~ x", "y", "x")]
)
def test_values_pass_an_end_at_which_only_the_observed_ones_stop(formula, lost, by):
    _, frame = gappy(300)
    line = 1 + frame.index / 300 + frame.e / 30
    frame = pd.DataFrame({"x": frame.index / 300, "y": np.exp(line) if "log" in formula else line})
    holes = frame.assign(**{lost: frame[lost].mask(frame[by] > frame[by].quantile(0.7))})
    assert distances(formula, frame, holes)[0] < 3


@pytest.mark.parametrize(("far", "family"), [(300, "gaussian"), (22, "poisson")])
def test_a_missing_outcome_at_a_remote_predictor_is_left_out(far, family):
    rng, frame = gappy(200)
    frame = pd.DataFrame({"x": frame.x.mask(frame.index == 0, far), "y": rng.poisson(np.exp(2 + frame.x / 3))})
    holes = frame.assign(y=frame.y.mask(frame.index % 5 == 0))
    model = lw.fit("y ~ x", holes, family=family, impute=10)
    slope = model.imputation.table.iloc[1]
    assert model.stats.n == 199 and "y is not imputed in 1 row" in said(model)
    assert abs(slope.estimate - slope.complete_estimate) < slope.complete_std_error / 2
    close(slope.std_error, slope.complete_std_error, 0.25)
    assert lw.fit("y ~ x", frame.assign(y=frame.y.mask(frame.index == 0)), family=family, impute=2).stats.n == 199


def test_a_level_with_no_outcome_gets_no_estimate():
    _, frame = gappy(120)
    frame = pd.DataFrame({"g": list("abc") * 40, "y": frame.e.mask((frame.index % 3 == 2) | (frame.index < 9))})
    assert list(lw.fit("y ~ g", frame, impute=2).coefficients.term) == list(lw.fit("y ~ g", frame).coefficients.term)


def test_a_close_fit_gives_back_the_long_tail_of_a_predictor():
    _, frame = gappy(200)
    frame = frame.assign(x=frame.x.mask(frame.index == 0, 9)).eval("y = x + z + e / 20")[["y", "x", "z"]]
    assert distances("y ~ x + z", frame, frame.assign(x=frame.x.mask(frame.index % 4 == 0)))[0] < 1.5


@pytest.mark.parametrize("formula", ["y ~ x + z", "z ~ x + y"])
def test_an_identity_holds_where_rows_lack_all_its_columns(formula):
    rng, frame = gappy(80)
    frame = pd.DataFrame({"x": np.exp(frame.x), "z": np.exp(frame.x + frame.e / 4)}).eval("y = x + z")
    holes = frame.mask((frame.index % 4 == 0)[:, None] | (rng.random((80, 3)) < 0.1))
    close(lw.fit(formula, holes, impute=10).coefficients.estimate[1:].abs(), np.ones(2), 0.002)


def test_clusters_get_no_slopes_that_the_rows_do_not_show():
    rng, frame = gappy(300)
    frame[list("abcdef")] = rng.normal(size=(300, 6))
    frame = frame.assign(g=frame.index // 10, y=rng.poisson(np.exp(1 + 0.4 * frame.x))).drop(columns="e")
    holes, options = masked(frame, rng, "z", "y"), {"family": "poisson", "cluster": "g", "impute": 10}
    table = lw.fit("y ~ x + z + a + b + c + d + e + f", holes.assign(e=frame.a**3), **options).imputation.table
    assert (table.std_error / table.complete_std_error).mean() < 1.15


@pytest.mark.parametrize(
    ("stored", "term"),
    [("log(x)", "log(x)"), ("log10(x + 1)", "log(x + 1)"), ("(x - 5) ** 2", "I(x^2)"), ("(x - 5) * (z - 1)", "x:z")],
)
def test_gaps_in_a_stored_logarithm_or_centred_product_are_refused(stored, term):
    _, frame = gappy(300)
    frame = frame.assign(x=np.exp(frame.x), y=frame.e).eval(f"s = {stored}")
    with pytest.raises(lw.DataError, match="s follows from") as error:
        lw.fit("y ~ x + z + s", frame.assign(s=frame.s.mask(frame.index % 3 == 0)), impute=2)
    formula = error.value.ways[0].options["formula"]
    assert formula == f"y ~ x + z + {term}"
    close(lw.fit(formula, frame).fitted, smf.ols("y ~ x + z + s", frame).fit().fittedvalues, 1e-6)
