"""One fault can pass for another. Each table here has one true account, which the checks must prefer."""

import warnings

import numpy as np
import pytest
from built import check, noise

import linewise as lw

POISSON = {"family": "poisson"}


def problems(checks):
    return [finding.name for finding in checks.problems]


def counts_at_risk(power, zeros=0):
    rng = np.random.default_rng(1)
    x, risk = noise(120), np.exp(2 + noise(120, seed=1)) * (np.arange(120) >= zeros)
    return {"x": x, "risk": risk, "y": rng.poisson(risk**power * np.exp(x / 4))}


@pytest.mark.parametrize("zeros", [0, 8])
def test_an_unused_exposure_becomes_an_offset(zeros):
    model = lw.fit("y ~ x", counts_at_risk(1, zeros), **POISSON)
    assert problems(model.check()) == ["omitted_column"]
    mended = model.refit(model.check()["omitted_column"].remedy)
    assert (mended.stats.n, problems(mended.check())) == (120 - zeros, [])
    assert mended.coefficients["estimate"].to_list() == pytest.approx([0, 0.25], abs=0.06)


@pytest.mark.parametrize(("power", "offered"), [(0.6, False), (0.82, True)])
def test_an_exposure_is_in_proportion_to_the_counts(power, offered):
    assert ("offset" in str(check("y ~ x", POISSON, **counts_at_risk(power)))) == offered


def test_neither_the_counts_in_percent_nor_a_running_number_is_an_exposure():
    table = counts_at_risk(1)
    assert "offset" not in str(check("y ~ x", POISSON, x=table["x"], y=table["y"], share=table["y"] / 7))
    number = np.arange(1, 121)
    assert "offset" not in str(
        check("y ~ x", POISSON, x=table["x"], y=np.random.default_rng(1).poisson(number), n=number)
    )


@pytest.mark.parametrize(("values", "told"), [([1, 2, 3, 4], True), ([0, 1, 2, 3], False), (range(1, 13), False)])
def test_numbers_that_may_be_codes_are_mentioned(values, told):
    region = np.resize(values, 120)
    finding = check("y ~ region", region=region, y=region + noise(120))["linearity"]
    assert (finding.verdict, "factor(region)" in finding.message) == ("ok", told)


def test_a_wrong_row_is_not_taken_for_unequal_variance():
    x = np.append(noise(200), -9)
    y = np.append(x[:-1] + noise(200, seed=1) * np.exp(x[:-1] / 4), 25)
    checks = check("y ~ x", x=x, y=y)
    assert (problems(checks), checks["outliers"].rows[0]) == (["outliers"], 201)
    assert "outliers" in checks["equal_variance"].message


def test_a_group_that_lies_apart_is_not_a_set_of_outliers():
    firm = np.arange(16).repeat(15)
    x = np.append(noise(15), 2.5)[firm] + noise(240, seed=1) / 3
    checks = check("y ~ x", x=x, firm=firm, y=x + np.append(noise(15, seed=2), -25)[firm] + noise(240, seed=3))
    assert problems(checks) == ["independence"]
    assert "rows with the same firm" in checks["outliers"].message


def test_a_spell_in_a_series_is_not_a_set_of_outliers():
    t = np.arange(120)
    x, drift = np.sin(t / 9) + noise(120) / 5, np.sin(t / 4) + noise(120, seed=1) / 2
    checks = check("y ~ x", {"order": True}, x=x, y=x + drift + 14 * (abs(t - 14) < 3))
    assert problems(checks) == ["independence"]
    assert sorted(checks["outliers"].rows) == [13, 14, 15, 16, 17]


def test_four_masked_rows_among_twenty_are_found():
    xs = {f"x{at}": np.append(noise(16, seed=at), 5 + noise(4, seed=at) / 4) for at in range(5)}
    y = sum(xs.values()) + np.append(noise(16, seed=7), [-50] * 4)
    assert sorted(check("y ~ .", y=y, **xs)["outliers"].rows) == [17, 18, 19, 20]


def test_sorting_by_a_kindred_score_does_not_hide_a_curve():
    x = np.exp(noise(400) / 2)
    y = 4 * np.log(x) + noise(400, seed=1)
    order = np.argsort(y + noise(400, seed=2) / 3)
    assert str(check("y ~ x", x=x[order], y=y[order])["linearity"].remedy) == 'formula="y ~ log(x)"'


@pytest.mark.parametrize(("pairs", "found"), [(4, False), (20, True)])
def test_a_few_repeated_labels_make_no_groups(pairs, found):
    code = np.append(np.arange(100 - pairs), np.arange(pairs))
    x, y = noise(100)[code], noise(100, seed=1)[code] + noise(100, seed=2) / 100
    finding = check("y ~ x", x=x, y=y, name=np.char.add("n", code.astype(str)))["independence"]
    assert (finding.columns == ("name",)) == found


