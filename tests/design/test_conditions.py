"""What R's fits cannot show: quotes, missing values, refusals, ``where``, lags and identifiers."""

import datetime
import shlex

import numpy as np
import pandas as pd
import polars as pl
import pytest

import linewise as lw
from linewise.core.advice import option_texts, shell_formula
from linewise.core.arguments import from_texts

RNG = np.random.default_rng(5)
DATA = pd.DataFrame(
    {
        "y": RNG.normal(size=60),
        "age": np.arange(10.0, 70.0),
        "x": RNG.normal(size=60),
        "site": ["A", "B", "New York"] * 20,
        "pre score": RNG.integers(0, 4, 60),
        "post score": RNG.integers(0, 4, 60),
        "day": pd.date_range("2024-01-01", periods=60),
        "sick": [1, 0, np.nan, 0] * 15,
        "A": RNG.normal(size=60),
    }
)


def estimates(formula, data=DATA, **options):
    return np.asarray(lw.fit(formula, data, **options).coefficients["estimate"])


@pytest.mark.parametrize(
    ("term", "truth"),
    [
        ("I('pre score' > 1)", DATA["pre score"] > 1),
        ("I('pre score' > 'post score')", DATA["pre score"] > DATA["post score"]),
        ("I(`pre score` == `post score`)", DATA["pre score"] == DATA["post score"]),
        ("I(site == 'A')", DATA.site == "A"),
        ("I('B' == site)", DATA.site == "B"),
        ("I(site != B)", DATA.site != "B"),
        ("I(day >= 2024-02-01)", DATA.day >= "2024-02-01"),
        ("I(day <= '2024-01')", DATA.day < "2024-02-01"),
        ("I(30 < AGE and not x > 0)", (DATA.age > 30) & (DATA.x <= 0)),
    ],
)
def test_quotes_hold_names_or_levels_also_in_a_printed_command(term, truth):
    wanted = [DATA.y[~truth].mean(), DATA.y[truth].mean() - DATA.y[~truth].mean()]
    np.testing.assert_allclose(estimates(f"y ~ {term}"), wanted)
    np.testing.assert_allclose(estimates(shell_formula(f"y ~ {term}")), wanted)


def test_a_column_named_pi_is_that_column():
    data = DATA.assign(pi=DATA.age, PI=DATA.x)
    np.testing.assert_allclose(estimates("y ~ log(pi)", data), estimates("y ~ log(age)"))
    np.testing.assert_allclose(estimates("y ~ sin(pi * x)", data.drop(columns="pi")), estimates("y ~ sin(pi * x)"))


def test_a_missing_value_stays_missing_through_a_condition():
    model = lw.fit("y ~ I(sick == 1) + ifelse(sick > 0, x, 0)", DATA)
    assert (model.stats.n, model.stats.n_dropped) == (45, 15)
    assert np.isnan(model.predict(DATA[:4])["fit"]).tolist() == [False, False, True, False]


def test_single_precision_is_compared_as_it_is_written():
    data = DATA.assign(dose=np.float32([0.1, 0.2, 0.3] * 20))
    np.testing.assert_allclose(estimates("y ~ I(dose > 0.1)", data), estimates("y ~ I(site != 'A')"))


def test_listed_levels_have_an_order():
    data = DATA.assign(grade=pd.Categorical(DATA.site, ["New York", "A", "B"], ordered=True))
    np.testing.assert_allclose(estimates("y ~ I(grade >= 'A')", data), estimates("y ~ I(site != 'New York')"))


@pytest.mark.parametrize(
    ("formula", "options", "message"),
    [
        ("y ~ I(site %in% c('A', 'b'))", {}, 'No row has site == "b"'),
        ("y ~ x", {"where": "site != 'Nev York'"}, "nearest values are New York"),
        ("y ~ I(site > 'B')", {}, "not above or below"),
        ("y ~ I(day > 2024)", {}, "holds dates"),
        ("y ~ I('pre score' == 'post score')", {}, "in brackets"),
        ("y ~ I(age > 100)", {}, "False in every fitted row"),
        ("y ~ I(log(x) > 0)", {}, r"log\(x\) has no finite value in row"),
        ("y ~ ifelse(x < 0, log(x), 0)", {}, r"log\(x\) has no finite value in row"),
        ("y ~ I(20 < age < 30)", {}, "do not chain"),
        ("y ~ I(age = 30)", {}, "write =="),
        ("y ~ x | log(age)", {}, "not a column of groups"),
        ("y ~ x + (x > 0 | age > 30)", {}, r"inside I\(\)"),
        ("y ~ as.numeric(site)", {}, "ifelse"),
        ("y ~ x + Error(site)", {}, "cluster"),
        ("y ~ I(age %in% 1:9999)", {}, "5,000 values"),
        ("y ~ I(" + "!" * 40 + "x)", {}, "nests more than"),
        ("y ~ bs(x, 101)", {}, "from 1 to 100"),
        ("y ~ bs(age, knots=5)", {}, "between 10 and 69"),
        ("y ~ factor(site, levels=c('B', 'A'))", {}, "also has New York"),
        ("cbind(age, 20 - age) ~ x", {"family": "binomial"}, "20 - age is -1 in row 12"),
        ("cbind(age, age) ~ x", {"family": "binomial", "weights": "age"}, "by its trials"),
        ("y ~ x", {"where": "x > mean(x)"}, "one row at a time"),
        ("y ~ x", {"where": "age + 1"}, "needs a condition"),
        ("y ~ x", {"where": "agee > 1"}, "no column agee"),
        ("y ~ x", {"where": {"age": {"above": 1}}}, "has the keys"),
        ("y ~ lag(x)", {"order": "pre score"}, "same value in row"),
        ("y ~ lag(x)", {"order": "A"}, "not evenly spaced"),
    ],
)
def test_what_cannot_have_been_meant_is_refused(formula, options, message):
    with pytest.raises(lw.LinewiseError, match=message):
        lw.fit(formula, DATA, **options)


