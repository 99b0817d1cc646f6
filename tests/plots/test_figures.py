"""What is drawn, read back from the figures and compared with statsmodels."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import QuadMesh
from matplotlib.figure import Figure
from narrative.samples import HOSTILE_FORMULA, HOSTILE_TEXTS, assert_shown, hostile, study
from scipy import stats

import linewise as lw
from linewise.api.model import result_of
from linewise.describe.figures.smoothing import lowess
from linewise.narrative.findings.finding import Finding
from linewise.plots.catalogue import KINDS, sheet_of
from linewise.plots.panels import Panel, compose, fixed_figure, image_of
from linewise.plots.subject import Subject
from linewise.plots.ticks import number_ticks

DATA = study()


def dots(ax):
    """The first run of points."""
    return next(line.get_xydata().T for line in ax.lines if line.get_linestyle() == "None")


def curves(ax, style="-"):
    return [line.get_xydata().T for line in ax.lines if line.get_linestyle() == style and len(line.get_xdata()) > 2]


@pytest.mark.parametrize("level", [0.8, 0.99])
def test_the_line_its_band_and_its_limits(level):
    ax = lw.fit("y ~ x", DATA, level=level).plot("fit").axes[0]
    x, y = curves(ax)[0]
    expected = smf.ols("y ~ x", DATA).fit().get_prediction(pd.DataFrame({"x": x})).summary_frame(1 - level)
    assert np.allclose(dots(ax), [DATA.x, DATA.y]) and np.allclose(y, expected["mean"])
    assert np.allclose([limit[1] for limit in curves(ax, "--")], expected[["obs_ci_lower", "obs_ci_upper"]].T)
    band = ax.collections[0].get_paths()[0].vertices
    assert np.allclose(np.unique(band[band[:, 0] == x[7], 1]), expected.loc[7, ["mean_ci_lower", "mean_ci_upper"]])
    assert f"{100 * level:.0f}% prediction limits" in [text.get_text() for text in ax.get_legend().get_texts()]


def test_other_predictors_are_held_and_points_are_partial_residuals():
    fit, figure = smf.ols("y ~ x + z + g", DATA).fit(), lw.fit("y ~ x + z + g", DATA).plot()
    held = {"z": DATA.z.median(), "g": DATA.g.mode()[0]}
    x, y = curves(figure.axes[0])[0]
    assert np.allclose(y, fit.predict(pd.DataFrame({"x": x, **held})))
    assert np.allclose(dots(figure.axes[0])[1], fit.predict(DATA.assign(**held)) + fit.resid)
    assert len({ax.get_ylim() for ax in figure.axes}) == 1


def test_a_line_per_group_within_that_groups_range():
    fit, ax = smf.ols("y ~ x * g", DATA).fit(), lw.fit("y ~ x * g", DATA).plot(predictors="x").axes[0]
    for group, (x, y) in zip("abc", curves(ax), strict=True):
        assert np.allclose(y, fit.predict(pd.DataFrame({"x": x, "g": group})))
        assert x.max() == DATA.x[DATA.g == group].max()


def test_logs_are_drawn_in_their_own_units():
    ax = lw.fit("log10(size) ~ log(income)", DATA).plot().axes[0]
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert np.allclose(dots(ax), [DATA.income, DATA["size"]])


def test_probabilities_and_observed_shares():
    ax = lw.fit("died ~ x", DATA, family="binomial").plot().axes[0]
    x, y = curves(ax)[0]
    assert np.allclose(y, smf.logit("died ~ x", DATA).fit(disp=0).predict(pd.DataFrame({"x": x})))
    assert np.allclose(dots(ax), DATA.groupby(pd.qcut(DATA.x, 10))[["x", "died"]].mean().T)
    assert not curves(ax, "--")


def test_counts_are_drawn_per_unit_of_exposure():
    ax = lw.fit("visits ~ x + offset(log(time))", DATA, family="poisson").plot().axes[0]
    x, y = curves(ax)[0]
    intercept, slope = smf.poisson("visits ~ x", DATA, exposure=DATA.time).fit(disp=0).params
    sums = DATA.groupby(pd.qcut(DATA.x, 10))[["visits", "time"]].sum()
    assert np.allclose(y, np.exp(intercept + slope * x)) and ax.get_ylabel() == "visits per unit of time"
    assert np.allclose(dots(ax)[1], sums.visits / sums.time)


def test_aliased_terms_do_not_blank_the_others():
    figure = lw.fit("y ~ x + z + total + noise", DATA.assign(total=DATA.x + DATA.z)).plot()
    assert len(figure.axes) == 3 and all(np.isfinite(curves(ax)[0]).all() for ax in figure.axes)


def test_diagnostics():
    data = DATA.assign(y=DATA.y + 90 * (DATA.index == DATA.x.idxmax()))
    data.loc[0, "z"] = np.nan
    model, fit = lw.fit("y ~ x + z", data), smf.ols("y ~ x + z", data).fit()
    first, quantiles, spread, leverage = model.plot("diagnostics").axes
    influence = fit.get_influence()
    standardized = influence.resid_studentized_internal
    assert np.allclose(dots(first), [fit.fittedvalues, fit.resid])
    assert np.allclose(dots(quantiles)[1], np.sort(standardized))
    assert np.allclose(dots(spread)[1], np.abs(standardized) ** 0.5)
    assert np.allclose(dots(leverage), [influence.hat_matrix_diag, standardized])
    h, r = curves(leverage, ":")[-1]
    assert np.allclose(r**2 * h / (1 - h) / 3, 1)
    assert stats.norm.ppf(0.975 ** (1 / 199)) == pytest.approx(
        quantiles.collections[0].get_paths()[0].vertices[:, 1].max()
    )
    assert str(DATA.x.idxmax() + 1) in [text.get_text() for text in leverage.texts]
    assert leverage.get_title("left") == "Outliers: problem"
    assert first.get_title("left").startswith("Linearity: ")


def test_odds_ratios_per_step_from_a_loaded_model(tmp_path):
    lw.fit("died ~ x + z", DATA, family="binomial").save(tmp_path / "model.json")
    loaded, fit = lw.load(tmp_path / "model.json"), smf.logit("died ~ x + z", DATA).fit(disp=0)
    ax = loaded.plot("coefficients", per={"x": 5}).axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["x (per 5 units)", "z"]
    ends = [segment[:, 0] for segment in ax.collections[0].get_segments()]
    assert np.allclose(ends, np.exp(fit.conf_int().loc[["x", "z"]].to_numpy() * [[5], [1]]))
    with pytest.raises(lw.LinewiseError, match="needs the data rows"):
        loaded.plot("fit")


def test_the_null_model_is_the_weighted_mean():
    null, full = lw.fit("y ~ x", DATA, weights="w").plot("null").axes
    assert np.allclose(curves(null)[0][1], np.average(DATA.y, weights=DATA.w))
    assert null.get_ylim() == full.get_ylim()


def test_lowess():
    x, y = lowess(DATA.x.to_numpy(), DATA.y.to_numpy())
    assert np.allclose(y, sm.nonparametric.lowess(DATA.y, DATA.x, frac=2 / 3, it=0, xvals=x))
    assert not len(lowess(np.resize([0.0, 1.0], 50), np.arange(50.0))[0])


def test_a_smoother_stays_inside_the_data():
    x = np.append(np.linspace(0, 10, 50), 100)
    smooth_x, smooth_y = lowess(x, 1.0 * (x > 4))
    assert smooth_x.max() == 10 and set(smooth_x) <= set(x)
    assert 0 <= smooth_y.min() < smooth_y.max() <= 1


def test_grouped_proportions_stand_at_their_own_doses():
    doses = {"dose": [1, 2, 4, 8, 16, 32], "dead": np.array([1, 4, 9, 13, 18, 20]) / 20, "n": [20] * 6}
    ax = lw.fit("dead ~ log2(dose)", doses, family="binomial", weights="n").plot().axes[0]
    assert np.allclose(dots(ax), [doses["dose"], doses["dead"]])


def test_a_zero_one_column_is_two_groups():
    data = DATA.assign(smoker=1 * (DATA.s == "m"))
    ax = lw.fit("y ~ smoker", data).plot().axes[0]
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["no", "yes"] and not curves(ax)
    assert np.allclose(ax.lines[-1].get_ydata(), data.groupby("smoker").y.mean())


@pytest.mark.parametrize(
    ("formula", "family", "adjusted"),
    [
        ("y ~ x * g", None, False),
        ("y ~ x + g", None, True),
        ("died ~ x + z", "binomial", True),
        ("died ~ x * s", "binomial", False),
        ("visits ~ x + offset(log(time))", "poisson", False),
    ],
)
def test_an_axis_says_adjusted_only_where_it_is(formula, family, adjusted):
    assert ("adjusted" in lw.fit(formula, DATA, family=family).plot(predictors="x").axes[0].get_ylabel()) == adjusted


def test_the_equation_on_request_and_no_band_or_limits():
    model, fit = lw.fit("y ~ x", DATA, labels={"x": "Age"}), smf.ols("y ~ x", DATA).fit()
    assert not model.plot().axes[0].texts
    ax = model.plot(equation=True, band=False, limits=False).axes[0]
    assert_shown(ax.texts[0].get_text(), "y = # + # × Age R² = #", *fit.params, fit.rsquared)
    assert not ax.collections and not curves(ax, "--")
    assert curves(model.plot(band=False).axes[0], "--") and model.plot(limits=False).axes[0].collections


def test_a_forest_plot_has_the_tables_rows_and_figures():
    model = lw.fit("died ~ x + g", DATA, family="binomial")
    ax, table = model.plot("coefficients").axes[0], model.table(unadjusted=False)
    assert [label.get_text().strip() for label in ax.get_yticklabels()] == ["x", "g", "a", "b", "c"]
    heading, slope, reference, *levels = (text.get_text() for text in ax.texts)
    assert reference == "Reference" and all(text in table for text in (heading, slope, *levels))
    assert not model.plot("coefficients", numbers=False).axes[0].texts


def test_the_commands_options_are_those_of_plot(run, diabetes, tmp_path):
    options = ("--equation", "--no-band", "--no-limits", "--dpi", 30)
    assert run("plot", diabetes, "progression ~ bmi", *options, "-o", tmp_path / "fit.png").code == 0
    figure = lw.fit("progression ~ bmi", diabetes).plot(equation=True, band=False, limits=False)
    assert (tmp_path / "fit.png").read_bytes() == image_of(figure, dpi=30).content


def test_large_data_are_a_density_that_keeps_the_extreme_rows():
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=(2, 400_000))
    y[[11, 222_222, 399_999]], x[77] = [12, -13, 14], 9
    figures = [lw.fit("y ~ x", {"x": x, "y": y}, chunk_rows=rows).plot().axes[0] for rows in (None, 33_333)]
    shown = dots(figures[0])
    assert isinstance(figures[0].collections[0], QuadMesh) and shown.shape[1] < 2000
    assert {12, -13, 14} <= set(shown[1].round(6)) and 9 in shown[0]
    assert np.allclose(shown, dots(figures[1]))


def test_names_stay_text():
    model = lw.fit(HOSTILE_FORMULA, hostile())
    figures = [model.plot("fit"), model.plot("coefficients"), lw.explore(hostile()).plot("correlations")]
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        drawn = " ".join(" ".join(ElementTree.fromstring(image_of(f, "svg").content).itertext()) for f in figures)
    assert all(name in drawn for name in HOSTILE_TEXTS)


def test_global_settings_are_untouched_and_threads_draw_the_same():
    kinds = [kind for kind in KINDS if kind not in ("quantiles", "path", "groups", "group_effects")]
    before, model = dict(matplotlib.rcParams), lw.fit("y ~ x", DATA)
    with ThreadPoolExecutor(3) as pool:
        images = list(pool.map(lambda kind: image_of(model.plot(kind), dpi=40), [*kinds, "fit"]))
    assert images[0] == images[-1] and all(image.alt for image in images)
    assert dict(matplotlib.rcParams) == before


def test_size_font_and_axes():
    model = lw.fit("y ~ x + z", DATA)
    figure = model.plot(size=(7, 2), font="DejaVu Serif", font_size=7)
    label = figure.axes[0].xaxis.label
    assert (*figure.get_size_inches(), label.get_fontsize(), label.get_fontfamily()[0]) == (7, 2, 7, "DejaVu Serif")
    own = Figure()
    assert model.plot(ax=own.subplots(1, 2)) is own and all(ax.lines for ax in own.axes)


@pytest.mark.parametrize(
    "options",
    [
        {"kind": "pie"},
        {"kind": "null", "lowess": True},
        {"size": (0, 3)},
        {"size": 5},
        {"band": "no"},
        {"kind": "coefficients", "equation": True},
        {"font": "No Such Font"},
        {"font_size": 0},
        {"ax": Figure().subplots()},
        {"predictors": ["nope"]},
        {"predictors": []},
    ],
)
def test_bad_options(options):
    with pytest.raises(lw.LinewiseError):
        lw.fit("y ~ x + z", DATA).plot(**options)


def test_exploration():
    explored = lw.explore(DATA, ["x", "y", "z"])
    histogram = explored.plot("histograms").axes[0].patches[0].get_data()
    assert np.array_equal(histogram.values, np.histogram(DATA.x, histogram.edges)[0])
    assert np.allclose(dots(explored.plot("scatter", columns=["x", "y"]).axes[0]), [DATA.x, DATA.y])
    cells = [text.get_text() for text in explored.plot("correlations").axes[0].texts]
    assert cells == [f"{DATA[a].corr(DATA[b]):.2f}" for a, b in ("xy", "xz", "yz")]
    with pytest.raises(lw.LinewiseError, match="too few"):
        lw.explore(DATA, ["x", "g"]).plot("scatter")


@pytest.mark.parametrize(("ending", "start"), [("png", b"\x89PNG"), ("svg", b"<?xml"), ("pdf", b"%PDF")])
def test_the_command(run, diabetes, tmp_path, ending, start):
    output = tmp_path / f"fit.{ending}"
    assert run("plot", diabetes, "progression ~ bmi", "--lowess", "--size", 3, 2, "-o", output).code == 0
    assert output.read_bytes().startswith(start)


def test_the_command_refuses_other_endings_and_its_own_input(run, diabetes, tmp_path):
    (data := tmp_path / "data.csv").write_bytes(diabetes.read_bytes())
    (tmp_path / "link.png").symlink_to(data)
    for name in ("fit.gif", "link.png"):
        assert run("plot", data, "progression ~ bmi", "-o", tmp_path / name).code == 2
    assert data.read_bytes() == diabetes.read_bytes() and len(list(tmp_path.iterdir())) == 2


def assert_legible(figure):
    """Every label lies within the figure, and no two along the bottom overlap."""
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw_without_rendering()
    for ax in figure.axes:
        texts = [ax.xaxis.label, ax.yaxis.label, *ax.texts, *ax.get_xticklabels(), *ax.get_yticklabels()]
        for text in filter(lambda text: text.get_text(), texts):
            assert all(figure.bbox.contains(*corner) for corner in text.get_window_extent(renderer).corners()), text
        boxes = [label.get_window_extent(renderer) for label in ax.get_xticklabels()]
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


@pytest.mark.parametrize("kind", ["fit", "coefficients"])
def test_long_names_and_large_numbers_stay_legible(kind):
    labels = {"y": "Nine-month academic salary before tax and deductions", "x": "Years of service at this institution"}
    model = lw.fit("y ~ x + log(wide)", DATA.assign(y=DATA.y * 1e5, wide=10 ** (DATA.z.rank() / 33 - 2)), labels=labels)
    assert_legible(model.plot(kind))
    for panel in sheet_of(Subject(result_of(model), tuple), kind).panels:
        assert_legible(fixed_figure(panel))


@pytest.mark.parametrize(
    ("ends", "labels"),
    [
        ((-1.4e-4, 3e-5), "−0.00010 −0.00005 0"),
        ((3000, 16_000), "5,000 10,000 15,000"),
        ((1979, 2001), "1980 1985 1990 1995 2000"),
        ((-0.01, 0.16), "0 0.05 0.10 0.15"),
        ((-1e-10, 3.1e-9), "0 1e−09 2e−09 3e−09"),
        ((1e9 - 0.1, 1e9 + 2.1), "1,000,000,000 1,000,000,002"),
    ],
)
def test_an_axis_has_one_notation(ends, labels):
    ax = fixed_figure(Panel(lambda ax: ax.set_xlim(ends), "")).axes[0]
    assert " ".join(label.get_text() for label in ax.get_xticklabels()) == labels


def test_many_levels_hide_neither_their_names_nor_other_terms():
    model = lw.fit("y ~ site + x", DATA.assign(site=[f"site {row % 65}" for row in DATA.index]))
    assert [label.get_text() for label in model.plot("coefficients").axes[0].get_yticklabels()] == ["x"]
    assert model.plot(predictors="site").axes[0].get_xlabel() == "site (one in 2 is named)"


def test_a_bend_is_marked_in_its_columns_own_units():
    x = np.geomspace(1, 1000, 60)
    model = lw.fit("y ~ log(x) + bend(log(x))", {"x": x, "y": np.maximum(np.log(x / 30), 0) + DATA.noise[:60] / 100})
    (mark,) = (line for line in model.plot().axes[0].lines if line.get_linestyle() == ":")
    assert mark.get_xdata()[0] == pytest.approx(30, rel=0.05)


def test_the_groups_lines_have_the_axes_of_the_fit():
    model = lw.fit("log(size) ~ log(income) + (1 | id)", DATA)
    ax = model.plot("groups").axes[0]
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert np.allclose(np.sort(dots(ax)[1]), np.sort(DATA["size"]))


def test_a_forest_plot_says_which_quantile_differs():
    ax = lw.fit("y ~ x", DATA, method="quantile", quantile=0.9).plot("coefficients").axes[0]
    assert ax.get_xlabel() == "Difference in the 90th percentile of y"


def test_the_most_influential_row_is_numbered_whichever_the_check_names():
    result = result_of(lw.fit("visits ~ x", DATA, family="poisson"))
    distances = smf.glm("visits ~ x", DATA, family=sm.families.Poisson()).fit().get_influence().cooks_distance[0]
    findings = [Finding("outliers", "minor", "", rows=(int(np.argmin(distances)) + 1,))]
    for ax in compose(sheet_of(Subject(result, lambda: findings), "diagnostics")).axes[2:]:
        assert str(np.argmax(distances) + 1) in [text.get_text() for text in ax.texts]


def test_ticks_suit_counts_and_show_both_sides_of_a_ratio():
    assert list(lw.fit("y ~ kids", DATA.assign(kids=DATA.id % 3)).plot().axes[0].get_xticks()) == [0, 1, 2]
    ax = Figure().add_subplot(xscale="log", xlim=(0.58, 3.3))
    number_ticks(ax.xaxis, log=True)
    assert np.allclose(ax.get_xticks(), [0.7, 1, 2, 3])


@pytest.mark.parametrize(
    "parts", [("North", "South", "West"), ("North", "South 1", "South 2", "West"), ("a" * 40 + "1", "a" * 40 + "2")]
)
def test_long_names_that_differ_in_the_middle_can_be_told_apart(parts):
    padding = "as it was recorded by the interviewer at the first visit to the household"
    names = [f"Region {padding}: {part}, {padding}" for part in parts]
    data = DATA.assign(g=np.resize(names, len(DATA)))
    data["y"] += 5 * (data.g == names[0])
    levels, lines = lw.fit("y ~ g * x", data).plot("fit").axes
    columns = pd.DataFrame({name: DATA.y.mask(DATA.index == at) ** at + DATA.x for at, name in enumerate(names, 1)})
    for texts in (
        levels.get_xticklabels(),
        lines.get_legend().get_texts(),
        lw.fit("y ~ g", data).plot("coefficients").axes[0].get_yticklabels()[1:],
        lw.fit("y ~ (1 | g)", data).plot("group_effects").axes[0].get_yticklabels(),
        lw.explore(columns).plot("gaps").axes[0].get_xticklabels(),
    ):
        assert len({text.get_text() for text in texts}) == len(names)
    ax = lw.explore(columns).plot("correlations").axes[0]
    assert len({text.get_text() for text in (*ax.get_xticklabels(), *ax.get_yticklabels())}) == len(names)


def caption_of(model, kind):
    return sheet_of(Subject(result_of(model), list), kind).caption


def test_a_caption_says_that_the_points_do_not_show_their_weights():
    weighted = lw.fit("y ~ x", DATA.assign(w=np.arange(1.0, len(DATA) + 1)), weights="w")
    assert "weights" in caption_of(weighted, "fit") and "weights" not in caption_of(lw.fit("y ~ x", DATA), "fit")


def test_the_levels_of_groups_with_their_own_slopes_say_where_they_hold():
    rng, group, year = np.random.default_rng(1), np.repeat(np.arange(12), 8), np.tile(np.arange(2000, 2008), 12)
    y = rng.normal(rng.normal(0, 3, 12)[group] + rng.normal(size=12)[group] * (year - 2004))
    data = {"y": y, "year": year, "g": group}
    formulas = "y ~ year + (year | g)", "y ~ year + (1 | g)"
    sloped, level = (lw.fit(f, data).plot("group_effects").axes[0].get_xlabel().replace("\n", " ") for f in formulas)
    assert "where year is 0" in sloped and "where" not in level


def test_an_axis_of_dates_is_not_said_to_be_in_days():
    data = DATA.assign(when=pd.Timestamp("2000-01-01") + pd.to_timedelta((1000 * DATA.y).round(), unit="D"))
    assert lw.fit("when ~ x", data).plot("fit").axes[0].get_ylabel() == "when"


def test_turned_names_of_levels_leave_the_panels_their_height(rng):
    def height(names):
        rows = {"g": names * 10, "x": rng.normal(size=30), "y": rng.normal(size=30)}
        figure = lw.fit("y ~ x + g", rows).plot("fit")
        figure.draw_without_rendering()
        return figure.axes[0].bbox.height / figure.dpi

    assert height([f"{name} penguin of the islands" for name in ("Adelie", "Gentoo", "King")]) > 0.9 * height([*"abc"])
