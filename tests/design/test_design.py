import numpy as np
import pandas as pd
import pytest
from support import close, mixed, patients, r_answers, said, small

import linewise as lw


@pytest.mark.parametrize("formula", [case for case in r_answers() if "~" in case])
def test_columns_and_learnt_constants_match_r(formula):
    frame, expected = patients(), r_answers()[formula]
    model = lw.fit(formula, frame, chunk_rows=150)
    for key in ("estimate", "std_error"):
        close(model.coefficients[key], expected[key], 1e-8)
    close(model.anova(1).sum_sq.dropna(), expected["sum_sq"], 1e-8)
    predicted = model.predict(frame.iloc[[2, 49, 6]].assign(bmi=[10, 26, 55]))
    close([predicted.fit, predicted.se_fit], [expected["fit"], expected["se_fit"]], 1e-8)


def terms(formula, frame):
    return lw.fit(formula, frame).coefficients.term.tolist()[1:]


def test_level_order_and_names():
    frame = small().assign(k=[10, 2, 10, 2, 0.5, 0.5, 2, 10], s=["b", "B", "é", "b", "B", "é", "b", "B"])
    assert terms("y ~ factor(k)", frame) == ["factor(k)[2]", "factor(k)[10]"]
    assert terms("y ~ C(k, ref=2)", frame) == ["C(k)[0.5]", "C(k)[10]"]
    assert terms("y ~ s", frame) == ["s[b]", "s[é]"]
    assert terms("y ~ x * g", frame.assign(g=pd.Categorical(frame.g, ["b", "a"]))) == ["x", "g[a]", "x:g[a]"]
    assert "baseline g = b" in str(lw.fit("y ~ factor(g, ref='b')", frame))


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ log(x - 3)", {}, "row 1, where x is 1"),
        ("y ~ I(1/(x - 4))", {}, "row 4"),
        ("y ~ ns(log(x - 1), 2)", {}, "row 1"),
        ("y ~ log(g)", {}, "g holds text"),
        ("y ~ poly(w, 4)", {}, "too few distinct"),
        ("y ~ factor(g, ref='c')", {}, "Choose a or b"),
        ("y ~ g", {"where": {"g": "a"}}, "nothing to compare"),
        ("y ~ x", {"where": {"g": "A"}}, "No row has g = A"),
        ("y ~ x", {"exclude": [9]}, "from 1 to 8"),
        ("y ~ x", {"exclude": [0]}, "at least 1"),
        ("y ~ x", {"weights": "g"}, "must be numbers"),
        ("y ~ x", {"level": 95}, "0.95"),
        ("y ~ x", {"se": "robust"}, "hc3"),
        ("y ~ x", {"wieghts": "w"}, "weights"),
        ("y ~ x", {"order": "g"}, "g holds text"),
        ("y ~ factor(x)", {}, "identifies the rows"),
    ],
)
def test_bad_input_names_its_cause(formula, options, words):
    with pytest.raises(lw.LinewiseError, match=words):
        lw.fit(formula, small(), **options)


def test_an_identifier_is_refused_as_a_factor():
    n = 20_000
    data = {"y": np.arange(n) % 7, "id": [f"p{k}" for k in range(n)], "a": np.arange(n) % 100, "b": np.arange(n) // 200}
    with pytest.raises(lw.LinewiseError, match="id has more than 5,000"):
        lw.fit("y ~ id", data)
    with pytest.raises(lw.LinewiseError, match="limit of 5,000"):
        lw.fit("y ~ factor(a) * factor(b)", data)


def test_rows_left_out_are_as_if_never_there_and_are_counted():
    frame = mixed()
    frame.loc[[3, 40], "x"] = np.nan
    frame.loc[[40, 41], "h"] = None
    frame.loc[50, "w"] = 0
    frame["keep"] = frame.index != 7
    formula = "y ~ poly(x, 2) + center(z) + h"
    model = lw.fit(
        formula, frame, weights="w", exclude=[1, 2], where={"keep": True, "g": ["a", "b", "c"]}, chunk_rows=37
    )
    close(
        model.coefficients.estimate,
        lw.fit(formula, frame.drop([0, 1, 3, 7, 40, 41, 50]), weights="w").coefficients.estimate,
    )
    assert (model.stats.n, model.stats.n_dropped) == (293, 3)
    for words in ("299 of 300", "Rows 1 and 2 were excluded", "h (2) and x (2)", "weight of zero in w"):
        assert words in said(model)


def test_where_takes_periods_many_values_and_gaps():
    frame = mixed().assign(
        day=lambda d: pd.Timestamp("2026-01-01") + pd.to_timedelta(6 * d.index, "h"), g=lambda d: d.g.mask(d.t < 9)
    )
    for where, count in (
        ({"day": "2026-01"}, 124),
        ({"day": "2026-02-03"}, 4),
        ({"t": range(0, 300, 2)}, 150),
        ({"g": None}, 9),
    ):
        assert lw.fit("y ~ x", frame, where=where, chunk_rows=70).stats.n == count


def test_rounding_to_large_steps_gives_whole_numbers():
    frame = small().assign(k=[95_000, 149_000, 151_000, 250_000, 260_000, 340_000, 100_001, 199_999])
    assert terms("y ~ factor(round(k, -5))", frame) == [f"factor(round(k, -5))[{k}00000]" for k in (2, 3)]
    assert lw.fit("y ~ k", frame, where="round(k, -5) == 200000").stats.n == 3


@pytest.mark.parametrize("place", [-1, 0, 1.5])
def test_a_baseline_has_a_whole_place_from_one(place):
    with pytest.raises(lw.LinewiseError, match="ref must be a whole number from 1"):
        lw.fit(f"y ~ relevel(g, {place})", mixed())


def test_inverse_weights_say_which_x_they_mean(rng):
    frame = pd.DataFrame({"dose": rng.uniform(1, 9, 30), "x": rng.uniform(1, 9, 30), "y": rng.normal(size=30)})
    by_dose = lw.fit("y ~ dose", frame, weights="1/x^2")
    close(by_dose.coefficients.estimate, np.polyfit(frame.dose, frame.y, 1, w=1 / frame.dose)[::-1])
    (way,) = next(notice.ways for notice in by_dose.notices if "not the column x" in notice.text)
    close(by_dose.refit(**way.options).coefficients.estimate, np.polyfit(frame.dose, frame.y, 1, w=1 / frame.x)[::-1])
    assert not any("column x" in notice.text for notice in lw.fit("y ~ x", frame, weights="1/x").notices)
