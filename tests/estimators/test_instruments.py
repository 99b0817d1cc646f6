"""Two-stage least squares, its first stage and its tests, against R's AER and clubSandwich and exact arithmetic."""

import json
import math

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from support import DATA, close, said

import linewise as lw

PATH = DATA / "instruments" / "panel.csv"
PANEL = pd.read_csv(PATH)
R = pd.read_csv(DATA / "instruments" / "answers.csv").groupby(["case", "what"]).value.apply(np.array)
FORMULAS = {
    "exact": "y ~ x + g | d ~ z1",
    "spare": "y ~ x | d ~ z1 + z2 + z3",
    "two": "y ~ x | d + e ~ z1 + z2 + z3",
    "effects": "y ~ x | firm + year | d ~ z1 + z2",
}
ERRORS = [
    {},
    {"se": "hc3", "weights": "w"},
    {"se": "hac", "order": "year"},
    {"cluster": "firm"},
    {"cluster": "firm", "se": "cr1"},
    {"cluster": ["firm", "year"]},
]


def flat(text):
    return " ".join(str(text).split())


@pytest.mark.parametrize("case", FORMULAS)
def test_estimates_errors_and_tests_are_rs(case):
    model = lw.fit(FORMULAS[case], PANEL, chunk_rows=100)
    close([model.coefficients.estimate, model.coefficients.std_error], [R[case, "estimate"], R[case, "classical"]])
    close(model.refit(se="hc1").coefficients.std_error, R[case, "hc1"])
    table = model.refit(cluster="firm").coefficients
    close(table.ci_high - table.estimate, R[case, "cr2"] * stats.t.ppf(0.975, R[case, "cr2_df"]), 1e-7)
    *strengths, hausman, sargan = R[case, "tests"]
    # R counts the rows that the effects use up.
    sargan *= 1 - 31 / len(PANEL) if case == "effects" else 1
    close([*model.first_stage.strength.f, *model.first_stage.tests.statistic[:2]], [*strengths, sargan, hausman])
    robust = model.refit(se="hc0").first_stage
    close([*robust.strength.f, robust.tests.statistic[1]], R[case, "robust_tests"][:-1])


def test_weights_are_rs_and_frequencies_are_repeated_rows():
    model = lw.fit(FORMULAS["spare"], PANEL, weights="w")
    close(
        [model.coefficients.estimate, model.coefficients.std_error],
        [R["weighted", w] for w in ("estimate", "classical")],
    )
    close(model.refit(weight_kind="sampling").coefficients.std_error, R["weighted", "hc1"])
    counted = PANEL.assign(n=np.ceil(PANEL.w))
    for se in ("classical", "hc3"):
        short = lw.fit(FORMULAS["spare"], counted, weights="n", weight_kind="frequency", se=se)
        long = lw.fit(FORMULAS["spare"], counted.loc[counted.index.repeat(counted.n)], se=se)
        close(short.coefficients.p_value, long.coefficients.p_value, 1e-7)
        close(short.first_stage.tests.p_value, long.first_stage.tests.p_value, 1e-7)


@pytest.mark.parametrize(
    ("options", "effects"), [*zip(ERRORS, ["", " | firm + year"] * 3, strict=True), (ERRORS[1], "")]
)
def test_the_first_stage_and_the_interval_are_those_of_least_squares_under_the_same_errors(options, effects):
    first = lw.fit(f"y ~ x{effects} | d ~ z1 + z2", PANEL, level=0.9, **options).first_stage
    plain = lw.fit(f"d ~ x + z1 + z2{effects}", PANEL, level=0.9, **options)
    close(first.coefficients.iloc[:, 2:], plain.coefficients.iloc[:, 1:], 1e-7)
    close(first.f, plain.test("z1 = 0, z2 = 0").f, 1e-7)
    ends = [end for stretch in first.anderson_rubin for end in stretch if math.isfinite(end)]
    assert ends or first.anderson_rubin == [(-math.inf, math.inf)]
    for slope, p_value in [(0, first.tests.p_value[2]), *((end, 0.1) for end in ends)]:
        rest = lw.fit(f"rest ~ x + z1 + z2{effects}", PANEL.assign(rest=PANEL.y - slope * PANEL.d), **options)
        close(rest.test("z1 = 0, z2 = 0").p_value, p_value, 1e-6)


