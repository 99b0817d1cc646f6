"""Wrong rows, long tails and unequal spread with a known truth."""

import numpy as np
from built import cells, check, noise, problems, remedy, seeds, series, text, ways, words

import linewise as lw


def with_first(values, *firsts):
    return np.append(firsts, values[len(firsts) :])


def test_a_row_is_shown_with_the_predictors_that_it_pulls(rng):
    x = rng.normal(size=(5, 60))
    x[4, 0] = 4
    finding = check("y ~ .", **dict(zip("abcde", x, strict=True)), y=with_first(rng.normal(size=60), 20))["outliers"]
    assert finding.columns == ("e",) and " at e = 4" in finding.message


def test_the_expected_value_of_a_wrong_count_is_that_of_the_other_rows():
    x, y = np.append(1, np.linspace(-1, 1, 99)), np.append(300, np.rint(20 + 4 * noise(99)))
    others = lw.fit("y ~ x", {"x": x[1:], "y": y[1:]}, family="poisson").predict(x=1)["fit"][0]
    message = check("y ~ x", {"family": "poisson"}, x=x, y=y)["outliers"].message
    assert f"(expected {others:.3g})" in message and "scatter is" not in message


def test_a_row_that_decides_significance_is_a_question():
    x = np.append(2.6, noise(39))
    y = np.append(4.1, 0.22 * x[1:] + noise(39, x[1:], seed=1))
    finding = check("y ~ x", x=x, y=y)["outliers"]
    assert finding.verdict == "unknown" and "covers zero" in finding.message


def test_a_large_cooks_distance_that_moves_no_slope_is_minor():
    x = np.linspace(-1, 1, 9)
    finding = check("y ~ 0 + x + one", x=x, one=np.ones(9), y=x + noise(9))["outliers"]
    assert finding.verdict in ("ok", "minor")


def test_a_resistant_fit_is_not_blamed_for_a_row_that_it_resists(rng):
    x, e = rng.normal(size=(2, 60))
    finding = check("y ~ x", {"method": "huber"}, x=with_first(x, 1.5), y=with_first(e, 30))["outliers"]
    assert finding.rows == (1,) and "Cook" not in finding.message and "huber" not in str(finding.ways)


def test_one_row_is_spoken_of_as_one_and_several_as_several(rng):
    x, e = with_first(rng.normal(size=80), 2, 2), rng.normal(size=80)
    one, two = (check("y ~ x", x=x, y=with_first(e, *wrong))["outliers"].spell() for wrong in ([25], [25, 25]))
    assert ("it out" in one, "them out" in two, "seldom all" in two) == (True, True, False)


def test_many_rows_are_no_mistakes_unless_they_stand_apart(rng):
    x, e = rng.normal(size=(2, 200))
    assert "seldom all" in check("y ~ x", x=x, y=with_first(e, *(30 + e[:9]))[rng.permutation(200)])["outliers"].message
    x, e = with_first(x, *(6 + x[:9] / 9)), with_first(e, *(e[:9] - 12))
    assert "seldom all" not in check("y ~ x", x=x, y=x + e)["outliers"].message


def test_remote_rows_on_both_sides_of_the_fit_are_no_group(rng):
    x, e = rng.normal(size=(2, 100))
    finding = check("y ~ x", x=with_first(x, 6, 6.1, 6.2), y=with_first(e, 20, 20, -20))["outliers"]
    assert len(finding.rows) == 3 and "stands apart" not in finding.message


def test_a_level_in_the_model_makes_no_row_remote(rng):
    rare = np.arange(200) < 12
    y = with_first(rng.normal(size=200), 20, 20)
    finding = check("y ~ x + poly", x=rng.normal(size=200), poly=text(rare * 1), y=y)["outliers"]
    assert "stands apart" not in finding.message


def test_a_value_is_named_only_if_most_far_rows_share_it_beyond_chance(rng):
    x, e = rng.normal(size=(2, 300))
    rows = np.arange(300)
    y = e + 30 * (rows % 30 == 0)
    assert "lab = g1" in check("y ~ x", x=x, y=y, lab=text(((rows % 30 < 2) & (rows < 240)) * 1))["outliers"].message
    for lab in (text(((rows % 30 == 0) & (rows < 120)) * 1), text((rows % 30 < 27) * 1), (rows % 30 < 2) + 0.5):
        assert "of them have" not in check("y ~ x", x=x, y=y, lab=lab)["outliers"].message


