"""Sentences follow what a labelled column's codes mean, whichever way they run."""

import numpy as np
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


GROUP = pd.Series([0] * 20 + [1] * 20)


@pytest.mark.parametrize(
    ("header", "values", "phrase"),
    [
        ("Sex (0 = male, 1 = female)", GROUP, "Where sex is 1 (female) rather than 0 (male),"),
        ("Arm (1=control)", GROUP, "Where arm (1=control) is 1 (control) rather than 0,"),
        ("Smoker: 1:yes, 2:no", GROUP + 1, "Where smoker is 2 (no) rather than 1 (yes),"),
        ("Smoking (1 = yes)", GROUP, "With smoking rather than without,"),
    ],
)
def test_a_key_in_a_name_says_what_a_predictors_codes_mean(header, values, phrase):
    model = lw.fit(f"ill ~ `{header}`", {"ill": ILL, header: values})
    assert_shown(model.explain(), f"{phrase} the probability of ill is # percentage points higher", 50)


def test_a_key_in_a_name_says_what_the_event_is():
    model = lw.fit("`Ill (0=yes, 1=no)` ~ g", {"Ill (0=yes, 1=no)": 1 - ILL, "g": GROUP}, family="binomial")
    assert_shown(model.explain(), "the odds of ill being no are #% lower", 100 * (1 - (6 / 14) / (16 / 4)))


def test_a_scale_keeps_its_key():
    rows = {"Pain (0 = none, 10 = worst)": 3 * ILL + GROUP.index % 4, "g": GROUP}
    text = flat(lw.fit("`Pain (0 = none, 10 = worst)` ~ g", rows).explain())
    assert "), pain (0 = none, 10 = worst) is on average" in text
    assert "code" not in text


def test_no_description_calls_a_sex_yes_or_no():
    explored = lw.explore({"sex": GROUP, "ill": ILL}, by="sex")
    assert "0 (n = 20) 1 (n = 20)" in flat(explored.table())
    assert "sex: 0 20 (50%); 1 20 (50%) - ill: no 22" in flat(explored)


def test_an_axis_says_which_way_the_codes_run(file):
    model = lw.fit("survey ~ g", file)
    assert flat(model.plot("fit").axes[0].get_ylabel()) == "survey (1 = Yes, 2 = No)"
    assert flat(model.plot("coefficients").axes[0].get_xlabel()) == "Difference in survey (1 = Yes, 2 = No)"


@pytest.mark.parametrize("header", ["Smoker (0/1=no/yes)", "Smoker (0,1 = no, yes)", "Smoker (1=yes, else=0)"])
def test_a_key_in_another_form_is_not_taken_apart(header):
    model = lw.fit(f"ill ~ `{header}`", {"ill": ILL, header: GROUP})
    assert f"Where {header.lower()} is no, the probability of ill is 20" in flat(model.explain())


def test_a_key_may_give_the_meanings_first():
    model = lw.fit("ill ~ `Smoker (yes=0, no=1)`", {"ill": ILL, "Smoker (yes=0, no=1)": GROUP})
    assert "Where smoker is 1 (no) rather than 0 (yes)," in flat(model.explain())


def odds_ratios_offered(outcome, data):
    model = lw.fit(f"`{outcome}` ~ g", data)
    (notice,) = (notice for notice in model.notices if "only two values" in notice.text)
    return [np.exp(model.refit(**way.options).coefficients["estimate"].to_numpy()[-1]) for way in notice.ways]


ODDS_RATIO = (14 / 6) / (4 / 16)


@pytest.mark.parametrize("outcome", LABELS)
def test_the_odds_that_are_offered_are_those_of_yes(file, outcome):
    assert odds_ratios_offered(outcome, file) == pytest.approx([ODDS_RATIO])


@pytest.mark.parametrize(
    ("header", "values", "ratios"),
    [
        ("Ill (1=yes, 2=no)", 2 - ILL, [ODDS_RATIO]),
        ("Ill (0=yes, 1=no)", 1 - ILL, [ODDS_RATIO]),
        ("State (1=case, 2=control)", 2 - ILL, [ODDS_RATIO, 1 / ODDS_RATIO]),
        ("state", ILL + 1, [ODDS_RATIO]),
    ],
)
def test_the_odds_that_are_offered_follow_a_key(header, values, ratios):
    assert odds_ratios_offered(header, {header: values, "g": GROUP}) == pytest.approx(ratios)


def test_a_label_that_is_the_outcomes_name_is_the_event():
    model = lw.fit("dead ~ g", {"dead": ILL.map({0: "living", 1: "Dead"}), "g": GROUP}, family="binomial")
    assert_shown(model.explain(), "the odds of dead are # times as high", ODDS_RATIO)


def test_a_key_may_share_its_brackets_with_a_remark():
    header = "Smoker (ever; 1=yes, 2=no)"
    model = lw.fit(f"ill ~ `{header}`", {"ill": ILL, header: GROUP + 1})
    assert "Where smoker (ever) is 2 (no) rather than 1 (yes)," in flat(model.explain())
