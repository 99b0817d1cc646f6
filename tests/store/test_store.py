import json

import numpy as np
import polars as pl
import pytest
from support import DATA, close, mixed

import linewise as lw
from linewise.core.spec import make_spec
from linewise.estimators.registry import ESTIMATORS
from linewise.estimators.selection import estimator_type
from linewise.store.saving import FORMAT_VERSION

MODELS = [
    ("log(y) ~ poly(x, 2) + ns(z, 3) + scale(w) + factor(g, ref='b')", {"exclude": [3], "level": 0.9}),
    ("y ~ x * h + I(2 * x)", {"weights": "w", "se": "hc3", "where": {"g": ["a", "b"]}}),
    ("y ~ x + g", {"cluster": "firm", "labels": {"x": "dose"}}),
    ("y ~ x", {"se": "hac", "order": "t", "difference": True}),
    ("y ~ x", {"method": "huber", "weights": "1/z"}),
    ("yes ~ x + g", {"family": "binomial", "event": 0}),
    ("count ~ x + offset(log(z))", {"family": "poisson"}),
]


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_a_loaded_model_is_the_same(formula, options, tmp_path):
    frame = pl.from_pandas(mixed())
    model = lw.fit(formula, frame, **options)
    model.save(tmp_path / "a.json")
    loaded = lw.load(tmp_path / "a.json")
    assert (str(loaded), loaded.stats) == (str(model), model.stats)
    assert loaded.predict(frame).equals(model.predict(frame))
    assert loaded.anova(3).equals(model.anova(3))
    assert str(loaded.test("(Intercept) = 1")) == str(model.test("(Intercept) = 1"))
    loaded.save(tmp_path / "b.json")
    assert (tmp_path / "b.json").read_text() == (tmp_path / "a.json").read_text()
    for needs_rows in (loaded.influence, loaded.validate, loaded.bootstrap, loaded.refit, lambda: loaded.residuals):
        with pytest.raises(lw.LinewiseError, match="needs the data rows"):
            needs_rows()


def test_the_file_does_not_grow_with_the_rows(tmp_path):
    for n in (100, 10_000):
        lw.fit("y ~ x + g", mixed(n)).save(tmp_path / f"{n}.json")
    assert (tmp_path / "10000.json").stat().st_size < 1.1 * (tmp_path / "100.json").stat().st_size


def test_a_version_1_file_opens_for_good(diabetes):
    loaded = lw.load(DATA / "models" / "version-1.json")
    fresh = lw.fit("log(progression) ~ ns(bmi, 3) + poly(bp, 2) + center(s5) * factor(sex)", diabetes, cluster="s4")
    new = {"bmi": [20, 60], "bp": 90, "s5": 4.5, "sex": [1, 2]}
    close(loaded.coefficients.drop("term"), fresh.coefficients.drop("term"), 1e-8)
    close(loaded.predict(new, scale="mean"), fresh.predict(new, scale="mean"), 1e-8)
    assert str(loaded) == str(fresh)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda text: text[: len(text) // 2], "not whole JSON"),
        (lambda text: text.replace('"count": 442', '"count": 441'), "damaged"),
        (lambda text: json.dumps({**json.loads(text), "format_version": 99}), "newer linewise"),
        (lambda text: '{"a": 1}', "not a saved linewise model"),
        (lambda text: "x,y\n1,2", "not a saved linewise model"),
        (lambda text: '{"a":' * 100_000, "not whole JSON"),
    ],
)
def test_a_bad_file_gets_a_clear_error(damage, words, tmp_path):
    (tmp_path / "m.json").write_text(damage((DATA / "models" / "version-1.json").read_text()))
    with pytest.raises(lw.LinewiseError, match=words):
        lw.load(tmp_path / "m.json")


def test_saving_never_overwrites_the_data_or_leaves_a_draft(tmp_path):
    path = tmp_path / "data.csv"
    mixed().to_csv(path, index=False)
    model, before = lw.fit("y ~ x", path), path.read_bytes()
    (tmp_path / "link.json").symlink_to(path)
    for target in (path, tmp_path / "link.json", tmp_path, tmp_path / "no" / "m.json"):
        with pytest.raises(lw.LinewiseError):
            model.save(target)
    assert path.read_bytes() == before
    assert sorted(p.name for p in tmp_path.iterdir()) == ["data.csv", "link.json"]


