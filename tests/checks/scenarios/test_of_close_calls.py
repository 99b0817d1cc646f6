"""Pairs of readings that lie close together, where one rule decides which the user is told."""

import numpy as np
import pytest
from built import cells, check, noise, remedy, seeds, series, text, ways


def test_a_measurement_that_sorts_the_file_is_at_most_a_question(rng):
    age = np.sort(rng.normal(28, 6, 900).round())
    finding = check("y ~ older", y=age + 3 * rng.normal(size=900), older=age > 34, age=age)["independence"]
    assert finding.verdict != "problem"


def test_sparse_numbers_with_a_tail_are_a_measurement(rng):
    length = np.exp(rng.normal(4, 1.5, 1500)).round()
    e, x = rng.normal(size=(2, int(length.max()) + 1))[:, length.astype(int)]
    finding = check("y ~ x", x=x, y=e + rng.normal(size=1500), length=length)["independence"]
    assert (finding.verdict, finding.columns) == ("unknown", ("length",))


def test_counts_on_many_days_are_no_contingency_table(rng):
    year, day = cells(2, 90)
    y = rng.poisson(20 * rng.gamma(6, 1 / 6, 180))
    finding = check("y ~ year", {"family": "poisson"}, y=y, year=text(year), day=day)["overdispersion"]
    assert finding.verdict == "problem" and "table of counts" not in finding.message


def test_a_smooth_curve_on_a_dozen_rows_is_offered_no_corner():
    x = np.arange(14.0)
    assert remedy(check("y ~ x", x=x, y=4 * np.exp(x / 4) - 9 + 2 * noise(14, x))["linearity"]) == "y ~ ns(x, 3)"


