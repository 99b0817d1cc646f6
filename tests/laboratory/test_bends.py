"""A line that bends at an estimated place."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
from laboratory.peers import bent_squares, best_bend
from scipy import optimize, stats
from support import DATA, close, said

import linewise as lw
from linewise.estimators.bent import search

FORMULA = "y ~ x + z + bend(x)"


def table():
    i = np.arange(1, 61)
    x, z = i * 37 % 61 / 6, np.cos(i)
    return {
        "x": x,
        "z": z,
        "w": 1 + i % 3,
        "g": i % 12,
        "y": 2 + x - 1.5 * np.maximum(x - 6.2, 0) + z + np.sin(i**2) / 2,
    }


def test_the_numbers_are_those_of_rs_segmented():
    known, model = json.loads((DATA / "segmented.json").read_text()), lw.fit(FORMULA, table(), weights="w")
    close(model.bends.select("estimate", "std_error").row(0), known["place"], 1e-6)
    close(
        [model.coefficients["estimate"], model.coefficients["std_error"]], [known["estimates"], known["errors"]], 1e-6
    )
    close(model.predict(x=[2, 9], z=0).select("fit", "se_fit").to_numpy().T, [known["fit"], known["se_fit"]], 1e-6)
    close(model.stats.aic, known["aic"], 1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_the_place_is_the_best_of_all_even_in_noise(seed):
    rng = np.random.default_rng(seed)
    x = [rng.uniform(0, 9, 25), rng.integers(0, 8, 25) * 1.0, rng.lognormal(0, 2, 25)][seed % 3]
    y, columns = rng.normal(size=25), sm.add_constant(x)
    model = lw.fit("y ~ x + bend(x)", {"x": x + 1e4 * (seed % 2), "y": y})
    close(model.stats.ss_residual, bent_squares(columns, y, best_bend(columns, y)), 1e-7)


def test_a_large_table_is_searched_in_two_steps_to_the_same_place(monkeypatch):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 3000)
    data = {"x": x, "y": np.maximum(x - 7, 0) + rng.normal(size=3000) / 5}
    whole = lw.fit("y ~ bend(x)", data).bends
    monkeypatch.setattr(search, "MOST_CELLS", 0)
    monkeypatch.setattr(search, "COARSE_PLACES", 200)
    stepped = lw.fit("y ~ bend(x)", data, chunk_rows=700).bends
    close(stepped["estimate"], whole["estimate"], 1e-9)
    close(stepped["ci_low"], whole["ci_low"], 1e-3)
    assert whole["slope_before"][0] == 0


def test_each_limit_is_the_further_of_walds_and_the_profiles():
    data = table()
    data["y"] = data["y"] + np.sin(np.arange(60) ** 3) * 2
    model, columns = lw.fit(FORMULA, data), np.column_stack([np.ones(60), data["x"], data["z"]])
    (bend,), slope, critical = model.bends.to_dicts(), model.coefficients.row(1, named=True), stats.t.ppf(0.975, 55)
    most = model.stats.ss_residual * (1 + critical**2 / 55)
    places = np.linspace(2, 9, 701)
    inside = places[[bent_squares(columns, data["y"], place) <= most for place in places]]
    wald = bend["estimate"] + critical * bend["std_error"] * np.array([-1, 1])
    close([bend["ci_low"], bend["ci_high"]], [min(inside[0], wald[0]), max(inside[-1], wald[1])], 0, 0.01)

    def excess(first):
        hinges = (np.column_stack([columns[:, ::2], np.maximum(data["x"] - place, 0)]) for place in inside[::4])
        return min(np.linalg.lstsq(own, data["y"] - first * data["x"])[1][0] for own in hinges) - most

    profile = optimize.brentq(excess, slope["estimate"], 5, xtol=1e-4)
    assert profile > slope["estimate"] + critical * slope["std_error"]
    close(slope["ci_high"], profile, 2e-3)


def test_the_p_value_is_that_of_the_best_place_in_noise():
    rng = np.random.default_rng(3)
    x = np.linspace(0, 10, 30)
    noise = rng.normal(size=(30, 4000))
    noise[:, 0] += 0.75 * np.maximum(x - 5, 0)
    basis = np.linalg.qr(sm.add_constant(x))[0]
    hinges, residuals = (
        v - basis @ (basis.T @ v) for v in (np.maximum(x[:, None] - np.linspace(0.3, 9.7, 200), 0), noise)
    )
    best = np.abs((hinges / np.linalg.norm(hinges, axis=0)).T @ (residuals / np.linalg.norm(residuals, axis=0))).max(
        axis=0
    )
    model = lw.fit("y ~ x + bend(x)", {"x": x, "y": noise[:, 0]})
    simulated = np.mean(best >= best[0])
    assert 0.01 < simulated < 0.2
    close([model.bends["p_value"][0], model.coefficients["p_value"][2], model.anova()["p_value"][1]], simulated, 0.2)


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ({"se": "hc3"}, {"cov_type": "HC3"}),
        ({"se": "cr1", "cluster": "g"}, {"cov_type": "cluster", "cov_kwds": {"groups": table()["g"]}}),
    ],
)
def test_robust_errors_allow_for_the_place(options, peer, tmp_path):
    data = table()
    model = lw.fit(FORMULA, data, **options)
    (bend,), x = model.bends.to_dicts(), data["x"]
    columns = np.column_stack([np.ones(60), x, data["z"], np.maximum(x - bend["estimate"], 0), x > bend["estimate"]])
    fit = sm.OLS(data["y"], columns).fit(**peer)
    close([*model.coefficients["std_error"], bend["std_error"] * abs(fit.params[3])], fit.bse, 1e-7)
    model.save(tmp_path / "model.json")
    assert lw.load(tmp_path / "model.json").bends.equals(model.bends)


def test_frequency_weights_count_rows():
    data = table()
    written_out = {name: np.repeat(values, data["w"]) for name, values in data.items()}
    counted, plain = lw.fit(FORMULA, data, weights="w", weight_kind="frequency"), lw.fit(FORMULA, written_out)
    close(counted.bends.row(0)[1:], plain.bends.row(0)[1:], 1e-6)


def test_an_exact_bend_is_found():
    x = np.arange(10.0)
    model = lw.fit("y ~ x + bend(x)", {"x": x, "y": 1 + x - 3 * np.maximum(x - 4.25, 0)})
    close(model.bends.select("estimate", "slope_before", "slope_after").row(0), [4.25, 1, -2])
    assert "where x is 4.25" in str(model.explain())


def test_a_bend_at_a_last_stray_row_is_doubted():
    x = np.arange(12.0)
    model = lw.fit("y ~ x + bend(x)", {"x": x, "y": x + np.sin(x**2) / 5 + 9 * (x == 11)})
    assert "Only one value of x lies beyond the bend" in said(model)
    assert model.bends["std_error"][0] is None
    assert model.refit(model.notices[0].ways[0]).formula == "y ~ x"


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ bend(x) + bend(z)", {}, "one estimated bend"),
        ("y ~ bend(x) * z", {}, "enters no interaction"),
        ("y ~ I(2 * bend(x))", {}, "must stand alone"),
        ("y ~ w + bend(w)", {}, "four values or more"),
        ("y ~ x + bend(x) | g", {}, "not estimated beside absorbed effects"),
        ("y ~ x + bend(x) + (1 | g)", {}, "not estimated beside random effects"),
        ("w ~ x + bend(x)", {"family": "poisson"}, "takes no bends"),
        ("y ~ x + bend(x)", {"method": "huber"}, "takes no bends"),
    ],
)
def test_a_bend_that_is_not_searched_for_is_refused(formula, options, words):
    with pytest.raises(lw.LinewiseError, match=words):
        lw.fit(formula, table(), **options)


@pytest.mark.parametrize("se", ["classical", "hc0"])
def test_a_sequential_test_before_the_bend_does_not_depend_on_its_place(se):
    data = table()
    model, x = lw.fit(FORMULA, data, se=se), data["x"]
    place = model.bends["estimate"][0]
    columns = np.column_stack([np.ones(60), x, data["z"], np.maximum(x - place, 0)])
    basis, residuals = np.linalg.qr(columns)[0][:, 1:3], sm.OLS(data["y"], columns).fit().resid
    variances = residuals @ residuals / 55 if se == "classical" else residuals**2 @ basis**2
    close(model.anova(1)["f"][:2], (data["y"] @ basis) ** 2 / variances, 1e-7)


def test_a_sequential_test_of_the_bend_allows_for_the_search():
    data = table()
    # With w unrelated to the outcome, the place and the bend's sum of squares are nearly those without it.
    data["y"] = data["x"] - 0.3 * np.maximum(data["x"] - 6, 0) + np.sin(np.arange(60) ** 2)
    inner, last = (lw.fit(f"y ~ x + bend(x){more}", data).anova(1).row(1, named=True) for more in (" + w", ""))
    assert inner["df"] == 2
    close(inner["p_value"], last["p_value"], 0.3)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_interval_of_a_proven_change_leaves_out_zero(sign, tmp_path):
    rng, past_zero = np.random.default_rng(0), 0
    for _ in range(40):
        x = rng.lognormal(0, 0.7, 60)
        y = sign * (x - 1.5 * np.maximum(x - np.quantile(x, 0.92), 0) + rng.normal(0, 0.5, 60))
        model = lw.fit("y ~ x + bend(x)", {"x": x, "y": y})
        change = model.coefficients.row(2, named=True)
        assert (change["ci_low"] * change["ci_high"] > 0) == (change["p_value"] < 0.05)
        if change["p_value"] < 0.01 and abs(change["estimate"]) < 2 * change["std_error"]:
            past_zero += 1
            assert min(abs(change["ci_low"]), abs(change["ci_high"])) > 0.01
            model.save(tmp_path / "model.json")
            assert lw.load(tmp_path / "model.json").coefficients.equals(model.coefficients)
    assert past_zero


@pytest.mark.parametrize("term", ["bend(x)", "pmax(x - 56, 0)"])
def test_the_intercept_of_a_line_that_starts_flat_is_its_plateau(term):
    x = np.arange(50.0, 62)
    y = 7 + 2 * np.maximum(x - 56, 0) + np.sin(x**2) / 1000
    assert "y is on average 7.00" in str(lw.fit(f"y ~ {term}", {"x": x, "y": y}).explain()).replace("\n", " ")


def test_a_bend_the_other_way_elsewhere_does_not_set_the_limit_of_a_proven_change():
    rng = np.random.default_rng(5)
    for _ in range(15):
        x = rng.uniform(0, 10, 30)
        y = x + np.maximum(x - 7, 0) + rng.normal(size=30)
    change = lw.fit("y ~ x + bend(x)", {"x": x, "y": y}).coefficients.row(2, named=True)
    lines = [sm.OLS(y, np.column_stack([x**0, x, np.maximum(x - at, 0)])).fit() for at in np.linspace(1, 9, 200)]
    straight, best = sm.OLS(y, sm.add_constant(x)).fit().ssr, min(line.ssr for line in lines)
    spare = (stats.t.isf(change["p_value"] / 2, 26) ** 2 - stats.t.isf(0.025, 26) ** 2) * best / 26
    limits = [
        line.params[2] - np.sqrt(room * line.normalized_cov_params[2, 2])
        for line in lines
        if (room := straight - spare - line.ssr) > 0 and line.params[2] > 0
    ]
    close(change["ci_low"], min(limits), 0.02)


def test_the_interval_of_an_unproven_change_reaches_zero_exactly():
    rng, limits = np.random.default_rng(5), []
    for _ in range(30):
        x = rng.uniform(0, 10, 30)
        model = lw.fit("y ~ x + bend(x)", {"x": x, "y": x + np.maximum(x - 7, 0) + rng.normal(size=30)})
        limits.append(model.coefficients["ci_low"][2])
    assert {limit for limit in limits if abs(limit) < 1e-9} == {0}


@pytest.mark.parametrize("options", [{}, {"se": "hc1"}, {"cluster": "g"}, {"weights": "w"}])
def test_absorbed_effects_are_tested_against_a_bend_as_their_factor_is(options):
    data = table() | {"h": np.arange(60) % 4}
    bent = lw.fit("y ~ x + bend(x) + factor(h)", data, **options)
    absorbed, written = (lw.compare(lw.fit(f, data, **options), bent).stats for f in ("y ~ x | h", "y ~ x + factor(h)"))
    for name in ("df", "f", "f_p"):
        assert absorbed[name][1] == pytest.approx(written[name][1], rel=1e-6)


@pytest.mark.parametrize("smaller", ["y ~ x + bend(x)", "y ~ x + z + pmax(x - 3, 0)"])
def test_a_smaller_case_of_a_bend_is_not_denied_to_be_one(smaller):
    text = " ".join(str(lw.compare(lw.fit(smaller, table()), lw.fit(FORMULA, table()))).split())
    assert "have no test: a model with an estimated bend is tested only against" in text