def test_far_rows_that_share_a_level_of_the_model_are_not_adjusted_for_again(rng):
    lab = np.arange(300) % 15
    y = rng.normal(size=300) + 30 * np.isin(np.arange(300), [0, 15, 30])
    assert "formula" not in words(check("y ~ x + lab", x=rng.normal(size=300), lab=text(lab), y=y)["outliers"].ways)


def test_a_long_list_of_rows_is_not_offered(rng):
    x, e = rng.normal(size=(2, 1_000))
    x[:120], e[:120] = 8 + x[:120] / 9, e[:120] - 20
    order = rng.permutation(1_000)
    finding = check("y ~ x", x=x[order], y=(x + e)[order])["outliers"]
    assert len(finding.rows) == 120 and "exclude" not in words(finding)


@seeds(1)
def test_a_few_wrong_rows_of_a_positive_outcome_get_no_logarithm(rng):
    x, e = rng.normal(size=(2, 40))
    finding = check("y ~ x", x=with_first(x, 1.5), y=12 + with_first(e, -11.5))["outliers"]
    assert ways(finding)[0] == {"exclude": [1]} and "log(" not in words(finding)


def test_a_steering_row_gets_a_scale_first_only_where_the_spread_grows():
    x = np.append(22, np.linspace(1, 10, 59))
    finding = check("y ~ x", {"se": "hc3"}, x=x, y=x * (1 + with_first(noise(60), 1.1) / 5))["outliers"]
    assert ["formula" in way for way in ways(finding)] == [True, False]
    x = np.append(20, np.linspace(1, 10, 29))
    assert ways(check("y ~ x", x=x, y=5 + x + np.append(3.6, noise(29, x[1:])))["outliers"]) == [{"exclude": [1]}]


def test_a_steering_row_that_is_not_remote_gets_no_resistant_fit():
    x = np.append(2.6, np.linspace(-1.5, 1.5, 10))
    assert ways(check("y ~ x", x=x, y=x + np.append(4.5, noise(10, x[1:])))["outliers"]) == [{"exclude": [1]}]


@seeds(4)
def test_a_row_that_a_thin_design_cannot_excuse_is_a_question(rng):
    x = rng.normal(size=(3, 16))
    finding = check("y ~ a + b + c", a=x[0], b=x[1], c=x[2], y=np.append(6.5, noise(15, *x[:, 1:])))["outliers"]
    assert finding.rows[0] == 1 and "even where none is wrong" not in finding.message


def test_an_influential_row_is_named_beside_a_harmless_far_one():
    x = np.append([0, 7], noise(198))
    y = np.append([6, 3.2], noise(198, x[2:], seed=1).clip(-2, 2))
    assert sorted(check("y ~ x", x=x, y=y)["outliers"].rows) == [1, 2]


def test_a_curve_that_swamps_the_scatter_names_no_rows(rng):
    x = np.append(np.linspace(0, 3, 59), 4)
    checks = check("y ~ x", x=x, y=np.exp(x) - 9 + with_first(rng.normal(size=60), 9) / 1e3)
    assert [checks[name].verdict for name in ("independence", "outliers")] == ["unknown"] * 2
    assert "nearly all" in checks["outliers"].message and "nearly all" in checks["independence"].message


def test_a_wrong_row_stands_out_from_a_long_tail(rng):
    x = rng.normal(size=300)
    y = np.exp(x / 3 + rng.normal(size=300))
    finding = check("y ~ x", x=x, y=with_first(y, 1e5))["outliers"]
    assert (finding.verdict, finding.rows) == ("problem", (1,))


def test_a_spell_of_another_unit_is_no_long_tail(rng):
    rows = np.arange(200)
    y = (10 + rng.normal(size=200)) * np.where((rows >= 70) & (rows < 110), 10, 1)
    finding = check("y ~ x", x=rng.normal(size=200), y=y)["outliers"]
    assert len(finding.rows) == 40 and "ordinary" not in finding.message


def test_a_second_population_at_the_end_of_a_file_is_no_spell(rng):
    y = rng.normal(size=200) + 12 * (np.arange(200) >= 140)
    assert check("y ~ x", x=rng.normal(size=200), y=y)["outliers"].verdict != "problem"


@seeds(1)
def test_one_far_row_does_not_make_its_level_noisy(rng):
    g = np.arange(30) % 6
    finding = check("y ~ g", g=text(g), y=with_first(rng.normal(size=30), 14))["outliers"]
    assert finding.rows == (1,) and "between groups" not in finding.message


