"""The checks of Model's methods that most kinds share."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from conformance.case import LEAST_SQUARES_STATS, Case, N
from scipy import stats
from support import close

import linewise as lw
from linewise.core.spec import make_spec
from linewise.documents.writers.text import to_text
from linewise.estimators.selection import estimator_type


class Methods(Case):
    """A check for each public method of Model, under its name after ``method_``."""

    @property
    def is_least_squares(c):
        return not c.kind.options and "|" not in c.formula

    def method_formula(c):
        assert c.model.formula == c.formula

    def method_coefficients(c):
        table = c.model.coefficients
        close(table["estimate"], c.estimates, 1e-7)
        df = np.inf if c.kind.normal else c.model.stats.df_residual
        close(table["ci_high"], c.estimates + stats.t.ppf(0.975, df) * c.errors, 1e-6)
        close(c.p_values, 2 * stats.t.sf(np.abs(c.estimates / c.errors), df), 1e-4)

    def method_stats(c):
        assert (c.model.stats.n, c.model.stats.df_residual) == (N, N - 4)
        if not c.is_least_squares:
            assert [getattr(c.model.stats, name) for name in LEAST_SQUARES_STATS] == [None] * 7
        else:
            close(c.model.stats.r_squared, 1 - np.var(c.y - c.fitted) / np.var(c.y))

    def method_notices(c):
        assert c.model.notices == [] or "Huber's fit gave less weight" in str(c.model.notices[0])
        assert "1 row" in str(c.fit(c.frame.assign(x=c.frame.x.where(c.frame.index > 0))).notices[0])

    def method_document(c):
        c.says(to_text(c.model.document()), c.kind.title)
        c.shows_the_slope(c.model)

    def method_to_dict(c):
        close([row["estimate"] for row in json.loads(json.dumps(c.model.to_dict()))["coefficients"]], c.estimates, 1e-7)

    def method_refit(c):
        close(c.model.refit(exclude=[1, 2]).coefficients["estimate"], c.solve(c.x, slice(2, None)), 1e-7)

    def method_save(c):
        c.model.save(c.folder / "saved.json")
        loaded = lw.load(c.folder / "saved.json")
        assert (str(loaded), loaded.stats) == (str(c.model), c.model.stats)
        assert loaded.predict(c.path).equals(c.model.predict(c.path))
        c.says(loaded.explain(), c.kind.subject)
        with pytest.raises(lw.LinewiseError, match="saved model does not hold"):
            loaded.validate()

    def method_anova(c):
        table = c.model.anova(3)
        close(table.filter(pl.col("term") == "x")["p_value"], c.p_values[1], 1e-6)
        assert table["sum_sq"].is_null().all() != c.is_least_squares

    def method_test(c):
        test = c.model.test("x = 1")
        close(test.estimate, c.estimates[1], 1e-6)
        close(test.statistic, (c.estimates[1] - 1) / c.errors[1], 1e-6)
        c.says(test)

    def method_standardized(c):
        spread = 1 if "family" in c.kind.options else c.y.std(ddof=1)
        close(c.model.standardized()["estimate"], c.estimates[1:] * c.x[:, 1:].std(axis=0, ddof=1) / spread, 1e-6)

    def method_partial_correlations(c):
        inverse = np.linalg.inv(np.cov([c.y, *c.x.T[1:]]))
        close(
            c.model.partial_correlations()["partial"], -inverse[0, 1:] / np.sqrt(inverse[0, 0] * inverse.diagonal()[1:])
        )

    def method_vif(c):
        weights, theta = c.kind.information(c.fitted), c.model.stats.theta
        covariance = np.cov(c.x.T[1:], aweights=weights / (1 + c.fitted / theta) if theta else weights)
        close(c.model.vif()["gvif"][0], covariance[0, 0] * np.linalg.inv(covariance)[0, 0], 1e-6)

    def method_ratios(c):
        close(c.model.ratios()["ratio"], np.exp(c.estimates[1:]), 1e-6)

    def method_means(c):
        rows = np.column_stack([np.ones(3), np.full(3, c.frame.x.mean()), np.eye(3)[:, 1:]])
        close(c.model.means("g")["estimate"], c.kind.mean(rows @ c.estimates), 1e-6)

    def method_pairwise(c):
        table = c.model.pairwise("g", adjust="none", scale="link")
        close([table["estimate"][:2], table["std_error"][:2]], [c.estimates[2:], c.errors[2:]], 1e-6)

    def method_slopes(c):
        crossed = np.column_stack([np.eye(3)[np.arange(N) % 3], np.eye(3)[np.arange(N) % 3] * c.x[:, 1:2]])
        slopes = c.fit(c.path, "x * g").slopes("x")
        close(slopes["estimate"], c.solve(crossed)[3:], 1e-6)

    def method_predict(c):
        table = c.model.predict(c.path)
        close(table["fit"], c.fitted, 1e-7)
        assert ((table["ci_low"] < table["fit"]) & (table["fit"] < table["ci_high"])).all()
        assert table["pi_low"].is_null().all() != c.kind.limits
        if c.kind.limits:
            assert np.mean((table["pi_low"].to_numpy() <= c.y) & (c.y <= table["pi_high"].to_numpy())) > 0.9

    def method_write_predictions(c):
        assert c.model.write_predictions(c.path, c.folder / "predictions.csv") == N
        close(pd.read_csv(c.folder / "predictions.csv")["fit"], c.fitted, 1e-7)

    def method_inverse(c):
        close(c.curve.inverse(c.kind.mean(c.line @ [1, 2.5]))["x"], 2.5, 1e-7)

    def method_recovery(c):
        close(c.curve.recovery()["back_calculated"], (c.y - c.line[0]) / c.line[1], 1e-6)

    def method_lack_of_fit(c):
        test = c.curve.lack_of_fit()
        if not c.is_least_squares:
            assert test is None
            return
        means = sm.OLS(c.y, pd.get_dummies(c.frame.dose).astype(float)).fit()
        close(test.f, means.compare_f_test(sm.OLS(c.y, sm.add_constant(c.frame.dose)).fit())[0])

    def method_fitted(c):
        close(c.model.fitted, c.fitted, 1e-7)

    def method_residuals(c):
        close(c.model.residuals, c.y - c.fitted, 0, 1e-6)

    def method_influence(c):
        table = c.model.influence()
        close([table["fitted"], table["residual"]], [c.fitted, c.y - c.fitted], 0, 1e-6)
        close(table["leverage"].sum(), 4)
        assert (table["cooks_d"] >= 0).all()

    def method_bootstrap(c):
        table = c.model.bootstrap(40, seed=1)
        close(table["estimate"], c.estimates, 1e-7)
        close(np.mean(table["std_error"].to_numpy() / c.errors), 1, 0.4)

    def method_validate(c):
        validation = c.model.validate(test=c.frame[:40])
        close(getattr(validation, c.kind.measure), c.kind.loss(c.y, c.fitted)[:40].mean(), 1e-6)
        folded = c.model.validate(5)
        assert getattr(folded.in_sample, c.kind.measure) < getattr(folded, c.kind.measure)
        assert "Tested on 150 rows" in str(folded)

    def method_check(c):
        checks, estimator = c.model.check(), estimator_type(make_spec(c.formula, c.kind.options))
        assert {"linearity", "independence"} <= {finding.name for finding in checks} <= set(estimator.checks)
        assert not checks.problems
        c.says(checks)

    def method_explain(c):
        c.says(c.model.explain(teach=True), c.kind.subject)

    def method_plot(c):
        x, y = next(line for line in c.curve.plot().axes[0].lines if len(line.get_xdata()) == 80).get_data()
        close(y, c.kind.mean(c.line[0] + c.line[1] * x), 1e-6)

    def method_write_plot(c):
        c.model.write_plot(c.folder / "figure.png", "coefficients", dpi=20)
        assert (c.folder / "figure.png").read_bytes().startswith(b"\x89PNG")

    def method_table(c):
        table = c.model.table(per={"x": 1})
        c.says(table, c.kind.title)
        c.shows_the_slope(table)

    def method_write_table(c):
        c.model.write_table(c.folder / "table.md")
        assert (c.folder / "table.md").read_text().strip() == c.model.table("markdown").strip()

    def method_report(c):
        c.model.report(c.folder / "report.md", teach=True, per={"x": 1})
        text = (c.folder / "report.md").read_text()
        assert "Not computed" not in text
        # Out of sample, R² describes any fit of the centre.
        c.says(text.replace("| R² |", "| |"), c.kind.title, c.kind.subject)
        c.shows_the_slope(text)

    def method_report_file(c):
        c.says(c.curve.report_file("html").content.decode().replace(">R²<", "><"), c.kind.title)
