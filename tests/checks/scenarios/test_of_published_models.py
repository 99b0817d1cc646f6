"""What a statistician would say of some published models. The tables are other people's, and stay outside."""

import json

import pytest
from built import ways

import linewise as lw


@pytest.fixture(scope="module")
def checked(reference):
    models = json.loads((reference / "textbook" / "models.json").read_text())["models"]

    def checked(data, start=""):
        """The checks of a table's first model whose formula, options and kind, written out, start so."""
        own = [model for model in models if model["data"] == data]
        written = {" ".join([m["formula"], *map(str, m["options"].values()), m["kind"]]): m for m in own}
        model = next(model for text, model in written.items() if text.startswith(start))
        path = reference / "textbook" / "data" / f"{data.replace('/', '-')}.csv.gz"
        return lw.fit(model["formula"], path, **model["options"]).check()

    return checked


@pytest.mark.parametrize(
    ("data", "start", "name", "verdict"),
    [
        # Prices and incomes that all rise with time cannot be told apart.
        ("AER/USGasG", "log(gas/population) ~ log(price) + log(income) + l", "collinearity", "problem"),
        # Eight cells for five coefficients.
        ("MASS/eagles", "", "overdispersion", "unknown"),
        ("MASS/eagles", "", "outliers", "unknown"),
        # Weight and speed all but separate the two kinds of gearbox.
        ("datasets/mtcars", "am ~ wt + qsec binomial firth", "linearity", "unknown"),
        ("HistData/Mayer", "Y ~ X3", "linearity", "ok"),
        # Most people saw no doctor, and a few saw one often. That is a tail, and no curve.
        ("AER/DoctorVisits", "visits ~ . + I(age^2) linear", "outliers", "unknown"),
        ("AER/DoctorVisits", "visits ~ . + I(age^2) linear", "linearity", "minor"),
        ("COUNT/rwm1984", "docvis ~ outwork + female + age + factor(edlevel) poisson", "outliers", "minor"),
        ("COUNT/rwm1984", "docvis ~ outwork + female + age + factor(edlevel) negative", "independence", "minor"),
        ("vcdExtra/Cormorants", "count ~ week + station", "outliers", "ok"),
        ("agridat/battese.survey", "cornhect ~ cornpix + soypix + (1 | county)", "group_effects", "ok"),
        # The model's own groups are not offered again.
        ("lme4/cake", "angle ~ recipe + temp + (1 | recipe:replicate)", "independence", "ok"),
        ("agridat/lehner.soybeanmold", "yield ~ mold + (1 + mold | study)", "independence", "ok"),
        ("quantreg/engel", "foodexp ~ income quantile 0.9", "independence", "ok"),
    ],
)
def test_a_verdict(checked, data, start, name, verdict):
    assert checked(data, start)[name].verdict == verdict


@pytest.mark.parametrize(
    ("data", "start", "name", "expected"),
    [
        ("AER/Grunfeld", "invest ~ value + capital | firm", "independence", [{"cluster": "firm"}]),
        ("COUNT/azprocedure", "los ~ procedure + sex + admit poisson", "overdispersion", [{"family": "quasipoisson"}]),
        ("COUNT/loomis", "anvisits ~ gender + factor(income) + factor(travel) n", "overdispersion", [{"se": "hc3"}]),
    ],
)
def test_the_ways_on(checked, data, start, name, expected):
    assert ways(checked(data, start)[name]) == expected
