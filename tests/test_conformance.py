"""Every kind of model through every method of Model, the command, the page, saving and large inputs.

Each gives an answer that is checked, or one clear refusal. The kinds come from the registry, and the methods and
commands are discovered, so a new one fails here until it has its entry.
"""

import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import get_args

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from peers import firth, firth_limit, negative_binomial
from scipy import optimize, special, stats
from starlette.testclient import TestClient
from support import close

import linewise as lw
from linewise.api.keywords import PlotKind
from linewise.cli.app import linewise as commands
from linewise.core.document import Paragraph
from linewise.core.spec import make_spec
from linewise.documents.report import Report
from linewise.documents.writers.text import to_text
from linewise.estimators.registry import ESTIMATORS
from linewise.estimators.selection import estimator_type
from linewise.web.app import make_app

N = 150
# What may be said of least squares alone.
LEAST_SQUARES_WORDS = (
    r"R²|ordinary least squares|\bSS(?:E|R|TO)\b(?! does for a line)|Residual standard error|Analysis of variance"
)
LEAST_SQUARES_STATS = ("r_squared", "adj_r_squared", "ss_model", "ss_residual", "ss_total", "mse", "rmse")
CURVE = ("inverse", "recovery", "lack_of_fit")


def huber(x, y):
    estimates = np.linalg.lstsq(x, y)[0]
    for _ in range(200):
        sizes = np.abs(y - x @ estimates)
        roots = np.sqrt(np.minimum(1, 1.345 * np.median(sizes) / 0.6745 / sizes))
        estimates = np.linalg.lstsq(x * roots[:, None], y * roots)[0]
    return estimates


def upper_quantile(x, y):
    return -optimize.linprog(-y, A_eq=x.T, b_eq=np.zeros(x.shape[1]), bounds=(0.73 - 1, 0.73)).eqlin.marginals


def glm(family):
    return lambda x, y: sm.GLM(y, x, family).fit(tol=1e-13).params


@dataclass(frozen=True)
class Kind:
    """A kind of model as an outsider knows it: how to ask for it and work it out, its words, and what it refuses."""

    options: dict
    outcome: str
    solve: Callable
    title: str
    subject: str
    refuses: tuple
    measure: str = "mae"
    loss: Callable = lambda y, fitted: np.abs(y - fitted)
    mean: Callable = lambda linear: linear
    foreign: str = LEAST_SQUARES_WORDS
    # The working weight at a fitted value, and whether the tests are z and a new row has limits.
    information: Callable = lambda fitted: None
    normal: bool = False
    limits: bool = True


def yes_no(options, title, link="Logit", **own):
    link = getattr(sm.families.links, link)()
    has_odds = "link" not in options
    return Kind(
        {"family": "binomial", **options},
        "yes",
        title=title,
        subject="odds of yes" if has_odds else "probability of yes",
        refuses=("partial_correlations", "quantiles", "recovery", "lack_of_fit", *([] if has_odds else ["ratios"])),
        measure="log_loss",
        loss=lambda y, fitted: -stats.bernoulli.logpmf(y, fitted),
        mean=link.inverse,
        information=lambda fitted: 1 / link.deriv(fitted) ** 2 / (fitted * (1 - fitted)),
        limits=False,
        foreign=LEAST_SQUARES_WORDS + ("" if has_odds else "|[Oo]dds|[Ll]ogistic"),
        **{"solve": glm(sm.families.Binomial(link)), "normal": True, **own},
    )


def counts(family, title, **own):
    usual = {
        "outcome": "count",
        "solve": glm(sm.families.Poisson()),
        "measure": "mean_deviance",
        "loss": lambda y, fitted: 2 * (special.xlogy(y, y / fitted) - y + fitted),
        "information": lambda fitted: fitted,
        "normal": True,
    }
    refuses = ("partial_correlations", "quantiles", *CURVE)
    return Kind({"family": family}, title=title, subject="count", refuses=refuses, mean=np.exp, **usual | own)


