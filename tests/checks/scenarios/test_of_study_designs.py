"""Designs as studies really have them: one treated unit, subjects numbered by their outcome, scores, growth curves."""

import numpy as np
import pytest
from built import cells, check, remedy, seeds, series, text, ways, words

import linewise as lw


def one_treated_state(rng, correlation):
    state, year = cells(30, 16)
    e = series(rng.normal(size=(30, 16)), correlation).ravel() * np.where(state == 0, 0.3, 1 + state / 10)
    return {"y": e + state, "law": (state == 0) & (year > 7), "state": text(state), "year": 2000 + year}


def test_one_treated_state_cannot_vouch_for_its_interval(rng):
    data = one_treated_state(rng, 0)
    finding = check("y ~ law | state + year", **data)["independence"]
    assert finding.verdict == "unknown" and "comes from one state" in finding.message
    assert check("y ~ law | state + year", {"cluster": "state"}, **data)["independence"].verdict == "ok"
    data["law"] = np.isin(data["state"], ["g0", "g1"]) & (data["year"] > 2007)
    assert check("y ~ law | state + year", **data)["independence"].verdict == "ok"


def test_clusters_are_said_to_leave_one_treated_state_no_interval(rng):
    checks = check("y ~ law + x | state + year", **one_treated_state(rng, 0.8), x=rng.normal(size=480))
    assert "law" in checks["independence"].message and "no interval" in checks["independence"].message
    assert "alone" not in checks["independence"].message


@seeds(0)
def test_an_interval_is_not_called_too_wide_and_too_narrow_at_once(rng):
    checks = check("y ~ law | state + year", **one_treated_state(rng, 0.8))
    assert "too narrow." in checks["independence"].message
    assert "too wide on this account alone" in checks["equal_variance"].message


def test_two_long_series_are_compared_by_newey_west_errors(rng):
    city, year = cells(2, 400)
    data = {"y": series(rng.normal(size=(2, 400)), 0.6).ravel(), "city": text(city), "year": 1600 + year}
    model = lw.fit("y ~ city", data)
    way = model.check()["independence"].remedy
    assert {"se": "hac", "cluster": "city", "order": "year"}.items() <= way.options.items()
    # The mean of a series with a correlation of 0.6 is twice as uncertain as that of independent rows.
    ratio = model.refit(way).coefficients["std_error"][1] / model.coefficients["std_error"][1]
    assert ratio == pytest.approx(2, rel=0.25)


def test_subjects_that_are_numbered_in_the_order_of_their_outcomes_are_groups(rng):
    subject, visit = cells(300, 4)
    y = rng.random((300, 4)) < rng.beta(0.6, 1.4, (300, 1))
    y = y[np.lexsort((*y.T, y.sum(axis=1)))].ravel()
    finding = check("y ~ visit + smokes", {"family": "binomial"}, y=y, visit=visit, smokes=subject % 2, id=subject)
    assert remedy(finding["independence"]) == {"cluster": "id"}


@pytest.mark.parametrize(("rows", "columns"), [(40, ("block", "dose")), (90, ())])
def test_crowded_cells_of_two_categories_are_no_plots(rng, rows, columns):
    block, dose, _ = cells(6, 3, rows)
    y = rng.normal(size=(6, 3))[block, dose] + rng.normal(size=len(block))
    order = rng.permutation(len(y))
    finding = check("y ~ dose", y=y[order], dose=text(dose[order]), block=text(block[order]))["independence"]
    assert finding.columns == columns


def test_clusters_are_never_given_up_for_a_few_groups_that_cut_across_them(rng):
    person, site = cells(60, 6)
    x = rng.normal(size=6)[site]
    y = rng.normal(size=60)[person] + rng.normal(size=6)[site] + rng.normal(size=360)
    finding = check("y ~ x", {"cluster": "person"}, x=x, y=y, person=text(person), site=text(site))["independence"]
    assert finding.columns == ("site",) and {"cluster": "site"} not in ways(finding)


@pytest.mark.parametrize(("spacing", "verdict"), [(3.5, "unknown"), (7, "problem")])
def test_dense_numbers_in_no_order_may_be_a_measurement(rng, spacing, verdict):
    group = rng.permutation(np.arange(80).repeat(rng.integers(1, 9, 80)))
    numbers = np.sort(rng.choice(int(80 * spacing), 80, replace=False))
    x, y = rng.normal(size=(2, 80))[:, group] + rng.normal(size=(2, len(group))) / 2
    assert check("y ~ x", x=x, y=y, minutes=numbers[group])["independence"].verdict == verdict


