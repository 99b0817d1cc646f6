"""The kinds of model with absorbed effects, beside a fit with an indicator for each group."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from conformance.case import CURVE, Kind, N, refused
from conformance.uses import Uses
from support import close

import linewise as lw

FIRMS, YEARS = 5, 4


class Panel(Uses):
    """The model columns are x, g[b] and g[c]; an independent fit has the indicators behind them."""

    new_row = (*Uses.new_row, ("firm", "p"), ("year", "2001"))
    save_flags = ("--group-effects",)

    def table(self):
        rng, frame = np.random.default_rng(6), super().table()
        frame = frame.assign(firm=rng.choice(list("pqrst"), N), year=2001 + rng.integers(0, YEARS, N))
        return frame.assign(y=frame.y + 2 * (frame.firm == "q") + frame.year % 2)

    def formula_of(self, terms):
        return f"{self.kind.outcome} ~ {terms} | firm + year"

    def whole(self, x, rows=slice(None)):
        groups = pd.get_dummies(self.frame[["firm", "year"]].astype(str), drop_first=True).to_numpy(float)
        return self.kind.solve(np.column_stack([x, groups])[rows], self.y[rows])

    def solve(self, x, rows=slice(None)):
        return self.whole(x, rows).params[: x.shape[1]]

    @property
    def fitted(self):
        return self.whole(self.x).fittedvalues

    def method_coefficients(c):
        other = c.whole(c.x)
        assert c.model.coefficients["term"].to_list() == ["x", "g[b]", "g[c]"]
        close([c.model.coefficients["estimate"], c.errors], [other.params[1:4], other.bse[1:4]], 1e-6)

    def method_group_effects(c):
        effects, others = c.model.group_effects, c.whole(c.x).params
        assert effects["level"].to_list() == [*"pqrst", "2001", "2002", "2003", "2004"]
        close(effects["estimate"], [*(others[0] + np.append(0, others[4:8])), 0, *others[8:]], 1e-6, 1e-9)

    def method_stats(c):
        assert (c.model.stats.n, c.model.stats.df_residual, c.model.stats.df_model) == (N, N - 2 - FIRMS - YEARS, 3)
        full, null = c.whole(c.x), c.whole(c.x[:, :1])
        if c.kind.options:
            close([c.model.stats.deviance, c.model.stats.null_deviance], [full.deviance, null.deviance])
        else:
            close([c.model.stats.r_squared, c.model.stats.within_r_squared], [full.rsquared, 1 - full.ssr / null.ssr])

    def method_to_dict(c):
        close([row["estimate"] for row in c.model.to_dict()["coefficients"]], c.estimates[1:], 1e-7)

    def method_refit(c):
        close(c.model.refit(exclude=[1, 2]).coefficients["estimate"], c.solve(c.x, slice(2, None))[1:], 1e-7)

    def method_save(c):
        c.model.save(c.folder / "saved.json")
        loaded = lw.load(c.folder / "saved.json")
        assert (str(loaded), loaded.stats) == (str(c.model), c.model.stats)
        assert "2001" not in str(json.loads((c.folder / "saved.json").read_text())["model"]["estimator"]["absorbed"])
        c.says(loaded.explain(), c.kind.subject)
        refused(lambda: loaded.predict(c.path))
        c.model.save(c.folder / "saved.json", group_effects=True)
        loaded = lw.load(c.folder / "saved.json")
        assert loaded.group_effects.equals(c.model.group_effects)
        close(loaded.predict(c.path)["fit"], c.fitted, 1e-7)

    def method_anova(c):
        table = c.model.anova(3)
        assert table["term"].to_list() == ["x", "g", "Residuals"]
        close(table["p_value"][0], c.p_values[0], 1e-6)

    def method_test(c):
        close(c.model.test("x = 1").statistic, (c.estimates[1] - 1) / c.errors[0], 1e-6)
        with pytest.raises(lw.LinewiseError):
            c.model.test("(Intercept) = 0")

    def method_partial_correlations(c):
        other = c.whole(c.x)
        table, t = c.model.partial_correlations(), other.tvalues[1:4]
        close(table["partial"], t / np.sqrt(t**2 + other.df_resid))
        close(table["semipartial"], t * np.sqrt((1 - other.rsquared) / other.df_resid))

    def method_vif(c):
        alone = c.whole(c.x[:, :2]) if not c.kind.options else None
        gvif = c.model.vif()["gvif"][0]
        assert 1 < gvif < 1.1
        if alone:
            close(gvif, c.whole(c.x).normalized_cov_params[1, 1] / alone.normalized_cov_params[1, 1])

    def method_pairwise(c):
        table = c.model.pairwise("g", adjust="none", scale="link")
        close([table["estimate"][:2], table["std_error"][:2]], [c.estimates[2:], c.errors[1:]], 1e-6)

    def method_predict(c):
        table, other = c.model.predict(c.path), c.whole(c.x).get_prediction()
        close([table["fit"], table["se_fit"]], [c.fitted, other.se_mean], 1e-6)
        assert np.mean((table["pi_low"].to_numpy() <= c.y) & (c.y <= table["pi_high"].to_numpy())) > 0.9

    def method_influence(c):
        table, other = c.model.influence(), c.whole(c.x).get_influence()
        close([table["leverage"], table["cooks_d"]], [other.hat_matrix_diag, other.cooks_distance[0]], 1e-5)

    def method_bootstrap(c):
        refused(c.model.bootstrap)
        model = c.fit(c.frame.assign(site=np.arange(N) // 3), cluster="site")
        table = model.bootstrap(20, seed=1)
        close(table["estimate"], c.estimates[1:], 1e-7)
        close(np.mean(table["std_error"].to_numpy() / c.errors), 1, 0.4)

    def method_explain(c):
        c.says(c.model.explain(teach=True), c.kind.subject, "comparing each firm with itself")

    def method_plot(c):
        x, y = next(line for line in c.curve.plot().axes[0].lines if len(line.get_xdata()) == 80).get_data()
        close(np.diff(np.log(y) if c.kind.options else y) / np.diff(x), c.line[1], 1e-6)

    def use_any_form_of_the_data_gives_the_same_model(c, run):
        c.estimates, whole = c.estimates[1:], c.estimates
        try:
            super().use_any_form_of_the_data_gives_the_same_model(run)
        finally:
            c.estimates = whole

    def use_a_model_per_group_is_each_groups_own(c, run):
        groups = lw.fit_by(c.formula_of("x"), c.path, "g", **c.kind.options)
        close(groups.coefficients["estimate"], [c.solve(c.x[:, :2], slice(at, None, 3))[1] for at in range(3)], 1e-6)
        c.says(groups, c.kind.title)


def counts(family, title, scale):
    return Kind(
        {"family": family},
        "count",
        lambda x, y: sm.GLM(y, x, sm.families.Poisson()).fit(tol=1e-13, scale=scale),
        f"Fixed-effects {title} regression",
        "count",
        (*REFUSED, "partial_correlations"),
        mean=np.exp,
        normal=scale is None,
        case=Panel,
    )


REFUSED = (*CURVE, "means", "linewise bootstrap")
KINDS = {
    "AbsorbedLeastSquares": Kind(
        {},
        "y",
        lambda x, y: sm.OLS(y, x).fit(),
        "Fixed-effects linear regression",
        "y is on average",
        (*REFUSED, "ratios"),
        foreign="deviance|odds",
        case=Panel,
    ),
    "AbsorbedPoisson": counts("poisson", "Poisson", None),
    "AbsorbedQuasiPoisson": counts("quasipoisson", "quasi-Poisson", "X2"),
}