def test_hansens_j_is_the_least_of_two_step_gmm():
    model = lw.fit(FORMULAS["spare"], PANEL, se="hc0")
    z, x = (PANEL.assign(one=1)[names].to_numpy() for names in (["one", "x", "z1", "z2", "z3"], ["one", "x", "d"]))
    scores = z * model.residuals.to_numpy()[:, None]
    whitened = np.linalg.solve(np.linalg.cholesky(scores.T @ scores), z.T)
    close(model.first_stage.tests.statistic[0], np.linalg.lstsq(whitened @ x, whitened @ PANEL.y)[1][0])


def test_the_conditional_f_sees_instruments_that_cannot_tell_two_terms_apart():
    rng = np.random.default_rng(1)
    rows = PANEL.assign(**{name: PANEL.z1 + PANEL.z2 + rng.normal(size=len(PANEL)) for name in "de"})
    model = lw.fit("y ~ 1 | d + e ~ z1 + z2", rows)
    left = rows.assign(left=lw.fit("d ~ 1 | e ~ z1 + z2", rows).residuals.to_numpy())
    # Sanderson and Windmeijer's: the F of those residuals, on one degree of freedom and not two.
    close(model.first_stage.strength.effective_f[0], 2 * lw.fit("left ~ z1 + z2", left).stats.f)
    assert model.first_stage.f > 100 and "conditional F is below 10" in flat(model)


def simulated(strength, invalid=0.0, seed=0):
    rng = np.random.default_rng(seed)
    z1, z2, shock, noise = rng.normal(size=(4, 200))
    d = strength * (z1 + z2) + shock
    return pd.DataFrame({"z1": z1, "z2": z2, "d": d, "y": d + invalid * z2 + shock + 0.3 * noise})


@pytest.mark.parametrize(
    ("rows", "finite_ends", "words"),
    [
        (simulated(1), [(True, True)], "are, is 0."),
        (simulated(0, seed=2), [(False, False)], "rule out no value"),
        (simulated(0.1, seed=3), [(False, True), (True, False)], "unbounded: any value up to"),
        (simulated(1, invalid=1), [], "is empty"),
    ],
)
def test_the_anderson_rubin_set_may_be_unbounded_or_empty(rows, finite_ends, words, tmp_path):
    model = lw.fit("y ~ 1 | d ~ z1 + z2", rows)
    stretches = model.first_stage.anderson_rubin
    assert [tuple(map(math.isfinite, stretch)) for stretch in stretches] == finite_ends
    assert words in flat(model.first_stage)
    z = np.column_stack([np.ones(200), rows.z1, rows.z2])
    slopes = np.tan(np.linspace(-1.57, 1.57, 301))
    rests = rows.y.to_numpy()[:, None] - np.outer(rows.d, slopes)
    f = (200 * rests.var(axis=0) / np.linalg.lstsq(z, rests)[1] - 1) * 197 / 2
    assert [any(a <= slope <= b for a, b in stretches) for slope in slopes] == list(f <= stats.f.ppf(0.95, 2, 197))
    model.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json").first_stage
    assert (loaded.anderson_rubin, loaded.to_dict()) == (stretches, model.first_stage.to_dict())


