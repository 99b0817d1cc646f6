"""Each threshold from both sides: the table of verdicts by its documented limits, and the rest on built tables."""

import numpy as np
import pytest
from built import cells, check, noise, series, text

import linewise as lw
from linewise.checks.evidence import Evidence
from linewise.checks.patterns.groups import Grouping
from linewise.checks.remedies import REMEDIES
from linewise.checks.thresholds import RULES, verdict
from linewise.narrative.findings.wording import SENTENCES


@pytest.mark.parametrize(
    ("cause", "measure", "limit", "below", "above"),
    [
        ("curve", "share", 0.1, "minor", "problem"),
        ("curve", "miss", 0.3, "minor", "problem"),
        *((cause, "too_narrow", 1.15, "minor", "problem") for cause in ("groups", "panel", "serial", "spread")),
        ("dispersion", "too_wide", 1.5, "minor", "problem"),
        ("possible_groups", "too_narrow", 1.15, "minor", "unknown"),
        ("row_order", "likeness", 0.1, "minor", "unknown"),
        ("row_order", "too_narrow", 1.15, "minor", "unknown"),
        ("omitted_factor", "share", 0.5, "minor", "problem"),
        ("omitted_factor", "shift", 1, "minor", "unknown"),
        ("omitted_number", "shift", 2, "ok", "unknown"),
        ("strays", "shift", 1, "minor", "problem"),
        ("strays", "scatter", 2, "unknown", "problem"),
        ("far_rows", "shift", 2, "minor", "unknown"),
        ("far_rows", "shift", 2.75, "unknown", "problem"),
        ("far_rows", "scatter", 1.5, "minor", "unknown"),
        ("far_rows", "scatter", 3, "unknown", "problem"),
        ("influential", "cook", 1, "minor", "unknown"),
        ("tail", "shift", 2, "minor", "unknown"),
        ("few_events", "slopes_per_event", 1 / 5, "minor", "problem"),
        ("few_events", "bias", 0.5, "minor", "problem"),
    ],
)
def test_the_table_of_verdicts(cause, measure, limit, below, above):
    assert [verdict(Evidence(cause, {measure: limit * factor})) for factor in (0.99, 1.01)] == [below, above]


def test_no_size_counts_without_evidence():
    assert [verdict(Evidence("spread", {"too_narrow": 9}, p)) for p in (0.0049, 0.0051)] == ["problem", "ok"]


def test_each_cause_has_its_sentence():
    assert {*SENTENCES, "nothing", "lost_rows"} == set(RULES) > set(REMEDIES)


@pytest.mark.parametrize(("share", "expected"), [(0.08, "minor"), (0.12, "problem")])
def test_a_curve_is_sized_by_its_share_of_the_residual_variance(share, expected):
    x = noise(1_000)
    bend = (x * x - np.polyval(np.polyfit(x, x * x, 1), x)) / (x * x).std()
    finding = check("y ~ x", x=x, y=x + bend * share**0.5 + noise(1_000, x, bend, seed=1) * (1 - share) ** 0.5)[0]
    assert finding.verdict == expected
    assert float(finding.message.split("accounts for ")[1].split("%")[0]) == pytest.approx(100 * share, abs=0.2)


@pytest.mark.parametrize(
    ("values", "change", "asked"), [(2, 0.07, False), (2, 0.14, True), (0, 0.25, False), (0, 0.45, True)]
)
def test_an_omitted_column_must_change_a_slope_by_part_of_its_size(values, change, asked):
    z = noise(4_000, seed=2)
    z = np.sign(z) if values else z
    x = (z + noise(4_000, z, seed=3)) / 2**0.5
    checks = check("y ~ x", x=x, z=z, y=(1 - change) * x + change * 2**0.5 * z + noise(4_000, x, z))
    assert [finding.name for finding in checks.questions] == ["omitted_column"] * asked


