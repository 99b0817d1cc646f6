"""Table 1, against pandas and the definitions of the standardized difference."""

import json

import docx
import numpy as np
import pandas as pd
import pytest
from lxml import html
from narrative.samples import assert_shown, flat
from support import close

import linewise as lw


def trial(n=400, seed=3):
    rng = np.random.default_rng(seed)
    arm = rng.choice(["drug", "placebo"], n)
    frame = pd.DataFrame(
        {
            "arm": arm,
            "age": rng.normal(60, 10, n) + 3 * (arm == "drug"),
            "crp": np.exp(rng.normal(1, 1, n)),
            "smoker": 1.0 * (rng.random(n) < 0.3 + 0.1 * (arm == "drug")),
            "site": rng.choice(["north", "south", "west"], n, p=[0.5, 0.3, 0.2]),
            "stage": rng.integers(1, 4, n),
            "year": rng.integers(1980, 1991, n),
            "died": 1 * (rng.random(n) < 0.3),
            "people": rng.integers(1, 6, n),
        }
    )
    frame.loc[rng.choice(n, 25, replace=False), "age"] = np.nan
    frame.loc[rng.choice(n, 30, replace=False), "smoker"] = np.nan
    return frame


DATA = trial()
PARTS = [DATA, *(DATA[DATA.arm == arm] for arm in ("drug", "placebo"))]


def between_means(a, b):
    return abs(a.mean() - b.mean()) / np.sqrt((a.var() + b.var()) / 2)


def between_shares(a, b):
    """Yang and Dalton's form, which leaves out the first level."""
    p, q = (part.value_counts(normalize=True).sort_index().to_numpy()[1:] for part in (a, b))
    covariance = (np.diag(p) - np.outer(p, p) + np.diag(q) - np.outer(q, q)) / 2
    return np.sqrt((p - q) @ np.linalg.solve(covariance, p - q))


def test_each_kind_of_column():
    table, (_, drug, placebo) = lw.explore(DATA, by="arm").table(), PARTS
    assert_shown(table, "Overall (n = #) drug (n = #) placebo (n = #) SMD", *map(len, PARTS))
    moments = [value for part in PARTS for value in (part.age.mean(), part.age.std())]
    missing = [part.age.isna().sum() for part in PARTS]
    pattern = "age, mean (SD) # (#) # (#) # (#) # Missing # # #"
    assert_shown(table, pattern, *moments, between_means(drug.age, placebo.age), *missing)
    quartiles = [value for part in PARTS for value in part.crp.quantile([0.5, 0.25, 0.75])]
    assert_shown(table, "crp, median [IQR] # [#, #] # [#, #] # [#, #]", *quartiles)
    counts = [value for part in PARTS for value in (part.smoker.sum(), 100 * part.smoker.mean())]
    p, q = drug.smoker.mean(), placebo.smoker.mean()
    difference = abs(p - q) / np.sqrt((p * (1 - p) + q * (1 - q)) / 2)
    assert_shown(table, "smoker, n (%) # (#%) # (#%) # (#%) #", *counts, difference)
    north = (DATA.site == "north").sum()
    assert_shown(table, "site, n (%) # north # (#%)", between_shares(drug.site, placebo.site), north, north / 4)
    assert "stage, n (%)" in table and "year, mean (SD) 198" in flat(table)


def test_the_numbers_behind_it_and_the_largest_difference_of_three_groups():
    groups = lw.explore(DATA, ["age", "stage"], by="site").groups
    parts = [part for _, part in DATA.groupby("site")]
    pairs = [(parts[a], parts[b]) for a, b in ((0, 1), (0, 2), (1, 2))]
    age, stage = groups[groups.column == "age"], groups[groups.column == "stage"]
    close(age["sd"], [part.age.std() for part in (DATA, *parts)])
    close(age["q3"], [part.age.quantile(0.75) for part in (DATA, *parts)])
    close(age["smd"].iloc[0], max(between_means(a.age, b.age) for a, b in pairs))
    close(stage["smd"].iloc[0], max(between_shares(a.stage, b.stage) for a, b in pairs))
    close(stage[stage.group == "west"]["count"], parts[2].stage.value_counts().sort_index())


@pytest.mark.parametrize("chunk_rows", [7, 150])
def test_a_file_in_chunks_gives_the_same_table(tmp_path, chunk_rows):
    ordered = DATA.sort_values(["arm", "stage", "site"])
    # The row labels are no characteristic.
    ordered.to_csv(tmp_path / "trial.csv")
    streamed = lw.explore(tmp_path / "trial.csv", by="arm", chunk_rows=chunk_rows)
    assert streamed.table() == lw.explore(DATA, by="arm").table()


