import gc
import importlib
import os
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from linewise.cli.app import main

# These copy a limit as they load, which must not be while a test has lowered it.
for reader in ("delimited.reading", "records"):
    importlib.import_module(f"linewise.data.readers.{reader}")


def pytest_collection_finish():
    """The libraries are loaded by now. Walking their objects again and again would take a fifteenth of the time."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def reference():
    """The folder with NIST's and R's answers, which are other people's data and not part of the project."""
    folder = os.environ.get("LINEWISE_REFERENCE_DIR")
    if not folder:
        pytest.skip("LINEWISE_REFERENCE_DIR does not name the folder of reference answers")
    return Path(folder)


@pytest.fixture(scope="session")
def diabetes():
    return Path(__file__).parents[1] / "examples" / "diabetes.csv"


@pytest.fixture
def rng(request):
    """A generator with the seed that ``built.seeds`` gives, or 0."""
    return np.random.default_rng(getattr(request, "param", 0))


@pytest.fixture
def run(capsys):
    """Run the command in this process; gives its exit code, output and error output."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=stop.value.code or 0, out=out, err=err)

    return run


# Its checks stand in modules that are not named as tests.
pytest.register_assert_rewrite("conformance")
collect_ignore = ["typed_script.py"]