KINDS = {
    "LeastSquares": Kind(
        {},
        "y",
        lambda x, y: np.linalg.lstsq(x, y)[0],
        "Linear regression",
        "y is on average",
        ("ratios", "quantiles"),
        foreign="odds ratio|Huber's M|check loss",
    ),
    "Logistic": yes_no({}, "Logistic regression"),
    "Probit": yes_no({"link": "probit"}, "Probit regression", "Probit"),
    "Cloglog": yes_no({"link": "cloglog"}, "Complementary log-log regression", "CLogLog"),
    "QuasiBinomial": yes_no({"family": "quasibinomial"}, "Quasi-binomial logistic regression", normal=False),
    "Firth": yes_no({"method": "firth"}, "Firth", solve=lambda x, y: firth(x, y)[0]),
    "Poisson": counts("poisson", "Poisson regression"),
    "QuasiPoisson": counts("quasipoisson", "Quasi-Poisson regression", normal=False),
    "NegativeBinomial": counts(
        "negative_binomial",
        "Negative binomial regression",
        outcome="counts",
        solve=lambda x, y: negative_binomial(x, y)[0],
        measure="mae",
        loss=Kind.loss,
    ),
    "Huber": Kind(
        {"method": "huber"},
        "y",
        huber,
        "Huber regression",
        "y is typically",
        ("ratios", "partial_correlations", "quantiles"),
        foreign=f"{LEAST_SQUARES_WORDS}|on average",
    ),
    "QuantileRegression": Kind(
        {"method": "quantile", "quantile": 0.73},
        "y",
        upper_quantile,
        "Quantile regression (73rd percentile)",
        "73rd percentile of y",
        ("ratios", "partial_correlations", "influence", *CURVE),
        "check_loss",
        lambda y, fitted: np.maximum(0.73 * (y - fitted), 0.27 * (fitted - y)),
        foreign=f"{LEAST_SQUARES_WORDS}|on average|[Aa]djusted means|prediction limits|Cook|Huber|least squares|RMSE",
        limits=False,
    ),
}


class Case:
    """One kind of model, fitted to a file, beside its independent answer."""

    def __init__(self, kind, folder):
        rng = np.random.default_rng(5)
        x, group = rng.uniform(1, 5, N), np.arange(N) % 3
        linear = 0.6 * x + 0.5 * (group == 1)
        self.frame = pd.DataFrame({"x": x, "g": np.array(list("abc"))[group], "dose": np.ceil(x)}).assign(
            y=10 + 3 * linear + rng.standard_t(8, N),
            yes=rng.binomial(1, special.expit(linear - 2)),
            count=rng.poisson(np.exp(linear / 2)),
            counts=rng.poisson(np.exp(linear) * rng.gamma(2, 1 / 2, N)),
        )
        self.kind, self.folder, self.path = kind, folder, folder / "data.csv"
        self.frame.to_csv(self.path, index=False)
        self.x, self.y = np.column_stack([np.ones(N), x, group == 1, group == 2]), self.frame[kind.outcome].to_numpy()
        self.formula, self.estimates = f"{kind.outcome} ~ x + g", kind.solve(self.x, self.y)
        self.fitted = kind.mean(self.x @ self.estimates)
        self.model = self.fit(self.path)
        self.errors, self.p_values = (self.model.coefficients[name].to_numpy() for name in ("std_error", "p_value"))

    def fit(self, data, formula=None, **options):
        return lw.fit(formula or self.formula, data, **self.kind.options, **options)

    @cached_property
    def curve(self):
        return self.fit(self.path, f"{self.kind.outcome} ~ dose")

    @cached_property
    def line(self):
        return self.kind.solve(sm.add_constant(self.frame.dose.to_numpy()), self.y)

    def says(self, text, *phrases):
        """The text has these phrases, and no word of another kind of model."""
        text = " ".join(str(text).split())
        for phrase in phrases:
            assert phrase.lower() in text.lower()
        assert not re.findall(f"(?:{self.kind.foreign}).{{0,60}}", text)

    def shows_the_slope(self, text):
        shows(text, self.estimates[1], np.exp(self.estimates[1]))

    def shows_the_prediction(self, text):
        """That for x = 2 and g = a."""
        self.says(text)
        shows(text, self.kind.mean(self.estimates[:2] @ [1, 2]))


