"""Faults that something else hides or mimics: a far row, the order of the file, or a column much like another."""

import numpy as np
import pytest
from built import cells, check, noise, remedy, seeds, series, text, ways


def names(checks):
    return [finding.name for finding in checks]


def test_a_doubtful_row_and_a_curve_do_not_hide_each_other():
    # The boiling point of water and the air's pressure in the Alps and Scotland (Forbes 1857).
    boiling = [194.5, 194.3, 197.9, 198.4, 199.4, 199.9, 200.9, 201.1, 201.4, 201.3, 203.6, 204.6, 209.5, 208.6, 210.7]
    pressure = [20.79, 20.79, 22.4, 22.67, 23.15, 23.35, 23.89, 23.99, 24.02, 24.01, 25.14, 26.57, 28.49, 27.76, 29.04]
    checks = check("y ~ x", x=[*boiling, 211.9, 212.2], y=[*pressure, 29.88, 30.06])
    # The logarithm of x bends the wrong way, and so hides the row again.
    assert remedy(checks["linearity"]) == "y ~ x + I(x^2)" and checks["outliers"].rows == (12,)


def test_a_gross_row_among_seven_is_named():
    y, f = [3.393, 0.757, 0.801, 0.838, 0.844, 0.82, 0.838], list("aabbaaa")
    assert check("y ~ f", y=y, f=f)["outliers"].rows == (1,)


@seeds(2, 3)
def test_a_curve_that_makes_the_neighbours_of_a_sorted_file_alike_is_not_denied(rng):
    x = np.linspace(-1, 1, 50)
    y = x + 1.3 * np.sin(5 * x) / 2 + series(rng.normal(size=50), 0.5) * 0.7
    assert check("y ~ x", x=x, y=y)["linearity"].verdict == "unknown"


def blocks_with_an_even_comparison(share, plots):
    """Twelve blocks with this share of the variance, in which one comparison happens to be nearly the same."""
    block, treatment = cells(12, plots)
    e = noise(12 * plots, *np.eye(12)[block].T, *np.eye(plots)[treatment].T).reshape(12, plots)
    e[:, :2] /= 20 if share > 0.5 else 2
    y = noise(12)[block] * share**0.5 + e.ravel() / e.std() * (1 - share) ** 0.5
    return y, check("y ~ t", y=y, t=text(treatment), block=text(block))["independence"]


def test_the_noise_of_few_clusters_is_not_quoted_as_a_gain():
    y, finding = blocks_with_an_even_comparison(0.6, 6)
    rows = y.reshape(12, 6) - y.reshape(12, 6).mean(axis=0)
    # The ratio of the residual standard deviations without and with the blocks in the model.
    gain = (np.square(rows).sum() / 66 / (np.square(rows - rows.mean(axis=1, keepdims=True)).sum() / 55)) ** 0.5
    assert float(finding.message.split("about ")[1].split()[0]) == pytest.approx(gain, abs=0.1)


def test_nor_is_it_a_problem_where_the_blocks_differ_little():
    finding = blocks_with_an_even_comparison(0.2, 20)[1]
    assert finding.verdict == "minor" and ways(finding)[-1] == {"formula": "y ~ t + (1 | block)"}


def test_a_number_that_two_schools_share_does_not_name_them(rng):
    school, _ = cells(30, 12)
    size = rng.permutation(900)[:30] + 100
    size[1], level = size[0], rng.normal(size=(2, 30))
    level[:, 1] = level[:, 0]
    x, y = level[:, school] + rng.normal(size=(2, 360))
    assert check("y ~ x", x=x, y=y, size=size[school], school=school + 1)["independence"].columns == ("school",)


def test_a_count_that_nearly_repeats_the_outcome_is_no_exposure(rng):
    x = rng.normal(size=600)
    born = rng.binomial(10, 1 / (1 + np.exp(0.5 - x / 2)))
    assert "exposure" not in str(check("y ~ x", {"family": "poisson"}, x=x, y=rng.binomial(born, 0.95), born=born))


def test_the_outcomes_own_rate_is_not_an_omitted_column(rng):
    x, area = rng.normal(size=200), np.exp(rng.normal(size=200))
    y = rng.poisson(30 * area * np.exp(x / 2) * rng.gamma(3, 1 / 3, 200))
    options = {"family": "negative_binomial"}
    assert "omitted_column" not in names(
        check("y ~ x + offset(log(area))", options, x=x, y=y, area=area, rate=y / area)
    )


def test_a_variance_far_past_poissons_is_a_question_however_few_the_rows():
    # Deaths of British doctors from heart disease, by age and smoking (Doll and Hill 1966).
    age, smokes = np.tile(np.arange(5), 2), np.arange(10) // 5
    years = [18790, 10673, 5710, 2585, 1462, 52407, 43248, 28612, 12663, 5317]
    data = {"y": [2, 12, 28, 28, 31, 32, 104, 206, 186, 102], "age": text(age), "smokes": smokes, "years": years}
    finding = check("y ~ age + smokes + offset(log(years))", {"family": "poisson"}, **data)["overdispersion"]
    assert finding.verdict == "unknown"


