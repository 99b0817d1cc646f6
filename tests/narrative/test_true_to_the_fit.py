"""Sentences, tables and figures of less usual formulas, against the model's own predictions or hand algebra."""

import re

import numpy as np
import pandas as pd
import pytest
from narrative.samples import assert_shown, flat, study

import linewise as lw
from linewise.plots.coefficients import coefficients_sheet
from linewise.plots.subject import Subject

DATA = study().assign(k=np.resize([1, 2, 4], 200), cigarettes=np.resize([0, 0, 5, 10, 15, 20, 30], 200))


def fits(model, **values):
    return model.predict(pd.DataFrame(values))["fit"].to_numpy()


def captions(model):
    return flat(re.findall("<figcaption.*?</figcaption>", model.report_file("html").content.decode(), re.DOTALL))


def test_steps_along_a_logarithm_are_one_hypothesis():
    model = lw.fit("noise ~ log(income) * s", DATA)
    # With the groups coded as -1 and 1, the slope is their average.
    coded = lw.fit("noise ~ log(income) * u", DATA.assign(u=np.where(DATA.s == "m", 1, -1))).coefficients
    t, p = coded.statistic[1], coded.p_value[1]
    assert_shown(model.explain(per={"income": 1000}), "differs with income (F(1, 196) = #, p = #)", t * t, p)


def test_a_nested_rescaled_variable_has_the_step_of_its_column():
    model = lw.fit("y ~ s / I(x / 100)", DATA)
    rise = np.diff(fits(model, s="f", x=[40, 45]))[0]
    assert_shown(model.table(per={"x": 5}), "s = f × x/100 (per 0.05 units) #", rise)


@pytest.mark.parametrize(("term", "x"), [("center(x)", DATA.x.mean()), ("I(x - 45)", 45), ("log(x / 40)", 40)])
def test_the_intercept_of_a_nested_variable_is_where_that_is_zero(term, x):
    model = lw.fit(f"y ~ s / {term}", DATA)
    assert_shown(model.explain(), "Where s is f and x is #, y is on average #", x, *fits(model, s="f", x=[x]))


def test_an_intercept_at_no_value_is_not_told():
    assert "not the fit at any stated value of x" in flat(lw.fit("y ~ s / poly(x, 2)", DATA).explain())


def test_an_intercept_that_depends_on_the_aliased_column_is_not_told():
    assert "depends on which of the aliased terms is left out" in flat(lw.fit("y ~ g:s", DATA).explain())
    model = lw.fit("y ~ z + twice", DATA.assign(twice=2 * DATA.z))
    assert_shown(model.explain(), "twice is 0, y is on average #", np.polyfit(DATA.z, DATA.y, 1)[1])


@pytest.mark.parametrize("terms", ["k:x", "x + I(k == 4):x", "x + I(k * x)", "x + I(k > 2):x"])
def test_the_levels_of_a_factor_move_every_term_of_its_column(terms):
    model = lw.fit(f"hump ~ factor(k) + {terms}", DATA.assign(hump=DATA.y + 0.2 * DATA.k * DATA.x))
    text, difference = flat(model.explain()), np.diff(fits(model, k=[1, 4], x=50))[0]
    assert_shown(text, "# higher for k 4 where x is 50", difference)
    assert "unit of k" not in text
    means = fits(model, k=[1, 2, 4], x=DATA.x.mean())
    assert model.means("k").iloc[:, 1].to_numpy() == pytest.approx(means)


def test_a_condition_on_text_follows_its_factor():
    model = lw.fit('y ~ g + x + I(g == "b"):x', DATA)
    assert_shown(model.explain(), "# higher for g b where x is 50", np.diff(fits(model, g=["a", "b"], x=50))[0])


def test_a_difference_in_differences_is_one_number_beside_the_years():
    data = DATA.assign(year=2005 + np.arange(200) % 6, treated=1 * (DATA.id < 25))
    cells = data.groupby(["treated", data.year >= 2008]).y.mean().to_numpy()
    text = lw.fit("y ~ treated * I(year >= 2008)", data).explain()
    assert_shown(text, "The interaction is #", cells @ [1, -1, -1, 1])
    for terms in ("treated * I(year >= 2008) + factor(year)", "factor(year) + treated + I(treated * (year >= 2008))"):
        model = lw.fit(f"y ~ {terms}", data)
        corners = fits(model, treated=[0, 0, 1, 1], year=[2005, 2008, 2005, 2008])
        assert_shown(model.explain(), "The interaction is #", corners @ [1, -1, -1, 1])
    two_way = lw.fit("y ~ I(treated * (year >= 2008)) + factor(year) + factor(id)", data)
    assert "treated * (year >= 2008), after adjusting for year and id" in flat(two_way.explain())