def test_only_a_factor_of_the_model_excuses_its_noisy_level(rng):
    g = rng.permutation(np.arange(120) % 10)
    data = {"x": rng.normal(size=120), "g": text(g), "y": rng.normal(size=120) * np.where(g == 0, 12, 1)}
    assert "between groups" in words(check("y ~ x + g", **data)["outliers"])
    assert "between groups" not in words(check("y ~ x | g", **data)) + words(check("y ~ x", **data))


def test_a_level_without_scatter_is_no_account_of_far_rows(rng):
    g = np.arange(120) % 3
    y = with_first(rng.normal(size=120) * (g < 2), 40.1, 40.2)
    assert sorted(check("y ~ 0 + g", g=text(g), y=y)["outliers"].rows)[:2] == [1, 2]


def test_one_far_row_above_a_pile_is_still_a_stray(rng):
    y = with_first(rng.integers(3, size=200) * (rng.random(200) < 0.7), 23)
    assert remedy(check("y ~ x", x=with_first(rng.normal(size=200), 2), y=y)["outliers"]) == {"exclude": [1]}


def test_a_pile_among_related_rows_still_explains_its_tail(rng):
    g = np.arange(40).repeat(10)
    level = rng.normal(size=40)[g]
    y = np.exp(level + rng.normal(size=400)) * (level + rng.normal(size=400) > 0)
    checks = check("y ~ x", x=rng.normal(size=400), g=text(g), y=y)
    assert checks["outliers"].verdict != "problem" and checks["independence"].columns == ("g",)


def test_a_rare_outcome_under_least_squares_is_no_outlier(rng):
    checks = check("y ~ x", x=rng.normal(size=200), y=(np.arange(200) % 25 == 0) * 1.0)
    assert checks["outliers"].verdict == "ok" and "two values" in checks["normality"].message


def test_a_median_sets_no_row_aside(rng):
    x = rng.normal(size=400)
    assert not check("y ~ x", {"method": "quantile", "quantile": 0.95}, x=x, y=x + rng.normal(size=400)).problems


def test_a_move_is_sized_by_the_errors_that_groups_call_for(rng):
    g = np.arange(30).repeat(10)
    x, y = rng.normal(size=30)[g], 2 * noise(30)[g] + rng.normal(size=300)
    x[0], y[0] = 3, 25
    data = {"x": x, "y": y, "g": text(g)}
    assert "as wide as they should be" in words(check("y ~ x", **data)["outliers"])
    assert "as wide as they should be" not in words(check("y ~ x", {"se": "hc3"}, **data)["outliers"])


def test_a_row_that_makes_a_curve_is_offered_the_curve_too():
    x = np.append(22, np.linspace(1, 10, 99))
    finding = check("y ~ x", {"se": "hc3"}, x=x, y=x * (1 + np.append(2.2, noise(99)) / 8))["outliers"]
    assert ways(finding) == [{"exclude": [1]}, {"formula": "log(y) ~ log(x)"}, {"formula": "y ~ x + I(x^2)"}]


def test_a_slope_that_rests_on_one_row_is_told_though_it_is_not_significant():
    x = np.append(noise(20), 300)
    assert "rests on row 21" in check("y ~ x", x=x, y=noise(21, x, seed=1))["outliers"].message


def test_the_piece_of_a_spline_or_a_lone_level_rests_on_no_row():
    x = np.append(np.linspace(0, 1, 30), 40)
    assert "rests on row" not in words(check("y ~ ns(x, 3)", x=x, y=noise(31)))
    finding = check("y ~ g:x", x=x, g=text((np.arange(31) == 5) * 1), y=noise(31))["outliers"]
    assert "g[g1]" not in finding.message


def test_a_spread_is_told_by_what_it_follows(rng):
    x, z, e = rng.normal(size=(3, 600))
    g = np.arange(600) % 2

    def told(formula, y):
        return check(formula, x=x, z=z, g=text(g), y=y)["equal_variance"].message

    assert "as the fitted value rises" in told("y ~ x + z", 5 * (x + z) + e * np.exp((x + z) / 4))
    assert "as z rises" in told("y ~ x + z", 5 * x + e * np.exp(z / 3))
    assert "differs with g" in told("y ~ x + g", 5 * x + e * (1 + 2 * g))


def test_a_spread_along_absorbed_effects_is_not_put_down_to_the_slope(rng):
    g = np.arange(600) % 30
    y = 5 * g + rng.normal(size=600) * (1 + g / 8)
    finding = check("y ~ x | g", x=rng.normal(size=600), g=text(g), y=y)["equal_variance"]
    assert "as the fitted value rises" in finding.message


