"""The kinds of model whose formulas have no bar."""

import numpy as np
import statsmodels.api as sm
from conformance.case import CURVE, LEAST_SQUARES_WORDS, Kind
from conformance.uses import Uses
from peers import firth, firth_limit, negative_binomial
from scipy import optimize, special, stats
from support import close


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


class Profiled(Uses):
    """Firth's intervals and tests come from the penalised likelihood."""

    def method_coefficients(c):
        table = c.model.coefficients
        close(table["estimate"], c.estimates, 1e-7)
        close(table["ci_high"][1], firth_limit(c.x, c.y, 1, stats.norm.ppf(0.975)), 1e-6)
        close(table["ci_low"][2], firth_limit(c.x, c.y, 2, stats.norm.ppf(0.025)), 1e-6)

    def method_test(c):
        test = c.model.test("x = 1")
        close(test.estimate, c.estimates[1], 1e-6)
        close(firth_limit(c.x, c.y, 1, -test.statistic), 1, 1e-6)
        c.says(test)


def yes_no(options, title, link="Logit", **own):
    link = getattr(sm.families.links, link)()
    has_odds = "link" not in options
    return Kind(
        {"family": "binomial", **options},
        "yes",
        title=title,
        subject="odds of yes" if has_odds else "probability of yes",
        refuses=("partial_correlations", "recovery", "lack_of_fit", *([] if has_odds else ["ratios"])),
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
    refuses = ("partial_correlations", *CURVE)
    return Kind({"family": family}, title=title, subject="count", refuses=refuses, mean=np.exp, **usual | own)


KINDS = {
    "LeastSquares": Kind(
        {},
        "y",
        lambda x, y: np.linalg.lstsq(x, y)[0],
        "Linear regression",
        "y is on average",
        ("ratios",),
        foreign="odds ratio|Huber's M|check loss",
    ),
    "Logistic": yes_no({}, "Logistic regression"),
    "Probit": yes_no({"link": "probit"}, "Probit regression", "Probit"),
    "Cloglog": yes_no({"link": "cloglog"}, "Complementary log-log regression", "CLogLog"),
    "QuasiBinomial": yes_no({"family": "quasibinomial"}, "Quasi-binomial logistic regression", normal=False),
    "Firth": yes_no({"method": "firth"}, "Firth", solve=lambda x, y: firth(x, y)[0], case=Profiled),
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
        ("ratios", "partial_correlations"),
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
        figures=("quantiles",),
    ),
}