def test_a_later_score_of_the_outcome_is_only_a_question(rng):
    treated = np.arange(300) % 2
    pain = rng.poisson(2.5 - 1.5 * treated)
    later = np.clip(pain - (rng.random(300) < 0.4) + (rng.random(300) < 0.3), 0, 6)
    finding = check("pain ~ treated", pain=pain, treated=treated, later=later)["omitted_column"]
    assert finding.verdict == "unknown" and ways(finding) == [{"formula": "pain ~ treated + later"}]


def test_a_graded_factor_of_an_experiment_is_still_a_problem(rng):
    diet, dose, _ = cells(2, 4, 10)
    order = rng.permutation(80)
    y = diet + 2 * dose + rng.normal(size=80)
    assert check("y ~ diet", y=y[order], diet=diet[order], dose=dose[order])["omitted_column"].verdict == "problem"


def test_a_random_slope_keeps_its_fixed_slope(rng):
    pig, week = cells(30, 10)
    y = 9 * np.log(week + 1) + rng.normal(size=30)[pig] * (1 + week / 3) + rng.normal(size=300) / 2
    finding = check("y ~ week + (week | pig)", y=y, week=week + 1, pig=text(pig))["linearity"]
    assert finding.ways and not any("log(week)" in str(way) or "1/week" in str(way) for way in finding.ways)


def test_a_row_that_steers_only_its_own_random_slope_has_no_large_cooks_distance(rng):
    child, visit = cells(100, 4)
    age = np.array([0, 1, 2, 12])[visit]
    y = (3 + 3 * rng.normal(size=100))[child] * age + rng.normal(size=400)
    finding = check("y ~ age + (0 + age | child)", y=y, age=age, child=text(child))["outliers"]
    assert len(finding.rows) < 3 and "Cook" not in finding.message


def test_the_scatter_of_two_values_differs_and_has_no_extremes(rng):
    x = (np.arange(400) % 8 == 0) * 1
    finding = check("y ~ x", x=x, y=rng.normal(size=400) * (1 + 2 * x))["equal_variance"]
    assert finding.message.startswith("The scatter differs with x")


def test_rows_that_are_lost_by_their_year_are_not_lost_by_their_outcome(rng):
    state, year = cells(30, 12)
    x = rng.normal(size=360)
    data = {"x": np.where(rng.random(360) < 0.8 - year / 12, np.nan, x), "y": x - year + rng.normal(size=360)}
    told = words(check("y ~ x | state + year", **data, state=state, year=year))
    assert "according to their outcome" not in told and "according to their outcome" in words(check("y ~ x", **data))