@seeds(0, 7)
def test_a_shape_is_told_by_what_is_clearest(rng):
    x = rng.normal(size=1_000)

    def told(y):
        return check("y ~ x", x=x, y=y)["normality"].message

    assert "lighter tails" in told(rng.uniform(size=1_000))
    assert "negative binomial" in told(rng.poisson(1.5, 1_000))
    for y in (rng.poisson(1.5, 1_000) / 3, rng.poisson(1.5, 1_000) + 50, 7 - rng.poisson(1.5, 1_000).clip(0, 7)):
        assert "skewed" in told(y) and "negative binomial" not in told(y)


@seeds(7)
def test_a_far_tail_that_widens_robust_errors_leaves_the_spread_open(rng):
    x, e = rng.normal(size=100), rng.lognormal(size=100)
    x[e.argmax()] = 1.8
    finding = check("y ~ x", x=x, y=e - 3)["equal_variance"]
    assert (finding.verdict, ways(finding)) == ("unknown", [{"se": "hc3"}])


@seeds(9)
def test_a_tail_that_widens_no_error_leaves_the_spread_alone(rng):
    x, e = rng.normal(size=200), rng.lognormal(size=200)
    x[e > 5] /= 9
    assert check("y ~ x", x=x, y=e - 3)["equal_variance"].verdict == "ok"


def test_the_tail_of_a_skewed_series_is_no_trend_in_its_spread(rng):
    x, e = series(rng.normal(size=(2, 200)), 0.8)
    assert problems(check("y ~ x", {"order": True}, x=x, y=np.exp(e / 2) - 5)) == ["independence"]


def test_clean_tables_of_every_size_are_left_alone(rng):
    for n in (12, 25, 60):
        x = rng.normal(size=(3, n))
        checks = check("y ~ a + b + c", a=x[0], b=np.exp(x[1]), c=x[2], y=x[0] + x[2] + rng.normal(size=n))
        assert not checks.problems


def test_an_exact_fit_and_one_with_nothing_to_judge_say_so():
    x, g = np.arange(12.0), np.arange(12) // 3
    exact = check("y ~ x", x=x, y=2 * x)
    assert [exact[name].verdict for name in ("linearity", "outliers")] == ["ok", "unknown"]
    assert "too few rows free" in check("y ~ x", x=x[:3], y=[1, 3, 2])["outliers"].message
    assert "Nothing is estimated" in check("y ~ 1 | g", g=g, y=noise(12))["linearity"].message


def test_a_predictor_that_only_wrong_rows_vary_shows_no_curve():
    x = np.append([1, 2, 3], np.zeros(60))
    finding = check("y ~ x", x=x, y=np.append([40, -60, 90], noise(60)))["linearity"]
    assert finding.verdict == "unknown"


def test_a_slight_lack_of_fit_in_the_cells_of_a_design_is_no_outlier(rng):
    dose, _ = cells(6, 4)
    assert "exclude" not in words(check("y ~ dose", dose=dose, y=dose + 9 * (dose == 5) + rng.normal(size=24) / 3))


def test_a_mixed_model_quotes_no_studentized_residual_of_least_squares(rng):
    g = np.arange(20).repeat(5)
    y = with_first(rng.normal(size=100), 15) + rng.normal(size=20)[g]
    finding = check("y ~ x + (1 | g)", g=g, x=rng.normal(size=100), y=y)["outliers"]
    assert finding.rows[0] == 1 and "studentized" not in finding.message


def test_a_row_that_only_shifts_the_level_is_minor_whatever_its_cooks_distance():
    x, z = np.append(0, noise(11)), np.append(0, noise(11, noise(11), seed=1))
    finding = check("y ~ 0 + g + x", g=text((np.arange(12) < 2) * 1), x=x, y=z + 3.5 * (np.arange(12) == 0))["outliers"]
    assert finding.verdict != "problem"


def test_a_remote_row_under_a_resistant_fit_is_judged_by_that_fit():
    x = np.append(4, noise(19))
    finding = check("y ~ x", {"method": "huber"}, x=x, y=np.append(2.4, noise(19, x[1:], seed=1)))["outliers"]
    assert "Cook" not in finding.message


def test_a_row_that_moves_a_slope_by_a_standard_error_is_named_among_many_predictors():
    others = {f"z{at}": np.append(0, noise(80, seed=at)) for at in range(2, 9)}
    x = np.append(4, noise(80))
    y = np.append(3.2, noise(80, x[1:], *(z[1:] for z in others.values()), seed=1).clip(-2, 2))
    assert check("y ~ .", x=x, y=y, **others)["outliers"].rows == (1,)