@pytest.mark.parametrize(("share", "found"), [(0.8, True), (0.95, False)])
def test_a_column_that_all_but_gives_the_residuals_is_made_from_the_outcome(share, found):
    x = noise(300)
    e = noise(300, x, seed=1)
    other = x + e + noise(300, x, e, seed=2) * (1 / share - 1) ** 0.5
    assert ("omitted_column" in check("y ~ x", x=x, y=e - x, other=other)) == found


@pytest.mark.parametrize(("events", "expected"), [(4, "problem"), (8, "minor"), (12, "ok")])
def test_events_per_slope(events, expected):
    x = np.tile([-1, 1], 100)
    assert check("y ~ x", {"family": "binomial"}, x=x, y=(np.arange(200) < events) * 1)["events"].verdict == expected


@pytest.mark.parametrize(("events", "expected"), [(2, "minor"), (6, "ok")])
def test_a_slope_with_few_events_of_its_own_is_rough(events, expected):
    # The first-order bias of a log rate from k events is 1 / (2 sqrt(k)) of its standard error.
    group, y = np.repeat([0, 1], [200, 6]), np.append(np.tile([0, 1, 1, 2], 50), np.arange(6) < events)
    assert check("y ~ g", {"family": "poisson"}, g=group, y=y)["events"].verdict == expected


@pytest.mark.parametrize(("inflation", "expected"), [(8, "ok"), (12, "minor")])
def test_variance_inflation(inflation, expected):
    a = noise(100)
    b = a * (inflation - 1) ** 0.5 + noise(100, a, seed=1)
    assert check("y ~ a + b", a=a, b=b, y=noise(100, a, b, seed=2))["collinearity"].verdict == expected


@pytest.mark.parametrize(("name", "least"), [("linearity", 10), ("equal_variance", 10), ("normality", 20)])
def test_too_few_rows_vouch_for_nothing(name, least):
    found = [check("y ~ x", x=np.arange(n), y=noise(n, np.arange(n)))[name].verdict for n in (least - 1, least)]
    assert found == ["unknown", "ok"]


@pytest.mark.parametrize(("left", "expected"), [(0.013, "unknown"), (0.03, "ok")])
def test_a_curve_can_swamp_the_scatter(left, expected):
    x = np.random.default_rng(9).permutation(np.linspace(-1, 1, 100))
    y = x * x / (x * x).std() * (1 - left) ** 0.5 + noise(100, x, x * x) * left**0.5
    assert check("y ~ x", x=x, y=y)["normality"].verdict == expected


@pytest.mark.parametrize(("levels", "name"), [(9, "omitted_column"), (10, "independence")])
def test_from_ten_values_a_label_marks_groups(levels, name):
    site = np.random.default_rng(0).integers(levels, size=300)
    x = noise(300) + noise(levels, seed=5)[site]
    checks = check(
        "y ~ x", x=x, site=np.char.add("s", site.astype(str)), y=x + 3 * noise(levels)[site] + noise(300, seed=1)
    )
    assert [(finding.name, finding.columns) for finding in checks.problems] == [(name, ("site",))]


@pytest.mark.parametrize(("tanks", "name"), [(4, "omitted_column"), (6, "independence")])
def test_a_few_groups_are_clusters_where_a_slope_compares_them(tanks, name):
    tank = np.arange(tanks).repeat(12)
    y = np.array([3, -2, -3, 2, 0, 1])[tank] + noise(len(tank))
    checks = check("y ~ dosed", dosed=tank % 2, tank=np.char.add("t", tank.astype(str)), y=y)
    assert [(finding.name, finding.columns) for finding in checks.problems] == [(name, ("tank",))]


