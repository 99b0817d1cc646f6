"""Omitted columns, overlapping predictors, instruments and gaps, with a known truth."""

import re

import numpy as np
import pytest
from built import check, noise, problems, remedy, seeds, text, ways, words
from scipy.special import expit

import linewise as lw


def test_a_number_joins_the_model_as_it_is_and_a_code_as_a_factor(rng):
    x, z, e = rng.normal(size=(3, 300))
    two, three = (z > 0) * 1, np.arange(300) % 3
    for column, effect, term in ((z, z, "z"), (two, 3 * two, "z"), (three, 4 * (three == 1), "factor(z)")):
        finding = check("y ~ x", x=x + effect, z=column, y=effect + e)["omitted_column"]
        assert ways(finding)[0] == {"formula": f"y ~ x + {term}"}


def test_only_other_columns_that_move_a_slope_are_named(rng):
    x, a, b, e = rng.normal(size=(4, 2_000))
    x = x / 2 + a + b
    finding = check(
        "y ~ x", x=x, a=a, b=b, idle=noise(2_000, x, a, b), y=2 * a + 2 * b - 1.5 * x + noise(2_000, x, a, b) + e
    )
    assert {"a", "b"} <= set(re.findall(r"\w+", finding["omitted_column"].message.replace(" a pre", "")))
    assert "idle" not in finding["omitted_column"].message


def test_an_omitted_column_with_gaps_is_sized_on_the_rows_that_have_it(rng):
    x, z, e = rng.normal(size=(3, 400))
    gaps = np.arange(400) < 30
    checks = check("y ~ x", x=x, z=np.where(gaps, np.nan, z), y=np.where(gaps, 0, 9 * (z > 0)) + e)
    assert "omitted_column" not in checks


def test_the_groups_own_number_is_no_omitted_column(rng):
    g = rng.permutation(np.arange(20).repeat(15))
    x, y = g / 6 + rng.normal(size=300), g / 4 + rng.normal(size=20)[g] + rng.normal(size=300)
    checks = check("y ~ x", x=x, g=g, y=y)
    assert checks["independence"].columns == ("g",)
    assert ways(checks["omitted_column"]) == [{"formula": "y ~ x | g", "cluster": "g"}]


def test_a_level_of_a_series_is_not_sought_among_its_changes(rng):
    x, z, e = rng.normal(size=(3, 300))
    assert "omitted_column" not in check("y ~ x", {"difference": True}, x=(x + z).cumsum(), z=z, y=(z + e).cumsum())


def test_a_small_level_that_differs_greatly_is_an_omitted_factor(rng):
    site = (rng.permutation(200) < 14) * 1
    checks = check("y ~ x", x=rng.normal(size=200), site=text(site), y=15 * site + rng.normal(size=200))
    assert problems(checks) == ["omitted_column"]


def test_a_column_that_only_marks_wrong_rows_is_not_omitted(rng):
    x, z, e = rng.normal(size=(3, 200))
    wrong = rng.permutation(200) < 8
    assert "omitted_column" not in check("y ~ x", x=x + wrong, z=z + 20 * wrong, y=e + 20 * wrong)
    wrong = np.arange(200) < 2
    assert problems(check("y ~ x", x=x, note=text(wrong * 1), y=e + 30 * wrong)) == ["outliers"]


def test_a_factor_that_would_replace_a_slope_is_not_offered(rng):
    batch = np.arange(4).repeat(30)
    y = np.array([3, -3, -3, 3])[batch] + rng.normal(size=120)
    finding = check("y ~ dosed", dosed=batch % 2, batch=text(batch), y=y)["omitted_column"]
    assert finding.verdict == "problem" and not finding.ways


def test_a_mean_alone_can_lack_a_factor(rng):
    sex = np.arange(100) % 2
    assert remedy(check("y ~ 1", sex=text(sex), y=3 * sex + rng.normal(size=100))["omitted_column"]) == "y ~ sex"


def test_a_column_that_follows_the_scatter_or_whole_groups_is_not_omitted(rng):
    g, z = np.arange(12).repeat(25), rng.normal(size=(3, 12))
    checks = check("y ~ x", x=(z[0] + z[1])[g], z=z[1][g], g=text(g), y=z[2][g] + rng.normal(size=300) / 2)
    assert "omitted_column" not in checks


def test_a_part_of_the_outcome_makes_no_groups_and_a_like_count_is_no_part(rng):
    x, part, rest = rng.normal(size=400), rng.poisson(1, 400).clip(0, 3), rng.poisson(0.4, 400)
    assert "part" not in words(check("y ~ x", x=x + part, part=part, y=part + rest))
    other = (part + rng.integers(-1, 2, 400)).clip(0)
    assert "omitted_column" in check("y ~ x", x=x + other, other=other, y=part)


