"""A line that bends, and the two lines with error in both variables."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from conformance.case import CURVE, LEAST_SQUARES_STATS, LEAST_SQUARES_WORDS, Kind, N
from conformance.uses import Uses
from laboratory.peers import best_bend, orthogonal_line, passing_bablok
from scipy import stats
from support import close

import linewise as lw

COMMANDS = ("agreement",)


class Bent(Uses):
    """Each formula gets a bend in its first predictor. Once that is placed, its column is like any other."""

    def __init__(c, kind, folder):
        super().__init__(kind, folder)
        c.place = best_bend(c.x, c.y)
        c.x = np.column_stack([c.x, np.maximum(c.frame.x - c.place, 0)])

    def table(c):
        frame = super().table()
        return frame.assign(y=frame.y + 3 * np.maximum(frame.x - 3.2, 0))

    def formula_of(c, terms):
        return f"y ~ {terms} + bend({terms.split()[0]})"

    def solve(c, x, rows=slice(None)):
        x, y = x[rows, :4], c.y[rows]
        return np.linalg.lstsq(np.column_stack([x, np.maximum(x[:, 1] - best_bend(x, y), 0)]), y)[0]

    @property
    def linearised(c):
        return sm.OLS(c.y, np.column_stack([c.x, c.frame.x > c.place])).fit()

    def along_doses(c, doses):
        place = best_bend(sm.add_constant(c.frame.dose.to_numpy()), c.y)
        return c.line[0] + c.line[1] * doses + c.line[2] * np.maximum(doses - place, 0)

    def method_bends(c):
        (row,) = c.model.bends.to_dicts()
        close([row["estimate"], row["std_error"]], [c.place, c.linearised.bse[-1] / c.estimates[-1]], 1e-6)
        close([row["slope_before"], row["slope_after"]], np.cumsum(c.estimates[[1, 4]]), 1e-6)

    def method_coefficients(c):
        close([c.model.coefficients["estimate"], c.errors], [c.estimates, c.linearised.bse[:-1]], 1e-6)
        close(c.p_values[2:4], c.linearised.pvalues[2:4], 1e-4)

    def method_stats(c):
        own, peer = c.model.stats, c.linearised
        close([own.df_residual, own.r_squared, own.f, own.aic], [N - 6, peer.rsquared, peer.fvalue, peer.aic + 2], 1e-7)

    def method_test(c):
        close(c.model.test(f"x = {c.model.coefficients['ci_low'][1]!r}").p_value, 0.05, 1e-6)

    def method_vif(c):
        covariance = np.cov(c.x.T[1:])
        close(c.model.vif()["gvif"][0], covariance[0, 0] * np.linalg.inv(covariance)[0, 0], 1e-6)

    def method_means(c):
        x = c.frame.x.mean()
        rows = np.column_stack([np.ones(3), np.full(3, x), np.eye(3)[:, 1:], np.full(3, max(x - c.place, 0))])
        close(c.model.means("g")["estimate"], rows @ c.estimates, 1e-6)
        beyond = c.linearised.t_test([1, 4.5, 0, 0, 4.5 - c.place, 1])
        close(c.model.means("g", at={"x": 4.5})["std_error"][0], beyond.sd.item(), 1e-6)

    def method_pairwise(c):
        table = c.model.pairwise("g", adjust="none")
        close([table["estimate"][:2], table["std_error"][:2]], [c.estimates[2:4], c.errors[2:4]], 1e-6)

    def method_slopes(c):
        close(c.model.slopes("x", at={"x": [2, 4.5]})["estimate"], np.cumsum(c.estimates[[1, 4]]), 1e-6)

    def method_inverse(c):
        close(c.curve.inverse(c.along_doses(np.array([2.1, 4.8])))["x"], [2.1, 4.8], 1e-7)

    def method_recovery(c):
        close(c.along_doses(c.curve.recovery()["back_calculated"].to_numpy()), c.y, 1e-7)

    def method_influence(c):
        table = c.model.influence()
        close([table["fitted"], table["residual"]], [c.fitted, c.y - c.fitted], 0, 1e-6)

    def method_plot(c):
        x, y = next(line for line in c.curve.plot().axes[0].lines if line.get_linestyle() == "-").get_data()
        close(y, c.along_doses(x), 1e-6)

    def method_lack_of_fit(c):
        means = sm.OLS(c.y, pd.get_dummies(c.frame.dose).astype(float)).fit()
        flat = lw.fit("y ~ bend(dose)", c.path)
        close(flat.lack_of_fit().f, (flat.stats.ss_residual - means.ssr) / means.mse_resid)

    def use_nested_models_are_tested(c, run):
        comparison = lw.compare(lw.fit("y ~ x + g", c.path), c.model).stats.row(1, named=True)
        close([comparison["df"], comparison["f_p"]], [2, c.model.bends["p_value"].item()], 1e-6)

    is_least_squares = False


class Line(Uses):
    """One predictor, which measures what the outcome does."""

    terms = "x"
    answer_section = "methods"

    def __init__(c, kind, folder):
        super().__init__(kind, folder)
        c.x = c.x[:, :2]

    def table(c):
        rng = np.random.default_rng(8)
        true = rng.uniform(1, 5, N)
        x, y = true + rng.normal(0, 0.2, N), 0.3 + 1.1 * true + rng.normal(0, 0.2, N)
        return pd.DataFrame({"x": x, "y": y, "dose": x, "g": np.array(list("abc"))[np.arange(N) % 3]})

    def method_stats(c):
        assert (c.model.stats.n, c.model.stats.df_residual) == (N, N - 2)
        assert [getattr(c.model.stats, name) for name in (*LEAST_SQUARES_STATS, "sigma", "aic")] == [None] * 9

    def method_vif(c):
        close(c.model.vif()["gvif"], 1)

    def method_means(c):
        with pytest.raises(lw.LinewiseError, match="takes one numeric predictor"):
            c.fit(c.path, "x + g")

    method_pairwise = method_means

    def method_slopes(c):
        close(c.model.slopes("x", at={"x": 2})["estimate"], c.estimates[1], 1e-6)

    def use_nested_models_are_tested(c, run):
        comparison = lw.compare(lw.fit(c.formula, c.path), c.model).stats.row(1, named=True)
        assert (comparison["f_p"], comparison["lr_p"], comparison["aic"]) == (None, None, None)

    def use_a_model_per_group_is_each_groups_own(c, run):
        super().use_a_model_per_group_is_each_groups_own(run)
        compared = json.loads(run("agreement", c.path, "y", "x", *c.flags, "--at", 2, "--json").out)
        close(
            [compared["bias"], compared["differences"][0]["estimate"]],
            [np.mean(c.y - c.frame.x), c.estimates @ [1, 2] - 2],
            1e-6,
        )


class Ranked(Line):
    """The slope's interval and tests come from its ranks."""

    def method_coefficients(c):
        table = c.model.coefficients
        close(table["estimate"], c.estimates)
        close(table.row(1)[-2:], passing_bablok(c.frame.x.to_numpy(), c.y)[2:])
        close(table["ci_high"][0], c.estimates[0] + stats.t.ppf(0.975, N - 2) * c.errors[0])

    def method_test(c):
        limit = c.model.coefficients.filter(pl.col("term") == "x")["ci_low"].item()
        close(c.model.test(f"x = {limit!r}").p_value, 0.05, 1e-6)


def line(method, solve, title, case):
    refuses = ("ratios", "partial_correlations", "influence", *CURVE)
    return Kind(
        {"method": method},
        "y",
        lambda x, y: np.array(solve(x[:, 1], y)[:2]),
        title,
        "proportional difference",
        (*refuses, "linewise means", "linewise slopes"),
        foreign=f"{LEAST_SQUARES_WORDS}|prediction limits|Cook|Huber|causes",
        limits=False,
        case=case,
    )


KINDS = {
    "BentLine": Kind(
        {},
        "y",
        None,
        "Segmented regression",
        "allowing for the search",
        ("ratios", "partial_correlations"),
        foreign="odds ratio|Huber's M|check loss|ordinary least squares",
        case=Bent,
    ),
    "Deming": line("deming", orthogonal_line, "Deming regression", Line),
    "PassingBablok": line("passing_bablok", passing_bablok, "Passing-Bablok regression", Ranked),
}
