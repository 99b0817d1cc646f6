"""Errors on panels: two-way clusters, clusters under absorbed effects, and Newey-West within units."""

import json

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from scipy import stats
from support import DATA, close, said

import linewise as lw
from linewise.estimators.absorbed import clusters as absorbed
from linewise.inference.covariance import newey_west, two_way

PATH = DATA / "instruments" / "panel.csv"
PANEL = pd.read_csv(PATH)
R = pd.read_csv(DATA / "instruments" / "answers.csv").groupby(["case", "what"]).value.apply(np.array)
BOTH = ["firm", "year"]


def errors(formula, data=PANEL, **options):
    return lw.fit(formula, data, **options).coefficients.std_error.to_numpy()


def margins(model):
    return model.coefficients.ci_high - model.coefficients.estimate


@pytest.mark.parametrize(("family", "outcome"), [("gaussian", "y"), ("poisson", "count")])
def test_two_way_cr1_is_sandwichs_with_fixests_factors(family, outcome):
    model = lw.fit(f"{outcome} ~ x + z1", PANEL, family=family, cluster=BOTH, se="cr1", chunk_rows=40)
    rows = (len(PANEL) - 1) / (len(PANEL) - 3) if family == "gaussian" else 1
    expected = R[family, "two_way"] * np.sqrt(9 / 8 * rows)
    close([model.coefficients.std_error, margins(model)], [expected, expected * stats.t.ppf(0.975, 8)], 1e-6)


def test_the_two_way_default_is_the_largest_of_three_with_the_least_degrees_of_freedom():
    model = lw.fit("y ~ x + z1", PANEL, cluster=BOTH, chunk_rows=40)
    firm, year = R["plain_firm", "cr2"], R["plain_year", "cr2"]
    # Each cell has one row, whose CR2 is HC2.
    expected = np.max([firm, year, np.sqrt(firm**2 + year**2 - errors("y ~ x + z1", se="hc2") ** 2)], axis=0)
    df = np.minimum(R["plain_firm", "cr2_df"], R["plain_year", "cr2_df"])
    close([model.coefficients.std_error, margins(model)], [expected, expected * stats.t.ppf(0.975, df)], 1e-7)
    close(model.test("x = 0").p_value, model.coefficients.p_value[1])
    close(errors("y ~ x + z1", cluster=BOTH[::-1]), expected, 1e-7)


def test_very_many_cells_are_summed_in_batches(monkeypatch):
    options = [{"cluster": ["firm", "g"], "se": "cr1"}, {"cluster": BOTH}]
    whole = [errors("y ~ x + z1 | firm", **own) for own in options]
    monkeypatch.setattr(two_way, "MOST_HELD", 150)
    monkeypatch.setattr(two_way, "MOST_ADJUSTED_CELLS", 0)
    close(errors("y ~ x + z1 | firm", **options[0]), whole[0])
    close(errors("y ~ x + z1 | firm", **options[1]), whole[1], 0.02)


def chequered():
    """Residuals that cancel within every firm and every year, so that the two-way variance is negative."""
    firm, year = np.divmod(np.arange(64), 8)
    noise = np.random.default_rng(0).normal(0, 0.1, 64)
    return pd.DataFrame({"firm": firm, "year": year, "x": firm + year, "y": (-1.0) ** (firm + year) + noise})


def test_a_negative_two_way_variance_gives_no_number_and_a_way_on():
    model = lw.fit("y ~ x", chequered(), cluster=BOTH, se="cr1")
    assert model.coefficients[["std_error", "p_value", "ci_low"]].isna().all(axis=None)
    assert model.stats.f is None and "no positive variance for (Intercept) and x" in said(model)
    one_way = [errors("y ~ x", chequered(), cluster=name) for name in BOTH]
    mended = model.refit(model.notices[0].ways[0])
    close(mended.coefficients.std_error, np.max(one_way, axis=0))
    close(mended.stats.f_p, mended.coefficients.p_value[1])


@pytest.mark.parametrize("options", [{}, {"se": "cr1"}, {"method": "huber"}, {"formula": "y ~ x + z1 | firm"}])
def test_a_two_way_model_is_saved_and_described(options, tmp_path):
    model = lw.fit(**{"formula": "y ~ x + z1", "data": PATH, "cluster": ["Firm", "year"], **options})
    model.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    assert loaded.coefficients.equals(model.coefficients) and loaded.stats == model.stats
    for text in (str(loaded), loaded.table()):
        assert "two ways, by firm and by year" in " ".join(text.split()) and "24 and 9 clusters" in " ".join(
            text.split()
        )


