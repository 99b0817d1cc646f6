"""A streamed file that needs many passes is parsed a few times only, and gives the answers of a frame."""

import gc
import pickle
import tempfile

import numpy as np
import polars as pl
import pytest

import linewise as lw
from linewise.data.cells.readings import Words
from linewise.data.pieces import identifiers, spool, stack
from linewise.data.readers import files

MODELS = [
    ("event ~ x + arm", {"family": "binomial", "method": "firth"}),
    ("y ~ x + (1 + x | unit)", {}),
    ("y ~ x | unit + arm", {"cluster": "unit"}),
]


@pytest.fixture
def frame(rng):
    unit, x = rng.integers(0, 150, 900), rng.normal(size=900).round(4)
    y = (x + rng.normal(size=150)[unit] + rng.normal(size=900)).round(4)
    names = [None if at % 50 == 0 else f"unit {code}" for at, code in enumerate(unit)]
    return pl.DataFrame({"x": x, "y": y, "event": (y > 0) * 1, "unit": names, "arm": rng.choice([*"abc"], 900)})


@pytest.fixture
def paths(frame, tmp_path, monkeypatch):
    """Files that each have their own levels."""
    monkeypatch.setattr(files, "HELD_BYTES", 0)
    for at, part in enumerate(frame.iter_slices(300)):
        part.write_csv(tmp_path / f"part{at}.csv")
    return str(tmp_path / "part*.csv")


@pytest.fixture
def parses(monkeypatch):
    """A list with an entry for each pass that reads the files for all of a model's columns."""
    calls, pieces = [], stack.Stack.pieces

    def counted(self, names, *more):
        calls.extend([1] if "x" in names else [])
        return pieces(self, names, *more)

    monkeypatch.setattr(stack.Stack, "pieces", counted)
    return calls


def assert_same(model, expected):
    for name in ("estimate", "std_error", "ci_low"):
        np.testing.assert_allclose(model.coefficients[name], expected.coefficients[name], rtol=1e-6)


@pytest.mark.parametrize(("formula", "options"), MODELS)
def test_many_passes_parse_the_files_a_few_times(frame, paths, parses, formula, options):
    model, expected = lw.fit(formula, paths, **options), lw.fit(formula, frame, **options)
    assert_same(model, expected)
    np.testing.assert_allclose(model.fitted, expected.fitted, atol=1e-6)
    assert len(parses) == (6 if "event" in formula else 2)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).fitted, model.fitted)


@pytest.mark.parametrize(("limit", "value"), [("MOST_BYTES", 20_000), ("MOST_SHARE", 0)])
def test_without_room_each_pass_reads_the_files(frame, paths, parses, monkeypatch, limit, value):
    monkeypatch.setattr(spool, limit, value)
    assert_same(lw.fit(MODELS[2][0], paths, cluster="unit"), lw.fit(MODELS[2][0], frame, cluster="unit"))
    assert len(parses) > 2


@pytest.mark.parametrize(("formula", "options"), MODELS[1:])
def test_identifiers_beyond_the_shared_list_join_their_groups(frame, paths, monkeypatch, formula, options):
    monkeypatch.setattr(identifiers, "MOST_LEVELS", 140)
    assert_same(lw.fit(formula, paths, **options), lw.fit(formula, frame, **options))


def test_a_cell_is_read_once_in_all_passes_and_refits(paths, monkeypatch):
    read, levels_of = [], Words.levels_of
    monkeypatch.setattr(Words, "levels_of", lambda self, cells: read.extend(cells) or levels_of(self, cells))
    lw.fit(MODELS[2][0], paths, cluster="unit").check()
    assert read.count("unit 7") == 1


def test_spellings_of_an_identifier_in_different_files_are_one_group(frame, paths, tmp_path):
    later = frame.tail(300).with_columns((pl.col("unit") + " ").fill_null("NA"))
    later.write_csv(tmp_path / "part2.csv")
    assert_same(lw.fit(MODELS[2][0], paths, cluster="unit"), lw.fit(MODELS[2][0], frame, cluster="unit"))


def test_new_rows_find_their_groups_as_the_list_grows(frame, paths):
    model = lw.fit(MODELS[2][0], frame)
    np.testing.assert_allclose(model.predict(paths)["fit"], model.predict(frame)["fit"])


def test_a_temporary_folder_that_is_gone_stops_nothing(frame, paths, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "gone"))
    assert_same(lw.fit(MODELS[1][0], paths), lw.fit(MODELS[1][0], frame))


def test_the_copy_has_no_name_and_goes_with_the_model(paths, tmp_path, monkeypatch):
    (folder := tmp_path / "temporary").mkdir()
    made, make = [], tempfile.TemporaryFile
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **o: made.append(make(dir=folder, **o)) or made[-1])
    model = lw.fit(MODELS[1][0], paths)
    assert not list(folder.iterdir()) and not made[-1].closed
    del model
    gc.collect()
    assert all(file.closed for file in made)


def test_a_file_that_changes_is_refused_all_the_same(paths, tmp_path):
    model = lw.fit(MODELS[1][0], paths)
    (tmp_path / "part1.csv").write_text("x\n1\n")
    with pytest.raises(lw.DataError, match="changed"):
        _ = model.fitted
