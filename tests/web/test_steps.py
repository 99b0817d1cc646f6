"""What each step does to the state, without a browser."""

import random
from contextlib import suppress

import pytest
from support import mixed

from linewise.core.errors import LinewiseError
from linewise.core.read_options import STEERING
from linewise.core.spec import FIT_OPTIONS, READ_OPTIONS, make_spec
from linewise.estimators.registry import ESTIMATORS
from linewise.estimators.selection import estimator_type
from linewise.formula.editing import without_column
from linewise.formula.parser import parse
from linewise.formula.syntax import columns_in
from linewise.formula.terms import expand, structure_of
from linewise.web import formulas, grouping
from linewise.web.wording import spoken

FRAME = mixed(60)


@pytest.mark.parametrize(
    ("typed", "step", "expected"),
    [
        ("y ~ x * g + z", {"do": "remove", "column": "x"}, "y ~ g + z"),
        ("y ~ 0 + I(x/z) + offset(w)", {"do": "add", "column": "g"}, "y ~ 0 + I(x/z) + g + offset(w)"),
        ("y ~ 0 + x", {"do": "remove", "column": "x"}, "y ~ 1"),
        ("y ~ (x + I(x^2)) * g", {"do": "form", "column": "x", "form": "logarithm"}, "y ~ log(x) + g + log(x):g"),
        (
            "y ~ x * g",
            {"do": "baseline", "column": "g", "level": 'b"'},
            'y ~ x + factor(g, ref="b""") + x:factor(g, ref="b""")',
        ),
        ("y ~ x * g + z", {"do": "interact", "first": "g:x", "second": "z"}, "y ~ x + g + z + x:g + x:g:z"),
        ("y ~ x * g", {"do": "interact", "first": "g", "second": "x"}, "y ~ x * g"),
        ("y ~ x * g", {"do": "drop", "term": "g"}, "y ~ x + x:g"),
        ("log(y) ~ x * g", {"do": "outcome", "column": "x"}, "x ~ g"),
        ("Y ~ X + G", {"do": "remove", "column": "x"}, "y ~ g"),
        ("y ~ . - h - t - yes - count - firm", {"do": "remove", "column": "w"}, "y ~ x + z + g"),
        (
            'y > 20 ~ (g == "a") * pmax(x, 2) + z',
            {"do": "remove", "column": "z"},
            'y > 20 ~ (g == "a") + pmax(x, 2) + (g == "a"):pmax(x, 2)',
        ),
        ("y ~ x + g", {"do": "outcome", "column": "g", "level": "b"}, 'g == "b" ~ x'),
        ("", {"do": "add", "column": "x"}, "~ x"),
        ("y ~ log(x) | h", {"do": "all", "columns": ["x", "z", "h", "y", "g"], "on": True}, "y ~ log(x) + z + g | h"),
        ("y ~ x * g + z", {"do": "all", "columns": ["x", "z"], "on": False}, "y ~ g"),
        ("y ~ x * g", {"do": "form", "column": "x", "form": "line that bends"}, "y ~ x + g + bend(x) + x:g"),
        ("y ~ x + bend(x) + z", {"do": "form", "column": "x", "form": "logarithm"}, "y ~ log(x) + z"),
        ("y ~ x + bend(x)", {"do": "add", "column": "z"}, "y ~ x + bend(x) + z"),
        ("y ~ x + (x || firm/h)", {"do": "add", "column": "z"}, "y ~ x + z + (1 + x || firm) + (1 + x || firm:h)"),
        ("y ~ x + z + (x + z | firm)", {"do": "remove", "column": "x"}, "y ~ z + (1 + z | firm)"),
        ("y ~ x + (1 | h) + (0 + x | firm)", {"do": "remove", "column": "x"}, "y ~ (1 | h)"),
        ("y ~ x + (x | h)", {"do": "form", "column": "x", "form": "centred"}, "y ~ center(x) + (1 + center(x) | h)"),
        ("y ~ x + (1 | h) + (1 | firm)", {"do": "outcome", "column": "firm"}, "firm ~ x + (1 | h)"),
        ("y ~ x + factor(firm)", {"do": "group", "column": "firm", "treatment": "absorbed"}, "y ~ x | firm"),
        ("y ~ x | firm + h", {"do": "nest", "groups": ["h"], "outer": "g"}, "y ~ x | firm + g^h"),
        ("y ~ x | g^h", {"do": "treat", "treatment": "random"}, "y ~ x + (1 | g:h)"),
        ("y ~ x + (1 | h) + (0 + x | h)", {"do": "correlate", "groups": ["h"], "on": True}, "y ~ x + (1 + x | h)"),
        ("y ~ x + (x | h)", {"do": "vary", "groups": ["h"], "term": "1", "on": False}, "y ~ x + (0 + x | h)"),
        ("y ~ x + z | h", {"do": "instrument", "term": "x", "column": "z"}, "y ~ 1 | h | x ~ z"),
        ("y ~ g | h | x ~ z", {"do": "remove", "column": "g"}, "y ~ 1 | h | x ~ z"),
        ("y ~ g | x ~ z", {"do": "form", "column": "x", "form": "logarithm"}, "y ~ g | log(x) ~ z"),
        ("y ~ g | x ~ z", {"do": "interact", "first": "x", "second": "g"}, "y ~ g | x + x:g ~ z + z:g"),
        ("y ~ g | x ~ z + w", {"do": "add", "column": "w"}, "y ~ g + w | x ~ z"),
        ("y ~ g | x + x:g ~ z + z:g", {"do": "remove", "column": "g"}, "y ~ 1 | x ~ z"),
        ("y ~ g | x ~ z", {"do": "uninstrument", "term": "z"}, "y ~ x + g"),
        (
            "count ~ x + t",
            {"do": "outcome", "column": "count", "other": "t", "is_total": True},
            "cbind(count, t - count) ~ x",
        ),
    ],
)
def test_a_click_changes_only_what_it_names(steps, typed, step, expected):
    steps.take("formula", text=typed)
    assert steps.refusal is None
    assert steps.take(**step)[0] == expected


