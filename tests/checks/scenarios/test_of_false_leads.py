"""Findings that once pointed the wrong way: a symptom for its cause, a copy of a predictor for groups."""

import numpy as np
import pytest
from built import cells, check, noise, problems, remedy, seeds, series, text, ways
from scipy.signal import lfilter


def test_weekdays_with_one_slope_get_a_factor_and_are_no_missed_seasons(rng):
    day = np.arange(1_400) % 7
    y = np.array([7, 11, 12.5, 12.2, 12.3, 12, 8])[day] + 0.3 * rng.normal(size=1_400)
    y[rng.choice(np.flatnonzero(day % 6), 30)] -= 4  # Holidays.
    checks = check("y ~ day", {"order": True}, day=day + 1, y=y)
    assert remedy(checks["linearity"]) == "y ~ factor(day)" and checks["independence"].verdict == "ok"


def test_seasons_stand_beside_a_curve_whose_remedy_only_weakens_their_verdict(rng):
    t = np.arange(108)
    y = 1.2 * np.cos(t * np.pi / 6) + ((t - 54) / 30) ** 2 + 0.75 * rng.normal(size=108)
    finding = check("y ~ t", {"order": "t"}, t=t, y=y)["independence"]
    assert "every 12 rows" in finding.message and "once the missed pattern is allowed for" in finding.message


@seeds(15, 19)
def test_errors_that_swing_of_themselves_are_no_seasons(rng):
    x, e = rng.normal(size=(2, 80))
    finding = check("y ~ x", {"order": True}, x=x, y=lfilter([1], [1, -1.4, 0.7], e))["independence"]
    assert "seasons" not in finding.message


@pytest.mark.parametrize(("is_sorted", "verdict"), [(False, "unknown"), (True, "problem")])
def test_a_factor_that_the_outcome_may_decide_is_a_question_unless_it_was_laid_out(rng, is_sorted, verdict):
    x, e, doubt = rng.normal(size=(3, 600))
    vote = np.digitize(0.4 * x + e + 0.4 * doubt, [-0.9, 0.6])
    order = np.argsort(vote, kind="stable") if is_sorted else slice(None)
    finding = check("y ~ x", x=x[order], y=(0.4 * x + e)[order], vote=text(vote[order]))["omitted_column"]
    assert finding.verdict == verdict and ways(finding) == [{"formula": "y ~ x + vote"}]


@seeds(1, 2)
def test_a_factor_that_drives_the_predictor_too_is_no_result_of_the_outcome(rng):
    (x, e), site = rng.normal(size=(2, 200)), rng.choice(3, 200, p=[0.5, 0.3, 0.2])
    assert list(problems(check("y ~ x", x=2 * site + x, y=3 * site + e, site=text(site)))) == ["omitted_column"]


@pytest.mark.parametrize("slope", [0, 1])
def test_a_factor_that_spares_the_slopes_is_no_result_of_the_outcome(rng, slope):
    (x, e), kind = rng.normal(size=(2, 300)), rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    assert "omitted_column" in problems(check("y ~ x", x=x, y=slope * x + 3 * kind + e, kind=text(kind)))


def test_a_faint_likeness_of_neighbours_makes_no_clusters_of_a_few_waves(rng):
    wave, (x, e) = np.arange(8_000) // 1_000, rng.normal(size=(2, 8_000))
    y = x * (1 + 0.08 * (-1) ** wave) + series(e, 0.06)
    assert check("y ~ x", x=x, y=y, wave=wave)["independence"].verdict == "minor"


def test_another_measure_of_a_predictor_makes_no_groups(rng):
    size = rng.integers(1, 9, 1_500) + rng.integers(0, 40, 1_500)
    y = size + rng.normal(size=50)[size] * 0.4 + rng.normal(size=1_500)
    assert check("y ~ size", size=size, y=y, area=size**2 / 7)["independence"].verdict == "ok"


