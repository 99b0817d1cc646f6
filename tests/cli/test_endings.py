"""How the command ends when it is stopped, or cannot write."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import linewise as lw
from linewise.cli import app

COMMAND = [sys.executable, "-m", "linewise"]
# Stands still once the first part of the output is written.
PAUSING = """
import time
from linewise.api.prediction import NewPredictions
from linewise.cli.app import entry

def parts(self, parts=NewPredictions.parts):
    yield next(parts(self))
    print("writing", flush=True)
    time.sleep(60)

NewPredictions.parts = parts
entry()
"""


@pytest.fixture
def saved(tmp_path, diabetes):
    lw.fit("progression ~ bmi", diabetes).save(tmp_path / "model.json")
    return tmp_path / "model.json"


@pytest.mark.parametrize(("stop", "output"), [(signal.SIGTERM, "out.csv"), (signal.SIGHUP, "out.parquet")])
def test_a_stopped_write_leaves_nothing(stop, output, saved, tmp_path, diabetes):
    with (
        diabetes.open() as rows,
        subprocess.Popen(
            [sys.executable, "-c", PAUSING, "predict", saved, "-", "-o", tmp_path / output],
            stdin=rows,
            stdout=subprocess.PIPE,
            env={**os.environ, "TMPDIR": str(tmp_path)},
            preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
        ) as process,
    ):
        assert process.stdout.readline() == b"writing\n"
        assert len(list(tmp_path.iterdir())) >= 3
        process.send_signal(stop)
        assert process.wait(20) == 128 + stop
    assert list(tmp_path.iterdir()) == [saved]


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("words", [["--help"], ["check", lw.example(), "progression ~ bmi", "--strict"]])
def test_a_full_standard_output_is_one_message(words):
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, *words], stdout=full, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (2, "Error: Cannot write the output: No space left on device.\n")


@pytest.mark.parametrize(
    ("output", "most"), [("out.csv", 500), ("out.parquet", 500), ("out.parquet", 1900), ("table.docx", 500)]
)
def test_a_full_disk_is_one_message_and_leaves_nothing(output, most, tmp_path, diabetes, monkeypatch):
    # A module that is first imported under the limit would leave half its bytecode behind.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    model, limits = lw.fit("progression ~ bmi", diabetes), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (most, limits[1]))
    try:
        with pytest.raises(lw.LinewiseError, match="Cannot write"):
            if output.endswith("docx"):
                model.write_table(tmp_path / output)
            else:
                model.write_predictions(diabetes, tmp_path / output, chunk_rows=5)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert not list(tmp_path.iterdir())


def test_a_fault_of_our_own_does_not_exit_as_a_problem_does(monkeypatch, capsys):
    monkeypatch.setattr(app, "main", lambda: 1 / 0)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    monkeypatch.setattr(app, "prepare_process", lambda: None)
    monkeypatch.setattr(app, "end_process", sys.exit)
    with pytest.raises(SystemExit) as stop:
        app.entry()
    assert (stop.value.code, "ZeroDivisionError" in capsys.readouterr().err) == (70, True)