def shows(text, *values):
    """Some number in the text is one of the values, to the two or more decimals shown."""
    shown = re.findall(r"\d+\.\d{2,}", str(text))
    assert any(f"{value:.{len(number.partition('.')[2])}f}" == number for number in shown for value in values)


@pytest.fixture(scope="module", params=KINDS)
def case(request, tmp_path_factory):
    return Case(KINDS[request.param], tmp_path_factory.mktemp(request.param))


def test_no_kind_or_link_is_forgotten():
    specs = [make_spec("", kind.options) for kind in KINDS.values()]
    assert set(map(estimator_type, specs)) == set(ESTIMATORS)
    assert {spec.link for spec in specs} - {None} == {link for kind in ESTIMATORS for link in kind.links[1:]}


class Methods:
    """A check for each public method of Model, under its name."""

    def formula(c):
        assert c.model.formula == c.formula

    def coefficients(c):
        table = c.model.coefficients
        close(table["estimate"], c.estimates, 1e-7)
        if c.kind is KINDS["Firth"]:
            close(table["ci_high"][1], firth_limit(c.x, c.y, 1, stats.norm.ppf(0.975)), 1e-6)
            close(table["ci_low"][2], firth_limit(c.x, c.y, 2, stats.norm.ppf(0.025)), 1e-6)
            return
        df = np.inf if c.kind.normal else c.model.stats.df_residual
        close(table["ci_high"], c.estimates + stats.t.ppf(0.975, df) * c.errors, 1e-6)
        close(c.p_values, 2 * stats.t.sf(np.abs(c.estimates / c.errors), df), 1e-4)

    def stats(c):
        assert (c.model.stats.n, c.model.stats.df_residual) == (N, N - 4)
        if c.kind.options:
            assert [getattr(c.model.stats, name) for name in LEAST_SQUARES_STATS] == [None] * 7
        else:
            close(c.model.stats.r_squared, 1 - np.var(c.y - c.fitted) / np.var(c.y))

    def notices(c):
        assert c.model.notices == [] or "Huber's fit gave less weight" in str(c.model.notices[0])
        assert "1 row" in str(c.fit(c.frame.assign(x=c.frame.x.where(c.frame.index > 0))).notices[0])

    def document(c):
        c.says(to_text(c.model.document()), c.kind.title)
        c.shows_the_slope(c.model)

    def to_dict(c):
        close([row["estimate"] for row in json.loads(json.dumps(c.model.to_dict()))["coefficients"]], c.estimates, 1e-7)

    def refit(c):
        close(c.model.refit(exclude=[1, 2]).coefficients["estimate"], c.kind.solve(c.x[2:], c.y[2:]), 1e-7)

    def save(c):
        c.model.save(c.folder / "saved.json")
        loaded = lw.load(c.folder / "saved.json")
        assert (str(loaded), loaded.stats) == (str(c.model), c.model.stats)
        assert loaded.predict(c.path).equals(c.model.predict(c.path))
        c.says(loaded.explain(), c.kind.subject)
        with pytest.raises(lw.LinewiseError, match="saved model does not hold"):
            loaded.validate()

    def anova(c):
        table = c.model.anova(3)
        close(table.filter(pl.col("term") == "x")["p_value"], c.p_values[1], 1e-6)
        assert table["sum_sq"].is_null().all() == bool(c.kind.options)

    def test(c):
        test = c.model.test("x = 1")
        close(test.estimate, c.estimates[1], 1e-6)
        if c.kind is KINDS["Firth"]:
            close(firth_limit(c.x, c.y, 1, -test.statistic), 1, 1e-6)
        else:
            close(test.statistic, (c.estimates[1] - 1) / c.errors[1], 1e-6)
        c.says(test)

    def standardized(c):
        spread = 1 if "family" in c.kind.options else c.y.std(ddof=1)
        close(c.model.standardized()["estimate"], c.estimates[1:] * c.x[:, 1:].std(axis=0, ddof=1) / spread, 1e-6)

    def partial_correlations(c):
        inverse = np.linalg.inv(np.cov([c.y, *c.x.T[1:]]))
        close(
            c.model.partial_correlations()["partial"], -inverse[0, 1:] / np.sqrt(inverse[0, 0] * inverse.diagonal()[1:])
        )

    def vif(c):
        weights, theta = c.kind.information(c.fitted), c.model.stats.theta
        covariance = np.cov(c.x.T[1:], aweights=weights / (1 + c.fitted / theta) if theta else weights)
        close(c.model.vif()["gvif"][0], covariance[0, 0] * np.linalg.inv(covariance)[0, 0], 1e-6)

    def ratios(c):
        close(c.model.ratios()["ratio"], np.exp(c.estimates[1:]), 1e-6)

    def means(c):
        rows = np.column_stack([np.ones(3), np.full(3, c.frame.x.mean()), np.eye(3)[:, 1:]])
        close(c.model.means("g")["estimate"], c.kind.mean(rows @ c.estimates), 1e-6)

    def pairwise(c):
        table = c.model.pairwise("g", adjust="none", scale="link")
        close([table["estimate"][:2], table["std_error"][:2]], [c.estimates[2:], c.errors[2:]], 1e-6)

    def slopes(c):
        crossed = np.column_stack([np.eye(3)[np.arange(N) % 3], np.eye(3)[np.arange(N) % 3] * c.x[:, 1:2]])
        slopes = c.fit(c.path, f"{c.kind.outcome} ~ x * g").slopes("x")
        close(slopes["estimate"], c.kind.solve(crossed, c.y)[3:], 1e-6)

    def predict(c):
        table = c.model.predict(c.path)
        close(table["fit"], c.fitted, 1e-7)
        assert ((table["ci_low"] < table["fit"]) & (table["fit"] < table["ci_high"])).all()
        assert table["pi_low"].is_null().all() != c.kind.limits
        if c.kind.limits:
            assert np.mean((table["pi_low"].to_numpy() <= c.y) & (c.y <= table["pi_high"].to_numpy())) > 0.9

    def write_predictions(c):
        assert c.model.write_predictions(c.path, c.folder / "predictions.csv") == N
        close(pd.read_csv(c.folder / "predictions.csv")["fit"], c.fitted, 1e-7)

    def inverse(c):
        close(c.curve.inverse(c.kind.mean(c.line @ [1, 2.5]))["x"], 2.5, 1e-7)

    def recovery(c):
        close(c.curve.recovery()["back_calculated"], (c.y - c.line[0]) / c.line[1], 1e-6)

    def lack_of_fit(c):
        test = c.curve.lack_of_fit()
        if c.kind.options:
            assert test is None
            return
        means = sm.OLS(c.y, pd.get_dummies(c.frame.dose).astype(float)).fit()
        close(test.f, means.compare_f_test(sm.OLS(c.y, sm.add_constant(c.frame.dose)).fit())[0])

    def fitted(c):
        close(c.model.fitted, c.fitted, 1e-7)

    def residuals(c):
        close(c.model.residuals, c.y - c.fitted, 0, 1e-6)

    def influence(c):
        table = c.model.influence()
        close([table["fitted"], table["residual"]], [c.fitted, c.y - c.fitted], 0, 1e-6)
        close(table["leverage"].sum(), 4)
        assert (table["cooks_d"] >= 0).all()

    def bootstrap(c):
        table = c.model.bootstrap(40, seed=1)
        close(table["estimate"], c.estimates, 1e-7)
        close(np.mean(table["std_error"].to_numpy() / c.errors), 1, 0.4)

    def validate(c):
        validation = c.model.validate(test=c.frame[:40])
        close(getattr(validation, c.kind.measure), c.kind.loss(c.y, c.fitted)[:40].mean(), 1e-6)
        folded = c.model.validate(5)
        assert getattr(folded.in_sample, c.kind.measure) < getattr(folded, c.kind.measure)
        assert "Tested on 150 rows" in str(folded)

    def check(c):
        checks, estimator = c.model.check(), estimator_type(make_spec("", c.kind.options))
        assert {"linearity", "independence"} <= {finding.name for finding in checks} <= set(estimator.checks)
        assert not checks.problems
        c.says(checks)

    def explain(c):
        c.says(c.model.explain(teach=True), c.kind.subject)

    def plot(c):
        x, y = next(line for line in c.curve.plot().axes[0].lines if len(line.get_xdata()) == 80).get_data()
        close(y, c.kind.mean(c.line[0] + c.line[1] * x), 1e-6)

    def write_plot(c):
        c.model.write_plot(c.folder / "figure.png", "coefficients", dpi=20)
        assert (c.folder / "figure.png").read_bytes().startswith(b"\x89PNG")

    def table(c):
        table = c.model.table(per={"x": 1})
        c.says(table, c.kind.title)
        c.shows_the_slope(table)

    def write_table(c):
        c.model.write_table(c.folder / "table.md")
        assert (c.folder / "table.md").read_text().strip() == c.model.table("markdown").strip()

    def report(c):
        c.model.report(c.folder / "report.md", teach=True, per={"x": 1})
        text = (c.folder / "report.md").read_text()
        assert "Not computed" not in text
        # Out of sample, R² describes any fit of the centre.
        c.says(text.replace("| R² |", "| |"), c.kind.title, c.kind.subject)
        c.shows_the_slope(text)

    def report_file(c):
        c.says(c.curve.report_file("html").content.decode().replace(">R²<", "><"), c.kind.title)


