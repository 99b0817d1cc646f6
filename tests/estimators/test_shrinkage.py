import json

import numpy as np
import pandas as pd
import pytest
from scipy import special
from shrinkage_peers import shrunken
from sklearn import linear_model
from support import close, mixed, said

import linewise as lw
from linewise import sklearn as ours
from linewise.api.model import result_of
from linewise.data.source import Scan
from linewise.estimators.shrinkage.record import shrinkage_of
from linewise.passes.folds import tuning_folds
from linewise.solver.shrinkage.least_squares import lasso_path
from linewise.solver.shrinkage.standardised import DenseRows, from_rows
from linewise.store.saving import checksum

METHODS = pytest.mark.parametrize("method", ["lasso", "ridge"])


def table(rows, columns, seed=0):
    """Correlated columns in far different units, of which three matter."""
    rng = np.random.default_rng(seed)
    z = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1)) / 2
    x = (z + 1) * 10.0 ** rng.integers(-3, 4, columns)
    linear = z[:, :3] @ [1.5, -1, 0.5]
    frame = pd.DataFrame(x).add_prefix("x")
    formula = " + ".join(frame)
    outcomes = {"y": linear + rng.normal(size=rows), "yes": rng.binomial(1, special.expit(linear))}
    return frame.assign(**outcomes, w=rng.uniform(0.2, 3, rows)), x, formula


@METHODS
@pytest.mark.parametrize("shape", [(200, 8), (25, 60)])
@pytest.mark.parametrize(("weighted", "intercept"), [(False, True), (True, True), (True, False)])
def test_a_numeric_fit_is_scikit_learns(method, shape, weighted, intercept):
    frame, x, terms = table(*shape)
    model = lw.fit(f"y ~ {int(intercept)} + {terms}", frame, method=method, weights="w" if weighted else None)
    expected = shrunken(method, x, frame.y, model.stats.penalty, frame.w if weighted else None, intercept)
    close(model.coefficients.estimate, expected, 1e-6)
    close(model.predict(frame).fit, np.column_stack([np.ones(len(x)), x][not intercept :]) @ expected, 1e-6, 1e-8)


@METHODS
@pytest.mark.parametrize(("shape", "weights"), [((150, 6), "w"), ((30, 40), None)])
def test_a_yes_no_fit_is_scikit_learns(method, shape, weights):
    frame, x, terms = table(*shape)
    model = lw.fit(f"yes ~ {terms}", frame, method=method, family="binomial", penalty=0.06, weights=weights)
    close(model.coefficients.estimate, shrunken(method, x, frame.yes, 0.06, frame.get(weights), yes_no=True), 1e-6)