def test_a_label_that_many_rows_lack_makes_no_groups(rng):
    g = np.arange(30).repeat(10)
    label = [None if code < 9 else f"g{code}" for code in g]
    y = rng.normal(size=30)[g] + rng.normal(size=300)
    order = rng.permutation(300)
    assert "label" not in words(check("y ~ x", x=g[order] % 2, label=[label[at] for at in order], y=y[order]))


def test_aliased_terms_are_named():
    a, b = noise(50), noise(50, seed=1)
    finding = check("y ~ a + b + c", a=a, b=b, c=a + b, y=noise(50, seed=2))["collinearity"]
    assert (finding.verdict, finding.columns) == ("minor", ("c",))


def test_the_largest_inflation_is_told_of_two_predictors():
    a = noise(100)
    assert "inflation is 2" in check("y ~ a + b", a=a, b=a + noise(100, a, seed=1), y=noise(100, seed=2))[-1].message


def test_separate_overlaps_are_told_apart_and_only_the_one_that_hides_is_blamed(rng):
    a, b, c, d, e = rng.normal(size=(5, 100))
    finding = check("y ~ .", a=a, b=a + b / 20, c=c, d=c + d / 20, y=a + e)["collinearity"]
    assert (finding.verdict, finding.columns) == ("problem", ("a", "b"))


def test_a_clear_member_does_not_excuse_two_that_hide_each_other(rng):
    a, b, c, e = rng.normal(size=(4, 400))
    finding = check("y ~ .", a=a, b=a + b / 40, c=a + c / 4, y=3 * a + 3 * (a + c / 4) + e)["collinearity"]
    assert finding.verdict == "problem"


def instrumented(conflict, n=400):
    z, w = noise(n), noise(n, noise(n), seed=1)
    d = z + w + noise(n, z, w, seed=2)
    y = d + noise(n, z, w, d, seed=3) + (z - w) * (conflict / 2 / n) ** 0.5
    return check("y ~ 1 | d ~ z + w", z=z, w=w, d=d, y=y)


@pytest.mark.parametrize(("chi_square", "expected"), [(3, "ok"), (5, "unknown"), (12, "problem")])
def test_instruments_that_disagree(chi_square, expected):
    assert instrumented(chi_square)["overidentification"].verdict == expected


def test_a_weak_instrument_names_its_term():
    z = noise(200)
    d = z / 9 + noise(200, z, seed=1)
    assert check("y ~ 1 | d ~ z", z=z, d=d, y=d + noise(200, seed=2))["weak_instruments"].columns == ("d",)


@seeds(6)
def test_errors_that_follow_an_instrumented_term_are_no_curve(rng):
    z, u, e = rng.normal(size=(3, 1_000))
    x = rng.uniform(1, 9, 1_000)
    checks = check("y ~ x | d ~ z", x=x, z=z, d=z + u, y=z + 3 * u + u * u + e / 2)
    assert "pattern" not in checks["outliers"].message + checks["normality" if "normality" in checks else 0].message


def gaps(share, by=None, n=400, options=None, seed=0, **more):
    """The finding on missing values, where z is lost at random or where another column is highest."""
    x, z, e = np.random.default_rng(seed).normal(size=(3, n))
    data = {"x": x, "z": z, "y": x + z + e}
    order = np.argsort(data[by] + noise(n, seed=5)) if by else np.arange(n)
    data["z"] = np.where(np.isin(np.arange(n), order[n - round(share * n) :]), np.nan, z)
    if options and options.get("family"):
        data["y"] = (data["y"] > 0) * 1
    checks = check("y ~ x + z", options, **data | more)
    return next((finding for finding in checks if finding.name == "missing_values"), None)


@pytest.mark.parametrize(
    ("share", "by", "expected"),
    [(0.04, "x", None), (0.07, "x", "minor"), (0.07, None, None), (0.12, None, "minor"), (0.3, "x", "minor")],
)
def test_lost_rows_are_worth_a_word_if_they_are_many_or_unlike_the_others(share, by, expected):
    assert getattr(gaps(share, by), "verdict", None) == expected


@pytest.mark.parametrize(("share", "expected"), [(0.2, "minor"), (0.3, "problem")])
def test_a_quarter_of_the_rows_lost_by_their_outcome_is_a_problem_with_no_trial(share, expected):
    finding = gaps(share, "y", 40_000)
    assert (finding.verdict, remedy(finding), "imputed" in finding.message) == (expected, {"impute": 20}, False)


