"""Sentences follow what a labelled column's codes mean, whichever way they run."""

import pandas as pd
import pyreadstat
import pytest
from narrative.samples import assert_shown, flat

import linewise as lw

# Of 20 rows in each group, 4 and 14 are ill.
ILL = pd.Series([1] * 4 + [0] * 16 + [1] * 14 + [0] * 6)
LABELS = {"plain": {0: "No", 1: "Yes"}, "reversed": {0: "Yes", 1: "No"}, "survey": {1: "Yes", 2: "No"}}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    table = pd.DataFrame({"g": ["a"] * 20 + ["b"] * 20, "plain": ILL, "reversed": 1 - ILL, "survey": 2 - ILL})
    path = tmp_path_factory.mktemp("labels") / "d.sav"
    pyreadstat.write_sav(table.assign(sex=ILL), path, variable_value_labels=LABELS)
    return path


@pytest.mark.parametrize(
    ("outcome", "family", "pattern", "size"),
    [
        ("plain", "gaussian", "the probability of plain is # percentage points higher", 50),
        ("reversed", "gaussian", "the probability of reversed being No is # percentage points lower", 50),
        ("reversed", "poisson", "the risk of reversed being No is #% lower", 100 * (1 - 6 / 16)),
        ("survey", "gaussian", "the code of survey is on average # lower", 0.5),
        ("survey == 2", "gaussian", "survey being 2 (No) is # percentage points lower", 50),
        ("sex", "binomial", "the odds of sex being 1 are # times as high", (14 / 6) / (4 / 16)),
    ],
)
def test_a_sentence_names_what_is_higher(file, outcome, family, pattern, size, tmp_path):
    model = lw.fit(f"{outcome} ~ g", file, family=family)
    model.save(tmp_path / "model.json")
    for own in (model, lw.load(tmp_path / "model.json")):
        assert_shown(own.explain(), pattern, size)


def test_sentences_and_tables_say_which_way_the_codes_run(file):
    coded, plain = lw.fit("survey ~ g", file), lw.fit("plain ~ g", file)
    for text in (coded.explain(), coded.table()):
        assert "The codes of survey are used as numbers, from 1 (Yes) to 2 (No)." in flat(text)
    assert "The codes of" not in flat(plain.table())


def test_a_unit_may_end_in_a_full_stop():
    rows = {"Weight (lbs.)": [1, 2, 3, 4, 5], "y": [2.1, 3.9, 6.2, 7.8, 10.1]}
    assert "For each additional lb of weight" in flat(lw.fit("y ~ 'Weight (lbs.)'", rows).explain())
