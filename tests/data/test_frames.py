import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import statsmodels.formula.api as smf
from support import close, mixed, small
from threadpoolctl import threadpool_info

import linewise as lw

BACKENDS = {
    "pandas": lambda d: d,
    "nullable": lambda d: d.convert_dtypes(),
    "arrow-backed": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda d: d.astype({"h": "category"}),
    "objects": lambda d: d.astype(object),
    "polars": pl.from_pandas,
    "polars-categorical": lambda d: pl.from_pandas(d).cast({"h": pl.Categorical}),
    "pyarrow": pa.Table.from_pandas,
    "arrays": lambda d: {name: d[name].to_numpy() for name in d},
    "text arrays": lambda d: {**d.to_dict("list"), "g": d.g.to_numpy(str)},
    "lists": lambda d: d.to_dict("list"),
    "records": lambda d: d.to_dict("records"),
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_backend_gives_the_same_fit(backend):
    frame = mixed().assign(b=lambda d: d.yes == 1, day=lambda d: pd.Timestamp("2026-01-01") + pd.to_timedelta(d.t, "D"))
    frame.loc[5, "x"], frame.loc[9, "h"] = np.nan, None
    model = lw.fit("y ~ h + b + g + x + firm + day", BACKENDS[backend](frame), chunk_rows=64)
    close(model.coefficients["estimate"][1:], smf.ols("y ~ h + b + g + x + firm + t", frame).fit().params.iloc[1:])
    assert isinstance(model.coefficients, pd.DataFrame) == isinstance(BACKENDS[backend](frame), pd.DataFrame)


@pytest.mark.parametrize("backend", ["pandas", "categorical", "polars"])
def test_missing_applies_to_every_kind_of_column(backend):
    frame = mixed()
    model = lw.fit("y ~ h + firm", BACKENDS[backend](frame), missing=[3, "h0"])
    close(model.coefficients["estimate"], smf.ols("y ~ h + firm", frame.query("firm != 3 and h != 'h0'")).fit().params)


def test_a_mixed_column_is_offered_as_a_factor():
    frame = small().assign(stage=["1", "2", "3", "1", "2", "3", "4", "4b"])
    with pytest.raises(lw.LinewiseError, match="4b") as caught:
        lw.fit("y ~ x + stage", frame)
    assert lw.fit(caught.value.ways[-1].options["formula"], frame).stats.df_model == 5


def test_a_frame_is_not_changed_and_later_edits_change_nothing():
    frame = small().set_axis(list("pqrstuvw"))
    model = lw.fit("y ~ x + g", frame, exclude=[2])
    pd.testing.assert_frame_equal(frame, small().set_axis(list("pqrstuvw")))
    before = model.influence()
    frame.loc["p", ["y", "g"]] = 100.0, "b"
    frame["x"] *= 2
    pd.testing.assert_frame_equal(model.influence(), before)
    assert (before.index.tolist(), before.row.tolist()) == (list("prstuvw"), [1, 3, 4, 5, 6, 7, 8])


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (np.zeros((3, 2)), "ndarray"),
        ({"x": [1, 2, 3], "y": [1, 2]}, "y has 2 values"),
        ({"x": np.zeros((3, 2)), "y": [1, 2, 3]}, "one list"),
        ({"x": [1j, 2j, 3j], "y": [1, 2, 4]}, "complex"),
        ({"x": [], "y": []}, "empty"),
        (pd.DataFrame([[1, 2, 3]], columns=["x", "x", "y"]), "named x"),
    ],
)
def test_unusable_data(data, words):
    with pytest.raises(lw.LinewiseError, match=words):
        lw.fit("y ~ x", data)


@pytest.mark.parametrize("backend", BACKENDS)
def test_models_survive_pickle_and_copy(backend):
    model = lw.fit("y ~ x + h", BACKENDS[backend](mixed()), cluster="firm")
    for other in (pickle.loads(pickle.dumps(model)), copy.deepcopy(model), copy.copy(model)):
        assert str(other) == str(model)
        close(other.residuals, model.residuals)


def test_fits_from_several_threads_leave_blas_as_it_was():
    frames = [mixed(2000, seed) for seed in range(8)]
    expected = [smf.ols("y ~ h + x", frame).fit().params for frame in frames]
    before = threadpool_info()
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(lambda frame: lw.fit("y ~ h + x", frame, chunk_rows=100).coefficients.estimate, frames))
    close(found, expected)
    assert threadpool_info() == before


