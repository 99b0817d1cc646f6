"""Sentences that are true of a plain line, and would mislead about another kind of model."""

import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from narrative.samples import assert_shown, flat, study

import linewise as lw
from linewise.api.explanation import Explanation
from linewise.api.model import result_of
from linewise.documents.amendment import Amendment
from linewise.documents.sections.findings import summary_document
from linewise.documents.writers.text import to_text
from linewise.estimators.registry import ESTIMATORS
from linewise.narrative.features import Feature, subclasses_for
from linewise.narrative.findings.finding import Finding
from linewise.narrative.methods import methods_paragraph

DATA = study().assign(near=lambda d: d.x + 5 * d.noise, dose=lambda d: (d.time - 1) / 8)


def unchecked(formula, data=DATA, **options):
    """The explanation, the lesson and the methods, without the time that the checks take."""
    result = lw.fit(formula, data, **options)._result
    return flat(Explanation(result, tuple, None, teach=True)) + methods_paragraph(result, ())


def test_a_step_stays_within_the_data():
    data = DATA.assign(y=DATA.y + 30 * DATA.dose)
    slope = smf.ols("y ~ dose", data).fit().params["dose"]
    assert_shown(unchecked("y ~ dose", data), "additional 0.1 units of dose, y is on average # higher", slope / 10)


def test_a_partner_is_held_a_standard_deviation_to_each_side():
    text = unchecked("y ~ s * days", DATA.assign(days=np.resize([152, 174, 201, 227, 258], len(DATA))))
    assert re.findall(r"where days is (\d+) \((?:difference|95%)", text) == ["160", "200", "240"]


def test_an_instrumented_slope_is_not_told_as_what_the_rows_show():
    text = unchecked("y ~ z | x ~ near")
    assert "Using only the variation that comes from near, for each additional unit of x," in text
    assert "For each additional unit of z," in text
    assert "β₂ × z + ε" in text and "better than the null" not in text and "association with x" not in text


def test_fixed_effects_keep_their_share_and_the_lesson_of_instruments():
    assert "Together with the fixed effects, it accounts for" in unchecked("y ~ x | id")
    text = unchecked("y ~ z | id | x ~ near", weights="w")
    assert "The first stage predicts" in text and "its weighted mean in the row's id" in text
    assert "Null: y = α(id) + ε" in text and "β₀" not in text


def test_a_lesson_says_what_was_imputed_or_selected():
    gappy = DATA[["x", "y", "z"]].assign(z=DATA.z.mask(DATA.index % 5 == 0))
    assert "filled in at random" in unchecked("y ~ x + z", gappy, impute=3, seed=1)
    text = unchecked("y ~ x + noise", select="bic")
    assert "that the search chose" in text and "The tests below take the terms as given" in text


def test_tests_that_are_not_worked_are_not_said_to_agree():
    text = unchecked("y ~ x + z + g + s + noise + w + time")
    assert "The table has the results of 2 more tests" in text and "same way" not in text


def test_the_test_of_a_bent_line_counts_its_place():
    text = unchecked("hump ~ x + bend(x)")
    assert "on 3 and 196 degrees of freedom" in text and "Davies" in text and "x (a line with one bend)" in text
    assert "F = MSR / MSE = (SSR / 3) / (SSE / 196)" in text


def test_a_bend_in_a_logarithm_is_told_per_doubling():
    data = DATA.assign(y=DATA.noise / 10 + np.abs(np.log(DATA.income) - 10))
    before = lw.fit("y ~ log(income) + bend(log(income))", data).coefficients.estimate[1]
    text = unchecked("y ~ log(income) + bend(log(income))", data)
    assert_shown(text, "# lower per doubling before the bend", -before * np.log(2))


@pytest.mark.filterwarnings("ignore")
def test_a_deviance_test_counts_a_level_with_no_events():
    data = DATA.assign(visits=DATA.visits * (DATA.g != "c"))
    fit = smf.glm("visits ~ g + x", data, family=sm.families.Poisson()).fit()
    rest = smf.glm("visits ~ g + x", data[data.g != "c"], family=sm.families.Poisson()).fit()
    dispersion = rest.pearson_chi2 / rest.df_resid
    text = unchecked("visits ~ g + x", data, family="quasipoisson")
    assert_shown(text, "(F(3, 119) = #,", (fit.null_deviance - fit.deviance) / 3 / dispersion)
    assert_shown(text, "With a dispersion of #, the variance is", dispersion)


