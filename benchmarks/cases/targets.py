"""The work with a stated ratio to reach, each against the fastest peer found for it."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import polars_ds as pds
import statsmodels.api as sm
import statsmodels.formula.api as smf
from scipy import stats
from sklearn.linear_model import LassoCV
from timing import Case, about, numbers

import linewise as lw

COMMAND = str(Path(sys.executable).with_name("linewise"))
SCRIPT = """
import sys, pandas, statsmodels.formula.api as smf
print(smf.ols("progression ~ bmi", pandas.read_csv(sys.argv[1])).fit().summary())
"""


def slope_errors(*arguments, **options):
    return lw.fit(*arguments, **options).coefficients["std_error"][1:]


def report(frame, **options):
    return pds.lin_reg_report(*(name for name in frame.columns if name[0] == "x"), target="y", add_bias=True, **options)


def polars_ds(frame, **options):
    return frame.select(report(frame, **options)).to_series().struct.unnest()[:-1, 2]


def run(*words, expect=""):
    return expect in subprocess.run(words, capture_output=True, text=True, check=True).stdout


def one_predictor(rng, folder):
    data, formula = numbers(rng, about(rng, 10e6), 1)
    for name, table in (("arrays", data), ("polars", pl.DataFrame(data)), ("pandas", pd.DataFrame(data))):
        yield Case(
            f"10M × 1, {name}",
            lambda table=table: slope_errors(formula, table),
            "scipy linregress",
            lambda: [stats.linregress(data["x0"], data["y"]).stderr],
            7,
        )


def several_predictors(rng, folder):
    for name, rows, predictors, target in (("2M × 10", 2e6, 10, 6), ("200k × 100", 2e5, 100, 3.5)):
        data, formula = numbers(rng, about(rng, rows), predictors)
        frame = pl.DataFrame(data)
        yield Case(name, partial(slope_errors, formula, frame), "polars-ds", partial(polars_ds, frame), target)


def text_factor(rng, folder):
    import pyfixest

    data, formula = numbers(rng, about(rng, 1e6), 2)
    codes = rng.integers(0, 200, len(data["y"]))
    frame = pd.DataFrame({**data, "g": np.array([f"level {k}" for k in range(200)])[codes]})
    frame["y"] += rng.normal(size=200)[codes]
    yield Case(
        "1M × 2 and a 200-level text factor, pandas",
        lambda: slope_errors(f"{formula} + g", frame)[:2],
        "pyfixest",
        lambda: pyfixest.feols(f"{formula} | g", frame, vcov="iid").tidy()["Std. Error"],
        10,
    )


def small(rng, folder):
    frame = pd.read_csv(lw.example("diabetes"))

    def peer():
        fitted = smf.ols("progression ~ bmi", frame).fit()
        return (fitted.pvalues, fitted.conf_int(), fitted.bse)[0]

    yield Case(
        "442 × 1, pandas", lambda: lw.fit("progression ~ bmi", frame).coefficients["p_value"], "statsmodels", peer, 5
    )


def process(rng, folder):
    path = str(lw.example("diabetes"))
    yield Case(
        "`linewise fit` on 442 rows, whole process with checks",
        lambda: run(COMMAND, "fit", path, "progression ~ bmi", expect="10.23"),
        "pandas and statsmodels script",
        lambda: run(sys.executable, "-c", SCRIPT, path, expect="10.23"),
        2.5,
    )
    fit = ("fit", path, "progression ~ bmi")
    yield Case(
        "`linewise fit`, with the garbage collector held back",
        lambda: run(COMMAND, *fit, expect="10.23"),
        "the same without",
        lambda: run(sys.executable, "-c", "from linewise.cli.app import main; main()", *fit, expect="10.23"),
        1.1,
    )
    imports = partial(run, sys.executable, "-c", "import numpy, polars, scipy.special")
    peer = "importing NumPy, polars, scipy.special"
    yield Case("`import linewise`", partial(run, sys.executable, "-c", "import linewise"), peer, imports, 4)
    yield Case("`linewise --help`", partial(run, COMMAND, "--help"), peer, imports, 1.34)


def robust(rng, folder):
    data, formula = numbers(rng, about(rng, 2e6), 5)
    frame = pl.DataFrame(data)
    yield Case(
        "HC3 errors, 2M × 5",
        lambda: slope_errors(formula, frame, se="hc3"),
        "polars-ds",
        lambda: polars_ds(frame, std_err="hc3"),
        4,
    )


def influence(rng, folder):
    data, formula = numbers(rng, about(rng, 2000), 5)
    frame = pd.DataFrame(data)
    yield Case(
        "Influence table, 2,000 × 5",
        lambda: lw.fit(formula, frame).influence(dfbetas=True)["dffits"],
        "statsmodels",
        lambda: smf.ols(formula, frame).fit().get_influence().summary_frame()["dffits"],
        400,
    )


def bootstrap(rng, folder):
    data, formula = numbers(rng, about(rng, 1000), 1)

    def slope(x, y, axis):
        x = x - x.mean(axis, keepdims=True)
        return (x * y).sum(axis) / (x * x).sum(axis)

    def peer():
        pair = (data["x0"], data["y"])
        return stats.bootstrap(pair, slope, paired=True, n_resamples=2000, method="percentile").standard_error

    yield Case(
        "2,000 bootstrap refits, 1,000 × 1",
        lambda: lw.fit(formula, data).bootstrap(2000)["std_error"][1],
        "scipy bootstrap",
        peer,
        3,
        0.15,
    )


def groups(rng, folder):
    count = about(rng, 20_000)
    data, formula = numbers(rng, 100 * count, 1)
    for name, keys in (("sorted", np.repeat(np.arange(count), 100)), ("shuffled", rng.permutation(100 * count) // 100)):
        frame = pl.DataFrame({**data, "g": keys})
        yield Case(
            f"20,000 groups of 100 rows, {name}",
            lambda frame=frame: lw.fit_by(formula, frame, "g").coefficients["std_error"][1::2],
            "polars-ds",
            lambda frame=frame: frame.group_by("g").agg(report(frame).alias("r")).sort("g")["r"].list.first().struct[2],
            16,
        )


def files(rng, folder):
    data, formula = numbers(rng, about(rng, 5e6), 5)
    frame = pl.DataFrame(data).select(pl.all().round(6))
    for name, write, read, target in (
        ("CSV", frame.write_csv, pl.read_csv, 1.3),
        ("Parquet", frame.write_parquet, pl.read_parquet, 1.5),
    ):
        write(path := folder / f"data.{name.lower()}")
        yield Case(
            f"{name}, 5M × 5",
            partial(slope_errors, formula, path),
            "polars and polars-ds",
            lambda read=read, path=path: polars_ds(read(path)),
            target,
        )
        path.unlink()


def negative_binomial(rng, folder):
    count = about(rng, 5e5)
    x = rng.normal(size=(count, 5))
    y = rng.poisson(np.exp(1 + x @ rng.uniform(-0.3, 0.3, 5)) * rng.gamma(2, 1 / 2, count))
    frame, design = pl.DataFrame({**{f"x{at}": x[:, at].copy() for at in range(5)}, "y": y}), sm.add_constant(x)
    yield Case(
        "Negative binomial, 500k × 5",
        lambda: lw.fit("y ~ .", frame, family="negative_binomial").coefficients["estimate"],
        "statsmodels",
        lambda: sm.NegativeBinomial(y, design).fit(disp=False).params[:-1],
        3,
        1e-2,
    )


def scikit_learn(rng, folder):
    from sklearn import linear_model

    from linewise.sklearn import LinearRegression

    data, formula = numbers(rng, about(rng, 1e6), 5)
    score = data.pop("y")
    x, y = np.column_stack(list(data.values())), 1.0 * (rng.logistic(size=len(score)) < score - score.mean())
    frame = pl.DataFrame({**data, "y": y})
    yield Case(
        "Logistic, 1M × 5",
        lambda: lw.fit(formula, frame, family="binomial").coefficients["estimate"][1:],
        "scikit-learn newton-cholesky",
        lambda: linear_model.LogisticRegression(C=np.inf, solver="newton-cholesky").fit(x, y).coef_[0],
        3,
        1e-2,
    )
    data, _ = numbers(rng, about(rng, 2e6), 10)
    target, features = data.pop("y"), np.column_stack(list(data.values()))
    yield Case(
        "scikit-learn adapter, 2M × 10",
        lambda: LinearRegression().fit(features, target).coef_,
        "scikit-learn",
        lambda: linear_model.LinearRegression().fit(features, target).coef_,
        6,
    )


def median(rng, folder):
    data, formula = numbers(rng, about(rng, 2e5), 10)
    frame = pd.DataFrame(data)
    yield Case(
        "Median regression, 200k × 10",
        lambda: lw.fit(formula, frame, method="quantile").coefficients["estimate"][1:],
        "statsmodels QuantReg (approximate)",
        lambda: smf.quantreg(formula, frame).fit().params[1:],
        5,
        1e-3,
    )


def lasso(rng, folder):
    """The two deal their folds differently, so their penalties and coefficients agree only roughly."""
    data, formula = numbers(rng, about(rng, 2e5), 100)
    x = np.column_stack([data[f"x{k}"] for k in range(100)])
    y = x[:, :10] @ rng.uniform(0.5, 1.5, 10) + rng.normal(size=len(x))
    for name, frame in (("polars", pl.DataFrame({**data, "y": y})), ("pandas", pd.DataFrame({**data, "y": y}))):
        yield Case(
            f"Lasso with 10 folds, 200k × 100, {name}",
            lambda frame=frame: lw.fit(formula, frame, method="lasso").coefficients["estimate"][1:11],
            "scikit-learn LassoCV",
            lambda: LassoCV(cv=10).fit(x, y).coef_[:10],
            8,
            1e-2,
        )


GROUPS = (
    one_predictor,
    several_predictors,
    text_factor,
    small,
    process,
    robust,
    median,
    lasso,
    influence,
    bootstrap,
    groups,
    files,
    negative_binomial,
    scikit_learn,
)
