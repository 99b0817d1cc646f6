"""Each fault is planted, so the right finding, rows and remedy are known."""

import re

import numpy as np
import pytest
import statsmodels.api as sm

import linewise as lw

N = 200
ROWS = np.arange(N)
X, Z, E = np.random.default_rng(5).normal(size=(3, N))
T = np.sort(np.random.default_rng(6).uniform(0.1, 10, N))
LEVELS = np.array(list("abcd"))[np.random.default_rng(7).integers(0, 4, N)]
SUBJECTS = ROWS // 10
YES = (np.random.default_rng(8).random(N) < 1 / (1 + np.exp(-2 * X))).astype(int)
COUNTS = np.random.default_rng(9).poisson(np.exp(1.5 + 0.3 * X))


def serial(values, correlation=0.7):
    return np.array([values[: at + 1][::-1] @ correlation ** ROWS[: at + 1] for at in ROWS])


def with_values(values, rows, new):
    values = values.copy()
    values[rows] = new
    return values


def problems(model):
    return [finding.name for finding in model.check().problems]


def taken(data, order):
    return {name: values[order] for name, values in data.items()}


CLUSTER = slice(190, 200)
FAULTS = {
    "square, sorted": ("linearity", "y ~ t", {"t": T, "y": 0.3 * T**2 + E}, {}, 'formula="y ~ t + I(t^2)"'),
    "logarithm": ("linearity", "y ~ t", {"t": T, "y": 3 * np.log(T) + E / 2}, {}, 'formula="y ~ log(t)"'),
    "waves, sorted": ("linearity", "y ~ t", {"t": T, "y": 3 * np.sin(1.5 * T) + E}, {}, 'formula="y ~ ns(t, 8)"'),
    "growth": ("linearity", "y ~ t", {"t": T, "y": np.exp(T / 3 + 0.4 * E)}, {}, 'formula="log(y) ~ t"'),
    "no noise": ("linearity", "y ~ t", {"t": T, "y": np.exp(T / 3)}, {}, 'formula="log(y) ~ t"'),
    "no intercept": ("linearity", "y ~ 0 + x", {"x": X + 3, "y": X + E - 5}, {}, 'formula="y ~ x"'),
    "interaction": (
        "linearity",
        "y ~ x + g",
        {"x": X, "g": LEVELS, "y": 2 * X * (LEVELS == "b") + E},
        {},
        'formula="y ~ x + g + x:g"',
    ),
    "funnel": ("equal_variance", "y ~ x", {"x": X, "y": X + E * (0.2 + abs(X))}, {}, 'se="hc3"'),
    "noisy group": (
        "equal_variance",
        "y ~ h",
        {"h": ROWS % 8 == 0, "y": E * (1 + 4 * (ROWS % 8 == 0))},
        {},
        'se="hc3"',
    ),
    "series": ("independence", "y ~ x", {"x": serial(X), "y": serial(X) + serial(E)}, {"order": True}, 'se="hac"'),
    "shuffled series": (
        "independence",
        "y ~ x",
        taken({"x": serial(X), "y": serial(E), "day": ROWS}, np.argsort(Z)),
        {"order": "day"},
        'se="hac"',
    ),
    "walks": ("independence", "y ~ x", {"x": X.cumsum(), "y": E.cumsum()}, {"se": "hac"}, "difference=True"),
    "rising series": (
        "independence",
        "y ~ x",
        {"x": abs(X).cumsum(), "y": abs(E).cumsum()},
        {"order": True},
        "difference=True",
    ),
    "shared trend": ("independence", "y ~ x", {"x": T + 0.7 * X, "y": T + 0.7 * E}, {"order": True}, "difference=True"),
    "subjects": (
        "independence",
        "y ~ x",
        taken({"x": X[SUBJECTS], "y": E[SUBJECTS] + Z, "person": SUBJECTS}, np.argsort(X)),
        {"se": "hc1"},
        'cluster="person"',
    ),
    "masked rows": (
        "outliers",
        "y ~ x + z",
        {"x": with_values(X, CLUSTER, 7 + Z[:10] / 5), "z": Z, "y": X + E},
        {},
        f"exclude={list(range(191, 201))}",
    ),
    "typing error": (
        "outliers",
        "y ~ x",
        {"x": X, "y": with_values(X + E, 5, 1e12)},
        {"exclude": [2]},
        "exclude=[2, 6]",
    ),
    "wild predictor": ("outliers", "y ~ x", {"x": with_values(X, 5, 1e9), "y": X + E}, {}, "exclude=[6]"),
    "exact but for one": ("outliers", "y ~ x", {"x": X, "y": with_values(2 * X + 1, 3, 9)}, {}, "exclude=[4]"),
    "bent odds": (
        "linearity",
        "y ~ x",
        {"x": X, "y": (E > 1.2 * (X**2 - 1)).astype(int)},
        {"family": "binomial"},
        'formula="y ~ x + I(x^2)"',
    ),
    "remote no": (
        "outliers",
        "y ~ x",
        {"x": with_values(X, YES.argmin(), 60), "y": YES},
        {"family": "binomial"},
        f"exclude=[{YES.argmin() + 1}]",
    ),
    "wild count": (
        "outliers",
        "y ~ x",
        {"x": X, "y": with_values(COUNTS, 4, 400)},
        {"family": "poisson"},
        "exclude=[5]",
    ),
    "noisy counts": (
        "overdispersion",
        "y ~ x",
        {"x": X, "y": np.random.default_rng(1).poisson(np.exp(1.5 + 0.3 * X + 0.7 * E))},
        {"family": "poisson"},
        'family="negative_binomial"',
    ),
    "noisy shares": (
        "overdispersion",
        "y ~ x",
        {"x": X, "n": np.full(N, 30), "y": np.random.default_rng(1).binomial(30, 1 / (1 + np.exp(-X - E))) / 30},
        {"family": "binomial", "weights": "n"},
        'family="quasibinomial"',
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_the_cause_alone_is_named_and_its_pasted_remedy_clears_it(fault):
    name, formula, data, options, remedy = FAULTS[fault]
    model = lw.fit(formula, data, **options)
    assert problems(model) == [name]
    pasted = str(model.check()[name].remedy)
    assert pasted.startswith(remedy)
    assert name not in problems(lw.fit(data=data, **{"formula": formula, **options, **eval(f"dict({pasted})")}))


SOUND = {
    "plain": ("y ~ x + z", {"x": X, "z": Z, "y": X + E}, {}),
    "own powers": ("y ~ x * z + I(x^2)", {"x": X + 50, "z": Z + 30, "y": X + E}, {}),
    "cell means": ("y ~ 0 + g + x", {"x": X + 100, "g": LEVELS, "y": X + E}, {}),
    "spline": ("y ~ ns(t, 4)", {"t": T, "y": np.sin(T / 2) + 0.3 * E}, {}),
    "weights": ("y ~ x", {"x": X, "w": T, "y": X + E / T**0.5}, {"weights": "w"}),
    "mean": ("y ~ 1", {"y": E}, {}),
    "ages and bands": ("y ~ x", {"x": X, "y": X + E, "age": np.rint(45 + 8 * E + 5 * Z), "band": np.floor(X + E)}, {}),
    "unreadable columns": ("y ~ x", {"x": X, "y": X + E, "a": ["1", "a", None, "2"] * 50, "b": [[1]] * N}, {}),
    "infinite values": ("y ~ x", {"x": X, "y": X + E, "a": np.where(ROWS == 1, np.inf, ROWS % 4)}, {}),
    "yes or no": ("y ~ x", {"x": X, "y": YES}, {"family": "binomial"}),
    "counts": ("y ~ x", {"x": X, "y": COUNTS}, {"family": "poisson"}),
}


@pytest.mark.parametrize("case", SOUND)
def test_sound_models_have_no_finding(case):
    formula, data, options = SOUND[case]
    assert {(finding.verdict, finding.remedy) for finding in lw.fit(formula, data, **options).check()} == {("ok", None)}


def stated(pattern, message):
    return [float(text) for text in re.search(pattern, message).groups()]


def test_sizes_are_those_of_an_independent_refit():
    y, columns = X + E * (0.2 + abs(X)), sm.add_constant(X)
    message = lw.fit("y ~ x", {"x": X, "y": y}).check()["equal_variance"].message
    peer = sm.OLS(y, columns).fit()
    assert stated(r"([\d.]+) times too narrow", message) == [round(peer.HC3_se[1] / peer.bse[1], 1)]
    y = with_values(X + E, X.argmax(), -40)
    fits = [sm.OLS(y[rows], columns[rows]).fit() for rows in (ROWS, X.argmax() != ROWS)]
    message = lw.fit("y ~ x", {"x": X, "y": y}).check()["outliers"].message
    assert stated(r"from (\d\.\d+) to (\d\.\d+)", message) == pytest.approx([fit.params[1] for fit in fits], abs=6e-4)


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + g"])
@pytest.mark.parametrize("within", [False, True])
def test_a_file_sorted_by_the_outcome_cannot_show_independence(formula, within):
    data = taken({"x": X, "g": LEVELS, "y": X + E}, np.lexsort([X + E, LEVELS][: 1 + within]))
    model = lw.fit(formula, data)
    assert (model.check()["independence"].verdict, problems(model)) == ("unknown", [])


def test_an_omitted_factor_is_named_with_the_slope_that_it_gives():
    x, y = X + 2 * (LEVELS == "b"), X + E + 6 * (LEVELS == "b")
    finding = lw.fit("y ~ x", taken({"x": x, "g": LEVELS, "y": y}, np.argsort(LEVELS))).check()["omitted_column"]
    adjusted = sm.OLS(y, np.c_[x, LEVELS[:, None] == np.unique(LEVELS)]).fit().params[0]
    assert (finding.verdict, finding.columns) == ("problem", ("g",))
    assert stated(r"to (\d\.\d+)", finding.message)[0] == pytest.approx(adjusted, abs=0.006)


def test_one_row_is_a_problem_under_a_slope_and_minor_under_a_level():
    slope = lw.fit("y ~ x", {"x": with_values(np.full(N, 8), 7, 19), "y": E}).check()["outliers"]
    assert (slope.verdict, slope.rows, slope.remedy) == ("problem", (8,), None)
    assert "No remedy was found" in slope.message
    for lone in (with_values(LEVELS, 7, "z"), (ROWS == 7).astype(int)):
        level = lw.fit("y ~ x + g", {"x": X, "g": lone, "y": X + E}).check()["outliers"]
        assert (level.verdict, level.rows) == ("minor", (8,))


def test_collinearity_is_a_problem_only_where_it_hides_an_effect():
    def finding(y):
        return lw.fit("y ~ x + copy + t", {"x": X, "copy": X + Z / 20, "t": T, "y": y}).check()["collinearity"]

    hidden = finding(X + T + E)
    assert (hidden.verdict, hidden.columns, hidden.remedy) == ("problem", ("x", "copy"), None)
    assert stated(r"inflation (\d+)", hidden.message)[0] == pytest.approx(
        1 / (1 - np.corrcoef(X, X + Z / 20)[0, 1] ** 2), 0.02
    )
    assert finding(T + E).verdict == finding(100 * X + E).verdict == "minor"


def test_skewed_errors_are_minor():
    checks = lw.fit("y ~ x", {"x": X, "y": X + np.exp(E / 2)}).check()
    assert (checks["normality"].verdict, checks.problems) == ("minor", ())
    assert "skewed to the right" in checks["normality"].message


def test_few_events_are_a_problem():
    finding = lw.fit("y ~ x + z", {"x": X, "z": Z, "y": (ROWS >= 6).astype(int)}, family="binomial").check()["events"]
    assert finding.verdict == "problem"
    assert "6 non-events for 2 coefficients" in finding.message


@pytest.mark.parametrize(("x", "y"), [(X, 1.8 * X + 32), (X[:3], E[:3]), (X[:5], E[:5])])
def test_without_scatter_or_rows_the_errors_cannot_be_judged(x, y):
    checks = lw.fit("y ~ x", {"x": x, "y": y}).check()
    assert {checks[name].verdict for name in ("independence", "normality", "equal_variance", "outliers")} == {"unknown"}


@pytest.mark.parametrize("fault", ["square, sorted", "funnel", "masked rows", "subjects"])
def test_verdicts_ignore_units_and_offsets(fault):
    name, formula, data, options, _ = FAULTS[fault]
    moved = {key: values * 1e-4 + 1e3 if key in "txz" else values for key, values in data.items()}
    assert problems(lw.fit(formula, moved | {"y": data["y"] * -1e60}, **options)) == [name]


@pytest.mark.parametrize(
    ("file", "formula", "expected"),
    [
        ("anscombe", "y1 ~ x1", []),
        ("anscombe", "y2 ~ x2", ["linearity"]),
        ("anscombe", "y3 ~ x3", ["outliers"]),
        ("anscombe", "y4 ~ x4", ["outliers"]),
        ("macrodata", "realinv ~ realdpi", ["independence"]),
        ("grunfeld", "invest ~ value + capital", ["independence", "equal_variance"]),
        ("stackloss", "stack_loss ~ air_flow + water_temp + acid_conc", ["outliers"]),
        ("women", "weight ~ height", ["linearity"]),
        ("trees", "log(volume) ~ log(girth) + log(height)", []),
        ("iris", "sepal_length ~ petal_length * species", []),
    ],
)
def test_textbook_data(reference, file, formula, expected):
    assert problems(lw.fit(formula, reference / "r" / "data" / f"{file}.csv")) == expected