def test_the_command_takes_two_clusters(run):
    printed = json.loads(
        run("fit", PATH, "y ~ x", "--cluster", "firm", "--cluster", "year", "--no-checks", "--json").out
    )
    close([row["std_error"] for row in printed["coefficients"]], errors("y ~ x", cluster=BOTH))


def test_a_way_may_be_crossed_groups():
    joined = PANEL.assign(both=PANEL.region.astype(str) + PANEL.g)
    close(errors("y ~ x", cluster=["year", "region:g"]), errors("y ~ x", joined, cluster=["year", "both"]))


def test_what_cannot_be_two_way_refuses():
    with pytest.raises(lw.LinewiseError, match="clusters of only one column") as stop:
        lw.fit("y ~ x", PANEL, cluster=BOTH, method="quantile")
    assert lw.fit("y ~ x", PANEL[:40], method="quantile", **stop.value.ways[1].options).stats.n_clusters == 9
    with pytest.raises(lw.LinewiseError, match="would miss the other"):
        lw.fit("y ~ x", PANEL, cluster=BOTH).bootstrap()
    with pytest.raises(lw.LinewiseError, match="or two"):
        lw.fit("y ~ x", PANEL, cluster=[*BOTH, "g"])


@pytest.mark.parametrize(
    ("effects", "cluster", "counted"),
    [("firm + year", "region", 8), ("firm + year", "g", 23 + 8), ("firm", "firm", 0), ("firm + year", BOTH, 0)],
)
def test_cr1_leaves_nested_effects_out_of_its_factor(effects, cluster, counted):
    indicators = lw.fit(f"y ~ x + factor({effects.replace(' + ', ') + factor(')})", PANEL, cluster=cluster, se="cr1")
    expected = indicators.coefficients.std_error[1] * np.sqrt(indicators.stats.df_residual / (len(PANEL) - 2 - counted))
    close(errors(f"y ~ x | {effects}", cluster=cluster, se="cr1", chunk_rows=7), [expected])


@pytest.mark.parametrize("cluster", [*BOTH, "region"])
def test_cr2_under_absorbed_effects_is_clubsandwichs_with_indicators(cluster):
    model = lw.fit("y ~ x + treated | firm + year", PANEL, cluster=cluster, chunk_rows=50)
    expected = R[cluster, "cr2"] * stats.t.ppf(0.975, R[cluster, "cr2_df"])
    if cluster == "region":
        # The three treated firms are in one region, which shows nothing of that slope's variance.
        expected[1] = np.nan
        assert "rests on a single" in said(model)
    close(margins(model), expected, 1e-7)


@pytest.mark.parametrize(
    "options",
    [
        {"se": "hc1"},
        {"se": "hc3", "weights": "w"},
        {"cluster": "firm", "weights": "w"},
        {"cluster": "g"},
        {"cluster": BOTH},
        {"se": "hac", "order": "year"},
        {"se": "hac", "order": "year", "cluster": "firm"},
    ],
)
def test_absorbed_effects_give_the_errors_of_indicators(options):
    indicators = lw.fit("y ~ x + treated + factor(firm) + factor(year)", PANEL, **options)
    close(margins(lw.fit("y ~ x + treated | firm + year", PANEL, **options)), margins(indicators)[1:3], 1e-7)


def test_too_many_effects_for_columns_move_cr2_little(monkeypatch):
    exact = [margins(lw.fit("y ~ x + treated | firm + year", PANEL, cluster=name)) for name in BOTH]
    monkeypatch.setattr(absorbed, "MOST_COLUMNS", 0)
    close([margins(lw.fit("y ~ x + treated | firm + year", PANEL, cluster=name)) for name in BOTH], exact, 0.08)


@pytest.mark.parametrize("most_columns", [0, absorbed.MOST_COLUMNS])
@pytest.mark.parametrize("se", [None, "cr1"])
def test_one_treated_firm_has_no_error_beside_absorbed_effects(se, most_columns, monkeypatch):
    monkeypatch.setattr(absorbed, "MOST_COLUMNS", most_columns)
    model = lw.fit("y ~ x + I(treated * (firm == 1)) | firm + year", PANEL, cluster="firm", se=se)
    assert model.coefficients.std_error.isna().tolist() == [False, True] and "rests on a single" in said(model)


