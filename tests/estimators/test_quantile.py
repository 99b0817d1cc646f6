"""Quantile regression against quantreg, linear programming, and its own invariants."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.optimize import linprog
from support import DATA, close, mixed, said

import linewise as lw
from linewise.estimators.quantile import cluster_bootstrap, preprocessing
from linewise.estimators.quantile.regression import centre_name


def fit(formula, data, quantile=0.5, **options):
    return lw.fit(formula, data, method="quantile", quantile=quantile, **options)


def numbers(model):
    return np.array([model.coefficients[name] for name in ("estimate", "std_error")], dtype=float)


def least_loss(x, y, weights, quantile):
    """The optimum of the dual linear program."""
    limits = np.column_stack([(quantile - 1) * weights, quantile * weights])
    return -linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=limits).fun


def loss(residuals, weights, quantile):
    return float((weights * residuals * (quantile - (residuals < 0))).sum())


def awkward(seed, n, levels):
    """Ties, whole numbers, many zeros or wild tails, with a rare level and sometimes weights."""
    rng = np.random.default_rng(seed)
    x, noise = rng.normal(size=n) if seed % 2 else rng.integers(0, 4, n).astype(float), rng.normal(size=n)
    group = np.r_[np.arange(levels), rng.choice(levels, n - levels, p=rng.dirichlet(np.ones(levels)))]
    wild = rng.standard_cauchy(n) * np.exp(x)
    y = [x + noise, np.round(x + noise), 0.1 * rng.poisson(1 + group % 3), np.maximum(0, noise), wild][seed % 5]
    weights = rng.choice([0.5, 1, 2, 3], n) if seed % 3 == 0 else np.ones(n)
    frame = pd.DataFrame({"y": y, "x": x, "g": [f"g{k}" for k in group], "w": weights})
    return frame, np.column_stack([np.eye(levels)[group], x]), float(rng.choice([0.1, 0.25, 0.5, 0.5, 0.97]))


@pytest.fixture
def banded(monkeypatch):
    """Take the way of a large table at a few thousand rows."""
    monkeypatch.setattr(preprocessing, "DIRECT_ROWS", 0)


@pytest.mark.parametrize("quantile", [0.1, 0.5, 0.75])
@pytest.mark.parametrize("weighted", [False, True])
def test_it_agrees_with_quantreg(quantile, weighted):
    answers = pd.read_csv(DATA / "models" / "quantile.csv").query("tau == @quantile and weighted == @weighted")
    model = fit("y ~ x + g", DATA / "models" / "quantile-data.csv", quantile, weights="w" if weighted else None)
    close(model.coefficients["estimate"], answers.estimate, 1e-11)
    # Two estimates of one density differ by their sampling errors.
    close(model.coefficients["std_error"], answers.std_error, 0.5)


@pytest.mark.parametrize("seed", range(30))
def test_it_reaches_the_least_loss_at_a_vertex(seed):
    frame, x, quantile = awkward(seed, *[(12, 2), (90, 4), (400, 50)][seed // 10])
    residuals = fit("y ~ x + g", frame, quantile, weights="w").residuals
    close(loss(residuals, frame.w, quantile), least_loss(x, frame.y, frame.w, quantile), 1e-9, 1e-11)
    assert np.linalg.matrix_rank(x[np.abs(residuals) < 1e-10]) == np.linalg.matrix_rank(x)


@pytest.mark.parametrize("seed", range(10))
def test_a_band_gives_the_same_fit_under_any_chunking(seed, monkeypatch):
    frame, x, quantile = awkward(seed, 9000, 3)
    whole = fit("y ~ x + g", frame, quantile, weights="w")
    close(loss(whole.residuals, frame.w, quantile), least_loss(x, frame.y, frame.w, quantile))
    monkeypatch.setattr(preprocessing, "DIRECT_ROWS", 0)
    # So narrow a band is crossed by many rows, and has to widen.
    monkeypatch.setattr(preprocessing, "_REACH", 0.3 if seed < 5 else 3.0)
    close(numbers(fit("y ~ x + g", frame, quantile, weights="w", chunk_rows=1700)), numbers(whole), 1e-7, 1e-12)


def test_the_bootstrap_fits_rows_that_repeat():
    model = fit("y ~ x + g", mixed(), 0.7)
    close(model.bootstrap(100, seed=0)["std_error"], model.coefficients["std_error"], 0.4)


def test_a_band_holds_few_rows_even_among_ties(monkeypatch):
    held, join = [], preprocessing.concatenated_rows
    monkeypatch.setattr(preprocessing, "concatenated_rows", lambda p: held.append(sum(map(len, p))) or join(p))
    rng = np.random.default_rng(0)
    model = fit("y ~ x", {"x": rng.normal(size=200_000), "y": rng.integers(1, 4, 200_000)})
    assert model.coefficients["estimate"].to_list() == [2, 0]
    assert 0 < max(held) < 25_000


@pytest.mark.parametrize(("offset", "unit"), [(1e9, 1), (0, 1e-30), (0, 1e30)])
def test_offsets_and_units_change_nothing(offset, unit):
    frame = mixed().assign(x=lambda f: np.round(f.x * 64) / 64, y=lambda f: np.round(f.y * 1024) / 1024)
    moved = frame.assign(x=frame.x + offset, y=(frame.y + offset) * unit)
    close(numbers(fit("y ~ x + g", moved, 0.3))[:, 1:] / unit, numbers(fit("y ~ x + g", frame, 0.3))[:, 1:], 1e-6)


def test_a_far_row_may_go_any_further():
    frame = mixed()
    far, further = (frame.assign(y=frame.y.where(frame.index != 7, value)) for value in (1e3, 1e15))
    close(numbers(fit("y ~ x + z", further)), numbers(fit("y ~ x + z", far)))


def test_an_offset_and_an_aliased_column():
    frame = mixed()
    model = fit("y ~ x + I(2 * x) + offset(z)", frame, 0.8)
    close(numbers(model)[:, :2], numbers(fit("I(y - z) ~ x", frame, 0.8)))
    assert np.isnan(numbers(model)[:, 2]).all()


@pytest.mark.parametrize(
    ("y", "median", "unique"),
    [([1, 2, 4, 9], 2, False), ([1, 2, 2, 9], 2, True), ([1, 2, 4, 9, 11], 4, True), ([1, 1, 1, 5, 5, 7], 1, False)],
)
def test_it_says_when_other_fits_are_as_good(y, median, unique):
    for order in (y, y[::-1]):
        model = fit("y ~ 1", {"y": order})
        assert model.coefficients["estimate"][0] == median
        assert ("not unique" not in said(model)) == unique


def test_frequency_weights_are_repeated_rows():
    frame = mixed(120).assign(n=lambda f: np.ceil(f.w).astype(int))
    model = fit("y ~ x + g", frame, 0.7, weights="n", weight_kind="frequency")
    repeated = fit("y ~ x + g", frame.loc[frame.index.repeat(frame.n)], 0.7)
    close(model.coefficients.iloc[:, 1:], repeated.coefficients.iloc[:, 1:], 1e-7)
    assert model.stats.n == frame.n.sum()


@pytest.mark.parametrize("kind", ["precision", "sampling"])
def test_the_size_of_other_weights_does_not_matter(kind):
    small, large = (
        fit("y ~ x", mixed().assign(w=lambda f, k=k: f.w * k), weights="w", weight_kind=kind) for k in (1e-3, 1e4)
    )
    close(numbers(small), numbers(large), 1e-7)


def test_errors_follow_each_groups_own_spread():
    n, quantile = 60_000, 0.8
    group = np.arange(n) % 2
    y = np.random.default_rng(0).normal(size=n) * (1 + 9 * group)
    unit = np.sqrt(quantile * (1 - quantile) / (n / 2)) / stats.norm.pdf(stats.norm.ppf(quantile))
    close(numbers(fit("y ~ 0 + factor(g)", {"y": y, "g": group}, quantile))[1], [unit, 10 * unit], 0.12)


def test_intervals_cover_under_unequal_spread():
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        x = rng.uniform(0, 4, 100)
        slope = fit("y ~ x", {"x": x, "y": (0.5 + x) * rng.normal(size=100)}, 0.75).coefficients.row(1, named=True)
        covered.append(slope["ci_low"] <= stats.norm.ppf(0.75) <= slope["ci_high"])
    assert 0.92 < np.mean(covered) < 0.98


def test_one_step_among_ties_is_no_evidence_unless_it_is_certain():
    def scores(threes):
        return [2] * 200 + [3] * threes + [4] * (600 - threes) + [5] * 200

    close_call, clear = (
        fit("y ~ g", {"y": scores(300 + gap) + scores(300 - gap), "g": ["a"] * 1000 + ["b"] * 1000}) for gap in (5, 150)
    )
    assert close_call.coefficients["estimate"].to_list() == clear.coefficients["estimate"].to_list() == [3, 1]
    assert close_call.coefficients["p_value"][1] > 0.05 > 1e-6 > clear.coefficients["p_value"][1]
    assert "many ties" in said(clear)
    assert not said(fit("y ~ x", mixed()))


def test_what_rests_on_one_row_or_few_is_said():
    frame = mixed(60)
    frame.loc[0, "g"] = "once"
    model = fit("y ~ x + g", frame, 0.95)
    assert model.coefficients["std_error"].isna().tolist() == [False] * 4 + [True]
    assert "Few rows lie above the 95th percentile" in said(model)


@pytest.mark.parametrize("most_rows", [0, 10**6])
def test_copies_of_a_row_in_one_cluster_add_nothing(most_rows, monkeypatch):
    monkeypatch.setattr(cluster_bootstrap, "MOST_ROWS", most_rows)
    frame = mixed(400).assign(row=range(400))
    model = fit("y ~ x + z", pd.concat([frame] * 9), cluster="row")
    assert (model.stats.se, model.stats.n_clusters) == ("bootstrap" if most_rows else "kernel", 400)
    close(numbers(model), numbers(fit("y ~ x + z", frame)), 0.3)


def test_the_cluster_bootstrap_ignores_order_and_chunks_and_is_saved(tmp_path):
    frame = mixed()
    model = fit("y ~ x", frame, cluster="g:h")
    close(numbers(fit("y ~ x", frame[::-1], cluster="g:h", chunk_rows=41)), numbers(model), 1e-8)
    model.save(tmp_path / "model.json")
    close(lw.load(tmp_path / "model.json").coefficients["ci_low"], model.coefficients["ci_low"])


def test_a_clusters_own_indicator_has_no_clustered_error():
    errors = numbers(fit("y ~ x + g", mixed(), cluster="g"))[1]
    assert np.isnan(errors).tolist() == [True, False, True, True]


def test_a_dask_frame_gives_the_same_fit(banded):
    dask = pytest.importorskip("dask.dataframe")
    frame = mixed(6000)[["x", "y", "z"]]
    close(numbers(fit("y ~ x + z", dask.from_pandas(frame, npartitions=3))), numbers(fit("y ~ x + z", frame)), 1e-8)


def test_a_logged_outcome_gives_its_own_percentile():
    model, new = fit("log(y) ~ x", mixed(), 0.9), {"x": [3, 6]}
    close(model.predict(new, scale="response")["fit"], np.exp(model.predict(new)["fit"]))
    for scale in ("median", "mean"):
        with pytest.raises(lw.LinewiseError, match=f"90th percentile, and gives no {scale}") as error:
            model.predict(new, scale=scale)
        assert error.value.ways[0].options == {"scale": "response"}
    percent = 100 * np.expm1(model.coefficients["estimate"][1])
    assert f"the 90th percentile of y is {percent:.2f}% higher" in str(model.explain(per={"x": 1}))


@pytest.mark.parametrize("value", [0, 1, 90, -0.5, np.nan, "half", [0.1, 0.9], True])
def test_a_quantile_is_one_share(value):
    with pytest.raises(lw.LinewiseError, match="quantile must be one number"):
        fit("y ~ x", mixed(), value)


def test_percentiles_are_named():
    names = {0.01: "1st", 0.02: "2nd", 0.025: "2.5th", 0.11: "11th", 0.23: "23rd", 0.57: "57th", 0.999: "99.9th"}
    assert {value: centre_name(value) for value in names} == {k: f"{name} percentile" for k, name in names.items()}


def test_the_figure_draws_each_quantiles_own_fit():
    frame = mixed()
    lines, trace = fit("y ~ x", frame, 0.33).plot("quantiles", per={"x": 1}).axes
    for line, quantile in zip(lines.lines[-5:], (0.1, 0.25, 0.5, 0.75, 0.9), strict=True):
        close(line.get_ydata(), fit("y ~ x", frame, quantile).predict({"x": line.get_xdata()})["fit"])
    quantiles, slopes = trace.lines[1].get_data()
    assert len(quantiles) == 20
    close(slopes, [fit("y ~ x", frame, quantile).coefficients["estimate"][1] for quantile in quantiles])


def test_the_sensitivity_table_has_only_fits_of_the_quantile():
    text = str(fit("y ~ x", mixed(40), 0.7).check().sensitivity)
    assert "bootstrap" in text
    assert not re.search("Huber|classical|HC3|Cook|least.squares", text)


def test_a_streamed_table_that_needs_too_many_rows_held_is_refused(banded, monkeypatch):
    dd = pytest.importorskip("dask.dataframe")
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"x": rng.normal(size=3000), "y": rng.normal(size=3000)})
    expected = numbers(fit("y ~ x", data))
    monkeypatch.setattr(preprocessing, "MOST_CELLS", 800)
    with pytest.raises(lw.DataError, match=r"at most 100 are held .* Load the table into memory"):
        fit("y ~ x", dd.from_pandas(data, npartitions=3))
    assert numbers(fit("y ~ x", data)) == pytest.approx(expected)


@pytest.mark.parametrize("seed", [6, 8, 11, 41])
def test_clusters_of_rows_that_lie_on_one_line_but_for_rounding(seed):
    rng = np.random.default_rng(seed)
    inches, cluster = rng.normal(79, 3.6, 435).round(), rng.integers(0, 300, 435)
    data = {"metres": (inches * 0.0254).round(2), "inches": inches, "g": cluster}
    slope = lw.fit("metres ~ inches", data, method="quantile", cluster="g").coefficients.row(1, named=True)
    assert slope["ci_low"] < 0.0254 < slope["ci_high"] < slope["ci_low"] + 0.002


@pytest.mark.parametrize("direct_rows", [0, 10**6])
@pytest.mark.parametrize(("offset", "noise"), [(1000, 0), (0, 1e-13), (0, 1e-12)])
def test_rows_that_lie_on_one_line_but_for_rounding_reach_the_least_loss(offset, noise, direct_rows, monkeypatch):
    monkeypatch.setattr(preprocessing, "DIRECT_ROWS", direct_rows)
    for seed in (0, 1, 2, 14, 74, 86):
        rng = np.random.default_rng(seed)
        inches, weights = rng.normal(79, 3.6, 1500).round(), rng.exponential(size=1500)
        metres = (offset + inches * 0.0254).round(2) * (1 + noise * rng.normal(size=1500))
        residuals = fit(
            "metres ~ inches", {"metres": metres, "inches": inches, "w": weights}, 0.9, weights="w"
        ).residuals
        x = np.column_stack([np.ones(1500), inches - 79])
        close(loss(residuals, weights, 0.9), least_loss(x, metres - np.median(metres), weights, 0.9), 1e-8)


def test_the_seed_steers_the_cluster_bootstrap():
    first, again, other = (numbers(fit("y ~ x", mixed(), cluster="firm", seed=seed))[1] for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).all()
    close(first, other, 0.2)