def test_means_average_over_the_levels_of_a_factor_that_enters_other_terms():
    model = lw.fit('y ~ g + s + s:I(g == "b"):x + factor(k) + I(k^2):z', DATA)
    cells = pd.MultiIndex.from_product([["f", "m"], ["a", "b", "c"], [1, 2, 4]], names=["s", "g", "k"]).to_frame(False)
    expected = fits(model, **cells, x=DATA.x.mean(), z=DATA.z.mean()).reshape(2, -1).mean(axis=1)
    assert model.means("s").iloc[:, 1].to_numpy() == pytest.approx(expected)


@pytest.mark.parametrize(("mark", "values"), [("== 0", [0]), ("== 10", [10]), ("%in% c(10, 15)", [10, 15])])
def test_values_that_stand_apart_are_one_difference_from_the_trend(mark, values):
    apart = DATA.cigarettes.isin(values)
    y = 0.5 * DATA.cigarettes + DATA.noise + 9 * apart
    _, slope, difference = np.linalg.lstsq(np.column_stack([np.ones(200), DATA.cigarettes, apart]), y, rcond=None)[0]
    text = flat(lw.fit(f"y ~ cigarettes + I(cigarettes {mark})", DATA.assign(y=y)).explain())
    assert_shown(text, "unit of cigarettes, y is on average # higher", slope)
    assert_shown(text[text.index("Where cigarettes") :], "y is on average # higher", difference)
    assert "on top of the trend in cigarettes" in text
    assert not re.search("jump|just above|just below|is 0 and cigarettes is not 0", text)


def test_no_number_holds_an_indicator_while_its_column_leaves_it():
    model = lw.fit("y ~ sqrt(cigarettes) + I(cigarettes == 0)", DATA.assign(y=DATA.noise + DATA.cigarettes))
    assert_shown(model.explain(), "# higher at 20 than at 10", np.diff(fits(model, cigarettes=[10, 20]))[0])
    assert "than at 0" not in flat(model.explain())
    odds = lw.fit("died ~ cigarettes + I(cigarettes == 0)", DATA, family="binomial")
    assert "percentage points" not in flat(odds.explain())


PANEL = DATA.assign(year=2000 + np.arange(200) % 20, firm=np.arange(200) // 20, treated=1 * (np.arange(200) < 100))
PANEL["y"] = PANEL.noise + 2 * PANEL.treated + 3 * PANEL.treated * (PANEL.year >= 2010)


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ("factor(year) + treated * I(year >= 2010)", "The interaction is #"),
        ("factor(year) + treated:I(year >= 2010) | firm", "The interaction is #"),
        ("factor(year) + factor(firm) + treated:I(year >= 2010)", "The interaction is #"),
        ("factor(year) + factor(firm) + I(firm < 5):I(year >= 2010)", "The interaction is #"),
        ("factor(year) + treated + I(treated * (year >= 2010))", "The interaction is #"),
        ("factor(year) + treated * cut(year, c(1999, 2009, 2019))", "The interaction is #"),
        ("year + treated * I(year >= 2010)", "The interaction is #"),
        ("treated:I(year >= 2010) | firm + year", "The interaction is #"),
        ("factor(year) + factor(firm) + I(firm < 5 & year >= 2010)", "below 2010, y is on average # higher"),
        ("factor(year) + factor(firm) + I((firm < 5) * (year >= 2010))", "2010), y is on average # higher"),
    ],
)
def test_a_difference_in_differences_is_that_of_the_four_means(terms, words):
    cells = PANEL.groupby(["treated", PANEL.year >= 2010]).y.mean().to_numpy()
    text = flat(lw.fit(f"y ~ {terms}", PANEL).explain())
    assert_shown(text, words, cells @ [1, -1, -1, 1])
    assert "vs 2000" not in text