def test_a_row_that_a_slope_rests_on_has_no_robust_error_beside_absorbed_effects():
    model = lw.fit("y ~ x + once | firm", PANEL.assign(once=PANEL.index == 3), se="hc1")
    assert model.coefficients.std_error.isna().tolist() == [False, True] and "Row 4" in said(model)


def test_newey_west_within_units_counts_gaps_and_never_crosses_units():
    x, fit = np.column_stack([np.ones(len(PANEL)), PANEL.x]), lw.fit("y ~ x", PANEL)
    pulls = np.linalg.pinv(x) * fit.residuals.to_numpy()
    same = np.equal.outer(PANEL.firm.to_numpy(), PANEL.firm.to_numpy())
    for order, times in (("year", PANEL.year), (True, PANEL.groupby("firm").cumcount())):
        weights = same * np.maximum(1 - np.abs(np.subtract.outer(times.to_numpy(), times.to_numpy())) / 3, 0)
        rows = PANEL.sort_values("year", kind="stable")
        found = errors("y ~ x", rows, se="hac", cluster="firm", order=order, lag=2, chunk_rows=30)
        close(found, np.sqrt(np.diag(pulls @ weights @ pulls.T)))
    close(errors("y ~ x + z1", se="hac", cluster="firm", order="year", lag=2), R["pooled", "newey_west"], 1e-7)


def test_newey_west_within_units_refuses_a_file_that_it_could_not_hold(monkeypatch):
    monkeypatch.setattr(newey_west, "MOST_HELD", 100)
    rows, options = dd.read_csv(PATH), {"se": "hac", "cluster": "firm"}
    with pytest.raises(lw.LinewiseError, match="in memory") as stop:
        lw.fit("y ~ x", rows, **options)
    assert lw.fit("y ~ x", rows, **options | stop.value.ways[0].options).stats.se == "cr2"


def test_newey_west_under_absorbed_effects_asks_for_the_times():
    with pytest.raises(lw.LinewiseError, match="several series"):
        lw.fit("y ~ x | firm", PANEL.drop(columns="year"), se="hac")


@pytest.mark.parametrize("by", [["firm", "year"], ["year", "firm"], ["x"]])
def test_newey_west_asks_before_it_takes_a_panel_for_one_series(by):
    rows = PANEL.sort_values(by)
    with pytest.raises(lw.LinewiseError, match="each firm has a series over year") as stop:
        lw.fit("y ~ x + z1", rows, se="hac")
    within, across, one = (errors("y ~ x + z1", rows, se="hac", lag=2, **way.options) for way in stop.value.ways)
    close(within, R["pooled", "newey_west"], 1e-7)
    close(across, errors("y ~ x + z1", se="hac", lag=2, order="year"))
    close(one, errors("y ~ x + z1", rows[["y", "x", "z1"]], se="hac", lag=2))