def test_a_logit_is_not_biased_by_rows_lost_by_their_outcome():
    x, z = np.random.default_rng(0).normal(size=(2, 12_000))
    y = (np.random.default_rng(1).random(12_000) < expit(x)) * 1
    z = np.where((y == 1) & (np.arange(12_000) % 4 > 0), np.nan, z)
    found = [check("y ~ x + z", {"family": "binomial", "link": link}, x=x, z=z, y=y) for link in ("logit", "probit")]
    assert [checks["missing_values"].verdict for checks in found] == ["minor", "problem"]


@pytest.mark.parametrize(("distance", "told"), [(0.15, False), (0.3, True)])
def test_lost_rows_are_unlike_the_others_from_a_fifth_of_a_standard_deviation(distance, told):
    lost = np.arange(12_000) % 5 == 0
    x = noise(12_000, lost) + distance * lost
    y = x + noise(12_000, lost, seed=1)
    finding = check("y ~ x + z", x=x, z=np.where(lost, np.nan, noise(12_000, seed=2)), y=y)["missing_values"]
    assert ("They differ" in finding.message) == told


def test_a_difference_among_few_rows_may_be_chance():
    lost = np.arange(60) % 5 == 0
    x = noise(60, lost) + 0.5 * lost
    finding = check("y ~ x + z", x=x, z=np.where(lost, np.nan, noise(60, seed=2)), y=noise(60, lost, seed=1))
    assert "do not clearly differ" in finding["missing_values"].message


def test_a_model_that_cannot_be_imputed_is_offered_nothing():
    assert not gaps(0.2, options={"method": "lasso"}).ways


@pytest.mark.parametrize("n", [300, 60_000])
def test_gaps_in_the_outcome_alone_are_not_worth_imputing(n):
    x, y = noise(n), np.where(np.arange(n) % 5, noise(n, seed=1), np.nan)
    assert not check("y ~ x", x=x, y=y)["missing_values"].ways


def test_gaps_in_the_outcome_are_worth_imputing_from_another_column():
    x, z = noise(300), noise(300, seed=1)
    y = np.where(np.arange(300) % 4, z + noise(300, seed=2) / 2, np.nan)
    assert remedy(check("y ~ x", x=x, z=z, y=y)["missing_values"]) == {"impute": 20}


@pytest.mark.parametrize("spell", [text, np.asarray])
def test_gaps_that_make_up_a_level_may_not_apply(spell):
    group = np.arange(300) % 3
    z = np.where(group == 1, np.nan, noise(300))
    finding = check("y ~ group + z", group=spell(group), z=z, y=noise(300, seed=1))["missing_values"]
    assert "no fitted row has" in finding.message


def test_the_first_rows_of_a_lag_are_no_gaps():
    assert "missing_values" not in check("y ~ lag(x, 5)", {"order": True}, x=noise(30), y=noise(30, seed=1))


def test_a_factor_that_only_sharpens_a_mean_is_minor(rng):
    sex = (np.arange(400) % 4 == 0) * 1
    assert check("y ~ 1", sex=text(sex), y=1.5 * sex + rng.normal(size=400))["omitted_column"].verdict == "minor"


def test_a_level_that_a_few_far_rows_fall_in_is_no_omitted_factor(rng):
    lab = (np.arange(300) < 40) * 1
    y = rng.normal(size=300) + 12 * (np.arange(300) % 5 == 0) * lab
    order = rng.permutation(300)
    assert "omitted_column" not in check("y ~ x", x=rng.normal(size=300), lab=text(lab[order]), y=y[order])


def test_a_factor_of_whole_groups_needs_the_evidence_of_the_groups(rng):
    g = rng.permutation(np.arange(20).repeat(20))
    y = 2 * noise(20, np.arange(20) % 2)[g] + g % 2 + rng.normal(size=400)
    assert "omitted_column" not in check("y ~ x", x=rng.normal(size=400), g=text(g), diet=text(g % 2), y=y)


def test_the_share_of_a_column_with_gaps_is_that_of_the_rows_that_have_it():
    z, x = np.where(np.arange(400) < 36, np.nan, np.arange(400) % 2), noise(400)
    y = np.where(np.isnan(z), 3 * noise(400, seed=2), 2 * z + noise(400, x, seed=1))
    before, after = (lw.fit(f"y ~ x{more}", {"x": x[36:], "z": z[36:], "y": y[36:]}).stats for more in ("", " + z"))
    share = 1 - after.ss_residual / before.ss_residual
    assert f"{share:.0%}" in check("y ~ x", x=x, z=z, y=y)["omitted_column"].message


