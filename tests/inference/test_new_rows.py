"""New rows mean what the same values meant in the fitted data. Each outcome is built from known effects."""

import warnings

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import linewise as lw

pytestmark = pytest.mark.filterwarnings("ignore::linewise.ReadingWarning")
REGIONS = {1: "North", 2: "South", 3: "East", 4: "West"}
CHILDREN = {1: "0", 2: "1", 3: "2", 4: "3+"}


def noise(count):
    return np.random.default_rng(7).normal(size=count) / 1000


def predicts(model, new, expected, **options):
    found = np.array(model.predict(new, **options)["fit"].to_list(), float)
    np.testing.assert_allclose(found, expected, atol=0.05)


def reloaded(model, folder, **options):
    model.save(folder / "model.json", **options)
    return lw.load(folder / "model.json")


def labelled(path, frame, **labels):
    pyreadstat.write_sav(frame, path, variable_value_labels=labels)
    return path


@pytest.mark.parametrize("term", ['I(g == "Male")', 'I(g %in% c("Male"))', 'ifelse(g != "Male", 0, 1)'])
def test_a_condition_knows_other_spellings_and_is_false_of_other_values(term, tmp_path):
    fitted = lw.fit(f"y ~ {term}", {"g": ["Male", "Female"] * 20, "y": [10, 0] * 20 + noise(40)})
    for model in fitted, reloaded(fitted, tmp_path):
        predicts(model, {"g": ["MALE", "MALE", "Male", "female"]}, [10, 10, 10, 0])
        predicts(model, {"g": pd.Categorical(["male", "Other"])}, [10, 0])
        predicts(model, {"g": "Other"}, [0])


@pytest.mark.parametrize("kind", [str, "category"])
@pytest.mark.parametrize("values", [["AAbb", "aabb"], ["+", "-"], ["ab12", "AB12"]])
def test_a_condition_keeps_apart_what_the_fit_kept_apart(values, kind, tmp_path):
    data = pd.DataFrame({"g": pd.Series(values * 20, dtype=kind), "y": [10, 0] * 20 + noise(40)})
    fitted = lw.fit(f'y ~ I(g == "{values[0]}")', data)
    for model in fitted, reloaded(fitted, tmp_path):
        predicts(model, data, data.y)
        predicts(model, {"g": values[1]}, [0])


@pytest.mark.parametrize("kind", ["text", "category", "labelled"])
@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ('y ~ x + I(id == "North") + (1 | id)', {}),
        ('y ~ x + x:I(id == "North") | id', {}),
        ('y ~ x + I(id == "North")', {"cluster": "id"}),
        ("y ~ x + id", {"where": {"id": ["North", "South"]}}),
    ],
)
def test_a_saved_model_has_no_label_that_it_does_not_show(formula, options, kind, tmp_path, rng):
    data = pd.DataFrame({"id": [1, 2, 3, 4] * 15, "x": rng.normal(size=60), "y": rng.normal(size=60)})
    named = data.assign(id=data.id.map(REGIONS).astype("category" if kind == "category" else str))
    model = lw.fit(formula, labelled(tmp_path / "id.sav", data, id=REGIONS) if kind == "labelled" else named, **options)
    reloaded(model, tmp_path)
    assert "West" not in (tmp_path / "model.json").read_text()
    rows = named.id.isin(options.get("where", {}).get("id", REGIONS.values()))
    predicts(
        reloaded(model, tmp_path, group_effects="|" in formula),
        (data if kind == "labelled" else named)[rows],
        model.predict()["fit"],
    )


def test_a_saved_notice_quotes_no_group(tmp_path):
    data = {"id": ["Ann Lee", "Bob Ray", "Di Orr"] * 9 + ["ann lee", "Bob Rays", "Di Orr"], "y": noise(30)}
    model = lw.fit("y ~ 1 + (1 | id)", data)
    assert all(any(name in notice.text for notice in model.notices) for name in ("Ann Lee", "Bob Rays"))
    assert any("letter case" in notice.text for notice in reloaded(model, tmp_path).notices)
    assert not any(name in (tmp_path / "model.json").read_text().lower() for name in ("ann lee", "bob ray"))


def test_a_condition_on_identifiers_takes_new_ones_and_saves_none(tmp_path):
    names = [f"name{at}" for at in range(40)]
    model = reloaded(lw.fit('y ~ I(g == "name0")', {"g": names, "y": [10] + [0] * 39 + noise(40)}), tmp_path)
    predicts(model, {"g": ["name0", "name99"]}, [10, 0])
    assert "name17" not in (tmp_path / "model.json").read_text()


def test_a_condition_takes_true_and_false_in_any_form():
    y = [10, 0] * 20 + noise(40)
    predicts(lw.fit("y ~ I(b == TRUE)", {"b": [True, False] * 20, "y": y}), {"b": "TRUE"}, [10])
    model = lw.fit('y ~ I(b == "Yes")', {"b": ["Yes", "No"] * 20, "y": y})
    for new in [True, False], [1, 0], ["yes", "NO"]:
        predicts(model, {"b": new}, [10, 0])


