"""The bootstrap's quick ways, against refitting by brute force."""

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from support import close, mixed

import linewise as lw
from linewise.inference.resampling import bootstrap, wild
from linewise.inference.resampling.resampled_fits import ResampledFits, resampled_fits


def clustered_t(x, y, groups, null):
    inverse = np.linalg.pinv(x)
    estimates = inverse @ y
    return (estimates[1] - null) / np.linalg.norm(np.bincount(groups, inverse[1] * (y - x @ estimates)))


def test_the_wild_bootstrap_is_that_of_refitting_under_the_null():
    frame = mixed(60).assign(firm=lambda d: d.firm % 6)
    table = lw.fit("y ~ z + x", frame, cluster="firm").bootstrap(199, seed=3)
    x, y, groups = np.column_stack([np.ones(60), frame.z, frame.x]), frame.y.to_numpy(), frame.firm.to_numpy()
    weights = np.random.default_rng(np.random.SeedSequence(3)).choice(wild._WEIGHTS, (199, 6))

    def p_value(null):
        others = x[:, [0, 2]]
        fitted = null * x[:, 1] + others @ np.linalg.lstsq(others, y - null * x[:, 1])[0]
        drawn = [clustered_t(x, fitted + (y - fitted) * each[groups], groups, null) for each in weights]
        return (1 + np.sum(np.abs(drawn) >= abs(clustered_t(x, y, groups, null)) * (1 - 1e-9))) / 200

    close(table.p_value[1], p_value(0))
    for limit, outward in ((table.ci_low[1], -1e-6), (table.ci_high[1], 1e-6)):
        assert p_value(limit + outward) <= 0.05 < p_value(limit - outward)


def test_six_clusters_hold_the_level():
    rng, groups, rejected = np.random.default_rng(2), np.repeat(np.arange(6), 10), 0
    for seed in range(200):
        frame = {"g": groups, "x": rng.normal(size=6)[groups], "y": rng.normal(size=6)[groups] + rng.normal(size=60)}
        rejected += lw.fit("y ~ x", frame, cluster="g").bootstrap(199, seed)["p_value"][1] <= 0.05
    assert rejected <= 18


def test_rows_that_are_correlated_in_time_are_not_shuffled():
    with pytest.raises(lw.LinewiseError, match="Newey-West"):
        lw.fit("y ~ x", mixed(), se="hac", order="t").bootstrap()


def drawn(model, monkeypatch, resamples=6):
    """The times that each unit is drawn, the coefficients as they are found, and what fits them in full."""
    found = []

    def draws(fits, *_):
        units = fits.fit.row_count if fits.clusters is None else fits.clusters.max() + 1
        times = np.random.default_rng(1).multinomial(units, np.full(units, 1 / units), resamples).astype(float)
        found.extend([times, fits.coefficients([times]), ResampledFits(fits.fit, fits.view, fits.clusters)])
        return found[1]

    monkeypatch.setattr(bootstrap, "_draws", draws)
    monkeypatch.setattr(bootstrap, "_table", lambda *_: {"term": []})
    monkeypatch.setattr(bootstrap, "LEAST_CLUSTER_DF", 0)
    model.bootstrap(resamples)
    return found


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + g", {}),
        ("y ~ 0 + g + z", {"weights": "w"}),
        ("y ~ z * g", {"weights": "w", "weight_kind": "frequency"}),
        ("y ~ x + g + h + twin", {}),
    ],
)
@pytest.mark.parametrize("rare_baseline", [False, True])
def test_sparse_refits_equal_dense_ones(formula, options, rare_baseline, monkeypatch):
    rng = np.random.default_rng(3)
    codes = np.repeat(np.arange(110), rng.integers(3, 9, 110))
    codes = np.append([0, 0] if rare_baseline else [0] * 30, codes + 1)
    x, z, y = rng.normal(size=(3, len(codes)))
    rows = {"x": 1e6 + x, "z": z, "y": y + codes, "w": rng.integers(1, 3, len(y)), "g": [f"g{k:03}" for k in codes]}
    rows |= {"h": [f"h{k}" for k in rng.integers(0, 12, len(y))], "twin": 1.0 * (codes == 5)}
    model = lw.fit(formula, rows, **options)
    with monkeypatch.context() as sparse_only:
        sparse_only.delattr("linewise.solver.reweighting.solved_effects")
        sparse_only.delattr("linewise.inference.resampling.resampled_fits.solved_effects")
        sparse = drawn(model, monkeypatch, 4)[1]
    monkeypatch.setattr("linewise.solver.reweighting.works_from_codes", lambda *_: False)
    dense = drawn(model, monkeypatch, 4)[1]
    assert 0 < np.isnan(dense).mean() < 0.9
    close(sparse, dense, 1e-9, 1e-9)


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ x + g", {"weights": "w"}),
        ("yes ~ x + g", {"family": "binomial"}),
        ("yes ~ x + z", {"family": "binomial", "link": "cloglog", "cluster": "firm"}),
        ("yes ~ x", {"family": "binomial", "method": "firth"}),
        ("count ~ x + g + offset(log(z))", {"family": "quasipoisson", "weights": "w"}),
        ("yes ~ x + g + offset(z / 9)", {"family": "binomial", "method": "firth", "cluster": "firm"}),
        ("count ~ x", {"family": "negative_binomial"}),
        ("count ~ x + g + offset(log(z))", {"family": "negative_binomial", "weights": "w"}),
        ("count ~ x | firm", {"family": "poisson", "cluster": "firm"}),
    ],
)
def test_each_quick_way_gives_the_fit_in_full(formula, options, monkeypatch):
    times, quick, in_full = drawn(lw.fit(formula, mixed(), **options), monkeypatch, 3)
    assert np.isfinite(quick).all()
    close(quick, in_full.coefficients([times]), 1e-8)


