"""What the findings and the explanation say, held to the numbers that a reader can work out from the tables."""

import re

import numpy as np
import statsmodels.api as sm

import linewise as lw
from linewise.describe.effects.estimate import Estimate
from linewise.narrative.phrases.rounding import rounded

X, E = np.random.default_rng(21).normal(size=(2, 60))


def stray_row():
    y = X + E
    y[X.argmax()] = 25
    return {"x": X, "y": y}


def test_a_move_says_whose_standard_error_measures_it():
    data, others = stray_row(), X.max() > X
    whole, rest = (sm.OLS(data["y"][rows], sm.add_constant(X[rows])).fit() for rows in (slice(None), others))
    shift = abs(whole.params[1] - rest.params[1]) / rest.bse[1]
    assert f"({shift:.1f} standard errors of that fit)" in lw.fit("y ~ x", data).check()["outliers"].message


def test_a_move_that_overdispersion_excuses_is_not_denied():
    rng = np.random.default_rng(2)
    x = rng.normal(size=200)
    y = rng.negative_binomial(2, 2 / (2 + np.exp(3 + 0.3 * x)))
    y[np.argsort(x)[150]] = 260
    model = lw.fit("y ~ x", {"x": x, "y": y}, family="poisson")
    finding, slope = model.check()["outliers"], model.coefficients.row(1, named=True)
    after = model.refit(exclude=finding.rows).coefficients["estimate"][1]
    assert abs(after - slope["estimate"]) > slope["std_error"]
    assert re.search("the slope moves from .* once the errors are as wide as they should be", finding.message)


def test_findings_use_the_labels_and_remedies_the_columns():
    checks = lw.fit("y ~ x + z", {**stray_row(), "z": E[::-1]}, labels={"x": "Daily dose", "y": "Response"}).check()
    message = checks["outliers"].message
    assert "has response = 25 at daily dose = " in message
    assert "the coefficient of daily dose moves" in message


def test_a_large_excess_of_variance_in_few_rows_is_not_called_chance():
    y = np.array([20, 33, 14, 29, 19, 36, 24, 41])
    data = {"x": np.arange(8.0) ** 1.1, "y": y}
    peer = sm.GLM(y, sm.add_constant(data["x"]), family=sm.families.Poisson()).fit()
    finding = lw.fit("y ~ x", data, family="poisson").check()["overdispersion"]
    assert finding.verdict == "unknown"
    assert f"about {(peer.pearson_chi2 / peer.df_resid) ** 0.5:.1f} times too narrow" in finding.message


def test_overdispersion_widens_the_intervals_by_its_root():
    y = np.random.default_rng(3).negative_binomial(2, 2 / (2 + np.exp(2 + 0.8 * X)))
    peer = sm.GLM(y, sm.add_constant(X), family=sm.families.Poisson()).fit()
    message = lw.fit("y ~ x", {"x": X, "y": y}, family="poisson").check()["overdispersion"].message
    assert f"so the intervals are about {(peer.pearson_chi2 / peer.df_resid) ** 0.5:.1f} times too narrow" in message


def test_a_row_of_trials_is_shown_as_a_share():
    events = np.random.default_rng(4).binomial(40, 0.2, 60)
    events[7] = 39
    model = lw.fit("cbind(k, n - k) ~ x", {"x": X, "k": events, "n": np.full(60, 40)}, family="binomial")
    assert "has a share of 0.975 at" in model.check()["outliers"].message


def test_unequal_spread_points_to_limits_that_follow_it(diabetes):
    model = lw.fit("progression ~ bmi", diabetes)
    assert 'limits set to "spread"' in model.check()["equal_variance"].message


def test_a_ratio_has_no_idle_decimals_and_is_never_zero():
    assert rounded(Estimate(261.59, 535.0, 2.7, 0.006, 4.76, 14361.65), ratio=True) == ("262", "4.76", "14,362")
    assert rounded(Estimate(0.04, 0.2, -0.7, 0.5, 2.9e-6, 551.49), ratio=True) == ("0.04", "3e-06", "551")
    assert rounded(Estimate(100.25, 0.11, 4e3, 0.0, 100.03, 100.47), ratio=True) == ("100.25", "100.03", "100.47")


def test_a_difference_in_probability_stays_within_100_points():
    # Mirrored rows leave z a coefficient of 0, with a vast error.
    x, y = np.tile(X, 2), np.tile(np.random.default_rng(9).integers(2, size=60), 2)
    data = {"x": x, "z": x + 0.001 * np.append(E, -E), "y": y}
    text = " ".join(str(lw.fit("y ~ x + z", data, family="binomial").explain(per={"z": 0.1})).split())
    limits = re.findall(r"percentage points \(95% CI (\S+) to (\S+)\)", text)
    assert max(abs(float(limit.replace(",", ""))) for pair in limits for limit in pair) == 100


def test_an_age_of_0_and_1_is_no_yes_or_no():
    assert "yes" not in str(lw.fit("y ~ age", {"age": (X > 0).astype(int), "y": X + E}).explain())


def test_a_row_far_below_the_fit_is_not_put_down_to_a_skewed_outcome():
    rng = np.random.default_rng(5)
    x = rng.uniform(1, 3, 400)
    y = x * np.exp(0.5 * rng.normal(size=400))
    x[0], y[0] = 7, 2
    message = lw.fit("y ~ x", {"x": x, "y": y}).check()["outliers"].message
    assert "such values are ordinary. That may not explain row 1," in message
    assert not re.match(r"Rows? 1\b", message)


def test_a_missed_curve_does_not_hide_a_row_that_steers_the_fit():
    x = np.append(np.linspace(1, 5, 59), 9)
    y = x**2 + E
    cook = sm.OLS(y, sm.add_constant(x)).fit().get_influence().cooks_distance[0][-1]
    assert (
        f"Row 60 has a Cook's distance of {cook:.0f}" in lw.fit("y ~ x", {"x": x, "y": y}).check()["outliers"].message
    )


def test_rows_chosen_by_a_date_with_a_zone_can_be_checked(tmp_path):
    lines = (f"2024-01-0{1 + at % 2}T00:00:00+01:00,{x},{x + e}" for at, (x, e) in enumerate(zip(X, E, strict=True)))
    (path := tmp_path / "days.csv").write_text("\n".join(["day,x,y", *lines]))
    chosen = lw.fit("y ~ x", path, where={"day": "2024-01-02"}).check()
    alone = lw.fit("y ~ x", {"x": X[1::2], "y": (X + E)[1::2]}).check()
    assert [finding.verdict for finding in chosen] == [finding.verdict for finding in alone]
