import os
import subprocess
import sys
from contextlib import contextmanager
from types import SimpleNamespace

import pytest


@contextmanager
def serving(folder, *arguments):
    command = [sys.executable, "-m", "linewise", "serve", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, env={**os.environ, "TMPDIR": str(folder)}
    ) as process:
        try:
            address = process.stdout.readline().split()[-1]
            root, _, token = address.partition("?token=")
            yield SimpleNamespace(process=process, address=address, root=root, token=token, folder=folder)
        finally:
            process.terminate()


@pytest.fixture(scope="session")
def start_server():
    return serving


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server")) as running:
        yield running