def test_newey_west_takes_a_series_whose_calendar_has_several_columns():
    at = np.arange(96)
    rows = pd.DataFrame({"y": np.sin(at), "year": 2000 + at // 12, "month": at % 12, "mes": at % 12, "rate": at // 8})
    assert lw.fit("y ~ rate", rows, se="hac").stats.se == "hac"
    assert lw.fit("y ~ 1", rows[["y", "month"]].assign(ano=rows.year), se="hac").stats.se == "hac"
    stacked = pd.concat([rows.assign(shop="a"), rows.assign(shop="b")])
    assert lw.fit("y ~ rate", stacked, se="hac", where={"shop": "a"}).stats.n == 96
    with pytest.raises(lw.LinewiseError, match="each shop has a series over year and month"):
        lw.fit("y ~ rate", stacked, se="hac")


def wandering(units, periods=30):
    """A panel sorted by time, in which each unit's errors persist."""
    rng, (when, who) = np.random.default_rng(4), np.divmod(np.arange(units * periods), units)
    y = rng.normal(size=(periods, units)).cumsum(axis=0).ravel()
    return pd.DataFrame({"y": y, "x": rng.normal(size=len(y)), "who": who, "when": when})


@pytest.mark.parametrize(
    ("units", "who", "when"),
    [
        (12, lambda who: who + 1, lambda when: when + 1990),
        (4, lambda who: who.map("ABCD".__getitem__), lambda when: when + 1990),
        (5, lambda who: who, lambda when: pd.Timestamp("2020") + pd.to_timedelta(when, "D")),
        (7, lambda who: "plant " + who.astype(str), lambda when: when),
    ],
)
@pytest.mark.parametrize("stacked", [False, True])
def test_newey_west_tells_a_panel_whatever_its_columns_are_called(units, who, when, stacked):
    plain = wandering(units)
    rows = plain.assign(who=who(plain.who), when=when(plain.when))
    rows = rows.sort_values("who", kind="stable") if stacked else rows
    with pytest.raises(lw.LinewiseError, match="each who has a series over when") as stop:
        lw.fit("y ~ x", rows, se="hac")
    expected = errors("y ~ x", plain, se="hac", cluster="who", order="when")
    close(errors("y ~ x", rows, se="hac", **stop.value.ways[0].options), expected)


def test_newey_west_tells_a_panel_with_a_repeated_row():
    rows = wandering(12).assign(when=lambda t: t.when + 1990)
    with pytest.raises(lw.LinewiseError, match="each who has a series over when"):
        lw.fit("y ~ x", pd.concat([rows[:1], rows]), se="hac")


def test_newey_west_offers_both_readings_of_two_counters():
    with pytest.raises(lw.LinewiseError, match="look like a panel") as stop:
        lw.fit("y ~ x", wandering(9), se="hac")
    assert [way.options.get("cluster") for way in stop.value.ways] == ["when", "who", None]


def test_newey_west_takes_a_series_whose_months_have_no_known_name():
    rows = wandering(12).assign(y=np.random.default_rng(5).normal(size=360).cumsum(), when=lambda t: t.when + 1990)
    named = rows.assign(
        who=pd.to_datetime((rows.who + 1).astype(str), format="%m").dt.strftime("%b"), y=wandering(12).y
    )
    dated = wandering(9).assign(on=pd.date_range("2000", periods=270), empty=np.nan)
    assert [lw.fit("y ~ x", each, se="hac").stats.se for each in (rows, named, dated)] == ["hac"] * 3


def test_a_loaded_model_has_the_joint_tests_of_the_live_one_beside_many_effects(tmp_path):
    model = lw.fit("y ~ x + z1 + z2 | firm + year", PANEL, cluster="year")
    model.save(tmp_path / "model.json")
    live, loaded = (each.test("x, z1") for each in (model, lw.load(tmp_path / "model.json")))
    close([loaded.df_residual, loaded.p_value], [live.df_residual, live.p_value])


def test_the_default_estimates_slight_shares_of_effects_within_its_promise():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"firm": np.arange(6600) // 6, "year": np.arange(6600) % 6, "y": rng.normal(size=6600)})
    rows = rows.assign(x=rng.normal(size=6600) * rng.lognormal(size=1100)[rows.firm])[rng.random(6600) < 0.8]
    default, asked = (margins(lw.fit("y ~ x | firm + year", rows, cluster="firm", se=se)) for se in (None, "cr2"))
    close(asked, margins(lw.fit("y ~ x + factor(year) | firm", rows, cluster="firm"))[:1])
    close(default, asked, 2e-4)


def test_a_curve_whose_line_is_absorbed_is_not_said_to_have_a_figure():
    rows = PANEL.assign(age=PANEL.year - PANEL.groupby("firm").ngroup())
    assert "effects absorb age" in str(lw.fit("y ~ x + age + I(age^2) | firm + year", rows).explain())


def test_the_table_leaves_the_elasticity_of_a_ratio_as_it_is():
    rows = PANEL.assign(a=np.exp(PANEL.x / 50), b=2 + PANEL.z1 / 100)
    assert "(per " not in str(lw.fit("y ~ log(a / b) | firm", rows).table())


def test_many_predictions_of_a_wide_model_get_the_intervals_of_a_few():
    rows = pd.DataFrame(np.random.default_rng(2).normal(size=(1500, 26))).add_prefix("x").assign(g=np.arange(1500) % 90)
    model = lw.fit("x0 ~ .", rows, cluster="g")
    close(model.predict(rows).ci_low[:5], model.predict(rows[:5]).ci_low)


def test_an_unadjusted_estimate_counts_the_absorbed_effects():
    alone = smf.ols("y ~ x + C(firm)", PANEL).fit()
    low, high = alone.conf_int().loc["x"]
    table = lw.fit("y ~ x + z1 | firm", PANEL).table(unadjusted=True, digits=5)
    assert f"{alone.params.x:.5f} ({low:.5f} to {high:.5f})" in table
