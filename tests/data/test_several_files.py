"""Files that are read together have the values that each has alone, in any order."""

import numpy as np
import pandas as pd
import polars as pl
import pyreadstat
import pytest

import linewise as lw

NOISE = np.random.default_rng(0).normal(size=30) / 1000
DAYS = range(10, 29)


def both_orders(first, second):
    return [first, second], [second, first]


def written(path, separator, cells):
    path.write_text(f"x{separator}y\n" + "".join(f"{cell}{separator}{at % 7}\n" for at, cell in enumerate(cells)))
    return path


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(
    ("commas", "semicolons", "message"),
    [
        ("{}.5", "{},125", "could be a decimal mark"),
        ("{}.125", "{},5", "one decimal mark|no number with the decimal"),
        ("01/{}/2024", "01.02.20{}", "one order of day and month|has dots"),
        ("01/{}/2024", "01/02/20{}", "do not settle the order"),
    ],
)
def test_one_files_convention_is_not_forced_on_another(commas, semicolons, message, streamed, tmp_path, monkeypatch):
    if streamed:
        monkeypatch.setattr("linewise.data.readers.files.HELD_BYTES", 0)
    first = written(tmp_path / "a.csv", ",", map(commas.format, DAYS))
    second = written(tmp_path / "b.csv", ";", map(semicolons.format, DAYS))
    for files in both_orders(first, second):
        with pytest.raises(lw.DataError, match=message):
            lw.fit("y ~ x", files)


def test_files_that_are_written_alike_settle_each_others_doubts(tmp_path):
    first = written(tmp_path / "a.csv", ",", [f"{day}/01/2024" for day in DAYS])
    second = written(tmp_path / "b.csv", ",", ["01/02/2024", "02/02/2024"])
    slope = np.polyfit([*DAYS, 32, 33], [*np.arange(19) % 7, 0, 1], 1)[0]
    assert lw.fit("y ~ x", [first, second]).coefficients["estimate"][1] == pytest.approx(slope)


@pytest.mark.parametrize("absent", [["-"], ["."], ["n.a."], ["NA"] * 25])
def test_a_mark_for_a_missing_date_does_not_set_a_file_apart(absent, tmp_path):
    first = written(tmp_path / "a.csv", ",", [f"{day}/01/2024" for day in DAYS])
    second = written(tmp_path / "b.csv", ",", [*absent, "01/02/2024", "02/02/2024"])
    slope = np.polyfit([*DAYS, 32, 33], [*np.arange(19) % 7, *(len(absent) + np.arange(2)) % 7], 1)[0]
    for files in both_orders(first, second):
        assert lw.fit("y ~ x", files).coefficients["estimate"][1] == pytest.approx(slope)


def test_dates_with_dots_do_not_follow_others_that_have_the_month_first():
    with pytest.raises(lw.DataError, match="has dots"):
        lw.fit("y ~ t", {"t": ["01/13/2024", "01/14/2024", "01.02.2024"], "y": [1, 2, 4]})


@pytest.mark.parametrize("name", ["plain.csv", "plain.dta"])
def test_a_label_is_missing_in_whichever_file_has_it(name, tmp_path):
    data = pd.DataFrame({"q": [1, 2, 3, 4, 5] * 6, "y": [1, 2, 3, 4, 5] * 6 + NOISE})
    refusing, plain, labelled = data.replace({"q": {5: 9}}), tmp_path / name, tmp_path / "labelled.dta"
    write = pyreadstat.write_dta if name.endswith("dta") else lambda frame, path: frame.to_csv(path, index=False)
    write(data, plain)
    pyreadstat.write_dta(refusing, labelled, variable_value_labels={"q": {9: "Refused"}})
    for files in both_orders(plain, labelled):
        model = lw.fit("y ~ q", files, missing={"q": ["Refused"]})
        assert (model.stats.n, model.coefficients["estimate"][1]) == (54, pytest.approx(1, abs=0.01))
    write(refusing, plain)
    for files in both_orders(plain, labelled):
        with pytest.raises(lw.DataError, match=f"but not in {name}"):
            lw.fit("y ~ q", files, missing={"q": ["Refused"]})


@pytest.mark.parametrize(("levels", "rows", "terms"), [(["male", "Other", "NA"], 50, 3), (["male", "Female"], 60, 2)])
def test_listed_categories_are_judged_together(levels, rows, terms, tmp_path):
    paths = tmp_path / "a.parquet", tmp_path / "b.parquet"
    for path, own in zip(paths, (["Male", "Female"], levels), strict=True):
        pd.DataFrame({"g": pd.Categorical(np.resize(own, 30)), "y": NOISE}).to_parquet(path)
    for files in both_orders(*paths):
        model = lw.fit("y ~ g", files)
        assert (model.stats.n, len(model.coefficients)) == (rows, terms)


def test_a_late_point_among_small_counts_is_a_question_in_a_query_too():
    frame = pl.DataFrame({"v": ["961", "994", "12", "500"] * 7000 + ["1.030"] * 20, "y": np.resize(NOISE, 28_020)})
    with pytest.raises(lw.DataError, match="thousands mark"):
        lw.fit("y ~ v", frame.lazy())