def report_table(model):
    page = html.fromstring(model.report_file("html").content)
    table = next(table for table in page.iter("table") if "Characteristics" in table.text_content())
    return flat(" ".join(table.itertext()))


def test_the_report_describes_the_fitted_people_by_outcome():
    model = lw.fit("died ~ age + crp + smoker", DATA, family="binomial", weights="people", weight_kind="frequency")
    people = DATA.loc[DATA.index.repeat(DATA.people)].dropna()
    parts, table = [people, people[people.died == 0], people[people.died == 1]], report_table(model)
    assert_shown(table, "Overall (n = #) No (n = #) Yes (n = #)", *map(len, parts))
    moments = [value for part in parts for value in (part.age.mean(), part.age.std())]
    assert_shown(table, "age, mean (SD) # (#) # (#) # (#) #", *moments, between_means(parts[1].age, parts[2].age))
    assert_shown(table, "crp, median [IQR] # [#, #]", *people.crp.quantile([0.5, 0.25, 0.75]))
    assert_shown(table, "smoker, n (%) # (#%)", people.smoker.sum(), 100 * people.smoker.mean())


def test_options_and_labels(tmp_path):
    found = lw.explore(DATA, by="ARM", labels={"age": "Age", "arm": "Treatment"}, units={"age": "years"})
    table = found.table(summary={"age": "median", "stage": "mean", "year": "levels"}, digits=3)
    assert f"Age (years), median [IQR] {DATA.age.median():.3f}" in flat(table)
    assert "stage, mean (SD)" in table and "1985" in table and "by treatment" in table
    assert "crp, mean (SD)" in found.table(summary="mean") and "smoker, n (%)" in found.table(summary="mean")
    found.write_table(tmp_path / "one.docx")
    assert docx.Document(tmp_path / "one.docx").tables[0].cell(0, 2).text == "Treatment"


def test_what_is_left_out_is_said():
    frame = DATA.assign(arm=DATA.arm.mask(DATA.index < 9), name=DATA.index.map("p{}".format), none=np.nan)
    table = flat(lw.explore(frame.assign(dose=1 * (frame.arm == "drug")), by="arm").table())
    assert "Overall (n = 391)" in table and "9 rows with no value of arm" in table
    assert "more than 20 levels: name" in table and "no values: none" in table and "no overlap" in table


@pytest.mark.parametrize(
    ("call", "said"),
    [
        (lambda: lw.explore(DATA, by="age"), "more than 10 values"),
        (lambda: lw.explore(DATA, by="arms"), "no column arms"),
        (lambda: lw.explore(DATA, by=DATA.arm), "name of a column"),
        (lambda: lw.explore(DATA, ["arm"], by="arm"), "no column to describe"),
        (lambda: lw.explore(DATA.assign(arm=np.nan), by="arm"), "has no values"),
        (lambda: lw.explore(DATA).table(summary={"site": "mean"}), "holds no numbers"),
        (lambda: lw.explore(DATA).table(summary="mode"), "mean or median"),
    ],
)
def test_refusals(call, said):
    with pytest.raises(lw.LinewiseError, match=said):
        call()


def test_a_first_look_tells_yes_and_no_and_years():
    text = flat(lw.explore(DATA, ["smoker", "year"]))
    assert_shown(
        text,
        "smoker: no # (#%); yes #",
        *(DATA.smoker == 0).agg(["sum"]),
        100 * (1 - DATA.smoker.mean()),
        DATA.smoker.sum(),
    )
    assert "1980 to 1990" in text and "1,9" not in text


def test_the_command(run, tmp_path):
    DATA.to_csv(path := tmp_path / "trial.csv", index=False)
    expected = lw.explore(path, ["age", "site"], by="arm", labels={"age": "Age"})
    words = ("explore", path, "age", "site", "--by", "arm", "--labels", "age=Age")
    assert run(*words, "--format", "latex", "--summary", "age=median").out == expected.table(
        "latex", summary={"age": "median"}
    )
    assert expected.table() in run(*words).out
    assert json.loads(run(*words, "--json").out)["groups"][0]["mean"] == pytest.approx(DATA.age.mean())
    assert run(*words, "-o", tmp_path / "one.html").code == 0 and "SMD" in (tmp_path / "one.html").read_text()


def test_a_row_has_commas_in_all_its_thousands_or_in_none():
    table = lw.explore({"income": [9000, 12_000, 15_000], "year": [1980, 1990, 2000]}).table(summary="mean")
    assert "12,000 (3,000)" in table and "9,000 to 15,000" in table and "1980 to 2000" in table