def test_the_move_that_is_told_is_that_of_the_refit(rng):
    x, z = rng.normal(size=(2, 300))
    data = {"x": x + z, "z": z, "y": (rng.random(300) < expit(3 * z)) * 1}
    model = lw.fit("y ~ x", data, family="binomial", method="firth")
    finding = model.check()["omitted_column"]
    told = re.search(r"to (\S+\d)", finding.message)[1]
    assert float(told) == round(model.refit(finding.ways[0]).coefficients["estimate"][1], len(told.split(".")[1]))


def test_a_number_that_moves_no_slope_is_not_reported(rng):
    x, z, e = rng.normal(size=(3, 300))
    assert "omitted_column" not in check("y ~ x", x=x, z=z, y=3 * x + z + e)


def test_a_column_that_separates_the_outcomes_is_not_offered(rng):
    x, g = rng.normal(size=240), np.arange(240) % 4
    assert "+ g" not in words(check("y ~ x", {"family": "binomial"}, x=x, g=text(g), y=(x + g > 1.5) * 1))


def test_two_members_that_hide_each_other_are_told_beside_one_that_is_beyond_doubt():
    a, c = noise(2_000), noise(2_000, seed=1)
    b, d = a + noise(2_000, a, seed=2) / 99, a + noise(2_000, a, seed=3) / 2
    finding = check("y ~ a + b + d", a=a, b=b, d=d + c / 99, y=a + d + noise(2_000, a, b, d, seed=4))["collinearity"]
    assert finding.verdict == "problem"


def test_a_perfect_instrument_is_strong():
    z = noise(100)
    assert check("y ~ 1 | d ~ z", z=z, d=2 * z, y=noise(100, seed=1))["weak_instruments"].verdict == "ok"


def test_too_few_clusters_cannot_test_the_instruments(rng):
    z = rng.normal(size=(5, 300))
    data = dict(zip("abce", z, strict=False), d=z.sum(0), y=rng.normal(size=300), g=np.arange(300) % 3)
    assert check("y ~ 1 | d ~ a + b + c + e", {"cluster": "g"}, **data)["overidentification"].verdict == "unknown"


@pytest.mark.parametrize("options", [{"method": "quantile"}, {"method": "huber"}])
def test_imputation_is_offered_only_where_it_can_be_done(options):
    assert not gaps(0.2, n=40_000, options=options).ways


def test_a_fifth_of_the_rows_lost_by_their_outcome_is_a_problem_if_imputing_moves_a_slope():
    assert gaps(0.2, "y", 2_000).verdict == "problem"


def test_a_slope_that_imputing_moves_is_a_problem_where_many_rows_are_lost():
    lost, x = np.arange(400) % 3 == 0, noise(400)
    y = x * np.where(lost, -1, 1) + noise(400, lost, seed=1)
    assert (
        check("y ~ x + z", x=x, z=np.where(lost, np.nan, noise(400, seed=2)), y=y)["missing_values"].verdict
        == "problem"
    )


def test_a_lost_first_level_does_not_pass_for_a_move(rng):
    g = np.append([0, 0, 0], rng.integers(1, 4, 297))
    z = np.where((g == 0) | (np.arange(300) % 4 == 0), np.nan, rng.normal(size=300))
    finding = check("y ~ g + z", g=text(g), z=z, y=9 * g + rng.normal(size=300))["missing_values"]
    assert finding.verdict == "minor"


def test_a_level_of_many_that_only_lost_rows_have_is_told(rng):
    g = np.where(np.arange(300) < 50, 40, np.arange(300) % 80)
    z = np.where(g == 40, np.nan, rng.normal(size=300))
    assert "no fitted row has" in check("y ~ g + z", g=text(g), z=z, y=noise(300))["missing_values"].message


def test_a_smaller_amount_that_never_equals_the_outcome_is_no_part_of_it(rng):
    x, z, e = rng.normal(size=(3, 200))
    assert check("y ~ x", x=x + z, z=20 + 2 * z - 1.5, y=20 + 2 * z + e.clip(-1.4, 3))["omitted_column"].columns == (
        "z",
    )


def test_a_table_with_no_other_column_is_not_asked_for_one():
    assert "omitted_column" not in check("y ~ x", x=[1, 2, 3], y=[1, 3, 2])


def test_gaps_in_the_clusters_alone_are_not_worth_imputing():
    site = np.where(np.arange(300) % 5, np.arange(300) // 10, np.nan)
    assert not check("y ~ x", {"cluster": "site"}, x=noise(300), y=noise(300, seed=1), site=site)["missing_values"].ways
