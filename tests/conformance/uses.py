"""The checks of the front ends that most kinds share."""

import json

import dask.dataframe as dd
import numpy as np
import polars as pl
import statsmodels.api as sm
from conformance.methods import Methods
from peers import negative_binomial
from starlette.testclient import TestClient
from support import close

import linewise as lw
from linewise.web.app import make_app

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


class Uses(Methods):
    """The figures, the commands, the page and the functions beside ``fit``."""

    def figure(c, kind):
        figure = c.model.plot(kind)
        assert all(ax.has_data() for ax in figure.axes)
        c.says([figure.get_label(), *(ax.get_title(side) for ax in figure.axes for side in ("left", "center"))])

    def command(c, run, name):
        arguments, key, answer = COMMANDS[name]
        words = [name, c.path, c.formula, *arguments, *c.flags]
        if f"linewise {name}" in c.kind.refuses:
            assert run(*words).code == 2
            return
        if name == "means" and name in c.kind.refuses:
            key, answer = "pairwise", lambda model: model.pairwise("g")
        assert json.loads(run(*words, "--json").out)[key] == answer(c.model).to_dicts()
        c.says(run(*words).out)

    def use_any_form_of_the_data_gives_the_same_model(c, run):
        forms = [(c.frame, {}), (c.path, {"chunk_rows": 37}), (pl.scan_csv(c.path), {})]
        for data, options in (*forms, (dd.read_csv(c.path).repartition(npartitions=2), {})):
            table = c.fit(data, **options).coefficients
            close([table["estimate"], table["std_error"]], [c.estimates, c.errors], 1e-7)

    def use_a_model_per_group_is_each_groups_own(c, run):
        groups = lw.fit_by(c.formula_of("x"), c.path, "g", **c.kind.options)
        own = [c.solve(c.x[:, :2], slice(start, None, 3)) for start in range(3)]
        close(groups.coefficients["estimate"], np.ravel(own), 1e-6)
        c.says(groups, c.kind.title)

    def use_nested_models_are_tested(c, run):
        comparison = lw.compare(c.fit(c.path, "x"), c.model).stats.row(1, named=True)
        if theta := c.model.stats.theta:
            # Each model has its own θ, while the table of deviance holds that of the larger.
            (*_, small), (*_, large) = (negative_binomial(x, c.y) for x in (c.x[:, :2], c.x))
            close(comparison["lr"], 2 * (large - small), 1e-6)
            family = sm.families.NegativeBinomial(alpha=1 / theta)
            small, large = (sm.GLM(c.y, x, family).fit(tol=1e-13).deviance for x in (c.x[:, :2], c.x))
            return close(c.model.anova(2)["chi_square"][1], small - large, 1e-6)
        return close(comparison["f_p"] or comparison["lr_p"], c.model.anova(2)["p_value"][1], 1e-6)

    def use_the_other_commands_print_the_librarys_answers(c, run):
        def command(name, *arguments, formula=c.formula):
            return run(name, c.path, formula, *arguments, *c.flags)

        model, folder = c.model, c.folder
        c.says(command("explain").out, c.kind.subject)
        c.says(command("check").out, *(finding.title for finding in model.check()))
        validated = json.loads(command("validate", "--folds", 2, "--json").out)
        assert validated[c.kind.measure] == getattr(model.validate(2), c.kind.measure)
        assert command("report", "-o", folder / "command.md").code == 0
        c.says((folder / "command.md").read_text().replace("| R² |", "| |"), c.kind.title)
        assert command("plot", "--kind", "coefficients", "-o", folder / "command.svg").code == 0
        assert "<svg" in (folder / "command.svg").read_text()
        c.shows_the_slope(command("compare", c.formula_of("x")).out)
        c.shows_the_slope(command("table", c.formula_of("x")).out)
        c.says(command("table", "--style", "apa").out, c.kind.title)
        command("fit", "--no-checks", "--save", folder / "command.json", *c.save_flags)
        predicted = run("predict", folder / "command.json", *map("=".join, c.new_row)).out
        c.shows_the_prediction(predicted)
        for method, done in (
            ("influence", command("influence")),
            ("inverse", command("calibrate", "--y", 0.6, formula=c.formula_of("dose"))),
        ):
            assert (done.code, bool(done.out)) == ((2, False) if method in c.kind.refuses else (0, True))

    def use_the_page_shows_the_same_model(c, run):
        with TestClient(make_app("t", 1), "http://127.0.0.1:1/api/", headers={"X-Linewise-Token": "t"}) as page:
            table = page.post("upload", params={"name": "data.csv"}, content=c.path.read_bytes()).json()["table"]
            request = {"table": table, "formula": c.formula, "options": c.kind.options}
            request["settings"] = {f"value {name}": value for name, value in c.new_row}
            names = (c.answer_section, "coefficients", "lesson", "findings", "paper", "baseline", "row")
            shown = {name: page.post("section", json={**request, "section": name}).json()["blocks"] for name in names}
        assert "Refusal" not in str(shown)
        c.says(shown, c.kind.title, c.kind.subject)
        c.shows_the_slope(shown["coefficients"])
        c.shows_the_prediction(shown["row"])