def test_few_rows_for_many_terms_are_blamed_on_no_row():
    findings = []
    for seed in range(24):
        values = np.random.default_rng(seed).normal(size=(11, 20))
        findings.append(check("v0 ~ .", **{f"v{at}": v for at, v in enumerate(values)})["outliers"])
    thin = [finding for finding in findings if "20 rows for 11 coefficients" in finding.message]
    assert len(thin) >= 3 and all(f.verdict == "unknown" and f.rows and not f.ways for f in thin)
    assert sum(bool(finding.question) for finding in findings) < len(thin)


def test_a_group_of_cases_that_weighs_much_is_not_offered_for_leaving_out():
    x, cases = np.append(noise(30), 4), np.append(np.full(30, 40), 400)
    y = np.append(np.random.default_rng(1).poisson(8, 30), 150)
    finding = check("y ~ x + offset(log(cases))", POISSON, x=x, cases=cases, y=y)["outliers"]
    assert finding.rows == (31,) and finding.question and not finding.ways


def test_long_tails_do_not_hide_that_the_variance_outgrows_a_quasi_family():
    rng, verdicts = np.random.default_rng(1), []
    for _ in range(8):
        x = rng.normal(size=400)
        y = rng.poisson(np.exp(2 + 0.7 * x + rng.normal(size=400)))
        verdicts.append(check("y ~ x", {"family": "quasipoisson"}, x=x, y=y)["overdispersion"].verdict)
    assert verdicts.count("ok") <= 1


@pytest.mark.parametrize("level", [0.8, 0.95])
@pytest.mark.parametrize("kind", ["fan", "faint fan", "groups", "skew", "faint skew", "tails", "normal"])
def test_findings_doubt_the_limits_where_a_prediction_warns(kind, level):
    rng = np.random.default_rng(1)
    x, g, e = rng.uniform(1, 10, 1500), rng.integers(0, 2, 1500), rng.normal(size=1500)
    errors = {"fan": e * x, "faint fan": e * (25 + x), "groups": e * (1 + g), "skew": np.exp(e), "normal": e}
    errors |= {"faint skew": np.exp(e / 9), "tails": rng.standard_t(3, 1500)}
    model = lw.fit("y ~ x + g", {"x": x, "g": g, "y": x + errors[kind]}, level=level)
    with warnings.catch_warnings(record=True, action="always") as doubts:
        model.predict(x=5, g=1)
    # Student's t on 3 degrees of freedom has 96% within 1.96 standard deviations, but 89% within 1.28.
    is_rough = kind in ("fan", "groups", "skew") or (kind, level) == ("tails", 0.8)
    assert bool(doubts) == any('set to "spread"' in finding.message for finding in model.check()) == is_rough


def test_a_wrong_row_in_a_series_is_still_wrong():
    t = np.arange(150)
    x, drift = noise(150), 2 * np.sin(t / 4) + noise(150, seed=1) / 2
    finding = check("y ~ x", {"order": True}, x=x, y=x + drift + 16 * (t == x.argmax()))["outliers"]
    assert (finding.verdict, finding.rows) == ("problem", (x.argmax() + 1,))


def test_a_far_group_is_not_taken_for_a_trend_in_the_spread():
    rng, g = np.random.default_rng(5), np.arange(150) // 10
    x = rng.normal(size=15)[g] + rng.normal(size=150) / 3
    y = x + 2 * rng.lognormal(0, 1.2, 15)[g] + rng.normal(size=150)
    assert problems(check("y ~ x", x=x, g=g, y=y)) == ["independence"]


@pytest.mark.parametrize(
    ("file", "formula", "options", "term"),
    [
        # The first and last weeks lie far from a line, and without them its curve is faint.
        ("vcdExtra-Cormorants", "count ~ week + station + nest + height + density + tree_health", POISSON, "(week"),
        # A square is the clearest part of this curve, but a remedy must follow the rest too.
        ("robustbase-cloud", "CloudPoint ~ Percentage", {}, "ns(Percentage, 3)"),
    ],
)
def test_published_curves(reference, file, formula, options, term):
    checks = lw.fit(formula, reference / "textbook" / "data" / f"{file}.csv.gz", **options).check()
    assert problems(checks) == ["linearity"] and term in str(checks["linearity"].remedy)


def test_one_remote_state_makes_no_curve(reference):
    path = reference / "textbook" / "data" / "sandwich-PublicSchools.csv.gz"
    checks = lw.fit("Expenditure ~ Income + I(Income^2)", path).check()
    assert [(finding.name, finding.rows) for finding in checks.problems] == [("outliers", (2,))]


