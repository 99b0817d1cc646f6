"""The mean of a logged outcome, beside that of the lognormal law that the rows were drawn from."""

import json

import numpy as np
import pandas as pd
import pytest
from support import close, said

import linewise as lw
from linewise.store.saving import checksum

pytestmark = pytest.mark.filterwarnings("ignore::linewise.LimitsWarning")


def rmse(errors, weights=None):
    return np.sqrt(np.average(np.square(errors), weights=weights))


def test_a_mixed_mean_has_the_variance_of_the_groups_and_of_the_errors():
    rng, g = np.random.default_rng(0), np.arange(10_000) // 2
    rows = pd.DataFrame({"g": g, "f": ["a", "b"] * 5000, "y": rng.lognormal(rng.normal(size=5000)[g])})
    model = lw.fit("log(y) ~ f + (1 | g)", rows)
    close(model.means("f", scale="mean").estimate, [np.e, np.e], 0.05)
    close(model.predict({"f": ["a", "b"]}, scale="mean").fit, model.means("f", scale="mean").estimate)
    known = model.predict(rows, scale="mean").fit
    close(known.mean(), rows.y.mean(), 0.03)
    close(model.validate(3, scale="mean").in_sample.rmse, rmse(rows.y - known))


@pytest.mark.parametrize(("fixed", "random"), [("t", "t"), ("factor(t)", "t"), ("factor(t)", "0 + factor(t)")])
def test_an_adjusted_mean_follows_a_random_slope(fixed, random):
    rng, g, t = np.random.default_rng(1), np.arange(18_000) // 6, np.arange(18_000) % 3
    y = rng.lognormal(rng.normal(0, 0.5, 3000)[g] + rng.normal(0, 0.6, 3000)[g] * t, 0.5)
    model = lw.fit(f"log(y) ~ {fixed} + ({random} | g)", pd.DataFrame({"g": g, "t": t, "y": y}))
    means = model.means("t", at={"t": [0, 2]}, scale="mean").estimate
    close(means, np.exp((0.5 + 0.36 * np.array([0, 4])) / 2), 0.07)
    close(means, model.predict(t=[0, 2], scale="mean").fit)


def test_the_mean_is_that_of_the_rows_own_precision(tmp_path):
    rng, w = np.random.default_rng(0), np.tile([1.0, 10], 10_000)
    rows = pd.DataFrame({"w": w, "f": np.where(w > 1, "b", "a"), "y": rng.lognormal(0, w**-0.5)})
    model, new, truth = lw.fit("log(y) ~ 1", rows, weights="w"), {"w": [1, 10]}, np.exp([1 / 2, 1 / 20])
    close(model.predict(new, scale="mean").fit, truth, 0.02)
    smeared = [np.exp(model.fitted + model.residuals * np.sqrt(w / own)).mean() for own in new["w"]]
    close(model.predict(new, scale="mean").fit, smeared, 1e-3)
    close(model.validate(scale="mean").in_sample.rmse, rmse(rows.y - model.predict(scale="mean").fit, w))
    close(lw.fit("log(y) ~ w", rows, weights="w").means("w", scale="mean").estimate, truth, 0.02)
    assert lw.fit("log(y) ~ f", rows, weights="w").means("f", scale="mean").scale[0].endswith("the fitted weights")

    model.save(path := tmp_path / "model.json")
    close(lw.load(path).predict(new, scale="mean")["fit"], smeared, 1e-3)
    saved = json.loads(path.read_text())
    del saved["model"]["domain"]["smearing_by_weight"]
    path.write_text(json.dumps(saved | {"format_version": 3, "checksum": checksum(saved["model"])}))
    close(lw.load(path).predict(new, scale="mean")["fit"], truth, 0.02)


def countries(rows=300):
    """Populations that say nothing about the scatter, so that every row has the mean exp(1 / 8)."""
    rng = np.random.default_rng(0)
    return pd.DataFrame({"w": rng.lognormal(15, 2, rows), "g": np.arange(rows) % 30, "y": rng.lognormal(0, 0.5, rows)})


def test_weights_that_are_no_precisions_do_not_inflate_the_mean(tmp_path):
    rows = countries()
    (model := lw.fit("log(y) ~ 1", rows, weights="w", chunk_rows=70)).save(path := tmp_path / "model.json")
    for own, new in ((model, None), (lw.load(path), rows)):
        with pytest.warns(lw.ReadingWarning, match="one factor.*sampling"):
            close(own.predict(new, scale="mean").fit, np.full(300, rows.y.mean()))
    close((validated := model.validate(scale="mean")).in_sample.rmse, rmse(rows.y - rows.y.mean(), rows.w))
    assert "one factor" in said(validated)
    with pytest.warns(lw.ReadingWarning, match="one factor"):
        close(lw.fit("log(y) ~ (1 | g)", rows, weights="w").predict(scale="mean").fit.mean(), np.exp(1 / 8), 0.15)

    saved = json.loads(path.read_text())
    path.write_text(json.dumps(saved | {"format_version": 3}))
    with pytest.warns(lw.ReadingWarning, match="The mean is null for"):
        assert lw.load(path).predict(rows, scale="mean").fit.max() < 1.5 * np.exp(1 / 8)


def test_a_weight_far_below_the_fitted_ones_has_no_mean():
    rng, w = np.random.default_rng(0), np.tile([100.0, 400], 5000)
    model = lw.fit("log(y) ~ w", pd.DataFrame({"w": w, "y": rng.lognormal(0, 5 * w**-0.5)}), weights="w")
    with pytest.warns(lw.ReadingWarning, match="null for 1 row"):
        close(model.predict(w=[50, 1], scale="mean").fit, [np.exp(25 / 50 / 2), np.nan], 0.05)
    with pytest.raises(lw.DataError, match="so small a weight"):
        model.means("w", at={"w": [1, 100]}, scale="mean")