@pytest.mark.parametrize(
    ("formula", "options"),
    [("y ~ x + g", {"family": "binomial", "method": "firth"}), ("count ~ x", {"family": "negative_binomial"})],
)
def test_few_rows_need_no_fit_in_full_where_a_level_or_the_overdispersion_is_lost(formula, options, monkeypatch):
    rng, x = np.random.default_rng(2), np.linspace(-2, 2, 30)
    rows = {"x": x, "y": 1 * (x > rng.logistic(size=30)), "count": rng.poisson(np.exp(1.5 + x / 3)), "g": [*"ab" * 15]}
    rows["g"][14:16], rows["y"][14:16] = "cc", [0, 1]
    model = lw.fit(formula, rows, **options)
    with monkeypatch.context() as quick_only:
        quick_only.delattr(ResampledFits, "_in_full")
        times, quick, in_full = drawn(model, monkeypatch, 16)
    close(quick, in_full.coefficients([times]), 1e-5, 1e-6)


def test_resamples_that_separate_completely_need_no_fit_in_full(monkeypatch):
    x = np.linspace(-2, 2, 40)
    model = lw.fit("y ~ x", {"x": x, "y": [0] * 19 + [1, 0] + [1] * 19}, family="binomial")
    monkeypatch.delattr(ResampledFits, "_in_full")
    times, quick, _ = drawn(model, monkeypatch, 20)
    assert np.array_equal(np.isnan(quick).all(axis=1), (times[:, 19] == 0) | (times[:, 20] == 0))


@pytest.mark.parametrize("levels", [12, 40])
def test_a_level_that_loses_its_events_costs_only_its_own_coefficient(levels, monkeypatch):
    rng, codes = np.random.default_rng(4), np.arange(8 * levels) % levels
    x, y = rng.normal(size=len(codes)), np.where(np.arange(len(codes)) < 2 * levels, 1, 0)
    model = lw.fit("y ~ x + factor(g)", {"y": y, "x": x, "g": codes}, family="binomial")
    monkeypatch.delattr(ResampledFits, "_in_full")
    all_times, quick, _ = drawn(model, monkeypatch)
    for times, found in zip(all_times, quick, strict=True):
        is_open = (np.bincount(codes, times * y) > 0) & (np.bincount(codes, times * (1 - y)) > 0)
        rows = np.repeat(np.arange(len(y)), (times * is_open[codes]).astype(int))
        columns = np.column_stack([x, np.eye(levels)[codes][:, is_open]])
        close(found[1], sm.Logit(y[rows], columns[rows]).fit(disp=False).params[0], 1e-7)
        assert np.array_equal(np.isfinite(found[2:]), is_open[1:] & is_open[0])
    assert np.isnan(quick).any()