@pytest.mark.parametrize(("parts", "told"), [(12, True), (24, False)])
def test_a_file_sorted_in_a_few_unmarked_parts_counts_as_sorted(parts, told):
    y = np.sort(noise(200 // parts * parts).reshape(parts, -1)).ravel()
    finding = check("y ~ x", x=noise(len(y), seed=1), y=y)["independence"]
    assert (finding.verdict, "Was the table sorted" in finding.question) == ("unknown", told)


@pytest.mark.parametrize(
    ("n", "count", "offered"), [(200, 5, True), (200, 6, False), (1_000, 10, True), (1_000, 11, False)]
)
def test_only_a_few_strays_are_offered_for_leaving_out(n, count, offered):
    x = noise(n)
    finding = check("y ~ x", x=x, y=x + noise(n, seed=1) + 60 * (np.arange(n) < count))["outliers"]
    assert (finding.verdict, sorted(finding.rows)) == ("problem", list(range(1, count + 1)))
    assert ("exclude" in finding.remedy.options) == offered


@pytest.mark.parametrize(("place", "offered"), [(2.2, False), (4, True)])
def test_more_rows_are_offered_only_as_a_remote_group(place, offered):
    x = np.append(noise(190), place + noise(10) / 20)
    finding = check("y ~ x", x=x, y=x + noise(200, seed=1) - 25 * (np.arange(200) >= 190))["outliers"]
    assert (finding.verdict, len(finding.rows)) == ("problem", 10)
    assert ("exclude" in str(finding.remedy)) == offered


@pytest.mark.parametrize(("count", "found"), [(40, True), (65, False)])
def test_more_than_a_quarter_of_the_rows_are_no_outliers(count, found):
    x = np.append(noise(200 - count), 9 + noise(count) / 20)
    y = noise(200, seed=1) + np.where(np.arange(200) < 200 - count, 4 * x, 0)
    assert (len(check("y ~ x", x=x, y=y)["outliers"].rows) == count) == found


@pytest.mark.parametrize(("zeros", "told"), [(0.25, False), (0.45, True)])
def test_a_pile_at_the_least_value(zeros, told):
    y = np.exp(1.5 * noise(400, seed=1)) * (np.arange(400) % 20 >= 20 * zeros)
    assert ("at its least value" in check("y ~ x", x=noise(400), y=y)["outliers"].message) == told


@pytest.mark.parametrize(("widening", "expected"), [(4, False), (6, True)])
def test_a_slope_rests_on_a_row_that_narrows_its_interval_greatly(widening, expected):
    x = np.append(noise(20), (21 * (widening**2 - 1)) ** 0.5)
    finding = check("y ~ x", x=x, y=x / 4 + noise(21, x, np.arange(21) == 20, seed=1))["outliers"]
    assert ("rests on row 21" in finding.message) == expected


@pytest.mark.parametrize(
    ("n", "distance", "expected"), [(30, 7, "unknown"), (30, 11, "problem"), (50, 5.5, "minor"), (80, 6, "problem")]
)
def test_among_few_rows_only_a_gross_distance_is_clearly_wrong(n, distance, expected):
    x = np.sort(noise(n))
    # The row stands where it moves the slope by about 1.4 standard errors.
    at = int(np.abs(x - 1.4 * n**0.5 / distance).argmin())
    y = np.insert(noise(n - 1, np.delete(x, at), seed=3), at, distance)
    assert check("y ~ x", x=x, y=y)["outliers"].verdict == expected


@pytest.mark.parametrize(("miss", "expected"), [(0.035, "minor"), (0.07, "problem")])
def test_large_counts_show_a_miss_that_is_too_small_to_matter(miss, expected):
    x = np.linspace(-1, 1, 100)
    y = np.random.default_rng(1).poisson(np.exp(10 + x / 5 + miss * x * x / (x * x).std()))
    assert check("y ~ x", {"family": "poisson"}, x=x, y=y)["linearity"].verdict == expected


@pytest.mark.parametrize(("gaps", "found"), [(15, True), (25, False)])
def test_an_unused_column_must_be_known_in_nearly_all_rows(gaps, found):
    x, z = noise(200), noise(200, seed=1)
    z, y = np.where(np.arange(200) < gaps, np.nan, x + z), x + z + noise(200, seed=2)
    assert ("omitted_column" in check("y ~ x", x=x, z=z, y=y)) == found


@pytest.mark.parametrize(("residual", "named"), [(2.2, False), (3.0, True)])
def test_a_row_is_named_for_its_pull_only_with_a_large_residual(residual, named):
    others = {f"z{at}": np.append(noise(60, seed=at), 0) for at in (2, 3, 4)}
    x = np.append(noise(60), 5.5)
    y = np.append(noise(60, x[:60], *(z[:60] for z in others.values()), seed=1), residual)
    assert check("y ~ .", x=x, y=y, **others)["outliers"].rows == (61,) * named


@pytest.mark.parametrize(("ratio", "offered"), [(1.4, False), (2, True)])
def test_a_logarithm_is_offered_only_over_a_range_in_which_it_bends(ratio, offered):
    x = np.linspace(0, 1, 200)
    finding = check("y ~ x", x=x, y=ratio**x * np.exp(noise(200) * (0.2 + x) / 500))["linearity"]
    assert ("log(y)" in str(finding.remedy)) == offered


@pytest.mark.parametrize(("f", "expected"), [(9, "problem"), (11, "minor"), (22, "minor"), (24, "ok")])
def test_the_strength_of_an_instrument(f, expected):
    z = noise(200)
    d = z * (f / 198) ** 0.5 + noise(200, z, seed=1)
    assert check("y ~ 1 | d ~ z", z=z, d=d, y=d + noise(200, seed=2))["weak_instruments"].verdict == expected


@pytest.mark.parametrize(("own", "found"), [(0.35, True), (0.65, False)])
def test_a_slope_is_a_shared_trend_if_little_of_it_is_left_beside_time(own, found):
    t = np.linspace(-1, 1, 200)
    x = t + noise(200, t) / 10
    y = own * x + (1 - own) * t + noise(200, t, x, seed=1) / 5
    assert ("shared trend" in check("y ~ x", {"order": True}, x=x, y=y)["independence"].message) == found


@pytest.mark.parametrize(("largest", "expected"), [(18, "problem"), (24, "unknown")])
def test_a_few_groups_of_unequal_size_are_a_question(largest, expected):
    tank = np.random.default_rng(0).permutation(np.repeat(np.arange(6), [largest, 15, 15, 15, 15, 15]))
    y = np.array([3, -2, -3, 2, 0, 1])[tank] + noise(len(tank))
    finding = check("y ~ dosed", dosed=tank % 2, tank=np.char.add("t", tank.astype(str)), y=y)["independence"]
    assert (finding.verdict, finding.ways[-1 if expected == "unknown" else 0].options) == (
        expected,
        {"cluster": "tank"},
    )


@pytest.mark.parametrize(("values", "found"), [(130, True), (170, False)])
def test_numbers_make_groups_only_if_many_rows_share_them(values, found):
    rng = np.random.default_rng(0)
    code = rng.permutation(np.append(np.arange(values), np.arange(200 - values) // 3))
    x, y = noise(200)[code], noise(200, seed=1)[code] + noise(200, seed=2) / 10
    finding = check("y ~ x", x=x, y=y, number=rng.choice(10**6, 200, replace=False)[code])["independence"]
    assert (finding.columns == ("number",)) == found


def test_an_outcome_of_a_tenfold_range_can_have_a_tail():
    rng = np.random.default_rng(2)
    x = rng.normal(size=60)
    y = np.exp(x / 10 + 0.35 * rng.standard_t(8, 60) + 1.2 * (np.arange(60) == 0))
    assert 10 < y.max() / y.min() < 20
    assert str(check("y ~ x", x=x, y=y)["outliers"].remedy) == 'formula="log(y) ~ x"'


def test_rows_are_not_far_by_the_least_of_an_unequal_spread():
    rng = np.random.default_rng(2)
    x = rng.uniform(0, 1, 200)
    assert check("y ~ x", x=x, y=x + rng.standard_t(5, 200) * (0.05 + x) ** 2)["outliers"].verdict == "ok"


def test_a_family_whose_errors_are_still_too_small_is_not_offered():
    rng = np.random.default_rng(3)
    x = rng.normal(size=100)
    model = lw.fit("y ~ x", {"x": x, "y": rng.poisson(np.exp(1 + 0.7 * x + rng.normal(size=100)))}, family="poisson")
    own, robust = (model.refit(family="negative_binomial", se=se).coefficients["std_error"][1] for se in (None, "hc3"))
    assert robust > 1.3 * own and model.check()["overdispersion"].remedy.options == {"se": "hc3"}


@pytest.mark.parametrize(("first", "is_time"), [(1450, False), (1510, True), (1890, True), (1950, False)])
def test_numbers_are_years_only_in_their_range(first, is_time):
    x, y = series(np.random.default_rng(0).normal(size=(2, 200)), 0.6)
    assert check("y ~ x", x=x, y=y, n=first + np.arange(200))["independence"].columns == ("n",) * is_time


@pytest.mark.parametrize(("first", "is_time"), [(35, False), (42, True), (58, True), (65, False)])
def test_numbers_are_years_of_two_digits_only_in_their_range(first, is_time):
    firm, year = cells(4, 40)
    x, y = series(np.random.default_rng(0).normal(size=(2, 4, 40)), 0.8).reshape(2, -1)
    finding = check("y ~ x + firm", x=x, y=y, firm=text(firm), n=first + year)["independence"]
    assert finding.columns == ("firm",) * is_time


@pytest.mark.parametrize(("returning", "in_blocks"), [(4, True), (7, False)])
def test_groups_stand_in_blocks_if_few_come_back(returning, in_blocks):
    codes = np.append(np.arange(50).repeat(4), np.arange(returning))
    assert Grouping(("g",), codes, 50, False).in_blocks == in_blocks


@pytest.mark.parametrize(("correlation", "wanders"), [(0.965, False), (0.99, True)])
def test_a_long_series_wanders_only_if_it_all_but_never_returns(correlation, wanders):
    x, y = series(np.random.default_rng(0).normal(size=(2, 8_000)), correlation)
    assert ("no clear return" in check("y ~ x", {"order": True}, x=x, y=y)["independence"].message) == wanders


@pytest.mark.parametrize(("count", "wanders"), [(3, False), (6, True)])
def test_each_further_series_makes_a_return_harder_to_show(count, wanders):
    *xs, y = series(np.random.default_rng(1).normal(size=(7, 400)), 0.88)
    finding = check("y ~ .", {"order": True}, y=y, **dict(zip("abcdef"[:count], xs, strict=False)))["independence"]
    assert ("no clear return" in finding.message) == wanders


@pytest.mark.parametrize(("t", "expected"), [(4.4, "problem"), (4.52, "minor")])
def test_a_member_that_is_clear_beyond_doubt_has_the_effect_to_itself(t, expected):
    a = noise(1_000)
    own = noise(1_000, a, seed=1)
    b = a + own / 4
    y = b * t * 4 / 997**0.5 + noise(1_000, a, b, seed=2)
    assert check("y ~ a + b", a=a, b=b, y=y)["collinearity"].verdict == expected


@pytest.mark.parametrize(
    ("sizes", "are_numbers", "is_measurement", "is_label"),
    [
        # A bell; a slope with no tail; and a thin end with no slope.
        (np.rint(1 + 60 * np.exp(-(np.linspace(-3, 3, 40) ** 2))), True, True, False),
        (np.arange(20, 60), True, False, False),
        (np.r_[1, 1, 1, 1, np.tile([10, 40], 18)], True, False, True),
        # Two heaps among many numbers, among few, and among words.
        (np.r_[np.tile([3, 9], 10), 90, 3, 90, np.tile([3, 9], 10)], True, True, True),
        (np.r_[3, 9, 90, 3, 90, 3, 9, 3, 9, 3, 9, 3], True, False, True),
        (np.r_[np.tile([3, 9], 10), 90, 3, 90, np.tile([3, 9], 10)], False, False, True),
    ],
)
def test_the_sizes_of_the_groups_tell_a_measurement(rng, sizes, are_numbers, is_measurement, is_label):
    codes = rng.permutation(np.repeat(np.arange(len(sizes)), sizes.astype(int)))
    grouping = Grouping(("g",), codes, len(sizes), False, np.arange(len(sizes), dtype=float) if are_numbers else None)
    assert (grouping.is_measurement, grouping.is_label) == (is_measurement, is_label)