def matrices_in(value, size):
    """Every list of ``size`` numbers, and every square table of them, in a saved model."""
    if isinstance(value, list) and len(value) == size and all(isinstance(item, float) for item in value):
        yield np.outer(value, value)
    elif isinstance(value, list | dict):
        if isinstance(value, list) and len(value) == size and np.shape(value[0]) == (size,):
            yield np.array(value)
        for item in value.values() if isinstance(value, dict) else value:
            yield from matrices_in(item, size)


@pytest.mark.parametrize(("formula", "clusters"), [("y ~ x + z", 12), ("y ~ x + z + w", 6), ("y ~ x + h * g", 12)])
def test_a_cluster_of_one_row_does_not_give_that_row_away(formula, clusters, tmp_path):
    frame = mixed().assign(firm=lambda d: np.where(d.index == 0, 99, d.firm % clusters))
    model = lw.fit(formula, frame, cluster="firm")
    model.save(tmp_path / "m.json")
    saved = json.loads((tmp_path / "m.json").read_text())["model"]
    factor, shift = np.array(saved["solution"]["factor"]), np.array(saved["solution"]["shift"])
    column = model.coefficients.term.tolist().index("x")
    for matrix in matrices_in(saved["covariance"], len(factor)):
        row = np.linalg.eigh(matrix)[1][:, -1] @ factor
        assert not np.isclose(row[column], (frame.x[0] - shift[column]) * row[0], rtol=1e-6, atol=0)
    loaded = lw.load(tmp_path / "m.json")
    close(loaded.coefficients.drop("term"), model.coefficients.drop(columns="term"), 1e-9)
    close(loaded.stats.f_p, model.stats.f_p)
    close(loaded.predict(frame[:9]).se_fit, model.predict(frame[:9]).se_fit)


def test_a_wide_clustered_model_predicts_as_it_did(tmp_path):
    frame = mixed()
    model = lw.fit("y ~ x + h * g", frame, cluster="firm")
    model.save(tmp_path / "m.json")
    close(lw.load(tmp_path / "m.json").predict(frame[:9]).ci_low, model.predict(frame[:9]).ci_low)


def keys_in(value):
    return {name: keys_in(item) for name, item in value.items()} if isinstance(value, dict) else None


# Written by tests/fixtures/models/record.py, with the release that had each format.
EARLIER = [case for path in sorted((DATA / "models").glob("format-*.json")) for case in json.loads(path.read_text())]


def test_every_kind_is_recorded_in_the_present_format():
    saved = [case["saved"]["model"] for case in EARLIER if case["saved"]["format_version"] == FORMAT_VERSION]
    assert {estimator_type(make_spec(model["formula"], model["options"])) for model in saved} == set(ESTIMATORS)


@pytest.mark.filterwarnings("ignore:This model was saved without its groups")
@pytest.mark.parametrize("case", EARLIER, ids=lambda case: f"{case['saved']['format_version']}-{case['name']}")
def test_every_kind_of_earlier_model_predicts_as_it_did(case, tmp_path):
    (tmp_path / "old.json").write_text(json.dumps(case["saved"]))
    old = lw.load(tmp_path / "old.json")
    old.save(tmp_path / "new.json", group_effects="group_effects" in case["saved"]["model"])
    again = json.loads((tmp_path / "new.json").read_text())
    if again["format_version"] == case["saved"]["format_version"]:
        assert keys_in(again) == keys_in(case["saved"]), "a change of the fields needs a new FORMAT_VERSION"
    for model in (old, lw.load(tmp_path / "new.json")):
        close(model.predict(case["new"]).drop("extrapolated").rows(), case["predicted"], 1e-9)
        close(model.coefficients.drop("term").rows(), case["coefficients"], 1e-9)
        for name, value in case["stats"].items():
            assert getattr(model.stats, name) == (
                pytest.approx(value, rel=1e-9) if isinstance(value, float) else value
            ), name
        assert str(model) and model.table() and str(model.explain())


def test_a_name_may_begin_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = lw.fit("y ~ x", {"x": [1, 2, 3, 4], "y": [1, 3, 2, 5]})
    model.save("~model.json")
    model.write_table("~model.md")
    assert lw.load("~model.json").stats.n == 4 and (tmp_path / "~model.md").exists()
