"""The lasso and ridge, beside scikit-learn's fits to standardised columns."""

import json
from functools import partial

import numpy as np
from conformance.case import LEAST_SQUARES_STATS, LEAST_SQUARES_WORDS, Kind, N
from conformance.uses import Uses
from scipy import special, stats
from shrinkage_peers import shrunken
from support import close

PENALTY = 0.01
COMMANDS = ("select",)
# Any figure that only coefficients with errors have.
INFERENCE = r"\d% CI|confidence (?:interval|band)|\bp [<=] |evidence|[Ss]td\. error"


class Shrunken(Uses):
    """Nothing has a standard error, an interval or a test."""

    def method_coefficients(c):
        table = c.model.coefficients
        close(table["estimate"], c.estimates, 1e-7)
        assert table.drop("term", "estimate").null_count().row(0) == (4,) * 5

    def method_stats(c):
        own = c.model.stats
        assert (own.n, own.penalty, own.se) == (N, PENALTY, "none")
        assert {getattr(own, name) for name in (*LEAST_SQUARES_STATS, "f_p", "lr_p", "aic", "sigma")} == {None}

    def method_pairwise(c):
        table = c.model.pairwise("g", scale="link")
        close(table["estimate"][:2], c.estimates[2:], 1e-6)
        assert table["p_value"].is_null().all()

    def method_slopes(c):
        crossed = c.solve(np.column_stack([c.x, c.x[:, 2:] * c.x[:, 1:2]]))
        close(c.fit(c.path, "x * g").slopes("x")["estimate"], crossed[1] + np.append(0, crossed[4:]), 1e-6)

    def method_predict(c):
        table = c.model.predict(c.path)
        close(table["fit"], c.fitted, 1e-7)
        assert table.drop("fit", "extrapolated").null_count().row(0) == (N,) * 5

    def use_the_other_commands_print_the_librarys_answers(c, run):
        def command(name, *arguments):
            return run(name, c.path, c.formula, *arguments, *c.flags)

        c.says(command("explain").out, c.kind.subject)
        assert json.loads(command("validate", "--json").out)["mae"] == c.model.validate().mae
        assert command("plot", "--kind", "path", "-o", c.folder / "path.svg").code == 0
        c.shows_the_slope(command("table", c.formula_of("x")).out)
        command("fit", "--save", c.folder / "command.json")
        c.shows_the_prediction(run("predict", c.folder / "command.json", "x=2", "g=a").out)
        for name, *arguments in (("compare", c.formula_of("x")), ("influence",), ("select",)):
            assert command(name, *arguments).code == 2


def kind(method, yes_no):
    def solve(x, y):
        return shrunken(method, x[:, 1:], y, PENALTY, yes_no=yes_no)

    refuses = ("anova", "test", "vif", "partial_correlations", "inverse", "recovery", "influence", "bootstrap")
    refuses += ("lack_of_fit", "linewise anova", "linewise test", "linewise bootstrap", "nested_models_are_tested")
    options = {"method": method, "penalty": PENALTY}
    own = partial(Kind, solve=solve, foreign=f"{LEAST_SQUARES_WORDS}|{INFERENCE}", figures=("path",), case=Shrunken)
    if not yes_no:
        return own(options, "y", title=f"{method} regression", subject="y is on average", refuses=(*refuses, "ratios"))
    return own(
        {**options, "family": "binomial"},
        "yes",
        title=f"{method} logistic regression",
        subject="odds of yes",
        refuses=refuses,
        measure="log_loss",
        loss=lambda y, fitted: -stats.bernoulli.logpmf(y, fitted),
        mean=special.expit,
    )


KINDS = {
    "Lasso": kind("lasso", False),
    "Ridge": kind("ridge", False),
    "LogisticLasso": kind("lasso", True),
    "LogisticRidge": kind("ridge", True),
}
