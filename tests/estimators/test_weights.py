"""What weights mean: frequency weights against the table written out in full, sampling weights against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from support import close, mixed, said

import linewise as lw

COUNTS = pd.DataFrame({"exposed": [0, 0, 1, 1], "case": [0, 1, 0, 1], "people": [170, 30, 55, 45]})


def written_out(frame, column):
    return frame.loc[frame.index.repeat(frame[column])].reset_index(drop=True)


def numbers(table):
    return table.select_dtypes("number")


@pytest.mark.parametrize(
    "errors", [{}, {"se": "hc1"}, {"se": "hc3"}, {"cluster": "firm"}, {"cluster": "firm", "se": "cr1"}]
)
@pytest.mark.parametrize(
    ("formula", "family"),
    [
        ("log(y) ~ scale(x) + ns(z, 3) + g", "gaussian"),
        ("yes ~ poly(x, 2) + g", "binomial"),
        ("count ~ x + g", "poisson"),
    ],
)
def test_frequency_weights_give_what_the_full_table_gives(formula, family, errors):
    frame = mixed(80).assign(w=lambda d: d.w.round().astype(int))
    short = lw.fit(formula, frame, family=family, weights="w", weight_kind="frequency", chunk_rows=30, **errors)
    full = lw.fit(formula, written_out(frame, "w"), family=family, **errors)
    close(numbers(short.coefficients), numbers(full.coefficients), 1e-7)
    for name, value in vars(full.stats).items():
        if name not in ("se", "digits"):
            close(getattr(short.stats, name), value, 1e-7)
    for ask in (
        lambda m: m.anova(),
        lambda m: m.means("g"),
        lambda m: m.standardized(),
        lambda m: m.predict(frame[:3]),
    ):
        close(numbers(ask(short)), numbers(ask(full)), 1e-6)
    first_copies = np.cumsum(frame.w) - frame.w
    close(short.influence(True).drop(columns="row"), full.influence(True).drop(columns="row").iloc[first_copies], 1e-6)
    assert f"n = {frame.w.sum()}" in short.table()
    if family == "gaussian" and not errors:
        close(short.validate().rmse, full.validate().rmse)
        close(short.predict(frame[:2], scale="mean").fit, full.predict(frame[:2], scale="mean").fit)


@pytest.mark.parametrize(("outcome", "family"), [("y", "gaussian"), ("yes", "binomial"), ("count", "poisson")])
def test_sampling_weights_get_robust_errors_whatever_their_size(outcome, family):
    frame = mixed().assign(big=lambda d: d.w * 400)
    kind = {"weight_kind": "sampling"} if family == "gaussian" else {}
    model, small = (lw.fit(f"{outcome} ~ x", frame, family=family, weights=w, **kind) for w in ("big", "w"))
    peer = getattr(sm.families, family.capitalize())()
    other = smf.glm(f"{outcome} ~ x", frame, family=peer, var_weights=frame.w).fit(cov_type="HC0", tol=1e-12)
    close(model.coefficients.std_error, other.bse * (300 / 298) ** 0.5, 1e-6)
    close(numbers(model.predict({"x": 3})), numbers(small.predict({"x": 3})), 1e-8)
    assert (model.stats.n, model.stats.se, model.stats.aic, model.stats.lr) == (300, "hc1", None, None)
    assert "sampling weights" in str(model)
    with pytest.raises(lw.LinewiseError, match="Classical errors are wrong") as stop:
        model.refit(se="classical")
    assert [model.refit(**{"se": "classical", **way.options}).stats.se for way in stop.value.ways] == [
        "hc1",
        "classical",
    ]


def test_whole_weights_count_people_in_a_table_of_counts():
    full = lw.fit("case ~ exposed", written_out(COUNTS, "people"), family="binomial", se="hc3")
    by_site = pd.concat([COUNTS.assign(site="a", people=COUNTS.people - 20), COUNTS.assign(site="b", people=20)])
    for table in (COUNTS, by_site.assign(label=range(8))):
        model = lw.fit("case ~ exposed", table, family="binomial", weights="people", se="hc3")
        close(model.coefficients.std_error, full.coefficients.std_error, 1e-7)
        assert "n = 300" in model.table() and model.stats.n == len(table) and "table of counts" in said(model)


def test_resampling_a_table_of_counts_draws_people_and_not_cells():
    model = lw.fit("case ~ exposed", COUNTS, family="binomial", weights="people")
    close(model.bootstrap(150, seed=1).std_error, model.coefficients.std_error, 0.2)
    validation = model.validate()
    assert validation.n == 300 and 0 < validation.log_loss - validation.in_sample.log_loss < 0.03
    line = lw.fit("case ~ exposed", COUNTS, weights="people", weight_kind="frequency")
    close(line.bootstrap(2000, seed=1).std_error, line.refit(se="hc1").coefficients.std_error, 0.05)


def test_whole_weights_on_single_people_are_a_question():
    frame = mixed().assign(w=lambda d: (d.w * 400).round(), x=lambda d: d.x.round())
    with pytest.raises(lw.LinewiseError, match="weights in w are whole numbers") as stop:
        lw.fit("yes ~ x", frame, family="binomial", weights="w")
    counted, sampled = (
        lw.fit("yes ~ x", frame, family="binomial", weights="w", **way.options) for way in stop.value.ways
    )
    assert (counted.stats.n, sampled.stats.n, sampled.stats.se) == (frame.w.sum(), 300, "hc1")
    assert lw.fit("yes ~ x", frame, family="binomial", weights="w", se="hc1").coefficients.equals(sampled.coefficients)


def test_all_groups_share_one_meaning_of_the_weights():
    frame = mixed().assign(w=lambda d: np.where(d.g == "a", 900.0, d.w * 400))
    groups = lw.fit_by("yes ~ x", frame, by="g", family="binomial", weights="w").coefficients
    own = lw.fit("yes ~ x", frame[frame.g == "a"], family="binomial", se="hc1").coefficients
    close(groups.std_error[:2], own.std_error, 1e-7)
    lines = lw.fit_by("y ~ x", frame, by="g", weights="w", weight_kind="sampling").coefficients
    close(lines.std_error[:2], lw.fit("y ~ x", frame[frame.g == "a"], se="hc1").coefficients.std_error)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"weight_kind": "sampling"}, "Name their column"),
        ({"weights": "w", "weight_kind": "frequency"}, "holds fractions"),
        ({"weights": "w", "weight_kind": "sampling", "method": "huber"}, "takes precision weights"),
        ({"weights": "count", "weight_kind": "frequency", "se": "hac"}, "single observations"),
        ({"weights": "count", "weight_kind": "frequency", "difference": True}, "no one change"),
    ],
)
def test_weights_that_cannot_mean_that_are_refused(options, words):
    with pytest.raises(lw.LinewiseError, match=words):
        lw.fit("y ~ x", mixed(), **options)


@pytest.mark.parametrize("family", ["binomial", "quasibinomial"])
def test_a_share_is_not_the_outcome_of_each_of_its_people(family):
    shares = pd.DataFrame({"x": [0, 1, 2, 3], "p": [0.1, 0.4, 0.5, 0.9], "n": [10, 20, 10, 30]})
    with pytest.raises(lw.DataError, match="number of trials"):
        lw.fit("p ~ x", shares, family=family, weights="n", weight_kind="frequency")


def test_a_quasi_fit_does_not_count_whole_weights_as_people():
    frame = mixed().assign(w=lambda d: (700 * d.w).round())
    model = lw.fit("yes ~ x", frame, family="quasibinomial", weights="w")
    other = smf.glm("yes ~ x", frame, family=sm.families.Binomial(), var_weights=frame.w).fit(scale="X2", tol=1e-12)
    close(model.coefficients[["estimate", "std_error"]].T, [other.params, other.bse], 1e-6)
    assert "trials" not in str(model.explain())
    tables = [mixed(seed=seed).assign(w=frame.w) for seed in range(10)]
    for formula, weights in (("yes ~ x", "w"), ("cbind(yes * w, (1 - yes) * w) ~ x", None)):
        checks = (lw.fit(formula, table, family="quasibinomial", weights=weights).check() for table in tables)
        assert sum(own["linearity"].verdict != "ok" for own in checks) <= 2


def test_a_sampling_weight_is_no_precision():
    frame = mixed().assign(w=lambda d: d.w**3)
    model = lw.fit("y ~ x", frame, weights="w", weight_kind="sampling")
    other = smf.wls("y ~ x", frame, weights=frame.w / frame.w.mean()).fit()
    theirs, ours = sm.OLS(other.model.wendog, other.model.wexog).fit().get_influence(), model.influence()
    close(ours.standardized, other.resid / np.sqrt(other.scale * (1 - theirs.hat_matrix_diag)))
    close(ours.studentized, other.resid / np.sqrt(theirs.sigma2_not_obsi * (1 - theirs.hat_matrix_diag)))
    close(ours[["cooks_d", "dffits"]].T, [theirs.cooks_distance[0], theirs.dffits[0]])
    with pytest.raises(lw.OptionError, match="more precise"):
        model.inverse(21, weight=100)


def test_a_fraction_that_is_no_count_of_events_takes_frequency_weights():
    frame = pd.DataFrame({"x": range(5), "p": [0.12, 0.35, 0.41, 0.7, 0.74], "n": [10, 20, 10, 30, 5]})
    model = lw.fit("p ~ x", frame, family="quasibinomial", weights="n", weight_kind="frequency")
    other = smf.glm("p ~ x", frame.loc[frame.index.repeat(frame.n)], family=sm.families.Binomial()).fit(scale="X2")
    close(model.coefficients[["estimate", "std_error"]].T, [other.params, other.bse], 1e-6)
    assert "number of trials" in " ".join(str(model).split())
