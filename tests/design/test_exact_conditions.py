"""Conditions and intervals pick the rows that plain Python picks."""

import numpy as np
import pandas as pd
import pytest

import linewise as lw

ID = 2**60 + 1


@pytest.mark.parametrize("as_file", [False, True])
@pytest.mark.parametrize(
    ("where", "kept"),
    [(f"id == {ID}", [1]), (f"({ID}) == id", [1]), (f"id != {ID}", [0, 2, 3]), (f"id %in% c({ID}, {ID + 2})", [1, 3])],
)
def test_a_long_identifier_is_matched_to_its_last_digit(where, kept, as_file, tmp_path, rng):
    data = pd.DataFrame({"id": [2**60 + at for at in range(4)] * 5, "y": rng.normal(size=20)})
    data.to_csv(tmp_path / "ids.csv", index=False)
    model = lw.fit("y ~ 1", tmp_path / "ids.csv" if as_file else data, where=where)
    assert model.coefficients["estimate"][0] == pytest.approx(data.y[(data.id - 2**60).isin(kept)].mean())


def test_a_long_identifier_is_not_sought_among_floats(rng):
    with pytest.raises(lw.DataError, match="from its neighbours"):
        lw.fit("y ~ 1", {"id": np.full(9, 2.0**60), "y": rng.normal(size=9)}, where=f"id == {ID}")


@pytest.mark.parametrize("where", ["abs(x) <= 0.2", "(x) <= 0.2", "10 * x <= 2", "-x >= -0.2"])
def test_float32_values_are_compared_as_they_were_typed(where, rng):
    data = {"x": np.float32([0.1, 0.2, 0.3, 0] * 5), "y": rng.normal(size=20)}
    assert lw.fit("y ~ 1", data, where=where).stats.n == 15


def test_groups_share_the_intervals_of_the_whole_table(rng):
    data = pd.DataFrame({"s": ["p", "q"] * 40, "x": rng.uniform(size=80), "y": rng.normal(size=80)})
    means = data.groupby(["s", pd.cut(data.x, 3)], observed=True).y.mean().to_numpy(copy=True).reshape(2, 3)
    means[:, 1:] -= means[:, :1]
    np.testing.assert_allclose(lw.fit_by("y ~ cut(x, 3)", data, by="s").coefficients.estimate, means.ravel())


@pytest.mark.parametrize("dtype", ["int64", "uint64"])
@pytest.mark.parametrize(
    ("where", "kept"),
    [
        (f"id > {ID}", [2, 3]),
        (f"{ID} >= id", [0, 1]),
        (f"-{ID} < id & id < {ID}", [0]),
        ({"id": {">=": ID}}, [1, 2, 3]),
        ({"id": f"<={ID}"}, [0, 1]),
        ("id > other", [2, 3]),
        ("id != other", [0, 2, 3]),
    ],
)
def test_long_whole_numbers_are_ordered_to_their_last_digit(where, kept, dtype, rng):
    ids = np.array([2**60 + at for at in range(4)] * 5, dtype=dtype)
    data = pd.DataFrame({"id": ids, "other": ID, "y": rng.normal(size=20)})
    model = lw.fit("y ~ 1", data, where=where)
    assert model.coefficients["estimate"][0] == pytest.approx(data.y[(data.id - 2**60).isin(kept)].mean())
    assert "after" not in str(model) and "later" not in str(model)


def test_a_long_threshold_is_saved_with_its_digits(tmp_path, rng):
    data = pd.DataFrame({"id": [2**60 + at for at in range(4)] * 5, "y": rng.normal(size=20)})
    lw.fit(f"y ~ I(id > {ID})", data).save(tmp_path / "model.json")
    predicted = lw.load(tmp_path / "model.json").predict(data)["fit"]
    np.testing.assert_allclose(predicted, data.y.groupby(data.id > ID).transform("mean"))


@pytest.mark.parametrize("where", [f"id >= {ID}", "id >= other", "id == other"])
def test_an_order_that_floats_cannot_settle_is_refused(where, tmp_path, rng):
    data = pd.DataFrame({"id": [2**60 + 1000 * at for at in range(20)], "other": ID, "y": rng.normal(size=20)})
    data.to_csv(tmp_path / "ids.csv", index=False)
    with pytest.raises(lw.DataError, match="cannot tell"):
        lw.fit("y ~ 1", tmp_path / "ids.csv", where=where)
    assert lw.fit("y ~ 1", tmp_path / "ids.csv", where=f"id > {ID + 1500}").stats.n == 18