def test_the_outcome_of_a_test_table_is_read_as_the_fitted_one(rng):
    x = rng.normal(size=200)
    data = pd.DataFrame({"x": x, "r": np.where(3 * x + rng.logistic(size=200) > 0, "Died", "Lived")})
    model = lw.fit('r == "Died" ~ x', data, family="binomial")
    brier = ((model.predict().fit - (data.r == "Died")) ** 2).mean()
    assert model.validate(test=data.assign(r=data.r.str.lower())).brier == pytest.approx(brier)
    assert model.validate(test=data.replace("Lived", "Moved")).brier == pytest.approx(brier)


@pytest.mark.parametrize(("family", "shift"), [("binomial", 1), ("poisson", -1), ("negative_binomial", -1)])
def test_a_test_table_may_have_no_outcome_that_the_family_forbids(family, shift, rng):
    counts = rng.integers(0, 2, 80) if family == "binomial" else rng.negative_binomial(1, 0.3, 80)
    data = pd.DataFrame({"x": rng.normal(size=80), "r": counts})
    with pytest.raises(lw.DataError, match=f"which a {family} model cannot have"):
        lw.fit("r ~ x", data, family=family).validate(test=data.assign(r=data.r + shift))


@pytest.mark.parametrize("formula", ["y ~ x + (1 | id)", "y ~ x | id"])
def test_a_fitted_group_is_known_by_any_of_its_names(formula, tmp_path, rng):
    data = pd.DataFrame({"id": [1, 2, 3, 4] * 15, "x": rng.normal(size=60)})
    data["y"] = 10 * (data.id - 1) + data.x + 10 * noise(60)
    file = labelled(tmp_path / "regions.sav", data, id=REGIONS)
    by_label, by_code = lw.fit(formula, file), lw.fit(formula, data)
    for model in by_label, reloaded(by_label, tmp_path, group_effects=True):
        for name in 4, "4", "west", ["WEST", "WEST", "West"]:
            predicts(model, {"id": name, "x": 0}, 30)
    assert max(by_label.validate(test=data).rmse, by_code.validate(test=file).rmse) < 0.05
    assert by_code.predict({"id": ["4.0", "new"], "x": 0}, unseen="null")["fit"][0] == pytest.approx(30, abs=0.05)


def test_a_mixed_model_says_which_rows_have_new_groups():
    days = ["13/03/2024", "05/03/2024", "20/03/2024"] * 10
    model = lw.fit("y ~ 1 + (1 | day)", {"day": days, "y": [0, 30, 0] * 10 + noise(30)})
    new = {"day": ["05/03/2024", "later", None], "y": 0}
    with pytest.warns(lw.ReadingWarning, match="In 1 new row, day names a group that was not fitted"):
        predicts(model, new, [30, 10, 10])
    assert "1 new row" in model.validate(test=new).notices[-1].text


def test_numbers_are_labels_or_codes_throughout_a_column(tmp_path):
    data = pd.DataFrame({"kids": [1, 2, 3, 4] * 10, "y": [10, 20, 30, 40] * 10 + noise(40)})
    file = labelled(tmp_path / "kids.sav", data, kids=CHILDREN)
    model = lw.fit("y ~ kids", file)
    predicts(model, data, data.y, chunk_rows=1)
    predicts(model, {"kids": ["0", "1", "2", "3+"]}, [10, 20, 30, 40])
    predicts(model, {"kids": "1"}, [20])
    with pytest.raises(lw.DataError, match="the level 1 by its label and the level 0 by its code"):
        model.predict({"kids": [1, 2]})
    predicts(lw.fit("y ~ factor(kids)", data), file, data.y)


def test_a_label_keeps_its_fitted_code(tmp_path):
    data = pd.DataFrame({"kids": [1, 2, 3, 4] * 10, "y": [10, 20, 30, 40] * 10 + noise(40)})
    model = lw.fit("y ~ I(1 * kids)", labelled(tmp_path / "kids.sav", data, kids=CHILDREN))
    turned, labels = data.assign(kids=5 - data.kids), {5 - code: label for code, label in CHILDREN.items()}
    predicts(model, labelled(tmp_path / "turned.sav", turned, kids=labels), data.y)
    with pytest.raises(lw.DataError, match="coded differently"):
        model.predict(labelled(tmp_path / "other.sav", turned, kids=labels | {1: "many"}))


@pytest.mark.parametrize("columns", [["x"], ["x", "z"]])
@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_empty_rows_keep_their_place(kind, columns, tmp_path):
    model = lw.fit("y ~ x", {"x": np.arange(40.0), "y": np.arange(40) + noise(40)})
    x = [np.nan, 1, np.nan, np.nan, 3, 4]
    new, path = pd.DataFrame(dict.fromkeys(columns, x)), tmp_path / f"new.{kind}"
    (new.to_csv if kind == "csv" else new.to_excel)(path, index=False)
    predicts(model, path, x)