@pytest.fixture(autouse=True)
def undrawn_reports(monkeypatch):
    """Drawing takes nine tenths of a report's time, and the figures have their own test below."""

    def described(self, name, sheet):
        return Paragraph(" ".join([*(panel.alt for panel in sheet.panels), sheet.caption]))

    monkeypatch.setattr(Report, "_gallery", described)
    monkeypatch.setattr("linewise.inference.diagnostics.sensitivity.REFITTED_RESAMPLES", 10)


def refused(attempt):
    """One error of our own, in sentences: what is lacking, and then what to do."""
    with pytest.raises(lw.LinewiseError) as error:
        attempt()
    assert re.fullmatch(r"[A-Z].+\. [A-Z].+\.", str(error.value))


@pytest.mark.parametrize("name", [name for name in dir(lw.Model) if not name.startswith("_")])
def test_each_method_is_right_or_refuses(case, name):
    check = getattr(Methods, name)
    if name in case.kind.refuses:
        refused(lambda: check(case))
    else:
        check(case)


@pytest.mark.parametrize("kind", get_args(PlotKind))
def test_each_figure_speaks_of_its_own_model(case, kind):
    if kind in case.kind.refuses:
        return refused(lambda: case.model.plot(kind))
    figure = case.model.plot(kind)
    assert all(ax.has_data() for ax in figure.axes)
    return case.says([figure.get_label(), *(ax.get_title(side) for ax in figure.axes for side in ("left", "center"))])


