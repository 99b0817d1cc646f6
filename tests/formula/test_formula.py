import pytest
from support import said, small

import linewise as lw
from linewise.core.errors import FormulaError
from linewise.formula.parser import parse, parse_variable
from linewise.formula.terms import expand


def expanded(text):
    return str(expand(text, *parse(text), ["p", "q"])[0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y~a*b*c", "a + b + c + a:b + a:c + b:c + a:b:c"),
        ("y~b:a+a", "a + b:a"),
        ("y~(a+b)/c", "a + b + a:b:c"),
        ("y~a%in%(b+c)", "a:b:c"),
        ("y~a/(b+c)", "a + a:b + a:c"),
        ("y~(a+b):(c+d)", "a:c + a:d + b:c + b:d"),
        ("y~(a+b+c)**2-b:a", "a + b + c + a:c + b:c"),
        ("y~.^2", "p + q + p:q"),
        ("y~.-q", "p"),
        ("y~-1+a", "0 + a"),
        ("y~a+0+1", "a"),
        ("y~a+-1", "0 + a"),
        ("y~1", "1"),
        ("y~(x|g)+a", "a + (1 + x | g)"),
        ("y~0+a+(x-1||'g h':k)", "0 + a + (0 + x || `g h`:k)"),
        ("y~(1|a/b/factor(c))", "(1 | a) + (1 | a:b) + (1 | a:b:c)"),
        ("y~a+I(b||c)|firm+r^t+t^r", "a + I(b | c) | firm + t^r"),
        ("y~1|firm", "1 | firm"),
        ("y~x|d+d:x~z*x", "x | d + x:d ~ z + x:z"),
        ("y~x|0|d~z", "x | d ~ z"),
        ("y~x|firm|d~z", "x | firm | d ~ z"),
        ("y~a+offset(log(t))", "a + offset(log(t))"),
        ("y~'a b'+\"c\"+`d``e`", "`a b` + c + `d``e`"),
        ("y~वज़न+体重+a.b", "वज़न + 体重 + a.b"),
        ("y~I(-a^2/ b)+poly(a,degree=2,raw=T)+C(g,ref='x')", 'I(-a^2/b) + poly(a, 2, raw=TRUE) + C(g, ref="x")'),
    ],
)
def test_terms_follow_r(text, expected):
    assert expanded(text) == f"y ~ {expected}"
    assert "|" not in expected or expanded(f"y ~ {expected}") == expanded(text)
    for variable in expand(text, *parse(text), ["p", "q"])[0].variables:
        assert parse_variable(str(variable), in_term=True) == variable


@pytest.mark.parametrize(
    ("text", "position", "words"),
    [
        ("y = x", 2, "then ~"),
        ("y ~ x +", 7, "missing at the end"),
        ("y ~ (x", 6, "never closed"),
        ("y ~ x z", 6, "missing before z"),
        ("y ~ x^2", 5, "I(x^2)"),
        ("y ~ x*x", 4, "I(x^2)"),
        ("y ~ 2*x", 4, "inside I()"),
        ("y ~ np.log(x)", 4, "Write log()"),
        ("y ~ x + (a > 0 | b > 0)", 17, "inside I()"),
        ("y ~ x + (a or b)", 11, "inside I()"),
        ("y ~ x:(1 | g)", 9, "only be added"),
        ("y ~ x - (1 | g)", 11, "only be added"),
        ("y ~ (1 | a + b)", 9, "a bracket for each"),
        ("y ~ (0 | g)", 7, "intercept or a slope"),
        ("y ~ (1 | y)", 9, "is the outcome"),
        ("y ~ (1 | g) | firm", 7, "cannot be joined"),
        ("y ~ x || g", 6, "in brackets"),
        ("y ~ x | a | b", 6, "one bar"),
        ("y ~ x | log(firm)", 8, "not a column of groups"),
        ("y ~ x ~ z", 6, "follow a bar"),
        ("y ~ x + d | d ~ z", 12, "only before the second"),
        ("y ~ x | d ~ x", 12, "not among the predictors"),
        ("y ~ `x", 4, "never closed"),
        ("y ~ poly(x)", 4, "needs its degree"),
        ("y ~ ns(x, 2.5)", 10, "whole number"),
        ("y ~ log(factor(x))", 8, "stand alone"),
        ("y ~ a + x > 0", 4, "inside I()"),
        ("y ~ x + y", 8, "is the outcome"),
        ("y ~ x:offset(z)", 6, "only be added"),
    ],
)
def test_an_error_marks_its_place(text, position, words):
    with pytest.raises(FormulaError) as caught:
        expanded(text)
    assert caught.value.position == position
    assert words in str(caught.value)
    assert str(caught.value).endswith("\n  " + " " * position + "^")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("y ~ (" + "+".join("abcdefghijklmnopqrstuvwxz") + ")^26", "5,000 terms"),
        ("y ~ " + "*".join(f"v{k}" for k in range(40)), "5,000 terms"),
        ("y ~ " + "(" * 500 + "x" + ")" * 500, "30 deep"),
        ("y ~ I(" + "-" * 500 + "x)", "30 deep"),
        ("y ~ " + "x+" * 60_000 + "x", "100,000"),
    ],
    ids=range(5),
)
def test_limits(text, words):
    with pytest.raises(FormulaError, match=words):
        expanded(text)


def test_a_long_sum_does_not_nest():
    assert len(parse_variable("I(" + "+".join(["x"] * 5000) + ")").inner.operands) == 5000


def test_names_are_found_in_any_case_unless_ambiguous():
    assert lw.fit("Y ~ X", small(), weights="W").coefficients.term.tolist() == ["(Intercept)", "x"]
    with pytest.raises(lw.LinewiseError, match="could mean the column Ab or aB"):
        lw.fit("y ~ ab", small().rename(columns={"x": "Ab", "z": "aB"}))


@pytest.mark.parametrize("header", ["Body weight", "Weight (kg)", "fat-%", "2nd", "net-weight"])
def test_a_bare_header_is_offered_in_quotes(header):
    frame = small().rename(columns={"y": header})
    with pytest.raises(lw.LinewiseError) as caught:
        lw.fit(f"{header} ~ x", frame)
    assert caught.value.ways[0].options == {"formula": f"`{header}` ~ x"}


def test_what_may_not_be_meant_is_noticed():
    assert "I(x/z)" in said(lw.fit("y ~ x/z", small()))
    assert "does nothing" in said(lw.fit("y ~ x - z", small()))
    assert "stands for x, z and g" in said(lw.fit("y ~ .", small(), weights="w"))