def test_a_blank_line_is_a_row_only_inside_a_single_column(tmp_path):
    model, path = lw.fit("y ~ x", {"x": np.arange(40.0), "y": np.arange(40) + noise(40)}), tmp_path / "new.csv"
    for text, expected in [
        ("x\n1\n\n3\n4\n\n\n", [1, np.nan, 3, 4]),
        ("x,z\n1,1\n\n3,1\n,\n7,1\n,\n", [1, 3, np.nan, 7]),
        ("x,z\n" + "1,1\n,\n2,2\n" * 9000, [1, np.nan, 2] * 9000),
        ("x\n" + "1\n\n2\n" * 9000, [1, np.nan, 2] * 9000),
        ('x\r\r\n1\r\r\n""\r\r\n3\r\r\n4\r\r\n', [1, np.nan, 3, 4]),
        ("x\r\r\n" + "1\r\r\n2\r\r\n" * 40_000, [1, 2] * 40_000),
    ]:
        path.write_bytes(text.encode())
        predicts(model, path, expected)


def test_a_lag_keeps_the_fitted_step(tmp_path, rng):
    data = pd.DataFrame({"t": pd.date_range("2020-01-01", periods=40, freq="MS"), "x": rng.normal(size=40)})
    fitted = lw.fit("y ~ lag(x)", data.assign(y=10 * data.x.shift(1) + noise(40)), order="t")
    for model in fitted, reloaded(fitted, tmp_path):
        predicts(model, {"t": ["2024-01-01", "2025-06-01"], "x": [1, 2]}, [np.nan, np.nan])
        predicts(model, {"t": ["2024-01-01", "2024-02-01"], "x": [1, 2]}, [np.nan, 10])
        with pytest.raises(lw.DataError, match="steps of 1 month"):
            model.predict({"t": ["2024-01-01", "2024-01-02"], "x": [1, 2]})


@pytest.mark.parametrize("options", [{}, {"impute": 3}])
def test_a_date_in_a_condition_is_that_of_the_columns_own_clock(options, tmp_path, rng):
    data = pd.DataFrame({"t": pd.date_range("2026-02-28", periods=48, freq="h", tz="Asia/Tokyo")})
    data = data.assign(y=10 * (data.t >= "2026-03-01") + noise(48), x=rng.normal(size=48))
    data.assign(x=data.x.mask(data.index % 9 == 1)).to_csv(tmp_path / "hours.csv", index=False)
    model = lw.fit('y ~ x + I(t >= "2026-03-01")', tmp_path / "hours.csv", **options)
    predicts(model, data, data.y)
    predicts(reloaded(model, tmp_path), data, data.y)
    assert model.write_predictions(data, tmp_path / "out.csv") == 48


def test_a_decimal_comma_is_not_handed_on_to_a_file_that_shows_points(tmp_path):
    fitted, new = tmp_path / "fitted.csv", tmp_path / "new.csv"
    fitted.write_text("x;y\n" + "".join(f"{at},5;{at},5{at % 2}\n" for at in range(20)))
    model = lw.fit("y ~ x", fitted, decimal=",")
    new.write_text("x,z\n1.125,2.5\n2.125,3.75\n")
    predicts(model, new, [1.125, 2.125])
    new.write_text("x;z\n1.125;2\n")
    with pytest.warns(lw.ReadingWarning, match="was read as 1125"):
        model.predict(new)
    new.write_text("x;z\n1,125;2\n")
    with warnings.catch_warnings():
        warnings.simplefilter("error", lw.ReadingWarning)
        predicts(model, new, [1.125])


def test_an_unused_column_does_not_overrule_the_given_decimal_mark(tmp_path):
    prices = 1100 + 137 * np.arange(24)
    data = pd.DataFrame(
        {"time": [f"9.{10 + at}" for at in range(24)], "x": [f"{p / 1000:.3f}" for p in prices], "y": prices}
    )
    timed, plain = tmp_path / "timed.csv", tmp_path / "plain.csv"
    data.to_csv(timed, sep=";", index=False)
    data[["x", "y"]].to_csv(plain, sep=";", index=False)
    fitted = lw.fit("y ~ x", timed, decimal=",")
    for model in fitted, reloaded(fitted, tmp_path):
        predicts(model, timed, prices)
    model = lw.fit("y ~ x", plain, decimal=",")
    with pytest.raises(lw.DataError, match="read in two ways"):
        model.predict(timed)
    predicts(model, timed, prices, decimal=",")
    plain.write_text("x;z\n1.125;2\n2.5;3\n")
    predicts(model, plain, [1.125, 2.5])


def test_a_category_of_digits_is_no_date():
    model = lw.fit("y ~ t", {"t": pd.date_range("2024-01-01", periods=40), "y": np.arange(40) + noise(40)})
    with pytest.raises(lw.DataError, match="needs a date"):
        model.predict({"t": pd.Categorical([20240105])})


def test_the_ends_of_a_float32_column_are_within_its_range():
    model = lw.fit("y ~ x", {"x": np.float32([0.1, 0.4, 0.7] * 5), "y": noise(15)})
    assert model.predict({"x": [0.1, 0.7, 0.7001]})["extrapolated"].to_list() == [False, False, True]