def test_ticking_and_unticking_gives_the_same_terms_back():
    rng = random.Random(0)
    pieces = ["a", "log(b + 1)", "factor(c, ref=2)", "poly(d, 3, raw=TRUE)", "I(a/`e f`)", "scale(sqrt(h))"]
    for _ in range(100):
        text = (
            "log(y) ~ " + "".join(p + rng.choice("+*:") for p in rng.sample(pieces, 4)) + "k" + rng.choice(["", " - 1"])
        )
        before = expand(text, *parse(text))[0]
        ticked = formulas.written(
            formulas.with_form(formulas.with_column(before, "n"), "n", rng.choice([*formulas.FORMS]))
        )
        between = expand(ticked, *parse(ticked))[0]
        after = without_column(between, "n")
        assert "n" in columns_in(*between.variables)
        assert ({*map(frozenset, after.terms)}, after.intercept) == ({*map(frozenset, before.terms)}, before.intercept)


def test_after_any_clicks_the_text_holds_all_the_parts_of_the_model():
    rng, columns = random.Random(0), list("abcdef")

    def parts(formula):
        lists = [formula.terms, formula.instrumented, formula.instruments, *(part.terms for part in formula.random)]
        groups = [(part.groups, part.intercept, part.correlated) for part in formula.random]
        return [set(map(frozenset, terms)) for terms in lists], groups, formula.absorbed, formula.offsets

    reached = set()
    for _ in range(60):
        formula = expand("", *parse("y ~ a + b"))[0]
        for _ in range(15):
            column, treatment, is_on = rng.choice(columns), rng.choice(["random", "absorbed"]), rng.random() < 0.7
            term, other = (rng.choice([*map(formulas.term_text, formula.terms)] or ["1"]) for _ in range(2))
            groups = rng.choice(grouping.groupings(formula) or [("z",)])
            edit, *arguments = rng.choice(
                [
                    (formulas.with_column, column),
                    (without_column, column),
                    (formulas.with_form, column, rng.choice([*formulas.FORMS, formulas.EXPOSURE])),
                    (formulas.with_interaction, term, other),
                    (formulas.without_term, term),
                    (grouping.with_groups, column, treatment),
                    (grouping.without_groups, groups),
                    (grouping.with_outer, groups, column),
                    (grouping.with_treatment, treatment),
                    (grouping.with_effect, groups, rng.choice([term, term, "1"]), is_on),
                    (grouping.with_correlation, groups, is_on),
                    (grouping.with_instrument, term, column),
                    (grouping.without_instrument, term),
                ]
            )
            with suppress(LinewiseError):
                formula = edit(formula, *arguments)
            text = formulas.written(formula)
            assert parts(expand(text, *parse(text))[0]) == parts(formula), text
            reached.add(structure_of(parse(text)[1]))
    assert reached == {"plain", "mixed", "absorbed", "instrumented"}


