"""Past the size at which the checks read a sample, and past the width at which they refit every column."""

import numpy as np
import polars as pl
import pytest

import linewise as lw
from linewise.api.model import result_of
from linewise.inference.diagnostics.sample import Sample

N = 60_000
X, Z, E = np.random.default_rng(11).normal(size=(3, N))
GROUPS = np.random.default_rng(12).permutation(N) // 20


def only_problem(model):
    (finding,) = model.check().problems
    return finding


@pytest.mark.parametrize(
    "errors", [np.exp(E), E / np.sqrt((Z**2 + Z[::-1] ** 2 + np.roll(Z, 1) ** 2) / 3), E + X**2 / 40]
)
def test_harmless_faults_are_seen_but_are_no_problem(errors):
    checks = lw.fit("y ~ x", {"x": X, "y": X + errors}).check()
    assert not checks.problems
    assert any(finding.verdict == "minor" and "sample" in finding.message for finding in checks)


def test_one_wild_row_is_found_outside_the_sample_under_any_chunking(tmp_path):
    frame = pl.DataFrame({"x": X, "y": X + E, "note": GROUPS.astype(str)})
    drawn = Sample(result_of(lw.fit("y ~ x", frame)).fit).numbers
    assert 15_000 < len(drawn) < 25_000
    row = int(np.setdiff1d(np.arange(30_000, N), drawn)[0])
    frame[row - 1, "y"] = 1e5
    frame.write_parquet(tmp_path / "rows.parquet")
    models = [lw.fit("y ~ x", frame), lw.fit("y ~ x", frame.lazy(), chunk_rows=7_001)]
    models.append(lw.fit("y ~ x", tmp_path / "rows.parquet", chunk_rows=9_999))
    assert only_problem(models[0]).rows == (row,)
    assert models[0].check().findings == models[1].check().findings == models[2].check().findings


def test_a_dask_frame_gives_the_same_findings():
    dask = pytest.importorskip("dask.dataframe")
    frame = pl.DataFrame({"x": X[GROUPS], "y": E[GROUPS] + Z, "site": GROUPS}).to_pandas()
    spread = lw.fit("y ~ x", dask.from_pandas(frame, npartitions=3))
    assert spread.check().findings == lw.fit("y ~ x", frame).check().findings


@pytest.mark.parametrize("kind", [int, str])
def test_scattered_groups_are_sized_on_all_rows(kind):
    site = np.char.add("s", GROUPS.astype(str)) if kind is str else GROUPS
    model = lw.fit("y ~ x", {"x": X[GROUPS], "y": E[GROUPS] + Z, "site": site})
    finding = only_problem(model)
    ratio = model.refit(finding.remedy).coefficients["std_error"][1] / model.coefficients["std_error"][1]
    assert str(finding.remedy) == 'cluster="site"'
    assert float(finding.message.split(" times too narrow")[0].split()[-1]) == pytest.approx(ratio, rel=0.04)


def test_a_shuffled_series_is_sampled_in_its_own_order():
    x, y = (np.convolve(values, 0.7 ** np.arange(30))[:N] for values in (X, E))
    order = np.argsort(Z)
    data = {"x": x[order], "y": y[order], "t": order}
    assert not lw.fit("y ~ x", data).check().problems
    assert only_problem(lw.fit("y ~ x", data, order="t")).name == "independence"


def test_a_wild_row_does_not_implicate_the_rest_of_its_level():
    data = {"x": X[:3_000], "g": np.arange(3_000) // 10, "y": (X + E)[:3_000] + Z[np.arange(3_000) // 10]}
    assert {finding.verdict for finding in lw.fit("y ~ x + factor(g)", data).check()} == {"ok"}
    data["y"][50] = 1e4
    assert only_problem(lw.fit("y ~ x + factor(g)", data)).rows == (51,)


def test_a_curve_is_found_among_many_predictors():
    data = {f"x{at}": values for at, values in enumerate(X.reshape(100, -1))}
    finding = only_problem(lw.fit("y ~ .", data | {"y": data["x1"] + data["x70"] ** 2 + E[:600]}))
    assert (finding.name, finding.columns) == ("linearity", ("x70",))


def test_a_sample_with_hardly_any_events_vouches_for_no_line():
    checks = lw.fit("y ~ x", {"x": X, "y": (np.arange(N) % 5_000 == 0).astype(int)}, family="binomial").check()
    assert checks["linearity"].verdict == "unknown"
    assert "12 events" in checks["events"].message


def test_groups_in_a_sample_are_not_counted_and_get_errors_that_need_no_second_pass():
    model = lw.fit("y ~ x", {"x": X[GROUPS], "y": E[GROUPS] + Z, "site": GROUPS}, se="hc3")
    finding = only_problem(model)
    assert "groups)" not in finding.message and finding.remedy.options == {"cluster": "site", "se": "cr1"}


def test_a_row_outside_the_sample_is_shown_with_its_own_values():
    drawn = Sample(result_of(lw.fit("y ~ x", {"x": X, "y": X + E})).fit).numbers
    at = int(np.setdiff1d(np.arange(30_000, N), drawn)[0]) - 1
    x, y = X.copy(), X + E
    x[at], y[at] = 400, 650
    finding = only_problem(lw.fit("y ~ x", {"x": x, "y": y}))
    expected = float(finding.message.split("(expected ")[1].split(")")[0])
    assert finding.rows == (at + 1,) and expected == pytest.approx(400, rel=0.05)


@pytest.mark.parametrize(("place", "miss", "told"), [(300, 4, "much influence"), (1e5, 0, "rests on")])
def test_a_remote_row_outside_the_sample_is_named(place, miss, told):
    drawn = Sample(result_of(lw.fit("y ~ x", {"x": X, "y": E})).fit).numbers
    at = int(np.setdiff1d(np.arange(30_000, N), drawn)[0]) - 1
    x, y = X.copy(), E.copy()
    x[at], y[at] = place, miss
    finding = lw.fit("y ~ x", {"x": x, "y": y}).check()["outliers"]
    assert finding.rows == (at + 1,) and told in finding.message


@pytest.mark.parametrize("y", [X + E * (0.1 + np.abs(X)), X**3 / 9 + E])
def test_the_extremes_of_a_funnel_or_a_curve_are_no_outliers(y):
    assert lw.fit("y ~ x", {"x": X, "y": y}).check()["outliers"].verdict == "ok"


def test_more_wrong_rows_than_are_kept_still_count():
    wrong = np.arange(N) % 50 == 0
    finding = lw.fit("y ~ x", {"x": X, "y": X + E - 19 * np.sign(X) * wrong}).check()["outliers"]
    after = float(finding.message.split(" to about ")[1].split()[0].rstrip(","))
    assert finding.verdict == "problem" and after == pytest.approx(1, abs=0.05)