def test_weak_and_conflicting_instruments_are_problems():
    def verdicts(rows, instruments="z1 + z2"):
        checks = lw.fit(f"y ~ 1 | d ~ {instruments}", rows).check()
        return [checks[name].verdict for name in ("weak_instruments", "overidentification") if name in checks]

    assert verdicts(simulated(1)) == ["ok", "ok"]
    assert verdicts(simulated(1), "z1") == ["ok"]
    assert verdicts(simulated(0.1, seed=3))[0] == "problem"
    assert verdicts(simulated(1, invalid=1)) == ["ok", "problem"]
    # Valid but weak instruments that fail Sargan's test by chance.
    assert verdicts(simulated(0.1, seed=15)) == ["problem", "unknown"]


@pytest.mark.parametrize("seed", range(4))
def test_offsets_scales_and_a_near_perfect_fit_keep_the_digits(seed):
    rng = np.random.default_rng(seed)
    t, z1, z2, shock, noise = rng.normal(size=(5, 40))
    x = 1e3 + t if seed % 2 else 1e8 + t
    d = 1e6 + 10.0 ** -(seed % 3) * (z1 + z2) + 1e2 * t + shock
    rows = pd.DataFrame({"x": x, "square": x * x if seed % 2 else t * t, "z1": 1e7 + z1, "z2": 1e-9 * z2, "d": d})
    rows["y"] = 3 * d + x + 10.0**-seed * (shock + noise)
    model = lw.fit("y ~ x + square | d ~ z1 + z2", rows)
    with mpmath.workdps(120):
        own, z = (
            mpmath.matrix(rows.assign(one=1.0)[names].to_numpy())
            for names in (["one", "d", "x", "square"], ["one", "x", "square", "z1", "z2"])
        )
        projected, y = z * ((z.T * z) ** -1 * (z.T * own)), mpmath.matrix(rows.y.to_numpy())
        inverse = (projected.T * projected) ** -1
        estimates = inverse * (projected.T * y)
        errors = [mpmath.norm(y - own * estimates) * mpmath.sqrt(inverse[j, j] / 36) for j in range(4)]
    tolerance = 10.0**-model.stats.digits
    assert tolerance <= 1e-9
    close([model.coefficients.estimate, model.coefficients.std_error], [list(estimates), errors], tolerance)


def test_factors_interactions_and_offsets_are_their_columns():
    rows = PANEL.assign(db=PANEL.d * (PANEL.g == "b"), dc=PANEL.d * (PANEL.g == "c"), rest=PANEL.y - PANEL.z3)
    rows = rows.assign(zb=rows.z1 * (rows.g == "b"), zc=rows.z1 * (rows.g == "c"))
    rows = pd.concat([rows, pd.get_dummies(rows.year, prefix="t", dtype=float)], axis=1)
    years = " + ".join(f"t_{year}" for year in range(2, 10))
    written = lw.fit("y ~ g + offset(z3) | d + d:g ~ z1 + z1:g + factor(year)", rows, se="hc1")
    plain = lw.fit(f"rest ~ g | d + db + dc ~ z1 + zb + zc + {years}", rows, se="hc1")
    close(np.sort(written.coefficients.p_value), np.sort(plain.coefficients.p_value), 1e-7)
    close(written.first_stage.tests.statistic, plain.first_stage.tests.statistic, 1e-7)


def test_a_model_without_an_intercept_or_of_changes():
    close(lw.fit("y ~ 0 | d ~ z1", PANEL).coefficients.estimate, [PANEL.z1 @ PANEL.y / (PANEL.z1 @ PANEL.d)])
    changes = PANEL.groupby("firm")[["y", "d", "z1", "year"]].diff().query("year == 1").cov()
    model = lw.fit("y ~ 1 | d ~ z1", PANEL, difference=True, order="year", cluster="firm")
    close(model.coefficients.estimate[1], changes.z1.y / changes.z1.d)


def test_an_instrument_that_determines_its_term_gives_least_squares():
    model = lw.fit("y ~ x | d ~ copy", PANEL.assign(copy=2 * PANEL.d + PANEL.x), se="hc1")
    close(model.coefficients.iloc[:, 1:], lw.fit("y ~ d + x", PANEL, se="hc1").coefficients.iloc[:, 1:])
    assert model.first_stage.f is None and "determines d exactly" in flat(model) and "weak" not in flat(model)