def test_a_group_is_compared_once_on_each_side_of_a_condition():
    before, after = PANEL.groupby([PANEL.year >= 2010, "treated"]).y.mean().to_numpy().reshape(2, 2) @ [-1, 1]
    text = lw.fit("y ~ factor(year) + treated * I(year >= 2010)", PANEL).explain()
    assert_shown(text, "# higher where year is below 2010", before)
    assert_shown(text, "# higher where year is at least 2010", after)


@pytest.mark.parametrize(("zone", "hour"), [("Europe/Berlin", "00:00"), ("America/New_York", "19:00")])
def test_a_condition_follows_a_factor_of_zoned_times_by_their_clocks(zone, hour, tmp_path):
    days = np.resize(["2024-01-31", "2024-02-01", "2024-03-01"], 200)
    data = DATA.assign(t=pd.to_datetime([f"{day} {hour}" for day in days]).tz_localize(zone))
    later = days >= "2024-02-01"
    data["y"] = data.z * (1 + 2 * later) + data.noise / 1e4
    model = lw.fit('y ~ factor(t) + z + z:I(t >= "2024-02-01")', data)
    model.save(tmp_path / "model.json")
    for shown in (model, lw.load(tmp_path / "model.json")):
        assert list(shown.slopes("z", by="t").to_numpy()[:, 1]) == pytest.approx([1, 3, 3], abs=0.01)
    assert [round(float(x)) for x in re.findall(r"([\d.]+) higher where t is", flat(model.explain()))] == [1, 3, 3]


def test_a_sum_of_predictors_is_no_interaction():
    text = flat(lw.fit("y ~ factor(k) + x + I(k * 31 + x)", DATA).explain())
    assert "There is no estimate for k * 31 + x" in text
    assert "association of k" not in text


def test_rows_that_an_empty_cell_moves_off_the_reference_are_named():
    model = lw.fit("y ~ s * g", DATA[(DATA.s != "f") | (DATA.g != "b")])
    assert "changes the meaning of the estimate for g = b (vs a): it" in flat(model.table())
    assert "the estimate for g = b (vs a): it" in coefficients_sheet(Subject(model._result, list)).caption
    no_baseline = lw.fit("y ~ s * g", DATA[(DATA.s != "f") | (DATA.g != "a")])
    assert "the estimate for the intercept, s = m (vs f)" in flat(no_baseline.table())
    assert "taken as 0" not in flat(lw.fit("y ~ s * g", DATA).table())


def test_a_difference_that_is_multiplied_keeps_its_brackets():
    slope, level = np.polyfit(DATA.x - 50, DATA.y, 1)
    figure = lw.fit("y ~ I(x - 50)", DATA).plot("fit", equation=True)
    assert_shown(figure.get_label(), "y = # + # × (x − 50)", level, slope)
    assert "(x - z) × w" in flat(lw.fit("y ~ I(x - z) * w", DATA).table())


@pytest.mark.parametrize("link", ["logit", "cloglog"])
def test_a_probability_is_drawn_at_the_median_offset(link):
    model = lw.fit("died ~ x + offset(log(income))", DATA, family="binomial", link=link)
    (axes,) = model.plot("fit").axes
    curve = max(axes.lines, key=lambda line: len(line.get_xdata()))
    expected = fits(model, x=curve.get_xdata(), income=np.exp(np.log(DATA.income).median()))
    assert curve.get_ydata() == pytest.approx(expected, abs=0.005)
    assert "adjusted" in axes.get_ylabel()
    assert_shown(captions(model), "is held at its median, #", np.log(DATA.income).median())


@pytest.mark.parametrize("peak", [0.02, 5, 40])
def test_the_peak_of_a_curve_in_a_skewed_column(peak):
    x = np.geomspace(0.001, 1e4, 200)
    model = lw.fit("y ~ poly(log(x), 2)", {"x": x, "y": DATA.noise / 100 - np.log(x / peak) ** 2})
    assert f"highest where x is about {peak}." in flat(model.explain())


def test_the_peak_of_a_curve_within_one_day():
    times = pd.date_range("2024-03-01 13:00", periods=200, freq="2min")
    model = lw.fit("y ~ poly(t, 2)", pd.DataFrame({"t": times, "y": DATA.noise - (np.arange(200) - 90.0) ** 2}))
    assert "highest where t is about 2024-03-01 16:00" in flat(model.explain())


