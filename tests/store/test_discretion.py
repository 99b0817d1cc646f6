"""A saved model quotes no cell, and no label but those that it shows."""

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import linewise as lw

ROWS = 48


@pytest.fixture
def table(rng):
    return pd.DataFrame({"x": rng.normal(size=ROWS), "y": rng.normal(size=ROWS)})


def saved(model, tmp_path):
    model.save(tmp_path / "model.json")
    return (tmp_path / "model.json").read_text()


@pytest.mark.parametrize(
    ("cells", "formula", "options", "secret"),
    [
        ([f"{1 + at % 12:02}.03.1957" for at in range(ROWS)], "y ~ x", {"cluster": "v"}, "03.1957"),
        (["4711.10", "4711.1", "5", "6"] * 12, "y ~ x", {"cluster": "v"}, "4711.1"),
        (["4711 p", *map(str, range(4712, 4711 + ROWS))], "y ~ v", {"flags": "drop"}, "4711 p"),
        ([f"47,{110 + at}" for at in range(ROWS)], "y ~ v", {}, "47,110"),
        ([f"7:{11 + at}" for at in range(ROWS)], "y ~ v", {}, "7:11"),
        (["4711 kg", "2 kg", "3 kg", "4 kg"] * 12, "y ~ v", {"where": "x > -9", "exclude": range(1, 49, 4)}, "4711 kg"),
        (["4711a", "4712", "4713", "4714"] * 12, "y ~ v", {"exclude": range(1, 49, 4)}, "4711a"),
    ],
)
def test_the_example_in_a_notice_is_not_saved(cells, formula, options, secret, table, tmp_path):
    table.assign(v=cells).to_csv(tmp_path / "data.csv", index=False)
    model = lw.fit(formula, tmp_path / "data.csv", **options)
    assert secret in str(model)
    assert secret not in saved(model, tmp_path)
    assert len(lw.load(tmp_path / "model.json").notices) == len(model.notices)


@pytest.mark.parametrize(
    ("formula", "labels", "options"),
    [
        ("y ~ x | v", {0: "Ann", 1: "Bob", 2: "Cy", 3: "Secret (parents unknown)"}, {}),
        ("y ~ x", {1: "Secret"}, {"where": "v > 0"}),
    ],
)
def test_value_labels_in_a_notice_are_not_saved(formula, labels, options, table, tmp_path):
    path = tmp_path / "data.sav"
    pyreadstat.write_sav(table.assign(v=np.arange(ROWS) % 4), path, variable_value_labels={"v": labels})
    model = lw.fit(formula, path, **options)
    assert "Secret" in str(model)
    assert "Secret" not in saved(model, tmp_path)


def test_other_sheets_are_not_named(table, tmp_path):
    with pd.ExcelWriter(tmp_path / "data.xlsx") as book:
        table.to_excel(book, sheet_name="All", index=False)
        table.to_excel(book, sheet_name="Secret", index=False)
    assert "Secret" not in saved(lw.fit("y ~ x", tmp_path / "data.xlsx"), tmp_path)


def test_a_row_below_the_table_is_not_quoted(tmp_path):
    rows = [(at, 1000 + at * at) for at in range(9)]
    lines = [f"{x},{y},n{x}" for x, y in rows]
    (tmp_path / "data.csv").write_text("\n".join(["x,y,note", *lines, "", "36,9204,Secret", ""]))
    model = lw.fit("y ~ x", tmp_path / "data.csv")
    assert "Secret" in str(model)
    assert "Secret" not in saved(model, tmp_path)


@pytest.mark.filterwarnings("ignore::linewise.ReadingWarning")
@pytest.mark.parametrize("term", ["interaction(v, k)", "ifelse(k == 1, v, 'other')", "factor(interaction(k, v))"])
def test_a_category_that_enters_no_level_is_not_saved(term, table, tmp_path):
    names = pd.Categorical(["St. Ann", "Bob", "Secret"] * 16)
    data = table.assign(v=names, k=np.arange(ROWS) % 2, y=table.y.mask(names == "Secret"))
    model = lw.fit(f"y ~ x + {term}", data)
    assert "Secret" not in saved(model, tmp_path)
    new = {"x": [0, 1, 2], "v": ["St. Ann", "Bob", "BOB"], "k": [1, 0, 1]}
    np.testing.assert_allclose(lw.load(tmp_path / "model.json").predict(new)["fit"], model.predict(new)["fit"])