@pytest.mark.parametrize(("formula", "n"), [("cbind(age, 70 - age) ~ x", 60), ("y ~ lag(x)", 59)])
def test_the_way_on_from_a_missing_option_fits(formula, n):
    with pytest.raises(lw.LinewiseError) as caught:
        lw.fit(formula, DATA)
    assert lw.fit(formula, DATA, **caught.value.ways[0].options).stats.n == n


def test_a_new_value_outside_every_interval_is_not_the_baseline():
    model = lw.fit("y ~ cut(age, c(10, 40, 69))", DATA)
    assert model.stats.n == 59 and "include.lowest" in str(model)
    with pytest.raises(lw.LinewiseError, match="no interval in row 1"):
        model.predict(age=80)


@pytest.mark.parametrize(
    ("where", "keep", "words"),
    [
        ("age>=18", DATA.age >= 18, "age is at least 18"),
        ({"age": {">=": 18, "<": 65}}, DATA.age.between(18, 64), "age is at least 18 and below 65"),
        ({"site": {"not": ["A", "B"]}}, DATA.site == "New York", "site is not A or B"),
        ({"age": ">=18", "site": "!=B"}, (DATA.age >= 18) & (DATA.site != "B"), "at least 18 and site is not B"),
        (["age < 50", {"site": "B"}], (DATA.age < 50) & (DATA.site == "B"), "site is B and age is below 50"),
        ("site!=New York", DATA.site != "New York", "site is not New York"),
        ("pre score>1", DATA["pre score"] > 1, "pre score is above 1"),
        ("day>2024-01-20", DATA.day > "2024-01-20", "day is after 2024-01-20"),
        ("sick != 1", DATA.sick == 0, "sick is not 1"),
        ("not (sick == 1)", DATA.sick == 0, "sick is not 1"),
        ("sick == 1 | age > 50", (DATA.sick == 1) | (DATA.age > 50), "sick is 1 or age is above 50"),
    ],
)
def test_where_takes_conditions(where, keep, words, tmp_path):
    model = lw.fit("y ~ x", DATA, where=where)
    np.testing.assert_allclose(model.coefficients["estimate"], np.polyfit(DATA.x[keep], DATA.y[keep], 1)[::-1])
    assert words in " ".join(str(model).split())
    model.save(tmp_path / "model.json")
    assert words in " ".join(str(lw.load(tmp_path / "model.json").explain()).split())
    assert model.refit(se="hc3").stats.n == keep.sum()
    typed = shlex.split(shlex.join(option_texts("where", model._result.fit.spec.options()["where"])))
    assert lw.fit("y ~ x", DATA, where=from_texts("--where", "multi_pairs", typed)).stats.n == keep.sum()


def test_a_level_that_looks_like_a_range_is_still_a_level():
    data = DATA.assign(band=np.where(DATA.age >= 65, ">=65", "<65"))
    assert lw.fit("y ~ x", data, where={"band": ">=65"}).stats.n == 5
    assert lw.fit("y ~ x", data, where=from_texts("--where", "multi_pairs", ["band=>=65"])).stats.n == 5


def panel(times):
    """Two series in shuffled rows with some times left out, and x one and two steps earlier by a join."""
    rng = np.random.default_rng(1)
    full = pl.DataFrame({"firm": ["a"] * 30 + ["b"] * 30, "step": [*range(30)] * 2, "time": list(times) * 2})
    rows = full.with_columns(x=rng.normal(size=60), y=rng.normal(size=60)).filter(~pl.int_range(60).is_in([7, 40, 41]))
    for k in (1, 2):
        earlier = rows.select("firm", pl.col("step") + k, pl.col("x").alias(f"x{k}"))
        rows = rows.join(earlier, on=["firm", "step"], how="left", maintain_order="left")
    return rows.sample(fraction=1, shuffle=True, seed=2)


