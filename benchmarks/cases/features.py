"""Every feature, through the library, the command and the page, with its fastest peer where it has one."""

import json
import subprocess
import sys
import urllib.request
from functools import partial
from itertools import count

import numpy as np
import pandas as pd
import polars as pl
import statsmodels.api as sm
import statsmodels.formula.api as smf
from cases.targets import COMMAND, run
from sklearn import linear_model, model_selection
from timing import Case, about, numbers

import linewise as lw

SIZES = {"100": 100, "100k": 100_000, "5M": 5_000_000}
FORMULA = "y ~ x0 + x1 + g"


def table(rng, rows):
    frame = pd.DataFrame(numbers(rng, rows, 2)[0])
    frame["g"] = np.array(["north", "south", "west"])[rng.integers(0, 3, rows)]
    frame["few"], frame["many"] = rng.integers(0, 20, rows), rng.permutation(rows) // 5
    frame["count"] = rng.poisson(np.exp(0.3 * frame.x0))
    return frame


def pairs(frame, data):
    """Each feature from the table to its answer, and the peer's way to the same answer."""
    fit = partial(lw.fit, FORMULA, data)

    def ols(formula=FORMULA, **options):
        return smf.ols(formula, frame).fit(**options)

    def error(**options):
        return fit(**options).coefficients["std_error"].to_numpy()[1]

    def folds():
        model, split = linear_model.LinearRegression(), model_selection.KFold(10, shuffle=True)
        return np.std(frame.y - model_selection.cross_val_predict(model, frame[["x0", "x1"]], frame.y, cv=split))

    def peer_description():
        numeric = frame.select_dtypes("number")
        return (numeric.describe(), numeric.corr("spearman"), frame.g.value_counts(), numeric.corr())[3].iloc[0, 1]

    yield "Newey-West", partial(error, se="hac", lag=5), lambda: ols(cov_type="HAC", cov_kwds={"maxlags": 5}).bse["x0"]
    yield (
        "CR1",
        partial(error, cluster="many", se="cr1"),
        lambda: ols(cov_type="cluster", cov_kwds={"groups": frame.many}).bse["x0"],
    )
    yield "CR2", partial(error, cluster="few"), None
    yield "ANOVA", lambda: fit().anova()["f"][0], lambda: sm.stats.anova_lm(ols(), typ=2).F["x0"]
    yield "constraints", lambda: fit().test("x0 = x1").f, lambda: ols().f_test("x0 = x1").fvalue
    yield "pairwise means", lambda: fit().pairwise("g", adjust="holm"), None
    yield (
        "predict",
        lambda: fit().predict(data)["pi_low"],
        lambda: ols().get_prediction(frame).summary_frame().obs_ci_lower,
    )
    yield "influence", lambda: fit().influence()["cooks_d"], lambda: ols().get_influence().cooks_distance[0]
    yield (
        "compare",
        lambda: lw.compare(lw.fit("y ~ x0", data), fit()).stats["f"][1],
        lambda: ols().compare_f_test(ols("y ~ x0"))[0],
    )
    yield "leave-one-out", lambda: fit().validate().press, lambda: ols().get_influence().ess_press
    yield "10 folds", lambda: lw.fit("y ~ x0 + x1", data).validate(10).rmse, folds
    yield "Huber", partial(error, method="huber"), lambda: smf.rlm(FORMULA, frame).fit().bse["x0"]
    yield (
        "Poisson",
        lambda: lw.fit("count ~ x0 + g", data, family="poisson").stats.log_likelihood,
        lambda: smf.poisson("count ~ x0 + g", frame).fit(disp=0).llf,
    )
    yield "explore", lambda: lw.explore(data).correlations["pearson"][0], peer_description
    yield "check", lambda: fit().check(), None
    yield "explain", lambda: str(fit().explain()), None


def library(size, rng, folder):
    frame = table(rng, about(rng, SIZES[size]))
    for kind, data in (("pandas", frame), ("polars", pl.from_pandas(frame))):
        for name, ours, peer in pairs(frame, data):
            peer_name = {"10 folds": "scikit-learn", "explore": "pandas"}.get(name, "statsmodels")
            # Folds are random, and Huber's constant differs in its fifth digit.
            rtol = {"10 folds": 0.1, "Huber": 1e-3}.get(name, 1e-5)
            yield Case(f"{name}, {size}, {kind}", ours, peer_name, peer if kind == "pandas" else None, 1, rtol)


def command(size, rng, folder):
    frame, path, saved = pl.from_pandas(table(rng, about(rng, SIZES[size]))), folder / "data.csv", folder / "model.json"
    frame.write_csv(path, float_precision=6)
    script = (
        f"import sys, pandas, statsmodels.formula.api as s; print(s.ols('{FORMULA}', "
        "pandas.%s(sys.argv[1])).fit().summary())"
    )
    files = [("CSV", path, "read_csv")]
    if len(frame) < 1_000_000:
        frame.to_pandas().to_excel(folder / "data.xlsx", index=False)
        files.append(("workbook", folder / "data.xlsx", "read_excel"))
    for name, file, reader in files:
        ours = partial(run, COMMAND, "fit", file, FORMULA, "--save", saved)
        yield Case(
            f"`fit` with checks, {size}, {name}",
            ours,
            "script",
            partial(run, sys.executable, "-c", script % reader, file),
        )
    for words in (
        ["explore", path],
        ["predict", saved, path, "-o", folder / "out.csv"],
        ["report", path, FORMULA, "-o", folder / "out.html"],
    ):
        yield Case(f"`{words[0]}`, {size}, CSV", partial(run, COMMAND, *words))


def page(size, rng, folder):
    pl.from_pandas(table(rng, about(rng, SIZES[size]))).write_csv(folder / "data.csv", float_precision=6)
    with subprocess.Popen(
        [COMMAND, "serve", folder / "data.csv", "--no-browser"], stdout=subprocess.PIPE, text=True
    ) as server:
        address, _, token = server.stdout.readline().split()[-1].partition("?token=")

        def ask(route, **content):
            body = json.dumps(content).encode() if content else None
            return json.load(
                urllib.request.urlopen(
                    urllib.request.Request(f"{address}api/{route}", body, {"X-Linewise-Token": token})
                )
            )

        try:
            key, fresh = ask("state")["file"], count()
            # Trailing spaces make each formula new, so that no fit is reused.
            for section, name in (("explanation", "numbers and verdicts"), ("figure", "fit and figure")):
                yield Case(
                    f"page: {name}, {size}",
                    lambda own=section: ask("section", table=key, formula=FORMULA + " " * next(fresh), section=own),
                )
        finally:
            server.terminate()


def named(function, size):
    group = partial(function, size)
    group.__name__ = f"{function.__name__}_{size}"
    return group


GROUPS = tuple(named(function, size) for function in (library, command, page) for size in SIZES)
