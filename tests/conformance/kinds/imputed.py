"""Least squares over imputed tables. The independent answer pools a plain solver's fits to the completed tables."""

import json
from functools import cached_property

import numpy as np
import pandas as pd
import pytest
from conformance.case import Kind, N
from conformance.uses import Uses
from scipy import stats
from support import close

import linewise as lw

TABLES = 3
COMPLETE = np.arange(N) % 10 != 7


def columns(table, terms="x + g"):
    x, groups = table["x"].to_numpy(), np.eye(3)[np.arange(N) % 3]
    return np.column_stack([groups, groups * x[:, None]] if "*" in terms else [np.ones(N), x, groups[:, 1:]])


class Imputed(Uses):
    def table(self):
        frame = super().table()[["x", "g", "dose", "y"]]
        return frame.assign(x=frame.x.where(COMPLETE))

    def pooled(c, model, terms="x + g"):
        fits = [np.linalg.lstsq(columns(table, terms), c.y)[0] for table in c.completed(model)]
        return np.mean(fits, axis=0)

    def completed(c, model):
        return [model.imputation.completed(number + 1) for number in range(TABLES)]

    @cached_property
    def estimates(c):
        return c.pooled(c.model)

    @cached_property
    def stacked(c):
        return np.vstack([columns(table) for table in c.completed(c.model)])

    def method_imputation(c):
        found = c.model.imputation
        assert (found.missing, found.complete_rows, found.auxiliaries) == ({"x": 15}, 135, ["dose"])
        close(found.table["complete_estimate"], c.solve(c.x, COMPLETE))
        c.says(found, "missing at random", "135 complete")

    def method_coefficients(c):
        close(c.model.coefficients["estimate"], c.estimates)
        close(c.p_values, 2 * stats.t.sf(np.abs(c.estimates / c.errors), c.model.imputation.table["df"]), 1e-6)

    def method_stats(c):
        assert (c.model.stats.n, c.model.stats.n_dropped, c.model.stats.aic) == (N, 0, None)

    def method_notices(c):
        assert "x (15), in 15 of 150 rows, were imputed 3 times" in str(c.model.notices[0])

    def method_refit(c):
        close(c.model.refit(impute=None).coefficients["estimate"], c.solve(c.x, COMPLETE))

    def method_standardized(c):
        spreads = c.stacked[:, 1:].std(axis=0) / c.y.std()
        close(c.model.standardized()["estimate"], c.estimates[1:] * spreads)

    def method_vif(c):
        covariance = np.cov(c.stacked.T[1:])
        close(c.model.vif()["gvif"][0], covariance[0, 0] * np.linalg.inv(covariance)[0, 0])

    def method_means(c):
        rows = np.column_stack([np.ones(3), np.full(3, c.stacked[:, 1].mean()), np.eye(3)[:, 1:]])
        close(c.model.means("g")["estimate"], rows @ c.estimates)

    def method_slopes(c):
        model = c.fit(c.path, "x * g")
        close(model.slopes("x")["estimate"], c.pooled(model, "x * g")[3:])

    def method_predict(c):
        table = c.model.predict(c.path)
        close(table["fit"], c.fitted)
        assert c.model.predict().equals(table.drop_nulls().with_columns(extrapolated=False))

    def method_write_predictions(c):
        assert c.model.write_predictions(c.path, c.folder / "predictions.csv") == N
        close(pd.read_csv(c.folder / "predictions.csv")["fit"], c.fitted)

    def method_lack_of_fit(c):
        with pytest.raises(lw.LinewiseError, match="imputed values for real ones"):
            c.fit(c.path, "x").lack_of_fit()

    def method_fitted(c):
        close(c.model.fitted, c.fitted[COMPLETE])

    def method_residuals(c):
        close(c.model.residuals, (c.y - c.fitted)[COMPLETE], 1e-7)

    def method_validate(c):
        close(c.model.validate(test=c.frame[:40]).mae, np.nanmean(np.abs(c.y - c.fitted)[:40]))
        with pytest.raises(lw.LinewiseError, match="imputed values for real ones"):
            c.model.validate(5)

    def method_check(c):
        checks = c.model.check()
        assert not checks.problems
        c.says(checks, "Judged on the 135 complete rows", "Missing values were imputed")

    def method_table(c):
        super().method_table()
        c.says(c.model.table(), "Complete-case", "Rubin's rules")

    def method_report(c):
        super().method_report()
        c.says((c.folder / "report.md").read_text(), "3 imputations (seed 1)", "auxiliary variable dose")

    def use_the_other_commands_print_the_librarys_answers(c, run):
        words = [c.path, c.formula, *c.flags]
        printed = json.loads(run("fit", *words, "--json", "--save", c.folder / "command.json").out)
        assert printed["imputation"] == c.model.imputation.to_dict()
        c.shows_the_prediction(run("predict", c.folder / "command.json", "x=2", "g=a").out)
        c.says(run("explain", *words).out, c.kind.subject, "missing at random")
        assert [run(name, *words).code for name in ("validate", "influence")] == [2, 2]


KINDS = {
    "Imputed": Kind(
        {"impute": TABLES, "seed": 1},
        "y",
        lambda x, y: np.linalg.lstsq(x, y)[0],
        "Linear regression",
        "y is on average",
        (
            *("ratios", "partial_correlations", "influence", "bootstrap", "linewise bootstrap"),
            *("a_model_per_group_is_each_groups_own", "nested_models_are_tested"),
        ),
        foreign="odds ratio|Huber's M|check loss",
        case=Imputed,
    )
}