@pytest.mark.parametrize("terms", ["x + marker", "x * marker"])
@pytest.mark.parametrize("link", ["Logit", "Probit", "CLogLog"])
def test_a_resample_that_separates_keeps_its_finite_coefficients_without_a_fit_in_full(terms, link, monkeypatch):
    x, y = np.random.default_rng(5).normal(size=80), np.arange(80) % 2
    x[:4], marker = [1, 2, 3, 4], 1 * (np.arange(80) < 4)
    model = lw.fit(f"y ~ {terms}", {"y": y, "x": x, "marker": marker}, family="binomial", link=link.lower())
    monkeypatch.delattr(ResampledFits, "_in_full")
    # The marked rows lose their events, or their non-events, or under the interaction the rows that overlap.
    marked = [[2, 0, 1, 0], [0, 1, 0, 3], [1, 2, 0, 1] if "*" in terms else [0, 0, 1, 0]]
    times, fit = np.hstack([marked, np.random.default_rng(6).poisson(1.0, (3, 76))]).astype(float), model._result.fit
    family = sm.families.Binomial(getattr(sm.families.links, link)())
    for own, found in zip(times, resampled_fits(fit, fit.sample(80), None).coefficients([times]), strict=True):
        rows = np.repeat(np.arange(4, 80), own[4:].astype(int))
        close(found[:2], sm.GLM(y[rows], sm.add_constant(x[rows]), family).fit(tol=1e-13).params, 1e-6, 1e-7)
        assert np.isnan(found[2:]).all()


@pytest.mark.parametrize("units", [2, 3, 1000, 3900, 4096, 70_000])
def test_every_unit_is_as_likely_to_be_drawn(units):
    resamples = 700_000 // units
    times = bootstrap._times_drawn(np.random.default_rng(units), resamples, units)
    assert (times.sum(axis=1) == units).all()
    assert 0.001 < stats.chisquare(times.sum(axis=0)).pvalue < 0.999
    close(times.var(), 1 - 1 / units, 0.01)


def test_resamples_that_mostly_fail_are_given_up_early(monkeypatch):
    model, tried = lw.fit("y ~ x", mixed(), method="huber"), []

    def fails_by_turns(fits, _):
        tried.append(1)
        return np.full(2, np.nan) if len(tried) % 2 else fits.fit.solution.estimates

    monkeypatch.setattr(ResampledFits, "_in_full", fails_by_turns)
    with pytest.raises(lw.DataError, match="over 10% of the resamples"):
        model.bootstrap(seed=1)
    assert len(tried) < 30


def test_a_tenth_of_the_resamples_may_fail(monkeypatch):
    model, tried = lw.fit("y ~ x", mixed(), method="huber"), []

    def fails_at_times(*_):
        tried.append(1)
        return np.full(2, np.nan if len(tried) % 10 == 1 else len(tried))

    monkeypatch.setattr(ResampledFits, "_in_full", fails_at_times)
    close(model.bootstrap(200).std_error, np.std([k for k in range(1, 201) if k % 10 != 1], ddof=1))


@pytest.mark.parametrize("most_columns", [0, 400])
@pytest.mark.parametrize(
    ("terms", "options"),
    [("y ~ x + z", {}), ("y ~ x + z", {"weights": "w"}), ("count ~ x + z", {"family": "poisson", "chunk_rows": 70})],
)
def test_the_wild_bootstrap_refits_effects_that_cross_the_clusters(terms, options, most_columns, monkeypatch):
    monkeypatch.setattr("linewise.estimators.absorbed.clusters.MOST_COLUMNS", most_columns)
    for absorbed, indicators in (("firm + h", "factor(firm) + h"), ("h", "h")):
        ours, theirs = (
            lw.fit(formula, mixed(200), cluster="firm", **options).bootstrap(199, seed=1).set_index("term")
            for formula in (f"{terms} | {absorbed}", f"{terms} + {indicators}")
        )
        columns = ["p_value", "ci_low", "ci_high"]
        close(ours[columns], theirs.loc[["x", "z"], columns], 1e-5)