def test_aliased_columns_and_idle_instruments_are_named_and_change_nothing():
    rows = PANEL.assign(twice=2 * PANEL.x, sum=PANEL.z1 + PANEL.z2, again=PANEL.d + PANEL.x)
    model = lw.fit("y ~ x + twice | d + again ~ z1 + z2 + sum + z3", rows)
    table = model.coefficients.dropna()
    close([table.estimate, table.std_error], [R["spare", "estimate"], R["spare", "classical"]])
    assert all(
        words in said(model) for words in ("twice is aliased", "again is aliased", "instrument sum adds nothing")
    )


def test_an_exact_fit_has_no_tests():
    model = lw.fit("y ~ x | d ~ z1 + z2", PANEL.assign(y=PANEL.d - PANEL.x), se="hc1")
    assert "exact function" in said(model) and model.coefficients.p_value.isna().all()
    assert "exact function" not in said(lw.fit("y ~ x | d ~ z1 + z2", PANEL.assign(y=PANEL.z1)))


@pytest.mark.parametrize(
    ("formula", "words"),
    [
        ("y ~ x | d + e ~ z1", "instrument"),
        ("y ~ x | g ~ z1", "only 1 instrument"),
        ("y ~ x | d ~ I(2 * x)", "follows from the other terms"),
        ("y ~ x | firm | d ~ region", "region is constant or follows"),
        ("y ~ x | firm | region ~ z1", "region does not vary"),
    ],
)
def test_a_model_that_is_not_identified_is_refused(formula, words):
    with pytest.raises(lw.LinewiseError, match=words):
        lw.fit(formula, PANEL)


def test_a_square_that_is_left_exogenous_gets_a_caution():
    assert "I(d^2) is computed from" in flat(lw.fit("y ~ x + I(d^2) | d ~ z1", PANEL).explain())


def test_the_offer_to_centre_keeps_the_instruments():
    model = lw.fit("y ~ x | far ~ z1", PANEL.assign(far=PANEL.d + 100))
    assert 'formula="y ~ x | center(far) ~ z1"' in flat(model.explain())


def test_dfbetas_are_the_change_without_a_row():
    model = lw.fit(FORMULAS["exact"], PANEL, weights="w")
    change = model.coefficients.estimate[1] - model.refit(exclude=5).coefficients.estimate[1]
    close(model.influence(dfbetas=True).dfbetas_d.iloc[4], change / model.coefficients.std_error[1])


def test_too_few_clusters_for_the_instruments_give_no_test():
    first = lw.fit(FORMULAS["spare"], PANEL, cluster="g").first_stage
    assert (first.f, first.anderson_rubin) == (None, None) and first.tests.p_value[[0, 2]].isna().all()


def test_a_model_per_group_notes_weak_instruments():
    rows = pd.concat([simulated(1).assign(g="a"), simulated(0).assign(g="b")])
    notes = lw.fit_by("y ~ 1 | d ~ z1", rows, "g").stats.notes
    assert pd.isna(notes[0]) and "weak" in notes[1]


def test_the_command_prints_the_first_stage(run):
    words = "fit", PATH, FORMULAS["spare"], "--first-stage", "--no-checks"
    close(json.loads(run(*words, "--json").out)["first_stage"]["strength"][0]["f"], R["spare", "tests"][0])
    assert "Wu-Hausman" in run(*words).out


def test_under_absorbed_effects_a_term_that_changes_its_role_has_no_test():
    small, large = (lw.fit(f, PANEL) for f in ("y ~ 1 | g | d ~ z1 + z2", "y ~ d | g | x ~ z1 + z2"))
    assert lw.compare(small, large).stats["f"].isna().all()