def test_a_far_row_that_moves_nothing_is_named_beside_one_that_steers():
    x = np.append([0, 5], noise(198))
    y = np.append([5.5, 0], noise(198, x[2:], seed=1).clip(-2, 2))
    assert 1 in check("y ~ x", x=x, y=y)["outliers"].rows


def test_harmless_rows_in_a_thin_design_are_minor(rng):
    a, b = cells(3, 12)
    assert check("y ~ a + b", a=text(a), b=text(b), y=rng.normal(size=36))["outliers"].verdict in ("ok", "minor")


def test_a_stray_in_a_thin_design_is_not_excused_by_it(rng):
    x = rng.normal(size=(4, 20))
    y = with_first(rng.normal(size=20), 9)
    finding = check("y ~ .", **dict(zip("abcd", x, strict=True)), y=y)["outliers"]
    assert finding.rows[0] == 1 and "even where none is wrong" not in finding.message


def test_a_tail_and_a_stray_are_told_apart(rng):
    x, y = rng.normal(size=400), np.exp(rng.normal(size=400))
    finding = check("y ~ x", x=with_first(x, 0), y=with_first(y, 400))["outliers"]
    assert finding.rows[0] == 1 and (len(finding.rows) == 1 or "row 1," in finding.message)


def test_a_long_tail_among_independent_rows_is_no_symptom_of_the_groups(rng):
    g = np.arange(40).repeat(10)
    z = rng.normal(size=(2, 40))
    y = 2 * z[1][g] + np.exp(1.3 * rng.normal(size=400))
    assert "alone can have" not in check("y ~ x", x=z[0][g], y=y, g=text(g))["outliers"].message


def test_a_long_tail_of_errors_is_no_curve(rng):
    x = rng.exponential(size=150)
    assert "linearity" not in problems(check("y ~ x", x=x, y=rng.lognormal(size=150) ** 1.3 - 3))


@seeds(9)
def test_a_spell_in_a_short_series_is_no_long_tail(rng):
    year = np.arange(24)
    y = (2 + year + rng.normal(size=24) / 2) * np.where((year >= 14) & (year < 20), 9, 1)
    finding = check("y ~ year", year=year, y=y)["outliers"]
    assert sorted(finding.rows) == list(range(15, 21)) and not finding.ways[1:] and "log(" not in words(finding)


def test_a_run_at_the_end_of_a_sorted_file_is_no_spell(rng):
    y = np.append(rng.normal(size=70), 30 + rng.normal(size=30))
    assert len(check("y ~ 1", y=y)["outliers"].rows) != 30


def test_a_sound_shape_leaves_the_limits_and_the_spread_alone(rng):
    x = rng.normal(size=400)
    checks = check("y ~ x", x=x, y=rng.gamma(3, size=400))
    assert checks["equal_variance"].verdict == "ok" and checks["normality"].verdict == "minor"


def test_limits_that_a_wrong_row_spoils_are_not_blamed_twice(rng):
    x, e = rng.normal(size=(2, 100))
    checks = check("y ~ x", x=x, y=with_first(e, 40))
    assert checks["equal_variance"].verdict == checks["normality"].verdict == "ok"


@seeds(3)
def test_limits_that_a_level_spoils_are_told_though_no_check_is_clear(rng):
    g = np.arange(120) % 3
    checks = check("y ~ g", g=text(g), y=rng.normal(size=120) * np.array([1, 0.55, 1])[g])
    assert checks["equal_variance"].verdict == "minor"


def test_a_spread_that_shrinks_gets_no_logarithm_even_if_that_would_hide_it(rng):
    x = np.exp(rng.normal(size=60) / 2)
    y = 12 - 2 * np.log(x) + rng.normal(size=60) * x / 2
    assert "log(y)" not in words(check("y ~ x", x=x, y=y)["equal_variance"])


def test_the_spread_of_a_large_table_is_judged_on_a_sample_and_its_overlap_on_all_rows(rng):
    a, b, e = rng.normal(size=(3, 30_000))
    checks = check("y ~ a + b", a=a, b=b, y=e)
    assert ["on a sample" in checks[name].message for name in ("equal_variance", "collinearity")] == [True, False]


def test_skewed_errors_of_one_spread_seldom_pass_for_unequal(rng):
    tables = ({"x": rng.exponential(size=200), "y": rng.lognormal(size=200) - 3} for _ in range(30))
    assert sum("equal_variance" in problems(check("y ~ x", **table)) for table in tables) <= 2