@pytest.mark.parametrize("label", [np.array, text])
@pytest.mark.parametrize("is_smooth", [True, False])
@seeds(1)
def test_a_copy_of_the_time_makes_groups_only_by_shocks(rng, label, is_smooth):
    person, time = cells(40, 12)
    along = 0.7 * np.log(time + 0.3) if is_smooth else 0.5 * rng.normal(size=12)[time]
    y = rng.normal(size=40)[person] + along + rng.normal(size=480)
    finding = check("y ~ time + (1 | person)", y=y, time=time, person=person, year=label(2000 + time))["independence"]
    assert ("year" in finding.columns) != is_smooth


@seeds(9, 20)
def test_scores_at_both_ends_of_a_few_rows_are_a_question(rng):
    y = np.where(np.isin(np.arange(30), [0, 2, 5, 7]), 38, np.repeat([25, 39, 39], 10)) + 1.8 * rng.normal(size=30)
    y[[15, 16]] -= 12
    finding = check("y ~ group", group=text(cells(3, 10)[0]), y=y)["outliers"]
    assert finding.verdict == "unknown" and len(finding.rows) > 5


@seeds(1)
def test_a_row_that_is_not_far_does_not_cancel_a_curve(rng):
    x = np.append(rng.uniform(50, 200, 28), [245, 245, 264, 335])
    assert remedy(check("y ~ x", x=x, y=75 - 11 * np.log(x) + 1.5 * rng.normal(size=32))[0]) == "y ~ log(x)"


@seeds(9, 17)
def test_a_long_upper_tail_is_offered_a_logarithm(rng):
    a, b, _ = cells(3, 4, 4)
    finding = check("y ~ a + b", a=text(a), b=text(b), y=1 / (1.6 + a + b / 2 + 0.5 * rng.normal(size=48)))["outliers"]
    assert "is skewed" not in finding.message and ways(finding)[:1] == [{"formula": "log(y) ~ a + b"}]


@seeds(1)
def test_a_power_law_is_not_given_a_parabola_that_hides_its_faults(rng):
    x = np.exp(np.append(rng.normal(3, 2.5, 25), [9, 9.4, 11]))
    y = x**0.75 * np.exp(0.6 * rng.normal(size=28) - 5 * (np.arange(28) > 24))
    assert remedy(check("y ~ x", x=x, y=y)["linearity"]) == "log(y) ~ log(x)"


@seeds(1)
def test_logarithms_that_leave_a_slight_curve_are_named_beside_a_spline(rng):
    z = rng.uniform(-5, 2, 300)
    finding = check("y ~ x", x=np.exp(z), y=np.exp(0.8 * z + 0.2 * np.sin(1.5 * z) + 0.3 * rng.normal(size=300)))[0]
    assert finding.remedy and ways(finding)[1:] == [{"formula": "log(y) ~ log(x)"}]


def test_years_that_repeat_get_no_logarithm(rng):
    year = rng.integers(1900, 2000, 200)
    x = rng.lognormal(size=200)
    y = x**2 * np.exp(0.2 * rng.normal(size=200))
    assert remedy(check("y ~ x + year", x=x, year=year, y=y)["linearity"]) == "log(y) ~ log(x) + year"


def test_seasons_speak_of_no_missed_pattern_where_there_is_none(rng):
    finding = check("y ~ x", {"order": True}, x=rng.normal(size=96), y=3 * (np.arange(96) % 4) + rng.normal(size=96))
    assert "every 4 rows" in finding["independence"].message and "missed pattern" not in finding["independence"].message


def test_two_years_of_strong_seasons_are_enough(rng):
    y = 9 * np.tile(rng.normal(size=12), 2) + rng.normal(size=24)
    assert "every 12 rows" in check("y ~ x", {"order": True}, x=rng.normal(size=24), y=y)["independence"].message


def test_a_scale_that_brings_a_curve_is_not_offered_beside_a_wrong_row():
    x = np.arange(4.0, 15)
    y = 4 + 0.345 * x + 0.003 * noise(11) + 4.25 * (x == 13)
    assert ways(check("y ~ x", x=x, y=y)["outliers"]) == [{"exclude": [10]}]


