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
        # Litter size and body weight overlap, yet each is clear at 5%.
        ("DAAG/litters", "brainwt ~ bodywt + lsize", "collinearity", "minor"),
        # The cable systems were matched within strata, though another label has a few more values.
        ("pscl/RockTheVote", "cbind(r, n - r) ~ treated", "independence", "problem"),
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
        # Its terms in days are numbers, which make no cells with the animals.
        ("agridat/kenward.cattle", "weight ~ trt + poly(day, 4) + (1 | animal)", "independence", "unknown"),
        # Grunfeld's largest firms have large Cook's distances, and leave the slopes where they are.
        ("AER/Grunfeld", "invest ~ value + capital linear", "outliers", "minor"),
        # Test scores and incomes are measurements, however many people share one.
        ("openintro/satgpa", "fy_gpa ~ sat_m linear", "independence", "ok"),
        # Airlines drift, but each on its own, so a curve could show.
        ("AER/USAirlines", "log(cost) ~ log(output) + I(log(output)^2) + log(price) + load + firm", "linearity", "ok"),
        ("agridat/mead.cauliflower", "leaves ~ degdays + year poisson", "linearity", "ok"),
        ("MASS/bacteria", "y ~ trt + week binomial", "independence", "problem"),
        ("MASS/bacteria", "y ~ trt + I(week > 2) binomial", "independence", "problem"),
        ("vcdExtra/Accident", "Freq ~ age * mode * gender + result", "linearity", "problem"),
        ("COUNT/ships", "accident ~ op + co.70.74 + co.75.79 + offset(log(service)) negative", "outliers", "ok"),
        (
            "agridat/wheatley.carrot",
            "cbind(damaged, total - damaged) ~ rep + treatment + t",
            "overdispersion",
            "problem",
        ),
        ("AER/DoctorVisits", "visits ~ . + I(age^2) poisson", "outliers", "minor"),
        # Two textbook cases of unequal spread, with 27 and 50 rows.
        ("AER/SIC33", "output ~ labor + capital linear", "equal_variance", "problem"),
        ("robustbase/education", "Y ~ Region + X1 + X2 + X3", "equal_variance", "problem"),
        # Michelson's first experiment scatters most.
        ("datasets/morley", "Speed ~ Run + Expt", "equal_variance", "minor"),
        ("AER/TechChange", "I(output/technology) ~ log(clr)", "outliers", "unknown"),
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


@pytest.mark.parametrize(
    ("data", "start", "name", "told", "untold"),
    [
        # A quality of 0 means that none was given, so its values are codes.
        ("AER/RecreationDemand", "trips ~ . poisson", "linearity", "factor(quality)", ">="),
        # A translog keeps its terms as they were written.
        ("AER/SIC33", "output ~ labor + capital + I(0.5", "outliers", "log(output)", "log(labor)"),
        ("agridat/henderson.milkfat", "log(yield) ~ 1 + log(week) + week", "linearity", "I(week^2)", "bend("),
        ("agridat/eden.potato", "yield ~ trt + block linear", "outliers", "huber", "Check again"),
        ("agridat/eden.potato", "yield ~ trt + block + ptype + ptype:p", "independence", '"col"', "col:block"),
        # Without row 231 the coefficients move by a Cook's distance of only 0.03.
        ("agridat/lehner.soybeanmold", "yield ~ mold + (1 + mold | study)", "outliers", "Row 107", "Rows 231"),
        ("agridat/giles.wheat", "straw ~ gen", "linearity", "No remedy", "log("),
        ("AER/HousePrices", "price ~ . linear", "outliers", "long tail", "log(price)"),
        ("AER/TechChange", "I(output/technology) ~ log(clr)", "linearity", "ns(log(clr), 3)", "ns(log(clr), 5)"),
        ("DAAG/anesthetic", "nomove ~ conc binomial", "independence", "No pattern", "column move"),
        ("DAAG/leafshape", "arch ~ logwid + loglen binomial", "linearity", "+ location", ":location"),
        ("pscl/prussian", "y ~ corp poisson", "outliers", "table of counts", "exclude"),
        # Six years that rise and fall are categories.
        ("HistData/EdgeworthDeaths", "Freq ~ County + year linear", "linearity", "factor(year)", "ns("),
        ("vcdExtra/DaytonSurvey", "Freq ~ . + sex * race", "overdispersion", "sex:race", 'race + sex:race"'),
        ("agridat/kenward.cattle", "weight ~ poly(day, 4) + (1 |", "equal_variance", "with day", "fitted value"),
        # A slope varies before its interaction does.
        ("mlmRev/Exam", "normexam ~ standLRT * sex + schgend + (1 |", "random_slopes", "(1 + standLRT |", "sex |"),
        # The patients explain the extra scatter, so no other family is needed.
        ("MASS/epil", "y ~ lbase * trt + lage + V4 poisson", "overdispersion", '"subject"', "negative_binomial"),
    ],
)
def test_what_is_told(checked, data, start, name, told, untold):
    said = str(checked(data, start)[name])
    assert told in said and untold not in said


def test_the_weight_that_defines_a_low_weight_is_no_omitted_column(checked):
    assert "omitted_column" not in checked("MASS/birthwt", "low ~ age + lwt + factor(ptl) + ht binomial firth")


def test_limits_that_only_groups_spoil_are_not_put_down_to_the_spread(reference):
    model = lw.fit("angle ~ recipe + temp", reference / "textbook" / "data" / "lme4-cake.csv.gz")
    assert model.check()["equal_variance"].verdict == "ok"


def test_a_spline_that_one_state_strains_is_offered_no_square(reference):
    model = lw.fit("Expenditure ~ ns(Income, 3)", reference / "textbook" / "data" / "sandwich-PublicSchools.csv.gz")
    assert ways(model.check()["outliers"]) == [{"exclude": [2]}]


def test_the_giant_stars_make_no_curve(reference):
    stars = reference / "textbook" / "data" / "robustbase-starsCYG.csv.gz"
    checks = lw.fit("log.light ~ log.Te", stars).check()
    assert checks["linearity"].verdict == "ok" and {11, 20, 30, 34} <= set(checks["outliers"].rows)
