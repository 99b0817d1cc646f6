"""The names that other tools give to a model's parts, each with ours."""

from dataclasses import fields

from linewise.inference.summary import Stats

_OURS = {
    "print(model), or model.table() for a paper": "summary summary2",
    'model.coefficients["estimate"]': "params coef coef_ coefs beta intercept intercept_ slope",
    'model.coefficients["std_error"]': "bse stderr std_err",
    'model.coefficients["statistic"]': "tvalues tstat tstats zvalues",
    'model.coefficients["p_value"]': "pvalues pvalue p_values p_value",
    'model.coefficients[["term", "ci_low", "ci_high"]]': "conf_int confint",
    "model.coefficients": "tidy",
    "model.stats": "glance",
    "model.stats.r_squared": "rsquared r2 score",
    "model.stats.adj_r_squared": "rsquared_adj",
    "model.stats.n": "nobs",
    "model.stats.df_residual": "df_resid",
    "model.stats.f": "fvalue",
    "model.stats.f_p": "f_pvalue",
    "model.stats.log_likelihood": "llf logLik",
    "model.stats.lr": "llr",
    "model.stats.lr_p": "llr_pvalue",
    "model.stats.ss_residual": "ssr",
    "model.stats.ss_model": "ess",
    "model.stats.ss_total": "centered_tss",
    "model.stats.sigma ** 2": "mse_resid scale",
    "model.residuals": "resid resid_response",
    "model.fitted": "fittedvalues fitted_values",
    "model.predict(new)": "get_prediction",
    "model.influence()": "get_influence outlier_test augment",
    'model.test("a = b")': "t_test f_test wald_test",
    "model.anova()": "anova_lm wald_test_terms",
    "model.ratios()": "odds_ratios",
    "lw.compare(smaller, larger)": "compare_f_test compare_lr_test",
    'model.refit(se="hc3")': "get_robustcov_results HC0_se HC1_se HC2_se HC3_se",
    'model.table("latex")': "to_latex as_latex",
    "the model as it is: lw.fit() has fitted it": "fit",
}
OURS_BY_NAME = {field.name: f"model.stats.{field.name}" for field in fields(Stats)}
OURS_BY_NAME |= {name: ours for ours, names in _OURS.items() for name in names.split()}


def refuse_foreign_name(name: str) -> None:
    """Raise an error that names ours, if ``name`` belongs to statsmodels, scikit-learn or R, or to ``stats``."""
    if name in OURS_BY_NAME:
        raise AttributeError(f"A linewise model has no {name}. Use {OURS_BY_NAME[name]}.")
