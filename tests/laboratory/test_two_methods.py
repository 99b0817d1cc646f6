"""Deming's line, Passing and Bablok's, and the limits of agreement."""

import re
import tracemalloc

import numpy as np
import pytest
from laboratory.peers import orthogonal_line, passing_bablok
from scipy import optimize, special, stats
from support import close, said

import linewise as lw
from linewise.estimators.two_methods import deming, pair_slopes


def pairs(n=40, seed=0, intercept=1.0, slope=1.1, share=0.0, size=2.0):
    rng = np.random.default_rng(seed)
    true = rng.uniform(10, 100, n)
    x, y = (true + (size + share * true) * rng.normal(size=n) for _ in "xy")
    return {"x": x, "y": intercept + slope * y, "subject": np.arange(n) // 3}


def jackknife(line, units):
    lines = np.array([line(units != unit) for unit in np.unique(units)])
    return np.sqrt((len(lines) - 1) * lines.var(axis=0))


def linnet(x, y, ratio):
    line = orthogonal_line(x, y, ratio)
    for _ in range(12):
        true_x = (ratio * x + line[1] * (y - line[0])) / (ratio + line[1] ** 2)
        line = orthogonal_line(x, y, ratio, (ratio * true_x + line[0] + line[1] * true_x) ** -2)
    return line


@pytest.mark.parametrize("cluster", [None, "subject"])
@pytest.mark.parametrize(("weights", "solve"), [(None, orthogonal_line), ("1/x^2", linnet)])
def test_demings_line_and_its_jackknife(weights, solve, cluster):
    data = pairs(share=0.04, size=0)
    table = lw.fit("y ~ x", data, method="deming", variance_ratio=2.5, weights=weights, cluster=cluster).coefficients
    close(table["estimate"], solve(data["x"], data["y"], 2.5))
    units = data[cluster] if cluster else np.arange(40)
    close(table["std_error"], jackknife(lambda kept: solve(data["x"][kept], data["y"][kept], 2.5), units), 1e-7)


def test_demings_line_minimises_the_distances_to_true_points():
    data = pairs(12) | {"w": np.arange(1.0, 13)}

    def distances(p):
        return np.concatenate([data["x"] - p[2:], (data["y"] - p[0] - p[1] * p[2:]) / 2]) * np.tile(data["w"], 2) ** 0.5

    best = optimize.least_squares(distances, [0, 1, *data["x"]], xtol=1e-14, ftol=1e-14, gtol=1e-14).x[:2]
    close(lw.fit("y ~ x", data, method="deming", variance_ratio=4, weights="w").coefficients["estimate"], best, 1e-5)


def test_the_large_tables_jackknife_is_near_the_exact_one(monkeypatch):
    data, options = pairs(400, share=0.04, size=0), {"method": "deming", "weights": "1/x^2"}
    exact = lw.fit("y ~ x", data, **options).coefficients["std_error"]
    monkeypatch.setattr(deming, "MOST_REWEIGHTED", 0)
    close(lw.fit("y ~ x", data, **options).coefficients["std_error"], exact, 0.01)


@pytest.mark.parametrize("method", ["deming", "passing_bablok"])
def test_swapping_or_shifting_the_methods_keeps_the_line(method):
    data = pairs(42)
    slope = lw.fit("y ~ x", data, method=method).coefficients["estimate"][1]
    close(lw.fit("x ~ y", data, method=method).coefficients["estimate"][1], 1 / slope)
    far = {name: values + 1e8 for name, values in data.items()}
    close(lw.fit("y ~ x", far, method=method).coefficients["estimate"][1], slope, 1e-7)


@pytest.mark.parametrize("seed", range(6))
def test_passing_bablok_on_decimals_with_ties_is_that_on_whole_numbers(seed, monkeypatch):
    monkeypatch.setattr(pair_slopes, "_LEAST_LISTED", 50)
    data = pairs(45 + seed, seed, size=6)
    x, y = np.round(data["x"] / 2), np.round(data["y"] / 2)
    model = lw.fit("y ~ x", {"x": x / 10, "y": y / 10}, method="passing_bablok")
    intercept, *slope = passing_bablok(x, y)
    table = model.coefficients
    close([table["estimate"][0] * 10, *table.select("estimate", "ci_low", "ci_high").row(1)], [intercept, *slope], 1e-9)


def test_pairs_are_selected_and_counted_as_from_a_list(monkeypatch):
    monkeypatch.setattr(pair_slopes, "_LEAST_LISTED", 16)
    rng = np.random.default_rng(1)
    for levels in (3, 8, 10**6):
        u, v = rng.integers(0, levels, (2, 70)).astype(float)
        run, rise = u[:, None] - u, v[:, None] - v
        slopes = np.sort(rise[run > 0] / run[run > 0])
        first, second = pair_slopes.PairSlopes(u, v).pairs_at(
            ranks := [0, *rng.integers(0, len(slopes), 9), len(slopes) - 1]
        )
        close(rise[first, second] / run[first, second], slopes[ranks])
        close(pair_slopes.concordance(u, v), np.sign(run * rise).sum(axis=1))


def test_many_pairs_are_never_listed():
    data = pairs(8000)
    tracemalloc.start()
    lw.fit("y ~ x", data, method="passing_bablok")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8000**2 / 2


def test_a_limit_that_ties_with_one_is_no_proportional_difference():
    x = np.arange(1, 31) / 10
    model = lw.fit("y ~ x", {"x": x, "y": x + 0.3 + np.tile([0, 0.1, 0, -0.1, 0], 6)}, method="passing_bablok")
    assert "no clear proportional difference" in str(model.explain())
    assert "tie at a slope of 1.000" in said(model)
    assert model.coefficients["ci_low"][1] < 1 < model.coefficients["ci_high"][1]


def test_the_cusum_test_is_kolmogorov_and_smirnovs_of_the_two_sides():
    data = pairs(80, size=1)
    data["y"] += (data["x"] - 55) ** 2 / 150
    found = lw.agreement(data, "y", "x", method="passing_bablok")
    intercept, slope = passing_bablok(data["x"], data["y"])[:2]
    places, above = data["x"] + slope * data["y"], data["y"] > intercept + slope * data["x"]
    distance = stats.ks_2samp(places[above], places[~above]).statistic
    close(found.to_dict()["cusum"]["p_value"], special.kolmogorov(distance * np.sqrt(20)))
    assert "relation is not straight" in str(found)


@pytest.mark.parametrize(
    ("intercept", "slope", "constant", "proportional"),
    [(0, 1, "no clear", "no clear"), (8, 1, "a", "no clear"), (0, 0.8, "no clear", "a")],
)
def test_the_sentences_tell_a_constant_from_a_proportional_difference(intercept, slope, constant, proportional):
    found = lw.agreement(pairs(60, 2, intercept, slope), "y", "x", method="deming", at=50)
    text = " ".join(str(found).split())
    assert f"There is {constant} constant" in text
    assert f"There is {proportional} proportional" in text
    close(found.differences["estimate"], found.model.predict(x=50)["fit"] - 50)
    assert ("less than x does" in text) == (slope < 1)


def test_a_line_between_logarithms_is_read_in_the_columns_own_units():
    model = lw.fit("log(y) ~ log(x)", pairs(intercept=0, slope=1.2, share=0.02, size=0), method="deming")
    level, shown = map(float, re.search(r"at (\d+): ([\d.]+) \(95% CI", str(model.explain())).groups())
    close(shown, np.exp(model.predict(x=level)["fit"][0]) - level, 0.002)


def test_identity_is_drawn_only_between_like_quantities():
    def legend(**options):
        figure = lw.fit("y ~ x", pairs(), method="deming", **options).plot()
        return [text.get_text() for text in figure.axes[0].get_legend().get_texts()]

    assert "Identity" in legend()
    assert "Identity" not in legend(units={"x": "cm", "y": "kg"})


def test_each_caution_of_a_line_is_mended_by_its_way_on():
    wild = pairs()
    wild["y"][4] += 40
    for data, words in ((pairs(90, share=0.06, size=0), "scatter grows"), (wild, "Row 5 lies far")):
        caution = lw.agreement(data, "y", "x", method="deming").notices[0]
        assert words in caution.text
        assert "Caution" not in str(lw.fit("y ~ x", data, method="deming").refit(caution.ways[0]).explain())


def test_limits_of_agreement_and_their_intervals():
    data = pairs(slope=1)
    found, differences = lw.agreement(data, "y", "x"), data["y"] - data["x"]
    bias, sd = differences.mean(), differences.std(ddof=1)
    close([found.n, found.bias, found.sd, found.lower, found.upper], [40, bias, sd, bias - 1.96 * sd, bias + 1.96 * sd])
    close(found.table.row(0)[-2:], stats.ttest_1samp(differences, 0).confidence_interval())
    exact = bias + sd * stats.nct.ppf([0.025, 0.975], 39, 1.96 * np.sqrt(40)) / np.sqrt(40)
    # Zou's interval approximates the exact one.
    close(found.table.row(2)[-2:], exact, 0, 0.03 * np.ptp(exact))
    assert found.notices == []
    levels = [line.get_ydata()[0] for line in found.plot().axes[0].lines[2:]]
    close(levels, [found.bias, found.lower, found.upper])


def test_differences_that_grow_are_offered_in_percent():
    data = pairs(120, intercept=0, slope=1, share=0.05, size=0)
    (caution,) = lw.agreement(data, "y", "x").notices
    found = lw.agreement(data, "y", "x", **caution.ways[0].options)
    close(found.bias, np.mean(200 * (data["y"] - data["x"]) / (data["y"] + data["x"])))
    assert found.notices == []


def test_repeated_pairs_follow_the_analysis_of_variance():
    data = pairs(39, slope=1)
    data["y"] += np.repeat(np.arange(13), 3)
    by_subject = (data["y"] - data["x"]).reshape(13, 3)
    between, within = 3 * by_subject.mean(axis=1).var(ddof=1), by_subject.var(axis=1, ddof=1).mean()
    found = lw.agreement(data, "y", "x", cluster="subject")
    close([found.sd**2, found.table["std_error"][0] ** 2], [(between - within) / 3 + within, between / 39])


def test_equal_differences_have_no_limits():
    found = lw.agreement({"a": [0.3, 0.7, 1.3, 2.9], "b": [0.2, 0.6, 1.2, 2.8]}, "a", "b")
    assert "In all 4 pairs, a minus b is 0.1." in str(found)
    assert found.table["ci_low"].is_null().all()


@pytest.mark.parametrize(
    ("attempt", "words"),
    [
        (lambda d: lw.fit("y ~ x - 1", d, method="deming"), "one numeric predictor and an intercept"),
        (lambda d: lw.fit("y ~ 1", d, method="passing_bablok"), "one numeric predictor and an intercept"),
        (lambda d: lw.fit("I(-y) ~ x", d, method="passing_bablok"), "do not rise together"),
        (lambda d: lw.fit("y ~ x", d, method="passing_bablok", weights="1/x"), "takes no weights"),
        (lambda d: lw.fit("y ~ x", d, method="passing_bablok", cluster="subject"), "one independent pair"),
        (lambda d: lw.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [0, 9, 9, 0]}, method="deming"), "uncorrelated"),
        (lambda d: lw.fit("I(y - 90) ~ x", d, method="deming", weights="1/x^2"), "levels above zero"),
    ],
)
def test_a_stop_names_its_cause(attempt, words):
    with pytest.raises(lw.LinewiseError, match=words) as stop:
        attempt(pairs())
    assert stop.value.ways


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"at": 5}, "at is for a line"),
        ({"method": "huber"}, "Give method as deming"),
        ({"exclude": range(1, 39)}, "at least 3 pairs"),
        ({"units": {"x": "mg", "y": "g"}}, "Convert one"),
    ],
)
def test_agreement_ignores_no_option(options, words):
    with pytest.raises(lw.LinewiseError, match=words):
        lw.agreement(pairs(), "y", "x", **options)


def test_one_wrong_result_is_no_trend_of_the_differences():
    table = pairs(60, intercept=0, slope=1)
    table["y"][table["x"].argmax()] += 200
    (caution,) = lw.agreement(table, "y", "x").notices
    assert "far from the other differences" in caution.text


def test_one_cluster_asks_for_more_and_ranks_are_not_called_walds(tmp_path):
    data = {"watts": np.arange(20.0), "lactate": np.arange(20) + np.sin(np.arange(20) ** 2), "site": np.ones(20)}
    with pytest.raises(lw.LinewiseError, match="Add more clusters"):
        lw.fit("lactate ~ watts", data, method="deming", cluster="site")
    lw.fit("lactate ~ watts", data, method="passing_bablok").report(tmp_path / "lesson.md", teach=True)
    lesson = (tmp_path / "lesson.md").read_text()
    assert "Wald's F" not in lesson and "the square of the slope's statistic" in lesson