def test_what_goes_along_with_a_step_is_said(steps):
    steps.take("formula", text="y ~ g | x ~ z")
    assert steps.take("remove", column="x")[0] == "y ~ g"
    assert steps.said[0] == "No longer among the instruments: z."
    assert steps.take("group", column="g", treatment="random")[0] == "y ~ (1 | g)"
    assert steps.said == ["g now groups the rows, and is no longer a predictor."]
    steps.take("apply", options={"formula": "y ~ g", "method": "huber"})
    assert steps.take("group", column="h", treatment="absorbed") == ("y ~ g | h", {})
    assert "Fitted by" in steps.said[0]
    steps.take("apply", options={"cluster": ["firm", "h"]})
    assert steps.open(FRAME.drop(columns="h")) == ("y ~ g", {"cluster": "firm"})


def test_groups_never_turn_a_yes_no_outcome_into_a_measurement(steps):
    steps.take("formula", text="y ~ x + (1 | firm)")
    steps.take("row", row=3, on=False)
    assert steps.take("outcome", column="yes") == ("y ~ x + (1 | firm)", {"exclude": [3]})
    way = steps.refusal["ways"][0]["options"]
    assert steps.take("apply", options=way) == ("yes ~ x", {"cluster": "firm", "family": "binomial"})
    assert steps.take("group", column="h", treatment="random")[0] == "yes ~ x"
    assert "random effects" in steps.refusal["error"]


def test_every_kind_of_model_can_be_reached_from_every_other_and_every_option_has_a_field(steps):
    by_structure = {"mixed": " + (1 | h)", "absorbed": " | h", "instrumented": " | z ~ t", "bent": " + bend(x)"}
    offered = {}
    for kind in (*ESTIMATORS, *reversed([*ESTIMATORS])):
        steps.take("formula", text="y ~ x")
        steps.take("apply", options={"cluster": "firm", "weights": "w"})
        for name, value in (("family", kind.family_name), ("method", kind.method)):
            steps.take("apply", options={name: value})
        formula, options = steps.take("formula", text="y ~ x" + by_structure.get(kind.structure, ""))
        assert estimator_type(make_spec(formula, options)) is kind
        fields = {field["name"]: field for field in steps.ask("outline")["fields"]}
        for name, field in fields.items():
            offered.setdefault(name, set()).update(value for value, _ in field.get("choices", ()))
    steps.take("apply", options={"se": "hac"})
    offered = {field["name"]: set() for field in steps.ask("outline")["fields"]} | offered
    declared = {name: option for name, option in (FIT_OPTIONS | READ_OPTIONS).items() if name not in STEERING}
    assert offered.keys() == declared.keys()
    # A count's one link needs no choosing.
    absent = {(name, choice) for name, option in declared.items() for choice in set(option.choices) - offered[name]}
    assert absent == {("link", "log")}