def test_far_rows_of_a_curve_that_swamps_all_else_are_not_named(rng):
    x = np.linspace(0, 3, 60)
    y = np.exp(x) - 9 + rng.normal(size=60) / 1e3 + (np.arange(60) == 30) / 5
    assert check("y ~ x", x=x, y=y)["outliers"].verdict == "unknown"


@seeds(8)
def test_a_logarithm_that_mends_the_spread_does_not_make_it_a_symptom_of_far_rows(rng):
    x = np.exp(rng.normal(size=25))
    checks = check("y ~ x", x=x, y=x * np.exp(rng.normal(size=25) / 2))
    assert "check of outliers found" not in checks["equal_variance"].message


@seeds(25)
def test_a_logarithm_may_mend_far_rows_and_leave_them_minor(rng):
    x = rng.normal(size=200)
    finding = check("y ~ x", x=x, y=np.exp(x / 9 + rng.standard_t(5, 200) / 2))["outliers"]
    assert {"formula": "log(y) ~ x"} in ways(finding)


def test_a_lasso_is_not_asked_about_limits_that_it_does_not_check(rng):
    x = rng.normal(size=100)
    checks = check("y ~ x", {"method": "lasso"}, x=x, y=x + rng.normal(size=100) * np.exp(x / 2))
    assert [finding.name for finding in checks] == ["linearity", "independence", "outliers"]


@seeds(38)
def test_limits_that_the_shape_accounts_for_are_not_put_down_to_the_spread_too(rng):
    g = np.arange(60) % 4
    checks = check("y ~ g", g=text(g), y=rng.gamma(2, size=60) * np.array([1, 1, 1.3, 1.6])[g])
    assert "usual 95%" not in checks["equal_variance"].message or checks["normality"].verdict == "ok"


def test_the_bend_of_a_false_curve_is_offered_only_with_its_rows(rng):
    x = np.append(22, np.linspace(1, 10, 99))
    finding = check("y ~ x", x=x, y=x * (1 + np.append(2.2, noise(99)) / 8))["equal_variance"]
    assert "I(x^2)" not in str(finding)


def test_a_resistant_fit_is_not_questioned_for_a_cooks_distance_of_least_squares(rng):
    x, e = rng.normal(size=(2, 14))
    finding = check("y ~ x", {"method": "huber"}, x=with_first(x, 3), y=with_first(e, 3.5))["outliers"]
    assert "Cook" not in finding.message


@seeds(41)
def test_a_tail_is_not_said_to_explain_rows_and_then_not_to(rng):
    finding = check("y ~ x", x=rng.normal(size=100), y=rng.lognormal(size=100) - 3)["outliers"]
    assert finding.rows[1:] or "may not explain" not in finding.message


@seeds(81)
def test_two_far_rows_above_a_pile_are_no_tail_of_it(rng):
    y = with_first(np.exp(rng.normal(size=60) / 2) * (np.arange(60) % 2), 11.1)
    assert "least value" not in check("y ~ x", x=rng.normal(size=60), y=y)["outliers"].message


def test_a_spell_of_larger_values_is_no_skew(rng):
    rows = np.arange(60)
    y = np.exp(rng.normal(size=60) / 2) * np.where((rows >= 20) & (rows < 28), 9, 1)
    assert "ordinary" not in check("y ~ x", x=rng.normal(size=60), y=y)["outliers"].message


def test_a_standard_whose_replicates_are_all_wrong_is_a_question(rng):
    dose = np.arange(8).repeat(3)
    finding = check("y ~ dose", dose=dose, y=dose + 6 * (dose == 3) + rng.normal(size=24) / 3)["outliers"]
    assert (finding.verdict, sorted(finding.rows)) == ("unknown", [10, 11, 12])
    assert ways(finding)[0] == {"exclude": [10, 11, 12]}


def test_a_far_group_is_named_and_groups_that_only_differ_are_not(rng):
    g, x = rng.permutation(np.arange(40).repeat(6)), noise(40)
    y = noise(40, x, seed=1)[g] + rng.normal(size=240) / 2
    assert not check("y ~ x", x=x[g], y=y, g=text(g))["outliers"].rows
    finding = check("y ~ x", x=x[g], y=y + 9 * (g == 0), g=text(g))["outliers"]
    assert sorted(finding.rows) == (np.flatnonzero(g == 0) + 1).tolist()