@pytest.mark.parametrize(
    "wrap", [dict, pl.DataFrame, pa.table, lambda d: pd.DataFrame({**d, "id": pd.array(d["id"], "Int64")})]
)
def test_long_identifiers_stay_apart_beside_a_gap(wrap):
    ids = [1234567890123456789 + row % 8 for row in range(39)] + [None]
    data = wrap({**mixed(40)[["x", "y"]].to_dict("list"), "id": ids})
    assert lw.fit("y ~ x", data, cluster="id").stats.n_clusters == 8
    assert lw.fit("y ~ x", data, where={"id": ids[0]}).stats.n == 5


@pytest.mark.parametrize(
    "values",
    [
        np.float32([0.1, 0.7]),
        pd.array([0.1, 0.7], "Float32"),
        pd.Categorical(pd.to_datetime(["2026-03-01", "2026-03-02"])),
        pd.to_datetime(["2026-03-01", "2026-03-02"]).tz_localize("Europe/Paris"),
    ],
)
def test_a_column_s_own_value_finds_its_level(values):
    frame = small().assign(c=pd.Series(values).iloc[[0, 1] * 4].array)
    close(lw.fit("y ~ factor(c)", frame).predict({"c": frame.c.iloc[1]}).fit, frame.y[1::2].mean())
    assert lw.fit("y ~ x", frame, where={"c": frame.c.iloc[1]}).stats.n == 4


@pytest.mark.parametrize("make", [pd.DataFrame, pl.LazyFrame])
@pytest.mark.parametrize("option", [{"sheet": "zz"}, {"separator": ";"}, {"encoding": "cp1250"}, {"header_row": 0}])
def test_an_option_for_files_is_refused(make, option):
    with pytest.raises(lw.LinewiseError, match=f"{next(iter(option))} says how to read a file"):
        lw.fit("y ~ x", make({"y": [1, 3, 2], "x": [1, 2, 3]}), **option)


def test_a_small_query_is_sorted_and_a_large_one_refused(monkeypatch):
    query = pl.LazyFrame({"t": [3, 1, 4, 2], "y": [4.0, 1, 9, 2]})
    close(lw.fit("y ~ 1", query, order="t", difference=True).coefficients["estimate"], (9 - 1) / 3)
    monkeypatch.setattr("linewise.passes.ordering.MOST_SORTED_CELLS", 7)
    with pytest.raises(lw.LinewiseError, match="too large to be sorted"):
        lw.fit("y ~ 1", query, order="t")


def test_editing_a_pandas_result_leaves_the_model_as_it_was():
    model = lw.fit("y ~ x", pd.DataFrame({"x": [1.0, 2, 3, 4], "y": [2.0, 4, 7, 8]}))
    table = model.coefficients
    table.loc[1, "estimate"] = 0
    assert model.predict(x=[1.0])["fit"][0] == pytest.approx(2.1)


@pytest.mark.parametrize("form", ["polars", "pyarrow", "lazy", "parquet"])
def test_single_precision_keeps_its_digits_beside_a_missing_value(form, rng, tmp_path):
    doses = [0.1, 0.2, 0.3] * 20
    doses[50] = None
    frame = pl.DataFrame({"dose": pl.Series(doses, dtype=pl.Float32), "y": rng.normal(size=60)})
    frame.write_parquet(path := tmp_path / "doses.parquet")
    data = {"polars": frame, "pyarrow": frame.to_arrow(), "lazy": frame.lazy(), "parquet": path}[form]
    terms = lw.fit("y ~ factor(dose)", data).coefficients["term"].to_list()
    assert terms[1:] == ["factor(dose)[0.2]", "factor(dose)[0.3]"]
    assert lw.fit("y ~ dose", data, where="dose <= 0.2").stats.n == 40
    assert lw.fit("y ~ dose", data, missing={"dose": [0.1]}).stats.n == 39


@pytest.mark.parametrize(
    ("gap", "column"), [(np.nan, list), (-999, list), (-999, np.array), (-999, pl.Series), (-999, pd.array)]
)
def test_long_identifiers_stay_apart_beside_nan_or_a_declared_code(gap, column, load):
    read = load({"g": column([2**60, 2**60 + 1, gap])}, "g", labels="g", missing=[-999])
    assert read.columns["g"] == [str(2**60), str(2**60 + 1), None]