def test_a_computed_predictor_has_its_own_range(tmp_path):
    model = lw.fit("y ~ I(time - z - 1)", DATA.assign(time=DATA.time + 0.5))
    model.save(tmp_path / "model.json")
    for shown in (model, lw.load(tmp_path / "model.json")):
        assert "Where time - z - 1 is 0, y is on average" in flat(shown.explain())
    skewed = lw.fit("y ~ I(cubed / x) * s", DATA.assign(cubed=(DATA.income / 1e4) ** 3))
    assert "cubed/x is -" not in flat(skewed.explain())


def test_a_ratio_in_the_formula_has_the_step_that_it_would_have_as_a_column():
    data = DATA.assign(hip=100 + DATA.z, waist=50 + 0.8 * DATA.x).eval("ratio = waist / hip")
    slope = lw.fit("y ~ ratio", data).coefficients.estimate[1]
    text = lw.fit("y ~ I(waist / hip)", data).explain()
    assert_shown(text, "0.1 units of waist/hip, y is on average # higher", slope / 10)


def test_a_relevelled_condition_is_compared_the_way_that_it_is_named():
    means = DATA.w.groupby(DATA.x > 50).mean()
    text = lw.fit('w ~ factor(x > 50, ref="True")', DATA).explain()
    assert_shown(text, "difference # for no vs yes", means[False] - means[True])


def test_each_cycle_is_named_unless_it_is_a_harmonic():
    both = lw.fit("y ~ sin(2 * pi * x / 4) + sin(2 * pi * x / 7)", DATA)
    assert "cycles in x that repeat every 4 units and every 7 units" in flat(both.explain())
    harmonic = lw.fit("y ~ sin(2 * pi * x / 12) + sin(2 * pi * 7 * x / 12)", DATA)
    assert "a cycle in x that repeats every 12 units" in flat(harmonic.explain())


def test_an_indicator_and_its_trend_are_each_told_by_group():
    model = lw.fit("y ~ cigarettes * s + I(cigarettes == 0) * s", DATA.assign(y=DATA.noise + 9 * (DATA.s == "m")))
    text = flat(model.explain())
    at_zero, low, high = np.diff(fits(model, s=["f", "m"] * 3, cigarettes=[0, 0, 5, 5, 6, 6]))[::2]
    assert_shown(text, "The interaction is #", high - low)
    assert_shown(text[text.index("association of whether") :], "The interaction is #", at_zero - low + 5 * (high - low))
    assert not re.search("just above|just below|and cigarettes is", text)


@pytest.mark.parametrize(("mark", "value"), [("== 15", 15), ("> 25", 28), ("> 29", 30)])
def test_groups_are_compared_on_both_sides_of_a_jump(mark, value):
    data = DATA.assign(y=DATA.noise + 9 * (DATA.s == "m"))
    model = lw.fit(f"y ~ cigarettes * s + I(cigarettes {mark}) * s", data)
    difference = np.diff(fits(model, s=["f", "m"], cigarettes=value))[0]
    assert_shown(model.explain(), f"# higher where cigarettes is {value} (", difference)


def test_a_late_treatment_is_told_after_it_began():
    model = lw.fit("y ~ year + treated * I(year >= 2018)", PANEL)
    cells = PANEL[PANEL.year >= 2018].groupby("treated").y.mean()
    assert_shown(model.explain(), "# higher where year is at least 2018", cells[1] - cells[0])


def test_a_group_without_the_jump_is_not_said_to_have_one():
    model = lw.fit("y ~ year * treated + treated:I(year >= 2010)", PANEL.assign(y=PANEL.y + PANEL.year))
    assert "the same just above 2010 as just below it where treated is no" in flat(model.explain())


def test_a_trend_is_told_beside_a_cycle():
    data, waves = PANEL.assign(y=PANEL.y + PANEL.year), "sin(2 * pi * year / 8) + cos(2 * pi * year / 8)"
    model = lw.fit(f"y ~ year + {waves}", data)
    assert_shown(model.explain(), "# higher at 2008 than at 2000", 8 * model.coefficients.estimate[1])
    assert not re.search("2008 (than at|as at|compared with) 2000", flat(lw.fit(f"y ~ {waves}", data).explain()))
