"""What the sentences say, and what they must not."""

import re
import subprocess
import sys

import numpy as np
import pytest
from narrative.samples import HOSTILE_FORMULA, HOSTILE_TEXTS, flat, hostile, study

import linewise as lw
from linewise.describe.effects.estimate import Estimate
from linewise.narrative.phrases.names import from_header
from linewise.narrative.phrases.rounding import rounded

DATA = study()


def told(formula, data=DATA, per=None, **options):
    return flat(lw.fit(formula, data, **options).explain(per=per))


def test_the_example(diabetes):
    text = told("progression ~ bmi + bp", diabetes, labels={"bp": "blood pressure"}, units={"bp": "mmHg"})
    assert "For each additional mmHg of blood pressure, progression is on average 1.38 higher" in text
    assert "after adjusting for bmi" in text
    assert str(lw.fit("progression ~ bmi + bp", diabetes).explain()).splitlines()[0].endswith("adjusting for bp.")
    assert "The intercept is not interpreted" in text
    assert not re.search(r"\b(effect|increases|decreases|leads to|significant)\b", text)


def test_the_offered_centring_gives_the_same_fit_and_an_intercept_to_interpret():
    model = lw.fit("y ~ x * g + log(income)", DATA)
    centred = model.refit(formula=re.search('formula="(.*?)"', flat(model.explain()))[1])
    assert np.allclose(centred.fitted, model.fitted)
    assert "This comes from the intercept" in flat(centred.explain())


@pytest.mark.parametrize("formula", ["y ~ x:g", "y ~ x + z + I(x * z)", "y ~ x + I(x^2)"])
def test_no_centring_is_offered_where_it_would_not_do(formula):
    assert "center(" not in told(formula)


def test_an_origin_within_each_range_but_far_from_every_row():
    a = np.linspace(-1, 9, 60)
    data = {"a": a, "b": 8 - a + np.sin(np.arange(60)) / 5, "y": np.cos(np.arange(60) * 2.5)}
    assert "a combination that lies beyond the rows" in told("y ~ a + b", data)


def test_a_problem_comes_first():
    text = told("hump ~ x")
    assert text.startswith("Problem with linearity.")
    assert text.index("may mislead") < text.index("For each")


def test_a_loaded_model_says_the_same_but_for_the_checks(tmp_path):
    model = lw.fit("y ~ x * g + z", DATA, labels={"x": "age"})
    model.save(tmp_path / "model.json")
    loaded = lw.load(tmp_path / "model.json")
    first, rest = flat(loaded.explain()).split(". ", 1)
    assert "not checked" in first and flat(model.explain()).endswith(rest)
    assert loaded.table() == model.table()


def test_an_exact_relation():
    text = told("f ~ c + z", DATA.assign(c=DATA.x, f=32 + 1.8 * DATA.x), per={"c": 1})
    assert "f is exactly 1.8 higher" in text and "of z, f is exactly the same" in text
    assert "deterministic" in text and "CI" not in text and "p <" not in text


def test_aliased_terms_get_no_slope():
    text = told("y ~ x + twice + z", DATA.assign(twice=2 * DATA.x))
    assert "cannot tell x apart" in text and "no estimate for twice" in text
    assert "unit of x" not in text and "of z, y is on average" in text


def test_a_level_with_no_events_is_not_passed_over_by_a_joint_test():
    data = DATA.assign(g=np.where((DATA.died == 0) & (DATA.index < 12), "rare", DATA.g))
    text = told("died ~ g", data, family="binomial")
    assert "0 of 7 observations where g is rare" in text and "likelihood-ratio test" in text and "joint" not in text


def test_a_difference_that_rests_on_one_row():
    data = DATA.assign(g=np.where(DATA.index == 3, "b", "a"))
    assert "so it has no interval" in told("y ~ g", data, se="hc3")
    text = told("y ~ g", data, se="hc1")
    assert text.index("has no HC1 error") < text.index("Where g is b") < text.index("so it has no interval")


def test_two_valued_and_whole_columns_get_whole_steps():
    data = DATA.assign(sex=1 + (DATA.s == "m"), score=np.resize([1, 2, 2, 2, 2, 3], len(DATA)))
    text = told("y ~ sex + score", data)
    assert "for 2 vs 1" in text and "per unit" in text


def test_a_ratio_of_columns_is_a_predictor_of_its_own():
    assert "unit of x/time, y is" in told("y ~ I(x / time) + z")


def test_a_large_ratio_along_a_curve_and_a_label_that_is_its_own_unit():
    text = told("log(big) ~ poly(x, 2) + Year", DATA.assign(big=DATA["size"] ** 12, Year=1980 + DATA.id))
    assert "times as high at 50 as at 40" in text and "For each additional year, big" in text


def test_many_predictors_state_the_adjustment_once():
    text = told("y ~ x + z + g + s + noise + w + time")
    assert text.count("after adjusting for") == 1 and "the other predictors" in text


def test_no_intercept_and_selected_rows_are_mentioned():
    text = told("y ~ 0 + x", where={"s": "f"}, exclude=[1, 2])
    assert "forces y to 0" in text and "about zero" in text
    assert "only the rows where s is f" in text and "leaves out 2 rows" in text