def test_events_are_counted_and_named():
    text = unchecked("s ~ x", family="binomial", event="f")
    assert f"The event occurs in {(DATA.s == 'f').sum()} of them" in text
    assert "the log odds of s being f" in text and "We modelled the probability of s being f" in text
    assert "event occurs" not in unchecked("died ~ x", family="binomial", weights="w", weight_kind="sampling")


def test_a_confounded_interaction_does_not_make_its_factors_aliased():
    data = DATA.assign(a=DATA.index % 2, b=DATA.index // 2 % 2).eval("block = a != b")
    text = unchecked("y ~ block + a * b", data)
    assert "No difference by a can be given at stated values of b: that needs a:b" in text


@pytest.mark.parametrize(
    ("formula", "options", "said", "unsaid"),
    [
        ("log10(size) ~ x", {}, "on the base-10 log scale", "on the log scale"),
        ("log(size) ~ x + offset(log(time))", {}, "log(size) less log(time) is", "logarithm of size less"),
        ("y ~ lag(x, 1)", {"order": True}, "1 more had no earlier value", "missing"),
        ("y ~ x", {"weights": "w"}, "are precision weights: twice", "in proportion"),
        ("y ~ x", {"weights": "w", "weight_kind": "sampling"}, "no strata or clusters", "unequal variance"),
        ("y ~ z", {"method": "deming"}, "having the same size", "allow for unequal variance"),
        ("log(near) ~ log(x)", {"method": "deming"}, "variance of the logarithm of near", "typically"),
        ("y ~ scale(x)", {}, "mean(x) = 0,", "e-1"),
    ],
)
def test_what_is_said_fits_the_model(formula, options, said, unsaid):
    text = unchecked(formula, **options)
    assert said in text and unsaid not in text


def test_a_label_that_starts_with_its_unit():
    assert "each additional year of service," in unchecked("y ~ x", labels={"x": "Years of service (years)"})


def test_a_small_shrunken_odds_ratio_is_not_rounded_to_none():
    data = DATA.assign(x=DATA.x * 3)
    model = lw.fit("died ~ x", data, family="binomial", method="ridge", penalty=50)
    assert_shown(model.explain(per={"x": 1}), "are #% higher", 100 * np.expm1(model.coefficients.estimate[1]))
    assert "are 0% higher" not in flat(model.explain(per={"x": 1}))


def factorial(levels=4):
    """Three rows in each cell, with a clear effect of dose and no interaction."""
    cells = pd.MultiIndex.from_product([list("abcdefghi"[:levels]), ["one", "two", "six"], range(3)])
    data = cells.to_frame(index=False, name=["dose", "seed", "plot"])
    noise = np.random.default_rng(4).normal(size=len(data))
    return data.assign(y=2.0 * (data.dose == "b") + noise, noise=noise)


def test_factors_with_no_clear_interaction_are_told_by_their_main_effects():
    data = factorial().iloc[2:]
    fit = smf.ols("y ~ C(dose, Sum) * C(seed, Sum)", data).fit()
    f = sm.stats.anova_lm(fit, typ=3).loc["C(dose, Sum)", "F"]
    means = data.groupby(["dose", "seed"]).y.mean().groupby("dose").mean()
    text = unchecked("y ~ dose * seed", data)
    assert_shown(text, "Averaged over the levels of seed, there is evidence that y differs by dose (F(3, 22) = #", f)
    assert_shown(text, "# higher for dose b (95%", means["b"] - means["a"])
    assert "where seed is two" not in text


def test_a_slope_is_averaged_over_groups_only_where_it_may_be_the_same():
    slopes = [np.polyfit(own.z, own.y, 1)[0] for _, own in DATA.groupby("s")]
    text = unchecked("y ~ z * s")
    assert_shown(text, "over the levels of s, for each additional unit of z, y is on average # lower", -np.mean(slopes))
    assert "where s is f" in text
    assert "Averaged over" not in unchecked("y ~ x * g + z")


def test_many_levels_with_no_clear_difference_are_left_to_the_table():
    text = unchecked("noise ~ dose", factorial(9))
    assert "None of the other 8 levels differs clearly from dose a." in text and "not clearly different" not in text


def test_a_joint_test_that_no_comparison_bears_out_is_explained():
    # The control lies between the two treatments, which differ only from each other.
    weights = np.repeat([5.0, 4.55, 5.45], 10) + np.tile([-0.6, 0.6], 15)
    text = unchecked("weight ~ group", {"weight": weights, "group": np.repeat(["control", "less", "more"], 10)})
    assert "There is evidence that weight differs by group" in text
    assert "No one level differs clearly from control, so compare the others with each other too." in text


def test_probabilities_are_not_offered_for_a_sample_chosen_by_its_outcome():
    assert "case-control study, the odds ratios hold but" in unchecked("died ~ x", family="binomial")


@pytest.mark.parametrize(
    ("formula", "options", "said"),
    [
        ("y ~ x + z", {"method": "lasso"}, "The fit assumes independent rows"),
        ("y ~ x + z", {"method": "ridge", "cluster": "id"}, "rows with a different id are independent"),
        ("y ~ x", {"method": "quantile"}, "assume independent rows"),
        ("near ~ x", {"method": "deming"}, "assume independent rows"),
        ("y ~ z | x ~ near", {}, "assume independent rows"),
        ("y ~ x | id", {"se": "classical"}, "assume independent rows"),
        ("y ~ x + (1 | id)", {}, "allow for related rows with the same id"),
        ("y ~ x", {"se": "hac", "order": "day"}, "correlation between neighbouring rows"),
    ],
)
def test_dependence_between_rows_is_always_mentioned(formula, options, said):
    assert said in unchecked(formula, **options)


@pytest.mark.parametrize("verdict", ["unknown", "minor", "problem"])
def test_an_open_question_is_asked_once_in_each_account(verdict):
    result = lw.fit("y ~ x", DATA)._result
    findings = [Finding("independence", verdict, "Rows are alike.", question="Is id a person?")]
    assert flat(Explanation(result, lambda: findings, None, teach=False)).count("Is id a person?") == 1
    assert to_text(summary_document(findings)).count("Is id a person?") == 1
    assert ("The check of independence was inconclusive" in methods_paragraph(result, findings)) == (
        verdict == "unknown"
    )


def test_an_interaction_of_two_numbers_says_whose_slope_changes():
    assert "for each additional unit of z, the difference for x (per unit) changes by that much" in unchecked(
        "y ~ x * z"
    )


def test_a_computed_predictor_is_not_named_as_a_cause():
    assert "show that any predictor causes" in unchecked("y ~ g + I(x > 50)")
    assert "show that g or x causes" in unchecked("y ~ g + x")


@pytest.mark.parametrize("feature", sorted({kind.feature for kind in ESTIMATORS} - {""}))
def test_each_kind_finds_its_own_sentences_and_report(feature):
    result = SimpleNamespace(features=(feature,))
    assert len(subclasses_for(result, Feature, "linewise.narrative.kinds")) == 1
    assert len(subclasses_for(result, Amendment, "linewise.documents.kinds")) == 1


def test_the_methods_name_a_column_that_might_have_been_adjusted_for():
    asked = Finding("omitted_column", "unknown", "", columns=("z",), question="Should the model adjust for z?")
    methods = methods_paragraph(lw.fit("y ~ x", DATA)._result, [asked])
    assert "The model did not adjust for z," in methods and "inconclusive" not in methods


@pytest.mark.parametrize(
    ("random", "words"),
    [
        ("(1 + x | id)", "had correlated"),
        ("(1 + x || id)", "had independent"),
        ("(1 + x | id) + (0 + z | id)", "had partly correlated"),
    ],
)
def test_the_methods_say_which_random_effects_are_correlated(random, words):
    data = study().assign(id=lambda frame: frame.id % 15)
    assert f"{words} random" in methods_paragraph(result_of(lw.fit(f"y ~ x + z + {random}", data)), None)


def test_the_groups_slopes_of_a_logged_outcome_name_their_scale():
    data = study().assign(id=lambda frame: frame.id % 10)
    data["size"] *= np.exp(0.2 * data.id * data.z)
    assert "per unit on the log scale." in flat(lw.fit("log(size) ~ z + (1 + z | id)", data).explain())