@pytest.mark.filterwarnings("error")
def test_a_wrong_row_outside_the_sample_is_no_symptom_of_groups():
    n, g = 40_000, np.arange(40_000) // 10
    x = noise(n // 10)[g]
    checks = check("y ~ x", x=x, g=g, y=x + noise(n // 10, seed=1)[g] + noise(n) + 9_000 * (np.arange(n) == 5))
    assert (checks["outliers"].verdict, checks["outliers"].rows) == ("problem", (6,))


def test_a_top_dose_off_the_line_is_a_curve_and_not_strays():
    dose = np.repeat([0, 0.25, 0.5, 1, 6], 6)
    checks = check("y ~ dose", dose=dose, y=10 * np.minimum(dose, 1.5) + noise(30, dose))
    assert problems(checks) == ["linearity"] and "exclude" not in str(checks)


def test_remote_rows_are_judged_by_the_central_ones():
    """As in Hawkins, Bradu and Kass's (1984) table: ten wrong rows, and four as remote that are right."""
    rng = np.random.default_rng(0)
    centres = np.repeat([[10, 20, 30], [11, 26, 35], [1.5, 1.5, 1.5]], [10, 4, 61], axis=0)
    a, b, c = (centres + rng.normal(size=(75, 3)) * np.repeat([0.5, 2, 1], [10, 4, 61])[:, None]).T
    checks = check("y ~ a + b + c", a=a, b=b, c=c, y=10 * (np.arange(75) < 10) + noise(75) / 2)
    assert sorted(checks["outliers"].rows) == list(range(1, 11))


def test_a_spell_in_another_unit_is_found_with_the_rows_in_which_it_began_and_ended():
    t = np.arange(24)
    y = (5 + t + noise(24, t) / 3) * np.repeat([1, 1.3, 8, 1.6, 1], [9, 1, 6, 1, 7])
    finding = check("y ~ t", t=t, y=y)["outliers"]
    assert (finding.verdict, sorted(finding.rows)) == ("problem", list(range(10, 18)))


def test_a_row_that_another_masks_is_named_with_it():
    x = np.append(noise(40), [3.2, 3.4])
    finding = check("y ~ x", x=x, y=x + np.append(noise(40, x[:40], seed=1), [-3, -3.6]))["outliers"]
    assert (finding.verdict, finding.rows) == ("unknown", (42, 41))


def test_a_part_of_the_outcome_is_no_omitted_column():
    rng = np.random.default_rng(0)
    x = noise(400)
    part, rest = rng.poisson(np.exp(x / 3)), rng.poisson(0.4, 400)
    assert "omitted_column" not in check("y ~ x", x=x, y=part + rest, part=part)
    assert "omitted_column" not in check("y ~ x", x=x, y=part, whole=part + rest)


def test_a_code_that_equals_the_least_outcome_is_no_part_of_it():
    code = np.arange(200) % 2
    y = np.maximum(1, np.rint(2 + 3 * (1 - code) + noise(200)))
    assert problems(check("y ~ x", x=noise(200, seed=1), y=y, code=code)) == ["omitted_column"]


@pytest.mark.parametrize(("relabelled", "expected"), [(False, "unknown"), (True, "problem")])
def test_numbers_whose_frequencies_form_a_histogram_may_be_a_measurement(relabelled, expected):
    rng = np.random.default_rng(0)
    score = np.rint(30 + 6 * noise(900)).astype(int)
    x, y = noise(60, seed=1)[score] + noise(900, seed=2), noise(60, seed=3)[score] + noise(900, seed=4)
    finding = check("y ~ x", x=x, y=y, score=rng.permutation(60)[score] if relabelled else score)["independence"]
    assert (finding.verdict, finding.columns) == (expected, ("score",))


def test_a_panel_that_is_related_both_ways_gets_both_clusters():
    firm, year = np.divmod(np.arange(600), 20)
    x, y = (noise(30, seed=at)[firm] + noise(20, seed=at + 2)[year] + noise(600, seed=at + 4) for at in (0, 1))
    remedy = check("y ~ x", x=x, y=y, firm=firm, year=2000 + year)["independence"].remedy
    assert sorted(remedy.options["cluster"]) == ["firm", "year"]


def test_the_trend_of_a_random_walk_is_its_mean_change():
    y = np.cumsum(0.3 + noise(80))
    model = lw.fit("y ~ year", {"year": 1940 + np.arange(80), "y": y})
    slopes = model.refit(model.check()["independence"].remedy).coefficients["estimate"]
    assert slopes.to_list() == pytest.approx([np.diff(y).mean()])


def test_a_curve_that_no_remedy_follows_closely_enough_gets_a_first_step():
    t = np.linspace(0, 6, 150)
    finding = check("y ~ t", t=t, y=np.exp(-t) + np.exp(-9 * t) + 1e-5 * noise(150) - 0.5)["linearity"]
    assert finding.remedy is None and "part of the way" in finding.answers[0].purpose