def test_gaps_beside_an_outcome_of_words(rng):
    x = np.where(np.arange(200) % 4, rng.normal(size=200), np.nan)
    assert (
        "50 rows"
        in check("y ~ x", {"family": "binomial"}, x=x, y=rng.choice(["no", "yes"], 200))["missing_values"].message
    )


def test_each_missing_random_term_is_named_for_what_it_is(rng):
    person, item = cells(30, 12)
    y = rng.normal(size=30)[person] + 2 * rng.normal(size=12)[item] + rng.normal(size=360)
    finding = check("y ~ x + (1 | person)", y=y, x=rng.normal(size=12)[item], person=person, item=text(item))
    assert "give each item its own level" in str(finding["independence"])


def test_harmless_spread_in_a_mixed_model_is_offered_no_other_model(rng):
    g, (x, e) = np.arange(1_200) // 20, rng.uniform(-1, 1, (2, 1_200))
    finding = check("y ~ x + (1 | g)", g=g, x=x, y=x + rng.normal(size=60)[g] + (1 + x / 3) * e)["equal_variance"]
    assert finding.verdict == "minor" and not finding.ways


@seeds(88)
def test_robust_errors_are_no_remedy_for_a_wrong_row(rng):
    x = np.repeat([1.0, 2, 5, 7, 9, 14], [2, 2, 3, 2, 3, 2])
    y = 4 - 0.75 * x + 0.07 * x * rng.normal(size=14) + 6 * (np.arange(14) == 12)
    assert remedy(check("y ~ x", x=x, y=y)["outliers"]) == {"exclude": [13]}


@seeds(2)
def test_a_curve_in_the_rows_that_scatter_most_is_not_put_down_to_related_rows(rng):
    x = rng.lognormal(size=100)
    finding = check("y ~ x", x=x, y=x + x**2 * rng.normal(size=100))["linearity"]
    assert "rests on the rows that scatter most" in finding.message


@seeds(0)
def test_a_slope_whose_likelihood_shows_no_variation_is_not_asked_about(rng):
    block, level, _ = cells(3, 4, 4)
    y = rng.normal(size=3)[block] + 0.4 * rng.normal(size=12)[4 * block + level] + rng.normal(size=48)
    assert check("y ~ level + (1 | block)", y=y, level=text(level), block=block)["random_slopes"].verdict == "ok"


@seeds(0, 1, 3)
def test_two_rows_of_a_group_that_disagree_are_measured_from_each_other(rng):
    g, (x, e) = np.arange(60) // 2, rng.normal(size=(2, 60))
    y = x + rng.normal(size=30)[g] + e + 20 * (np.arange(60) == 0)
    # The second route: one indicator for the first row, beside one for each group.
    columns = np.column_stack([np.arange(60) == 0, x, np.eye(30)[g]])
    estimates, (squares,) = np.linalg.lstsq(columns, y)[:2]
    t = estimates[0] / np.sqrt(squares / 28 * np.linalg.inv(columns.T @ columns)[0, 0])
    finding = check("y ~ x | g", x=x, y=y, g=g)["outliers"]
    assert sorted(finding.rows) == [1, 2] and finding.verdict == "problem"
    assert float(finding.message.split("by up to ")[1].split()[0]) == pytest.approx(t, rel=0.05)


def test_large_amounts_are_no_years(rng):
    x = 2_000 * np.exp(rng.uniform(0, 5, 200))
    assert remedy(check("y ~ x", x=x, y=np.log(x) + 0.1 * rng.normal(size=200))["linearity"]) == "y ~ log(x)"


@seeds(9)
def test_a_tail_in_a_narrow_range_is_offered_no_logarithm(rng):
    a, b, _ = cells(3, 4, 4)
    y = 0.5 + 1 / (1.6 + a + b / 2 + 0.5 * rng.normal(size=48))
    finding = check("y ~ a + b", a=text(a), b=text(b), y=y)["outliers"]
    assert finding.rows and "log(y)" not in str(finding)
