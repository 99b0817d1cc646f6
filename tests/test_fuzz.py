"""Whatever the text, our parsers give a result or a LinewiseError. LINEWISE_FUZZ_SECONDS makes each run longer."""

import contextlib
import json
import os
import random
import time
import warnings

import pytest
from support import DATA, mixed

import linewise as lw
from linewise.api.model import result_of
from linewise.formula.parser import parse
from linewise.store.saving import checksum

FRAME = mixed(40).assign(**{"a b": lambda d: d.w, "b": lambda d: d.yes == 1})
NAMES = ["x", "z", "g", "h", "y", "b", "firm", "`a b`", "X", "w"]
PIECES = [
    *NAMES,
    *"+-*/:^()~,=.`'\" 012",
    "**",
    "1e308",
    "1e-320",
    "0.5",
    "ref=",
    "raw=T",
    "df=",
    "é",
    "\0",
    "\n",
    "|",
    "²",
    "999",
    *"<>!&%",
    *("==", "%in%", "c(", "pi", "TRUE", "Inf", " not ", "2024-01-01", "knots=", "1:3"),
]
FUNCTIONS = ["I", "log", "sqrt", "exp", "abs", "center", "scale", "factor", "poly", "ns", "offset", "log1p"]
FUNCTIONS += ["sin", "logit", "floor", "mean", "median", "lag", "bs", "cut", "as.factor", "ordered", "round"]
SETTINGS = {"poly": ", 2", "ns": ", 2", "cut": ", c(-Inf, 0, 1, Inf)"}
SEVERAL = {"ifelse": 3, "pmax": 2, "interaction": 2, "cbind": 2}
VALUES = ["0", "1", "'a'", "TRUE", "pi", "x", "g", "'2024-01-01'"]
ODD_VALUES = [
    None,
    True,
    -1,
    0,
    2,
    1e308,
    -1e308,
    10**30,
    1e-320,
    "",
    "x",
    "log(",
    "poly(x, 2)",
    "factor(x)",
    "1",
    [],
    [[]],
    {},
    [1],
    ["a"],
    {"a": 1},
]


def survives(attempt, rounds):
    """Run seeded attempts, and give the number that had a result."""
    deadline, results, seed = time.monotonic() + float(os.environ.get("LINEWISE_FUZZ_SECONDS", 0)), 0, 0
    while seed < rounds or time.monotonic() < deadline:
        seed += 1
        with contextlib.suppress(lw.LinewiseError):
            attempt(random.Random(seed))
            results += 1
    print(f"{seed:,} attempts, {results:,} with a result")
    return results


def mutated(rng, text, pieces):
    for _ in range(rng.choice([0, 0, 1, 1, 3])):
        at = rng.randrange(len(text) + 1)
        text = text[:at] + rng.choice(["", rng.choice(pieces)]) + text[at + rng.randrange(3) :]
    return text


def expression(rng, depth):
    kind = rng.random() if depth else 1
    if kind < 0.1:
        return f"I({condition(rng, depth - 1)})"
    if kind < 0.17:
        function = rng.choice(list(SEVERAL))
        parts = (rng.choice([expression(rng, depth - 1), rng.choice(VALUES)]) for _ in range(SEVERAL[function]))
        return f"{function}({', '.join(parts)})"
    if kind < 0.42:
        return expression(rng, depth - 1) + rng.choice("+++*:/-^") + expression(rng, depth - 1)
    if kind < 0.7:
        function = rng.choice(["", *FUNCTIONS])
        return f"{function}({expression(rng, depth - 1)}{SETTINGS.get(function, '')})"
    return rng.choice([*NAMES, "2", "0"])


def condition(rng, depth):
    if depth and rng.random() < 0.3:
        return f"{rng.choice(['', '!'])}{condition(rng, depth - 1)} {rng.choice('&|')} {condition(rng, depth - 1)}"
    if rng.random() < 0.15:
        return f"{expression(rng, depth)} %in% c({rng.choice(VALUES)}, {rng.choice(VALUES)})"
    return f"{expression(rng, depth)} {rng.choice(['<', '>=', '>', '==', '!='])} {rng.choice(VALUES)}"


def test_conditions_on_rows():
    def attempt(rng):
        text = mutated(rng, condition(rng, 1), PIECES)
        try:
            assert str(lw.fit("y ~ x", FRAME, where=text))
        except lw.LinewiseError:
            raise
        except Exception as error:
            pytest.fail(f"{text!r}: {error!r}")

    assert survives(attempt, 400) > 20