def test_any_form_of_the_data_gives_the_same_model(case):
    forms = [(case.frame, {}), (case.path, {"chunk_rows": 37}), (pl.scan_csv(case.path), {})]
    for data, options in (*forms, (dd.read_csv(case.path).repartition(npartitions=2), {})):
        table = case.fit(data, **options).coefficients
        close([table["estimate"], table["std_error"]], [case.estimates, case.errors], 1e-7)


def test_a_model_per_group_is_each_groups_own(case):
    groups = lw.fit_by(f"{case.kind.outcome} ~ x", case.path, "g", **case.kind.options)
    own = [case.kind.solve(case.x[start::3, :2], case.y[start::3]) for start in range(3)]
    close(groups.coefficients["estimate"], np.ravel(own), 1e-6)
    case.says(groups, case.kind.title)


def test_nested_models_are_tested(case):
    comparison = lw.compare(case.fit(case.path, f"{case.kind.outcome} ~ x"), case.model).stats.row(1, named=True)
    if theta := case.model.stats.theta:
        # Each model has its own θ, while the table of deviance holds that of the larger.
        (*_, small), (*_, large) = (negative_binomial(x, case.y) for x in (case.x[:, :2], case.x))
        close(comparison["lr"], 2 * (large - small), 1e-6)
        family = sm.families.NegativeBinomial(alpha=1 / theta)
        small, large = (sm.GLM(case.y, x, family).fit(tol=1e-13).deviance for x in (case.x[:, :2], case.x))
        return close(case.model.anova(2)["chi_square"][1], small - large, 1e-6)
    return close(comparison["f_p"] or comparison["lr_p"], case.model.anova(2)["p_value"][1], 1e-6)


