import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn import linear_model
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from support import DATA, close, mixed

import linewise as lw
from linewise.sklearn import LinearRegression


@pytest.mark.filterwarnings("ignore")
def test_conformance_but_for_more_columns_than_rows():
    failed = [r for r in check_estimator(LinearRegression(), on_fail=None) if r["status"] == "failed"]
    assert len(failed) <= 4
    for result in failed:
        assert "more rows than coefficients" in str(result["exception"]) + str(result["exception"].__cause__), result


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("outcomes", ["y", ["y"], ["y", "count"]])
def test_it_stands_in_for_scikit_learn(intercept, outcomes):
    frame = mixed()
    x, y = frame[["x", "z"]], frame[outcomes]
    ours, theirs = (
        kind(fit_intercept=intercept).fit(x, y, frame.w) for kind in (LinearRegression, linear_model.LinearRegression)
    )
    for found, expected in (
        (ours.coef_, theirs.coef_),
        (ours.intercept_, theirs.intercept_),
        (ours.predict(x), theirs.predict(x)),
    ):
        assert np.shape(found) == np.shape(expected)
        close(found, expected)
    close(*(cross_val_score(make_pipeline(StandardScaler(), model), x, y) for model in (ours, theirs)))


def test_mixed_scales():
    frame = pd.read_csv(DATA / "traps" / "data" / "mixed-scales.csv")
    fitted = LinearRegression().fit(frame[["revenue", "rate"]], frame.spend)
    close(fitted.coef_, [2.0858938768613312e-08, 290.7422750966136], 1e-10)
    assert fitted.model_.coefficients["term"].to_list() == ["(Intercept)", "revenue", "rate"]


def test_an_aliased_column_is_zero_with_a_warning():
    with pytest.warns(UserWarning, match="x1"):
        close(LinearRegression().fit([[0, 0], [1, 1], [2, 2]], [0, 1, 2]).coef_, [1, 0])


def test_fits_with_no_scatter_still_have_coefficients():
    close(LinearRegression().fit([[1], [3]], [1, 5]).coef_, [2])
    flat = LinearRegression().fit([[1], [2], [4]], [7, 7, 7])
    assert (flat.coef_.tolist(), flat.intercept_, flat.model_) == ([0], 7, None)


def test_a_pickle_holds_no_training_rows():
    frame = mixed(20_000)
    data = pickle.dumps(LinearRegression().fit(frame[["x"]], frame.y))
    assert len(data) < 10_000
    with pytest.raises(lw.LinewiseError, match="needs the data rows"):
        pickle.loads(data).model_.influence()


def test_float32_columns_of_a_mixed_frame_keep_their_rounding():
    frame = mixed()
    features = frame[["w", "x", "z"]].astype({"x": "f4", "z": "f4"}).assign(total=lambda d: d.x + d.z)
    with pytest.warns(UserWarning, match="total"):
        assert LinearRegression().fit(features, frame.y).coef_[3] == 0