def test_a_logarithm_that_falls_far_short_of_the_curve_gives_way():
    # Rates of an enzyme's reaction with and without puromycin (Treloar 1974), which level off.
    conc = np.tile(np.repeat([0.02, 0.06, 0.11, 0.22, 0.56, 1.1], 2), 2)[:23]
    rate = [76, 47, 97, 107, 123, 139, 159, 152, 191, 201, 207, 200, 67, 51, 84, 86, 98, 115, 131, 124, 144, 158, 160]
    offered = remedy(check("rate ~ conc + state", rate=rate, conc=conc, state=text(np.arange(23) // 12))["linearity"])
    assert offered.startswith("rate ~")


@seeds(8, 26)
def test_a_logarithm_that_falls_a_little_short_of_the_curve_is_kept(rng):
    x = np.exp(rng.uniform(0, 3, 24))
    y = (1 + 10 * np.log(x)) * np.exp(0.12 * rng.normal(size=24))
    assert remedy(check("y ~ x", x=x, y=y)["linearity"]) == "log(y) ~ log(x)"


def test_the_top_of_a_bounded_score_is_no_remote_group_in_a_quantile_fit(rng):
    x = np.r_[np.ones(520), np.full(50, 2), rng.integers(3, 11, 30)]
    checks = check("y ~ x", {"method": "quantile"}, x=x, y=3 * x * (x < 7) + rng.normal(size=600))
    assert "outliers" not in [finding.name for finding in checks]


def test_the_number_of_a_panels_unit_is_not_logged(rng):
    firm, year = cells(6, 15)
    x = np.exp(rng.normal(size=90))
    y = x**2 * np.exp(0.1 * rng.normal(size=90))
    offered = remedy(check("y ~ x + firm", x=x, y=y, firm=firm + 1, year=1970 + year)["linearity"])
    assert offered == "log(y) ~ log(x) + firm"


@seeds(7, 11)
def test_a_few_groups_do_not_take_the_place_of_the_clusters_that_were_named(rng):
    firm, year = cells(6, 20)
    x, e = (rng.normal(size=20)[year] + series(rng.normal(size=(6, 20)), 0.9).ravel() / 2 for _ in "xe")
    finding = check("y ~ x + firm", x=x, y=e, firm=firm + 1, year=1970 + year)["independence"]
    assert finding.columns == ("year",) and ways(finding)[0] == {"cluster": "year"}


@seeds(7, 14)
def test_rows_that_move_no_slope_are_spoken_of_together(rng):
    x = rng.normal(size=900)
    finding = check("y ~ x", x=x, y=x + np.exp(0.6 * rng.normal(size=900)))["outliers"]
    assert "alone, no slope moves" not in finding.message


def test_a_score_of_a_few_grades_is_an_amount(rng):
    treated = np.arange(240) % 2
    y = rng.gamma(2, 1, 240) * (1.5 - treated / 2)
    later = np.clip((y / 1.5 + 0.5 * rng.normal(size=240)).round(), 0, 5)
    finding = check("y ~ treated", y=y, treated=treated, later=later)["omitted_column"]
    assert finding.verdict == "unknown" and ways(finding) == [{"formula": "y ~ treated + later"}]


def test_a_price_index_that_only_follows_the_years_is_no_omitted_column(rng):
    year = np.arange(60)
    index = np.cumsum(rng.random(60))
    x = year / 20 + rng.normal(size=60)
    checks = check("y ~ x", x=x, y=index / 6 + rng.normal(size=60), index=index, year=1950 + year)
    assert "omitted_column" not in [finding.name for finding in checks]


@seeds(11)
def test_a_row_that_steers_the_fit_is_named_beside_a_harmless_far_one(rng):
    x = np.r_[np.linspace(-2, 2, 98), 0, 9]
    y = rng.normal(size=100)
    y[98], y[99] = 5, 3.5
    assert set(check("y ~ x", x=x, y=y)["outliers"].rows) == {99, 100}


def test_a_measurement_of_many_even_values_in_order_makes_no_groups(rng):
    dose, _ = cells(40, 5)
    x = rng.normal(size=40)[dose]
    checks = check("y ~ x", x=x, y=dose / 30 + rng.normal(size=200), dose=dose)
    assert checks["independence"].columns != ("dose",)


def test_districts_that_add_nothing_to_their_people_are_not_named(rng):
    district, person, _ = cells(40, 5, 4)
    person += 5 * district
    effects = rng.normal(size=(40, 5))
    y = (effects - effects.mean(axis=1, keepdims=True) / 2).ravel()[person] + rng.normal(size=800)
    finding = check("y ~ x", x=rng.normal(size=200)[person], y=y, person=person, district=district)["independence"]
    assert finding.columns == ("person",)


@pytest.mark.parametrize(("schools", "named"), [(20, "school"), (70, "child")])
def test_numbered_schools_in_blocks_hold_their_children_if_they_are_far_fewer(rng, schools, named):
    child, _ = cells(100, 5)
    school = child * schools // 100
    y = rng.normal(size=schools)[school] + rng.normal(size=100)[child] + rng.normal(size=500) / 3
    finding = check("y ~ x", x=rng.normal(size=100)[child], y=y, child=child, school=school)["independence"]
    assert finding.columns == (named,)


def test_two_labels_whose_cells_are_uneven_make_no_plots(rng):
    sector, region = rng.choice(8, 400, p=np.arange(1, 9) / 36), rng.choice(4, 400, p=[0.1, 0.2, 0.3, 0.4])
    x, e = rng.normal(size=(2, 8, 4))[:, sector, region]
    checks = check("y ~ x", x=x, y=e + rng.normal(size=400), sector=text(sector), region=text(region))
    assert len(checks["independence"].columns) < 2


def test_a_fractional_number_that_two_rows_share_by_chance_makes_no_groups(rng):
    person = np.r_[np.arange(300), 300 + np.arange(300) // 3]
    income, e, x = rng.normal(size=(3, 400))[:, person]
    assert check("y ~ x", x=x, y=e + rng.normal(size=600) / 2, income=income)["independence"].columns == ()


def test_cooks_distance_counts_the_absorbed_effects(rng):
    unit, _ = cells(20, 3)
    x, y = rng.normal(size=(2, 60))
    x[0], y[0] = 5, 12
    absorbed, written = (check(f, x=x, y=y, unit=text(unit))["outliers"] for f in ("y ~ x | unit", "y ~ x + unit"))
    distances = [found.message.partition("Cook's distance of ")[2][:3] for found in (absorbed, written)]
    assert distances[0] == distances[1] != ""


def test_a_curve_over_the_waves_is_not_offered_the_waves_as_clusters(rng):
    tree, wave = cells(40, 13)
    treated = tree % 2
    y = 3 * np.sin(wave / 1.2) + rng.normal(size=40)[tree] * 4 + rng.normal(size=520) / 4
    checks = check("y ~ time + treated", y=y, time=wave * 30.0, treated=treated, tree=tree, wave=wave)
    assert ways(checks["independence"])[0] == {"cluster": "tree"}


def test_one_of_a_few_absorbed_groups_may_supply_a_slope(rng):
    city, year = cells(4, 30)
    checks = check("y ~ law | city", y=rng.normal(size=120), law=(city == 0) & (year > 14), city=text(city))
    assert "comes from one" not in checks["independence"].message


@pytest.mark.parametrize(("formula", "told"), [("y ~ x + f", "as x rises"), ("y ~ f + f:x", "differs with f and x")])
def test_the_spread_follows_a_number_unless_that_is_split_by_a_factor(rng, formula, told):
    f, x = rng.integers(0, 3, 900), rng.uniform(0, 1, 900)
    y = 5 * (f == 1) + rng.normal(size=900) * np.exp(2 * x * (1 if "+ f:" not in formula else f == 2))
    assert told in check(formula, x=x, y=y, f=text(f))["equal_variance"].message


def test_years_that_hold_the_quakes_are_named_though_only_the_quakes_stand_in_blocks(rng):
    quake, _ = cells(24, 8)
    year = rng.permutation(24)[quake] // 2
    y = 2 * rng.normal(size=12)[year] + rng.normal(size=24)[quake] / 3 + rng.normal(size=192)
    finding = check("y ~ x", x=rng.normal(size=12)[year], y=y, quake=quake, year=text(year))["independence"]
    assert finding.columns == ("year",)


def test_years_that_spare_the_slope_do_not_hide_states_that_do_not(rng):
    state, year = cells(50, 16)
    x = rng.normal(size=50)[state] + rng.normal(size=800) / 5
    y = 2 * rng.normal(size=16)[year] + rng.normal(size=50)[state] * 1.3 + rng.normal(size=800)
    finding = check("y ~ x", x=x, y=y, state=text(state), year=text(year))["independence"]
    assert (finding.verdict, finding.columns) == ("problem", ("state",))
