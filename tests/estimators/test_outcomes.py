"""The negative binomial, the quasi families, the other links and Firth's fit, beyond what every kind must do."""

import json

import mpmath
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from peers import firth, firth_limit, negative_binomial
from scipy import special, stats
from support import close, mixed, said

import linewise as lw
from linewise.estimators.glm import penalised
from linewise.estimators.links import LINKS

FRAME = mixed().assign(
    many=lambda d: np.random.default_rng(1).poisson(np.exp(0.3 * d.x) * np.random.default_rng(2).gamma(2, 0.5, len(d))),
    k=lambda d: np.ceil(d.w),
    shift=lambda d: d.z - 2,
)
X = np.column_stack([np.ones(len(FRAME)), FRAME.x, FRAME.g == "b", FRAME.g == "c"])
Z = stats.norm.ppf(0.975)
BINOMIAL, FIRTH = {"family": "binomial"}, {"family": "binomial", "method": "firth"}
PEERS = {
    "probit": ("yes", BINOMIAL | {"link": "probit"}, sm.families.Binomial(sm.families.links.Probit())),
    "cloglog": ("yes", BINOMIAL | {"link": "cloglog"}, sm.families.Binomial(sm.families.links.CLogLog())),
    "quasibinomial": ("yes", {"family": "quasibinomial"}, sm.families.Binomial()),
    "quasipoisson": ("many", {"family": "quasipoisson"}, sm.families.Poisson()),
    "negative binomial": ("many", {"family": "negative_binomial"}, None),
}
# Venables and Ripley's male budworms.
MOTHS = {"dose": [1, 2, 4, 8, 16, 32], "died": np.array([1, 4, 9, 13, 18, 20]) / 20, "n": [20] * 6}
SEPARATED = pd.DataFrame({"x": np.arange(20.0), "y": 1 * (np.arange(20) > 11), "pair": np.arange(20) // 2})


@pytest.mark.parametrize("name", PEERS)
def test_weights_offsets_and_sandwiches_match_statsmodels(name):
    outcome, options, family = PEERS[name]
    y, offset, weights = (FRAME[column].to_numpy() for column in (outcome, "shift", "k"))
    formula = f"{outcome} ~ x + g + offset(shift)"
    model = lw.fit(formula, FRAME, weights="k", weight_kind="precision", chunk_rows=130, **options)
    if family is None:
        _, theta, log_likelihood = negative_binomial(X, y, weights, offset)
        close([model.stats.theta, model.stats.aic], [theta, 10 - 2 * log_likelihood], 1e-6)
        family = sm.families.NegativeBinomial(alpha=1 / theta)
    peer = sm.GLM(y, X, family, offset, var_weights=weights).fit(tol=1e-13, scale="X2" if "quasi" in name else 1.0)
    close(model.coefficients[["estimate", "std_error"]].T, [peer.params, peer.bse], 1e-6, 1e-8)
    close([model.stats.deviance, model.stats.null_deviance], [peer.deviance, peer.null_deviance], 1e-6)
    # As in R's sandwich, the bread is the expected information.
    bread, scores = peer.cov_params(), peer.model.score_obs(peer.params, scale=peer.scale)
    sums = pd.DataFrame(scores).groupby(FRAME.firm).sum().to_numpy() * np.sqrt(12 / 11)
    for errors, meat in (({"se": "hc0"}, scores), ({"se": "cr1", "cluster": "firm"}, sums)):
        close(model.refit(**errors).coefficients.std_error, np.linalg.norm(meat @ bread, axis=0), 1e-6)


def test_a_quasi_family_has_f_tests_of_its_deviance_and_no_likelihood():
    model, y = lw.fit("many ~ x + g", FRAME, family="quasipoisson"), FRAME.many.to_numpy()
    null, small, large = (sm.GLM(y, X[:, :k], sm.families.Poisson()).fit(tol=1e-13, scale="X2") for k in (1, 2, 4))
    f = (small.deviance - large.deviance) / 2 / large.scale
    close(model.anova().loc[1, ["f", "p_value"]], [f, stats.f.sf(f, 2, 296)], 1e-7)
    close(
        [model.stats.dispersion, model.stats.f], [large.scale, (null.deviance - large.deviance) / 3 / large.scale], 1e-7
    )
    assert (model.stats.aic, model.stats.log_likelihood, model.stats.lr, model.stats.sigma) == (None,) * 4
    close(model.influence().cooks_d, large.get_influence(observed=False).cooks_distance[0], 1e-6)


def test_amounts_and_bare_shares_need_a_quasi_family():
    frame = FRAME.assign(share=(FRAME.z - 1) / 2)
    for formula, family in (("z ~ x", "poisson"), ("share ~ x", "binomial")):
        with pytest.raises(lw.LinewiseError, match=f"quasi{family}"):
            lw.fit(formula, frame, family=family)
        assert lw.fit(formula, frame, family=f"quasi{family}").predict(x=5).pi_low.isna().all()


def test_the_error_of_theta_is_from_the_likelihoods_curvature():
    model = lw.fit("many ~ x", FRAME, family="negative_binomial")
    thetas = model.stats.theta + np.array([[-1e-3], [0], [1e-3]])
    values = stats.nbinom.logpmf(FRAME.many, thetas, thetas / (thetas + model.fitted.to_numpy())).sum(axis=1)
    close(model.stats.theta_std_error, (-np.diff(values, 2)[0] / 1e-6) ** -0.5, 1e-4)
    assert f"θ = {model.stats.theta:.2f} (standard error" in str(model)


def test_counts_without_overdispersion_give_the_poisson_fit(tmp_path):
    frame = FRAME.assign(even=np.random.default_rng(0).binomial(10, 0.5, len(FRAME)))
    model = lw.fit("even ~ x", frame, family="negative_binomial")
    assert model.coefficients.equals(model.refit(model.notices[0].ways[0]).coefficients)
    assert model.stats.theta is None
    assert "no overdispersion" in said(model)
    model.save(tmp_path / "model.json")
    assert str(lw.load(tmp_path / "model.json")) == str(model)


@pytest.mark.parametrize(("theta", "mean"), [(0.02, 50), (0.3, 1e9), (300, 1e3), (1e8, 1e10), (1, 0.2)])
def test_theta_is_found_at_any_size(theta, mean):
    rng = np.random.default_rng(4)
    y = rng.poisson(mean * rng.gamma(theta, 1 / theta, 2000))
    found = lw.fit("y ~ 1", {"y": y}, family="negative_binomial").stats
    assert abs(found.theta - theta) < 4 * found.theta_std_error < 8 * theta


@pytest.mark.parametrize("name", ["probit", "cloglog"])
def test_the_tails_keep_their_digits(name):
    points = [-35, -9, -0.5, 0, 1.5, 3.3, 6]
    yes, no = LINKS[name].tails(np.array(points, dtype=float))
    with mpmath.workdps(400):
        others = [mpmath.ncdf(-x) if name == "probit" else mpmath.exp(-mpmath.exp(x)) for x in points]
        close([yes.log, no.log], [[mpmath.log(1 - q) for q in others], list(map(mpmath.log, others))], 1e-12)


@pytest.mark.parametrize("link", ["logit", "probit", "cloglog"])
def test_separation_leads_to_firths_fit(link):
    with pytest.raises(lw.LinewiseError, match="Perfect separation: x") as error:
        lw.fit("y ~ x", SEPARATED, family="binomial", link=link)
    model = lw.fit("y ~ x", SEPARATED, **{**BINOMIAL, "link": link, **error.value.ways[0].options})
    x, y = sm.add_constant(SEPARATED.x.to_numpy()), SEPARATED.y.to_numpy()
    close(model.coefficients.estimate, firth(x, y)[0], 1e-7)
    close(model.coefficients.loc[1, ["ci_low", "ci_high"]], [firth_limit(x, y, 1, root) for root in (-Z, Z)], 1e-6)
    assert "separate y" in said(model)


def test_firths_fit_of_a_table_adds_a_half_to_each_cell():
    table = {"y": [0] * 9 + [0] * 5 + [1] * 4, "arm": ["a"] * 9 + ["b"] * 9}
    plain = lw.fit("y ~ arm", table, family="binomial")
    model = plain.refit(plain.notices[0].ways[0])
    ratio = model.ratios().row(0, named=True)
    close(ratio["ratio"], (4.5 / 5.5) / (0.5 / 9.5), 1e-8)
    assert plain.check()["events"].remedy.options == {"method": "firth"}
    for text in (model.explain(), model.table()):
        assert f"{ratio['ci_low']:.2f} to {ratio['ci_high']:,.0f}" in str(text)


def test_separated_rows_give_no_robust_errors_and_no_bootstrap():
    model = lw.fit("y ~ x", SEPARATED, **FIRTH)
    for attempt in (lambda: model.refit(se="hc3"), lambda: model.refit(cluster="pair"), model.bootstrap):
        with pytest.raises(lw.LinewiseError, match="far too narrow"):
            attempt()


def test_firths_fit_with_weights_and_an_offset_streams(monkeypatch):
    monkeypatch.setattr(penalised, "_HELD_CELLS", 0)
    model = lw.fit("yes ~ x + g + offset(shift)", FRAME, weights="k", weight_kind="frequency", chunk_rows=200, **FIRTH)
    y, rows = FRAME.yes.to_numpy(), {"weights": FRAME.k.to_numpy(), "offset": FRAME["shift"].to_numpy()}
    estimates, best = firth(X, y, **rows)
    close(model.coefficients.estimate, estimates, 1e-7)
    close(model.coefficients.ci_low[3], firth_limit(X, y, 3, -Z, **rows), 1e-6)
    close(model.anova().chi_square[1], 2 * (best - firth(X, y, {2: 0, 3: 0}, **rows)[1]), 1e-6)
    close(model.stats.lr, 2 * (best - firth(X, y, {1: 0, 2: 0, 3: 0}, **rows)[1]), 1e-8)
    mean = special.expit(X @ estimates + rows["offset"])
    bread = np.linalg.inv(X.T * (rows["weights"] * mean * (1 - mean)) @ X)
    scores = X * (np.sqrt(rows["weights"]) * (y - mean))[:, None]
    close(model.refit(se="hc0").coefficients.std_error, np.linalg.norm(scores @ bread, axis=0), 1e-6)


def test_a_difference_of_levels_has_the_profile_of_its_own_coefficient():
    pair = lw.fit("yes ~ g", FRAME[:30], **FIRTH).pairwise("g", adjust="none", scale="link").iloc[2]
    own = lw.fit('yes ~ factor(g, ref="b")', FRAME[:30], **FIRTH).coefficients.iloc[2]
    names = ["estimate", "p_value", "ci_low", "ci_high"]
    close(pair[names], own[names], 1e-6)


def test_levels_under_a_probit_are_compared_in_probability():
    pair = lw.fit("yes ~ g", FRAME, link="probit", **BINOMIAL).pairwise("g", adjust="none").iloc[0]
    shares, sizes = (FRAME.groupby("g").yes.agg(name).to_numpy()[:2] for name in ("mean", "size"))
    close(
        [pair.estimate, pair.std_error], [shares[1] - shares[0], np.sqrt(np.sum(shares * (1 - shares) / sizes))], 1e-7
    )


@pytest.mark.parametrize("link", ["Logit", "Probit", "CLogLog"])
def test_a_dose_has_fiellers_limits(link):
    table = lw.fit("died ~ log(dose)", MOTHS, weights="n", link=link.lower(), **BINOMIAL).inverse([0.5, 0.9])
    family = sm.families.Binomial(getattr(sm.families.links, link)())
    peer = sm.GLM(MOTHS["died"], sm.add_constant(np.log(MOTHS["dose"])), family, var_weights=MOTHS["n"]).fit(tol=1e-13)
    for probability, dose, low, high, *_ in table.rows():
        line = peer.params - [family.link(probability), 0]
        form = np.outer(line, line) - Z**2 * peer.cov_params()
        limits = np.sort(np.roots([form[1, 1], 2 * form[0, 1], form[0, 0]]))
        close(np.log([dose, low, high]), [-line[0] / line[1], *limits], 1e-6)


def test_calibrate_gives_the_ed50_and_a_percentage_is_refused(run, tmp_path):
    pd.DataFrame(MOTHS).to_csv(path := tmp_path / "moths.csv", index=False)
    words = ["calibrate", path, "died ~ log2(dose)", "--family", "binomial", "--weights", "n"]
    # MASS::dose.p gives this.
    close(np.log2(json.loads(run(*words, "--json").out)["inverse"][0]["x"]), 2.23881509, 1e-7)
    assert "give 0.5" in run(*words, "--y", 50).err


@pytest.mark.parametrize("mean", [0.3, 6, 5000])
def test_limits_for_a_count_are_the_predictive_quantiles(mean):
    y = np.random.default_rng(0).poisson(mean, 25)
    y[0] = max(y[0], 2)
    limits = lw.fit("y ~ 1", {"y": y}, family="poisson").predict().row(0, named=True)
    close([limits["pi_low"], limits["pi_high"]], stats.nbinom.ppf([0.025, 0.975], y.sum(), 25 / 26))


@pytest.mark.parametrize("options", [{"family": "negative_binomial"}, {"family": "quasipoisson"}, {"se": "hc0"}])
def test_limits_for_a_count_allow_for_overdispersion(options):
    y = np.random.default_rng(0).negative_binomial(2, 0.05, 4000)
    limits = lw.fit("y ~ 1", {"y": y}, **{"family": "poisson"} | options).predict().row(0, named=True)
    assert 0.94 < np.mean((limits["pi_low"] <= y) & (y <= limits["pi_high"])) < 0.97


@pytest.mark.parametrize("family", ["negative_binomial", "quasipoisson"])
def test_overdispersion_is_offered_the_family_that_describes_it(family):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 5, 1500)
    shape = 2 if family == "negative_binomial" else np.exp(1 + x) / 5
    y = rng.poisson(np.exp(1 + x) * rng.gamma(shape, 1 / shape, len(x)))
    finding = lw.fit("y ~ x", {"x": x, "y": y}, family="poisson").check()["overdispersion"]
    assert finding.remedy.options == {"family": family}


@pytest.mark.parametrize(
    ("options", "title"),
    [
        ({"link": "probit"}, "Probit"),
        ({"method": "firth"}, "Firth"),
        (FIRTH | {"link": "probit"}, "Firth"),
        ({"family": "poisson", "link": "cloglog"}, "Poisson"),
        ({"family": "quasibinomial", "method": "firth"}, "Quasi"),
    ],
)
def test_options_that_do_not_go_together_have_a_way_on(options, title):
    with pytest.raises(lw.LinewiseError) as error:
        lw.fit("yes ~ x", FRAME, **options)
    assert str(lw.fit("yes ~ x", FRAME, **options | error.value.ways[0].options)).startswith(title)


@pytest.mark.parametrize("offset", ["", " + offset(shift)"])
def test_firths_null_deviance_is_that_of_its_fit_with_no_predictors(offset):
    frame = FRAME[:30]
    y, shift = frame.yes.to_numpy(), frame["shift"].to_numpy() if offset else 0
    linear = firth(np.ones((30, 1)), y, offset=shift)[0] + shift
    model = lw.fit(f"yes ~ x + g{offset}", frame, **FIRTH)
    close(model.stats.null_deviance, 2 * np.sum(np.logaddexp(0, linear) - y * linear), 1e-8)
    close(model.anova("model").chi_square[0], model.stats.lr)