@pytest.mark.parametrize(
    "times",
    [
        range(1900, 2050, 5),
        [round(1950 + month / 12, 3) for month in range(30)],
        [day.date() for day in pd.date_range("2020-01-31", periods=30, freq="ME")],
        [day.date() for day in pd.bdate_range("2020-01-01", periods=30)],
        [datetime.date(2020, 1, 1) + datetime.timedelta(7 * week) for week in range(30)],
    ],
    ids=["years", "fractions", "months", "working days", "weeks"],
)
def test_a_lag_follows_the_order_within_clusters_and_crosses_no_gap(times, tmp_path):
    rows, options = panel(times), {"order": "time", "cluster": "firm"}
    wanted = lw.fit("y ~ x1 + exp(x2)", rows)
    rows.write_csv(tmp_path / "panel.csv")
    for data, reading in ((rows, {}), (tmp_path / "panel.csv", {"chunk_rows": 9})):
        model = lw.fit("y ~ lag(X) + lag(exp(x), 2)", data, **options, **reading)
        np.testing.assert_allclose(model.coefficients["estimate"], wanted.coefficients["estimate"])
    model.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    np.testing.assert_allclose(loaded.predict(rows)["fit"].to_numpy(), wanted.predict(rows)["fit"].to_numpy())
    given = loaded.predict({"lag(x)": 1, "lag(x, 2)": 2})["fit"]
    np.testing.assert_allclose(given, wanted.predict(x1=1, x2=2)["fit"])


def test_a_lag_stays_within_the_groups_of_by_and_reaches_before_where():
    rows = panel(range(30))
    grouped, wanted = lw.fit_by("y ~ lag(x)", rows, "firm", order="time"), lw.fit_by("y ~ x1", rows, "firm")
    np.testing.assert_allclose(grouped.coefficients["estimate"], wanted.coefficients["estimate"])
    for where, options in (("time >= 10", {"cluster": "firm"}), ({"firm": "b"}, {})):
        found = estimates("y ~ lag(x)", rows, order="time", where=where, **options)
        np.testing.assert_allclose(found, estimates("y ~ x1", rows, where=where))


def written(tmp_path, cells):
    path = tmp_path / "trial.csv"
    path.write_text("y,env\n" + "".join(f"{at * 7 % 11}.5,{cell}\n" for at, cell in enumerate(cells)))
    return path


@pytest.mark.parametrize(
    "cells",
    [
        ["1971", "1972", "1973", "1973a", "1974"] * 6,
        ["101", "102", "103", "P222"] * 4 + ["101"] * 3,
        ["5037", "3061", "2725", "4673", "6061", "Baart"] * 5,
    ],
)
def test_identifiers_that_recur_are_levels(cells, tmp_path):
    model = lw.fit("y ~ env", written(tmp_path, cells))
    assert len(model.coefficients) == len(set(cells)) and "read as categories" in str(model)


@pytest.mark.parametrize(
    "cells",
    [
        ["1971", "1972", "1973", "1974"] * 6 + ["1973a"],
        ["10", "20", "30", "4O"] * 6,
        ["10", "20", "30", "40g"] * 6,
        ["1", "2", "3", "4", "5", "refused"] * 6,
        ["1.5", "2.5", "3.5", "4a"] * 6,
        [*map(str, range(20, 50)), "31a", "31a"],
    ],
)
def test_a_typo_among_measurements_still_stops_the_run(cells, tmp_path):
    with pytest.raises(lw.LinewiseError, match=cells[-1]):
        lw.fit("y ~ env", written(tmp_path, cells))


def test_a_step_and_a_bend_are_told_where_they_are():
    x = np.arange(101.0)
    data = {"x": x, "y": 0.5 * x + 7 * (x >= 40) + 2 * np.maximum(x - 70, 0) + 0.1 * RNG.normal(size=101)}
    model = lw.fit("y ~ x + I(x >= 40) + pmax(x - 70, 0)", data)
    text = " ".join(str(model.explain()).split())
    _, slope, jump, bend = model.coefficients["estimate"]
    assert "bends at 70 and jumps at 40" in text
    assert f"{jump:.3f} higher just above 40" in text
    assert f"{slope + bend:.4f} higher per unit from 70 to 100" in text


def test_means_hold_a_condition_where_its_column_is_held():
    model = lw.fit("y ~ site + I(age >= 40)", DATA)
    means = model.means("site", at={"age": 50})
    np.testing.assert_allclose(
        means["estimate"],
        model.predict(site=["A", "B", "New York"], age=[50] * 3)["fit"],
    )


@pytest.mark.parametrize(
    ("x", "term"),
    [(np.arange(20, 120), "I(x >= 65)"), (pd.date_range("2024-01-01", periods=100), 'I(x >= "2024-02-15")')],
)
def test_a_missed_step_gets_a_formula_to_paste(x, term):
    rng, rank = np.random.default_rng(3), np.arange(100)
    data = pd.DataFrame({"x": x, "y": 0.02 * rank + 8 * (rank >= 45) + rng.normal(size=100)})
    model = lw.fit("y ~ x", data.sample(frac=1, random_state=1))
    remedy = model.check()["linearity"].remedy
    assert remedy.options == {"formula": f"y ~ x + {term}"}
    assert model.refit(remedy).check()["linearity"].verdict == "ok"
