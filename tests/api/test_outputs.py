"""What is written harms no input, and holds no more than it should."""

import os
import shlex
import subprocess

import dask.dataframe as dd
import numpy as np
import polars as pl
import pyarrow.dataset
import pytest
from support import mixed

import linewise as lw
from linewise.core.escaping import command_line
from linewise.documents.sections.calls import shell_command

DATA = mixed(60)[["x", "y", "g"]]
MODEL = lw.fit("y ~ x", DATA)


def parquet_parts(folder):
    paths = [folder / f"part{number}.parquet" for number in range(3)]
    for path in paths:
        DATA.to_parquet(path)
    return paths


READERS = {
    "path": lambda path: path,
    "glob": lambda path: str(path.with_name("*.parquet")),
    "query": lambda path: pl.scan_parquet(path).filter(pl.col("x") > 0),
    "query of a folder": lambda path: pl.scan_parquet(path.parent).map_batches(lambda rows: rows),
    "joined query": lambda path: pl.concat([pl.from_pandas(DATA).lazy(), pl.scan_parquet(path)]),
    "opaque query": lambda path: pl.scan_pyarrow_dataset(pyarrow.dataset.dataset(path)),
    "dask": lambda path: dd.read_parquet(path.parent).map_partitions(lambda rows: rows),
}


@pytest.mark.parametrize("reader", READERS)
def test_predictions_overwrite_neither_the_new_nor_the_fitted_data(reader, tmp_path):
    path = parquet_parts(tmp_path)[2]
    before, data = path.read_bytes(), READERS[reader](path)
    for model, new in ((MODEL, data), (lw.fit("y ~ x", data), DATA)):
        with pytest.raises(lw.LinewiseError, match="Choose another name"):
            model.write_predictions(new, path)
    assert path.read_bytes() == before
    assert MODEL.write_predictions(data, tmp_path / "out.csv") >= 59
    if reader != "opaque query":
        assert (
            MODEL.write_predictions(READERS[reader](path) if "folder" not in reader else path, tmp_path / "out.csv")
            >= 59
        )


WRITERS = {
    "json": lambda model, path: model.save(path),
    "html": lambda model, path: model.report(path),
    "md": lambda model, path: model.write_table(path),
    "tex": lambda model, path: lw.compare(model, model.refit("y ~ 1")).write_table(path),
    "svg": lambda model, path: model.write_plot(path),
    "csv": lambda model, path: model.write_predictions({"x": 1}, path),
}


@pytest.mark.parametrize("ending", WRITERS)
def test_no_output_replaces_the_data_or_a_read_only_file(ending, tmp_path):
    path = tmp_path / f"data.{ending}"
    DATA.to_csv(path, index=False)
    before = path.read_bytes()
    for data in (pl.scan_csv(path), dd.read_csv(path)):
        with pytest.raises(lw.LinewiseError, match="is an input"):
            WRITERS[ending](lw.fit("y ~ x", data), path)
    path.chmod(0o444)
    with pytest.raises(lw.LinewiseError, match="read-only"):
        WRITERS[ending](MODEL, path)
    assert (path.read_bytes(), len(list(tmp_path.iterdir()))) == (before, 1)


@pytest.mark.parametrize("form", ["path", "glob", "list"])
def test_reports_and_saved_models_name_no_folder(form, tmp_path):
    folder = tmp_path / "confidential"
    folder.mkdir()
    paths = [folder / "one.csv", folder / "two.csv"]
    for path in paths:
        DATA.assign(g="é").to_csv(path, index=False, encoding="cp1252")
    model = lw.fit("y ~ x", {"path": paths[0], "glob": str(folder / "*.csv"), "list": paths}[form])
    model.save(tmp_path / "model.json")
    for text in (model.report(tmp_path / "report.md")[0].read_text(), (tmp_path / "model.json").read_text()):
        assert "one.csv" in text
        assert "confidential" not in text