def test_an_option_displaces_those_that_cannot_stand_beside_it(steps):
    steps.take("apply", options={"se": "hac", "lag": 2, "level": 0.9})
    assert steps.take("apply", options={"cluster": ["firm", "h"]})[1] == {"cluster": ["firm", "h"], "level": 0.9}
    assert "Standard errors and Lags" in steps.said[0]
    assert steps.take("type", name="level", text="95")[1]["level"] == 0.9
    assert "between 0 and 1" in steps.refusal["error"]


def test_the_kind_of_model_passes_only_to_an_outcome_of_the_same_sort(steps):
    steps.take("formula", text="count ~ x")
    steps.take("apply", options={"family": "poisson"})
    assert [steps.take("outcome", column=name)[1] for name in ("t", "yes", "y")] == [
        {"family": "poisson"},
        {"family": "binomial"},
        {},
    ]


def test_a_corrected_copy_keeps_the_reading_and_loses_only_what_it_lacks(steps):
    steps.take("formula", text="y ~ x * g + z")
    steps.take(
        "apply", options={"missing": ["-9"], "weights": "w", "labels": {"x": "dose", "z": "age"}, "exclude": [2]}
    )
    kept = {"missing": ["-9"], "labels": {"x": "dose"}}
    assert steps.open(FRAME.drop(columns=["z", "w"])) == ("y ~ x + g + x:g", kept)
    assert "lacks z and w" in steps.said[1]
    assert steps.open("y,x,g,a,b,c,d,e,f\n1,2,3,4,5,6,7,8,9\n") == ("", {})


def test_filters_compare_with_values_as_the_file_writes_them(steps):
    rows = [f"{at}.{at}00,5;{10 + at}/03/2024;{'ab'[at % 2]};{at * at % 7}" for at in range(1, 10)]
    steps.open("\n".join(["net pay;day;arm;y", *rows]))
    steps.take("formula", text="y ~ 1")
    steps.take("compare", column="net pay", relation=">=", text="2.500")
    steps.take("compare", column="day", relation="<", text="04/04/2024")
    steps.take("compare", column="day", relation="!=", text="15/03/2024")
    steps.take("compare", column="net pay", relation="<", text="much")
    assert "needs a number" in steps.refusal["error"]
    conditions = ["`net pay` >= 2500", 'day < "2024-04-04"', 'day != "2024-03-15"']
    assert steps.take("entry", name="where", column="arm", text="b")[1] == {"where": [{"arm": ["b"]}, *conditions]}
    assert "Fitted to 3 rows" in str(steps.section("coefficients"))
    rows = steps.ask("rows", start=1, count=9, columns=["y"])
    assert [row for row, is_outside in enumerate(rows["outside"], start=2) if not is_outside] == [3, 7, 9]
    assert steps.take("entry", name="where", column="", text=conditions[0], on=False)[1]["where"][1:] == conditions[1:]


def test_sentences_speak_no_code_and_leave_names_alone():
    said = spoken(
        "If it holds categories, write factor(my_se). With cluster, se must be cr1; give header_row.", ["my_se"]
    )
    assert said == (
        "If it holds categories, enter my_se as categories. With cluster, “Standard errors” must be "
        "“Clustered, as in Stata”; give “Line with the names”."
    )
    assert (
        spoken("ns(log(x), 4)[2] in cbind(a, n - a); write poly(x, 2)")
        == "log(x) (curve, part 2) in a out of n; write poly(x, 2)"
    )
    assert spoken("It takes one line, as in a ~ b. Take the family poisson.") == (
        "It takes one line. Take the kind of outcome “A count (Poisson)”."
    )
    assert spoken("se and factor(`a b`, ref=2)[3]", ["se"]) == "se and a b[3]"