# For each command: its arguments after the formula, the key of a table in its JSON, and the library's table.
COMMANDS = {
    "fit": ([], "coefficients", lambda model: model.coefficients),
    "anova": ([], "anova", lambda model: model.anova()),
    "test": (["x = 1"], "constraints", lambda model: model.test("x = 1").table),
    "means": (["g"], "means", lambda model: model.means("g")),
    "slopes": (["x", "--by", "g"], "slopes", lambda model: model.slopes("x", "g")),
    "effects": ([], "standardized", lambda model: model.standardized()),
    "bootstrap": (["--resamples", 5, "--seed", 1], "coefficients", lambda model: model.bootstrap(5, 1)),
}
OTHER_COMMANDS = {
    "check",
    "explain",
    "report",
    "table",
    "plot",
    "compare",
    "influence",
    "validate",
    "predict",
    "calibrate",
}
MODELLESS_COMMANDS = {"explore", "glossary", "serve"}


def flags(case):
    return [word for name, value in case.kind.options.items() for word in (f"--{name}", value)]


def test_no_command_is_forgotten():
    assert set(commands.commands) == COMMANDS.keys() | OTHER_COMMANDS | MODELLESS_COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_a_command_prints_the_librarys_table(case, run, name):
    arguments, key, answer = COMMANDS[name]
    words = [name, case.path, case.formula, *arguments, *flags(case)]
    assert json.loads(run(*words, "--json").out)[key] == answer(case.model).to_dicts()
    case.says(run(*words).out)


def test_the_other_commands_print_the_librarys_answers(case, run):
    def command(name, *arguments, formula=case.formula):
        return run(name, case.path, formula, *arguments, *flags(case))

    model, folder = case.model, case.folder
    case.says(command("explain").out, case.kind.subject)
    case.says(command("check").out, *(finding.title for finding in model.check()))
    validated = json.loads(command("validate", "--folds", 2, "--json").out)
    assert validated[case.kind.measure] == getattr(model.validate(2), case.kind.measure)
    assert command("report", "-o", folder / "command.md").code == 0
    case.says((folder / "command.md").read_text().replace("| R² |", "| |"), case.kind.title)
    assert command("plot", "--kind", "coefficients", "-o", folder / "command.svg").code == 0
    assert "<svg" in (folder / "command.svg").read_text()
    case.shows_the_slope(command("compare", f"{case.kind.outcome} ~ x").out)
    case.shows_the_slope(command("table", f"{case.kind.outcome} ~ x").out)
    case.says(command("table", "--style", "apa").out, case.kind.title)
    command("fit", "--no-checks", "--save", folder / "command.json")
    predicted = run("predict", folder / "command.json", "x=2", "g=a").out
    case.shows_the_prediction(predicted)
    for method, done in (
        ("influence", command("influence")),
        ("inverse", command("calibrate", "--y", 0.6, formula=f"{case.kind.outcome} ~ dose")),
    ):
        assert (done.code, bool(done.out)) == ((2, False) if method in case.kind.refuses else (0, True))


def test_the_page_shows_the_same_model(case):
    with TestClient(make_app("t", 1), "http://127.0.0.1:1/api/", headers={"X-Linewise-Token": "t"}) as page:
        table = page.post("upload", params={"name": "data.csv"}, content=case.path.read_bytes()).json()["table"]
        request = {"table": table, "formula": case.formula, "options": case.kind.options}
        request["settings"] = {"value x": "2", "value g": "a"}
        names = ("explanation", "coefficients", "lesson", "findings", "paper", "baseline", "row")
        shown = {name: page.post("section", json={**request, "section": name}).json()["blocks"] for name in names}
    assert "Refusal" not in str(shown)
    case.says(shown, case.kind.title, case.kind.subject)
    case.shows_the_slope(shown["coefficients"])
    case.shows_the_prediction(shown["row"])