@seeds(0)
def test_groups_are_not_excused_by_the_unequal_scatter_where_they_do_slight_harm(rng):
    group, _ = cells(150, 2)
    x = np.exp(rng.normal(size=300))
    y = 2 * rng.normal(size=150)[group] + rng.normal(size=300) * x / 2
    message = check("y ~ x", x=x, y=y, group=text(group))["independence"].message
    assert "too narrow" in message and "unequal scatter" not in message


@seeds(1, 3)
def test_a_factor_that_is_spread_through_the_file_is_not_what_makes_neighbours_alike(rng):
    kind = np.repeat(np.arange(100) % 5, 3)
    x, y = series(rng.normal(size=(2, 300)), 0.3) + np.repeat(rng.normal(size=(2, 100)), 3, axis=1)
    finding = check("y ~ x", x=x, y=y, kind=text(kind))["independence"]
    assert ways(finding) == [{"order": True}]


@pytest.mark.parametrize("by_outcome", [True, False])
def test_rows_that_lie_apart_are_not_said_to_be_lost_by_their_outcome(rng, by_outcome):
    age = rng.uniform(0, 60, 300)
    y, x = age * by_outcome + rng.normal(size=300), rng.normal(size=300)
    finding = check("y ~ x + age", y=y + 30 * (age < 20), x=np.where(age < 20, np.nan, x), age=age)["missing_values"]
    assert finding.verdict == "minor" and ways(finding) == [{"impute": 20}]


def test_precision_weights_do_not_count_the_lost_rows_again(rng):
    x, y = rng.normal(size=(2, 200))
    weight = np.where(np.arange(200) < 4, 40, 1)
    data = {"x": np.where(weight > 1, np.nan, x), "y": y, "w": weight}
    data["x"][4:12] = np.nan
    options = {"weights": "w", "weight_kind": "precision"}
    assert "missing_values" not in names(check("y ~ x", options, **data | {"y": y + 1.0 * (weight > 1)}))


@seeds(0, 8)
def test_a_rare_yes_in_a_linear_model_is_no_stray(rng):
    f = rng.integers(0, 6, 30)
    f, y = text(f), (f % 2 == 0) ^ np.isin(np.arange(30), (5, 19))
    assert not ways(check("y ~ f", {"family": "gaussian"}, y=y, f=f)["outliers"])


def test_a_lasso_with_an_order_is_still_told_of_its_groups(rng):
    group, _ = cells(30, 8)
    x, y = rng.normal(size=(2, 30))[:, group] + rng.normal(size=(2, 240))
    order = rng.permutation(240)
    finding = check("y ~ x", {"method": "lasso", "order": True}, x=x[order], y=y[order], g=text(group)[order])
    assert finding["independence"].columns == ("g",)


def test_a_lassos_missed_curve_can_make_neighbours_alike(rng):
    x = rng.normal(size=300)
    y = x * x + rng.normal(size=300).cumsum() / 5
    finding = check("y ~ x", {"method": "lasso", "order": "t"}, x=x, y=y, t=np.arange(300))["independence"]
    assert finding.verdict != "problem" and "Rows with the same" not in finding.message


@seeds(1)
def test_a_panels_clusters_are_offered_without_a_change_of_the_question(rng):
    city, wave = cells(60, 2)
    x, y = rng.normal(size=(2, 60))[:, city] + rng.normal(size=(2, 120)) / 9 + wave * [[0.8], [0.5]]
    assert remedy(check("y ~ x", x=x, y=y + x / 9, city=text(city), year=1980 + 10 * wave)["independence"]) == {
        "cluster": "city"
    }


def test_years_that_spare_the_slopes_do_not_hide_countries_that_harm_them_somewhat_more(rng):
    country, year = cells(120, 12)
    x = noise(120)[country] * 2.5 + noise(12)[year] / 2 + rng.normal(size=1440)
    y = noise(120, noise(120), seed=1)[country] * 0.8 + noise(12, noise(12), seed=1)[year] * 0.8
    finding = check("y ~ x", x=x, y=y + rng.normal(size=1440) * 0.6, country=text(country), year=1950 + 5 * year)
    assert finding["independence"].columns == ("country",)


def test_a_column_that_a_fit_would_refuse_is_not_offered(rng):
    age, (x, e) = rng.integers(18, 80, 900), rng.normal(size=(2, 900))
    data = {"x": x + age / 18, "y": e + age / 18}
    assert check("y ~ x", **data, age=age)["omitted_column"].columns == ("age",)
    assert "omitted_column" not in names(check("y ~ x", **data, age=np.where(np.arange(900) < 3, -99, age)))