def test_files_of_one_name_are_told_apart(tmp_path):
    for year, frame in (("2023", DATA), ("2024", DATA.drop(columns="x"))):
        (tmp_path / year).mkdir()
        frame.to_csv(tmp_path / year / "data.csv", index=False)
    with pytest.raises(lw.DataError, match=r"no column x in 2024.data\.csv"):
        lw.fit("y ~ x", str(tmp_path / "*" / "data.csv"))


ESCAPE = "\x1b]0;title\x07\x1b[2J\x9b"


def test_escape_codes_never_reach_a_message_or_a_printout(tmp_path):
    name = f"n{ESCAPE}"
    frame = DATA.assign(g=DATA.g + ESCAPE, y=np.exp(DATA.x), **{name: DATA.x, "mixed": [ESCAPE, *map(str, range(59))]})
    frame = frame.assign(x=2 * frame.x)
    model = lw.fit(f"y ~ `{name}` + g + x", frame)
    texts = [model, *model.notices, model.check(), *model.check(), model.explain(teach=True), model.table()]
    texts += [finding.remedy for finding in model.check()]
    texts += [lw.explore(frame), *lw.explore(frame).notices, lw.fit_by("y ~ x", frame, "g")]
    for call in (
        lambda: lw.fit("y ~ nowhere", frame),
        lambda: lw.fit("y ~ mixed", frame),
        lambda: lw.fit("g ~ x", frame),
        lambda: lw.fit(f"y ~ x {ESCAPE}", frame),
        lambda: model.predict({name: 1, "x": 2, "g": f"z{ESCAPE}"}),
    ):
        with pytest.raises(lw.LinewiseError) as stop:
            call()
        texts += [stop.value, stop.value.message, stop.value.spell("shell"), *stop.value.ways]
    for text in texts:
        assert not set("\x1b\x07\x9b") & set(str(text) + repr(text)), type(text)


def test_the_printed_command_runs_whatever_the_names(tmp_path, run, monkeypatch):
    monkeypatch.chdir(tmp_path)
    DATA.rename(columns={"g": "a=b", "x": "it's x"}).assign(**{"c=d": DATA.x.round()}).to_csv(
        "my data.csv", index=False
    )
    options = {"where": {"a=b": ["a", "b"]}, "missing": {"c=d": [5]}, "labels": {"c=d": 'the "x=y"'}}
    model = lw.fit("y ~ `it's x` + `c=d`", "my data.csv", **options)
    command = shell_command("fit", "my data.csv", lw.api.model.result_of(model).fit.spec, {"no_checks": True})
    assert model.stats.n == (DATA.g.isin(["a", "b"]) & (DATA.x.round() != 5)).sum()
    assert run(*shlex.split(command)[1:]).out.splitlines()[1:12] == str(model).splitlines()[1:12]
    assert windows_words(command) == shlex.split(command)


def windows_words(line):
    """Split as Microsoft's C runtime does ("Parsing C command-line arguments")."""
    words, word, quoted, slashes = [], None, False, 0
    for character in line + " ":
        if character == "\\":
            slashes += 1
            continue
        if character == '"':
            word = (word or "") + "\\" * (slashes // 2) + '"' * (slashes % 2)
            quoted ^= slashes % 2 == 0
        elif character == " " and not quoted:
            words.append((word or "") + "\\" * slashes)
            word = None
        else:
            word = (word or "") + "\\" * slashes + character
        slashes = 0
    return words


def test_any_words_survive_both_shells(monkeypatch):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("a é'\"\\$`!~*^&|<>=;#(%"), size)) for size in rng.integers(0, 6, 400)]
    echoed = subprocess.run(["sh", "-c", command_line(["printf", "%s\n", *words])], capture_output=True, text=True)
    assert echoed.stdout.splitlines() == words
    with monkeypatch.context() as windows:
        windows.setattr(os, "name", "nt")
        line = command_line(words)
    assert windows_words(line) == words