def test_formulas():
    def attempt(rng):
        text = mutated(rng, f"{rng.choice(['y', 'y', expression(rng, 1)])} ~ {expression(rng, 3)}", PIECES)
        try:
            sides = parse(text)
            assert parse("{} ~ {}".format(*sides)) == sides
            model = lw.fit(text, FRAME, order=True)
            assert str(model) and len(model.anova(rng.choice([1, 2, 3]))) and len(model.predict(FRAME[:3])) == 3
        except lw.LinewiseError:
            raise
        except Exception as error:
            pytest.fail(f"{text!r}: {error!r}")

    assert survives(attempt, 1000) > 100


def with_bars(rng):
    def groups(joint):
        return rng.choice(joint).join(rng.sample(["g", "h", "firm", "b", "`a b`"], rng.choice([1, 1, 1, 2])))

    def terms():
        return rng.choice(["x", "z", "1", "0 + x", "x + z", "x:g", ".", expression(rng, 1)])

    parts = [
        f" + ({terms()} {rng.choice(['|', '|', '||'])} {groups(':/+')})",
        f" + bend({rng.choice(['x', terms()])})",
        f" | {groups('^+:')}",
        f" | {terms()} ~ {rng.choice(['w', 'w + t', terms()])}",
    ]
    chosen = sorted(rng.sample(range(4), rng.choice([1, 1, 1, 2])))
    return f"y ~ {terms()}{''.join(parts[at] for at in chosen)}"


def test_formulas_with_bars():
    def attempt(rng):
        text = mutated(rng, with_bars(rng), PIECES)
        try:
            sides = parse(text)
            assert parse("{} ~ {}".format(*sides)) == sides
            model = lw.fit(text, FRAME, order=True)
            # Every way on is written like this.
            formula = result_of(model).fit.design.formula
            assert result_of(lw.fit(str(formula), FRAME, order=True)).fit.design.formula == formula
            assert str(model) and len(model.predict(FRAME[:3], unseen="null")) == 3
        except lw.LinewiseError:
            raise
        except Exception as error:
            pytest.fail(f"{text!r}: {error!r}")

    assert survives(attempt, 100) > 10


def test_constraints():
    model = lw.fit("y ~ x * g + poly(z, 2)", FRAME)
    names = [*model.coefficients.term, "2", "0.5"]

    def attempt(rng):
        text = "".join(
            rng.choice(names) + rng.choice(["=", "+", " - ", "*", ",", "/"]) for _ in range(rng.randrange(5))
        )
        assert str(model.test(mutated(rng, text + rng.choice(names), PIECES)))

    assert survives(attempt, 1500) > 100


def test_saved_models(tmp_path):
    lw.fit("yes ~ x + g + offset(z)", FRAME, family="binomial", se="hac", where={"b": [True, False]}).save(
        tmp_path / "other.json"
    )
    lw.fit("y ~ scale(x) + b", FRAME, method="huber", weights="w", se="hc3").save(tmp_path / "third.json")
    lw.fit("y ~ x + I(x > median(x)) + bs(z, 4) + cut(z, 3) + I(g == 'a')", FRAME, where="w > 0").save(
        tmp_path / "fourth.json"
    )
    texts = [path.read_text() for path in (DATA / "models" / "version-1.json", *tmp_path.iterdir())]
    new = {"bmi": 25, "bp": 90, "s5": 4, "sex": 1, "x": 1, "g": "a", "z": 1, "b": True}

    def attempt(rng):
        content = json.loads(rng.choice(texts))
        parent, key = content, "model"
        while isinstance(parent[key], dict | list) and parent[key] and rng.random() < 0.9:
            parent = parent[key]
            key = rng.choice(list(parent)) if isinstance(parent, dict) else rng.randrange(len(parent))
        parent[key] = rng.choice(ODD_VALUES)
        if rng.random() < 0.1 and parent is not content:
            del parent[key]
        # With a right checksum, the damage reaches the code behind it.
        content["checksum"] = checksum(content["model"])
        (tmp_path / "damaged.json").write_text(json.dumps(content))
        with warnings.catch_warnings(action="ignore"):
            model = lw.load(tmp_path / "damaged.json")
            assert str(model) and len(model.predict(new)) == 1

    assert survives(attempt, 600) > 10


def test_variances_that_cannot_be_separated_still_give_limits():
    limits = lw.fit("y ~ 1 + (x:g || g)", FRAME).predict(FRAME[:3])
    assert (limits["ci_low"] < limits["ci_high"]).all()


@pytest.mark.parametrize("formula", ["y ~ !(x || b)", "y ~ (x || b) > 1", "y ~ !(x | b)"])
def test_a_bar_inside_a_bare_condition_is_refused(formula):
    with pytest.raises(lw.FormulaError, match='For "or", write the condition inside I'):
        lw.fit(formula, FRAME)


@pytest.mark.filterwarnings("error")
def test_a_profile_that_runs_into_a_variance_of_zero_is_quiet():
    assert "SD of z effects" in str(lw.fit("y ~ 0 + x + (z | h)", FRAME, order=True))