@pytest.mark.parametrize("seed", range(16))
def test_the_path_is_optimal_among_copies_ties_and_sums(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(0, 2, (rows := rng.choice([8, 40]), 15)).astype(float)
    x, y = np.column_stack([x, x[:, :2], 1 - x[:, 0], x[:, :3].sum(axis=1)]), x[:, 0] + rng.integers(0, 3, rows)
    problem, penalties = from_rows(DenseRows(x, y, np.ones(rows), np.zeros(rows)), True), np.geomspace(2, 1e-4, 25)
    path, z = lasso_path(problem, penalties), (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-9)
    pulls = (y - y.mean() - path @ z.T) @ z / rows / penalties[:, None]
    assert np.abs(pulls).max() < 1 + 1e-7
    close(pulls[path != 0], np.sign(path[path != 0]), 1e-7)


@pytest.mark.parametrize(
    ("options", "rows"),
    [({}, 300), ({"cluster": "firm"}, 300), ({"order": "t"}, 300), ({}, 45), ({"family": "binomial"}, 120)],
)
def test_the_held_out_loss_is_that_of_refits(options, rows):
    frame, outcome = mixed(rows), "yes" if "family" in options else "y"
    kind = {"weight_kind": "sampling"} if outcome == "yes" else {}
    fit = result_of(lw.fit(f"{outcome} ~ x + z + firm", frame, method="lasso", weights="w", **options, **kind)).fit
    tuning, folds, chunk = shrinkage_of(fit).tuning, tuning_folds(fit.data(), 10, 5, 0), fit.sample(rows).rows.chunk
    frame = frame.iloc[chunk.row_numbers - 1].assign(fold=folds.assign(chunk))
    x, y, losses = frame[["x", "z", "firm"]].to_numpy(), frame[outcome].to_numpy(), []
    for fold in folds.tested:
        own, others = frame.fold == fold, frame.fold < fold if "order" in options else frame.fold != fold
        assert "cluster" not in options or not set(frame.firm[own]) & set(frame.firm[others])
        assert "order" not in options or frame.t[others].max() < frame.t[own].min()
        found = shrunken("lasso", x[others], y[others], tuning.penalties[12], frame.w[others], yes_no=bool(kind))
        linear = found[0] + x[own] @ found[1:]
        loss = np.logaddexp(0, linear) - y[own] * linear if kind else (y[own] - linear) ** 2
        losses += zip(loss, frame.w[own], strict=True)
    close(tuning.losses[12], np.average(np.array(losses)[:, 0], weights=np.array(losses)[:, 1]), 1e-4 if kind else 1e-8)
    assert shrinkage_of(fit).penalty == tuning.penalties[tuning.losses.argmin()]


def test_a_streamed_file_is_read_once_and_gives_the_frames_fit(tmp_path, monkeypatch):
    frame, _, terms = table(600, 5)
    frame.to_csv(tmp_path / "wide.csv", index=False)
    passes, reduce = [], Scan.reduce
    expected = lw.fit(f"y ~ {terms}", frame, method="lasso").coefficients.estimate
    monkeypatch.setattr(Scan, "reduce", lambda *arguments: passes.append(1) or reduce(*arguments))
    close(
        lw.fit(f"y ~ {terms}", tmp_path / "wide.csv", method="lasso", chunk_rows=70).coefficients["estimate"], expected
    )
    assert len(passes) == 1


@METHODS
def test_factors_offsets_and_a_far_origin(method):
    frame = mixed().assign(far=lambda rows: 1e9 + np.round(rows.x * 64) / 64, same=3.7)
    model = lw.fit("y ~ far + same + h * z + offset(w)", frame, method=method, penalty=0.05)
    levels = pd.get_dummies(frame.h).to_numpy()[:, 1:]
    x = np.column_stack([frame.far - 1e9, levels, frame.z, levels * frame[["z"]].to_numpy()])
    close(model.coefficients.estimate[1:], np.insert(shrunken(method, x, frame.y - frame.w, 0.05)[1:], 1, 0), 1e-6)
    assert "coefficient of 0: same" in said(model)


def test_a_date_can_be_shrunk_to_zero():
    frame = mixed().assign(day=lambda rows: pd.Timestamp("2020-01-01") + pd.to_timedelta(rows.t, "D"))
    assert lw.fit("y ~ day + x", frame, method="lasso", penalty=1).coefficients.estimate[1] == 0


def test_a_table_of_counts_is_tuned_as_its_observations():
    cells = pd.DataFrame({"g": list("aabbcc"), "yes": [0, 1] * 3, "n": [300, 100, 200, 200, 100, 300]})
    model = lw.fit("yes ~ g", cells, family="binomial", method="ridge", weights="n")
    close(model.predict({"g": list("abc")})["fit"], [0.25, 0.5, 0.75], 0.05)


def test_validation_tunes_inside_each_fold_and_noise_is_called_noise():
    frame, _, terms = table(40, 50)
    frame["y"] = np.random.default_rng(3).normal(size=40)
    model, late = lw.fit(f"y ~ {terms}", frame, method="lasso", order=True), frame[30:]
    early = lw.fit(f"y ~ {terms}", frame[:30], method="lasso", order=True)
    assert early.stats.penalty != model.stats.penalty
    close(model.validate(holdout=0.25).mae, (late.y - early.predict(late).fit).abs().mean())
    assert "no more than noise" in said(model)


def test_ridges_degrees_of_freedom_are_the_trace_of_its_hat_matrix():
    frame, x, terms = table(20, 30)
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    hat = z @ np.linalg.solve(z.T @ z + 20 * 0.5 * np.eye(30), z.T)
    close(lw.fit(f"y ~ {terms}", frame, method="ridge", penalty=0.5).stats.effective_df, np.trace(hat))


def test_a_wide_model_is_saved_and_a_damaged_penalty_refused(tmp_path):
    frame, _, terms = table(15, 40)
    model, path = lw.fit(f"y ~ {terms}", frame, method="ridge"), tmp_path / "model.json"
    model.save(path)
    assert str(lw.load(path)) == str(model)
    close(lw.load(path).predict(frame).fit, model.fitted)
    content = json.loads(path.read_text())
    content["model"]["estimator"]["tuning"]["penalties"].pop()
    path.write_text(json.dumps({**content, "checksum": checksum(content["model"])}))
    with pytest.raises(lw.LinewiseError, match="damaged"):
        lw.load(path)


@pytest.mark.parametrize(
    ("formula", "options", "words"),
    [
        ("y ~ x", {"se": "hc3"}, "no standard errors"),
        ("y ~ 1", {}, "no predictor"),
        ("y ~ x", {"cluster": ["firm", "g"]}, "only one column"),
        ("y ~ x", {"difference": True}, "difference belongs"),
        ("y ~ x", {"select": "aic"}, "not for lasso"),
        ("count ~ x", {"family": "poisson"}, "gaussian or binomial"),
    ],
)
def test_each_refusal_has_a_way_on(formula, options, words):
    options = {"method": "lasso", **options}
    with pytest.raises(lw.OptionError, match=words) as error:
        lw.fit(formula, mixed(), **options)
    assert lw.fit(formula, mixed(), **{**options, **error.value.ways[0].options}).stats.n > 290


@pytest.mark.parametrize(
    ("formula", "rows", "options", "words"),
    [
        ("y ~ x", 4, {}, "at least 5 rows"),
        ("I(0 * y + 0.1) ~ x", 300, {}, "same in every fitted row"),
        ("y ~ 0 + I(0 * x + 2) + z", 300, {}, "stands for an intercept"),
        ("y ~ log(x - 5)", 300, {}, "no finite value in row"),
        ("count ~ x", 300, {"family": "binomial"}, "yes/no outcome is 0 or 1"),
        ("y ~ I(x * 1e200)", 300, {}, "other units"),
        ("yes ~ h + x", 300, {"family": "binomial"}, "takes up to 2[0-9]+ of them"),
    ],
)
def test_data_that_allow_no_fit(formula, rows, options, words, monkeypatch):
    monkeypatch.setattr("linewise.passes.dealing.MOST_CELLS", 3000)
    with pytest.raises(lw.DataError, match=words):
        lw.fit(formula, mixed(rows), method="lasso", **options)


@pytest.mark.parametrize("shape", [(60, 5), (12, 20)])
@pytest.mark.parametrize(("name", "exact"), [("Lasso", {"tol": 1e-14, "max_iter": 10**6}), ("Ridge", {})])
def test_the_stand_ins_give_scikit_learns_numbers(shape, name, exact):
    frame, x, _ = table(*shape)
    x = x / x.std(axis=0) * np.linspace(0.5, 3, shape[1])
    for y in (frame.y, frame[["y"]], frame[["y", "yes"]]):
        found = getattr(ours, name)(0.1).fit(x, y, frame.w)
        expected = getattr(linear_model, name)(0.1, **exact).fit(x, y, frame.w)
        for own, theirs in ((found.coef_, expected.coef_), (found.intercept_, expected.intercept_)):
            assert np.shape(own) == np.shape(theirs)
            close(own, theirs, 1e-6)


def test_the_standardized_estimators_are_linewises_fits():
    frame, x, _ = table(80, 5)
    for method, estimator in (("lasso", ours.StandardizedLasso()), ("ridge", ours.StandardizedRidge(0.3))):
        fitted = estimator.fit(x, frame.y)
        close([fitted.intercept_, *fitted.coef_], shrunken(method, x, frame.y, fitted.penalty_), 1e-6)


@pytest.mark.parametrize("method", ["lasso", "ridge"])
def test_a_weak_but_certain_signal_is_not_called_noise(method):
    rng = np.random.default_rng(0)
    x, z = rng.normal(size=(2, 5000))
    frame = pd.DataFrame({"x": x, "z": z, "y": 0.3 * x + rng.lognormal(size=5000)})
    assert np.corrcoef(x, frame.y)[0, 1] * np.sqrt(5000) > 7
    assert "no more than noise" not in said(lw.fit("y ~ x + z", frame, method=method))