@pytest.mark.parametrize(
    ("header", "label", "unit"),
    [
        ("Weight (kg)", "Weight", "kg"),
        ("Glucose [mmol/L]", "Glucose", "mmol/L"),
        ("BMI (kg/m²)", "BMI", "kg/m²"),
        ("Age (years)", "Age", "years"),
        ("Score (baseline)", "Score (baseline)", ""),
        ("Sex (0=F)", "Sex (0=F)", ""),
        ("(kg)", "(kg)", ""),
    ],
)
def test_units_in_headers(header, label, unit):
    assert (from_header(header).label, from_header(header).unit) == (label, unit)


def test_units_in_sentences():
    data = DATA.rename(columns={"x": "Fat (%)", "y": "Cost ($)", "z": "Age (years)"})
    text = told("`Cost ($)` ~ `Fat (%)` + `Age (years)`", data)
    assert "percentage point of fat, cost is on average $" in text and "each additional year of age," in text


def test_labels_and_yes_no_columns_read_as_a_paper_has_them():
    data = DATA.assign(smoke=1 * (DATA.g == "b"), sex=1 * (DATA.z > 0))
    labels = {"died": "Low birth weight", "x": "Maternal age (years)", "smoke": "Smoking"}
    text = told("died ~ x + smoke + sex", data, family="binomial", labels=labels)
    assert "For each additional year of maternal age, the odds of low birth weight are" in text
    assert "With smoking rather than without, the odds" in text
    assert "higher among those without smoking (" in told("y ~ x * smoke", data, labels={"smoke": "Smoking"})
    labels = {"smoke": "Smoker", "visits": "Number of clinic visits"}
    text = told("y ~ smoke + visits", data.assign(y=data.y + data.visits), labels=labels)
    assert "For smoker (yes vs no), y is" in text and "For each additional clinic visit, y is" in text
    text = told("died ~ x + smoke + sex", data, family="binomial")
    assert "Where sex is 1 rather than 0" in text
    assert "the odds of died being 0" in told("died ~ x", family="binomial", event=0)


@pytest.mark.parametrize(
    ("unit", "step", "phrase"),
    [
        ("inches", 1, "inch"),
        ("cigarettes", 1, "cigarette"),
        ("days", 1, "day"),
        ("beats per minute", 1, "beat per minute"),
        ("Celsius", 1, "Celsius"),
        ("$", 10_000, "$10,000"),
        ("$1,000", 1, "$1,000"),
        ("1000 km", 5, "5 × 1000 km"),
    ],
)
def test_a_step_in_its_unit(unit, step, phrase):
    assert f"each additional {phrase} of x," in told("y ~ x", per={"x": step}, units={"x": unit})


def test_variable_labels_of_a_stata_file(tmp_path):
    labels = {"x": "Height (cm)", "y": "Body weight (kg)"}
    DATA[["x", "y"]].to_stata(tmp_path / "study.dta", variable_labels=labels, write_index=False)
    assert re.search(
        r"additional cm of height, body weight is on average [\d.]+ kg", told("y ~ x", tmp_path / "study.dta")
    )


def test_a_limit_of_a_ratio_is_not_rounded_to_one():
    assert rounded(Estimate(2.0, 0.5, 2, 0.05, 1.0004, 3.998), ratio=True) == ("2.0000", "1.0004", "3.9980")


@pytest.mark.parametrize("per", [5, {"x": 0}, {"x": -1}, {"x": "5"}, {"x": np.nan}, {"g": 1}, {"nope": 1}])
def test_bad_steps(per):
    with pytest.raises(lw.LinewiseError):
        told("y ~ x + g", per=per)


def test_names_stay_text_in_the_terminal():
    text = flat(lw.fit(HOSTILE_FORMULA, hostile()).explain(teach=True))
    assert all(name in text for name in HOSTILE_TEXTS) and "\x1b" not in text


def test_the_command(run, diabetes):
    out = flat(run("explain", diabetes, "progression ~ bmi", "--per", "bmi=5", "--teach").out)
    assert "51.2 higher" in out and "SSR + SSE = SSTO" in out and "use the formula" in out
    bad = run("explain", diabetes, "progression ~ bmi", "--per", "bmi=five")
    assert (bad.code, bad.out) == (2, "") and "bmi=5" in bad.err


def test_sentences_load_no_figures():
    code = (
        "import sys, linewise as lw; model = lw.fit('progression ~ bmi', lw.example()); str(model)\n"
        "str(model.explain(teach=True)); model.table()\n"
        "assert not {'matplotlib', 'docx'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_curve_in_skewed_data_is_read_where_the_rows_are():
    dose = np.exp(2 * DATA.z)
    values = [float(v) for v in re.findall(r"at ([\d.]+)", told("y ~ sqrt(dose)", DATA.assign(dose=dose)))]
    assert min(values) < dose.median() < max(values) < dose.quantile(0.99)


def test_a_lesson_names_the_chi_square_test_of_a_line_as_a_likelihood_ratio(diabetes):
    lesson = str(lw.fit("progression ~ bmi", diabetes).explain(teach=True))
    assert "The likelihood-ratio test of the whole model" in lesson
    assert "deviance" not in lesson