def test_a_doubt_of_overdispersion_comes_with_a_way_to_allow_for_it():
    counts = 10 + np.tile([-5, 5, -4, 4, -3, 3], 5)
    finding = check("y ~ x", {"family": "poisson"}, y=counts, x=np.arange(30) // 2 * 0.37 % 1)["overdispersion"]
    assert finding.verdict == "unknown" and {"family": "quasipoisson"} in ways(finding)


def test_years_of_schooling_with_a_steep_effect_are_no_groups(rng):
    years = rng.choice(np.arange(4, 19), 6000, p=np.array([1, 1, 2, 1, 6, 2, 3, 2, 18, 3, 8, 2, 12, 1, 4]) / 66)
    checks = check("y ~ x", x=years + 3 * rng.normal(size=6000), y=years + 2 * rng.normal(size=6000), years=years)
    assert checks["independence"].verdict == "ok" and checks["omitted_column"].columns == ("years",)


def test_series_that_keep_to_a_trend_are_offered_it_before_their_changes(rng):
    year = np.arange(1900, 2000)
    x, y = (year - 1900) / 10 + rng.normal(size=(2, 100)) * [[1], [0.3]]
    assert remedy(check("y ~ x", x=x, y=y, year=year)["independence"]) == "y ~ x + year"


@seeds(0)
def test_the_years_of_a_monthly_series_are_no_clusters(rng):
    year, month = cells(12, 12)
    x, y = rng.normal(size=(2, 12))[:, year] + series(rng.normal(size=(2, 12, 12)), 0.7).reshape(2, -1)
    finding = check("y ~ x", {"order": "t"}, x=x, y=y, t=12 * year + month, year=2000 + year)["independence"]
    assert finding.verdict == "problem" and "cluster" not in words(finding)


@pytest.mark.parametrize("digits", [0, 2])
def test_a_confounder_is_found_in_a_file_that_was_sorted_by_it(rng, digits):
    age = np.sort(rng.normal(50, 10, 900).round(digits))
    x, y = age / 10 + rng.normal(size=(2, 900))
    checks = check("y ~ x", x=x, y=y, age=age, number=np.arange(900))
    assert checks["omitted_column"].columns == ("age",) and "with number" not in words(checks)


def test_the_scatter_is_not_said_to_follow_a_piece_of_a_spline(rng):
    x = np.linspace(0, 1, 400)
    finding = check("y ~ ns(x, 6)", x=x, y=90 * x + rng.normal(size=400) * np.where(abs(x - 0.5) < 0.2, 4, 0.5))
    assert finding["equal_variance"].message.startswith("The scatter differs with x")


def test_people_are_not_clustered_by_their_years_of_schooling(rng):
    person, years = np.arange(300).repeat(5), rng.integers(4, 18, 300)
    x, y = (rng.normal(size=(2, 300)) + years / 8)[:, person] + rng.normal(size=(2, 1500)) / 2
    assert check("y ~ x", x=x, y=y, person=person, years=years[person])["independence"].columns == ("person",)


@pytest.mark.parametrize("options", [{}, {"difference": True}])
def test_the_months_of_one_series_are_a_factor_and_no_panel(rng, options):
    year, month = cells(15, 12)
    season = rng.normal(size=12)[month] if options else np.sin(month * np.pi / 6)
    x, e = rng.normal(size=(2, 180))
    checks = check("y ~ x", options, x=x, y=x + 4 * season + e, year=2000 + year, month=1 + month)
    assert remedy(checks["omitted_column"]) == "y ~ x + factor(month)" and "cluster" not in words(checks)


def test_twelve_firms_in_the_order_of_the_years_are_a_panel(rng):
    year, firm = cells(15, 12)
    x, y = np.array([2, -1, 0, 3, -2, 1, -3, 0, 2, -2, 1, -1])[firm] + rng.normal(size=(2, 180))
    y = y + np.array([1, 1, -2, 2, -1, -2, 2, 0, -2, 1, 2, -2])[firm]
    assert remedy(check("y ~ x", x=x, y=y, year=2000 + year, firm=1 + firm)["independence"]) == {"cluster": "firm"}


@seeds(67)
def test_years_that_run_into_each_other_are_offered_newey_west_errors(rng):
    year, quarter = cells(40, 4)
    y = (series(rng.normal(size=(2, 40)), 0.55)[:, year] * 0.6 + rng.normal(size=(2, 160)))[1]
    finding = check("y ~ x", x=year + quarter / 4, y=y, year=1980 + year, quarter=1 + quarter)["independence"]
    assert finding.message.startswith("Rows with the same year") and remedy(finding) == {"se": "hac"}


@seeds(13, 19)
def test_the_largest_counties_are_no_strays_for_falling_short_of_the_wrong_one(rng):
    x = np.append([60, 56, 42], rng.lognormal(1.2, 1, 64).clip(0, 30))
    finding = check("y ~ x", x=x, y=x * np.exp(np.append([-1.2, -0.8, 1], rng.normal(0, 0.3, 64))))["outliers"]
    assert finding.verdict == "unknown" and finding.rows[0] == 3


def test_a_size_that_two_schools_share_does_not_name_the_schools(rng):
    school, child, _ = cells(30, 8, 3)
    child, size = child + 8 * school, 500 + np.minimum(school, 28)
    x, y = rng.normal(size=(2, 30))[:, school] + rng.normal(size=(2, 240))[:, child] + rng.normal(size=(2, 720)) / 4
    assert check("y ~ x", x=x, y=y, child=child, school=school, size=size)["independence"].columns == ("school",)


def test_a_resistant_fit_is_not_offered_where_most_outcomes_are_zero(rng):
    x = rng.poisson(0.3, 1500)
    y = np.where(rng.random(1500) < 0.25, np.ceil(rng.lognormal(0, 1, 1500) * (1 + 2 * x)), 0)
    finding = check("y ~ x", {"se": "hc3"}, x=x, y=y)["outliers"]
    assert finding.verdict == "unknown" and {"method": "huber"} not in ways(finding)
