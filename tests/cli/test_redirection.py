"""A file that comes by ``<`` is an input like any other."""

import shutil
import subprocess
import sys
from pathlib import Path

import linewise as lw


def test_standard_input_is_not_written_over(tmp_path):
    path = Path(shutil.copy(lw.example("diabetes"), tmp_path / "in.csv"))
    before = path.read_bytes()
    with path.open("rb") as stream:
        command = [sys.executable, "-m", "linewise", "influence", "-", "progression ~ bmi", "-o", str(path)]
        done = subprocess.run(command, stdin=stream, capture_output=True, text=True, check=False)
    assert "is an input" in done.stderr
    assert path.read_bytes() == before
